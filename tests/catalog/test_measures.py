"""Entropies of symbolic probabilities and of named distributions."""

import math

import pytest
import sympy.stats
from scipy import stats

import derive
import numeric


def test_symbolic_probabilities():
    found = derive.entropy("(p, 1 - p)")
    assert numeric.lambdify("p", found)(0.3) == pytest.approx(stats.entropy([0.3, 0.7], base=2))
    assert "bit" in str(found) and "0 < p < 1" in str(found)
    divergence = derive.kl_divergence(["q", "1 - q"], ["p", "1 - p"], "nats")
    assert numeric.lambdify("q p", divergence)(0.3, 0.6) == pytest.approx(stats.entropy([0.3, 0.7], [0.6, 0.4]))


@pytest.mark.parametrize(("unit", "scale"), [("nats", 1), ("bits", math.log(2))])
def test_named_distributions(unit, scale):
    p, q = stats.expon(scale=1 / 2), stats.expon(scale=1 / 5)
    cross = -p.expect(q.logpdf)
    for found, truth in (
        (derive.entropy(sympy.stats.Exponential("X", 2), unit), p.entropy()),
        (derive.cross_entropy("Exp(2)", "Exp(5)", unit), cross),
        (derive.kl_divergence("Exp(2)", r"\mathrm{Exp}(5)", unit), cross - p.entropy()),
    ):
        assert float(found.result) == pytest.approx(truth / scale)
        assert f"The unit is the {unit[:-1]}" in str(found)


@pytest.mark.parametrize(("actual", "words"), [("p q", "sum to p . q"), ("Bernoulli(p)", "both")])
def test_refusals(actual, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.kl_divergence(actual, "1/2 1/2")
