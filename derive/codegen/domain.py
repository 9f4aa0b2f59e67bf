"""Where a formula has no real value, and which assumptions code can test."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations

from derive.codegen.forms import record, rewrite
from derive.codegen.walks import inside_out
from derive.core.functions import absolute, sqrt
from derive.core.scope import Scope
from derive.core.tree import TRUE, Node, add, apply, both, branches, conjuncts, free_names, negation, rational, terms

MAX_TESTS = 12
SLACK = Fraction(1, 10**5)  # in an assumed equation, relative to its terms


def either(*conditions: Node) -> Node | None:
    if len(conditions) > 1:
        return Node("or", conditions)
    return conditions[0] if conditions else None


def faults(formula: Node) -> list[Node]:
    """Conditions under each of which `formula` has no real value."""

    @inside_out
    def found(node: Node) -> tuple[Node, ...]:
        if node.op == "cases":
            own: list[Node] = []
            passed: list[Node] = []
            for value, test in branches(node):
                reached = passed if test == TRUE else [*passed, test]
                own += [both(*reached, fault) for fault in found(value)]
                passed.append(negation(test))
            return tuple(own[:MAX_TESTS])
        inner = [fault for arg in node.args for fault in found(arg)]
        return tuple(dict.fromkeys(inner + _outside(node)))[:MAX_TESTS]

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
    if low > -math.inf and not (low <= 0 and _is_nonnegative(u)):
        tests.append(apply("<", u, Fraction(low)))
    return tests


def _is_nonnegative(node: Node) -> bool:
    """Whether it is plain to see."""
    match node.op, node.args:
        case "add" | "mul" | "div", args:
            return all(map(_is_nonnegative, args))
        case "pow", (base, power):
            return rational(power) in (2, 4, 6, 8, -2, -4) or _is_nonnegative(base)
    op = record(node)
    return node.op in ("number", "pi", "abs", "sqrt", "cosh", "relu") or bool(op and op.bounds[0] >= 0)


def assumed(scope: Scope, inputs: tuple[Node, ...]) -> list[Node]:
    """The assumptions on `inputs` that floats can meet exactly, with their boundaries: p = 0 has a limit to give."""
    return [_closed(test) for test in _testable(scope, inputs) if not _is_equation(test)]


def equations(scope: Scope, inputs: tuple[Node, ...]) -> list[Node]:
    """The others, such as p + q = 1, as nearly as float32 data meets them."""

    def nearly(part: Node) -> Node | None:
        if part.op != "==":
            return None
        left, right = part.args
        size = add(*(absolute(term) for side in part.args for term in terms(side)))
        return apply("<=", absolute(left - right), SLACK * size)

    return [rewrite(_closed(test), nearly) for test in _testable(scope, inputs) if _is_equation(test)]


def _testable(scope: Scope, inputs: tuple[Node, ...]) -> Iterator[Node]:
    for condition in scope.conditions:
        for test in map(scope.inline, conjuncts(condition)):
            names = free_names(test)
            if names and set(names) <= set(inputs) and not test.find("sum", "diff", "call", "!="):
                yield test


def _is_equation(test: Node) -> bool:
    """Other than one that gives an input a value, as z = 1 does."""
    return any(
        not any(name.op == "name" and rational(value) is not None for name, value in permutations(part.args))
        for part in test.find("==")
    )


def _closed(test: Node) -> Node:
    if test.op in ("and", "or"):
        return test.map(_closed)
    return Node({"<": "<=", ">": ">="}.get(test.op, test.op), test.args)
