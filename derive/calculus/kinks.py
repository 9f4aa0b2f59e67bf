"""The slope at a breakpoint.

The lines of a derivation hold between breakpoints. At one, the slope is the number of least size between the two
one-sided slopes. Where the function is smooth, that is its true slope.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from flint import arb

from derive.calculus.probes import BITS, Probe, close, crossings
from derive.calculus.product import divisors
from derive.calculus.solve import isolated, solutions
from derive.calculus.switches import resolved
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Work
from derive.core.effort import allowance
from derive.core.functions import SWITCHES, op_of
from derive.core.scope import Scope
from derive.core.stopped import frozen
from derive.core.tree import COMPARISONS, ONE, TRUE, ZERO, Node, apply, both, cases, depth, free_names
from derive.core.values import Point, precision
from derive.verify import sampling
from derive.write.blocks import Phrase, listed

MAX_BREAKPOINTS, MAX_DEPTH, LONGEST_SOLVED = 40, 120, 200
EFFORT = 150_000
_TOGGLED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}

_JUMPS = "At {} there is a jump, so this derivative does not exist there."
_MAY_JUMP = "At {} there can be a jump, at which this derivative does not exist."


class Kinks:
    """Mends the last line of `work` at each breakpoint of `function`, and says what holds there."""

    def __init__(self, work: Work, function: Node, x: Node) -> None:
        self.work, self.function, self.x = work, work.scope.inline(function), x
        moving = frozen(self.function)
        self.gaps = [gap for gap in (*sampling.breakpoints(moving), *_cuts(moving)) if gap.has(x)]
        self.notes: list[Phrase] = []
        self._smooth: list[Node] = []
        self._unwritten: list[tuple[Node, Node]] = []  # slopes that depend on which parameter is the larger
        self._unlisted = bool(self.gaps)
        is_plain = moving == self.function and not work.line.find("diff")  # values say nothing of a stopped slope
        if len(self.gaps) <= MAX_BREAKPOINTS and is_plain and depth(self.function) <= MAX_DEPTH:
            self._unlisted = False
            with precision(BITS), allowance(EFFORT) as effort:
                self._study()
            self._unlisted |= effort.spent and bool(self.gaps)
        if self._smooth:
            words = "The steps leave out {}, where the one-sided slopes agree, so the result holds there too."
            self.notes.append(Phrase(words, listed(self._smooth)))
        if self._unlisted and self.function.find(*SWITCHES):
            self.notes.append(Phrase("At a breakpoint, each switch takes its own slope, as in backpropagation."))

    @property
    def everywhere(self) -> Node | None:
        return cases(*self._unwritten, (self.work.line, TRUE)) if self._unwritten else None

    def _study(self) -> None:
        roots: dict[Node, Node] = {}  # each with the condition that x is at it
        for gap in self.gaps:
            if gap.size > LONGEST_SOLVED:
                self._unlisted = True
                continue
            found = self._roots(gap)
            for root, condition in found.items():
                roots.setdefault(root, condition)
            if isolated(gap, self.x) is not None:
                continue
            if probes := self._probes_by_search(gap, found):
                self._settle(None, apply("==", tidy(gap), 0), probes)
            elif not found and not self.work.prover.holds(apply("!=", gap, 0)):
                self._unlisted = True
        for pole in self._poles():
            for root, condition in self._roots(pole).items():
                roots.setdefault(root, condition)
            self.gaps.append(pole)
        for root, condition in roots.items():
            if probes := self._probes_at(root):
                self._settle(root, condition, probes)

    def _poles(self) -> list[Node]:
        """SymPy's derivative of a special function may be 0/0 at an ordinary point, as W(x)/(x + x W(x)) is at 0."""
        if not any(op and op.is_special for op in map(op_of, self.function.walk())):
            return []
        if (line := self.work.scope.inline(self.work.line)).size > LONGEST_SOLVED:
            return []
        return [base for base in dict.fromkeys(divisors(line)) if base.has(self.x)]

    def _roots(self, gap: Node) -> dict[Node, Node]:
        found = solutions(gap, self.x, Scope({}, self.work.scope.conditions))
        conditions = {}
        for root in found:
            there, tie = apply("==", self.x, root), apply("==", tidy(gap), 0)
            if not free_names(root):
                conditions[root] = there
            else:
                conditions[root] = tie if found == [root] else both(tie, there)
        return conditions

    def _parameters(self, root: Node, count: int) -> Iterator[dict[Node, arb]]:
        """A few values of the other inputs."""
        scope = self.work.scope
        others = replace(scope, conditions=tuple(c for c in scope.conditions if not scope.depends(c, self.x)))
        names = scope.inputs(self.function)
        for inputs in islice(sampling.points(root, others, names), count if names[1:] else 1):
            yield {name: arb(value) for name, value in inputs.items()}

    def _probes_at(self, root: Node) -> list[Probe]:
        return self._switching((Point(values)(root), values) for values in self._parameters(root, 12))

    def _probes_by_search(self, gap: Node, known: Iterable[Node]) -> list[Probe]:
        """At zeros of `gap` that have no formula."""
        return self._switching(
            (centre, values)
            for values in self._parameters(ONE, 4)
            for centre in islice(crossings(gap, self.x, values, list(map(Point(values), known))), 4)
        )

    def _switching(self, places: Iterable[tuple[arb, dict[Node, arb]]]) -> list[Probe]:
        """A probe at each of the places where the formula is real and does switch."""
        scope = self.work.scope
        return [
            probe
            for probe in (Probe.around(centre, self.x, values, scope) for centre, values in places)
            if any(probe.at.side(gap) == 0 for gap in self.gaps)
            and all(side.holds(condition) for side in probe.sides for condition in scope.conditions)
            and all(point(self.function).is_finite() for point in (probe.at, *probe.sides))
        ]

    def _settle(self, root: Node | None, condition: Node, probes: list[Probe]) -> None:
        """`root` is None where only the `condition` tells where the breakpoints are."""
        line, where = self.work.line, apply("==", self.x, root) if root else condition
        if not all(continuous := [probe.is_continuous(self.function) for probe in probes]):
            self.notes.append(Phrase(_MAY_JUMP if any(continuous) else _JUMPS, where))
            return
        if not all(bounded := [probe.is_bounded(line, self.x) for probe in probes]):
            depends = any(bounded) or len(free_names(self.function)) > 1
            words = "At {} the slope can be infinite." if depends else "At {} the slope is infinite."
            self.notes.append(Phrase(words, where))
            return

        def fits(candidate: Node) -> bool:
            return all(close(probe.at(candidate), probe.slope(line)) for probe in probes)

        kinked = [probe for probe in probes if not close(probe.left(line), probe.right(line))]
        probe = (kinked or probes)[0]
        left, right = (self._limit(root, probe, side) for side in probe.sides)
        least = apply("max", apply("min", left, right), apply("min", ZERO, apply("max", left, right)))
        # What fits the zeros that a search found may not fit the others, unless it is the general formula.
        slope = next(filter(fits, (ZERO, left, right)), None) if root or left == right else None
        if not fits(line):
            if not slope and not fits(least):
                self._unlisted = True
            elif not slope and all(probe.is_between(line) for probe in probes):
                self._unwritten.append((least, condition))  # the line as it stands is right wherever a slope exists
            else:
                options = [*_toggled(line, probes[0].at), tidy(cases((slope or least, condition), (line, TRUE)))]
                self.work.attempt([Move(next(filter(fits, options), options[-1]), Phrase("the slope at {}", where))])
        if kinked:
            taken = Phrase("{}, the value", slope) if slope else Phrase("the value")
            words = "The steps leave out {}, a kink with slopes {}. There we take {} of least size between them."
            self.notes.append(Phrase(words, where, listed([left, right]), taken))
        elif len({resolved(self.function, point.holds) for point in (*probe.sides, probes[0].at)}) > 1:
            self._smooth.append(where)

    def _limit(self, root: Node | None, probe: Probe, side: Point) -> Node:
        """Of the line, as x goes to the breakpoint from `side`."""
        line = self.work.scope.inline(self.work.line)
        if root is None:
            return tidy(resolved(line, lambda test: side.holds(test) if _ties(test, probe.at) else None))
        form = resolved(line, side.holds)
        value = form.replace({self.x: root})
        if not side(value).is_finite():
            from derive.calculus.cas import limit  # SymPy is slow to import

            value = limit(form, self.x, root, "+" if side is probe.right else "-") or value
        return tidy(value)


def _cuts(function: Node) -> list[Node]:
    """Expressions that are zero wherever a function such as atan2 jumps."""
    calls = [part for part in function.walk() if (op := op_of(part)) and op.jumps]
    return [arg for call in calls for arg in call.args]


def _ties(node: Node, at: Point) -> list[Node]:
    return [test for test in node.find(*COMPARISONS) if at.side(test.args[0] - test.args[1]) == 0]


def _toggled(line: Node, at: Point) -> Iterator[Node]:
    """`line` with a tie going to the other case: each in turn, and then all of them."""
    swaps = {tie: Node(_TOGGLED[tie.op], tie.args) for tie in _ties(line, at) if tie.op in _TOGGLED}
    for tie, swapped in swaps.items():
        yield line.replace({tie: swapped})
    if len(swaps) > 1:
        yield line.replace(swaps)
