"""A user's function: its arguments, its guarded programs, and its slow path."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

from derive.api import guarded
from derive.codegen.domain import assumed, equations
from derive.codegen.exact import Exact
from derive.codegen.floats import has_code, raises_flags
from derive.codegen.goal import Goal
from derive.codegen.points import REACH
from derive.codegen.program import Builder, Program, is_opaque
from derive.codegen.stable import Stable, find_all, passes_on_nan
from derive.codegen.walks import in_order
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import Node
from derive.read.variables import variable_name
from derive.records import Formula

MAX_SHOWN = 300  # characters of a formula in a docstring


@dataclass(frozen=True)
class Build:
    """Both programs give NaN outside the assumptions and for an input that is NaN."""

    formulas: Sequence[Formula]
    found: Sequence[Stable]
    program: Program
    quick: Program | None

    @property
    def missed(self) -> str:
        """Where the fast form misses the bound, in words. Empty if it was not seen to."""
        boxes = (found.missed.items() for found in self.found if found.missed)
        return "; ".join(", ".join(f"{low:.3g} ≤ {n.value} ≤ {high:.3g}" for n, (low, high) in box) for box in boxes)

    @property
    def options(self) -> dict[str, Any]:
        """What `numeric.Function` must know of the code and its check, where that is not the usual."""
        steps = [node for node in in_order(self.program.outputs + (self.quick or self.program).outputs) if node.args]
        opaque = any(map(is_opaque, steps))
        limited = any(found.check and found.check.space.is_limited for found in self.found)
        usual = {"single": True, "reach": None, "doubtful": False, "silent": False, "opaque": False}
        found = {
            "single": all(found.single for found in self.found) and not opaque,
            "reach": REACH if limited else None,
            "doubtful": bool(self.missed),
            "silent": opaque or (limited and not all(map(raises_flags, steps))),
            "opaque": opaque,
        }
        return {key: value for key, value in found.items() if value != usual[key]}

    @cached_property
    def exact(self) -> Exact:
        goals = [found.goal for found in self.found]
        tests = [_tests(Builder(), formula, self.program.inputs) for formula in self.formulas]
        return Exact(self.program, goals, tests, all(found.foreseen for found in self.found))


def describe(formula: Formula) -> str:
    def text(node: Node) -> str:
        return formula.text_of(node) if node.size < 10 * MAX_SHOWN else "…"

    scope, subject = formula.scope, formula.subject
    bodies = {name: body for name in scope.names(subject) if (body := scope.body(name))}
    parts = [f"{text(name)} = {text(body)}" for name, body in bodies.items()]
    words = "; ".join(parts if subject in bodies else [*parts, text(subject)])
    words = words if len(words) <= MAX_SHOWN else "… " + words[-MAX_SHOWN:]
    return words + (f", for {', '.join(map(text, scope.conditions))}" if scope.conditions else "")


def arguments_of(args: Any) -> tuple[Node, ...]:
    """From "x z", "x, z", a SymPy symbol, or a list of names and symbols."""
    if isinstance(args, set | frozenset):
        raise DeriveError("the arguments need an order: give a list, not a set")
    if isinstance(args, str):
        args = re.findall(r"(?:\{[^{}]*\}|[^\s,])+", args)
    listed = args if isinstance(args, Iterable) else [args]
    names = [Node("name", value=variable_name(arg)) for arg in listed]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise DeriveError(f"the argument {twice.value} is given twice")
    return tuple(names)


def with_inputs(formula: Formula, inputs: tuple[Node, ...]) -> Formula:
    """An argument takes the place of a definition of its name."""
    kept = {name: body for name, body in formula.scope.definitions.items() if name not in inputs}
    return replace(formula, scope=Scope(kept, formula.scope.conditions))


@guarded
def build(inputs: tuple[Node, ...], formulas: Sequence[Formula]) -> Build:
    if not formulas:
        raise DeriveError("there is no formula to make a function of")
    builder = Builder()
    found = find_all([Goal.of(formula) for formula in formulas], inputs, builder)
    program = guarded_program(builder, inputs, [stable.code for stable in found], formulas)
    quick = guarded_program(builder, inputs, [stable.quick for stable in found], formulas)
    return Build(formulas, found, program, None if quick == program else quick)


def _tests(builder: Builder, formula: Formula, inputs: tuple[Node, ...]) -> list[Node]:
    return [builder.lower(test) for test in (*assumed(formula.scope, inputs), *equations(formula.scope, inputs))]


def guarded_program(
    builder: Builder, inputs: tuple[Node, ...], codes: Sequence[Node], formulas: Sequence[Formula]
) -> Program:
    """Each output also depends on every input, so it has their shape, and is an array of its own."""
    outputs: list[Node] = []
    for code, formula in zip(codes, formulas):
        own = _tests(builder, formula, inputs)
        code = code if has_code(code) else builder.const(math.nan)  # which leaves it all to the slow path
        tested = {name for test in own for name in inputs if test.op != "or" and test.has(name)}
        lost = [builder.lower(name) for name in inputs if name not in tested and not passes_on_nan(code, name)]
        if checks := [*own, *(builder.make("==", name, name) for name in lost)]:
            valid = reduce(partial(builder.make, "and"), checks)
            code = builder.make("where", valid, code, builder.const(math.nan))
        while inputs and (code.op == "name" or code in outputs):
            code = builder.make("copy", code)
        outputs.append(code)
    return Program(inputs, tuple(outputs))
