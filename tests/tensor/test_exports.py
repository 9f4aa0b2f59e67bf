import runpy

import numpy as np
import pytest

from derive.cli import main

LAYER = r"""\mu = \frac1n \sum_{i=1}^n x_i; r = \sqrt{\frac1n \sum_i (x_i - \mu)^2 + 0.01}
u_j = \sum_i W_{j,i} (x_i - \mu)/r; y_j = e^{u_j} / \sum_k e^{u_k}"""
X, W = np.random.default_rng(0).normal(size=4), np.random.default_rng(1).normal(size=(3, 4))


def layer(library, x, w):
    u = w @ ((x - x.mean()) / (((x - x.mean()) ** 2).mean() + 0.01) ** 0.5)
    return library.exp(u) / library.exp(u).sum()


def exported(target, folder, source=LAYER):
    assert main(["code", source, "--target", target, "-o", str(folder / "layer.py")]) == 0
    return runpy.run_path(str(folder / "layer.py"))


def test_numpy(tmp_path):
    module, upstream = exported("numpy", tmp_path), np.array([1.0, -2, 0.5])
    np.testing.assert_allclose(module["y"](X, W), layer(np, X, W))
    slopes = [(upstream @ layer(np, X + 1e-30j * step, W)).imag * 1e30 for step in np.eye(4)]
    np.testing.assert_allclose(module["y_grad"](X, W, upstream)[0], slopes)


def test_torch(tmp_path):
    torch = pytest.importorskip("torch")
    function, inputs = exported("torch", tmp_path)["y"], [torch.tensor(array, requires_grad=True) for array in (X, W)]
    torch.testing.assert_close(function(*inputs), layer(torch, *inputs))
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.vmap(function, (0, None))(torch.ones(5, 4), torch.ones(3, 4)).dtype == torch.float32


def test_operators_and_masks_in_torch(tmp_path):
    torch = pytest.importorskip("torch")
    source = r"L = \log\det A + x^T A^{-1} x + \max_i x_i + \prod_i x_i + \sum_{i<j} 1/(x_i - x_j)"
    inputs = [torch.tensor(array, requires_grad=True) for array in (X, W.T @ W + np.eye(4))]
    assert torch.autograd.gradcheck(exported("torch", tmp_path, source)["L"], inputs)


def test_jax(tmp_path):
    jax = pytest.importorskip("jax")
    function = exported("jax", tmp_path)["y"]
    got = jax.jit(jax.jacrev(function, (0, 1)))(X, W)
    want = jax.jacrev(lambda x, w: layer(jax.numpy, x, w), (0, 1))(X, W)
    for mine, theirs in zip(got, want):
        np.testing.assert_allclose(mine, theirs, atol=1e-5)


CROSS_ENTROPY = r"L = -\frac1N \sum_i \log \frac{e^{s_{i,y_i}}}{\sum_j e^{s_{i,j}}}"
MODULES = {"numpy": "numpy", "torch": "torch", "jax": "jax.numpy"}


@pytest.mark.parametrize("target", MODULES)
def test_a_batch_and_half_precision(tmp_path, target):
    xp = pytest.importorskip(MODULES[target])
    function = exported(target, tmp_path, r"y_i = g_i x_i / \sqrt{\sum_j x_j^2}")["y"]
    x, g = (200 * W.T @ W).astype(np.float16), X.astype(np.float16)
    found = np.asarray(function(x=xp.asarray(x), g=xp.asarray(g)))
    assert found.dtype == np.float16
    np.testing.assert_allclose(found, g * (x / np.linalg.norm(x.astype(float), axis=1, keepdims=True)), rtol=2e-3)
    for shape in (1,), (4, 1), (3,), ():
        with pytest.raises(ValueError, match="axes"):
            function(x=xp.asarray(x), g=xp.ones(shape))


@pytest.mark.parametrize("label", [-1, 3])
@pytest.mark.parametrize("target", MODULES)
def test_a_label_out_of_range(tmp_path, target, label):
    xp = pytest.importorskip(MODULES[target])
    loss, inputs = exported(target, tmp_path, CROSS_ENTROPY)["L"], {"s": xp.ones((1, 3)), "y": xp.asarray([label])}
    if target == "jax":
        assert np.isnan(loss(**inputs))
    else:
        with pytest.raises((ValueError, RuntimeError), match=r"from 0 to 2|out of bounds"):
            loss(**inputs)


def test_a_label_out_of_range_spoils_only_its_row_in_jax(tmp_path):
    pytest.importorskip("jax")
    loss = exported("jax", tmp_path, r"L = -\log \frac{e^{s_y}}{\sum_j e^{s_j}}")["L"]
    np.testing.assert_allclose(loss(s=np.zeros((2, 2)), y=np.array([1, 2])), [np.log(2), np.nan])


@pytest.mark.parametrize(
    ("loss", "value", "slope"),
    [
        (r"-\sum_i t_i (1 - p_i)^2 \log p_i", 800, [-1, 1]),
        (r"-\sum_i t_i \log p_i + \sum_i t_i p_i", 800, [-1, 1]),
        (r"-\log \sum_i t_i p_i", 800, [-1, 1]),
        (r"\log_2 \sum_i 4^{z_i} + \sum_i t_i", 1601, [0, 2]),
    ],
)
def test_a_probability_that_underflows(tmp_path, loss, value, slope):
    module = exported("numpy", tmp_path, rf"p_i = e^{{z_i}} / \sum_k e^{{z_k}}; L = {loss}")
    found = module["L_grad"](z=[0, 800], t=[1, 0])[list(module["_SHAPES"]).index("z")]
    np.testing.assert_allclose([module["L"](z=[0, 800], t=[1, 0]), *found], [value, *slope], atol=1e-12)


@pytest.mark.parametrize(
    ("source", "value", "slope"),
    [
        (r"p = e^{-tr(A)} / \sqrt{\det A}; L = -\log p", 6.4 - 32 * np.log(10), 6),
        (r"L = \log |2 \det A|", np.log(2) - 64 * np.log(10), 10),
        (r"L = (\det A)^{1/64}", 0.1, 1 / 64),
        (r"L = (\prod_{i=1}^n A_{i,i})^{1/n}", 0.1, 1 / 64),
    ],
)
def test_the_logarithm_or_root_of_a_product_that_underflows(tmp_path, source, value, slope):
    module, A = exported("numpy", tmp_path, source), np.eye(64, dtype=np.float32) / 10
    np.testing.assert_allclose([module["L"](A), module["L_grad"](A)[0, 0]], [value, slope], rtol=1e-4)


def test_labels_stay_integers_under_autocast(tmp_path):
    torch = pytest.importorskip("torch")
    loss, y = exported("torch", tmp_path, CROSS_ENTROPY)["L"], torch.tensor([257, 999])
    s = torch.linspace(-9, 9, 2000).view(2, -1).bfloat16().requires_grad_()
    with torch.autocast("cpu"):
        found, want = loss(y=y, s=s), torch.nn.functional.cross_entropy(s.float(), y)
    torch.testing.assert_close((found, torch.autograd.grad(found, s)), (want, torch.autograd.grad(want, s)))


def test_weights_that_a_batch_shares_get_the_sum_of_its_gradients(tmp_path):
    source, x = r"L = \sum_j \sin(\sum_i W_{j,i} x_i) + c", np.stack([X, X**2])
    by_x, by_w, by_c = exported("numpy", tmp_path, source)["L_grad"](x, W, 0.0)
    np.testing.assert_allclose(by_w, np.cos(x @ W.T).T @ x)
    np.testing.assert_allclose(by_x, np.cos(x @ W.T) @ W)
    assert by_c == 2


def test_a_gradient_does_not_rest_on_an_assumption_that_is_not_tested(tmp_path):
    source = r"y_i = e^{z_i} / \sum_k e^{z_k}; L = -\sum_i t_i \log y_i"
    assert main(["code", source, "--assume", r"\sum_i t_i = 1", "--wrt", "z", "-o", str(tmp_path / "loss.py")]) == 0
    assert runpy.run_path(str(tmp_path / "loss.py"))["L_grad"]([0, 0], [2, 0]).tolist() == [-1, 1]


def test_second_derivatives_at_the_kink_of_a_stable_form(tmp_path):
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    source, x = r"L = \sum_i x_i \sigma(x_i)", torch.tensor([0.0, 1, -200])
    want = torch.autograd.functional.hessian(lambda x: torch.nn.functional.silu(x).sum(), x)
    loss = exported("torch", tmp_path, source)["L"]
    torch.testing.assert_close(torch.autograd.functional.hessian(loss, x), want)
    assert torch.func.grad(torch.func.grad(torch.func.grad(lambda u: loss(u[None]))))(x[0]) == 0
    loss = exported("jax", tmp_path, source)["L"]
    for hessian in jax.hessian(loss), jax.jacrev(jax.grad(loss)):
        np.testing.assert_allclose(jax.jit(hessian)(x.numpy()), want, atol=1e-6)


def test_the_hessian_of_a_loss_on_a_batch_of_a_layer_in_jax(tmp_path):
    jax = pytest.importorskip("jax")
    function, x = exported("jax", tmp_path, r"y_i = w_i \sum_k softplus(x_k)")["y"], np.array([[0, 1.0], [2, -200]])

    def hessian(layer):
        return jax.tree.leaves(jax.jit(jax.hessian(lambda w, x: (layer(w, x) ** 2).sum(), (0, 1)))(X[:2], x))

    for found, want in zip(
        hessian(lambda w, x: function(x, w)), hessian(lambda w, x: w * jax.nn.softplus(x).sum(-1)[:, None]), strict=True
    ):
        np.testing.assert_allclose(found, want, atol=1e-5)


def test_the_gradient_at_the_seam_of_a_stable_form_after_torch_export(tmp_path):
    torch = pytest.importorskip("torch")
    loss, x = exported("torch", tmp_path, r"L = \sum_i softplus(x_i)")["L"], torch.zeros(2, requires_grad=True)

    class Model(torch.nn.Module):
        def forward(self, x):
            return loss(x)

    found = torch.export.export(Model(), (x,)).module()(x)
    assert found.item() == pytest.approx(2 * np.log(2))
    assert torch.autograd.grad(found, x)[0].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("target", MODULES)
def test_a_weight_of_zero_among_all_pairs(tmp_path, target):
    p = pytest.importorskip(MODULES[target]).asarray([[1, 0, 0], [0.5, 0.5, 0]])
    found = exported(target, tmp_path, r"H_{i,j} = -\sum_k p_{i,k} \log q_{j,k}")["H"](p, p)
    np.testing.assert_allclose(found, [[0, np.log(2)], [np.inf, np.log(2)]], rtol=1e-6)


@pytest.mark.parametrize("target", ["torch", "jax"])
def test_gradients_at_degenerate_points(tmp_path, target):
    library = pytest.importorskip(target)
    source = r"L = \det A + \prod_i A_{i,i} + \sum_{i,j} \sqrt{\sum_k (A_{i,k} - A_{j,k})^2}"
    loss, A = exported(target, tmp_path, source)["L"], [[0.0, 2], [0, 2]]
    found = (
        library.func.grad(loss)(library.tensor(A))
        if target == "torch"
        else library.jit(library.grad(loss))(np.float32(A))
    )
    np.testing.assert_allclose(found, [[4, 0], [-2, 0]], atol=1e-6)
