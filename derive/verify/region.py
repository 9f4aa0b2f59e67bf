"""A part of the domain in which the sign of everything asked about so far is fixed."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Self

from flint import fmpq

from derive.core.functions import OPS
from derive.core.tree import free_names
from derive.core.values import Point, precision, sign_of
from derive.verify.field import Field, Layout
from derive.verify.ratio import Poly, Ratio, fraction, variables_of

Interval = tuple[Fraction | float, Fraction | float]  # open
_LINE: Interval = (-math.inf, math.inf)


class Split(Exception):
    """The region must be cut where `factor` is zero. `boundary` says whether the cut itself is in the domain."""

    def __init__(self, factor: Poly, boundary: bool) -> None:
        self.factor, self.boundary = factor, boundary


class Region(Field):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.signs: dict[str, int] = {}
        self.intervals: dict[int, Interval] = {}
        self.boundaries: dict[str, Poly] = {}
        self.planes: dict[str, Poly] = {}  # linear in several symbols, and positive here

    def halves(self, split: Split) -> list[Self]:
        factor, halves = split.factor, [self.fork(), self.fork()]
        for half, side in zip(halves, (-1, 1)):
            half.signs[str(factor)] = side
            if split.boundary:
                half.boundaries[str(factor)] = factor
            if factor.total_degree() == 1 and len(indices := variables_of(factor)) == 1:
                (index,), slope = indices, factor.leading_coefficient()
                root = Ratio.of(self.ring.gen(index) - factor / slope).constant()
                low, high = self._interval(index)
                half.intervals[index] = (root or 0, high) if side * slope > 0 else (low, root or 0)
            elif factor.total_degree() == 1 and all(self.atoms[k].kind == "symbol" for k in variables_of(factor)):
                half.planes[str(factor)] = factor * side
        return halves

    def sign(self, value: Ratio, *, boundary: bool = True) -> int:
        """The sign of `value` throughout the region, which is `Split` if there is no one sign."""
        if not value:
            return 0
        content, parts = value.factors()
        result = 1 if content > 0 else -1
        for part, power in parts:
            if (side := self._evident(part) or self._by_a_plane(part)) is None:
                atom = self.atom_of(part + 1)
                if not (atom and atom.kind == "exp"):
                    raise Split(part, boundary)
                side = self.sign(atom.argument, boundary=boundary)
            result *= side ** abs(power)
        return result

    def _by_a_plane(self, poly: Poly) -> int | None:
        """x > y and y > 0 give x > 0."""
        for plane in self.planes.values() if poly.total_degree() == 1 else ():
            for index in set(variables_of(poly)) & set(variables_of(plane)):
                weight = poly.derivative(index).leading_coefficient() / plane.derivative(index).leading_coefficient()
                side = 1 if weight > 0 else -1
                if self._evident(poly - weight * plane) == side:
                    return side
        return None

    def _evident(self, poly: Poly) -> int | None:
        """Move each atom's interval to (0, ∞); the sign is evident if all coefficients then agree."""
        if str(poly) in self.signs:
            return self.signs[str(poly)]
        indices = variables_of(poly)
        if not any(free_names(self.atoms[index].node) for index in indices):
            with precision(256):
                return sign_of(Point({})(self.node(Ratio.of(poly))))
        unbounded = []
        for index in indices:
            if (interval := self._interval(index)) == _LINE:
                unbounded.append(index)
            elif interval != (0, math.inf):
                if len(poly) > 200:
                    return None
                poly = self._moved(poly, index, interval)
        powers = [[monomial[index] for index in unbounded] for monomial in poly.monoms()]
        if any(power % 2 for row in powers for power in row) or all(map(any, powers)):
            return None
        sides = {1 if coefficient > 0 else -1 for coefficient in poly.coeffs()}
        return sides.pop() if len(sides) == 1 else None

    def _moved(self, poly: Poly, index: int, interval: Interval) -> Poly:
        y = self.ring.gen(index)
        low, high = (fmpq(*end.as_integer_ratio()) if math.isfinite(end) else None for end in interval)
        if low is None:
            top, bottom = high - y, 1
        elif high is None:
            top, bottom = low + y, 1
        else:
            top, bottom = low + high * y, 1 + y
        moved, degree = poly * 0, poly.degrees()[index]
        for power in range(degree + 1):
            poly, coefficient = divmod(poly, y)
            moved += coefficient * top**power * bottom ** (degree - power)
        return moved

    def _interval(self, index: int) -> Interval:
        atom = self.atoms[index]
        op = OPS.get("exp" if atom.kind == "root" else atom.kind)  # a root is the exponential of a logarithm
        low: Fraction | float
        high: Fraction | float
        low, high = op.bounds if op else _LINE
        if not free_names(atom.node):
            with precision(64):
                value = Point({})(atom.node)
                if value.is_finite() and abs(value) < 2**64 and abs(value) > 2.0**-64:
                    return fraction(value.lower().fmpq()), fraction(value.upper().fmpq())
        elif op and op.rising:
            # It rises through a known point: an integral from 0 is 0 there.
            before = 1 if atom.kind in ("log", "root") else 0
            after = 1 if atom.kind in ("exp", "root") else 0
            size = atom.argument * atom.argument if atom.kind == "log" else atom.argument
            side = self.evident_sign(size - before)
            if side == 1:
                low = after
            elif side == -1:
                high = after
        known_low, known_high = self.intervals.get(index, _LINE)
        return max(low, known_low), min(high, known_high)

    def evident_sign(self, value: Ratio) -> int | None:
        try:
            return self.sign(value)
        except Split:
            return None
