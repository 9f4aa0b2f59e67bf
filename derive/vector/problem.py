"""A formula in the algebra of arrays, and the meaning of each line about it in indices."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from derive.calculus.tidy import trim
from derive.core.alphabet import unused_stem
from derive.core.kinds import Kind
from derive.core.scope import Scope
from derive.core.tree import (
    Name,
    Node,
    derivative,
    entry,
    free_indices,
    indices_of,
    is_index,
    is_symbol,
    reindex,
    size_of,
    summed,
    tensor_of,
)
from derive.read.conventions import is_bold
from derive.records import Formula
from derive.tensor.algebra import Shape, Shapes
from derive.tensor.axes import Letters, Sizes
from derive.tensor.checker import Checker
from derive.tensor.components import Components
from derive.tensor.deltas import collapsed
from derive.tensor.elaborate import Elaborator
from derive.tensor.folding import instance
from derive.tensor.labels import Labels
from derive.tensor.system import System
from derive.vector.normal import Algebra
from derive.vector.notation import Writer
from derive.vector.push import NoRule
from derive.verify.prover import Prover, Verdict


class Problem:
    """`components` is the formula in index notation, which has the sizes and the kinds. No line cites the `unnamed`."""

    def __init__(self, components: Formula, has_name: bool = True) -> None:
        self.components, self.unnamed = components, [] if has_name else [tensor_of(components.subject)]
        self.kinds = dict(components.scope.kinds)
        self.tensors = dict(components.scope.shapes)
        self.shape = Shapes(self.tensors)
        self.algebra = Algebra(self.shape, components.scope)
        self._sizes = Sizes()
        elaborated = Elaborator(self.tensors, self._sizes)
        self.labels = Labels(System(components))
        as_written = replace(components, scope=replace(components.scope, definitions=components.wholes))
        self.scope = Labels(System(as_written)).formula.scope
        bodies = {name: elaborated(body) for name, body in self.scope.definitions.items()}
        self.bodies = {name: self._sized(body) for name, body in bodies.items()}  # with nothing tidied
        self.definitions: dict[Node, Node] = {}
        for name, body in self.bodies.items():
            self.definitions[name] = self.algebra(body)
            if self.shape(body).rank == 2 and self.algebra.is_symmetric(self.definitions[name]):
                self.algebra.symmetric.add(tensor_of(name))
        self.subject = next(name for name in bodies if tensor_of(name) == tensor_of(components.subject))
        self.written = {self.algebra(self._sized(part)): book for part, book in elaborated.written.items()}
        self.written |= {self.definitions[name]: book for name, book in self.scope.definitions.items()}
        parts = [*self.definitions, *self.definitions.values()]
        self.indices = tuple(dict.fromkeys(k for part in parts for k in part.find("index")))
        sizes = [size for shape in self.tensors.values() for size in shape]
        self.stems = {name.value.stem for part in (*parts, *sizes) for name in part.find("name", "index")}
        self.is_bold = any(map(is_bold, self.tensors))

    def _sized(self, node: Node) -> Node:
        """With the sizes of 𝟏 and I, which have followed from their places."""
        if node.op in ("ones", "zeros", "identity"):
            if (size := self._sizes(node.value)).op == "unknown":
                raise NoRule
            return Node(node.op, value=size)
        return node.map(self._sized)

    def declare(self, name: Name, like: Node, indices: Iterable[Node] = ()) -> Node:
        """A new tensor with the shape of `like`, for each value of the `indices`."""
        tensor, indices = Node("name", value=name), tuple(indices)
        self.tensors[tensor] = (*map(size_of, indices), *self.shape(like).sizes)
        self.kinds[tensor] = Kind(self.tensors[tensor])
        self.stems.add(name.stem)
        return entry(tensor, indices)

    def name_for(self, part: Node, *stems: str) -> Node:
        """In the first letter that is free."""
        font = "mathbf" if self.is_bold and self.shape(part).rank else ""
        name = Name(unused_stem(self.stems, *stems), font=font)
        return self.declare(name, part, filter(is_index, free_indices(part)))

    def system(self) -> System:
        """In the algebra of arrays."""
        scope = Scope(dict(self.definitions), self.scope.conditions, self.kinds)
        system = System(replace(self.components, subject=self.subject, scope=scope))
        vars(system)["letters"] = self.letters()
        return system

    def letters(self) -> Letters:
        letters = Letters(self.stems - {k.value.stem for k in self.indices})
        for k in self.indices:
            letters.note(k)
        return letters

    def writer(self) -> Writer:
        return Writer(self.shape, self.letters(), self.written, self.is_bold)


class Indexer:
    """Lines of arrays in index notation. What is inverted gets a name among the `definitions`, unless one has it."""

    def __init__(self, problem: Problem, definitions: dict[Node, Node], stem: str) -> None:
        self.problem, self.definitions, self.stem = problem, definitions, stem

    def axes(self, node: Node, avoid: Iterable[Node] = ()) -> tuple[Node, ...]:
        letters, found = self.problem.letters(), list[Node]()
        for size in self.problem.shape(node).sizes:
            found.append(letters.fresh(size, [*self.problem.indices, *node.find("index"), *avoid, *found]))
        return tuple(found)

    def __call__(self, node: Node, axes: tuple[Node, ...]) -> Node:
        problem, around = self.problem, (*self.problem.indices, *node.find("index"), *axes)
        components = Components(problem.shape, Sizes(), problem.letters(), entry, around, self._named)
        return problem.labels.as_deltas(trim(components.entry(node, axes)))

    def define(self, name: Node, body: Node, like: Node | None = None) -> Node:
        axes = self.axes(like or body, [*indices_of(name), *body.find("index")])
        self.definitions[entry(name, axes)] = collapsed(self(body, axes))
        return entry(name, axes)

    def _named(self, matrix: Node) -> Node:
        body = collapsed(self(matrix, axes := self.axes(matrix)))
        for name, known in self.definitions.items():
            moves = instance(known, body)
            if moves is not None and indices_of(own := reindex(name, moves))[-2:] == axes:
                return entry(tensor_of(own), indices_of(own)[:-2])
        name = self.problem.name_for(matrix, self.stem)
        self.definitions[entry(name, axes)] = body
        return name


class ArrayChecker(Prover):
    """Checks a line by its entries. A derivative is the total one: it looks through the definitions that it needs."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem, self.arrays = problem, problem.system()
        self.quoted: dict[Node, Node] = {}
        definitions: dict[Node, Node] = {}
        indexer, split = Indexer(problem, definitions, "M#"), problem.algebra.split_inverses
        subject = {name: indexer.define(name, split(body)) for name, body in problem.definitions.items()}[
            problem.subject
        ]
        self._changes = {tensor: self._change(tensor) for tensor in list(problem.tensors) if problem.tensors[tensor]}
        scope = Scope(definitions, problem.scope.conditions, problem.kinds)
        self.system = System(replace(problem.components, subject=subject, scope=scope, wholes={}))
        self.system.shapes = problem.tensors
        self.checker = Checker(self.system)
        self._indexer = Indexer(problem, {}, "N#")

    def _change(self, tensor: Node) -> Node:
        """The tensor dW."""
        change = Node("name", value=replace(tensor.value, stem=f"d{tensor.value.stem}", spelling=""))
        self.problem.tensors.setdefault(change, self.problem.tensors[tensor])
        self.problem.kinds.setdefault(change, self.problem.kinds[tensor])
        return change

    def check(self, before: Node, after: Node, relation: str = "==") -> Verdict | None:
        if self.problem.labels.hot:  # the sampler knows only their one-hot form
            return Verdict.PROVED if relation == "==" and self.equal(before, after) else None
        return self.checker.check(*self._pair(before, after), relation) if self._fit(before, after) else None

    def equal(self, before: Node, after: Node) -> bool:
        return self._fit(before, after) and self.checker.equal(*self._pair(before, after))

    def kind(self, name: Node) -> Kind:
        return self.checker.kind(name)

    def holds(self, condition: Node) -> bool:
        return self.checker.holds(*self._entries(condition))

    def positive(self, node: Node) -> bool:
        return self.checker.positive(*self._entries(node))

    def _fit(self, before: Node, after: Node) -> bool:
        """Whether they have one shape, no factor has lost its own, and no vector is newly chosen entry by entry."""
        shape, lines, definitions = self.problem.shape, (before, after), self.problem.definitions.values()
        chosen = [
            [part for part in line.find("cases") if shape(part.args[0]).rank * shape(part.args[1]).rank]
            for line in lines
        ]
        if not chosen[0] and not all(any(body.has(part) for body in definitions) for part in chosen[1]):
            return False
        factors = (factor for line in lines for product in line.find("matmul") for factor in product.args)
        return len({shape(line) for line in lines} - {Shape()}) < 2 and all(shape(factor).rank for factor in factors)

    def _pair(self, before: Node, after: Node) -> tuple[Node, Node]:
        before, after = self._entries(before, after)
        return before, after

    def is_nonnegative(self, node: Node) -> bool:
        return self.checker.has_sign(self._entries(node)[0], ">=")

    def axes(self, *lines: Node) -> tuple[Node, ...]:
        widest = max(lines, key=lambda line: self.problem.shape(line).rank)
        return self._indexer.axes(widest, [k for line in lines for k in self._plain(line).find("index")])

    def _entries(self, *lines: Node) -> list[Node]:
        axes = self.axes(*lines)
        return [self.meaning(line, axes) for line in lines]

    def meaning(self, line: Node, axes: tuple[Node, ...] | None = None) -> Node:
        axes = self._indexer.axes(line, self._plain(line).find("index")) if axes is None else axes
        found = self._indexer(self.problem.algebra.split_inverses(self._plain(line.replace(self.quoted))), axes)
        self.system.abbreviations.update((tensor_of(k), (k, body)) for k, body in self._indexer.definitions.items())
        return found

    @property
    def formula(self) -> Formula:
        """For the meanings of lines."""
        formula = self.system.formula
        definitions = {**self._indexer.definitions, **formula.scope.definitions}
        return replace(formula, scope=replace(formula.scope, definitions=definitions))

    def _plain(self, node: Node) -> Node:
        """A differential is ⟨∇, dW⟩, entry by entry."""
        if tensor_of(node) in self.arrays.abbreviations:
            return self._plain(self.arrays.body(node, self.problem.indices))
        if node.op != "diff":
            return node.map(self._plain)
        body, x = node.args
        variable = x.args[0] if x.op == "direction" else x
        if not (body == self.problem.subject and x == variable):
            body = self._opened(self._plain(body), tensor_of(variable))
        if x == variable:
            return derivative(body, x)
        axes = self._indexer.axes(variable, body.find("index"))
        change = entry(self._changes[tensor_of(variable)], (*indices_of(variable), *axes))
        self.system.written.setdefault(tensor_of(change), change)
        return summed(derivative(body, entry(variable, axes)) * change, axes)

    def _opened(self, node: Node, tensor: Node) -> Node:
        if not is_symbol(node):
            return node.map(lambda arg: self._opened(arg, tensor))
        is_carrier = tensor_of(node) != tensor and tensor in self.arrays.sources(tensor_of(node))
        return self._opened(self.arrays.body(node), tensor) if is_carrier else node
