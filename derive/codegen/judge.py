"""The accuracy check: code passes at a point if its error is within ULPS times the condition number."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache

import numpy as np
from flint import arb

from derive.codegen.floats import STEP, Array, Floats
from derive.codegen.local import bounded, direct
from derive.codegen.points import DTYPES, Space
from derive.codegen.program import Builder
from derive.codegen.truth import PRECISIONS, Balls, Columns, Truth, agreed, as_balls, as_floats, select
from derive.core.effort import spend
from derive.core.functions import SWITCHES
from derive.core.tree import Node
from derive.core.values import precision

ULPS = 8
MAX_LIMITS, MAX_SHAKEN, SHAKES = 10, 60, 12
HEADROOM = 0.7  # of the bound, for the expected error at the strictest standard


@dataclass(frozen=True)
class Measurements:
    """Points and what is true at them. The last axis of each array runs over the points."""

    table: Array
    single: Array  # whether the point is for float32
    value: Array  # NaN where the formula has no real value
    spread: Array  # eps × |value| × the condition number
    label_spread: Array  # the same, were inputs that could be labels exact
    special: Array  # a zero, a tie, a singularity or an overflow: few enough for the slow path to take

    def __add__(self, other: Measurements) -> Measurements:
        return Measurements(*(np.hstack([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    def __getitem__(self, chosen: Array) -> Measurements:
        return Measurements(*(getattr(self, f.name)[..., chosen] for f in fields(self)))


def measure(truth: Truth, space: Space, table: Array, single: Array) -> Measurements:
    """Points at which nothing can be established are left out."""
    names = list(space.ranges)
    columns = as_balls(dict(zip(names, table)))
    balls = truth.balls(columns, PRECISIONS[:-1] if space.wide else PRECISIONS)
    value, spreads = as_floats(balls), np.zeros(table.shape)
    smooth_formula = not truth.formula.find(*SWITCHES)  # then a true zero must come out as one
    wanted = np.isfinite(value) & [not (smooth_formula and ball.contains(0)) for ball in balls]
    code = Builder().lower(bounded(direct(truth.formula)))
    # True values are dear, and floats are enough for a slope wherever they come close.
    close = np.isclose(Floats(dict(zip(names, table)))(code), value, rtol=1e-12, atol=0) & (abs(value) > 1e-280)
    for name in filter(truth.formula.has, space.smooth):
        rough = _rough_spread(code, dict(zip(names, table)), name, value, single)
        spreads[names.index(name)] = np.where(enough := wanted & close & smooth_formula & np.isfinite(rough), rough, 0)
        rows = np.flatnonzero(wanted & ~enough).tolist()
        moves = _spread(truth, select(columns, rows), name, [balls[k] for k in rows], single[rows])
        spreads[names.index(name), rows] = moves

    with precision(128):
        outside = np.array(truth.outside(columns), bool)
    singular = np.isnan(value) & ~outside
    plainest = np.argsort(abs(np.log(np.where(table == 0, 1, abs(table)))).max(axis=0), kind="stable")
    for row in plainest[(singular & ~single)[plainest]][:MAX_LIMITS]:
        value[row] = agreed(truth.ends(dict(zip(names, table[:, row].tolist())), space.smooth))

    smooth = table[[names.index(name) for name in space.smooth]]
    top = np.where(single, *(np.finfo(dtype).max for dtype in DTYPES))
    special = singular | (abs(value) > top) | (smooth == 0).any(axis=0) | (abs(smooth) > top / 4).any(axis=0)
    special |= (np.diff(np.sort(abs(smooth), axis=0), axis=0) == 0).any(axis=0)
    for name, column in zip(names, table):
        special |= (column == space.ranges[name].low) | (column == space.ranges[name].high)
    labelled = np.isin(table, (0, 1)) & np.array([[name in space.labels] for name in names])
    sample = Measurements(
        table, single, value, spreads.sum(axis=0), np.where(labelled, 0, spreads).sum(axis=0), special
    )
    return sample[outside | ~np.isnan(value)]


def _rough_spread(code: Node, columns: Mapping[Node, Array], name: Node, value: Array, single: Array) -> Array:
    """`_spread` from a difference in floats. NaN where the value moves too far for that."""
    move = abs(Floats({**columns, name: columns[name] * (1 - STEP)})(code) - value)
    spread = move * (np.where(single, *(float(np.finfo(dtype).eps) for dtype in DTYPES)) / STEP)
    return np.where(np.maximum(move, ULPS * spread) < 1e-3 * abs(value), spread, np.nan)


def _spread(truth: Truth, columns: Columns, name: Node, values: Balls, single: Array) -> Array:
    """How far the value moves when one input moves by a relative eps, either way. It is large beside a jump."""
    steps, moves = np.where(single, *(np.finfo(dtype).eps for dtype in DTYPES)).tolist(), []
    for way in (-2, 2):
        with precision(128):
            moved = [ball + ball * (way * step) for ball, step in zip(columns[name], steps)]
        beside = truth.balls({**columns, name: moved}, patience=0)
        with precision(128):
            moves.append(abs(as_floats([after - before for after, before in zip(beside, values)])) / 2)
    return np.nan_to_num(np.fmax(*moves))


@dataclass(frozen=True)
class Standard:
    """`expected` and `observed` errors are allowed these fractions of the bound.

    A `thorough` form also needs no slow path at special points, and treats inputs that could be labels as exact.
    """

    expected: float
    observed: float
    thorough: bool = False


STANDARDS = (Standard(HEADROOM, 0.9, thorough=True), Standard(HEADROOM, 0.9), Standard(1.1, 0.9))
PROMISE = Standard(2.0, 1.0)


class Judge:
    """Use it under `np.errstate`."""

    def __init__(self, space: Space, sample: Measurements) -> None:
        self.space, self.sample, self.names = space, sample, list(space.ranges)
        self._parts = [
            (chosen, Floats(dict(zip(self.names, sample.table[:, chosen])), dtype))
            for chosen, dtype in zip((sample.single, ~sample.single), DTYPES)
        ]
        formats = [np.finfo(dtype) for dtype in DTYPES]
        eps, tiny, top = (
            np.where(sample.single, *(float(getattr(f, k)) for f in formats)) for k in ("eps", "tiny", "max")
        )
        size = abs(sample.value)
        self.defined, self.overflows = ~np.isnan(size), size > top
        self._extreme = self.overflows | (abs(sample.table) > top / 4).any(axis=0)
        self._linear = (size >= tiny) & (sample.spread < 1e-3 * size)  # where a first-order estimate holds
        self._floor = np.where(size < tiny, tiny, 0)
        # For ordinary and for thorough standards; in units of eps, and in units in the last place
        self._roundoff = [ULPS * np.maximum(eps * size, spread) for spread in (sample.spread, sample.label_spread)]
        self._bound = [roundoff * 0.5 / np.maximum(0.5, np.frexp(size)[0]) for roundoff in self._roundoff]
        self.values = cache(lambda code: self._gather(lambda floats: floats(code)))
        self._expected = cache(lambda code: self._gather(lambda floats: floats.error(code)))

    def _gather(self, compute: Callable[[Floats], Array]) -> Array:
        result = np.empty(len(self.sample.value))
        for chosen, floats in self._parts:
            result[chosen] = compute(floats)
        return result

    def holds(self, test: Node) -> Array:
        return self.values(test) > 0

    def excess(self, code: Node) -> Array:
        """The error over the bound. At most 1 passes."""
        excess = abs(self.values(code) - self.sample.value) / np.maximum(self._floor, self._bound[False])
        return np.where(self.defined & ~self.overflows, np.nan_to_num(excess, nan=math.inf, posinf=math.inf), 0)

    def failures(self, code: Node, standard: Standard) -> Array:
        spend(3 + len(self.defined) / 1000)
        sample, got, expected = self.sample, self.values(code), self._expected(code)
        close = abs(got - sample.value) <= np.maximum(self._floor, standard.observed * self._bound[standard.thorough])
        risky = (
            self._linear & (standard.expected * self._roundoff[standard.thorough] < expected) & (expected < math.inf)
        )
        lost = ~np.isfinite(got) & (self._extreme if standard.thorough else sample.special)
        overflowing = self.overflows & (got * np.sign(sample.value) > 1e37)
        return self.defined & ~(close & np.isfinite(got) & ~risky & ~self.overflows | lost | overflowing)

    def misses(self, code: Node, truth: Truth) -> Array:
        """Where `code` breaks the promise.

        Where the inputs' last digits decide the whole result, no condition number describes it. A value then passes
        if it lies among the true values at inputs that are a few units in the last place away.
        """
        missed, got = self.failures(code, PROMISE), self.values(code)
        rows = np.flatnonzero(missed & ~self._linear)[:MAX_SHAKEN]
        moves = np.random.default_rng(0).uniform(-1, 1, (SHAKES, len(self.names), 1))
        eps = np.where(self.sample.single[rows], *(float(np.finfo(dtype).eps) for dtype in DTYPES))
        table = np.hstack(self.sample.table[:, rows] * (1 + np.vstack([moves, -moves]) * eps * ULPS / 2))
        near = as_floats(truth.balls(as_balls(dict(zip(self.names, table))), patience=0))
        near = near.reshape(2 * SHAKES, len(rows))
        is_among = (near <= got[rows]).any(axis=0) & (near >= got[rows]).any(axis=0)
        is_at_edge = np.isnan(near).any(axis=0) & ~np.isfinite(got[rows])  # of the domain
        usual = np.median(abs(near), axis=0)
        is_at_pole = (abs(self.sample.value[rows]) > 2 * usual) & (abs(got[rows]) > usual)
        missed[rows] = ~(is_among | is_at_edge | is_at_pole)
        return missed

    def point(self, row: int) -> dict[Node, arb]:
        return {name: arb(float(value)) for name, value in zip(self.names, self.sample.table[:, row])}


class Alert(Judge):
    """For code whose result is thrown away if the processor raises a flag. Ordinary points must seldom raise one."""

    def failures(self, code: Node, standard: Standard) -> Array:
        size, flagged = abs(self.sample.table), self._gather(lambda floats: floats.flagged(code)) > 0
        ordinary = ((size < 16) & (size > 1e-3)).all(axis=0) & self.defined & ~self.sample.special
        often = (flagged & ordinary).sum() > ordinary.sum() / 50
        return np.where(flagged, ordinary & often, super().failures(code, standard))
