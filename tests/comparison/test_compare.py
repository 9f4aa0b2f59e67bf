"""`numeric.compare` on NumPy code: what it calls, what it finds, and what it says."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

import derive
import numeric
from derive.cli import main

SQUARES = r"\frac{1}{n}\sum_i (x_i - z_i)^2"
SOFTMAX = r"y_{i,j} = e^{x_{i,j}} / \sum_k e^{x_{i,k}}"
RMS = r"y_i = a_i / \sqrt{\frac{1}{n}\sum_j a_j^2 + \epsilon}"
CENTRED = r"m_i = \frac{1}{n}\sum_j x_{i,j}; y_{i,j} = x_{i,j} - m_i"
VARIANCE = r"m = \frac{1}{n}\sum_j x_j; \frac{1}{n}\sum_j (x_j - m)^2"
ENTROPY = r"-\sum_i p_i \log p_i", r"\sum_i p_i = 1"


def compare(function, source):
    formula, assume = source if isinstance(source, tuple) else (source, None)
    return numeric.compare(function, formula, library="numpy", assume=assume)


def recurrent(x, w):
    state = 0
    for step in x:
        state = np.tanh(w * state + step)
    return state


@pytest.mark.parametrize(
    ("function", "source"),
    [
        (lambda x: np.logaddexp(0, x), "log(1 + e^x)"),
        (lambda x: np.log(1 + x), "log(1 + x)"),  # its error near 0 is tiny, in absolute terms
        (special.exprel, "(e^x - 1)/x"),
        (lambda x, alpha=0.1: x if x > 0 else alpha * math.expm1(x), r"x if x > 0 else \alpha (e^x - 1)"),
        (lambda x: 1.0507009873554805 * x, "1.0507 x"),
        (lambda y_hat, y: np.abs(y_hat - y).mean(), r"|\hat{y} - y|"),
        (lambda p, q: np.log(p) - np.log(q), "log(p/q)"),
        (lambda pw, pl, ref_logp: pw - pl + ref_logp, "pw - pl + ref_logp"),
        (lambda a, b: a - b, "f(u, v) = u - v"),
        (lambda p: -np.log(p), "p = sigmoid(x); -log(p)"),
        (lambda x, z, n: ((x - z) ** 2).sum() / n, SQUARES),
        (lambda x: x.mean(), (r"\sum_j x_j / 64", "x: 64")),
        (lambda x: special.softmax(x, axis=1), SOFTMAX),
        (lambda x: special.softmax(x, axis=1), r"y_j = e^{x_j} / \sum_k e^{x_k}"),
        (lambda x: x / np.maximum(np.linalg.norm(x), 1e-6), r"x / \|x\|"),
        (lambda p: special.entr(p).sum(), ENTROPY),
        (lambda p, q: -special.xlogy(p, q).sum(), (r"-\sum_i p_i \log q_i", r"\sum_i p_i = 1, \sum_i q_i = 1")),
        (lambda x, sigma: x * special.ndtr(x / sigma), r"x \Phi(x/\sigma)"),
        (lambda s, y: special.logsumexp(s) - s[y], r"-\log(e^{s_y} / \sum_j e^{s_j})"),
        (lambda s, t: s[t.argmax()], (r"\sum_j t_j s_j", "t one-hot")),
        (lambda A: np.linalg.slogdet(A)[1], r"\log \det A"),
        (lambda x, w: np.correlate(x, w), r"y_i = \sum_k w_k x_{i+k}"),
        (recurrent, r"h_0 = 0; h_t = \tanh(w h_{t-1} + x_t); L = h_T"),
        (lambda x, z: special.expit(x) - z, derive.diff("x - xz + log(1 + e^-x)", "x")),
    ],
)
def test_good_code_has_no_fault(function, source):
    faults = compare(function, source)
    assert faults == (), str(faults)


@pytest.mark.parametrize(
    ("function", "source", "cause"),
    [
        (lambda x, z: ((x + z) ** 2).mean(), SQUARES, "a sign: the code has the opposite of zᵢ"),
        (lambda x, z: ((x - z) ** 2).mean() / 2, SQUARES, "a factor: the code divides the result by 2"),
        (lambda x, z: ((x - z) ** 2).sum(), SQUARES, "a sum for a mean"),
        (lambda x, z: (x - z).mean() ** 2, SQUARES, "in the wrong order"),
        (lambda x, z: (x - z) ** 2, SQUARES, "a mean is missing"),
        (lambda x, z: ((x[:, None] - z) ** 2).mean(), SQUARES, "broadcasting: the code is right where n is 1"),
        (lambda p, q: special.rel_entr(q, p), "p log(p/q)", "swapped arguments"),
        (lambda x: special.softmax(x, axis=0), SOFTMAX, "the wrong axis"),
        (lambda x: x - x.mean(0), CENTRED, "the wrong axis"),
        (lambda x: x - x.mean(1), CENTRED, "a missing keepdim"),
        (lambda a, eps: a / (np.sqrt((a * a).mean()) + eps), RMS, "a misplaced epsilon"),
        (lambda m, v: m / np.sqrt(v + 1e-8), "m/(sqrt(v) + 1e-8)", "a misplaced epsilon"),
        (lambda x: np.log(special.expit(x) + 1e-8), "log(sigmoid(x))", "the code adds 1e-8 to σ(x)"),
        (lambda x: x.var(ddof=1), VARIANCE, "n − 1 for n"),
        (lambda x: np.tanh(x + 0.45 * x**3), "tanh(x + 0.045 x^3)", "0.45 for the 0.045"),
        (lambda p: special.entr(p).sum() / math.log(2), ENTROPY, "the base of a logarithm"),
        (
            lambda x, y: np.exp(y * x + (1 - y) * np.cos(x)),
            "y e^x + (1 - y) e^{cos(x)}",
            "right only where y in {0, 1}",
        ),
        (lambda x: np.sin(x) ** 3 + x, "erf(x)", "no single slip"),
    ],
)
def test_another_function_is_found_with_its_cause(function, source, cause):
    (fault,) = compare(function, source)
    assert fault.kind == "value" and cause in fault.cause


@pytest.mark.parametrize(
    ("function", "source"),
    [
        (lambda x: np.log(1 + np.exp(x)), "log(1 + e^x)"),
        (lambda x: 1 / (1 + math.exp(-x)), "sigmoid(x)"),
        (lambda x: np.where(x == 0, 0.5, (1 - np.cos(x)) / x**2), "(1 - cos(x))/x^2"),
        (lambda x: np.exp(x - x.max()) / np.exp(x - x.max()).sum(1, keepdims=True), SOFTMAX),
        (lambda x: (x * x).mean() - x.mean() ** 2, VARIANCE),
        (lambda p: -(p * np.log(p)).sum(), ENTROPY),
        (lambda p: np.log(p.prod()), (r"\sum_i \log p_i", "0 < p_i < 1")),
    ],
)
def test_lost_accuracy_is_found(function, source):
    assert [fault.kind for fault in compare(function, source)] == ["accuracy"]


def test_the_smallest_input_shows_the_fault_again():
    def function(x, z):
        return ((x - z) ** 2).sum()

    (fault,) = compare(function, SQUARES)
    x, z = fault.inputs["x"], fault.inputs["z"]
    assert x.shape == (2,) and {*x, *z} == {0, 1}
    assert (fault.got, fault.expected) == (function(x, z), ((x - z) ** 2).mean())
    assert pickle.loads(pickle.dumps(fault)).cause == fault.cause


def test_an_end_that_the_assumptions_leave_out_is_not_tried():
    def function(p):
        return p * np.log(p)

    assert compare(function, ("p log(p)", "p >= 0")) and not compare(function, ("p log(p)", "p > 0"))


def test_the_remedy_is_code_with_no_fault():
    (fault,) = compare(lambda x: np.log(1 + np.exp(x)), "log(1 + e^x)")
    exec(fault.remedy, namespace := {})
    assert not compare(namespace["f"], "log(1 + e^x)") and "def f(x):" in str(fault)


@pytest.mark.parametrize(
    ("function", "source", "message"),
    [
        (lambda x: x, "a x", "the formula has a, but the function takes only x"),
        (lambda x, mask: x, "x^2", "the formula has no mask"),
        (lambda a, b: a, "u - v", "name them alike"),
        (lambda x: x.sigmoid(), "sigmoid(x)", "could not be called with numpy arrays: AttributeError"),
        (lambda x: (x, x), "2x", "one array or number, not tuple"),
        (lambda x: x, "log(-1 - x^2)", "no real value"),
        (lambda x: x, "f(x) + x", "unspecified function"),
        (lambda a, b: a, ("a + b", "a b = 1"), "no inputs can be drawn"),
        (lambda W: W.sum(), ("sum(W)", "W: 512 x 512"), "over 5,000 entries"),
        ("x^2", lambda x: x, "a function and then a formula"),
    ],
)
def test_what_cannot_be_compared_is_refused(function, source, message):
    with pytest.raises(derive.DeriveError, match=message):
        compare(function, source)


def test_the_command_reports_and_sets_its_status(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (file := tmp_path / "losses.py").write_text("\ufeffdef loss(x, z):\r\n    return (x - z) ** 2\r\n", "utf-8")
    assert main(["compare", f"{file}:loss", "squared_error"]) == 0
    assert "No fault was found" in capsys.readouterr().out
    assert main(["compare", f"{file}:loss", "-(x - z)^2"]) == 1
    assert capsys.readouterr().out.startswith("value: a sign")
    assert main(["compare", f"{file}:los", "x"]) == main(["compare", str(file), "x"]) == 2
    assert "did you mean loss?" in capsys.readouterr().err


def test_no_array_library_is_loaded_but_the_one_that_is_named():
    script = "import sys, numeric; numeric.compare(lambda x: x, 'x', library='numpy'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "derive.comparison" in loaded and not {"torch", "jax"} & {*loaded}
