"""Products, and work along one axis of a batch, in place. `loops` has the same for Numba."""

from functools import lru_cache

import numpy as np

SMALL_PRODUCT = 100**3  # multiplications
NARROW = 32  # columns; along so short an axis, a product with ones is several times quicker than a reduction


@lru_cache(maxsize=64)
def _ones(dtype: np.dtype, *shape: int) -> np.ndarray:
    return np.ones(shape, dtype)


def borrowed(array: np.ndarray) -> np.ndarray:
    """In Numba, a view with no owner. Counting references to one would take half the time of a small network's step."""
    return array


def product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
    if out.size < 4096:
        return left.dot(right, out)  # quicker to call, but it clears `out` first
    return np.matmul(left, np.ascontiguousarray(right) if is_small(left, right) else right, out)


def is_small(left: np.ndarray, right: np.ndarray) -> bool:
    """OpenBLAS does not repack such operands, and is twice as quick with `right` in rows: that pays for a copy."""
    return len(left) >= 16 and len(left) * right.size <= SMALL_PRODUCT


def gather(matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    matrix.take(rows, 0, out, "clip")  # the usual mode would copy twice


def add_to_rows(matrix: np.ndarray, row: np.ndarray) -> None:
    matrix += row


def scale_rows(matrix: np.ndarray, factors: np.ndarray) -> None:
    matrix *= factors[:, None]


def column_sums(matrix: np.ndarray, out: np.ndarray) -> None:
    _ones(matrix.dtype, len(matrix)).dot(matrix, out)


def spread_row_sums(matrix: np.ndarray, out: np.ndarray) -> None:
    """Each element of `out` becomes the sum of its row of `matrix`."""
    if (width := matrix.shape[1]) <= NARROW:
        matrix.dot(_ones(matrix.dtype, width, width), out)
    else:
        out[...] = matrix.sum(1, keepdims=True)


def subtract_row_maxima(matrix: np.ndarray) -> None:
    columns = matrix.T.copy() if matrix.shape[1] <= NARROW else matrix.T
    matrix -= np.maximum.reduce(columns)[:, None]


def weighted_sum(matrix: np.ndarray, factors: np.ndarray) -> float:
    return float(factors.dot(matrix).dot(_ones(matrix.dtype, matrix.shape[1])))
