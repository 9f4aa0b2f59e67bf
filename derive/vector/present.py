"""A question in vectors, from its formula to a derivation as it is printed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from derive.calculus.parts import Part, explained, with_parts_named
from derive.core.effort import allowance
from derive.core.errors import MAX_EFFORT, Unverified
from derive.core.tree import OPERATORS, Name, Node, apply, entries, indices_of, tensor_of
from derive.records import Derivation, Formula, Step
from derive.tensor.indexing import indexed
from derive.tensor.singular import Gradient, Singularities
from derive.tensor.system import System
from derive.tensor.upstream import output_of
from derive.tensor.variable import variable_entry
from derive.vector.answer import Answer
from derive.vector.gradient import Gradients
from derive.vector.normal import is_entrywise
from derive.vector.problem import Problem
from derive.vector.push import NoRule
from derive.vector.through_time import ThroughTime
from derive.write.blocks import Chain, Phrase, Table, listed

_ARITHMETIC = ("add", "neg", "mul", "div", "pow")


def in_vectors(formula: Formula, variables: Sequence[Name | None]) -> Derivation | None:
    """None if the question is in indices, or its answer has no form in vectors and matrices."""
    components = indexed(formula)
    if tensor_of(components.subject) not in map(tensor_of, components.wholes) or formula.origin:
        return None
    with suppress(NoRule, Unverified), allowance(MAX_EFFORT):
        problem = Problem(components, formula.subject in formula.scope.definitions)
        first, *others = (variable_in(problem, formula, wrt) for wrt in variables)
        is_layered = problem.shape(first).rank == 2 and not problem.shape(problem.subject).rank
        layers = _name_layers(problem, first) if is_layered or components.scope.loops else {}
        gradients = ThroughTime(problem) if components.scope.loops else Gradients(problem)
        if formula.upstream:
            gradients.given(tensor_of(output_of(formula)), formula.upstream)
        found = gradients.by(first)
        for x in others:
            found = gradients.again(found, x)
        return Presenter(formula, gradients, layers).gradient(found)
    return None


def variable_in(problem: Problem, formula: Formula, wrt: Name | None) -> Node:
    """As the formula has it: whole, or a row of a stack. There is no rule for one that is used by its entries."""
    element, system = variable_entry(System(problem.components), formula, wrt), problem.system()
    tensor = tensor_of(element)
    carriers = [t for t in system.needed(tensor_of(problem.subject)) if t != tensor and tensor in system.sources(t)]
    parts, changing = [part for t in carriers for part in system.definitions[t]], {tensor, *carriers}
    uses = {(tensor_of(name), len(indices_of(name))) for part in parts for name in entries(part)}
    counts = [(used, count) for used, count in uses if used in changing]
    if len(counts) != len(changing) or any(part.find(*OPERATORS, "largest", "smallest") for part in parts):
        raise NoRule
    x = Node("entry", element.args[: 1 + count], element.value) if (count := dict(counts)[tensor]) else tensor
    pieces = (inner for part in parts for inner in part.walk(closed=["entry"]))
    names_an_entry = wrt and len(wrt.below) > len(tensor.value.below) + count
    if names_an_entry or not any(problem.shape(part).rank for part in pieces):
        raise NoRule
    return x


def _name_layers(problem: Problem, x: Node) -> dict[Node, Node]:
    """f(Wx + b) is easier to follow as z = Wx + b and f(z). Gives each new name with its definition."""
    system, definitions, layers = problem.system(), dict[Node, Node](), dict[Node, Node]()
    changing = {tensor for tensor in system.written if tensor_of(x) in system.sources(tensor)}
    names: dict[Node, Node] = {}

    def named(node: Node) -> Node:
        node = node.map(named)
        is_function = is_entrywise(node) and node.op not in (*_ARITHMETIC, "cases")
        return node.map(layer) if is_function or node.op in ("softmax", "logsumexp") else node

    def layer(part: Node) -> Node:
        if not problem.shape(part).rank or not _has_product(part) or not changing & {*part.find("name")}:
            return part
        if part not in names:
            names[part] = name = problem.name_for(part, *("zuvs" if problem.shape(part).rank == 1 else "ZUSV"))
            definitions[name] = layers[name] = part
            changing.add(tensor_of(name))
        return names[part]

    for name, body in problem.definitions.items():
        definitions[name] = named(body)
    problem.definitions = definitions
    return layers


def _has_product(node: Node) -> bool:
    return node.op == "matmul" or (node.op in _ARITHMETIC and any(map(_has_product, node.args)))


class Presenter:
    """Derivations in the algebra of arrays, as they are printed. `layers` are definitions of our own."""

    def __init__(self, formula: Formula, gradients: Gradients, layers: dict[Node, Node]) -> None:
        self.gradients, self.layers, self.write = gradients, layers, gradients.problem.writer()
        self.formula = replace(formula, restatement=())
        subject = gradients.problem.subject
        self._names: dict[Node, Node] = {}
        self._unnamed = {subject: gradients.problem.definitions[subject]} if gradients.problem.unnamed else {}

    def shown(self, line: Node) -> Node:
        return self.write(line.replace(self._unnamed))

    def derivation(self, found: Derivation) -> Derivation:
        """A line that would be printed as the one before it is, is left out."""
        checker, left, steps = self.gradients.checker, self.shown(found.left), list[Step]()
        for step in found.steps:
            line, meaning = self.shown(step.node), checker.meaning(step.meaning or step.node)
            if line != (steps[-1].node if steps else left) or len(found.steps) == 1:
                steps.append(replace(step, node=line, reason=self.write.phrase(step.reason), meaning=meaning))
        steps[-1] = replace(steps[-1], minor=False)
        steps = [replace(step, formula=checker.formula) for step in steps]
        lemmas, notes = map(self.derivation, found.lemmas), map(self._note, found.notes)
        return Derivation(self.formula, left, tuple(steps), tuple(lemmas), tuple(notes))

    def _note(self, note: Phrase | Table | Chain) -> Phrase | Table | Chain:
        if isinstance(note, Chain):
            lines = tuple(replace(line, node=self.write(line.node)) for line in note.lines)
            return Chain(self.write(note.left), lines, self.formula.notation)
        return self.write.phrase(note) if isinstance(note, Phrase) else note

    def _name(self, plain: Node, part: Node) -> Node:
        """Of a part that repeats. That of a matrix is a capital."""
        if part not in self._names:
            is_matrix, stem = self.gradients.problem.shape(part).rank == 2, plain.value.stem
            stems = ("P" if stem == "p" else "R" if stem == "r" else "C", *"MNE") if is_matrix else (stem, *"svq")
            self._names[part] = tensor_of(self.gradients.problem.name_for(part, *stems))
        return self._names[part]

    def gradient(self, found: Derivation) -> Gradient:
        answer = Answer(self.gradients, self.layers, found)
        whole = replace(found, lemmas=tuple(self.gradients.lemmas), notes=tuple(self.gradients.notes))
        whole = self.gradients.shown(whole)
        shares = [Part(*pair) for pair in self.gradients.system.abbreviations.values()]
        named = reduce(explained, shares, whole)
        shown = self.derivation(with_parts_named(whole, self._name) if named is whole else named)
        last = replace(shown.steps[-1], formula=answer.formula, meaning=answer.formula.subject)
        result = Gradient(
            self.formula,
            shown.left,
            (last,),
            axes=indices_of(answer.formula.subject),
            singularities=Singularities(System(self.gradients.problem.components)),
            variables=answer.variables,
        )
        equations = [apply("==", self.write(name), self.write(body)) for name, body in self.layers.items()]
        equations += map(self.write, self.gradients.namings)
        result = replace(
            result,
            steps=(*shown.steps[:-1], last),
            lemmas=shown.lemmas,
            notes=shown.notes,
            matrix=result,
        )
        return result.opened_by(Phrase("Write {}.", listed(equations))) if equations else result
