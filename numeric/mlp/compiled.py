"""The passes as machine code. A step runs once with its operations recorded, and that program is then replayed.

Kernels take any shape, so a new network compiles nothing, and a new activation, loss or optimizer one small loop.
"""

from collections.abc import Callable
from contextvars import copy_context
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np

from numeric.blocks import Arrays, thread_count
from numeric.mlp.rows import RECORDER, Fused
from numeric.native import elementary, products
from numeric.native.builder import Builder
from numeric.native.loops import SHORT, Loop
from numeric.native.program import Call, Program
from numeric.native.trace import Trace, Tracer


class Recorder(Program):
    """The operations of `step`, for stacks whose entries are like these."""

    def __init__(self, step: Callable[..., None], stacks: Arrays) -> None:
        super().__init__(entries := [stack[0] for stack in stacks])
        context = copy_context()
        context.run(RECORDER.set, self)
        context.run(step, *entries)

    def product(self, left: np.ndarray, right: np.ndarray, out: np.ndarray, row: np.ndarray | None) -> None:
        self.add(products.product(left, right, out, np.zeros_like(out[0]) if row is None else row, thread_count()))

    def gather(self, matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
        parts = min(out.nbytes >> 15, thread_count()) or 1
        self.add(Call(_gather(out.dtype), parts, parts > 1, (matrix, rows, out, *out.shape, -(-len(out) // parts))))

    def loop(self, fused: Fused, arrays: Arrays) -> None:
        first = arrays[0]
        short = fused.along_rows and first.shape[1] <= SHORT
        loop = _loop(fused, first.dtype, tuple(array.shape != first.shape for array in arrays), short)
        self.add(loop.rows(arrays) if fused.along_rows else loop.flat(arrays))


@lru_cache(maxsize=256)
def _loop(fused: Fused, dtype: np.dtype, single: tuple[bool, ...], short: bool) -> Loop:
    trace = Trace(elementary.rules(dtype))
    results = trace.outputs(fused.formula(*(Tracer(trace, name) for name in fused.inputs)))
    return Loop(trace, dict(zip(fused.parameters, single)), dict(zip(results, fused.outputs)), dtype, short)


@cache
def _gather(dtype: np.dtype) -> Any:
    code = Builder(2, dtype)
    arguments, part = code.arguments
    matrix, rows, out, count, width, height = islice(code.words(arguments), 6)
    for i in code.range(part * height, ((part + 1) * height).at_most(count)):
        start = next(code.words(rows + 8 * i)) * width
        for j in code.range(0, width, code.lanes):
            mask = code.first(width - j)
            code.write(code.read(matrix + (start + j) * code.size, mask), out + (i * width + j) * code.size, mask)
    return code.finish()
