"""The normal form of lines with computed indices and recurrences, for all sizes at once.

A bracket on indices is a product of two kinds of atom: `reaches` is 1 where a whole number is not negative, and `meets`
where it is 0. An entry beyond the ends of its tensor may have any value, so a proof never rests on one.
"""

from __future__ import annotations

import math
from functools import cached_property, reduce

from derive.core.affine import Affine, as_affine, ends_of, placed
from derive.core.brackets import Facts, bounds_of, by_place, follows
from derive.core.tree import Node, add, apply, indices_of, is_index, is_symbol, reindex, size_of, tensor_of, terms
from derive.verify.contraction import Indices, fresh
from derive.verify.ratio import Ratio, Undecided, variables_of
from derive.verify.tensors import TensorForm, body_of, opened, outside_gradients

MOST_CASES = 10  # brackets that are taken each way, one inside another


class RangeForm(TensorForm):
    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "reaches", (value,):
                return self.reaches(Affine.of(value))
            case "meets", (value,):
                return self.meets(Affine.of(value))
            case "extended", _:
                return self(by_place(node))
            case "quotient", _:
                return self.atom("symbol", node)
        return super()._compute(node)

    def _entry(self, name: Node) -> Ratio:
        if not name.find("computed"):
            return super()._entry(name)
        if tensor_of(name) in self.premises.abbreviations:
            return self(body_of(name, self.premises.abbreviations))
        value, allowed = self.atom("symbol", name), self.scope.range(name)
        if self._is_inside(name):
            self.intervals[value.variables()[0]] = allowed.low, allowed.high
        return value

    # Brackets

    def reaches(self, value: Affine) -> Ratio:
        if (known := _decided("reaches", value, () if value.indices else self._not_empty)) is not None:
            return self.one if known else self.zero
        divisor = _common_divisor(value)
        rounded = Affine.collected((own, count // divisor) for own, count in value.terms.items())
        return self.indicator(apply("reaches", rounded.node()))

    def meets(self, gap: Affine) -> Ratio:
        if (known := _decided("meets", gap, ())) is not None:
            return self.one if known else self.zero
        match gap.indices:
            case [i, j] if size_of(i) == size_of(j) and gap in (Affine.of(i) - j, Affine.of(j) - i):
                return super().delta(i, j)
        return self.indicator(apply("meets", min(gap.node(), (-gap).node(), key=repr)))

    def delta(self, i: Node, j: Node) -> Ratio:
        if not (is_symbol(i) or is_symbol(j)):
            return self.meets(Affine.of(i) - j)
        if "computed" in (i.op, j.op):  # against a label
            raise Undecided
        return super().delta(i, j)

    def truth(self, comparison: str, left: Node, right: Node) -> Ratio:
        gap = as_affine(left - right)
        is_whole = gap and set(gap.node().find("name")) <= self._wholes
        if not (gap and is_whole):
            return super().truth(comparison, left, right)
        if comparison in ("==", "!="):
            return self.meets(gap) if comparison == "==" else self.one - self.meets(gap)
        return self.reaches({">=": gap, ">": gap - 1, "<=": -gap, "<": -gap - 1}[comparison])

    @cached_property
    def _not_empty(self) -> list[Affine]:
        return [last - first for first, last in map(ends_of, self.premises.sizes)]

    @cached_property
    def _wholes(self) -> set[Node]:
        """The names that are known to be whole numbers, and not negative."""
        parts = [part for _, body in self.premises.definitions.values() for part in body.find("index", "computed")]
        return {name for part in parts for node in (part, size_of(part)) for name in node.find("name")}

    def _brackets(self, value: Ratio) -> dict[int, tuple[str, Affine]]:
        """By their places among the atoms."""
        nodes = {place: self.atoms[place].node for place in variables_of(value.top)}
        return {place: (n.op, Affine.of(n.args[0])) for place, n in nodes.items() if n.op in ("reaches", "meets")}

    # Sums

    def known_sum(self, factors: list[Node], k: Node) -> Ratio | None:
        return None if any(factor.find("computed") for factor in factors) else super().known_sum(factors, k)

    def _contracted(self, term: Ratio, bound: Indices) -> Ratio:
        brackets = self._brackets(term)
        for place, (op, value) in brackets.items():
            rest = term / self.product([place])
            for k in reversed(bound) if op == "meets" else ():
                if solution := value.solved(k):
                    return self.total(self._at(rest, k, solution), tuple(other for other in bound if other != k))
        for place, (op, value) in brackets.items():
            facts = [fact for other, pair in brackets.items() if other != place for fact in _facts(*pair)]
            if (known := _decided(op, value, facts)) is not None:
                return self.total(term / self.product([place]), bound) if known else self.zero
        return super()._contracted(term, bound)

    def _at(self, term: Ratio, k: Node, value: Affine) -> Ratio:
        """`term` with `value` for the index, where that is in its range, and else 0."""
        inside = reduce(Ratio.__mul__, map(self.reaches, bounds_of(value, size_of(k))))
        return inside and self.reduced(inside * self(reindex(self.node(term), {k: placed(value, size_of(k))})))

    def _network(self, term: Ratio, bound: list[Node]) -> Ratio:
        """Σ_i g_i w_{a-i} and Σ_k g_{a-k} w_k are one sum. The tensor whose name comes first gets plain indices."""
        factors = sorted((self.atoms[place].node for place in variables_of(term.top)), key=_rank)
        facts = [fact for pair in self._brackets(term).values() for fact in _facts(*pair)]
        settled: set[Node] = set()
        for place in (place for factor in factors for place in indices_of(factor) if not is_symbol(place)):
            value = Affine.of(place)
            open_ = [k for k in value.indices if k in bound and k not in settled]
            is_inside = all(follows(claim, facts) for claim in bounds_of(value, size_of(place)))
            (new,) = fresh([size_of(place)], [*bound, *self.indices(term.top), *self.indices(term.bottom)])
            for k in open_ if place.op == "computed" and is_inside and len(open_) == 1 else ():
                if solution := (value - new).solved(k):
                    return self.total(self._at(term, k, solution), tuple(new if own == k else own for own in bound))
            settled.update(open_ if is_index(place) else ())
        return super()._network(term, bound)

    # Whether a form is 0

    def vanishes(self, value: Ratio, depth: int = 2) -> bool:
        return self._in_each_case(value, [], MOST_CASES, depth)

    def _in_each_case(self, value: Ratio, facts: Facts, cases: int, depth: int) -> bool:
        """Each bracket is 1 or 0, as far as `facts` allow."""
        if not value or not (brackets := self._brackets(value)):
            return super().vanishes(value, depth)
        place, (op, gap) = next(iter(brackets.items()))
        slope, rest = (Ratio.of(part) for part in divmod(value.top, self.ring.gen(place)))
        if (known := _decided(op, gap, facts)) is not None:
            return self._in_each_case(rest + slope if known else rest, facts, cases, depth)
        if not cases:
            return False
        held, held_facts = rest + slope, [*facts, *_facts(op, gap)]
        if op == "meets" and (k := next((k for k in gap.indices if gap.solved(k)), None)):
            solution = gap.solved(k) or gap
            held = self._at(held, k, solution)
            held_facts = [fact.at(k, solution) for fact in facts]
        failed = [-gap - 1] if op == "reaches" else [side - 1 for side in (gap, -gap) if follows(side, facts)]
        ways = (held, held_facts), (rest, [*facts, *failed])
        return all(self._in_each_case(part, known, cases - 1, depth) for part, known in ways)

    # Recurrences

    def _derivative(self, body: Node, variable: Node) -> Ratio:
        loop = self.premises.scope.loops.get(tensor_of(variable))
        return (
            self._direct(body, variable)
            if loop and loop.is_step(body, variable)
            else super()._derivative(body, variable)
        )

    def _gradient(self, subject: Node, variable: Node) -> Ratio:
        """That by a step of a recurrence stays closed, as the chain rule would go on without end."""
        if tensor_of(variable) in self.premises.scope.loops:
            return self(apply("gradient", subject, variable))
        return super()._gradient(subject, variable)

    def agree(self, before: Node, after: Node) -> bool:
        """The terms that come back through each gate are compared apart."""
        mine, theirs = map(self._by_gradients, (before, after))
        parts = (self._agree(add(*mine[cited]), add(*theirs[cited])) for cited in mine)
        return (len(mine) > 1 and mine.keys() == theirs.keys() and all(parts)) or self._agree(before, after)

    def _by_gradients(self, line: Node) -> dict[frozenset[Node], list[Node]]:
        found: dict[frozenset[Node], list[Node]] = {}
        for term in terms(line):
            found.setdefault(frozenset(self.premises.gradients(term)), []).append(term)
        return found

    def _agree(self, before: Node, after: Node) -> bool:
        """Definitions are opened from the last backward, but those of a recurrence for one step only."""
        is_gradient = before.op == "diff" and self.premises.is_subject(before.args[0])
        gap = self.reduced((self.chain_rule(*before.args) if is_gradient else self(before)) - self(after))
        definitions, steps = self.premises.definitions, dict[int, int]()
        while not self.vanishes(gap):
            line = self.node(Ratio.of(gap.top))
            named = {name: self._lateness(name) for name in outside_gradients(line) if tensor_of(name) in definitions}
            named = {name: own for name, own in named.items() if steps.get(own[0], own[1]) == own[1]}
            if not named:
                return False
            latest = max(named.values())
            steps[latest[0]] = latest[1]
            gap = self(opened(line, {name for name in named if named[name] == latest}, definitions))
        return True

    def _lateness(self, name: Node) -> tuple[int, ...]:
        """Greater for an entry that is worked out later: the place of its loop, its step, and its own place."""
        order = list(self.premises.definitions)
        if not (loop := self.premises.scope.loops.get(tensor_of(name))):
            return order.index(tensor_of(name)), 0
        lag = Affine.of(loop.time(name)).terms.get((), 0)
        return order.index(next(iter(loop.axes))), -lag if loop.is_backward else lag, order.index(tensor_of(name))


def _rank(factor: Node) -> tuple[str, int, str]:
    return repr(tensor_of(factor)), len(factor.find("computed")), repr(factor)


def _facts(op: str, value: Affine) -> list[Affine]:
    return [value] if op == "reaches" else [value, -value]


def _decided(op: str, value: Affine, facts: Facts) -> bool | None:
    """The value of a bracket, if the ranges of its indices and `facts` settle it."""
    if op == "meets" and value.terms.get((), 0) % _common_divisor(value):
        return False
    if all(follows(claim, facts) for claim in _facts(op, value)):
        return True
    return False if any(follows(-claim - 1, facts) for claim in _facts(op, value)) else None


def _common_divisor(value: Affine) -> int:
    """Of all terms but the number."""
    return math.gcd(*(count for own, count in value.terms.items() if own)) or 1
