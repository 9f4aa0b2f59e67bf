"""Quotients of polynomials over the rationals, in lowest terms. FLINT does the arithmetic."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import comb
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from derive.core.effort import spend
from derive.core.errors import MAX_DIGITS

Poly = Any  # flint.fmpq_mpoly

MAX_WORK = 400_000  # products of terms in one multiplication
MAX_DEGREE = 2_000


class Undecided(Exception):
    """The normal form is too large, or cannot express this formula."""


class Undefined(Exception):
    """The formula has no real value here."""


def polynomials(variables: int) -> Any:
    return fmpq_mpoly_ctx.get(("g", variables), "lex")


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def variables_of(poly: Poly) -> list[int]:
    return [index for index, degree in enumerate(poly.degrees()) if degree > 0]


def monomials(poly: Poly) -> Iterator[tuple[Fraction, Poly]]:
    for powers, coefficient in poly.terms():
        yield fraction(coefficient), poly.context().term(exp_vec=powers)


def irreducibles(poly: Poly) -> tuple[Fraction, list[tuple[Poly, int]]]:
    """(content, factors with their powers)"""
    if len(poly) == 1:  # FLINT is slow to see this
        spend(1 + poly.context().nvars() / 50)
        degrees = () if poly.is_constant() else poly.degrees()
        powers = [(poly.context().gen(index), int(power)) for index, power in enumerate(degrees) if power > 0]
        return fraction(poly.leading_coefficient()), powers
    if len(poly) > 2_000 or poly.total_degree() > 300:
        raise Undecided
    spend(3 + len(poly) + poly.context().nvars() / 2)
    content, parts = poly.factor()
    return fraction(content), [(part, int(power)) for part, power in parts]


def _times(a: Poly, b: Poly) -> Poly:
    if len(a) * len(b) > MAX_WORK:
        raise Undecided
    spend(0.3 + len(a) * len(b) / 50)
    return a * b


def _gcd(a: Poly, b: Poly) -> Poly:
    if len(a) * len(b) > MAX_WORK // 10:
        raise Undecided
    spend(len(a) * len(b) / 5)
    return a.gcd(b)


def _power(poly: Poly, n: int) -> Poly:
    if n == 1 or poly.is_one():
        return poly
    terms = min(comb(len(poly) + n, n), (n * poly.total_degree() + 1) ** len(variables_of(poly)))
    bits = max((coefficient.height_bits() for coefficient in poly.coeffs()), default=0)
    if terms > MAX_WORK // 20 or n * poly.total_degree() > MAX_DEGREE or n * bits > 100 * MAX_DIGITS:
        raise Undecided
    return poly**n


@dataclass(slots=True)
class Ratio:
    top: Poly
    bottom: Poly  # monic

    @staticmethod
    def of(top: Poly, bottom: Poly | None = None) -> Ratio:
        if bottom is None or bottom.is_one():
            return Ratio(top, top.context().constant(1))
        if bottom.is_zero():
            raise Undefined
        common = _gcd(top, bottom) * bottom.leading_coefficient()
        return Ratio(top / common, bottom / common)

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __str__(self) -> str:
        return f"{self.top}|{self.bottom}"

    def __neg__(self) -> Ratio:
        return Ratio(-self.top, self.bottom)

    def __add__(self, other: Ratio | int) -> Ratio:
        if isinstance(other, int):
            return Ratio(self.top + other * self.bottom, self.bottom)
        if self.bottom == other.bottom:
            return Ratio.of(self.top + other.top, self.bottom)
        common = _gcd(self.bottom, other.bottom)
        mine, theirs = self.bottom / common, other.bottom / common
        return Ratio.of(_times(self.top, theirs) + _times(other.top, mine), _times(self.bottom, theirs))

    def __sub__(self, other: Ratio | int) -> Ratio:
        return self + -other

    def __mul__(self, other: Ratio | Fraction | int) -> Ratio:
        if not isinstance(other, Ratio):
            return Ratio.of(self.top * fmpq(other.numerator, other.denominator), self.bottom)
        return Ratio.of(_times(self.top, other.top), _times(self.bottom, other.bottom))

    def __truediv__(self, other: Ratio) -> Ratio:
        return Ratio.of(_times(self.top, other.bottom), _times(self.bottom, other.top))

    def __pow__(self, n: int) -> Ratio:
        if abs(n) > MAX_DEGREE:
            raise Undecided
        top, bottom = _power(self.top, abs(n)), _power(self.bottom, abs(n))
        return Ratio(top, bottom) if n >= 0 else Ratio.of(bottom, top)

    def constant(self) -> Fraction | None:
        if self.top.is_constant() and self.bottom.is_one():
            return fraction(self.top.leading_coefficient()) if self else Fraction(0)
        return None

    def variables(self) -> list[int]:
        return sorted({*variables_of(self.top), *variables_of(self.bottom)})

    def partial(self, index: int) -> Ratio:
        top = _times(self.top.derivative(index), self.bottom) - _times(self.top, self.bottom.derivative(index))
        return Ratio.of(top, _times(self.bottom, self.bottom))

    def factors(self) -> tuple[Fraction, list[tuple[Poly, int]]]:
        """(content, irreducible factors with their powers), those of the denominator negative."""
        (above, top), (below, bottom) = irreducibles(self.top), irreducibles(self.bottom)
        return above / below, top + [(part, -power) for part, power in bottom]

    def summands(self) -> Iterator[tuple[Fraction, Ratio]]:
        """Terms of the numerator over the denominator, each as a coefficient and a monic rest."""
        for coefficient, monomial in monomials(self.top):
            yield coefficient, Ratio.of(monomial, self.bottom)
