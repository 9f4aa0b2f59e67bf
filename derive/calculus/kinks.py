"""The slope at a breakpoint.

The lines of a derivation hold between breakpoints. At one, the slope is the number of least size between the two
one-sided slopes. Where the function is smooth, that is its true slope.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from flint import arb

from derive.calculus.solve import solutions
from derive.calculus.switches import resolved
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Work
from derive.core.scope import Scope
from derive.core.tree import TRUE, ZERO, Node, apply, both, cases, free_names
from derive.core.values import Point, precision, sign_of
from derive.verify import sampling
from derive.write.blocks import Phrase, listed

BITS, NEARBY, CLOSE = 512, 2.0**-100, 2.0**-60
MAX_BREAKPOINTS = 40
_TOGGLED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


class _OnBreakpoint(Point):
    """A root such as 1/3 has no exact ball, so a difference too small to tell from zero is a tie."""

    def side(self, node: Node) -> int | None:
        return 0 if abs(self(node)) < NEARBY**3 else sign_of(self(node))


@dataclass(frozen=True)
class _Probe:
    """The inputs at one breakpoint, and just to each side of it."""

    at: Point
    left: Point
    right: Point

    def slope(self, line: Node) -> arb:
        left, right = self.left(line), self.right(line)
        return arb(0) if left * right < 0 else left if abs(left).mid() < abs(right).mid() else right

    def is_bounded(self, line: Node, x: Node) -> bool:
        """Whether the slope settles on each side, rather than grows as log x does."""
        for side in self.left, self.right:
            farther = Point({**side.inputs, x: 2 * side(x) - self.at(x)}, side.scope)
            if not _close(side(line), farther(line), CLOSE**0.25):
                return False
        return True


def _close(a: arb, b: arb, within: float = CLOSE) -> bool:
    return bool(abs(a - b) < within * (1 + abs(a)))


class Kinks:
    """Mends the last line of `work` at each breakpoint of `function`, and says what holds there."""

    def __init__(self, work: Work, function: Node, x: Node) -> None:
        self.work, self.function, self.x = work, work.scope.inline(function), x
        self.gaps = [gap for gap in sampling.breakpoints(self.function) if gap.has(x)]
        self.notes: list[Phrase] = []
        self._smooth: list[Node] = []
        self._unwritten: list[tuple[Node, Node]] = []  # slopes that depend on which parameter is the larger
        self._unlisted = len(self.gaps) > MAX_BREAKPOINTS or bool(self.gaps and work.line.find("diff"))
        roots = {} if self._unlisted else self._roots()
        with precision(BITS):
            for root, condition in roots.items():
                if probes := list(self._probes(root)):
                    self._settle(root, condition, probes)
        if self._smooth:
            words = "The steps leave out {}, where the one-sided slopes agree, so the result holds there too."
            self.notes.append(Phrase(words, listed(self._smooth)))
        if self._unlisted:
            self.notes.append(Phrase("Where the formula switches between cases, the result is a one-sided slope."))

    @property
    def everywhere(self) -> Node | None:
        return cases(*self._unwritten, (self.work.line, TRUE)) if self._unwritten else None

    def _roots(self) -> dict[Node, Node]:
        """Each breakpoint, with the condition that x is at it."""
        roots: dict[Node, Node] = {}
        for gap in self.gaps:
            found = solutions(gap, self.x, Scope({}, self.work.scope.conditions)) if gap.size < 200 else None
            self._unlisted |= found is None
            for root in found or ():
                there, tie = apply("==", self.x, root), apply("==", tidy(gap), 0)
                roots.setdefault(root, there if not free_names(root) else tie if found == [root] else both(tie, there))
        return roots

    def _probes(self, root: Node) -> Iterator[_Probe]:
        """One for each of a few values of the other inputs at which the formula really switches at `root`."""
        scope, function, x = self.work.scope, self.function, self.x
        others = replace(scope, conditions=tuple(c for c in scope.conditions if not scope.depends(c, x)))
        names = scope.inputs(function)
        for inputs in islice(sampling.points(root, others, names), 12 if names[1:] else 1):
            values = {name: arb(value) for name, value in inputs.items()}
            centre = Point(values)(root)
            at = _OnBreakpoint({**values, x: centre}, scope)
            left, right = (Point({**values, x: centre + step}, scope) for step in (-NEARBY, NEARBY))
            if (
                any(at.side(gap) == 0 for gap in self.gaps)
                and all(side.holds(condition) for side in (left, right) for condition in scope.conditions)
                and all(point(function).is_finite() for point in (at, left, right))
            ):
                yield _Probe(at, left, right)

    def _settle(self, root: Node, condition: Node, probes: list[_Probe]) -> None:
        line, function, where = self.work.line, self.function, apply("==", self.x, root)
        if not all(_close(p.at(function), side(function), CLOSE**0.25) for p in probes for side in (p.left, p.right)):
            self.notes.append(Phrase("At {} there is a jump, so this derivative does not exist there.", where))
            return
        if not all(bounded := [probe.is_bounded(line, self.x) for probe in probes]):
            depends = any(bounded) or len(free_names(function)) > 1
            words = "At {} the slope can be infinite." if depends else "At {} the slope is infinite."
            self.notes.append(Phrase(words, where))
            return

        def fits(candidate: Node) -> bool:
            return all(_close(probe.at(candidate), probe.slope(line)) for probe in probes)

        kinked = [probe for probe in probes if not _close(probe.left(line), probe.right(line))]
        sides = (kinked or probes)[0].left, (kinked or probes)[0].right
        left, right = (_limit(resolved(self.work.scope.inline(line), side.holds), self.x, root, side) for side in sides)
        slope = next(filter(fits, (ZERO, left, right)), None)
        if slope and not fits(line):
            options = [*_toggled(line, probes[0].at), tidy(cases((slope, condition), (line, TRUE)))]
            self.work.attempt([Move(next(filter(fits, options), options[-1]), Phrase("the slope at {}", where))])
        elif not fits(line):
            least = apply("max", apply("min", left, right), apply("min", ZERO, apply("max", left, right)))
            self._unwritten += [(least, condition)] * fits(least)
            self._unlisted |= not fits(least)
        if kinked:
            taken = Phrase("{}, the value", slope) if slope else Phrase("the value")
            words = "The steps leave out {}, a kink with slopes {}. There we take {} of least size between them."
            self.notes.append(Phrase(words, where, listed([left, right]), taken))
        elif len({resolved(function, point.holds) for point in (*sides, probes[0].at)}) > 1:
            self._smooth.append(where)


def _limit(form: Node, x: Node, root: Node, beside: Point) -> Node:
    """The limit of a formula without switches, as x goes to `root`."""
    value = form.replace({x: root})
    if beside(value).is_finite():
        return tidy(value)
    from derive.read.symbolic import limit  # SymPy is slow to import

    return tidy(limit(form, x, root, "+" if beside(x) > beside(root) else "-"))


def _toggled(line: Node, at: Point) -> Iterator[Node]:
    """`line` with a tie going to the other case."""
    ties = [c for c in line.find(*_TOGGLED) if at.side(c.args[0] - c.args[1]) == 0]
    for chosen in [[tie] for tie in ties] + [ties] * (len(ties) > 1):
        yield line.replace({tie: Node(_TOGGLED[tie.op], tie.args) for tie in chosen})
