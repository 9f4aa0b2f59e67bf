"""Index notation to matrix notation, by eliminating one index at a time."""

from contextlib import suppress
from fractions import Fraction
from functools import reduce

from derive.calculus.cost import cost
from derive.calculus.polynomial import expanded
from derive.calculus.product import Product
from derive.calculus.sums import each_sum, separated, with_body
from derive.calculus.textbook import SEARCH_EFFORT
from derive.calculus.tidy import tidy, trim
from derive.core.effort import allowance
from derive.core.tree import (
    ONE,
    OPERATORS,
    Node,
    add,
    apply,
    derivative,
    free_indices,
    hadamard,
    indices_of,
    is_index,
    is_symbol,
    mul,
    number,
    reindex,
    size_of,
    tensor_of,
)

Axes = tuple[Node, ...]


class NoMatrixForm(Exception):
    """Some part has more than two indices."""


def matrix_form(line: Node, axes: Axes) -> Node | None:
    """The shortest form found, with one or two `axes` as its rows and columns."""
    if line.find("computed"):
        return None
    forms, found = [line], []
    with allowance(2 * SEARCH_EFFORT):  # multiplying out is exponential in the depth of a network
        if line.find("delta"):
            forms.append(expanded(line))
        forms.append(tidy(each_sum(line, lambda total: separated(with_body(total, expanded(total.args[0]))))))
    with allowance(SEARCH_EFFORT):
        forms.append(tidy(each_sum(line, separated)))
    for form in dict.fromkeys(forms):
        with suppress(NoMatrixForm):
            found.append(_full(form, axes))
    return min(found, key=cost, default=None)


def _axes(node: Node) -> Axes:
    return tuple(filter(is_index, free_indices(node)))


def _transposed(node: Node) -> Node:
    return node if node.op in ("diag", "identity") else node.T


def _ones(axis: Node) -> Node:
    return Node("ones", value=size_of(axis))


def _full(node: Node, axes: Axes) -> Node:
    """`node` with exactly these axes, repeated along those that it lacks."""
    own = tuple(axis for axis in axes if axis in _axes(node))
    if len(axes) > 2:
        raise NoMatrixForm
    if node.op == "neg":
        return -_full(node.args[0], axes)
    if own == axes:
        return _convert(node, axes)
    scale = [] if own or node == ONE else [_convert(node, ())]
    parts = [_convert(node, own) if axis in own else _ones(axis) for axis in axes]
    return mul(*scale, parts[0], *map(_transposed, parts[1:]))


def _convert(node: Node, axes: Axes) -> Node:
    """`axes` are the free indices of `node`, in the order wanted."""
    match node:
        case Node("determinant", (name, _)) if not axes:
            return apply("det", tensor_of(name))
        case Node("inverse", (name,)) if len(indices_of(name)) == len(axes) == 2:
            return tensor_of(name) ** -1 if indices_of(name) == axes else _transposed(tensor_of(name) ** -1)
        case Node("greatest" | "least" as op, (name, k, *_)) if not axes:
            return apply("max" if op == "greatest" else "min", _convert(name, (k,)))
        case Node(op) if op in (*OPERATORS, "index"):
            raise NoMatrixForm
        case Node("name" | "entry") | Node("diff", (Node("name" | "entry"), _)):
            name = node if is_symbol(node) else node.args[1]
            whole = tensor_of(name) if is_symbol(node) else derivative(node.args[0], tensor_of(name))
            if len(set(_axes(node))) != len(indices_of(name)):
                if is_symbol(node) and len(indices_of(name)) == 2:
                    return apply("diag", whole)
                raise NoMatrixForm
            return whole if indices_of(name) == axes else _transposed(whole)
        case Node("mul" | "div" | "neg" | "sum" | "delta"):
            return _product(Product.of(node), axes)
        case Node("sqrt", (Node("sum"),)) if not axes:
            return _product(Product.of(node), axes)
        case Node("pow", (base, power)) if _axes(base):
            return Node("entrywise", (_convert(base, axes), _operand(power, axes)))
    converted = [_operand(arg, axes) for arg in node.args]
    return add(*converted) if node.op == "add" else node.with_args(converted)


def _operand(node: Node, axes: Axes) -> Node:
    """A scalar is understood to go with every entry."""
    return _full(node, axes) if _axes(node) else _convert(node, ())


def _product(term: Product, axes: Axes) -> Node:
    scale, term = Product(term.coefficient, {}, term.decimal), _with_softmax(term, axes)
    groups: dict[Axes, Product] = {}
    for base, power in term.powers.items():
        own = tuple(axis for axis in axes if axis in _axes(base))
        if own:
            groups.setdefault(own, Product()).powers[base] = power
        else:
            factor = _factor(base, ())
            if factor.op == "pow" and factor.args[0].op == "norm":
                factor, power = factor.args[0], 2 * power
            scale.powers[Node("tuple", (factor,)) if factor.op == "mul" else factor] = power  # uᵀv keeps its order
    parts = _two_sided(groups, axes) if len(axes) == 2 else [_entrywise(group, axes) for group in groups.values()]
    size = Product(abs(scale.coefficient), scale.powers, scale.decimal).node()
    size = size.args[0] if size.op == "tuple" and not parts else size
    whole = mul(*[size] * (size != ONE), *parts)
    return -whole if scale.coefficient < 0 else whole


def _with_softmax(term: Product, axes: Axes) -> Product:
    """e^u / Σ e^u along the last axis has a name."""
    for total in [base for base, power in term.powers.items() if base.op == "sum" and power == -1]:
        top = reindex(total.args[0], {total.args[1]: axes[-1]}) if axes else ONE
        if top.op == "exp" and term.powers.get(top) == 1 and axes[-1] not in _axes(total):
            return term.copy().times(total / top).times(apply("softmax", top.args[0]))
    return term


def _two_sided(groups: dict[Axes, Product], axes: Axes) -> list[Node]:
    """u_i M_ij v_j is diag(u) M diag(v); without M it is u vᵀ."""
    middle = groups.get(axes)
    left, right = (_entrywise(groups[(axis,)], (axis,)) if (axis,) in groups else None for axis in axes)
    if middle is None:
        return [left or _ones(axes[0]), _transposed(right or _ones(axes[1]))]
    if [base.op for base in middle.powers] == ["delta"]:
        sides = [side for side in (left, right) if side]
        return [apply("diag", hadamard(*sides)) if sides else Node("identity", value=size_of(axes[0]))]
    return [*_diagonal(left), _entrywise(middle, axes), *_diagonal(right)]


def _diagonal(vector: Node | None) -> list[Node]:
    return [apply("diag", vector)] if vector else []


def _entrywise(group: Product, axes: Axes) -> Node:
    """Factors that all have these axes. A matrix product comes first, as in Wᵀδ ⊙ f′(z)."""
    top: list[Node] = []
    bottom: list[Node] = []
    for base, power in sorted(group.powers.items(), key=lambda item: item[0].op != "sum"):
        part = _factor(base, axes)
        raised = [part] if abs(power) == 1 else [apply("sqrt", part)] if abs(power) == Fraction(1, 2) else None
        (top if power > 0 else bottom).extend(raised or [Node("entrywise", (part, number(abs(power))))])
    return hadamard(*top) / hadamard(*bottom) if bottom else hadamard(*top)


def _factor(base: Node, axes: Axes) -> Node:
    if base.op == "delta":
        return Node("identity", value=size_of(axes[0]))
    return _contraction(base, axes) if base.op == "sum" else _convert(base, axes)


def _contraction(total: Node, axes: Axes) -> Node:
    """Σ_k A_ik v_k B_kj is A diag(v) B."""
    body, k = total.args[:2]
    if not axes and body.op == "sum":
        return _trace(body.args[0], k, body.args[1])
    term = Product.of(body)
    sides = [Product() for _ in range(len(axes) + 1)]
    for base, power in term.powers.items():
        others = [axes.index(axis) for axis in _axes(base) if axis != k]
        if len(others) > 1:
            raise NoMatrixForm
        sides[others[0] if others else -1].powers[base] = power
    sides[-1].coefficient, sides[-1].decimal = term.coefficient, term.decimal
    *outer, weights = (side.node() for side in sides)
    if not axes:
        return _dot(sides[-1], k)
    left = _full(outer[0], (k, axes[0])) if _lies_across(outer[0], k) else None
    left = _transposed(left) if left else _full(outer[0], (axes[0], k))
    if len(axes) == 1:
        return trim(mul(left, _full(weights, (k,))), deep=False)
    return trim(
        mul(left, *_diagonal(_full(weights, (k,)) if weights != ONE else None), _full(outer[1], (k, axes[1]))),
        deep=False,
    )


def _lies_across(node: Node, k: Node) -> bool:
    """Whether one transpose of the whole is shorter than one for each part."""
    names = [name for name in node.find("entry") if k in indices_of(name) and len(indices_of(name)) == 2]
    return bool(names) and indices_of(names[0])[0] == k


def _dot(term: Product, k: Node) -> Node:
    first = next((base for base, power in term.powers.items() if power >= 1 and k in _axes(base)), None)
    rest = term.copy().times(first, Fraction(-1)).node() if first else ONE
    if first and rest == first:
        return Node("norm", (_full(first, (k,)),)) ** 2
    if first and k in _axes(rest):
        return trim(mul(_transposed(_full(first, (k,))), _full(rest, (k,))), deep=False)
    return trim(mul(_transposed(_ones(k)), _full(term.node(), (k,))), deep=False)


def _trace(body: Node, i: Node, j: Node) -> Node:
    return reduce(mul, (_transposed(_ones(i)), _full(body, (i, j)), _ones(j)))
