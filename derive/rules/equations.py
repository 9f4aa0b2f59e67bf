"""What may be done to both sides of an equation or an inequality, where u and v are the sides."""

from collections.abc import Callable

from derive.core.functions import Op, exp, log, sqrt
from derive.core.tree import IFF, Node, apply
from derive.rules.rule import Rule, c, u, v


def _both_sides(name: str, operation: Callable[[Node], Node]) -> Rule:
    return Rule(name, apply("==", u, v), apply("==", operation(u), operation(v)), relation=IFF)


REARRANGE = _both_sides("rearrange", lambda side: side)
ADD = _both_sides("add {} to both sides", lambda side: side + c)
SUBTRACT = _both_sides("subtract {} from both sides", lambda side: side - c)
MULTIPLY = _both_sides("multiply by {}", lambda side: c * side)
DIVIDE = _both_sides("divide by {}", lambda side: side / c)
RECIPROCALS = _both_sides("take reciprocals", lambda side: 1 / side)
TAKE_LOGS = _both_sides("take logs", log)
EXPONENTIATE = _both_sides("exponentiate", exp)
SQUARE = _both_sides("square both sides", lambda side: side**2)
TAKE_ROOTS = _both_sides("take square roots", sqrt)
RAISE = _both_sides("raise to the power {}", lambda side: side**c)

FROM_THE_LEFT = _both_sides("multiply by {} on the left", lambda side: apply("matmul", c, side))
FROM_THE_RIGHT = _both_sides("multiply by {} on the right", lambda side: apply("matmul", side, c))
ON_EACH_SIDE = _both_sides("multiply by {} on the left and right", lambda side: apply("matmul", c, side, c))
INVERT = _both_sides("invert both sides", lambda side: apply("inv", side))
TRANSPOSE = _both_sides("transpose both sides", lambda side: apply("transpose", side))


def undoing(function: Op) -> Rule:
    """The checker takes this step backward, by applying `function` to both sides of the new line."""
    return _both_sides("invert {}", function)
