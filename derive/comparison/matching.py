"""The inputs of a formula, matched by name to the parameters of a function."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from derive.api import for_code, parse
from derive.comparison.cases import Form, Input, Norm
from derive.comparison.problem import Problem, conditions
from derive.core.errors import DeriveError, did_you_mean
from derive.core.tree import Node, entries, indices_of, name_of, rational, tensor_of
from derive.read.conventions import HYPERPARAMETERS, POSITIVES
from derive.read.variables import is_entry_like, spelled_name
from derive.tensor.indexing import indexed
from derive.tensor.system import System

_SPELLINGS = {"eps": "epsilon", "lam": "lambda", "lamb": "lambda", "lambd": "lambda", "lmbda": "lambda"}
_UNSUPPORTED = ("call", "partial", "integral", "limit", "diff", "expectation", "expected", "probability")


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter] | None:
    """None for a built-in function that does not tell them."""
    try:
        found = inspect.signature(getattr(function, "forward", function)).parameters
    except ValueError:
        return None
    named = {name: p for name, p in found.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    return named if named or not found else None


def posed(function: Callable[..., Any], source: Any, assume: str | None) -> Problem:
    parameters = parameters_of(function)
    required = [name for name, p in (parameters or {}).items() if p.default is p.empty]
    words = tuple(name for name in parameters or () if len(name) > 1 and not is_entry_like(spelled_name(name)))
    formula = for_code(parse(source, assume, variables=words))
    system = _with_one_hot(_given(System(indexed(formula)), required), assume or "")
    if any(body.find(*_UNSUPPORTED) for _, body in system.definitions.values()):
        raise DeriveError("the formula has an unspecified function, a derivative or an integral; give its closed form")
    used = {*system.sources(tensor_of(system.subject))} - {*system.definitions, *system.sizes}
    declared = formula.subject.value.parameters if formula.subject.op == "name" else ()
    labels_last = sorted(system.written, key=system.labels.__contains__)
    tensors = [tensor for tensor in dict.fromkeys([*declared, *labels_last]) if tensor in used]
    if not tensors:
        raise DeriveError("the formula has no variable, so there is nothing to call the function with")
    if parameters is None:
        return Problem(
            formula, system, tuple(_input(str(tensor.value), tensor, system, None) for tensor in tensors), {}
        )
    names = {tensor: name for tensor in tensors if (name := _parameter_for(system.written[tensor], parameters))}
    counts = {name: size for size in system.sizes if size.op == "name" and (name := _parameter_for(size, parameters))}
    counts = {name: size for name, size in counts.items() if name not in names.values()}
    lacking = [tensor for tensor in tensors if tensor not in names]
    unused = [name for name in required if name not in (*names.values(), *counts)]
    if len(lacking) == len(unused) and (len(lacking) == 1 or set(lacking) <= set(declared)):
        names |= dict(zip(lacking, unused))
    elif lacking or unused:
        raise _mismatch([str(tensor.value) for tensor in lacking], unused, list(parameters))
    order = list(parameters)
    inputs = [_input(name, tensor, system, parameters[name]) for tensor, name in names.items()]
    return Problem(formula, system, tuple(sorted(inputs, key=lambda each: order.index(each.name))), counts)


def _given(system: System, required: Sequence[str]) -> System:
    """A parameter takes the place of a definition of its name. What the subject then does not need is left out."""
    subject, scope = tensor_of(system.subject), system.formula.scope
    keys = set(map(_key, required))
    given = [tensor for tensor in system.definitions if tensor != subject and _key(str(tensor.value)) in keys]
    definitions = dict(system.definitions[tensor] for tensor in system.needed(subject, beyond=given))
    return System(replace(system.formula, scope=replace(scope, definitions=definitions)))


def _with_one_hot(system: System, assume: str) -> System:
    """To a derivation, one-hot means only that the entries sum to 1. Code may rely on more."""
    scope, stems = system.formula.scope, re.findall(r"(\w+)\W+(?:is\s+)?one-?hot", assume)
    kinds = {name: replace(kind, is_whole=True) for name, kind in scope.kinds.items() if name.value.stem in stems}
    return System(replace(system.formula, scope=replace(scope, kinds={**scope.kinds, **kinds})))


def _key(name: str) -> str:
    """ŷ, y_hat and yhat are one name, and so are λ, lambda_ and lam."""
    text = str(replace(spelled_name(name.strip("_") or name), spelling=""))
    return _SPELLINGS.get(text, re.sub(r"[\W_]", "", text))


def _parameter_for(element: Node, parameters: Mapping[str, inspect.Parameter]) -> str | None:
    """It is named as the whole tensor is, or else as the entry x_i."""
    keys = [_key(str(replace(own, spelling=""))) for own in (tensor_of(element).value, name_of(element))]
    return next((name for key in keys for name in parameters if _key(name) == key), None)


def _mismatch(lacking: list[str], unused: list[str], parameters: list[str]) -> DeriveError:
    if not lacking:
        return DeriveError(f"the formula has no {' or '.join(unused)}, which the function needs; bind it with a lambda")
    name = lacking[0]
    advice = (
        f'name them alike, or give their order, as in "f({", ".join(lacking)}) = ..."'
        if len(lacking) == len(unused)
        else f'if it is a constant, define it, as in "{name} = 0.1; ..."; if it is a size, assume "x: {name}"'
    )
    return DeriveError(
        f"the formula has {', '.join(lacking)}, but the function takes only {', '.join(parameters) or 'nothing'}"
        + (did_you_mean(name, unused) or f"; {advice}")
    )


def _input(name: str, tensor: Node, system: System, parameter: inspect.Parameter | None) -> Input:
    scope, shape = system.formula.scope, system.shapes.get(tensor, ())
    allowed, classes = scope.range(system.written[tensor]), system.labels.get(tensor)
    default = parameter.default if parameter and type(parameter.default) in (int, float) else None
    setting = None if shape else default or HYPERPARAMETERS.get(_key(tensor.value.stem))
    return Input(
        name,
        tensor,
        shape,
        scope.kind(tensor),
        Form.INTEGERS if classes else Form.ARRAY,
        float(allowed.low),
        float(allowed.high),
        tuple(map(float, allowed.choices)),
        classes,
        _norm(tensor, system),
        setting if setting and math.isfinite(setting) and not (classes or allowed.choices) else None,
        ((setting or 0) > 0 or bool({name, tensor.value.stem} & POSITIVES)) and allowed.low == -math.inf,
    )


def _norm(tensor: Node, system: System) -> Norm | None:
    for test in conditions(system, [*system.written]):
        if test.op == "==" and tensor in map(tensor_of, entries(test)):
            total = test.args[0].args[0] if test.args[0].op == "sqrt" else test.args[0]
            if total.op == "sum" and rational(test.args[1]) == 1:
                term, k = total.args[:2]
                element, power = (term.args[0], rational(term.args[1])) if term.op == "pow" else (term, 1)
                if k in indices_of(element) and power in (1, 2):
                    return Norm(indices_of(element).index(k) - len(indices_of(element)), int(power))
            if not system.formula.scope.range(system.written[tensor]).choices:
                raise DeriveError(
                    f"no inputs can be drawn that meet {system.formula.text_of(test)}; "
                    r"an equation may be a sum such as \sum_i t_i = 1, or a norm such as \|w\| = 1"
                )
    return None
