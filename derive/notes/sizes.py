"""Small values for what a note leaves open: the lengths of its sums, and its free indices."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from flint import arb

from derive.core.tree import ZERO, Node, both, number
from derive.core.values import Point
from derive.notes.reading import Reading, Undecidable
from derive.verify.sampling import SIZES, size_rows

MAX_INDICES = 4
MAX_LENGTH = 14
MAX_WRITTEN_OUT = 4  # a declared length

Places = tuple[tuple[Node, Node], ...]  # the value of each index


@dataclass(frozen=True)
class Sizing:
    reading: Reading
    row: tuple[int, ...]

    @cached_property
    def counts(self) -> dict[Node, int]:
        """The names that say how long a sum or an axis is, each with its value."""
        reading = self.reading
        indices = {total.args[1] for total in reading.sums}.union(reading.free(reading.left, reading.right))
        names = [*reading.counts, *(reading.lengths.values() if reading.sums or reading.ranges else ())]
        distinct = dict.fromkeys(name for name in names if name.op == "name" and name not in indices)
        return {name: self.row[k % len(self.row)] for k, name in enumerate(distinct)}

    def of(self, index: Node) -> int:
        """How many values `index` takes where no bound says so."""
        return self._lengths.get(index, self.row[0])

    @cached_property
    def _lengths(self) -> dict[Hashable, int]:
        """The j of x_j runs as far as the i of x_i does."""
        reading = self.reading
        found = {axis: self.counts[name] for axis, name in reading.lengths.items() if name in self.counts}
        for axis, figure in reading.lengths.items() if not reading.size else ():
            if figure.op == "number" and figure.value <= MAX_WRITTEN_OUT:
                found[axis] = figure.value
        for total in reading.sums:
            for name in (name for end in total.args[3:] for name in end.find("name") if name in self.counts):
                found.setdefault(total.args[1], self.counts[name])
        for axis, index in reading.slots * 3:
            if index in reading.indices and (length := found.get(axis) or found.get(index)):
                found.setdefault(axis, length)
                found.setdefault(index, length)
        return found

    def placements(self) -> Iterator[Places]:
        """Values of the free indices, for each way in which they can coincide."""
        reading = self.reading
        free = reading.free(reading.left, reading.right)
        if len(free) > MAX_INDICES:
            raise Undecidable(f"it has more than {MAX_INDICES} free indices")
        test = both(*(given.node for given in reading.conditions if set(given.node.find("name")) <= set(free)))
        orders = [*test.find("<", ">", "<=", ">=", "number"), *reading.find("<", ">", "<=", ">=")]
        ordered = any(order.op == "number" or set(order.args) & set(free) for order in orders)
        # One row counts from the far end, where a sum that stops short shows.
        backward = self.row is SIZES[1] and not any(ZERO in total.args[2:3] for total in reading.sums)
        for ranks in reversed(list(product(*(range(1, self.of(index) + 1) for index in free)))):
            # Where only equality matters, (2, 1) says nothing that (1, 2) does not.
            is_new = ordered or all(rank <= max(ranks[:k], default=0) + 1 for k, rank in enumerate(ranks))
            values = [self.of(index) + 1 - rank for index, rank in zip(free, ranks)] if backward else ranks
            if is_new and Point(dict(zip(free, map(arb, values)))).holds(test):
                yield tuple(zip(free, map(number, values)))


def each_size(reading: Reading) -> list[Sizing]:
    if reading.size:
        return [Sizing(reading, (reading.size,))]
    rows = size_rows(reading.sums)
    if rows[0][0] > MAX_LENGTH:
        raise Undecidable(f"it would have to be tried with sums of over {MAX_LENGTH} terms")
    return [Sizing(reading, row[:1] if reading.same_range else row) for row in rows]
