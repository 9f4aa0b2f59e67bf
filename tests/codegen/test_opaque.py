"""Functions that have no code of ours, and SciPy's, which raise no flags."""

import pickle
import warnings
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import numeric

made = cache(numeric.lambdify)
x = sp.Symbol("x", real=True)


class bump(sp.Function):
    def _eval_evalf(self, prec):
        return sp.exp(-(self.args[0] ** 2))._eval_evalf(prec)


@pytest.mark.parametrize(
    ("expression", "true"),
    [
        (sp.loggamma(x) + sp.exp(x) - 1, lambda v: mpmath.loggamma(v) + mpmath.expm1(v)),
        (sp.polygamma(1, x**2), lambda v: mpmath.psi(1, v**2)),
        (sp.log(sp.besseli(0, x)), lambda v: mpmath.log(mpmath.besseli(0, v))),
        (sp.LambertW(x), mpmath.lambertw),
        (sp.atan2(2, x - 1), lambda v: mpmath.atan2(2, v - 1)),
        (bump(x / 100) + x, lambda v: mpmath.exp(-((v / 100) ** 2)) + v),
    ],
    ids=lambda value: str(value) if isinstance(value, sp.Basic) else "",
)
def test_a_function_of_sympys(expression, true):
    with warnings.catch_warnings(action="ignore", category=numeric.SlowPathWarning):
        function = numeric.lambdify(x, expression)
    points = np.array([2.0**-30, 0.375, 7.5, 80])
    with mpmath.workprec(200):
        expected = np.array([float(true(mpmath.mpf(v))) for v in points])
    assert_allclose(function(points), expected, rtol=1e-13, strict=True)
    assert_allclose(function(np.float32(points)), np.float32(expected), rtol=1e-6, strict=True)
    assert_allclose(function(np.tile(points, 20_000))[-4:], expected, rtol=1e-13)
    assert function(7.5) == pytest.approx(expected[2], rel=1e-13) and np.isnan(function(np.nan))


def test_outside_its_domain_a_function_is_nan():
    function = pickle.loads(pickle.dumps(numeric.lambdify(x, sp.loggamma(x))))
    assert_allclose(function([-0.5, 3]), [np.nan, np.log(2)])  # SciPy gives log |Γ|


@pytest.mark.filterwarnings("ignore:no fast form")
@pytest.mark.parametrize(
    ("text", "true"),
    [("legendre(5/2, x)", mpmath.legendre(2.5, 0.25)), ("1/chebyshevt(1/2, x)", 1 / mpmath.chebyt(0.5, 0.25))],
)
def test_a_fractional_degree_has_no_real_value_below_minus_one(text, true):
    assert_allclose(numeric.lambdify("x", text)([-2.5, 0.25]), [np.nan, float(true)], rtol=1e-13)


def test_scipy_is_not_given_an_argument_that_would_hang_it():
    with warnings.catch_warnings(action="ignore", category=numeric.SlowPathWarning):
        found = numeric.lambdify(x, sp.polygamma(2, x))([-1e15 - 0.25, -2.25])
    assert found[1] == pytest.approx(float(mpmath.psi(2, -2.25)), rel=1e-13)


@pytest.mark.parametrize("size", [1, 10_000, 70_000])
@pytest.mark.parametrize(("u", "v"), [(26.7, 1e30), (27.5, 1e30), (30, 1e200)])
def test_underflow_in_scipy(u, v, size):
    found = made("x y", "y erfc(x)")(np.full(size, u), v)
    assert_allclose(found, float(v * mpmath.erfc(u)), rtol=1e-12)


@pytest.mark.filterwarnings("ignore:no fast form")
def test_a_huge_whole_number_is_not_multiplied_out():
    assert numeric.lambdify("x", "binomial(1e9, x)")(2) == pytest.approx(10**9 * (10**9 - 1) / 2)
