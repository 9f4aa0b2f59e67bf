"""The estimators against scikit-learn's own, and inside its tools."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import datasets, neural_network
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from numeric import MLP, DivergenceError, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = datasets.load_iris(return_X_y=True)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a busy machine, threads that wait for each other make small fits many times slower."""
    with threadpool_limits(1):
        yield


@parametrize_with_checks([MLPClassifier(), MLPRegressor()])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("y", [Y, Y == 1, np.c_[Y == 0, X[:, 1] > 3]], ids=["classes", "binary", "labels"])
def test_training_follows_scikit_learn_step_for_step(solver, y):
    options = {"solver": solver, "alpha": 0.3, "batch_size": 50, "learning_rate_init": 0.01, "shuffle": False}
    theirs = neural_network.MLPClassifier((7, 5), max_iter=5, random_state=0, **options).fit(X, y)
    ours = MLPClassifier((7, 5), max_iter=5, **options).fit(X, y)
    ours.coefs_, ours.intercepts_ = theirs.coefs_, theirs.intercepts_
    ours.mlp_._optimizer_state = None  # a warm start in scikit-learn forgets the optimizer's moments
    for model in ours, theirs:
        model.set_params(warm_start=True).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-10)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert (ours.n_layers_, ours.n_outputs_, ours.t_) == (theirs.n_layers_, theirs.n_outputs_, theirs.t_)


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_defaults_score_as_well_as_scikit_learn(name, early_stopping):
    x, x_test, y, y_test = train_test_split(*getattr(datasets, f"load_{name}")(return_X_y=True), random_state=0)
    ours = MLPRegressor if name == "diabetes" else MLPClassifier
    scores = [
        make_pipeline(StandardScaler(), kind(early_stopping=early_stopping, random_state=0))
        .fit(x, y)
        .score(x_test, y_test)
        for kind in (ours, getattr(neural_network, ours.__name__))
    ]
    assert scores[0] >= scores[1] - 0.015  # two rows of the breast cancer set


def test_the_automatic_rate_settles_on_unscaled_data():
    data, scores = datasets.load_breast_cancer(return_X_y=True), []
    for seed in range(5):
        x, x_test, y, y_test = train_test_split(*data, random_state=seed)
        scores.append(MLPClassifier(random_state=seed).fit(x, y).score(x_test, y_test))
    assert np.mean(scores) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_early_stopping_learns_iris_and_logistic_xor(seed):
    model = MLPClassifier(early_stopping=True, random_state=seed)
    assert model.fit(X, Y).score(X, Y) >= 0.95
    assert len(model.validation_loss_curve_) == len(model.loss_curve_) == model.n_iter_
    x = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (25, 1))
    y = x[:, 0] ^ x[:, 1]
    assert model.set_params(activation="logistic").fit(x, y).score(x, y) == 1


def test_a_parallel_grid_search_over_formulas_on_a_data_frame():
    frame, names = pd.DataFrame(X, columns=list("abcd")), pd.Series(np.array(["one", "two", "three"])[Y])
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), MLPClassifier((16,), random_state=0))
    grid = {"mlpclassifier__activation": ["tanh", "max(0, min(x, 6))"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(frame, names)
    assert min(search.cv_results_["mean_test_score"]) > 0.9
    assert search.best_estimator_[-1].feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="feature names should match"):
        search.best_estimator_[-1].predict(frame[list("dcba")])


@pytest.mark.parametrize("y", [Y, Y == 1, np.c_[Y == 0, Y == 1]], ids=["classes", "binary", "labels"])
@pytest.mark.parametrize(
    "loss", ["focal", "hinge", "(sigmoid(x) - z)^2", "squared_error", "absolute_error", "e^(-x z)"]
)
def test_a_classifier_takes_any_loss(loss, y):
    x = StandardScaler().fit_transform(X)
    model = MLPClassifier((32,), loss=loss, random_state=0).fit(x, y)
    chances = model.predict_proba(x)
    assert model.score(x, y) > 0.95
    if y.ndim == 1:
        assert_allclose(chances.sum(1), 1)
    assert_array_equal(model.classes_[chances.argmax(1)] if y.ndim == 1 else chances > 0.5, model.predict(x))


@pytest.mark.parametrize(
    "loss",
    [
        "squared_error",
        "log_cosh",
        "poisson",
        "(x - 10z + 3)^2",
        "max(0, 1 - x z)^2",
        "e^(-x z)",
        "log(1 + e^(2x)) - 2x z",
    ],
)
def test_a_classifier_predicts_the_share_of_a_class_whatever_its_loss_makes_of_the_output(loss):
    x, y = np.repeat(np.eye(2), 10, axis=0), np.array([0] * 8 + [1] * 2 + [0] * 3 + [1] * 7)
    model = MLPClassifier((), loss=loss, alpha=0, learning_rate_init=0.05, max_iter=600, tol=0, random_state=0)
    assert_allclose(model.fit(x, y).predict_proba(np.eye(2))[:, 1], [0.2, 0.7], atol=2e-3)
    assert model.predict(np.eye(2)).tolist() == [0, 1]


@pytest.mark.parametrize("loss", ["focal", "hinge", "5z softplus(-x) + (1 - z) softplus(x)"])
def test_a_loss_that_weights_a_logit_is_not_undone(loss):
    model = MLPClassifier((4,), loss=loss, max_iter=5, random_state=0).fit(X, Y == 1)
    assert_allclose(model.predict_proba(X)[:, 1:], special.expit(model.mlp_.forward(X)))


@pytest.mark.parametrize("loss", ["(x + z)^2", "x^2", "(x - 100z)^2"])
def test_a_loss_that_cannot_tell_classes_apart_is_refused(loss):
    with pytest.raises(ValueError, match="cannot tell classes apart"):
        MLPClassifier(loss=loss).fit(X, Y)


def test_one_hot_rows_under_the_softmax_are_classes():
    model = MLPClassifier((8,), loss="softmax_cross_entropy", max_iter=20, random_state=0)
    by_number, by_column = clone(model).fit(X, Y), model.fit(X, np.eye(3)[Y])
    assert_allclose(by_column.predict_proba(X), by_number.predict_proba(X))
    assert_array_equal(by_column.predict(X), np.eye(3)[by_number.predict(X)])


@pytest.mark.parametrize("y", [Y, Y == 1], ids=["classes", "binary"])
def test_log_probabilities_do_not_underflow(y):
    model = MLPClassifier((), max_iter=1, random_state=0).fit(X, y)
    z = model.mlp_.forward(X * 1e4)
    logits = z if model.n_outputs_ > 1 else np.c_[0 * z, z]
    assert_allclose(model.predict_log_proba(X * 1e4), special.log_softmax(logits, 1), atol=1e-15)


def test_one_layer_can_be_assigned():
    model = MLPClassifier((8,), max_iter=5, random_state=0).fit(X, Y)
    saved, before = copy.deepcopy(model.coefs_), model.predict_proba(X)
    model.coefs_[-1] = np.zeros((8, 3))
    model.intercepts_[1:] = [np.log([1, 2, 5])]
    model.intercepts_[1] *= 2
    assert_allclose(model.predict_proba(X[:1]), np.array([[1, 4, 25]]) / 30)
    assert saved[1].any() and not np.allclose(before, model.predict_proba(X))
    with pytest.raises(ValueError, match=r"coefs_ must have the shapes \[\(4, 8\)\]"):
        model.coefs_[0] = np.zeros((8, 4))
    with pytest.raises(TypeError, match="are fixed"):
        model.coefs_.pop()


def test_what_lies_under_a_mask_is_not_read():
    masked, model = np.ma.masked_greater(X, 7.8), MLPRegressor(max_iter=1).fit(np.ma.masked_array(X), Y)
    for call in model.predict, model.mlp_.predict, lambda x: clone(model).fit(x, Y), lambda y: clone(model).fit(X, y):
        with pytest.raises(ValueError, match=r"is masked at \[131, 0\]"):
            call(masked)


@pytest.mark.parametrize(
    ("loss", "best"),
    [("squared_error", np.mean), ("poisson", np.mean), ("max(0.9(z - x), 0.1(x - z))", lambda y: np.quantile(y, 0.9))],
)
def test_a_regressor_finds_what_minimises_its_loss(loss, best):
    y = np.random.default_rng(0).exponential(size=400)
    model = MLPRegressor((), loss=loss, max_iter=500, tol=0, random_state=0).fit(np.zeros((400, 1)), y)
    assert_allclose(model.predict([[0]]), best(y), rtol=0.05)


@pytest.mark.parametrize(
    ("loss", "link"),
    [
        ("exp(x) - x z", "log"),
        ("x + z e^-x", np.exp),
        ("log(1 + e^x) - x z", "Logit"),
        ("softplus(x) - z log(softplus(x))", "softplus"),
        ("(2x + 1 - z)^2", "2x + 1"),
    ],
)
def test_a_link_gives_means_and_is_saved(loss, link, tmp_path):
    group = np.arange(400)[:, None] % 2
    y = np.random.default_rng(0).beta(1 + 3 * group[:, 0], 3)
    model = MLPRegressor((), loss=loss, link=link, max_iter=500, tol=0, random_state=0).fit(group, y)
    model.save(tmp_path / "model")
    for found in model, MLPRegressor.load(tmp_path / "model"), MLP.load(tmp_path / "model"):
        assert_allclose(found.predict([[0], [1]]).ravel(), [y[::2].mean(), y[1::2].mean()], rtol=0.03)


@pytest.mark.parametrize("link", ["inverse", "x + z", "huber"])
def test_a_bad_link_is_refused(link):
    with pytest.raises(ValueError, match="a link is"):
        MLPRegressor(link=link).fit(X, Y)


def test_class_weights_are_sample_weights():
    model = MLPClassifier((5,), max_iter=5, random_state=0)
    by_class = clone(model).set_params(class_weight={0: 3, 2: 0.5}).fit(X, Y)
    assert_allclose(by_class.predict_proba(X), model.fit(X, Y, np.array([3, 1, 0.5])[Y]).predict_proba(X))


def test_partial_fit_and_sparse_input_match_fit():
    model = MLPClassifier((5,), batch_size=32, max_iter=3, learning_rate_init=0.01, dropout=0.1, random_state=0)
    pieces = clone(model)
    for _ in range(3):
        pieces.partial_fit(sparse.csr_array(X), Y, classes=[0, 1, 2])
    assert_allclose(pieces.predict_proba(sparse.csc_matrix(X)), model.fit(X, Y).predict_proba(X))
    with pytest.raises(ValueError, match=r"classes \[3\], which are not in"):
        pieces.partial_fit(X, Y + 1)
    with pytest.raises(ValueError, match="cannot train on"):
        pieces.set_params(activation="tanh").partial_fit(X, Y)


def test_a_fit_that_diverges_leaves_no_model():
    model = MLPRegressor((5,), "identity", max_iter=20, random_state=0).fit(X, Y)
    with pytest.raises(DivergenceError, match="Lower the learning rate"):
        model.set_params(solver="sgd", learning_rate_init=10).fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "lbfgs"},
        {"alpha": -1},
        {"batch_size": 0},
        {"learning_rate": "invscaling"},
        {"learning_rate_init": 0},
        {"max_iter": 1.5},
        {"n_iter_no_change": 0},
        {"beta_2": 1},
        {"backend": "gpu"},
        {"validation_fraction": 1, "early_stopping": True},
    ],
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        MLPClassifier(**options).fit(X, Y)
