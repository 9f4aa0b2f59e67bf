"""A generated function, recorded once and replayed on blocks with `out=`, so that it allocates nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from numeric.blocks import BLOCK_BYTES, Arrays, scratch
from numeric.trace import TESTS, Trace, Value


class _Special:
    """`scipy.special`, which is slow to import, from when it is first used."""

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(import_module("scipy.special"), name))


special = _Special()


def ufunc(name: str) -> Callable[..., Any]:
    """A trace's operation."""
    own: dict[str, Callable[..., Any]] = {"where": select, "sign": _sign}
    if found := own.get(name) or getattr(np, name, None) or getattr(special, name, None):
        return found
    raise NotImplementedError(name)


def select(mask: np.ndarray, then: np.ndarray, otherwise: np.ndarray, out: np.ndarray) -> None:
    """`np.where` on the bits, with no branch to mispredict. `out` is neither `mask` nor `otherwise`."""
    if not (count := np.count_nonzero(mask)) or count == mask.size:
        np.copyto(out, then if count else otherwise)
        return
    kind = np.int64 if out.itemsize == 8 else np.int32
    bits, others = out.view(kind), otherwise.view(kind)
    np.bitwise_xor(then.view(kind), others, bits)
    np.multiply(bits, mask, bits)
    np.bitwise_xor(bits, others, bits)


def _sign(values: np.ndarray, out: np.ndarray) -> None:
    """`np.sign`, with no branch to mispredict."""
    if np.isnan(values[values.argmax()]):
        np.sign(values, out)
    else:
        np.copyto(out, (values > 0).view(np.int8) - (values < 0).view(np.int8))


class Tape:
    """Inputs that are `fixed` to one number are worked in as the tape is made. The others are None there.

    Slots hold the inputs, the outputs, the constants, and then each buffer twice: as numbers and as a mask.
    """

    def __init__(self, kernel: Callable[..., Any], dtype: np.dtype, fixed: Sequence[np.floating | None]) -> None:
        trace, inputs = Trace(), [f"x{k}" for k in range(len(fixed))]
        given = [Value(trace, name) if number is None else number for name, number in zip(inputs, fixed)]
        outputs = trace.outputs(kernel(*given))
        steps, numbers = trace.leading_to(outputs), trace.numbers()
        # NumPy compares with an array of one number several times as fast as with the number.
        spread = {x for _, operation, operands in steps if operation in ("maximum", "minimum") for x in operands}
        self.dtype, self.buffers = dtype, 0
        self.constants = [_filled(k, dtype) if name in spread else np.array(k, dtype) for name, k in numbers.items()]
        self.steps: list[tuple[Callable[..., Any], list[int], int]] = []
        slots = {name: slot for slot, name in enumerate([*inputs, *outputs, *numbers])}
        last_use = {operand: name for name, _, operands in steps for operand in operands}
        first = len(slots)
        free: list[int] = []
        for name, operation, operands in steps:
            args = [slots[operand] for operand in operands]
            done = {slot for operand, slot in zip(operands, args) if last_use[operand] == name and slot >= first}
            mask = operation in TESTS
            # Working in place spares the cache, but a mask and numbers would overlap at different strides.
            reusable = set() if mask else done - {args[0], args[2]} if operation == "where" else done
            free += [(slot - first) // 2 for slot in reusable]
            if name not in slots:
                if not free:
                    free.append(self.buffers)
                    self.buffers += 1
                slots[name] = first + 2 * free.pop() + mask
            free += [(slot - first) // 2 for slot in done - reusable]
            self.steps.append((ufunc(operation), args, slots[name]))

    def __call__(self, inputs: Arrays, outputs: Arrays) -> None:
        size = len(outputs[0])
        slots = [*inputs, *outputs, *[number[:size] if number.ndim else number for number in self.constants]]
        for numbers, mask in scratch(self.buffers, self.dtype):
            slots += numbers[:size], mask[:size]
        for operation, args, out in self.steps:
            operation(*[slots[arg] for arg in args], out=slots[out])


@lru_cache(maxsize=16)
def _filled(number: float, dtype: np.dtype) -> np.ndarray:
    return np.full(BLOCK_BYTES // dtype.itemsize, number, dtype)
