"""A derivative of a formula with indices, vectors or matrices, in the notation that it was asked in."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core.errors import DeriveError
from derive.core.tree import Name, tensor_of
from derive.records import Derivation, Formula
from derive.tensor import limits
from derive.tensor.backprop import gradient
from derive.tensor.indexing import check_equations, indexed
from derive.tensor.system import System
from derive.tensor.upstream import as_backward_pass, with_upstream
from derive.tensor.variable import conventions
from derive.vector.present import in_vectors


def differentiate_arrays(
    formula: Formula, variables: Sequence[Name | None], upstream: Name | None = None, components: bool = False
) -> Derivation:
    """A question in vectors whose answer has no form in them, or that asks for `components`, is worked in indices."""
    check_equations(formula)
    _refuse_labels(formula, variables)
    formula = with_upstream(formula, upstream) if upstream else formula
    found = None if components else in_vectors(formula, variables)
    if not found and any(part.find("functional") for part in (formula.subject, *formula.scope.definitions.values())):
        raise DeriveError("an unspecified function of a vector is worked in vectors alone, and no way was found there")
    with limits.deriving():
        if found and _may_be_singular(indexed(formula)):
            found = _shown_as(gradient(formula, list(variables)), found)
        found = found or gradient(formula, list(variables))
    found = replace(found, notes=(*found.notes, *conventions(found)))
    return as_backward_pass(found, formula) if upstream else found


def _refuse_labels(formula: Formula, variables: Sequence[Name | None]) -> None:
    """As the y of w_{y_i}."""
    nodes = formula.subject, *formula.scope.definitions.values()
    places = (place for node in nodes for name in node.find("name") for place in name.value.below)
    picking = {place.value.stem for place in places if place.op == "name" and place.value.below}
    stems = picking & {variable.stem for variable in variables if variable}
    if stems and (labels := stems & {label.value.stem for label in System(indexed(formula)).labels}):
        raise DeriveError(f"{min(labels)} picks an entry, so it is a whole number and there is no derivative by it")


def _may_be_singular(formula: Formula) -> bool:
    """det(AB) (AB)⁻¹ has a value where AB is singular. Code finds it only from a line that keeps the two together."""
    definitions = formula.scope.definitions
    logs = {part.args[0] for body in definitions.values() for part in body.find("log")}
    plain = (part for body in definitions.values() for part in body.find("determinant") if part not in logs)
    return any(tensor_of(part.args[0]) in map(tensor_of, definitions) for part in plain)


def _shown_as(found: Derivation, shown: Derivation) -> Derivation:
    """The lines of `shown`, with the result of `found` behind the last."""
    result = found.steps[-1]
    last = replace(shown.steps[-1], formula=result.formula, meaning=result.meaning or result.node)
    lines = {name: getattr(shown, name) for name in ("formula", "left", "lemmas", "notes", "matrix", "lead_in")}
    return replace(found, steps=(*shown.steps[:-1], last), **lines)
