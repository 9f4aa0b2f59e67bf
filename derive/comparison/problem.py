"""A formula as a function takes it, and what it is in each case."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from derive.comparison.balls import ROWS
from derive.comparison.cases import Case, Form, Input, is_free, ordinary
from derive.comparison.truth import Arrays, Oracle, Truth, holds
from derive.core.errors import DeriveError
from derive.core.tree import Node, conjuncts, entries, tensor_of
from derive.core.values import Point, precision
from derive.records import Formula
from derive.tensor.lengths import Lengths, drawn
from derive.tensor.system import System

MOST_ENTRIES = 5000
MOST_MOVING = 150  # entries; a larger case is compared by its value alone
UNEQUAL, EQUAL, BATCH = (3, 4, 5, 6), (3,), 7  # lengths of axes, in turn; none is as long as a batch
EPSILON = 1e-3  # a smaller number in a formula is a guard


@dataclass(frozen=True)
class Problem:
    """`counts` are the parameters that are the length of an axis. `reduction` is what the function does to a batch."""

    formula: Formula
    system: System
    inputs: tuple[Input, ...]
    counts: Mapping[str, Node]
    reduction: str | None = None
    precisions: tuple[type, ...] = ()  # that the function runs in, the highest first

    @property
    def is_batched(self) -> bool:
        return any(each.is_batched for each in self.inputs)

    @property
    def is_elementwise(self) -> bool:
        return not any(self.system.shapes.values())

    @cached_property
    def constants(self) -> dict[Node, float]:
        """The size of each part that has no variable, such as 10⁻⁵."""
        parts = (part for _, body in self.system.definitions.values() for part in body.walk(closed=["entry"]))
        with precision(64):
            sizes = {part: abs(float(Point({})(part))) for part in parts if not part.find("name", "index")}
        return {part: size for part, size in sizes.items() if size > 0}

    @property
    def has_epsilon(self) -> bool:
        return any(size < EPSILON for size in (*self.constants.values(), *(each.setting or 1 for each in self.inputs)))

    def sizes(self, cycle: Sequence[int], rows: int = 1) -> Lengths:
        """Shorter than in `cycle`, where there would be too many entries for a gradient."""
        for less in range(max(cycle) - 1):
            found = drawn(self.system, [max(2, length - less) for length in cycle])
            found |= {size: int(str(size.value)) for size in found if not is_free(size)}
            found[ROWS] = rows if self.is_batched else 1
            entries = sum(math.prod(each.lengths(found)) for each in self.inputs)
            if entries <= MOST_MOVING:
                break
        if entries > MOST_ENTRIES * found[ROWS]:
            raise DeriveError(f"the inputs have over {MOST_ENTRIES:,} entries; give the sizes as letters, not numbers")
        return found

    def draws(self, count: int, cycle: Sequence[int] = UNEQUAL) -> Iterator[Case]:
        rng = np.random.default_rng(0)
        return (ordinary(self.inputs, self.sizes(cycle, BATCH), rng) for _ in range(count))

    def has_value(self, case: Case) -> bool:
        return self.allows(case) and self.truth(case, limits=False).exists

    def shape(self, case: Case) -> tuple[int, ...]:
        """Of the function's result."""
        own = self.system.shapes[tensor_of(self.system.subject)]
        return tuple(case.sizes[size] for size in (*[ROWS] * (self.is_batched and not self.reduction), *own))

    def moving(self, case: Case) -> list[Input]:
        """The inputs by which gradients are compared."""
        found = [each for each in self.inputs if each.is_continuous and each.form is Form.ARRAY]
        return found if sum(case.values[each.name].size for each in found) <= MOST_MOVING else []

    def allows(self, case: Case) -> bool:
        return holds(self.system, case.sizes, self._with_rows(case.values, case), self._inequalities)

    def truth(self, case: Case, moving: Sequence[Input] = (), limits: bool = True) -> Truth:
        """In the shapes of the function's result and arguments."""
        shape, rows = self.shape(case), case.sizes[ROWS]
        share = 1 / rows if self.reduction == "mean" else 1
        upstream = share * case.upstream(shape)
        oracle = Oracle(self.system, case.sizes, [each.tensor for each in moving], upstream)
        given = self._with_rows(case.values, case)
        truth = oracle.at(given)
        if limits and not truth.exists:
            sides = {each.name: _sides(each, case.values[each.name]) for each in self.inputs if each.is_continuous}
            truth = oracle.near(given, self._with_rows(sides, case))
        slopes, rough = dict(truth.slopes), dict(truth.rough)
        for each in moving:
            if not each.is_batched:
                slopes[each.tensor], rough[each.tensor] = (
                    slopes[each.tensor].sum(0),
                    np.array(rough[each.tensor].any(0)),
                )
        value = share * truth.value.sum(0) if self.reduction else truth.value
        return Truth(np.reshape(value, shape), slopes, rough, truth.is_limit)

    def _with_rows(self, values: Mapping[str, np.ndarray], case: Case) -> Arrays:
        inputs = (each for each in self.inputs if each.name in values)
        shapes = {each: [case.sizes[size] for size in (ROWS, *each.own_shape)] for each in inputs}
        return {each.tensor: np.broadcast_to(values[each.name], shape) for each, shape in shapes.items()}

    @cached_property
    def _inequalities(self) -> list[Node]:
        return [test for test in conditions(self.system, [each.tensor for each in self.inputs]) if test.op != "=="]


def _sides(each: Input, values: np.ndarray) -> np.ndarray:
    return (values == each.low) * 1 - (values == each.high)


def conditions(system: System, tensors: Sequence[Node]) -> Iterator[Node]:
    known = {*tensors, *system.definitions, *system.sizes}
    for test in (test for condition in system.formula.scope.conditions for test in conjuncts(condition)):
        if {*map(tensor_of, entries(test))} <= known:
            yield test
