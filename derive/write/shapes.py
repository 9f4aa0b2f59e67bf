"""What every notation agrees on: where brackets are needed, and how nested nodes read as one."""

from collections import Counter
from decimal import Decimal

from derive.core.affine import length
from derive.core.alphabet import LETTERS, MARKS, root_of
from derive.core.calls import has_plain_arguments, is_partial, places_of
from derive.core.densities import as_density
from derive.core.functions import Op, op_of
from derive.core.tree import (
    COMPARISONS,
    ONE,
    TRUE,
    ZERO,
    Node,
    is_symbol,
    matrix_of,
    mul,
    name_of,
    number,
    rational,
    tensor_of,
)

LOOSEST, SUM, ENTRYWISE, PRODUCT, POWER, ATOM = range(6)
SERIES = ("sum", "prod", "greatest", "least")  # each reaches to the end of its term
OPEN_ENDED = (*SERIES, "nabla", "limit")

_BINDING = {
    **dict.fromkeys([*COMPARISONS, "and", "or"], LOOSEST),
    **dict.fromkeys(["add", "neg"], SUM),
    **dict.fromkeys(["mul", "div", "diff", "differential", *OPEN_ENDED, "integral", "xlogy", "dot"], PRODUCT),
    **dict.fromkeys(["pow", "transpose", "entrywise", "between"], POWER),
    "hadamard": ENTRYWISE,
    "kron": ENTRYWISE,
}


def binding(node: Node) -> int:
    if is_partial(node):
        return PRODUCT
    return POWER if node.op == "exp" and rational(node.args[0]) != 1 else _BINDING.get(node.op, ATOM)


def function_of(node: Node) -> Op:
    """The record to write a call by. A function of a whole matrix has only a name."""
    return op_of(node) or Op({"trace": "tr", "total": "sum"}.get(node.op, node.op))


def differentiated(node: Node) -> tuple[Node, list[tuple[Node, int]]]:
    """The body of nested derivatives, and each variable with its order."""
    variables: list[tuple[Node, int]] = []
    while node.op == "diff":
        node, variable = node.args
        repeated = variables and variables[-1][0] == variable
        variables.append((variable, variables.pop()[1] + 1 if repeated else 1))
    return node, variables


def partial_parts(call: Node) -> tuple[Node, list[tuple[Node, int]]]:
    """The function of a partial derivative, and each argument or its number with its order."""
    orders = Counter(places_of(call))
    marks = call.args if has_plain_arguments(call) else [number(k + 1) for k in range(len(call.args))]
    return Node("call", call.args, (call.value[0], 0)), [(marks[place], order) for place, order in orders.items()]


def primed(node: Node) -> Node | None:
    """The derivative of a function that was defined as f(x), in the form f′(x)."""
    body, variables = differentiated(node)
    if (
        is_symbol(body)
        and len(variables) == 1
        and name_of(body).parameters == (variables[0][0],)
        and variables[0][1] <= 3
    ):
        return Node("call", name_of(body).parameters, (name_of(body), variables[0][1]))
    return None


def as_indicator(node: Node) -> Node | None:
    """The condition of a factor that is 1 or 0."""
    return node.args[1] if node.op == "cases" and node.args[::2] == (ONE, ZERO) and node.args[3] == TRUE else None


def is_bracket(node: Node) -> bool:
    """Whether a factor is written as 𝟏[condition]."""
    return node.op == "iverson" or as_indicator(node) is not None


def restricted(series: Node) -> tuple[Node, Node]:
    """What stands under the sign, and the body: Σ_j [j ≠ i] u is written as a sum over j ≠ i, and so is a product."""
    body, index, *bounds = series.args
    options: list[tuple[Node | None, Node]] = []
    if series.op == "sum" and body.op == "mul":
        options = [(as_indicator(mask), mul(*(u for u in body.args if u is not mask))) for mask in body.args]
    elif series.op == "prod" and body.op == "cases" and body.args[2:] == (ONE, TRUE):
        options = [(body.args[1], body.args[0])]
    for test, rest in options:
        if test and test.op in (("!=",) if bounds else COMPARISONS) and test.op != "==" and index in test.args:
            mirrored = Node(test.op.translate(str.maketrans("<>", "><")), test.args[::-1])
            return test if test.args[0] == index else mirrored, rest
    return index, body


def plainer(node: Node) -> Node | None:
    """The same in nodes that every notation can write."""
    match node:
        case _ if density := as_density(node):
            return density
        case Node("xlogy", (p, *args)):
            return p * Node("logb" if args[1:] else "log", tuple(args))
        case Node("determinant", (name, _)):
            return Node("det", (matrix_of(name),))
        case Node("computed" | "extended", (written, *_)):
            return written
        case Node("range"):
            return length(node)
        case Node("quotient", (top, bottom)):
            return Node("floor", (top / bottom,))
        case Node("shape", sizes) if any(length(size).op == "add" for size in sizes) and sizes[1:]:
            return node.map(lambda size: Node("tuple", (size,)) if length(size).op == "add" else size)
        case Node("bars", args):
            return Node("abs", args)
        case Node("sqrt", (u,)) if root := deviation(u):
            return root
        case Node("pow", (Node("sqrt", (u,)), power)) if root := deviation(u):
            return root**power
        case Node("pow", (u, power)) if (root := deviation(u)) and (count := rational(power)):
            return root ** (2 * count) if 2 * count != 1 else root
    return None


def deviation(node: Node) -> Node | None:
    """σ, if `node` is the variable σ². Its powers are written as those of σ."""
    root = root_of(name_of(node)) if is_symbol(node) else None
    return Node("name", value=root) if root else None


def repeated(variable: Node, order: int) -> Node:
    """The x² under a second derivative."""
    if order == 1:
        return variable
    return (Node("tuple", (variable,)) if deviation(variable) else variable) ** order


def joint(indices: tuple[Node, ...]) -> str:
    """δ_ij needs no comma, and δ_{k,y} does."""
    return "" if all(k.op == "index" for k in indices) else ","


def is_raised(node: Node) -> bool:
    """Whether it is a symbol with a superscript."""
    return is_symbol(node) and bool(name_of(node).above or deviation(node))


def is_marked(node: Node) -> bool:
    """Whether it is a symbol with a prime or a star."""
    return is_symbol(node) and name_of(node).accent in MARKS


def is_word(node: Node) -> bool:
    """A name of several letters, which needs a sign between it and the next factor."""
    base = tensor_of(node.args[0] if node.op == "pow" else node)
    base = deviation(base) or base
    return (
        base.op == "name" and len(base.value.stem) > 1 and base.value.stem not in LETTERS and not base.value.parameters
    )


def looks_called(before: Node, after: Node) -> bool:
    """Whether `before` followed by the bracket of `after` would read as a function."""
    base = tensor_of(before.args[0] if before.op == "pow" else before)
    bracketed = binding(after.args[0] if after.op == "pow" else after) <= SUM
    return (
        bracketed
        and base.op == "name"
        and base.value.stem in ("f", "g", "sigma", "d", "delta")
        and not base.value.parameters
    )


def as_range(node: Node) -> tuple[Node, str, Node, str, Node] | None:
    """0 < p and p < 1, as 0 < p < 1."""
    match node:
        case Node("and", (Node("<" | "<=" as first, (low, middle)), Node("<" | "<=" as second, (same, high)))) if (
            middle == same
        ):
            return low, first, middle, second, high
    return None


def as_set(node: Node) -> tuple[Node, list[Node]] | None:
    """z = 0 or z = 1, as z ∈ {0, 1}."""
    if node.op == "or" and all(part.op == "==" and part.args[0] == node.args[0].args[0] for part in node.args):
        return node.args[0].args[0], [part.args[1] for part in node.args]
    return None


def digits(node: Node) -> tuple[str, int]:
    """A number's digits and its power of ten, which is 0 unless the number would begin or end in many zeros."""
    value = Decimal(node.value)
    plain = f"{value:f}"
    if plain.startswith("0.0000") or (plain.endswith("0" * 7) and "." not in plain):
        mantissa, _, power = f"{value:e}".partition("e")
        return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa), int(power)
    return plain, 0
