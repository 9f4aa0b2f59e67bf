"""Whether a mutant of the formula gives the function's own results."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import permutations

import numpy as np

from derive.comparison.mutants import Site
from derive.comparison.problem import Problem
from derive.comparison.trial import FLOOR, NOTICED, Miss, Trial
from derive.core.functions import log, sqrt
from derive.core.tree import Node, mul, number
from derive.core.values import Point, ball, precision
from derive.tensor.lengths import Lengths

MOST_MISSES, SECANT_STEPS = 4, 10

Change = Callable[[Node, Node], Node]  # of a part, by a constant


@dataclass(frozen=True)
class Evidence:
    """An explanation must give the wrong results of `misses`, and keep the right ones of `passed`."""

    misses: Sequence[Miss]
    passed: Sequence[Trial]

    @staticmethod
    def of(misses: Sequence[Miss], passed: Sequence[Trial]) -> "Evidence":
        """A few of them, at as many shapes as possible."""
        finite = [miss for miss in misses if miss.is_finite]
        shapes = [tuple(miss.case.sizes.values()) for miss in finite]
        order = sorted(range(len(finite)), key=lambda k: shapes[k] in shapes[:k])
        return Evidence([finite[k] for k in order[:MOST_MISSES]], passed[:2])

    @property
    def problem(self) -> Problem:
        return self.misses[0].trial.problem

    def supports(self, mutant: Problem) -> bool:
        if not all(is_explained(miss, _predicted(mutant, miss.trial, miss)) for miss in self.misses):
            return False
        first = self.misses[0]
        pairs = ((_predicted(mutant, trial, first), trial.part(trial.truth, first.by)) for trial in self.passed)
        return not any(np.any(abs(new - old) > 2 * NOTICED * (FLOOR + abs(old).max())) for new, old in pairs)

    def constant(self, site: Site, change: Change, neutral: float) -> Node | None:
        """The constant with which `change` explains the results. At `neutral` it changes nothing."""
        value = self._fitted(site, change, neutral)
        options = () if value is None else _spellings(value, self.problem, self.misses[0].case.sizes)
        return next((c for c in options if self.supports(site.having(change(site.part, c)))), None)

    def _fitted(self, site: Site, change: Change, neutral: float) -> float | None:
        """By the secant method, on the worst entry of one result."""
        miss = self.misses[0]
        gaps = np.ravel(miss.want - miss.got)
        worst = np.nanargmax(abs(gaps))
        last, last_gap, guess = neutral, gaps[worst], 1.1 * neutral + 1e-9
        for _ in range(SECANT_STEPS):
            predicted = _predicted(site.having(change(site.part, number(Fraction(guess)))), miss.trial, miss)
            gap = np.ravel(predicted - miss.got)[worst]
            if abs(gap) < 1e-7 * abs(gaps[worst]) or gap == last_gap:
                break
            if not math.isfinite(gap):
                guess = 0.9 * guess if neutral and guess * last > 0 else last / 4
                continue
            last, last_gap, guess = guess, gap, float(guess - gap * (guess - last) / (gap - last_gap))
            if not abs(guess) < 1e6:
                return None
        return guess if is_explained(miss, predicted) else None


def _predicted(mutant: Problem, trial: Trial, miss: Miss) -> np.ndarray:
    """What the function would give, for the result that `miss` is of."""
    moving = [each for each in mutant.inputs if miss.by and each.name == miss.by.name]
    return trial.part(mutant.truth(trial.case, moving, limits=False), next(iter(moving), None))


def is_explained(miss: Miss, predicted: np.ndarray) -> bool:
    """Whether what is left is rounding, and far less than there was to explain."""
    assert miss.got is not None
    allowed = np.minimum(NOTICED * (FLOOR + abs(miss.got)), np.nanmax(abs(miss.got - miss.want)) / 100)
    return predicted.shape == miss.got.shape and bool(np.all(abs(predicted - miss.got) <= allowed))


def _spellings(value: float, problem: Problem, sizes: Lengths) -> Iterator[Node]:
    """A constant may be a plain number, or go by the lengths of axes."""
    lengths = [size for size in problem.system.sizes if size.op == "name"]
    counts = [*lengths, mul(*lengths), *(m / n for m, n in permutations(lengths, 2)), *(n / (n - 1) for n in lengths)]
    counts += [*map(sqrt, counts), log(2), log(10)]
    options = [number(Fraction(value).limit_denominator(12)), *counts, *(1 / count for count in counts)]
    with precision(64):
        point = Point({size: ball(sizes[size]) for size in lengths})
        close = [option for option in options if math.isclose(point(option), value, rel_tol=1e-4, abs_tol=1e-14)]
    yield from close
    yield from (number(Decimal(f"{value:.{digits}g}")) for digits in range(1, 8))
