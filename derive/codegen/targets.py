"""A `Program` as Python source, for NumPy, PyTorch or JAX."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from derive.codegen import printers
from derive.codegen.expressions import Routine, routine
from derive.codegen.program import Program
from derive.core.tree import Node

RESERVED = frozenset({"np", "special", "torch", "jax", "jnp", "math", "abs", "max", "min", "erfcx"})


@dataclass(frozen=True)
class Target:
    module: str  # as generated code calls it
    imports: tuple[str, ...]  # that every module has
    printer: type[printers.Printer]

    def preamble(self, *bodies: Program | Routine) -> list[str]:
        """The imports, then the helper functions, that `bodies` need."""
        printer = self.printer()
        for body in bodies:
            _printed(routine(body, identifiers(body.inputs)) if isinstance(body, Program) else body, printer)
        return [*self.imports, *sorted(printer.imports - {*self.imports}), *sorted(printer.helpers)]

    def function(
        self, program: Program, name: str, arguments: Sequence[str] | None = None, doc: str = "", first: str = ""
    ) -> str:
        """A whole `def`, which starts with the lines `first`. Several outputs are returned as a tuple."""
        arguments = identifiers(program.inputs) if arguments is None else arguments
        return self.define(routine(program, arguments), name, doc, first)

    def define(self, body: Routine, name: str, doc: str = "", first: str = "") -> str:
        assignments, results = _printed(body, self.printer())
        lines = [f"{left} = {right}" if right else f"del {left}" for left, right in assignments]
        return definition(name, body, doc, [*first.splitlines(), *lines, f"return {', '.join(results)}"])


NUMPY = Target("np", ("import numpy as np",), printers.NumPy)
JAX = Target("jnp", ("import jax", "import jax.numpy as jnp"), printers.Jax)
TORCH = Target("torch", ("import torch",), printers.Torch)


def _printed(body: Routine, printer: printers.Printer) -> tuple[list[tuple[str, str]], list[str]]:
    assignments = [(left.name, "" if right is None else printer.doprint(right)) for left, right in body.assignments]
    return assignments, [printer.doprint(result) for result in body.results]


def definition(name: str, body: Routine, doc: str, lines: Sequence[str]) -> str:
    header = f"def {name}({', '.join(map(str, body.arguments))}):"
    return "\n".join([header, *(f"    {line}".rstrip() for line in [*docstring(doc), *lines])])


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
