"""Two ways to tell that lines are alike: up to their order, and up to arithmetic. Neither is a proof."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterator
from fractions import Fraction
from functools import lru_cache

from flint import nmod, nmod_mat

from derive.calculus.polynomial import multiple
from derive.calculus.tidy import negated
from derive.core.tree import BINDERS, LEAVES, ONE, Binder, Node, index, is_index, rational, size_of, symbol

PRIME = sys.hash_info.modulus  # 2⁶¹ - 1, or 2³¹ - 1 where a word has 32 bits, as in a browser
SHARES = 60  # exp(x/2), exp(x/3) and so on are powers of one number
ARITHMETIC = ("add", "mul", "div", "neg", "number", "matmul")


@lru_cache(maxsize=20_000)
def spelling(node: Node) -> int:
    """The same for lines that differ in the order of terms and factors, in their signs' places, or in bound letters."""
    if node.op in LEAVES:
        return hash(node)
    if node.op == "add" or (node.op == "neg" and node.args[0].op == "add"):
        return hash(_bag(map(spelling, _terms(node))))
    if node.op in ("mul", "div", "neg"):
        parts = list(_factors(node, 1))
        sign = sum(part is None for part, _ in parts) % 2
        kept = [(spelling(part), side) for part, side in parts if part is not None and part != ONE]
        return kept[0][0] if not sign and [side for _, side in kept] == [1] else hash((sign, _bag(kept)))
    if node.op == "tuple":
        return hash(_bag(map(spelling, node.args)))
    return hash((node.op, node.value, *map(spelling, _renamed(node).args)))


def _bag(items: Iterator[Hashable] | list[tuple[int, int]]) -> Hashable:
    return frozenset(Counter(items).items())


def _terms(node: Node) -> Iterator[Node]:
    if node.op == "add":
        yield from (term for arg in node.args for term in _terms(arg))
    elif node.op == "neg" and node.args[0].op == "add":
        yield from map(negated, _terms(node.args[0]))
    else:
        yield node


def _factors(node: Node, side: int) -> Iterator[tuple[Node | None, int]]:
    """Each with 1 if it is above the line and -1 if below. None is a minus sign."""
    if node.op == "neg":
        yield None, 1
    if node.op in ("neg", "mul") or (node.op == "div" and side == 1):
        for k, arg in enumerate(node.args):
            yield from _factors(arg, -side if node.op == "div" and k else side)
    else:
        yield node, side


def _renamed(node: Node) -> Node:
    """With a fixed letter for its bound variable. An outcome is told by its letter, so it stays."""
    if node.op not in BINDERS or any(law.has(node.args[1]) for law in node.find("probability")):
        return node
    old, letter = node.args[1], f"#{len(node.find(*BINDERS))}"
    return Binder.of(node).renamed(index(letter, size_of(old)) if is_index(old) else symbol(letter)).node()


def _drawn(*key: Hashable) -> nmod:
    return nmod(hash(key), PRIME)


class Fingerprints:
    """The value of a line modulo a prime, with a number drawn for each part that is not arithmetic.

    So lines agree where one is the other multiplied out, or over a common denominator.
    """

    def __init__(self) -> None:
        self._known: dict[Node, nmod | nmod_mat] = {}

    def __call__(self, node: Node) -> int:
        value = self._value(node)
        return int(value) if isinstance(value, nmod) else hash(tuple(map(int, value.entries())))

    def atoms(self, node: Node) -> set[int]:
        """Those of the functions, sums and the like in it."""
        return {self(part) for part in node.walk(closed=LEAVES) if part.args and not _is_arithmetic(part)}

    def is_array(self, node: Node) -> bool:
        return False

    def _value(self, node: Node) -> nmod | nmod_mat:
        if node not in self._known:
            try:
                self._known[node] = self._compute(node)
            except (ZeroDivisionError, TypeError):  # arrays that are taken entry by entry have no such arithmetic
                self._known[node] = self._atom(node)
        return self._known[node]

    def _compute(self, node: Node) -> nmod | nmod_mat:
        if node.op == "number":
            top, bottom = Fraction(node.value).as_integer_ratio()
            return nmod(top, PRIME) / bottom
        if node.op == "identity":
            return nmod_mat([[1, 0], [0, 1]], PRIME)
        if node.op == "exp" and not self.is_array(node):
            factor, rest = multiple(node.args[0])
            if (factor * SHARES).denominator == 1:
                return _drawn("exp", self(rest)) ** (int(factor * SHARES) % (PRIME - 1))
        if not _is_arithmetic(node):
            return self._atom(node)
        first, *others = map(self._value, node.args)
        if node.op == "pow":
            return first ** int(rational(node.args[1]) or 0) if isinstance(first, nmod) else self._atom(node)
        for other in others:
            first = first + other if node.op == "add" else first * (1 / other if node.op == "div" else other)
        return -first if node.op == "neg" else first

    def _atom(self, node: Node) -> nmod | nmod_mat:
        """An array is a small matrix, so that its products keep their order."""
        is_whole = node.op in (*LEAVES, "probability")
        key = spelling(node) if is_whole else (node.op, node.value, *map(self, _renamed(node).args))
        if self.is_array(node):
            return nmod_mat(2, 2, [_drawn(k, key) ** 3 for k in range(4)], PRIME)
        return _drawn(key)


def _is_arithmetic(node: Node) -> bool:
    power = rational(node.args[1]) if node.op == "pow" else None
    return node.op in ARITHMETIC or (power is not None and power.denominator == 1)
