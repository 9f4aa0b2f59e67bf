"""Code for entries at computed indices: views that slide along an array, and their transposes."""

from collections.abc import Sequence

from derive.codegen.tensors import operations
from derive.codegen.tensors.graph import Argument, Array, Axes, call, operation
from derive.codegen.tensors.lengths import Lengths, Whole
from derive.core.affine import Affine, ends_of
from derive.core.tree import Node, is_index, size_of


def _start(place: Node, lengths: Lengths) -> Whole:
    """Where `place` is in the array when each of its indices has its first value."""
    value = Affine.of(place)
    for k in value.indices:
        value = value.at(k, ends_of(size_of(k))[0])
    return lengths.whole(value - ends_of(size_of(place))[0])


def _steps(place: Node, indices: Sequence[Node], lengths: Lengths) -> list[Argument]:
    """For each index, how many values it takes and how far each moves along the axis."""
    return [(lengths(size_of(k)), lengths.whole(Affine.of(place).coefficient(k))) for k in indices]


def windows(code: Node, places: Sequence[Node], lengths: Lengths) -> Array:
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
    specs = (
        () if is_index(place) else (_start(place, lengths), *_steps(place, Affine.of(place).indices, lengths))
        for place in places
    )
    return Array(operation(operations.windows, code, *specs), axes)


def correlated(code: Node, place: Node, kernel: Array, lengths: Lengths) -> Array | None:
    """Σ_k w_k x_{i+k} or Σ_k w_k x_{i-k}, where x is the vector `code`. NumPy has a quick loop for that."""
    value, (k,) = Affine.of(place), kernel.axes
    others = [i for i in value.indices if i != k]
    if len(others) != 1 or value.coefficient(others[0]).constant != 1 or value.coefficient(k).constant not in (1, -1):
        return None
    arguments = _start(place, lengths), lengths(size_of(others[0])), lengths.whole(value.coefficient(k))
    return Array(call("_correlate", code, kernel.code, *arguments), tuple(others))


def scatter_axes(places: Sequence[Node], kernels: Sequence[Node]) -> tuple[Axes, Axes]:
    """The index of each place that moves the window, and those that move within one."""
    pairs = [sorted(Affine.of(place).indices, key=lambda k: size_of(k) in kernels) for place in places]
    return tuple(pair[0] for pair in pairs), tuple(k for pair in pairs for k in pair[1:])


def scattered(terms: Node, places: Sequence[Node], moving: Axes, lengths: Lengths) -> Node:
    """`terms` has the axes of `scatter_axes` last, those within a window first."""
    specs = []
    for place, i in zip(places, moving):
        indices = [i, *(k for k in Affine.of(place).indices if k != i)]
        specs.append((lengths(size_of(place)), _start(place, lengths), *_steps(place, indices, lengths)))
    return call("_overlap_add", terms, *specs)
