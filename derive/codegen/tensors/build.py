"""A function of tensors: its source, and what a caller must check of its arguments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import zip_longest

from derive.api import guarded
from derive.codegen.expressions import Routine
from derive.codegen.kernels import generate
from derive.codegen.targets import NUMPY, Target
from derive.codegen.tensors.differentiable import DifferentiableEmitter, DifferentiableSequenceEmitter
from derive.codegen.tensors.elementwise import Lines, programs
from derive.codegen.tensors.emit import Emitter
from derive.codegen.tensors.loops import Scan
from derive.codegen.tensors.script import Script
from derive.codegen.tensors.sequences import SequenceEmitter
from derive.core.errors import DeriveError
from derive.core.functions import absolute
from derive.core.kinds import Kind
from derive.core.scope import Scope
from derive.core.stopped import without_stops
from derive.core.tree import (
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    apply,
    cases,
    entries,
    free_indices,
    indices_of,
    is_index,
    size_of,
    symbol,
    tensor_of,
)
from derive.read.variables import whole_tensors
from derive.records import Formula
from derive.tensor import limits
from derive.tensor.axes import spelled
from derive.tensor.indexing import indexed
from derive.tensor.system import System

Shapes = list[tuple[str, tuple[str, ...] | None]]

SLACK = Fraction(1, 10**5)  # in an assumed equation such as Σ t = 1, which float32 data meets no more closely


@dataclass(frozen=True)
class Code:
    """A function's body, and the element-wise functions that it calls."""

    body: Routine
    parts: dict[str, Routine]
    scans: dict[str, Scan]  # for the parts that are a step of a loop

    @property
    def arguments(self) -> list[str]:
        return [str(argument) for argument in self.body.arguments]


def sections(target: Target, codes: Iterable[Code]) -> list[str]:
    """What a module needs before it defines `codes`: its imports, then each function that they call."""
    codes = list(codes)
    preamble = target.preamble(*(body for made in codes for body in (made.body, *made.parts.values())))
    helpers = [part for part in preamble if "\n" in part]
    imports = sorted({*preamble} - {*helpers}, key=lambda line: (line.startswith("from"), line))
    parts = [
        made.scans[name].source(target, body, name) if name in made.scans else target.define(body, name)
        for made in codes
        for name, body in made.parts.items()
    ]
    return ["\n".join(imports), *helpers, *parts]


def together(formulas: Sequence[Formula]) -> tuple[System, list[Node]]:
    """One system with the definitions of them all, and each one's subject."""
    typed = [indexed(formula) for formula in formulas]
    definitions: dict[Node, tuple[Node, Node]] = {}
    kinds: dict[Node, Kind] = {}
    for formula in typed:
        for name, body in formula.scope.definitions.items():
            if body.find("partial"):
                raise DeriveError("there is no code for an unspecified function")
            if definitions.setdefault(tensor_of(name), (name, body)) != (name, body):
                raise DeriveError(f"the formulas define {tensor_of(name).value} differently; make a function of each")
        kinds |= formula.scope.kinds
    conditions = tuple(dict.fromkeys(condition for formula in typed for condition in formula.scope.conditions))
    scope = Scope(dict(definitions.values()), conditions, kinds)
    return System(replace(typed[0], scope=scope)), [formula.subject for formula in typed]


@guarded
def code(
    system: System,
    subjects: Sequence[Node],
    arguments: Sequence[Node],
    target: Target = NUMPY,
    batched: bool = False,
    prefix: str = "_term",
    by: Sequence[Node] = (),
    gathers: bool = False,
    lines: Lines | None = None,
) -> Code:
    """If the subjects are the gradients `by` some arguments, one may be summed over a batch that its argument lacks.

    With `lines` for its element-wise work, it is code that autograd may go through.
    """
    if not arguments:
        raise DeriveError("a function of tensors needs arguments")
    values = {name: without_stops(body) for name, body in system.formula.scope.definitions.items()}
    if values != system.formula.scope.definitions and not lines:
        system = System(replace(system.formula, scope=replace(system.formula.scope, definitions=values)))
    with limits.coding():
        plain, with_sequences = (
            (DifferentiableEmitter, DifferentiableSequenceEmitter) if lines else (Emitter, SequenceEmitter)
        )
        emitter = (with_sequences if system.is_computed else plain)(
            system, arguments, subjects, target, batched, prefix, gathers
        )
        results = [emitter.result(subject, variable) for subject, variable in zip_longest(subjects, by)]
    found = programs([*results, *(result for part in emitter.functions for result in part.results)], lines)
    script = Script(found, emitter.identifiers.values(), emitter.names, () if lines else emitter.large, target)
    body = script.routine(
        [emitter.identifiers[argument] for argument in arguments], results, [*emitter.length.checks()]
    )
    parts = {
        name: Script(found, part.taken, dict(part.names), (), target).routine(part.arguments, part.results)
        for part, name in emitter.functions.items()
    }
    scans = {name: part.scan for part, name in emitter.functions.items() if part.scan}
    return Code(body, parts, scans)


def module(formulas: Sequence[Formula], arguments: Sequence[Node]) -> tuple[str, Shapes]:
    """The NumPy source of `function` and of `_violations`, and the shapes of the arguments."""
    system, subjects = together(formulas)
    arguments = whole_tensors(arguments, system.shapes)
    made = {"function": code(system, subjects, arguments)}
    if check := violations(system, arguments):
        made["_violations"] = check
    docs = {"function": described(system, subjects, arguments)}
    functions = [generate(part.body, name, docs.get(name, "")) for name, part in made.items()]
    results = [tuple(spelled(size_of(k)) for k in indices_of(subject)) for subject in subjects]
    parts = [*sections(NUMPY, made.values()), *functions, f"function.result_shapes = {results}"]
    return "\n\n\n".join(parts) + "\n", signature(system, arguments)


def violations(system: System, arguments: Sequence[Node]) -> Code | None:
    """Code that counts the entries at which the assumptions fail, as far as the arguments tell."""
    counts = []
    for condition in system.formula.scope.conditions:
        used = [tensor_of(name) for name in entries(condition)]
        hot = [user for label in system.labels if label in arguments for user in system.users[label]]
        if set(used) <= {*arguments, *system.sizes, *hot}:
            near = (
                apply("<=", absolute(condition.args[0] - condition.args[1]), SLACK)
                if condition.op == "=="
                else condition
            )
            count = cases((ZERO, near), (ONE, TRUE))
            for k in filter(is_index, free_indices(condition)):
                count = apply("sum", count, k)
            counts.append(count)
    if not counts:
        return None
    name = symbol("violations")
    scope = replace(system.formula.scope, definitions={**system.formula.scope.definitions, name: add(*counts)})
    return code(System(replace(system.formula, subject=name, scope=scope)), [name], arguments, prefix="_test")


def signature(system: System, arguments: Sequence[Node]) -> Shapes:
    """Each argument's name and the sizes of its axes. None is for one that the formula does not mention."""
    known = {**dict.fromkeys(system.sizes, ()), **system.shapes}
    return [
        (str(tensor.value), tuple(spelled(size) for size in known[tensor]) if tensor in known else None)
        for tensor in arguments
    ]


def described(system: System, subjects: Sequence[Node], arguments: Sequence[Node]) -> str:
    written = system.formula.spelled
    needed = system.needed(*map(tensor_of, subjects), beyond=arguments)
    lines = [" = ".join(written(part)["text"] for part in system.definitions[tensor]) for tensor in needed[-12:]]
    shapes = [f"{name}: {' × '.join(shape)}" for name, shape in signature(system, arguments) if shape]
    assumed = [written(condition)["text"] for condition in system.formula.scope.conditions]
    counted = [f"{label.value} counts from 0" for label in system.labels]
    return "\n".join([*lines, "", ", ".join(shapes + counted + assumed)])
