"""Matrix notation to index notation. A vector is a column."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial, reduce

from derive.core.affine import length
from derive.core.effort import spend
from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_FUNCTIONS, absolute, exp, log, sqrt
from derive.core.tree import (
    BINDERS,
    ONE,
    ZERO,
    Node,
    apply,
    derivative,
    entry,
    free_indices,
    indices_of,
    mul,
    name_of,
    rational,
    tensor_of,
)
from derive.read.conventions import is_capital
from derive.tensor.axes import Letters, Sizes, spelled
from derive.write.plain import Speller

Index = Node | None


@dataclass(frozen=True)
class Matrix:
    """`at(i, j)` is an entry. A size of None is a single row or column, whose index is ignored."""

    rows: Node | None
    columns: Node | None
    at: Callable[[Index, Index], Node]

    @property
    def shape(self) -> tuple[Node, ...]:
        return tuple(filter(None, (self.rows, self.columns)))

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.columns, self.rows, lambda i, j: self.at(j, i))

    def entry(self, indices: tuple[Node, ...]) -> Node:
        return self.at(indices[0], indices[-1]) if indices else self.at(None, None)


def _linear_in(node: Node) -> list[Node]:
    """The operands of the sums and products that `node` is made of."""
    return [part for arg in node.args for part in _linear_in(arg)] if node.op in ("add", "neg", "mul") else [node]


def _scalar(node: Node) -> Matrix:
    return Matrix(None, None, lambda i, j: node)


@dataclass(frozen=True)
class Translator:
    shapes: Mapping[Node, tuple[Node, ...]]
    sizes: Sizes
    letters: Letters
    element: Callable[[Node, tuple[Node, ...]], Node] = entry
    around: tuple[Node, ...] = ()  # the author's own indices, as the n of x_n
    doubtful: Collection[Node] = ()  # names that may or may not be scalars

    def __call__(self, node: Node) -> Matrix:
        spend(2)
        value = self._translated(node)
        operands = () if node.op == "div" else node.args[: 1 if node.op == "pow" else None]
        inner = filter(is_capital, (name for arg in operands for name in _linear_in(arg)))
        if value.shape and (unknown := [name for name in (*operands, *inner) if name in self.doubtful]):
            name = name_of(unknown[0])
            raise DeriveError(
                f'in {Speller()(node)}, the shape of {name} is unclear; assume "{name}: m x n" or "{name} in R"'
            )
        return value

    def _translated(self, node: Node) -> Matrix:
        match node.op, node.args:
            case "name" | "entry", _:
                return self._tensor(node, lambda at: self.element(node, at))
            case "diff", (body, tensor):
                return self._tensor(tensor, lambda at: derivative(body, self.element(tensor, at)))
            case ("ones", _) | ("transpose", (Node("number", value=1),)):
                ones = Matrix(node.value or self.sizes.unknown(), None, lambda i, j: ONE)
                return ones if node.op == "ones" else ones.transposed
            case "zeros", _:
                return Matrix(self.sizes.unknown(), None, lambda i, j: ZERO)
            case "matrix" | "kron" | "vec", _:
                raise DeriveError(f"{Speller()(node)} is not supported; write it with indices")
            case "div", args:  # without the mark of a ⊘
                return self._entrywise(Node("div", args), list(map(self, args)))
            case "identity", _:
                size = node.value or self.sizes.unknown()
                return Matrix(size, size, lambda i, j: apply("delta", i, j))  # type: ignore[arg-type]
            case "tuple", (u,):
                return self(u)
            case "transpose", (u,):
                return self(u).transposed
            case "mul", args:
                return self._chain(node, list(map(self, args)))
            case "dot", (u, v):
                a, b = self(u), self(v)
                return self._product(a.transposed if a.rows and b.rows and not (a.columns or b.columns) else a, b, node)
            case "inner", args:
                return self._function(
                    apply("total", node), self._entrywise(Node("hadamard", args), list(map(self, args)))
                )
            case "pow", (u, power):
                if len((base := self(u)).shape) < 2 or not (rational(power) == -1 or self.is_square(base)):
                    return self._entrywise(node, [base, self(power)])
                if rational(power) != -1:
                    raise DeriveError(
                        f"{Speller()(node)} may be a matrix power or act on each entry; write A A or A ⊙ A"
                    )
                self._make_square(node, base)
                return Matrix(base.rows, base.columns, lambda i, j: apply("inverse", base.at(i, j)))
            case "norm", (u, power):
                if len(self(u).shape) == 2:
                    raise DeriveError(f"{Speller()(node)} is an operator norm; only the Frobenius norm is supported")
                return self(apply("total", absolute(u) ** power) ** (1 / power))
            case "bars", (u,):
                if len((value := self(u)).shape) == 1:
                    raise DeriveError(rf"{Speller()(node)} may be a norm or act on each entry; write \|...\| or abs")
                if self.may_be_square(value) and not node.value:
                    raise DeriveError(f"{Speller()(node)} may be a determinant or act on each entry; write det or abs")
                if self.may_be_square(value):
                    return self._function(apply("det", u), value)
                return self._entrywise(absolute(u), [value])
            case "trace", (u,) if u.op != "transpose" and u.find("transpose") and not self(u).shape:
                return self(u)  # the trace of the number xᵀw
            case op, (u,) if op in (*MATRIX_FUNCTIONS, "max", "min"):
                return self._function(node, self(u))
            case op, (u, *rest) if op in BINDERS:
                term = self(u)
                return Matrix(term.rows, term.columns, lambda i, j: Node(op, (term.at(i, j), *rest)))
        return self._entrywise(node, [self(arg) for arg in node.args])

    def is_square(self, u: Matrix) -> bool:
        return len(u.shape) == 2 and self.sizes(u.shape[0]) == self.sizes(u.shape[1])

    def may_be_square(self, u: Matrix) -> bool:
        return len(u.shape) == 2 and self.sizes.may_match(*u.shape)

    def _make_square(self, node: Node, u: Matrix) -> None:
        if not self.may_be_square(u):
            raise DeriveError(f"{Speller()(node)} needs a square matrix, not {self._said(u)}")
        self.sizes.match(u.shape[0], u.shape[1], "")

    def _tensor(self, name: Node, element: Callable[[tuple[Node, ...]], Node]) -> Matrix:
        shape = self.shapes.get(tensor_of(name), ())[len(indices_of(name)) :]
        if len(shape) > 2:
            raise DeriveError(f"{name_of(name)} has {len(shape)} axes, so it needs index notation")
        rows, columns = (*shape, None, None)[:2]
        return Matrix(rows, columns, lambda i, j: element(tuple(filter(None, (i, j)[: len(shape)]))))

    def _summed(self, size: Node | None, body: Callable[[Index], Node], *avoid: Index, op: str = "sum") -> Node:
        if size is None:
            return body(None)
        spend(3 + len(self.around) / 10)
        k = self.letters.fresh(self.sizes(size), filter(None, (*avoid, *self.around)))
        return Node(op, (body(k), k))

    def _chain(self, node: Node, parts: list[Matrix]) -> Matrix:
        """Scalars in front stay outside the sums. X_i is a row of X where a column follows it."""
        for k, (factor, part, after) in enumerate(zip(node.args, parts, parts[1:])):
            if is_capital(factor) and indices_of(factor) and not part.columns and after.rows:
                parts[k] = part.transposed
        first = next((k for k, part in enumerate(parts) if part.shape), 0)
        times = partial(self._product, whole=node)
        return reduce(times, [*parts[:first], reduce(times, parts[first:])])

    def _product(self, a: Matrix, b: Matrix, whole: Node) -> Matrix:
        if not a.shape or not b.shape:
            return self._broadcast([a, b], lambda parts: mul(*parts), whole)
        if a.columns and b.rows and self.sizes.may_match(a.columns, b.rows):
            self.sizes.match(a.columns, b.rows, "")
        elif a.columns or b.rows:
            hint = "; write u^T v for a dot product, or u ⊙ v for an element-wise one" * (len(a.shape + b.shape) == 2)
            raise DeriveError(f"in {Speller()(whole)}, {self._said(a)} cannot multiply {self._said(b)}{hint}")

        def at(i: Index, j: Index) -> Node:
            return self._summed(a.columns, lambda k: mul(a.at(i, k), b.at(k, j)), a.rows and i, b.columns and j)

        return Matrix(a.rows, b.columns, at)

    def _entrywise(self, node: Node, parts: list[Matrix]) -> Matrix:
        op = {"hadamard": "mul", "entrywise": "pow"}.get(node.op, node.op)
        return self._broadcast(
            parts, lambda args: mul(*args) if op == "mul" else Node(op, tuple(args), node.value), node
        )

    def _broadcast(self, parts: list[Matrix], build: Callable[[list[Node]], Node], whole: Node) -> Matrix:
        """A scalar goes with anything, and a vector with each row or column of a matrix, as in XW + b."""
        widest = max(parts, key=lambda part: len(part.shape), default=_scalar(ONE))

        def fitted(part: Matrix) -> Matrix:
            as_row = part.rows and not part.columns and len(widest.shape) == 2
            options = (
                [part.transposed, part]
                if as_row and self.sizes(part.shape[0]) != self.sizes(widest.shape[0])
                else [part]
            )
            if as_row and self._fits_both(part.shape[0], widest):
                raise DeriveError(f"in {Speller()(whole)}, the vector may go with rows or with columns")
            for option in options:
                pairs = [(a, b) for a, b in ((option.rows, widest.rows), (option.columns, widest.columns)) if a]
                if all(b and self.sizes.may_match(a, b) for a, b in pairs):
                    for a, b in pairs:
                        self.sizes.match(a, b or a, "")
                    return option
            raise DeriveError(f"in {Speller()(whole)}, {self._said(part)} does not match {self._said(widest)}")

        parts = list(map(fitted, parts))
        return Matrix(widest.rows, widest.columns, lambda i, j: build([part.at(i, j) for part in parts]))

    def _fits_both(self, size: Node, matrix: Matrix) -> bool:
        known = [self.sizes(size) == self.sizes(other) for other in matrix.shape]
        return all(known) or (not any(known) and all(self.sizes.may_match(size, other) for other in matrix.shape))

    def _function(self, node: Node, u: Matrix) -> Matrix:
        def total(term: Callable[[Node], Node]) -> Node:
            return self._summed(u.rows, lambda i: self._summed(u.columns, lambda j: term(u.at(i, j)), i))

        if not u.shape and node.op != "norm":
            hint = 'give its shape as an assumption, such as "z: n"'
            whole = (
                "acts on a whole vector, not on one entry"
                if free_indices(node)
                else f"needs a vector or a matrix; {hint}"
            )
            raise DeriveError(f"{Speller()(node)} {whole}")
        match node.op:
            case "total":
                return _scalar(total(lambda x: x))
            case "mean":
                return _scalar(1 / mul(*(length(self.sizes(size)) for size in u.shape)) * total(lambda x: x))
            case "norm" if len(u.shape) == 2 and node.value in ("1", "2"):
                raise DeriveError(f"{Speller()(node)} is an operator norm; only the Frobenius norm is supported")
            case "norm":
                return _scalar(total(absolute) if node.value == "1" or not u.shape else sqrt(total(lambda x: x**2)))
            case "logsumexp" | "max" | "min" if len(u.shape) == 2:
                raise DeriveError(f"it is unclear which axis {Speller()(node)} runs along; write it with indices")
            case "logsumexp":
                return _scalar(log(total(exp)))
            case "max" | "min":
                return _scalar(
                    self._summed(u.shape[0], lambda k: u.at(k, k), op="greatest" if node.op == "max" else "least")
                )
            case "softmax" if not u.columns:
                return self._function(node, u.transposed).transposed
            case "softmax":  # of each row
                return Matrix(
                    u.rows,
                    u.columns,
                    lambda i, j: exp(u.at(i, j)) / self._summed(u.columns, lambda k: exp(u.at(i, k)), i, j),
                )
            case "diag" if len(u.shape) == 1:
                return Matrix(u.shape[0], u.shape[0], lambda i, j: apply("delta", i, j) * u.at(i, i))  # type: ignore[arg-type]
        self._make_square(node, u)
        if node.op == "diag":
            return Matrix(u.rows, None, lambda i, j: u.at(i, i))
        return _scalar(self._summed(u.rows, lambda i: u.at(i, i), op="determinant" if node.op == "det" else "sum"))

    def _said(self, part: Matrix) -> str:
        sizes = ["?" if self.sizes(size).op == "unknown" else spelled(self.sizes(size)) for size in part.shape]
        return (
            f"a matrix of {' × '.join(sizes)}"
            if len(sizes) == 2
            else f"a {'column' if part.rows else 'row'} of {sizes[0]}"
        )
