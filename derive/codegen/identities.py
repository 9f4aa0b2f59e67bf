"""Identities whose right sides keep the digits that their left sides lose in floating point."""

from derive.codegen.forms import erfc, expm1, log1p
from derive.core.functions import cos, cosh, exp, log, sigmoid, sin, sinh, softplus, tanh
from derive.core.tree import apply
from derive.rules.rule import Rule, u, v

COMPLEMENTS = (
    Rule("expm1", 1 - exp(u), -expm1(u)),
    Rule("symmetry of the sigmoid", 1 - sigmoid(u), sigmoid(-u)),
    Rule("erfc", 1 - apply("erf", u), erfc(u)),
    Rule("erfc, reflected", 1 + apply("erf", u), erfc(-u)),
    Rule("tanh by the sigmoid", 1 - tanh(u), 2 * sigmoid(-(2 * u))),
    Rule("tanh by the sigmoid, reflected", 1 + tanh(u), 2 * sigmoid(2 * u)),
    Rule("half-angle sine", 1 - cos(u), 2 * sin(u / 2) ** 2),
    Rule("half-angle cosine", 1 + cos(u), 2 * cos(u / 2) ** 2),
    Rule("half-angle sinh", 1 - cosh(u), -(2 * sinh(u / 2) ** 2)),
    Rule("sech squared", 1 - tanh(u) ** 2, 1 / cosh(u) ** 2),
)

DIFFERENCES = (
    Rule("difference of sines", sin(u) - sin(v), 2 * cos((u + v) / 2) * sin((u - v) / 2)),
    Rule("difference of cosines", cos(u) - cos(v), 2 * -sin((u + v) / 2) * sin((u - v) / 2)),
)

LOGARITHMS = (
    Rule("log of exp", log(exp(u)), u),
    Rule("log of the sigmoid", log(sigmoid(u)), -softplus(-u)),
    Rule("softplus", log(1 + exp(u)), softplus(u)),
    Rule("log1p", log(1 + u), log1p(u)),
)
