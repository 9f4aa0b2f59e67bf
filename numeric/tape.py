"""A trace as NumPy calls that write into buffers, each of which is used again once its value is dead."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from numeric.blocks import BLOCK_BYTES, scratch
from numeric.trace import TESTS, Trace


class _Special:
    """`scipy.special`, which is slow to import, from when it is first used."""

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(import_module("scipy.special"), name))


special = _Special()


class Tape:
    """A function of arrays, with these `parameters`. `stores` has the parameter that each result is written into."""

    def __init__(self, trace: Trace, parameters: Sequence[str], stores: Mapping[str, str], dtype: np.dtype) -> None:
        steps = trace.leading_to(stores)
        last_use = {operand: name for name, _, operands in steps for operand in operands}
        temporaries = {name for name, operation, _ in steps if operation not in TESTS and name not in stores}
        body: list[str] = []
        free: list[str] = []
        buffers: list[str] = []
        for name, operation, operands in steps:
            free += [x for x in dict.fromkeys(operands) if x in temporaries and last_use[x] == name]
            if name in temporaries and not free:
                buffers.append(f"_b{len(buffers)}")
                free.append(buffers[-1])
            out = free.pop() if name in temporaries else stores.get(name)
            body.append(f"{name} = {operation}({', '.join([*operands, out] if out else operands)})")
        # A ufunc would convert a Python float on every call.
        namespace: dict[str, Any] = {name: np.array(number, dtype) for name, number in trace.numbers().items()}
        namespace |= {operation: ufunc(operation, dtype) for _, operation, _ in steps}
        exec(definition("run", [*parameters, *(f"{name}=None" for name in buffers)], body), namespace)
        self.run: Callable[..., None] = namespace["run"]  # called so, it has NumPy allocate its buffers
        self.buffers, self.dtype = len(buffers), dtype

    def __call__(self, *blocks: np.ndarray) -> None:
        """Large temporaries are not left to malloc, which may hand their pages back to the system after every call."""
        self.run(*blocks, *[buffer[: len(blocks[0])] for buffer in scratch(self.buffers, self.dtype)])


def definition(name: str, parameters: Sequence[str], body: Sequence[str]) -> str:
    return "\n    ".join([f"def {name}({', '.join(parameters)}):", *body])


def ufunc(name: str, dtype: np.dtype) -> Callable[..., Any]:
    """A trace's operation. Ours take the place of those of NumPy's that have a branch for each element."""
    if name in ("maximum", "minimum"):
        return partial(_extreme, getattr(np, name))
    own: dict[str, Callable[..., Any]] = {"where": _where, "sign": _sign, "indicator": partial(_indicator, dtype)}
    return own.get(name) or getattr(np, name, None) or getattr(special, name)


def _where(mask: np.ndarray, then: np.ndarray, otherwise: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    out = np.empty(mask.shape, then.dtype) if out is None else out
    if (count := np.count_nonzero(mask)) in (0, mask.size) or then is otherwise:
        np.copyto(out, then if count else otherwise)
        return out
    if out is otherwise:  # which is read again after `out` is written
        mask, then, otherwise = ~mask, otherwise, then
    kind = np.int64 if out.itemsize == 8 else np.int32
    bits, others = out.view(kind), otherwise.view(kind)
    np.bitwise_xor(then.view(kind), others, bits)
    np.multiply(bits, mask, bits)
    np.bitwise_xor(bits, others, bits)
    return out


def _sign(values: np.ndarray, out: np.ndarray) -> np.ndarray:
    if np.isnan(values[values.argmax()]):
        return np.sign(values, out)
    return _indicator(out.dtype, (values > 0).view(np.int8) - (values < 0).view(np.int8), out)


def _indicator(dtype: np.dtype, mask: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    if out is None:
        return mask.astype(dtype)
    np.copyto(out, mask)
    return out


def _extreme(function: np.ufunc, x: np.ndarray, limit: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """NumPy compares with an array of one number several times as fast as with the number."""
    if not x.ndim:
        x, limit = limit, x
    if x.size > 2048 and not limit.ndim:
        limit = _filled(float(limit), x.dtype)[: x.size].reshape(x.shape)
    return function(x, limit, out=out)


@lru_cache(maxsize=16)
def _filled(number: float, dtype: np.dtype) -> np.ndarray:
    return np.full(BLOCK_BYTES // dtype.itemsize, number, dtype)
