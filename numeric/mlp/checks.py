"""Checks of what users pass in. Each error names the argument and what is wrong with it."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

_RANGES = {
    "above 0": lambda value: 0 < value < np.inf,
    "0 or more": lambda value: 0 <= value < np.inf,
    "above 0 and below 1": lambda value: 0 < value < 1,
    "0 or more and below 1": lambda value: 0 <= value < 1,
}


def check_numbers(within: str, **values: Any) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and _RANGES[within](value)):
            raise ValueError(f"{name} must be a number that is {within}, not {value!r}")


def check_counts(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, Integral) or int(value) < 1:
            raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}")


def check_choice(choices: Collection[Any], **values: Any) -> None:
    for name, value in values.items():
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_unmasked(**arrays: Any) -> None:
    """NumPy and scikit-learn would read what lies under a mask."""
    for name, values in arrays.items():
        if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
            place = np.argwhere(np.ma.getmaskarray(values))[0].tolist()
            raise ValueError(f"{name} is masked at {place}; leave out such rows, or fill them in with .filled(value)")


def real_array(name: str, values: Any) -> np.ndarray:
    check_unmasked(**{name: values})
    array = np.asarray(values)
    if array.dtype.kind not in "fiubO":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def finite_array(name: str, values: Any, dtype: np.dtype, first_row: int = 0) -> np.ndarray:
    """`values` as a contiguous array of `dtype`."""
    given = real_array(name, values)
    if given.dtype == dtype:
        array = np.ascontiguousarray(given)
    else:
        with np.errstate(over="ignore"):
            array = np.ascontiguousarray(given, dtype)
    if not all_finite(array):
        row, *columns = np.argwhere(~np.isfinite(array))[0]
        value = np.array(given.reshape(array.shape)[row, *columns], float)
        what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"a value too large for {dtype}"
        raise ValueError(f"{name} holds {what} at [{', '.join(map(str, [first_row + row, *columns]))}]")
    return array


def all_finite(array: np.ndarray) -> bool:
    """The extremes of a large array tell this with no temporary."""
    return bool(np.isfinite(array if array.size < 1 << 16 else [array.min(), array.max()]).all())
