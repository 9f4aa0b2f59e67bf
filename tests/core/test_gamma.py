"""Γ, B, ψ, Φ and their kin, as books print them."""

import mpmath as mp
import pytest

import derive
import numeric
from derive.verify.prover import Prover


def proves(left, right):
    return Prover().equal(derive.parse(left).subject, derive.parse(right).subject)


@pytest.mark.parametrize(
    ("left", "right", "slip"),
    [
        (r"\Gamma(x + 1)", r"x \Gamma(x)", r"(x + 1) \Gamma(x)"),
        ("n!", r"\Gamma(n + 1)", r"\Gamma(n)"),
        (r"\binom{n}{k} k", r"n \binom{n-1}{k-1}", r"n \binom{n}{k-1}"),
        ("B(a + 1, b)", r"\frac{a}{a + b} B(a, b)", r"\frac{b}{a + b} B(a, b)"),
        (r"\psi(x + 1)", r"\psi(x) + 1/x", r"\psi(x) - 1/x"),
        (r"\Phi(-x)", r"1 - \Phi(x)", r"\Phi(x)"),
        (r"\frac{d}{dx} lgamma(x)", r"\psi(x)", r"\psi(x + 1)"),
    ],
)
def test_an_identity_is_proved_and_a_slip_is_not(left, right, slip):
    assert proves(left, right) and not proves(left, slip)


def test_the_recurrence_stops_short_of_a_pole():
    assert not proves(r"\Gamma(1)", "0")


@pytest.mark.parametrize(
    ("source", "wrt", "result"),
    [
        (r"\log \Phi(wx)", "w", "x·φ(w·x)/Φ(w·x)"),
        (r"\log B(a, b)", "a", "ψ(a) − ψ(a + b)"),
        (r"\log n!", "n", "ψ(n + 1)"),
    ],
)
def test_a_derivative_is_printed_as_in_books(source, wrt, result):
    found = derive.diff(source, wrt)
    assert found.data()["result"]["text"] == result
    assert {step.verdict for step in found.steps} == {"proved"}


def test_how_a_letter_was_read_is_said_and_can_be_changed():
    assert "Φ as the standard normal distribution function" in str(derive.parse(r"\Phi(x)"))
    assert "Φ as a function" in str(derive.parse(r"\Phi(x)", r"\Phi: function"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("source", "truth"),
    [
        (r"\log B(x, 3)", lambda x: mp.log(mp.beta(x, 3))),
        (r"\psi(x + 3) - \psi(x)", lambda x: mp.psi(0, x + 3) - mp.psi(0, x)),
    ],
)
def test_code_neither_cancels_nor_overflows(source, truth):
    function = numeric.lambdify("x", source, assume="x > 1")
    with mp.workdps(50):
        for x in 1.5, 12.0, 500.0, 1e12:
            assert function(x) == pytest.approx(float(truth(mp.mpf(x))), rel=1e-14, abs=0)
