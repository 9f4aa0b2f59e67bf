"""Reading a gradient off a differential: ⟨G, A dW B⟩ is ⟨Aᵀ G Bᵀ, dW⟩, as the trace is cyclic."""

from derive.calculus.sums import with_body
from derive.core.tree import ONE, ZERO, Node, add, apply
from derive.tensor.algebra import filled, identity
from derive.vector.normal import Algebra, is_entrywise
from derive.vector.push import NoRule, coefficients, operands


def gradient_in(differential: Node, change: Node, algebra: Algebra) -> Node:
    """The G for which the scalar `differential` is ⟨G, change⟩."""
    shape = algebra.shape

    def pulled(weight: Node, node: Node) -> Node:
        """The G for which ⟨weight, node⟩ is ⟨G, change⟩."""
        if shape(weight).rank > shape(node).rank:
            weight = apply("total", weight)
        weight = algebra.shaped(algebra(weight), shape(node))
        if node == change or weight == ZERO:
            return weight
        match node.op, node.args:
            case "matmul", factors:
                place = next(k for k, factor in enumerate(factors) if factor.has(change))
                left, right = algebra.turned(factors[:place]), algebra.turned(factors[place + 1 :])
                return pulled(algebra.product(*left, weight, *right), factors[place])
            case "transpose", (u,):
                return pulled(weight.T, u)
            case "trace", (u,):
                return pulled(weight * identity(shape(u).rows), u)
            case "total", (u,):
                return pulled(weight * filled(shape(u)), u)
            case "diag", (u,):
                return pulled(apply("diagonal", weight), u)
            case "diagonal", (u,):
                return pulled(apply("diag", weight), u)
            case "sum", (u, k, *_) if k not in weight.find("index"):
                return with_body(node, pulled(weight, u))
            case "sum", (u, *_) if not shape(u).rank:
                return weight * with_body(node, pulled(ONE, u))
        if not is_entrywise(node):
            raise NoRule
        factors_of = coefficients(node, [part for part in operands(node) if part.has(change)])
        return add(*(pulled(weight * factor, part) for part, factor in factors_of.items()))

    return algebra(pulled(ONE, differential)) if differential.has(change) else ZERO
