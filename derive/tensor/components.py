"""The algebra of arrays to index notation."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from derive.core.effort import spend
from derive.core.errors import DeriveError
from derive.core.functions import exp, log, sqrt
from derive.core.tree import (
    BINDERS,
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    apply,
    cases,
    derivative,
    entry,
    is_index,
    is_symbol,
    matmul,
    mul,
    name_of,
    size_of,
)
from derive.tensor.algebra import COMPOSITE, Shapes
from derive.tensor.axes import Letters, Sizes
from derive.tensor.elaborate import Elaborator

# None along a single row or column. An axis of a ⊗ has a "pair" of indices, and one of blocks has a "block".
Index = Node | None
Element = Callable[[Node, tuple[Node, ...]], Node]


@dataclass(frozen=True)
class Components:
    """`around` are the indices in use, such as the n of x_n. `named` gives a name to a matrix to be inverted."""

    shape: Shapes
    sizes: Sizes
    letters: Letters
    element: Element = entry
    around: tuple[Node, ...] = ()
    named: Callable[[Node], Node] = lambda matrix: matrix

    def entry(self, node: Node, indices: tuple[Node, ...]) -> Node:
        return self.at(node, indices[0], indices[-1]) if indices else self.at(node, None, None)

    def at(self, node: Node, i: Index, j: Index) -> Node:
        spend(1)
        shape = self.shape(node)
        i, j = shape.rows and i, shape.columns and j
        match node.op, node.args:
            case "name" | "entry", _:
                return self._element(node, i, j)
            case "ones" | "zeros" as op, _:
                return ONE if op == "ones" else ZERO
            case "identity", _:
                return _delta(i, j)
            case "transpose", (u,):
                return self.at(u, j, i)
            case "matmul", args:
                return self._product(args, i, j)
            case "inv", (u,):
                return apply("inverse", self.at(self._name(u), i, j))
            case "det", (u,):
                return self._over(self.shape(u).rows, lambda k: self.at(self._name(u), k, k), op="determinant")
            case "trace", (u,):
                return self._over(self.shape(u).rows, lambda k: self.at(u, k, k))
            case "diag", (u,):
                return _delta(i, j) * self.at(u, i, i)
            case "diagonal", (u,):
                return self.at(u, i, i)
            case "total", (u,):
                return self._total(u, lambda x: x)
            case "norm", (u,):
                return sqrt(self._total(u, lambda x: x**2))
            case "pow", (Node("norm", (u,)), Node("number", value=2)):
                return self._total(u, lambda x: x**2)
            case "logsumexp", (u,):
                return log(self._total(u, exp))
            case "largest" | "smallest" as op, (u,):
                extreme = "greatest" if op == "largest" else "least"
                return self._over(self.shape(u).sizes[0], lambda k: self.at(u, k, k), op=extreme)
            case "softmax", (u,):
                row = i if shape.rank == 2 else None
                return exp(self.at(u, i, j)) / self._over(shape.sizes[-1], lambda k: exp(self.at(u, row or k, k)), i, j)
            case "functional", (u,):
                vector = self._over(self.shape(u).rows, lambda k: self.at(u, k, None), i, j, op="over")
                return Node("partial", (vector, *filter(None, (i, j))), node.value[0])
            case "kron", (u, v):
                (a, b), (c, d) = map(_halves, (i, j), self.shape(u), self.shape(v))
                return self.at(u, a, c) * self.at(v, b, d)
            case "vec", (u,):
                column, row = _halves(i, self.shape(u).columns, self.shape(u).rows)
                return self.at(u, row, column)
            case "matrix", rows:
                return _chosen(i, rows, lambda row, a: _chosen(j, row.args, lambda block, b: self.at(block, a, b)))
            case "diff", (body, variable):
                return self._derivative(body, variable, i, j)
            case op, (u, *rest) if op in BINDERS:
                return Node(op, (self._within(i, j).at(u, i, j), *rest))
        inner = self._within(i, j)
        parts = [inner.at(arg, i, j) for arg in node.args]
        return mul(*parts) if node.op == "mul" else Node(node.op, tuple(parts), node.value)

    def _within(self, *indices: Index) -> "Components":
        """For the parts of an entry, whose own sums must not take its letters."""
        new = (k for index in filter(None, indices) for k in index.find("index") if k not in self.around)
        return Components(self.shape, self.sizes, self.letters, self.element, (*self.around, *new), self.named)

    def _name(self, matrix: Node) -> Node:
        return matrix if is_symbol(matrix) else self.named(matrix)

    def _element(self, name: Node, i: Index, j: Index) -> Node:
        indices = tuple(filter(None, (i, j)))
        if not all(is_index(k) and self.sizes(size_of(k)).op not in COMPOSITE for k in indices):
            raise DeriveError(
                f"{name_of(name)} would have to be cut; write it as vec(X) beside a ⊗, or in blocks beside blocks"
            )
        return self.element(name, indices)

    def _derivative(self, body: Node, variable: Node, i: Index, j: Index) -> Node:
        if self.shape(body).rank and self.shape(variable).rank:
            return derivative(self._within(j).at(body, i, None), self._element(variable, j, None))
        return derivative(self._within(i, j).at(body, i, j), self.at(variable, i, j))

    def _over(self, size: Node | None, body: Callable[[Index], Node], *avoid: Index, op: str = "sum") -> Node:
        if size is None:
            return body(None)
        size, taken = self.sizes(size), self._within(*avoid).around
        if size.op == "paired" and op == "sum":
            outer, inner = size.args
            return self._over(outer, lambda a: self._over(inner, lambda b: body(_pair(a, b)), a, *avoid), *avoid)
        if size.op == "stacked" and op == "sum":
            blocks = enumerate(None if part == ONE else part for part in size.args)
            return add(*(self._over(part, _in_block(body, place), *avoid) for place, part in blocks))
        spend(3 + len(taken) / 10)
        k = self.letters.fresh(size, taken)
        return Node(op, (body(k), k))

    def _total(self, u: Node, term: Callable[[Node], Node]) -> Node:
        rows, columns = self.shape(u)
        return self._over(rows, lambda i: self._over(columns, lambda j: term(self.at(u, i, j)), i))

    def _product(self, factors: tuple[Node, ...], i: Index, j: Index) -> Node:
        """It is cut between the sides of an outer product, or so that matrices act on a vector one at a time."""
        joints = [k for k in range(1, len(factors)) if not self.shape(factors[k]).rows]
        is_column = self.shape(factors[0]).rows and not self.shape(factors[-1]).columns
        cut = joints[0] if joints else 1 if is_column else len(factors) - 1
        left, right = matmul(*factors[:cut]), matmul(*factors[cut:])
        if joints:
            return self._within(j).at(left, i, None) * self._within(i).at(right, None, j)
        inner = self._within(i, j)
        return inner._over(self.shape(right).rows, lambda k: inner.at(left, i, k) * inner.at(right, k, j))


def _pair(a: Index, b: Index) -> Node:
    return Node("pair", tuple(filter(None, (a, b))))


def _in_block(body: Callable[[Index], Node], place: int) -> Callable[[Index], Node]:
    return lambda k: body(Node("block", (k,) if k else (), place))


def _halves(k: Index, outer: Node | None, inner: Node | None) -> tuple[Index, Index]:
    if not (outer and inner):
        return outer and k, inner and k
    if k is None or k.op != "pair":
        raise DeriveError("a ⊗ or a vec may stand only inside a scalar, such as a trace, a norm or a quadratic form")
    return k.args[0], k.args[1]


def _chosen(k: Index, parts: tuple[Node, ...], value: Callable[[Node, Index], Node]) -> Node:
    """The value of the row or the column of blocks that `k` lies in."""
    if k is None or len(parts) == 1:
        return value(parts[0], k)
    if k.op == "block":
        return value(parts[k.value], k.args[0] if k.args else None)
    if size_of(k).op != "number":
        raise DeriveError("blocks may stand only inside a scalar, such as a trace, a norm or a quadratic form")
    tests = [*(apply("==", k, place) for place in range(1, len(parts))), TRUE]
    return cases(*((value(part, None), test) for part, test in zip(parts, tests)))


def _delta(i: Index, j: Index) -> Node:
    assert i and j
    if is_index(i) or is_index(j):
        return apply("delta", i, j)
    return mul(*map(_delta, i.args, j.args)) if i.value == j.value else ZERO


class Translated(NamedTuple):
    node: Node
    components: Components

    @property
    def shape(self) -> tuple[Node, ...]:
        return self.components.shape(self.node).sizes

    def entry(self, indices: tuple[Node, ...]) -> Node:
        return self.components.entry(self.node, indices)


@dataclass(frozen=True)
class Translator:
    """From matrix notation as books have it."""

    shapes: Mapping[Node, tuple[Node, ...]]
    sizes: Sizes
    letters: Letters
    element: Element = entry
    around: tuple[Node, ...] = ()
    doubtful: Collection[Node] = ()

    @cached_property
    def _elaborated(self) -> Elaborator:
        return Elaborator(self.shapes, self.sizes, self.doubtful)

    def __call__(self, node: Node) -> Translated:
        components = Components(self._elaborated.shape, self.sizes, self.letters, self.element, self.around)
        return Translated(self._elaborated(node), components)

    def is_square(self, value: Translated) -> bool:
        return self._elaborated.is_square(self._elaborated.shape(value.node))

    def may_be_square(self, value: Translated) -> bool:
        return self._elaborated.may_be_square(self._elaborated.shape(value.node))
