"""What the checker knows of matrices beyond their entries: inverses, determinants, and what is semidefinite."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from derive.core.kinds import Structure
from derive.core.tree import Node, apply, matmul, mul, terms

ORDERS = {"succeq": ">=", "preceq": "<=", "succ": ">", "prec": "<"}  # of matrices, with what each is among numbers


def _chain(node: Node) -> tuple[Node, ...]:
    return tuple(part for arg in node.args for part in _chain(arg)) if node.op == "matmul" else (node,)


def _is_same(these: tuple[Node, ...], those: tuple[Node, ...]) -> bool:
    return len(these) == len(those) and all(Counter(terms(a)) == Counter(terms(b)) for a, b in zip(these, those))


@dataclass(frozen=True)
class Matrices:
    """`shape` gives the rows and the columns, and the last three are proofs by entries."""

    shape: Callable[[Node], tuple[Node | None, Node | None]]
    has: Callable[[Node, Structure], bool]
    equal: Callable[[Node, Node], bool]
    is_nonnegative: Callable[[Node], bool]
    is_positive: Callable[[Node], bool]

    def opened(self, node: Node) -> Node:
        """With inverses and determinants of products taken apart, and each inverse cancelled against its matrix."""
        node = node.map(self.opened) if node.op != "entry" else node
        match node.op, node.args:
            case "inv", (Node("inv", (matrix,)),):
                return matrix
            case "det", (Node("inv", (matrix,)),):
                return 1 / self.opened(apply("det", matrix))
            case "inv" | "det" as op, (Node("matmul", factors),) if all(map(self._is_square, factors)):
                parts = [self.opened(apply(op, factor)) for factor in factors]
                return mul(*parts) if op == "det" else matmul(*reversed(parts))
            case "matmul", _:
                return self._cancelled(_chain(node))
        return node

    def _is_square(self, node: Node) -> bool:
        rows, columns = self.shape(node)
        return rows is not None and rows == columns

    def _cancelled(self, chain: tuple[Node, ...]) -> Node:
        for k, factor in enumerate(chain):
            own = _chain(factor.args[0]) if factor.op == "inv" else ()
            for start, end in ((k - len(own), k + 1), (k, k + 1 + len(own))) if own else ():
                if start >= 0 and _is_same(own, (*chain[start:k], *chain[k + 1 : end])):
                    rest = (*chain[:start], *chain[end:])
                    return self._cancelled(rest) if rest else Node("identity", value=self.shape(factor)[0])
        return matmul(*chain)

    def is_semidefinite(self, node: Node) -> bool:
        """Of a number, whether it is not negative."""
        match node.op, node.args:
            case "identity" | "zeros" | "norm", _:
                return True
            case "add", args if len({self.shape(arg) for arg in args}) == 1 and all(map(self.is_semidefinite, args)):
                return True
            case "sum" | "inv" | "trace", (body, *_):
                return self.is_semidefinite(body)
            case "diag", (entries,):
                return self.is_nonnegative(entries)
            case "mul", args if sum(any(self.shape(arg)) for arg in args) < 2 and all(map(self.is_semidefinite, args)):
                return True
            case "div", (top, bottom) if not any(self.shape(bottom)):
                return self.is_semidefinite(top) and self.is_semidefinite(bottom)
            case "matmul", _:
                return self._is_congruent(_chain(node))
        if not any(self.shape(node)):
            return self.is_nonnegative(node)
        return self.has(node, Structure.SEMIDEFINITE) or self._is_covariance(node)

    def is_definite(self, node: Node) -> bool:
        match node.op, node.args:
            case "identity", _:
                return True
            case "add", args:
                return self.is_semidefinite(node) and any(map(self.is_definite, args))
            case "inv", (matrix,):
                return self.is_definite(matrix)
            case "mul", (*scales, last) if not any(size for scale in scales for size in self.shape(scale)):
                return self.is_positive(mul(*scales)) and self.is_definite(last)
        return self.has(node, Structure.DEFINITE) if any(self.shape(node)) else self.is_positive(node)

    def _is_congruent(self, chain: tuple[Node, ...]) -> bool:
        """Bᵀ S B is semidefinite if S is."""
        if len(chain) < 2:
            return not chain or self.is_semidefinite(chain[0])
        first, last = chain[0], chain[-1]
        is_turned = self.shape(first) == self.shape(last)[::-1] and (first == last.T or self.equal(first, last.T))
        return is_turned and self._is_congruent(chain[1:-1])

    def _is_covariance(self, node: Node) -> bool:
        """diag(p) - p pᵀ is the covariance of a one-hot vector whose mean is p."""
        shares = (p for p in node.find("softmax") if self.shape(p)[1] is None)
        return node.op == "add" and any(self.equal(node, apply("diag", p) - p @ p.T) for p in shares)
