"""Questions in vectors are answered in vectors, with proofs, and their code agrees with differences in NumPy."""

import pickle

import numpy as np
import pytest
from numpy.linalg import det, inv, norm
from scipy.special import expit, logsumexp, softmax

import derive
import numeric
from derive.core.tree import Name, Node, derivative, symbol
from derive.tensor.indexing import indexed
from derive.vector.problem import ArrayChecker, Problem

SIZES = {"m": 5, "n": 3, "p": 4}


def drawn(axes, rng):
    """Axes are letters of SIZES. A + asks for a positive definite matrix."""
    array = rng.normal(size=[SIZES[axis] for axis in axes.strip("+")])
    return array @ array.T + np.eye(len(array)) if axes.endswith("+") else array


def slope(function, x, step):
    columns = [(function(x + step * unit) - function(x - step * unit)) / (2 * step) for unit in units(x)]
    return np.stack(columns, -1).reshape(np.shape(columns[0]) + x.shape)


def units(x):
    return np.eye(x.size).reshape(x.size, *x.shape)


def every_step(derivation):
    return [*(step for lemma in derivation.lemmas for step in every_step(lemma)), *derivation.steps]


# The question, its inputs with the variable first, the same in NumPy, and the last line
CASES = [
    (r"\frac12 \|Xw - y\|^2", "w:n X:mn y:m", lambda w, X, y: norm(X @ w - y) ** 2 / 2, "Xᵀ(X·w − y)"),
    ("x^T A x + b^T x", "x:n A:nn b:n", lambda x, A, b: x @ A @ x + b @ x, "(A + Aᵀ)·x + b"),
    ("a^T X^{-1} b", "X:nn a:n b:n", lambda X, a, b: a @ inv(X) @ b, "−(X⁻¹)ᵀa·bᵀ(X⁻¹)ᵀ"),
    (r"\log \det(X^T X)", "X:mn", lambda X: np.log(det(X.T @ X)), "2X(XᵀX)⁻¹"),
    (r"\det(X^3)", "X:nn", lambda X: det(X) ** 3, "3·det(X³)·(X⁻¹)ᵀ"),
    ("tr(A X B X^T)", "X:mn A:mm B:nn", lambda X, A, B: np.trace(A @ X @ B @ X.T), "AᵀX·Bᵀ + A·X·B"),
    (r"tr(A \otimes X)", "X:nn A:pp", lambda X, A: np.trace(np.kron(A, X)), "tr(A)·I"),
    (r"\|W^T W - I\|_F^2", "W:mn", lambda W: norm(W.T @ W - np.eye(3)) ** 2, "4W(WᵀW − I)"),
    (r"\mathbf{x} / \|\mathbf{x}\|", "x:n", lambda x: x / norm(x), "(1/‖x‖)·I − x·xᵀ/‖x‖³"),
    (r"h = \tanh(W \mathbf{x} + \mathbf{b})", "x:n W:pn b:p", lambda x, W, b: np.tanh(W @ x + b), "diag(1 − h²)·W"),
    ("p = softmax(z)", "z:n", softmax, "diag(p) − p·pᵀ"),
    (r"(\mathbf{A} + t \mathbf{B})^{-1}", "t: A:nn+ B:nn", lambda t, A, B: inv(A + t * B), None),
    (r"\log \sum_i e^{a_i^T x}", "x:n a:mn", lambda x, a: logsumexp(a @ x), "∑ᵢ pᵢ·aᵢ"),
    (
        r"\sum_i \sum_k r_{ik} \|\mathbf{x}_i - \mathbf{c}_k\|^2",
        "c:pn x:mn r:mp",
        lambda c, x, r: (r * ((x[:, None] - c) ** 2).sum(-1)).sum(),
        "−2·∑ᵢ rᵢₖ(xᵢ − cₖ)",
    ),
    (
        r"h = \sigma(U x); L = \frac12 \|V h - y\|^2",
        "U:pn V:mp x:n y:m",
        lambda U, V, x, y: norm(V @ expit(U @ x) - y) ** 2 / 2,
        None,
    ),
    (
        r"\mathbf{z}_n = \mathbf{W} \mathbf{x}_n; L = \sum_n \|relu(\mathbf{z}_n) - \mathbf{y}_n\|^2",
        "W:pn x:mn y:mp",
        lambda W, x, y: norm(np.maximum(x @ W.T, 0) - y) ** 2,
        None,
    ),
    (
        r"\mathbf{y} = \mathbf{A} \tanh(\sum_k \mathbf{c}_k)",
        "c:mn A:pn",
        lambda c, A: A @ np.tanh(c.sum(0)),
        None,
    ),
    (
        r"\begin{pmatrix} \cos t & -\sin t \\ \sin t & \cos t \end{pmatrix} \begin{pmatrix} a \\ 2 \end{pmatrix}",
        "t: a:",
        lambda t, a: np.array([a * np.cos(t) - 2 * np.sin(t), a * np.sin(t) + 2 * np.cos(t)]),
        None,
    ),
]


@pytest.mark.parametrize(("source", "inputs", "function", "last"), CASES, ids=[case[0] for case in CASES])
def test_the_answer_is_in_vectors_and_right(source, inputs, function, last):
    axes, rng = dict(part.split(":") for part in inputs.split()), np.random.default_rng(0)
    x, *others = (np.asarray(drawn(own, rng)) for own in axes.values())
    found = derive.diff(source, next(iter(axes)))
    assert "In components" not in found.text() and "Kronecker delta" not in found.text()
    assert {step.verdict for step in every_step(found)} == {"proved"}
    assert last in (None, found.data()["result"]["text"])
    want = slope(lambda x: function(x, *others), x, 1e-6)
    np.testing.assert_allclose(numeric.lambdify(list(axes), found)(x, *others), want, rtol=1e-5, atol=1e-6)


def test_a_hessian_is_named_and_right():
    found = derive.diff(r"E = \sum_{n=1}^N \log(1 + e^{w^T x_n})", "w", 2)
    w, x = drawn("n", rng := np.random.default_rng(0)), drawn("mn", rng)
    assert found.data()["left"]["latex"] == r"\nabla_w^2E"
    want = slope(lambda w: expit(x @ w) @ x, w, 1e-6)
    np.testing.assert_allclose(numeric.lambdify("w x", found)(w, x), want, rtol=1e-6)


@pytest.mark.parametrize("components", [False, True])
@pytest.mark.parametrize(
    ("structure", "projected"), [("symmetric", lambda G: (G + G.T) / 2), ("diagonal", lambda G: np.diag(np.diag(G)))]
)
def test_a_gradient_keeps_the_structure_of_its_variable(structure, projected, components):
    found = derive.diff("a^T S b", "S", assume=f"S {structure}", components=components)
    a, b = np.random.default_rng(0).normal(size=(2, 3))
    np.testing.assert_allclose(numeric.lambdify("S a b", found)(np.eye(3), a, b), projected(np.outer(a, b)))
    assert f"stays {structure}" in found.text()


def test_structure_shortens_the_answer():
    assert derive.diff("x^T A x", "x", assume="A symmetric").data()["result"]["text"] == "2A·x"
    assert derive.diff(r"\|Q x\|^2", "x", assume="Q orthogonal").data()["result"]["text"] == "2x"
    with pytest.raises(derive.DeriveError, match="orthogonal"):
        derive.diff("x^T Q x", "Q", assume="Q orthogonal")


@pytest.mark.parametrize(
    ("source", "wrt", "order", "want"),
    [
        ("f(A x + b)", "x", 1, "Aᵀ∇f(A·x + b)"),
        ("f(A x + b)", "x", 2, "Aᵀ∇²f(A·x + b)·A"),
        ("f(A x)", "A", 1, "∇f(A·x)·xᵀ"),
    ],
)
def test_an_unspecified_function_of_a_vector_has_a_gradient(source, wrt, order, want):
    found = derive.diff(source, wrt, order, assume=r"f: \mathbb{R}^m \to \mathbb{R}")
    assert found.data()["result"]["text"] == want
    assert {step.verdict for step in every_step(found)} == {"proved"}
    with pytest.raises(derive.DeriveError, match="unspecified"):
        numeric.lambdify("A x b", found)


def test_samples_catch_a_wrong_gradient_of_an_unspecified_function():
    checker = ArrayChecker(Problem(indexed(derive.parse("L = f(A x)", "f: R^n -> R, A: n x n"))))
    A, x = symbol("A"), symbol("x")
    value, gradient = (Node("functional", (A @ x,), (Name("f"), order)) for order in (0, 1))
    assert checker.checker._sampled(*checker._pair(derivative(value, x), A.T @ gradient), "==")
    assert checker.check(derivative(value, x), A @ gradient) is None


def test_bold_stays_bold():
    found = derive.diff(r"\sum_n (t_n - \mathbf{w}^T \mathbf{x}_n)^2", "w", 2)
    assert found.data()["result"]["latex"] == r"2\sum_n \mathbf{x}_n\mathbf{x}_n^{\top}"


def test_the_working_in_indices_comes_on_request():
    assert "In components" in derive.diff("x^T A x", "x", components=True).text()


@pytest.mark.parametrize(
    ("source", "assume", "wrt", "want"),
    [
        ("Y = X W + b", "X: m x n, W: n x p, b: p", "b", lambda X, W, b, G: G.sum(0)),
        (
            r"Y = \tanh(X W + b)",
            "X: m x n, W: n x p, b: p",
            "W",
            lambda X, W, b, G: X.T @ (G / np.cosh(X @ W + b) ** 2),
        ),
        (r"Y_{sj} = \sum_i X_{si} W_{ij} + b_j", None, "X", lambda X, W, b, G: G @ W.T),
    ],
)
def test_a_backward_pass_starts_from_the_upstream_gradient(source, assume, wrt, want):
    found = derive.diff(source, wrt, assume=assume, upstream="G")
    rng = np.random.default_rng(0)
    values = [drawn(axes, rng) for axes in ("mn", "np", "p", "mp")]
    np.testing.assert_allclose(numeric.lambdify("X W b G", found)(*values), want(*values))
    assert "any loss" in found.text() and "L =" not in found.formula.text()


def test_gradients_of_one_loss_compile_together_and_pickle():
    loss = r"\|V \tanh(U \tanh(W x)) - y\|^2"
    gradients = [pickle.loads(pickle.dumps(derive.diff(loss, wrt))) for wrt in "WUV"]
    rng = np.random.default_rng(0)
    W, U, V, x, y = (drawn(axes, rng) for axes in ("pn", "np", "mn", "n", "m"))
    _, by_W, *_ = numeric.lambdify("W U V x y", [loss, *gradients])(W, U, V, x, y)
    want = slope(lambda W: norm(V @ np.tanh(U @ np.tanh(W @ x)) - y) ** 2, W, 1e-6)
    np.testing.assert_allclose(by_W, want, rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("tr(X^k)", "whole number"),
        (r"\mathbf{A} \otimes \mathbf{X}", "only inside a scalar"),
        (r"sum(X^2) + tr(X)", "matrix power or act on each entry"),
    ],
)
def test_what_has_no_one_meaning_or_no_rule_is_refused(source, message):
    with pytest.raises(derive.DeriveError, match=message):
        derive.diff(source, "X")


@pytest.mark.parametrize("X", ["[1, 2; 3, 4]", "[[1, 2], [3, 4]]", r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}"])
def test_worked_numbers_take_vectors_and_matrices(X):
    found = derive.diff(r"r = X w - y; L = \|r\|^2", "w", at=f"X = {X}, w = (1, -1), y = [1/2; 0]")
    assert "r ≈ (−1.5, −1)" in found.text() and "∇_w L ≈ (−9, −14)" in found.text()


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ("S = [1, 2; 3, 4], x = (1, 2)", "assumed to be symmetric"),
        ("S = [1, 2; 2, 4], x = (1, 2, 3)", "an axis of length"),
        ("S = [1, 2; 2], x = (1, 2)", "differ in length"),
        ("S = [1 2; 2 4], x = (1, 2)", "two numbers in a row"),
        ("x = (1, 2)", "a value for S"),
    ],
)
def test_numbers_that_do_not_fit_are_refused(at, message):
    with pytest.raises(derive.DeriveError, match=message):
        derive.diff("x^T S x", "x", assume="S symmetric", at=at)


@pytest.mark.parametrize(
    ("source", "wrt", "assume", "left", "result"),
    [
        (r"\ln p(x | \mu; S) = -(x - \mu)^T S (x - \mu)/2", "mu", "S symmetric", "∇_μ ln p(x | μ; S)", "S(x − μ)"),
        (r"L = -y^T \log \text{softmax}(z)", "z", "y is one-hot", "∇_z L", "softmax(z) − y"),
        (r"L = a^T \psi(z)", "z", r"\psi elementwise, z: n", "∇_z L", "a ⊙ ψ′(z)"),
        (r"L = -\sum_i \log(b_i - a_i^T x)", "x", None, "∇_x L", "∑ᵢ aᵢ/(bᵢ − aᵢᵀx)"),
    ],
)
def test_what_books_say_around_a_formula_is_read(source, wrt, assume, left, result):
    found = derive.diff(source, wrt, assume=assume).data()
    assert (found["left"]["text"], found["result"]["text"]) == (left, result)


def test_a_label_on_both_sides_does_not_cut_a_definition_off():
    source = r"\mu_B = \frac{1}{m} \sum_{i=1}^m x_i; s_B = \sum_{i=1}^m (x_i - \mu_B)^3"
    x = np.array([1.0, 2.0, 6.0])
    want = slope(lambda x: ((x - x.mean()) ** 3).sum(), x, 1e-6)
    np.testing.assert_allclose(numeric.lambdify("x", derive.diff(source, "x"))(x), want, rtol=1e-6)
    with pytest.raises(derive.DeriveError, match="picks one entry"):
        derive.diff(r"\mu_k = \sum_i x_i; v_j = (x_j - \mu_j)^3", "x")


@pytest.mark.parametrize(
    ("source", "wrt", "assume", "result"),
    [
        (r"d_k = x^T S \mu_k + \log \pi_k", r"\mu_k", "S symmetric", "S·x"),
        (r"A = I + t X^T X; \ln |A|", "t", "X: m x n, t > 0", "tr(A⁻¹·XᵀX)"),
        (r"\mu^T (I - t P)^{-1} r", "t", "P: n x n", "μᵀ(I − t·P)⁻¹·P(I − t·P)⁻¹·r"),
        (r"\langle H h, h \rangle", "h", "H symmetric, h: n", "2H·h"),
        (r"\|x - c\|^2", "c", "x: n", "2(c − x)"),
        (r"G = F F^T; E = \|G - A\|_F^2", "F", "F: m x n, A symmetric", "4(G − A)·F"),
    ],
)
def test_a_result_is_proved_and_left_as_a_book_leaves_it(source, wrt, assume, result):
    found = derive.diff(source, wrt, assume=assume)
    assert found.data()["result"]["text"] == result
    assert {step.verdict for step in every_step(found)} == {"proved"}


@pytest.mark.parametrize("earlier", ["h_{t-1}", "h_t-1"])
def test_an_earlier_step_is_an_argument_in_either_spelling(earlier):
    found = derive.diff(r"\mathbf{h}_t = \mathbf{W} \mathbf{h}_{t-1}", earlier)
    np.testing.assert_allclose(numeric.lambdify(["W", earlier], found)([[1, 2], [3, 4]], [5, 6]), [[1, 2], [3, 4]])
