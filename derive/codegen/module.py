"""The text of a module that stands alone: its imports, its functions, and the helpers that those call."""

import builtins
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from derive.codegen import wrappers
from derive.codegen.build import describe
from derive.codegen.derivatives import ADVICE, By, Kernel, Kernels
from derive.codegen.expressions import Routine, routine
from derive.codegen.naming import hints, own_names
from derive.codegen.remarks import shortfalls
from derive.codegen.targets import Target, definition, docstring, identifiers
from derive.codegen.words import operations

WIDTH = 110
RESERVED = ("functools", "forward_ad", "SymbolicZero")
_STANDARD = ("functools", "itertools", "math")
_IMPORTS = {  # by the name that each one binds
    **{name: f"import {name}" for name in (*_STANDARD, "jax", "torch")},
    "jnp": "import jax.numpy as jnp",
    "np": "import numpy as np",
    "SymbolicZero": "from jax.custom_derivatives import SymbolicZero",
    "forward_ad": "from torch.autograd import forward_ad",
}
_FUNCTIONAL = "torch.nn.functional"
_BACK = {"torch": "to({})", "jax": "astype({})", "numpy": "astype({}, copy=False)[()]"}


@dataclass
class Module:
    target: Target
    functions: list[str] = field(default_factory=list)  # those that a reader comes for, and then their parts
    helpers: dict[str, None] = field(default_factory=dict)
    bindings: list[str] = field(default_factory=list)  # they come last, as they need the helpers
    imports: set[str] = field(default_factory=set)  # other than those that the names in the code show

    def statements(self, body: Routine) -> list[str]:
        self.require(self.target.preamble(body))
        return self.target.statements(body)

    def require(self, preamble: Iterable[str]) -> None:
        for part in preamble:
            if "\n" in part:
                self.helpers[part] = None
            elif part not in _IMPORTS.values():
                self.imports.add(part)

    def converted(
        self, statements: Sequence[str], floats: Sequence[str], is_loss: bool = False, double: bool = False
    ) -> list[str]:
        """`statements`, worked in at least single precision, with the result in that of the `floats`."""
        self.helpers[wrappers.FLOATS[self.target.name].replace("{autocast}", wrappers.AUTOCAST if is_loss else "")] = (
            None
        )
        dtype, result = identifiers(
            ["dtype", "result"], re.findall(r"\w+(?![\w=])", " ".join(statements).replace(".dtype", ""))
        )
        *steps, value = statements
        value, listed = value.removeprefix("return "), ", ".join(floats)
        if not re.fullmatch(r"[\w.]+(\([^()]*\))?", value):
            steps, value = [*steps, f"{result} = {value}"], result
        convert = f"{dtype}, {listed} = _floats({listed}{', least=np.float64' if double else ''})"
        return [convert, *steps, f"return {value}.{_BACK[self.target.name].format(dtype)}"]

    def body(self, kernels: Kernels, by: By, arguments: Sequence[str]) -> list[str]:
        code = kernels.found[by].code
        own = own_names(code, kernels.formula, kernels.builder)
        names = dict(zip(own, identifiers(own.values(), [*RESERVED, *arguments])))
        known = {**dict(zip(kernels.inputs, arguments)), **names}
        others = dict(hints(operations(code), known))
        others = dict(zip(others, identifiers(others.values(), known.values())))
        body = routine(kernels.program(by), arguments, names=names, hints=others)
        return self.statements(replace(body, constants=kernels.builder.constants))

    def add_kernels(self, kernels: Kernels, arguments: Sequence[str], stem: str = "") -> dict[By, str]:
        """Each as a function that autograd is right about. Gives their names."""
        kept = {by: own for by, own in kernels.found.items() if own.code.value != 0 or kernels.is_public(by)}
        slopes = ("_".join([stem, "slope", *(arguments[k] for k in by)]) for by in kept if by)
        names = dict(zip(kept, (f"_{name}" for name in identifiers([stem or "value", *slopes]))))

        def slope(after: By | None) -> str:
            return "None" if after is None else names.get(after, "None" if after in kernels.found else "_underived")

        bindings = []
        for by, kernel in kept.items():
            name = function = names[by]
            if kernel.fault and not kernels.inexact:
                self.functions.append(refusal(name, kernel))
                continue
            self.functions.append(definition(name, arguments, documented(kernel), self.body(kernels, by, arguments)))
            if kernel.needs_double:
                self.helpers[wrappers.IN_DOUBLE[self.target.name]] = None
                function = f"_in_double({name})"
            if not kernel.is_open:
                beyond = dict(kernels.beyond(by))
                listed = ", ".join(slope(beyond.get(k)) for k in range(len(arguments)))
                bindings.append(f"{name} = _with_slopes({function}, {listed})")
        self.bindings += reversed(bindings)
        return names

    def source(self, summary: str) -> str:
        parts = [*self.functions, *self.helpers]
        if self.bindings:
            lacks = any("_underived" in line for line in self.bindings)
            glue = wrappers.WITH_SLOPES[self.target.name].replace("{derived}", " not in (None, _underived)" * lacks)
            parts += [glue, *([wrappers.UNDERIVED] if lacks else []), "\n".join(self.bindings)]
        code, imports = "\n\n\n".join(parts), set(self.imports)
        if _FUNCTIONAL in code and "F" not in _names_in(code):
            code = code.replace(f"{_FUNCTIONAL}.", "F.")
            imports.add(f"import {_FUNCTIONAL} as F")
        imports |= {_IMPORTS[name] for name in _names_in(code) if name in _IMPORTS}
        standard = sorted(imports & {_IMPORTS[name] for name in _STANDARD})
        others = sorted(imports - {*standard}, key=lambda line: (line.startswith("from"), line))
        header = ["\n".join(lines) for lines in (docstring(textwrap.fill(summary, WIDTH)), standard, others) if lines]
        return "\n\n".join(header) + f"\n\n\n{code}\n"


def _names_in(code: str) -> set[str]:
    without_words = re.sub(r'(?s)""".*?(?<!\\)"""|"[^"\n]*"|#[^\n]*', "", code)
    return set(re.findall(r"(?<![\w.])\w+", without_words))


def function_name(wanted: object, arguments: Iterable[str]) -> str:
    return identifiers([wanted], [*RESERVED, *arguments, *dir(builtins)])[0]


def paragraphs(formula: str, *remarks: str) -> str:
    """For a docstring. A long formula has each definition on a line of its own."""
    lines = formula.split("; ") if len(formula) > WIDTH else [formula]
    wrapped = "\n".join(textwrap.fill(line, WIDTH, subsequent_indent="    ") for line in lines)
    return "\n\n".join(filter(None, [wrapped, "\n".join(remarks)]))


def documented(kernel: Kernel, *remarks: str) -> str:
    return paragraphs(describe(kernel.formula), *remarks, *shortfalls(kernel))


def refusal(name: str, kernel: Kernel) -> str:
    message = f"this derivative has no accurate code: {kernel.fault}; {ADVICE}"
    return definition(name, ["*inputs"], "", [f"raise NotImplementedError({message!r})"])
