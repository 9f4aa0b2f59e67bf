"""A formula as a ratio of polynomials, in atoms that suit one point, so that terms cancel there in exact algebra.

The point only chooses among identities. Each result equals the formula wherever both have a value.
"""

from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction
from functools import reduce

from flint import arb, fmpz

from derive.codegen.forms import defined, erfc, plain
from derive.core.functions import SWITCHES, exp, log, sqrt
from derive.core.scope import Scope
from derive.core.tree import PI, Node, apply, free_names
from derive.core.values import Point
from derive.verify.field import Layout
from derive.verify.normal import NormalForm
from derive.verify.ratio import Poly, Ratio, Undecided, variables_of

MAX_TERMS, MAX_ATOMS, MAX_SIZE = 80, 40, 400


class Strategy(Enum):
    SPLIT = auto()  # log(1 + e^x) is x + log(1 + e^-x) where x is large
    WHOLE = auto()  # logarithms stay whole
    SCALED = auto()  # every sum is divided by its largest term, and erfc by its exponential


class GuidedForm(NormalForm):
    """A normal form in which the point `guide` decides each sign. Call it on a node, under `precision`."""

    def __init__(self, layout: Layout, guide: Point, strategy: Strategy) -> None:
        super().__init__(layout, Scope(), frozenset(), {})
        self.guide, self.strategy = guide, strategy
        self._varying: dict[int, bool] = {}

    def __call__(self, node: Node) -> Ratio:
        if node not in self.known:
            self.known[node] = value = self.reduced(self._compute(node))
            if len(value.top) + len(value.bottom) > MAX_TERMS:
                raise Undecided
        return self.known[node]

    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "number" | "name" | "pi" | "mul" | "neg" | "div" | "exp" | "log" | "cos" | "sin", _:
                return super()._compute(node)
            case "add", _:
                return self.joined_logs(super()._compute(node))
            case "pow", (u, v):
                power = self(v).constant()
                return self.exp(self(v) * self.log(self(u))) if power is None else self._power(self(u), power)
            case "erf", (u,):
                return self._erf(self(u))
            case "atan", (u,) if abs(self.value(self(u))) > 2:
                return self(PI * apply("sign", u) / 2) - self.odd("atan", self.one / self(u))
            case "atan" | "asin" as op, (u,):
                return self.odd(op, self(u))
        if node.op not in SWITCHES and (simpler := defined(node)):
            return self(simpler)
        return self.atom("opaque", plain(node))

    def atom(self, kind: str, node: Node, argument: Ratio | None = None, degree: int = 1) -> Ratio:
        if len(self.atoms) > MAX_ATOMS or node.size > MAX_SIZE:
            raise Undecided
        return super().atom(kind, node, argument, degree)

    def terms(self, poly: Poly) -> list[tuple[Poly, arb]]:
        """Each term, with its value at the guide."""
        found = []
        for powers, coefficient in poly.terms():
            value = arb(coefficient)
            for index, power in enumerate(powers):
                if power:
                    value *= self.guide(self.atoms[index].node) ** int(power)
            found.append((self.ring.term(coefficient, powers), value))
        return found

    def value(self, ratio: Ratio) -> arb:
        top, bottom = (sum((value for _, value in self.terms(poly)), arb(0)) for poly in (ratio.top, ratio.bottom))
        return top / bottom

    def side(self, ratio: Ratio) -> int:
        return -1 if self.value(ratio) < 0 else 1

    def largest(self, poly: Poly) -> Poly:
        return max(self.terms(poly), key=lambda term: abs(term[1]).mid())[0]

    def conjugate(self, poly: Poly) -> Ratio | None:
        """a - b√c for a + b√c, if the two terms have opposite signs."""
        for index in variables_of(poly):
            if self.atoms[index].kind == "sqrt" and self.varies(index):
                without = Ratio.of(poly % self.ring.gen(index))
                within = Ratio.of(poly) - without
                if self.value(without) * self.value(within) < 0:
                    return without - within
        return None

    def kinds(self, poly: Poly) -> set[str]:
        return {self.atoms[index].kind for index in variables_of(poly) if self.varies(index)}

    def varies(self, index: int) -> bool:
        if index not in self._varying:
            self._varying[index] = bool(free_names(self.atoms[index].node))
        return self._varying[index]

    def of_kind(self, *kinds: str) -> Callable[[int], bool]:
        return lambda index: self.atoms[index].kind in kinds and self.varies(index)

    def grouped(self, poly: Poly, chosen: Callable[[int], bool]) -> list[tuple[Ratio, Ratio]]:
        """`poly` as a sum of (monomial in the chosen atoms) × (weight in the others)."""
        term, indices = self.ring.term, set(filter(chosen, variables_of(poly)))
        groups: dict[tuple[int, ...], Poly] = {}
        for powers, coefficient in poly.terms():
            key = tuple(power * (index in indices) for index, power in enumerate(powers))
            groups[key] = groups.get(key, 0) + term(coefficient, powers) / term(exp_vec=key)
        return [(Ratio.of(term(exp_vec=key)), Ratio.of(weight)) for key, weight in groups.items()]

    def joined_logs(self, total: Ratio) -> Ratio:
        """w log a - w log b = w log(a/b), where logarithms stay whole."""
        if self.strategy is not Strategy.WHOLE:
            return total
        others, logs = self.zero, list[tuple[Ratio, Ratio]]()
        for monomial, weight in self.grouped(total.top, lambda index: self.atoms[index].kind == "log"):
            if not (atom := self.atom_of(monomial.top)):
                others += monomial * weight
                continue
            for k, (known, argument) in enumerate(logs):
                if (times := (weight / known).constant()) in (1, -1, 2, -2):
                    logs[k] = known, self.reduced(argument * atom.argument ** int(times or 1))
                    break
            else:
                logs.append((weight, atom.argument))
        return sum((weight * self._log_atom(argument) for weight, argument in logs), others) / Ratio.of(total.bottom)

    def sign(self, value: Ratio, *, boundary: bool = True) -> int:
        return 1  # asked only of the arguments of logarithms

    def log(self, argument: Ratio) -> Ratio:
        if not argument or self.value(argument) < 0:  # as in (-2)^y, which is real for whole y
            raise Undecided
        return self._log_atom(argument) if self.strategy is Strategy.WHOLE else self._log(argument)

    def _log(self, argument: Ratio, depth: int = 0) -> Ratio:
        """log |argument|. A factor takes the sign that it has at the guide; where it has the other, this is NaN."""
        content, parts = argument.factors()
        total, is_scaled = super().log(self.one * content), self.strategy is Strategy.SCALED
        for part, power in parts:
            factor, atom = Ratio.of(part), self.atom_of(part)
            largest = Ratio.of(self.largest(part))
            if atom and atom.kind == "exp":
                total += atom.argument * power
            elif atom and atom.kind == "sqrt":
                total += self.log(atom.argument) * Fraction(power, 2)
            elif depth < 2 and (partner := self.conjugate(part)):
                total += self._log(self.reduced(factor * partner) ** power, depth + 1)
                total -= self._log(partner**power, depth + 1)
            elif not atom and (is_scaled or "exp" in self.kinds(part) or not self.kinds(largest.top)):
                total += self._log(largest**power) + self._log_size(factor / largest, power, self._has_one_sign(part))
            else:
                total += self._log_size(factor, power, False)
        return total

    def _has_one_sign(self, poly: Poly) -> bool:
        signs = {coefficient > 0 for coefficient in poly.coeffs()}
        return len(signs) == 1 and self.kinds(poly) <= {"exp", "sqrt", "erfc", "erfcx"}

    def _log_size(self, factor: Ratio, power: int, positive: bool) -> Ratio:
        """log |factor|^power"""
        if positive or power % 2:
            return self._log_atom(factor * self.side(factor)) * power
        return self._log_atom(self.atom("sqrt", sqrt(self.node(factor**2)), factor**2)) * power

    def _log_atom(self, argument: Ratio) -> Ratio:
        return self.zero if argument.constant() == 1 else self.atom("log", log(self.node(argument)), argument)

    def _power(self, base: Ratio, power: Fraction) -> Ratio:
        if power.denominator == 1:
            return base**power.numerator
        if power.denominator == 2:
            return self._sqrt(base) ** power.numerator
        logarithm = self.log(base)
        if len(logarithm.top) > 1 or logarithm.top.leading_coefficient() != 1 or not self.atom_of(logarithm.top):
            return self.exp(logarithm * power)
        unit = self.layout.unit(("root", self.node(base)), power)
        return self.atom("exp", exp(self.node(logarithm * unit)), logarithm * unit) ** int(power / unit)

    def _sqrt(self, base: Ratio) -> Ratio:
        content, parts = base.factors() if base else (Fraction(0), [])
        if 0 < content.numerator * content.denominator < 2**64 and not self.kinds(base.top * base.bottom):
            # The roots of constants meet in whatever way they were written.
            whole = fmpz(content.numerator * content.denominator)
            parts += [(self.one.top * prime, int(power)) for prime, power in whole.factor()]
            if all(self.side(Ratio.of(part)) > 0 for part, _ in parts):
                roots = (self.atom("sqrt", sqrt(self.node(Ratio.of(p))), Ratio.of(p)) ** power for p, power in parts)
                return reduce(Ratio.__mul__, roots, self.one * Fraction(1, content.denominator))
        return self.atom("sqrt", sqrt(self.node(base)), base)

    def reduced(self, value: Ratio) -> Ratio:
        """With the squares of roots worked out."""
        for index, atom in reversed(self.atoms.items()):
            if atom.kind == "sqrt" and max(value.top.degrees()[index], value.bottom.degrees()[index]) > 1:
                value = self._without_square(value.top, index) / self._without_square(value.bottom, index)
        return value

    def _without_square(self, poly: Poly, index: int) -> Ratio:
        high, low = divmod(poly, self.ring.gen(index) ** 2)
        rest = self.zero if high.is_zero() else self._without_square(high, index) * self.atoms[index].argument
        return Ratio.of(low) + rest

    def _erf(self, argument: Ratio) -> Ratio:
        if not abs(self.value(argument)) > 0.5:
            return self.odd("erf", argument)
        side = self.side(argument)
        size = argument * side
        if self.strategy is Strategy.SCALED:
            tail = self.atom("erfcx", plain(apply("erfcx", self.node(size))), size)
            return (self.one - tail * self.exp(-self.reduced(size * size))) * side
        return (self.one - self.atom("erfc", erfc(self.node(size)), size)) * side
