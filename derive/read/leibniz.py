"""Fractions that are derivatives. They are first read as ordinary fractions of the letters d, ∂ and δ."""

from derive.core.errors import MAX_ORDER
from derive.core.tree import Node, derivative, factors, mul, rational, symbol
from derive.read.conventions import is_capital
from derive.read.vocabulary import Misuse

PARTIAL = symbol("∂")
MARKERS = (symbol("d"), PARTIAL, symbol("delta"))
OWN_VARIABLE = Node("own variable")  # that of a ∇ without a subscript


def quotient(top: Node, bottom: Node) -> Node:
    """top / bottom, or the derivative that it spells. Without a function on top it is an "operator" node."""
    (marker, order), rest = _power(factors(top)[0]), factors(top)[1:]
    below = factors(bottom)
    variables = [_power(_column(part)) for part in below[1::2]]
    if marker not in MARKERS or len(below) % 2 or set(below[::2]) != {marker}:
        return top / bottom
    if any(variable.op != "name" for variable, _ in variables):
        return top / bottom
    if order != sum(count for _, count in variables):
        raise Misuse("the orders above and below the line of this derivative differ")
    operator = Node("operator", tuple(variable for variable, count in reversed(variables) for _ in range(count)))
    return applied(operator, mul(*rest)) if rest else operator


def applied(operator: Node, body: Node) -> Node:
    for variable in operator.args:
        body = derivative(body, variable)
    return body


def _power(node: Node) -> tuple[Node, int]:
    if node.op == "pow" and (count := rational(node.args[1])) in range(1, MAX_ORDER + 1):
        return node.args[0], int(count or 1)
    return node, 1


def _column(node: Node) -> Node:
    """The ∂xᵀ of a Jacobian or a Hessian only says that x runs along the rows, as it does here anyway."""
    is_row = node.op == "transpose" and node.args[0].op == "name" and not is_capital(node.args[0].value)
    return node.args[0] if is_row else node
