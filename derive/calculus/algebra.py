"""Ways to rewrite one sum or product. Each gives a route: the lines that a writer would show on the way."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from math import gcd, lcm

from derive.calculus.cost import ink
from derive.calculus.polynomial import Polynomials, arithmetic, expanded
from derive.calculus.product import Product
from derive.calculus.tidy import product, tidy
from derive.calculus.work import Move, Route
from derive.core.tree import Node, add, mul, terms
from derive.verify.ratio import Undecided, Undefined
from derive.write.blocks import Phrase

FACTOR, COMMON_FACTOR = Phrase("factor"), Phrase("take out the common factor")
MULTIPLY_OUT, COMMON_DENOMINATOR = Phrase("multiply out"), Phrase("common denominator")


def rewritings(node: Node) -> Iterator[Route]:
    if node.op == "add":
        parts = [product(term) for term in node.args]
        yield from _common_factor(parts)
        yield from _joined_logarithms(parts)
    with suppress(Undecided, Undefined):
        ring = Polynomials(node)
        value = ring.ratio(node)
        route = over_one_denominator(node)
        if route and route[0].node.op == "div":
            top, bottom = route[0].node.args
            route += [Move(expanded(top) / bottom, Phrase("collect terms"), minor=True)]
        yield _ending(route, ring.factored(value), Phrase("simplify") if route else FACTOR)
        yield _ending(route, ring.expanded(value), Phrase("simplify") if route else MULTIPLY_OUT)
        if (cleared := ring.rationalised(value)) != value:
            yield [Move(ring.factored(cleared), Phrase("cancel the common factor"))]
        if node.op in ("div", "add") and (kept := _squared_terms(node)):
            ring = Polynomials(node, kept=kept)
            yield [Move(ring.factored(ring.ratio(node)), Phrase("simplify"))]


def _squared_terms(node: Node) -> list[Node]:
    """The x - z of 1 + (x - z)²/c."""
    parts = (product(term) for part in arithmetic(node) if part.op == "add" for term in part.args)
    return [base for part in parts for base, power in part.powers.items() if base.op == "add" and power > 1]


def _ending(route: list[Move], last: Node, reason: Phrase) -> Route:
    """`route` and then `last`, which takes the place of the line before if it only rearranges it."""
    if route and ink(last) == ink(route[-1].node):
        return [*route[:-1], Move(last, route[-1].reason)]
    return [*route, Move(last, reason)]


def over_one_denominator(node: Node) -> list[Move]:
    parts = [product(term) for term in terms(node)]
    below = Product(Fraction(lcm(*(1 if part.decimal else part.coefficient.denominator for part in parts))))
    for part in parts:
        for base, power in part.powers.items():
            if power < 0:
                below.powers[base] = max(below.powers.get(base, Fraction(0)), -power)
    if len(parts) < 2 or not below.powers:
        return []
    top = add(*(part.times(below.node()).node() for part in parts))
    return [Move(top / below.node(), COMMON_DENOMINATOR, minor=True)]


def _common_factor(parts: list[Product]) -> Iterator[Route]:
    common = Product(
        Fraction(
            gcd(*(part.coefficient.numerator for part in parts)), lcm(*(part.coefficient.denominator for part in parts))
        )
    )
    if any(part.decimal for part in parts) or not common.coefficient:
        common.coefficient = Fraction(1)
    for base in parts[0].powers:
        powers = [part.powers.get(base, Fraction(0)) for part in parts]
        if min(powers) > 0 or max(powers) < 0:
            common.powers[base] = min(powers, key=abs)
    if common.powers:
        inner = add(*(part.copy().times(common.node(), Fraction(-1)).node() for part in parts))
        taken = common.copy().times(inner).node()
        yield _ending(
            [Move(taken, COMMON_FACTOR, minor=True)], tidy(mul(common.node(), tidy(inner))), Phrase("simplify")
        )


def joined_logarithms(node: Node) -> Node:
    routes = _joined_logarithms([product(term) for term in terms(node)])
    return next((route[-1].node for route in routes), node)


def _joined_logarithms(parts: list[Product]) -> Iterator[Route]:
    """c log a - c log b = c log(a/b)"""
    logs: list[tuple[int, Node, Product]] = []
    for k, part in enumerate(parts):
        for base in (base for base, power in part.powers.items() if base.op in ("log", "logb") and power == 1):
            logs.append((k, base, part.copy().times(base, Fraction(-1))))
    for k, first, factor in logs[:12]:
        for j, second, other in logs[:12]:
            alike = first.args[1:] == second.args[1:] and factor.key() == other.key()
            if k != j and alike and factor.coefficient == -other.coefficient > 0:
                joined = factor.copy().times(first.with_args([tidy(first.args[0] / second.args[0]), *first.args[1:]]))
                kept = [(joined if n == k else part).node() for n, part in enumerate(parts) if n != j]
                yield [Move(add(*kept), Phrase("log of a quotient"))]
