"""Which tensor an assumption such as `S symmetric` or `Σ_k ≻ 0` speaks of."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from derive.core.kinds import Kind, Structure
from derive.core.tree import Node, entries, indices_of, tensor_of


class Square(NamedTuple):
    """A square matrix, or with more than two axes a stack of them."""

    rank: int
    structure: tuple[Structure, ...]


def structured(kinds: Mapping[Node, Kind], parts: Iterable[Node], letters: Collection[str]) -> dict[Node, Square]:
    """For each tensor in `parts` that has a structure. `letters` are those that may index a stack."""
    counts: dict[Node, set[int]] = {}  # of the indices that each tensor is written with
    for name in (name for part in parts for name in entries(part)):
        counts.setdefault(tensor_of(name), set()).add(len(indices_of(name)))
    found = {}
    for name, kind in kinds.items():
        tensor = name if name in counts else _stack_of(name, letters)
        if kind.structure and tensor in counts:
            rank = 3 if counts[tensor] == {1} else max(2, *counts[tensor])
            found[tensor] = Square(rank, kind.structure)
    return found


def _stack_of(name: Node, letters: Collection[str]) -> Node:
    below, above = (tuple(k for k in part if str(k) not in letters) for part in (name.value.below, name.value.above))
    return Node("name", value=replace(name.value, below=below, above=above))
