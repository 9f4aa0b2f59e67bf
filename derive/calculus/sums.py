"""Sums are linear."""

from collections.abc import Callable, Iterator

from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy, trim
from derive.calculus.work import substituted
from derive.core.affine import length
from derive.core.tree import Binder, Node, add, free_indices, is_index, mul, size_of, terms, unsigned


def with_body(total: Node, body: Node) -> Node:
    return Node("sum", (body, *total.args[1:]))


def each_sum(line: Node, change: Callable[[Node], Node]) -> Node:
    """`line` with `change` made to every sum, innermost first."""
    changes = {}
    for total in _outermost(line):
        changed = change(with_body(total, each_sum(total.args[0], change)))
        if changed != total:
            changes[total] = changed
    return substituted(line, changes)


def _outermost(node: Node) -> Iterator[Node]:
    if node.op == "sum":
        yield node
    elif node.op != "diff":
        for arg in node.args:
            yield from _outermost(arg)


def each_summand(
    node: Node, varies: Callable[[Node], bool], change: Callable[[Node], Node], into_sums: bool = True
) -> Node:
    """`node` with `change` made to each part that varies, and in which it is linear.

    The same part may stand elsewhere too, and there it stays as it is.
    """
    moving = [place for place, arg in enumerate(node.args) if varies(arg)]
    is_linear = node.op in ("add", "neg", "cases") or (node.op == "mul" and len(moving) == 1)
    is_linear |= moving == [0] and (node.op == "div" or (node.op == "sum" and into_sums))
    if not is_linear:
        return change(node) if varies(node) else node
    places = [place for place in moving if node.op != "cases" or place % 2 == 0]  # not the conditions
    args = (each_summand(arg, varies, change, into_sums) if k in places else arg for k, arg in enumerate(node.args))
    changed = node.with_args(args)
    return node if changed is node else trim(changed, deep=False)


def joined(line: Node) -> Node:
    """Σ a - Σ b as Σ (a - b)"""
    first = unsigned(terms(line)[0])
    if not all(unsigned(term).op == "sum" and unsigned(term).args[1:] == first.args[1:] for term in terms(line)):
        return line
    bodies = [negated(unsigned(term).args[0]) if term.op == "neg" else term.args[0] for term in terms(line)]
    return with_body(first, add(*bodies))


def with_one_index(line: Node) -> Node:
    """Sums that stand side by side, all with the letter of the first."""
    first, *others = _outermost(line)
    index = Binder.of(first).variable
    return line.replace({total: Binder.of(total).renamed(index).node() for total in others})


def separated(total: Node) -> Node:
    """Σ (a - b) as Σ a - Σ b"""
    return add(*(without_constants(with_body(total, term)) for term in terms(total.args[0])))


def without_constants(total: Node) -> Node:
    """What does not depend on the index comes out in front, and a sum of ones is a count."""
    body, index, *bounds = total.args
    counts = not is_index(index)  # a plain letter may stand as a number too
    outside = Product.of(body)
    inside = outside.take(lambda base: index in free_indices(base) or (counts and base.has(index)))
    if inside.powers or not outside.coefficient:
        return outside.times(with_body(total, inside.node())).node()
    count = tidy(bounds[1] - bounds[0] + 1) if bounds else length(size_of(index)) if is_index(index) else None
    return Product.of(mul(count, outside.node())).node() if count else total
