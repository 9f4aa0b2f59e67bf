"""The function under test."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from derive.comparison.cases import Case, Form, Input
from derive.comparison.libraries import Library
from derive.comparison.matching import parameters_of
from derive.comparison.problem import Problem
from derive.core.errors import DeriveError


class Outcome(NamedTuple):
    """`error` is what the call or its backward pass raised. An overflow in Python's own floats counts as NaN."""

    value: np.ndarray | None
    slopes: Mapping[str, np.ndarray] = {}
    error: Exception | None = None


@dataclass(frozen=True)
class Code:
    function: Callable[..., Any] = field(repr=False)
    library: Library

    @cached_property
    def _parameters(self) -> Mapping[str, Any] | None:
        return parameters_of(self.function)

    def moving(self, problem: Problem, case: Case) -> list[Input]:
        return problem.moving(case) if self.library.has_gradients else []

    def run(self, problem: Problem, case: Case, dtype: type, moving: Sequence[Input] = ()) -> Outcome:
        arguments = arguments_of(problem, case, dtype)
        value, shape = None, problem.shape(case)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                result, gradients = self.library.run(self._call, arguments, [each.name for each in moving], dtype)
                value = result.astype(float)
                if not is_like(value.shape, shape):
                    return Outcome(value)
                value = value.reshape(shape)
                return Outcome(value, gradients(case.upstream(shape).reshape(result.shape)))
            except DeriveError:
                raise
            except Exception as error:  # the user's code may raise anything
                is_nan = isinstance(error, ArithmeticError) or "math domain" in str(error)
                return Outcome(np.full(shape, np.nan) if is_nan else value, {}, error)

    def _call(self, arguments: Mapping[str, Any]) -> Any:
        if self._parameters is None:
            return self.function(*arguments.values())
        by_place = {name: p.default for name, p in self._parameters.items() if p.kind is p.POSITIONAL_ONLY}
        named = {name: value for name, value in arguments.items() if name not in by_place}
        return self.function(*(arguments.get(name, default) for name, default in by_place.items()), **named)


def arguments_of(problem: Problem, case: Case, dtype: type) -> dict[str, Any]:
    types = {Form.ARRAY: dtype, Form.INTEGERS: np.int64, Form.BOOLEANS: bool}
    arguments: dict[str, Any] = {}
    for each in problem.inputs:
        values = case.values[each.name]
        arguments[each.name] = float(values) if each.form is Form.NUMBER else values.astype(types[each.form])
    return arguments | {name: case.sizes[size] for name, size in problem.counts.items()}


def is_like(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """But for axes of length 1, which keepdim leaves."""
    return [length for length in shape if length != 1] == [length for length in other if length != 1]
