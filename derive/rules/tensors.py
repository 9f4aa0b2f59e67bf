"""Rules for what looks at many entries at once.

u(k) stands for any expression in the index k, and A(i, j) for an entry of any matrix. An index that is only on the
right gets a fresh letter.
"""

from functools import partial

from derive.core.functions import log
from derive.core.tree import ONE, TRUE, ZERO, Node, apply, cases, symbol
from derive.rules.rule import D, Rule

i, j, k, p = map(symbol, "ijkp")
u, A = partial(symbol, "u"), partial(symbol, "A")
Sum, Product, inverse = partial(apply, "sum"), partial(apply, "prod"), partial(apply, "inverse")


def _extreme(op: str, word: str) -> Rule:
    """Entries that tie share the slope equally."""
    best = apply(op, u(k), k)
    wins = cases((ONE, apply("==", u(j), best)), (ZERO, TRUE))
    return Rule("derivative of {}", D(best), Sum(wins * D(u(j)), j) / Sum(wins, j), terms=(word,))


def _det(index: Node) -> Node:
    return apply("determinant", A(index, index), index)


SIFTING = Rule("the Kronecker delta picks one term", Sum(apply("delta", k, j) * u(k), k), u(j))

LOG_OF_PRODUCT = Rule("log of a product", log(Product(u(k), k)), Sum(log(u(k)), k), positive=(u(k),))

# It is shorter than the product rule, and divides by each factor.
LOGARITHMIC = Rule("logarithmic differentiation", D(Product(u(k), k)), Product(u(k), k) * Sum(D(u(k)) / u(k), k))

DERIVATIVES = (
    Rule(
        "product rule",
        D(Product(u(k), k)),
        Sum(D(u(j)) * Product(cases((u(k), apply("!=", k, j)), (ONE, TRUE)), k), j),
        brief="product rule",
    ),
    _extreme("greatest", "max"),
    _extreme("least", "min"),
    Rule("Jacobi's formula", D(_det(i)), _det(i) * Sum(Sum(inverse(A(p, k)) * D(A(k, p)), p), k)),
    Rule(
        "derivative of the inverse",
        D(inverse(A(i, j))),
        -Sum(Sum(inverse(A(i, k)) * D(A(k, p)) * inverse(A(p, j)), p), k),
    ),
)
