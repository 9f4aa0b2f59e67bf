"""Taylor polynomials are held against mpmath's, and against finite differences in a vector."""

import mpmath
import numpy as np
import pytest
import sympy as sp

import derive
import numeric
from derive.tasks import taylor


@pytest.mark.parametrize(
    ("source", "function", "order", "around"),
    [
        ("tanh(x)", mpmath.tanh, 5, 0),
        ("log(1 + e^x)", lambda x: mpmath.log(1 + mpmath.exp(x)), 4, 0),
        ("sqrt(x)", mpmath.sqrt, 3, 4),
        ("x erf(x)", lambda x: x * mpmath.erf(x), 3, -1),
        ("u = x^2; y = 1/(1 + u)", lambda x: 1 / (1 + x**2), 2, 0.5),
        ("max(0, x)^3", lambda x: max(0, x) ** 3, 2, 1),
        ("cos(x)", mpmath.cos, 0, 0),
    ],
)
def test_the_polynomial_is_that_of_mpmath_and_is_proved(source, function, order, around):
    found = derive.taylor(source, "x", order, around=around)
    truth = mpmath.polyval(mpmath.taylor(function, around, order)[::-1], 0.3)
    assert float(found.result.subs(sp.Symbol("x", real=True), around + 0.3)) == pytest.approx(float(truth))
    assert {step.verdict for step in found.steps} == {"proved"}


def test_around_a_name_each_derivative_and_the_remainder_are_shown():
    found = derive.taylor("log(x)", around="a")
    for said in "f′(a) = 1/a", "f′′(a) = −1/a²", "O((x − a)³) as x → a", "The steps need a > 0.":
        assert said in found.text()
    assert numeric.lambdify("x a", found)(2.5, 2.0) == pytest.approx(np.log(2) + 1 / 4 - 1 / 32)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("|x|", {}, "kink"),
        ("max(x, 1)", {"around": 1}, "kink"),
        ("1/x", {}, "not smooth"),
        ("sqrt(x)", {}, "not smooth"),
        ("tan(x)", {"around": "pi/2"}, "not smooth"),
        ("x^2", {"around": 3, "assume": "x < 1"}, "outside the assumption"),
        ("x^2", {"around": "2x"}, "cannot hold x"),
        ("x^2", {"order": -1}, "whole number"),
        (r"\|\mathbf{x}\|", {}, "not smooth"),
        (r"\mathbf{x}^T \mathbf{x}", {"order": 3}, "at most 2"),
    ],
)
def test_what_has_no_polynomial_is_refused(source, options, message):
    with pytest.raises(derive.DeriveError, match=message):
        derive.taylor(source, **options)


def test_a_wrong_coefficient_gives_no_derivation(monkeypatch):
    monkeypatch.setattr(taylor, "factorial", lambda k: max(k, 1))
    with pytest.raises(derive.DeriveError, match="could not be verified"):
        derive.taylor("e^x", order=3)


def test_in_a_vector_the_error_is_of_the_third_order():
    found = derive.taylor(r"\log(1 + \exp(\mathbf{a}^T \mathbf{x}))", r"\mathbf{x}", around=r"\mathbf{z}")
    a, z, direction = np.random.default_rng(0).normal(size=(3, 4))
    polynomial = numeric.lambdify("x a z", found)
    errors = [polynomial(x, a, z) - np.logaddexp(0, a @ x) for x in (z + h * direction for h in (1e-2, 5e-3))]
    assert errors[0] / errors[1] == pytest.approx(8, rel=0.05)
