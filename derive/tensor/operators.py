"""The derivatives of what looks at many entries at once: a product, a maximum, an inverse, a determinant."""

from collections.abc import Callable
from dataclasses import dataclass

from derive.calculus.product import Product
from derive.calculus.push import Pushed, Pusher
from derive.core.functions import log
from derive.core.tree import BINDERS, ONE, TRUE, ZERO, Node, apply, cases, derivative, free_indices, indices_of, reindex
from derive.tensor.axes import Letters, size_of, with_last
from derive.write.blocks import Phrase

_POSITIVE = ("exp", "sigmoid", "softplus", "cosh")


def logs_of_products(node: Node) -> Node:
    """log Π u as Σ log u"""
    node = node.map(logs_of_products)
    if node.op == "log" and node.args[0].op == "prod":
        body, *rest = node.args[0].args
        return Node("sum", (logs_of_products(log(body)), *rest))
    return node


@dataclass(frozen=True)
class TensorPusher(Pusher):
    letters: Letters
    is_nonzero: Callable[[Node], bool]

    def _raw(self, body: Node, x: Node) -> Pushed:
        match body.op, body.args:
            case "prod", (u, *rest) if self.is_nonzero(body) or not self._can_vanish(u, x):
                return Pushed(Phrase("logarithmic differentiation"), body * Node("sum", (derivative(u, x) / u, *rest)))
            case "prod", (u, k, *ends):
                taken = [k, *free_indices(u), *indices_of(x), *(inner.args[1] for inner in u.find(*BINDERS))]
                j = self.letters.fresh(size_of(k), taken)
                others = body.with_args([cases((u, apply("!=", k, j)), (ONE, TRUE)), k, *ends])
                return Pushed(
                    Phrase("product rule"), Node("sum", (derivative(reindex(u, {k: j}), x) * others, j, *ends))
                )
            case "greatest" | "least", (u, k, *_):
                # Entries that tie share the slope equally.
                (j,) = self._fresh(size_of(k), 1, u, x)
                wins = cases((ONE, apply("==", entry := reindex(u, {k: j}), body)), (ZERO, TRUE))
                slope = apply("sum", wins * derivative(entry, x), j) / apply("sum", wins, j)
                return Pushed(Phrase("derivative of {}", "max" if body.op == "greatest" else "min"), slope)
            case "inverse" | "determinant", (u, *_):
                i, j = indices_of(u)[-2:]
                k, p = self._fresh(size_of(i), 2, u, x)
                change = derivative(with_last(u, k, p), x)
                if body.op == "determinant":
                    term = apply("inverse", with_last(u, p, k)) * change
                    return Pushed(Phrase("Jacobi's formula"), body * apply("sum", apply("sum", term, p), k))
                term = apply("inverse", with_last(u, i, k)) * change * apply("inverse", with_last(u, p, j))
                return Pushed(Phrase("derivative of the inverse"), -apply("sum", apply("sum", term, p), k))
        return super()._raw(body, x)

    def _can_vanish(self, factor: Node, x: Node) -> bool:
        """Whether dividing by `factor` can leave a 0 in a denominator."""
        above = (base for base, power in Product.of(factor).powers.items() if power > 0)
        return any(self.scope.depends(base, x) and base.op not in _POSITIVE for base in above)

    def _fresh(self, size: Node, count: int, *names: Node) -> list[Node]:
        taken = [k for name in names for k in indices_of(name)]
        for _ in range(count):
            taken.append(self.letters.fresh(size, taken))
        return taken[-count:]
