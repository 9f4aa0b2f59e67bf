"""A `Program` as Python source, for NumPy, PyTorch or JAX."""

import inspect
import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy as sp

from derive.codegen import printers
from derive.codegen.expressions import Routine, routine
from derive.codegen.program import Program
from derive.core.tree import Node

RESERVED = frozenset({"np", "special", "torch", "jax", "jnp", "math", "abs", "max", "min", "erfcx"})


@dataclass(frozen=True)
class Target:
    name: str
    module: str  # as generated code calls it
    imports: tuple[str, ...]  # that every module has
    printer: type[printers.Printer]

    def preamble(self, *bodies: Program | Routine) -> list[str]:
        """The imports, then the helper functions, that `bodies` need."""
        printer = self.printer()
        for given in bodies:
            body = routine(given, identifiers(given.inputs)) if isinstance(given, Program) else given
            for value in [*(value for _, value in body.assignments if value is not None), *body.results]:
                printer.doprint(value)
        return [*self.imports, *sorted(printer.imports - {*self.imports}), *sorted(printer.helpers)]

    def function(self, program: Program, name: str, arguments: Sequence[str] | None = None, doc: str = "") -> str:
        """A whole `def`. Several outputs are returned as a tuple."""
        return self.define(routine(program, arguments or identifiers(program.inputs)), name, doc)

    def define(self, body: Routine, name: str, doc: str = "") -> str:
        return definition(name, map(str, body.arguments), doc, self.statements(body))

    def statements(self, body: Routine) -> list[str]:
        """Those that `sympy.lambdify` writes for `body`."""
        function = sp.lambdify(
            body.arguments,
            body.results[0] if len(body.results) == 1 else tuple(body.results),
            modules=[{}],  # the source is run with its `preamble`
            printer=self.printer(body.constants),
            cse=lambda results: (body.assignments, results),
            use_imps=False,
            docstring_limit=0,
        )
        _, *statements = map(str.strip, inspect.getsource(function).splitlines())
        statements[-1] = re.sub(r"^return \((.*),\)$", r"return \1", statements[-1])
        return statements


NUMPY = Target("numpy", "np", ("import numpy as np",), printers.NumPy)
JAX = Target("jax", "jnp", ("import jax", "import jax.numpy as jnp"), printers.Jax)
TORCH = Target("torch", "torch", ("import torch",), printers.Torch)
TARGETS = {target.name: target for target in (NUMPY, TORCH, JAX)}


def definition(name: str, arguments: Iterable[str], doc: str, statements: Sequence[str]) -> str:
    lines = [f"    {line}".rstrip() for line in [*docstring(doc), *statements]]
    return "\n".join([f"def {name}({', '.join(arguments)}):", *lines])


def identifiers(names: Iterable[object], taken: Iterable[str] = ()) -> list[str]:
    """A distinct Python name for each of `names`, as near to it as possible, that generated code does not use."""
    used, found = {*RESERVED, *taken}, []
    for name in names:
        text = unicodedata.normalize("NFKC", str(name.value if isinstance(name, Node) else name))
        text = "".join(c if f"_{c}".isidentifier() else "_" for c in text).strip("_")
        text = text if text.isidentifier() else f"x{text}"
        while text in used or keyword.iskeyword(text):
            text += "_"
        used.add(text)
        found.append(text)
    return found


def docstring(text: str) -> list[str]:
    """Lines of a string literal, which no `text` can end."""
    safe = re.sub(r'[\\"]', r"\\\g<0>", "".join(c if c.isprintable() or c == "\n" else " " for c in text))
    return (f'"""{safe}\n"""' if "\n" in safe else f'"""{safe}"""').split("\n") if text else []
