"""Stable code for a formula, to use in the place of a function that lost accuracy."""

import textwrap

from derive.codegen import export, targets
from derive.codegen.build import build
from derive.codegen.tensors import export as tensor_export
from derive.core.errors import DeriveError
from derive.records import Formula
from derive.tensor.indexing import has_tensors

MOST_LINES = 30


def stable_code(formula: Formula, library: str) -> str:
    """The export where that is short. Otherwise, for a formula in scalars, the code for its value alone."""
    command = f"`derive code FORMULA --target {library}`"
    try:
        source = (tensor_export if has_tensors(formula) else export).module(formula, library)
    except DeriveError as error:
        return f"No stable code was found: {error.message}"
    if source.count("\n") <= MOST_LINES:
        return f"Use instead:\n{textwrap.indent(source, '  ')}"
    if has_tensors(formula):
        return f"Use instead the module that {command} writes."
    program = build(tuple(formula.scope.inputs(formula.subject)), [formula]).program
    value = getattr(targets, library.upper()).function(program, "stable")
    return f"Use instead:\n{textwrap.indent(value, '  ')}\n{command} writes it with a stable gradient too."
