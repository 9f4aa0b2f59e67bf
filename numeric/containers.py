"""Masked arrays and pandas objects. `np.asarray` would uncover masked entries, and pair labelled ones by position."""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

Axes = Sequence[Hashable]  # a key for each axis of an array; axes with one key run over the same things
Labels = Mapping[Hashable, Any]  # a pandas Index for each key that has one

_PLAIN = frozenset([np.ndarray, float, int, np.float64, np.float32])


def are_plain(args: Sequence[Any]) -> bool:
    """Whether no argument has a mask or labels."""
    return _PLAIN.issuperset(map(type, args)) or not any(_has_mask(arg) or _labels(arg) for arg in args)


def elementwise(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    """`function` of plain arrays, with the masks of `args` joined, or with their labels joined as pandas would."""
    axes = [range(-len(_labels(arg)), 0) for arg in args]
    labels = _joined(args, axes, partial=True)
    masked = [np.ma.asarray(arg) for arg in args if _has_mask(arg)]

    def wrapped(result: np.ndarray) -> Any:
        if labels:
            keys = range(-len(labels), 0)
            if result.shape != (shape := tuple(len(labels[key]) for key in keys)):
                raise ValueError(f"the result has the shape {result.shape}, but the labels are for {shape}")
            return labelled(result, keys, labels)
        mask = np.zeros(result.shape, bool)
        for array in masked:
            mask |= np.ma.getmask(array)
        return np.ma.array(result, mask=mask)[()]

    found = function(*(_bare(arg, keys, labels) for arg, keys in zip(args, axes)))
    return list(map(wrapped, found)) if isinstance(found, list) else wrapped(found)


def aligned(args: Sequence[Any], axes: Sequence[Axes]) -> tuple[list[Any], Labels]:
    """For a function of whole arrays: `args` as plain arrays, with axes that share a key in one order; and that order.

    A masked entry, or a label that one argument lacks, is refused: either would change what a sum runs over.
    """
    if any(_has_mask(arg) and np.ma.is_masked(np.ma.asarray(arg)) for arg in args):
        raise ValueError("a function of whole arrays cannot skip masked entries; use .compressed() or .filled(value)")
    labels = _joined(args, axes, partial=False)
    return [_bare(arg, keys, labels) for arg, keys in zip(args, axes)], labels


def labelled(result: np.ndarray, axes: Axes, labels: Labels) -> Any:
    """`result` as a Series or a DataFrame, if it has one or two axes and any of them has labels."""
    indexes = [labels.get(key) for key in axes]
    if len(indexes) not in (1, 2) or all(index is None for index in indexes):
        return result
    pandas = sys.modules["pandas"]
    return (pandas.Series if len(indexes) == 1 else pandas.DataFrame)(result, *indexes)


def _has_mask(arg: Any) -> bool:
    """NumPy loads its `ma` module when that is first used, so until then nothing has a mask."""
    if not (ma := sys.modules.get("numpy.ma")):
        return False
    kinds = set(map(type, arg)) if isinstance(arg, list | tuple) else [type(arg)]
    return any(issubclass(kind, ma.MaskedArray) for kind in kinds)


def _labels(arg: Any) -> list[Any]:
    """The Index of each axis of a Series or a DataFrame."""
    pandas = sys.modules.get("pandas")
    return arg.axes if pandas and isinstance(arg, pandas.Series | pandas.DataFrame) else []


def _joined(args: Sequence[Any], axes: Sequence[Axes], partial: bool) -> Labels:
    """With `partial`, an argument may lack some of the labels."""
    labels: dict[Hashable, Any] = {}
    for arg, keys in zip(args, axes):
        for key, index in zip(keys, _labels(arg)):
            if (known := labels.setdefault(key, index)).equals(index):
                continue
            if not (known.is_unique and index.is_unique):
                raise ValueError("the arguments' labels differ and some repeat; to pair by position, use .to_numpy()")
            if partial:
                labels[key] = known.join(index, how="outer")
            elif len(odd := known.symmetric_difference(index, sort=False)):
                raise ValueError(
                    f"the label {odd[0]!r} is on only one of two axes that the formula pairs; "
                    "to pair by position, use .to_numpy()"
                )
    return labels


def _bare(arg: Any, axes: Axes, labels: Labels) -> Any:
    """A plain array, with NaN for each entry that is masked or missing."""
    if _has_mask(arg):
        array = np.ma.asarray(arg)
        return np.where(array.mask, np.nan, array.data) if np.ma.is_masked(array) else array.data
    if not _labels(arg):
        return arg
    arg = arg.reindex(**{name: labels[key] for name, key in zip(("index", "columns"), axes)})
    values = arg.to_numpy()
    return np.where(arg.isna(), np.nan, values) if values.dtype == object else values
