"""Two branches as one straight line. A `where` computes both sides, so what they have in common should be shared."""

from collections.abc import Callable
from itertools import product

from derive.codegen.program import UNARY, Builder, is_opaque
from derive.codegen.walks import in_order
from derive.core.tree import Node

_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1}
_PLACES = {"add": (0, 1), "sub": (0,), "mul": (0, 1), "div": (0,)}  # of an argument that a neutral one leaves as it is
MAX_NODES = 200  # beyond it, two branches have too many pairs of parts to try


class Merger:
    """`then` where `test` holds, else `otherwise`: with x > 0, x + log1p(e^-x) or log1p(e^x) becomes one line."""

    def __init__(self, builder: Builder, test: Node) -> None:
        self.builder, self.test, self.zero = builder, test, builder.const(0)
        self._chosen: dict[tuple[Node, Node], Node] = {}
        self._order = {">": test.args, "<": test.args[::-1]}.get(test.op[0], ())  # the larger first

    def __call__(self, then: Node, otherwise: Node) -> Node:
        naive = self.builder.make("where", self.test, then, otherwise)
        if self.builder.needs(naive).bit_count() > MAX_NODES:
            return naive
        return min(self._choose(*self._share(then, otherwise)), naive, key=self._cost)

    def _cost(self, *nodes: Node) -> float:
        return self.builder.cost(*nodes, self.test)

    def _share(self, then: Node, otherwise: Node) -> tuple[Node, Node]:
        """Give both sides one call of each costly function, by choosing its argument instead."""
        mine, theirs = ([n for n in in_order([side]) if UNARY.get(n.op, 0) > 1] for side in (then, otherwise))
        for u, v in product(mine, theirs):
            if u.op == v.op and u not in theirs and v not in mine:
                both = self._choose(u, v)
                if both.op == u.op and self._cost(both) < self._cost(u, v) and not (both.has(u) or both.has(v)):
                    replace = self.builder.replace
                    return self._share(replace(then, {u: both}), replace(otherwise, {v: both}))
        return then, otherwise

    def _side(self, node: Node) -> int:
        """1 if `node` is at least 0 where the test holds and at most 0 elsewhere; -1 for the reverse; else 0."""
        difference = node.args if node.op == "sub" else (node, self.zero)
        if self._order in (difference, difference[::-1], (node, self.zero), (self.zero, node)):
            return 1 if self._order in (difference, (node, self.zero)) else -1
        if node.op == "neg":
            return -self._side(node.args[0])
        return self._side(node.args[0]) if node.op in ("mul", "div") and node.args[1].op == "const" else 0

    def _choose(self, u: Node, v: Node) -> Node:
        if (u, v) not in self._chosen:
            options = [u] if u is v else self._options(u, v)
            self._chosen[u, v] = min(options, key=lambda node: self._cost(node) + (node.op == "where"))
        return self._chosen[u, v]

    def _options(self, u: Node, v: Node) -> list[Node]:
        make, zero = self.builder.make, self.zero
        if self._order in ((u, v), (v, u)):
            return [make("max" if u is self._order[0] else "min", u, v)]
        if (side := self._side(u)) and (v is make("neg", u) or (u.op == v.op == "sub" and u.args == v.args[::-1])):
            return [make("abs", u) if side > 0 else make("neg", make("abs", u))]
        if side := self._side(u) * (v is zero) - self._side(v) * (u is zero):
            return [make("max" if side > 0 else "min", u if v is zero else v, zero)]
        options = [make("where", self.test, u, v)]
        if u.op == v.op and u.args and u.op != "where" and not is_opaque(u):
            for args in [v.args, v.args[::-1]] if u.op in ("add", "mul") else [v.args]:
                options.append(make(u.op, *map(self._choose, u.args, args)))
        if {u.op, v.op} == {"add", "sub"}:
            for left, right in product(_as_sums(u, make), _as_sums(v, make)):
                options.append(make("add", *map(self._choose, left, right)))
        # a + b or a is a + (b or 0)
        for whole, part, order in (u, v, 1), (v, u, -1):
            for k in _PLACES.get(whole.op, ()):
                if whole.args[k] is part:
                    rest = whole.args[1 - k], self.builder.const(_NEUTRAL[whole.op])
                    options.append(make(whole.op, part, self._choose(*rest[::order])))
        return options


def _as_sums(node: Node, make: Callable[..., Node]) -> list[tuple[Node, ...]]:
    return [(node.args[0], make("neg", node.args[1]))] if node.op == "sub" else [node.args, node.args[::-1]]
