"""The kind of each name, as it is assumed or inferred."""

import re

import pytest
import sympy as sp

import derive
from derive.core.kinds import Structure


def arrays(source, assume=None):
    kinds = derive.parse(source, assume).components.scope.kinds
    return {str(name): kind for name, kind in kinds.items() if kind.shape}


@pytest.mark.parametrize(
    ("assume", "structure"),
    [
        ("S symmetric", "symmetric"),
        ("S is symmetric", "symmetric"),
        ("A, S symmetric", "symmetric"),
        ("S and A are symmetric, x: n", "symmetric"),
        ("S: n x n symmetric", "symmetric"),
        ("S symmetric, S: n x n", "symmetric"),
        (r"S \in \mathbb{R}^{n \times n}, \text{ symmetric}", "symmetric"),
        ("S = S^T", "symmetric"),
        (r"S \in \mathbf{S}^n, x \in \mathbf{R}^n", "symmetric"),
        (r"S^\top = S, c > 0", "symmetric"),
        (r"S \in \mathbb{S}^n", "symmetric"),
        ("S symmetric positive definite", "positive definite"),
        (r"\mathbf{S} \succ 0", "positive definite"),
        (r"S \in \mathbb{S}^n_{++}", "positive definite"),
        (r"S \in \mathbb{S}_+^{n}", "positive semidefinite"),
        (r"S \succeq 0", "positive semidefinite"),
        ("S positive semi-definite", "positive semidefinite"),
        ("S orthogonal", "orthogonal"),
        ("S: diagonal", "diagonal"),
        ("S invertible", "invertible"),
    ],
)
def test_a_structure_makes_a_square_matrix(assume, structure):
    kinds = arrays("c x^T S A x", assume)
    rows, columns = kinds["S"].shape
    assert rows == columns
    assert kinds["S"].structure[-1] == structure
    assert re.search(f"S is (symmetric and )?{structure}", str(derive.parse("c x^T S A x", assume)))


@pytest.mark.parametrize(
    ("source", "assume", "rank"),
    [
        (r"\sum_k x^T \Sigma_k^{-1} x", r"\Sigma_k symmetric", 3),
        (r"\sum_j x^T \Sigma_j x", r"\Sigma_k symmetric", 3),
        (r"\sum_k \log |\boldsymbol{\Sigma}_k|", r"\Sigma symmetric", 3),
        (r"\sum_k x^T \Sigma_k x", r"\Sigma_k: d x d symmetric", 3),
        (r"\|\Sigma x - y\|^2", r"\Sigma symmetric", 2),
    ],
)
def test_a_structure_reaches_its_tensor(source, assume, rank):
    kind = arrays(source, assume)["Sigma"]
    assert len(kind.shape) == rank
    assert kind.shape[-1] == kind.shape[-2]
    assert kind.has(Structure.SYMMETRIC)


@pytest.mark.parametrize("assume", ["S: m x n symmetric", "S: n, S diagonal", "S not symmetric", r"S \succ A"])
def test_a_structure_that_cannot_be_used_is_refused(assume):
    with pytest.raises(derive.DeriveError):
        derive.parse("x^T S x", assume)


@pytest.mark.parametrize(
    ("source", "assume", "said"),
    [
        (
            r"\|X w - y\|^2 + f(\lambda)",
            None,
            "Taking X as a matrix, w and y as vectors, λ as a scalar and f as a function.",
        ),
        (r"\sum_{n=1}^N (w^T x_n - t_n)^2", "w: d", "Assuming w: d.\n\nTaking xₙ as a vector and tₙ as a scalar."),
        (
            r"z = S x; \sum_i z_i",
            "S: n x n symmetric",
            "Assuming S: n × n and S is symmetric.\n\nTaking x as a vector.",
        ),
        ("f(g(x))", None, "Taking f and g as functions."),
    ],
)
def test_one_sentence_says_what_was_inferred(source, assume, said):
    assert derive.parse(source, assume).text().rstrip().endswith(said)


@pytest.mark.parametrize(
    ("source", "matrices", "vectors"),
    [
        (r"\text{Tr}(AXBX^TC)", "ABCX", ""),
        (r"\mathrm{Tr}\{(XW - T)^T(XW - T)\}", "TWX", ""),
        (r"\log\det(I + HQH^T)", "HQ", ""),
        (r"c^T (A + UCV)^{-1} d", "ACUV", "cd"),
        (r"\text{tr}((I - KH) P (I - KH)^T)", "HKP", ""),
        (r"\text{tr}[(A + X^T C X)^{-1}]", "ACX", ""),
        (r"\text{tr}(b a^T X) + \text{tr}(Xba^T)", "X", "ab"),
        (r"\text{tr}(\theta^T X^T X \theta - 2 y^T X \theta)", "X", ["theta", "y"]),
        (r"w^T (X^T y) c", "X", "wy"),
        (r"\|y - X w - b \mathbf{1}\|^2", "X", "wy"),
        (r"x^T \text{diag}(w) x", "", "wx"),
        (r"z + u \tanh(w^T z + b)", "", "uwz"),
        (r"k_*^T (K + \sigma_n^2 I)^{-1} y", "K", ["k_*", "y"]),
    ],
)
def test_the_kinds_that_a_book_means(source, matrices, vectors):
    ranks = {name: len(kind.shape) for name, kind in arrays(source).items() if name not in "LM"}
    assert ranks == {**dict.fromkeys(matrices, 2), **dict.fromkeys(vectors, 1)}


def test_the_factors_in_a_determinant_need_not_be_square():
    kinds = arrays(r"\det(X^T A X)")
    assert len(set(kinds["X"].shape)) == 2
    assert len(set(kinds["A"].shape)) == 1


@pytest.mark.parametrize("source", [r"\nabla_A |A|", r"Y = UCV; \|Y\|_F", r"\text{tr}(X^k)"])
def test_a_kind_that_is_in_doubt_is_refused(source):
    with pytest.raises(derive.DeriveError, match="may be"):
        derive.parse(source)


@pytest.mark.parametrize(
    ("words", "symbols"),
    [
        ("a and b are positive constants", "a, b > 0"),
        ("a positive, b is a nonnegative integer", "a > 0, b >= 0"),
        ("a nonzero, b known", "a != 0"),
    ],
)
def test_conditions_may_be_stated_in_words(words, symbols):
    assert derive.parse("a x + b", words).scope.conditions == derive.parse("a x + b", symbols).scope.conditions


def test_a_limit_reaches_as_far_as_its_variable():
    assert derive.evaluate(r"\lim_{n \to \infty} 1 - (1 - 1/n)^n + c").result.free_symbols == {
        sp.Symbol("c", real=True)
    }


def test_a_claim_about_integers_gets_no_fractional_counterexample():
    with pytest.raises(derive.DeriveError, match="could not prove"):
        derive.prove(r"\sin(\pi n) = 0", assume="n integer")
