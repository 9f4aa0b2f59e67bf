"""A formula and its derivatives as a module that stands alone, for NumPy, PyTorch or JAX."""

import builtins
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, islice
from typing import Any

from derive.api import diff, guarded
from derive.codegen import wrappers
from derive.codegen.accuracy import ULPS
from derive.codegen.build import arguments_of, describe, guarded_program
from derive.codegen.goal import Goal
from derive.codegen.points import REACH
from derive.codegen.program import Builder, Program
from derive.codegen.stable import EFFORT
from derive.codegen.standalone import Standalone, standalone
from derive.codegen.targets import JAX, NUMPY, TORCH, Target, definition, docstring, identifiers
from derive.core.effort import allowance
from derive.core.errors import MAX_ORDER, DeriveError, did_you_mean
from derive.core.progress import progress
from derive.core.tree import ZERO, Node
from derive.records import Formula

_TARGETS = {  # each with its wrapper, and what that imports
    "numpy": (NUMPY, wrappers.NUMPY, []),
    "torch": (TORCH, wrappers.TORCH, ["import functools"]),
    "jax": (JAX, wrappers.JAX, ["import functools", "from jax.custom_derivatives import SymbolicZero"]),
}
_RESERVED = ("functools", "SymbolicZero")
_SPARE = {2: 450_000, 3: 60_000}  # the effort for all derivatives of each order, where no order is asked for
LEAST_EFFORT = 130_000  # that a search needs to get anywhere
MAX_DERIVATIVES = 1000

_ADVICE = "narrow the inputs with --assume, accept the error with --inexact, or use numeric.lambdify"
_UNDERIVED = """\
def _underived(*inputs):
    raise NotImplementedError("this derivative is not in the module; ask `derive code` for its order with --order")"""

By = tuple[int, ...]  # a derivative, by the places of its variables among the inputs, in order


@dataclass(frozen=True)
class _Derivative:
    name: str
    formula: Formula
    made: Standalone
    program: Program
    refused: bool

    def source(self, target: Target, arguments: Sequence[str]) -> str:
        if self.refused:
            message = f"this derivative has no accurate code: {self.made.fault}; {_ADVICE}"
            return definition(self.name, ["*inputs"], "", [f"raise NotImplementedError({message!r})"])
        return target.function(self.program, self.name, arguments, "\n".join([describe(self.formula), *self._notes()]))

    def _notes(self) -> Iterator[str]:
        made = self.made
        if made.fault:
            yield f"It is not accurate: {made.fault}."
        elif made.excess > 1:
            yield f"Its error was up to {ULPS * made.excess:.2g} ulp times its condition number."
        if made.excluded:
            yield f"It gives NaN where {self.formula.text_of(made.excluded)}, since it could be wrong there."
        if made.reach:
            single, double = (f"{1 / size:g} to {size:g}" for size in REACH)
            yield f"A step can leave the range of floats for sizes outside {double}, or in float32 {single}."


@dataclass
class Kernels:
    """The code for a formula and for its derivatives. Equal derivatives share theirs."""

    formula: Formula
    inputs: tuple[Node, ...]
    moving: list[int]
    inexact: bool
    found: dict[By, _Derivative] = field(default_factory=dict)

    def make(self, order: int, spare: Mapping[int, float]) -> None:
        """Those up to `order`; and of each higher order in `spare`, as many as that much effort allows."""
        if math.comb(len(self.moving) + order, order) > MAX_DERIVATIVES:
            raise DeriveError(f"there are too many derivatives of order {order}; name one variable with --wrt")
        wanted: list[By] = []
        for each in (*range(order + 1), *spare):
            of_order = islice(combinations_with_replacement(self.moving, each), MAX_DERIVATIVES)
            wanted += sorted(of_order, key=lambda by: len(set(by)))
        left = dict(spare)
        share = 0.9 if len(self.moving) == 1 else 0.4  # of what is left, for one search
        for by in progress(wanted, "derivatives"):
            if len(by) <= order:
                self.found[by] = self._kernel(by)
                self._require_one(by)
            elif left[len(by)] > 0:
                with allowance(left[len(by)]) as allowed, suppress(DeriveError):
                    if not (kernel := self._kernel(by, max(left[len(by)] * share, LEAST_EFFORT))).refused:
                        self.found[by] = kernel
                left[len(by)] = allowed.left

    def _require_one(self, by: By) -> None:
        """A module is of no use without the value, or without any first derivative."""
        needed = [self.found.get((k,)) for k in self.moving] if by else [self.found[by]]
        if all(kernel and kernel.refused for kernel in needed):
            what, fault = "its derivative" if by else "the formula", self.found[by].made.fault
            raise DeriveError(f"{what} has no accurate code without a slow path: {fault}; {_ADVICE}")

    def _kernel(self, by: By, effort: float = EFFORT) -> _Derivative:
        variables = [self.inputs[k] for k in by]
        formula = diff(self.formula, variables).answer if by else self.formula
        goal, builder = Goal.of(formula), Builder()
        for kernel in self.found.values():
            if kernel.made.found.goal.formula == goal.formula == ZERO:
                return kernel
        made = standalone(goal, builder, effort)
        wanted = "_".join(["slope", *(str(name.value) for name in variables)]) if by else "value"
        (name,) = identifiers([wanted], [kernel.name[1:] for kernel in self.found.values()])
        program = guarded_program(builder, self.inputs, [made.found.code], [formula])
        return _Derivative(f"_{name}", formula, made, program, bool(made.fault) and not self.inexact)

    def slopes(self, by: By) -> list[str]:
        """The name of the kernel for the derivative of `by` by each input."""
        kernel, names = self.found[by], []
        for k in range(len(self.inputs)):
            slope = kernel if kernel.formula.subject == ZERO else self.found.get(tuple(sorted([*by, k])))
            name = slope.name if slope else "_underived"
            names.append(name if k in self.moving else "None")
        return names


@guarded
def module(
    formula: Formula, target: str = "numpy", wrt: Any = None, order: int | None = None, inexact: bool = False
) -> str:
    """Source with the function and its derivative by `wrt`; by default, by every input that is not a label.

    Autograd finds derivatives up to `order`; by default, the second and third too where they are quick to make.
    Code that gives wrong results at ordinary points is refused, unless it may be `inexact`.
    """
    if target not in _TARGETS:
        raise DeriveError(f"the target is one of {', '.join(_TARGETS)}, not {target!r}{did_you_mean(target, _TARGETS)}")
    if order is not None and not 1 <= order <= MAX_ORDER:
        raise DeriveError(f"the order of a derivative is a whole number from 1 to {MAX_ORDER}, not {order}")
    return source(find_kernels(formula, wrt, 1 if target == "numpy" else order, inexact), target)


def find_kernels(formula: Formula, wrt: Any, order: int | None, inexact: bool) -> Kernels:
    kernels = Kernels(formula, *_inputs(formula, wrt), inexact)
    kernels.make(order or 1, {} if order else _SPARE)
    return kernels


def _inputs(formula: Formula, wrt: Any) -> tuple[tuple[Node, ...], list[int]]:
    """The function's arguments, and the places of those that get a gradient."""
    subject, scope = formula.subject, formula.scope
    declared = subject.value.parameters if subject.op == "name" else ()
    inputs = tuple(dict.fromkeys([*declared, *scope.inputs(subject)]))
    if not inputs:
        raise DeriveError("the formula has no variable, so there is no function to write")
    if wrt is None:
        return inputs, [k for k, name in enumerate(inputs) if not scope.range(name).choices]
    (variable,) = arguments_of([wrt])
    if variable not in inputs:
        listed = ", ".join(str(name.value) for name in inputs)
        raise DeriveError(f"{variable.value} is not one of the function's arguments ({listed})")
    return inputs, [inputs.index(variable)]


def source(kernels: Kernels, library: str) -> str:
    target, wrapper, imports = _TARGETS[library]
    arguments = identifiers(kernels.inputs, _RESERVED)
    distinct = {kernel.name: (by, kernel) for by, kernel in kernels.found.items()}
    preamble = target.preamble(*(kernel.program for _, kernel in distinct.values() if not kernel.refused))
    helpers = [part for part in preamble if part.startswith("def")]
    imports = sorted({*imports, *preamble} - {*helpers}, key=lambda line: (line.startswith("from"), line))
    words = (
        "Generated by derive. Unless its docstring says otherwise, each kernel was checked in NumPy to be within "
        f"{ULPS} ulp times its condition number."
    )
    header = docstring(f"{describe(kernels.formula)}\n\n{textwrap.fill(words, 100)}")
    doubles = [name for name, (_, kernel) in distinct.items() if not kernel.made.found.single]
    tables = [f"_DOUBLE = [{', '.join(doubles)}]"]
    if target is not NUMPY:
        rows = [f"    {name}: [{', '.join(kernels.slopes(by))}]," for name, (by, _) in distinct.items()]
        tables += ["_SLOPES = {", *rows, "}"]
    parts = [
        "\n".join([*header, "", *imports]),
        *_public(kernels, arguments),
        *(kernel.source(target, arguments) for _, kernel in distinct.values()),
        *helpers,
        *([] if target is NUMPY else [_UNDERIVED]),
        "\n".join(tables),
        wrapper.replace("{inputs}", ", ".join(f"x{k}" for k in range(len(arguments)))),
    ]
    return "\n\n\n".join(parts) + "\n"


def _public(kernels: Kernels, arguments: list[str]) -> Iterator[str]:
    """The function, which takes the formula's name or else f, and its first derivatives."""
    subject = kernels.formula.subject
    is_named = subject.op == "name" and subject not in kernels.inputs
    wanted = str(subject.value).partition("(")[0] if is_named else "f"
    (name,) = identifiers([wanted], [*_RESERVED, *arguments, *dir(builtins)])
    suffixes = [f"_grad_{arguments[k]}" for k in kernels.moving] if len(kernels.moving) > 1 else ["_grad"]
    names = [name, *identifiers([name + suffix for suffix in suffixes], [name, *arguments])]
    held = [argument for k, argument in enumerate(arguments) if k not in kernels.moving]
    for own, by in zip(names, [(), *((k,) for k in kernels.moving)]):
        kernel = kernels.found[by]
        doc = describe(kernel.formula) + (f"\n\nNo gradient flows to {', '.join(held)}." if held and not by else "")
        yield definition(own, arguments, doc, [f"return _call({kernel.name}, {', '.join(arguments)})"])
