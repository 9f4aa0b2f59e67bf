"""The definitions of a formula in index notation, as a graph of tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from derive.core.functions import is_mask
from derive.core.scope import Scope
from derive.core.tree import (
    BINDERS,
    Moves,
    Node,
    entries,
    free_indices,
    indices_of,
    is_index,
    reindex,
    size_of,
    tensor_of,
)
from derive.records import Formula
from derive.tensor.axes import Letters


@dataclass(frozen=True)
class DirectScope(Scope):
    """No name is looked into, and any entry of a tensor may be the one that is varied."""

    def depends(self, node: Node, variable: Node) -> bool:
        return node.has(tensor_of(variable))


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
                self.written.setdefault(tensor_of(name), name)
            for used in body.find("name"):
                self.users.setdefault(used, []).append(tensor)

    @cached_property
    def sizes(self) -> list[Node]:
        summed = [size_of(total.args[1]) for _, body in self.definitions.values() for total in body.find(*BINDERS)]
        return list(dict.fromkeys([*(size for shape in self.shapes.values() for size in shape), *summed]))

    @cached_property
    def labels(self) -> dict[Node, Node]:
        """The inputs that pick an entry, as the y of s_y does, each with the number of its classes."""
        tests = (body.args[1].args for _, body in self.definitions.values() if is_mask(body))
        return {tensor_of(label): size_of(k) for label, k in tests if not is_index(label)}

    @cached_property
    def letters(self) -> Letters:
        labels = (part for tensor in self.written for script in tensor.value.above for part in script.find("name"))
        letters = Letters(name.value.stem for name in (*self.written, *self.sizes, *labels) if name.op == "name")
        for name, body in self.definitions.values():
            for k in (*indices_of(name), *(total.args[1] for total in body.find(*BINDERS))):
                letters.note(k)
        return letters

    def needed(self, *tensors: Node, beyond: Sequence[Node] = ()) -> list[Node]:
        """The defined tensors that these depend on, themselves included, each after those that it uses.

        The tensors in `beyond` are given, so what they would need is not.
        """
        found = set(tensors)
        for tensor, (_, body) in reversed(self.definitions.items()):
            if tensor in found and tensor not in beyond:
                found.update(body.find("name"))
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

        return reindex(node, moves, rename)

    def near(self, node: Node) -> Iterator[Node]:
        """The defined tensors whose definitions use something that `node` does."""
        yield from dict.fromkeys(user for name in node.find("name") for user in self.users.get(name, ()))
