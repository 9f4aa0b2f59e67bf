"""The form in which a book would leave a value."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from derive.calculus.algebra import joined_logarithms
from derive.calculus.cost import cost, ink
from derive.calculus.polynomial import expanded, factored
from derive.calculus.product import Product
from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Move, Work, substituted
from derive.core.functions import gamma, log
from derive.core.tree import ONE, ZERO, Node, add, apply, mul, number, rational, symbol, terms
from derive.rules.integrals import REFLECTION
from derive.tasks.search import Search
from derive.verify.certificates import is_infinite
from derive.verify.prover import Verdict
from derive.write.blocks import Phrase

MOST_STEPS = 4
_RECURRENCE = Phrase("{}", apply("==", gamma(symbol("x") + 1), symbol("x") * gamma(symbol("x"))))


def finish(work: Work, search: Search) -> None:
    """In one more line, or in none if the last is only rearranged."""
    if is_infinite(work.line):
        return
    if (reflected := _reflected(work.line)) != work.line and _length(expanded(reflected)) < _length(
        expanded(work.line)
    ):
        work.then(search.simplified(reflected), REFLECTION)
    if (lowered := _lowered(work.line)) != work.line and len(factored(lowered).find("gamma")) < len(
        work.line.find("gamma")
    ):
        work.then(factored(lowered), _RECURRENCE)
    plain = search.simplified(work.line)
    for form in sorted(
        dict.fromkeys(_in_order(search.simplified(form)) for form in _forms(plain, search)), key=_length
    ):
        if form == work.line or _length(form) > _length(work.line):
            return
        is_rearranged = work.steps and ink(form) >= ink(work.line)
        if work.attempt([Move(form, Phrase("simplify"))]):
            if is_rearranged:
                *work.steps, last, step = work.steps
                verdict = step.verdict if last.verdict is Verdict.PROVED else last.verdict
                work.steps.append(replace(last, node=form, verdict=verdict))
            return


def _reflected(line: Node) -> Node:
    return substituted(
        line, {part: REFLECTION.result(found) for part in line.walk() for found in REFLECTION.matches(part)}
    )


def _lowered(line: Node) -> Node:
    """With no whole number added to the argument of a Γ."""
    changes = {}
    for call in line.find("gamma"):
        steps = sum(rational(term) or 0 for term in terms(call.args[0]))
        if steps in range(1, MOST_STEPS + 1) and call.find("name"):
            start = tidy(call.args[0] - steps)
            changes[call] = mul(*(trim(start + k) for k in range(int(steps))), gamma(start))
    return line.replace(changes)


def _length(node: Node) -> int:
    return (
        cost(node)
        + ink(node)
        + sum(term.op == "div" or bool(term.args and term.args[0].op == "div") for term in terms(node))
    )


def _forms(line: Node, search: Search) -> Iterator[Node]:
    yield factored(line)
    by_term = tidy(add(*(min(term, factored(term), key=_length) for term in terms(line))))
    for form in line, by_term, expanded(line):
        yield form
        yield with_common_factor(form)
        for joined in _with_one_logarithm(form, search):
            yield from (joined, with_common_factor(joined))
    yield _inner_logarithms_joined(line)


def _in_order(line: Node) -> Node:
    """A sum of several terms opens with one that is added, and a number that is taken away comes last."""
    if len(terms(line)) < 3:
        return line
    return add(*sorted(line.args, key=lambda term: (term.op == "neg", term.op == "neg" and not term.find("name"))))


def _inner_logarithms_joined(node: Node) -> Node:
    node = node.map(_inner_logarithms_joined) if node.op in ("add", "mul", "neg") else node
    return joined_logarithms(node) if node.op == "add" else node


def _with_one_logarithm(line: Node, search: Search) -> Iterator[Node]:
    """The logarithms that have numbers for coefficients are joined, and what cancels among them is gone."""
    whole, others = Product(), []
    for term in terms(line):
        part = Product.of(term)
        match list(part.powers.items()):
            case [(Node("log", (argument,)), 1)] if (2 * part.coefficient).denominator == 1 and not argument.find(
                "gamma"
            ):
                whole.times(argument, 2 * part.coefficient)
            case _:
                others.append(term)
    if len(others) + 2 > len(terms(line)):
        return
    is_inverted = whole.coefficient.numerator == 1 and all(power < 0 for power in whole.powers.values())
    square = search.simplified(1 / whole.node() if is_inverted else whole.node())
    for scale, argument in (ONE / 2, square), (ONE, _root(square, search)):
        term = ZERO if argument == ONE else tidy(number(-1 if is_inverted else 1) * scale * log(argument))
        yield tidy(add(*others, term) if is_inverted else add(term, *others))


def _root(square: Node, search: Search) -> Node:
    whole = Product.of(square)
    is_square = all(power % 2 == 0 and search.holds(">", base) for base, power in whole.powers.items())
    if not is_square:
        return square ** (ONE / 2)
    root = Product(powers={base: power / 2 for base, power in whole.powers.items()})
    return search.simplified(root.times(number(whole.coefficient), Fraction(1, 2)).node())


def with_common_factor(line: Node) -> Node:
    """a/2 + b/2 as (a + b)/2, with the terms that are added first."""
    sizes = {abs(Product.of(term).coefficient) for term in terms(line)}
    if line.op != "add" or (common := min(sizes)) == 1 or any(size % common for size in sizes):
        return line
    inner = sorted((tidy(term / common) for term in line.args), key=lambda term: term.op == "neg")
    return Product(common).times(add(*inner)).node()
