"""Both sides of a link at sample points, under one reading."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import islice, product

from flint import arb

from derive.core.functions import SWITCHES
from derive.core.tree import COMPARISONS, ONE, Node, add, both, number
from derive.core.values import Point, ball, precision, sign_of
from derive.notes.reading import Reading, Unknown
from derive.notes.world import TOO_LARGE, Places, World
from derive.verify import sampling

BITS = 256
POINTS, POINTS_AT_KINKS, ENOUGH = 8, 40, 3
MAX_INDICES, MAX_KINKS, MAX_SECANTS = 4, 4, 14
ROUND = Fraction(1, 40)  # a multiple of this, such as 0.5 or 0.125, is taken to be exact

Inputs = dict[Node, arb]


class Exhausted(Exception):
    """The work allowed for one link is spent."""


@dataclass
class Budget:
    """Counted in nodes evaluated rather than in seconds, so that a verdict is the same on every machine."""

    left: int = 1_200_000

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise Exhausted(TOO_LARGE)


def trials(reading: Reading, relation: str, budget: Budget) -> list[Trial]:
    """A trial for each way in which the free indices can coincide, up to the first that fails."""
    done: list[Trial] = []
    with precision(BITS):
        for places in _placements(reading):
            world = World(reading, places)
            try:
                done.append(Trial(world, relation, budget))
            finally:
                budget.spend(8 * len(world.known))
            done[-1].run()
            if done[-1].miss is not None:
                break
    if not done:
        raise Unknown("its conditions cannot all hold")
    return done


def is_borne_out(done: list[Trial]) -> bool:
    """Whether every trial passed, and not merely as 0 = 0."""
    return done[-1].miss is None and not all(trial.trivial for trial in done)


class Trial:
    def __init__(self, world: World, relation: str, budget: Budget) -> None:
        self.world, self.reading, self.relation, self.budget = world, world.reading, relation, budget
        self.left, self.right = world(self.reading.left), world(self.reading.right)
        given = list(_conditions(world))
        self.scope = world.scope().assuming(*(node for node in given if node.op != "=="))
        self.zeros = [node.args[0] - node.args[1] for node in given if node.op == "=="]
        self.miss: Inputs | None = None  # a counterexample
        self.agreed = 0
        self.rounded = False  # the sides agree only to the digits written
        self.trivial = True  # both sides were zero at every point

    @cached_property
    def whole(self) -> Node:
        return self.scope.inline(add(self.left, self.right, *self.zeros))

    @cached_property
    def cost(self) -> int:
        """Of one point. A derivative evaluates its body twice."""
        _, depth = self.world.reach(self.left + self.right)
        return len(self.world.known) * 2**depth + sum(len(list(part.walk())) for part in self.whole.find("diff"))

    def run(self) -> None:
        """Ordinary points first. If they agree, some beside each kink too, where a slip in one branch may hide."""
        names, kinks = self.scope.inputs(add(self.left, self.right, *self.zeros)), len(self.whole.find(*SWITCHES))
        affordable = max(ENOUGH, 12_000 // self.cost) if names else 1
        self._sample(sampling.points(ONE, self.scope, names), min(POINTS, affordable), thorough=kinks > 0)
        if self.miss is None and self.agreed < min(affordable, ENOUGH):
            raise Unknown("no point was found at which both sides have a value")
        if self.miss is None and 0 < kinks <= MAX_KINKS and affordable > POINTS_AT_KINKS:
            self.budget.spend(100 * kinks * self.cost)
            self._sample(sampling.points(self.left + self.right, self.scope, names), POINTS_AT_KINKS, thorough=False)

    def _sample(self, points: Iterator[sampling.Inputs], wanted: int, thorough: bool) -> None:
        """A `thorough` search goes on after a miss, to see whether the link holds anywhere."""
        unsolved = 0
        for drawn in islice(points, 2 * POINTS if thorough else None):
            if (inputs := self._solved({name: ball(value) for name, value in drawn.items()})) is None:
                unsolved += 1
            elif verdict := self._holds(inputs):
                self.agreed += 1
            elif verdict is False and self.miss is None:
                self.miss = inputs
            settled = self.miss is not None and (self.agreed or not thorough)
            if settled or self.agreed >= wanted or not drawn or unsolved > ENOUGH + self.agreed:
                break

    def point(self, inputs: Inputs) -> Point:
        self.budget.spend(self.cost)
        return Point(inputs, self.scope)

    def _holds(self, inputs: Inputs) -> bool | None:
        point = self.point(inputs)
        left, right = point(self.left), point(self.right)
        if (side := compare(left, right)) is None:
            return None
        self.trivial &= bool(abs(left) + abs(right) < 1e-30)
        if self.relation in COMPARISONS:
            return side in COMPARISONS[self.relation]
        if side and self._within_rounding(inputs, left, left - right):
            self.rounded = True
            return True
        return side == 0

    def _within_rounding(self, inputs: Inputs, left: arb, gap: arb) -> bool:
        """Whether the gap can close while each rounded number moves as far as its digits allow."""
        low = high = gap
        for figure in self.whole.find("number"):
            moved = (ball(Fraction(figure.value) + move).mid() for move in self._leeway(figure, left, bool(inputs)))
            shifts = [self.point({**inputs, figure: value})(self.left - self.right) - gap for value in moved]
            if all(shift.is_finite() for shift in shifts):
                low, high = low + min([arb(0), *shifts]), high + max([arb(0), *shifts])
        return not (low > 1e-25 or high < -1e-25)

    def _leeway(self, figure: Node, left: arb, symbolic: bool) -> tuple[Fraction, ...]:
        """Half a unit of the last digit either way, and for a result nearly a whole one, since some cut digits off."""
        value, alone = Fraction(figure.value), self.right in (figure, -figure)
        if isinstance(figure.value, Decimal):
            unit = Fraction(10) ** int(figure.value.as_tuple().exponent)
        elif self.relation == "≈" and alone:
            unit = Fraction(10) ** (len(str(value)) - len(str(value).rstrip("0")) if value else 0)
        else:
            return ()
        result = not symbolic and not self.scope.inline(self.left).has(figure)
        needless = self.relation != "≈" and (left / ball(unit) + arb(0, 1e-20)).contains_integer()
        if (value % ROUND == 0 and not result) or (result and needless and (alone or value % ROUND == 0)):
            return ()
        return -unit / 2, unit * Fraction(999, 1000) if result else unit / 2

    def _solved(self, inputs: Inputs) -> Inputs | None:
        """`inputs` with one moved for each equation that is assumed, by the secant method."""
        fixed: set[Node] = set()
        for zero in self.zeros:
            if free := [name for name in self.scope.inputs(zero) if name not in fixed]:
                name, before = free[-1], inputs[free[-1]] * 1.01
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
    def counterexample(self) -> sampling.Counterexample:
        """In short numbers, where those will do."""
        self.budget = Budget(10 * Budget.left)
        with precision(BITS):
            inputs = self.miss or {}
            short = self._solved({name: arb(f"{float(value):.2g}").mid() for name, value in inputs.items()})
            inputs = short if short and self._holds(short) is False else inputs
            point, shown = self.point(inputs), self.scope.inputs(add(self.left, self.right))
            values = {name: float(inputs[name]) for name in shown}
            return sampling.Counterexample(values, float(point(self.left)), float(point(self.right)))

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


def _placements(reading: Reading) -> Iterator[Places]:
    free = reading.free(reading.left, reading.right)
    if len(free) > MAX_INDICES:
        raise Unknown(f"it has more than {MAX_INDICES} free indices")
    test = both(*(given.node for given in reading.conditions if set(given.node.find("name")) <= set(free)))
    orders = [*test.find("<", ">", "<=", ">=", "number"), *reading.find("<", ">", "<=", ">=")]
    ordered = any(order.op == "number" or set(order.args) & set(free) for order in orders)
    for values in reversed(list(product(range(1, reading.size + 1), repeat=len(free)))):
        # Where only equality matters, (2, 1) says nothing that (1, 2) does not.
        new = ordered or all(value <= max(values[:k], default=0) + 1 for k, value in enumerate(values))
        if new and Point(dict(zip(free, map(arb, values)))).holds(test):
            yield tuple(zip(free, map(number, values)))


def _conditions(world: World) -> Iterator[Node]:
    """p_i > 0 is said of every index."""
    reading = world.reading
    for condition in reading.conditions:
        if not reading.is_on_indices(condition):
            free = reading.free(condition.node)[:2]
            for values in product(range(1, reading.size + 1), repeat=len(free)):
                yield world(condition.node, tuple(zip(free, map(number, values))))
