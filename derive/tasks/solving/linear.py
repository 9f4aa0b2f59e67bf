"""A line as a sum of terms in the unknown, and the coefficient that they add up to."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from derive.calculus.product import Product
from derive.calculus.sums import with_body, without_constants
from derive.calculus.tidy import negated, trim
from derive.core.effort import spend
from derive.core.tree import ONE, ZERO, Node, add, chain_of, free_indices, matmul, mul, rational, tensor_of, terms
from derive.tasks.solving.spaces import Space
from derive.tensor.algebra import identity

MAX_TERMS, MAX_POWER = 64, 4


@dataclass(frozen=True)
class Terms:
    """Terms in the `unknowns`. What holds none of them stays as it is."""

    space: Space
    unknowns: tuple[Node, ...]

    def is_moving(self, node: Node) -> bool:
        return any(node.has(tensor_of(x)) for x in self.unknowns)

    def __call__(self, node: Node) -> list[Node]:
        """Multiplied out, with each sum split and all that can be taken out of it."""
        spend(node.size)
        algebra = self.space.algebra
        if not self.is_moving(node):
            return [node] if node != ZERO else []
        match node.op, node.args:
            case "add", args:
                return [term for arg in args for term in self(arg)]
            case "neg", (inner,):
                return list(map(negated, self(inner)))
            case "transpose", (inner,):
                return list(map(algebra.transposed, self(inner)))
            case "div", (top, bottom):
                return [algebra(term / bottom) for term in self(top)]
            case "pow", (Node("add") as base, power) if rational(power) in range(2, MAX_POWER + 1):
                return self(Node("mul", (base,) * power.value))
            case "mul" | "matmul", args:
                choices = list(map(self, args))
                if len(picks := list(product(*choices[:8]))) <= MAX_TERMS and len(choices) <= 8:
                    return [self.space.tidy(Node(node.op, pick)) for pick in picks]
            case "sum", (body, *_):
                return [self._pulled_out(with_body(node, term)) for term in self(body)]
        return [node]

    def _pulled_out(self, total: Node) -> Node:
        """Factors that do not depend on the index come out, at either end of a product of matrices too."""
        algebra, k = self.space.algebra, total.args[1]
        scale, array = algebra.split(total.args[0])
        moving = [(base, power) for base, power in Product.of(scale).powers.items() if self.is_moving(base)]
        if array == ONE and len(moving) == 1 and moving[0][0].op == "matmul" and moving[0][1] == 1:  # Σ wᵀx is wᵀ Σ x
            scale, array = Product.of(scale / moving[0][0]).node(), moving[0][0]
        if array.op != "matmul" or k not in free_indices(array):
            return algebra(without_constants(total))
        places = [place for place, factor in enumerate(array.args) if k in free_indices(factor)]
        first, last = places[0], places[-1] + 1
        inner = without_constants(with_body(total, algebra(scale * matmul(*array.args[first:last]))))
        return algebra.product(*array.args[:first], inner, *array.args[last:])

    def coefficient(self, parts: list[Node], kernel: Node) -> Node | None:
        """The number or the matrix A for which the terms add up to A times `kernel`."""
        each = [self._coefficient(term, kernel) for term in parts]
        found = [own for own in each if own]
        if len(found) < len(each):
            return None
        if any(self.space.shape(own).rank for own in found):
            unit = identity(self.space.shape(kernel).rows)
            matrices = [own for own in found if self.space.shape(own).rank]
            found = [*matrices, *(own * unit for own in found if own not in matrices)]
        return self.space.tidy(add(*found))

    def _coefficient(self, term: Node, kernel: Node) -> Node | None:
        algebra, factors = self.space.algebra, Product.of(term)
        moving = [base for base in factors.powers if self.is_moving(base)]
        if len(moving) != 1 or factors.powers[base := moving[0]] != 1:
            return None
        scale, array = algebra.split(factors.times(base, Fraction(-1)).node())
        if base == kernel:
            return scale if array == ONE else None
        if base.op == "sum" and array == ONE:
            own = self._coefficient(base.args[0], kernel)
            return own and trim(mul(scale, self._pulled_out(with_body(base, own))))
        chain = list(chain_of(base))
        if base.op == "matmul" and not self.space.shape(base).rank and chain[-1] != kernel:
            chain = algebra.turned(chain)  # wᵀx is xᵀw
        if chain[-1] != kernel or any(map(self.is_moving, chain[:-1])):
            return None
        if array != ONE and self.space.shape(base).rank:
            return None
        return algebra(scale * algebra.product(array, *chain[:-1]))

    def apart(self, relation: Node) -> tuple[list[Node], list[Node]]:
        """The terms of an equation that hold an unknown, as on the left, and the others, as on the right."""
        left, right = relation.args
        parts = [term for term in (*terms(left), *map(negated, terms(right))) if term != ZERO]
        return list(filter(self.is_moving, parts)), [negated(term) for term in parts if not self.is_moving(term)]
