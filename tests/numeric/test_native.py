"""The compiled loops of large arrays, against mpmath and against the NumPy path."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import numeric
from numeric.function import COMPILED
from numeric.tape import ufunc

CompiledLoop = pytest.importorskip("numeric.native", exc_type=ImportError).CompiledLoop
pytestmark = pytest.mark.filterwarnings("error")

ULPS = {"exp": 1.5, "expm1": 2, "log": 1, "log1p": 1, "tanh": 3, "sinh": 2, "cosh": 2, "erf": 3, "erfc": 5, "erfcx": 4}
ORDINARY = np.linspace(-5, 5, COMPILED + 3)


def compiled(operation, *inputs):
    """The first output carries the loop's doubts, so the second is as the arithmetic left it."""
    outputs = [np.empty_like(inputs[0]) for _ in range(2)]
    CompiledLoop(lambda *xs: (xs[0], operation(*xs)), inputs[0].dtype, [False] * len(inputs), 0)(inputs, outputs)
    return outputs[1]


def true_value(name, x):
    if name == "erfcx":
        return mpmath.erfc(x) * mpmath.exp(x * x) if x < 1e10 else 1 / (x * mpmath.sqrt(mpmath.pi))
    return getattr(mpmath, name)(x)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("name", ULPS)
def test_elementary_functions_over_the_whole_range(name, real):
    info, random = np.finfo(real), np.random.default_rng(0)
    with np.errstate(all="ignore"):
        sizes = np.geomspace(float(info.smallest_subnormal), float(info.max) / 2, 100)
        edges = np.log(float(info.max)) + np.array([-1, -0.01, 0.5, 1, 10])
        x = np.array([*sizes, *random.uniform(0, 2, 150), *random.uniform(2, 30, 100), *edges, 0, 1, inf, nan], real)
        x = np.concatenate([x, -x])
        got, usual = compiled(ufunc(name, x.dtype), x), ufunc(name, x.dtype)(x)
        plain = np.isfinite(x) & (abs(usual) >= info.tiny) & (abs(usual) < inf) & ((x > -1e10) | (name != "erfc"))
        plain &= (abs(x) < 1e10) | (name != "erf")
    assert_allclose(got[~plain], usual[~plain], rtol=0, atol=info.tiny)
    with mpmath.workprec(200):
        errors = [float(true_value(name, mpmath.mpf(u)) - y) for u, y in zip(x[plain].tolist(), got[plain].tolist())]
    assert (np.abs(errors) <= ULPS[name] * np.spacing(abs(got[plain])).astype(float)).all()


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("operation", [np.maximum, np.minimum, np.hypot, lambda x, y: np.sign(x - y)])
def test_two_operands_as_in_numpy(operation, real):
    info = np.finfo(real)
    values = np.array([0, -1, 3, 0.7, info.tiny, -3 * info.tiny, info.max / 2, -info.max / 3, 1e-15, nan], real)
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    assert_allclose(compiled(operation, x, y), operation(x, y), rtol=2 * info.eps)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("text", "assume"),
    [
        ("x*log(x/y)", None),
        ("x*y/(x + y)", None),
        ("max(log(x), 0) + sign(sqrt(y))", None),
        ("(e^x - 1)/x", "y > 0"),
        ("1 if x > y else 2", None),
        ("sin(x)*y", None),
        ("y/(1 + e^-x)", None),
        ("y + log(1 + x^2/2)", None),
    ],
)
def test_edges_in_a_large_array_are_as_in_a_small_one(text, assume, real):
    function, edges = numeric.lambdify("x y", text, assume=assume), [0, -2, 3, 1e-30, 1e30, inf, -inf, nan]
    small = [grid.ravel().astype(real) for grid in np.meshgrid(edges, edges)]
    large = [np.concatenate([values, np.ones(COMPILED + 3, real), values]) for values in small]
    got = function(*large)
    for part in got[:64], got[-64:]:
        assert_allclose(part, function(*small), rtol=8 * np.finfo(real).eps)


def test_only_doubtful_elements_are_handed_back():
    x, out = ORDINARY.copy(), np.empty_like(ORDINARY)
    loop = CompiledLoop(lambda x: np.exp(x), x.dtype, [False], 1e32)
    assert loop([x], [out]) is None
    x[[7, 9, -1]] = 800, 1e-40, nan
    assert_array_equal(loop([x], [out]), [7, 9, len(x) - 1])


@pytest.mark.parametrize(
    "hiding", [lambda t: 1 / t, np.tanh, lambda t: np.minimum(t, 1), lambda t: np.where(t > 2, 1, 0)]
)
def test_an_alert_loop_doubts_an_overflow_that_a_later_step_hides(hiding):
    x, out = ORDINARY.copy(), np.empty_like(ORDINARY)
    x[7] = 800
    usual, alert = (
        CompiledLoop(lambda x: hiding(np.exp(x) + 1), x.dtype, [False], 0, alert) for alert in (False, True)
    )
    assert usual([x], [out]) is None and alert([x], [out]).tolist() == [7]


@pytest.mark.parametrize("size", [0, 1, 31, 63, 64, 65, 200])
def test_nothing_is_written_beyond_the_output(size):
    room = np.zeros(size + 200)
    left = CompiledLoop(lambda x: x + 1, room.dtype, [False], 0)([np.zeros(size)], [room[100 : 100 + size]])
    assert room[100 : 100 + size].sum() == room.sum() == (size if left is None else 0)


def test_large_arrays_need_no_llvmlite():
    code = f"""if True:
        import sys; sys.modules["llvmlite"] = None
        import numpy, numeric
        assert (numeric.gelu_grad(numpy.zeros({COMPILED})) == 0.5).all()
    """
    subprocess.run([sys.executable, "-c", code], check=True)
