"""A smallest case that shows the same miss: short axes first, then round numbers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np

from derive.comparison.cases import Case, Input, is_free
from derive.comparison.problem import Problem
from derive.comparison.trial import Miss
from derive.core.tree import Node
from derive.tensor.lengths import Lengths

MOST_TRIES = 250
PLAIN = 0.05  # an error of this size is plain to see, and need not stay larger
_SIZES = (1, 2, 0.5, 3, 0.1, 5, 10, 0.01, 20, 1e-3, 50, 1e-4, 100, 1e-5, 200, 1e-6, 500, 1e-7, 1000, 1e-8)
_LADDER = [0.0, *(float(np.float32(side * size)) for size in _SIZES for side in (1, -1))]  # the simplest first


def shrunk(miss: Miss, tolerance: float) -> Miss:
    problem, least, tries = miss.trial.problem, min(miss.size, PLAIN) / 2, iter(range(MOST_TRIES))

    def improves(cases: Iterator[Case]) -> bool:
        nonlocal miss
        for case, _ in zip(cases, tries):
            trial = replace(miss.trial, case=case, has_gradients=miss.by is not None)
            for found in trial.misses(miss.dtype, tolerance):
                if found.nature == miss.nature and found.size >= least and not trial.is_guarded(found):
                    miss = found
                    return True
        return False

    while improves(_shorter(problem, miss.case)):
        pass
    improves(iter([replace(miss.case, is_weighted=False)]))
    for each in problem.inputs:
        improves(_rounder(each, miss.case))
    for each in 2 * problem.inputs:  # one that is simpler may let another be so
        for place in np.ndindex(miss.case.values[each.name].shape):
            improves(_simpler(each, miss.case, place))
    return miss


def _shorter(problem: Problem, case: Case) -> Iterator[Case]:
    for size, length in case.sizes.items():
        lengths = dict.fromkeys(n for n in (1, 2, length // 2, length - 1) if 0 < n < length and is_free(size))
        for n in lengths:
            for start in range(0, min(length - n + 1, 8 * n), n if n > 2 else 1):
                yield from cut(problem, case, size, start, n)


def cut(problem: Problem, case: Case, size: Node, start: int, length: int) -> Iterator[Case]:
    """The case with only a part of one axis, if there is such a case."""
    sizes, values = Lengths({**case.sizes, size: length}), {}
    if any(sizes[axis] < 1 for shape in problem.system.shapes.values() for axis in shape):
        return
    for each in problem.inputs:
        given = case.values[each.name]
        firsts = [start if old > new else 0 for old, new in zip(given.shape, each.lengths(sizes))]
        part = given[tuple(slice(first, first + new) for first, new in zip(firsts, each.lengths(sizes)))]
        if each.classes == size:
            part = np.clip(part - start, 0, length - 1)
        values[each.name] = each.fitted(part)
        if part.shape != each.lengths(sizes) or not np.isfinite(values[each.name]).all():
            return
    yield replace(case, sizes=sizes, values=values)


def _rounder(each: Input, case: Case) -> Iterator[Case]:
    for digits in () if each.kind.structure else (0, 1):
        yield from _having(each, case, np.round(case.values[each.name], digits))


def _simpler(each: Input, case: Case, place: tuple[int, ...]) -> Iterator[Case]:
    """With one entry simpler, and no more extreme."""
    own = float(case.values[each.name][place])
    for simpler in () if each.kind.structure or each.norm else takewhile(own.__ne__, _LADDER):
        if simpler == 0 or 0.1 <= abs(simpler) <= 2 or min(own, np.sign(own)) <= simpler <= max(own, np.sign(own)):
            values = case.values[each.name].copy()
            values[place] = simpler
            yield from _having(each, case, values)


def _having(each: Input, case: Case, values: np.ndarray) -> Iterator[Case]:
    values = each.fitted(values + 0.0)  # with no -0
    is_new = np.any(values != case.values[each.name])
    if is_new and each.allows(values, case.sizes):
        yield case.having({each.name: values})
