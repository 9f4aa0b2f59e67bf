"""The search for accurate code: for a formula as a whole, case by case, or part by part."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from derive.calculus.switches import resolved
from derive.codegen.accuracy import AccuracyCheck, measure
from derive.codegen.algebra import Strategy
from derive.codegen.alternatives import Alternatives, Budget, Scheme, bits
from derive.codegen.forms import Form, substitute
from derive.codegen.guided import guided_forms, truth_of
from derive.codegen.local import direct, local_forms
from derive.codegen.merge import Merger
from derive.codegen.program import Builder
from derive.core.functions import SWITCHES, as_cases
from derive.core.tree import COMPARISONS, TRUE, Node, apply, both, branches, cases, free_names, negation, number

FEW_GUIDES, MANY_GUIDES, MAX_SPLITS = 3, 14, 16
FORMS, PART_FORMS = 700, 25  # the budget in all, and to find the true values of one part

Signs = Mapping[Node, frozenset[int]]  # that each difference may still have
_ANY = frozenset((-1, 0, 1))


@dataclass
class FormSearch:
    """`shared` marks code that runs anyway. `forms` holds those of each formula, and outlives a change of `check`."""

    builder: Builder
    check: AccuracyCheck
    shared: int
    budget: Budget
    forms: dict[Node, dict[Form, None]] = field(default_factory=dict)
    divided: set[Node] = field(default_factory=set)

    def price(self, code: Node) -> float:
        return self.builder.cost(code, free=self.shared)

    def rank(self, scheme: Scheme) -> tuple[int, int, int, float]:
        doubles = scheme.missed & bits(~self.check.sample.single)
        return doubles.bit_count(), bool(scheme.missed), scheme.level, self.price(scheme.code)

    def solve(self, formula: Node) -> Scheme:
        return self._solve(formula, self.check.defined, {}, [])

    def _solve(self, formula: Node, inside: np.ndarray, known: Signs, splits: list[Node]) -> Scheme:
        """Code for the points `inside`. A label or a switch is split on unless one form does for both sides."""
        alternatives = self._alternatives(formula, inside)
        whole = alternatives.best(FEW_GUIDES)
        may_split = len(splits) < MAX_SPLITS and self.budget.has_effort()
        if not (test := may_split and self._split(formula, known)):
            if (whole.missed or whole.level or len(whole.regimes) > 3) and self._add_parts(formula, inside):
                whole = alternatives.best(0)
            could_improve = whole.missed or whole.level or whole.waived
            return alternatives.best(MANY_GUIDES) if could_improve and self.budget.has_effort() else whole
        if (whole.missed, whole.level, len(whole.regimes)) == (0, 0, 1):
            return whole
        splits.append(test)
        code = self.builder.lower(direct(test))
        holds = self.check.holds(code)

        def solved(side: Node, points: np.ndarray) -> Scheme:
            signs = _learning(side, known)
            return self._solve(self._assuming(formula, side, signs), inside & points, signs, splits)

        then, otherwise = solved(test, holds), solved(negation(test), ~holds)
        regimes = [(test if inner == TRUE else both(test, inner), form) for inner, form in then.regimes]
        split = Scheme(
            Merger(self.builder, code)(then.code, otherwise.code),
            [*regimes, *otherwise.regimes],
            then.missed | otherwise.missed,
            max(then.level, otherwise.level),
        )
        return min(whole, split, key=self.rank)

    def _alternatives(self, formula: Node, inside: np.ndarray) -> Alternatives:
        if formula not in self.forms:
            forms = list(local_forms(formula))
            # An ordinary point on each side of zero may show a cheaper form than the author's.
            table = self.check.sample.table
            ordinary = inside & (abs(table) < 8).all(axis=0)
            for side in table[0] > 1.5, table[0] < -1.5:
                for row in np.flatnonzero(ordinary & side)[:1]:
                    forms += guided_forms(formula, self.check.point(row), Strategy.SPLIT)
            self.forms[formula] = dict.fromkeys(forms)
        return Alternatives(
            formula, self.forms[formula], bits(inside), self.check, self.builder, self.price, self.budget
        )

    def _add_parts(self, formula: Node, inside: np.ndarray) -> bool:
        """Add the form in which each argument is accurate by itself. Gives whether it is new."""
        if formula in self.divided or not formula.args or formula.op == "cases" or not self.budget.allows(FORMS / 3):
            return False
        self.divided.add(formula)
        self.forms[formula][Form(formula.map(lambda part: self._part(part, inside)), "each part by itself")] = None
        return True

    def _part(self, part: Node, inside: np.ndarray) -> Node:
        if not (free_names(part) and part.find("add", "log", "div", "pow")) or not self.budget.allows(FORMS / 3):
            return direct(part)
        self.budget.left -= PART_FORMS
        space, sample = self.check.space, self.check.sample[inside]
        own = AccuracyCheck(space, measure(truth_of(part), space, sample.table, sample.single))
        scheme = replace(self, check=own).solve(part)
        node = cases(*((form.node, test) for test, form in scheme.regimes))
        node = node if len(scheme.regimes) > 1 else node.args[0]
        self.builder.adopt(node, scheme.code)
        return node

    def _split(self, formula: Node, known: Signs) -> Node | None:
        for name in free_names(formula):
            for choice in self.check.space.ranges[name].choices:
                if name - choice not in known:
                    return apply("==", name, choice)
        conditions = (condition for switch in formula.find(*SWITCHES) for _, condition in branches(as_cases(switch)))
        tests = (test for condition in conditions for test in condition.find(*COMPARISONS))
        return next((test for test in tests if _decide(test, known) is None), None)

    def _assuming(self, formula: Node, test: Node, known: Signs) -> Node:
        name, allowed = test.args[0], self.check.space.ranges.get(test.args[0])
        if allowed and allowed.choices:
            left = [number(choice) for choice in allowed.choices if 0 in known.get(name - choice, _ANY)]
            if test.op == "==" or len(left) == 1:
                formula = substitute(formula, {name: test.args[1] if test.op == "==" else left[0]})
        return resolved(formula, lambda condition: _decide(condition, known))


def _learning(test: Node, known: Signs) -> Signs:
    gap = test.args[0] - test.args[1]
    return {**known, gap: known.get(gap, _ANY).intersection(COMPARISONS[test.op])}


def _decide(test: Node, known: Signs) -> bool | None:
    if test.op not in COMPARISONS:
        parts, decisive = [_decide(part, known) for part in test.args], test.op == "or"
        if decisive in parts:
            return decisive
        return None if None in parts else not decisive
    outcomes = {sign in COMPARISONS[test.op] for sign in known.get(test.args[0] - test.args[1], _ANY)}
    return None if len(outcomes) > 1 else all(outcomes)
