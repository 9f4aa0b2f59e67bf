"""Generated functions of tensors where a printed line fails: at zeros, at equal points, and far from 0."""

import tracemalloc

import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist

import derive
import numeric

pytestmark = pytest.mark.filterwarnings("error")

SQUARES = r"D_{i,j} = \sum_k (X_{i,k} - Y_{j,k})^2"
RANDOM = np.random.default_rng(0)
POINTS, WEIGHTS = RANDOM.normal(size=(40, 3)), RANDOM.normal(size=(40, 40))


def gradient(source, names, assume=None):
    return numeric.lambdify(names, derive.diff(source, names.split()[0], assume=assume))


@pytest.mark.parametrize(("dtype", "offset"), [(float, 0), (float, 1e9), (np.float32, 0), (np.float32, 300)])
def test_distances_keep_their_digits(dtype, offset):
    x = (POINTS + offset).astype(dtype)
    found = numeric.lambdify("X Y", SQUARES)(x, x)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, cdist(x, x, "sqeuclidean"), rtol=np.finfo(dtype).eps ** 0.6)


def test_distances_far_from_zero_are_still_matrix_products_and_whole_numbers_stay_whole():
    x, distances = np.round(100 * POINTS) + 1e12, numeric.lambdify("X Y", SQUARES)
    distances.kernel.__globals__["_sum_in_blocks"] = None  # the slow way
    np.testing.assert_array_equal(distances(x, x[5:]), cdist(x, x[5:], "sqeuclidean"))
    assert distances(x, x[:0]).shape == (40, 0)


def test_distances_beside_an_outlier():
    x = np.vstack([POINTS, [[1e160, 0, 0], [1e160, 1, 0], [np.nan, 0, 0]]])
    np.testing.assert_allclose(numeric.lambdify("X Y", SQUARES)(x, x), cdist(x, x, "sqeuclidean"))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_gradient_of_distances_between_equal_points(offset):
    x = np.vstack([POINTS[:-1], POINTS[:1]]) + offset
    apart, lengths = x[:, None] - x, cdist(x, x)
    pulls = np.divide(WEIGHTS + WEIGHTS.T, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    found = gradient(r"\sum_{i,j} G_{i,j} \sqrt{\sum_k (X_{i,k} - X_{j,k})^2}", "X G")(x, WEIGHTS)
    np.testing.assert_allclose(found, np.einsum("ij,ijk->ik", pulls, apart), rtol=1e-9)


@pytest.mark.parametrize(("source", "metric"), [(SQUARES, "sqeuclidean"), (r"\sum_k |X_{i,k} - Y_{j,k}|", "cityblock")])
def test_the_terms_of_all_pairs_are_never_held_at_once(source, metric):
    distances, x = numeric.lambdify("X Y", source), RANDOM.normal(1e6, size=(200, 100))
    tracemalloc.start()
    found, (_, peak) = distances(x, x), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(x) * x.nbytes / 8
    np.testing.assert_allclose(found, cdist(x, x, metric))


@pytest.mark.parametrize(
    ("source", "names", "assume", "at", "want"),
    [
        (r"\prod_i (1 - x_i)", "x", None, [[3, 1, -2]], [0, 6, 0]),
        (r"\prod_i x_i^2", "x", None, [[0, 2]], [0, 0]),
        (r"P = \prod_i x_i; (P - 1)^2", "x", None, [[0, 5, 0.5]], [-5, 0, 0]),
        (r"\sum_i \prod_{j \ne i} x_j", "x", None, [[0, 0, 7]], [7, 7, 0]),
        (r"P = \prod_i x_i; \log P", "x", None, [[1e-200, 1e-200]], [1e200, 1e200]),
        (r"\|x - b\| + \|x\|^3", "x b", None, [[0, 0], [0, 0]], [0, 0]),
        (r"\frac{x^T b}{\|x\| \|b\| + 0.5}", "x b", None, [[0, 0], [1, 2]], [2, 4]),
        (r"\sum_i \sqrt{p_i q_i}", "p q", None, [[1, 0.5, 0], [1, 0, 0]], [0.5, 0, 0]),
        (r"\|x\|_3", "x", None, [[0, 0]], [0, 0]),
        (r"\sqrt{x^T A x}", "x A", None, [[0, 0], np.eye(2)], [0, 0]),
        (r"\sum_g \sqrt{\sum_k W_{g,k}^2}", "W", None, [[[0, 0], [3, 4]]], [[0, 0], [0.6, 0.8]]),
        (r"\sqrt{\sum_i x_i}", "x", None, [[0, 0]], [np.inf, np.inf]),
        (r"\log \|x\|", "x", None, [[0, 0]], [np.nan, np.nan]),
        (r"\det A", "A", "A: n x n", [[[1, 2, 3], [4, 5, 6], [7, 8, 9]]], [[-3, 6, -3], [6, -12, 6], [-3, 6, -3]]),
        (r"d = \det(A B); (d - 1)^2", "A B", "A, B: n x n", [[[1, 0], [0, 0]], np.eye(2)], [[0, 0], [0, -2]]),
        (r"-\sum_i (t_i \log y_i + (1 - t_i) \log(1 - y_i))", "y t", None, [[1, 0, 0.5], [1, 0, 1]], [-1, 1, -2]),
        (r"-\sum_{n,k} r_{n,k} \log p_k", "p r", None, [[1, 0], [[1, 0], [1, 0]]], [-2, 0]),
        (r"\prod_i p_i^{t_i} (1 - p_i)^{1 - t_i}", "p t", None, [[0, 0.5, 1], [0, 1, 1]], [-0.5, 1, 0.5]),
        (r"\log \prod_i p_i^{t_i}", "p t", None, [[0, 0.5], [0, 1]], [0, 2]),
        (r"\sum_i p_i^{t_i}", "t p", None, [[1, 1], [0, np.e]], [0, np.e]),
        (r"\|x\|_p", "p x", None, [3, [0, 0]], 0),
        (r"-\log p_y + \sum_k p_k", "p y", None, [[0, 1], 1], [1, 0]),
    ],
)
def test_gradients_where_the_line_divides_by_zero(source, names, assume, at, want):
    np.testing.assert_allclose(gradient(source, names, assume)(*at), want, atol=1e-12)


def test_a_weight_of_zero_switches_its_logarithm_off():
    binary = numeric.lambdify("y t", r"-\sum_i (t_i \log y_i + (1 - t_i) \log(1 - y_i))")
    assert (binary([1, 0], [1, 0]), binary([0, 0], [1, 0])) == (0, np.inf)
    pairs = numeric.lambdify("p q", r"H_{i,j} = -\sum_k p_{i,k} \log q_{j,k}")
    assert pairs(np.eye(2), np.eye(2)).tolist() == [[0, np.inf], [np.inf, 0]]


def test_the_logarithm_of_a_product_needs_no_positive_factors():
    total = numeric.lambdify("x", r"\log \prod_i x_i")
    assert total([-1e-200, -1e-200]) == pytest.approx(-400 * np.log(10)) and np.isnan(total([-1, 2]))


def test_a_label_ignores_the_other_entries():
    assert numeric.lambdify("z y", r"\log \sum_k e^{z_k} - z_y")([-np.inf, 3], 1) == 0


def test_only_a_singular_matrix_has_no_inverse():
    inverse = numeric.lambdify("A", "A^{-1}", assume="A: n x n")
    assert np.isnan(inverse(np.ones((2, 2)))).all() and np.isnan(inverse(np.arange(1, 10).reshape(3, 3) / 10)).all()
    np.testing.assert_allclose(inverse(np.diag([1e-30, 1e30])), np.diag([1e30, 1e-30]))


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        (
            r"\log \sum_i e^{v_i + 2 \log \sum_j e^{S_{i,j}}}",
            lambda S, v: special.logsumexp(v + 2 * special.logsumexp(S, 1)),
        ),
        (r"\log \sum_i e^{v_i} \sum_j e^{S_{i,j}}", lambda S, v: special.logsumexp(v[:, None] + S)),
        (
            r"\log \sum_i e^{v_i \sum_j S_{i,j} e^{S_{i,j}} / \sum_k e^{S_{i,k}}}",
            lambda S, v: special.logsumexp(v * (S * special.softmax(S, 1)).sum(1)),
        ),
        (r"\log \sum_{i,j} e^{S_{i,j} + 900 v_i - S_{i,j}}", lambda S, v: special.logsumexp(900 * v) + np.log(3)),
        (
            r"\sum_{i,j} \log \frac{e^{900 v_j}}{e^{900 v_j} + 2 \sum_k e^{S_{i,k}}}",
            lambda S, v: special.log_expit(900 * v - special.logsumexp(S, 1, b=2)[:, None]).sum(),
        ),
        (r"Z_i = \sum_j e^{S_{i,j}}; \sum_i v_i \log Z_i", lambda S, v: v @ special.logsumexp(S, 1)),
        (
            r"u_{i,j} = e^{S_{i,j}}; \sum_{i,j} v_i S_{i,j} u_{i,j} / \sum_k u_{i,k}",
            lambda S, v: v @ (S * special.softmax(S, 1)).sum(1),
        ),
        (
            r"\log(1 + \sum_i e^{v_i} \sum_{k,j} e^{S_{k,j}})",
            lambda S, v: np.logaddexp(0, special.logsumexp(v) + special.logsumexp(S)),
        ),
    ],
)
def test_nested_sums_of_exponentials(source, reference):
    S, v, step = np.array([[900, 901, -5], [899.0, 0, 900]]), np.array([1, 1.002]), 1e-5 * POINTS[:2]
    value, slope = numeric.lambdify("S v", [source, derive.diff(source, "S")])(S, v)
    assert value == pytest.approx(reference(S, v))
    assert (slope * step).sum() == pytest.approx((reference(S + step, v) - reference(S - step, v)) / 2, rel=1e-5)


@pytest.mark.parametrize("source", [r"\sum_i softplus(a_i)", r"-\sum_i \log \sigma(b_i c_i - d_i - a_i)"])
def test_an_elementwise_part_is_stable_with_any_number_of_inputs(source):
    assert numeric.lambdify("a b c d", source)([2000], [1], [1], [1]) == 2000


@pytest.mark.parametrize("logits", [[900, -900, -800], [-900, 900, 899], [-900, -900, -901]])
def test_a_margin_on_the_right_class(logits):
    source = r"-\log \frac{e^{s_y - m}}{e^{s_y - m} + \sum_{j \ne y} e^{s_j}}"
    value, slope = numeric.lambdify("s y m", [source, derive.diff(source, "s")])(logits, 0, 0.5)
    logs = special.log_softmax(np.subtract(logits, [0.5, 0, 0]))
    np.testing.assert_allclose([value, *slope], [-logs[0], *(np.exp(logs) - [1, 0, 0])], atol=1e-12)


def test_the_second_derivative_of_a_determinant_is_right_or_an_error():
    hessian = numeric.lambdify("A", derive.diff(r"\det A", "A", 2, assume="A: n x n"))
    np.testing.assert_allclose(hessian([[1, 2], [2, 3]]).reshape(4, 4), np.fliplr(np.diag([1, -1, -1, 1])), atol=1e-12)
    with pytest.raises(np.linalg.LinAlgError):
        hessian([[1, 2], [2, 4]])


def test_a_term_with_no_weight_does_not_set_the_peak():
    source = r"-\log \frac{\sum_j w_j e^{s_j}}{\sum_j e^{s_j}}"
    value, slope = numeric.lambdify("s w", [source, derive.diff(source, "s")])([1000, 0], [0, 1])
    assert (value, slope.tolist()) == (1000, [1, -1])


def test_results_that_each_call_a_special_function_stay_apart():
    source, x = r"\sum_i \operatorname{loggamma}(x_i)", np.array([0.3, 4])
    value, slope = numeric.lambdify("x", [source, derive.diff(source, "x")])(x)
    np.testing.assert_allclose([value, *slope], [special.gammaln(x).sum(), *special.digamma(x)])


@pytest.mark.parametrize(
    ("source", "names", "assume"),
    [
        ("tr(X A)", "X A", "X, A: n x n"),
        ("y = A^T x", "x A", "A: n x n, x: n"),
        (r"z = W x; \|\tanh(z)\|^2", "W x", "W: n x n, x: n"),
        (r"\sum_i \sum_j x^{(i)}_j A_{j,i}", "x A", None),
    ],
)
def test_the_matrix_form_is_the_same_function(source, names, assume):
    found = derive.diff(source, names[0], assume=assume)
    arrays = [
        WEIGHTS[0, :3] if name == "x" and assume else WEIGHTS[k : k + 3, :3] for k, name in enumerate(names.split())
    ]
    for derivation in found, *found.lemmas:
        if derivation.matrix:
            assert str(derivation.matrix.result) == str(derivation.result)
            want, *others = numeric.lambdify(names, [derivation, derivation.matrix, derivation.matrix.answer])(*arrays)
            np.testing.assert_array_equal(others, [want, want])
    assert found.matrix


def test_a_lemma_has_the_axes_of_its_left_side():
    lemmas = derive.diff(r"z_j = \sum_i W_{j,i} \tanh x_i; L = \sum_j \sin z_j", "x").lemmas
    jacobian = next(lemma for lemma in lemmas if lemma.data()["left"]["text"].startswith("∂z"))
    np.testing.assert_array_equal(numeric.lambdify("W x", jacobian)(POINTS, 0 * POINTS[0]), POINTS)


def test_pandas_labels_are_matched_and_kept():
    pandas = pytest.importorskip("pandas")
    x, W = pandas.Series({"a": 0.75, "b": 0.25}), pandas.DataFrame({"b": [1, 0], "a": [0, 2]}, index=["u", "v"])
    assert numeric.lambdify("W x", r"y_i = \sum_j W_{i,j} x_j")(W, x).to_dict() == {"u": 0.25, "v": 1.5}
    assert numeric.kl_divergence(x, x[::-1]) == 0 and numeric.softmax(W).columns.tolist() == ["b", "a"]


def test_a_masked_entry_is_refused():
    with pytest.raises(ValueError, match="masked"):
        numeric.softmax(np.ma.array([1, -999], mask=[0, 1]))
