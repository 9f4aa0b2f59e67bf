"""Functions on arrays. Whatever is read is held against calling the function, and against its own autograd."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import derive
import numeric
from derive.comparison.code import Code
from derive.comparison.libraries import LIBRARIES
from derive.comparison.matching import posed
from derive.comparison.trial import Trial

torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
F, jnp = torch.nn.functional, jax.numpy


def logistic_regression(w, b, X, y):
    p = 1 / (1 + np.exp(-(X @ w + b)))
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def shifted_softmax(z):
    e = np.exp(z - z.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def network(x, w1, b1, w2, y):
    h = np.tanh(x @ w1 + b1)
    return np.mean((h @ w2 - y) ** 2)


def picked(logits, labels):
    n, _ = logits.shape
    return -special.log_softmax(logits, axis=1)[np.arange(n), labels].sum() / n


def attention(q, k, v):
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.size(-1))
    return scores.softmax(dim=-1) @ v


def logsumexp(x, dim=-1):
    peak, _ = x.max(dim=dim, keepdim=True)
    return (peak + (x - peak).exp().sum(dim, keepdim=True).log()).squeeze(dim)


def steered(x, y, weight=None, reduction="sum"):
    gap = (x - y).abs()
    if weight is not None:
        gap = gap * weight
    return gap.mean() if reduction == "mean" else gap.sum()


def standardised(x):
    with torch.no_grad():
        spread = x.std()
    return (x / spread).tanh().sum()


def preference(chosen, rejected, beta=0.1):
    return -F.logsigmoid(beta * (chosen - rejected.detach())).mean()


NUMPY = [
    *(logistic_regression, shifted_softmax, network, picked),
    lambda x, A: x.T @ A @ x,
    lambda X, beta, y: np.linalg.norm(X @ beta - y) ** 2,
    lambda X, Y: ((X[:, None, :] - Y[None]) ** 2).sum(-1),
    lambda x: np.var(x, axis=0) + np.std(x, axis=1, ddof=1).max(),
    lambda X: special.softmax(X) + special.logsumexp(X),
    lambda A, x: np.linalg.solve(A + np.eye(len(A)), x) * np.linalg.det(A),
    lambda A, x: np.einsum("ij,j->i", A, x).reshape(-1, 1) * np.outer(x, x).trace(),
    lambda W_q, W_k, x_t, t: (W_q @ x_t) @ (W_k @ x_t) * t,
    lambda x: np.clip(x, a_min=0, a_max=None) + (x > 1).astype(float),
]
TORCH = [
    *(attention, logsumexp, steered, standardised, preference),
    lambda x, g, eps=1e-6: x * torch.rsqrt(x.pow(2).mean(dim=-1, keepdim=True) + eps) * g,
    lambda x: x.var(dim=0) + torch.var(x, 0, unbiased=False) + torch.max(x, 0).values + x.norm(1, 0),
    lambda x: torch.max(x, torch.zeros_like(x)) + torch.min(x, torch.tensor(1.0)) + x.where(x > 0, 2 * x),
    lambda x: F.gelu(x) + F.gelu(x, approximate="tanh") + F.softplus(x, beta=2) + F.leaky_relu(x, 0.2) + F.mish(x),
    lambda x: F.elu(x, 2.0) + F.celu(x, 2.0) + F.selu(x) + F.hardswish(x) + F.softsign(x) + F.hardtanh(x, -2.0, 0.5),
    lambda x, y: F.huber_loss(x, y, delta=0.5) + F.smooth_l1_loss(x, y, beta=2.0) + F.l1_loss(x, y, reduction="sum"),
    lambda x, y: F.binary_cross_entropy_with_logits(x, y) + F.mse_loss(x, y),
    lambda s, t: F.kl_div(s.log_softmax(1), t.softmax(1), reduction="batchmean"),
    lambda s, y: F.cross_entropy(s, y, reduction="none") + s.gather(1, y.unsqueeze(1)).squeeze(1),
    lambda s, y: (F.one_hot(y, s.shape[1]) * s).sum(),
    lambda u, v: F.cosine_similarity(u, v) + (F.normalize(u) @ v.T).diag(),
    lambda x, W, b: F.layer_norm(F.linear(x, W, b), (len(b),)),
]
JAX = [
    lambda x: jax.lax.max(x, 0.0),
    jax.jit(lambda x: jax.nn.gelu(x) * jax.lax.stop_gradient(x) + jnp.sum(jax.nn.softmax(x) ** 2)),
]


@pytest.mark.parametrize(
    ("library", "function"),
    [*(("numpy", f) for f in NUMPY), *(("torch", f) for f in TORCH), *(("jax", f) for f in JAX)],
)
def test_the_formula_has_the_values_and_the_gradients_of_the_function(library, function):
    problem = replace(posed(function, derive.parse(function), None), precisions=(np.float64,))
    for case in problem.draws(2):
        trial = Trial(problem, Code(function, LIBRARIES[library]), case)
        assert trial.counts and not trial.misses(np.float64, 1e-9)


def test_a_gradient_is_in_matrix_form_and_compiles():
    found = derive.diff(logistic_regression, "w")
    assert "(1/n)·Xᵀ(p − y)" in str(found.matrix)
    w, X, y = np.array([0.5, -1]), np.arange(6.0).reshape(3, 2), np.array([0.0, 1, 1])
    want = X.T @ (special.expit(X @ w + 0.3) - y) / 3
    np.testing.assert_allclose(numeric.lambdify("w b X y", found)(w, 0.3, X, y), want)


@pytest.mark.parametrize(
    ("function", "assume", "ranks"),
    [
        (network, None, {"x": 2, "w1": 2, "b1": 1, "w2": 1, "y": 1}),
        (logistic_regression, None, {"X": 2, "w": 1, "y": 1}),
        (shifted_softmax, None, {"z": 1}),
        (shifted_softmax, "z: m x n", {"z": 2}),
        (lambda x, tau: np.tanh(x / tau), None, {}),
    ],
)
def test_a_parameter_has_the_fewest_axes_that_the_code_needs(function, assume, ranks):
    shapes = derive.parse(function, assume).scope.shapes
    assert {str(name.value): len(shape) for name, shape in shapes.items() if shape} == ranks


def through_a_view(x):
    y = x.T
    y += 1
    return x.sum()


@pytest.mark.parametrize(
    ("function", "assume", "message"),
    [
        (lambda x: x.var(), None, "NumPy and PyTorch differ on .var"),
        (lambda s, y: F.cross_entropy(s, y, label_smoothing=0.1), None, "the keyword label_smoothing"),
        (lambda x, y: torch.kl_div(x, y), None, "not supported"),
        (lambda x, y, z: np.fmax(x, y, z), None, "these arguments"),
        (lambda X: np.linalg.norm(X, 2), None, "only the Frobenius norm"),
        (lambda x: x.astype(int), None, "cannot be read|not a finite number"),
        (lambda x: x[1:] - x[:-1], None, "an index may be"),
        (lambda x, x1: x @ x1, None, "x1 would be read as an entry of x"),
        (lambda x: np.ones_like(x) * x.sum(), None, "no parameter runs"),
        (lambda x: x.sum(axis=1), "x: n", "needs more axes"),
        (lambda x, y: x + y, "x: m, y: n", "do not match"),
        (lambda x: x if x > 0 else 0, "x: n", "use where"),
        (through_a_view, None, "changes another name too"),
    ],
)
def test_what_could_be_misread_is_refused(function, assume, message):
    with pytest.raises(derive.DeriveError, match=message):
        derive.parse(function, assume)
