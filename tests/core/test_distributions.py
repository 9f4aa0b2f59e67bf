"""Every record of a distribution is held against scipy.stats."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import derive
import numeric
from derive.core.densities import DENSITIES
from derive.core.distributions import DISTRIBUTIONS
from derive.core.kinds import Kind
from derive.core.scope import Scope
from derive.core.tree import Node, number, symbol
from derive.core.values import Point, precision
from derive.records import Formula

SHARES, COVARIANCE = [0.125, 0.25, 0.625], np.array([[2, 0.5, 0], [0.5, 1, 0.25], [0, 0.25, 3]])
# The parameters, the same distribution in SciPy, and an outcome
CASES = {
    "Bernoulli": ([0.25], stats.bernoulli(0.25), 1),
    "binomial": ([7, 0.25], stats.binom(7, 0.25), 3),
    "categorical": ([SHARES], stats.rv_discrete(values=([1, 2, 3], SHARES)), 2),
    "one-hot categorical": ([SHARES], stats.multinomial(1, SHARES), [0, 1, 0]),
    "Poisson": ([2.5], stats.poisson(2.5), 4),
    "geometric": ([0.25], stats.geom(0.25), 3),
    "uniform": ([-1, 2.5], stats.uniform(-1, 3.5), 0.5),
    "exponential": ([2.5], stats.expon(scale=1 / 2.5), 0.75),
    "Laplace": ([-1, 2.5], stats.laplace(-1, 2.5), -1.75),
    "normal": ([-1, 2.5], stats.norm(-1, 2.5**0.5), 0.75),
    "multivariate normal": ([SHARES, COVARIANCE], stats.multivariate_normal(SHARES, COVARIANCE), [1, -2, 0.5]),
    "gamma": ([1.5, 2.5], stats.gamma(1.5, scale=1 / 2.5), 0.75),
    "beta": ([1.5, 2.5], stats.beta(1.5, 2.5), 0.75),
    "Dirichlet": ([[1.5, 2, 3.5]], stats.dirichlet([1.5, 2, 3.5]), SHARES),
    "Student's t": ([4.5], stats.t(4.5), 0.75),
}


def exact(value):
    return Node("tuple", tuple(map(exact, value))) if np.ndim(value) else number(Fraction(value))


def value_of(formula, *values):
    """Of a function of these numbers or arrays."""
    if (node := formula(*map(exact, values))).find("transpose", "diag", "matrix", "det") or node.op == "tuple":
        names = [symbol(stem) for stem in "abS"[: len(values)]]
        kinds = {name: Kind((symbol("n"),) * np.ndim(value)) for name, value in zip(names, values)}
        source = Formula(formula(*names), Scope(kinds=kinds))
        return numeric.lambdify([str(name.value) for name in names], source)(*(np.array(v, float) for v in values))
    with precision(80):
        return float(Point({})(node))


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_record_agrees_with_scipy(name):
    record, (parameters, truth, outcome) = DISTRIBUTIONS[name], CASES[name]
    density = (truth.pmf if record.is_discrete else truth.pdf)(outcome)
    assert value_of(record.density, outcome, *parameters) == pytest.approx(density)
    assert value_of(record.log_density, outcome, *parameters) == pytest.approx(math.log(density))
    mean, variance = truth.mean, truth.cov if record.is_vector else truth.var
    assert value_of(record.mean, *parameters) == pytest.approx(mean() if callable(mean) else mean)
    assert value_of(record.variance, *parameters) == pytest.approx(variance() if callable(variance) else variance)
    with precision(80):
        assert all(map(Point({}).holds, record.conditions(*map(exact, parameters))))
        if not record.is_vector:
            ends = record.support(*map(exact, parameters))
            assert tuple(float(Formula(end).expr) for end in ends) == truth.support()


@pytest.mark.parametrize("name", DENSITIES)
def test_the_derivative_of_a_density_keeps_its_name_and_is_proved(name):
    record, (parameters, _, outcome) = DISTRIBUTIONS[name], CASES[name]
    others = map(exact, parameters[:-1])
    density = Node("density", (record(*others, symbol("a")), exact(outcome)))
    found = derive.diff(Formula(density).latex(), "a")
    moved = [value_of(record.density, outcome, *parameters[:-1], parameters[-1] + h) for h in (-1e-6, 1e-6)]
    assert float(found.result.subs(found.formula.sympy(symbol("a")), parameters[-1])) == pytest.approx(
        (moved[1] - moved[0]) / 2e-6, rel=1e-6
    )
    assert f"{record.spellings[0]}(" in found.data()["result"]["text"]
    assert {step.verdict for step in found.steps} == {"proved"}


def test_the_gradient_of_a_mixture_of_vectors():
    source = r"\sum_{n=1}^N \ln \sum_{k=1}^K \pi_k \mathcal{N}(\mathbf{x}_n | \bm{\mu}_k, \bm{\Sigma}_k)"
    found = derive.diff(source, r"\boldsymbol{\mu}_k")
    rng = np.random.default_rng(0)
    x, means, covariances = rng.normal(size=(4, 3)), rng.normal(size=(2, 3)), np.array([COVARIANCE, np.eye(3)])
    joint = np.array([w * stats.multivariate_normal(m, S).pdf(x) for w, m, S in zip([0.3, 0.7], means, covariances)])
    pulls = zip(joint / joint.sum(0), means, covariances)
    expected = np.array([np.linalg.solve(S, share @ (x - mean)) for share, mean, S in pulls])
    assert numeric.lambdify("x mu Sigma pi", found)(x, means, covariances, [0.3, 0.7]) == pytest.approx(expected)
    assert "N(xₙ | μₖ, Σₖ)" in found.data()["result"]["text"]


def test_the_mean_of_a_vector_is_a_vector_in_any_font():
    found = derive.diff(r"\log N(x | a m, S)", "m")
    x, m = np.array([1.0, -2.0, 0.5]), np.array(SHARES)
    expected = 2 * np.linalg.solve(COVARIANCE, x - 2 * m)
    assert numeric.lambdify("x a m S", found)(x, 2.0, m, COVARIANCE) == pytest.approx(expected)


def test_the_dimension_comes_from_the_data():
    found = derive.diff(r"\log \mathcal{N}(\mathbf{w} | \mathbf{0}, s \mathbf{I})", "s")
    w = np.array([1.0, -2.0, 0.5])
    assert numeric.lambdify("w s", found)(w, 2.0) == pytest.approx(w @ w / 8 - 3 / 4)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (r"\log \mathrm{Gamma}(x | a, b)", "shape a and rate b"),
        (r"\log \mathrm{Geom}(x | a)", "counting the trials from 1"),
        (r"\log \mathcal{N}(x | 0, a)", "mean 0 and variance a"),
        (r"\log \mathrm{Exp}(x | a)", "x > 0"),
    ],
)
def test_the_convention_and_the_support_are_stated(source, said):
    assert said in " ".join(str(derive.diff(source, "a")).split())


def test_there_is_no_derivative_by_a_discrete_outcome():
    with pytest.raises(derive.DeriveError, match="discrete"):
        derive.diff(r"\sum_i \log \mathrm{Poisson}(x_i | a)", "x_j")
