"""A ratio of polynomials as a formula that floats can follow, near the point that guided the algebra."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import zip_longest

from flint import arb

from derive.calculus.tidy import negated
from derive.codegen.algebra import MAX_SIZE, GuidedForm, Strategy
from derive.codegen.forms import Form, bracketed_sum, expm1, log1p
from derive.codegen.local import bounded, direct
from derive.codegen.truth import Truth
from derive.core.functions import absolute, exp, log, sqrt
from derive.core.tree import ONE, ZERO, Node, apply, free_names, mul, number
from derive.core.values import Point, precision
from derive.verify.field import Layout, Restart
from derive.verify.ratio import Poly, Ratio, Undecided, Undefined, fraction

GUIDE_BITS = 2300  # enough to square the largest float
_REASONS = {
    Strategy.SPLIT: "cancel, with each exponential taken relative to the largest",
    Strategy.WHOLE: "cancel inside each logarithm",
    Strategy.SCALED: "cancel, with each sum divided by its largest term",
}


def guided_forms(formula: Node, at: Mapping[Node, arb], strategy: Strategy, careful: bool = False) -> list[Form]:
    """Forms of `formula` that should do well `at` one point. There are none if the algebra grows too large."""
    layout, guide = Layout(), Point(at)
    with precision(GUIDE_BITS), suppress(Undecided, Undefined, RecursionError, ZeroDivisionError):
        while formula.size <= 2 * MAX_SIZE:
            with suppress(Restart):
                algebra = GuidedForm(layout, guide, strategy)
                ratio, writer = algebra(formula), _FormWriter(algebra, careful)
                whole = writer.product(ratio)
                if writer.has_finer_unit:
                    whole = writer.product(ratio)
                nodes = dict.fromkeys([whole, writer.apart(ratio, whole)])
                nodes |= dict.fromkeys(map(bounded, nodes) if careful else ())
                return [Form(node, _REASONS[strategy]) for node in nodes]
    return []


def truth_of(formula: Node) -> Truth:
    def rewritten(at: Mapping[Node, arb]) -> Iterator[Node]:
        for strategy in Strategy.SPLIT, Strategy.SCALED:
            yield from (form.node for form in guided_forms(formula, at, strategy))

    return Truth(formula, rewritten)


@dataclass
class _Factors:
    """coefficient × powers × e^exponent"""

    coefficient: Fraction
    exponent: Ratio
    constants: list[Node] = field(default_factory=list)
    powers: dict[Node, Fraction] = field(default_factory=lambda: defaultdict(Fraction))


class _FormWriter:
    """A `careful` product goes one factor at a time between two halves of its exponential, so it stays in range."""

    def __init__(self, algebra: GuidedForm, careful: bool) -> None:
        self.algebra, self.careful = algebra, careful
        self.multiples: dict[str, Fraction] = {}  # the least of each exponent so far
        self.has_finer_unit = False  # whether e^(2u) was written before e^u was met
        self.written: dict[str, tuple[Node, Fraction]] = {}  # the author's (x - m)² + 1 beats x² - 2mx + m² + 1
        for node, ratio in algebra.known.items():
            is_multiplied_out = node.op == "add" and ratio.bottom.is_one() and len(ratio.top) > len(node.args)
            if is_multiplied_out and self._plain(ratio.top):
                lead = ratio.top.leading_coefficient()
                self.written.setdefault(str(ratio.top / lead), (direct(node), fraction(lead)))

    def _plain(self, poly: Poly) -> bool:
        return self.algebra.kinds(poly) <= {"symbol", "opaque"}

    def apart(self, ratio: Ratio, whole: Node) -> Node:
        """`whole` with a term for each logarithm or other function."""
        groups = self.algebra.grouped(ratio.top, self.algebra.of_kind("log", "erf", "erfc", "erfcx", "atan", "asin"))
        if len(groups) == 1:
            return whole
        return bracketed_sum([self.product(monomial * weight / Ratio.of(ratio.bottom)) for monomial, weight in groups])

    def product(self, ratio: Ratio, extra: Node | None = None) -> Node:
        if not ratio:
            return ZERO
        term = _Factors(Fraction(1), self.algebra.zero)
        self._collect(term, ratio, Fraction(1))
        if extra:
            term.powers[extra] += 1
        growth = self._exponential(term)
        size = mul(*_without_ones(number(abs(term.coefficient))), *term.constants)
        above, below = ([(b, abs(p)) for b, p in term.powers.items() if p * side > 0] for side in (1, -1))
        if self.careful:
            node = _in_turn(size, above, below, growth, abs(self.algebra.guide(size)) < 1)
        else:
            top = [*(_raised(*item) for item in above), *_without_ones(growth, size)]
            node = mul(*top) / mul(*(_raised(*item) for item in below)) if below else mul(*top)
        return -node if term.coefficient < 0 else node

    def _collect(self, term: _Factors, ratio: Ratio, times: Fraction, rationalise: int = 3) -> None:
        """Multiply `term` by ratio^times. Under a root, each factor is given the sign that it has at the guide."""
        algebra = self.algebra
        content, parts = ratio.factors()
        if times.denominator == 1:
            term.coefficient *= content**times.numerator
        elif abs(content) != 1:
            term.constants.append(number(abs(content)) ** times)
        for part, count in parts:
            power, atom = times * count, algebra.atom_of(part)
            if not algebra.kinds(part):
                constant = algebra.node(Ratio.of(part))
                term.constants.append((constant if times.denominator == 1 else absolute(constant)) ** power)
            elif atom and atom.kind == "exp":
                term.exponent += atom.argument * power
            elif atom and atom.kind == "sqrt":
                self._collect(term, atom.argument, power / 2)
            elif rationalise and times.denominator == 1 and (partner := algebra.conjugate(part)):
                self._collect(term, algebra.reduced(Ratio.of(part) * partner), power, rationalise - 1)
                self._collect(term, partner, -power, rationalise - 1)
            else:
                scale = algebra.one if atom else self._scale(part)
                if scale.constant() != 1:
                    self._collect(term, scale**count, times, 0)
                node = self._atom(part) if atom else self._sum(part, scale)
                if times.denominator > 1 and count % 2 == 0:
                    node = absolute(node)
                elif times.denominator > 1 and algebra.side(Ratio.of(part) / scale) < 0:
                    node = negated(node)
                term.powers[node] += power

    def _scale(self, poly: Poly) -> Ratio:
        """What to divide a sum by so that it cannot overflow, and so that its coefficients are of a modest size."""
        algebra = self.algebra
        chosen = algebra.varies if algebra.strategy is Strategy.SCALED else algebra.of_kind("exp")
        scale = algebra.grouped(algebra.largest(poly), chosen)[0][0]
        last = algebra.grouped(algebra.terms(poly)[-1][0], algebra.varies)[0][1]
        modest = last.constant() and all(abs(coefficient) <= 16 for coefficient in poly.coeffs())
        is_written = str(poly / poly.leading_coefficient()) in self.written
        return scale if modest or is_written else scale * last * algebra.side(last)

    def _sum(self, poly: Poly, scale: Ratio) -> Node:
        """poly/scale, by exponentials, then by other functions, then by variables."""
        algebra = self.algebra
        if len(groups := algebra.grouped(poly, algebra.of_kind("exp"))) > 1:
            growth, rest = algebra.grouped(scale.top, algebra.of_kind("exp"))[0]
            return self._exponentials([(monomial / growth, weight / rest) for monomial, weight in groups])
        lead = poly.leading_coefficient()
        if scale.constant() == 1 and (known := self.written.get(str(poly / lead))):
            return known[0] if known[1] == fraction(lead) else known[0] * (fraction(lead) / known[1])
        groups = algebra.grouped(poly, lambda index: not self._plain(algebra.ring.gen(index)))
        if len(groups) == 1:
            groups = algebra.grouped(poly, algebra.varies)
        parts = [self.product(monomial * weight / scale) for monomial, weight in groups]
        return bracketed_sum(sorted(parts, key=lambda part: not free_names(part)))

    def _exponentials(self, groups: list[tuple[Ratio, Ratio]]) -> Node:
        """Σ weight × e^u. Where terms cancel and u is small, e^u is 1 + expm1(u)."""
        algebra = self.algebra
        mixed = len({value > 0 for _, weight in groups for _, value in algebra.terms(weight.top)}) > 1
        constant, parts = algebra.zero, []
        for growth, weight in groups:
            if growth.constant() == 1:
                constant += weight
            elif mixed and abs(algebra.value(growth).log()) < 1:
                term = _Factors(Fraction(1), algebra.zero)
                self._collect(term, growth, Fraction(1))
                constant += weight
                parts.append(self.product(weight, expm1(self.product(algebra.joined_logs(term.exponent)))))
            else:
                parts.append(self.product(weight * growth))
        return bracketed_sum([self.product(constant), *parts])

    def _exponential(self, term: _Factors) -> Node:
        """e^(2u) is the square of e^u if that is needed too, and e^(c log u) is a power."""
        exponent = self.algebra.joined_logs(term.exponent) if term.exponent else term.exponent
        apart = self.algebra.strategy is Strategy.WHOLE and not self.careful  # x - e^x would round away a small e^x
        for multiple, rest in list(exponent.summands()):
            atom = self.algebra.atom_of(rest.top) if rest.bottom.is_one() else None
            if atom and atom.kind == "log":
                term.powers[self.product(atom.argument)] += multiple
                exponent -= rest * multiple
            elif apart and "exp" in self.algebra.kinds(rest.top * rest.bottom):
                term.powers[exp(self.product(rest * multiple))] += 1
                exponent -= rest * multiple
        if not exponent:
            return ONE
        multiple = abs(fraction(exponent.top.leading_coefficient()))
        unit = self.multiples.get(key := str(exponent * (1 / multiple)), multiple)
        self.has_finer_unit |= multiple < unit
        self.multiples[key] = unit = min(unit, multiple)
        count = multiple / unit if multiple / unit in (2, 3, 4) and not self.careful else Fraction(1)
        return _raised(exp(self.product(exponent * (1 / count))), count)

    def _atom(self, poly: Poly) -> Node:
        atom = self.algebra.atom_of(poly)
        assert atom
        if atom.kind in ("symbol", "opaque"):
            return direct(atom.node)
        return self._log(atom.argument) if atom.kind == "log" else apply(atom.kind, self.product(atom.argument))

    def _log(self, argument: Ratio) -> Node:
        alone = argument.bottom.is_one() and self.algebra.atom_of(argument.top)
        if alone or not 0.5 < self.algebra.value(argument) < 4:
            return log(self.product(argument))
        return log1p(self.product(argument - 1))


def _without_ones(*factors: Node) -> list[Node]:
    return [factor for factor in factors if factor != ONE]


def _raised(base: Node, power: Fraction) -> Node:
    return base if power == 1 else sqrt(base) if power == Fraction(1, 2) else base**power


def _singly(items: list[tuple[Node, Fraction]]) -> Iterator[Node]:
    for base, power in items:
        whole = int(power) if power < 9 else 0
        yield from [base] * whole
        if power > whole:
            yield _raised(base, power - whole)


def _in_turn(
    size: Node, above: list[tuple[Node, Fraction]], below: list[tuple[Node, Fraction]], growth: Node, shrinks: bool
) -> Node:
    half = ONE if growth == ONE else exp(growth.args[0] / 2)
    steps = [("mul", half), ("mul", size if shrinks else ONE)]
    for top, bottom in zip_longest(_singly(above), _singly(below), fillvalue=ONE):
        steps += [("mul", top), ("div", bottom)]
    node = ONE
    for op, factor in [*steps, ("mul", half), ("mul", ONE if shrinks else size)]:
        if factor != ONE:
            node = factor if node == ONE and op == "mul" else Node(op, (node, factor))
    return node
