"""The Kronecker delta: a sum that holds one has a single term."""

from fractions import Fraction

from derive.calculus.product import Product
from derive.calculus.sums import with_body
from derive.calculus.tidy import trim
from derive.core.affine import Affine, as_affine, placed
from derive.core.brackets import within, without_needless
from derive.core.effort import spend
from derive.core.tree import ONE, ZERO, Node, add, branches, cases, free_indices, mul, size_of
from derive.rules import tensors
from derive.tensor.operators import filled

Terms = dict[tuple[Node, ...], Node]  # a product of deltas: its coefficient


def collapsed(line: Node) -> Node:
    if not any(total.find("delta") for total in line.find("sum")):
        return line
    if line.find("computed"):
        return trim(without_needless(_sifted_sums(line)))
    return _joined(_by_delta(line)) if line.op == "sum" else trim(line.map(collapsed), deep=False)


def _sifted_sums(line: Node) -> Node:
    """A delta such as δ_{2i+2k,a} fixes neither index, and its sum stays as it is."""
    if line.op != "sum":
        return trim(line.map(_sifted_sums), deep=False) if line.find("sum") else line
    bound = {total.args[1] for total in line.find("sum")}
    is_fixed = any(_solution(delta, k) for delta in line.find("delta") for k in bound)
    return _joined(_by_delta(line)) if is_fixed else line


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
    if not (picker := next((delta for delta in deltas if _solution(delta, k)), None)):
        inside = [delta for delta in deltas if delta.has(k)]  # as δ_{y_i,j} has i
        outside = tuple(delta for delta in deltas if delta not in inside)
        return outside, with_body(total, trim(mul(rest, *inside))) if inside else _swapped(total, rest)
    picked = {tensors.j: _solution(picker, k) or k}
    factors = (rest, *(delta for delta in deltas if delta is not picker))
    rest, *others = (filled(tensors.SIFTING.right, picked, factor, [k]) for factor in factors)
    if picked[tensors.j].op == "computed":  # that term may not be one of the sum's
        rest = rest * within(Affine.of(picked[tensors.j]), size_of(k))
    return tuple(delta for delta in others if delta.args[0] != delta.args[1]), rest


def _solution(delta: Node, k: Node) -> Node | None:
    """The one value of `k` at which `delta` is 1. It may be a label."""
    if all(side.op != "computed" for side in delta.args):
        return delta.args[delta.args[0] == k] if k in delta.args else None
    gap = as_affine(delta.args[0] - delta.args[1])
    return placed(value, size_of(k)) if gap and (value := gap.solved(k)) else None


def _swapped(total: Node, body: Node) -> Node:
    """The sum of `body`. It is taken first if a delta in an inner sum fixes its index, as δ_{i+2k,a} does i."""
    term = Product.of(body) if body.find("computed") else Product()
    for inner in (base for base, power in term.powers.items() if base.op == "sum" and power == 1):
        if any(_solution(delta, total.args[1]) for delta in inner.find("delta")):
            rest = term.times(inner, Fraction(-1)).node()
            if inner.args[1] not in free_indices(rest):
                return with_body(inner, _joined(_by_delta(with_body(total, rest * inner.args[0]))))
            break
    return with_body(total, body)
