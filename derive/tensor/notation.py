"""Matrix forms that have been translated back and checked."""

from derive.core.tree import Node, indices_of, size_of, tensor_of, with_indices
from derive.records import Derivation, Formula, Step
from derive.tensor.axes import Sizes
from derive.tensor.checker import Checker
from derive.tensor.components import Translator
from derive.tensor.indexing import indexed
from derive.tensor.matrix import matrix_form
from derive.tensor.system import System
from derive.verify.prover import Verdict
from derive.write.blocks import Phrase

IN_MATRIX_FORM = Phrase("in matrix form")


def checked_matrix_form(line: Node, axes: tuple[Node, ...], checker: Checker) -> tuple[Node, Verdict] | None:
    if not (form := matrix_form(line, axes)):
        return None
    system = checker.system

    def element(tensor: Node, indices: tuple[Node, ...]) -> Node:
        return with_indices(system.written.get(tensor, tensor), indices)

    value = Translator(system.shapes, Sizes(), system.letters, element)(form)
    verdict = checker.check(line, value.entry(axes)) if value.shape == tuple(map(size_of, axes)) else None
    return (form, verdict) if verdict else None


def in_matrix_form(formula: Formula) -> list[Derivation]:
    """Each definition that has a matrix form, as a derivation of one step."""
    whole = indexed(formula)
    checker, found = Checker(System(whole)), []
    for name, body in whole.scope.definitions.items():
        if checked := checked_matrix_form(body, indices_of(name), checker):
            form, verdict = checked
            step = Step(form, IN_MATRIX_FORM, verdict, whole, meaning=name)
            found.append(Derivation(Formula(tensor_of(name), log=formula.log), tensor_of(name), (step,)))
    return found
