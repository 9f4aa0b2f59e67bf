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
