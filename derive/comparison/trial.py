"""One call of the function, held against the truth."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from derive.comparison.cases import Case, Input
from derive.comparison.code import Code, Outcome
from derive.comparison.problem import Problem
from derive.comparison.truth import Truth
from derive.core.kinds import Structure
from derive.core.tree import Node, number
from derive.tensor.system import System

FLOOR = 0.1  # an error is relative to the true value, or to this where that is smaller
NOTICED, FELT = 1e-4, 1e-3  # errors that count: on ordinary inputs in float64, and anywhere
GROSS = 1e-2  # a larger error is no small print
ROUNDING = 8 * float(np.finfo(np.float32).eps)  # by which rounding may be thought to have moved each input
HUGE = 1e12  # where a result or a slope is larger, training has failed already


@dataclass(frozen=True)
class Miss:
    """A result that differs from the truth: the value, or the gradient `by` an input."""

    trial: Trial
    dtype: type
    by: Input | None
    got: np.ndarray | None  # None where the function raised `error`
    want: np.ndarray
    size: float  # the worst relative error; infinite for NaN, an infinity, an exception or another shape
    error: Exception | None = None

    @property
    def case(self) -> Case:
        return self.trial.case

    @property
    def is_finite(self) -> bool:
        return self.size < np.inf

    @property
    def is_shaped(self) -> bool:
        return self.got is not None and self.got.shape == self.want.shape

    @property
    def nature(self) -> tuple[object, ...]:
        """What a smaller case must show too."""
        return self.by, self.is_finite, self.got is None, self.is_shaped


@dataclass(frozen=True)
class Trial:
    problem: Problem
    code: Code
    case: Case
    has_gradients: bool = True

    @cached_property
    def moving(self) -> list[Input]:
        return self.code.moving(self.problem, self.case) if self.has_gradients else []

    @cached_property
    def truth(self) -> Truth:
        return self.problem.truth(self.case, self.moving)

    @cached_property
    def counts(self) -> bool:
        """Whether the formula says anything of this case."""
        return self.problem.allows(self.case) and bool(np.all(abs(self.truth.value) < HUGE))

    def run(self, dtype: type) -> Outcome:
        return self.code.run(self.problem, self.case, dtype, self.moving)

    def misses(self, dtype: type, tolerance: float) -> list[Miss]:
        """The value's, or else those of the gradients."""
        if not self.counts:
            return []
        outcome, want = self.run(dtype), self.truth.value
        if outcome.value is None or outcome.value.shape != want.shape:
            return [Miss(self, dtype, None, outcome.value, want, np.inf, outcome.error)]
        found = list(self._compared(None, outcome.value, dtype, tolerance))
        for each in () if found else self.moving:
            if outcome.error:
                return [Miss(self, dtype, each, None, self.part(self.truth, each), np.inf, outcome.error)]
            slope = self.along(each, outcome.slopes[each.name].astype(float))
            found += self._compared(each, slope, dtype, tolerance if dtype is np.float64 else _noise_of(each, want))
        return [replace(miss, error=outcome.error) for miss in found]

    def part(self, truth: Truth, by: Input | None) -> np.ndarray:
        return self.along(by, truth.slopes[by.tensor]) if by else truth.value

    def along(self, each: Input, slope: np.ndarray) -> np.ndarray:
        """The part of a gradient that keeps to what is assumed of its input. Functions may differ in the rest."""
        with np.errstate(all="ignore"):
            if each.norm:
                axis, power = each.norm
                normal = self.case.values[each.name] ** (power - 1)
                normal = normal / np.linalg.norm(normal, axis=axis, keepdims=True)
                slope = slope - normal * (slope * normal).sum(axis, keepdims=True)
            if each.kind.has(Structure.ORTHOGONAL):
                turn = self.case.values[each.name].mT @ slope
                slope = (turn - turn.mT) / 2
            if each.kind.has(Structure.DIAGONAL):
                slope = slope * np.eye(slope.shape[-1])
            return (slope + slope.mT) / 2 if each.kind.has(Structure.SYMMETRIC) else slope

    def _compared(self, by: Input | None, got: np.ndarray, dtype: type, tolerance: float) -> Iterator[Miss]:
        want = self.part(self.truth, by)
        known = abs(want) < HUGE
        if (known & ~np.isfinite(got)).any() and known.all():
            yield Miss(self, dtype, by, got, want, np.inf)
            return
        if by:
            rough = self.truth.rough[by.tensor]
            known = known & ~(rough.any() if by.norm or by.kind.structure else rough) & np.isfinite(got)
        with np.errstate(all="ignore"):
            errors = np.where(known, abs(got - want), 0)
            scale = FLOOR + (np.max(abs(want), where=known, initial=0) if by else abs(want))
            if (errors > tolerance * scale).any():
                spreads = [abs(self.part(twin, by) - want) for twin in self._twins]
                errors = np.where(errors > tolerance * scale + 2 * np.max(spreads, axis=0), errors, 0)
                if errors.any():
                    yield Miss(self, dtype, by, got, want, float(np.max(errors / scale)))

    @cached_property
    def _twins(self) -> list[Truth]:
        """The truth where rounding has moved the inputs, and where the formula's rounded constants have more digits."""
        rng, found = np.random.default_rng(0), []
        for _ in range(3):
            inputs = [each for each in self.problem.inputs if each.is_continuous]
            steps = {each.name: rng.uniform(-1, 1, self.case.values[each.name].shape) for each in inputs}
            shifts = {name: ROUNDING * (step + np.sign(step)) / 2 for name, step in steps.items()}
            for side in 1, -1:
                moved = {name: self.case.values[name] * (1 + side * shift) for name, shift in shifts.items()}
                found.append(self.problem.truth(self.case.having(moved), self.moving))
        for constant in _rounded(self.problem.system):
            other = number(constant.value + Decimal(1).scaleb(constant.value.as_tuple().exponent) / 2)
            system = System(self.problem.system.formula.substituted({constant: other}))
            found.append(replace(self.problem, system=system).truth(self.case, self.moving))
        return found

    def is_guarded(self, miss: Miss) -> bool:
        """Whether the function only keeps away from a point at which the formula breaks down, as an epsilon does."""
        if not miss.is_finite:
            return False
        values = {each.name: self.case.values[each.name] for each in self.problem.inputs if not each.setting}
        centre = {name: np.round(own, 1) for name, own in values.items()}
        if any(self._breaks_at({name: own}) for name, own in centre.items()) or self._breaks_at(centre):
            return True
        if self.problem.has_epsilon:
            return False
        for name, own in values.items() if miss.by or miss.size < GROSS else ():
            further = replace(self, case=self.case.having({name: 16 * own}))
            if self._breaks_at({name: 0 * own}) and further.counts and not further.misses(miss.dtype, NOTICED):
                return True
        truth = self.problem.truth(self.case.having(centre), self.moving)
        return (truth.is_limit or any(rough.any() for rough in truth.rough.values())) and is_systematic(miss)

    def _breaks_at(self, values: Mapping[str, np.ndarray]) -> bool:
        truth = self.problem.truth(self.case.having(values), self.moving)
        return not truth.exists or (truth.is_limit and any(np.isnan(slope).any() for slope in truth.slopes.values()))


def is_systematic(miss: Miss) -> bool:
    """Whether both precisions give the same wrong result, so that rounding is not its cause."""
    trial, results = miss.trial, []
    for outcome in map(trial.run, trial.problem.precisions):
        if miss.is_finite and not outcome.error and outcome.value is not None:
            results.append(trial.along(miss.by, outcome.slopes[miss.by.name]) if miss.by else outcome.value)
    if len(results) < 2:
        return False
    double, single = results
    with np.errstate(all="ignore"):
        apart, wrong = (np.nan_to_num(abs(double - other)).max() for other in (single, miss.want))
    return bool(apart < wrong / 10)


def _noise_of(each: Input, value: np.ndarray) -> float:
    """A backward pass in float32 sums large terms that cancel, and may take the exponential of its rounded result.

    Every entry adds to the slope of a hyperparameter.
    """
    return 1 if each.setting else GROSS + ROUNDING * float(abs(value).max())


def _rounded(system: System) -> Sequence[Node]:
    """Constants such as 1.0507, which a paper has cut short."""
    numbers = (part for _, body in system.definitions.values() for part in body.find("number"))
    return [part for part in numbers if isinstance(part.value, Decimal) and len(part.value.as_tuple().digits) > 3]
