"""Masked arrays and pandas objects, against NumPy's and pandas' own arithmetic."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_array_equal

import numeric
from numeric.containers import aligned, labelled

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("error")

made = cache(numeric.lambdify)
MASKED = np.ma.array([1.0, -999, 3], mask=[0, 1, 0])
SERIES = pd.Series({"b": 0.75, "a": 0.25, "c": 2})
FRAME = pd.DataFrame([[1.0, 2.0], [3, 4]], index=["v", "u"], columns=["c", "a"])


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (MASKED, 2),
        (MASKED.astype(np.float32), np.float32([1, 2, 3])),
        (MASKED.astype(int), MASKED[:, None]),
        (np.ma.array([1.0, 2]), [3, 4]),
        (np.ma.masked_less(np.linspace(-1, 1, 100_000), 0), 1),
    ],
)
def test_masks_are_joined(x, y):
    got, expected = made("x y", "x - y")(x, y), x - y
    assert_array_equal(np.ma.getmaskarray(got), np.ma.getmaskarray(expected))
    assert_array_equal(got.compressed(), expected.compressed(), strict=expected.dtype.kind == "f")


def test_masks_reach_every_kind_of_result():
    x = sp.Symbol("x")
    assert numeric.sigmoid(np.ma.masked) is np.ma.masked
    assert numeric.relu([MASKED, MASKED]).sum() == 8
    assert [part.sum() for part in made("x", ("2x", "x^2"))(x=MASKED)] == [8, 10]
    assert numeric.lambdify(x, sp.Matrix([x, 1]))(MASKED).sum() == 6


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (SERIES, SERIES[::-1]),
        (SERIES, SERIES[1:]),
        (SERIES.astype("float32"), 1),
        (SERIES, np.array([1, 2, 3])),
        (FRAME, SERIES),
        (SERIES, FRAME),
        (FRAME, FRAME.iloc[::-1, ::-1]),
        (pd.Series([1.0, 2], ["a", "a"]), pd.Series([5, 3], ["a", "a"])),
    ],
)
def test_labels_are_joined_as_in_pandas(x, y):
    check = pd.testing.assert_frame_equal if (x - y).ndim == 2 else pd.testing.assert_series_equal
    check(made("x y", "x - y")(x, y), x - y)


def test_missing_values_are_nan():
    assert_array_equal(numeric.relu(pd.Series([1, None], dtype="Int64")), [1, np.nan])
    assert_array_equal(
        numeric.relu(pd.DataFrame({"a": [1, None], "b": [True, False]}).convert_dtypes())["a"], [1, np.nan]
    )


@pytest.mark.parametrize("other", [pd.Series([1, 2], ["a", "a"]), np.ones((2, 3))])
def test_labels_that_cannot_be_kept_are_refused(other):
    with pytest.raises(ValueError, match="labels"):
        made("x y", "x - y")(SERIES, other)


def test_whole_arrays_are_put_in_one_order():
    weights = SERIES[["a", "c"]]
    (matrix, vector), labels = aligned([FRAME, weights], ["mn", "n"])
    pd.testing.assert_series_equal(labelled(matrix @ vector, "m", labels), FRAME @ weights)
    with pytest.raises(ValueError, match="'b'"):
        aligned([FRAME, SERIES], ["mn", "n"])
    with pytest.raises(ValueError, match="masked"):
        aligned([MASKED], ["n"])


def test_plain_inputs_load_no_pandas():
    script = "import sys, numeric; numeric.sigmoid([1, 2]); assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
