"""Names, matrices and questions, as books print them."""

import numpy as np
import pytest

import derive
import numeric
from derive.read.source import read


@pytest.mark.parametrize(
    ("source", "tree"),
    [
        (r"\begin{pmatrix} a & -b \\ b & a \end{pmatrix}", "matrix(tuple(a, neg(b)), tuple(b, a))"),
        ("\\begin{bmatrix}\n a \\\\\n -b \\\\\n\\end{bmatrix}", "matrix(tuple(a), tuple(neg(b)))"),
        (
            r"M \left[\begin{array}{c|c} A & B \\ \hline C & D \end{array}\right]",
            "mul(M, matrix(tuple(A, B), tuple(C, D)))",
        ),
        (r"\begin{vmatrix} a & b \\ c & d \end{vmatrix}", "det(matrix(tuple(a, b), tuple(c, d)))"),
        ("[a, b; c, d]", "matrix(tuple(a, b), tuple(c, d))"),
        (r"AB \otimes CD + E", "add(kron(mul(A, B), mul(C, D)), E)"),
        (r"(B^T \otimes A) \operatorname{vec}(X)", "mul(kron(transpose(B), A), vec(X))"),
        (r"H \odot W^T V \oslash W^T U", "hadamard(H, div(mul(transpose(W), V), mul(transpose(W), U)))"),
        (r"\mathbf{x} - \mathbf{0}", "add(x, neg(zeros))"),
    ],
)
def test_matrix_notation(source, tree):
    formula = read(source)
    assert repr(formula.subject) == tree
    if "oslash" not in source:
        assert read(formula.latex()).subject == formula.subject


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (r"f_t \otimes c", "three products"),
        (r"A \otimes B \odot C", "how far"),
        (r"a \oslash b \odot c", "how far"),
        (r"\begin{pmatrix} a & b \\ c \end{pmatrix}", "differ in length"),
        (r"\nabla (w^T x)", "which variable"),
        (r"\nabla_w w^T x + w^T w", "whole formula"),
        (r"L = x^T x; \frac{\partial L}{\partial w}", "not defined in terms of w"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(derive.DeriveError, match=message):
        derive.diff(source)


A, W = np.array([[1.0, 2.0], [3.0, 5.0]]), np.array([0.5, -2.0])


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (r"\nabla_w \frac{1}{2} \|A w\|^2", A.T @ A @ W),
        (r"\nabla^2_{\mathbf{w}} (\mathbf{w}^T \mathbf{A} \mathbf{w})", A + A.T),
        (r"\frac{\partial^2 w^T A w}{\partial w \partial w^T}", A + A.T),
        (r"\frac{\partial}{\partial A} \operatorname{tr}(A w w^T)", np.outer(W, W)),
        (r"\frac{\partial L}{\partial A_{k,l}}, \text{ where } L = \sum_{i,j} A_{i,j} w_i", np.outer(W, [1, 1])),
        (r"J(w) = w^T A w; \nabla J(w)", (A + A.T) @ W),
    ],
)
def test_a_question_holds_its_operator(question, expected):
    assert numeric.lambdify("A w", derive.diff(question))(A, W) == pytest.approx(expected)


def test_a_gradient_is_a_formula():
    assert numeric.lambdify("A w", r"\nabla_w w^T A w")(A, W) == pytest.approx((A + A.T) @ W)


def test_in_one_scalar_only_a_nabla_is_the_question():
    assert str(derive.diff(r"\nabla_x x^3").result) == "3*x**2"
    assert str(derive.diff("d/dx a x^3").result) == "3*a*x**2"
    assert str(derive.diff("d/dx x^3").result) == "6*x"


NAMES = r"""\mu_{\mathcal{B}} v'_{w_O} k_+ L^{CLIP} \pi_{\mathrm{ref}} \mathcal{L}_q R_{hh} \sigma^2 \hat{\sigma}_k^2
w_{ji} h_{t-1} x^{(i)} \theta^{\mathrm{old}}"""


@pytest.mark.parametrize("name", NAMES.split())
def test_a_name_is_read_and_written_as_printed(name):
    formula = derive.parse(f"{name} - a", variables=(name,))
    assert formula.latex() == derive.parse(f"{name} - a").latex() == f"{name} - a"
    assert read(formula.spelled(formula.subject)["text"], variables=[name]).subject == formula.subject
    assert numeric.lambdify(["a", name], derive.diff(f"a * ({name})^3", name))(5, 2) == 60


@pytest.mark.parametrize(
    ("source", "same"),
    [
        ("lambda_ * x + lambda_", r"\lambda x + \lambda"),
        (r"\mu_\mathcal{B}", r"\mu_{\mathcal{B}}"),
        ("x_+ + a", "relu(x) + a"),
        ("w_+ - w", "relu(w) - w"),
        (r"\underbrace{x + 1}_{\to \text{a \{ b}} - \overbrace{x^2}^\text{c d}", "x + 1 - x^2"),
        (r"u^\top_o \Sigma^{-1}_k v^{\prime\top}_w", r"u_o^T \Sigma_k^{-1} v_w'^T"),
        (r"\sum_i (y_i - x'_i \beta)^2", r"\sum_i (y_i - x_i^T \beta)^2"),
        (r"(x - \mu)' \Sigma^{-1} (x - \mu)", r"(x - \mu)^T \Sigma^{-1} (x - \mu)"),
        (r"w'w + c'w", "w^T w + c^T w"),
        (r"\operatorname{tr}(W'W)", "tr(W^T W)"),
    ],
)
def test_two_spellings_of_one_formula(source, same):
    assert read(source).subject == read(same).subject


@pytest.mark.parametrize(
    "source", [r"2 \underbrace{x + 1}_a", r"x^{\text{rate}}", "P^{MN} M", "y'y + x", "u = x^2; u'u", r"A^{-1}_{ij}"]
)
def test_what_has_two_readings_is_still_refused(source):
    with pytest.raises(derive.DeriveError):
        derive.parse(source)


def test_a_variance_is_one_variable():
    found = derive.diff(r"\log \sigma + \frac{x}{\sigma^2}", r"\sigma^2")
    assert r"\sigma^4" in found.latex()
    assert numeric.lambdify(r"\sigma^2 x", found)(4, 3) == pytest.approx(1 / 8 - 3 / 16)
    assert numeric.lambdify(r"\sigma^2 x", derive.diff(r"x^2 / \sigma", "x"))(4, 3) == pytest.approx(3)
    assert r"\partial(\sigma^2)^2" in derive.diff(r"\frac{\partial^2}{\partial (\sigma^2)^2} x \sigma^6").latex()


def test_an_entry_stands_for_its_tensor():
    loss = r"\frac{1}{|\mathcal{B}|} \sum_{i=1}^{|\mathcal{B}|} \sum_j w_{ji} (x^{(i)}_j)^2"
    assert r"\frac{1}{|\mathcal{B}|}\sum_{i=1}^{|\mathcal{B}|}" in derive.parse(loss).latex()
    assert numeric.lambdify("w_{ji} x^{(i)}", derive.diff(loss, "w_{ji}"))(A, A) == pytest.approx(A.T**2 / 2)
    assert numeric.lambdify("w x^{(i)}_j", derive.diff(loss, "x^{(k)}"))(A, A) == pytest.approx(A.T * A)


@pytest.mark.parametrize("source", ["(x^2)'(x^2)", r"\sin(x)' \sin(x)"])
def test_a_prime_on_a_formula_in_one_scalar_is_a_derivative(source):
    assert read(source).subject.args[0].op == "diff"
