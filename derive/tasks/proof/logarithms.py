"""Steps that put logarithms together, or make their arguments ready to come apart."""

from collections.abc import Iterator

from derive.calculus.algebra import joined_logarithms
from derive.calculus.cost import ink
from derive.calculus.polynomial import factored
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Route
from derive.core.functions import log
from derive.core.tree import Node, add, mul
from derive.tasks.proof.bridge import FRACTION, as_one_fraction
from derive.tasks.proof.rewriting import changed, parts_of
from derive.write.blocks import Phrase


def joinings(line: Node) -> Iterator[Route]:
    for join, reason in (_product, Phrase("log of a product")), (_quotient, Phrase("log of a quotient")):
        if (joined := changed(line, join, "add")) != line:
            yield [Move(joined, reason)]


def _quotient(total: Node) -> Node | None:
    return joined_logarithms(total) if len(total.find("log")) > 1 else None


def _product(total: Node) -> Node | None:
    if len(logs := [term for term in total.args if term.op == "log"]) < 2:
        return None
    joined = log(tidy(mul(*(term.args[0] for term in logs))))
    return add(*(term for term in total.args if term not in logs), joined)


def with_one_fraction(line: Node) -> Iterator[Route]:
    """Under each logarithm and root."""
    arguments = [part.args[0] for part in parts_of(line, "log", "sqrt")]
    if fractions := {part: move for part in arguments if (move := _cancelled(part) or as_one_fraction(part))}:
        changes = {part: move.node for part, move in fractions.items()}
        yield [Move(line.replace(changes), next(iter(fractions.values())).reason)]


def _cancelled(fraction: Node) -> Move | None:
    shorter = factored(fraction) if fraction.op == "div" and fraction.find("add") else fraction
    return Move(shorter, FRACTION) if ink(shorter) < ink(fraction) else None


def then_joined(route: Route) -> Route:
    """`route`, and then all the logarithms put together that can be."""
    while joining := next(joinings(route[-1].node), None):
        route = [*route, *joining]
    return route
