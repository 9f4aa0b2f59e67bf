"""Rational functions of atoms such as x, exp(x) and log(1 + exp(x)).

Atoms are treated as independent variables. So two formulas with the same ratio are equal, though two equal formulas
may have different ratios.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from flint import fmpz

from derive.core.effort import spend
from derive.core.functions import absolute, exp, log
from derive.core.tree import ONE, Node, add, apply, mul, number
from derive.verify.ratio import Poly, Ratio, Undecided, fraction, polynomials, variables_of

MAX_MULTIPLE = 64  # beyond it, exp(k u) is an atom of its own rather than a power of exp(u)
MAX_ATOMS = 2_048


class Restart(Exception):
    """The atoms chosen so far were too coarse or too few; the `Layout` has been corrected."""


class Layout:
    """What outlives a `Restart`: room for atoms, and the finest multiple of each argument, as in exp(x/2)."""

    def __init__(self) -> None:
        self.room = 16
        self.units: dict[Hashable, Fraction] = {}

    def unit(self, key: Hashable, multiple: Fraction) -> Fraction:
        """A unit of which `multiple` is a whole number."""
        known = self.units.setdefault(key, abs(multiple))
        finer = known / (multiple / known).denominator
        if max(known, abs(multiple)) > MAX_MULTIPLE * finer:
            return abs(multiple)
        if finer != known:
            self.units[key] = finer
            raise Restart
        return known


@dataclass(frozen=True)
class Atom:
    """`kind` is a function of `argument`, or "symbol". A root is argument^(1/degree); a log is as `node` has it."""

    kind: str
    node: Node
    argument: Ratio
    degree: int = 1


class Field:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.ring = polynomials(layout.room)
        self.one = Ratio.of(self.ring.constant(1))
        self.zero = self.one * 0
        self.atoms: dict[int, Atom] = {}
        self.by_key: dict[Hashable, Ratio] = {}
        self.relations: dict[int, Poly] = {}

    def fork(self) -> Self:
        twin = copy.copy(self)
        vars(twin).update({name: dict(table) for name, table in vars(self).items() if isinstance(table, dict)})
        return twin

    def sign(self, value: Ratio, *, boundary: bool = True) -> int:
        raise NotImplementedError

    def atom(self, kind: str, node: Node, argument: Ratio | None = None, degree: int = 1) -> Ratio:
        if (kind, node) not in self.by_key:
            # Later atoms come first in the monomial order, so a root leads its relation.
            index = self.ring.nvars() - 1 - len(self.atoms)
            if index < 0:
                if self.ring.nvars() >= MAX_ATOMS:
                    raise Undecided
                self.layout.room = 2 * self.ring.nvars()
                raise Restart
            self.atoms[index] = Atom(kind, node, argument or self.zero, degree)
            self.by_key[kind, node] = Ratio.of(self.ring.gen(index))
            if kind == "root" and argument:
                self.relations[index] = self.ring.gen(index) ** degree - argument.top
        return self.by_key[kind, node]

    def atom_of(self, poly: Poly) -> Atom | None:
        """The atom that `poly` is, if it is just one."""
        indices = variables_of(poly)
        return self.atoms[indices[0]] if len(indices) == 1 and poly == self.ring.gen(indices[0]) else None

    def node(self, value: Ratio) -> Node:
        """One fixed spelling of `value`."""

        def spell(poly: Poly) -> Node:
            spend(len(poly) * (1 + self.ring.nvars() / 20))

            def term(powers: tuple[int, ...], coefficient: Fraction) -> Node:
                parts = [
                    self.atoms[i].node ** int(k) if k > 1 else self.atoms[i].node for i, k in enumerate(powers) if k
                ]
                return mul(*([] if coefficient == 1 else [number(coefficient)]), *parts)

            return add(*(term(powers, fraction(coefficient)) for powers, coefficient in poly.terms()))

        return spell(value.top) if value.bottom.is_one() else spell(value.top) / spell(value.bottom)

    def reduced(self, value: Ratio) -> Ratio:
        """With powers of roots worked out, and no bare root left in the denominator."""
        if not self.relations:
            return value
        top, bottom = value.top, value.bottom
        for index, relation in reversed(self.relations.items()):
            degree = self.atoms[index].degree
            spare = self.ring.gen(index) ** (-bottom.term_content().degrees()[index] % degree)
            top, bottom = top * spare % relation, bottom * spare % relation
        return Ratio.of(top, bottom)

    def exp(self, argument: Ratio) -> Ratio:
        result = self.one
        for multiple, rest in argument.summands():
            atom = self.atom_of(rest.top) if rest.bottom.is_one() else None
            if atom and atom.kind == "log":
                side = self.sign(atom.argument) if atom.node.args[0].op == "abs" else 1
                result *= self._power(atom.argument * side, multiple)
            else:
                unit = self.layout.unit(("exp", self.node(rest)), multiple)
                result *= self.atom("exp", exp(self.node(rest * unit)), rest * unit) ** int(multiple / unit)
        return result

    def _power(self, base: Ratio, power: Fraction) -> Ratio:
        whole, part = math.floor(power), power % 1
        if not part:
            return base**whole
        if part.denominator > MAX_MULTIPLE or not base.bottom.is_one():
            return base**whole * self.atom("exp", self.node(base) ** part, self.log(base) * part)
        degree = self.layout.unit(("root", self.node(base)), Fraction(1, part.denominator)).denominator
        return base**whole * self.atom("root", self.node(base) ** (ONE / degree), base, degree) ** int(part * degree)

    def log(self, argument: Ratio) -> Ratio:
        """log |argument|"""
        content, parts = argument.factors()
        total = self.zero
        for side, whole in (1, abs(content.numerator)), (-1, content.denominator):
            for prime, power in fmpz(whole).factor() if whole < 2**100 else [(whole, 1)]:
                total += self.atom("log", log(int(prime)), self.one * int(prime)) * (side * int(power))
        for part, power in parts:
            match self.atom_of(part):
                case Atom("exp", _, inner):
                    total += inner * power
                case Atom("root", _, inner, degree):
                    total += self.log(inner) * Fraction(power, degree)
                case _:
                    total += self.atom("log", log(absolute(self.node(Ratio.of(part)))), Ratio.of(part)) * power
        return total

    def circle(self, angle: Ratio) -> tuple[Ratio, Ratio]:
        """(cos, sin), through the tangent of half of each term."""
        x, y = self.one, self.zero
        for multiple, rest in angle.summands():
            spelled = self.node(rest)
            if spelled.op == "pi" and (2 * multiple).denominator == 1:
                (dx, dy), turns = (self.zero, self.one), int(2 * multiple) % 4
            else:
                unit = self.layout.unit(("tan", spelled), multiple)
                half = rest * (unit / 2)
                t = self.atom("tan", apply("tan", self.node(half)), half)
                dx, dy, turns = -(t * t - 1) / (t * t + 1), t * 2 / (t * t + 1), int(multiple / unit)
            dy = dy if turns > 0 else -dy
            for _ in range(abs(turns)):
                x, y = x * dx - y * dy, x * dy + y * dx
        return x, y

    def odd(self, kind: str, argument: Ratio) -> Ratio:
        """An odd function about which nothing else is known."""
        if not argument:
            return self.zero
        side = 1 if argument.top.leading_coefficient() > 0 else -1
        return self.atom(kind, apply(kind, self.node(argument * side)), argument * side) * side
