"""The passes and their kernels, compiled by Numba.

The passes are compiled once for each precision, and call their four kernels through pointers. So a new activation,
loss or optimizer costs one small loop.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from numeric.function import Kernel
from numeric.mlp import generated, loops, passes, rows

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}  # NaN and infinity keep their meaning
_jitable = register_jitable(**_OPTIONS)

for _module in generated, passes:
    for _function in vars(_module).values():
        if inspect.isfunction(_function) and _function.__module__ == _module.__name__:
            _jitable(_function)


def compiled_run(sources: Sequence[str], dtype: np.dtype) -> Kernel:
    """`passes.run` with its four kernels filled in, from the source of each."""
    real = numba.from_dtype(dtype)
    flat, matrix = real[::1], real[:, ::1]
    signatures = [matrix] * 2, [matrix] * 2, [matrix] * 4, [flat] * 5 + [real]
    kernels = [_kernel(source, numba.void(*types), dtype) for source, types in zip(sources, signatures)]
    wholes, given = numba.intp[::1], matrix.copy(readonly=True)
    arrays = wholes, flat, matrix, matrix, given, wholes, matrix, flat, matrix, flat
    return partial(_run((*map(numba.typeof, kernels), *arrays)), *kernels)


@cache
def _run(signature: tuple[Any, ...]) -> Kernel:
    return _cached(partial(numba.njit, signature, nogil=True), passes.run, str(signature))


@cache
def _kernel(source: str, signature: Any, dtype: np.dtype) -> Any:
    """`source` is made of NumPy's names for operations, and of numbers."""
    names = {**_vocabulary(dtype), "__name__": __name__}
    exec(compile(source, __file__, "exec"), names)  # Numba keeps a function's cache by its file
    kernel = _cached(partial(numba.cfunc, signature), names["kernel"], f"{signature}{source}")
    kernel._numba_type_ = numba.typeof(kernel)  # or else every call works it out anew
    return kernel


@cache
def _vocabulary(dtype: np.dtype) -> dict[str, Any]:
    real: Any = dtype.type
    info, whole = np.finfo(dtype), np.int32 if real is np.float32 else np.int64
    digits, bias = info.nmant, info.maxexp - 1
    biased = real(2**digits + bias)  # added to a whole number, it leaves an exponent in the low bits
    scalar: dict[str, Kernel] = {
        "where": lambda test, then, otherwise: then if test else otherwise,
        "indicator": lambda test: real(1) if test else real(0),
        "fma": lambda a, b, c: a * b + c,
        "power_of_two": lambda k: whole(real(k + biased).view(whole) << digits).view(real),
        "exponent": lambda x: real(whole((real(x).view(whole) >> digits) - bias)),
    }
    names = {**vars(np), **{name: _jitable(function) for name, function in scalar.items()}}
    return {**names, "real": real, "jitable": _jitable, "softmax_loss": passes.softmax_loss}


def _cached(compiler: Callable[..., Any], function: Any, key: str) -> Any:
    """Numba does not see a change in what a function calls, so all that it could call goes into its name."""
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{hashlib.sha256(_sources() + key.encode()).hexdigest()[:16]}"
    try:
        with _sealed(Path(FunctionCache(named).cache_path), named.__qualname__):
            return compiler(cache=True, **_OPTIONS)(named)
    except (RuntimeError, OSError):  # nowhere to write
        return compiler(**_OPTIONS)(named)


@contextmanager
def _sealed(folder: Path, name: str) -> Iterator[None]:
    """Numba runs whatever its cache holds, damaged or not. So files that are not as we left them are thrown out."""
    seal = folder / f"{name}.sha256"

    def files() -> list[Path]:
        return sorted(folder.glob(f"*{name}-*.nb[ic]"))

    def digest() -> bytes:
        return hashlib.sha256(b"".join(file.read_bytes() for file in files())).digest()

    sealed = seal.read_bytes() if seal.exists() else None
    if digest() != sealed:
        for file in files():
            file.unlink(missing_ok=True)
    yield
    if (left := digest()) != sealed:
        seal.write_bytes(left)


@cache
def _sources() -> bytes:
    files = __file__, *map(inspect.getfile, (generated, loops, passes, rows))
    return b"".join(Path(file).read_bytes() for file in files)
