"""Computed indices in a form that arrays can follow: windows on whole arrays, and sums that land where they belong.

After this, an entry beyond the ends of its tensor is 0. That takes the place of most brackets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

from derive.calculus.product import Product
from derive.calculus.sums import with_body
from derive.calculus.tidy import trim
from derive.codegen.tensors.graph import Axes
from derive.codegen.tensors.terms import axes_of
from derive.core.affine import Affine, ends_of, length, placed, span
from derive.core.brackets import by_place, extreme, facts_of, follows, is_bracket, within, without_needless
from derive.core.functions import is_mask
from derive.core.tree import (
    COMPARISONS,
    ONE,
    TRUE,
    ZERO,
    Binder,
    Node,
    apply,
    cases,
    entries,
    entry,
    index,
    indices_of,
    is_index,
    mul,
    number,
    reindex,
    size_of,
    summed,
    symbol,
)
from derive.tensor.folding import pattern
from derive.tensor.system import System


@dataclass(frozen=True)
class Scatter:
    """Each term is added to the entry at `places`, which are made of some of its indices."""

    term: Node
    places: Sequence[Node]
    others: Axes


@dataclass(frozen=True)
class Band:
    """What brackets say of one computed value, which has no constant."""

    value: Affine
    first: Affine
    last: Affine
    brackets: tuple[Node, ...]


class Lowering:
    """It may give names to arrays of its own, `parts`."""

    def __init__(self, system: System) -> None:
        self.kernels = system.kernels
        self.parts: dict[Node, tuple[Axes, Node] | Scatter] = {}
        self._names: dict[Node, Node] = {}
        self._count = count()

    def __call__(self, body: Node) -> Node:
        apart = reindex(body, {}, lambda k, _: self._index(size_of(k)))  # no sum hides the index of another
        return self._lowered(_spelled_out(apart))

    def _lowered(self, node: Node) -> Node:
        if node.op == "entry" or not node.find("index"):
            return node
        if node.op == "sum":
            return self._sum(node)
        if node.op in ("mul", "div") and any(map(is_bracket, (term := Product.of(node)).powers)):
            return self._lifted(term).node()
        if node.op == "mul" and _is_spread(node):  # the 1/4 of mean pooling is best taken before that
            return self._sum(with_body(node.args[1], node.args[0] * node.args[1].args[0]))
        if node.op == "mul" and (test := next(filter(is_test, node.args), None)):  # as the [x = y] of max pooling
            rest = mul(*(factor for factor in node.args if factor is not test))
            return cases((self._lowered(rest), test.args[1]), (ZERO, TRUE))
        return node.map(self._lowered)

    def _index(self, size: Node) -> Node:
        return index(f"@{next(self._count)}", size)

    def _named(self, body: Node, axes: Axes) -> Node:
        key = pattern(apply("tuple", *axes, body))
        if key not in self._names:
            self.parts[self._names.setdefault(key, symbol("@", next(self._count)))] = axes, body
        return self._names[key]

    # Sums

    def _sum(self, total: Node) -> Node:
        bound, term = self._flattened(total)
        if not any(base.find("computed") or is_bracket(base) for base in term.powers):
            return total.map(self._lowered)
        for band in list(_bands(term)):
            bound, term = self._narrowed(band, bound, term) or self._by_kernel(band, bound, term) or (bound, term)
        deltas = _scattering(term, bound)
        for delta, (place, a) in deltas.items():
            term = _moved(term.times(delta, Fraction(-1)), {a: place})
        kept = [k for place, _ in deltas.values() for k in place.find("index")]
        inner = self._contraction(self._lifted(term), [k for k in bound if k not in kept])
        inner = self._lowered(inner) if deltas and len(kept) == len(bound) and inner.op == "mul" else inner
        if not deltas:
            return inner
        others = tuple(k for k in axes_of(inner) if k not in kept)
        self.parts[name := symbol("@", next(self._count))] = Scatter(
            inner, [place for place, _ in deltas.values()], others
        )
        return entry(name, (*others, *(a for _, a in deltas.values())))

    def _flattened(self, total: Node) -> tuple[list[Node], Product]:
        """The indices and the term of a sum, with the sums inside it that have computed indices."""
        bound, term = [total.args[1]], Product.of(total.args[0])
        while inner := next((base for base, power in term.powers.items() if power == 1 and _slides(base)), None):
            bound.append(self._index(size_of(inner.args[1])))
            term = term.times(inner, Fraction(-1)).times(Binder.of(inner).at(bound[-1]))
        return bound, term

    def _contraction(self, term: Product, bound: Sequence[Node]) -> Node:
        outside = term.take(lambda base: set(axes_of(base)).isdisjoint(bound))
        outside.coefficient = term.coefficient
        return outside.times(summed(Product(powers=term.powers).node(), bound)).node()

    def _narrowed(self, band: Band, bound: list[Node], term: Product) -> tuple[list[Node], Product] | None:
        """Σ_t [t > 1] is a sum from 2."""
        if (k := band.value.node()) not in bound or not _is_inside(band, size_of(k)):
            return None
        own = self._index(span(0, band.last - band.first))
        term = _moved(_without(term, band.brackets), {k: placed(band.first + own, size_of(k))})
        return [own if other == k else other for other in bound], term

    def _by_kernel(self, band: Band, bound: list[Node], term: Product) -> tuple[list[Node], Product] | None:
        """Σ_i g_i w_{a-i} has few terms that count for each a, and those are best found by the kernel's own index."""
        count = (band.last - band.first + 1).node()
        size = next((size for size in self.kernels if length(size) == count), None)
        inner, free = ([k for k in band.value.indices if (k in bound) == side] for side in (True, False))
        if not size or len(inner) != 1 or len(free) != 1 or {*map(size_of, inner + free)} & {*self.kernels}:
            return None
        (i,), (a,), k = inner, free, self._index(size)
        gap, rest = band.value - band.first - k + ends_of(size)[0], _without(term, band.brackets)
        # Windows would hold each channel that is summed over, of which there are usually more than of the others.
        has_channels = any(all(own not in place.walk() for place in term.node().find("computed")) for own in bound)
        if (value := gap.solved(i)) and not (has_channels and gap.solved(a)):
            term = _moved(rest, {i: placed(value, size_of(i))}).times(within(value, size_of(i)))
            return [k if other == i else other for other in bound], term
        if value := gap.solved(a):
            return [*bound, k], rest.times(apply("delta", placed(value, size_of(a)), a))
        return None

    # Products

    def _lifted(self, term: Product) -> Product:
        """Factors such as g_{a-k} f(z_{a-k}) are worked out once, along the range that their brackets give."""
        found = {self._index(span(0, band.last - band.first)): band for band in _bands(term, unguarded=True)}
        brackets = [bracket for band in found.values() for bracket in band.brackets]
        inside, rest = Product(), Product()
        for base, power in _without(term, brackets).powers.items():
            moved = _along(base, found)
            is_lifted = moved != base and not any(
                k in axes_of(moved) for own in found.values() for k in own.value.indices
            )
            (inside if is_lifted else rest).times(moved if is_lifted else base, power)
        is_safe = all(base.op == "entry" and power > 0 for base, power in rest.powers.items() if base.find("computed"))
        if not found or not is_safe or not set(found) <= set(axes := axes_of(body := inside.node())):
            return Product(term.coefficient).times(
                mul(*(self._lowered(b) ** number(p) for b, p in term.powers.items()))
            )
        scale = abs(term.coefficient) if body.op != "entry" else Fraction(1)  # it takes no pass of its own there
        body = inside.times(number(scale)).node()
        stored = max(map(indices_of, entries(body)), key=len, default=())  # as the largest tensor lies in memory
        axes = tuple(dict.fromkeys([*(k for place in stored for k in place.find("index") if k in axes), *axes]))
        places = (placed(found[k].value - found[k].first, size_of(k)) if k in found else k for k in axes)
        lowered = mul(*(self._lowered(base) ** number(power) for base, power in rest.powers.items()))
        return (
            Product(term.coefficient / scale)
            .times(lowered)
            .times(entry(self._named(self._lowered(body), axes), places))
        )


def is_test(node: Node) -> bool:
    """Whether `node` is 1 where values compare in some way, and else 0."""
    return node.op == "cases" and node.args[::2] == (ONE, ZERO) and node.args[1].op in COMPARISONS and not is_mask(node)


def _spelled_out(node: Node) -> Node:
    if not node.find("extended"):
        return node
    return by_place(node) if node.op == "extended" else trim(node.map(_spelled_out), deep=False)


def _slides(node: Node) -> bool:
    return node.op == "sum" and bool(node.find("computed") or any(map(is_bracket, node.find("cases"))))


def _is_spread(product: Node) -> bool:
    """Whether it is a number times a sum in which only brackets have the free indices."""
    scale, total = product.args[:2]
    if product.args[2:] or axes_of(scale) or not _slides(total):
        return False
    tested = {k for bracket in filter(is_bracket, total.find("cases")) for k in axes_of(bracket)} & {*axes_of(total)}
    return bool(tested) and not any(element.has(k) for element in total.find("entry") for k in tested)


def _moved(term: Product, moves: dict[Node, Node]) -> Product:
    return Product.of(without_needless(reindex(term.node(), moves)))


def _without(term: Product, brackets: Sequence[Node]) -> Product:
    return Product(term.coefficient, {base: power for base, power in term.powers.items() if base not in brackets})


def _bands(term: Product, unguarded: bool = False) -> Iterator[Band]:
    """For each value that brackets keep in a range. If `unguarded`, also for each window that goes into a function."""
    places = [Affine.of(place) for base in term.powers for place in base.find("computed")]
    places = [place for place in places if set(place.indices) <= {k for base in term.powers for k in axes_of(base)}]
    values = [place - place.offset for place in places]
    guards: dict[Affine, list[Node]] = {}
    for bracket in filter(is_bracket, term.powers):
        parts = [fact - fact.offset for fact in facts_of(bracket)]
        if {*parts} <= {parts[0], -parts[0]}:
            is_turned = -parts[0] in (*values, *guards) or (-parts[0]).node().op == "index"
            guards.setdefault(-parts[0] if is_turned and parts[0].node().op != "index" else parts[0], []).append(
                bracket
            )
    in_functions = (base for base, power in term.powers.items() if base.op not in ("entry", "sum") or power != 1)
    if unguarded and any(base.find("computed") for base in in_functions):
        guards |= {value: [] for value in values if value.indices[1:] and not {value, -value} & {*guards}}
    for value, brackets in guards.items():
        facts = [fact for bracket in brackets for fact in facts_of(bracket)]
        ends = [[end for fact in facts if not (end := value + fact * side).indices] for side in (-1, 1)]
        first, last = (own[0] if own else extreme(value, side) for own, side in zip(ends, (-1, 1)))
        if first and last and max(map(len, ends)) <= 1:
            yield Band(value, first, last, tuple(brackets))


def _is_inside(band: Band, size: Node) -> bool:
    first, last = ends_of(size)
    return follows(band.first - first) and follows(last - band.last)


def _along(node: Node, found: dict[Node, Band]) -> Node:
    """`node` with each of these indices for its value, counted from the first."""
    for own, band in found.items():
        if is_index(k := band.value.node()):
            node = reindex(node, {k: placed(band.first + own, size_of(k))})
        else:
            offsets = {place: Affine.of(place) - band.value for place in node.find("computed")}
            same = {place: offset for place, offset in offsets.items() if not offset.indices}
            node = node.replace({p: placed(band.first + offset + own, size_of(p)) for p, offset in same.items()})
    return node


def _scattering(term: Product, bound: Sequence[Node]) -> dict[Node, tuple[Node, Node]]:
    """Each δ_{si+dk,a} that says where the terms land, with that place and the a."""
    found: dict[Node, tuple[Node, Node]] = {}
    for delta in (base for base, power in term.powers.items() if base.op == "delta" and power == 1):
        place, a = sorted(delta.args, key=is_index)
        value, taken = Affine.of(place), [k for pair in found.values() for part in pair for k in part.find("index")]
        is_free = (
            is_index(a) and a not in (*bound, *taken) and all(k in bound and k not in taken for k in value.indices)
        )
        if is_free and 0 < len(value.indices) <= 2 and all(follows(value.coefficient(k)) for k in value.indices):
            found[delta] = placed(value, size_of(a)), a
    return found
