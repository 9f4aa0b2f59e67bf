"""Every function goes through everything that reads its record, against mpmath."""

import math
import pickle
import re
from fractions import Fraction

import mpmath as mp
import pytest
import sympy as sp

import derive
import numeric
from derive.codegen.forms import plain
from derive.core.functions import FOREIGN, OPS
from derive.core.scope import Scope
from derive.core.symbolic import to_sympy
from derive.core.tree import apply, number, symbol
from derive.core.values import Point, ball, precision, true_value
from derive.records import Formula
from derive.verify.prover import Prover

x = sp.Symbol("x", real=True)
X = symbol("x")

# Where mpmath does not have the function by our name
TRUTH = {
    "logb": mp.log,
    "xlogy": lambda p, u: p * mp.log(u),
    "softplus": lambda u: mp.log(1 + mp.exp(u)),
    "relu": lambda u: max(0, u),
    "abs": abs,
    "sg": lambda u: u,
    "max": max,
    "min": min,
    "polygamma": mp.psi,
    "lowergamma": lambda a, u: mp.gammainc(a, 0, u),
    "uppergamma": mp.gammainc,
    "hurwitz_zeta": mp.zeta,
    "laguerre": lambda n, u: mp.laguerre(n, 0, u),
    "assoc_laguerre": mp.laguerre,
    "assoc_legendre": mp.legenp,
    "chebyshevt": mp.chebyt,
    "chebyshevu": mp.chebyu,
    "hermite_prob": lambda n, u: mp.hermite(n, u / mp.sqrt(2)) / mp.sqrt(2) ** n,
    "normcdf": mp.ncdf,
    "normpdf": mp.npdf,
    "Shi": mp.shi,
    "airyaiprime": lambda u: mp.airyai(u, 1),
    "airybiprime": lambda u: mp.airybi(u, 1),
    "erfcinv": lambda u: mp.erfinv(1 - u),
}
# In LaTeX these are letters, such as ψ, W and I₀, which may be anyone's functions
LETTERED = re.compile(
    "bessel|lambert|hurwitz|gamma|laguerre|legendre|chebyshev|gegenbauer|jacobi|hermite|fresnel|airy|"
    "harmonic|expint|normpdf"
)
every_op = pytest.mark.parametrize("op", OPS.values(), ids=OPS)


@pytest.fixture(autouse=True)
def digits():
    with mp.workdps(40):
        yield


def call_of(op):
    """The function of x, with 2 for each argument before it; the same in mpmath; and a point of its domain."""
    before = (2,) * ((op.arity or 2) - 1)
    truth = TRUTH.get(op.name) or getattr(mp, op.name)
    return (
        op(*before, X),
        lambda u: truth(*before, u),
        1.625 if op.name in ("acosh", "acoth", "asec", "acsc") else 0.625,
    )


def value_of(node, at):
    with precision(128):
        return float(Point({X: ball(at)})(node))


@every_op
def test_values_agree_with_mpmath(op):
    call, truth, at = call_of(op)
    expected = pytest.approx(float(truth(at)), rel=1e-14)
    assert value_of(call, at) == expected
    assert float(to_sympy(call).rewrite(sp.erfcinv, sp.erfinv).subs(x, at).evalf()) == expected
    assert float(true_value(op, *(ball(value_of(arg, at)) for arg in call.args))) == expected
    for form in filter(None, [op.definition, op.identity, op.cases]):
        assert value_of(form(*call.args), at) == expected


@pytest.mark.parametrize("op", [op for op in OPS.values() if op.stable], ids=lambda op: op.name)
def test_the_stable_form_is_the_same_function(op):
    call, truth, at = call_of(op)
    for u in (at, -at) if op.domain[0] < -at else (at,):
        assert value_of(plain(op.stable(*call.args)), u) == pytest.approx(float(truth(u)), rel=1e-14)


@every_op
def test_what_the_record_states_is_true(op):
    call, truth, at = call_of(op)
    low, high = op.domain
    inside = [u for u in (-7.5, -0.875, -0.25, 0.125, 0.75, 1.5, 6.25) if low < u < high]
    values = [value for value in (value_of(call, u) for u in inside) if math.isfinite(value)]
    assert all(op.bounds[0] <= value <= op.bounds[1] for value in values)
    assert not any(math.isfinite(value_of(call, u)) for u in (low - 0.5, high + 0.5) if math.isfinite(u))
    if op.rising:
        assert values == sorted(values)
    if op.parity:
        assert truth(-at) == (-1 if op.parity == "odd" else 1) * truth(at)
    if op.inverse:
        assert value_of(op.inverse(call), at) == pytest.approx(at)
    if op.slope and op.name != "sg":
        assert value_of(op.slope(*call.args), at) == pytest.approx(mp.diff(truth, at))
    for k in (-2, 1, 3) if op.shifted else ():
        assert value_of(op.shifted(X, k), at) == pytest.approx(float(truth(at + k)))
    if op.keeps_positive:
        assert all(truth(u) > 0 for u in inside if u > 0)
    if op.integrand:
        assert mp.quad(lambda u: value_of(op.integrand(X), float(u)), [0, at]) == pytest.approx(truth(at))


@every_op
def test_it_is_written_and_read_back(op):
    call, _, at = call_of(op)
    formula = Formula(call)
    sources = [formula.expr]
    if op.name != "normpdf":  # a lone φ is an unspecified function
        sources.append(formula.spelled(call)["text"])
    if not LETTERED.search(op.name):
        sources.append(formula.latex())
    for source in sources:
        assert value_of(derive.parse(source).subject, at) == pytest.approx(value_of(call, at)), source


@every_op
def test_its_derivative(op):
    call, truth, at = call_of(op)
    found = derive.diff(Formula(call.replace({X: X**2 / number(Fraction(at))})))
    assert float(found.result.rewrite(sp.erfcinv, sp.erfinv).subs(x, at).evalf()) == pytest.approx(
        0 if op.name == "sg" else float(2 * mp.diff(truth, at)), rel=1e-12
    )
    assert pickle.loads(pickle.dumps(found)).latex() == found.latex()
    assert found.latex().isascii()


@every_op
@pytest.mark.filterwarnings("ignore:no fast form")
def test_it_reaches_lambdify(op):
    call, truth, at = call_of(op)
    function = numeric.lambdify("x", Formula(call, Scope(conditions=(apply(">", X, 0),))))
    assert function(at) == pytest.approx(float(truth(at)), rel=1e-12)


@pytest.mark.parametrize("op", [op for op in OPS.values() if op.name != "sign"], ids=lambda op: op.name)
def test_no_symmetry_is_proved_that_does_not_hold(op):
    call, *_ = call_of(op)
    mirrored = call.replace({X: -X})
    for parity, other in ("odd", -call), ("even", call):
        if op.parity != parity and op.domain[0] < 0:
            assert not Prover().equal(mirrored, other)


class bump(sp.Function):
    def fdiff(self, argindex=1):
        return -2 * self.args[0] * self

    def _eval_evalf(self, prec):
        return sp.exp(-(self.args[0] ** 2))._eval_evalf(prec)


class blend(sp.Function):
    """a sin b + c²"""

    def fdiff(self, argindex=1):
        a, b, c = self.args
        return [sp.sin(b), a * sp.cos(b), 2 * c][argindex - 1]

    def _eval_evalf(self, prec):
        a, b, c = self.args
        return (a * sp.sin(b) + c**2)._eval_evalf(prec)


@pytest.mark.parametrize(
    "expr",
    [
        x * bump(3 * x),
        blend(x, 2 * x, 1 - x),
        sp.Ei(x) / x,
        sp.elliptic_f(x + 2, sp.S.Half),
        sp.Si(x + 1) ** 2,
        sp.elliptic_k(x),
        sp.Ci(2 * x),
    ],
    ids=str,
)
def test_a_function_without_a_record(expr):
    found = derive.diff(expr, x)
    assert found.formula.subject.find(FOREIGN)
    step = sp.Rational(1, 10**12)
    ends = [expr.subs(x, sp.Rational(5, 8) + side).evalf(40) for side in (-step, step)]
    assert float(found.result.subs(x, 0.625).evalf()) == pytest.approx(float((ends[1] - ends[0]) / (2 * step)))
    assert pickle.loads(pickle.dumps(found)).latex() == found.latex()


@pytest.mark.filterwarnings("ignore:no fast form")
def test_a_class_of_ones_own_reaches_lambdify():
    slope = numeric.lambdify([x], derive.diff(bump(3 * x), x))
    assert slope([0.25, -1.0]) == pytest.approx([-4.5 * math.exp(-0.5625), 18 * math.exp(-9)])


def test_only_the_line_that_uses_sympys_derivative_is_sampled():
    verdicts = {step.rule: step.verdict for step in derive.diff("x airyai(x)").steps}
    assert (verdicts["product rule"], verdicts["derivative of airyai"]) == ("proved", "sampled")


@pytest.mark.parametrize(
    "slip", [lambda u, f: 2 * u * f, lambda u, f: 0, lambda u, f: -2 * u * f * (1 + sp.Rational(1, 10**9))]
)
def test_a_wrong_derivative_in_a_class_is_caught(slip):
    class slipped(bump):
        def fdiff(self, argindex=1):
            return sp.sympify(slip(self.args[0], self))

    with pytest.raises(derive.DeriveError, match=r"derivative of slipped.*could not be verified"):
        derive.diff(slipped(2 * x) + x, x)


@pytest.mark.parametrize("expr", [sp.erfinv(x + 5), sp.LambertW(x, -1), sp.factorial(10**6 * x)], ids=str)
def test_a_narrow_domain_is_found(expr):
    assert derive.diff(expr, x).result.equals(expr.diff(x))


def test_a_wrong_derivative_is_caught_on_a_narrow_domain():
    class slipped(sp.erfinv):
        def fdiff(self, argindex=1):
            return sp.exp(self**2)

        def _eval_evalf(self, prec):
            return sp.erfinv(*self.args)._eval_evalf(prec)

    with pytest.raises(derive.DeriveError, match="could not be verified"):
        derive.diff(slipped(x + 5), x)


def test_a_symbol_named_like_a_constant_is_printed_and_read_as_a_symbol():
    e, pi = sp.symbols("e pi", real=True)
    formula = derive.parse(e**x + 2 * sp.exp(x) + pi * x + sp.pi)
    assert derive.parse(formula.latex()).expr == formula.expr
    assert all(part in str(formula) for part in ("e^x", "exp(x)", "pi", "π"))


def test_a_special_function_has_no_value_where_its_argument_has_none():
    assert math.isnan(value_of(apply("atan2", apply("log", X), -1), -2.0))


def test_a_class_keeps_its_own_meaning_whatever_its_name():
    softplus = type("softplus", (bump,), {})
    assert derive.diff(softplus(x), x).result == -2 * x * softplus(x)


def test_the_name_of_a_class_stays_text():
    assert "input{" not in derive.diff(type(r"}\input{a}%", (bump,), {})(x), x).latex()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (sp.zeta(x), "no derivative of zeta"),
        ("besseli(x, 2)", "by its argument number 1"),
        ("besseli(x)", "does not take 1 argument"),
        (sp.hankel1(0, x), "not a real function"),
        (type("blank", (sp.Function,), {})(x), "_eval_evalf"),
        (type("flat", (sp.Function,), {"_eval_evalf": bump._eval_evalf})(x), "fdiff"),
    ],
    ids=str,
)
def test_a_refusal_names_what_is_missing(source, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.diff(source, x)


@pytest.mark.parametrize("name", ["gamma", "beta", "zeta", "E", "N", "S"])
def test_a_usual_variable_is_no_function(name):
    assert not derive.parse(f"{name}*(1 - x) + {name}").subject.find(FOREIGN, "gamma")


def test_a_huge_argument_is_not_multiplied_out():
    assert derive.diff("x lgamma(10^9) + x factorial(10^9)").result.has(sp.factorial)
