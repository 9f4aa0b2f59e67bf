"""Matrix forms that have been translated back and checked."""

from derive.calculus.cost import ink
from derive.calculus.product import divisors
from derive.core.tree import Node, entries, free_indices, indices_of, size_of, tensor_of, with_indices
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
    abbreviated = {tensor: name for tensor, (name, _) in system.abbreviations.items()}
    shapes = {tensor: tuple(map(size_of, indices_of(name))) for tensor, name in abbreviated.items()} | system.shapes

    def element(tensor: Node, indices: tuple[Node, ...]) -> Node:
        return with_indices((abbreviated | system.written).get(tensor, tensor), indices)

    value = Translator(shapes, Sizes(), system.letters, element)(form)
    verdict = checker.check(line, value.entry(axes)) if value.shape == tuple(map(size_of, axes)) else None
    return (form, verdict) if verdict else None


def is_natural(form: Node, line: Node) -> bool:
    """Whether a book would add this matrix form to `line`: it is no longer, and is mostly matrix algebra."""
    entrywise = [part for part in form.find("entrywise", "cases", "div") if part.op != "div" or _varies(part, line)]
    return not form.find("ones") and not entrywise and ink(form) <= ink(line) + 2


def _varies(quotient: Node, line: Node) -> bool:
    """Whether it divides entry by entry."""
    below = {tensor_of(name) for base in divisors(line) if free_indices(base) for name in entries(base)}
    return any(map(quotient.args[1].has, below))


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
