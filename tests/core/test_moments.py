"""Each moment in the table is held against SciPy."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from derive.core import moments
from derive.core.distributions import DISTRIBUTIONS
from derive.core.tree import number, symbol
from derive.core.values import Point, ball, precision

LAWS = {
    "Bernoulli": ((0.3,), stats.bernoulli(0.3)),
    "binomial": ((7, 0.3), stats.binom(7, 0.3)),
    "Poisson": ((2.5,), stats.poisson(2.5)),
    "geometric": ((0.6,), stats.geom(0.6)),
    "uniform": ((-1, 2.5), stats.uniform(-1, 3.5)),
    "exponential": ((2.5,), stats.expon(scale=0.4)),
    "Laplace": ((0.5, 1.5), stats.laplace(0.5, 1.5)),
    "normal": ((0.5, 2.25), stats.norm(0.5, 1.5)),
    "gamma": ((1.5, 2.5), stats.gamma(1.5, scale=0.4)),
    "beta": ((1.5, 2.5), stats.beta(1.5, 2.5)),
    "Student's t": ((9,), stats.t(9)),
}


def value(node, inputs=None):
    with precision(64):
        return float(Point(inputs or {})(node))


@pytest.mark.parametrize("name", LAWS)
def test_the_moments_are_those_of_scipy(name):
    parameters, frozen = LAWS[name]
    law, x = DISTRIBUTIONS[name](*(number(Fraction(str(p))) for p in parameters)), symbol("x")
    for order in range(1, 5):
        assert value(moments.raw_moment(law, order)) == pytest.approx(frozen.moment(order), rel=1e-7, abs=1e-9)
    assert value(moments.central_moment(law, 2)) == pytest.approx(frozen.var())
    for logarithm, mean in moments.log_moments(law, x).items():
        outcomes = frozen.ppf((np.arange(400) + 0.5) / 400)
        assert value(mean) == pytest.approx(np.mean([value(logarithm, {x: ball(t)}) for t in outcomes]), abs=5e-3)
