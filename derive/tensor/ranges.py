"""The range of every index and axis, where indices are computed.

An axis with no range of its own covers just what is read along it. An index with none takes every value at which it
reads within the axes that it stands on.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from derive.core.affine import Affine, ends_of, quotient, span
from derive.core.brackets import Facts, extreme, follows
from derive.core.errors import DeriveError
from derive.core.tree import BINDERS, Node, indices_of, is_index, size_of, tensor_of
from derive.tensor.axes import Sizes, spelled
from derive.tensor.counting import Counting
from derive.write.plain import Speller

Ends = tuple[Affine, Affine]


def kernel_of(place: Node, body: Node) -> Node | None:
    """The k of x_{i+k}: of several indices in one place, the one that is summed innermost in `body`."""
    own = Affine.of(place).indices
    bound = [part.args[1] for part in body.find(*BINDERS) if part.args[1] in own]
    return bound[-1] if bound and own[1:] else None


@dataclass(frozen=True)
class Read:
    """One index of one entry, in the definition with this `body`."""

    element: Node
    axis: int
    size: Node  # of the axis
    facts: Facts
    body: Node

    @property
    def place(self) -> Node:
        return indices_of(self.element)[self.axis]

    @property
    def kernel(self) -> Node | None:
        return kernel_of(self.place, self.body)


@dataclass(frozen=True)
class Time:
    """The axis along which a recurrence goes. `initial` has the places of its initial values."""

    size: Node
    is_backward: bool
    initial: Sequence[Affine]

    @property
    def start(self) -> Affine | None:
        """The first step that is worked out."""
        if not self.initial:
            return None
        nearest = _outermost(self.initial, -1 if self.is_backward else 1, "the initial values are too far apart")
        return nearest + (-1 if self.is_backward else 1)


class Ranges:
    """`padded` tensors may be read beyond their ends by a kernel. `new_size` names a size, after a letter if any."""

    def __init__(
        self,
        sizes: Sizes,
        reads: Sequence[Read],
        times: Sequence[Time],
        padded: Iterable[Node],
        counting: Counting,
        new_size: Callable[[str | None], Node],
    ) -> None:
        self.sizes, self.times, self.padded, self.new_size = sizes, times, set(padded), new_size
        self.reads = [
            read for read in reads if not is_index(read.place) or sizes(size_of(read.place)) != sizes(read.size)
        ]
        self.origin, self.is_guessed = counting.first, counting.origin is None

    def solve(self) -> None:
        while self._cover(partly=False) or self._fit(is_plain=True) or self._fit() or self._cover() or self._invent():
            pass

    def _is_known(self, size: Node) -> bool:
        return self.sizes(size).op != "unknown"

    def _open(self, read: Read) -> list[Node]:
        """The indices that have no range yet."""
        return [k for k in Affine.of(read.place).indices if not self._is_known(size_of(k))]

    def _time(self, size: Node) -> Time | None:
        return next((time for time in self.times if self.sizes(time.size) == self.sizes(size)), None)

    def _settle(self, size: Node, first: Affine, last: Affine, sources: Iterable[Node] = ()) -> bool:
        """`sources` are the sizes that it was worked out from."""
        time = self._time(size)
        if time and time.start:
            first, last = (first, time.start) if time.is_backward else (time.start, last)
        self.sizes.match(size, found := span(first, last), "")
        sources = list(map(self.sizes, sources))
        if (time and time.start) or (sources and self.sizes.stated.issuperset(sources)):
            self.sizes.stated.add(found)
        return True

    def _ends(self, read: Read) -> Ends | None:
        """The lowest and the highest place that is read. A bracket around the entry may say what they are."""
        value, found = Affine.of(self.sizes.resolved(read.place)), []
        facts = [] if is_index(read.place) else [Affine.of(self.sizes.resolved(fact.node())) for fact in read.facts]
        for side in -1, 1:
            limits = (limit for fact in facts if not (limit := value + fact * side).indices)
            found.append(next(limits, None) or (None if self._open(read) else _extreme(value, side, read)))
        return (found[0], found[1]) if found[0] and found[1] else None

    # Axes

    def _cover(self, partly: bool = True) -> bool:
        """Give an axis the range of what is read along it. If `partly`, some of that may not be known yet."""
        for size in dict.fromkeys(self.sizes(read.size) for read in self.reads if not self._is_known(read.size)):
            reads = [read for read in self.reads if self.sizes(read.size) == size]
            known = {read: ends for read in reads if (ends := self._ends(read))}
            if time := self._time(size):
                if self._cover_time(time, known):
                    return True
            elif any(Affine.of(read.place).indices for read in known) and (partly or len(known) == len(reads)):
                if any(read.facts and self._open(read) for read in known):
                    self.padded.add(tensor_of(reads[0].element))
                sources = (size_of(k) for read in known for k in Affine.of(read.place).indices)
                return self._settle(size, self._limit(known, -1), self._limit(known, 1), sources)
        return False

    def _cover_time(self, time: Time, known: Mapping[Read, Ends]) -> bool:
        """A recurrence runs from its initial value to the last step that is used."""
        side = -1 if time.is_backward else 1
        whole = {read: ends for read, ends in known.items() if is_index(read.place)}
        ahead = {
            read: ends
            for read, ends in known.items()
            if not (time.start and follows((time.start - ends[side > 0]) * side - 1))
        }
        if not ahead:
            return False
        far = self._limit(whole or ahead, side)
        if time.start or whole:
            near = time.start or self._limit(whole, -side)
        elif time.is_backward:
            raise DeriveError("a recurrence that runs backward needs its last value, as in G_{T+1} = 0")
        else:
            near = Affine.of(1)
        sources = (size_of(read.place) for read in whole)
        first, last = (near, far)[::side]
        return self._settle(time.size, first, last, sources)

    def _limit(self, known: Mapping[Read, Ends], side: int) -> Affine:
        """An entry that is picked may widen the range. If that cannot be told, it is taken to lie inside."""
        ranging = {read: ends[side > 0] for read, ends in known.items() if Affine.of(read.place).indices}
        picked = [ends[0] for read, ends in known.items() if read not in ranging]
        (read, limit), *others = (ranging or {read: ends[0] for read, ends in known.items()}).items()
        for other, end in others:
            sizes = (spelled(span(*known[each])) for each in (read, other))
            limit = _outermost([limit, end], side, _clash(other, *sizes))
        return reduce(lambda a, b: b if ((b - a).constant or 0) * side > 0 else a, picked, limit)

    # Indices

    def _fit(self, is_plain: bool = False) -> bool:
        """Give an index the values at which it reads within its axes. One that stands alone says most."""
        ready = [read for read in self.reads if self._is_known(read.size) and len(self._open(read)) == 1]
        for size in dict.fromkeys(self.sizes(size_of(self._open(read)[0])) for read in ready):
            reads = [read for read in ready if self.sizes(size_of(self._open(read)[0])) == size]
            plain = [read for read in reads if is_index(read.place)]
            if is_plain and not plain:
                continue
            reads = [read for read in reads if not (plain and read.kernel)]
            (_, (first, last)), *others = ((read, self._fitted(read)) for read in reads)
            for other, (low, high) in others:
                clash = _clash(other, spelled(self.sizes(other.size)), spelled(span(first, last)))
                if len(plain) == len(reads) and (low, high) != (first, last) and not self.times:
                    raise DeriveError(clash)
                first, last = _outermost([first, low], 1, clash), _outermost([last, high], -1, clash)
            return self._settle(size, first, last, (read.size for read in reads))
        return False

    def _fitted(self, read: Read) -> Ends:
        (k,) = (self.sizes.resolved(k) for k in self._open(read))
        value, (first, last) = Affine.of(self.sizes.resolved(read.place)), self._readable(read)
        if value.coefficient(k).constant == -1:
            value, first, last = -value, -last, -first
        stride, low, high = value.coefficient(k), *(_extreme(value.at(k, 0), side, read) for side in (-1, 1))
        if not follows(stride):
            raise DeriveError(f"{Speller()(read.element)} runs backward in strides; give its sum bounds")
        if not (read.kernel and tensor_of(read.element) in self.padded and k != read.kernel):
            return -quotient(low - first, stride), quotient(last - high, stride)
        padding = first - stride * self.origin - low  # the same again follows the last entry
        if follows(-padding):
            padding = Affine.of(0)
        elif self.is_guessed and value.offset.constant:
            raise DeriveError(
                f"{Speller()(read.element)} is padded only if its indices count from 0; give the sum bounds"
            )
        return Affine.of(self.origin), quotient(last + padding - high, stride)

    def _readable(self, read: Read) -> Ends:
        """A recurrence that starts with s_1 or ends with G_T has that step too. One from h_0 or G_{T+1} has not."""
        first, last = ends_of(self.sizes(read.size))
        time = self._time(read.size)
        for place in time.initial if time else ():
            if time and time.is_backward and place.terms.get((), 0) <= 0:
                last = _outermost([last, place], 1, "")
            elif time and not time.is_backward and follows(place - self.origin):
                first = _outermost([first, place], -1, "")
        return first, last

    # Sizes that nothing names

    def _invent(self) -> bool:
        """Name one size: that of a kernel, of an axis that is stepped along, of a recurrence, or of an index."""
        for read in self.reads:
            if (k := read.kernel) and not self._is_known(size_of(k)):
                return self._named(size_of(k), self.origin, k.value.stem)
        for read in self.reads:
            if not self._is_known(read.size) and self._open(read) and self._name_axis(read):
                return True
        if time := next((time for time in self.times if not self._is_known(time.size)), None):
            if time.is_backward and time.start:
                return self._settle(time.size, Affine.of(self.origin), time.start)
            return self._settle(time.size, Affine.of(1), Affine.of(self.new_size("t")))
        for read in reversed(self.reads):
            for k in self._open(read):
                return self._named(size_of(k), self.origin, k.value.stem)
        return any(self._named(read.size, self.origin, None) for read in self.reads if not self._is_known(read.size))

    def _name_axis(self, read: Read) -> bool:
        value, k = Affine.of(self.sizes.resolved(read.place)), self.sizes.resolved(self._open(read)[0])
        if read.kernel and value.offset.constant is None:  # the p of x_{i+k-p} would change nothing otherwise
            self.padded.update(tensor_of(other.element) for other in self.reads)
            return self._named(read.size, self.origin, None)
        if value.coefficient(k).constant in (1, -1):
            return not (is_index(read.place) or read.kernel or self.times) and self._named(read.size, self.origin, None)
        alike = (other for other in self.reads if other.size == read.size and self._open(other) == self._open(read))
        starts = [
            _extreme(Affine.of(self.sizes.resolved(other.place)).at(k, self.origin), -1, other) for other in alike
        ]
        return self._named(read.size, _outermost(starts, -1, f"give the shape of {tensor_of(read.element)}"), None)

    def _named(self, size: Node, first: Affine | int, letter: str | None) -> bool:
        return self._settle(size, Affine.of(first), Affine.of(first) + self.new_size(letter) - 1)


def _extreme(value: Affine, side: int, read: Read) -> Affine:
    if not (found := extreme(value, side)):
        raise DeriveError(f"in {Speller()(read.element)}, a stride may have either sign; give it a name of its own")
    return found


def _outermost(values: Sequence[Affine], side: int, clash: str) -> Affine:
    """The greatest, or for a `side` of -1 the least."""
    for value in values:
        if all(follows((value - other) * side) for other in values):
            return value
    raise DeriveError(clash)


def _clash(read: Read, size: str, other: str) -> str:
    where = f"axis {read.axis + 1} of {tensor_of(read.element).value}"
    return f"{where} has size {size}, but its index {Speller()(read.place)} runs to {other}"
