"""What the passes are made of. Each operation writes in place: at once in NumPy, or later, as a call in a program."""

import inspect
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np

from numeric.function import Kernel

RECORDER: ContextVar[Any] = ContextVar("recorder", default=None)  # while there is one, operations go to it

_ones = lru_cache(maxsize=16)(np.ones)


def product(left: np.ndarray, right: np.ndarray, out: np.ndarray, row: np.ndarray | None = None) -> None:
    """left·right, with `row` added to each of its rows."""
    if recorder := RECORDER.get():
        return recorder.product(left, right, out, row)
    np.matmul(left, right, out)
    if row is not None:
        out += row


def column_sums(matrix: np.ndarray, out: np.ndarray) -> None:
    product(_ones((1, len(matrix)), matrix.dtype), matrix, out[None])


def gather(matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    if recorder := RECORDER.get():
        return recorder.gather(matrix, rows, out)
    matrix.take(rows, 0, out, "clip")  # the usual mode would copy twice


class Fused:
    """`formula`, storing its results in `outputs`. It is called with the formula's arguments, then the other outputs.

    The first is a contiguous array. The others are like it, or hold one number: for each row, if it works `along_rows`.
    """

    def __init__(self, formula: Kernel, *outputs: str, along_rows: bool = False) -> None:
        self.formula, self.outputs, self.along_rows = formula, outputs, along_rows
        self.inputs = list(inspect.signature(formula).parameters)
        self.parameters = list(dict.fromkeys([*self.inputs, *outputs]))

    def __call__(self, *arrays: np.ndarray) -> None:
        if recorder := RECORDER.get():
            return recorder.loop(self, arrays)
        results = self.formula(*arrays[: len(self.inputs)])
        for output, values in zip(self.outputs, results if type(results) is tuple else [results]):
            arrays[self.parameters.index(output)][...] = values
