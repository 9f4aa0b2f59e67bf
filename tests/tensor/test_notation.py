"""Losses as courses and papers write them, against plain NumPy and its finite differences."""

import numpy as np
import pytest
import sympy as sp
from scipy.special import log_expit, log_softmax, logsumexp, softmax

import derive
import numeric

SIZES = {"m": 3, "n": 4, "p": 5}


def gaps(x):
    return np.sqrt(((x[:, None] - x) ** 2).sum(-1))[np.triu_indices(len(x), 1)]


def gaussian(Sigma, x, mu):
    return np.linalg.slogdet(Sigma)[1] * len(x) + ((x - mu) @ np.linalg.inv(Sigma) * (x - mu)).sum()


# source: (each input with its axes, the loss in NumPy). The gradient is by the first. y<p holds labels below p.
CASES = {
    r"P_{i,j} = e^{S_{i,j}} / \sum_k \sum_l e^{S_{k,l}}; \sum_{i,j} G_{i,j} P_{i,j}": (
        "S:mn G:mn",
        lambda S, G: (G * softmax(S)).sum(),
    ),
    r"\log \sum_{i,j} e^{S_{i,j} b_j}": ("S:mn b:n", lambda S, b: logsumexp(S * b)),
    r"\sum_i \max_j \max(0, S_{i,j} - 1)": ("S:mn", lambda S: np.maximum(S - 1, 0).max(1).sum()),
    r"\sum_i d_i (\log \sum_{j \ge i} e^{s_j} - s_i)": (
        "s:n d:n",
        lambda s, d: d @ (np.logaddexp.accumulate(s[::-1])[::-1] - s),
    ),
    r"\sum_n (t_n - \mathbf{w}^\top \mathbf{x}_n)^2 + \|\mathbf{w}\|^2": (
        "w:n x:mn t:m",
        lambda w, x, t: ((t - x @ w) ** 2).sum() + w @ w,
    ),
    r"h^{(i)} = \sigma(\theta^T x^{(i)}); -\frac1m \sum_i y^{(i)} \log h^{(i)} + (1 - y^{(i)}) \log(1 - h^{(i)})": (
        "theta:n x:mn y:m",
        lambda w, x, y: -(y * log_expit(x @ w) + (1 - y) * log_expit(-x @ w)).mean(),
    ),
    r"\sum_{u,i} g_{ui} (r_{ui} - \langle p_u, q_i \rangle)^2": (
        "p:mp q:np g:mn r:mn",
        lambda p, q, g, r: (g * (r - p @ q.T) ** 2).sum(),
    ),
    r"L_i = \sum_{j \ne y_i} \max(0, w_j^T x_i - w_{y_i}^T x_i + 1); L = \sum_i L_i": (
        "w:pn x:mn y:m<p",
        lambda w, x, y: np.maximum(0, x @ w.T - (w[y] * x).sum(1)[:, None] + 1).sum() - len(x),
    ),
    r"-\log \frac{\exp(u_o^T v)}{\sum_w \exp(u_w^T v)}": ("v:n u:mn o:<m", lambda v, u, o: -log_softmax(u @ v)[o]),
    r"-\sum_i \sum_k 1\{y_i = k\} \log \text{softmax}(W x_i)_k": (
        "W:pn x:mn y:m<p",
        lambda W, x, y: -log_softmax(x @ W.T, 1)[range(len(x)), y].sum(),
    ),
    r"f(x) = w^T x + w_0; \sum_i (f(x^{(i)}) - t^{(i)})^2 + \|w\|_3": (
        "w:n w_0: x:mn t:m",
        lambda w, b, x, t: ((x @ w + b - t) ** 2).sum() + np.linalg.norm(w, 3),
    ),
    r"\sum_i (\theta_i - \theta^*_{A,i})^2": (r"theta:n \theta^*_A:n", lambda a, b: ((a - b) ** 2).sum()),
    r"\sum_{i=1}^n \sum_{j=i+1}^n x_i x_j + \sum_i \sum_{j=1}^i x_j^2": (
        "x:n",
        lambda x: np.triu(np.outer(x, x), 1).sum() + np.cumsum(x**2).sum(),
    ),
    r"\sigma^2 = \frac{1}{|B|} \sum_{i \in B} x_i^2; \sum_{k' \in B} x_{k'} / \sqrt{\sigma^2 + 1} + \sigma": (
        "x:n",
        lambda x: x.sum() / np.sqrt((x**2).mean() + 1) + np.sqrt((x**2).mean()),
    ),
    r"\sum_{i,j} w_{ij} \ln(e^{b_i} + e^{b_j})": ("b:n w:nn", lambda b, w: (w * np.logaddexp(b[:, None], b)).sum()),
    r"\sum_i \log \sum_j e^{e_{ij}} + \sum_j \log \sum_i e^{e_{ij}}": (
        "e:mn",
        lambda e: logsumexp(e, 0).sum() + logsumexp(e, 1).sum(),
    ),
    r"\mu_B = \frac1m \sum_i x_i; v_B = \frac1m \sum_i (x_i - \mu_B)^2; \sum_i x_i / v_B": (
        "x:n",
        lambda x: x.sum() / x.var(),
    ),
    r"p_c = e^{z_c} / \sum_k e^{z_k}; L = -\log p_c": ("z:n c:<n", lambda z, c: -log_softmax(z)[c]),
    r"\sum_j (\sum_i W^Q_{ji} x_i + W^Q_{j0})^2": ("W^Q:mn W^Q_0:m x:n", lambda W, b, x: ((W @ x + b) ** 2).sum()),
    r"\sum_{i < j} 1 / \|x_i - x_j\|": ("x:mn", lambda x: (1 / gaps(x)).sum()),
    r"\sum_i \log \sum_{j \le i} e^{s_{ij}}": ("s:nn", lambda s: sum(logsumexp(s[i, : i + 1]) for i in range(len(s)))),
    r"\log(e^{q^T k} + \sum_i e^{q^T m_i})": ("q:n k:n m:mn", lambda q, k, m: logsumexp([q @ k, *m @ q])),
    r"\sum_n \log \sum_k w_k^2 e^{-(x_n - \mu_k)^2}": (
        "mu:n x:m w:n",
        lambda mu, x, w: logsumexp(-((x[:, None] - mu) ** 2), 1, w**2).sum(),
    ),
    r"L = \prod_i e^{-(x_i - \mu)^2}; \ell = \ln L": ("mu: x:n", lambda mu, x: -((x - mu) ** 2).sum()),
    r"\sum_n \min_k \|x_n - \mu_k\|^2": ("mu:pn x:mn", lambda mu, x: ((x[:, None] - mu) ** 2).sum(-1).min(1).sum()),
    r"m = \max_k z_k; \sum_i g_i e^{z_i - m} / \sum_k e^{z_k - m}": ("z:n g:n", lambda z, g: g @ softmax(z)),
    r"N \ln |\Sigma| + \sum_{n=1}^N (x_n - \mu)^T \Sigma^{-1} (x_n - \mu)": ("Sigma:nn x:mn mu:n", gaussian),
    r"z^l_j = \sum_k w^l_{jk} a^{l-1}_k; \sum_j (z^l_j)^2": ("w^l:mn a^{l-1}:n", lambda w, a: ((w @ a) ** 2).sum()),
    r"\frac1T \sum_t \min(e^{l_t} A_t, \text{clip}(e^{l_t}, 1 - \epsilon^2, 1 + \epsilon^2) A_t)": (
        "l:p A:p epsilon:",
        lambda u, A, e: np.minimum(np.exp(u) * A, np.exp(u).clip(1 - e**2, 1 + e**2) * A).mean(),
    ),
}


def drawn(axes, rng):
    own, _, classes = axes.partition("<")
    shape = [SIZES[axis] for axis in own]
    if classes:
        return rng.integers(SIZES[classes], size=shape)
    return rng.normal(size=shape) + (4 * np.eye(4) if own == "nn" else 0)


@pytest.mark.parametrize("source", CASES)
def test_the_value_and_the_gradient_hold_for_small_and_large_inputs(source):
    names, axes = zip(*(part.split(":") for part in CASES[source][0].split()))
    loss, rng = CASES[source][1], np.random.default_rng(0)
    found = derive.diff(source, names[0])
    assert found.latex() and found.result is not None
    both = numeric.lambdify(list(names), [source, found])
    for scale in 1, 200:
        first, *others = (drawn(own, rng) for own in axes)
        first, step = first * scale, 1e-6 * rng.normal(size=np.shape(first))
        value, gradient = both(first, *others)
        assert value == pytest.approx(loss(first, *others), rel=1e-9, abs=1e-12)
        change = (loss(first + step, *others) - loss(first - step, *others)) / 2
        assert (gradient * step).sum() == pytest.approx(change, rel=1e-4, abs=1e-12)


def test_a_clipped_ratio_keeps_its_flat_part():
    source = r"r_t = e^{l_t}; L = \sum_t \min(r_t A_t, \text{clip}(r_t, 1 - \epsilon, 1 + \epsilon) A_t)"
    gradient = numeric.lambdify("l A epsilon", derive.diff(source, "l"))
    assert gradient([0, 1, -1], [1, 1, -1], 0.2).tolist() == [1, 0, 0]


def test_a_label_may_be_both_picked_and_left_out():
    loss = numeric.lambdify("s y", r"-\log \frac{e^{s_y}}{e^{s_y} + \sum_{j \ne y} e^{s_j}}")
    assert loss([0.5, 2, -1], 1) == pytest.approx(-log_softmax([0.5, 2, -1])[1])


def test_a_size_may_not_be_a_defined_name():
    with pytest.raises(derive.DeriveError, match="both a size and a formula"):
        derive.diff(r"n = \|a\|; L = a^T b/(n + 1)", "a", assume="a, b: n")


def test_entries_that_tie_share_the_slope():
    assert numeric.lambdify("z", derive.diff(r"\max_i z_i", "z"))([2, 1, 2]).tolist() == [0.5, 0, 0.5]


def test_a_maximum_can_stand_in_a_condition():
    assert derive.diff(r"\max(0, 1 - \max_i z_i)", "z").result.is_commutative


def test_a_label_counts_from_0_and_must_be_in_range():
    loss = numeric.lambdify("z y", r"\log \sum_k e^{z_k} - z_y")
    assert loss([0, 1000], 0) == 1000 and np.isnan(loss([0, 1000], 2))


def test_an_assumption_may_be_in_matrix_notation():
    found = derive.diff(r"y = softmax(z); L = -t^T \log y", "z", assume="1^T t = 1")
    assert found.data()["matrix"]["text"] == "y − t"


def test_shapes_that_were_taken_are_stated():
    assert "Taking X as a matrix and w and y as vectors." in derive.diff(r"\|X w - y\|^2", "w").text()


def test_an_entry_of_a_bold_vector_is_light():
    found = derive.diff(r"\mathbf{w}^T \mathbf{x}", "w", components=True)
    assert (found.data()["result"]["latex"], found.data()["matrix"]["latex"]) == ("x_i", r"\mathbf{x}")


def test_in_array_code_a_star_acts_on_each_entry():
    assert derive.diff("np.sum(A * B**2)", "A", assume="A, B: n x n").data()["result"]["text"] == "B^⊙2"


@pytest.mark.parametrize(
    ("source", "assume", "words"),
    [
        (r"softmax(Q x) + b + \|x\|", None, "the shape of b is unclear"),
        (r"\|W X + x\|", None, "with rows or with columns"),
        (r"x^T (|A| + I) x", "A: n x n, x: n", "may be a determinant"),
        (r"\text{LayerNorm}(x + y)", "x, y: n", "LayerNorm is not known"),
        (r"\sum_i f_i(x_i)", None, "a different function for each index"),
        (r"y_a = W_{ab} x_b; L = \sum_a y_a", None, "the index b is not summed"),
        (r"\sum_{i \in P} x_i / \sum_j x_j", None, "may run over more"),
        (r"\max_{j \ne i} x_j", None, "none left out"),
    ],
)
def test_what_is_in_doubt_is_refused(source, assume, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.diff(source, "x", assume=assume)


@pytest.mark.parametrize(
    "source",
    [
        r"h_i = x_i + \sum_j V_{i,j} \max(0, \sum_k U_{j,k} x_k); L = \sum_i h_i^2",
        r"L = \sum_j (\sum_i (x_i if x_i > w_j else w_j x_i^2))^2",
        r"L = \sum_i w_i \log \sum_{j \le i} e^{x_j}",
        r"a_j = elu(w_j + \sum_i U_{j,i} x_i); L = \sum_k \max(0, \sum_j V_{k,j} a_j)^2",
    ],
)
def test_sympy_results_keep_each_index_with_its_own_sum(source):
    found, random = derive.diff(source, "x"), np.random.default_rng(0)
    ranks = {entry.base.name: len(entry.indices) for entry in found.result.atoms(sp.Indexed)}
    values = {name: random.normal(size=[2] * rank) for name, rank in sorted(ranks.items())}
    sized = found.result.subs({s: 2 for s in found.result.free_symbols if str(s).startswith("n_")})
    (index,) = (s for s in sized.free_symbols if s.is_Symbol and s.is_integer)
    for k, expected in enumerate(numeric.lambdify(list(values), found)(*values.values()), 1):
        written = sized.subs(index, k).doit()
        entries = {e: values[e.base.name][tuple(int(i) - 1 for i in e.indices)] for e in written.atoms(sp.Indexed)}
        assert float(written.xreplace(entries)) == pytest.approx(expected)


def test_a_power_of_a_starred_vector_is_valid_latex():
    assert "<math" in derive.diff(r"\sum_i (x_i w^*_i)^2", "x").html()
    assert "<math" in derive.diff(r"(w^*)^T x", "x").html()


def test_a_formula_as_sympy_keeps_the_mask_of_an_inner_sum():
    expression = derive.parse(r"\sum_{i=1}^n \log \sum_{j \le i} x_j").expr
    written = expression.subs({s: 2 for s in expression.free_symbols if s.is_Symbol and s.name[0] == "n"}).doit()
    assert written.xreplace(dict.fromkeys(written.atoms(sp.Indexed), 3)) == sp.log(3) + sp.log(6)


@pytest.mark.parametrize("source", [r"\log \sum_i e^{1000 x_i}", r"p = \prod_i e^{(x_i - m)^2}; \ln p"])
def test_steep_exponentials_are_checked_within_the_range_of_floats(source):
    assert derive.diff(source, "x").steps


@pytest.mark.parametrize(
    ("source", "assume", "words"),
    [(r"\sum_i \sigma'(x_i)", None, "write that derivative out"), ("x^T a + t^T n", "x: n", "a size and a tensor")],
)
def test_what_cannot_be_worked_out_is_refused_with_its_cause(source, assume, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.diff(source, "x", assume=assume)


@pytest.mark.parametrize("source", [r"L = \sum_i w_{y_i}^T x_i", r"L = -\sum_i \log p_{i, y_i}"])
def test_there_is_no_derivative_by_a_label(source):
    with pytest.raises(derive.DeriveError, match="y picks an entry"):
        derive.diff(source, "y")
