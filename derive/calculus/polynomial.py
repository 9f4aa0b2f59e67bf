"""A line as a ratio of polynomials in its own parts, so that it can be factored or multiplied out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from math import gcd, lcm

from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy
from derive.core.effort import spend
from derive.core.functions import exp
from derive.core.tree import Node, add, number, rational, terms
from derive.verify.ratio import Poly, Ratio, Undecided, Undefined, fraction, polynomials

MAX_TERMS = 200  # no textbook form has more


def arithmetic(node: Node) -> Iterator[Node]:
    """`node` and its parts, as far down as +, -, ×, / and numeric powers reach."""
    yield node
    if node.op in ("add", "mul", "div", "neg", "sqrt"):
        for arg in node.args:
            yield from arithmetic(arg)
    elif node.op == "pow" and (power := rational(node.args[1])) is not None and power.denominator <= 2:
        yield from arithmetic(node.args[0])


def multiple(argument: Node) -> tuple[Fraction, Node]:
    """-2x as (-2, x), and -a - b as (-1, a + b)"""
    term = Product.of(argument)
    factor, term.coefficient = term.coefficient, Fraction(1)
    rest = term.node()
    if rest.op == "add" and all(part.op == "neg" for part in rest.args):
        return -factor, add(*map(negated, rest.args))
    return factor, rest


def _unit(multiples: list[Fraction]) -> Fraction:
    """The largest number of which they are all whole multiples. It is negative if none of them is positive."""
    size = Fraction(gcd(*(k.numerator for k in multiples)), lcm(*(k.denominator for k in multiples)))
    return size if max(multiples) > 0 else -size


class Polynomials:
    """The parts of `lines` that are not arithmetic are the variables. e^x, e^(2x) and e^(-x) share one.

    So is each sum that is `kept`, which is then never multiplied out.
    """

    def __init__(self, *lines: Node, kept: Sequence[Node] = ()) -> None:
        self.kept = kept
        parts = list(dict.fromkeys(part for line in lines for part in arithmetic(line)))
        self.decimal = any(isinstance(part.value, Decimal) for part in parts)
        radicands = [
            part.args[0]
            for part in parts
            if part.op in ("sqrt", "pow") and Product.of(part).powers.get(part.args[0], 1) % 1
        ]
        whole = [
            part for part in parts if part.op == "add" and not any(inner.op == "div" for inner in arithmetic(part))
        ]
        self.sums = [part for part in radicands if part.op == "add"]
        if not kept:
            self.sums += whole
        self.ring = polynomials(len(parts) + 1)
        self.one = Ratio.of(self.ring.constant(1))
        self.atoms: dict[Node, Ratio] = {}
        self.roots: dict[int, Node] = {}
        multiples: dict[Node, list[Fraction]] = {}
        for factor, rest in (multiple(part.args[0]) for part in parts if part.op == "exp"):
            multiples.setdefault(rest, []).append(factor)
        self.units = {rest: _unit(found) for rest, found in multiples.items()}

    def ratio(self, node: Node) -> Ratio:
        return self._reduced(self._ratio(node))

    def rationalised(self, value: Ratio) -> Ratio:
        """With no square root in the denominator."""
        for index in list(self.roots):
            slope, rest = divmod(value.bottom, root := self.ring.gen(index))
            value = self._reduced(Ratio(value.top * (rest - slope * root), value.bottom * (rest - slope * root)))
        return value

    def _reduced(self, value: Ratio) -> Ratio:
        for index, radicand in reversed(list(self.roots.items())):
            square = self._ratio(radicand)
            value = self.with_power(value.top, index, 2, square) / self.with_power(value.bottom, index, 2, square)
        if len(value.top) + len(value.bottom) > MAX_TERMS:
            raise Undecided
        return value

    def _ratio(self, node: Node) -> Ratio:
        if node.op == "add":
            for kept in self.kept:
                if set(node.args) == set(kept.args):
                    return self.atom(kept)
                if set(node.args) == set(map(negated, kept.args)):
                    return -self.atom(kept)
            return reduce(Ratio.__add__, (self._ratio(term) for term in node.args))
        spend(3 + self.ring.nvars() / 20)
        term = Product.of(node)
        value = self.one * term.coefficient
        for base, power in term.powers.items():
            if power.denominator > 2:
                value *= self.atom(base ** number(power))
                continue
            if power.denominator == 2:
                root = self.atom(Node("sqrt", (base,)))
                self.roots[root.variables()[0]] = base
                value, power = value * root, power - Fraction(1, 2)
            if power:
                value *= self._base(base) ** power.numerator
        return value

    def _base(self, base: Node) -> Ratio:
        if base.op in ("add", "mul", "div", "neg", "number"):
            return self._ratio(base)
        if base.op == "exp":
            pieces = [multiple(term) for term in terms(base.args[0])]
            if len(pieces) > 1 and all(
                rest in self.units and (k / self.units[rest]).denominator == 1 for k, rest in pieces
            ):
                return reduce(Ratio.__mul__, (self._base(exp(term)) for term in terms(base.args[0])))
            factor, rest = multiple(base.args[0])
            if self.units.get(rest) and abs(count := factor / self.units[rest]) <= 16:
                unit = self.exponential(rest)
                return self.atom(unit) ** int(count)
        return self.atom(base)

    def exponential(self, rest: Node) -> Node:
        """The atom of which the exponentials of multiples of `rest` are powers."""
        unit = Product(self.units[rest], decimal=self.units[rest].denominator > 12)
        return exp(unit.times(rest).node())

    def atom(self, node: Node) -> Ratio:
        if node not in self.atoms:
            if len(self.atoms) == self.ring.nvars():
                raise Undecided
            self.atoms[node] = Ratio.of(self.ring.gen(len(self.atoms)))
        return self.atoms[node]

    def with_power(self, poly: Poly, index: int, degree: int, power: Ratio) -> Ratio:
        """`poly` with `power` put for an atom to the `degree`."""
        value, count = self.one * 0, 0
        while not poly.is_zero():
            poly, rest = divmod(poly, self.ring.gen(index) ** degree)
            value, count = value + Ratio.of(rest) * power**count, count + 1
        return value

    def expanded(self, value: Ratio) -> Node:
        """Term by term where the denominator is a single term, and otherwise over the factored denominator."""
        if len(value.bottom) == 1:
            return tidy(add(*(term / self._sum(value.bottom) for term in terms(self._sum(value.top)))))
        below = self._product(Ratio.of(value.bottom))
        scale, below.coefficient = below.coefficient, Fraction(1)
        return tidy(self._sum((Ratio.of(value.top) * (1 / scale)).top) / below.node())

    def factored(self, value: Ratio) -> Node:
        return tidy(self._product(value).node()) if value else number(0)

    def _product(self, value: Ratio) -> Product:
        """A factor that the line already has keeps its spelling there."""
        written, powers = Product(decimal=self.decimal), {str(part): power for part, power in value.factors()[1]}
        for known in self.sums:
            own = self._ratio(known)
            match [(part, power) for part, power in own.factors()[1] if len(part) > 1] if own else []:
                case [(part, 1)] if own.top.term_content().is_constant() and (power := powers.pop(str(part), 0)):
                    written.times(known, Fraction(power))
                    value /= own**power
        content, parts = value.factors()
        term = Product(content, decimal=self.decimal)
        for part, power in sorted(parts, key=lambda item: (len(item[0]), [-degree for degree in item[0].degrees()])):
            if len(part) == 1:
                term.times(self._sum(part), Fraction(power))
        term.times(written.node())
        for part, power in parts:
            if len(part) > 1:
                signs = [coefficient > 0 for coefficient in part.coeffs()]
                constant_negative = not any(part.monoms()[-1]) and not signs[-1]
                flip = not all(signs) and (term.coefficient < 0 if power % 2 else constant_negative and len(part) == 2)
                term.times(-self._sum(-part) if flip else self._sum(part), Fraction(power))
        return term

    def _sum(self, poly: Poly) -> Node:
        """Highest powers first, but 1 - y and 1 + e^x."""
        nodes, written = list(self.atoms), []
        for powers, coefficient in poly.terms():
            term = Product(fraction(coefficient), decimal=self.decimal)
            for node, power in zip(nodes, powers):
                term.times(node, Fraction(int(power)))
            written.append(term.node())
        if len(written) > 1 and written[-1].op == "number" and (written[0].op == "neg" or written[0].find("exp")):
            written.reverse()
        return add(*written)


def factored(node: Node) -> Node:
    with suppress(Undecided, Undefined):
        ring = Polynomials(node)
        return ring.factored(ring.ratio(node))
    return node


def expanded(node: Node) -> Node:
    with suppress(Undecided, Undefined):
        ring = Polynomials(node)
        return ring.expanded(ring.ratio(node))
    return node
