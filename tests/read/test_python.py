import math
import sys

import numpy as np
import pytest
import sympy as sp
from oracles import agree, expression

import derive

SCALE = 2.5


def leaky(x, alpha=0.1):
    """An early return, and a default."""
    if x > 0:
        return x
    return alpha * x


def mish(x):
    smooth = np.log1p(np.exp(x))
    return x * math.tanh(smooth)


def reassigned(x):
    y = x**2
    if x > 1:
        y = 2 * x - 1
    y *= SCALE
    return y


def composed(x):
    return leaky(x - 1, alpha=0.5) + np.where(x < 0, math.pi, math.e**x)


def looping(x):
    for _ in range(3):
        x = x * x
    return x


def clipped(x):
    return np.clip(x, 0, 1, out=x)


@pytest.mark.parametrize("function", [leaky, mish, reassigned, composed, lambda x: max(x, 0.5) / (1 + abs(x))])
def test_the_formula_has_the_values_of_the_function(function):
    expr = derive.parse(function).expr
    for x in -1.5, 0.3, 2.0:
        assert float(expr.subs(expression("x"), x)) == pytest.approx(float(function(x)))


def test_each_of_two_lambdas_on_a_line_is_found():
    square, cube = (lambda x: x**2), (lambda x: x**3)
    assert (derive.parse(square).expr, derive.parse(cube).expr) == (expression("x**2"), expression("x**3"))


def test_a_default_is_a_variable_when_it_is_asked_for():
    assert agree(derive.diff(leaky, "alpha").result, expression("Min(x, 0)"))


@pytest.mark.parametrize(("function", "words"), [(looping, "only assignments"), (clipped, "the keyword out")])
def test_what_is_no_formula_is_refused_with_its_line(function, words):
    with pytest.raises(derive.DeriveError, match=rf"line \d+: .*{words}"):
        derive.parse(function)


def test_the_function_is_never_called():
    calls = []

    def spy(x):
        return calls.append(x)

    with pytest.raises(derive.DeriveError):
        derive.parse(spy)
    assert calls == []


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="latexify needs an older Python")
def test_latexify_shows_the_function_above_its_derivation():
    latex = derive.diff(leaky).latex()
    assert latex.index(r"\mathrm{leaky}(x, \alpha) = \left\{") < latex.index(r"\begin{align*}")


def test_a_listing_that_would_show_another_formula_is_left_out():
    assert derive.parse(composed).listing is None


def test_a_sympy_result_is_in_the_users_own_symbols():
    x, k = sp.Symbol("x"), sp.Symbol("k", positive=True)
    found = derive.diff(sp.Abs(k) * sp.Abs(x) * x / (1 + sp.exp(-k)), x)
    assert found.result.free_symbols == {x, k}
    assert float(found.result.subs({x: -2, k: 1})) == pytest.approx(4 / (1 + math.exp(-1)))
    assert "Assuming k > 0" in found.text()
