"""`numeric.compare` on PyTorch and JAX code, where it compares gradients too."""

import math

import pytest

import numeric

torch = pytest.importorskip("torch")
F = torch.nn.functional

PREFERENCE = r"-\log\sigma(\beta(a - b))"
LOGISTIC = "-y log(sigmoid(x)) - (1 - y) log(1 - sigmoid(x))"
CROSS_ENTROPY = r"-\frac{1}{N}\sum_i \log(e^{s_{i,y_i}} / \sum_j e^{s_{i,j}})"
RMS = r"y_i = a_i / \sqrt{\frac{1}{n}\sum_j a_j^2}"


def with_backward(slope):
    class Swish(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return F.silu(x)

        @staticmethod
        def backward(context, upstream):
            (x,) = context.saved_tensors
            return slope(upstream, x, x.sigmoid())

    return lambda x: Swish.apply(x)


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (F.gelu, r"x \Phi(x)"),
        (F.hardswish, "x min(max(x + 3, 0), 6)/6"),
        (torch.nn.Softplus(), "log(1 + e^x)"),
        (lambda x: x.relu_(), "max(0, x)"),
        (
            lambda x, z, delta: F.huber_loss(x, z, delta=delta),
            "(x-z)^2/2 if |x-z| < delta else (|x-z| - delta/2) delta",
        ),
        (lambda p, y: F.binary_cross_entropy(p, y), "-y log(p) - (1 - y) log(1 - p)"),
        (lambda s, y: F.cross_entropy(s, y), CROSS_ENTROPY),
        (lambda a: F.rms_norm(a, a.shape), RMS),
        (lambda u, v: F.pairwise_distance(u, v), r"\|u - v\|"),
        (lambda q, k, d: q @ k / math.sqrt(d), r"q^T k / \sqrt{d}"),
        (lambda x: x + (x.sign() - x).detach(), "x + sg(sign(x) - x)"),
        (with_backward(lambda g, x, s: g * (s + x * s * (1 - s))), "x sigmoid(x)"),
    ],
)
def test_good_code_has_no_fault(function, formula):
    faults = numeric.compare(function, formula, library="torch")
    assert not faults, str(faults)
    assert torch.get_default_dtype() == torch.float32


@pytest.mark.parametrize(
    ("function", "formula", "cause"),
    [
        (lambda a, b, beta: -F.logsigmoid(beta * (a - b.detach())), PREFERENCE, "no gradient reaches b"),
        (lambda a: a / a.square().mean().sqrt().item(), RMS, "no gradient flows through √"),
        (lambda q, v: (v - q) ** 2, "(sg(v) - q)^2", "a detach is missing"),
        (with_backward(lambda g, x, s: s + x * s * (1 - s)), "x sigmoid(x)", "the gradient that arrives"),
        (with_backward(lambda g, x, s: -g * (s + x * s * (1 - s))), "x sigmoid(x)", "the wrong sign"),
        (lambda x, y: x.clamp(min=0) - x * y + (-x.abs()).exp().log1p(), LOGISTIC, "at the kink"),
    ],
)
def test_a_wrong_gradient_is_found_with_its_cause(function, formula, cause):
    (fault,) = numeric.compare(function, formula, library="torch")
    assert fault.kind == "gradient" and cause in fault.cause


def test_a_gradient_may_keep_to_the_assumptions_in_any_way():
    def function(S):
        return 2 * torch.linalg.cholesky(S).diagonal().log().sum()

    assert not numeric.compare(function, r"\log \det S", library="torch", assume="S positive definite")


def test_jax_shows_a_nan_from_the_branch_that_is_not_taken():
    jax = pytest.importorskip("jax")
    jnp, formula = jax.numpy, "x if x > 0 else e^x - 1"
    (fault,) = numeric.compare(jax.jit(lambda x: jnp.where(x > 0, x, jnp.expm1(x))), formula, library="jax")
    assert (fault.kind, fault.by, fault.inputs["x"].tolist()) == ("accuracy", "x", [100])
    assert not numeric.compare(jax.nn.elu, formula, library="jax")
    assert jnp.ones(1).dtype == jnp.float32
