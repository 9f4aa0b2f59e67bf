"""Using what is assumed of a matrix: A_ji is A_ij if it is symmetric, and δ_ij A_ii if it is diagonal."""

from collections.abc import Iterator

from derive.calculus.work import Move, Route
from derive.core.kinds import Structure
from derive.core.tree import BINDERS, Node, apply, indices_of, tensor_of, with_last
from derive.tensor.deltas import collapsed
from derive.tensor.folding import constants_out
from derive.tensor.system import System
from derive.write.blocks import Phrase


def by_structure(line: Node, system: System) -> Iterator[Route]:
    for tensor in line.find("name"):
        kind = system.formula.scope.kind(tensor)
        for structure in filter(kind.has, (Structure.DIAGONAL, Structure.SYMMETRIC)):
            plainer = _as_diagonal(line, tensor) if structure is Structure.DIAGONAL else _upright(line, tensor)
            reason = Phrase("since {}", Phrase("{} is {}", tensor, Phrase(structure)))
            yield [Move(constants_out(collapsed(plainer)), reason)]


def _as_diagonal(node: Node, tensor: Node) -> Node:
    if node.op == "entry" and tensor_of(node) == tensor:
        i, j = indices_of(node)[-2:]
        return node if i == j else apply("delta", i, j) * with_last(node, i, i)
    return node if node.op in ("diff", "inverse", "determinant") else node.map(lambda arg: _as_diagonal(arg, tensor))


def _upright(node: Node, tensor: Node, bound: tuple[Node, ...] = ()) -> Node:
    """A free index comes first, and otherwise that of the outer sum."""
    if node.op == "entry" and tensor_of(node) == tensor:
        pair = sorted(indices_of(node)[-2:], key=lambda k: (bound.index(k) if k in bound else -1, repr(k)))
        return with_last(node, *pair)
    inner = (*bound, node.args[1]) if node.op in BINDERS else bound
    return node if node.op == "diff" else node.map(lambda arg: _upright(arg, tensor, inner))
