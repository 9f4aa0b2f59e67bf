"""Identities of logarithms, exponentials and the named functions."""

from collections.abc import Callable

from derive.core.functions import (
    absolute,
    cos,
    cosh,
    exp,
    gamma,
    log,
    log_base,
    sigmoid,
    sin,
    sinh,
    softplus,
    sqrt,
    tan,
    tanh,
)
from derive.core.tree import ONE, Node, apply, symbol
from derive.rules.densities import LOG_DENSITIES
from derive.rules.rule import Rule, u, v

b = symbol("b")  # a base


def _logarithms(log: Callable[[Node], Node]) -> tuple[Rule, ...]:
    return (
        Rule("log of a reciprocal", log(1 / v), -log(v)),
        Rule("log of a quotient", log(u / v), log(u) - log(v), positive=(v,)),
        Rule("log of a product", log(u * v), log(u) + log(v), positive=(u,)),
        Rule("log of a power", log(u**v), v * log(u), positive=(u,)),
        Rule("log of a power", log(sqrt(u)), ONE / 2 * log(u)),
    )


LOG_OF_EXP = Rule("log undoes exp", log(exp(u)), u)
LOG_OF_BETA = Rule(
    "definition of the beta function",
    log(apply("beta", u, v)),
    log(gamma(u)) + log(gamma(v)) - log(gamma(u + v)),
    positive=(u, v),
)
LOGARITHMS = (
    LOG_OF_EXP,
    LOG_OF_BETA,
    *LOG_DENSITIES,
    *_logarithms(log),
    *_logarithms(lambda argument: log_base(argument, b)),
)

TANGENT_OF_LOG = Rule("the logarithm lies below its tangent", log(u), u - 1, relation="<=")

ROOT_OF_SQUARE = Rule("root of a square", sqrt(u**2), absolute(u))
SOFTPLUS = Rule("definition of softplus", log(1 + exp(u)), softplus(u))
REFLECTION = Rule("symmetry of the sigmoid", sigmoid(-u), 1 - sigmoid(u))

DEFINITIONS = (
    Rule("definition of the sigmoid", sigmoid(u), 1 / (1 + exp(-u))),
    Rule("definition of softplus", softplus(u), log(1 + exp(u))),
    Rule("definition of tanh", tanh(u), (exp(u) - exp(-u)) / (exp(u) + exp(-u))),
)

# Tried on a finished derivative, and kept where they shorten it
IDENTITIES = (
    REFLECTION,
    Rule("the logit undoes the sigmoid", log(sigmoid(u) / (1 - sigmoid(u))), u),
    Rule("the logit undoes the sigmoid", log((1 - sigmoid(u)) / sigmoid(u)), -u),
    Rule("double angle", sin(u), sin(2 * u) / (2 * cos(u))),
    Rule("double angle", cos(u) ** 2, cos(2 * u) + sin(u) ** 2),
    Rule("definition of tanh", sinh(u), tanh(u) * cosh(u)),
    Rule("definition of tan", sin(u), tan(u) * cos(u)),
    Rule("definition of tan", tan(u), sin(u) / cos(u)),
    Rule("Pythagorean identity", cos(u) ** 2, 1 - sin(u) ** 2),
    Rule("Pythagorean identity", sin(u) ** 2, 1 - cos(u) ** 2),
    Rule("hyperbolic identity", cosh(u) ** 2, 1 + sinh(u) ** 2),
    Rule("hyperbolic identity", sinh(u) ** 2, cosh(u) ** 2 - 1),
)
