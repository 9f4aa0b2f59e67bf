"""How the factors of a term are grouped into arrays."""

from fractions import Fraction
from math import prod

from derive.calculus.polynomial import expanded
from derive.calculus.product import Product
from derive.calculus.sums import separated, with_body
from derive.calculus.tidy import tidy
from derive.codegen.tensors.graph import Axes
from derive.codegen.tensors.prepare import DELICATE, WHOLE, is_indicator, is_switch, weights_of
from derive.core.affine import length
from derive.core.functions import absolute, is_mask, sqrt
from derive.core.tree import (
    LEAVES,
    ONE,
    Node,
    add,
    apply,
    entries,
    free_indices,
    is_index,
    is_symbol,
    mul,
    number,
    size_of,
    terms,
    unsigned,
)

MOST_TERMS = 27  # of a product that is multiplied out


def axes_of(node: Node) -> Axes:
    return tuple(filter(is_index, free_indices(node)))


def by_axes(term: Product) -> list[Node]:
    """The factors in groups that have the same axes, smallest first. Scalars join the smallest."""
    groups: dict[frozenset[Node], Product] = {}
    for base, power in term.powers.items():
        groups.setdefault(frozenset(axes_of(base)), Product()).powers[base] = power
    ordered = [groups[axes] for axes in sorted(groups, key=len)] or [Product()]
    if frozenset() in groups and len(ordered) > 2:
        ordered[1].powers |= ordered.pop(0).powers
    ordered[0].coefficient = term.coefficient
    return [group.node() for group in ordered]


def apart(product: Node) -> list[Node]:
    """The factors by their axes. Those that need a stable form are kept apart from those that just multiply it."""
    rest = Product.of(product)
    delicate = {name for base in rest.powers if _is_delicate(base) for name in entries(base)}
    core = rest.take(lambda base: _is_delicate(base) or base in delicate)
    if entries(rest.node()) and len(axes_of(core.node())) == len(axes_of(product)) and core.powers:
        return [*by_axes(rest), apply("kept", core.node())]
    return by_axes(Product.of(product))


def _is_delicate(node: Node) -> bool:
    return node.op not in WHOLE and (node.op in DELICATE or any(map(_is_delicate, node.args)))


def operands(total: Node) -> list[Node]:
    """Arrays whose product is the term of a sum."""
    term = Product.of(body := total.args[0])
    groups = [body] if weights_of(term) else by_axes(term)
    if masks := list(filter(is_switch, term.powers)):  # a term that is left out may have no value
        groups = [mul(g, *(m for m in masks if set(axes_of(m)) < set(axes_of(g)))) for g in groups]
    elif len(groups) == 1 and sum(map(abs, term.powers.values())) > 1 and not body.find(*DELICATE, "log1p"):
        last = next((base for base in reversed(term.powers) if term.powers[base] >= 1), None)
        groups = [term.copy().times(last, Fraction(-1)).node(), last] if last else groups
    while len(groups) > 2 and (host := next((g for g in groups[1:] if {*axes_of(groups[0])} <= {*axes_of(g)}), None)):
        groups = [groups[0] * host if group == host else group for group in groups[1:]]
    return groups


def of_outer_product(node: Node, axes: Axes) -> list[Node]:
    """Its factors, if `node` has these axes and no factor has them all."""
    term = Product.of(node)
    is_guarded = weights_of(term) or any(map(is_switch, term.powers))
    is_outer = len(axes_of(node)) == len(axes) > 1 and all(len(axes_of(base)) < len(axes) for base in term.powers)
    return by_axes(term) if is_outer and not is_guarded else []


def is_one_hot(node: Node, k: Node) -> bool:
    """Whether `node` is [y = k], for some tensor y."""
    match node.args:
        case (_, Node("==", (label, other)), *_):
            return is_indicator(node) and is_symbol(label) and other == k
    return False


def picked(total: Node, mask: Node) -> Node:
    """Σ_k [y = k] f(u_k) as f(u_y), in which each u_y is a `pick` of a vector `over` k and the label."""
    (label, k), term = mask.args[1].args, Product.of(total.args[0])

    def at_label(node: Node) -> Node:
        if k not in axes_of(node):
            return node
        if node.op in (*LEAVES, "word", "delta", "inverse") or is_mask(node):
            return apply("kept", apply("pick", apply("over", apply("kept", node), k), label))
        return node.map(at_label)

    del term.powers[mask]
    return at_label(term.node())


def _outgrows(part: Node, total: Node) -> bool:
    """Whether `part` has more axes than a matrix, than the sum, and than any array that its term is made from."""
    widest = max(len(axes_of(whole)) for whole in (total, *total.args[0].find(*WHOLE)))
    return len(axes_of(part)) > max(widest, 2)


def is_wide(total: Node) -> bool:
    """Whether the terms of a sum must be worked out one by one, and are too many to hold, as in Σ (x_ik - y_jk)²."""
    return any(_outgrows(base, total) for base in Product.of(total.args[0]).powers)


def weights_and_logarithm(total: Node) -> list[Node] | None:
    """The operands of a matrix product such as Σ_k p_ik log q_jk, where a weight may switch a term off."""
    term = Product.of(total.args[0])
    if not (weights_of(term) and _outgrows(total.args[0], total)):
        return None
    return sorted(by_axes(term), key=lambda group: bool(group.find("log", "logb", "log1p")))


def multiplied_out(total: Node) -> list[Node] | None:
    """A wide sum as matrix products, which are quicker but can cancel; and the sizes of what they add up, roughly."""
    term = Product.of(total.args[0])
    wide = term.take(lambda base: _outgrows(base, total)).powers
    is_polynomial = all(base.op == "add" and power > 0 and power.denominator == 1 for base, power in wide.items())
    if not is_polynomial or prod(len(base.args) ** power for base, power in wide.items()) > MOST_TERMS:
        return None
    factors = [(_centred(base), power) for base, power in wide.items()]
    weights = [apply("kept", group) for group in by_axes(term) if group != ONE]
    body = mul(*weights, *(base ** number(power) for base, power in factors))
    sizes = (add(*(_size(unsigned(part), power) for part in base.args)) for base, power in factors)
    size = mul(*(_size(weight, Fraction(1)) for weight in weights), *sizes)
    if any(power % 2 for power in wide.values()):  # terms of both signs cancel this much in any form
        size = size / sqrt(length(size_of(total.args[1])))
    quick, bound = (tidy(separated(with_body(total, expanded(form)))) for form in (body, size))
    sums = (inner for form in (quick, bound) for inner in form.find("sum") if not total.has(inner))
    return None if any(map(is_wide, sums)) else [quick, *terms(bound)]


def _centred(difference: Node) -> Node:
    """x_ik - y_jk as (x_ik - c_k) - (y_jk - c_k), with c among the y. Far from 0, the parts then cancel no more."""
    match difference.args:
        case (u, Node("neg", (v,))) | (Node("neg", (v,)), u):
            centre = v
            for k in axes_of(v):
                centre = centre if k in axes_of(u) else apply("typical", apply("sum", centre, k))
            return apply("kept", u - centre) - apply("kept", v - centre)
    return difference


def _size(base: Node, power: Fraction) -> Node:
    return (base if power % 2 == 0 else apply("kept", absolute(base))) ** number(power)
