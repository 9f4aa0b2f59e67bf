"""The search for faults: ordinary inputs first, since the accuracy of another function is of no interest."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive.api import guarded
from derive.comparison import causes
from derive.comparison.balls import ROWS
from derive.comparison.cases import Case, edges, is_free, ordinary
from derive.comparison.code import Code
from derive.comparison.faults import Fault, Faults, fault_of, summary
from derive.comparison.forms import formed
from derive.comparison.libraries import library_named
from derive.comparison.matching import posed
from derive.comparison.problem import BATCH, EQUAL, MOST_ENTRIES, UNEQUAL, Problem
from derive.comparison.ranges import narrowest, widened
from derive.comparison.shrinking import PLAIN, shrunk
from derive.comparison.trial import FELT, GROSS, NOTICED, Miss, Trial, is_systematic
from derive.core.errors import DeriveError
from derive.core.progress import progress
from derive.tensor.lengths import Lengths

SHAPES = (UNEQUAL, EQUAL, (5, 3, 4))
SPANS = (3, 1, 3, 8, 3, 0.5, 3, 5)  # of ordinary values, at each shape
LONG = 300  # an axis along which a product underflows


@guarded
def compare(function: Callable[..., Any], source: Any, *, library: str, assume: str | None = None) -> Faults:
    if not callable(function):
        raise DeriveError(f"compare takes a function and then a formula, but the first is a {type(function).__name__}")
    code = Code(function, library_named(library))
    given = posed(function, source, assume)
    search = Search(widened(formed(narrowest(given), code), given.inputs, code), code)
    return Faults(search.faults(), summary(search.problem, search.tried))


@dataclass
class Search:
    problem: Problem
    code: Code
    tried: list[Trial] = field(default_factory=list)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def faults(self) -> list[Fault]:
        trials = self._trials(self._ordinary())
        if not trials:
            raise DeriveError("too few of the inputs that were tried meet the assumptions; give each a plain range")
        misses = [miss for trial in trials for miss in trial.misses(self.problem.precisions[0], NOTICED)]
        misses = [miss for miss in misses if not miss.trial.is_guarded(miss)]
        parts = [[miss for miss in misses if miss.by == by] for by in (None, *self.problem.inputs)]
        wrong, *slopes = (part if _is_plain(part, len(trials)) else [] for part in parts)
        if wrong:
            return [self._another(wrong, NOTICED, trials)]
        found = [self._another(part, NOTICED, trials) for part in slopes if part]
        at_edges = self._at_edges([*trials, *self._trials(self._edges(), has_gradients=not found)], not found)
        return [*found, *at_edges]

    def _trials(self, cases: Iterable[Case], has_gradients: bool = True) -> list[Trial]:
        trials = [Trial(self.problem, self.code, case, has_gradients) for case in cases]
        self.tried += (counted := [trial for trial in progress(trials, "true values") if trial.counts])
        return counted

    def _ordinary(self) -> Iterator[Case]:
        for cycle in SHAPES:
            for span in SPANS:
                yield from self._drawn(self.problem.sizes(cycle, BATCH), span)

    def _drawn(self, sizes: Lengths, span: float) -> Iterator[Case]:
        """A case that has a value, if one turns up. Where few do, a batch is too much to ask."""
        for rows in dict.fromkeys([sizes[ROWS], 1]):
            cases = (ordinary(self.problem.inputs, Lengths({**sizes, ROWS: rows}), self.rng, span) for _ in range(8))
            if found := next((case for case in cases if self.problem.has_value(case)), None):
                yield found
                return

    def _edges(self) -> Iterator[Case]:
        problem, usual = self.problem, self.problem.sizes(UNEQUAL)
        marks = [size for size in problem.constants.values() if size >= 0.1] if problem.is_elementwise else []
        yield from edges(problem.inputs, usual, marks, self.rng)
        for size in problem.system.sizes if not problem.system.is_computed else ():
            is_square = any(shape.count(size) > 1 for shape in problem.system.shapes.values())
            is_wide = sum(math.prod(each.lengths(usual)) for each in problem.inputs) * LONG > 4 * MOST_ENTRIES
            for length in () if not is_free(size) else (1,) if is_square or is_wide else (1, LONG):
                yield from self._drawn(Lengths({**usual, size: length}), 3)

    def _at_edges(self, trials: Sequence[Trial], has_gradients: bool) -> list[Fault]:
        """One fault of each kind at most. A function is free to refuse an extreme input."""
        *doubles_too, single = self.problem.precisions
        usual = self.problem.sizes(UNEQUAL)  # JAX compiles for each shape and precision
        runs = [(trial, single) for trial in trials]
        runs += [(trial, dtype) for trial in trials for dtype in doubles_too if trial.case.sizes == usual]
        misses = [miss for trial, dtype in progress(runs, "calls") for miss in trial.misses(dtype, FELT)]
        misses = [miss for miss in misses if miss.got is not None and (has_gradients or not miss.by)]
        found: dict[str, Fault] = {}
        for is_gradient, is_finite in (False, True), (False, False), (True, False), (True, True):
            alike = [miss for miss in misses if (bool(miss.by), miss.is_finite) == (is_gradient, is_finite)]
            alike.sort(key=lambda miss: (miss.dtype is np.float64, -min(miss.size, PLAIN)))
            if not (first := next((miss for miss in alike if not miss.trial.is_guarded(miss)), None)):
                continue
            small, doubles = shrunk(first, FELT), [miss for miss in alike if miss.dtype is np.float64]
            if not small.is_shaped or is_systematic(small):
                same = [miss for miss in doubles if miss.by == small.by] or [first]
                fault = self._another(same, FELT, trials, small)
                if not is_gradient:
                    return [fault]
                found["gradient"] = fault
            elif "accuracy" not in found or not (is_finite or is_gradient):
                found["accuracy"] = fault_of("accuracy", small, causes.of_rounding(small, bool(doubles)), True)
        return list(found.values())

    def _another(
        self, misses: Sequence[Miss], tolerance: float, trials: Sequence[Trial], edge: Miss | None = None
    ) -> Fault:
        """A wrong number tells more than a NaN or an exception does. `edge` is given where only extremes fail."""
        misses = sorted(misses, key=lambda miss: (not miss.is_finite, -min(miss.size, PLAIN)))
        passed = [trial for trial in trials[: len(SPANS)] if not trial.misses(self.problem.precisions[0], NOTICED)]
        cause = causes.likely(misses, passed, edge is not None)
        small = edge or shrunk(misses[0], tolerance)
        return fault_of("gradient" if small.by else "value", small, cause, edge is not None)


def _is_plain(misses: Sequence[Miss], trials: int) -> bool:
    """A small error or a NaN that comes only now and then may be from rounding, and is judged with the edges."""
    return len(misses) >= trials / 4 or any(miss.got is None or GROSS < miss.size < np.inf for miss in misses)
