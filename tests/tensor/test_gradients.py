"""Gradients with symbolic sizes, as generated code, against complex-step gradients of plain NumPy."""

import pickle

import numpy as np
import pytest
import sympy as sp

import derive
import numeric
from derive.core.tree import indices_of, reindex
from derive.tensor.backprop import Backward


def softmax(z):
    return np.exp(z) / np.exp(z).sum(-1, keepdims=True)


def normalised(x):
    return (x - x.mean(0)) / np.sqrt(((x - x.mean(0)) ** 2).mean(0) + 0.01)


# name: (definitions, assumptions, the axes of each input, the loss in NumPy)
CASES = {
    "dense": (
        r"z_j = \sum_i W_{j,i} a_i + b_j; y_j = \tanh z_j; L = \frac12 \sum_j (y_j - t_j)^2",
        None,
        {"W": "mn", "a": "n", "b": "m", "t": "m"},
        lambda W, a, b, t: ((np.tanh(W @ a + b) - t) ** 2).sum() / 2,
    ),
    "distillation": (
        r"p_i = e^{z_i/T} / \sum_k e^{z_k/T}; L = -\sum_i q_i \log p_i",
        None,
        {"z": "n", "q": "n", "T": ""},
        lambda z, q, T: -(q * np.log(softmax(z / T))).sum(),
    ),
    "batch norm": (
        r"""\mu_j = \frac1B \sum_{s=1}^B X_{s,j}; v_j = \frac1B \sum_s (X_{s,j} - \mu_j)^2
        \hat X_{s,j} = (X_{s,j} - \mu_j)/\sqrt{v_j + 0.01}; L = \sum_s \sum_j G_{s,j} g_j \hat X_{s,j}""",
        None,
        {"X": "mn", "g": "n", "G": "mn"},
        lambda X, g, G: (G * g * normalised(X)).sum(),
    ),
    "attention in matrices": (
        r"O = softmax(Q K^T/\sqrt{d}) V; L = tr(G^\top O)",
        "Q: m x d, K: n x d, V: n x p, G: m x p",
        {"Q": "mq", "K": "nq", "V": "np", "G": "mp"},
        lambda Q, K, V, G: (G * (softmax(Q @ K.T / np.sqrt(Q.shape[1])) @ V)).sum(),
    ),
    "two layers in matrices": (
        r"H = relu(X W_1 + b); L = \|H W_2 - Y\|_F^2 + 1^T (b \odot b)",
        r"X \in \mathbb{R}^{m \times n}, W_1: n x p, b: p, W_2: pxq, Y: m x q",
        {"X": "mn", "W_1": "np", "b": "p", "W_2": "pq", "Y": "mq"},
        lambda X, W_1, b, W_2, Y: ((((Z := X @ W_1 + b) * (Z.real > 0)) @ W_2 - Y) ** 2).sum() + b @ b,
    ),
    "quadratic form": ("x^T (A + I) x", "A: n x n, x: n", {"A": "nn", "x": "n"}, lambda A, x: x @ A @ x + x @ x),
    "tied weights": (
        r"h_j = \sigma(\sum_i W_{ji} x_i); r_i = \sum_j W_{ji} h_j; L = \sum_i (r_i - x_i)^2",
        None,
        {"W": "mn", "x": "n"},
        lambda W, x: ((W.T @ (1 / (1 + np.exp(-W @ x))) - x) ** 2).sum(),
    ),
    "hinge on raised samples": (
        r"\frac1m \sum_i \max(0, 1 - y^{(i)} \sum_j w_j x^{(i)}_j)",
        None,
        {"w": "n", "x": "mn", "y": "m"},
        lambda w, x, y: ((u := 1 - y * (x @ w)) * (u.real > 0)).mean(),
    ),
    "cosine": (
        r"\frac{a \cdot b}{\|a\| \|b\|}",
        "a, b: n",
        {"a": "n", "b": "n"},
        lambda a, b: a @ b / np.sqrt((a @ a) * (b @ b)),
    ),
    "distances": (
        r"D_{s,c} = \sum_i (X_{s,i} - M_{c,i})^2; L = \sum_s \log \sum_c e^{-D_{s,c}}",
        None,
        {"X": "mn", "M": "pn"},
        lambda X, M: np.log(np.exp(-((X[:, None] - M) ** 2).sum(-1)).sum(-1)).sum(),
    ),
    "weight norm, with a vector called n": (
        r"n_j = \sqrt{\sum_i V_{j,i}^2}; L = \sum_{j,i} g_j V_{j,i} x_i / n_j",
        None,
        {"V": "mn", "g": "m", "x": "n"},
        lambda V, g, x: (g * (V @ x) / np.sqrt((V * V).sum(1))).sum(),
    ),
    "a catalog function of a square matrix": (
        "sum(mish(W W))",
        "W: n x n",
        {"W": "nn"},
        lambda W: (W @ W * np.tanh(np.log(1 + np.exp(W @ W)))).sum(),
    ),
    "one letter for two sums": (
        r"\sum_i z_i / \sum_i d_i^2",
        None,
        {"z": "n", "d": "n"},
        lambda z, d: z.sum() / (d @ d),
    ),
    "three axes": (
        r"S_{b,i,j} = \sum_k Q_{b,i,k} K_{b,j,k}; L = \sum_b \sum_i \sum_j \sin S_{b,i,j}",
        None,
        {"Q": "qmp", "K": "qnp"},
        lambda Q, K: np.sin(Q @ K.transpose(0, 2, 1)).sum(),
    ),
    "a constant gradient": (
        r"\sum_i \sum_j (A_{i,j} + 2 c)",
        None,
        {"A": "mn", "c": ""},
        lambda A, c: (A + 2 * c).sum(),
    ),
}


def inputs(axes, sizes):
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=[sizes[axis] for axis in own]) for name, own in axes.items()}


def complex_step(loss, values, name):
    gradient = np.empty(values[name].shape)
    for place in np.ndindex(gradient.shape):
        moved = values[name].astype(complex)
        moved[place] += 1e-30j
        gradient[place] = loss(**{**values, name: moved}).imag * 1e30
    return gradient


@pytest.mark.parametrize(("case", "wrt"), [(case, wrt) for case in CASES for wrt in CASES[case][2]])
def test_the_value_and_the_gradient_agree_with_numpy(case, wrt):
    source, assume, axes, loss = CASES[case]
    found = derive.diff(source, wrt, assume=assume)
    both = numeric.lambdify(list(axes), [derive.parse(source, assume), found])
    for sizes in {"m": 3, "n": 4, "p": 5, "q": 2}, dict.fromkeys("mnpq", 4):
        values = inputs(axes, sizes)
        value, gradient = both(*values.values())
        np.testing.assert_allclose(value, loss(**values), rtol=1e-10)
        np.testing.assert_allclose(gradient, complex_step(loss, values, wrt), rtol=1e-8, atol=1e-11, strict=True)
    assert not found.result.has(sp.KroneckerDelta)
    assert {step.verdict for step in found.steps} == {"proved"}


def test_the_steps_show_the_delta_and_the_assumption():
    found = derive.diff(
        r"y_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; L = -\sum_i t_i \log y_i", "z", assume=r"\sum_i t_i = 1"
    )
    rules = [step.rule for step in found.steps]
    assert (rules[0], rules[-2:]) == ("chain rule", ["the Kronecker delta picks one term", "since ∑ᵢ tᵢ = 1"])
    assert found.data()["result"]["text"] == "yᵢ − tᵢ"
    assert "yⱼ(δⱼᵢ − yᵢ)" in found.text()


def test_a_hessian():
    found = derive.diff(r"L = \sum_s \log(1 + e^{\sum_i X_{s,i} w_i})", "w", 2)
    X, w = inputs({"X": "mn", "w": "n"}, {"m": 5, "n": 3}).values()
    y = 1 / (1 + np.exp(-X @ w))
    np.testing.assert_allclose(numeric.lambdify("X w", found)(X, w), X.T * (y * (1 - y)) @ X)


def test_the_checker_refuses_planted_errors():
    backward = Backward(derive.parse(r"L = \sum_i \sum_j x_i A_{i,j} \tanh x_j"))
    found = backward.by(derive.parse("A").subject.value)
    true, (i, j) = found.steps[-1].node, indices_of(found.left.args[1])
    assert backward.checker.check(found.left, true)
    assert not any(
        backward.checker.check(found.left, wrong) for wrong in (reindex(true, {i: j, j: i}), -true, true * 1001 / 1000)
    )


@pytest.mark.parametrize(
    ("source", "assume", "words"),
    [
        (r"y_i = W_{i,j} x_j; L = \sum_i y_i", None, "the index j is not summed"),
        (r"\sum_{i=1}^n x_i + \sum_{i=1}^m x_i", None, "has size n, but its index i runs to m"),
        (r"\sum_i x_i + \sum_i \sum_j x_{i,j}", None, "x is used with 1 and with 2 indices"),
        ("W x", "W: m x n, x: p", "a matrix of m × n cannot multiply a column of p"),
        ("x + y", "x: m, y: n", "does not match"),
        ("x y", "x, y: n", "for a dot product"),
        ("1e325 x^T x", "x: n", "too large"),
        ("A^-1 x", "A: m x n, x: m", "needs a square matrix"),
        (r"a_j = softmax(\sum_i W_{j,i} x_i)", None, "not on one entry"),
    ],
)
def test_what_does_not_match_is_named(source, assume, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.diff(source, "x", assume=assume)


def test_a_kink_of_one_term_is_not_taken_for_that_of_a_sum():
    assert "infinite" not in derive.diff("sum(softsign(W W))", "W", assume="W: n x n").text()
    assert "kink" in derive.diff(r"\sum_i \max(0, x_i)", "x").text()


SOFTMAX_LOSS = r"y_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; L = -\sum_i t_i \log y_i"


@pytest.mark.filterwarnings("error")
def test_exponentials_are_shifted():
    both = numeric.lambdify("z t", [SOFTMAX_LOSS, derive.diff(SOFTMAX_LOSS, "z")])
    value, gradient = pickle.loads(pickle.dumps(both))(np.float32([1000, 0, -np.inf]), np.float32([0, 1, 0]))
    assert (value, gradient.tolist(), gradient.dtype) == (1000, [1, -1, 0], np.float32)


def test_outside_an_assumption_the_result_is_nan():
    gradient = numeric.lambdify("z t", derive.diff(SOFTMAX_LOSS, "z", assume=r"\sum_i t_i = 1"))
    assert np.isnan(gradient([1, 2], [1, 1])).all() and np.isfinite(gradient([1, 2], [1, 0])).all()


def test_arrays_of_the_wrong_shape_are_named():
    loss = numeric.lambdify("z t", SOFTMAX_LOSS)
    with pytest.raises(ValueError, match="axis 1 of t has length 1"):
        loss([1, 2], [1])
    with pytest.raises(derive.DeriveError, match="uses t"):
        numeric.lambdify("z", SOFTMAX_LOSS)


def test_a_size_may_label_the_result():
    found = derive.diff(r"\ell_n = -n \log\beta + \sum_{i=1}^n \log X_i", "beta")
    assert numeric.lambdify("beta X", found)(2, [1, 2, 3]) == -1.5


def test_a_label_among_matrices_is_one_in_every_definition():
    source = r"\mathbf{h}_1 = \mathbf{W} \mathbf{x}_i; \ell_i = \|\mathbf{h}_1 - \mathbf{y}_i\|^2"
    found = numeric.lambdify("W x_i y_i", derive.diff(source, "W"))([[1, 0]], [3, 4], [1])
    assert found.tolist() == [[12, 16]]


def test_a_gradient_by_a_row():
    found = derive.diff(r"\sum_n \sum_k r_{n,k} \|x_n - \mu_k\|^2", r"\mu_k")
    assert numeric.lambdify("r x mu", found)([[1, 0]], [[1, 2]], [[0, 0], [5, 5]]).tolist() == [[-2, -4], [0, 0]]


@pytest.mark.parametrize("source", [r"\sum_i w_i x_i", r"\sum_i w_i + \sum_i x_i / \sum_k x_k"])
def test_a_derivative_by_a_variable_that_the_last_one_lost_is_zero(source):
    assert numeric.lambdify("x w", derive.diff(source, "x", 2))([1, 2], [3, 4]).tolist() == [[0, 0], [0, 0]]
