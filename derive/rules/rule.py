"""A rule is a pair of patterns. In a pattern u and v stand for anything, and c for what does not depend on x."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from operator import matmul

from derive.core.tree import Node, add, derivative, mul, symbol
from derive.write.blocks import Phrase

u, v, c, x = (symbol(letter) for letter in "uvcx")

Bindings = dict[Node, Node]
Varies = Callable[[Node], bool]
Admits = Callable[[Node, Node], bool]


def D(body: Node) -> Node:
    return derivative(body, x)


@dataclass(frozen=True)
class Rule:
    name: str
    left: Node
    right: Node
    positive: tuple[Node, ...] = ()  # what must be positive for the identity to hold
    relation: str = "=="
    inner: tuple[Node, ...] = ()  # the inner functions, if it is a chain rule
    terms: tuple[str | Phrase, ...] = ()  # for each {} in the name
    brief: str = ""  # what the brief level calls it, if it is one of the main rules

    @property
    def phrase(self) -> Phrase:
        return Phrase(self.name, *self.terms)

    def matches(
        self, node: Node, varies: Varies = lambda node: True, admits: Admits = lambda letter, node: True
    ) -> Iterator[Bindings]:
        """`admits` says whether a letter may stand for a node, as one for a vector may not for a matrix."""
        return _match(self.left, node, {}, varies, admits)

    def result(self, bindings: Bindings) -> Node:
        return self.right.replace(bindings)


def _match(pattern: Node, node: Node, bound: Bindings, varies: Varies, admits: Admits) -> Iterator[Bindings]:
    if pattern.op == "name":
        if bound.get(pattern, node) == node and not (pattern == c and varies(node)) and admits(pattern, node):
            yield {**bound, pattern: node}
    elif pattern.op == "transpose":
        yield from _match(pattern.T, node.T, bound, varies, admits)
    elif pattern.op == node.op and pattern.value == node.value:
        for args in _groupings(pattern, node, varies):
            found = [bound]
            for inner, arg in zip(pattern.args, args):
                found = [longer for shorter in found for longer in _match(inner, arg, shorter, varies, admits)]
            yield from found


def _groupings(pattern: Node, node: Node, varies: Varies) -> Iterator[tuple[Node, ...]]:
    """The ways to see the arguments of `node` as those of `pattern`: a long sum or product is two shorter ones."""
    if node.op == "matmul":
        for cuts in combinations(range(1, len(node.args)), len(pattern.args) - 1):
            yield tuple(reduce(matmul, node.args[start:end]) for start, end in pairwise([0, *cuts, len(node.args)]))
        return
    if node.op not in ("add", "mul") or len(pattern.args) > 2:
        if len(node.args) == len(pattern.args):
            yield node.args
        return
    join = add if node.op == "add" else mul
    if pattern.args[0] == c:
        fixed, moving = [arg for arg in node.args if not varies(arg)], [arg for arg in node.args if varies(arg)]
        if fixed and moving:
            yield join(*fixed), join(*moving)
        return
    yield node.args[0], join(*node.args[1:])
    if len(node.args) == 2:
        yield node.args[::-1]
