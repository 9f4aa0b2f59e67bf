"""A generated function as users call it: any inputs, no warnings, and a slow path for what floats cannot do."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from numeric.blocks import SMALL, Arrays, in_blocks
from numeric.containers import are_plain, elementwise

COMPILED = 64  # elements; from here a function is compiled
AT_ONCE = 1 << 22  # elements; beyond it a loop runs in blocks, so that those in doubt take bounded memory
COMPILED_BLOCK_BYTES = 1 << 22  # a loop has no temporaries to keep in the cache
# llvmlite is absent, the system allows no compiled code, or an operation has no vector form
CANNOT_COMPILE = ImportError, OSError, NotImplementedError
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)

Kernel = Callable[..., Any]


def _context(**handling: Any) -> Context:
    """Running in a copy of this costs a tenth of entering `np.errstate`."""
    context = Context()
    context.run(np.seterr, **handling)
    return context


_IGNORING = _context(all="ignore")
_RAISING = _context(all="raise", under="ignore")
_RAISING_ON_UNDERFLOW = _context(all="raise")


def _quietly(function: Kernel, *args: Any) -> Any:
    return _IGNORING.copy().run(function, *args)


def _has_flags() -> bool:
    """WebAssembly has none, so there NumPy never learns of an overflow."""
    with suppress(FloatingPointError):
        _RAISING.copy().run(np.multiply, 1e300, 1e300)
        return False
    return True


HAS_FLAGS = _has_flags()


class Generated:
    """It has its kernel's name, docstring and source."""

    kernel: Kernel
    recipe: Any

    def __post_init__(self) -> None:
        self.__name__ = self.__qualname__ = self.kernel.__name__
        self.__doc__, self.__module__ = self.kernel.__doc__, self.kernel.__module__

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.kernel)

    @property
    def source(self) -> str:
        return self.recipe[1][0] if self.recipe else inspect.getsource(self.kernel)

    def __repr__(self) -> str:
        return f"<numeric function {self.__name__}{self.__signature__}>"

    def __reduce__(self) -> Any:
        return self.recipe or self.__name__


@dataclass(eq=False, repr=False)
class Function(Generated):
    """Call it as you would a ufunc. `source` is its code.

    `quick` is right unless the processor flags an overflow or an invalid operation. Then `kernel` runs, and each
    element that it leaves in doubt goes to `exact`: one that is not finite, or whose inputs are beyond `reach`.
    """

    kernel: Kernel
    exact: Callable[[Arrays], Arrays]
    quick: Kernel | None = None
    results: int | None = None  # None for one result that is not in a list
    single: bool = True  # whether float32 arithmetic is accurate enough for float32 results
    reach: tuple[float, float] | None = None  # the largest checked size of an input, in float32 and in float64
    doubtful: bool = False  # whether `kernel` is inaccurate somewhere, so that every element is in doubt
    silent: bool = False  # whether a step can leave the range of floats with no flag, so that each result is looked at
    opaque: bool = False  # whether `kernel` calls a function that cannot be traced
    defaults: Mapping[str, float] = field(default_factory=dict)
    recipe: Any = None  # what pickles it; by default, its name

    def __post_init__(self) -> None:
        super().__post_init__()
        self._first = self.quick or self.kernel
        self._arity = self.kernel.__code__.co_argcount
        self._rest = tuple(self.defaults.values())
        self._watch = _RAISING_ON_UNDERFLOW if self.reach else _RAISING
        self._loop = cache(self._compile)
        self.silent |= not HAS_FLAGS

    @property
    def __signature__(self) -> inspect.Signature:
        given = super().__signature__.parameters.values()
        return inspect.Signature([p.replace(default=self.defaults.get(p.name, p.empty)) for p in given])

    def __call__(self, *args: Any, **named: Any) -> Any:
        if named or len(args) != self._arity:
            args = self._bind(args, named)
        results: Any
        numbers: tuple[int, ...]
        if not args:
            results = list(np.reshape(self.kernel(), -1))
            return results[0] if self.results is None else results
        dtype: Any = getattr(args[0], "dtype", None)
        shape: Any = getattr(args[0], "shape", None)
        for arg in args:  # the usual call, on like arrays, is told from the rest in a fraction of a microsecond
            if type(arg) is not np.ndarray or arg.dtype is not dtype or arg.shape != shape:
                dtype = None
        if dtype is DOUBLE or dtype is SINGLE:
            size, numbers = args[0].size, ()
        elif not are_plain(args):
            return elementwise(partial(Function.__call__, self), args)
        else:
            args, dtype = as_arrays(args)
            shape = np.broadcast(*args).shape if len(args) <= 64 else np.broadcast_shapes(*map(np.shape, args))
            size, numbers = math.prod(shape), tuple(k for k, arg in enumerate(args) if arg.size == 1)
        if size < COMPILED or not (loop := self._loop(dtype, numbers)):
            results = self._in_numpy(args, dtype, size)
            results = list(results) if shape else [result[()] for result in results]
        elif size <= AT_ONCE and loop.dtype is dtype and loop.takes(args, shape):
            results = [np.empty(shape, dtype) for _ in range(self.results or 1)]
            if (doubt := loop(args, results)) is not None:
                self._redo(args, results, doubt)
        else:
            work = partial(self._block_in_loop, loop)
            results = _quietly(in_blocks, work, args, self.results or 1, dtype, loop.dtype, COMPILED_BLOCK_BYTES)
        return results[0] if self.results is None else results

    def _bind(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        if not named and 0 < (missing := self._arity - len(args)) <= len(self._rest):
            return args + self._rest[-missing:]
        bound = self.__signature__.bind(*args, **named)
        bound.apply_defaults()
        return bound.args

    def _in_numpy(self, inputs: Arrays, dtype: np.dtype, size: int) -> Arrays:
        if 0 < size <= SMALL and not self.doubtful and (self.single or dtype is DOUBLE):
            if not self.silent:
                try:
                    return _listed(self._watch.copy().run(self._first, *inputs))
                except FloatingPointError:
                    pass
            if _quietly(self._is_plain, inputs, outputs := _listed(_quietly(self.kernel, *inputs))):
                return outputs
        return _quietly(self._in_blocks, inputs, dtype)

    def _in_blocks(self, inputs: Arrays, dtype: np.dtype) -> Arrays:
        working = dtype if self.single else DOUBLE
        flags = 2 if self.doubtful or self.silent else 0

        def in_numpy(inputs: Arrays, outputs: Arrays) -> None:
            nonlocal flags
            if flags < 2:  # data that keeps raising flags is not worth a first try
                with suppress(FloatingPointError):
                    return self._watch.copy().run(_fill, self._first, inputs, outputs)
                flags += 1
            return _quietly(self._carefully, inputs, outputs)

        return in_blocks(in_numpy, inputs, self.results or 1, dtype, working)

    def _block_in_loop(self, loop: Any, inputs: Arrays, outputs: Arrays) -> None:
        inputs = [x[:1] if k in loop.numbers else np.ascontiguousarray(x) for k, x in enumerate(inputs)]
        if (doubt := loop(inputs, outputs)) is not None:
            self._redo(inputs, outputs, doubt)

    def _redo(self, inputs: Arrays, outputs: Arrays, doubt: np.ndarray) -> None:
        """In NumPy, the elements that a compiled loop left in doubt."""
        chosen = [x.take(doubt, mode="clip") for x in inputs]  # a number is taken again and again
        for output, values in zip(outputs, self._in_numpy(chosen, outputs[0].dtype, len(doubt))):
            output.put(doubt, values)

    def _compile(self, dtype: np.dtype, numbers: tuple[int, ...]) -> Any:
        if not (self.doubtful or self.opaque):
            with suppress(*CANNOT_COMPILE):
                from numeric.native.functions import Elementwise

                working = dtype if self.single else DOUBLE
                return Elementwise(self._first, working, self._arity, numbers, self._reach(working), bool(self.quick))
        return None

    def _reach(self, dtype: np.dtype) -> float:
        """0 if every size was checked."""
        return self.reach[dtype == DOUBLE] if self.reach else 0

    def _is_plain(self, inputs: Arrays, outputs: Arrays) -> bool:
        """Whether it is quick to see that no element is in doubt."""
        if self.doubtful or not all(math.isfinite(low) and math.isfinite(high) for low, high in map(_ends, outputs)):
            return False
        reach = self._reach(outputs[0].dtype)
        sizes = (_ends(abs(x) + (x == 0)) for x in inputs)
        return not reach or all(1 / reach <= low and high <= reach for low, high in sizes)

    def _carefully(self, inputs: Arrays, outputs: Arrays) -> None:
        _fill(self.kernel, inputs, outputs)
        if self._is_plain(inputs, outputs):
            return
        doubt = ~np.isfinite(outputs).all(axis=0) | self.doubtful
        if reach := self._reach(outputs[0].dtype):
            for size in map(np.abs, inputs):
                doubt |= (size > reach) | ((size < 1 / reach) & (size > 0))
        if (doubt := doubt & ~np.isnan(inputs).any(axis=0)).any():
            rows = [values[doubt].astype(DOUBLE) for values in inputs]
            if outputs[0].dtype == DOUBLE:
                redone = self.exact(rows)
            else:
                redone = in_blocks(partial(_quietly, self._carefully), rows, len(outputs), DOUBLE, DOUBLE)
            for output, values in zip(outputs, redone):
                output[doubt] = values


@dataclass(eq=False, repr=False)
class MatrixFunction(Function):
    """Its results are the entries of one array, whose first two axes are the matrix's."""

    shape: tuple[int, ...] = ()

    def __call__(self, *args: Any, **named: Any) -> Any:
        found = super().__call__(*args, **named)
        entries = np.ma.array(found) if any(map(np.ma.isMaskedArray, found)) else np.array(found)
        return entries.reshape(self.shape + entries.shape[1:])


def _listed(result: Any) -> Arrays:
    return result if type(result) is tuple else [result]


def _ends(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest, or NaN. On a short array this is far quicker than `min` and `max`."""
    return values.item(values.argmin()), values.item(values.argmax())


def _fill(kernel: Kernel, inputs: Arrays, outputs: Arrays) -> None:
    for output, values in zip(outputs, _listed(kernel(*inputs))):
        output[...] = values


def as_arrays(args: tuple[Any, ...]) -> tuple[tuple[np.ndarray, ...], np.dtype]:
    """Floats decide the precision; integers and Python's own numbers follow. Large arrays are cast block by block."""
    arrays, sizes = [], set()
    for arg in args:
        array = np.asarray(arg)
        if array.dtype.kind == "O":
            array = np.array([float(item) for item in array.flat]).reshape(array.shape)
        elif array.dtype.kind not in "fiub":
            raise TypeError(f"the inputs must be real numbers, not {array.dtype}")
        if array.dtype.kind == "f" and type(arg) is not float:
            sizes.add(array.itemsize)
        arrays.append(array)
    dtype = SINGLE if sizes and max(sizes) <= 4 else DOUBLE
    return tuple(a if a.dtype == dtype or a.size > SMALL else _quietly(a.astype, dtype) for a in arrays), dtype
