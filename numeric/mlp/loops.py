"""What `rows` does, as loops for Numba, whose own broadcasts and reductions along an axis are slow or missing."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import intrinsic, overload, register_jitable

from numeric.function import Kernel
from numeric.mlp import rows

MAX_SLABS = 3  # a few small products are quicker than one that is repacked and shared between threads

_OPTIONS: Any = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}  # a sum may be taken in any order


def _stands_for(function: Kernel) -> Callable[[Kernel], Kernel]:
    def register(loop: Kernel) -> Kernel:
        overload(function, jit_options=_OPTIONS, strict=False)(lambda *types: loop)
        return loop

    return register


register_jitable(rows.is_small)


@intrinsic
def _without_owner(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), emit


@_stands_for(rows.borrowed)
def _borrowed(array: np.ndarray) -> np.ndarray:
    return _without_owner(array)  # type: ignore[call-arg]


@register_jitable
def _in_rows(matrix: np.ndarray) -> np.ndarray:
    if matrix.flags.c_contiguous:
        return np.ascontiguousarray(matrix)
    copy = np.empty(matrix.shape, matrix.dtype)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            copy[i, j] = matrix[i, j]
    return copy


@_stands_for(rows.product)
def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
    slabs = -(-len(left) * right.size // rows.SMALL_PRODUCT)
    if 1 < slabs <= MAX_SLABS and len(left) >= 16 * slabs:
        left_rows, right_rows, most = _in_rows(left), _in_rows(right), rows.SMALL_PRODUCT // right.size // 8 * 8
        for start in range(0, len(left), most):
            np.dot(left_rows[start : start + most], right_rows, out[start : start + most])
    elif not right.flags.c_contiguous and rows.is_small(left, right):
        np.dot(left, _in_rows(right), out)
    else:
        np.dot(left, right, out)
    return out


@_stands_for(rows.gather)
def _gather(matrix: np.ndarray, chosen: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(chosen)):
        row = chosen[i]
        for j in range(matrix.shape[1]):
            out[i, j] = matrix[row, j]


@_stands_for(rows.add_to_rows)
def _add_to_rows(matrix: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(len(row)):
            matrix[i, j] += row[j]


@_stands_for(rows.scale_rows)
def _scale_rows(matrix: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(matrix)):
        factor = factors[i]
        for j in range(matrix.shape[1]):
            matrix[i, j] *= factor


@_stands_for(rows.column_sums)
def _column_sums(matrix: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for i in range(len(matrix)):
        for j in range(len(out)):
            out[j] += matrix[i, j]


@_stands_for(rows.spread_row_sums)
def _spread_row_sums(matrix: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(matrix)):
        total = matrix.dtype.type(0)
        for j in range(matrix.shape[1]):
            total += matrix[i, j]
        for j in range(matrix.shape[1]):
            out[i, j] = total


@_stands_for(rows.subtract_row_maxima)
def _subtract_row_maxima(matrix: np.ndarray) -> None:
    for i in range(len(matrix)):
        top = matrix[i, 0]
        for j in range(matrix.shape[1]):
            top = max(top, matrix[i, j])
        for j in range(matrix.shape[1]):
            matrix[i, j] -= top


@_stands_for(rows.weighted_sum)
def _weighted_sum(matrix: np.ndarray, factors: np.ndarray) -> float:
    total = 0.0
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            total += factors[i] * matrix[i, j]
    return total
