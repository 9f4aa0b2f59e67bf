"""A function of one variable beside its derivative, or its Taylor polynomial, as numbers for page/plot.js."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from derive.catalog.functions import FUNCTIONS
from derive.core.curves import curve
from derive.core.effort import allowance
from derive.core.errors import MAX_EFFORT
from derive.core.scope import Range
from derive.core.tree import BINDERS, Node
from derive.read.question import question_in
from derive.read.variables import variable_name
from derive.records import Derivation, Formula
from derive.tensor.indexing import has_tensors
from derive.web.question import Question
from derive.web.view import Data
from derive.write import latex

REACH, POINTS, MOST_SLIDERS = 5.0, 201, 8
LARGEST = 1e100  # that is drawn


class Slider(NamedTuple):
    low: float
    high: float
    step: float
    start: float


def plot(question: Question, values: Sequence[float] = ()) -> Data | None:
    """None where there is nothing to draw. `values` are those of the sliders; the span stays as it is without them."""
    answer = question.answer
    if not isinstance(answer, Derivation) or question.verb not in ("diff", "taylor"):
        return None
    function, other = answer.formula, answer.answer
    x, scope = _variable(question, function), function.scope
    if not x or has_tensors(function, [x.value]) or x not in (inputs := scope.inputs(function.subject)):
        return None
    names = [name for name in dict.fromkeys([*inputs, *other.scope.inputs(other.subject)]) if name != x]
    if len(names) > MOST_SLIDERS or other.scope.inline(other.subject).find("call", *BINDERS):
        return None
    defaults = FUNCTIONS[question.function_name].defaults if question.function_name else {}
    with allowance(MAX_EFFORT):
        for usual in 1.0, 0.5, 2.0:
            sliders = [_slider(scope.range(name), defaults.get(str(name.value), usual)) for name in names]
            starts = {name: slider.start for name, slider in zip(names, sliders)}
            if places := _places(function, x, starts):
                break
        else:
            return None
        given = starts | dict(zip(names, values))
        curves = [curve(own.subject, own.scope, x, places, given) for own in (function, other)]
        tex = [latex.inline(node, function.notation) for node in (x, *_labels(question, answer), *names)]
        return {
            "x": {"tex": tex[0], "values": places},
            "curves": [{"tex": label, "values": list(map(_number, ys))} for label, ys in zip(tex[1:], curves)],
            "range": _range(curves[:1] if question.verb == "taylor" else curves),
            "sliders": [{"tex": label, **slider._asdict()} for label, slider in zip(tex[3:], sliders)],
        }
    return None


def _variable(question: Question, function: Formula) -> Node | None:
    """A mixed derivative has none."""
    named = [Node("name", value=variable_name(name)) for name in question.variables]
    parameters = function.subject.value.parameters if function.subject.op == "name" else ()
    variables = {*(named or question_in(question.formula)[1] or parameters or function.scope.inputs(function.subject))}
    return variables.pop() if len(variables) == 1 else None


def _labels(question: Question, answer: Derivation) -> tuple[Node, Node]:
    """Taylor's theorem has its f(x) on the left."""
    return answer.formula.subject, answer.steps[-1].node if question.verb == "taylor" else answer.left


def _span(allowed: Range) -> tuple[float, float]:
    low = allowed.low if math.isfinite(allowed.low) else min(-REACH, allowed.high - REACH)
    return float(low), float(allowed.high if math.isfinite(allowed.high) else max(REACH, low + REACH))


def _slider(allowed: Range, usual: float) -> Slider:
    """An end that was assumed may not belong to the range, so the slider stops a step short of it."""
    if choices := sorted(map(float, allowed.choices)):
        return Slider(choices[0], choices[-1], (choices[-1] - choices[0]) / max(len(choices) - 1, 1) or 1, choices[-1])
    low, high = _span(allowed)
    step = 10.0 ** math.floor(math.log10((high - low) / 101 or 1))
    start = usual if low < usual < high else (low + high) / 2
    return Slider(low + step * (low == allowed.low), high - step * (high == allowed.high), step, start)


def _places(function: Formula, x: Node, others: dict[Node, float]) -> list[float]:
    """Across the part of the span in which the function has values."""

    def spread(low: float, high: float, count: int) -> list[float]:
        return [float(f"{low + (high - low) * k / (count - 1):.12g}") for k in range(count)]

    coarse = spread(*_span(function.scope.range(x)), 51)
    values = curve(function.subject, function.scope, x, coarse, others)
    if not (found := [k for k, value in enumerate(values) if math.isfinite(value)]):
        return []
    low, high = coarse[max(found[0] - 1, 0)], coarse[min(found[-1] + 1, len(coarse) - 1)]
    return spread(low, high, POINTS) if low < high else []


def _range(curves: list[list[float]]) -> tuple[float, float]:
    """Of the y axis. The values near a pole are left out, or they would flatten the rest."""
    ends = []
    for values in filter(None, (sorted(y for y in values if abs(y) < LARGEST) for values in curves)):
        low, high = values[len(values) // 8], values[-1 - len(values) // 8]
        ends += [max(values[0], low - (high - low or math.inf)), min(values[-1], high + (high - low or math.inf))]
    low, high = min(ends, default=0), max(ends, default=0)
    return (low, high) if high - low > 1e-9 * abs(high) else (low - 1 - abs(low), high + 1 + abs(high))


def _number(value: float) -> float | None:
    return float(f"{value:.6g}") if abs(value) < LARGEST else None
