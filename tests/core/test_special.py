"""Special functions at awkward arguments: the answer is right, and the work for it is bounded."""

import math
from functools import partial
from itertools import product

import mpmath as mp
import pytest
import sympy as sp
from flint import arb

import derive
import numeric
from derive.core.effort import allowance
from derive.core.functions import op_of
from derive.core.tree import number, symbol
from derive.core.values import Point, precision, true_value

pytestmark = pytest.mark.filterwarnings("ignore:no fast form")
x = sp.Symbol("x", real=True)


def value_of(node):
    with precision(512):
        return float(Point({})(node))


@pytest.mark.parametrize(("name", "truth"), [("legendre", mp.legendre), ("chebyshevu", mp.chebyu)])
def test_the_slope_of_a_polynomial_of_any_degree_has_a_value_at_the_ends(name, truth):
    slope = derive.diff(f"{name}(n, x)", "x").answer.subject
    for n, end in product((0, 1, 4, 7), (-1, 1)):
        assert value_of(slope.replace({symbol("n"): number(n), symbol("x"): number(end)})) == pytest.approx(
            float(mp.diff(partial(truth, n), end)), abs=1e-9
        )


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("legendre(5/2, x)", lambda u: mp.legendre(2.5, u)),
        ("gegenbauer(5/2, 1/4, x)", lambda u: mp.gegenbauer(2.5, 0.25, u)),
        ("assoc_laguerre(5/2, 1/2, x)", lambda u: mp.laguerre(2.5, 0.5, u)),
    ],
)
def test_a_fractional_degree_is_not_taken_for_a_polynomial(text, truth):
    slope = derive.diff(text).answer.subject
    assert value_of(slope.replace({symbol("x"): number(5) / 8})) == pytest.approx(float(mp.diff(truth, 0.625)))
    assert not derive.parse(text).expr.is_polynomial(x)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("laguerre(60, 25/2)", mp.laguerre(60, 0, 12.5)),
        ("assoc_laguerre(150, 2, 801/2)", mp.laguerre(150, 2, 400.5)),
        ("binomial(1000000000, 3)", math.comb(10**9, 3)),
    ],
)
def test_a_high_degree_keeps_its_digits(text, truth):
    assert value_of(derive.parse(text).subject) == pytest.approx(float(truth), rel=1e-13)


def test_a_point_without_a_real_value_is_not_tried_again_with_more_bits():
    op, spent = op_of(derive.parse("betainc(a, b, 0, x)").subject), []
    for bits in 192, 1536:
        with precision(bits), allowance(10**6) as effort:
            assert not true_value(op, arb(4) / 3, arb(5) / 3, arb(0), arb(-2.625)).is_finite()
        spent.append(10**6 - effort.left)
    assert spent[1] < 10 < spent[0]


@pytest.mark.parametrize("text", ["bessely(10^9, x)", "jacobi(2, 1, -1e6, x)", "lowergamma(900, x)"])
def test_a_huge_order_is_refused(text):
    with pytest.raises(derive.DeriveError, match="only for orders up to"):
        derive.parse(text)


def test_a_huge_order_in_an_array_is_not_counted_out():
    values = numeric.lambdify("n, x", "bessely(n, x)")([2, 2e9], 0.5)
    assert values == pytest.approx([float(mp.bessely(2, 0.5)), math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("atan2(x, -1)", "At x = 0 there is a jump"),
        ("atan2(x - 2, c)", "At x = 2 there can be a jump"),
        ("atan2(0, x)", "At x = 0 there is a jump"),
        ("acot(x - 1)", "At x = 1 there is a jump"),
    ],
)
def test_the_jump_of_an_angle_is_noted(text, note):
    assert note in str(derive.diff(text, "x"))


@pytest.mark.parametrize("text", ["atan2(x, 1)", "atan2(1, x)", "cos(atan2(x, -1))", "acot(1 + x^2)"])
def test_an_angle_that_does_not_jump_gets_no_note(text):
    assert not derive.diff(text).notes


def test_a_class_that_states_no_arity_is_given_one():
    with pytest.raises(derive.DeriveError, match="does not take 2 arguments"):
        derive.parse("lerchphi(x, 2)")


@pytest.mark.parametrize("name", ["acoth", "acsch", "harmonic", "fresnels", "airyai"])
def test_a_large_argument_has_a_value(name):
    with mp.workdps(40):
        assert numeric.lambdify("x", f"{name}(x)")(1e6) == pytest.approx(float(getattr(mp, name)(1e6)), rel=1e-13)
