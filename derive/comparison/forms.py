"""How a function takes its inputs: as batches, plain arrays, Python numbers or integers. It is found by trying."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, islice, product

import numpy as np

from derive.comparison.balls import ROWS
from derive.comparison.cases import Case, Form, Input
from derive.comparison.code import Code, Outcome, is_like
from derive.comparison.problem import EQUAL, UNEQUAL, Problem
from derive.core.errors import DeriveError

MOST_FORMS = 120
_PRECISIONS = ((np.float64, np.float32), (np.float32,))  # a layer with weights takes only the second


def formed(problem: Problem, code: Code) -> Problem:
    """In the likeliest forms in which the function gives the right shape; or else in which it gives anything."""
    fallbacks, errors = [], dict[type, Exception | None]()
    for precisions, inputs, cycle in product(_PRECISIONS, islice(_choices(problem), MOST_FORMS), (UNEQUAL, EQUAL)):
        option = replace(problem, inputs=inputs, precisions=precisions)
        case = next(option.draws(1, cycle))
        outcome = code.run(option, case, precisions[0], code.moving(option, case))
        if outcome.value is None:
            errors.setdefault(precisions[0], outcome.error)
            continue
        option = _reduced(option, case, outcome.value)
        if is_like(outcome.value.shape, option.shape(case)) and not outcome.error:
            return _with_numbers(option, code, case, outcome)
        fallbacks.append(option)
    if fallbacks:
        return fallbacks[0]
    error = errors[np.float32]
    raise DeriveError(f"the function could not be called with {code.library.name} arrays: {error!r}") from error


def _with_numbers(problem: Problem, code: Code, case: Case, outcome: Outcome) -> Problem:
    """PyTorch lets math.sqrt(d) take a tensor, and drops its gradient. Such a d is meant to be a Python number."""
    for k, each in enumerate(problem.inputs):
        if code.library.name == "torch" and not each.shape and outcome.slopes.get(each.name) == 0:
            inputs = (*problem.inputs[:k], replace(each, form=Form.NUMBER), *problem.inputs[k + 1 :])
            if not code.run(option := replace(problem, inputs=inputs), case, problem.precisions[0]).error:
                problem = option
    return problem


def _choices(problem: Problem) -> Iterator[tuple[Input, ...]]:
    """Those that depart least from the likeliest come first."""
    options = [_forms(each, problem.is_elementwise) for each in problem.inputs]
    yield tuple(forms[0] for forms in options)
    yield problem.inputs  # with no batch, for a function that has an `if`
    for departures in range(1, sum(map(len, options))):
        for moved in combinations_with_replacement(reversed(range(len(options))), departures):
            if all(moved.count(k) < len(forms) for k, forms in enumerate(options)):
                yield tuple(forms[moved.count(k)] for k, forms in enumerate(options))


def _forms(each: Input, is_elementwise: bool) -> list[Input]:
    batched = replace(each, shape=(ROWS, *each.shape))
    likeliest, other = (batched, each) if is_elementwise else (each, batched)
    forms = []
    if not each.is_continuous and not each.classes:
        forms += [Form.INTEGERS, Form.BOOLEANS] if set(each.choices) == {0, 1} else [Form.INTEGERS]
    numbers = [replace(each, form=Form.NUMBER)] if not (each.shape or each.classes) else []
    return [likeliest, *(replace(likeliest, form=form) for form in forms), *numbers, other]


def _reduced(problem: Problem, case: Case, result: np.ndarray) -> Problem:
    """A formula for one example leaves open whether a batch is averaged or summed."""
    is_scalar = not problem.shape(case)[1:]
    if not (problem.is_batched and is_scalar and result.size == 1):
        return problem
    options = (replace(problem, reduction=reduction) for reduction in ("mean", "sum"))
    return min(options, key=lambda option: abs(option.truth(case).value - result.sum()))
