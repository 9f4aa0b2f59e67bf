"""Splitting a logarithm before it is differentiated, in one line."""

from collections.abc import Callable, Iterator
from fractions import Fraction

from derive.calculus.cost import ink
from derive.calculus.product import Product
from derive.calculus.sums import each_summand, with_body
from derive.calculus.tidy import negated, plain_condition, tidy, trim
from derive.calculus.work import Move, Work, substituted
from derive.core.functions import SWITCHES
from derive.core.scope import Scope
from derive.core.tree import BINDERS, ONE, Node, add, apply, both, derivative, mul, rational, terms
from derive.rules.algebra import LOGARITHMS
from derive.rules.rule import Rule
from derive.rules.tensors import LOG_OF_PRODUCT
from derive.verify.prover import Prover
from derive.write.blocks import Phrase, listed

MOST_CONDITIONS = 4

Test = Callable[[Node], bool]


def split_logarithms(work: Work) -> None:
    """A factor that may be negative is taken as positive, and the line says so.

    The slope of log |u| is that of log u, so the result holds for the other sign too.
    """
    body, x = work.line.args

    def varies(node: Node) -> bool:
        return work.scope.depends(node, x)

    def may_be_positive(node: Node) -> bool:
        return work.prover.positive(node) or not (node.find(*SWITCHES) or work.prover.positive(-node))

    for is_allowed in may_be_positive, work.prover.positive:
        apart, rules = taken_apart(body, varies, is_allowed, work.prover.positive)
        if not rules:
            return
        new = (part.args[0] for part in apart.find("log", "logb") if not body.has(part))
        unsure = [u for u in new if not (_is_square(u) or work.prover.positive(u))]
        given = as_conditions(list(dict.fromkeys(u.args[0] if u.op == "gamma" else u for u in unsure)))
        reason = listed(list(dict.fromkeys(rule.phrase for rule in rules)))
        reason = Phrase("{}, for {}", reason, listed(given)) if given else reason
        move = Move(derivative(apart, x), reason, rules=rules, given=given)
        if len(given) <= MOST_CONDITIONS and work.attempt([move]):
            return


def taken_apart(body: Node, varies: Test, is_allowed: Test, is_positive: Test) -> tuple[Node, tuple[Rule, ...]]:
    """`body` with each logarithm that is a term taken apart, and the rules that did it."""
    used: dict[Rule, None] = {}

    def apart(part: Node) -> Node:
        if part.op in ("log", "logb"):
            for rule, result in _rewritings(part, is_positive if _is_square(part.args[0]) else is_allowed):
                used[rule] = None
                return _collected(each_summand(result, varies, apart))
        return part

    found = each_summand(body, varies, apart)
    undone = {part: part.args[0].args[0] for part in found.find("log") if part.args[0].op == "exp" and used}
    return add(*_signed_terms(substituted(found, undone))), tuple(used)


def _rewritings(logarithm: Node, is_allowed: Test) -> Iterator[tuple[Rule, Node]]:
    argument, *base = logarithm.args
    if argument.op == "prod" and is_allowed(argument.args[0]):
        yield LOG_OF_PRODUCT, with_body(argument, logarithm.with_args([argument.args[0], *base]))
    for rule in LOGARITHMS:
        for bindings in rule.matches(logarithm):
            if all(is_allowed(need.replace(bindings)) for need in rule.positive):
                yield rule, trim(rule.result(bindings))


def _is_square(node: Node) -> bool:
    """An even power, which is there to let its base have either sign."""
    return node.op == "pow" and (power := rational(node.args[1])) is not None and power % 2 == 0


def _collected(node: Node) -> Node:
    """a log u + b log u as (a + b) log u"""
    weights: dict[Node, list[Node]] = {}
    for term in terms(node):
        parts = Product.of(term)
        logarithm = next((base for base, power in parts.powers.items() if base.op == "log" and power == 1), term)
        weights.setdefault(logarithm, []).append(parts.times(logarithm, Fraction(-1)).node())
    if len(weights) == len(terms(node)):
        return add(*(inner for term in terms(node) for inner in _signed_terms(term)))
    return trim(add(*(mul(tidy(add(*own)), logarithm) for logarithm, own in weights.items())))


def _signed_terms(term: Node) -> list[Node]:
    """-(a + b) as -a and -b"""
    return list(map(negated, terms(term.args[0]))) if term.op == "neg" else [term]


def as_conditions(positive: list[Node]) -> tuple[Node, ...]:
    """θ > 0 and 1 - θ > 0 are 0 < θ < 1."""
    found = []
    for u in sorted(positive, key=ink):
        if ONE - u in positive:
            found.append(both(apply("<", 0, u), apply("<", u, 1)))
        elif not any(u == ONE - other for other in positive):
            found.append(plain_condition(apply(">", u, 0)))
    return tuple(
        condition
        for place, condition in enumerate(found)
        if condition.find(*BINDERS) or not Prover(Scope({}, tuple(found[place + 1 :]))).holds(condition)
    )
