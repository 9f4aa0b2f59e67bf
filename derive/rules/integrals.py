"""Antiderivatives, and the definite integrals that have none. In these patterns x is the variable of integration."""

from functools import partial

from derive.core.functions import absolute, cos, cosh, exp, log, sigmoid, sin, sinh, softplus, sqrt, tan, tanh
from derive.core.tree import INFINITY, ONE, PI, ZERO, Node, apply, symbol
from derive.rules.rule import Rule, c, u, x
from derive.write.blocks import Phrase

a, b = symbol("a"), symbol("b")
_phi, _Phi = partial(apply, "normpdf"), partial(apply, "normcdf")


def integral(body: Node, *ends: Node) -> Node:
    return Node("integral", (body, x, *ends))


def _against_a_bell(function: Node) -> Node:
    return integral(function * exp(-(a * x**2)), -INFINITY, INFINITY)


def _of(body: Node, antiderivative: Node) -> Rule:
    return Rule("integral of {}", integral(body), antiderivative, terms=(Phrase("{}", body),))


POWER_RULE = Rule("power rule", integral(x**c), x ** (c + 1) / (c + 1))
RECIPROCAL = Rule("integral of a reciprocal", integral(1 / x), log(absolute(x)))
ARCTANGENT = _of(1 / (c**2 + x**2), apply("atan", x / c) / c)
ERROR_FUNCTION = Rule("definition of erf", integral(exp(-(c**2 * x**2))), sqrt(PI) / (2 * c) * apply("erf", c * x))

ANTIDERIVATIVES = (
    Rule("integral of an exponential", integral(exp(x)), exp(x)),
    Rule("integral of an exponential", integral(c**x), c**x / log(c)),
    _of(sin(x), -cos(x)),
    _of(cos(x), sin(x)),
    _of(tan(x), -log(absolute(cos(x)))),
    _of(apply("sec", x) ** 2, tan(x)),
    _of(sinh(x), cosh(x)),
    _of(cosh(x), sinh(x)),
    _of(tanh(x), log(cosh(x))),
    _of(apply("sech", x) ** 2, tanh(x)),
    _of(1 / sqrt(1 - x**2), apply("asin", x)),
    _of(apply("relu", x), apply("relu", x) ** 2 / 2),
    _of(_phi(x), _Phi(x)),
    _of(x * _phi(x), -_phi(x)),
    _of(x**2 * _phi(x), _Phi(x) - x * _phi(x)),
    _of(absolute(x), x * absolute(x) / 2),
)

GAUSSIAN = Rule("the Gaussian integral", integral(exp(-(a * (x - b) ** 2)), -INFINITY, INFINITY), sqrt(PI / a), (a,))
GAMMA = Rule(
    "the gamma integral", integral(x ** (a - 1) * exp(-(b * x)), ZERO, INFINITY), apply("gamma", a) / b**a, (a, b)
)
BETA = Rule(
    "the beta integral",
    integral(x ** (a - 1) * (1 - x) ** (b - 1), ZERO, ONE),
    apply("gamma", a) * apply("gamma", b) / apply("gamma", a + b),
    (a, b),
)

_DAMPING = sqrt(PI / a) * exp(-(b**2 / (4 * a)))
SMOOTHED = (
    Rule("the Fourier transform of a Gaussian", _against_a_bell(cos(b * x + c)), _DAMPING * cos(c), (a,)),
    Rule("the Fourier transform of a Gaussian", _against_a_bell(sin(b * x + c)), _DAMPING * sin(c), (a,)),
    Rule(
        "the probit integral", _against_a_bell(_Phi(b * x + c)), sqrt(PI / a) * _Phi(c / sqrt(1 + b**2 / (2 * a))), (a,)
    ),
)
REFLECTION = Rule(
    "symmetry of the normal distribution",
    _Phi(-u),
    1 - _Phi(u),
)

# Tried on an integrand that no other rule fits
REWRITINGS = (
    Rule("definition of the sigmoid", sigmoid(u), exp(u) / (1 + exp(u))),
    Rule("definition of softplus", softplus(u), log(1 + exp(u))),
    Rule("half angle", sin(u) ** 2, (1 - cos(2 * u)) / 2),
    Rule("half angle", cos(u) ** 2, (1 + cos(2 * u)) / 2),
    Rule("Pythagorean identity", tan(u) ** 2, apply("sec", u) ** 2 - 1),
    Rule("hyperbolic identity", tanh(u) ** 2, 1 - apply("sech", u) ** 2),
)
