"""Ways through a formula that need no deep recursion. Written out, a chain of definitions is hundreds deep."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import TypeVar

from derive.core.tree import Node

SHALLOW = 60  # nodes

T = TypeVar("T")


def inside_out(visit: Callable[[Node], T]) -> Callable[[Node], T]:
    """`visit`, cached. It first meets the parts of a large formula from the smallest up, so it never recurses far."""
    known: dict[Node, T] = {}

    def cached(node: Node) -> T:
        if node not in known:
            for part in in_order([node], known) if node.size > SHALLOW else [node]:
                known[part] = visit(part)
        return known[node]

    return cached


def in_order(roots: Iterable[Node], known: Container[Node] = ()) -> Iterator[Node]:
    """Each distinct node that is not `known` already, after its arguments."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen and node not in known:
            seen.add(node)
            stack += [(node, True), *((arg, False) for arg in reversed(node.args))]
