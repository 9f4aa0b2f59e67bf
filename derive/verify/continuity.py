"""What must hold for a formula to be continuous, or smooth, in one variable."""

import math
from collections.abc import Iterator
from fractions import Fraction

from derive.core.functions import SWITCHES, op_of
from derive.core.tree import Node, apply, free_names, rational
from derive.verify.sampling import breakpoints

_ARITHMETIC = ("add", "mul", "neg", "call", "name", "entry")
_SMOOTH_RIGHT_OF = {"gamma": 0, "digamma": 0, "polygamma": 0, "factorial": -1, "harmonic": -1, "beta": 0}
_ENTIRE = ("erfi", "sinc", "fresnelc", "fresnels", "airyai", "airybi", "Shi", "Si")


class Unknown(Exception):
    """No record says where this function is continuous."""


def requirements(node: Node, x: Node, *, smooth: bool = False) -> list[Node]:
    """Conditions that are enough for `node` to be continuous in `x`. An unspecified function is taken to be smooth."""
    return list(dict.fromkeys(_requirements(node, x, smooth)))


def _requirements(node: Node, x: Node, smooth: bool) -> Iterator[Node]:
    if x not in free_names(node):
        return
    op = op_of(node)
    if node.op in SWITCHES and (smooth or node.op in ("cases", "sign")):
        yield from (apply("!=", gap, 0) for gap in breakpoints(node) if gap.has(x))
    elif op and op.definition:
        yield from _requirements(op.definition(*node.args), x, smooth)
        return
    elif node.op == "div":
        yield apply("!=", node.args[1], 0)
    elif node.op == "pow":
        yield from _of_a_power(*node.args)
    elif node.op in _SMOOTH_RIGHT_OF:
        yield from (apply(">", arg, _SMOOTH_RIGHT_OF[node.op]) for arg in node.args if arg.has(x))
    elif op and (not op.is_special or node.op in (*_ENTIRE, "loggamma", "erfinv", "erfcinv")):
        ends = zip("><", op.domain)
        yield from (apply(sign, node.args[-1], Fraction(end)) for sign, end in ends if math.isfinite(end))
    elif node.op not in _ARITHMETIC:
        raise Unknown(op.name if op else node.op)
    for arg in node.args[::2] if node.op == "cases" else node.args:
        yield from _requirements(arg, x, smooth)


def _of_a_power(base: Node, exponent: Node) -> Iterator[Node]:
    power = rational(exponent)
    if power is None or power.denominator > 1:
        yield apply(">", base, 0)
    elif power < 0:
        yield apply("!=", base, 0)
