"""Which tensor an assumption such as `S symmetric` or `Σ_k ≻ 0` speaks of."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from derive.core.kinds import Kind, Structure
from derive.core.tree import Node, entries, entry_named, indices_of, tensor_of


class Square(NamedTuple):
    """A square matrix, or with more than two axes a stack of them."""

    rank: int
    structure: tuple[Structure, ...]


def structured(kinds: Mapping[Node, Kind], parts: Iterable[Node]) -> dict[Node, Square]:
    """For each tensor in `parts` that has a structure."""
    counts: dict[Node, set[int]] = {}  # of the indices that each tensor is written with
    for name in (name for part in parts for name in entries(part)):
        counts.setdefault(tensor_of(name), set()).add(len(indices_of(name)))
    found = {}
    for name, kind in kinds.items():
        if kind.structure and (named := entry_named(name.value, counts)):
            tensor = named[0]
            rank = 3 if counts[tensor] == {1} else max(2, *counts[tensor])
            found[tensor] = Square(rank, kind.structure)
    return found
