"""The lines of plain algebra between two that differ only by arithmetic."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product

from derive.calculus.algebra import COMMON_DENOMINATOR, FACTOR, MULTIPLY_OUT, over_one_denominator
from derive.calculus.cost import ink
from derive.calculus.polynomial import arithmetic, expanded, factored
from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy, trim
from derive.calculus.work import Move, Route, substituted
from derive.core.effort import spend
from derive.core.tree import LEAVES, ONE, ZERO, Node, add, mul, rational, terms
from derive.rules.probability import DERIVATIVE_OF_LOG, LOG_DERIVATIVE
from derive.tasks.proof.keys import spelling
from derive.write.blocks import Phrase

MAX_TERMS, MAX_POWER = 24, 4
COLLECT, CANCEL, FRACTION = Phrase("collect terms"), Phrase("cancel"), Phrase("simplify the fraction")
CONTRIVED = Phrase("add and subtract"), Phrase("multiply and divide")
LINEARITY = Phrase("linearity of expectation")
SPLIT = {"sum": Phrase("split the sum"), "integral": Phrase("split the integral"), "expectation": LINEARITY}
JOINED = {"sum": Phrase("one sum"), "integral": Phrase("one integral"), "expectation": LINEARITY}
_TOTALS = tuple(zip(SPLIT.values(), JOINED.values()))
_PAIRS = (
    (MULTIPLY_OUT, FACTOR),
    (COMMON_DENOMINATOR, Phrase("split the fraction")),
    (COLLECT, CONTRIVED[0]),
    (CANCEL, CONTRIVED[1]),
    (FRACTION, Phrase("rewrite the fraction")),
    *_TOTALS,
    (Phrase("take out what is constant"), Phrase("move the constant inside")),
    (Phrase("a matrix cancels its inverse"), Phrase("multiply by the identity")),
    (Phrase("multiply out, and use linearity"), Phrase("use linearity, and factor")),
    *((Phrase("multiply out, and {}", split), Phrase("{}, and factor", joined)) for split, joined in _TOTALS),
    (DERIVATIVE_OF_LOG.phrase, LOG_DERIVATIVE.phrase),
)
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}

Clean = Callable[[Node], Node]


def backward(start: Node, route: Route) -> list[Move]:
    """From the end of `route` to `start`."""
    lines, turned = [start, *(move.node for move in route)], []
    for line, move in zip(lines, route):
        relation = move.relation.translate(str.maketrans("<>", "><"))
        turned.append(move._replace(node=line, reason=_OPPOSITES.get(move.reason, move.reason), relation=relation))
    return turned[::-1]


def distributed(node: Node, clean: Clean = trim) -> Node:
    """Multiplied out, with like terms left apart."""
    return add(*_summands(node, clean))


def _summands(node: Node, clean: Clean) -> list[Node]:
    spend(3)
    match node.op, node.args:
        case "add", args:
            return [term for arg in args for term in _summands(arg, clean)]
        case "neg", (inner,):
            return list(map(negated, _summands(inner, clean)))
        case "div", (top, bottom) if len(above := _summands(top, clean)) > 1:
            return [Product.of(term / bottom).node() for term in above]
        case "pow", (base, power) if base.op == "add" and rational(power) in range(2, MAX_POWER + 1):
            return list(terms(expanded(node)))
        case "mul" | "matmul" as op, args:
            options = [_summands(arg, clean) for arg in args]
            if 1 < len(choices := list(zip(range(MAX_TERMS + 1), product(*options)))) <= MAX_TERMS:
                return [
                    clean(Node(op, parts)) if op == "matmul" else Product.of(mul(*parts)).node() for _, parts in choices
                ]
    return [node]


def everywhere(line: Node, change: Callable[[Node], Node]) -> Node:
    """`change` made to the whole line, and to the argument of each function, sum and the like in it."""

    def inside(node: Node) -> Node:
        if node.op in (*LEAVES, "probability", "tuple"):
            return node
        is_arithmetic = node.op in ("add", "mul", "div", "neg", "pow", "matmul")
        return node.map(inside if is_arithmetic else lambda arg: change(inside(arg)))

    return change(inside(line))


def tidied(line: Node) -> Node:
    """Only where that removes something."""
    return everywhere(line, lambda part: shorter if ink(shorter := tidy(part)) < ink(part) else part)


def tidying(line: Node) -> Move:
    shorter = tidied(line)
    counts = [sum(len(total.args) - 1 for total in each.find("add")) for each in (line, shorter)]
    if shorter != ZERO and any(not part.find(*LEAVES) for part in line.find("exp", "log") if not shorter.has(part)):
        return Move(shorter, Phrase("work out the constant"))
    return Move(shorter, COLLECT if counts[1] < counts[0] else CANCEL)


def denominators(node: Node) -> set[Node]:
    parts = (Product.of(part) for part in arithmetic(node) if part.op in ("div", "pow"))
    return {base for part in parts for base in part.divisors()}


def as_one_fraction(node: Node) -> Move | None:
    if any(map(denominators, denominators(node))) or (node.op == "div" and denominators(node.args[0])):
        return Move(factored(node), FRACTION)
    whole = distributed(node) if node.op != "add" else node
    if denominators(node) and (route := over_one_denominator(whole)) and route[0].node.op == "div":
        top, bottom = route[0].node.args
        return Move(trim(tidy(distributed(top)) / bottom), COMMON_DENOMINATOR)
    return None


def bridge(first: Node, last: Node, clean: Clean = trim) -> list[Move]:
    """Both lines are opened up until they meet."""
    here, there = _where_they_differ(first, last)
    found = [_joined(here, there, way, clean) for way in (_by_terms, _by_fractions)]
    is_met, route = max(found, key=lambda pair: (pair[0], -len(pair[1])))
    if not is_met and not denominators(here - there):
        route = found[0][1]
    if [move.reason for move in route] == [MULTIPLY_OUT, FACTOR] and not here.find("matmul"):
        route = [Move(there, FACTOR if there.size < here.size else Phrase("rearrange"))]
    if not route or first.replace({here: there}) != last:
        return [*route[:-1], route[-1]._replace(node=last)] if route and here == first else route
    return [
        *(move._replace(node=substituted(first, {here: move.node})) for move in route[:-1]),
        route[-1]._replace(node=last),
    ]


def _where_they_differ(first: Node, last: Node) -> tuple[Node, Node]:
    here, there = first, last
    while (here.op, here.value, len(here.args)) == (there.op, there.value, len(there.args)):
        pairs = [(a, b) for a, b in zip(here.args, there.args) if a != b]
        if len(pairs) != 1 or first.replace(dict(pairs)) != last:
            break
        here, there = pairs[0]
    return here, there


def _joined(
    first: Node, last: Node, way: Callable[[Node, Clean], Iterator[Move]], clean: Clean
) -> tuple[bool, list[Move]]:
    """Whether the two routes meet, and the whole route."""
    ours, theirs = (_changes(line, way(line, clean)) for line in (first, last))
    mine, yours = [first, *(move.node for move in ours)], [last, *(move.node for move in theirs)]
    for i, j in sorted(product(range(len(mine)), range(len(yours))), key=sum):
        if spelling(mine[i]) == spelling(yours[j]):
            return True, [*ours[:i], *backward(last, theirs[:j])]
    link = _link(mine[-1], yours[-1])
    return link.reason.terms != (), [*ours, link, *backward(last, theirs)]


def _changes(line: Node, moves: Iterator[Move]) -> list[Move]:
    kept: list[Move] = []
    for move in moves:
        if spelling(move.node) != spelling(kept[-1].node if kept else line):
            kept.append(move)
    return kept


def _by_terms(line: Node, clean: Clean) -> Iterator[Move]:
    opened = everywhere(line, lambda part: distributed(part, clean))
    if Counter(map(spelling, terms(opened))) != Counter(map(spelling, terms(line))):
        yield Move(opened, MULTIPLY_OUT)
    yield tidying(opened)._replace(node=everywhere(opened, tidy))


def _by_fractions(line: Node, clean: Clean) -> Iterator[Move]:
    if move := as_one_fraction(line):
        yield move


def _link(first: Node, last: Node) -> Move:
    ours, theirs = (mul(*(b ** -int(p) for b, p in Product.of(n).powers.items() if p <= -1)) for n in (first, last))
    factor = factored(theirs / ours)
    if ONE not in (ours, theirs) and rational(factor) is None and len(Product.of(factor).powers) == 1:
        if denominators(factor):
            return Move(last, Phrase("divide above and below by {}", tidy(1 / factor)))
        return Move(last, Phrase("multiply above and below by {}", factor))
    return Move(last, FRACTION if denominators(first - last) else COLLECT)
