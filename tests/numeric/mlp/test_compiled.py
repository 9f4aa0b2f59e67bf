"""The Numba path against the NumPy one."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import numeric
from numeric.mlp.trainer import OptimizerState, Settings, Trainer

numba = pytest.importorskip("numba")
compiled = pytest.importorskip("numeric.mlp.compiled")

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
        ((5, 6, 1), "x + sin(x)^2", "huber", numeric.SGD(0.01, 0.5), "float64"),
    ],
)
def test_the_two_paths_agree_to_rounding(sizes, activation, loss, optimizer, dtype):
    settings = {"optimizer": optimizer, "epochs": 3, "l2": 0.1, "dropout": 0.1, "validation": (X[:9], Y[:9])}
    plain, quick = (
        numeric.MLP(sizes, activation, loss, dtype=dtype, seed=0).fit(X, Y, SHARES, backend=backend, **settings)
        for backend in ("numpy", "numba")
    )
    rounding = 100 * np.finfo(dtype).eps
    assert_allclose(quick.parameters, plain.parameters, atol=rounding)
    assert_allclose(quick.loss_curve, plain.loss_curve, rtol=rounding)
    assert_allclose(quick.validation_curve, plain.validation_curve, rtol=rounding)


def test_compiled_code_comes_from_the_cache_in_a_new_process():
    numeric.MLP((5, 3), dtype="float32").fit(X, Y, epochs=1, backend="numba")
    code = """if True:
        import numeric
        from numba.core import event
        with event.install_recorder("numba:run_pass") as passes:
            numeric.MLP((1, 9, 2), dtype="float32").fit([[0]], [0], epochs=1, backend="numba")
        print(len(passes.buffer))
    """
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", code], text=True).strip() == "0"


def test_a_damaged_cache_is_thrown_out(tmp_path, monkeypatch):
    def double(x):
        return 2 * x

    def load():
        return compiled._cached(partial(numba.njit, "f8(f8)"), double, "")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    load()
    for ending in "nbc", "nbi", "sha256":
        (file,) = tmp_path.rglob(f"*.{ending}")
        content = file.read_bytes()
        file.write_bytes(content[: len(content) // 3] + bytes(len(content) // 3) + content[2 * len(content) // 3 :])
        first, second = load(), load()
        assert first(2) == second(2) == 4
        assert second.stats.cache_hits and not first.stats.cache_hits


@pytest.mark.parametrize("fault", ["ImportError('needs an older NumPy')", "OSError('no libllvmlite')"])
def test_a_broken_numba_leaves_a_long_fit_to_numpy(fault, tmp_path):
    (tmp_path / "numba.py").write_text(f"open('tried', 'w').close(); raise {fault}")
    code = "import numeric; numeric.MLP((1, 2)).fit([[0]] * 101, [0] * 101, batch_size=1)"
    subprocess.run([sys.executable, "-W", "error", "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "tried").exists()


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_rows_are_read_from_any_kind_of_array(backend):
    frozen = np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape), np.frombuffer(X.tobytes()).reshape(X.shape)
    usual, *others = (
        numeric.MLP((5, 3), seed=0).fit(x, Y, epochs=2, backend=backend).parameters
        for x in (X, *frozen, np.asfortranarray(X), sparse.csr_array(X))
    )
    assert all(np.array_equal(parameters, usual) for parameters in others)


def test_divergence_is_seen_in_compiled_code():
    with pytest.raises(numeric.DivergenceError):
        numeric.MLP((5, 4, 3), dtype="float32", seed=0).fit(X, Y, optimizer=numeric.SGD(1e30), backend="numba")


def test_only_long_fits_are_compiled():
    mlp, settings = numeric.MLP((5, 3)), Settings()
    trainer = Trainer(mlp, mlp.examples(X, Y), settings, OptimizerState.blank(mlp, settings.optimizer))
    trainer.expect(200)
    assert not trainer.compiled
    trainer.expect(20_000)
    assert trainer.compiled
