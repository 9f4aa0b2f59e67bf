"""Each closed form is held against SciPy's optimiser or root finder, and each claim about it against a known case."""

import json
import re

import numpy as np
import pytest
import sympy as sp
from numpy import exp, log
from scipy import optimize, stats

import derive
import numeric
from derive.cli import main
from derive.tasks.solving import undoing

RNG = np.random.default_rng(0)
X, Y, x, y = RNG.normal(size=(7, 3)), RNG.normal(size=(7, 2)), RNG.normal(size=7), RNG.normal(size=7)
r, g, counts = RNG.uniform(0.5, 2, 7), RNG.normal(size=3), np.array([2.0, 5, 1, 4])
S, R = X.T @ X / 7, RNG.uniform(0.5, 2, (7, 2))
SIMPLEX = {"constraints": {"type": "eq", "fun": lambda p: p.sum() - 1}, "bounds": [(1e-6, 1)] * 4}
UNIT, POSITIVE = {"bounds": [(1e-6, 1 - 1e-6)]}, {"bounds": [(1e-3, None)]}


def squares(residual):
    return np.sum(residual**2)


def covariance_loss(root):
    lower = root.reshape(3, 3)
    return -stats.multivariate_normal(g, lower @ lower.T).logpdf(X).sum()


# question, assumptions, arguments, the loss to minimise, where to start, and the optimiser's options
OPTIMA = {
    "ridge": (
        r"\arg\min_\beta (y - X\beta)^T(y - X\beta) + \lambda\beta^T\beta",
        r"\lambda > 0",
        {"X": X, "y": y, "lambda": 0.7},
        lambda b: squares(y - X @ b) + 0.7 * b @ b,
        np.zeros(3),
        {},
    ),
    "weighted least squares": (
        r"\underset{\mathbf{w}}{\operatorname{argmin}} \sum_{n=1}^N r_n(t_n - \mathbf{w}^T\mathbf{x}_n)^2",
        "r_n > 0",
        {"x": X, "t": y, "r": r},
        lambda w: r @ (y - X @ w) ** 2,
        np.zeros(3),
        {},
    ),
    "several outputs": (
        r"\min_W \|Y - XW\|_F^2",
        None,
        {"X": X, "Y": Y},
        lambda W: squares(Y - X @ W.reshape(3, 2)),
        np.zeros(6),
        {},
    ),
    "Newton step": (
        r"\arg\min_s g^Ts + \frac12 s^THs",
        "H SPD",
        {"g": g, "H": S},
        lambda s: g @ s + s @ S @ s / 2,
        np.zeros(3),
        {},
    ),
    "centres": (
        r"\arg\min_{\mathbf{c}_j} \sum_i \sum_j r_{ij}\|\mathbf{x}_i - \mathbf{c}_j\|^2",
        "r_{ij} > 0",
        {"x": X, "r": R},
        lambda c: np.sum(R * ((X[:, None] - c.reshape(2, 3)) ** 2).sum(-1)),
        np.zeros(6),
        {},
    ),
    "mean and variance": (
        r"\arg\max_{\mu, \sigma^2} \prod_{n=1}^N \mathcal{N}(x_n \mid \mu, \sigma^2)",
        None,
        {"x": x},
        lambda p: -stats.norm(p[0], p[1] ** 0.5).logpdf(x).sum(),
        [0, 1],
        {"bounds": [(None, None), (0.01, None)]},
    ),
    "a line": (
        r"\arg\min_{a, b} \sum_{i=1}^n (y_i - a - bx_i)^2",
        None,
        {"x": x, "y": y},
        lambda p: squares(y - p[0] - p[1] * x),
        [0, 0],
        {},
    ),
    "exponential rate": (
        r"\arg\max_\lambda \prod_{i=1}^n \lambda e^{-\lambda x_i}",
        None,
        {"x": r},
        lambda rate: -stats.expon(scale=1 / rate).logpdf(r).sum(),
        [1],
        POSITIVE,
    ),
    "geometric": (
        r"\arg\max_p \prod_{i=1}^n (1-p)^{k_i-1}p",
        None,
        {"k": counts},
        lambda p: -stats.geom(p).logpmf(counts).sum(),
        [0.5],
        UNIT,
    ),
    "boosting": (
        r"\arg\min_\alpha (1-\epsilon)e^{-\alpha} + \epsilon e^\alpha",
        r"0 < \epsilon < 1",
        {"epsilon": 0.3},
        lambda a: (0.7 * exp(-a) + 0.3 * exp(a)).sum(),
        [0],
        {},
    ),
    "softmax": (
        r"\arg\max_p \sum_i p_iz_i - \tau\sum_i p_i\log p_i \quad\text{s.t.}\quad \sum_i p_i = 1",
        r"\tau > 0",
        {"z": counts, "tau": 2.0},
        lambda p: 2 * p @ log(p) - p @ counts,
        np.full(4, 0.25),
        SIMPLEX,
    ),
    "rows that add up to 1": (
        r"\arg\max_A \sum_i \sum_j N_{ij}\log A_{ij} \text{ s.t. } \sum_j A_{ij} = 1",
        "N_{ij} > 0",
        {"N": counts.reshape(2, 2)},
        lambda A: -counts @ log(A),
        np.full(4, 0.5),
        {**SIMPLEX, "constraints": {"type": "eq", "fun": lambda A: A.reshape(2, 2).sum(1) - 1}},
    ),
    "a divergence": (
        r"\arg\min_q D_{KL}(\mathrm{Bernoulli}(p) \| \mathrm{Bernoulli}(q))",
        None,
        {"p": 0.3},
        lambda q: stats.entropy([0.3, 0.7], [q[0], 1 - q[0]]),
        [0.5],
        UNIT,
    ),
    "least norm": (
        r"\min_{\mathbf{w}} \|\mathbf{w}\|^2 \text{ subject to } \mathbf{A}\mathbf{w} = \mathbf{b}",
        None,
        {"A": X.T, "b": g},
        squares,
        np.zeros(7),
        {"constraints": {"type": "eq", "fun": lambda w: X.T @ w - g}},
    ),
    "on a circle": (
        r"\arg\max_{u, v} u + 2v \text{ s.t. } u^2 + v^2 = c",
        "c > 0",
        {"c": 3.0},
        lambda p: -p[0] - 2 * p[1],
        [1, 1],
        {"constraints": {"type": "eq", "fun": lambda p: p @ p - 3}},
    ),
}


@pytest.mark.parametrize(("question", "assume", "data", "loss", "start", "options"), OPTIMA.values(), ids=OPTIMA)
def test_an_optimum_is_the_one_that_scipy_finds(question, assume, data, loss, start, options):
    solution = derive.solve(question, assume=assume)
    found = numeric.lambdify(list(data), solution)(*data.values())
    best = optimize.minimize(loss, start, method="SLSQP", tol=1e-14, **options)
    np.testing.assert_allclose(np.ravel(found), best.x, atol=1e-4)
    assert solution.optimum == "global"
    assert "sampled" not in solution.json()


def test_a_covariance_is_the_one_that_scipy_finds():
    solution = derive.solve(
        r"\arg\max_{\boldsymbol\Sigma} \sum_n \ln \mathcal{N}(\mathbf{x}_n | \mathbf{m}, \boldsymbol\Sigma)"
    )
    root = optimize.minimize(covariance_loss, np.eye(3).ravel()).x.reshape(3, 3)
    np.testing.assert_allclose(numeric.lambdify("x m", solution)(X, g), root @ root.T, atol=1e-3)
    assert solution.optimum == "global"
    assert "is invertible" in solution.text(999)


@pytest.mark.parametrize(
    ("question", "gap"),
    [
        ("a = 1/(1 + e^-x)", lambda x: 1 / (1 + exp(-x)) - 0.3),
        ("a = log(1 + e^x)", lambda x: log(1 + exp(x)) - 0.3),
        ("(e^x - e^-x)/(e^x + e^-x) = a", lambda x: np.tanh(x) - 0.3),
        (r"\sigma(2x + 1) = a", lambda x: 1 / (1 + exp(-2 * x - 1)) - 0.3),
        ("2^x = a", lambda x: 2**x - 0.3),
        ("(x - a)^2 = (x + 1)^2", lambda x: (x - 0.3) ** 2 - (x + 1) ** 2),
    ],
)
def test_a_root_is_the_one_that_scipy_finds(question, gap):
    solution = derive.solve(question, "x", assume="0 < a < 1")
    assert float(solution.result.subs(*solution.result.free_symbols, 0.3)) == pytest.approx(optimize.brentq(gap, -9, 9))
    assert solution.is_complete


@pytest.mark.parametrize(
    ("question", "roots"),
    [
        ("x^2 - 5x + 6 = 0", {2, 3}),
        ("x^2 = x", {0, 1}),
        ("|x - 1| = 2", {-1, 3}),
        ("x^2 - 2x = 1", {1 + sp.sqrt(2), 1 - sp.sqrt(2)}),
        ("x^2/(x - 1) = 1/(x - 1)", {-1}),
        ("log(x) + log(x - 1) = log(2)", {2}),
    ],
)
def test_every_root_is_found_and_no_false_one(question, roots):
    solution = derive.solve(question)
    assert {sp.expand(answer.expr) for answer in solution.answers} == roots
    assert solution.is_complete


def test_a_root_that_is_not_real_is_dropped():
    values = derive.solve(r"\arg\min_{x, y} (x - y)^2 + 3y^2 + x^2 s.t. xy = 1").result
    assert len(values) == 4 and all(value.is_real for value in values)


def test_a_root_from_sympy_does_not_rule_out_others():
    solution = derive.solve("sin(x) = 1/2")
    assert not solution.is_complete
    assert "⇐" in solution.text() and "Other solutions were not ruled out" in solution.text()


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (r"\arg\max_x x^2", "wrong sign for a maximum"),
        (r"\arg\max_w \|y - Xw\|^2", "wrong sign for a maximum"),
        (r"\arg\min_{x, y} xy", "wrong sign for a minimum"),
        (r"\arg\min_x x^3 - 3x", "x = 1 is only a local minimum"),
        (r"\arg\min_x x^3", "Other points do better"),
        (r"\arg\min_x e^x", "no stationary point"),
        (r"\arg\min_x (x + 1)^2 s.t. x >= 0", "ruled out by x ≥ 0"),
        (r"\arg\min_w (w - 1)^2 + |w|", "kink"),
        (r"\arg\min_{\mathbf{x}} \|\mathbf{x} - \mathbf{a}\|", "kink"),
        (r"\arg\max_{x, y} y^2 + x^2y s.t. y = x^2", "Other points do better"),
        ("x(x + 2)/x = 2", "ruled out by x ≠ 0"),
        ("x + y = 1, x + y = 2", "there is no solution"),
        ("x^2 + 1", "nothing to solve"),
        ("a x = b", "say which to solve for"),
        (r"\arg\min_x", "a formula is missing"),
    ],
)
def test_what_has_no_answer_is_refused(question, words):
    with pytest.raises(derive.DeriveError, match=re.escape(words)):
        derive.solve(question)


def test_an_error_points_into_the_authors_text():
    with pytest.raises(derive.DeriveError) as caught:
        derive.solve(source := r"\arg\min_x x^2 \text{ s.t. } x = \wrong")
    assert (caught.value.source, caught.value.position) == (source, source.index(r"\wrong"))


def test_without_a_closed_form_it_ends_in_the_condition():
    pca = derive.solve(r"\arg\max_u u^TSu \text{ s.t. } u^Tu = 1", assume="S symmetric")
    assert json.loads(pca.json())["result"]["text"] == "S·u = λ·u"
    assert "largest eigenvalue" in pca.text(999)
    with pytest.raises(derive.DeriveError, match="no closed form"):
        numeric.lambdify("S", pca)
    logistic = derive.solve(r"\arg\min_w \sum_i \log(1 + e^{-y_i w^T x_i})")
    assert "No closed form was found for w" in logistic.text(999)


def test_a_softmax_does_not_hide_the_unknown():
    assert not derive.solve(r"\arg\min_z \log\sum_k e^{z_k} + \sum_k z_k^2").answers


def test_the_equation_among_definitions_is_the_one_that_they_lead_to():
    assert str(derive.solve("y = 2z, z = x + 1", "x").result) == "y/2 - 1"


def test_a_sign_that_is_not_known_is_stated():
    assert "All of this holds if a < 0." in derive.solve(r"\arg\max_x ax^2 + bx").text(999)
    assert "if XᵀX is invertible" in derive.solve(r"\nabla_w \|Xw - y\|^2 = 0").text(999)


def test_a_pole_keeps_an_optimum_from_being_called_global():
    assert derive.solve(r"\arg\min_x x^2 + 1/x^2").optimum == "local"


def test_a_wrong_move_does_not_enter_the_derivation(monkeypatch):
    monkeypatch.setattr(undoing, "exp", lambda value: 2 * value)
    assert derive.solve("log(x) = 3").result == sp.exp(3)


def test_the_command_and_each_format(capsys):
    assert main(["solve", "y = m x + c", "--for", "x", "--format", "latex", "--lang", "ko"]) == 0
    assert r"x &= \frac{y - c}{m}" in capsys.readouterr().out
    solution = derive.solve(sp.Eq(2 * sp.Symbol("t"), 6))
    assert solution.result == 3 and "⇔" in solution.html() and r"\Leftrightarrow" in solution.brief().markdown()
