"""The steps of a generated function, found by calling it on stand-ins for arrays.

A step is element-wise, or reduces the last axis.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

import numpy as np

Instruction = tuple[str, str, list[str]]  # result, operation, operands
Rules = Mapping[str, Callable[..., Any]]  # what takes the place of an operation


@dataclass
class Trace:
    """Each distinct constant and operation has a name, so shared work is done once. Operations have NumPy's names."""

    rules: Rules = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    steps: dict[tuple[str, ...], str] = field(default_factory=dict)

    def name(self, operand: Any) -> str:
        if isinstance(operand, Tracer):
            return operand.name
        return self.constants.setdefault(repr(float(operand)), f"_c{len(self.constants)}")

    def numbers(self) -> dict[str, float]:
        return {name: float(number) for number, name in self.constants.items()}

    def apply(self, operation: str, *operands: Any) -> Any:
        return self.rules[operation](*operands) if operation in self.rules else self.step(operation, *operands)

    def step(self, operation: str, *operands: Any) -> Tracer:
        name = self.steps.setdefault((operation, *map(self.name, operands)), f"_{len(self.steps)}")
        return Tracer(self, name, is_step=True)

    def outputs(self, result: Any) -> list[str]:
        """For each part of a function's `result`, a step of its own that makes it."""
        names: list[str] = []
        for value in result if isinstance(result, tuple) else [result]:
            while not (isinstance(value, Tracer) and value.is_step) or value.name in names:
                value = self.step("positive", value)  # a copy
            names.append(value.name)
        return names

    def leading_to(self, results: Collection[str]) -> list[Instruction]:
        needed, found = set(results), []
        for (operation, *operands), name in reversed(self.steps.items()):
            if name in needed:
                needed.update(operands)
                found.append((name, operation, operands))
        return found[::-1]


@dataclass(eq=False)
class Tracer(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for an array, and notes what is done to it. A test that is known already leaves no step."""

    trace: Trace
    name: str
    is_step: bool = False

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise NotImplementedError("a special function cannot be traced")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:  # type: ignore[override]
        if ufunc in (np.bitwise_and, np.bitwise_or):
            for known, other in operands, operands[::-1]:
                if not isinstance(known, Tracer):
                    return other if bool(known) == (ufunc is np.bitwise_and) else known
        return self.trace.apply(ufunc.__name__, *operands)

    def __array_function__(self, function: Any, types: Any, operands: tuple[Any, ...], options: Any) -> Any:
        if function is np.full_like:
            return operands[1]
        if function is np.nan_to_num:
            return self.trace.apply("nan_to_num", *operands)
        if function is not np.where:
            raise NotImplementedError(f"{function.__name__} cannot be traced")
        test, *choices = operands
        return self.trace.step("where", *operands) if isinstance(test, Tracer) else choices[not test]

    def max(self, axis: Literal[-1]) -> Tracer:
        return self.trace.step("max", self)

    def sum(self, axis: Literal[-1]) -> Tracer:
        return self.trace.step("sum", self)

    def __getitem__(self, place: Any) -> Tracer:
        """What a reduction left of a row is spread along the row again."""
        if place != (..., None):
            raise NotImplementedError("a second axis cannot be traced")
        return self

    def __getattr__(self, name: str) -> NoReturn:
        raise (AttributeError if name.startswith("__") else NotImplementedError)(f"{name} cannot be traced")
