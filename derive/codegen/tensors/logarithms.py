"""A long product or a determinant leaves the range of floats where its logarithm or its root does not."""

from derive.calculus.product import Product
from derive.core.functions import absolute, exp, log, sign
from derive.core.tree import ONE, ZERO, Node, add, apply, mul, number, rational

LONG = ("prod", "determinant")


def in_logarithms(node: Node) -> Node:
    """`node` with the logarithm or the root of such a product worked from the logarithms of its factors."""
    if not node.find(*LONG) or node.op == "kept":
        return node
    if node.op == "log" and has_long_factor(node.args[0]):
        size, rest = _split(node.args[0])
        return size if rest == ONE else size + log(rest)
    if has_long_root(node):
        size, rest = _split(node)
        return rest * exp(size)
    return node.map(in_logarithms)


def has_long_factor(node: Node) -> bool:
    if node.op in ("pow", "sqrt", "abs"):
        return has_long_factor(node.args[0])
    return node.op in LONG or (node.op in ("mul", "div", "neg") and any(map(has_long_factor, node.args)))


def has_long_root(node: Node) -> bool:
    powers = Product.of(node).powers.items()
    roots = (base for base, power in powers if power.denominator > 1 or base.op == "pow")
    return any(map(has_long_factor, roots))


def _split(node: Node, is_repeated: bool = False) -> tuple[Node, Node]:
    """l and r such that `node` is r e^l. Of a factor that `is_repeated`, r keeps the sign alone."""
    match node.op, node.args:
        case "determinant", _:
            return apply("kept", log(absolute(node))), apply("kept", sign(node))
        case "prod", (body, k, *ends):
            size, rest = _split(body, is_repeated=True)
            return apply("sum", size, k, *ends), rest if rest == ONE else apply("kept", apply("prod", rest, k, *ends))
        case "abs", (u,):
            size, rest = _split(u, is_repeated)
            return size, absolute(rest)
        case "pow", (u, power) if rational(power) is None:
            size, rest = _split(u, is_repeated=True)
            return power * size, rest if rest == ONE else rest**power
        case "exp", (u,):
            return in_logarithms(u), ONE
    term = Product.of(node)
    if node.op != "number" and node not in term.powers:
        factors = [(base, number(power)) for base, power in term.powers.items()]
        factors.append((number(abs(term.coefficient).numerator), ONE))
        factors.append((number(term.coefficient.denominator), -ONE))
        parts = [(*_split(base, is_repeated), power) for base, power in factors if base != ONE]
        rest = mul(*(rest**power for _, rest, power in parts if rest != ONE))
        return add(*(power * size for size, _, power in parts)), -rest if term.coefficient < 0 else rest
    node = node.map(in_logarithms)
    if not is_repeated:
        return ZERO, node
    return (log(node), ONE) if _is_positive(node) else (log(absolute(node)), sign(node))


def _is_positive(node: Node) -> bool:
    match node:
        case Node("add", (one, Node("neg", (Node("sigmoid"),)))):
            return one == ONE
        case Node("add" | "mul" | "div" | "sum", args):
            return all(map(_is_positive, args[:1] if node.op == "sum" else args))
    return node.op in ("number", "pi", "exp", "sigmoid")
