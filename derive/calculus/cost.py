"""How long a formula looks."""

from functools import lru_cache

from derive.core.tree import Node, factors, is_symbol, tensor_of, terms, unsigned


@lru_cache(maxsize=4096)
def cost(node: Node) -> int:
    """The number of operations. A minus sign between terms is the same operation as a plus.

    A fraction inside a fraction counts extra.
    """
    if node.op == "add":
        signs = len(node.args) if all(term.op == "neg" for term in node.args) else len(node.args) - 1
        return signs + sum(cost(unsigned(term)) for term in node.args)
    if is_symbol(node):
        return 1 if tensor_of(node).value.parameters else 0
    if not node.args:
        return 0
    own = len(node.args) - 1 if node.op in ("mul", "cases") else 1
    if node.op == "div" and any(map(_holds_fraction, node.args)):
        own += 2
    return own + sum(map(cost, node.args))


def _holds_fraction(node: Node) -> bool:
    parts = [term for factor in factors(node) for term in terms(factor)]
    return any(part.op == "div" or (part is not node and _is_scaled_sum(part)) for part in parts)


def _is_scaled_sum(term: Node) -> bool:
    """(a/b) Σ u, which is a fraction that has been written apart."""
    own = factors(unsigned(term))
    return own[0].op == "div" and own[-1].op == "sum"


@lru_cache(maxsize=4096)
def ink(node: Node) -> int:
    """The number of names, functions and numbers other than 1. Rearranging a line leaves it alone."""
    if is_symbol(node):
        return 1
    inner = sum(map(ink, node.args))
    if node.op == "add":  # a 1 counts where it is a term
        return inner + sum(term.value == 1 or (term.op == "neg" and term.args[0].value == 1) for term in node.args)
    return inner if node.op in ("mul", "div", "neg", "pow") or node.value == 1 else inner + 1
