"""Points to check code at: ordinary, wide and extreme ones, zeros and ties, and those near where it could break."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from derive.codegen.floats import Floats, can_underflow
from derive.codegen.walks import in_order
from derive.core.scope import Range
from derive.core.tree import COMPARISONS, Node

DTYPES = (np.float32, np.float64)
REACH = (1e6, 1e32)  # with several variables, sizes are checked from 1/REACH to REACH
MAX_CRITICAL, TRIES, ROOTS = 120, 32, 400
ORDINARY, WIDE, SMALL, ANY, LARGE = range(5)  # kinds of size


@dataclass(frozen=True)
class Space:
    """The inputs, and the assumptions on them as machine nodes. `labels` are not assumed to be 0 or 1, but could be."""

    ranges: Mapping[Node, Range]
    tests: Sequence[Node]
    labels: Sequence[Node]
    wide: bool = False  # whether several variables, too, take every size that floats have
    top: float = math.inf  # a limit on sizes besides

    @property
    def smooth(self) -> list[Node]:
        return [name for name, allowed in self.ranges.items() if not allowed.choices]

    @property
    def is_limited(self) -> bool:
        return len(self.smooth) > 1 and not self.wide

    def reach(self, dtype: type) -> float:
        return min(self.top, REACH[DTYPES.index(dtype)] if self.is_limited else 1 / float(np.finfo(dtype).tiny))


class Sampler:
    """Tables of points in one precision, with a row for each input."""

    def __init__(self, space: Space, dtype: type, seed: int) -> None:
        self.space, self.dtype, self.names = space, dtype, list(space.ranges)
        self.info: np.finfo = np.finfo(dtype)
        self.reach, self.rng = space.reach(dtype), np.random.default_rng([seed, self.info.bits])
        self.moving = [self.names.index(name) for name in space.smooth]

    def points(self, codes: Sequence[Node], count: int) -> np.ndarray:
        """About ten times `count` points, the ordinary ones first."""
        usual = [ORDINARY, WIDE, SMALL]
        mixed = [[*usual, ANY, LARGE], [*usual, ANY], usual] if len(self.moving) > 1 else [[ORDINARY, LARGE]]
        base = np.hstack([self._table(kinds, count) for kinds in [[ORDINARY], [WIDE], [SMALL], [ANY], *mixed]])
        if len(self.moving) > 4:  # else hardly a point would be in the domain of a sum of logarithms
            base[self.moving, ::2] = abs(base[self.moving, ::2])
        aimed = [self._edges(count), *self._neighbours(base, count)]
        aimed += self._near_critical(codes, base, min(count, ROOTS))
        table = np.hstack([base, *aimed]).astype(self.dtype).astype(float)
        floats, size = Floats(self.names, table), abs(table)
        top = self.reach if self.space.is_limited else min(self.space.top, float(self.info.max))
        keep = ((size <= top) & ((size >= 1 / self.reach) | (size == 0))).all(axis=0)
        return table[:, np.all([keep, *map(floats, self.space.tests)], axis=0)]

    def _table(self, kinds: list[int], count: int) -> np.ndarray:
        return np.array([self._column(allowed, kinds, count) for allowed in self.space.ranges.values()])

    def _column(self, allowed: Range, kinds: list[int], count: int) -> np.ndarray:
        """Each kind of point has its own distance from zero, or from an end of the range."""
        rng, span = self.rng, math.log10(self.reach)
        if allowed.choices:
            return rng.choice(np.array(allowed.choices, float), count)
        low, high = float(allowed.low), float(allowed.high)
        width, many = min(1, (high - low) / 8), 3 * count + 16
        digits = min(span, self.info.precision + 2)
        least, most = np.array([(0, 0), (-1, 3.3), (-digits, 1), (-span, span), (0, min(span, 20))]).T  # powers of 10
        kind, share = rng.choice(kinds, many), rng.random(many)
        sizes = np.where(kind == ORDINARY, 8 * share, 10 ** (least[kind] * share + most[kind] * (1 - share)))
        anchors = [end for end in (low, high) if math.isfinite(end)]
        if low < 0 < high:
            anchors.append(0.0)
        shrinking = np.array([width, width**2, 1, 1, 1])[kind]  # so that ordinary points fit a narrow range
        values = rng.choice(anchors, many) + rng.choice([-1, 1], many) * sizes * shrinking
        inside = values[(low < values) & (values < high)]
        return np.resize(inside if inside.size else low + (high - low) * share, count)

    def _edges(self, count: int) -> np.ndarray:
        """Zeros, ones, ends of ranges and ends of the format, with each other and with ordinary values."""
        top = math.log(self.info.max)
        sizes = np.r_[1, 2, 0.5, 37, top - 1, top + 2, top + 11, top + 36, 1 / self.reach, self.reach, self.info.max]
        columns = []
        for allowed in self.space.ranges.values():
            low, high = float(allowed.low), float(allowed.high)
            ends = [end for end in (low, high) if math.isfinite(end)]
            near = [np.nextafter(self.dtype(end), self.dtype(way)) for end in ends for way in (-np.inf, np.inf)]
            values = np.r_[[0, 1, *ends] * 4, near, sizes, -sizes]
            values = np.r_[values[(low <= values) & (values <= high)], self._column(allowed, [ORDINARY], 8)]
            values = np.array(allowed.choices, float) if allowed.choices else values
            columns.append(self.rng.permutation(np.resize(values, max(count, 64))))
        return np.array(columns)

    def _nudged(self, values: np.ndarray) -> np.ndarray:
        """Moved by anything from the last digit to their own size."""
        digits = self.rng.choice([self.info.precision + 1, 3], values.shape) * self.rng.random(values.shape)
        return values * (1 + self.rng.choice([-1, 1], values.shape) * 10.0**-digits)

    def _neighbours(self, base: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """Points at which one input is 1, or as large as another; and points near those."""
        for exact, size in ((False, count), (True, count // 4)) if self.moving else ():
            table = base[:, self.rng.integers(base.shape[1], size=size)]
            first, second = self.rng.choice(self.moving, (2, size))
            each = np.arange(size)
            values = np.where(first == second, 1, table[second, each]) * self.rng.choice([1, 1, -1], size)
            table[first, each] = values if exact else self._nudged(values)
            yield table
        for label in self.space.labels:
            table = base[:, self.rng.integers(base.shape[1], size=count)]
            table[self.names.index(label)] = self.rng.integers(2, size=count)
            yield table

    def _critical_values(self, codes: Sequence[Node]) -> Iterator[tuple[Node, float]]:
        """Parts of `codes`, each with a value near which something changes."""
        top, bottom = float(self.info.max), float(self.info.tiny)
        for node in in_order(codes):
            if node.op in ("add", "sub"):
                yield node, 0
            elif node.op in (*COMPARISONS, "max", "min"):
                yield from [(Node("sub", node.args), 0)] * 3
            elif node.op in ("exp", "expm1", "sinh", "cosh"):
                ends = math.log(top), math.log(bottom), math.log(bottom * float(self.info.eps))
                yield from ((node.args[0], end) for end in (*ends, -ends[0], 0, 1, -1))
            elif node.op == "erfc":  # it underflows within so short a stretch that no other point would find it
                yield from ((node.args[0], math.sqrt(-math.log(bottom)) + step) for step in (0.1, 0.3, 0.5, 1, 2))
            elif node.op in ("log", "log1p"):
                yield from ((node.args[0], end - (node.op == "log1p")) for end in (0, 1))
            elif node.op in ("sin", "cos", "tan"):
                yield from ((node.args[0], turns * math.pi / 2) for turns in (1, 2, 3, 4, -4, 8))
            elif can_underflow(node):
                yield from ((Node("abs", (node,)), end) for end in (top, bottom))

    def _near_critical(self, codes: Sequence[Node], base: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """Points at which a part of `codes` takes a critical value, and points near those. One input moves for each."""
        critical = list(self._critical_values(codes))
        if not critical or not self.moving:
            return
        critical = [critical[k] for k in self.rng.permutation(len(critical))[:MAX_CRITICAL]]
        parts = list(dict.fromkeys(part for part, _ in critical))
        steps = list(in_order(parts, self.names))
        places = np.array([parts.index(part) for part, _ in critical])
        goals = np.array([goal for _, goal in critical])

        which = np.repeat(np.arange(len(critical)), TRIES)
        table = base[:, self.rng.integers(base.shape[1], size=which.size)]
        axis = self.rng.choice(self.moving, which.size)
        near = table[axis, np.arange(which.size)]
        far = base[axis, self.rng.integers(base.shape[1], size=which.size)]

        def moved(values: np.ndarray) -> np.ndarray:
            table[axis, np.arange(which.size)] = values
            return table.copy()

        def gap(values: np.ndarray) -> np.ndarray:
            floats = Floats(self.names, moved(values))
            floats.run(steps)
            return np.array([*map(floats, parts)])[places[which], np.arange(which.size)] - goals[which]

        crossing = np.flatnonzero(np.sign(gap(near)) * np.sign(gap(far)) < 0)
        rank = np.arange(crossing.size) - np.searchsorted(which[crossing], which[crossing])
        chosen = crossing[np.argsort(rank, kind="stable")][:count]  # a few for every critical value
        table, axis, which = table[:, chosen], axis[chosen], which[chosen]
        yield moved(roots := _bisect(gap, near[chosen], far[chosen]))
        for _ in range(3 if count < ROOTS else 12):
            yield moved(self._nudged(roots))


def _bisect(function: Callable[[np.ndarray], np.ndarray], near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """The floats nearest to roots. Each step halves the number of floats in an interval, however wide it is."""
    side = function(near) > 0
    near, far = _ordinal(near.view(np.int64)), _ordinal(far.view(np.int64))
    for _ in range(64):
        middle = (near >> 1) + (far >> 1) + (near & far & 1)
        same = (function(_ordinal(middle).view(float)) > 0) == side
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    near, far = _ordinal(near).view(float), _ordinal(far).view(float)
    return np.where(abs(function(near)) < abs(function(far)), near, far)


def _ordinal(bits: np.ndarray) -> np.ndarray:
    """The bits of floats as integers in the same order, and back."""
    return np.where(bits < 0, bits ^ (2**63 - 1), bits)
