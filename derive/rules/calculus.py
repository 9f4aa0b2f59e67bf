"""The rules of differentiation. Each pushes a derivative in by one level. The first that matches is used.

No function has a rule here: `rules.functions` asks SymPy for it.
"""

from derive.core.functions import log, log_base, sign, sqrt
from derive.core.tree import Name, Node, apply, number
from derive.rules.densities import DENSITY_SLOPES
from derive.rules.rule import D, Rule, c, u, v


def _f(argument: Node, primes: int = 0) -> Node:
    return Node("call", (argument,), (Name("f"), primes))


CONSTANT_FACTORS = (
    Rule("constant factor", D(-u), -D(u)),
    Rule("constant factor", D(c * u), c * D(u)),
    Rule("constant factor", D(u / c), 1 / c * D(u)),
)
SUM_RULE = Rule("sum rule", D(u + v), D(u) + D(v), brief="sum rule")
CHAIN_RULE = Rule("chain rule", D(_f(u)), _f(u, primes=1) * D(u), brief="chain rule")
CHANGE_OF_BASE = Rule("change of base", D(log_base(u, v)), D(log(u) / log(v)))

# The quotient rule would square the root, and so hide it.
OVER_A_ROOT = (
    Rule("constant factor", D(u / (c * v)), 1 / c * D(u / v)),
    Rule("power rule", D(c / sqrt(v)), -(c * D(v) / (2 * v ** (number(3) / 2))), inner=(v,), brief="power rule"),
    Rule("product rule", D(u / sqrt(v)), D(u) / sqrt(v) - u * D(v) / (2 * v ** (number(3) / 2)), brief="product rule"),
)

DERIVATIVES = (
    Rule("product rule", D(u * v), D(u) * v + u * D(v), brief="product rule"),
    Rule("quotient rule, with a constant numerator", D(c / v), -(c * D(v) / v**2), brief="quotient rule"),
    Rule("quotient rule", D(u / v), (D(u) * v - u * D(v)) / v**2, brief="quotient rule"),
    Rule("power rule", D(u**c), c * u ** (c - 1) * D(u), inner=(u,), brief="power rule"),
    Rule("derivative of an exponential", D(c**u), c**u * log(c) * D(u), inner=(u,)),
    Rule("logarithmic differentiation", D(u**v), u**v * D(v * log(u))),
    Rule("definition of the digamma function", D(log(apply("gamma", u))), apply("digamma", u) * D(u), inner=(u,)),
    Rule("the sign is constant on each side", D(sign(u)), 0 * D(u)),
    *DENSITY_SLOPES,
)
