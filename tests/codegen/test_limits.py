"""Ordinary points at which floats give 0·∞ or 0/0, in code with a slow path and in code without one."""

import math

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose

import derive
import numeric
from derive.codegen.stable import stabilise
from derive.codegen.targets import NUMPY

pytestmark = pytest.mark.filterwarnings("error")

CROSS_ENTROPY = "-(t log(y) + (1 - t) log(1 - y))"

# Arguments, formula, variable of the derivative, points, and what the formula with its zero terms left out gives there
CASES = [
    ("t y", CROSS_ENTROPY, None, [(1, 1), (0, 0), (1, 0)], [0, 0, inf]),
    ("t y", CROSS_ENTROPY, "y", [(1, 1), (0, 0), (1, 0), (0.5, 1)], [-1, 1, -inf, inf]),
    ("t y w", f"w ({CROSS_ENTROPY})", "y", [(1, 1, 3), (0, 0, 0.25), (1, 0, 0)], [-3, 0.25, 0]),
    ("t y", "-t (1 - y)^2 log(y) - (1 - t) y^2 log(1 - y)", "y", [(1, 1), (0, 0)], [0, 0]),
    ("t y", "-t/y + (1 - t)/(1 - y)", None, [(1, 1), (0, 0)], [-1, 1]),
    ("t y", "(y - t)/(y(1 - y))", None, [(1, 1), (0, 0)], [-1, 1]),
    ("t y", "-(1 + t) log(1 + y) - (1 - t) log(1 - y)", "y", [(1, 1), (-1, -1)], [-1, 1]),
    ("x a", "(e^(a x) - 1)/a", "a", [(3, 0)], [4.5]),
    ("p q", "p log(p/q)", None, [(0, 0.3), (0, 0)], [0, 0]),
    ("p q", "p log(p/q) + (1 - p) log((1 - p)/(1 - q))", "q", [(1, 1), (0, 0)], [-1, 1]),
    ("k m", "m - k log(m)", "m", [(0, 0), (2, 0)], [1, -inf]),
    ("a b c", "-a log(a) - b log(b) - c log(c)", None, [(1, 0, 0), (0.5, 0, 0.5)], [0, math.log(2)]),
    ("x y", "sqrt(x^2 + y^2)", "x", [(0, 0)], [0]),
    ("x y", "(x - y)/(log(x) - log(y))", None, [(3, 3), (0.1, 0.1)], [3, 0.1]),
    ("x l", "(x^l - 1)/l", None, [(5, 0)], [math.log(5)]),
    ("x y", "x/y", None, [(0, 0)], [nan]),
    ("x y", "x y/(x^2 + y^2)", None, [(0, 0)], [nan]),
    ("x y", "x^2 y/(x^2 + y^2)", None, [(0, 0)], [0]),
    ("p q", "p log(2p/(p + q)) + q log(2q/(p + q))", None, [(0, 0), (0, 1)], [0, math.log(2)]),
    # The value depends on the ratio of the inputs,
    ("x y", "log(x/y)", None, [(0, 0), (inf, inf)], [nan, nan]),
    ("x y", "log(y/x)", None, [(0, 0)], [nan]),
    ("p q", "p log(p/q)", "p", [(0, 0)], [nan]),
    ("p q", "p log(p/q) + (1 - p) log((1 - p)/(1 - q))", "p", [(0, 0), (1, 1), (1, 0.5)], [nan, nan, inf]),
    ("x y", "(x - y)/(log(x) - log(y))", "x", [(2, 2), (inf, inf)], [0.5, nan]),
    # or on the curve that they follow.
    ("x y", "x^2/y", None, [(0, 0), (inf, inf)], [nan, nan]),
    ("x y", "(x - 1)^9/(y - 1)", None, [(1, 1)], [nan]),
    ("x y", "x^2 y/(x^4 + y^2)", None, [(0, 0)], [nan]),
    ("x y", "x^3 y^2/(x^6 + y^4)", None, [(0, 0)], [nan]),
    ("x y z", "x^3/(y^2 + z^2)", None, [(0, 0, 0)], [nan]),
    ("x y", "x^2/(x - y)", None, [(0, 0)], [nan]),
    ("x y", "x/exp(y)", None, [(inf, inf), (1, inf)], [nan, 0]),
    ("x y", "exp(-1/x^2)/y", None, [(0, 0)], [nan]),
    ("x y", "x log(x)/y", None, [(0, 0), (0, 2)], [nan, 0]),
]


@pytest.mark.parametrize(("args", "text", "wrt", "points", "expected"), CASES)
def test_limits(args, text, wrt, points, expected):
    function = numeric.lambdify(args, derive.diff(text, wrt) if wrt else text)
    for dtype in np.float64, np.float32:
        columns = np.array(points, dtype).T
        assert_allclose(function(*columns), expected, rtol=1e-6)
        with np.errstate(all="ignore"):
            assert_allclose(function.kernel(*columns), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "x", "y", "expected"),
    [("log(e^x + e^y)", -inf, -inf, -inf), ("e^x/(e^x + e^y)", inf, -inf, 1), ("x y/(x + y)", inf, inf, inf)],
)
def test_a_limit_at_two_infinite_inputs(text, x, y, expected):
    assert numeric.lambdify("x y", text)(x, y) == expected


@pytest.mark.parametrize("text", ["z log(z/sigmoid(x))", "-z log(sigmoid(x)/z)", "z log(z (1 + e^-x))"])
def test_the_target_of_a_divergence_counts_as_exact(text):
    function = numeric.lambdify("x z", text)
    for dtype in np.float32, np.float64:
        x = np.array([5, 20, 50], dtype)
        assert_allclose(function(x, 1), np.log1p(np.exp(-x.astype(float))), rtol=400 * np.finfo(dtype).eps)


def test_many_perfect_predictions_need_no_slow_path():
    function = numeric.lambdify("t y w", derive.diff(f"w ({CROSS_ENTROPY})", "y"))
    function.exact = None
    w, t = np.linspace(1, 2, 70_000), np.arange(70_000) % 2
    assert_allclose(function(t, t, w), w * (1 - 2 * t), rtol=1e-15)


def test_a_numerator_is_no_weight_in_stabilised_code():
    formula, names = derive.parse("t/y"), {"np": np}
    exec(NUMPY.function(stabilise([formula.subject], formula.scope), "part"), names)
    with np.errstate(all="ignore"):
        assert_allclose(names["part"](np.zeros(1), np.zeros(1)), nan)
