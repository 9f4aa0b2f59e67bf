"""Sums that have a closed form. In these patterns k is the index, n the last of it, and r a ratio."""

from derive.core.functions import exp, log
from derive.core.tree import INFINITY, ONE, ZERO, Node, apply, symbol
from derive.rules.rule import Rule

k, n, r = (symbol(letter) for letter in "knr")


def total(body: Node, first: Node, last: Node) -> Node:
    return Node("sum", (body, k, first, last))


POWER_SUMS = (
    Rule("arithmetic series", total(k, ONE, n), n * (n + 1) / 2),
    Rule("sum of squares", total(k**2, ONE, n), n * (n + 1) * (2 * n + 1) / 6),
    Rule("sum of cubes", total(k**3, ONE, n), n**2 * (n + 1) ** 2 / 4),
)
GEOMETRIC = Rule("geometric sum", total(r**k, ZERO, n - 1), (1 - r**n) / (1 - r))
BINOMIAL = Rule("binomial theorem", total(apply("binomial", n, k) * r**k, ZERO, n), (1 + r) ** n)
EXPONENTIAL = Rule("exponential series", total(r**k / apply("factorial", k), ZERO, INFINITY), exp(r))

# These converge where -1 < r < 1.
POWER_SERIES = (
    Rule("geometric series", total(r**k, ZERO, INFINITY), 1 / (1 - r)),
    Rule("derivative of the geometric series", total(k * r**k, ZERO, INFINITY), r / (1 - r) ** 2),
    Rule("second derivative of the geometric series", total(k**2 * r**k, ZERO, INFINITY), r * (1 + r) / (1 - r) ** 3),
    Rule("logarithmic series", total(r**k / k, ONE, INFINITY), -log(1 - r)),
)
