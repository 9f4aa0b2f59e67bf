"""What a generated function does with its inputs, at its edges, and on large arrays."""

import inspect
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import derive
import numeric
from numeric import blocks

pytestmark = pytest.mark.filterwarnings("error")

made = cache(numeric.lambdify)
LARGE = 400_003
PLAIN = {
    "3": lambda x, z: 3,
    "x": lambda x, z: x,
    "(x - z)^2": lambda x, z: (x - z) ** 2,
    "1 if x > z else 2": lambda x, z: 2 - (x > z),
}


@pytest.mark.parametrize(
    ("inputs", "dtype", "shape"),
    [
        ((1, 2), np.float64, ()),
        (([1, 2], 0.5), np.float64, (2,)),
        ((np.float32([[1], [2]]), np.float32([1, 2, 3])), np.float32, (2, 3)),
        ((np.float32([1]), 0.1), np.float32, (1,)),
        ((np.float32([1]), np.int64([1])), np.float32, (1,)),
        ((np.float32([1]), np.float64([1])), np.float64, (1,)),
        ((np.uint8([0]), np.array([True])), np.float64, (1,)),
        ((np.empty((0, 3)), 1), np.float64, (0, 3)),
        ((np.ones((300, 1), np.float32), np.arange(300)), np.float32, (300, 300)),
    ],
)
@pytest.mark.parametrize("text", PLAIN)
def test_results_take_the_shape_and_precision_of_the_inputs(text, inputs, dtype, shape):
    got = made("x z", text)(*inputs)
    assert (got.dtype, got.shape) == (dtype, shape)
    assert not any(np.shares_memory(got, given) for given in inputs)
    assert_allclose(got, np.broadcast_to(PLAIN[text](*map(np.float64, inputs)), shape), rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("(e^x - 1)/x", [0, -inf, inf], [1, 0, inf]),
        ("x*log(x)", [0, 1, -1], [0, 0, nan]),
        ("sin(x)/x", [0, inf], [1, 0]),
        ("(1 + 1/x)^x", [0, inf], [1, np.e]),
        ("x/sqrt(1 + x^2)", [-inf, 1.7e308, 5e-324], [-1, 1, 5e-324]),
        ("x/(1 + e^-x)", [-inf, inf], [0, inf]),
        ("x/abs(x)", [0, -inf], [nan, -1]),
        ("sin(x)", [inf], [nan]),
        ("1/x", [0], [inf]),
        ("log(x + 1) - log(x)", [-2, inf], [nan, 0]),
        ("x if x > 0 else e^x - 1", [800], [800]),
        ("1 if x > 0 else 2", [nan], [nan]),
        ("3", [nan], [nan]),
    ],
)
def test_limits_and_undefined_points(text, x, expected):
    assert_allclose(made("x", text)(x), expected, rtol=1e-15)


def test_several_variables_beyond_the_checked_sizes():
    assert_allclose(made("x y", "x*log(x/y)")([0, 1e-300], [1, 1e300]), [0, -600e-300 * np.log(10)], rtol=1e-15)
    assert_allclose(made("x y", "x*y/(x + y)")(np.float32(1e30), np.float32(1e30)), 5e29, rtol=1e-6)
    assert_array_equal(made("x y", "log(e^x + e^y)")([-inf, -inf], [-inf, 1]), [-inf, 1])
    assert_array_equal(made("x y", "x^y")(-2, [3, 0.5]), [-8, nan])


def test_outside_the_assumptions_is_nan():
    assert_array_equal(numeric.lambdify("x", derive.diff("abs(x)", assume="x > 0"))([-1, 2]), [nan, 1])
    assert_array_equal(
        numeric.lambdify("x z", "x*z", assume="z in {0, 1}, x < z")([-1, -1, 2], [1, 0.5, 1]), [-1, nan, nan]
    )


def test_an_assumed_equation_is_tested():
    function = numeric.lambdify("p q", "2p + 2q", assume="p + q = 1")
    assert_allclose(function(np.float32([0.1, 0.1]), np.float32([0.9, 0.8])), [2, nan], rtol=1e-6)


def test_slow_path_warns_and_is_right():
    with pytest.warns(numeric.SlowPathWarning, match="≤ x ≤"):
        function = numeric.lambdify("x", "exp(-log(x)^2/2)")
    x = 10.0 ** np.arange(-15, 15)
    with mpmath.workprec(200):
        assert_allclose(function(x), [float(mpmath.exp(-(mpmath.log(v) ** 2) / 2)) for v in x], rtol=2e-15)


def test_arguments():
    def scaled(x, alpha=2):
        return alpha * x

    x, alpha = sp.symbols("x alpha")
    assert numeric.lambdify([alpha, x], x - alpha)(1, 3) == 2
    assert (numeric.lambdify("x", scaled)(1), numeric.lambdify("x, alpha", scaled)(1, alpha=5)) == (2, 5)
    assert numeric.lambdify("", "1 + 1")() == 2
    colliding = numeric.lambdify("np t0 lambda", "(np + t0)^2 + lambda")
    assert colliding(1, 2, 3) == 12 and str(inspect.signature(colliding)) == "(np_, t0, lambda_)"
    assert "λ" in colliding.__doc__ and "def function" in colliding.source


@pytest.mark.parametrize(
    ("args", "source", "words"),
    [
        ("x", "alpha*x", "alpha"),
        ("x x", "x", "twice"),
        ({"x"}, "x", "order"),
        ("x", [], "no formula"),
        ("x", "f(x)", "unspecified"),
    ],
)
def test_bad_requests(args, source, words):
    with pytest.raises(derive.DeriveError, match=words):
        numeric.lambdify(args, source)


@pytest.mark.parametrize("inputs", [(1j,), ("1",), (), (1, 2)])
def test_bad_calls(inputs):
    with pytest.raises(TypeError):
        numeric.sigmoid(*inputs)


def test_pickled_function_keeps_its_slow_path():
    copy = pickle.loads(pickle.dumps(made("x", "x/(1 + e^-x)")))
    assert_array_equal(copy([-inf, 0]), [0, 0])
    assert pickle.loads(pickle.dumps(numeric.mish)) is numeric.mish


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("layout", [lambda x: x, lambda x: x[::-3], lambda x: x[3:].reshape(400, -1).T])
def test_blocks_agree_with_scipy(dtype, layout):
    x = np.random.default_rng(0).normal(0, 5, LARGE).astype(dtype)
    x[[5, 70_001, -1, -4]] = 900, -900, nan, inf
    x = layout(x)
    x.flags.writeable = False
    value, slope, same, step = made("x", ("log(1 + e^x)", "1/(1 + e^-x)", "x", "sign(x) if x < 1 else 7"))(x)
    tolerance = 30 * np.finfo(dtype).eps
    assert_allclose(value, np.logaddexp(0, x, where=x == x, out=x.copy()), rtol=tolerance)
    assert_allclose(slope, special.expit(x), rtol=tolerance)
    assert_array_equal(same, x)
    assert_array_equal(step, np.where(x >= 1, 7, np.sign(x)))


@pytest.mark.parametrize("delta", [0.5, -1, nan])
def test_a_number_among_large_arrays(delta):
    x = np.linspace(-3, 3, LARGE)
    assert_allclose(numeric.huber(x, 1, delta), special.huber(delta, x - 1) if delta > 0 else nan * x, rtol=1e-15)


def test_working_memory_does_not_grow():
    x = np.arange(4_000_000, dtype=np.int32)[::-1]
    numeric.mish_grad(x)
    tracemalloc.start()
    result = numeric.mish_grad(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.nbytes < 16e6


def test_threads_may_share_a_function():
    rows = [np.linspace(-k, k, LARGE) for k in range(1, 800, 100)]
    with ThreadPoolExecutor(4) as threads:
        for x, got in zip(rows, threads.map(numeric.softplus, rows)):
            assert_allclose(got, np.logaddexp(0, x), rtol=1e-14)


def test_thread_limit(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert blocks.thread_count() == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_survives_a_fork():
    """In a process of its own, since other tests load libraries that do not survive one."""
    script = f"""if True:
        import multiprocessing, numpy, numeric
        x = numpy.zeros({LARGE})
        numeric.sigmoid(x)
        with multiprocessing.get_context("fork").Pool(1) as child:
            assert (child.apply_async(numeric.sigmoid, [x]).get(60) == 0.5).all()
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_sympy_matrix_gives_an_array():
    x, y = sp.symbols("x y")
    jacobian = sp.Matrix([x * y, sp.log(1 + sp.exp(x)), 3]).jacobian([x, y])
    function = pickle.loads(pickle.dumps(numeric.lambdify([x, y], jacobian)))
    assert_allclose(function(0.5, 2), sp.lambdify([x, y], jacobian)(0.5, 2), rtol=1e-15, strict=True)
    assert_array_equal(function([0, 800], 2), [[[2, 2], [0, 800]], [[0.5, 1], [0, 0]], [[0, 0], [0, 0]]])


def test_sympys_modules_argument():
    assert numeric.lambdify("x", "2x", "numpy")(1) == numeric.lambdify("x", "2x", modules=[np, "scipy"])(1) == 2
    with pytest.raises(derive.DeriveError, match="derive code"):
        numeric.lambdify("x", "2x", "torch")
