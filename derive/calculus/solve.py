"""Where an expression is zero."""

from derive.calculus.tidy import tidy
from derive.core.functions import log, op_of, sqrt
from derive.core.scope import Scope
from derive.core.tree import ONE, ZERO, Node, add, apply, mul, rational
from derive.verify.prover import Prover


def solutions(gap: Node, x: Node, scope: Scope) -> list[Node] | None:
    """Values of `x` among which are all the zeros of `gap`, or None where they cannot be listed."""
    found = _undo(gap, x, ZERO)
    if found is None:
        prover = Prover(scope)
        found = prover.roots(gap, x) + [ZERO] * prover.equal(ZERO, gap.replace({x: ZERO}))
        if not found and not prover.holds(apply("!=", gap, 0)):
            return None
    return list(dict.fromkeys(map(tidy, found)))


def _undo(node: Node, x: Node, value: Node) -> list[Node] | None:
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
    solved = [_undo(inner, x, tidy(option)) for option in values]
    return None if None in solved else [root for roots in solved for root in roots or ()]
