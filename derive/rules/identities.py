"""Identities and inequalities that a proof may cite, beyond those that tidy a derivative."""

from derive.core.functions import absolute, cos, cosh, exp, log, log_base, sigmoid, sin, sinh, sqrt, tan, tanh
from derive.core.tree import ONE, ZERO, Node, apply
from derive.rules.algebra import TANGENT_OF_LOG, b
from derive.rules.rule import Rule, u, v

UNITS = (Rule("the log of 1 is 0", log(ONE), ZERO), Rule("the exponential of 0 is 1", exp(ZERO), ONE))

EXPONENTIALS = (
    Rule("exp undoes log", exp(log(u)), u, positive=(u,)),
    Rule("exp undoes log", exp(-log(u)), 1 / u, positive=(u,)),
    Rule("exp undoes log", exp(v * log(u)), u**v, positive=(u,)),
    Rule("exponential of a sum", exp(u + v), exp(u) * exp(v)),
    Rule("exponential of a sum", exp(-(u + v)), exp(-u) * exp(-v)),
    Rule("exponential of a sum", exp(b * (u + v)), exp(b * u) * exp(b * v)),
    Rule("power of an exponential", exp(u) ** v, exp(v * u)),
)

POWERS = (
    Rule("exponents add", b ** (u + v), b**u * b**v, positive=(b,)),
    Rule("power of a power", (b**u) ** v, b ** (u * v), positive=(b,)),
    Rule("power of a product", (u * v) ** b, u**b * v**b, positive=(u, v)),
    Rule("power of a quotient", (u / v) ** b, u**b / v**b, positive=(u, v)),
    Rule("a negative exponent", b**-u, 1 / b**u, positive=(b,)),
    Rule("root of a product", sqrt(u * v), sqrt(u) * sqrt(v), positive=(u, v)),
    Rule("root of a square", sqrt(u**2), u, positive=(u,)),
    Rule("root of a square", sqrt(u**2), absolute(u)),
    Rule("change of base", log_base(u, b), log(u) / log(b)),
)

CIRCLE = (
    Rule("definition of tan", tan(u), sin(u) / cos(u)),
    Rule("definition of sinh", sinh(u), (exp(u) - exp(-u)) / 2),
    Rule("definition of cosh", cosh(u), (exp(u) + exp(-u)) / 2),
    Rule("sine of a sum", sin(u + v), sin(u) * cos(v) + cos(u) * sin(v)),
    Rule("cosine of a sum", cos(u + v), cos(u) * cos(v) - sin(u) * sin(v)),
    Rule("double angle", sin(2 * u), 2 * sin(u) * cos(u)),
    Rule("double angle", cos(2 * u), cos(u) ** 2 - sin(u) ** 2),
    Rule("the sine is odd", sin(-u), -sin(u)),
    Rule("the cosine is even", cos(-u), cos(u)),
    Rule("Pythagorean identity", cos(u) ** 2, 1 - sin(u) ** 2),
)

SYMMETRIES = (
    Rule("symmetry of the sigmoid", sigmoid(-u), 1 - sigmoid(u)),
    Rule("tanh is odd", tanh(-u), -tanh(u)),
)

# So that log(1 + e⁻ᵘ) meets log(1 + eᵘ)
POSITIVE_EXPONENT = Rule("common denominator", log(1 + exp(-u)), log((1 + exp(u)) / exp(u)))

TANGENTS = (TANGENT_OF_LOG, Rule("the exponential lies above its tangent", exp(u), 1 + u, relation=">="))


def stated(rule: Rule) -> Node:
    """The rule as a formula."""
    return apply(rule.relation, rule.left, rule.right)
