"""The range of each input: as wide as the assumptions, the formula and the function allow."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from derive.comparison.cases import Input
from derive.comparison.code import Code
from derive.comparison.problem import Problem
from derive.core.errors import DeriveError
from derive.core.kinds import Structure
from derive.read.conventions import FRACTIONS

DRAWS = 24
_STARTS = ((0, 1), (1, math.inf), (-math.inf, 0), (-math.inf, math.inf))


def narrowest(problem: Problem) -> Problem:
    """Ranges to start from. Most formulas have a value where every input lies between 0 and 1."""
    options = [tuple(_within(each, *ends) for each in problem.inputs) for ends in _STARTS]
    if any(body.find("determinant") for _, body in problem.system.definitions.values()):
        options.insert(1, tuple(map(_definite, problem.inputs)))
    best, most = problem, 0.0
    for option in (replace(problem, inputs=inputs) for inputs in options):
        if most < 1 and (share := _share(option)) > most:
            best, most = option, share
    if not most:
        raise DeriveError("the formula had no real value where it was tried; give its domain, as in x > 10")
    return best


def widened(problem: Problem, assumed: Sequence[Input], code: Code) -> Problem:
    """One end at a time, so that log(p/q) is not tried where both are negative."""
    share = _share(problem)
    least, is_refused = share if share == 1 else share / 2, _refuses(problem, code)
    for k, widest in enumerate(assumed):
        for end in _ends(widest):
            each = problem.inputs[k]
            low, high = min(each.low, end), max(each.high, end)
            if (low, high) != (each.low, each.high) and each.is_continuous:
                wider = _within(replace(each, low=low, high=high, setting=widest.setting), low, high)
                option = replace(problem, inputs=(*problem.inputs[:k], wider, *problem.inputs[k + 1 :]))
                if _share(option) >= least and (is_refused or not _refuses(option, code)):
                    problem = option
    return problem


def _ends(each: Input) -> list[float]:
    """Those to try, the furthest first. Unless assumed otherwise, a name such as τ or σ is of a positive number."""
    stems = {each.name, each.tensor.value.stem}
    is_fraction = each.setting and stems & FRACTIONS and each.high == math.inf
    is_positive = each.is_positive or (each.norm and each.norm.power == 1)
    lows = [each.low] if each.low > -math.inf else [0.0] if is_positive else [-math.inf, -1.0, 0.0]
    return [1.0 if is_fraction else each.high, *lows]


def _share(problem: Problem) -> float:
    """Of ordinary cases, how many have a value. A batch would need one in each row."""
    single = replace(problem, inputs=tuple(replace(each, shape=each.own_shape) for each in problem.inputs))
    return sum(map(single.has_value, single.draws(DRAWS))) / DRAWS


def _refuses(problem: Problem, code: Code) -> bool:
    """As PyTorch refuses a probability above 1."""
    return any(code.run(problem, case, np.float32).value is None for case in problem.draws(4))


def _within(each: Input, low: float, high: float) -> Input:
    """As far as the assumptions leave room."""
    low, high = max(each.low, low), min(each.high, high)
    if low >= high:
        return each
    is_outside = each.setting and not low < each.setting < high
    middle = (max(low, -2) + min(high, max(low, -2) + 2)) / 2
    return replace(each, low=low, high=high, setting=middle if is_outside else each.setting)


def _definite(each: Input) -> Input:
    is_square = len(each.shape) > 1 and each.shape[-1] == each.shape[-2] and not each.kind.structure
    return replace(each, kind=replace(each.kind, structure=(Structure.DEFINITE,))) if is_square else _within(each, 0, 1)
