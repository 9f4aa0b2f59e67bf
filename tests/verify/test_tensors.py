"""Proofs for all sizes. Slips are planted in true lines, and whatever is proved must also agree in numbers."""

import random

import pytest

import derive
from derive.core.tree import ONE, Node, is_index, size_of
from derive.tensor.backprop import Backward
from derive.tensor.checker import Checker
from derive.tensor.indexing import indexed
from derive.tensor.system import System
from derive.verify.tensors import proves


def is_proved(left, right, assume=None):
    whole = indexed(derive.parse(f"u = {left}; v = {right}; w = u - v", assume))
    bodies = {str(name): body for name, body in whole.scope.definitions.items()}
    return proves(bodies["u"], bodies["v"], Checker(System(whole)).premises)


SQUARES = "A: n x n, B: n x n, x: n, y: n"


@pytest.mark.parametrize(
    ("left", "right", "slip", "assume"),
    [
        ("tr(A B)", "tr(B A)", "tr(B^T A)", SQUARES),
        ("x^T A y", "tr(A y x^T)", "tr(A x y^T)", SQUARES),
        (r"\|A x - y\|^2", "x^T A^T A x - 2 y^T A x + y^T y", "x^T A A^T x - 2 y^T A x + y^T y", SQUARES),
        ("x^T A A^{-1} y", "x^T y", "x^T A^T A^{-1} y", SQUARES),
        ("x^T (A^T)^{-1} y", "y^T A^{-1} x", "x^T A^{-1} y", SQUARES),
        (r"\det(A + B)", r"\det(B^T + A^T)", r"\det(A + B^T)", SQUARES),
        ("x^T A y", "y^T A x", "y^T B x", SQUARES + ", A symmetric"),
        (r"\|A x\|^2", r"\|x\|^2", r"\|B x\|^2", SQUARES + ", A orthogonal"),
        ("tr(A B A)", r"diag(B)^T (diag(A) \odot diag(A))", "tr(A B B)", SQUARES + ", A diagonal"),
        (r"\sum_i \sigma(x_i) y_i + \sum_j \sigma(-x_j) y_j", r"\sum_k y_k", r"\sum_k x_k", None),
        (r"\sum_i \sum_j x_i x_j", r"(\sum_k x_k)^2", r"\sum_k x_k^2", None),
        (r"\sum_i t_i \sum_k x_k", r"\sum_j x_j", r"\sum_j t_j x_j", r"\sum_i t_i = 1"),
        (r"\log \prod_i e^{x_i}", r"\sum_i x_i", r"\prod_i x_i", None),
        (r"\sum_i \log(e^{y_i} x_i)", r"\sum_i (y_i + \log x_i)", r"\sum_i (x_i + \log y_i)", None),
        (r"\sum_i relu(x_i)^2", r"\sum_i x_i relu(x_i)", r"\sum_i x_i^2", None),
        (r"\sum_i \sqrt{x_i^2}^2", r"\sum_i x_i^2", r"\sum_i x_i \sqrt{x_i^2}", None),
    ],
)
def test_an_identity_is_proved_and_its_slip_is_not(left, right, slip, assume):
    assert is_proved(left, right, assume)
    assert not is_proved(left, slip, assume)


def test_a_line_that_has_a_value_in_fewer_places_is_not_proved():
    assert not is_proved(r"\sum_i \log(x_i y_i)", r"\sum_i (\log x_i + \log y_i)")
    assert is_proved(r"\sum_i \log(x_i y_i)", r"\sum_i (\log x_i + \log y_i)", "x_i > 0")


def slipped(node, rng):
    """With one small change, at a place chosen by `rng`."""
    if node.op == "entry":
        indices = list(node.args[1:])
        alike = len(indices) == 2 and size_of(indices[0]) == size_of(indices[1])
        return node.with_args([node.args[0], *indices[::-1]]) if alike else rng.choice([-node, ONE, node**2])
    places = [k for k, arg in enumerate(node.args[: 1 if node.op == "sum" else None]) if not is_index(arg)]
    if not places or node.op in ("diff", "cases", "inverse", "determinant") or rng.random() < 0.1:
        return rng.choice([-node, 2 * node, node + 1])
    k = rng.choice(places)
    return Node(node.op, (*node.args[:k], slipped(node.args[k], rng), *node.args[k + 1 :]), node.value)


@pytest.mark.parametrize(
    ("source", "wrt", "assume"),
    [
        (r"y_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; L = -\sum_i t_i \log y_i", "z", r"\sum_i t_i = 1"),
        (r"h_j = relu(\sum_i W_{ji} x_i); L = \sum_j (h_j - x_j)^2", "W", None),
        (r"\log \det A + x^T A^{-1} y", "A", "A: n x n, x: n, y: n"),
        (r"x^T S y + \log \det S", "S", "S symmetric positive definite, x: n, y: n"),
        (r"x^T D D y", "D", "D diagonal, x: n, y: n"),
        (r"y_i = x_i / \sqrt{\sum_k x_k^2}", "x", None),
        (r"\max_i x_i + \prod_i x_i", "x", None),
    ],
)
def test_no_slip_in_a_derivation_is_proved(source, wrt, assume):
    backward, rng = Backward(derive.parse(source, assume)), random.Random(0)
    checker, pairs = backward.checker, []
    checker.check = lambda *lines, check=checker.check: pairs.append(lines[:2]) or check(*lines)
    found = backward.by(derive.parse(wrt).subject.value)
    assert {step.verdict for step in found.steps} == {"proved"}
    refused = 0
    for before, after in pairs:
        assert checker._sampled(before, after, "==") or not proves(before, after, checker.premises)
        for wrong in (slipped(after, rng) for _ in range(4)):
            is_true = checker._sampled(before, wrong, "==")
            assert is_true or not proves(before, wrong, checker.premises)
            refused += not is_true
    assert refused > len(pairs)


def test_samples_that_are_all_noise_confirm_nothing():
    source = r"u_{i,k} = \sum_j (X_{i,k} - X_{j,k}) / \sqrt{\sum_p (X_{i,p} - X_{j,p})^2}"
    system = System(indexed(derive.parse(source)))
    assert Checker(system).check(system.body(system.subject), ONE - ONE) is None
