"""What a formula is at given inputs, and its gradient, by differences of true values. No rule of calculus is used."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from flint import arb

from derive.comparison.balls import ROWS, STEPS, Balls, as_balls
from derive.core.tree import Node
from derive.core.values import precision
from derive.tensor.system import System

Arrays = Mapping[Node, np.ndarray]  # each has the rows of a batch as its first axis

BITS, MOST_BITS = 320, 4000
DIFFERENCE, NUDGE = 2.0**-130, 2.0**-64  # the step for a slope, and the much longer one for a limit
STEEPEST = 1e15  # relative to the value; a slope beyond it is infinite
SLOPES_AGREE, LIMITS_AGREE = 1e-7, 1e-13  # 10⁻⁸ log(q) moves very little, and yet has no limit


class Truth(NamedTuple):
    """NaN where there is none. Where an input is `rough`, it is at a kink or a limit, and any finite slope will do."""

    value: np.ndarray
    slopes: dict[Node, np.ndarray]
    rough: dict[Node, np.ndarray]
    is_limit: bool = False

    @property
    def exists(self) -> bool:
        return bool(np.isfinite(self.value).all())


class Oracle(NamedTuple):
    """The slopes are those of the sum of the subject's entries, each times its `upstream` gradient."""

    system: System
    sizes: Mapping[Node, int]
    moving: Collection[Node] = ()
    upstream: np.ndarray | float = 1.0

    def at(self, inputs: Arrays) -> Truth:
        return self._settled({tensor: as_balls(values.astype(float)) for tensor, values in inputs.items()})

    def near(self, inputs: Arrays, sides: Mapping[Node, np.ndarray]) -> Truth:
        """The limit, where three ways to the point agree. `sides` has ±1 for an entry that may move only one way."""
        found = []
        for way in range(3):
            rng = np.random.default_rng(way)
            with precision(BITS):
                moved = {tensor: as_balls(values.astype(float)) for tensor, values in inputs.items()}
                for tensor, side in sides.items():
                    signs = np.where(side == 0, (-1) ** way, side)
                    moved[tensor] = moved[tensor] + NUDGE * signs * np.exp(rng.uniform(-6, 6, side.shape))
            if not (truth := self._settled(moved)).exists:
                return truth
            found.append(truth)
        slopes = {tensor: _agreed([truth.slopes[tensor] for truth in found]) for tensor in self.moving}
        rough = {tensor: np.ones(slope.shape, bool) for tensor, slope in slopes.items()}
        return Truth(_agreed([truth.value for truth in found], LIMITS_AGREE), slopes, rough, is_limit=True)

    def _settled(self, inputs: Arrays) -> Truth:
        """1 - σ(x) needs bits in proportion to x."""
        truth = self._with(BITS, inputs)
        largest = max((float(abs(value)) for values in inputs.values() for value in values.flat), default=0)
        is_open = not all(np.isfinite(part).all() for part in (truth.value, *truth.slopes.values()))
        return self._with(int(min(MOST_BITS, BITS + 8 * largest)), inputs) if is_open and largest > 8 else truth

    def _with(self, bits: int, inputs: Arrays) -> Truth:
        """After step 0, each entry that moves has a step to the left and one to the right."""
        counts = [inputs[tensor][:1].size for tensor in self.moving]
        starts, steps = dict(zip(self.moving, 1 + 2 * np.cumsum([0, *counts]))), 1 + 2 * sum(counts)
        with precision(bits), np.errstate(all="ignore"):
            stepped = {tensor: np.repeat(values[:, None], steps, axis=1) for tensor, values in inputs.items()}
            for tensor, start in starts.items():
                for k, place in enumerate(np.ndindex(inputs[tensor].shape[1:])):
                    stepped[tensor][:, start + 2 * k, *place] -= DIFFERENCE
                    stepped[tensor][:, start + 2 * k + 1, *place] += DIFFERENCE
            results = as_balls(Balls(self.system, {**self.sizes, STEPS: steps}, stepped).every(self.system.subject))
            value, rows = _floats(results[:, 0]), self.sizes[ROWS]
            weights = np.broadcast_to(self.upstream, value.shape)[:, None]
            totals = (results * weights).reshape(rows, steps, -1).sum(axis=2)
            rises = _floats((totals[:, 1:] - totals[:, :1]) / DIFFERENCE)
            steepness = abs(rises) / (1 + abs(value).reshape(rows, -1).max(axis=1, keepdims=True))
            value[(steepness > 1e-9 / DIFFERENCE).any(axis=1)] = np.nan  # at a jump, either side may be meant
            rises[steepness > STEEPEST] = np.nan
            slopes, rough = {}, {}
            for (tensor, start), count in zip(starts.items(), counts):
                pairs = rises[:, start - 1 : start - 1 + 2 * count].reshape(*inputs[tensor].shape, 2)
                left, right = -pairs[..., 0], pairs[..., 1]
                slopes[tensor] = _rounded((left + right) / 2)
                rough[tensor] = np.isnan(_agreed([left, right]))
        return Truth(value, slopes, rough)


def holds(system: System, sizes: Mapping[Node, int], inputs: Arrays, conditions: Collection[Node]) -> bool:
    if not conditions:
        return True
    with precision(BITS):
        given = {tensor: as_balls(values[:, None].astype(float)) for tensor, values in inputs.items()}
        balls = Balls(system, {**sizes, STEPS: 1}, given)
        return all((balls(condition).array == 1).all() for condition in conditions)


def _float(value: arb) -> float:
    middle = float(value)
    return middle if value.is_finite() and value.rad() < 1e-15 * (abs(middle) + 1e-6) else np.nan


def _floats(balls: np.ndarray) -> np.ndarray:
    return np.vectorize(_float, otypes=[float])(balls)


def _rounded(slopes: np.ndarray) -> np.ndarray:
    """Without what the length of the step leaves of a slope that is 0."""
    return np.where(abs(slopes) < 1e-30, 0.0, slopes)


def _agreed(arrays: list[np.ndarray], close: float = SLOPES_AGREE) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.where(np.ptp(arrays, axis=0) <= close * (1 + abs(arrays[0])), arrays[0], np.nan)
