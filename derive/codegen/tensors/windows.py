"""Code for entries at computed indices: views that slide along an array, and their transposes."""

from collections.abc import Sequence
from functools import partial, reduce

import sympy as sp

from derive.codegen.tensors import operations
from derive.codegen.tensors.graph import Argument, Array, Axes, call, operation
from derive.codegen.tensors.lengths import LengthCode, Whole
from derive.core.affine import Affine, ends_of, length, placed, span
from derive.core.brackets import bounds_of, extreme
from derive.core.tree import Node, indices_of, is_index, size_of

MOST_UNROLLED = 4
_PAIRWISE = {"max": "maximum", "min": "minimum", "count": "add"}


def _start(place: Node, lengths: LengthCode) -> Whole:
    """Where `place` is in the array when each of its indices has its first value."""
    value = Affine.of(place)
    for k in value.indices:
        value = value.at(k, ends_of(size_of(k))[0])
    return lengths.whole(value - ends_of(size_of(place))[0])


def _steps(place: Node, indices: Sequence[Node], lengths: LengthCode) -> list[Argument]:
    """For each index, how many values it takes and how far each moves along the axis."""
    return [(lengths(size_of(k)), lengths.whole(Affine.of(place).coefficient(k))) for k in indices]


def _overhang(place: Node) -> int:
    """How far `place` goes beyond an end of its axis, if that is a plain number."""
    least = (extreme(bound, -1) for bound in bounds_of(Affine.of(place), size_of(place)))
    return max(0, *(-((margin and margin.constant) or 0) for margin in least))


def windows(code: Node, places: Sequence[Node], lengths: LengthCode) -> Array:
    """The entries of an array at these places, with an axis for each index."""
    for axis, place in enumerate(places):
        if not place.find("index"):
            code = operation(operations.take, code, _start(place, lengths), len(places) - 1 - axis)
    places = [place for place in places if place.find("index")]
    axes = tuple(k for place in places for k in Affine.of(place).indices)
    if all(map(is_index, places)):
        return Array(code, axes)
    while is_index(places[0]):
        del places[0]
    if len(places) == len(Affine.of(places[0]).indices) == 1 and (width := _overhang(places[0])):
        # Both ends are padded, so that u_{a-1} and u_{a+1} share one copy.
        first, last = ends_of(size_of(places[0]))
        count = operation(sp.Add, operation(operations.length, code, -1), 2 * width)
        code = operation(operations.windows, code, (-width, (count, 1)))
        places = [placed(places[0], span(first - width, last + width))]
    specs = (
        () if is_index(place) else (_start(place, lengths), *_steps(place, Affine.of(place).indices, lengths))
        for place in places
    )
    return Array(operation(operations.windows, code, *specs), axes)


def correlated(code: Node, place: Node, kernel: Array, lengths: LengthCode) -> Array | None:
    """Σ_k w_k x_{i+k} or Σ_k w_k x_{i-k}, where x is the vector `code`. NumPy has a quick loop for that."""
    value, (k,) = Affine.of(place), kernel.axes
    others = [i for i in value.indices if i != k]
    if len(others) != 1 or value.coefficient(others[0]).constant != 1 or value.coefficient(k).constant not in (1, -1):
        return None
    arguments = _start(place, lengths), lengths(size_of(others[0])), lengths.whole(value.coefficient(k))
    return Array(call("_correlate", code, kernel.code, *arguments), tuple(others))


def turn(operand: Node, axes: Axes, kernels: Sequence[Node]) -> int:
    """Its place among the operands of `einsum`, which copies windows quickest if their rows stay rows."""
    last = indices_of(operand)[-1:]
    moving = [k for place in last for k in place.find("index") if size_of(k) not in kernels]
    if not (moving and last[0].find("index")[1:]):
        return 0
    return -1 if moving[0] in axes else 1


def unrolled(method: str, array: Array, k: Node) -> Array | None:
    """A maximum, a minimum or a count over a small window. NumPy is slow to reduce a short axis."""
    count, after = Affine.of(length(size_of(k))).constant, -1 - array.place(k)
    if not count or not 1 < count <= MOST_UNROLLED or method not in _PAIRWISE:
        return None
    first, *others = (operation(operations.take, array.code, place, after) for place in range(count))
    first = call("int8", first) if method == "count" else first
    return Array(reduce(partial(call, _PAIRWISE[method]), others, first), array.without(k))


def scatter_axes(places: Sequence[Node], kernels: Sequence[Node]) -> tuple[Axes, Axes]:
    """The index of each place that moves the window, and those that move within one."""
    pairs = [sorted(Affine.of(place).indices, key=lambda k: size_of(k) in kernels) for place in places]
    return tuple(pair[0] for pair in pairs), tuple(k for pair in pairs for k in pair[1:])


def scattered(terms: Node, places: Sequence[Node], moving: Axes, lengths: LengthCode) -> Node:
    """`terms` has the axes of `scatter_axes` last, those within a window first."""
    specs = []
    for place, i in zip(places, moving):
        indices = [i, *(k for k in Affine.of(place).indices if k != i)]
        specs.append((lengths(size_of(place)), _start(place, lengths), *_steps(place, indices, lengths)))
    return call("_overlap_add", terms, *specs)
