"""A self-contained module for a formula in index notation, with its derived gradients."""

import builtins
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from derive.codegen.program import Program, in_order, is_constant
from derive.codegen.targets import JAX, NUMPY, TORCH, Target, docstring, identifiers
from derive.codegen.tensors import wrappers
from derive.codegen.tensors.build import Code, code, described, sections, together
from derive.core.effort import allowance
from derive.core.errors import MAX_EFFORT, DeriveError
from derive.core.progress import progress
from derive.core.tree import Name, Node, add, apply, entries, entry, indices_of, size_of, symbol, tensor_of
from derive.records import Formula
from derive.tensor import limits
from derive.tensor.axes import spelled
from derive.tensor.backprop import Backward
from derive.tensor.indexing import indexed
from derive.tensor.singular import Gradient
from derive.tensor.system import System

_TARGETS = {"numpy": NUMPY, "torch": TORCH, "jax": JAX}


@dataclass(frozen=True)
class _Pass:
    """One function of the module: the formula, its backward pass, or the backward pass of that."""

    name: str
    system: System
    results: Sequence[Node]
    arguments: Sequence[Node]
    code: Code
    places: tuple[int, ...] = ()  # the results are the gradients by these arguments
    gradients: Sequence[Gradient] = ()

    @property
    def shapes(self) -> dict[str, tuple[str | int, ...]]:
        shapes = (tuple(map(_size, self.system.shapes.get(tensor, ()))) for tensor in self.arguments)
        return dict(zip(self.code.arguments, shapes))

    def backward(self, name: str, target: Target, wrt: Name | None = None) -> "_Pass":
        """It takes the gradient by each result too."""
        system, results = self.system, self.results
        if self.gradients:
            system, results = together([gradient.as_shown for gradient in self.gradients])
        formula, upstream = _weighted(system.formula, results)
        used = System(formula).sources(tensor_of(formula.subject)) - {*system.labels}
        variables = {
            k: tensor for k, tensor in enumerate(self.arguments) if tensor in used and wrt in (None, tensor.value)
        }
        if not variables:
            raise DeriveError(f"the formula has no input {wrt or 'to differentiate by'}")
        backward = Backward(formula, self.gradients[-1], polished=False) if self.gradients else Backward(formula)
        gradients = []
        for tensor in progress(variables.values(), "gradients"):
            with limits.deriving():
                gradients.append(backward.by(tensor.value))
        system, results = together([gradient.answer for gradient in gradients])
        arguments = [*self.arguments, *upstream]
        made = code(system, results, arguments, target, batched=True, prefix=f"{name}_term", by=[*variables.values()])
        return _Pass(name, system, results, arguments, made, tuple(variables), gradients)


def module(formula: Formula, target: str, wrt: Name | None = None) -> str:
    """For NumPy: the value, and its gradient by `wrt` or by every input. Otherwise: one differentiable function."""
    library, system = _TARGETS[target], System(_without_equations(indexed(formula)))
    used = system.sources(tensor_of(system.subject)) - {*system.definitions, *system.sizes}
    arguments = [tensor for tensor in system.written if tensor in used]
    made = code(system, [system.subject], arguments, library, batched=True)
    value = _Pass("_value", system, [system.subject], arguments, made)
    passes = [value, value.backward("_gradients", library, wrt if library is NUMPY else None)]
    is_smooth = all(_is_smooth(program) for part in passes for program in part.code.programs)
    is_smooth &= not any(part.code.calls("_adjugate") for part in passes)  # it has cases
    is_smooth &= not any(body.find("sg") for _, body in system.definitions.values())  # autograd would pass through it
    if library is not NUMPY and not is_smooth:
        with suppress(DeriveError), allowance(MAX_EFFORT * 0.7):  # without it, a second derivative is an error
            passes.append(passes[1].backward("_second_gradients", library))

    (name,) = identifiers([tensor_of(system.subject)], [*passes[1].code.arguments, "functools", *dir(builtins)])
    imports = ["import math", "import functools"] if library is TORCH else ["import math"]
    header, *helpers = sections(library, [part.code for part in passes], imports)
    names = dict(zip(arguments, made.arguments))
    classes = {names[label]: _size(size) for label, size in system.labels.items() if label in names}
    summary = docstring(f"{described(system, [system.subject], arguments)}\nAny leading axes are a batch.")
    parts = [
        "\n".join([*summary, "", header, "", f"_SHAPES = {value.shapes}", f"_CLASSES = {classes}"]),
        *(library.define(part.code.body, part.name) for part in passes),
        *helpers,
        wrappers.BATCHES.replace("xp.", f"{library.module}."),
        *(_numpy(name, *passes) if library is NUMPY else _with_autograd(name, passes, library, is_smooth)),
    ]
    return "\n\n\n".join(parts) + "\n"


def _numpy(name: str, value: _Pass, gradient: _Pass) -> list[str]:
    *inputs, upstream = gradient.code.arguments
    listed, doc = ", ".join(inputs), f"The gradient by {', '.join(inputs[k] for k in gradient.places)}"
    if gradient.shapes[upstream]:
        given, doc = f"{listed}, {upstream}", f"{doc}, given {upstream}, the gradient by {name}"
    else:
        given, upstream = listed, "1.0"
    call = f"_call(_gradients, [{listed}, {upstream}], {gradient.shapes}, {gradient.places})"
    return [
        wrappers.NUMPY,
        f"def {name}({listed}):\n    return _call(_value, [{listed}])",
        f'def {name}_grad({given}):\n    """{doc}."""\n    return {call}',
    ]


def _with_autograd(name: str, passes: list[_Pass], library: Target, is_smooth: bool) -> list[str]:
    """Autograd may go through smooth code. Through a stable form it would find kinks that the formula has not."""
    first = f"_gradients, {passes[1].places}"
    second = f"{passes[2].name}, {passes[2].places}" if passes[2:] else "_underived, ()"
    parts = [wrappers.TORCH if library is TORCH else wrappers.JAX]
    if library is TORCH:
        parts.append(f"_IS_SMOOTH = {is_smooth}")
    if is_smooth:
        lines = [f"_value = _differentiable(_value, {first})"]
    elif library is JAX:
        parts += [wrappers.JAX_TANGENTS, wrappers.UNDERIVED]
        lines = [f"_value = _differentiable(_value, {first}, {second})"]
    else:
        parts.append(wrappers.UNDERIVED)
        backwards = zip(passes, [first, second, "_underived, ()"])
        lines = [f"{part.name} = _differentiable({part.name}, {backward})" for part, backward in backwards][::-1]
    listed = ", ".join(passes[0].code.arguments)
    function = f'def {name}({listed}):\n    """Its backward pass is derived."""\n    return _call(_value, [{listed}])'
    return [*parts, "\n".join(lines), function]


def _is_smooth(program: Program) -> bool:
    """Whether autograd gets it right everywhere: it has no switch but a label's, and no quotient that can be ∞/∞."""
    ops = {node.op for node in in_order(program.outputs)}
    for test, *choices in (node.args for node in in_order(program.outputs) if node.op == "where"):
        picks = test.op == "==" and all(part.op == "name" for part in (*test.args, choices[0]))
        if not (picks or all(map(is_constant, choices))):
            return False
    return not ops & {"abs", "max", "min", "hypot"} and not (ops & {"exp", "expm1", "cosh"} and ops & {"div", "log1p"})


def _size(size: Node) -> str | int:
    return int(text) if (text := spelled(size)).isdigit() else text


def _without_equations(formula: Formula) -> Formula:
    """An export does not test that Σ t = 1, so its gradient may not rest on that. It does test its labels."""
    system = System(formula)
    one_hot = {user for label in system.labels for user in system.users[label]}
    conditions = (c for c in formula.scope.conditions if c.op != "==" or one_hot >= {*map(tensor_of, entries(c))})
    return replace(formula, scope=replace(formula.scope, conditions=tuple(conditions)))


def _weighted(formula: Formula, results: Sequence[Node]) -> tuple[Formula, list[Node]]:
    """Σ g y over the results y, whose gradients are the backward pass; and the new inputs g."""
    shapes = dict(formula.scope.shapes)

    def fresh(stem: str, indices: Sequence[Node]) -> Node:
        tensor = next(name for k in count() if (name := symbol(f"{stem}{k or ''}")) not in shapes)
        shapes[tensor] = tuple(map(size_of, indices))
        return tensor

    upstream, terms = [fresh("upstream", indices_of(result)) for result in results], []
    for weight, result in zip(upstream, results):
        terms.append(entry(weight, indices_of(result)) * result)
        for k in indices_of(result):
            terms[-1] = apply("sum", terms[-1], k)
    definitions = {**formula.scope.definitions, (loss := fresh("total", ())): add(*terms)}
    return replace(
        formula, subject=loss, scope=replace(formula.scope, definitions=definitions).with_shapes(shapes)
    ), upstream
