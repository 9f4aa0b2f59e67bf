"""Samples to check code on. True values are dear, so most points are only screened, in floats."""

from collections.abc import Sequence

import numpy as np

from derive.codegen.accuracy import HEADROOM, ULPS, Measurements, measure
from derive.codegen.floats import STEP, Floats
from derive.codegen.points import Sampler, Space
from derive.codegen.truth import Truth
from derive.codegen.walks import in_order
from derive.core.tree import Node

DRAWS, FEWEST_DRAWS, SUSPECTS = 100, 30, 48
SCREENED = 4000  # draws of about ten points each, for code of a usual length


def draw(truth: Truth, space: Space, codes: Sequence[Node], seed: int, share: float = 1) -> Measurements:
    """Fresh points. After the first seed, they include the most suspect for `codes` among many more."""
    length = len(list(in_order(codes)))
    draws = max(int(_scaled(DRAWS, 100, length) * share), FEWEST_DRAWS)
    screened = _scaled(SCREENED if len(space.smooth) > 1 else SCREENED // 2, 60, length)
    tables = []
    for dtype, part in (np.float64, 1), (np.float32, 2):
        sampler = Sampler(space, dtype, seed)
        table = sampler.points(codes, draws // part)
        if seed:
            many = sampler.points(codes, screened // part + 8)
            table = np.hstack([table, *(many[:, _suspects(code, space, many, dtype)] for code in codes)])
        tables.append(table[:, np.sort(np.unique(table, axis=1, return_index=True)[1])])
    single = np.repeat([False, True], [table.shape[1] for table in tables])
    return measure(truth, space, np.hstack(tables), single)


def _scaled(count: int, usual: int, length: int) -> int:
    """Fewer in proportion, for code that is longer than `usual`."""
    return count * usual // max(length, usual)


def _suspects(code: Node, space: Space, table: np.ndarray, dtype: type) -> np.ndarray:
    """The points at which the expected error, or in float32 the difference from float64, is furthest over the bound."""
    floats = Floats(space.ranges, table, dtype)
    value = floats(code) if dtype is np.float64 else Floats(space.ranges, table)(code)
    slopes = (abs(floats.nudged(name)(code) - value) / STEP for name in space.smooth)
    scale = np.fmax(abs(value), sum(slopes))
    bound = np.maximum(ULPS * float(floats.info.eps) * scale, float(floats.info.tiny) * (abs(value) < floats.info.tiny))
    excess = np.fmax(floats.error(code) / HEADROOM, 2.2 * abs(floats(code) - value)) / bound
    over = np.flatnonzero((excess > 1) & np.isfinite(floats(code)))
    ranked = over[np.argsort(-excess[over], kind="stable")]
    # Many may be false alarms of one kind, so some come from all the way down the list.
    return np.r_[ranked[: SUSPECTS // 2], ranked[:: 1 + 2 * len(ranked) // SUSPECTS]]
