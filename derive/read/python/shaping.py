"""Operations that move axes: products, transposes, indexing and labels."""

import re
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul
from typing import Any

from derive.core.tree import Node, apply, reindex, symbol
from derive.read.python.arrays import SINGLE, Array, Size, as_array, broadcast, is_number, place, whole_number
from derive.read.vocabulary import CONDITIONS, Misuse

EVERY = slice(None)


@dataclass(frozen=True)
class Positions:
    """arange(n), which is read only as an index."""

    size: Size


def size_from(value: Any) -> Size:
    """Of len(x), x.shape[0] and the like."""
    node = as_array(value).node
    if node.op != "length":
        raise Misuse("a length must be that of an axis, such as x.shape[0]")
    return node.value


def matmul(left: Array, right: Array) -> Array:
    if left.node.op in CONDITIONS and right.node.op in CONDITIONS:
        raise Misuse("a product of two arrays of truth values is one too; multiply each by 1.0")
    if left.node.op == "neg":  # -X @ w means -(X @ w)
        return -matmul(replace(left, node=left.node.args[0]), right)
    left = left.needs(1, is_layer=True)
    right = right.needs(1, is_layer=True)
    left.shape[-1].matched(right.shape[max(-2, -right.rank)])
    if right.rank == 1:
        product = (left * right).sum(-1)
    elif left.rank == 1:
        product = (expanded(left, -1) * right).sum(-2)
    else:
        product = (expanded(left, -1) * expanded(right, -3)).sum(-2)
    plain = (name for array in (left, right) if array.is_plain and array.rank == 1 for name in array.sources)
    weights = frozenset(name for name in plain if re.match("w|theta", name) and not product.rank)
    return replace(product, sources=left.sources, weights=weights)


def dot(left: Array, right: Array) -> Array:
    if max(left.rank, right.rank) > 2:
        raise Misuse("beyond two axes, write @ or einsum for dot")
    return matmul(left, right)


def outer(left: Array, right: Array) -> Array:
    if left.needs(1).rank != 1 or right.needs(1).rank != 1:
        raise Misuse("an outer product is of two vectors")
    return expanded(left, -1) * right


def einsum(subscripts: Any, *arrays: Array) -> Array:
    if not (isinstance(subscripts, str) and re.fullmatch(r"[A-Za-z, ]+->[A-Za-z ]*", subscripts)):
        raise Misuse("einsum needs letters for all axes, and the result's after ->")
    given, result = subscripts.replace(" ", "").split("->")
    summed = [letter for letter in dict.fromkeys(given) if letter not in result + ","]
    letters, factors = [*result, *summed], []
    if len(terms := given.split(",")) != len(arrays) or not set(result) <= set(given):
        raise Misuse("the subscripts of einsum do not match its arrays")
    for term, array in zip(terms, arrays):
        if array.needs(len(term)).rank != len(term) or len(set(term)) < len(term):
            raise Misuse(f"{term} must have a different letter for each of the array's {array.rank} axes")
        factors.append(array.arranged([term.index(k) - len(term) if k in term else None for k in letters]))
    product = reduce(mul, factors)
    return product.sum(tuple(range(-len(summed), 0))) if summed else product


def expanded(x: Array, axis: Any) -> Array:
    position = whole_number(axis)
    x = x.needs(max(position, 1) if position >= 0 else max(-position - 1, 1))
    order: list[int | None] = list(x.axes)
    order.insert(position if position >= 0 else x.rank + 1 + position, None)
    return x.arranged(order)


def squeezed(x: Array, axis: Any = None) -> Array:
    gone = x.axes if axis is None else x.chosen(axis)
    if axis is not None and any(x.shape[each] is not SINGLE for each in gone):
        raise Misuse("only an axis of length 1 that the function made can be squeezed")
    return x.arranged([each for each in x.axes if each not in gone or x.shape[each] is not SINGLE])


def swapped(x: Array, first: Any = -2, second: Any = -1) -> Array:
    a, b = x.axis(first), x.axis(second)
    return x.arranged([{a: b, b: a}.get(axis, axis) for axis in x.axes])


def transposed(x: Array) -> Array:
    """Where the shape is open, x.T is of a matrix."""
    return permuted(x.needs(2) if x.sources else x)


def permuted(x: Array, *order: Any, axes: Any = None) -> Array:
    given = axes or (order[0] if order and isinstance(order[0], tuple) else order)
    if not given:
        return x.arranged(x.needs(1).axes[::-1]) if x.rank != 1 else x
    if sorted(found := [x.needs(len(given)).axis(axis) for axis in given]) != list(x.axes):
        raise Misuse("each axis must be named once")
    return x.arranged(found)


def reshaped(x: Array, *shape: Any) -> Array:
    """Only where axes of length 1 come or go."""
    lengths = shape[0] if shape and isinstance(shape[0], tuple) else shape
    kept = [length for length in lengths if not is_number(length, 1)]
    axes = [axis for axis in x.needs(len(kept)).axes if x.shape[axis] is not SINGLE]
    is_same = (is_number(n, -1) or size_from(n).root is x.shape[axis].root for n, axis in zip(kept, axes))
    if len(axes) != len(kept) or not all(is_same):
        raise Misuse("a reshape is read only if it adds or drops axes of length 1")
    return x.arranged([None if is_number(length, 1) else axes.pop(0) for length in lengths])


def diagonal(x: Array) -> Array:
    if x.needs(2).rank != 2:
        raise Misuse("expected one matrix")
    return replace(
        x, node=x.at({-2: place(-1)}), shape=(x.shape[0].matched(x.shape[1]),), is_plain=False, is_parameter=False
    )


def _square(x: Array) -> Array:
    diagonal(x)
    return x


def determinant(x: Array) -> Array:
    """The matrix is the node's value, until `Lettering` gives it a name."""
    return Array(Node("det of", value=_square(x)), is_plain=False)


def inverse(x: Array) -> Array:
    return Array(Node("inverse of", (place(-2), place(-1)), _square(x)), x.shape, is_plain=False)


def identity(length: Any) -> Array:
    return Array(apply("delta", place(-2), place(-1)), (size_from(length),) * 2)


# Labels


def _label(index: Any, rank: int) -> Array:
    label = as_array(index).needs(rank)
    if not label.is_parameter:
        raise Misuse("an index must be a parameter of the function, which holds class labels")
    return label


def gathered(x: Array, index: Any, axis: Any) -> Array:
    """As take_along_axis."""
    own = x.axis(axis)
    label = _label(index, x.rank)
    x = x.needs(label.rank)
    rest = replace(
        x, node=x.at({own: symbol("#label")}), shape=tuple(SINGLE if k == own else x.shape[k] for k in x.axes)
    )
    return broadcast(lambda entry, y: reindex(entry, {symbol("#label"): y}), rest, label)


def one_hot(x: Any, num_classes: Any) -> Array:
    label, classes = _label(x, 0), Array(place(-1), (size_from(num_classes),))
    rows = expanded(label, -1) if label.rank else replace(label, is_plain=False)
    return broadcast(lambda y, k: apply("==", y, k), rows, classes)


def indexed(x: Array, key: Any) -> Array:
    keys = list(key) if isinstance(key, tuple) else [key]
    match keys:
        case [Array() as label] if label.is_parameter:
            if x.needs(1, is_layer=True).rank == 1 and not label.rank:
                return squeezed(gathered(x, replace(label, shape=(SINGLE,)), -1), -1)
        case [Positions(rows), Array() as label] if x.needs(2, is_layer=True).rank == 2:
            rows.matched(x.shape[0])
            return squeezed(gathered(x, expanded(label, -1), -1), -1)
    if not all(each in (None, EVERY, ...) for each in keys) or keys.count(...) > 1:
        raise Misuse("an index may be :, None, ..., a label, or arange(n) with labels")
    axes = list(x.needs(max(keys.count(EVERY), 1)).axes)
    keys += [] if ... in keys else [...]
    order: list[int | None] = []
    for each in keys:
        count = x.rank - keys.count(EVERY) if each is ... else 1
        order += [None] if each is None else [axes.pop(0) for _ in range(count)]
    return x.arranged(order)
