"""Dots in a sum or a product stand for the terms between those that are written."""

import numpy as np
import pytest

import derive
import numeric

X = np.array([0.5, -2.0, 3.0, 1.5])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"x_1^2 + x_2^2 + \cdots + x_n^2", (X**2).sum()),
        (r"\log(e^{x_1} + \dots + e^{x_K})", np.log(np.exp(X).sum())),
        (r"x_1 x_2 \cdots x_n", X.prod()),
    ],
)
def test_a_run_of_entries(source, expected):
    assert numeric.lambdify("x", source)(X) == pytest.approx(expected)


def test_a_run_of_powers():
    assert numeric.lambdify("x", r"1 + x + x^2 + \dots + x^5")(2.0) == 63


@pytest.mark.parametrize("source", [r"x + \dots + y", r"x_1 + \dots + y_n", r"x_1^2 + \dots + \log x_n"])
def test_unlike_terms_are_refused(source):
    with pytest.raises(derive.DeriveError, match="which terms these dots stand for"):
        derive.diff(source, "x")
