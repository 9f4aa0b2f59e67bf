"""The definitions of a formula in index notation, as a graph of tensors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

from derive.calculus.tidy import trim
from derive.core.affine import Affine, as_affine, ends_of, placed
from derive.core.brackets import as_facts, without_needless
from derive.core.functions import is_mask
from derive.core.loops import Loop
from derive.core.scope import Scope
from derive.core.stopped import moves_with
from derive.core.tree import (
    BINDERS,
    Moves,
    Node,
    entries,
    free_indices,
    index,
    indices_of,
    is_index,
    is_symbol,
    reindex,
    size_of,
    tensor_of,
    with_indices,
)
from derive.records import Formula
from derive.tensor.axes import Letters
from derive.tensor.ranges import kernel_of


@dataclass(frozen=True)
class DirectScope(Scope):
    """No name is looked into, and any entry of a tensor may be the one that is varied."""

    def depends(self, node: Node, variable: Node) -> bool:
        return moves_with(node, tensor_of(variable))


class System:
    def __init__(self, formula: Formula) -> None:
        self.formula, self.subject, self.shapes = formula, formula.subject, formula.scope.shapes
        self.definitions = {tensor_of(name): (name, body) for name, body in formula.scope.definitions.items()}
        self.abbreviations: dict[Node, tuple[Node, Node]] = {}  # definitions that every derivative looks through
        self.users: dict[Node, list[Node]] = {}
        self.written = {
            tensor: name for tensor, (name, _) in self.definitions.items()
        }  # one entry, as the author has it
        for tensor, (_, body) in self.definitions.items():
            for name in entries(body):
                if self.written.setdefault(tensor_of(name), name).find("computed"):
                    self.written[tensor_of(name)] = name
            for used in body.find("name"):
                self.users.setdefault(used, []).append(tensor)
        for tensor, name in self.written.items():
            self.written[tensor] = self._plain(name) if name.find("computed") else name

    def _plain(self, element: Node) -> Node:
        """With letters that the formula does not use for its computed indices: x_a for x_{i+k}."""
        parts = (part for pair in self.definitions.values() for node in pair for part in node.find("name", "index"))
        taken = {part.value.stem for part in parts}
        letters = chain((letter for letter in "abcdpqruv" if letter not in taken), ("a" + "'" * k for k in count(1)))
        return with_indices(
            element, (k if is_index(k) else index(next(letters), size_of(k)) for k in indices_of(element))
        )

    @cached_property
    def is_computed(self) -> bool:
        """Whether an index is computed, or runs over only a part of its axis."""
        return any(body.find("computed") for _, body in self.definitions.values())

    @property
    def loops(self) -> Mapping[Node, Loop]:
        return self.formula.scope.loops

    @cached_property
    def sizes(self) -> list[Node]:
        """The names that sizes and computed indices are made of, and the sizes that are plain numbers."""
        parts = [part for _, body in self.definitions.values() for part in body.walk()]
        found = [size for shape in self.shapes.values() for size in shape]
        found += [size_of(part.args[1]) for part in parts if part.op in BINDERS]
        found += [part for part in parts if part.op == "computed"]
        found += [part for part in parts if part.op in ("<", "<=", ">", ">=") and as_facts(part)]
        return list(dict.fromkeys(name for size in found for name in (size.find("name") if size.args else [size])))

    @cached_property
    def labels(self) -> dict[Node, Node]:
        """The inputs that pick an entry, as the y of s_y does, each with the number of its classes."""
        tests = (body.args[1] for _, body in self.definitions.values() if is_mask(body))
        pairs = (test.args for test in tests if test.op == "==" and is_symbol(test.args[0]) and is_index(test.args[1]))
        return {tensor_of(label): size_of(k) for label, k in pairs if label not in self.sizes}

    def compared(self, test: Node) -> tuple[Node, ...]:
        """The sides of a comparison as numbers. A label counts from 0, wherever its axis starts."""
        label, other = test.args
        if tensor_of(label) in self.labels and (value := as_affine(other)) and value.indices:
            return label, (value - ends_of(self.labels[tensor_of(label)])[0]).node()
        return test.args

    @cached_property
    def kernels(self) -> list[Node]:
        """The ranges of the indices that move within a window, as the k of Σ_k w_k x_{i+k} does."""
        found: list[Node] = []
        for _, body in self.definitions.values():
            for place in (k for element in body.find("entry") for k in indices_of(element) if k.op == "computed"):
                sizes = {size_of(k) for k in (place, *place.find("index"))}
                if (k := kernel_of(place, body)) and sizes.isdisjoint(found):  # a gradient slides the other way
                    found.append(size_of(k))
        return found

    @cached_property
    def letters(self) -> Letters:
        labels = (part for tensor in self.written for script in tensor.value.above for part in script.find("name"))
        letters = Letters(name.value.stem for name in (*self.written, *self.sizes, *labels) if name.op == "name")
        for name, body in self.definitions.values():
            for k in (*indices_of(name), *(total.args[1] for total in body.find(*BINDERS))):
                letters.note(k)
        return letters

    def together(self, tensor: Node) -> Iterable[Node]:
        """`tensor`, with the others of its recurrence."""
        return self.loops[tensor].axes if tensor in self.loops else [tensor]

    def other_steps(self, name: Node) -> list[Node]:
        """h_{t+1}, for the h_t of a recurrence that looks one step back."""
        if not (loop := self.loops.get(tensor_of(name))):
            return []
        steps = (self.definitions[tensor] for tensor in loop.axes)
        lags = (Affine.of(loop.time(used)) - loop.time(own) for own, body in steps for used in loop.lagged(own, body))
        time = loop.time(name)
        return [reindex(name, {time: placed(-lag + time, size_of(time))}) for lag in dict.fromkeys(lags)]

    def looks_into(self, element: Node, variable: Node) -> bool:
        """Whether the derivative of `element` is that of its definition."""
        if tensor_of(element) != tensor_of(variable):
            return tensor_of(element) in self.definitions
        return tensor_of(element) in self.loops and self.loops[tensor_of(element)].is_step(element, variable)

    def needed(self, *tensors: Node, beyond: Sequence[Node] = ()) -> list[Node]:
        """The defined tensors that these depend on, themselves included, each after those that it uses.

        The tensors in `beyond` are given, so what they would need is not.
        """
        found = set(tensors)
        for tensor in reversed(self.definitions):
            if tensor in found and tensor not in beyond:
                found.update(name for each in self.together(tensor) for name in self.definitions[each][1].find("name"))
        return [tensor for tensor in self.definitions if tensor in found and tensor not in beyond]

    def sources(self, tensor: Node) -> set[Node]:
        """`tensor`, and every tensor that it depends on."""
        bodies = (self.definitions[defined][1] for defined in self.needed(tensor))
        return {tensor, *(name for body in bodies for name in body.find("name"))}

    def body(self, element: Node, avoid: tuple[Node, ...] = ()) -> Node:
        """The definition of this entry. None of its sums uses a letter of the entry's, or of `avoid`."""
        name, body = self.abbreviations.get(tensor_of(element)) or self.definitions[tensor_of(element)]
        return self.moved(body, dict(zip(indices_of(name), indices_of(element))), avoid)

    def moved(self, node: Node, moves: dict[Node, Node], avoid: tuple[Node, ...] = ()) -> Node:
        """`reindex`, with a fresh letter for each sum whose own is in use around it."""
        moves = {k: moves.get(k, k) for k in free_indices(node) if is_index(k)}
        outside = [k for place in (*avoid, *moves.values()) for k in place.find("index")]

        def rename(k: Node, reaching: Moves) -> Node:
            around = (*outside, *filter(is_index, reaching.values()))
            is_taken = any(other.value.stem == k.value.stem for other in around)
            return self.letters.fresh(size_of(k), (*around, *node.find("index"))) if is_taken else k

        found = reindex(node, moves, rename)
        return trim(without_needless(found)) if any(k.op == "computed" for k in moves.values()) else found

    def near(self, node: Node) -> Iterator[Node]:
        """The defined tensors whose definitions use something that `node` does."""
        yield from dict.fromkeys(user for name in node.find("name") for user in self.users.get(name, ()))
