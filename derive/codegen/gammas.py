"""Products of Γ, B, factorials and binomials, worked out through their logarithms. Γ alone overflows at 172."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any, ClassVar

import sympy as sp
from flint import arb

from derive.calculus.polynomial import expanded
from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy
from derive.codegen.forms import Form, log1p, rewrite
from derive.core.densities import as_density
from derive.core.distributions import written_log_density
from derive.core.functions import FOREIGN, OPS, Op, digamma, exp, log
from derive.core.tree import Node, add, apply

GAMMAS = ("gamma", "factorial", "beta", "binomial")
_lgamma = OPS["loggamma"]

_BETALN = '''\
def _betaln(a, b):
    """log B(a, b). Stirling's series stands for each large log Γ, so that they need not cancel."""

    def rest(x):
        x = {xp}.where(x < 10, 10, x)  # where it is not used, its gradient must still be finite
        r = 1 / (x * x)
        series = 1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * (691 / 360360 - r / 156)))
        return (1 / 12 - r * (1 / 360 - r * series)) / x

    p, q = {xp}.where(a < b, a, b), {xp}.where(a < b, b, a)
    shared = rest(q) - rest(p + q) - (q - 0.5) * {xp}.log1p(p / q)
    one = {lgamma}(p) + shared + p - p * {xp}.log(p + q)
    both = 0.9189385332046728 + shared + rest(p) - p * {xp}.log1p(q / p) - 0.5 * {xp}.log(p)
    neither = {lgamma}(p) + {lgamma}(q) - {lgamma}(p + q)
    return {xp}.where(p >= 10, both, {xp}.where((q >= 10) & (p > 0), one, neither))'''

_DIGAMMA_STEP = '''\
def _digamma_step(x, h):
    """digamma(x + h) - digamma(x): ten steps of the recurrence, then the series, with no difference in either."""
    y = x + 10
    growth = {xp}.log1p(h / y)
    total = growth + h / (y + h) / (2 * y)
    for n, weight in enumerate((1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12), 1):
        total = total - weight * y ** (-2 * n) * {xp}.expm1(-2 * n * growth)
    for k in range(9, -1, -1):
        total = total + h / (x + k + h) / (x + k)
    return {xp}.where((x > 0) & (x + 2 * h > 0), total, {digamma}(x + h) - {digamma}(x))'''


class _Helper(sp.Function):
    """A function that no library has accurately enough. `source` is its code in any of them."""

    source: ClassVar[str]

    def _numpycode(self, printer: Any) -> str:
        named = {"lgamma": sp.loggamma, "digamma": sp.digamma}
        calls = {word: printer.doprint(kind(sp.Symbol("x"), evaluate=False)) for word, kind in named.items()}
        functions = {word: call.partition("(")[0] for word, call in calls.items()}
        printer.helpers.add(self.source.format(xp=printer._module_format(printer._module), **functions))
        return printer.call(f"_{type(self).__name__}", *printer.as_arrays(self.args))

    _jaxcode = _torchcode = _numpycode


class betaln(_Helper):
    source = _BETALN


class digamma_step(_Helper):
    source = _DIGAMMA_STEP


def _true_betaln(a: arb, b: arb) -> arb:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def _true_step(x: arb, h: arb) -> arb:
    return (x + h).digamma() - x.digamma()


def _difference(x: Node, h: Node) -> Node:
    return digamma(x + h) - digamma(x)


def _log_beta(a: Node, b: Node) -> Node:
    return log(apply("beta", a, b))


BETALN = Op("betaln", betaln, 2, arb=_true_betaln, identity=_log_beta)
DIGAMMA_STEP = Op("digamma_step", digamma_step, 2, arb=_true_step, identity=_difference)


def gamma_forms(formula: Node) -> Iterator[Form]:
    if not (formula.find(*GAMMAS, "loggamma", "digamma", FOREIGN)):
        return
    logarithms = [through_logarithms(formula, whole) for whole in (False, True)]
    for form in dict.fromkeys([*logarithms, *(rewrite(each, _paired) for each in logarithms)]):
        if form != formula:
            yield Form(form, "gamma functions that neither cancel nor overflow")


def _paired(node: Node) -> Node | None:
    """ψ(a + h) - ψ(a) as one function, and log Γ(a + h) - log Γ(a) by log B(a, h)."""
    parts = _signed_terms(node) if node.op == "add" else []
    for (first, one), (second, other) in permutations(enumerate(map(Product.of, parts)), 2):
        match [*one.powers.items(), *other.powers.items()]:
            case [(Node("digamma" | "loggamma" as op, (a,)), 1), (Node(same, (b,)), 1)] if same == op:
                step = tidy(expanded(b - a))
                if one.coefficient == -other.coefficient and step.size < b.size and step.op != "neg":
                    gap = DIGAMMA_STEP(a, step) if op == "digamma" else _lgamma(step) - BETALN(a, step)
                    rest = [part for k, part in enumerate(parts) if k not in (first, second)]
                    size = gap if abs(other.coefficient) == 1 else abs(other.coefficient) * gap
                    scaled = size if other.coefficient > 0 else -size
                    return _cancelled([*rest, *_signed_terms(scaled)])
    return None


def _signed_terms(node: Node) -> list[Node]:
    if node.op == "neg":
        return [negated(term) for term in _signed_terms(node.args[0])]
    return [term for arg in node.args for term in _signed_terms(arg)] if node.op == "add" else [node]


def _cancelled(parts: list[Node]) -> Node:
    """The sum, without a log Γ that it both adds and takes away."""
    for part in [part for part in parts if part.op == "loggamma"]:
        if -part in parts:
            parts.remove(part)
            parts.remove(-part)
    return _paired(total := add(*parts)) or total


def through_logarithms(node: Node, whole: bool = False) -> Node:
    """`whole` takes products too, and not just their logarithms."""
    if node.op == "log" and (_has_gamma(node.args[0]) or as_density(node.args[0])):
        return logarithm_of(node.args[0], whole)
    if whole and _has_gamma(node):
        return exp(logarithm_of(node, whole))
    return node.map(lambda arg: through_logarithms(arg, whole))


def _has_gamma(node: Node) -> bool:
    """Whether one of its factors is such a function."""
    if node.op in ("mul", "div", "pow", "sqrt"):
        return any(map(_has_gamma, node.args[: 1 if node.op == "pow" else None]))
    return node.op in GAMMAS or bool(as_density(node) and _has_gamma(node.value.definition(*node.args)))


def logarithm_of(node: Node, whole: bool = False) -> Node:
    """Factor by factor."""
    match node.op, node.args:
        case "mul", args:
            return add(*(logarithm_of(arg, whole) for arg in args))
        case "div", (top, bottom):
            return logarithm_of(top, whole) - logarithm_of(bottom, whole)
        case "pow", (base, power):
            return power * logarithm_of(base, whole)
        case "exp", (u,):
            return u
        case "gamma", (u,):
            return _lgamma(u)
        case "factorial", (u,):
            return _lgamma(u + 1)
        case "beta", args:
            return BETALN(*args)
        case "binomial", (n, k):
            return -log1p(n) - BETALN(n - k + 1, k + 1)
        case _ if density := as_density(node):
            return through_logarithms(written_log_density(density), whole)
    return log(through_logarithms(node, whole))
