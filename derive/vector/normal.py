"""The algebra of arrays that a writer does without comment: scalars go in front, and I, Aᵀᵀ and A A⁻¹ go away."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from fractions import Fraction

from derive.calculus.cost import ink
from derive.calculus.product import Product
from derive.calculus.tidy import if_shorter, tidy, trim
from derive.core.affine import length
from derive.core.effort import spend
from derive.core.kinds import Structure
from derive.core.scope import Scope
from derive.core.tree import (
    BINDERS,
    LEAVES,
    ONE,
    ZERO,
    Node,
    add,
    apply,
    chain_of,
    is_symbol,
    matmul,
    mul,
    tensor_of,
    terms,
)
from derive.tensor.algebra import ARRAY_OPS, Shape, Shapes, filled, identity


def is_entrywise(node: Node) -> bool:
    """Whether each entry of `node` comes from the same entry of its arguments."""
    return bool(node.args) and node.op not in (*ARRAY_OPS, *LEAVES, *BINDERS, "diff", "delta", "extended")


class Algebra:
    """Call it on a node to tidy that. The shape stays, but for that of a zero."""

    def __init__(self, shape: Shapes, scope: Scope) -> None:
        self.shape, self.scope = shape, scope
        self.symmetric: set[Node] = set()  # defined matrices that are so by their definitions
        self._known: dict[Node, Node] = {}
        self._spellings: dict[Hashable, Node] = {}  # xᵀy is yᵀx, and keeps the spelling that was met first

    def __call__(self, node: Node) -> Node:
        if node.op in LEAVES or not node.args:
            return node
        if node.op == "matrix":
            return node.map(lambda row: row.map(self))
        if node not in self._known:
            spend(2)
            self._known[node] = self.shaped(self._tidied(node.map(self)), self.shape(node))
        return self._known[node]

    def shaped(self, node: Node, shape: Shape) -> Node:
        """`node` with the shape that it lost, as v/v does."""
        if node == ZERO or self.shape(node).rank >= shape.rank:
            return node
        return trim(node * filled(shape), deep=False)

    def _tidied(self, node: Node) -> Node:
        match node.op, node.args:
            case "transpose", (u,):
                return self.transposed(u)
            case "matmul", args:
                return self.product(*args)
            case "inv", (u,):
                return self._inverse(u)
            case "trace" | "total" | "diag" | "diagonal" | "vec" as op, (u,):
                scale, array = self.split(u)
                return ZERO if u == ZERO else self._scaled(scale, self._linear(op, array))
            case "add", args if self.shape(node).rank:
                return self._sum(args)
            case "kron", args if ZERO in args:
                return ZERO
            case "mul", args if sum(self.shape(arg).rank > 0 for arg in args) > 1:
                node = mul(*(arg for arg in args if arg != filled(self.shape(node))))
        if node.op in ("mul", "div", "neg") and self.shape(node).rank and ZERO not in node.args:
            scale, array = self.split(node)
            return self._scaled(scale, array) if scale != ZERO else ZERO
        if node.op == "mul" and node.find("diff") and sum(Product.of(arg).coefficient != 1 for arg in node.args) > 1:
            return Product.of(node).node()
        return trim(node, deep=False)

    def _sum(self, terms: tuple[Node, ...]) -> Node:
        """𝟏 - v is 1 - v, and I - diag(v) is diag(1 - v)."""
        parts = [self.split(term) for term in terms if term != ZERO]
        ops = {array.op for _, array in parts}
        if "diag" in ops and ops <= {"diag", "identity"} and parts[1:]:
            return apply("diag", add(*(trim(mul(scale, *array.args)) for scale, array in parts)))
        if "ones" in ops and ops - {"ones", "number"}:
            return add(*(scale if array.op == "ones" else self._scaled(scale, array) for scale, array in parts))
        return trim(add(*terms), deep=False)

    def split(self, node: Node) -> tuple[Node, Node]:
        """A scalar and an array whose product is `node`."""
        if not self.shape(node).rank:
            return node, ONE
        if node.op not in ("mul", "div", "neg"):
            return ONE, node
        scale = Product.of(node)
        array = scale.take(lambda base: self.shape(base).rank)
        if not array.powers:
            return scale.node(), filled(self.shape(node))
        is_bare = scale == Product() and len(array.powers) > 1  # the author's order stays
        return scale.node(), node if is_bare else array.node()

    @staticmethod
    def _scaled(scale: Node, node: Node) -> Node:
        return node if scale == ONE else Product.of(scale * node).node()

    def _operand(self, node: Node) -> tuple[Node, Node]:
        """Like terms are collected in it, since no tidying of the whole line reaches here."""
        is_multiple = node.op == "add" and len(set(node.args)) == 1
        return self.split(self.shaped(tidy(node) if is_multiple else if_shorter(node), self.shape(node)))

    # Transposes and inverses

    def has(self, node: Node, structure: Structure) -> bool:
        if not is_symbol(node) or self.shape(node).rank < 2:
            return False
        is_derived = structure is Structure.SYMMETRIC and tensor_of(node) in self.symmetric
        return is_derived or self.scope.kind(tensor_of(node)).has(structure)

    def is_symmetric(self, node: Node) -> bool:
        if not self.shape(node).rank or self.has(node, Structure.SYMMETRIC) or node.op in ("identity", "diag"):
            return True
        if node.op == "functional":
            return node.value[1] == 2
        if node.op == "diff":
            return not self.shape(node.args[1]).rank and self.is_symmetric(node.args[0])
        if node.op == "matmul":
            return self.transposed(node) == node
        if node.op == "add" and set(map(self.transposed, node.args)) == set(node.args):
            return True
        if node.op in ("inv", "sum"):
            return self.is_symmetric(node.args[0])
        return is_entrywise(node) and all(map(self.is_symmetric, node.args))

    def transposed(self, node: Node) -> Node:
        """A sum keeps its bracket, as in (Xθ - y)ᵀ."""
        scale, array = self.split(node)
        if array == ONE or scale != ONE:
            return self._scaled(scale, self.transposed(array)) if array != ONE else node
        if node.op == "matmul":
            return self.product(*map(self.transposed, reversed(node.args)))
        if node.op == "matrix":
            columns = zip(*(row.args for row in node.args))
            return Node("matrix", tuple(Node("tuple", tuple(map(self.transposed, column))) for column in columns))
        if node.op == "sum":
            return node.with_args([self.transposed(node.args[0]), *node.args[1:]])
        if self.shape(node).rank == 2 and self.is_symmetric(node):
            return node
        if node.op == "add" and all(self.split(term)[1].op in ("transpose", "matmul") for term in node.args):
            turned = node.map(self.transposed)
            return turned if turned.size < node.size else node.T
        return node.T

    def _inverse(self, node: Node) -> Node:
        scale, matrix = self.split(node)
        if scale != ONE:
            return self._scaled(1 / scale, self._inverse(matrix))
        if matrix.op in ("inv", "identity"):
            return matrix.args[0] if matrix.args else matrix
        if matrix.op == "transpose":
            return self.transposed(self._inverse(matrix.T))
        return matrix.T if self.has(matrix, Structure.ORTHOGONAL) else apply("inv", matrix)

    def split_inverses(self, node: Node) -> Node:
        """(A B)⁻¹ as B⁻¹ A⁻¹, and det(A B) as det A det B, where the factors are square."""
        node = node.map(self.split_inverses)
        if node.op not in ("inv", "det") or node.args[0].op != "matmul":
            return node
        if any(len(set(self.shape(factor))) > 1 for factor in node.args[0].args):
            return node
        parts = [apply(node.op, factor) for factor in node.args[0].args]
        return mul(*parts) if node.op == "det" else matmul(*reversed(parts))

    # Products

    def product(self, *factors: Node) -> Node:
        scales, chain = [], list[Node]()
        for factor in factors:
            scale, array = self._operand(factor)
            if scale == ZERO:
                return ZERO
            scales.append(scale)
            for part in chain_of(array) if array != ONE else ():
                scales.append(self._append(chain, part))
        if len(chain) > 1:
            chain = [part for part in chain if part.op != "identity"] or chain[:1]
        return self._scaled(trim(mul(*scales)), matmul(*chain) if chain else ONE)

    def _append(self, chain: list[Node], factor: Node) -> Node:
        """Gives the scalar that comes out of the chain, if a row in it has met its column."""
        if chain and chain[-1].op == "identity":
            chain.pop()
        if chain and factor.op == "identity":
            return ONE
        if chain and self.shape(chain[-1]).rank == 2 and self._cancel(chain[-1], factor):
            chain[-1] = identity(self.shape(factor).columns)
            return ONE
        if chain and chain[-1].op == factor.op == "diag":
            scale, chain[-1] = self.split(self(apply("diag", tidy(chain[-1].args[0] * factor.args[0]))))
            return scale
        chain.append(factor)
        if self.shape(factor).columns:
            return ONE
        for start in reversed(range(len(chain) - 1)):
            if chain[start].op == "diag":
                vector = self(chain[start].args[0] * matmul(*chain[start + 1 :]))
                scale, chain[start:] = _with_list(*self._operand(vector))
                return scale * self._append(chain, chain.pop())
            if not self.shape(chain[start]).rows:
                inner, chain[start:] = self._inner(chain[start:]), []
                return inner
        return ONE

    def _cancel(self, left: Node, right: Node) -> bool:
        return self.shape(right).rank == 2 and self._inverse(left) == right

    def _inner(self, chain: list[Node]) -> Node:
        """A row, any matrices, and a column."""
        first, last = self.transposed(chain[0]), chain[-1]
        if first.op == "ones" or last.op == "ones":
            others = chain[1:] if first.op == "ones" else map(self.transposed, reversed(chain[:-1]))
            return self._linear("total", matmul(*others))
        if (
            len(chain) == 2
            and last.find("div") + first.find("div")
            and first != last
            and ink(each := tidy(first * last)) < ink(first * last) - 1
        ):  # pᵀ(y/p)
            return self(apply("total", self.shaped(each, self.shape(last))))
        return self._spelled(matmul(*chain), [chain, self.turned(chain)])

    def turned(self, chain: Iterable[Node]) -> list[Node]:
        """The factors of its transpose."""
        return [self.transposed(factor) for factor in chain][::-1]

    def _spelled(self, node: Node, ways: list[list[Node]]) -> Node:
        return self._spellings.setdefault((node.op, frozenset(map(tuple, ways))), node)

    # Linear functions

    def _linear(self, op: str, array: Node) -> Node:
        match op, array.op:
            case ("trace", "identity") | ("total", "ones"):
                return length(array.value)
            case "diag", "diagonal":
                return array.args[0] * identity(self.shape(array).rows)
            case "diag", "ones":
                return identity(array.value)
            case "diagonal", "identity":
                return filled(Shape(array.value))
            case "diagonal", "diag":
                return array.args[0]
            case ("trace" | "total" | "diag" | "diagonal", "transpose"):
                return self._linear(op, array.T)
            case "trace", "diag":
                return self._linear("total", array.args[0])
            case "trace", "matmul":
                return self._trace(list(array.args))
            case "total", "mul" if self.shape(array).rank == 1 and (pair := _two_factors(array)):
                return self._spelled(pair[0].T @ pair[1], [[pair[0].T, pair[1]], [pair[1].T, pair[0]]])
            case "diagonal", "matmul" if len(array.args) == 2 and self.shape(array.args[0]).rank == 1:
                return array.args[0] * array.args[1].T
        return apply(op, array)

    def _trace(self, chain: list[Node]) -> Node:
        """It may start anywhere: tr(x yᵀ) is yᵀx, and tr(A B A⁻¹) is tr(B)."""
        turns = [chain[k:] + chain[:k] for k in range(len(chain))]
        if rows := [turn for turn in turns if not self.shape(turn[0]).rows]:
            return self.product(*rows[0])
        if self._cancel(chain[-1], chain[0]):
            return self(apply("trace", self.product(*turns[1])))
        return self._spelled(apply("trace", matmul(*chain)), [*turns, *map(self.turned, turns)])

    def terms(self, node: Node) -> list[tuple[Node, tuple[Node, ...]]]:
        """Each as a scalar and a chain of arrays."""
        parts = map(self.split, (self.shaped(term, self.shape(node)) for term in terms(node)))
        return [(scale, chain_of(array)) for scale, array in parts]


def _with_list(scale: Node, array: Node) -> tuple[Node, list[Node]]:
    return scale, list(chain_of(array))


def _two_factors(product: Node) -> list[Node] | None:
    """The u and v of u ⊙ v, whose entries add up to uᵀv."""
    powers = Product.of(product).powers
    are_plain = list(powers.values()) == [Fraction(1)] * 2 and all(base.op != "matmul" for base in powers)
    return list(powers) if are_plain else None
