"""Stop-gradient, against PyTorch's and JAX's own."""

import numpy as np
import pytest

import derive
import numeric
from derive.codegen import export
from derive.codegen.tensors import export as tensor_export
from derive.core.scope import Scope
from derive.core.tree import derivative, symbol
from derive.tensor.backprop import Backward
from derive.verify import sampling
from derive.verify.prover import Prover

COMMITMENT = (
    r"z_i = \tanh x_i; L = \sum_i (\operatorname{sg}[z_i] - e_i)^2 + \frac14 \sum_i x_i (z_i - \text{sg}[e_i z_i])^2"
)


def commitment(x, e, tanh, sg):
    z = tanh(x)
    return ((sg(z) - e) ** 2).sum() + (x * (z - sg(e * z)) ** 2).sum() / 4


def loaded(source):
    exec(source, names := {})
    return names


@pytest.mark.parametrize(
    "source", [r"x \operatorname{sg}[x^2]", r"x \text{stopgrad}(x^2)", "x * (x**2).detach()", "h = x^2; x sg(h)"]
)
def test_it_has_the_value_of_its_argument_and_no_slope(source):
    results = [source, derive.diff(source, "x"), derive.diff(source, "x", 2)]
    assert list(numeric.lambdify("x", results)(3.0)) == [27, 9, 0]


def test_a_straight_through_estimator_has_no_jump():
    found = derive.diff("q = x + sg(sign(x) - x); L = (q - t)^2", "x")
    assert "jump" not in found.text() and numeric.lambdify("x t", found)(0.25, 3) == -4


def test_no_checker_takes_it_for_its_argument_under_a_derivative():
    left = derivative(derive.parse("x sg(x)").subject, x := symbol("x"))
    assert not Prover().check(left, 2 * x) and sampling.compare(left, x, Scope()) is True
    backward = Backward(derive.parse(r"L = \sum_i x_i sg(x_i)"))
    found = backward.by(x.value)
    entry = found.left.args[1]
    assert backward.checker._sampled(found.left, entry, "==") and not backward.checker.check(found.left, 2 * entry)


def test_vectors():
    source = r"\|\text{sg}[\mathbf{z}] - \mathbf{e}\|^2 + 3 \|\mathbf{z} - \text{sg}[\mathbf{e}]\|^2"
    assert numeric.lambdify("z e", derive.diff(source, "z"))([1, 2], [0, 4]).tolist() == [6, -12]


def test_a_torch_export_stops_it_at_each_order():
    torch = pytest.importorskip("torch")
    x, e = torch.tensor([[0.5, -1.0], [2.0, 0.25]], dtype=torch.float64)
    ours = loaded(tensor_export.module(derive.parse(COMMITMENT), "torch"))["L"]
    for order in torch.autograd.functional.jacobian, torch.autograd.functional.hessian:
        expected = order(lambda x: commitment(x, e, torch.tanh, torch.detach), x)
        np.testing.assert_allclose(order(lambda x: ours(x, e), x), expected)


def test_a_jax_export_stops_it():
    jax = pytest.importorskip("jax")
    ours = loaded(export.module(derive.parse("x sg(x^2)"), "jax"))["f"]
    assert (jax.grad(ours)(3.0), jax.grad(jax.grad(ours))(3.0)) == (9, 0)
