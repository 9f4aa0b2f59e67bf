"""The algebra of expectations proves true identities, and none with a slip."""

import pytest

import derive
from derive.verify.prover import Prover

NORMAL = r"x \sim N(\mu, \sigma^2), \sigma > 0"
SAMPLE = r"x_n \sim N(\mu, \sigma^2), iid, \sigma > 0"
LAYER = r"w_j \sim N(0, \sigma^2), x_j \sim N(0, \gamma^2), all independent"
MEAN = r"\frac{1}{N}\sum_{m=1}^N x_m"


def is_proved(left, right, assume):
    formula = derive.parse(rf"u = {left}; v = {right}; u - v", assume)
    return Prover(formula.scope).equal(*list(formula.scope.definitions.values())[:2])


@pytest.mark.parametrize(
    ("left", "right", "slip", "assume"),
    [
        ("𝔼[(X - a)^2]", "(𝔼[X] - a)^2 + Var[X]", "(𝔼[X] - a)^2 - Var[X]", "X random"),
        ("Var[a X + b Y]", "a^2 Var[X] + b^2 Var[Y] + 2 a b Cov[X, Y]", "a^2 Var[X] + b^2 Var[Y]", "X, Y random"),
        ("𝔼[X e^Y]", "𝔼[X] 𝔼[e^Y]", "𝔼[X] e^{𝔼[Y]}", "X, Y independent"),
        ("𝔼[X Y]", "Cov[X, Y] + 𝔼[X] 𝔼[Y]", "𝔼[X] 𝔼[Y]", "X, Y random"),
        ("𝔼[|X| + X]", "𝔼[|X|] + 𝔼[X]", "2 𝔼[X]", "X random"),
        ("𝔼[(X + 1)^2]", "s + 1", "s", "X random, 𝔼[X] = 0, Var[X] = s"),
        ("𝔼[x^4]", r"\mu^4 + 6 \mu^2 \sigma^2 + 3 \sigma^4", r"\mu^4 + 3 \sigma^4", NORMAL),
        (r"𝔼_{x \sim Gamma(a, b)}[\log(b x)]", r"digamma(a)", r"digamma(a) - \log b", "a, b > 0"),
        (r"Var[\sum_{j=1}^n w_j x_j]", r"n \sigma^2 \gamma^2", r"n^2 \sigma^2 \gamma^2", LAYER),
        (rf"𝔼[\frac{{1}}{{N}}\sum_{{n=1}}^N (x_n - {MEAN})^2]", r"\frac{N-1}{N}\sigma^2", r"\sigma^2", SAMPLE),
        (r"𝔼[\sum_{n=1}^N x_n]", r"\sum_{n=1}^N 𝔼[x_n]", r"N 𝔼[x_1]", "x_n random"),
        (r"Var[\sum_{n=1}^N x_n]", r"N Var[x_1]", r"N^2 Var[x_1]", "x_n iid"),
        ("𝔼[x_1 x_2] + 𝔼[x_i x_j]", r"\mu^2 + 𝔼[x_j x_i]", r"2 \mu^2", SAMPLE),
        ("Var[x]", "1 + s", "1", r"x \sim N(m, 1), m \sim N(0, s), s > 0"),
        (
            r"𝔼_{q(z)}[\log\frac{p(x, z)}{q(z)}]",
            r"𝔼_{q(z)}[\log p(x, z)] - 𝔼_{q(z)}[\log q(z)]",
            r"𝔼_{q(z)}[\log p(x, z)]",
            None,
        ),
        (r"D_{KL}(N(m, 1) \| N(0, 1))", "m^2/2", "m^2", None),
    ],
)
def test_an_identity_is_proved_and_a_slip_is_not(left, right, slip, assume):
    assert is_proved(left, right, assume)
    assert not is_proved(left, slip, assume)


def test_a_sum_of_variances_needs_independence():
    assert not is_proved(r"Var[\sum_{n=1}^N x_n]", r"\sum_{n=1}^N Var[x_n]", "x_n random")


def test_a_moment_that_does_not_exist_is_not_proved():
    assert is_proved(r"𝔼_{x \sim St(\nu)}[x^2]", r"\nu/(\nu - 2)", r"\nu > 2")
    assert not is_proved(r"𝔼_{x \sim St(\nu)}[x^2]", r"\nu/(\nu - 2)", r"\nu > 1")
