"""A term as a coefficient and powers, where like factors meet and cancel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from flint import fmpz

from derive.core.functions import absolute, sign, sqrt
from derive.core.tree import LEAVES, ONE, PI, ZERO, Node, mul, number, rational

HALF = Fraction(1, 2)
HIGHEST_POWER = 100_000  # of a number. The reader allows none as high, but a substitution can make one.
_WRITTEN_LAST = "diff cases sum prod integral between limit expectation expected variance covariance".split()


@dataclass
class Product:
    coefficient: Fraction = Fraction(1)
    powers: dict[Node, Fraction] = field(default_factory=dict)
    decimal: bool = False  # the author wrote 0.5, not 1/2

    @staticmethod
    def of(node: Node) -> Product:
        return Product().times(node)

    def copy(self) -> Product:
        return Product(self.coefficient, dict(self.powers), self.decimal)

    def times(self, node: Node, power: Fraction = Fraction(1)) -> Product:
        """Multiply in place. (ab)^p and (a^q)^p are opened only for whole p, since a and b may be negative."""
        whole = power.denominator == 1
        match node:
            case Node("name" | "entry"):
                self._raise(node, power)
            case Node("number") if whole and (node.value or power > 0):
                if node.value not in (0, 1) and abs(power) > HIGHEST_POWER:
                    raise OverflowError
                self.coefficient *= Fraction(node.value) ** power.numerator
                self.decimal |= isinstance(node.value, Decimal)
            case Node("neg", (inner,)) if whole:
                self.coefficient *= -1 if power.numerator % 2 else 1
                self.times(inner, power)
            case Node("mul", args) if whole:
                for arg in args:
                    self.times(arg, power)
            case Node("div", (top, bottom)) if whole:
                self.times(top, power).times(bottom, -power)
            case Node("pow", (base, exponent)) if (
                whole and (own := rational(exponent)) is not None and _is_tidy(exponent)
            ):
                if own.denominator == 1:
                    self.times(base, power * own)
                else:
                    self._raise(base, power * own)
            case Node("sqrt", (radicand,)):
                self._raise(radicand, power * HALF)
            case _ if node != ONE:
                self._raise(node, power)
        return self

    def _raise(self, base: Node, power: Fraction) -> None:
        total = self.powers.get(base, 0) + power
        if not total:
            self.powers.pop(base, None)
        elif total.denominator == 1 and base.op in ("number", "neg", "mul", "div", "sqrt") and base != ZERO:
            self.powers.pop(base, None)
            self.times(base, total)
        else:
            self.powers[base] = total

    def take(self, is_wanted: Callable[[Node], object]) -> Product:
        """Move the powers of the wanted bases out, into a product of their own. The coefficient stays."""
        wanted = [base for base in self.powers if is_wanted(base)]
        return Product(powers={base: self.powers.pop(base) for base in wanted})

    def divisors(self) -> list[Node]:
        return [base for base, power in self.powers.items() if power < 0]

    def key(self) -> frozenset[tuple[Node, Fraction]]:
        """Equal for like terms."""
        return frozenset(self.powers.items())

    def gather_signs(self) -> None:
        """u sign(u) = |u|, sign(u)² = 1 and |u|² = u²"""
        for u in dict.fromkeys(base.args[0] for base in self.powers if base.op in ("abs", "sign")):
            plain, size, side = (self.powers.get(base, Fraction(0)) for base in (u, absolute(u), sign(u)))
            if plain.denominator == size.denominator == side.denominator == 1:
                total, odd = plain + size, (size + side) % 2
                for base in u, absolute(u), sign(u):
                    self.powers.pop(base, None)
                if not odd or not total:
                    self.times(u, total).times(sign(u), odd)
                elif total % 2:
                    self.times(absolute(u), total)
                else:
                    self.times(u, total - 1).times(absolute(u))

    def gather_roots(self) -> None:
        """Square roots of numbers and π become one, as in 2/(√π √2) = √(2/π)."""
        roots = {base: Product.of(base) for base, power in self.powers.items() if power.denominator == 2}
        roots = {
            base: part
            for base, part in roots.items()
            if set(part.powers) <= {PI} and 0 < part.coefficient.numerator * part.coefficient.denominator < 2**64
        }
        if not roots or not self.coefficient:
            return
        square, pies = Fraction(1), Fraction(0)
        for base, part in roots.items():
            twice = 2 * self.powers.pop(base)
            square, pies = square * part.coefficient**twice.numerator, pies + twice * part.powers.get(PI, 0)
        if self.powers.get(PI, HALF).denominator == 1:
            pies += 2 * self.powers.pop(PI)
        whole_pies, pies = Fraction(int(pies / 2)), pies - 2 * int(pies / 2)
        self.times(PI, whole_pies)
        inside = Fraction(1)
        for prime in (int(p) for whole in square.as_integer_ratio() for p, _ in fmpz(whole).factor()):
            own = _multiplicity(square, prime)
            side = 1 if own + (0 if self.decimal else 2 * _multiplicity(self.coefficient, prime)) > 0 else -1
            kept = side * (own % 2)
            inside *= Fraction(prime) ** kept
            self.coefficient *= Fraction(prime) ** ((own - kept) // 2)
        root = Product(inside).times(PI, pies)
        below = root.coefficient.numerator == 1 and pies <= 0
        radicand = Product().times(root.node(), Fraction(-1 if below else 1)).node()
        if radicand != ONE:
            self.powers = {radicand: -HALF if below else HALF, **self.powers}

    def node(self) -> Node:
        """Numbers first, derivatives last, and one fraction bar."""
        if not self.coefficient:
            return ZERO
        top: list[Node] = []
        bottom: list[Node] = []
        outside: list[Node] = []
        for base, power in self.powers.items():
            if power < 0:
                bottom.append(_raised(base, -power))
            elif base.op in _WRITTEN_LAST:
                outside.append(_raised(base, power))
            else:
                top.append(_raised(base, power))
        size = abs(self.coefficient)
        if self.decimal and (point := decimal(size)):
            above, below = point, ONE
        else:
            above, below = number(size.numerator), number(size.denominator)
        top, bottom = _in_order(top), _in_order(bottom)
        if below != ONE and not bottom and not all(map(_is_plain, top + outside)):
            whole = mul(above / below, *top, *outside)
        elif bottom or below != ONE:
            whole = mul(_scaled(above, top) / _scaled(below, bottom), *outside)
        else:
            whole = _scaled(above, [*top, *outside])
        return -whole if self.coefficient < 0 else whole


def divisors(line: Node) -> list[Node]:
    """Each factor that `line` divides by."""
    return [base for part in line.find("div") for base in Product.of(part).divisors()]


def decimal(value: Fraction) -> Node | None:
    """`value` with a decimal point, if it ends within a few more digits than people type."""
    places = next((k for k in range(40) if 10**k % value.denominator == 0), None)
    if places is None:
        return None
    return number(Decimal(f"{value * 10**places}e-{places}") if places else value)


def _multiplicity(value: Fraction, prime: int) -> int:
    count, top, bottom = 0, value.numerator, value.denominator
    while top % prime == 0:
        count, top = count + 1, top // prime
    while bottom % prime == 0:
        count, bottom = count - 1, bottom // prime
    return count


def _is_tidy(exponent: Node) -> bool:
    """x^0.75 keeps its decimal exponent; x^0.5 and x^1.5 meet square roots."""
    return not any(isinstance(part.value, Decimal) for part in exponent.walk())


def _is_plain(factor: Node) -> bool:
    if factor.op == "pow" and rational(factor.args[1]) is not None:
        factor = factor.args[0]
    return factor.op in (*LEAVES, "pi", "delta")


def _raised(base: Node, power: Fraction) -> Node:
    if power == 1:
        return base
    return sqrt(base) if power == HALF else base ** number(power)


def _in_order(parts: list[Node]) -> list[Node]:
    """Constants come first. Letters come before a function, as in 2x cos x, but stay after a bracket: (y - t)x.

    An exponential comes last.
    """
    if len(parts) < 2:
        return parts
    constants = [part for part in parts if part.op in ("pi", "sqrt") and not part.find("name")]
    if any(part.find("entry") for part in parts):
        constants += [part for part in parts if part.op == "name"]
    others = [part for part in parts if part not in constants]
    compound = next((part for part in others if not _is_plain(part)), ONE)
    if (compound.args[0] if compound.op == "pow" else compound).op != "add":
        others.sort(key=lambda part: not _is_plain(part))
    return constants + sorted(others, key=lambda part: part.op == "exp")


def _scaled(coefficient: Node, parts: list[Node]) -> Node:
    return mul(*parts) if coefficient == ONE else mul(coefficient, *parts)
