"""A model's file: what comes back, and what is refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

from derive import DeriveError
from numeric import MLP, MLPClassifier, MLPRegressor, ModelFileError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

STORED = Path(__file__).with_name("iris_version_1.npz")  # never rewrite it: it stands for the files that users have
IRIS = load_iris()
X, Y = IRIS.data, IRIS.target


def rewritten(path, parameters=None, **changes):
    with np.load(STORED) as archive:
        header = json.dumps({**json.loads(archive["header"].tobytes()), **changes})
        parameters = archive["parameters"] if parameters is None else parameters
    np.savez(path, header=np.frombuffer(header.encode(), np.uint8), parameters=parameters)
    return path


def test_a_file_of_version_1_still_predicts():
    model = MLPClassifier.load(STORED)
    assert (model.hidden_layer_sizes, model.activation) == ((4, 3), "x/sqrt(1 + x^2)")
    assert model.score(X, IRIS.target_names[Y]) > 0.95
    with np.load(STORED) as archive:  # the layout that the docs state
        w1, w2, w3, b1, b2, b3 = np.split(archive["parameters"], np.cumsum([16, 12, 9, 4, 3]))
    a = X
    for weights, biases in (w1, b1), (w2, b2), (w3, b3):
        z = a @ weights.reshape(-1, len(biases)) + biases
        a = z / np.sqrt(1 + z**2)
    assert_allclose(MLP.load(STORED).forward(X), z, atol=1e-12)


def test_formulas_of_version_1_keep_their_meaning(tmp_path):
    """Its activation e^-x^2/2 was read as half of e^(-x^2), and its loss 2\\frac{1}{2}(x-z)^2, as a product."""
    model = MLPRegressor.load(STORED.with_name("unclear_version_1.npz"))
    model.save(tmp_path / "again")
    (w1, w2), (b1, b2) = model.coefs_, model.intercepts_
    true = (np.exp(-((X / 8 @ w1 + b1) ** 2)) / 2 @ w2 + b2)[:, 0]
    for loaded in model, MLPRegressor.load(tmp_path / "again"):
        assert_allclose(loaded.predict(X / 8), true)
        assert_allclose(loaded.mlp_.loss(X / 8, Y), np.mean((true - Y) ** 2))
        loaded.partial_fit(X, Y)


def test_a_classifier_of_version_1_is_read_as_it_was_trained():
    """Under the squared error its outputs went toward 0 and 1, so they part at 1/2."""
    assert MLPClassifier.load(STORED.with_name("squared_error_version_1.npz")).score(X, Y > 0) == 1


def test_a_classifier_opens_with_a_loss_that_fit_refuses(tmp_path):
    model = MLPClassifier.load(rewritten(tmp_path / "model.npz", loss="(x + z)^2"))
    assert_array_equal(model.predict(X), MLPClassifier.load(STORED).predict(X))
    assert_allclose(model.predict_proba(X).sum(1), 1)


def test_a_classifier_comes_back_whole(tmp_path):
    frame, labels = pd.DataFrame(X, columns=IRIS.feature_names).astype("float32"), Y * 10
    model = MLPClassifier((5,), class_weight={0: 2}, early_stopping=True, max_iter=5, random_state=3).fit(frame, labels)
    model.save(tmp_path / "model")
    loaded = MLPClassifier.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.validation_loss_curve_ == model.validation_loss_curve_
    assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame), strict=True)
    assert_array_equal(loaded.predict(frame), model.predict(frame), strict=True)
    loaded.set_params(early_stopping=False).partial_fit(frame, labels)


def square_plus(x):
    return (x + np.sqrt(x**2 + 4)) / 2


def test_a_python_function_is_stored_as_its_formula(tmp_path):
    model = MLPRegressor((5,), square_plus, loss="huber", max_iter=2).fit(X, np.c_[Y, -Y])
    model.save(tmp_path / "model")
    loaded = MLPRegressor.load(tmp_path / "model")
    assert r"\sqrt" in loaded.activation
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ModelFileError, match="holds a regressor, not a classifier"):
        MLPClassifier.load(tmp_path / "model")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("the disk is full")

    path = tmp_path / "model"
    MLP((2, 3)).save(path)
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="full"):
        MLP((4, 5)).save(path)
    assert MLP.load(path).sizes == (2, 3)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_cut_off_or_changed_is_refused(tmp_path):
    whole, path = STORED.read_bytes(), tmp_path / "model"
    flipped = whole[:-300] + bytes([whole[-300] ^ 1]) + whole[-299:]
    for content in [flipped, b"some text", *(whole[:size] for size in range(0, len(whole), 97))]:
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match="cut off, damaged, or not a saved model"):
            MLP.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "version 3, and this release reads up to version 2"),
        ({"sizes": [10**6, 10**6]}, "47 parameters do not fit"),
        ({"parameters": np.full(47, np.nan)}, "parameters holds NaN"),
        ({"parameters": np.array([print] * 47)}, "allow_pickle=False"),
    ],
)
def test_a_file_with_the_wrong_content_is_refused(tmp_path, changes, message):
    with pytest.raises(ModelFileError, match=message):
        MLP.load(rewritten(tmp_path / "model.npz", **changes))


def test_a_stored_formula_is_read_and_never_run(tmp_path):
    path = rewritten(tmp_path / "model.npz", activation=f"open({str(tmp_path / 'made')!r}, 'w')")
    with pytest.raises(ModelFileError) as raised:
        MLP.load(path)
    assert isinstance(raised.value.__cause__, DeriveError)
    assert list(tmp_path.iterdir()) == [path]
