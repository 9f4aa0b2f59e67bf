"""The compiled loops of functions, against mpmath and against the NumPy path."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import numeric
from numeric.function import AT_ONCE, COMPILED

native = pytest.importorskip("numeric.native.functions", exc_type=ImportError)
pytestmark = pytest.mark.filterwarnings("error")

ULPS = {"exp": 1.5, "expm1": 2, "log": 1, "log1p": 1, "tanh": 3, "sinh": 2, "cosh": 2, "erf": 3, "erfc": 6, "erfcx": 6}
LARGE = 100_003  # elements; threads share so many
ORDINARY = np.linspace(-5, 5, LARGE)


def compiled(operation, *inputs):
    """The first output carries the loop's doubts, so the second is as the arithmetic left it."""
    outputs = [np.empty_like(inputs[0]) for _ in range(2)]
    native.Elementwise(lambda *xs: (xs[0], operation(*xs)), inputs[0].dtype, len(inputs))(inputs, outputs)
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
        ufunc = getattr(special if "erf" in name else np, name)
        got, usual = compiled(ufunc, x), ufunc(x)
        plain = np.isfinite(x) & (abs(usual) >= info.tiny) & (abs(usual) < inf) & ((x > -1e10) | (name != "erfc"))
        plain &= (abs(x) < 1e10) | (name != "erf")
    assert_allclose(got[~plain], usual[~plain], rtol=0, atol=info.tiny)
    with mpmath.workprec(200):
        errors = [float(true_value(name, mpmath.mpf(u)) - y) for u, y in zip(x[plain].tolist(), got[plain].tolist())]
    assert (np.abs(errors) <= ULPS[name] * np.spacing(abs(got[plain])).astype(float)).all()


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("operation", [np.maximum, np.minimum, np.hypot, np.arctan2, lambda x, y: np.sign(x - y)])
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
    function, edges = numeric.lambdify("x y", text, assume=assume), [0, -2, 1e-30, 1e30, inf, -inf, nan]
    small = [grid.ravel().astype(real) for grid in np.meshgrid(edges, edges)]
    assert len(small[0]) < COMPILED
    large = [np.concatenate([values, np.ones(LARGE, real), values]) for values in small]
    got = function(*large)
    for part in got[:49], got[-49:]:
        assert_allclose(part, function(*small), rtol=8 * np.finfo(real).eps)


def test_only_doubtful_elements_are_handed_back():
    x, out = ORDINARY.copy(), np.empty_like(ORDINARY)
    loop = native.Elementwise(np.exp, x.dtype, 1, reach=1e32)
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
        native.Elementwise(lambda x: hiding(np.exp(x) + 1), x.dtype, 1, every_step=alert) for alert in (False, True)
    )
    assert usual([x], [out]) is None and alert([x], [out]).tolist() == [7]


def test_results_too_large_to_add_up_are_no_doubt():
    assert_array_equal(numeric.relu(np.full(COMPILED, 1e308)), 1e308)


def test_nothing_is_written_beyond_the_output():
    loop = native.Elementwise(lambda x: x + 1, ORDINARY.dtype, 1)
    for size in 1, 31, 63, 64, 65, 200, LARGE:
        room = np.zeros(size + 200)
        assert loop([np.zeros(size)], [room[100 : 100 + size]]) is None
        assert room[100 : 100 + size].sum() == room.sum() == size


def test_an_element_has_the_same_bits_at_any_size_and_layout():
    x = np.resize(ORDINARY, AT_ONCE + 5).astype(np.float32)
    x[70] = 800  # it is left in doubt
    whole = numeric.silu_grad(x)
    for part in np.s_[3:100], np.s_[:LARGE], np.s_[:9000:7], np.s_[500::-1]:
        assert_array_equal(numeric.silu_grad(x[part]), whole[part])
    assert_array_equal(numeric.silu_grad(x[:600].reshape(20, 30).T), whole[:600].reshape(20, 30).T)


def test_threads_of_the_caller_share_a_function():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda shift: numeric.sigmoid(ORDINARY + shift), range(40)))
    assert_allclose(found, special.expit(ORDINARY + np.arange(40)[:, None]), rtol=1e-14)


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_products_of_any_shape_and_layout(real):
    from numeric.native.products import product
    from numeric.native.program import Program

    random = np.random.default_rng(0)
    awkward = random.choice([1, 2, 7, 16, 17, 50, 65, 257], (40, 3)).tolist()
    for rows, depth, columns in (1, 1, 1), (90, 600, 210), *awkward:
        shapes = (rows, depth), (depth, columns), (columns,)
        left, right, row = (random.integers(-9, 9, shape).astype(real, random.choice(["C", "F"])) for shape in shapes)
        room, program = np.full((rows + 1, columns + 1), 7, real), Program()
        program.add(product(left, right, room[:-1, :-1], row, threads=3))
        program.run()
        assert_array_equal(room, np.pad(left @ right + row, (0, 1), constant_values=7))


@pytest.mark.parametrize(("real", "width"), [(np.float32, 1), (np.float64, 12), (np.float32, 37), (np.float32, 130)])
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp", "softmax_cross_entropy"])
def test_rows_are_as_in_numpy_with_masks_and_overflows(name, real, width):
    function, random = getattr(numeric, name), np.random.default_rng(0)
    z, t = random.normal(0, 30, (2, 203, width)).astype(real)
    z[:5, 0], z[5], z[6], t[0, 0] = [-inf, inf, nan, 1e30, -1e30], -inf, 3, 0
    arrays = (z, abs(t))[: len(function.shapes)]
    with np.errstate(all="ignore"):
        expected = function.kernel(*arrays)
    found = native.along_rows(function.kernel, z.dtype, width)(arrays)
    assert_allclose(found, expected, rtol=20 * np.finfo(real).eps, atol=np.finfo(real).tiny, strict=True)


def test_a_long_row_keeps_its_digits():
    z = np.resize(np.float32([0, -2.3]), 2_000_000)
    assert_allclose(numeric.softmax(z)[:2], special.softmax(z.astype(float))[:2], rtol=3e-7)


def test_a_thread_that_outlives_the_main_one_can_call():
    code = f"""if True:
        import threading, numpy, numeric
        def call():
            print(numeric.relu(numpy.ones({10 * LARGE})).sum())
        threading.Thread(target=lambda: threading.main_thread().join() or call()).start()
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [f"{10.0 * LARGE}"]


def test_with_no_compiler_and_no_flags():
    """As in WebAssembly, where NumPy hears of no overflow."""
    code = """if True:
        import sys; sys.modules["llvmlite"] = None
        import numpy as np; np.seterr = lambda usual=np.seterr, **_: usual(all="ignore")
        import numeric
        for size in 1, 100, 100_000:
            assert (numeric.sigmoid(np.full(size, 800.0)) == 1).all()
            assert (numeric.softplus(np.full(size, 800, np.float32)) == 800).all()
            assert np.allclose(numeric.softmax(np.full((size, 2), 800.0)), 0.5)
        assert numeric.MLP((1, 2), seed=0).fit([[1]] * 9, [0] * 9, batch_size=1).loss_curve[-1] < 0.5
    """
    subprocess.run([sys.executable, "-c", code], check=True)
