"""The compiled path against the NumPy one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import numeric
from numeric.mlp.trainer import OptimizerState, Settings, Trainer

pytest.importorskip("numeric.native.program", exc_type=ImportError)

RANDOM = np.random.default_rng(0)
X, Y, SHARES = RANDOM.normal(size=(90, 5)), RANDOM.integers(3, size=90), RANDOM.random(90)


@pytest.mark.parametrize(
    ("sizes", "activation", "loss", "optimizer", "dtype"),
    [
        ((5, 4, 3, 3), "relu", "softmax_cross_entropy", numeric.Adam(0.01), "float32"),
        ((5, 300, 200, 40), "mish", "softmax_cross_entropy", numeric.SGD(0.01, 0.9, nesterov=True), "float32"),
        ((5, 3), "relu", "softmax_cross_entropy", numeric.Adam(0.01), "float64"),
        ((5, 1, 7, 3), "gelu", "sigmoid_cross_entropy", numeric.Adam(0.01), "float64"),
        ((5, 6, 3), "log(2 + x^2) + tanh(x)", "softmax_cross_entropy", numeric.SGD(0.01), "float32"),
        ((5, 6, 20), "leaky_relu", "(x - z)^2 + abs(x)^2.5", numeric.Adam(0.01), "float64"),
        ((5, 6, 1), "x + sin(x)^2", "huber", numeric.SGD(0.01, 0.5), "float64"),
    ],
)
def test_the_two_paths_agree_to_rounding(sizes, activation, loss, optimizer, dtype):
    settings = {"optimizer": optimizer, "epochs": 3, "l2": 0.1, "dropout": 0.1, "validation": (X[:9], Y[:9])}
    plain, quick = (
        numeric.MLP(sizes, activation, loss, dtype=dtype, seed=0).fit(X, Y, SHARES, backend=backend, **settings)
        for backend in ("numpy", "compiled")
    )
    rounding = 100 * np.finfo(dtype).eps
    assert_allclose(quick.parameters, plain.parameters, atol=rounding)
    assert_allclose(quick.loss_curve, plain.loss_curve, rtol=rounding)
    assert_allclose(quick.validation_curve, plain.validation_curve, rtol=rounding)


def test_the_bits_do_not_depend_on_the_threads(monkeypatch):
    def fit(threads):
        for module in "mlp.compiled", "native.program":
            monkeypatch.setattr(f"numeric.{module}.thread_count", lambda: threads)
        return numeric.MLP((5, 300, 200, 40), dtype="float32", seed=0).fit(X, Y, epochs=5, backend="compiled")

    alone, *others = map(fit, (1, 2, 5))
    for model in others:
        assert_array_equal(model.parameters, alone.parameters)
        assert model.loss_curve == alone.loss_curve


def test_many_rows_are_predicted_as_a_few_are():
    mlp = numeric.MLP((5, 900, 3), "gelu", seed=0)
    assert_allclose(mlp.forward(np.tile(X, (20, 1))), np.tile(mlp.forward(X), (20, 1)), atol=1e-13)


def test_the_old_name_of_the_backend_still_works():
    old, new = (numeric.MLP((5, 3), seed=0).fit(X, Y, epochs=1, backend=name) for name in ("numba", "compiled"))
    assert_array_equal(old.parameters, new.parameters)


def test_a_special_function_trains_on_numpy():
    usual, plain, forced = (numeric.MLP((5, 3), loss="loggamma(x + 30) - z", seed=0) for _ in range(3))
    assert_array_equal(usual.fit(X, Y).parameters, plain.fit(X, Y, backend="numpy").parameters)
    with pytest.raises(ValueError, match="cannot be compiled"):
        forced.fit(X, Y, backend="compiled")


@pytest.mark.parametrize("backend", ["numpy", "compiled"])
def test_rows_are_read_from_any_kind_of_array(backend):
    frozen = np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape), np.frombuffer(X.tobytes()).reshape(X.shape)
    usual, *others = (
        numeric.MLP((5, 3), seed=0).fit(x, Y, epochs=2, backend=backend).parameters
        for x in (X, *frozen, np.asfortranarray(X), sparse.csr_array(X))
    )
    assert all(np.array_equal(parameters, usual) for parameters in others)


def test_divergence_is_seen_in_compiled_code():
    with pytest.raises(numeric.DivergenceError):
        numeric.MLP((5, 4, 3), dtype="float32", seed=0).fit(X, Y, optimizer=numeric.SGD(1e30), backend="compiled")


@pytest.mark.parametrize(
    ("epochs", "steps_so_far", "compiled"), [(20, 0, False), (200, 0, True), (20, 600, True), (1, 600, False)]
)
def test_a_brief_fit_is_not_compiled(epochs, steps_so_far, compiled):
    mlp, settings = numeric.MLP((5, 3)), Settings(epochs=epochs)
    memory = replace(OptimizerState.blank(mlp, settings.optimizer), steps=steps_so_far)
    assert Trainer(mlp, mlp.examples(X, Y), settings, memory).backend == ("auto" if compiled else "numpy")
