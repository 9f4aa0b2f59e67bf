"""The normal form of a formula within one region. Derivatives are taken on the form, not by the rule table."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

from derive.core.calls import slope_of
from derive.core.effort import spend
from derive.core.functions import OPS, Op, op_of
from derive.core.scope import Scope
from derive.core.tree import (
    COMPARISONS,
    Binder,
    Node,
    branches,
    derivative,
    free_names,
    is_symbol,
    number,
    scripts,
    symbol,
    written_out,
)
from derive.verify.field import Layout
from derive.verify.ratio import Poly, Ratio, Undecided, Undefined, irreducibles, variables_of
from derive.verify.region import Region, Split

MAX_MONOMIALS = 3_000
MAX_SHIFT = 8  # of an argument, as in Γ(x + 2) = (x + 1) x Γ(x)
INDEX = symbol("#")  # stands for the index of every sum; no formula can spell it


def _whole_part(value: Ratio) -> int:
    """Of its constant term."""
    return math.floor(sum(multiple for multiple, rest in value.summands() if rest.constant()))


class NormalForm(Region):
    """Call it on a node. Defined names are atoms, except those in `opened`.

    With nothing opened, the partial derivatives of a definition are atoms too, so that the chain rule through many
    definitions is checked without multiplying them out. With one opened, the derivatives of the others are atoms.
    """

    def __init__(self, layout: Layout, scope: Scope, opened: frozenset[Node], lemmas: Mapping[Node, Node]) -> None:
        super().__init__(layout)
        self.scope, self.opened = scope, opened
        self.lemmas = lemmas
        self.known: dict[Node, Ratio] = {}
        self.slopes: dict[tuple[int, Node], Ratio] = {}
        self.jumps = False  # whether something discontinuous was met, so that boundaries need a proof of their own

    def __call__(self, node: Node) -> Ratio:
        if (value := self.known.get(node)) is None:
            spend(1 + self.ring.nvars() / 50)
            value = self.reduced(self._compute(self.lemmas.get(node, node)))
            if len(value.top) + len(value.bottom) > MAX_MONOMIALS:
                raise Undecided
            self.known[node] = value
        return value

    def holds(self, condition: Node, *, assumed: bool = False) -> bool:
        if condition.op in COMPARISONS:
            left, right = condition.args
            if assumed and condition.op == "==" and left.op == "sum" and not written_out(left):
                return self._learn_total(left, right)
            boundary = not assumed or 0 in COMPARISONS[condition.op]
            self.jumps |= boundary
            return self.sign(self(left) - self(right), boundary=boundary) in COMPARISONS[condition.op]
        return (any if condition.op == "or" else all)(self.holds(part, assumed=assumed) for part in condition.args)

    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "number", _:
                return self.one * Fraction(node.value)
            case "name" | "entry" | "index", _:
                return self._name(node)
            case "pi", _:
                return self.atom("symbol", node)
            case "add", args:
                return reduce(Ratio.__add__, map(self, args))
            case "mul", args:
                return reduce(Ratio.__mul__, map(self, args))
            case "neg", (u,):
                return -self(u)
            case "div", (u, v):
                return self(u) / self(v)
            case "pow", (u, v):
                return self._raise(self(u), self(v))
            case "exp", (u,):
                return self.exp(self(u))
            case "log", (u,):
                if self.sign(self(u), boundary=False) <= 0:
                    raise Undefined
                return self.log(self(u))
            case "tan", _ if ("tan", node) in self.by_key:  # an atom already; to open it would halve its angle again
                return self.by_key["tan", node]
            case "cos" | "sin" as op, (u,):
                cosine, sine = self.circle(self(u))
                return sine if op == "sin" else cosine
            case "abs", (u,):
                return self(u) * self.sign(self(u))
            case "sign", (u,):
                self.jumps = True
                return self.one * self.sign(self(u))
            case "cases", _:
                for value, condition in branches(node):
                    if self.holds(condition):
                        return self(value)
                raise Undefined
            case "diff", (body, variable):
                return self.slope(self(body), variable)
            case "call", (u,):
                return self.atom("call", node.with_args([self.node(self(u))]), self(u))
            case "sum", _:
                return self(expanded) if (expanded := written_out(node)) else self._sum(node)
            case "slope" | "call", _:
                return self._opaque(node)
            case _ if function := op_of(node):
                return self._function(function, node)
        raise Undecided

    def _function(self, op: Op, node: Node) -> Ratio:
        """From what its record states, and nothing else."""
        if op.definition:
            return self(op.definition(*node.args))
        for end, outside in zip(op.domain, (-1, 1)):
            if math.isfinite(end) and self.sign(self(node.args[-1]) - self.one * Fraction(end)) == outside:
                raise Undefined
        return self(op.identity(*node.args)) if op.identity else self._by_record(op, node)

    def _by_record(self, op: Op, node: Node) -> Ratio:
        last = self(node.args[-1])
        if op.integrand and op.parity == "odd":
            return self.odd(op.name, last)
        if op.integrand:
            return self.atom(op.name, op(self.node(last)), last)
        if op.parity and last and last.top.leading_coefficient() < 0:
            return self._opaque(op(-node.args[0])) * (-1 if op.parity == "odd" else 1)
        if op.shifted and last.constant() is None and 0 < abs(whole := _whole_part(last)) <= MAX_SHIFT:
            return self(op.shifted(self.node(last - whole), whole))
        value = self._opaque(node)
        if op.keeps_positive and self.evident_sign(last) == 1:
            self.intervals[value.variables()[0]] = 0, math.inf
        return value

    def _opaque(self, node: Node) -> Ratio:
        """A function, or a partial derivative of one, of which we know only that equal arguments give equal values."""
        return self.atom("opaque", node.map(lambda arg: self.node(self(arg))))

    def _name(self, name: Node) -> Ratio:
        bound = INDEX in scripts(name)
        if (body := self.scope.body(name)) and (name in self.opened or (bound and self.opened)):
            return self(body)
        value = self.atom("symbol", name)
        if bound:
            self.intervals[value.variables()[0]] = self.scope.range(name).low, self.scope.range(name).high
        return value

    def _raise(self, base: Ratio, power: Ratio) -> Ratio:
        constant = power.constant()
        if constant is not None and constant.denominator == 1:
            return base**constant.numerator
        side = self.sign(base)
        if side < 0 and constant is None:
            # Real where the power is whole. (-1)^(n - 1) is -(-1)^n.
            whole = sum(int(k) for k, rest in power.summands() if rest.constant())
            parity = self.atom("parity", number(-1) ** self.node(power - whole))
            return self._raise(-base, power) * parity * (-1 if whole % 2 else 1)
        if side < 0 or (side == 0 and self.sign(power) <= 0):
            raise Undefined
        return self.exp(power * self.log(base)) if side else self.zero

    def slope(self, value: Ratio, variable: Node) -> Ratio:
        total = self.zero
        for index in value.variables():
            if (index, variable) not in self.slopes:
                self.slopes[index, variable] = self._atom_slope(index, variable)
            if inner := self.slopes[index, variable]:
                total += value.partial(index) * inner
        return self.reduced(total)

    def depends(self, node: Node, variable: Node) -> bool:
        return self.scope.depends(node, variable)

    def _atom_slope(self, index: int, variable: Node) -> Ratio:
        atom, own = self.atoms[index], Ratio.of(self.ring.gen(index))
        if atom.node == variable:
            return self.one
        if atom.kind == "sum":
            raise Undecided
        if not self.depends(atom.node, variable):
            return self.zero
        if atom.kind == "parity":
            raise Undefined
        if atom.kind == "symbol":
            return self._name_slope(atom.node, variable)
        if atom.kind == "opaque":
            return self._opaque_slope(atom.node, variable)
        inner = self.slope(atom.argument, variable)
        match atom.kind:
            case "exp":
                return inner * own
            case "log":
                return inner / atom.argument
            case "root":
                return inner * own / (atom.argument * atom.degree)
            case "tan":
                return inner * (own * own + 1)
            case "call":
                name, primes = atom.node.value
                return inner * self(Node("call", atom.node.args, (name, primes + 1)))
        integrand = OPS[atom.kind].integrand
        assert integrand
        return inner * self(integrand(*atom.node.args))

    def _opaque_slope(self, node: Node, variable: Node) -> Ratio:
        """The chain rule holds whatever the function's own derivatives are. A line that states them has no proof."""
        function, taken = node.value if node.op == "slope" else (op_of(node), ())
        total = self.zero
        for k, arg in enumerate(node.args):
            inner = self.slope(self(arg), variable)
            if inner and function and function.slope and not taken and k == len(node.args) - 1:
                total += inner * self(function.slope(*node.args))
            elif inner and node.op == "call":
                total += inner * self(slope_of(node, k))
            elif inner:
                total += inner * self.atom("opaque", Node("slope", node.args, (function, tuple(sorted((*taken, k))))))
        return total

    def _name_slope(self, name: Node, variable: Node) -> Ratio:
        if not is_symbol(name) or (body := self.scope.body(name)) is None:
            raise Undecided
        if len(self.opened) == 1:
            return self.atom("symbol", derivative(name, variable))
        if self.opened:
            return self.slope(self(body), variable)
        total = self.zero
        for used in free_names(body):
            total += self.atom("symbol", Node("partial", (name, used))) * self.slope(self(used), variable)
        return total

    def _sum(self, total: Node) -> Ratio:
        """A sum is linear: what is free of its index comes out, and the sum of each remaining monomial is an atom."""
        binder = Binder.of(total)
        bounds = binder.domain
        if any(INDEX in scripts(name) for name in binder.body.find("name")):
            raise Undecided
        try:
            value = self(binder.at(INDEX))
        except Split:
            raise Undecided from None  # the terms need not lie in one region
        if self.jumps:
            raise Undecided
        inside = [part**power for part, power in irreducibles(value.bottom)[1] if self._indexed(part)]
        below = Ratio.of(reduce(lambda a, b: a * b, inside, self.one.top))
        result = self.zero
        for coefficient, rest in (value * below).summands():
            above = self.one
            for k in variables_of(rest.top):
                if self._indexed(self.ring.gen(k)):
                    above *= Ratio.of(self.ring.gen(k) ** rest.top.degrees()[k])
            if bounds and (above / below).constant():
                summed = self(bounds[1] - bounds[0] + 1)
            else:
                summed = self.atom("sum", Node("sum", (self.node(above / below), INDEX, *bounds)))
            result += rest / above * coefficient * self.known.get(self.node(summed), summed)
        return result

    def _indexed(self, poly: Poly) -> bool:
        def free(node: Node) -> bool:
            if node.op == "name":
                return node == INDEX or any(map(free, scripts(node)))
            return node.op != "sum" and any(map(free, node.args))

        return any(free(self.atoms[index].node) for index in variables_of(poly))

    def _learn_total(self, total: Node, value: Node) -> bool:
        """Take in an assumption such as Σ p = 1. One that is not about a single atom goes unused."""
        summed = self(total)
        if summed.bottom.is_one() and (atom := self.atom_of(summed.top)):
            self.known[atom.node] = self.known[total] = self(value)
        return True
