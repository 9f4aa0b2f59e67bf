"""Computed indices, such as 2i + k - 1, and the ranges that indices run over.

A size is the name or the number n of a range from 1 to n, or else a `range` node. An entry's index is either a plain
one that runs along the whole axis, or a `computed` node, which also knows the size of that axis.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

from derive.core.entries import Index, is_index, size_of
from derive.core.nodes import ONE, Node, add, mul, number

Monomial = tuple[Node, ...]


@dataclass(frozen=True)
class Affine:
    """A sum of indices with coefficients, and a constant. Those may hold sizes and strides, as s i + K - 1 does."""

    terms: Mapping[Monomial, int]

    @staticmethod
    def of(value: Node | Affine | int) -> Affine:
        if isinstance(value, int):
            return Affine({(): value} if value else {})
        found = value if isinstance(value, Affine) else as_affine(value)
        assert found is not None, value
        return found

    @staticmethod
    def collected(terms: Iterable[tuple[Monomial, int]]) -> Affine:
        total: Counter[Monomial] = Counter()
        for monomial, count in terms:
            total[tuple(sorted(monomial, key=lambda atom: (is_index(atom), repr(atom), hash(atom))))] += count
        return Affine({monomial: count for monomial, count in total.items() if count})

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Affine | Node | int) -> Affine:
        return Affine.collected([*self.terms.items(), *Affine.of(other).terms.items()])

    def __neg__(self) -> Affine:
        return self * -1

    def __sub__(self, other: Affine | Node | int) -> Affine:
        return self + -Affine.of(other)

    def __mul__(self, other: Affine | Node | int) -> Affine:
        theirs = Affine.of(other).terms.items()
        return Affine.collected((a + b, m * n) for a, m in self.terms.items() for b, n in theirs)

    @property
    def indices(self) -> list[Node]:
        return list(dict.fromkeys(atom for monomial in self.terms for atom in monomial if is_index(atom)))

    @property
    def offset(self) -> Affine:
        """The terms that hold no index."""
        return Affine({own: count for own, count in self.terms.items() if not any(map(is_index, own))})

    @property
    def constant(self) -> int | None:
        return self.terms.get((), 0) if set(self.terms) <= {()} else None

    def coefficient(self, atom: Node) -> Affine:
        held = ((own, own.index(atom), count) for own, count in self.terms.items() if atom in own)
        return Affine.collected((own[:place] + own[place + 1 :], count) for own, place, count in held)

    def at(self, atom: Node, value: Affine | Node | int) -> Affine:
        return self + self.coefficient(atom) * (Affine.of(value) - atom)

    def solved(self, atom: Node) -> Affine | None:
        """The value of `atom` at which this is 0, if its coefficient is 1 or -1."""
        slope = self.coefficient(atom).constant
        return self.at(atom, 0) * -slope if slope in (1, -1) else None

    def value(self, atoms: Mapping[Node, Any]) -> Any:
        """The atoms are whole numbers, or arrays of them."""
        return sum(reduce(lambda u, atom: u * _value(atom, atoms), own, count) for own, count in self.terms.items())

    def node(self) -> Node:
        """As books write it: what is added comes before what is taken away, and a number comes last."""

        def order(own: Monomial) -> tuple[object, ...]:
            return (not own and self.terms[own] < 0, self.terms[own] < 0, not own, *_alphabetical(own))

        terms = []
        for own in sorted(self.terms, key=order):
            size = abs(self.terms[own])
            term = mul(*own) if size == 1 else mul(number(size), *own)
            terms.append(term if self.terms[own] > 0 else -term)
        return add(*terms)


def _alphabetical(own: Monomial) -> tuple[bool, int, str]:
    """Indices first. The usual letters for a kernel come after the others."""
    return not any(map(is_index, own)), "mnk".find(repr(own[-1])) if own else 0, repr(own[::-1])


def _value(atom: Node, atoms: Mapping[Node, Any]) -> Any:
    if atom.op != "quotient":
        return atoms[atom]
    top, bottom = (Affine.of(arg).value(atoms) for arg in atom.args)
    return top // bottom


def as_affine(node: Node) -> Affine | None:
    """None for what is not whole-number arithmetic, or multiplies two indices."""
    if node.op == "number":
        value = Fraction(node.value)
        return Affine.collected([((), value.numerator)]) if value.denominator == 1 else None
    if node.op in ("name", "index", "quotient"):
        return Affine({(node,): 1})
    if node.op not in ("add", "mul", "neg", "computed"):
        return None
    parts = [part for arg in node.args if (part := as_affine(arg)) is not None]
    if len(parts) < len(node.args) or (node.op == "mul" and sum(bool(part.indices) for part in parts) > 1):
        return None
    return -parts[0] if node.op == "neg" else reduce(Affine.__mul__ if node.op == "mul" else Affine.__add__, parts)


def quotient(top: Affine, bottom: Affine) -> Affine:
    """Rounded down."""
    if (divisor := bottom.constant) and all(count % divisor == 0 for own, count in top.terms.items() if own):
        return Affine.collected((own, count // divisor) for own, count in top.terms.items())
    if top + bottom == Affine.of(0) or top == Affine.of(0):
        return Affine.of(-1 if top.terms else 0)
    return Affine.of(Node("quotient", (top.node(), bottom.node())))


def span(first: Affine | Node | int, last: Affine | Node | int) -> Node:
    """The size of the range between these, which both belong to it."""
    start, end = Affine.of(first).node(), Affine.of(last).node()
    return end if start == ONE and end.op in ("name", "number") else Node("range", (start, end))


def ends_of(size: Node) -> tuple[Affine, Affine]:
    first, last = size.args if size.op == "range" else (ONE, size)
    return Affine.of(first), Affine.of(last)


def length(size: Node) -> Node:
    """How many values an index of this size takes."""
    if size.op != "range":
        return size
    first, last = ends_of(size)
    return (last - first + 1).node()


def placed(value: Affine | Node | int, size: Node) -> Node:
    """`value` as an index along an axis of this size."""
    node = Affine.of(value).node()
    return node if is_index(node) and size_of(node) == size else Node("computed", (node,), Index("", size))


def unwrapped(node: Node) -> Node:
    """`node` after computed indices have been put in. Outside an entry or a delta, they are plain arithmetic."""
    if not node.find("computed"):
        return node
    if node.op in ("entry", "delta"):
        return node.map(lambda k: placed(k, size_of(k)) if k.op == "computed" else k)
    return value.node() if (value := as_affine(node)) is not None else node.map(unwrapped)
