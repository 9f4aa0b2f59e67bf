"""Symbolic arrays as definitions in index notation."""

from dataclasses import replace
from itertools import chain, count

from derive.core.alphabet import unused_stem
from derive.core.errors import DeriveError
from derive.core.kinds import Kind
from derive.core.tree import BINDERS, ONE, Binder, Name, Node, apply, reindex, subscripted, symbol
from derive.read.context import Context, check_size
from derive.read.python.arrays import SINGLE, Array, Size, place


class Lettering:
    """Letters for the placeholders of indices and for the sizes. Each size keeps to one index as far as it can."""

    def __init__(self, context: Context, taken: set[str]) -> None:
        self.context, self.taken = context, taken
        self._wholes: dict[Node, Node] = {}
        self.sizes: dict[Size, Node] = {}
        self.letters: dict[Size, list[str]] = {}
        primed = ("i" + "'" * k for k in count(1))
        self._pool = (letter for letter in chain("ijklpqrsuvab", primed) if letter not in taken)

    def size(self, size: Size) -> Node:
        if (size := size.root) not in self.sizes:
            options = chain(map(symbol, "ndmNDMK"), (symbol("n", k) for k in count(1)))
            free = (name for name in options if str(name.value) not in self.taken)
            self.sizes[size] = size.given or next(free)
            self.taken.add(str(self.sizes[size].value))
        return self.sizes[size]

    def index(self, size: Size, around: list[Node]) -> Node:
        own = self.letters.setdefault(size.root, [])
        if all(symbol(letter) in around for letter in own):
            own.append(next(self._pool))
        return next(symbol(letter) for letter in own if symbol(letter) not in around)

    def kind(self, array: Array) -> Kind:
        return Kind(tuple(self.size(size) for size in array.shape if size is not SINGLE))

    def define(self, name: Name, array: Array) -> Node:
        if not array.has_every_index:
            raise DeriveError(f"{name} has an axis along which no parameter runs, as ones_like and eye make")
        moves: dict[Node, Node] = {}
        for axis in (axis for axis in array.axes if array.shape[axis] is not SINGLE):
            moves[place(axis)] = self.index(array.shape[axis], list(moves.values()))
        body = check_size(self._lettered(reindex(array.node, moves), list(moves.values())))
        return self.context.define(reindex(Array.named(name, array).node, moves).value, body)

    def fresh(self, *stems: str) -> Name:
        self.taken.add(stem := unused_stem(self.taken, *stems))
        return Name(stem)

    def _whole(self, matrix: Array) -> Node:
        """Its name, for what acts on all of it."""
        if matrix.node not in self._wholes:
            indices = (place(-2), place(-1))
            if matrix.node.op == "name" and matrix.node.value.below[-2:] == indices:
                name = replace(matrix.node.value, below=matrix.node.value.below[:-2])
            else:
                self.define(name := self.fresh(*"MABS"), matrix)
            self._wholes[matrix.node] = Node("name", value=name)
            self.context.declare(self._wholes[matrix.node], self.kind(matrix))
        return self._wholes[matrix.node]

    def _lettered(self, node: Node, around: list[Node]) -> Node:
        if node.op == "length":
            return self.size(node.value)
        if node.op == "det of":
            return apply("det", self._whole(node.value))
        if node.op == "inverse of":
            if (inverse := self._whole(node.value) ** -1) not in self._wholes:
                self._wholes[inverse] = self.context.define(self.fresh(*"PRC"), inverse)
            return subscripted(self._wholes[inverse], node.args)
        if node.op not in BINDERS:
            return node.map(lambda arg: self._lettered(arg, around))
        binder = Binder.of(node)
        size = binder.domain[1].value
        binder = binder.renamed(k := self.index(size, around))
        return binder._replace(body=self._lettered(binder.body, [*around, k]), domain=(ONE, self.size(size))).node()
