"""Generated functions of whole arrays, as users call them."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from numeric.blocks import Arrays
from numeric.containers import Axes, aligned, are_plain, labelled
from numeric.function import CANNOT_COMPILE, COMPILED, HAS_FLAGS, Generated, Kernel, as_arrays

Shapes = Sequence[tuple[str, tuple[str, ...] | None]]

_WIDER: dict[np.dtype, np.dtype] = {np.dtype(np.float32): np.dtype(np.float64)}
if np.finfo(np.longdouble).maxexp > np.finfo(np.float64).maxexp:
    _WIDER[np.dtype(np.float64)] = np.dtype(np.longdouble)
MOST_EXTENDED = 100_000  # entries for which a finite result is worked out again in extended precision, which is slow


@dataclass(eq=False, repr=False)
class TensorFunction(Generated):
    """`shapes` names each argument and the sizes of its axes. Where an assumption fails, the result is NaN."""

    kernel: Kernel
    shapes: Shapes
    violations: Kernel | None = None
    results: int | None = None  # None for one result that is not in a list
    recipe: Any = None  # what pickles it; by default, its name

    def __call__(self, *args: Any, **named: Any) -> Any:
        if named or len(args) != len(self.shapes):
            args = self.__signature__.bind(*args, **named).args
        labels = None
        if not are_plain(args):
            plain, labels = aligned(args, self.axes(args))
            args = tuple(plain)
        arrays, dtype = as_arrays(args)
        self.check(arrays)
        found = self.run(arrays, dtype)
        if labels:
            found = [labelled(result, axes, labels) for result, axes in zip(found, self.result_axes(arrays, found))]
        return found if self.results else found[0][()] if isinstance(found[0], np.ndarray) else found[0]

    def axes(self, args: Sequence[Any]) -> list[Axes]:
        """Axes of one size run over the same things, so pandas labels along them must match."""
        for arg, (name, shape) in zip(args, self.shapes):
            _check_rank(np.shape(arg), name, shape)
        return [shape or [(name, k) for k in range(np.ndim(arg))] for arg, (name, shape) in zip(args, self.shapes)]

    def result_axes(self, arrays: Arrays, found: Arrays) -> list[Axes]:
        return getattr(self.kernel, "result_shapes", [()] * len(found))

    def run(self, given: Arrays, dtype: np.dtype) -> Arrays:
        arrays = [array.astype(dtype, copy=False) for array in given]
        with np.errstate(all="ignore"):
            found = self._widening(arrays, dtype)
            if self.violations and self.violations(*arrays):
                found = [np.full_like(result, np.nan) for result in found]
        return found

    def _widening(self, arrays: Arrays, dtype: np.dtype) -> Arrays:
        """The results, worked out again in wider floats where a value on the way left the range of these."""
        flags: set[str] = set()
        with np.errstate(all="call", call=lambda flag, _: flags.add(flag)):
            results = self.kernel(*arrays)
        found = list(results) if isinstance(results, tuple) else [results]
        wider = _WIDER.get(dtype)
        if wider is None or not _is_doubtful(found, arrays, flags, wider):
            return found
        try:
            return [np.asarray(x).astype(dtype) for x in self._widening([x.astype(wider) for x in arrays], wider)]
        except TypeError:  # LAPACK and SciPy have no extended precision
            return found

    def check(self, arrays: Arrays) -> None:
        """NumPy would broadcast an axis of length 1, and give a wrong sum."""
        seen: dict[str, tuple[int, str]] = {}
        for array, (name, shape) in zip(arrays, self.shapes):
            _check_rank(array.shape, name, shape)
            for axis, (size, length) in enumerate(zip(shape or (), array.shape), 1):
                first, where = seen.setdefault(size, (int(size) if size.isdigit() else length, name))
                if length != first:
                    raise ValueError(f"axis {axis} of {name} has length {length}, but {size} is {first} in {where}")
        for array, (name, _) in zip(arrays, self.shapes):
            if name in seen and array != seen[name][0]:
                raise ValueError(
                    f"{name} is the length of an axis of {seen[name][1]}, so it is {seen[name][0]}, not {array}"
                )


@dataclass(eq=False, repr=False)
class RowFunction(TensorFunction):
    """A function of vectors, applied along the last axis. Other axes broadcast."""

    distributions: tuple[str, ...] = ()

    def axes(self, args: Sequence[Any]) -> list[Axes]:
        return [range(-np.ndim(arg), 0) for arg in args]

    def result_axes(self, arrays: Arrays, found: Arrays) -> list[Axes]:
        """The leading axes, and then the last one as often as the result has it."""
        leading = range(-max(array.ndim for array in arrays), -1)
        return [[*leading, *[-1] * (found[0].ndim - len(leading))]]

    def check(self, arrays: Arrays) -> None:
        for array, (name, _) in zip(arrays, self.shapes):
            if not array.ndim or not array.shape[-1]:
                raise ValueError(
                    f"{name} needs at least one entry along its last axis, but has the shape {array.shape}"
                )
            if array.shape[-1] != arrays[0].shape[-1]:
                raise ValueError(
                    f"the last axes differ: {arrays[0].shape[-1]} in {self.shapes[0][0]}, {array.shape[-1]} in {name}"
                )
            is_shared = array.ndim < arrays[0].ndim and name not in self.distributions
            if is_shared and np.all(array % 1 == 0) and np.any(array.sum(-1) != 1):
                raise ValueError(f"{name} looks like class numbers; give one-hot rows, as np.eye(classes)[{name}]")

    def run(self, given: Arrays, dtype: np.dtype) -> Arrays:
        for array, (name, _) in zip(given, self.shapes):
            if name in self.distributions and array.size:
                _check_distribution(array, name)
        *leading, width = shape = np.broadcast(*given).shape
        if math.prod(shape) < COMPILED or not (compiled := _compiled(self.kernel, dtype, width)):
            with np.errstate(all="ignore"):
                return [self.kernel(*(np.broadcast_to(x.astype(dtype, copy=False), shape) for x in given))]
        matrices = [(x if x.shape == shape else np.broadcast_to(x, shape)).reshape(-1, width) for x in given]
        found = compiled([x if x.dtype == dtype and x[0].flags.contiguous else x.astype(dtype, "C") for x in matrices])
        return [found.reshape((*leading, *found.shape[1:]))]


@lru_cache(maxsize=256)
def _compiled(kernel: Kernel, dtype: np.dtype, width: int) -> Any:
    with suppress(*CANNOT_COMPILE):
        from numeric.native import functions

        return functions.along_rows(kernel, dtype, width)


def _is_doubtful(found: Arrays, arrays: Arrays, flags: set[str], wider: np.dtype) -> bool:
    """An overflow can end in a finite number, and an underflow in a 0 or in a guard against 0/0."""
    if not all(np.isfinite(result).all() for result in found):
        return not any(np.isnan(array).any() for array in arrays)
    if wider != np.float64 and sum(array.size for array in arrays) > MOST_EXTENDED:
        return False
    has_vanished = "underflow" in flags and (len(flags) > 1 or not all(np.any(result) for result in found))
    return "overflow" in flags or has_vanished or not HAS_FLAGS


def _check_rank(given: tuple[int, ...], name: str, shape: tuple[str, ...] | None) -> None:
    if shape is not None and len(given) != len(shape):
        wanted = f"the shape {' × '.join(shape)}" if shape else "to be one number"
        raise ValueError(f"{name} needs {wanted}, but has the shape {given}")


@np.errstate(all="ignore")
def _check_distribution(array: np.ndarray, name: str) -> None:
    if not (least := array.min()) >= 0:
        raise ValueError(f"{name} is no distribution: it holds {least}")
    totals = array.sum(axis=-1, dtype=np.float64)
    if abs(worst := totals.flat[np.argmax(abs(totals - 1))] - 1) > 1e-5:  # float32 data is no closer
        raise ValueError(f"{name} is no distribution: it sums to {worst + 1:.7g} along its last axis, not 1")


def along_rows(*distributions: str) -> Callable[[Kernel], RowFunction]:
    """For the generated catalog."""
    return lambda kernel: RowFunction(
        kernel, [(name, ("n",)) for name in inspect.signature(kernel).parameters], distributions=distributions
    )
