"""A derivative of a formula with indices, vectors or matrices, in the notation that it was asked in."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core.errors import DeriveError
from derive.core.tree import Name
from derive.records import Derivation, Formula
from derive.tensor import limits
from derive.tensor.backprop import gradient
from derive.tensor.indexing import check_equations
from derive.tensor.upstream import as_backward_pass, with_upstream
from derive.tensor.variable import conventions
from derive.vector.present import in_vectors


def differentiate_arrays(
    formula: Formula, variables: Sequence[Name | None], upstream: Name | None = None, components: bool = False
) -> Derivation:
    """A question in vectors whose answer has no form in them, or that asks for `components`, is worked in indices."""
    check_equations(formula)
    formula = with_upstream(formula, upstream) if upstream else formula
    found = None if components else in_vectors(formula, variables)
    if not found and any(part.find("functional") for part in (formula.subject, *formula.scope.definitions.values())):
        raise DeriveError("an unspecified function of a vector is worked in vectors alone, and no way was found there")
    with limits.deriving():
        found = found or gradient(formula, list(variables))
    found = replace(found, notes=(*found.notes, *conventions(found)))
    return as_backward_pass(found, formula) if upstream else found
