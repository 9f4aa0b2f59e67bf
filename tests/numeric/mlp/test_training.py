"""Optimizers against PyTorch, and how a fit starts, stops and fails."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numeric
from numeric.mlp.progress import Progress

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(70, 4))
Y = (X[:, :3] + RANDOM.normal(size=(70, 3))).argmax(1)


def mlp(**options):
    return numeric.MLP((4, 16, 3), **{"activation": "tanh", "seed": 0, **options})


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (numeric.SGD(0.1), "SGD", {}),
        (numeric.SGD(0.1, 0.8), "SGD", {"momentum": 0.8}),
        (numeric.SGD(0.1, 0.8, nesterov=True), "SGD", {"momentum": 0.8, "nesterov": True}),
        (numeric.Adam(0.1, 0.8, 0.9, 1e-20), "Adam", {"betas": (0.8, 0.9), "eps": 1e-20}),
    ],
)
def test_optimizers_follow_pytorch(ours, theirs, options):
    torch = pytest.importorskip("torch")
    model = mlp()
    (w, v), (b, c) = ([torch.tensor(p, requires_grad=True) for p in parts] for parts in (model.weights, model.biases))
    groups = [{"params": [w, v], "weight_decay": 0.5 / 32}, {"params": [b, c]}]
    optimizer = getattr(torch.optim, theirs)(groups, lr=0.1, **options)
    for x, y in [*zip(torch.tensor(X).split(32), torch.tensor(Y).split(32))] * 4:  # the last batch is short
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(torch.tanh(x @ w.T + b) @ v.T + c, y).backward()
        optimizer.step()
    for _ in range(2):  # the second fit carries on from the first
        model.fit(X, Y, optimizer=ours, epochs=2, l2=0.5, shuffle=False)
    for found, expected in zip((*model.weights, *model.biases), (w, v, b, c)):
        assert_allclose(found, expected.detach(), atol=1e-11)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_seed_gives_the_same_bits(dtype):
    first, again, other = (mlp(seed=seed, dtype=dtype).fit(X, Y, epochs=3, dropout=0.2) for seed in (1, 1, 2))
    assert first.predict(X).dtype == dtype
    assert_array_equal(first.parameters, again.parameters)
    assert not np.allclose(first.parameters, other.parameters)


def test_dropout_trains_the_nodes_that_stay_and_scales_them_up():
    dropped, thinned = mlp(), mlp()
    dropped.fit(X[:1], Y[:1], optimizer=numeric.SGD(1), epochs=1, dropout=0.25)
    start = thinned.parameters.copy()
    factors = (dropped.biases[0] != 0) / 0.75
    assert 8 <= np.count_nonzero(factors) < 16
    thinned.weights[1][...] *= factors
    loss, weights, _ = thinned.gradients(X[:1], Y[:1])
    thinned.parameters[...] = start
    assert_allclose(dropped.loss_curve, [loss])
    assert_allclose(dropped.weights[0], thinned.weights[0] - weights[0])
    assert_allclose(dropped.weights[1], thinned.weights[1] - weights[1] * factors)


def test_patience_ends_on_the_best_weights():
    model = mlp().fit(X[:40], Y[:40], validation=(X[40:], Y[40:]), optimizer=numeric.Adam(0.03), patience=5)
    assert model.stopped_by == "patience"
    assert len(model.loss_curve) == len(model.validation_curve) < 200
    assert model.loss(X[40:], Y[40:]) == pytest.approx(min(model.validation_curve))
    assert model.validation_curve[-1] > min(model.validation_curve) + 0.1


def test_patience_outlasts_the_first_plateau():
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = numeric.MLP((2, 8, 1), "sigmoid", "sigmoid_cross_entropy", seed=0)
    model.weights = [weights / 10 for weights in model.weights]
    model.fit(x, y, optimizer=numeric.SGD(0.2, 0.9), epochs=5000, patience=10, tolerance=0.01)
    assert model.loss_curve[20] - model.loss_curve[130] < 0.01
    assert model.stopped_by == "patience"
    assert model.predict(x).round().ravel().tolist() == y


def test_an_adaptive_rate_settles_lower():
    settings = {"optimizer": numeric.SGD(2), "batch_size": 4, "epochs": 1000, "patience": 3, "backend": "numpy"}
    plain, adaptive = (numeric.MLP((4, 3), seed=0).fit(X, Y, adaptive=on, **settings) for on in (False, True))
    assert adaptive.stopped_by == "patience"
    assert adaptive.loss(X, Y) < plain.loss(X, Y) - 0.05


@pytest.mark.parametrize(
    ("options", "rate", "epochs", "message"),
    [
        ({"activation": "identity", "loss": "squared_error"}, 10, 100, "the loss became (inf|nan). Lower the learning"),
        ({"activation": "identity", "loss": "squared_error"}, 10, 1, "the loss grew from"),
        ({"activation": "logit"}, 0.01, 1, r"the activation \(logit\)"),
    ],
)
def test_divergence_is_an_error_that_undoes_the_fit(options, rate, epochs, message):
    model = mlp(**options)
    with pytest.raises(numeric.DivergenceError, match=message):
        model.fit(X, Y, optimizer=numeric.SGD(rate), epochs=epochs)
    assert_array_equal(model.parameters, mlp(**options).parameters)


def test_ctrl_c_leaves_a_usable_model(monkeypatch):
    def interrupt(progress, rows, loss):
        progress.done += rows
        if progress.done > 50 * len(X):
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "advance", interrupt)
    with pytest.warns(UserWarning, match="interrupted in epoch 51"):
        model = mlp().fit(X, Y, epochs=10**9, backend="numpy")
    assert (model.stopped_by, len(model.loss_curve)) == ("interrupt", 50)
    assert model.loss(X, Y) < model.loss_curve[0]


def test_the_bar_is_shown_on_request_and_not_in_a_log(capsys):
    mlp().fit(X, Y, epochs=3)
    assert capsys.readouterr() == ("", "")
    mlp().fit(X, Y, epochs=3, progress=True)
    assert "epoch 3.0/3" in capsys.readouterr().err


def test_dead_nodes_leave_no_subnormal_numbers():
    model = mlp(activation="relu", dtype="float32").fit(X, Y, epochs=1)
    model.biases[0][:8] = -100
    model.fit(X, Y, epochs=300, batch_size=16, backend="numpy")
    moments = abs(model._optimizer_state.state[2:])
    assert not ((moments > 0) & (moments < np.finfo("float32").tiny)).any()


def test_a_small_fit_loads_nothing_heavy_and_a_missing_extra_is_named():
    code = """if True:
        import sys, numeric
        mlp = numeric.MLP((1, 4, 2), "mish").fit([[0], [1]], [0, 1])
        assert not {"derive", "sympy", "scipy", "sklearn", "llvmlite", "tqdm"} & set(sys.modules)
        sys.modules.update(llvmlite=None, sklearn=None)
        for attempt in lambda: numeric.MLPClassifier, lambda: mlp.fit([[0]], [0], backend="compiled"):
            try:
                attempt()
            except (ImportError, ValueError) as error:
                print(error)
    """
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert 'pip install "derive-nn[sklearn]"' in printed
    assert "cannot be compiled: import of llvmlite" in printed
