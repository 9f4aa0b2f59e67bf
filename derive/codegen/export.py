"""A formula in scalars as a module that stands alone, for NumPy, PyTorch or JAX."""

from dataclasses import dataclass, replace
from typing import Any

from derive.api import guarded
from derive.codegen.build import arguments_of, describe
from derive.codegen.derivatives import By, Kernels
from derive.codegen.expressions import routine
from derive.codegen.goal import labels
from derive.codegen.lines import Line
from derive.codegen.module import RESERVED, Module, documented, function_name, paragraphs, refusal
from derive.codegen.program import TESTS, Program, is_constant
from derive.codegen.remarks import promise
from derive.codegen.signature import Role, ordered, roles
from derive.codegen.targets import NUMPY, TARGETS, TORCH, definition, identifiers
from derive.codegen.words import WordBuilder, operations
from derive.core.errors import MAX_ORDER, DeriveError, did_you_mean
from derive.core.scope import Scope
from derive.core.tree import Node, symbol
from derive.records import Formula

_ARITHMETIC = ("add", "sub", "mul", "div", "neg", *TESTS)


@guarded
def module(
    formula: Formula, target: str = "numpy", wrt: Any = None, order: int | None = None, inexact: bool = False
) -> str:
    """Source with the function. Gradients flow to `wrt`; by default, to every input that is not a label.

    Derivatives are derived up to `order`; by default, only where the library's own would not be accurate. Code that
    gives wrong results at ordinary points is refused, unless it may be `inexact`.
    """
    if target not in TARGETS:
        raise DeriveError(f"the target is one of {', '.join(TARGETS)}, not {target!r}{did_you_mean(target, TARGETS)}")
    if order is not None and not 1 <= order <= MAX_ORDER:
        raise DeriveError(f"the order of a derivative is a whole number from 1 to {MAX_ORDER}, not {order}")
    parts = _inputs(formula)
    inputs, moving = tuple(parts), _moving(formula, tuple(parts), wrt)
    data = [inputs[k] for k in moving if wrt is not None or parts[inputs[k]] < Role.TARGET]
    parameters = [name for name, role in parts.items() if role >= Role.PARAMETER]
    order = 1 if target == "numpy" else order or 0
    kernels = Kernels(formula, inputs, moving, WordBuilder(target), order, data, parameters, inexact)
    return _Writer(kernels, Module(TARGETS[target]), identifiers(inputs, RESERVED), parts).source()


def _inputs(formula: Formula) -> dict[Node, Role]:
    """The function's arguments, in order."""
    subject, scope = formula.subject, formula.scope
    declared = subject.value.parameters if subject.op == "name" else ()
    if not (inputs := list(dict.fromkeys([*declared, *scope.inputs(subject)]))):
        raise DeriveError("the formula has no variable, so there is no function to write")
    body = scope.inline(subject)
    found = roles(inputs, [body], [name for name in inputs if scope.range(name).choices], labels(body))
    return {name: found[name] for name in (*declared, *ordered(found))}


def _moving(formula: Formula, inputs: tuple[Node, ...], wrt: Any) -> list[int]:
    """The places of the inputs that get a gradient."""
    if wrt is None:
        return [k for k, name in enumerate(inputs) if not formula.scope.range(name).choices]
    (variable,) = arguments_of([wrt])
    if variable not in inputs:
        listed = ", ".join(str(name.value) for name in inputs)
        raise DeriveError(f"{variable.value} is not one of the function's arguments ({listed})")
    return [inputs.index(variable)]


@dataclass
class _Writer:
    kernels: Kernels
    module: Module
    arguments: list[str]
    roles: dict[Node, Role]

    def source(self) -> str:
        kernels, public = self.kernels, self._public()
        if self.module.target is NUMPY:
            kernels.make()
            self.module.functions += [self._in_numpy(by, name) for by, name in public.items()]
        elif kernels.order or not kernels.open_line(()):
            kernels = self._add_derived(public)
        else:
            self._add_line(kernels.make(), public[()])
        return self.module.source(" ".join(promise(kernels)))

    def _public(self) -> dict[By, str]:
        """The function takes the formula's name, or else f. With an order, its first derivatives are public too."""
        subject, moving = self.kernels.formula.subject, self.kernels.moving
        is_named = subject.op == "name" and subject not in self.kernels.inputs
        name = function_name(str(subject.value).partition("(")[0] if is_named else "f", self.arguments)
        suffixes = [f"_grad_{self.arguments[k]}" for k in moving] if len(moving) > 1 else ["_grad"]
        slopes = identifiers([name + suffix for suffix in suffixes if self.kernels.order], [name, *self.arguments])
        return dict(zip([(), *((k,) for k in moving)], [name, *slopes]))

    @property
    def _held(self) -> dict[Node, str]:
        """The inputs that could have a gradient, but for `wrt`."""
        kernels, named = self.kernels, enumerate(zip(self.kernels.inputs, self.arguments))
        return {
            name: own
            for k, (name, own) in named
            if k not in kernels.moving and not kernels.formula.scope.range(name).choices
        }

    def _remarks(self) -> list[str]:
        return [f"No gradient flows to {', '.join(self._held.values())}."] if self._held else []

    def _in_numpy(self, by: By, name: str) -> str:
        if (kernel := self.kernels.found[by]).fault and not self.kernels.inexact:
            return refusal(name, kernel)
        body = self.module.body(self.kernels, by, self.arguments)
        body = self.module.converted(body, self.arguments, double=kernel.needs_double)
        return '@np.errstate(all="ignore")\n' + definition(name, self.arguments, documented(kernel), body)

    def _add_line(self, kernels: Kernels, name: str) -> None:
        """The line alone, if the library can be left to take half precision and Python's numbers as they come."""
        kernel, is_torch = kernels.found[()], self.module.target is TORCH
        assert isinstance(kernel.made, Line)
        stop = "{0} = {0}.detach()" if is_torch else "{0} = jax.lax.stop_gradient({0})"
        body = [*map(stop.format, self._held.values()), *self.module.body(kernels, (), self.arguments)]
        is_whole = all(map(kernel.code.has, kernels.inputs)) and not self._held
        is_bare = is_whole and kernel.made.in_half and Role.TARGET not in self.roles.values()
        if not is_bare or (is_torch and not _takes_numbers(kernel.code, kernels.inputs[0])):
            body = self.module.converted(body, self.arguments)
        self.module.functions.append(definition(name, self.arguments, documented(kernel, *self._remarks()), body))

    def _add_derived(self, public: dict[By, str]) -> Kernels:
        """Gives the kernels that it used."""
        kernels, steps, given = self.kernels, list[str](), self.arguments
        if reduced := None if kernels.order else _of_one_quantity(kernels):
            part = routine(Program(kernels.inputs, (kernels.builder.lower(reduced[1]),)), self.arguments)
            kernels, (*steps, first) = reduced[0], self.module.statements(part)
            given = [first.removeprefix("return "), *identifiers(kernels.inputs, RESERVED)[1:]]
        if kernels.make().found[()].is_open and not reduced:
            self._add_line(kernels, public[()])
            return kernels
        private = self.module.add_kernels(kernels, identifiers(kernels.inputs, RESERVED))
        for place, (by, name) in enumerate(public.items()):
            body = self.module.converted([*steps, f"return {private[by]}({', '.join(given)})"], self.arguments)
            doc = paragraphs(describe(self.kernels.derivative(by)), *(() if by else self._remarks()))
            self.module.functions.insert(place, definition(name, self.arguments, doc, body))
        return kernels


def _of_one_quantity(kernels: Kernels) -> tuple[Kernels, Node] | None:
    """log cosh(x - z) needs the derivatives of a function of one part, x - z, which becomes its first input."""
    scope, moving = kernels.formula.scope, [kernels.inputs[k] for k in kernels.moving]
    body, conditions = scope.inline(kernels.formula.subject), tuple(map(scope.inline, scope.conditions))
    free = {*moving} - {name for test in conditions for name in test.find("name")}
    (own,) = map(symbol, identifiers(["u"], identifiers(kernels.inputs)))
    for part in body.find("add", "mul"):
        names, rest = part.find("name"), body.replace({part: own})
        is_plain = {step.op for step in part.walk()} <= {"add", "mul", "neg", "name"} and part.size < 3 * len(names)
        if is_plain and len(names) > 1 and free >= {*names} and not any(map(rest.has, names)):
            inputs = (own, *(name for name in kernels.inputs if name not in names))
            places = [k for k, name in enumerate(inputs) if name in (own, *moving)]
            formula, data = Formula(rest, Scope({}, conditions)), [own, *kernels.data]
            return replace(kernels, formula=formula, inputs=inputs, moving=places, data=data), part
    return None


def _takes_numbers(code: Node, first: Node) -> bool:
    """Whether PyTorch's functions get tensors, when only the `first` input is one."""

    def is_served(step: Node) -> bool:
        tensors = [arg.has(first) for arg in step.args if not is_constant(arg)]
        if step.op == "power":
            return any(tensors) or (step.args[1].op == "const" and step.args[1].value.is_integer())
        if step.op == "where":
            return tensors[0] and any(tensors[1:])
        return step.op in _ARITHMETIC or all(tensors)

    return all(map(is_served, operations(code)))
