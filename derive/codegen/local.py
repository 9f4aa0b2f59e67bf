"""Rewrites of one operation at a time. They keep the formula's shape, so they cost little at any size."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, partial, reduce
from itertools import product

from derive.calculus.naming import recognised
from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy
from derive.codegen.forms import Form, expm1, log1p, rewrite
from derive.codegen.gammas import gamma_forms
from derive.codegen.identities import COMPLEMENTS, DIFFERENCES, LOGARITHMS
from derive.core.functions import OPS, exp, log, op_of, sqrt
from derive.core.tree import ONE, ZERO, Node, add, apply, free_names, mul, number, rational, terms
from derive.rules.rule import Rule, u, v
from derive.verify.prover import Prover

MAX_RECOGNISED = 60  # nodes


def local_forms(formula: Node) -> Iterator[Form]:
    yield Form(formula, "as given")
    for form in gamma_forms(formula):
        yield from (form, Form(robust(form.node), form.reason))
    for spelling in spellings(formula):
        yield Form(spelling, "named functions")
        yield Form(rewrite(direct(spelling), _short), "functions that do not cancel")
        yield Form(safe := robust(spelling), "functions that neither cancel nor overflow")
        yield Form(rewrite(safe, _halved), "each exponential in two halves, which stay in range")


def spellings(formula: Node) -> list[Node]:
    """As given, and with σ, tanh and the inverse hyperbolic functions by their names."""
    named = rewrite(formula, _inverse_hyperbolic)
    while named.size < MAX_RECOGNISED and (routes := list(recognised(named))):
        named = min((route[-1].node for route in routes), key=lambda node: node.size)
    return list(dict.fromkeys([formula, named]))


def direct(node: Node) -> Node:
    """With each difference that has a function of its own replaced by that function."""
    return rewrite(node, lambda part: _sum(part) if part.op == "add" else _function(part))


def bounded(node: Node) -> Node:
    """With longer ways to work out what could overflow, or magnify the rounding of a constant."""
    return rewrite(node, _bounded)


def robust(node: Node) -> Node:
    """The best that local rewrites can do."""
    return bounded(direct(node))


def applied(rules: Sequence[Rule], node: Node) -> Node | None:
    """By the first rule that fits."""
    for rule in rules:
        for bound in rule.matches(node):
            tidied = {-u: negated(bound[u])}
            if v in bound:
                tidied |= {part: tidy(part.replace(bound)) for part in (u + v, u - v)}
            return rule.result({**bound, **tidied})
    return None


def _one_minus(term: Node) -> Node | None:
    if better := applied(COMPLEMENTS, ONE + negated(term)):
        return better
    match term:
        case Node("pow", (Node("name") as name, power)) if rational(power) == 2:
            return Node("mul", (1 - name, 1 + name))
        case Node("pow", (base, power)) if rational(power) not in (1, 2, 3, 4):
            return -expm1(power * _log(base)) if ONE in terms(base) or not rational(power) else None
    return None


@lru_cache(maxsize=1024)  # the forms of a long formula share most of their sums
def _sum(node: Node) -> Node | None:
    """c - c f(u) = c (1 - f(u)), for a number c"""
    if better := applied(DIFFERENCES, node):
        return better
    parts = list(node.args)
    constants = dict.fromkeys(filter(rational, parts))
    others = [part for part in parts if part.args and part not in constants]
    for constant, other in product(constants, others):
        scale, term = rational(constant) or 1, Product.of(other)
        term.coefficient /= -scale
        if abs(term.coefficient) == 1 and len(term.powers) == 1 and (better := _one_minus(term.node())):
            parts[parts.index(other)] = better if scale == 1 else negated(better) if scale == -1 else constant * better
            parts.remove(constant)
            return add(*parts)
    return None


def _log(argument: Node) -> Node:
    match argument:
        case Node("div", (top, bottom)) if top == ONE:
            return -_log(bottom)
        case Node("add", args) if ONE in args:  # a pattern looks for the 1 in front
            argument = add(ONE, *args[: args.index(ONE)], *args[args.index(ONE) + 1 :])
    return applied(LOGARITHMS, log(argument)) or log(argument)


def _function(node: Node) -> Node | None:
    match node:
        case Node("log", (argument,)):
            return _log(argument)
        case Node("logb", (argument, base)):
            return _log(argument) / log(base)
        case Node("pow", (base, power)) if rational(power) is None and (base.op == "sigmoid" or ONE in terms(base)):
            return exp(power * _log(base))
    return None


def _inverse_hyperbolic(node: Node) -> Node | None:
    if node.op != "log" or not node.find("sqrt", "pow") or node.size > MAX_RECOGNISED:
        return None
    inner = add(*(term for term in terms(node.args[0]) if not term.find("sqrt", "pow")))
    options = [apply("asinh", inner), apply("acosh", inner)] if free_names(inner) else []
    return next((option for option in options if Prover(domain=node).equal(node, option)), None)


def _short(node: Node) -> Node | None:
    return log1p(exp(*node.args)) if node.op == "softplus" else None


def _log_sum(a: Node, b: Node) -> Node:
    """log(e^a + e^b) is b + softplus(a - b), in which b + max(a - b, 0) is max(a, b)."""
    softplus, gap = OPS["softplus"].stable, a if b == ZERO else a - b
    assert softplus
    return softplus(gap).replace({apply("max", gap, 0): apply("max", a, b), gap: gap})


def _bounded(node: Node) -> Node | None:
    match node:
        case _ if (function := op_of(node)) and function.stable and function.definition:
            return function.stable(*node.args)
        case Node("log" | "log1p" as op, (total,)) if all(term.op == "exp" for term in terms(total)):
            exponents = [term.args[0] for term in terms(total)]
            return reduce(_log_sum, [*exponents, ZERO] if op == "log1p" else exponents)
        case Node("sqrt"):
            return hypotenuse(node)
        case Node("pow", (base, power)) if (exact := rational(power)) and exact.denominator != 3:
            # The exponent's own rounding is multiplied by log(base), so split off a head that no float rounds.
            head = Fraction(int(exact * 2**20), 2**20)
            return None if exact == float(exact) else base**head * base ** (exact - head)
    return None


def _halved(node: Node) -> Node | None:
    growth = [arg for arg in node.args if arg.op == "exp"] if node.op == "mul" else []
    if not growth:
        return None
    half = exp(add(*(arg.args[0] for arg in growth)) / 2)
    return mul(half, *(arg for arg in node.args if arg.op != "exp"), half)


def hypotenuse(root: Node) -> Node | None:
    """The root of a sum of squares, with no square that could overflow."""
    sides = list(map(_root, terms(root.args[0])))
    return reduce(partial(apply, "hypot"), filter(None, sides)) if len(sides) > 1 and all(sides) else None


def _root(term: Node) -> Node | None:
    factored = Product.of(term)
    if factored.coefficient <= 0 or any(power % 2 for power in factored.powers.values()):
        return None
    halved = Product(powers={base: power / 2 for base, power in factored.powers.items()})
    return mul(sqrt(number(factored.coefficient)), halved.node())
