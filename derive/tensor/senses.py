"""Notation that means one thing of a whole matrix and another of each entry: |A|, exp(A) and f(x)."""

from collections.abc import Iterator

from derive.core.tree import Node

_OF_ENTRIES = ("total", "mean", "norm", "hadamard")  # inside these, everything acts on each entry
_OF_MATRICES = ("exp", "log", "sqrt", "sin", "cos", "sinh", "cosh")  # books define these for a square matrix


def read_bars(node: Node, sense: str | None = None) -> Node:
    """Of a square matrix, |A| is the determinant in log|A| or √(c|A|), and acts on each entry in sum(|A|)."""
    if node.op == "bars":
        inner = (read_bars(node.args[0], "abs" if sense == "abs" else None),)
        return Node("abs", inner) if sense == "abs" else Node("bars", inner, sense or node.value)
    if sense == "abs" or node.op in _OF_ENTRIES:
        sense = "abs"
    elif node.op not in ("mul", "div"):
        sense = "det" if node.op in ("log", "sqrt", "pow") else None
    return node.map(lambda arg: read_bars(arg, sense))


def matrix_functions(node: Node) -> Iterator[Node]:
    """The parts that would be a matrix exponential or the like, if their argument were a square matrix."""
    if node.op in _OF_MATRICES and node.args[0].op != "softmax":
        yield node
    if node.op not in _OF_ENTRIES or node.op == "norm":
        for arg in node.args:
            yield from matrix_functions(arg)
