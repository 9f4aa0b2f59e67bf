"""A module for any formula, in scalars or in arrays."""

from collections.abc import Sequence

from derive.api import for_code
from derive.codegen import export
from derive.codegen.tensors import export as tensor_export
from derive.core.errors import DeriveError
from derive.core.progress import working
from derive.read.variables import variable_name
from derive.records import Formula
from derive.tensor.indexing import has_tensors


@working("searching for stable code")
def module(
    formula: Formula, target: str, wrt: Sequence[object] = (), order: int | None = None, inexact: bool = False
) -> str:
    formula, names = for_code(formula), [variable_name(name) for name in wrt]
    if not has_tensors(formula, names):
        return export.module(formula, target, wrt[-1] if wrt else None, order, inexact)
    if order or inexact:
        raise DeriveError("--order and --inexact are for formulas in scalars")
    return tensor_export.module(formula, target, names[-1] if names else None)
