"""Integrals, limits and the notation of probability."""

import pytest
import sympy as sp
from sympy import stats

import derive
import numeric
from derive.core.chance import are_independent, distribution_of, random_names
from derive.core.tree import Binder, free_names, reindex, symbol

x, z, theta = symbol("x"), symbol("z"), symbol("theta")

READINGS = {
    r"\int_0^\infty x e^{-x}\,\mathrm{d}x": "∫_{0}^{∞} x·e^(−x) dx",
    r"\int_1^2 \frac{dt}{t} + 1": "∫_{1}^{2} 1/t dt + 1",
    r"\int_{\mathbb{R}} dx\, e^{-x^2}": "∫_{−∞}^{∞} e^(−x²) dx",
    r"\iint p(x,y) dydx": "∫ ∫ p(x, y) dy dx",
    r"\lim_{x \to 0^+} x \log x": "lim_{x→0⁺} x·log(x)",
    "lim_{n->oo} 1/n": "lim_{n→∞} 1/n",
    r"\sum_{k \ge 0} r^k": "∑_{k=0}^{∞} r^k",
    r"{n \choose k} \frac{1}{(n-k)!}": "binomial(n, k)·(1/(n − k)!)",
    r"\mathcal{N}(x; \mu, s^2) \text{Bern}(y \mid p)": "N(x | μ, s²)·Bernoulli(y | p)",
    r"E_{x ~ Exp(2)}[2|x|]": "𝔼_{x ∼ Exp(2)}[2·|x|]",
    r"\mathbb{E}_q[\log p(x, z)] - \mathbb{E}_q \log q(z)": "𝔼_{q(z)}[log(p(x, z))] − 𝔼_{q(z)}[log(q(z))]",
    r"\mathbb{E}_{(x, y) \sim p}[xy]": "𝔼_{p(x, y)}[x·y]",
    r"\mathbb{E}_{a \sim \pi(\cdot | s)}[a]": "𝔼_{π(a | s)}[a]",
    r"\mathbb{E}[Y | X]^2": "𝔼_{P(Y | X)}[Y]²",
    r"\operatorname{Var}(aX) + \mathrm{cov}[X, Y]": "Var[a·X] + Cov[X, Y]",
    r"D_\text{KL}\left(q(z) \,\middle\|\, p(z|x)\right)": "KL(q(z) ‖ p(z | x))",
    r"KL(Exp(a) || \mathcal{U}(0, 1))": "KL(Exp(a) ‖ U(0, 1))",
    r"H(X) + H(Y \mid X) - I(X; Y) + H[p] + H(p, q)": "H(X) + H(Y | X) − I(X; Y) + H[p] + H(p, q)",
    r"\Pr(A \cap B | C) + P(y = 1 | x; w)": "P(A, B | C) + P(y = 1 | x, w)",
    r"\log \pi_\theta(a|s) A": "log(π_{θ}(a | s))·A",
}


@pytest.mark.parametrize(("source", "text"), READINGS.items())
def test_it_is_read_and_reads_back(source, text):
    formula = derive.parse(source)
    assert formula.spelled(formula.subject)["text"] == text
    assert derive.parse(text).subject == derive.parse(formula.latex()).subject == formula.subject


@pytest.mark.parametrize("source", ["H(x) + E(x)", "p(x) + q(x)", "H(X)", "N(x, y) + U(s, a)", r"\phi(x) \psi(x)"])
def test_a_plain_function_stays_one(source):
    assert {arg.op for arg in derive.parse(source).subject.walk()} <= {"call", "name", "add", "mul"}


@pytest.mark.parametrize(
    ("source", "assume", "words"),
    [
        (r"\int_0 x dx", None, "both bounds"),
        (r"\int_0^1 d x^2 dx", None, "which d"),
        (r"\mathcal{N}(x | \mu)", None, "mean and variance"),
        (r"\mathcal{N}(\mathbf{x} | \mathbf{0}, s^2)", None, "covariance"),
        (r"\log p(x|z) p(z)", None, "how far"),
        (r"\mathbb{E}(X - a)^2", None, "how far"),
        (r"\mathbb{E}[\bar{X}]", r"X_i \sim N(0, 1)", "define it"),
        (r"\mathbb{E}[X]", "all independent", "which names are random"),
        (r"\mathbb{E}[X]", "X, Y not independent", "mutual independence"),
        ("n!!", None, "double factorial"),
    ],
)
def test_what_is_unclear_is_refused(source, assume, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.parse(source, assume)


@pytest.mark.parametrize("source", [r"\int_0^x t\,dt", r"\lim_{h \to 0} hx", r"\sum_{k=0}^\infty x^k", "H(x | y)"])
def test_what_is_not_worked_out_has_no_code(source):
    with pytest.raises(derive.DeriveError, match="work it out first"):
        numeric.lambdify("x", source)


def test_an_expectation_binds_its_variable_in_its_law_too():
    node = derive.parse(r"\mathbb{E}_{q_\theta(z | x)}[zx]").subject
    assert set(free_names(node)) == {x, theta}
    assert Binder.of(node).renamed(symbol("u")).node() == derive.parse(r"\mathbb{E}_{q_\theta(u | x)}[ux]").subject
    assert set(free_names(reindex(node, {x: z}))) == {z, theta}


def test_assumptions_of_chance():
    assume = r"w_1, \dots, w_n \overset{iid}{\sim} \mathcal{N}(m_i, 1), X random, Y, Z independent"
    formula = derive.parse(r"\mathbb{E}[w_k w_j X Y Z c]", assume)
    w_k, w_j, X, Y, Z = random_names(formula.subject, scope := formula.scope)
    assert distribution_of(w_k, scope).args[0] == symbol("m", symbol("k"))
    assert are_independent([w_k, w_j], scope) and are_independent([Y, Z], scope)
    assert not any(are_independent(names, scope) for names in ([X, Y], [w_k, Y], [w_k, w_k]))


def test_to_and_from_sympy():
    t = sp.Symbol("t", real=True)
    for expr in sp.Integral(sp.exp(-t), (t, 0, sp.oo)), sp.Limit(sp.sin(t) / t, t, 0, "-"):
        assert derive.parse(expr).expr == expr
    assert derive.parse(r"\mathbb{E}_{x \sim \mathrm{Exp}(2)}[x]").expr.doit() == sp.S.Half
    assert derive.parse(r"\mathrm{Exp}(t | 2)").expr.subs(t, -1) == 0
    formula = derive.parse(stats.Variance(stats.Gamma("X", 2, 4) + stats.Normal("Y", 0, 3)))
    assert "X ∼ Gamma(2, 1/4), Y ∼ N(0, 9) and X and Y are independent" in str(formula)


def test_a_feature_map_is_a_constant_vector():
    source = r"\frac{1}{2} \sum_{n=1}^N (t_n - \mathbf{w}^T \boldsymbol{\phi}(\mathbf{x}_n))^2"
    assert "Write φₙ for φ(xₙ)." in str(derive.diff(source, "w"))
    with pytest.raises(derive.DeriveError, match="φ is not known"):
        derive.diff(source, "x")
