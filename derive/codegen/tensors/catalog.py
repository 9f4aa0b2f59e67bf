"""Writes the vector functions. Run `python -m derive.codegen.tensors.catalog > numeric/generated_vectors.py`."""

from derive.api import diff, parse
from derive.catalog.vectors import VECTOR_FUNCTIONS
from derive.codegen.kernels import generate
from derive.codegen.tensors.build import code, described, together
from derive.core.tree import symbol

_HEADER = '''\
"""Do not edit: `python -m derive.codegen.tensors.catalog > numeric/generated_vectors.py` writes this."""

# ruff: noqa: E501
# mypy: ignore-errors
# fmt: off
import numpy as np

from numeric.tensors import along_rows

__all__ = {}'''


def section(name: str) -> str:
    entry = VECTOR_FUNCTIONS[name.removesuffix("_grad")]
    formula = parse(entry.source) if name in VECTOR_FUNCTIONS else diff(entry.source, entry.wrt).answer
    (system, subjects), arguments = together([formula]), list(map(symbol, entry.arguments.split()))
    made = code(system, subjects, arguments, batched=True)
    unit = "in bits" if entry.distributions else "in nats" if "ln" in entry.source else ""
    doc = ", ".join(filter(None, [described(system, subjects, arguments), "along the last axis", unit]))
    function = generate(made.body, name, doc)
    return f"@along_rows({', '.join(map(repr, entry.distributions.split()))})\n{function}"


def source() -> str:
    names = [name + suffix for name in VECTOR_FUNCTIONS for suffix in ("", "_grad")]
    return "\n\n\n".join([_HEADER.format(sorted(names)), *map(section, names)]) + "\n"


if __name__ == "__main__":
    import sys

    sys.stdout.buffer.write(source().encode())
