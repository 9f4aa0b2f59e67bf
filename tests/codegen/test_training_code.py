"""Exports as a training run meets them: under each transform, in each precision, and as a reviewer reads them."""

import ast
import inspect
import math
from functools import cache

import numpy as np
import pytest

import derive
from derive.codegen import export
from derive.codegen.tensors import export as tensor_export
from derive.tensor.indexing import has_tensors

PREFERENCE = r"-\log\sigma(\beta(a - b))"
SOFTMAX = r"p_k = e^{z_k}/\sum_j e^{z_j}; "
CROSS_ENTROPY = r"L = -\frac1N \sum_i \log \frac{e^{s_{i,y_i}}}{\sum_j e^{s_{i,j}}}"
ATTENTION = r"S_{i,j} = \sum_{k=1}^d Q_{i,k} K_{j,k}/\sqrt{d}; A_{i,j} = e^{S_{i,j}}/\sum_l e^{S_{i,l}}; O_{i,m} = \sum_j A_{i,j} V_{j,m}"  # noqa: E501
LAYER_NORM = r"m = \frac1n\sum_{i=1}^n x_i; v = \frac1n\sum_{i=1}^n (x_i-m)^2; y_i = g_i (x_i-m)/\sqrt{v+\epsilon}"
LABELS = [2, 0, 1]


@cache
def source(text, target):
    formula = derive.parse(text)
    return (tensor_export if has_tensors(formula, []) else export).module(formula, target)


@cache
def function(text, target):
    exec(source(text, target), names := {})
    return names[next(node.name for node in ast.parse(source(text, target)).body if type(node) is ast.FunctionDef)]


def softmax(xp, z):
    return xp.exp(z) / xp.exp(z).sum(-1)[..., None]


# Each formula; its export as a function of one matrix; and the same as typed, for inputs that are kind to it
KINDS = {
    "a line": (PREFERENCE, lambda f, x: f(x, x**2, 0.3), lambda xp, x: xp.log1p(xp.exp(0.3 * (x**2 - x)))),
    "a line with a helper": ("tanh(x)", lambda f, x: f(x), lambda xp, x: xp.tanh(x)),
    "derived": ("(e^(a - b) - 1)/(a - b)", lambda f, x: f(x, 4.0), lambda xp, x: xp.expm1(x - 4) / (x - 4)),
    "labels": (
        CROSS_ENTROPY,
        lambda f, x: f(x, LABELS),
        lambda xp, x: -xp.log(softmax(xp, x)[[0, 1, 2], LABELS]).mean(),
    ),
    "attention": (ATTENTION, lambda f, x: f(x, x**2, x), lambda xp, x: softmax(xp, x @ (x**2).mT / 2) @ x),
    "derived in a sum": (
        r"L = \sum_i (e^{x_i} - 1)/x_i",
        lambda f, x: f(x),
        lambda xp, x: (xp.expm1(x) / x).sum(-1),
    ),
}
X = np.random.default_rng(0).uniform(0.5, 1.5, (3, 4)).astype(np.float32) * [1, -1, 1, -1]
X = X.astype(np.float32)


def pair(kind, target, xp):
    text, call, typed = KINDS[kind]
    f = function(text, target)
    return lambda x: (call(f, x) ** 2).sum(), lambda x: (typed(xp, x) ** 2).sum()


@pytest.mark.parametrize("kind", ["a line with a helper", "derived", "labels", "attention"])
def test_every_transform_of_pytorch(kind):
    torch = pytest.importorskip("torch")
    func, x = torch.func, torch.tensor(X)

    def graph(f):
        return torch.export.export(type("Layer", (torch.nn.Module,), {"forward": lambda _, x: f(x)})(), (x,)).module()

    ours, typed = pair(kind, "torch", torch)
    for transform in (
        lambda f: func.vmap(func.grad(f))(torch.stack([x, x / 2])),
        lambda f: func.jvp(func.vmap(f), (x[None],), (x[None] + 1,)),
        lambda f: torch.autograd.functional.hessian(f, x),
        lambda f: func.hessian(f)(x),
        lambda f: func.jacfwd(func.jacfwd(f))(x),
    ):
        torch.testing.assert_close(transform(ours), transform(typed), rtol=1e-3, atol=1e-4)
    hessian, jacobian = torch.autograd.functional.hessian, torch.autograd.functional.jacobian
    torch.testing.assert_close(hessian(graph(ours), x), hessian(typed, x), rtol=1e-3, atol=1e-4)
    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(jacobian(compiled, x), jacobian(typed, x), rtol=1e-4, atol=1e-5)
    torch.compiler.reset()


@pytest.mark.parametrize("kind", ["a line with a helper", "derived", "labels", "attention"])
def test_every_transform_of_jax(kind):
    jax = pytest.importorskip("jax")

    def transformed(f):
        transforms = jax.jacfwd(jax.jacfwd(f)), jax.hessian(f), jax.jacrev(jax.grad(f)), jax.grad(f)
        return jax.jit(jax.vmap(lambda x: [transform(x) for transform in transforms]))(X[None])

    for found, wanted in zip(*map(transformed, pair(kind, "jax", jax.numpy))):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_half_precision_autocast_and_another_device(kind):
    torch = pytest.importorskip("torch")
    text, call, typed = KINDS[kind]
    f, x = function(text, "torch"), torch.tensor(X).bfloat16().requires_grad_()
    found = call(f, x)
    assert found.dtype == torch.autograd.grad(found.sum(), x)[0].dtype == torch.bfloat16
    torch.testing.assert_close(found.float(), typed(torch, x.float()), rtol=0.02, atol=0.01)
    with torch.autocast("cpu"):
        found = call(f, x.float())
    torch.testing.assert_close(found, typed(torch, x.float()))
    assert call(f, x.to("meta")).is_meta


def test_a_scalar_follows_the_arrays_as_in_the_library():
    torch = pytest.importorskip("torch")
    f, x = function(r"(y - \mu)^2/(2\sigma^2) + \log\sigma", "torch"), torch.ones(3, dtype=torch.float64)
    assert f(x, 0, 0.1)[0] == pytest.approx(50 + math.log(0.1), rel=1e-15)
    assert f(x.half(), torch.tensor(0.0), torch.tensor(2.0).double()).dtype == torch.float16
    assert f(torch.tensor(1.0), x.to("meta"), torch.tensor(2.0)).is_meta
    assert f(x.half() * 300, 0, 100).tolist() == pytest.approx([4.5 + math.log(100)] * 3, rel=1e-3)  # 300² overflows


@pytest.mark.parametrize(
    ("text", "target", "line"),
    [
        (PREFERENCE, "torch", "return -F.logsigmoid(beta * (a - b))"),
        (PREFERENCE, "jax", "return -jax.nn.log_sigmoid(beta * (a - b))"),
        ("x/(1 + e^-x)", "torch", "return F.silu(x)"),
        (r"\log(x + \sqrt{x^2 + 1})", "torch", "return torch.asinh(x)"),
    ],
)
def test_a_line_is_the_whole_export(text, target, line):
    (definition,) = (node for node in ast.parse(source(text, target)).body if type(node) is ast.FunctionDef)
    assert [ast.unparse(statement) for statement in definition.body[1:]] == [line]


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        (
            r"r = \beta(w - l); p = \sigma(r); L = -(1 - p)^2 \log p",
            "w l beta",
            ["r = beta", "log_p = F.logsigmoid(r)"],
        ),
        (
            r"\log\frac{\sigma_2}{\sigma_1} + \frac{\sigma_1^2 + (\mu_1-\mu_2)^2}{2\sigma_2^2}",
            "mu_1 sigma_1 mu_2 sigma_2",
            [],
        ),
        ("atan(N + 1) - atan(N)", "N", ["atan2"]),
        (CROSS_ENTROPY, "s y", ["log_softmax", "gather", ".mean(-1)"]),
        (ATTENTION, "Q K V", ["Q @ K.mT", "A = torch.softmax(S, -1)"]),
        (LAYER_NORM, "x g epsilon", ["m = x.mean(-1)", "rsqrt"]),
        (r"L = \tau \log \sum_i e^{s_i/\tau}", "s tau", ["logsumexp"]),
    ],
)
def test_order_names_and_words(text, arguments, words):
    pytest.importorskip("torch")
    assert list(inspect.signature(function(text, "torch")).parameters) == arguments.split()
    assert all(word in source(text, "torch") for word in words) and "autograd.Function" not in source(text, "torch")


def test_a_variable_may_have_a_name_that_the_module_uses():
    torch = pytest.importorskip("torch")
    f = function(r"result = \log(1 + e^F); L = result \log(dtype)", "torch")
    assert f(F=torch.zeros(1), dtype=math.e) == pytest.approx(math.log(2))


def gradient(target, f, *inputs):
    """The value, and the gradient of its sum by the first input."""
    library = pytest.importorskip(target)
    convert, grad = (library.tensor, library.func.grad) if target == "torch" else (library.numpy.asarray, library.grad)
    inputs = [convert(np.asarray(x, np.float32 if np.asarray(x).dtype == float else int)) for x in inputs]
    return np.asarray(f(*inputs)), np.asarray(grad(lambda *inputs: f(*inputs).sum())(*inputs))


@pytest.mark.parametrize("target", ["torch", "jax"])
@pytest.mark.parametrize(
    ("text", "inputs", "value", "slope"),
    [
        ("max(x, 0) + log(1 + e^-|x|)", [0.0], math.log(2), 0.5),  # the kinks cancel
        ("x if x > 0 else e^x - 1", [200.0], 200, 1),
        ("sqrt(x^2 + y^2)", [0.0, 0.0], 0, 0),
        ("x - x z + log(1 + e^-x)", [40.0, 1.0], math.exp(-40), -math.exp(-40)),
        (SOFTMAX + r"L = -(1 - p_y)^{1/2} \log p_y", [[200.0, 0], 0], 0, [0, 0]),
        (SOFTMAX + r"L = -\sum_k t_k \log p_k", [[0, -np.inf], [1.0, 0]], 0, [0, 0]),
        (SOFTMAX + r"L = -\log \sum_k t_k p_k", [[0.0, 800], [1.0, 0]], 800, [-1, 1]),
        (r"L = -\frac1N \sum_{i=1}^N \log \sum_k w_k e^{x_{i,k}}", [[[-800.0, -900]], [1.0, 1]], 800, [[-1, 0]]),
        (r"L = -\log(e^a/(e^a + \sum_j e^{s_j}))", [[900.0, 0], 100.0], 800, [1, 0]),
        (r"L = \sum_i p_i \log(p_i/q_i)", [[1.0, 0], [1.0, 0]], 0, [1, 0]),
        (r"d_{i,j} = 1/(x_i - x_j)^2; L = \sum_i \sum_{j < i} d_{i,j}", [[0.0, 1]], 1, [2, -2]),
        (r"L = \sum_{i,j} [j \le i] e^{s_j}/\sum_{k \le i} e^{s_k}", [[0.0, 500]], 2, [0, 0]),
        (r"L = \sqrt{\frac1n \sum_{i=1}^n x_i^2} + \sqrt{\sum_i x_i^2}", [[0.0, 0]], 0, [0, 0]),
        (r"L = \sum_{i,j} E_{y_i,j}^2", [[[1.0, 2], [3, 4]], [1, 1, 0]], 55, [[2, 4], [12, 16]]),
    ],
)
def test_points_that_trip_autograd(target, text, inputs, value, slope):
    found = gradient(target, function(text, target), *inputs)
    for mine, wanted in zip(found, (value, slope)):
        np.testing.assert_allclose(mine, wanted, rtol=1e-5, atol=1e-30 if np.any(wanted) else 1e-6)


@pytest.mark.parametrize("target", ["numpy", "torch", "jax"])
def test_labels_and_logits_may_each_have_the_batch(target):
    xp = pytest.importorskip("jax.numpy" if target == "jax" else target)
    f, logs = function(CROSS_ENTROPY, target), np.log(softmax(np, X))
    labels = np.array([LABELS, LABELS[::-1]], np.uint8)
    wanted = -logs[[0, 1, 2], labels].mean(-1)
    np.testing.assert_allclose(f(xp.asarray(X), xp.asarray(labels)), wanted, rtol=1e-5)
    np.testing.assert_allclose(f(xp.asarray(np.stack([X, X + 1])), xp.asarray(labels[0])), wanted[[0, 0]], rtol=1e-5)
