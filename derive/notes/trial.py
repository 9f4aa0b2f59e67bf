"""Both sides of a link at sample points, under one reading."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import cycle, islice, product
from typing import NamedTuple

from flint import arb

from derive.core.functions import SWITCHES
from derive.core.tree import COMPARISONS, ONE, Node, add, number
from derive.core.values import Point, ball, precision, sign_of
from derive.notes.grounding import TOO_LARGE, Grounding
from derive.notes.reading import NoPoint, Reading, Unknown
from derive.notes.sizes import ROWS, Sizing, each_size
from derive.verify import sampling

BITS, BITS_OF_NUMBERS = 256, 8_192
POINTS, POINTS_AT_KINKS, ENOUGH = 8, 40, 3
MAX_KINKS, MAX_SECANTS = 4, 14
STARTS, MOVES = 4, 120  # of the search for where an inequality is tightest
_ANALYTIC = {"name", "number", "pi", "add", "neg", "mul", "div", "diff", "call", "exp", "sin", "cos", "tanh", "sigmoid"}
ROUND = Fraction(1, 40)  # a multiple of this, such as 0.5 or 0.125, is taken to be exact

Inputs = dict[Node, arb]


class Miss(NamedTuple):
    inputs: dict[Node, float]
    left: arb
    right: arb


class Exhausted(Exception):
    """The work allowed for one link is spent."""


@dataclass
class Quota:
    """Counted in nodes evaluated rather than in seconds, so that a verdict is the same on every machine."""

    left: int = 1_200_000

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise Exhausted(TOO_LARGE)


def trials(reading: Reading, relation: str, quota: Quota, thorough: bool = False) -> list[Trial]:
    """A trial for each size and each way in which the free indices can coincide, up to the first that fails."""
    first, *others = each_size(reading)
    done = _trials_at(first, relation, quota, thorough)
    if done[-1].miss is not None or not others or not any(trial.grounding.sized for trial in done):
        return done
    count = len(done)
    for sizes in others:
        with suppress(Unknown):  # the conditions may rule this size out, or it may be too large
            done += _trials_at(sizes, relation, quota, thorough=False)
        if done[-1].miss is not None:
            break
    if len(done) == count:
        raise Unknown("it could be tried at one size only")
    return done


def _trials_at(sizes: Sizing, relation: str, quota: Quota, thorough: bool) -> list[Trial]:
    done: list[Trial] = []
    for places in sizes.placements():
        grounding = Grounding(sizes, places)
        try:
            done.append(Trial(grounding, relation, quota))
        finally:
            quota.spend(8 * len(grounding.known))
        done[-1].run(thorough)
        if done[-1].miss is not None:
            break
    if not done:
        raise NoPoint("its conditions cannot all hold")
    return done


def is_borne_out(done: list[Trial]) -> bool:
    """Whether every trial passed, and not merely as 0 = 0."""
    return done[-1].miss is None and not all(trial.trivial for trial in done)


class Trial:
    def __init__(self, grounding: Grounding, relation: str, quota: Quota) -> None:
        self.grounding, self.reading, self.relation, self.quota = grounding, grounding.reading, relation, quota
        self.left, self.right = grounding(self.reading.left), grounding(self.reading.right)
        given = list(_conditions(grounding))
        self.scope = grounding.scope().assuming(*(node for node in given if node.op != "=="))
        self.zeros = [node.args[0] - node.args[1] for node in given if node.op == "=="]
        self.miss: Inputs | None = None  # a counterexample
        self.agreed = 0
        self.rounded = False  # the sides agree only to the digits written
        self.drifted = False  # and only if the numbers that it starts from were rounded too
        self.valueless: set[str] = set()  # the sides that had no value at a point where the other had one
        self.trivial = True  # both sides were zero at every point

    @cached_property
    def whole(self) -> Node:
        return self.scope.inline(add(self.left, self.right, *self.zeros))

    @cached_property
    def cost(self) -> int:
        """Of one point. A derivative evaluates its body twice."""
        _, depth = self.grounding.reach(self.left + self.right)
        return len(self.grounding.known) * 2**depth + sum(len(list(part.walk())) for part in self.whole.find("diff"))

    @cached_property
    def names(self) -> list[Node]:
        return self.scope.inputs(add(self.left, self.right, *self.zeros))

    @cached_property
    def bits(self) -> int:
        return BITS if self.names or self.whole.find("diff") else BITS_OF_NUMBERS

    @cached_property
    def is_analytic(self) -> bool:
        """If so, an equation that holds around one point holds everywhere."""
        others = (part for part in self.whole.walk() if part.op not in _ANALYTIC)
        smooth = all(part.op == "pow" and isinstance(part.args[1].value, int) for part in others)
        return smooth and not self.zeros and self.relation not in COMPARISONS

    def run(self, thorough: bool) -> None:
        """Ordinary points first. If they agree, some beside each kink too, where a slip in one branch may hide."""
        kinks = len(self.whole.find(*SWITCHES))
        affordable = max(ENOUGH, 12_000 // self.cost) if self.names else 1
        wanted = sampling.DRAWS if thorough and not self.is_analytic else POINTS
        if self.grounding.sizes.row in ROWS[1:] and not kinks:
            wanted = ENOUGH  # the first size has had its many points
        with precision(self.bits):
            points = sampling.points(ONE, self.scope, self.names)
            self._sample(points, min(wanted, affordable), past_a_miss=kinks > 0)
            if self.miss is None and self.agreed < min(affordable, ENOUGH):
                raise NoPoint("no point was found at which both sides have a value")
            if self.miss is None and 0 < kinks <= MAX_KINKS and affordable > POINTS_AT_KINKS:
                self.quota.spend(100 * kinks * self.cost)
                self._sample(sampling.points(self.left + self.right, self.scope, self.names), POINTS_AT_KINKS)
            if self.miss is None and thorough and not self.whole.find("diff"):
                self._sample(self._at_the_ends(), 2 * len(self.names))
            if self.miss is None and self.relation in COMPARISONS:
                self._sample(self._narrowest(), 2 * STARTS)

    def _at_the_ends(self) -> Iterator[sampling.Inputs]:
        """Points with one name at an end of its range, which x ≥ 0 allows and no draw meets."""
        if any(condition.find("<=", ">=") for condition in self.scope.conditions):
            for inputs, name in product(islice(sampling.points(ONE, self.scope, self.names), 1), self.names):
                allowed = self.scope.range(name)
                yield from ({**inputs, name: float(end)} for end in (allowed.low, allowed.high) if math.isfinite(end))

    def _narrowest(self) -> Iterator[sampling.Inputs]:
        """Where an inequality comes closest to failing, by a compass search from a few points and its own numbers."""
        margin = self.left - self.right if 1 in COMPARISONS[self.relation] else self.right - self.left

        def height(inputs: sampling.Inputs) -> float:
            point = self.point({name: ball(value) for name, value in inputs.items()})
            return float(point(margin)) if all(map(point.holds, self.scope.conditions)) else math.nan

        figures = (dict.fromkeys(self.names, float(Point({})(figure))) for figure in self.whole.find("number"))
        for best in *islice(sampling.points(ONE, self.scope, self.names), STARTS), *islice(figures, STARTS):
            lowest, steps = height(best), dict.fromkeys(best, 0.5)
            for name in islice(cycle(steps), MOVES):
                moved = {**best, name: best[name] + steps[name]}
                if (here := height(moved)) < lowest:
                    best, lowest, steps[name] = moved, here, 2 * steps[name]
                else:
                    steps[name] /= -2
            yield best

    def _sample(self, points: Iterator[sampling.Inputs], wanted: int, past_a_miss: bool = False) -> None:
        """Until `wanted` more points agree. A search that goes `past_a_miss` sees whether the link holds anywhere."""
        unsolved, enough = 0, self.agreed + wanted
        for turn, drawn in enumerate(points):
            if (inputs := self._solved({name: ball(value) for name, value in drawn.items()}, turn // POINTS)) is None:
                unsolved += 1
            elif verdict := self._holds(inputs):
                self.agreed += 1
            elif verdict is False and self.miss is None:
                self.miss = inputs
            settled = self.miss is not None and (self.agreed or not past_a_miss or turn >= 2 * POINTS)
            hopeless = self.zeros and unsolved > ENOUGH + self.agreed
            if settled or self.agreed >= enough or not drawn or hopeless:
                break

    def point(self, inputs: Inputs) -> Point:
        self.quota.spend(self.cost)
        return Point(inputs, self.scope)

    def _holds(self, inputs: Inputs) -> bool | None:
        point = self.point(inputs)
        left, right = point(self.left), point(self.right)
        if left.is_finite() != right.is_finite():
            self.valueless.add("right" if left.is_finite() else "left")
        # A point that solves an equation does so only nearly.
        side = compare(left, right) if self.zeros else _compare_exactly(left, right, relative=bool(inputs))
        if side is None:
            return None
        self.trivial &= bool(abs(left) + abs(right) < 1e-30)
        if self.relation in COMPARISONS:
            allowed = COMPARISONS[self.relation]
            return None if not (side or 0 in allowed or (left - right).is_zero()) else side in allowed
        return side == 0 or self._within_rounding(inputs, left, left - right)

    def _within_rounding(self, inputs: Inputs, left: arb, gap: arb) -> bool:
        """Whether the gap can close while each rounded number moves as far as its digits allow."""
        before, after = (self.scope.inline(side).find("number") for side in (self.left, self.right))
        results = [figure for figure in after if figure not in before]
        if self.right.args and not any(isinstance(figure.value, Decimal) for figure in after):
            results = before  # as in 0.69 = ln 2
        low = high = gap
        for figure in dict.fromkeys([*results, *self.whole.find("number")]):
            moved = (ball(Fraction(figure.value) + move).mid() for move in self._leeway(figure, left, bool(inputs)))
            shifts = [self.point({**inputs, figure: value})(self.left - self.right) - gap for value in moved]
            if shifts and all(shift.is_finite() for shift in shifts):
                low, high = low + min(arb(0), *shifts), high + max(arb(0), *shifts)
                slack = (high - low) * 1e-20
                if not (low > slack or high < -slack):
                    self.rounded = True
                    self.drifted |= figure not in results
                    return True
        return False

    def _leeway(self, figure: Node, left: arb, symbolic: bool) -> tuple[Fraction, ...]:
        """Half a unit of the last digit either way, and for a result nearly a whole one, since some cut digits off."""
        value, alone = Fraction(figure.value), self.right in (figure, -figure)
        if isinstance(figure.value, Decimal):
            unit = Fraction(10) ** int(figure.value.as_tuple().exponent)
        elif self.right == figure * number(Fraction(1, 100)):  # per cent
            unit = Fraction(1)
        elif self.relation == "≈" and alone:
            unit = Fraction(10) ** (len(str(value)) - len(str(value).rstrip("0")) if value else 0)
        else:
            return ()
        result = not symbolic and not self.scope.inline(self.left).has(figure)
        needless = self.relation != "≈" and (left / ball(unit) + arb(0, 1e-20)).contains_integer()
        if (value % ROUND == 0 and not result) or (result and needless and (alone or value % ROUND == 0)):
            return ()
        may_be_cut = result and isinstance(figure.value, Decimal)
        return -unit / 2, unit * Fraction(999, 1000) if may_be_cut else unit / 2

    def _solved(self, inputs: Inputs, turn: int = 0) -> Inputs | None:
        """`inputs` with one moved for each equation that is assumed, by the secant method.

        Each `turn` moves another, since xy = 0 has two kinds of solution.
        """
        fixed: set[Node] = set()
        for zero in self.zeros:
            if free := [name for name in self.scope.inputs(zero) if name not in fixed]:
                name = free[-1 - turn % len(free)]
                before = inputs[name] * 1.01
                last = self.point({**inputs, name: before})(zero)
                for _ in range(MAX_SECANTS):
                    if not abs(here := self.point(inputs)(zero)) > 1e-45:
                        break
                    step = here * (inputs[name] - before) / (here - last)
                    before, last, inputs[name] = inputs[name], here, (inputs[name] - step).mid()
                fixed.update(free)
        point = Point(inputs, self.scope)
        met = all(abs(point(zero)) < 1e-40 for zero in self.zeros) and all(map(point.holds, self.scope.conditions))
        return inputs if met else None

    @cached_property
    def counterexample(self) -> Miss:
        """In short numbers, where those will do."""
        self.quota = Quota(10 * Quota.left)
        with precision(self.bits):
            inputs = self.miss or {}
            short = self._solved({name: arb(f"{float(value):.2g}").mid() for name, value in inputs.items()})
            inputs = short if short and self._holds(short) is False else inputs
            point, shown = self.point(inputs), self.scope.inputs(add(self.left, self.right))
            return Miss({name: float(inputs[name]) for name in shown}, point(self.left), point(self.right))

    def is_constant(self) -> bool:
        """Whether the gap between the sides is the same everywhere."""
        gap = self.left - self.right
        with precision(BITS):
            drawn = islice(sampling.points(ONE, self.scope, [gap]), 2 * POINTS)
            points = (self.point({name: ball(value) for name, value in inputs.items()}) for inputs in drawn)
            values = [value for point in points if (value := point(gap)).is_finite()]
            return len(values) >= ENOUGH and not any(compare(values[0], value) for value in values)


def compare(left: arb, right: arb) -> int | None:
    """The sign of the difference, 0 if it is negligible, and None if the balls cannot tell."""
    gap, negligible = left - right, (abs(left) + abs(right)) * 1e-18 + 1e-32
    return 0 if abs(gap) < negligible else sign_of(gap) if abs(gap) > negligible else None


def _compare_exactly(left: arb, right: arb, relative: bool) -> int | None:
    """Any gap that the balls can see counts, however small."""
    if side := sign_of(left - right):
        return side
    return compare(left, right) if relative else compare(left - right, arb(0))


def _conditions(grounding: Grounding) -> Iterator[Node]:
    """p_i > 0 is said of every index."""
    reading = grounding.reading
    for condition in reading.conditions:
        if not reading.is_on_indices(condition):
            free = reading.free(condition.node)[:2]
            for values in product(*(range(1, grounding.sizes.of(index) + 1) for index in free)):
                yield grounding(condition.node, tuple(zip(free, map(number, values))))
