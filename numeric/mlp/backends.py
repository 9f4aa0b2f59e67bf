"""The two ways to take steps: in NumPy, or as a compiled program."""

from collections.abc import Callable
from functools import partial

from numeric.blocks import Arrays
from numeric.function import CANNOT_COMPILE, Kernel

BACKENDS = "auto", "numpy", "compiled", "numba"  # the last two are one


def scanner(step: Kernel, stacks: Arrays, backend: str) -> Callable[[Arrays], None]:
    """What calls `step` on each entry of such `stacks` in turn. A stack of one entry gives it to every step."""
    if backend != "numpy":
        try:
            from numeric.mlp.compiled import Recorder  # llvmlite is slow to import

            return Recorder(step, stacks).run
        except CANNOT_COMPILE as why:
            if backend != "auto":
                raise ValueError(f'this fit cannot be compiled: {why}; use the backend "auto" or "numpy"') from why
    return partial(_scan, step)


def _scan(step: Kernel, stacks: Arrays) -> None:
    for k in range(max(map(len, stacks))):
        step(*[stack[k % len(stack)] for stack in stacks])
