"""Writes `numeric/generated.py`. Run `python -m derive.codegen.catalog > numeric/generated.py` after any change."""

import sys
from functools import cache

from derive.catalog.functions import FUNCTIONS
from derive.codegen.build import Build, arguments_of, build
from derive.codegen.kernels import definitions

_HEADER = '''\
"""The catalog's functions. Do not edit: `python -m derive.codegen.catalog > numeric/generated.py` writes this."""

# ruff: noqa: E501
# mypy: ignore-errors
# fmt: off
import numpy as np

from numeric.formulas import catalogued, special

__all__ = {}'''


@cache
def built(name: str) -> Build:
    """`name` is that of an entry, with or without `_grad`."""
    entry = FUNCTIONS[name.removesuffix("_grad")]
    return build(arguments_of(entry.arguments), [entry.formula() if name in FUNCTIONS else entry.gradient().answer])


def section(name: str) -> str:
    made = built(name)
    function, *quick = definitions(made, name)
    options = {**made.options, "defaults": FUNCTIONS[name.removesuffix("_grad")].defaults}
    settings = [f"quick=_quick_{name}"] if quick else []
    settings += [f"{key}={value!r}" for key, value in options.items() if value != {}]
    return "\n\n\n".join([*quick, f"@catalogued({', '.join(settings)})\n{function}"])


def source() -> str:
    names = [name + suffix for name in FUNCTIONS for suffix in ("", "_grad")]
    return "\n\n\n".join([_HEADER.format(sorted(names)), *map(section, names)]) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(source().encode())
