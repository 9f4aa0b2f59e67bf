"""The stabiliser against mpmath, and its own check against planted errors."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from codegen.true_values import Case, Reference, cases
from rules.test_rules import holds, rules_of

import derive
import numeric
from derive.codegen import alternatives, identities, stable
from derive.codegen.accuracy import PROMISE
from derive.codegen.explain import explain
from derive.codegen.forms import Form, plain
from derive.codegen.goal import Goal
from derive.codegen.program import Builder
from derive.codegen.stable import find_all, stabilise
from derive.codegen.targets import NUMPY
from derive.core import progress

pytestmark = pytest.mark.filterwarnings("error")

# One or two for each technique. tests/benchmarks/accuracy.py runs them all.
CHOSEN = """
    bce_sigmoid tanh_sigmoid tanhshrink celu pseudo_huber bernoulli_kl softmax3 vae_kl log_normal_cdf inverse_mills
    exprel gumbel_pdf box_cox hamming_sqrt hamming_cos asinh_log log_softplus quadratic atan_diff pow03 itakura lstm
"""
CASES = [case for group in ("everyday", "harder") for case in cases(group) if case.name in CHOSEN.split()]


def found(text, assume=None):
    formula, builder = derive.parse(text, assume), Builder()
    inputs = tuple(formula.scope.inputs(formula.subject))
    return find_all([Goal.of(formula)], inputs, builder)[0], builder


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_within_the_bound(case, order):
    source = derive.diff(case.text, case.wrt, assume=case.assume) if order else case.text
    function = numeric.lambdify(list(case.ranges), source, assume=case.assume)
    for dtype in np.float64, np.float32:
        true = Reference.of(case, order, dtype, 20)
        assert true.excess(function(*true.inputs)).max() <= 1
        assert true.excess_in_large_arrays(function).max() <= 1


@pytest.mark.parametrize(
    "text", ["log(1 + exp(x))", "-log(1/(1 + exp(x)))", "x + log(1 + exp(-x))", "log(2*cosh(x/2)) + x/2"]
)
def test_any_spelling_is_as_good(text):
    x = np.array([-1e300, -700, -40, 0, 40, 1e300])
    np.testing.assert_allclose(numeric.lambdify("x", text)(x), np.logaddexp(0, x), rtol=1e-13)


def test_the_tests_own_reference_refuses_naive_code():
    true = Reference.of(Case("", "exp(x) - 1", {"x": "real"}, "x"), 0, np.float64, 30)
    assert true.excess(np.expm1(*true.inputs)).max() <= 1 < true.excess(np.exp(*true.inputs) - 1).max()


@pytest.mark.parametrize(
    ("right", "planted"),
    [
        ("log(1 + e^x)", "log(1 + e^x)"),
        ("tanh(x)", "1.00000000000001*tanh(x)"),
        ("min(max(x, 0), 6)", "max(x, 0)"),
        ("(1 if x > 1000.001 else 0) + (1 if x > 1000 else 0)", "2 if x > 1000 else 0"),
        ("x/sqrt(1 + x^2)", "x/sqrt(1 + x^2)"),
        ("y*e^x", "y*e^x"),
    ],
)
def test_the_check_catches_planted_code(right, planted):
    best, builder = found(right)
    with np.errstate(all="ignore"):
        assert not best.check.failures(best.code, PROMISE).any()
        assert best.check.failures(builder.lower(derive.parse(planted).subject), PROMISE).any()


@pytest.mark.parametrize("rule", rules_of(identities), ids=lambda rule: rule.name)
def test_an_identity_holds(rule):
    assert holds(replace(rule, right=plain(rule.right)))


def test_a_false_rewrite_is_not_used(monkeypatch):
    monkeypatch.setattr(
        alternatives, "suggestions", lambda formula, at: [[Form(derive.parse("x^3/3").subject, "false")]]
    )
    with pytest.warns(numeric.SlowPathWarning):
        function = numeric.lambdify("x", "x - tanh(x)")
    np.testing.assert_allclose(function([1e-3, 2]), [3.333332000000539683e-10, 2 - np.tanh(2)], rtol=1e-15)


def test_branches_merge_into_one_line():
    formula = derive.parse("-log(1 - 1/(1 + e^-x))")
    program = stabilise([formula.subject], formula.scope)
    _, *assignments, result = NUMPY.function(program, "f").splitlines()
    assert not assignments and "where" not in result and result.count("exp") == 1


def test_building_is_deterministic():
    assert len({numeric.lambdify("x y", "log(cosh(x - y))").source for _ in range(2)}) == 1


def test_a_long_chain_of_definitions_stays_linear():
    chain = "h0 = x; " + "; ".join(f"h{k + 1} = h{k}/(2 + e^(-h{k})) + 1/2" for k in range(24))
    function, h = numeric.lambdify("x", chain), 0.25
    for _ in range(24):
        h = h / (2 + np.exp(-h)) + 0.5
    assert function(0.25) == pytest.approx(h, rel=1e-14) and len(function.source) < 4000


def test_explanation_proves_identities_and_samples_polynomials():
    page = explain(derive.parse("H = x - x*z + log(1 + e^-x)"))
    assert {str(step.verdict) for part in page.derivations for step in part.steps} == {"proved"}
    assert "log1p" in page.latex() and "as written" in page.markdown()
    assert "sampled" in explain(derive.parse("x - tanh(x)")).text()


def test_many_variables():
    names, point = [f"x{k}" for k in range(30)], np.linspace(-40, 30, 30)
    function = numeric.lambdify(names, f"log({' + '.join(f'exp({name})' for name in names)})")
    assert function(*point * 30) == pytest.approx(np.logaddexp.reduce(point * 30), rel=1e-15)


def test_many_variables_that_must_be_positive():
    names, point = [f"p{k}" for k in range(10)], np.array([0, 0.5, 0, 0.5, *[0] * 6])
    function = numeric.lambdify(names, " + ".join(f"{name} log({name})" for name in names))
    assert function(*point) == pytest.approx(-np.log(2), rel=1e-15)


def test_a_search_that_is_cut_short_leaves_a_function_that_is_right(monkeypatch):
    monkeypatch.setattr(stable, "EFFORT", 100)
    with pytest.warns(numeric.SlowPathWarning):
        function = numeric.lambdify("x", "log(1 + e^x)")
    x = np.array([-40, 1, 800.0])
    np.testing.assert_allclose(function(x), np.logaddexp(0, x), rtol=1e-15)


def test_a_long_build_shows_progress_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    numeric.lambdify("x", ["2x", "3x"])
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    numeric.lambdify("x", ["2x", "3x"])
    assert "0/2" in capsys.readouterr().err


def test_hundreds_of_definitions():
    function, h = numeric.lambdify("x", "h0 = x; " + "; ".join(f"h{k + 1} = cos(h{k})/2" for k in range(250))), 0.25
    for _ in range(250):
        h = np.cos(h) / 2
    assert function(0.25) == pytest.approx(h, rel=1e-15)
