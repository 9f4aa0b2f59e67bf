"""Matrix notation as books have it, to the algebra of arrays. Sizes that must agree are matched on the way."""

from collections.abc import Collection, Mapping
from functools import reduce

from derive.core.affine import length
from derive.core.effort import spend
from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_FUNCTIONS, absolute
from derive.core.tree import BINDERS, Node, apply, free_indices, indices_of, matmul, mul, name_of, rational
from derive.read.conventions import is_capital
from derive.tensor.algebra import COMPOSITE, Shape, Shapes, identity, ones
from derive.tensor.axes import Sizes
from derive.write.plain import Speller

MAX_POWER = 8  # of a matrix
_OF_ENTRIES = ("total", "mean", "hadamard", "sqrt", "div")  # inside these, a power is likely that of each entry

spelled = Speller()


def _linear_in(node: Node) -> list[Node]:
    """The operands of the sums and products that `node` is made of."""
    return [part for arg in node.args for part in _linear_in(arg)] if node.op in ("add", "neg", "mul") else [node]


class Elaborator:
    """`doubtful` are the names that may or may not be scalars. `written` keeps the author's spelling of each part."""

    def __init__(self, tensors: Mapping[Node, tuple[Node, ...]], sizes: Sizes, doubtful: Collection[Node] = ()) -> None:
        self.shape, self.sizes, self.doubtful = Shapes(tensors), sizes, doubtful
        self.written: dict[Node, Node] = {}
        self._of_entries = False

    def __call__(self, node: Node) -> Node:
        spend(2)
        outer = self._of_entries
        self._of_entries = node.op in _OF_ENTRIES or (outer and node.op not in ("trace", "det", "transpose"))
        value, self._of_entries = self._elaborated(node), outer
        operands = () if node.op == "div" else node.args[: 1 if node.op == "pow" else None]
        inner = filter(is_capital, (name for arg in operands for name in _linear_in(arg)))
        if self.shape(value).rank and (unknown := [name for name in (*operands, *inner) if name in self.doubtful]):
            name = name_of(unknown[0])
            raise DeriveError(
                f'in {spelled(node)}, the shape of {name} is unclear; assume "{name}: m x n" or "{name} in R"'
            )
        self.written.setdefault(value, node)
        return value

    def _elaborated(self, node: Node) -> Node:
        match node.op, node.args:
            case "name" | "entry", _:
                if (rank := len(self.shape.axes(node))) > 2:
                    raise DeriveError(f"{name_of(node)} has {rank} axes, so it needs index notation")
                return node
            case "diff", _:
                return node
            case "ones" | "zeros" | "identity" as op, _:
                return Node(op, value=node.value or self.sizes.unknown())
            case "transpose", (Node("number", value=1),):
                return ones(self.sizes.unknown()).T
            case "tuple", (u,):
                return self(u)
            case "transpose", (u,):
                return value.T if self.shape(value := self(u)).rank else value
            case "mul", args:
                return self._chain(node, list(map(self, args)))
            case "dot", (u, v):
                a, b = self(u), self(v)
                return self._product([a.T if self._are_columns(a, b) else a, b], node)
            case "inner", (u, v) if self._are_columns(self(u), self(v)):
                return self._product([self(u).T, self(v)], node)
            case "inner", args:
                return self._function(apply("total", node), self._entrywise(Node("hadamard", args), *map(self, args)))
            case "pow", (u, power):
                return self._power(node, self(u), power)
            case "norm", (u, power):
                if self.shape(self(u)).rank == 2:
                    raise DeriveError(f"{spelled(node)} is an operator norm; only the Frobenius norm is supported")
                return self(apply("total", absolute(u) ** power) ** (1 / power))
            case "bars", (u,):
                return self._bars(node, self(u))
            case "trace", (u,) if u.op != "transpose" and u.find("transpose") and not self.shape(self(u)).rank:
                return self(u)  # the trace of the number xᵀw
            case op, (u,) if op in (*MATRIX_FUNCTIONS, "max", "min", "vec"):
                return self._function(node, self(u))
            case "functional", (u,):
                if not self._are_columns(vector := self(u)):
                    raise DeriveError(f"{spelled(node)} needs a column, not {self._said(vector)}")
                return node.with_args([vector])
            case "kron", args:
                return reduce(lambda a, b: apply("kron", a, b), map(self, args))
            case "matrix", rows:
                return self._blocks(node, [list(map(self, row.args)) for row in rows])
            case op, (u, *rest) if op in BINDERS:
                return Node(op, (self(u), *rest))
        return self._entrywise(node, *map(self, node.args))

    # Sizes

    def _are_columns(self, *parts: Node) -> bool:
        return all(self.shape(part).rows and not self.shape(part).columns for part in parts)

    def is_square(self, shape: Shape) -> bool:
        return shape.rank == 2 and self.sizes(shape.sizes[0]) == self.sizes(shape.sizes[1])

    def may_be_square(self, shape: Shape) -> bool:
        return shape.rank == 2 and self._may_match(*shape)

    def _pairs(self, a: Node, b: Node) -> list[tuple[Node, Node]]:
        """The sizes that must agree if these do. Those of a ⊗ or of blocks agree part by part."""
        a, b = self.sizes(a), self.sizes(b)
        if a.op == b.op and a.op in COMPOSITE and len(a.args) == len(b.args):
            return [pair for parts in zip(a.args, b.args) for pair in self._pairs(*parts)]
        return [(a, b)]

    def _may_match(self, a: Node | None, b: Node | None) -> bool:
        return all(self.sizes.may_match(*pair) for pair in self._pairs(a, b)) if a and b else a == b

    def _match(self, a: Node | None, b: Node | None) -> bool:
        """Whether they may be the same. From now on they are."""
        if not self._may_match(a, b):
            return False
        for pair in self._pairs(a, b) if a and b else ():
            self.sizes.match(*pair, "the sizes {} and {} differ")
        return True

    def _make_square(self, node: Node, u: Node) -> None:
        if self.shape(u).rank < 2 or not self._match(*self.shape(u)):
            raise DeriveError(f"{spelled(node)} needs a square matrix, not {self._said(u)}")

    def _said(self, part: Node) -> str:
        shape = self.shape(part)
        sizes = ["?" if size.find("unknown", *COMPOSITE) else spelled(size) for size in map(self.sizes, shape.sizes)]
        if shape.rank == 1:
            return f"a {'column' if shape.rows else 'row'} of {sizes[0]}"
        return f"a matrix of {' × '.join(sizes)}" if sizes else "a number"

    # Products

    def _chain(self, node: Node, parts: list[Node]) -> Node:
        """X_i is a row of X where a column follows it."""
        for k, (factor, part, after) in enumerate(zip(node.args, parts, parts[1:])):
            if is_capital(factor) and indices_of(factor) and self.shape(part).rank == 1 and self.shape(after).rows:
                parts[k] = part.T
        return self._product(parts, node)

    def _product(self, parts: list[Node], whole: Node) -> Node:
        scalars: list[Node] = []
        arrays: list[Node] = []
        for part in parts:
            if not self.shape(part).rank:
                scalars.append(part)
                continue
            if arrays and not self._match(self.shape(arrays[-1]).columns, self.shape(part).rows):
                left = matmul(*arrays)
                are_vectors = self.shape(left).rank == self.shape(part).rank == 1
                hint = "; write u^T v for a dot product, or u ⊙ v for an element-wise one" if are_vectors else ""
                raise DeriveError(f"in {spelled(whole)}, {self._said(left)} cannot multiply {self._said(part)}{hint}")
            arrays.append(part)
            if not self.shape(matmul(*arrays)).rank:
                scalars, arrays = [*scalars, matmul(*arrays)], []
        return mul(*scalars, matmul(*arrays)) if arrays else mul(*scalars)

    def _power(self, node: Node, base: Node, power: Node) -> Node:
        count, shape = rational(power), self.shape(base)
        is_likely = self.is_square(shape) if self._of_entries else self.may_be_square(shape)
        if shape.rank < 2 or not (count == -1 or is_likely):
            return self._entrywise(node, base, self(power))
        if count != -1 and self._of_entries:
            raise DeriveError(f"{spelled(node)} may be a matrix power or act on each entry; write A A or A ⊙ A")
        if count is None or count.denominator > 1 or abs(count) > MAX_POWER:
            raise DeriveError(f"in {spelled(node)}, the power of a matrix must be a whole number up to {MAX_POWER}")
        self._make_square(node, base)
        factor = base if count > 0 else apply("inv", base)
        return matmul(*[factor] * abs(count.numerator)) if count else identity(shape.rows)

    def _blocks(self, node: Node, rows: list[list[Node]]) -> Node:
        for row in rows:
            for block, above in zip(row, rows[0]):
                fits = self._match(self.shape(block).rows, self.shape(row[0]).rows)
                if not (fits and self._match(self.shape(block).columns, self.shape(above).columns)):
                    raise DeriveError(f"in {spelled(node)}, {self._said(block)} does not fit its row and its column")
        if len(rows) == len(rows[0]) == 1:
            return rows[0][0]
        return Node("matrix", tuple(Node("tuple", tuple(row)) for row in rows))

    # Work on each entry

    def _entrywise(self, node: Node, *parts: Node) -> Node:
        """A scalar goes with anything, and a vector with each row or column of a matrix, as in XW + b."""
        widest = max(parts, key=lambda part: self.shape(part).rank, default=node)
        fitted = tuple(self._fitted(part, widest, node) if self.shape(part).rank else part for part in parts)
        if node.op == "hadamard":
            return mul(*fitted)
        if node.op in ("entrywise", "div"):  # without the mark of a ⊘
            return Node("div" if node.op == "div" else "pow", fitted)
        return Node(node.op, fitted, node.value)

    def _fitted(self, part: Node, widest: Node, whole: Node) -> Node:
        own, wanted = self.shape(part), self.shape(widest)
        options = [part]
        if own.rank < wanted.rank and own.rows:
            known = [self.sizes(own.rows) == self.sizes(size) for size in wanted.sizes]
            if all(known) or (not any(known) and all(self._may_match(own.rows, size) for size in wanted)):
                raise DeriveError(f"in {spelled(whole)}, the vector may go with rows or with columns")
            options = [part] if known[0] else [part.T, part]
        for option in options:
            if own.rank < wanted.rank and self.shape(option).rows:
                option = matmul(option, ones(wanted.columns).T)
            elif own.rank < wanted.rank:
                option = matmul(ones(wanted.rows), option)
            pairs = list(zip(self.shape(option), wanted))
            if all(self._may_match(*pair) for pair in pairs) and all(self._match(*pair) for pair in pairs):
                return option
        raise DeriveError(f"in {spelled(whole)}, {self._said(part)} does not match {self._said(widest)}")

    def _bars(self, node: Node, u: Node) -> Node:
        if self.shape(u).rank == 1:
            raise DeriveError(rf"{spelled(node)} may be a norm or act on each entry; write \|...\| or abs")
        if not self.may_be_square(self.shape(u)):
            return absolute(u)
        if not node.value:
            raise DeriveError(f"{spelled(node)} may be a determinant or act on each entry; write det or abs")
        return self._function(apply("det", u), u)

    def _function(self, node: Node, u: Node) -> Node:
        """Of a whole array."""
        shape = self.shape(u)
        if not shape.rank and node.op == "norm":
            return absolute(u)
        if not shape.rank and free_indices(node):
            raise DeriveError(f"{spelled(node)} acts on a whole vector, not on one entry")
        if not shape.rank:
            raise DeriveError(
                f'{spelled(node)} needs a vector or a matrix; give its shape as an assumption, such as "z: n"'
            )
        match node.op:
            case "mean":
                return 1 / mul(*(length(self.sizes(size)) for size in shape.sizes)) * apply("total", u)
            case "norm" if shape.rank == 2 and node.value in ("1", "2"):
                raise DeriveError(f"{spelled(node)} is an operator norm; only the Frobenius norm is supported")
            case "norm" if node.value == "1":
                return apply("total", absolute(u))
            case "logsumexp" | "max" | "min" if shape.rank == 2:
                raise DeriveError(f"it is unclear which axis {spelled(node)} runs along; write it with indices")
            case "max" | "min":
                return apply("largest" if node.op == "max" else "smallest", u)
            case "det" | "trace":
                self._make_square(node, u)
            case "diag" if shape.rank == 2:
                self._make_square(node, u)
                return apply("diagonal", u)
        return apply(node.op, u)
