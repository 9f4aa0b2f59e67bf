"""Where a formula has no real value, and which assumptions code can test."""

import math
from fractions import Fraction

from derive.codegen.forms import record
from derive.codegen.walks import inside_out
from derive.core.functions import absolute, sqrt
from derive.core.scope import Scope
from derive.core.tree import TRUE, Node, apply, both, branches, free_names, negation, rational

MAX_TESTS = 12


def either(*conditions: Node) -> Node | None:
    return Node("or", conditions) if len(conditions) > 1 else conditions[0] if conditions else None


def faults(formula: Node) -> list[Node]:
    """Conditions under each of which `formula` has no real value."""

    @inside_out
    def found(node: Node) -> tuple[Node, ...]:
        own: list[Node] = []
        if node.op == "cases":
            passed: list[Node] = []
            for value, test in branches(node):
                own += [both(*passed, *[test] * (test != TRUE), fault) for fault in found(value)]
                passed.append(negation(test))
            return tuple(own[:MAX_TESTS])
        own = _outside(node)
        return tuple(dict.fromkeys([*(fault for arg in node.args for fault in found(arg)), *own]))[:MAX_TESTS]

    return list(found(formula))


def _outside(node: Node) -> list[Node]:
    """Conditions under which the last operation of `node` has no real value."""
    if node.op == "pow" and (power := rational(node.args[1])) is not None and power.denominator > 1:
        node = sqrt(node.args[0])
    if not (op := record(node)):
        return []
    (low, high), u = op.domain, node.args[0 if node.op == "logb" else -1]
    if -low == high < math.inf:
        return [apply(">", absolute(u), Fraction(high))]
    tests = [apply(">", u, Fraction(high))] if high < math.inf else []
    if low > -math.inf and not (low <= 0 and is_nonnegative(u)):
        tests.append(apply("<", u, Fraction(low)))
    return tests


def undefined(formula: Node) -> Node | None:
    return either(*faults(formula))


def is_nonnegative(node: Node) -> bool:
    """Whether it is plain to see."""
    match node.op, node.args:
        case "add" | "mul" | "div", args:
            return all(map(is_nonnegative, args))
        case "pow", (base, power):
            return rational(power) in (2, 4, 6, 8, -2, -4) or is_nonnegative(base)
    op = record(node)
    return node.op in ("number", "pi", "abs", "sqrt", "cosh", "relu") or bool(op and op.bounds[0] >= 0)


def assumed(scope: Scope, inputs: tuple[Node, ...]) -> list[Node]:
    """The assumptions on `inputs` that floats can meet, with their boundaries: p = 0 has a limit to give."""

    def closed(test: Node) -> Node:
        if test.op in ("and", "or"):
            return test.map(closed)
        return Node({"<": "<=", ">": ">="}.get(test.op, test.op), test.args)

    tests = [scope.inline(part) for test in scope.conditions for part in (test.args if test.op == "and" else [test])]
    return [
        closed(test)
        for test in tests
        if not test.find("sum", "diff", "call", "!=")
        and set(names := free_names(test)) <= set(inputs)
        and names
        and (len(names) == 1 or not test.find("=="))
    ]
