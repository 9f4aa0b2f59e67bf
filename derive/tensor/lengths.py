"""Numbers for the sizes of a formula, at which its lines are sampled."""

import math
from collections.abc import Mapping, Sequence

from derive.core.affine import Affine, length
from derive.core.brackets import bounds_of
from derive.core.errors import DeriveError
from derive.core.tree import Node, size_of
from derive.tensor.system import System

MOST_ENTRIES, MOST_STEPS = 150, 200  # of one tensor, where there is a choice; and of the search


class Lengths(dict[Node, int]):
    """The value of each named size. Any other size is worked out from those."""

    def __missing__(self, size: Node) -> int:
        if size.op == "name":
            raise KeyError(size)
        return Affine.of(length(size)).value(self)


def drawn(system: System, cycle: Sequence[int]) -> Lengths:
    """Sizes from `cycle` in turn. Computed indices may need larger ones, for every range to have a few values."""
    found = Lengths(
        {size: size.value if size.op == "number" else cycle[k % len(cycle)] for k, size in enumerate(system.sizes)}
    )
    if not system.is_computed:
        return found
    for most in max(cycle), 3, 2:
        small = {size: value if size.op == "number" else min(value, most) for size, value in found.items()}
        lengths = _grown(small, _demands(system), step=1 + (cycle[0] % 2 if most > 2 else 0))
        if all(math.prod(lengths[size] for size in shape) <= MOST_ENTRIES for shape in system.shapes.values()):
            break
    return lengths


def _demands(system: System) -> list[Affine]:
    """What must not be negative: two values in each range, and room for each entry that is picked."""
    parts = [part for pair in system.definitions.values() for node in pair for part in node.walk()]
    ranges = {size_of(part) for part in parts if part.op in ("index", "computed")}
    demands = [Affine.of(length(size)) - 2 for size in ranges]
    for pick in (part for part in parts if part.op == "computed" and not part.find("index")):
        demands += bounds_of(Affine.of(pick), size_of(pick))
    return [demand for demand in demands if demand.constant is None]


def _grown(sizes: Mapping[Node, int], demands: Sequence[Affine], step: int) -> Lengths:
    found = Lengths(sizes)
    for _ in range(MOST_STEPS):
        if not (unmet := sorted((demand for demand in demands if demand.value(found) < 0), key=repr)):
            return found
        names = unmet[0].node().find("name")
        found[max(names, key=lambda name: unmet[0].value({**found, name: found[name] + 64}))] += step
    raise DeriveError("no sizes were found at which every sum has terms and every entry lies within its tensor")
