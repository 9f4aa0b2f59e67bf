"""The accuracy check: code passes at a point if its error is within ULPS times the condition number."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache

import numpy as np
from flint import arb

from derive.codegen.floats import STEP, Floats
from derive.codegen.gammas import GAMMAS, through_logarithms
from derive.codegen.local import robust
from derive.codegen.paths import agreed, ends
from derive.codegen.points import DTYPES, Space
from derive.codegen.program import Builder
from derive.codegen.truth import PRECISIONS, Balls, Columns, Truth, as_balls, as_floats, select
from derive.core.effort import spend
from derive.core.functions import SWITCHES
from derive.core.tree import Node
from derive.core.values import precision

ULPS = 8
MAX_LIMITS, MAX_PERTURBED, PERTURBATIONS = 10, 60, 12
HEADROOM = 0.7  # of the bound, for the expected error at the strictest tolerance


@dataclass(frozen=True)
class Measurements:
    """Points and what is true at them. The last axis of each array runs over the points."""

    table: np.ndarray
    single: np.ndarray  # whether the point is for float32
    value: np.ndarray  # NaN where the formula has no real value
    spread: np.ndarray  # eps × |value| × the condition number
    label_spread: np.ndarray  # the same, were inputs that could be labels exact
    special: np.ndarray  # a zero, a tie, a singularity or an overflow: few enough for the slow path to take

    def __add__(self, other: Measurements) -> Measurements:
        return Measurements(*(np.hstack([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    def __getitem__(self, chosen: np.ndarray) -> Measurements:
        return Measurements(*(getattr(self, f.name)[..., chosen] for f in fields(self)))


def finfo(name: str, single: np.ndarray) -> np.ndarray:
    """A field of `np.finfo`, for each point in its own precision."""
    return np.where(single, *(float(getattr(np.finfo(dtype), name)) for dtype in DTYPES))


def measure(truth: Truth, space: Space, table: np.ndarray, single: np.ndarray) -> Measurements:
    """Points at which nothing can be established are left out."""
    names = list(space.ranges)
    columns, floats, eps = as_balls(names, table), Floats(names, table), finfo("eps", single)
    balls = truth.balls(columns, PRECISIONS[:-1] if space.wide else PRECISIONS)
    value, spreads = as_floats(balls), np.zeros(table.shape)
    smooth_formula = not truth.formula.find(*SWITCHES)  # then a true zero must come out as one
    wanted = np.isfinite(value) & [not (smooth_formula and ball.contains(0)) for ball in balls]
    code = Builder().lower(robust(through_logarithms(truth.formula) if truth.formula.find(*GAMMAS) else truth.formula))
    # True values are dear, and floats are enough for a slope wherever they come close.
    close = np.isclose(floats(code), value, rtol=1e-12, atol=0) & (abs(value) > 1e-280)
    for name in filter(truth.formula.has, space.smooth):
        spread, move = spreads[names.index(name)], abs(floats.nudged(name)(code) - value)
        rough = move * (eps / STEP)
        enough = wanted & close & smooth_formula & (np.maximum(move, ULPS * rough) < 1e-3 * abs(value))
        spread[enough] = rough[enough]
        rows = np.flatnonzero(wanted & ~enough).tolist()
        spread[rows] = _spread(truth, select(columns, rows), name, [balls[k] for k in rows], eps[rows])

    outside = np.array(truth.outside(columns), bool)
    singular = np.isnan(value) & ~outside
    plainest = np.argsort(abs(np.log(np.where(table == 0, 1, abs(table)))).max(axis=0), kind="stable")
    for row in plainest[(singular & ~single)[plainest]][:MAX_LIMITS]:
        value[row] = agreed(ends(truth, dict(zip(names, table[:, row].tolist())), space.smooth))

    top = finfo("max", single)
    special = singular | (abs(value) > top) | _is_special(space, table, top)
    labelled = np.isin(table, (0, 1)) & np.array([[name in space.labels] for name in names])
    label_spread = np.where(labelled, 0, spreads).sum(axis=0)
    sample = Measurements(table, single, value, spreads.sum(axis=0), label_spread, special)
    return sample[outside | ~np.isnan(value)]


def _is_special(space: Space, table: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Where an input is 0, nearly overflows, is as large as another, or is at an end of its range."""
    sizes = abs(table[[name in space.smooth for name in space.ranges]])
    ties = np.diff(np.sort(sizes, axis=0), axis=0) == 0
    at_ends = [(row == allowed.low) | (row == allowed.high) for row, allowed in zip(table, space.ranges.values())]
    return np.any([*(sizes == 0), *(sizes > top / 4), *ties, *at_ends], axis=0)


def _spread(truth: Truth, columns: Columns, name: Node, values: Balls, eps: np.ndarray) -> np.ndarray:
    """How far the value moves when one input moves by a relative eps, either way. It is large beside a jump."""
    moves = []
    for way in (-2, 2):
        with precision(128):
            moved = [ball + ball * (way * step) for ball, step in zip(columns[name], eps.tolist())]
        beside = truth.balls({**columns, name: moved}, patience=0)
        with precision(128):
            moves.append(abs(as_floats([after - before for after, before in zip(beside, values)])) / 2)
    return np.nan_to_num(np.fmax(*moves))


@dataclass(frozen=True)
class Tolerance:
    """`expected` and `observed` errors are allowed these fractions of the bound.

    A `thorough` form also needs no slow path at special points, and treats inputs that could be labels as exact.
    """

    expected: float
    observed: float
    thorough: bool = False


TOLERANCES = (Tolerance(HEADROOM, 0.9, thorough=True), Tolerance(HEADROOM, 0.9), Tolerance(1.1, 0.9))
PROMISE = Tolerance(2.0, 1.0)


class AccuracyCheck:
    """Use it under `np.errstate`."""

    def __init__(self, space: Space, sample: Measurements) -> None:
        self.space, self.sample, self.names = space, sample, list(space.ranges)
        self._parts = [
            (chosen, Floats(self.names, sample.table[:, chosen], dtype))
            for chosen, dtype in zip((sample.single, ~sample.single), DTYPES)
        ]
        eps, tiny, top = (finfo(name, sample.single) for name in ("eps", "tiny", "max"))
        size = abs(sample.value)
        self.defined, self.overflows = ~np.isnan(size), size > top
        self._extreme = self.overflows | (abs(sample.table) > top / 4).any(axis=0)
        self._linear = (size >= tiny) & (sample.spread < 1e-3 * size)  # where a first-order estimate holds
        self._floor = np.where(size < tiny, tiny, 0)
        # For ordinary and for thorough tolerances; in units of eps, and in units in the last place
        self._roundoff = [ULPS * np.maximum(eps * size, spread) for spread in (sample.spread, sample.label_spread)]
        self._bound = [roundoff * 0.5 / np.maximum(0.5, np.frexp(size)[0]) for roundoff in self._roundoff]
        self.values = cache(lambda code: self._gather(lambda floats: floats(code)))
        self._expected = cache(lambda code: self._gather(lambda floats: floats.error(code)))

    def _gather(self, compute: Callable[[Floats], np.ndarray]) -> np.ndarray:
        result = np.empty(len(self.sample.value))
        for chosen, floats in self._parts:
            result[chosen] = compute(floats)
        return result

    def holds(self, test: Node) -> np.ndarray:
        return self.values(test) > 0

    def excess(self, code: Node) -> np.ndarray:
        """The error over the bound. At most 1 passes."""
        excess = abs(self.values(code) - self.sample.value) / np.maximum(self._floor, self._bound[False])
        return np.where(self.defined & ~self.overflows, np.nan_to_num(excess, nan=math.inf, posinf=math.inf), 0)

    def failures(self, code: Node, tolerance: Tolerance) -> np.ndarray:
        spend(3 + len(self.defined) / 1000)
        sample, got, expected = self.sample, self.values(code), self._expected(code)
        bound, roundoff = self._bound[tolerance.thorough], self._roundoff[tolerance.thorough]
        close = abs(got - sample.value) <= np.maximum(self._floor, tolerance.observed * bound)
        risky = self._linear & (tolerance.expected * roundoff < expected) & (expected < math.inf)
        lost = ~np.isfinite(got) & (self._extreme if tolerance.thorough else sample.special)
        overflowing = self.overflows & (got * np.sign(sample.value) > 1e37)
        return self.defined & ~(close & np.isfinite(got) & ~risky & ~self.overflows | lost | overflowing)

    def misses(self, code: Node, truth: Truth) -> np.ndarray:
        """Where `code` breaks the promise.

        Where the inputs' last digits decide the whole result, no condition number describes it. A value then passes
        if it lies among the true values at inputs that are a few units in the last place away.
        """
        missed, got = self.failures(code, PROMISE), self.values(code)
        rows = np.flatnonzero(missed & ~self._linear)[:MAX_PERTURBED]
        moves = np.random.default_rng(0).uniform(-1, 1, (PERTURBATIONS, len(self.names), 1))
        eps = finfo("eps", self.sample.single[rows])
        table = np.hstack(self.sample.table[:, rows] * (1 + np.vstack([moves, -moves]) * eps * ULPS / 2))
        near = as_floats(truth.balls(as_balls(self.names, table), patience=0))
        near = near.reshape(2 * PERTURBATIONS, len(rows))
        is_among = (near <= got[rows]).any(axis=0) & (near >= got[rows]).any(axis=0)
        is_at_edge = np.isnan(near).any(axis=0) & ~np.isfinite(got[rows])  # of the domain
        usual = np.median(abs(near), axis=0)
        is_at_pole = (abs(self.sample.value[rows]) > 2 * usual) & (abs(got[rows]) > usual)
        missed[rows] = ~(is_among | is_at_edge | is_at_pole)
        return missed

    def point(self, row: int) -> dict[Node, arb]:
        return {name: arb(float(value)) for name, value in zip(self.names, self.sample.table[:, row])}


class FlaggedCheck(AccuracyCheck):
    """For code whose result is thrown away if the processor raises a flag. Ordinary points must seldom raise one."""

    def failures(self, code: Node, tolerance: Tolerance) -> np.ndarray:
        size, flagged = abs(self.sample.table), self._gather(lambda floats: floats.flagged(code)) > 0
        ordinary = ((size < 16) & (size > 1e-3)).all(axis=0) & self.defined & ~self.sample.special
        often = (flagged & ordinary).sum() > ordinary.sum() / 50
        return np.where(flagged, ordinary & often, super().failures(code, tolerance))
