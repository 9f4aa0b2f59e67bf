"""The Kronecker delta: a sum that holds one has a single term."""

from fractions import Fraction

from derive.calculus.product import Product
from derive.calculus.sums import with_body
from derive.calculus.tidy import trim
from derive.core.effort import spend
from derive.core.tree import ONE, ZERO, Node, add, branches, cases, mul
from derive.rules import tensors
from derive.tensor.operators import filled

Terms = dict[tuple[Node, ...], Node]  # a product of deltas: its coefficient


def collapsed(line: Node) -> Node:
    if not any(total.find("delta") for total in line.find("sum")):
        return line
    return _joined(_by_delta(line)) if line.op == "sum" else trim(line.map(collapsed), deep=False)


def set_apart(line: Node) -> Node:
    """Each sum as one sum for each of its deltas, ready to be collapsed."""
    if line.op != "sum" or not line.find("delta"):
        return trim(line.map(set_apart), deep=False) if line.find("sum") else line
    if line.args[0].find("sum") and any(total.find("delta") for total in line.args[0].find("sum")):
        return with_body(line, set_apart(line.args[0]))
    parts = _by_delta(line.args[0])
    if len(parts) == 1:
        return line
    return add(
        *(trim(with_body(line, Product.of(mul(rest, *deltas)).node()), deep=False) for deltas, rest in parts.items())
    )


def _joined(parts: Terms) -> Node:
    return trim(add(*(mul(rest, *deltas) for deltas, rest in parts.items())))


def _by_delta(node: Node) -> Terms:
    """`node` as a combination of deltas. Factors that hold none are left closed."""
    spend(1 + node.size / 10)
    if not node.find("delta"):
        return {(): node}
    found: list[tuple[tuple[Node, ...], Node]] = []
    match node:
        case Node("delta", (i, j)):
            return {() if i == j else (node,): ONE}
        case Node("neg", (inner,)):
            found = [(deltas, -rest) for deltas, rest in _by_delta(inner).items()]
        case Node("add", args):
            found = [item for arg in args for item in _by_delta(arg).items()]
        case Node("mul", (first, *others)):
            found = [(a + b, u * v) for a, u in _by_delta(first).items() for b, v in _by_delta(mul(*others)).items()]
        case Node("div", (top, bottom)) if not bottom.find("delta"):
            found = [(deltas, rest / bottom) for deltas, rest in _by_delta(top).items()]
        case Node("cases"):
            rows = [(_by_delta(value) if value != ZERO else {}, condition) for value, condition in branches(node)]
            keys = dict.fromkeys(deltas for parts, _ in rows for deltas in parts)
            found = [(deltas, _cases([(parts.get(deltas, ZERO), c) for parts, c in rows])) for deltas in keys]
        case Node("sum", (body, _, *_)):
            found = [_summed(node, deltas, rest) for deltas, rest in _by_delta(body).items()]
        case _:
            return {(): node}
    parts: Terms = {}
    for deltas, rest in found:
        parts[deltas] = parts[deltas] + rest if deltas in parts else rest
    return {deltas: trim(rest) for deltas, rest in parts.items()}


def _cases(rows: list[tuple[Node, Node]]) -> Node:
    """A factor of every case stands outside, so that the cases have no more indices than their conditions."""
    values = [Product.of(value) for value, _ in rows]
    first, *others = [value for value in values if value.coefficient]
    common = Product(first.coefficient if not others else Fraction(1), {}, first.decimal)
    common.powers = {
        base: p for base, p in first.powers.items() if all(other.powers.get(base) == p for other in others)
    }
    inner = [value.times(common.node(), Fraction(-1)).node() for value in values]
    return common.node() * cases(*zip(inner, (condition for _, condition in rows)))


def _summed(total: Node, deltas: tuple[Node, ...], rest: Node) -> tuple[tuple[Node, ...], Node]:
    k = total.args[1]
    if not (picker := next((delta for delta in deltas if k in delta.args), None)):
        inside = [delta for delta in deltas if delta.has(k)]  # as δ_{y_i,j} has i
        return tuple(delta for delta in deltas if delta not in inside), with_body(total, trim(mul(rest, *inside)))
    picked = {tensors.j: picker.args[picker.args[0] == k]}
    factors = (rest, *(delta for delta in deltas if delta is not picker))
    rest, *others = (filled(tensors.SIFTING.right, picked, factor, [k]) for factor in factors)
    return tuple(delta for delta in others if delta.args[0] != delta.args[1]), rest
