"""The value of an expression in array code: one entry of it, and its shape.

The entry's indices are placeholders, counted from the last axis. So broadcasting needs no work on the tree.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from derive.core.errors import DeriveError
from derive.core.functions import E, exp
from derive.core.tree import (
    BINDERS,
    ONE,
    TRUE,
    Name,
    Node,
    mul,
    negation,
    number,
    rational,
    reindex,
    subscripted,
    symbol,
)
from derive.read.vocabulary import Misuse, as_value


class Size:
    """The length of an axis. `given` is its name or number, if an assumption has one."""

    def __init__(self, given: Node | None = None) -> None:
        self.given, self._same = given, self

    @property
    def root(self) -> Size:
        return self if self._same is self else self._same.root

    @property
    def node(self) -> Node:
        return ONE if self is SINGLE else Node("length", value=self)

    def matched(self, other: Size) -> Size:
        """The two are one from now on."""
        unknown, known = sorted((self.root, other.root), key=lambda size: size.given is not None)
        if unknown.given not in (None, known.given) or (unknown is SINGLE) != (known is SINGLE):
            raise Misuse(f"axes of the lengths {unknown.given or 'n'!r} and {known.given!r} do not match")
        unknown._same = known
        return known


SINGLE = Size(ONE)  # an axis that only broadcasts, and has no index


class TooFewAxes(Exception):
    """The parameters `names` must have `more` axes than they were given so far."""

    def __init__(self, names: frozenset[str], more: int, beside: Array | None = None) -> None:
        self.names, self.more, self.beside = names, more, beside
        self.error: DeriveError | None = None  # what to raise if they cannot


def place(axis: int) -> Node:
    """The index of an axis, which is counted from the end: -1 is the last."""
    return symbol("#axis", -axis)


@dataclass(frozen=True, eq=False)
class Array:
    node: Node
    shape: tuple[Size, ...] = ()
    sources: frozenset[str] = frozenset()  # the parameters that would give it one more axis in front
    weights: frozenset[str] = frozenset()  # for a product of two vectors, those that would make it a layer
    is_plain: bool = True  # whether it has come from its sources entry by entry
    is_parameter: bool = False  # with its axes moved at most, so that it may hold labels

    @staticmethod
    def named(name: Name, like: Array) -> Array:
        indices = [place(axis) for axis in like.axes if like.shape[axis] is not SINGLE]
        whole = Node("name", value=name)
        return replace(like, node=subscripted(whole, indices) if indices else whole, is_parameter=False)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def axes(self) -> range:
        return range(-self.rank, 0)

    @property
    def has_every_index(self) -> bool:
        """A formula knows an axis by the arrays that run along it, and ones_like(x) or eye(n) has none."""
        carried = {script for name in self.node.find("name") for script in name.value.below}
        carried |= {k for inverse in self.node.find("inverse of") for k in inverse.args}
        return all(place(axis) in carried for axis in self.axes if self.shape[axis] is not SINGLE)

    def needs(self, rank: int, is_layer: bool = False) -> Array:
        if self.rank >= rank:
            return self
        if is_layer and self.weights:
            raise TooFewAxes(self.weights, 1)
        raise TooFewAxes(self.sources, rank - self.rank)

    def axis(self, given: Any) -> int:
        """As the code gives it, to the count from the end."""
        axis = whole_number(given)
        self.needs(axis + 1 if axis >= 0 else -axis, is_layer=True)
        return axis - self.rank if axis >= 0 else axis

    def chosen(self, given: Any) -> list[int]:
        """None stands for all."""
        if given is None:
            return list(self.needs(1).axes)
        return sorted({self.axis(each) for each in (given if isinstance(given, tuple) else [given])})

    def count(self, given: Any = None) -> Array:
        return Array(mul(*(self.shape[axis].node for axis in self.chosen(given) if self.shape[axis] is not SINGLE)))

    def arranged(self, order: Sequence[int | None]) -> Array:
        """With these of its axes, and a new one of length 1 for each None. Any that is left out has no index."""
        moves = {place(old): place(new) for new, old in enumerate(order, -len(order)) if old not in (None, new) and old}
        shape = tuple(SINGLE if axis is None else self.shape[axis] for axis in order)
        return replace(self, node=reindex(self.node, moves), shape=shape, is_plain=False)

    def at(self, indices: Mapping[int, Node]) -> Node:
        return reindex(self.node, {place(axis): index for axis, index in indices.items()})

    def reduced(self, op: str, given: Any = None, keepdims: Any = False) -> Array:
        if not isinstance(keepdims, bool):
            raise Misuse("keepdims is True or False; give other arguments by keyword")
        axes, node = self.chosen(given), as_value(self.node)
        for axis in (axis for axis in reversed(axes) if self.shape[axis] is not SINGLE):
            k = symbol("#bound", len(node.find(*BINDERS)))
            node = Node(op, (reindex(node, {place(axis): k}), k, ONE, self.shape[axis].node))
        order = [None if axis in axes else axis for axis in self.axes if keepdims or axis not in axes]
        return replace(self, node=node, weights=frozenset(), is_parameter=False).arranged(order)

    def sum(self, axis: Any = None, keepdims: Any = False) -> Array:
        return self.reduced("sum", axis, keepdims)

    def mean(self, axis: Any = None, keepdims: Any = False) -> Array:
        count, total = self.count(axis), self.sum(axis, keepdims)
        return total if count.node == ONE else 1 / count * total

    def __neg__(self) -> Array:
        return entrywise(operator.neg, self)

    def __add__(self, other: Any) -> Array:
        return entrywise(operator.add, self, other)

    def __radd__(self, other: Any) -> Array:
        return entrywise(operator.add, other, self)

    def __sub__(self, other: Any) -> Array:
        return entrywise(operator.sub, self, other)

    def __rsub__(self, other: Any) -> Array:
        return entrywise(operator.sub, other, self)

    def __mul__(self, other: Any) -> Array:
        return entrywise(operator.mul, self, other)

    def __rmul__(self, other: Any) -> Array:
        return entrywise(operator.mul, other, self)

    def __truediv__(self, other: Any) -> Array:
        return entrywise(operator.truediv, self, other)

    def __rtruediv__(self, other: Any) -> Array:
        return entrywise(operator.truediv, other, self)

    def __pow__(self, other: Any) -> Array:
        return entrywise(_power, self, other)


def _power(base: Node, exponent: Node) -> Node:
    if base.op == "sqrt" and base.args[0].op == "sum" and rational(exponent) == 2:  # a squared norm
        return base.args[0]
    return exp(exponent) if base == E else base**exponent


def as_array(value: Any) -> Array:
    if isinstance(value, Array):
        return value
    if isinstance(value, bool):
        return Array(TRUE if value else negation(TRUE))
    if isinstance(value, int | Node):
        return Array(value if isinstance(value, Node) else number(value))
    raise Misuse(f"expected an array or a number, not {'a tuple' if isinstance(value, tuple) else repr(value)}")


def whole_number(value: Any) -> int:
    found = None if isinstance(value, bool | tuple) else rational(as_array(value).node)
    if found is None or found.denominator > 1:
        raise Misuse("expected a whole number, as for an axis")
    return found.numerator


def is_number(value: Any, wanted: int) -> bool:
    return isinstance(value, Array | int) and rational(as_array(value).node) == wanted


def broadcast(build: Callable[..., Node], *values: Any) -> Array:
    """`build` takes an entry of each value, or a condition."""
    arrays = list(map(as_array, values))
    widest = max(arrays, key=lambda array: array.rank)
    for array in arrays:
        if array.sources and array.is_plain and array.rank == 0 < widest.rank:  # the y of X @ w - y
            raise TooFewAxes(array.sources, widest.rank, beside=widest)
    columns = zip_longest(*(array.shape[::-1] for array in arrays), fillvalue=SINGLE)
    full = [array for array in arrays if array.rank == widest.rank]
    return Array(
        build(*(array.node for array in arrays)),
        tuple(map(_common, columns))[::-1],
        frozenset().union(*(array.sources for array in full)),
        frozenset().union(*(array.weights for array in full)),
        all(array.is_plain for array in [array for array in arrays if array.sources] or arrays),
    )


def entrywise(build: Callable[..., Node], *values: Any) -> Array:
    """`build` takes an entry of each value, with 1 or 0 for a condition."""
    return broadcast(lambda *nodes: build(*map(as_value, nodes)), *values)


def _common(sizes: Iterable[Size]) -> Size:
    found = SINGLE
    for size in sizes:
        found = size if found is SINGLE else found if size is SINGLE else found.matched(size)
    return found
