"""A function of whole arrays is worked out again in wider floats where a value on the way leaves the range."""

import numpy as np
import pytest

import derive
import numeric

SOFTMAX = r"p_i = e^{x_i} / \sum_k e^{x_k}; "
extended = pytest.mark.skipif(np.finfo(np.longdouble).maxexp == 1024, reason="needs extended precision")


@pytest.mark.parametrize(
    ("source", "x", "value"),
    [
        (r"\|x\|", np.float32([3e19, 4e19]), 5e19),
        (r"(\sum_i |x_i|^{20})^{1/20}", np.float32([100, 0]), 100),
        (r"\log \sum_i \cosh x_i", np.float32([100, 0]), 100 - np.log(2)),
        (SOFTMAX + r"-\sum_i \log(1 - p_i)", np.float32([0, 18]), 18),
        pytest.param(r"\|x\|", np.array([3e200, 4e200]), 5e200, marks=extended),
        pytest.param(r"(\prod_i x_i)^{1/400}", np.full(400, 0.1), 0.1, marks=extended),
    ],
)
def test_a_value_in_range_is_found(source, x, value):
    found = numeric.lambdify("x", source)(x)
    assert found == pytest.approx(value, rel=1e-6) and found.dtype == x.dtype


def test_an_overflow_does_not_end_in_a_gradient_of_0():
    gradient = numeric.lambdify("x", derive.diff(r"\log \sum_i \cosh x_i", "x"))
    np.testing.assert_allclose(gradient(np.float32([100, 0])), [1, 0])


def test_class_numbers_do_not_pass_for_one_row_of_targets():
    with pytest.raises(ValueError, match="class numbers"):
        numeric.softmax_cross_entropy(np.eye(3), [2, 0, 1])
