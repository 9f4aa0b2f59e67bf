"""Forward and backward, against SymPy, finite differences and PyTorch."""

import pickle
import re
import runpy
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal

import derive
import numeric
from derive.catalog.functions import ACTIVATIONS, LOSSES
from derive.codegen import training
from numeric import formulas
from numeric.mlp import generated


def network(activation="relu", loss="softmax_cross_entropy", rows=5):
    random = np.random.default_rng(3)
    mlp = numeric.MLP((4, 4, 3, 3), activation, loss, seed=1)
    mlp.biases = [random.uniform(0.1, 0.5, bias.shape) for bias in mlp.biases]
    return mlp, random.normal(size=(rows, 4)), np.eye(3)[random.integers(3, size=rows)]


def flat(weights, biases):
    return np.concatenate([np.ravel(part) for part in (*weights, *biases)])


def differences(mlp, x, y, step=1e-6):
    found = []
    for part in (*mlp.weights, *mlp.biases):
        for place in np.ndindex(part.shape):
            value, losses = part[place], []
            for part[place] in value + step, value - step:
                losses.append(mlp.loss(x, y))
            part[place] = value
            found.append((losses[0] - losses[1]) / (2 * step))
    return found


def test_the_generated_kernels_are_fresh():
    assert Path(generated.__file__).read_text(encoding="utf-8") == training.source()


def test_all_47_gradients_agree_three_ways():
    mlp, x, y = network(rows=2)
    weights = [sp.symarray(f"w{k}", part.shape) for k, part in enumerate(mlp.weights)]
    biases = [sp.symarray(f"b{k}", part.shape) for k, part in enumerate(mlp.biases)]
    symbols, loss = list(flat(weights, biases)), 0
    point = dict(zip(symbols, map(sp.Float, flat(mlp.weights, mlp.biases))))
    for a, target in zip(x, y):
        for layer_weights, layer_biases in zip(weights, biases):
            z = layer_weights @ a + layer_biases
            a = [value if value.xreplace(point) > 0 else 0 for value in z]  # ReLU, near this point
        loss -= sp.log(sp.exp(z[target.argmax()]) / sum(map(sp.exp, z))) / len(x)
    symbolic = [float(loss.diff(symbol).xreplace(point)) for symbol in symbols]

    value, *gradient = mlp.gradients(x, y)
    assert len(symbolic) == mlp.parameters.size == 47
    assert np.count_nonzero(symbolic) > 35
    assert_allclose(value, float(loss.xreplace(point)), rtol=1e-13)
    assert_allclose(flat(*gradient), symbolic, atol=1e-13)
    assert_allclose(differences(mlp, x, y), symbolic, atol=1e-8)


@pytest.mark.parametrize(
    ("activation", "loss"),
    [
        *((name, "softmax_cross_entropy") for name in ACTIVATIONS if name != "logit"),
        *(("tanh", name) for name in LOSSES),
        ("identity", "x"),
        ("atan2(x, 2)", "atan2(x, 2 + z)"),
        ("u + sin(u)^2", "(x - z)^4"),
    ],
)
def test_backprop_matches_finite_differences(activation, loss):
    mlp, x, y = network(activation, loss)
    assert_allclose(flat(*mlp.gradients(x, y)[1:]), differences(mlp, x, y), rtol=1e-6, atol=1e-7)


def test_a_formula_matches_pytorch_with_weighted_rows():
    torch = pytest.importorskip("torch")
    mlp, x, y = network("x*tanh(softplus(x))")
    shares = np.array([1, 0, 2, 0.5, 3])
    weights, biases = ([torch.tensor(p, requires_grad=True) for p in parts] for parts in (mlp.weights, mlp.biases))
    a = torch.tensor(x)
    for layer_weights, layer_biases in zip(weights, biases):
        a = torch.nn.functional.mish(z := torch.nn.functional.linear(a, layer_weights, layer_biases))
    loss = torch.nn.functional.cross_entropy(z, torch.tensor(y), reduction="none") @ torch.tensor(shares / shares.sum())
    loss.backward()
    value, *gradient = mlp.gradients(x, y.argmax(1), shares)
    assert_allclose(value, loss.item(), rtol=1e-13)
    assert_allclose(flat(*gradient), flat([w.grad for w in weights], [b.grad for b in biases]), atol=1e-13)
    assert_allclose(mlp.predict(x), z.softmax(1).detach(), rtol=1e-13)


def leaky(v):
    return v if v > 0 else v / 100


@pytest.mark.parametrize("form", [leaky, sp.Max(sp.Symbol("t"), sp.Symbol("t") / 100), numeric.leaky_relu])
def test_an_activation_may_be_any_kind_of_formula(form):
    mlp, x, _ = network(form)
    assert_allclose(mlp.forward(x), network("leaky_relu")[0].forward(x))


def test_a_special_function_keeps_its_meaning_as_text():
    t = sp.Symbol("t")
    mlp = numeric.MLP((1, 1, 1), sp.besselj(0, t), "squared_error")
    mlp.parameters = [1, 1, 0, 0]
    assert_allclose(mlp.predict([[2]]), float(sp.besselj(0, 2)))
    with pytest.raises(ValueError, match="cannot be saved as text"):
        numeric.MLP((1, 1, 2), sp.Si(t))


def test_gradients_change_nothing_and_a_step_goes_down_them():
    mlp, x, y = network()
    before = flat(mlp.weights, mlp.biases)
    loss, *gradient = mlp.gradients(x, y)
    assert_array_equal(flat(mlp.weights, mlp.biases), before)
    assert mlp.step(x, y, 0.5) == loss
    assert_allclose(flat(mlp.weights, mlp.biases), before - 0.5 * flat(*gradient))


@pytest.mark.parametrize("loss", ["hinge", "log(1 + e^(-x z))"])
def test_a_margin_loss_takes_classes_however_they_are_written(loss):
    mlp, x, y = network(loss=loss)
    margins = mlp.forward(x) * (2 * y - 1)
    true = (np.maximum(0, 1 - margins) if loss == "hinge" else np.logaddexp(0, -margins)).sum(1).mean()
    assert_allclose([mlp.loss(x, given) for given in (y.argmax(1), y, 2 * y - 1)], true)
    with pytest.raises(ValueError, match="y must be −1 or 1"):
        mlp.loss(x, y + 1)


def test_the_hinge_refuses_soft_targets():
    mlp, x, y = network(loss="hinge")
    with pytest.raises(ValueError, match="y must be −1 or 1"):
        mlp.loss(x, y - 0.5)


def test_assignments_reach_the_network():
    mlp = numeric.MLP((1, 2), loss="squared_error")
    mlp.parameters = [1, 2, 3, 4]
    mlp.weights[0] = [[10], [20]]
    mlp.biases[0] += 1
    assert pickle.loads(pickle.dumps(mlp)).predict([[1]]).tolist() == [[14, 25]]


def test_cases_do_not_hide_a_nan_from_the_layer_before():
    mlp = numeric.MLP((1, 1, 1, 2), "sqrt(x) if x < 1 else 1")
    mlp.parameters = np.ones(8)
    with pytest.raises(ValueError, match="or of its activation"):
        mlp.predict([[-5]])


def test_a_kernel_that_has_lost_its_digits_does_not_train(monkeypatch):
    value, slope = formulas.with_gradient("x^3/7")
    spoilt = replace(value, kernel=lambda x: (value.kernel(x) + 1e6) - 1e6, quick=None, single=False)
    monkeypatch.setattr(formulas, "with_gradient", lambda *_: (spoilt, slope))
    numeric.MLP((1, 2, 2), "x^3/7").step([[1]], [0], 0.1)
    with pytest.raises(ValueError, match="no fast form that is right in float32"):
        numeric.MLP((1, 2, 2), "x^3/7", dtype="float32").step([[1]], [0], 0.1)


def test_huge_logits_keep_their_loss():
    mlp = numeric.MLP((1, 2))
    mlp.weights = [[[800], [-800]]]
    loss, _, biases = mlp.gradients([[1]], [1])
    assert (loss, biases[0].tolist()) == (1600, [1, -1])


def test_prediction_needs_little_memory_beyond_its_result():
    mlp, x = numeric.MLP((4, 256, 2), seed=0), np.random.default_rng(0).integers(9, size=(100_000, 4))
    tracemalloc.start()
    found = mlp.predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the hidden layer alone would take 200 MB
    assert_allclose(found[-3:], mlp.predict(x[-3:]))
    assert mlp.predict(x[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sizes": (4,)}, "sizes lists the inputs"),
        ({"sizes": (4, 0, 3)}, r"sizes\[1\] must be a whole number"),
        ({"sizes": (4, 1)}, "softmax of one output"),
        ({"dtype": "int32"}, "dtype must be one of"),
        ({"activation": "ReLU6"}, "no activation called ReLU6; did you mean relu"),
        ({"activation": "huber"}, "a loss, not an activation"),
        ({"activation": "a*x"}, "one variable, but 'a\\*x' has a, x"),
        ({"activation": "x/norm(x)"}, "acts on each node alone"),
        ({"loss": "relu"}, "an activation, not a loss"),
        ({"loss": "(y - t)^2"}, "a formula in x and z"),
    ],
)
def test_a_bad_network_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        numeric.MLP(**{"sizes": (4, 3), **arguments})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda mlp: mlp.predict([1, 2]), "x must have the shape (rows, 2), not (2,)"),
        (lambda mlp: mlp.predict([[1, 2], [3, np.nan]]), "x holds NaN at [1, 1]"),
        (lambda mlp: mlp.predict([[1e39, 2]]), "x holds a value too large for float32 at [0, 0]"),
        (lambda mlp: mlp.predict([[3e38, 3e38]]), "beyond the range of float32"),
        (lambda mlp: mlp.predict([["a", "b"]]), "x must hold real numbers"),
        (lambda mlp: mlp.fit([[1, np.inf]], [0]), "x holds infinity at [0, 1]"),
        (lambda mlp: mlp.fit([[1, 2]], [0, 1]), "y must have the shape (1, 3) or (1,), not (2,)"),
        (lambda mlp: mlp.fit([[1, 2]], [3]), "class numbers from 0 to 2, not 3"),
        (lambda mlp: mlp.fit([[1, 2]], [[1, 1, 0]]), "sum to 1"),
        (lambda mlp: mlp.fit([[1, 2]], [0], [-1]), "must not be negative"),
        (lambda mlp: mlp.fit([[1, 2]], [0], dropout=1), "dropout must be a number that is 0 or more and below 1"),
        (lambda mlp: setattr(mlp, "weights", [np.ones((2, 3))]), "shapes [(3, 2)], not [(2, 3)]"),
    ],
)
def test_bad_data_is_refused(call, message):
    mlp = numeric.MLP((2, 3), dtype="float32")
    mlp.parameters[...] = 1
    with pytest.raises(ValueError, match=re.escape(message)):
        call(mlp)


@pytest.mark.parametrize("name", ["iris", "breast_cancer"])
def test_the_examples_reach_93_percent(name):
    script = Path(__file__).parents[3] / "docs" / "examples" / f"{name}.py"
    assert runpy.run_path(str(script))["accuracy"] >= 0.93


@pytest.mark.parametrize(
    ("typed", "name"),
    [("ReLU", "relu"), ("LeakyReLU", "leaky_relu"), (" Log-Sigmoid", "log_sigmoid"), ("Swish", "silu")],
)
def test_names_are_read_as_people_type_them(typed, name):
    equations = numeric.MLP((2, 2, 2), typed, "Softmax cross-entropy").equations
    assert (equations.activation, equations.loss) == (name, "softmax_cross_entropy")
    assert (
        derive.backprop((2, 2, 2), typed, "SquaredError").text() == derive.backprop((2, 2, 2), name, "(x - z)^2").text()
    )
    assert derive.show(typed).title == name
