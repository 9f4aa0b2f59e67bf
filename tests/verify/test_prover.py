import pytest

import derive
from derive.core.tree import symbol
from derive.verify import sampling
from derive.verify.prover import Prover, Verdict


def verdict(before, after, assume=None, relation="=="):
    first = derive.parse(before, assume)
    return Prover(first.scope).check(first.subject, derive.parse(after).subject, relation)


TRUE = [
    ("tanh(x)", "2 sigmoid(2x) - 1", None),
    ("softplus(x) - softplus(-x)", "x", None),
    ("e^(x/2) e^(x/3)", "e^(5x/6)", None),
    ("log(p/(1 - p))", "log(p) - log(1 - p)", "0 < p < 1"),
    ("log(x^2)", "2 log(abs(x))", None),
    ("sqrt(x^2 + 2x + 1)", "abs(x + 1)", None),
    ("x^n x", "x^(n + 1)", None),
    ("sin(x + y)", "sin(x) cos(y) + cos(x) sin(y)", None),
    ("max(x, 0) + log(1 + e^-abs(x))", "log(1 + e^x)", None),
    ("log2(12)", "2 + log2(3)", None),
    ("z^2 x", "z x", "z in {0, 1}"),
    ("x if x >= 0 else 0", "relu(x)", None),
    ("d/dx erf(x/sqrt(2))", "sqrt(2/pi) e^(-x^2/2)", None),
    ("d/dx erf(sin(x))", "2 cos(x) e^(-sin(x)^2)/sqrt(pi)", None),
    (r"\sum_i (2 p_i - q_i)", r"2 - \sum_k q_k", r"\sum_i p_i = 1"),
]
FALSE = [
    ("tanh(x)", "2 sigmoid(x) - 1", None),
    ("relu(x)", "min(relu(x), 6)", None),
    ("relu(x)", "min(relu(x), 50000)", None),
    ("sqrt(x^2)", "x", None),
    ("log(x^2)", "2 log(x)", None),
    ("log(x y)", "log(x) + log(y)", None),
    ("(-2)^n", "2^n", "n in {1, 2}"),
    ("z^2 x", "z x", "z in {0, 2}"),
    ("x + 1e-30", "x", None),
    ("d/dx sigmoid(x)", "sigmoid(x)(1 + sigmoid(x))", None),
    (r"(\sum_i |x_i|)^2", r"(\sum_i x_i)^2", None),
    (r"\sum_i x_i y_i", r"(\sum_i x_i)(\sum_i y_i)", None),
]


@pytest.mark.parametrize(("before", "after", "assume"), TRUE)
def test_a_true_identity_is_proved(before, after, assume):
    assert verdict(before, after, assume) is Verdict.PROVED


@pytest.mark.parametrize(("before", "after", "assume"), FALSE)
def test_a_false_identity_is_refused(before, after, assume):
    assert verdict(before, after, assume) is None


def test_lines_that_differ_at_one_point_are_not_proved_equal():
    assert verdict("1 if x >= 0 else 0", "1 if x > 0 else 0") is not Verdict.PROVED


def test_what_the_normal_form_cannot_see_is_only_sampled():
    assert verdict("atan(x) + atan(1/x)", "pi/2", "x > 0") is Verdict.SAMPLED


def test_an_inequality_is_proved_by_convexity_with_its_case_of_equality():
    formula = derive.parse("x - 1", "x > 0")
    assert repr(Prover(formula.scope).at_least(formula.subject, derive.parse("log(x)").subject)) == "==(x, 1)"
    assert verdict("x - 1.01", "log(x)", "x > 0", ">=") is not Verdict.PROVED
    assert verdict("log(x)", "x - 1", "x > 0", ">=") is None


def test_a_counterexample_lies_beyond_the_breakpoint():
    formula = derive.parse("relu(x)")
    found = sampling.compare(formula.subject, derive.parse("min(relu(x), 6000)").subject, formula.scope)
    assert found.inputs[symbol("x")] > 6000
