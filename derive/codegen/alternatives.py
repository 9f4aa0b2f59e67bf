"""The forms of one formula. A point at which every one of them fails suggests the next to try."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, islice

import numpy as np
from flint import arb

from derive.codegen.accuracy import TOLERANCES, AccuracyCheck, Tolerance
from derive.codegen.algebra import MAX_SIZE, Strategy
from derive.codegen.approximate import leading_terms, series
from derive.codegen.forms import Form, substitute
from derive.codegen.guided import guided_forms
from derive.codegen.local import direct
from derive.codegen.merge import Merger
from derive.codegen.program import Builder
from derive.codegen.regimes import Regime, conditions, infer_regimes
from derive.core.effort import Allowance, spend
from derive.core.tree import TRUE, Node, apply, both, number

MAX_BATCHES, MAX_TESTS = 24, 600
THOROUGH, STRICT = TOLERANCES[:2]


def bits(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


@dataclass(frozen=True)
class Scheme:
    code: Node
    regimes: Sequence[Regime]
    missed: int = 0  # points
    level: int = 0  # of the first of `TOLERANCES` that it meets
    waived: int = 0  # points that it leaves to the slow path


@dataclass
class Budget:
    """Roughly, how many more forms may be tried. Counting work, not seconds, keeps a build deterministic."""

    left: float
    effort: Allowance
    reserve: float  # of the effort, that is not for trying forms

    def has_effort(self) -> bool:
        return self.effort.left > self.reserve

    def allows(self, forms: float) -> bool:
        return self.left > forms and self.has_effort()


def suggestions(formula: Node, at: Mapping[Node, arb]) -> Iterator[list[Form]]:
    """Forms that may do well `at` a point, in batches: identities and leading terms first, and then polynomials."""
    plainly = [form for strategy in Strategy for form in guided_forms(formula, at, strategy)]
    carefully = [form for strategy in Strategy for form in guided_forms(formula, at, strategy, careful=True)]
    bases = list(dict.fromkeys([direct(formula), *(form.node for form in plainly)]))
    ends = {name: number(int(float(value))) for name, value in at.items() if float(value) in (0, 1)}
    limits = [
        Form(direct(substitute(formula, {name: end})), "the limit", apply("==", name, end))
        for name, end in ends.items()
    ]
    bases = [base for base in bases if base.size <= MAX_SIZE]
    yield [*plainly, *carefully, *limits, *(form for base in bases[:3] for form in leading_terms(base, at))]
    for base in bases:
        yield from series(base, at)


@dataclass
class Alternatives:
    """`forms` is added to in place. `price` is the cost of some code."""

    formula: Node
    forms: dict[Form, None]
    points: int
    check: AccuracyCheck
    builder: Builder
    price: Callable[[Node], float]
    budget: Budget

    def __post_init__(self) -> None:
        self._tried = 0
        self._holds = cache(lambda test: bits(self.check.holds(self.builder.lower(test))))
        self._failures = cache(self._failures_of)
        self._code = cache(self._code_of)
        self._cost = cache(lambda regimes: self.price(self._code(regimes)))

    def best(self, guides: int) -> Scheme:
        """Meet the strictest tolerance that can be met. Failing all, give up float32, then as few points as may be."""
        guides -= self._explore(self._unsolved(), guides, thoroughly=False)
        for level in range(len(TOLERANCES)):
            if level == 1 and not self.budget.has_effort():
                continue
            scheme = self._regimes(level, self.points)
            while scheme.missed and self._explore(scheme.missed, min(guides, 2), thoroughly=True):
                scheme, guides = self._regimes(level, self.points), guides - 2
            if not scheme.missed:
                return scheme
        singles = self.points & bits(self.check.sample.single)
        if not scheme.missed & ~singles or not self.budget.has_effort():
            return scheme
        doubles = self._regimes(scheme.level, self.points & ~singles)
        better = doubles.missed.bit_count() < (scheme.missed & ~singles).bit_count()
        return replace(doubles, missed=doubles.missed | singles) if better else scheme

    def _failures_of(self, form: Form, tolerance: Tolerance) -> int:
        inaccurate = bits(self.check.failures(self.builder.lower(form.node), tolerance))
        return (inaccurate | ~self._holds(form.needs)) & self.points

    def _code_of(self, regimes: tuple[Regime, ...]) -> Node:
        (test, form), others = regimes[0], regimes[1:]
        code = self.builder.lower(form.node)
        return Merger(self.builder, self.builder.lower(test))(code, self._code(others)) if others else code

    def _unsolved(self) -> int:
        points = self.points
        for form in self.forms:
            points &= self._failures(form, THOROUGH)
        return points

    def _explore(self, points: int, guides: int, thoroughly: bool) -> int:
        """Take guides from `points` until each point has a form that suits it. Gives the number taken."""
        taken = 0
        while (points := points & ~self._tried) and taken < guides and self.budget.allows(0):
            rows = [row for row in range(points.bit_length()) if points >> row & 1]
            row = rows[taken % 2 * len(rows) // 2]
            taken, self._tried = taken + 1, self._tried | 1 << row
            self.budget.left -= 4
            for batch in islice(suggestions(self.formula, self.check.point(row)), MAX_BATCHES):
                new = [form for form in dict.fromkeys(batch) if form not in self.forms]
                self.forms.update(dict.fromkeys(new))
                self.budget.left -= 1 + sum(1 + self.price(self.builder.lower(form.node)) // 200 for form in new)
                for form in new:
                    points &= self._failures(form, THOROUGH)
                if (not thoroughly and not points >> row & 1) or not self.budget.has_effort():
                    break
        return taken

    def _regimes(self, level: int, points: int) -> Scheme:
        # What no form can do thoroughly must not cost the other points their chance.
        waived = self._unsolved() if level == 0 else 0
        failures: dict[Form, int] = {}
        for form in sorted(self.forms, key=lambda form: self._cost(((TRUE, form),))):
            bad = (self._failures(form, TOLERANCES[level]) & ~waived | self._failures(form, STRICT) & waived) & points
            rivals = (other for other in failures if other.needs in (TRUE, form.needs))
            if sum(not failures[other] & ~bad for other in rivals) < 2:  # the second best may merge better
                failures[form] = bad
        regimes, missed = infer_regimes(failures, cache(lambda: self._tests(failures)), points, self._cost)
        return Scheme(self._code(regimes), regimes, missed, level, waived)

    def _tests(self, forms: Iterable[Form]) -> dict[Node, int]:
        """Single conditions, the cheapest first; then that several exponents of a form are negative."""
        exact = [form.node for form in forms if form.needs == TRUE]
        parts = dict.fromkeys(part for node in exact for part in node.walk())
        single: dict[Node, None] = {}
        for part in parts:
            if len(single) < MAX_TESTS:
                single |= dict.fromkeys(conditions(part))
        spend(len(single))
        tests = sorted(single, key=lambda test: self.price(self.builder.lower(test)))
        for node in exact:
            falling = [apply("<=", *part.args, 0) for part in node.find("exp")][:4]
            tests += [both(*some) for count in (2, 3, 4) for some in combinations(falling, count)]
        return {test: self._holds(test) for test in [*tests, *(form.needs for form in forms if form.needs != TRUE)]}
