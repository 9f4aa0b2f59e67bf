"""Proofs that two lines are equal, or that one bounds the other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from fractions import Fraction
from functools import partial
from itertools import islice

from derive.core.effort import allowance
from derive.core.functions import absolute, op_of
from derive.core.kinds import Kind
from derive.core.scope import Scope
from derive.core.tree import (
    BINDERS,
    ONE,
    ZERO,
    Node,
    add,
    apply,
    both,
    derivative,
    factors,
    free_names,
    is_symbol,
    mul,
    number,
    symbol,
    terms,
    written_out,
)
from derive.core.values import precision
from derive.verify import sampling
from derive.verify.analysis import Analysis
from derive.verify.field import Layout, Restart
from derive.verify.normal import NormalForm
from derive.verify.ratio import Poly, Ratio, Undecided, Undefined, variables_of
from derive.verify.region import Split

MAX_REGIONS = 96
MAX_BOUNDARY_DEPTH = 4
PROOF_EFFORT, MAX_FAILURES = 30_000, 3  # after that many proofs have run out, no more are tried
FEW_TERMS = 4
USUAL_ARGUMENTS = tuple(Fraction(k, 13) for k in (-4, -1, 3, 10, 22, 43))

Test = Callable[[NormalForm], bool]


class Verdict(StrEnum):
    PROVED = "proved"
    SAMPLED = "sampled"


class Prover:
    """Checks lines under `scope`, wherever `domain` has a real value.

    A derivative has no value at a kink, so breakpoints in the `moving` variables are left out.
    `lemmas` are equalities that were checked before.
    """

    def __init__(
        self,
        scope: Scope | None = None,
        domain: Node = ONE,
        moving: tuple[Node, ...] = (),
        lemmas: Mapping[Node, Node] | None = None,
    ) -> None:
        self.scope, self.domain, self.moving = scope or Scope(), domain, moving
        self.lemmas = {} if lemmas is None else lemmas
        self._layout, self._failures = Layout(), 0
        self._regions: dict[frozenset[Node], list[NormalForm]] = {}
        self._nearby: dict[Hashable, Prover] = {}

    def check(self, before: Node, after: Node, relation: str = "==") -> Verdict | None:
        """None where the relation is false, or could be neither proved nor sampled."""
        larger, smaller = (after, before) if relation == "<=" else (before, after)
        if self.equal(before, after) if relation == "==" else self.at_least(larger, smaller):
            return Verdict.PROVED
        near = self._near(before - after)
        if near is not self and near._sampled(before, after, relation):
            return Verdict.SAMPLED
        return Verdict.SAMPLED if self._sampled(before, after, relation) else None

    def _sampled(self, before: Node, after: Node, relation: str) -> bool:
        found = sampling.compare(before, after, self.scope, relation, self.domain)
        if found is False and (marks := _landmarks(before)):
            found = sampling.compare(before, after, self.scope, relation, add(self.domain, *marks))
        return found is True

    def _near(self, node: Node) -> Prover:
        """A prover that sees only the definitions near `node`, so that a line costs the same in any chain."""
        variables = {*self.moving, *(part.args[1] for part in node.find("diff"))}
        if (scope := self.scope.near(node, variables)) is self.scope:
            return self
        key = tuple(scope.definitions.items())
        if key not in self._nearby:
            self._nearby[key] = Prover(scope, ONE, self.moving, self.lemmas)
        return self._nearby[key]

    def equal(self, before: Node, after: Node) -> bool:
        """Whether it is proved that `after` has the value of `before` wherever that has one, poles apart."""
        known = before.replace(self.lemmas), after.replace(self.lemmas)
        if known[0] == known[1]:
            return True
        if self._term_by_term(*known):
            return True
        pairs = [known]
        if (self.scope.definitions or before.size > 60) and (shorter := _difference(*known)) != known:
            pairs.insert(0, shorter)
        near = self._near(known[0] - known[1])
        return any(near._always(_agree(a, b), opened) for a, b in pairs for opened in near._openings(a - b))

    def _term_by_term(self, before: Node, after: Node) -> bool:
        """A long sum over one denominator would be enormous."""
        mine, theirs = (_summands(line, self.scope) for line in (before, after))
        alone = partial(Prover, self.scope, ONE, self.moving, self.lemmas)
        return len(mine) == len(theirs) > FEW_TERMS and all(a == b or alone().equal(a, b) for a, b in zip(mine, theirs))

    def holds(self, condition: Node) -> bool:
        """Whether it is proved that `condition` holds throughout the domain."""
        near = self._near(condition)
        if any(near._always(lambda form: form.holds(condition), opened) for opened in near._openings(condition)):
            return True
        # Multiplied out, b + (x - m)² shows no sign. What holds for the square of anything holds for that of x - m.
        squares = [part for part in condition.find("pow") if part.args[0].op == "add" and part.args[1] == number(2)]
        general = condition.replace({part: symbol("#square", k) ** 2 for k, part in enumerate(squares)})
        return bool(squares) and not condition.find(*BINDERS, "diff") and self.holds(general)

    def kind(self, name: Node) -> Kind:
        return self.scope.kind(name)

    def positive(self, node: Node) -> bool:
        return self.holds(apply(">", node, 0))

    def is_closed(self, node: Node) -> bool:
        """Whether the normal form of `node` has no expectation left in it."""
        return self.closed_form(node) is not None

    def closed_form(self, node: Node) -> Node | None:
        """That normal form. Where it differs from one region to another, it is `node` itself."""
        found = set()

        def test(form: NormalForm) -> bool:
            found.add(own := form.node(form(node)))
            return not own.find("expected", "expectation")

        if not self._always(test, frozenset(self.scope.names(node))):
            return None
        return found.pop() if len(found) == 1 else node

    def is_empty(self) -> bool:
        """Whether it is proved that no point is in the domain."""
        with precision(64):
            drawn = islice(sampling.points(ONE, self.scope, self.scope.inputs(self.domain)), 4)
            if any(sampling.at(inputs, self.scope)(self.domain).is_finite() for inputs in drawn):
                return False
        return self._always(lambda form: False, frozenset(self.scope.names(self.domain)))

    def at_least(self, larger: Node, smaller: Node) -> Node | None:
        """Prove larger ≥ smaller, term by term in sums, by convexity. Gives the condition for equality."""
        match larger, smaller:
            case Node("neg", (a,)), Node("neg", (b,)):
                return self.at_least(b, a)
            case Node("sum", (a, *first)), Node("sum", (b, *second)) if first == second:
                bounds = tuple(condition for condition in self.scope.conditions if not condition.find("sum"))
                return Prover(Scope(self.scope.definitions, bounds)).at_least(a, b)
        gap = self.scope.inline(larger - smaller)
        for name in reversed(free_names(gap)):
            allowed = self.scope.range(name)
            ends = [(">", allowed.low), ("<", allowed.high)]
            interval = both(*(apply(op, name, end) for op, end in ends if not isinstance(end, float)))
            others = tuple(condition for condition in self.scope.conditions if not condition.has(name))
            line = Prover(Scope({}, (*others, interval)))
            # A curve that bends upward on a whole interval lies above its flat point there.
            convex = not sampling.breakpoints(gap) and line.positive(derivative(gap, name, 2))
            for lowest in line.roots(derivative(gap, name), name) if convex else ():
                there = Prover(Scope({name: lowest}, others))
                if there.holds(interval) and there.equal(ZERO, gap):
                    return apply("==", name, lowest)
        return None

    def roots(self, node: Node, variable: Node) -> list[Node]:
        """Values of `variable` at which a factor of `node` is zero, as far as the factors are linear in it."""
        found: dict[Node, None] = {}

        def collect(form: NormalForm) -> bool:
            for factor, power in form(node).factors()[1]:
                if power > 0 and (solved := _solve(form, factor, variable)):
                    found[solved[1]] = None
            return True

        self._always(collect, frozenset(self.scope.names(node)) - {variable})
        return list(found)

    def _openings(self, node: Node) -> Iterator[frozenset[Node]]:
        """Which definitions to look into: none, then those that the line names, then all."""
        held = {part.args[1] for part in node.find("diff")}
        defined = [name for name in self.scope.names(node) if self.scope.body(name) and name not in held]
        named = set(node.find("name"))
        direct = [name for name in defined if name in named]
        yield from dict.fromkeys(map(frozenset, ([], direct[-1:], direct, defined)))

    def _always(self, test: Test, opened: frozenset[Node]) -> bool:
        if self._failures < MAX_FAILURES:
            with allowance(PROOF_EFFORT):
                return self._in_every_region(test, opened)
            self._failures += 1
        return False

    def _in_every_region(self, test: Test, opened: frozenset[Node], depth: int = 0) -> bool:
        try:
            while True:
                try:
                    boundaries = self._explore(test, opened)
                    break
                except Restart:
                    self._regions.clear()
        except (Undecided, RecursionError):
            return False
        if boundaries is None or (boundaries and depth == MAX_BOUNDARY_DEPTH):
            return False
        for name, value in boundaries:
            scope = replace(self.scope, definitions={name: value, **self.scope.definitions})
            on_boundary = Prover(scope, self.domain, self.moving, self.lemmas)
            if not on_boundary._in_every_region(test, opened | {name}, depth + 1):
                return False
        return True

    def _explore(self, test: Test, opened: frozenset[Node]) -> list[tuple[Node, Node]] | None:
        """Run `test` in every region of the domain. Gives the boundaries that remain to be checked, or None."""
        pending = self._regions.pop(opened, None) or [Analysis(self._layout, self.scope, opened, self.lemmas)]
        done: list[NormalForm] = []
        passed = True
        while pending and passed:
            form = pending.pop()
            try:
                passed = not self._contains(form) or test(form)
                done.append(form)
            except Undefined:
                passed = False
                done.append(form)
            except Split as split:
                pending += form.halves(split)
                if len(pending) + len(done) > MAX_REGIONS:
                    raise Undecided from None
        self._regions[opened] = pending + done
        if not passed:
            return None
        boundaries: dict[tuple[Node, Node], None] = {}
        for form in done:
            for factor in form.boundaries.values() if form.jumps else ():
                edge = form.node(Ratio.of(factor))
                if not any(self.scope.depends(edge, variable) for variable in self.moving):
                    if not (solved := _solve(form, factor)) or self.scope.body(solved[0]):
                        return None
                    boundaries[solved] = None
        return list(boundaries)

    def _contains(self, form: NormalForm) -> bool:
        try:
            if not all(form.holds(condition, assumed=True) for condition in self.scope.conditions):
                return False
            form(self.domain)
        except Undefined:
            return False
        return True


def _landmarks(line: Node) -> list[Node]:
    """Kinks that draw sample points to where special functions have values, such as x = -5 for erfinv(x + 5)."""
    calls = [part for part in line.walk() if (op := op_of(part)) and op.is_special]
    return [absolute(u - value) for call in calls for u in call.args if free_names(u) for value in USUAL_ARGUMENTS]


def _agree(before: Node, after: Node) -> Test:
    def test(form: NormalForm) -> bool:
        try:
            value = form(before)
        except Undefined:
            return True
        return not form.reduced(value - form(after))

    return test


def _solve(form: NormalForm, factor: Poly, variable: Node | None = None) -> tuple[Node, Node] | None:
    """(name, value) such that `factor` is zero exactly where the name has that value."""
    for index in variables_of(factor):
        name = form.atoms[index].node
        if is_symbol(name) and variable in (None, name) and factor.degrees()[index] == 1:
            slope, rest = divmod(factor, form.ring.gen(index))
            value = form.node(-Ratio.of(rest, slope))
            if not value.has(name) and (variable or slope.is_constant() or rest.is_constant()):
                return name, value
    return None


def _summands(node: Node, scope: Scope) -> list[Node]:
    """Terms whose sum is `node`. Signs and derivatives pass through a sum, and the derivative of a constant is 0."""
    match node:
        case Node("add", args):
            return [term for arg in args for term in _summands(arg, scope)]
        case Node("sum") if expanded := written_out(node):
            return _summands(expanded, scope)
        case Node("neg", (inner,)):
            return [-term for term in _summands(inner, scope)]
        case Node("diff", (body, x)):
            return [derivative(term, x) for term in _summands(body, scope) if scope.depends(term, x)]
    return [node]


def _difference(a: Node, b: Node) -> tuple[Node, Node]:
    """The two lines without the terms or factors that they share."""
    for parts, join in (terms, add), (factors, mul):
        mine, theirs = Counter(parts(join(*parts(a)))), Counter(parts(join(*parts(b))))
        if mine & theirs and mine != theirs:
            return _difference(join(*(mine - theirs).elements()), join(*(theirs - mine).elements()))
        if mine == theirs:
            return ONE, ONE
    return _difference(a.args[0], b.args[0]) if a.op == b.op == "neg" else (a, b)
