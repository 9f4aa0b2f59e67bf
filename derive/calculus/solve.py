"""Where an expression is zero."""

from derive.calculus.tidy import tidy
from derive.core.functions import log, op_of, sqrt
from derive.core.scope import Scope
from derive.core.tree import ONE, ZERO, Node, add, apply, mul, rational
from derive.verify.prover import Prover


def solutions(gap: Node, x: Node, scope: Scope) -> list[Node]:
    """Values of `x` at which `gap` may be zero. No zero is missed if x can be `isolated`."""
    found = isolated(gap, x)
    if found is None:
        prover = Prover(scope)
        found = prover.roots(gap, x)
        if prover.equal(ZERO, gap.replace({x: ZERO})):
            found.append(ZERO)
    return list(dict.fromkeys(map(tidy, found)))


def isolated(node: Node, x: Node, value: Node = ZERO) -> list[Node] | None:
    """Solve node = value by undoing one operation at a time, where x occurs once.

    Values that are not real, or not roots, are weeded out later.
    """
    if node == x:
        return [value]
    moving = [arg for arg in node.args if arg.has(x)]
    if len(moving) != 1:
        return None
    inner, rest = moving[0], [arg for arg in node.args if not arg.has(x)]
    match node.op:
        case "add":
            values = [value - add(*rest)]
        case "mul":
            values = [value / mul(*rest)]
        case "div":
            values = [value * rest[0] if inner is node.args[0] else rest[0] / value]
        case "pow" if inner is node.args[0]:
            size = sqrt(value) if rational(rest[0]) == 2 else apply("abs", value) ** (ONE / rest[0])
            values = [-size, size]
        case "pow":
            values = [log(value) / log(rest[0])]
        case "neg":
            values = [-value]
        case "abs":
            values = [-value, value]
        case "max" | "min" | "relu":
            values = [value]
        case "sign":
            values = [ZERO]
        case _ if (op := op_of(node)) and op.inverse:
            values = [op.inverse(value)]
        case _:
            return None
    solved = [isolated(inner, x, tidy(option)) for option in values]
    return None if None in solved else [root for roots in solved for root in roots or ()]
