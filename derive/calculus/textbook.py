"""The search for the form in which a textbook would leave a line."""

from collections.abc import Iterator

from derive.calculus import switches
from derive.calculus.algebra import COMMON_DENOMINATOR, COMMON_FACTOR, FACTOR, MULTIPLY_OUT, rewritings
from derive.calculus.cost import cost, ink
from derive.calculus.naming import in_terms_of, recognised
from derive.calculus.polynomial import arithmetic, multiple
from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy
from derive.calculus.work import Move, Route, Work, move_by, substituted
from derive.core.effort import allowance
from derive.core.functions import SWITCHES, TRIGONOMETRIC, exp, is_scalar
from derive.core.tree import Node, cases, indices_of
from derive.records import Formula
from derive.rules.algebra import IDENTITIES
from derive.write.blocks import Phrase

MARGIN = 0.8  # the product rule's own form stays unless a factored one is this much shorter
MAX_ROUNDS, MAX_PLACES, MAX_SEARCHED = 12, 24, 600
SEARCH_EFFORT = 40_000


def polish(work: Work) -> None:
    """Name the functions that the line spells out, then take the route that shortens it most, until none does."""
    work.simplify()
    if work.line.size <= MAX_SEARCHED:
        with allowance(SEARCH_EFFORT):
            _search(work)


def _search(work: Work) -> None:
    while any(map(work.attempt, sorted(recognised(work.line), key=lambda route: cost(route[-1].node)))):
        work.simplify()
    for rearranged in range(MAX_ROUNDS):
        line = work.line
        margin = 1 if rearranged or line.find("sum") else MARGIN
        routes = [route for route in _routes(work) if _is_better(route, line, margin)]
        if not any(map(work.attempt, sorted(routes, key=lambda route: (cost(route[-1].node), len(route))))):
            return


def _is_better(route: Route, line: Node, margin: float) -> bool:
    last = route[-1].node
    gained, lost = _functions(last) - _functions(line), _functions(line) - _functions(last)
    if cost(last) >= cost(line) or (gained and len(gained) >= len(lost)):  # a new function must replace two
        return False
    if route[0].reason == MULTIPLY_OUT:
        return ink(last) < ink(line)  # σ(1 - σ) is not improved by becoming σ - σ²
    if route[0].reason == COMMON_DENOMINATOR and line.op == "add" and any(map(_is_over_data, line.args)):
        return cost(last) <= MARGIN * cost(line)  # books leave a sum over the data apart from the other terms
    refactored = route[0].reason in (FACTOR, COMMON_FACTOR, COMMON_DENOMINATOR)
    return not refactored or cost(last) <= margin * cost(line)


def _is_over_data(term: Node) -> bool:
    return any(base.op == "sum" and power > 0 for base, power in Product.of(term).powers.items())


def _functions(line: Node) -> set[str]:
    return {part.op for part in line.find(*TRIGONOMETRIC)}


def _routes(work: Work) -> Iterator[Route]:
    line = work.line
    for place in list(dict.fromkeys(_places(line)))[:MAX_PLACES]:
        for route in rewritings(place):
            if route[-1].node != place:
                yield _tidied([move._replace(node=substituted(line, {place: move.node})) for move in route])
    for rule in IDENTITIES:
        changes = {part: rule.result(bindings) for part in line.walk() for bindings in rule.matches(part)}
        if changes:
            yield [move_by(rule, tidy(substituted(line, changes)))]
    for name in line.find("sigmoid"):
        u = name.args[0]
        loose = any(part.op == "exp" and multiple(part.args[0])[1] == multiple(u)[1] for part in arithmetic(line))
        if loose and (named := in_terms_of(line, name, 1 / (1 + exp(negated(u))))):
            yield [Move(named, Phrase("definition of the sigmoid"))]
    # Cases over entries with different indices would not be a product of tensors any more.
    if line.find(*SWITCHES) and is_scalar(line) and len({indices_of(name) for name in line.find("entry")}) <= 1:
        yield from _by_cases(work)


def _places(line: Node) -> Iterator[Node]:
    """The sums in a line, and the products that hold one. The arguments of functions are the author's, and stay."""
    for part in arithmetic(line):
        if part.op in ("add", "mul", "div") and any(inner.op == "add" for inner in arithmetic(part)) and part.size > 3:
            yield part
        elif part.op in ("cases", "sum"):
            for value in part.args[::2] if part.op == "cases" else part.args[:1]:
                yield from _places(value)


def _tidied(route: list[Move]) -> Route:
    *before, last = route
    tidied = tidy(last.node)
    if ink(tidied) >= ink(last.node):
        return [*before, last._replace(node=tidied)]
    return [*before, last._replace(minor=True), Move(tidied, Phrase("simplify"))]


def _by_cases(work: Work) -> Iterator[Route]:
    """Write the line as one list of cases, and finish each under its condition."""
    line = work.line
    if (single := switches.one_branch(line, work.prover)) is not None:
        yield [Move(single, Phrase("one formula covers the cases"))]
    layouts = [switches.split(line, work.scope, simplest_first) for simplest_first in (False, True)]
    finished: dict[Node, Node] = {}
    for rows in filter(None, layouts):
        for value, _, scope in rows:
            if value not in finished:
                case = Work(Formula(value, scope), value, domain=work.prover.domain, moving=work.prover.moving)
                polish(case)
                finished[value] = case.line
        simplified = [(finished[value], condition) for value, condition, _ in rows]
        apart = Move(cases(*(row[:2] for row in rows)), Phrase("take each case in turn"), minor=True)
        route = [apart, Move(cases(*simplified), Phrase("simplify each case"), minor=True)]
        route.append(Move(switches.merged(simplified, work.scope), Phrase("join the cases that agree")))
        yield route if route[-1].node != route[1].node else [apart, route[1]._replace(minor=False)]
