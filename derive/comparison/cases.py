"""The inputs of a formula, and values for them: ordinary ones, and those at the edges that training reaches."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import combinations
from typing import NamedTuple

import numpy as np

from derive.comparison.balls import ROWS
from derive.core.kinds import Kind
from derive.core.tree import Node
from derive.tensor.checker import structured
from derive.tensor.lengths import Lengths

TINY, LARGE, SHIFTS = (1e-2, 1e-4, 1e-6, 1e-8), (10, 20, 50, 100, 1000), (20, 100, 1000)
SPAN = 3  # of ordinary values, on each side of 0
MIXTURES = 60  # edge cases in which several inputs are extreme at once


class Form(Enum):
    """How a function takes an input."""

    ARRAY = auto()
    NUMBER = auto()  # a Python float, which has no gradient
    INTEGERS = auto()
    BOOLEANS = auto()


class Norm(NamedTuple):
    """Along this axis, counted from the end, this power of the entries sums to 1."""

    axis: int
    power: int


@dataclass(frozen=True)
class Input:
    """A tensor of the formula, which the function takes as its parameter `name`."""

    name: str
    tensor: Node
    shape: tuple[Node, ...]  # it starts with ROWS where the function takes a batch that the formula does not mention
    kind: Kind
    form: Form = Form.ARRAY
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[float, ...] = ()
    classes: Node | None = None  # how many, of a label
    norm: Norm | None = None
    setting: float | None = None  # the usual value of a hyperparameter
    is_positive: bool = False  # by its name or its default, where no assumption says otherwise

    @property
    def is_batched(self) -> bool:
        return self.shape[:1] == (ROWS,)

    @property
    def own_shape(self) -> tuple[Node, ...]:
        return self.shape[self.is_batched :]

    @property
    def is_continuous(self) -> bool:
        return not (self.choices or self.classes or self.kind.is_whole)

    def lengths(self, sizes: Lengths) -> tuple[int, ...]:
        return tuple(sizes[size] for size in self.shape)

    def ordinary(self, sizes: Lengths, rng: np.random.Generator, span: float = SPAN) -> np.ndarray:
        shape = self.lengths(sizes)
        if self.classes:
            return np.asarray(rng.integers(sizes[self.classes], size=shape), float)
        if self.norm and not self.is_continuous:  # one-hot
            scores = rng.random(shape)
            return 1.0 * (scores == scores.max(self.norm.axis, keepdims=True))
        if self.choices:
            return np.asarray(rng.choice(self.choices, shape))
        low = max(self.low, min(-span, self.high - span))
        high = min(self.high, max(span, low + span))
        values = low + (high - low) * rng.uniform(0.04, 0.96, shape)
        digits = 0 if self.kind.is_whole else max(2, 2 - math.floor(math.log10(high - low)))
        return self.fitted(structured(np.asarray(np.round(values, digits)), self.kind))

    def fitted(self, values: np.ndarray) -> np.ndarray:
        """Meeting its norm, and exact in float32, so that both precisions get the same point."""
        if self.norm:
            axis, power = self.norm
            with np.errstate(all="ignore"):
                values = values / np.sum(values**power, axis, keepdims=True) ** (1 / power)
        return np.asarray(np.asarray(values, np.float32), float)

    def allows(self, values: np.ndarray, sizes: Lengths) -> bool:
        if self.choices:
            return bool(np.isin(values, self.choices).all())
        if self.is_positive and self.low == 0 and not values.all():
            return False
        low, high = (0, sizes[self.classes] - 1) if self.classes else (self.low, self.high)
        return bool(np.all((low <= values) & (values <= high) & (self.is_continuous | (values % 1 == 0))))

    def extremes(self, case: Case, marks: Sequence[float]) -> list[np.ndarray]:
        """Its values in `case`, with all entries or one moved to an edge. `marks` are the formula's own numbers."""
        values = case.values[self.name]
        if not self.is_continuous or self.setting:
            return []
        found = [values * scale for scale in (*TINY, *LARGE)] if values.size > 1 else []
        if not self.kind.structure:
            points = [0, *(side * size for size in (1, *marks, *TINY, *LARGE) for side in (1, -1))]
            points += [end for gap in (0, *TINY[:3]) for end in (self.low + gap, self.high - gap)]
            first = np.arange(values.size).reshape(values.shape) == 0
            found += [np.where(first, point, values) for point in dict.fromkeys(points)]
        if values.size > 1 and not self.kind.structure:
            found += [values + side * shift for shift in SHIFTS for side in (1, -1)]
            found += [np.full(values.shape, point) for point in (0, 1, LARGE[-1], values.flat[0])]
            found.append(1.0 * (values == values.max(-1, keepdims=True)))
        return [each for each in map(self.fitted, found) if np.isfinite(each).all() and self.allows(each, case.sizes)]


@dataclass(frozen=True, eq=False)
class Case:
    """A value for each input, by its name."""

    sizes: Lengths
    values: Mapping[str, np.ndarray]
    is_weighted: bool = True  # whether the gradient that arrives at the result is other than ones

    def upstream(self, shape: tuple[int, ...]) -> np.ndarray:
        """Ones would hide a backward pass that ignores them, and the whole gradient of a softmax."""
        return np.resize([2.0, 1.0, -1.0, 0.5, 3.0, -2.0, 1.5] if self.is_weighted else [1.0], shape)

    def having(self, values: Mapping[str, np.ndarray]) -> Case:
        return replace(self, values={**self.values, **values})


def is_free(size: Node) -> bool:
    """Not so for a length that is given as a number. A derivation has a long one as a name, such as "768"."""
    return size.op == "name" and not str(size.value).isdigit()


def ordinary(inputs: Sequence[Input], sizes: Lengths, rng: np.random.Generator, span: float = SPAN) -> Case:
    return Case(sizes, {each.name: each.ordinary(sizes, rng, SPAN if each.setting else span) for each in inputs})


def edges(inputs: Sequence[Input], sizes: Lengths, marks: Sequence[float], rng: np.random.Generator) -> Iterator[Case]:
    """Each input at each of its extremes, all far from 0 together, pairs that tie or nearly do, and mixtures."""
    usual = {each.name: each.fitted(np.full(each.lengths(sizes), each.setting)) for each in inputs if each.setting}
    # A small weight such as β = 0.01 would keep every case tame.
    ones = {e.name: np.ones(e.lengths(sizes)) for e in inputs if e.setting and e.setting < 1 < e.high and e.low < 1}

    def fresh() -> Case:
        return ordinary(inputs, sizes, rng).having(usual)

    extremes = {each: found for each in inputs if (found := each.extremes(fresh(), marks))}
    for each, found in extremes.items():
        yield from (fresh().having({each.name: values}) for values in found)
    for shift in SHIFTS:
        moved = {each: each.fitted(fresh().values[each.name] + shift) for each in extremes if not each.kind.structure}
        yield fresh().having({each.name: values for each, values in moved.items() if each.allows(values, sizes)})
    for first, second in combinations(extremes, 2):
        is_alike = (first.lengths(sizes), first.norm, ()) == (second.lengths(sizes), second.norm, second.kind.structure)
        for values in [fresh().values[first.name], *extremes[first]] if is_alike else ():
            near = second.fitted(values + rng.choice([1e-3, 1]) * rng.uniform(-1, 1, values.shape))
            allowed = (other for other in (values, near) if second.allows(other, sizes))
            yield from (fresh().having({first.name: values, second.name: other}) for other in allowed)
    for _ in range(MIXTURES if len(inputs) > 1 else 0):
        chosen = {each.name: found[rng.integers(len(found))] for each, found in extremes.items() if rng.random() < 0.7}
        yield fresh().having(chosen | ones)
