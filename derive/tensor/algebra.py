"""The algebra of arrays, in which matrix notation has one meaning.

As in NumPy, arithmetic and functions act on each entry, and a scalar goes with anything. So the rules and the tidying
of scalars hold for arrays as they are. Only these ops look at more than one entry:

    matmul                  two or more arrays; a row times a column is a scalar
    transpose, inv, det, trace
    diag, diagonal          from a vector to a matrix, and back
    total, norm             the sum of all entries, and the root of that of their squares
    largest, smallest, logsumexp    of a vector
    softmax                 of a vector, or of each row
    ones, zeros, identity   their value is their size
    kron, vec               an axis is "paired", of size m × n
    matrix                  rows, each a tuple of blocks; an axis is "stacked", or a number if they are scalars
    functional              f(u), ∇f(u) or ∇²f(u), of an unspecified f; its value is the Name and that order
    diff                    a gradient has the shape of its variable, and a Jacobian a row for each output
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from derive.core.tree import BINDERS, ONE, Node, indices_of, matmul, number, tensor_of

SCALAR_VALUED = ("det", "trace", "total", "norm", "largest", "smallest", "logsumexp", "direction")
COMPOSITE = ("paired", "stacked")  # sizes
ARRAY_OPS = (
    *SCALAR_VALUED,
    *"matmul transpose inv diag diagonal softmax ones zeros identity kron vec matrix functional".split(),
)


class Shape(NamedTuple):
    """A size of None is a single row or column. A vector is a column."""

    rows: Node | None = None
    columns: Node | None = None

    @property
    def sizes(self) -> tuple[Node, ...]:
        return tuple(filter(None, self))

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def transposed(self) -> "Shape":
        return Shape(self.columns, self.rows)


def ones(size: Node | None) -> Node:
    return Node("ones", value=size)


def identity(size: Node | None) -> Node:
    return Node("identity", value=size)


def filled(shape: Shape) -> Node:
    """An array of ones."""
    sides = [ones(shape.rows)] if shape.rows else []
    return matmul(*sides, *([ones(shape.columns).T] if shape.columns else [])) if shape.rank else ONE


class Shapes:
    """Call it on a node for its shape. `tensors` has the sizes of each name that is no scalar."""

    def __init__(self, tensors: Mapping[Node, tuple[Node, ...]]) -> None:
        self.tensors = tensors
        self._known: dict[Node, Shape] = {}

    def __call__(self, node: Node) -> Shape:
        if node not in self._known:
            self._known[node] = self._shape(node)
        return self._known[node]

    def axes(self, name: Node) -> tuple[Node, ...]:
        """The sizes of the axes that its indices leave open."""
        return self.tensors.get(tensor_of(name), ())[len(indices_of(name)) :]

    def _shape(self, node: Node) -> Shape:
        match node.op, node.args:
            case "name" | "entry", _:
                return Shape(*self.axes(node))
            case "ones" | "zeros", _:
                return Shape(node.value)
            case "identity", _:
                return Shape(node.value, node.value)
            case op, _ if op in SCALAR_VALUED:
                return Shape()
            case "matmul", (first, *_, last):
                return Shape(self(first).rows, self(last).columns)
            case "transpose", (u,):
                return self(u).transposed
            case "diag", (u,):
                return Shape(*self(u).sizes * 2)
            case "diagonal", (u,):
                return Shape(self(u).rows)
            case "functional", (u,):
                return Shape(*self(u).sizes * node.value[1])
            case "kron", (u, v):
                return Shape(*map(_product, self(u), self(v)))
            case "vec", (u,):
                return Shape(_product(self(u).columns, self(u).rows))
            case "matrix", rows:
                heights = (self(row.args[0]).rows for row in rows)
                return Shape(_stacked(heights), _stacked(self(block).columns for block in rows[0].args))
            case "diff", (body, variable):
                own, by = self(body), self(variable)
                return Shape(own.rows, by.rows) if own.rank and by.rank else own if own.rank else by
            case op, (body, *_) if op in BINDERS:
                return self(body)
        return max(map(self, node.args), key=lambda shape: shape.rank, default=Shape())


def _product(outer: Node | None, inner: Node | None) -> Node | None:
    return Node("paired", (outer, inner)) if outer and inner else outer or inner


def _stacked(sizes: Iterable[Node | None]) -> Node | None:
    first, *others = sizes
    if not others:
        return first
    if first or any(others):
        return Node("stacked", tuple(size or ONE for size in (first, *others)))
    return number(1 + len(others))
