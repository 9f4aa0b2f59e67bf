"""The checker of integrals, sums and limits can fail, whatever witness it is handed."""

import pytest

import derive
from derive.core.distributions import DISTRIBUTIONS
from derive.core.tree import Node
from derive.verify.certificates import Finder, ValueChecker
from derive.verify.prover import Verdict

PROVED, SAMPLED = Verdict.PROVED, Verdict.SAMPLED


def read(text):
    return derive.parse(text).subject


def verdict(left, right, witness=None, assume=None):
    """`witness` is an antiderivative, a partial sum or a distribution."""

    class Given(Finder):
        def witnesses(self, node, scope):
            if isinstance(witness, Node):
                yield witness
            elif witness:
                yield read(witness) if node.op == "sum" else Node("between", (read(witness), *node.args[1:]))

    formula = derive.parse(left, assume)
    return ValueChecker(formula.scope, Given()).check(formula.subject, read(right))


@pytest.mark.parametrize(
    ("left", "right", "witness", "assume", "expected"),
    [
        (r"\int_1^2 1/x^2 dx", "1/2", "-1/x", None, PROVED),
        (r"\int_1^2 1/x^2 dx", "1/2", None, None, SAMPLED),
        (r"\int_1^2 1/x^2 dx", "1/2", "-2/x", None, SAMPLED),
        (r"\int_1^2 1/x^2 dx", "1", "-2/x", None, None),
        (r"\int_{-1}^1 1/x^2 dx", "-2", "-1/x", None, None),
        (r"\int_0^x x dx", "x^3", "x^3", "x > 0", None),
        (r"\int_{-1}^1 1/x dx", "0", "log(|x|)", None, None),
        (r"\int_{-1}^1 1/(1 + x^2) dx", "-pi/2", "-arctan(1/x)", None, None),  # it jumps at 0
        (r"\int_{-1}^1 0 x dx", "2", "sign(x)", None, None),
        (r"\int_0^\infty e^{-a x} dx", "1/a", "-e^{-a x}/a", "a > 0", PROVED),
        (r"\int_0^\infty e^{-a x} dx", "1/a", "-e^{-a x}/a", None, None),
        (r"\int_{-\infty}^\infty x/(1 + x^2) dx", "0", "log(1 + x^2)/2", None, None),
        (r"\int_0^\infty x^2 e^{-x} dx", "2", DISTRIBUTIONS["exponential"](read("1")), None, PROVED),
        (r"\int_0^\infty x^2 e^{-x} dx", "3", DISTRIBUTIONS["exponential"](read("1")), None, None),
        (r"\int_1^\infty x^2 e^{-x} dx", "2", DISTRIBUTIONS["exponential"](read("1")), None, None),
        (r"\sum_{k=1}^n k", "n(n + 1)/2", "k(k + 1)/2", None, PROVED),
        (r"\sum_{k=1}^n k", "n^2/2", "k^2/2", None, None),
        (r"\sum_{k=0}^\infty r^k", "1/(1 - r)", "r^(k + 1)/(r - 1)", "0 < r < 1", PROVED),
        (r"\sum_{k=0}^\infty 2^k", "-1", "2^(k + 1)", None, None),
        (r"\sum_{k=0}^\infty (-1)^k", "1/2", "(-1)^k/2", None, None),
        (r"\sum_{k=-2}^\infty \frac{1}{k(k + 1)}", "-1/2", "-1/(k + 1)", None, None),
        (r"\sum_{k=1}^\infty 1/k^2", "pi^2/6", None, None, SAMPLED),
        (r"\lim_{x \to 0} (\tanh x - x)/x^3", "-1/3", None, None, PROVED),
        (r"\lim_{x \to 0} (\tanh x - x)/x^3", "1/3", None, None, None),
        (r"\lim_{x \to 0^+} |x|/x", "1", None, None, PROVED),
        (r"\lim_{x \to 0} |x|/x", "1", None, None, None),
        (r"\lim_{x \to \infty} \sin x", "0", None, None, None),
        (r"\lim_{x \to \infty} x^3 e^{-a x}", "0", None, "a > 0", PROVED),
        (r"\lim_{x \to \infty} x^3 e^{-a x}", "0", None, None, None),
        (r"\lim_{x \to 0} \Gamma(x) x", "1", None, None, SAMPLED),
        (r"\mathbb{E}_{x \sim N(0, 1)}[x^4]", "3", None, None, PROVED),
        (r"\mathbb{E}_{x \sim N(0, 1)}[x^4]", "4", None, None, None),
    ],
)
def test_the_verdict(left, right, witness, assume, expected):
    assert verdict(left, right, witness, assume) is expected


def test_a_limit_that_jumps_at_the_edge_of_the_assumptions_is_not_proved():
    assert verdict(r"\lim_{x \to \infty} e^{-a x}", "0", assume="a >= 0") is not PROVED
