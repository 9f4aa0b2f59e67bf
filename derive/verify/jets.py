"""The expectation of a polynomial in independent random vectors, of degree 2 in each, in index notation.

With x = μ + ε, the polynomial is a constant, a part that is linear in ε, and one that is quadratic.
The second has mean 0, and the mean of the third follows from E[ε_k ε_l] = Σ_kl.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from derive.core.tree import ZERO, Node, add, apply, index, rational, reindex
from derive.verify.ratio import Undecided

DEGREE = 2


class _Jet(NamedTuple):
    value: Node  # at the mean
    slope: Node  # by one entry
    spread: Node  # the mean of the quadratic part
    degree: int


@dataclass(frozen=True)
class RandomVector:
    """Its mean and its covariance are functions of indices."""

    name: Node
    size: Node
    mean: Callable[[Node], Node]
    covariance: Callable[[Node, Node], Node]

    def averaged(self, node: Node) -> Node:
        """With all else held still."""
        jet = self._jet(node)
        return jet.value + jet.spread

    def _index(self, letter: str) -> Node:
        return index(f"#{letter}{self.name.value}", self.size)

    def _jet(self, node: Node) -> _Jet:
        if not node.has(self.name):
            return _Jet(node, ZERO, ZERO, 0)
        match node.op, node.args:
            case "entry", (_, i):
                return _Jet(self.mean(i), apply("delta", i, self._index("k")), ZERO, 1)
            case "add", args:
                values, slopes, spreads, degrees = zip(*map(self._jet, args))
                return _Jet(add(*values), add(*slopes), add(*spreads), max(degrees))
            case "mul", args:
                return reduce(self._times, map(self._jet, args))
            case "pow", (u, power) if rational(power) == DEGREE:
                return self._times(self._jet(u), self._jet(u))
            case "neg" | "div" | "sum", (u, *rest) if not any(other.has(self.name) for other in rest):
                jet = self._jet(u)
                value, slope, spread = (node.with_args([part, *rest]) for part in (jet.value, jet.slope, jet.spread))
                return _Jet(value, slope, spread, jet.degree)
        raise Undecided

    def _times(self, a: _Jet, b: _Jet) -> _Jet:
        if a.degree + b.degree > DEGREE:
            raise Undecided
        k, other = self._index("k"), self._index("l")
        shared = a.slope * self.covariance(k, other) * reindex(b.slope, {k: other})
        spread = a.value * b.spread + a.spread * b.value + apply("sum", apply("sum", shared, other), k)
        return _Jet(a.value * b.value, a.slope * b.value + a.value * b.slope, spread, a.degree + b.degree)


def without_expectations(node: Node, vectors: Sequence[RandomVector]) -> Node:
    """`Undecided` where one is not of such a polynomial."""
    node = node.map(lambda arg: without_expectations(arg, vectors))
    return reduce(lambda body, vector: vector.averaged(body), vectors, node.args[0]) if node.op == "expected" else node
