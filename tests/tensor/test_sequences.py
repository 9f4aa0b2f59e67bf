"""Computed indices and recurrences, held against PyTorch's own layers and its autograd."""

import runpy

import numpy as np
import pytest
import sympy as sp

import derive
import numeric
from derive.cli import main

torch = pytest.importorskip("torch")
F = torch.nn.functional

LOSS = r"; L = \sum_i g_i y_i"
ERRORS = r"; L = \frac{1}{2} \sum_{t=1}^T \|h_t - y_t\|^2"
IMAGES = (
    r"Y_{o,i,j} = \sum_c \sum_{m=0}^{M-1} \sum_{n=0}^{M-1} K_{o,c,m,n} X_{c,2i+m-1,2j+n-1}; "
    r"L = \sum_{o,i,j} G_{o,i,j} Y_{o,i,j}"
)
RNN = r"h_t = \tanh(W h_{t-1} + U x_t)" + ERRORS
LSTM = (
    r"h_0 = 0; c_0 = 0; i_t = \sigma(A x_t + W h_{t-1}); f_t = \sigma(B x_t + W h_{t-1}); "
    r"g_t = \tanh(A x_t - W h_{t-1}); o_t = \sigma(B x_t - W h_{t-1}); "
    r"c_t = f_t \odot c_{t-1} + i_t \odot g_t; h_t = o_t \odot \tanh(c_t)" + ERRORS
)


def conv(x, w, **options):
    return F.conv1d(x[None], w[None, None], **options)[0]


def rnn(W, U, x, y, h_0):
    weights = {"weight_ih_l0": U, "weight_hh_l0": W}
    h, _ = torch.func.functional_call(torch.nn.RNN(2, 3, bias=False), weights, (x, h_0[None]))
    return ((h - y) ** 2).sum() / 2


def lstm(W, A, B, x, y):
    weights = {"weight_ih_l0": torch.cat([A, B, A, B]), "weight_hh_l0": torch.cat([W, W, -W, -W])}
    h, _ = torch.func.functional_call(torch.nn.LSTM(2, 3, bias=False), weights, (x,))
    return ((h - y) ** 2).sum() / 2


def returns(gamma, r):
    return torch.stack([r[t:] @ gamma ** torch.arange(len(r) - t) for t in range(len(r))])


def averages(a, x):
    found = [x[0]]
    for value in x[1:]:
        found.append(a * value + (1 - a) * found[-1])
    return torch.stack(found)


def second_order(a, x):
    found = [0, 0]
    for value in x:
        found.append(a * found[-1] - found[-2] / 2 + value)
    return found[-1]


# name: (formula, assumptions, the shape of each input, what to differentiate by, the same in PyTorch)
CASES = {
    "pick": (
        r"L = -\log \frac{e^{q^T k_0}}{\sum_{i=0}^K e^{q^T k_i}}",
        None,
        {"q": 3, "k": (5, 3)},
        "k",
        lambda q, k: -torch.log_softmax(k @ q, 0)[0],
    ),
    "index as a number": (
        r"L = \sum_{t=0}^T \gamma^t r_t + \sum_{t=1}^T t r_t^2",
        None,
        {"gamma": (), "r": 5},
        "gamma r",
        lambda gamma, r: returns(gamma, r)[0] + (torch.arange(5) * r**2).sum(),
    ),
    "differences": (r"L = \sum_i (x_{i+1} - 2x_i + x_{i-1})^2", None, {"x": 6}, "x", lambda x: (x.diff(2) ** 2).sum()),
    "padding": (
        r"y_i = \sum_{k=-1}^{1} w_k x_{i+k}" + LOSS,
        "x: n",
        {"w": 3, "x": 6, "g": 6},
        "w x",
        lambda w, x, g: g @ conv(x, w, padding=1),
    ),
    "stride and dilation": (
        r"y_i = \sum_{k=0}^{K-1} w_k x_{3i+2k}" + LOSS,
        None,
        {"w": 3, "x": 13, "g": 3},
        "x",
        lambda w, x, g: g @ conv(x, w, stride=3, dilation=2),
    ),
    "images": (
        IMAGES,
        "X: C x H x W",
        {"K": (4, 2, 3, 3), "X": (2, 6, 7), "G": (4, 3, 4)},
        "K X",
        lambda K, X, G: (G * F.conv2d(X, K, stride=2, padding=1)).sum(),
    ),
    "max pooling": (
        r"y_i = \max_{0 \le k < 3} x_{2i+k}" + LOSS,
        None,
        {"x": 8, "g": 3},
        "x",
        lambda x, g: g @ F.max_pool1d(x[None], 3, 2)[0],
    ),
    "moving mean": (
        r"y_i = \frac{1}{3} \sum_{j=i-1}^{i+1} x_j" + LOSS,
        None,
        {"x": 6, "g": 4},
        "x",
        lambda x, g: g @ F.avg_pool1d(x[None], 3, 1)[0],
    ),
    "rnn": (
        RNN,
        "W: m x m, U: m x n, x_t: n, y_t: m",
        {"W": (3, 3), "U": (3, 2), "x": (5, 2), "y": (5, 3), "h_0": 3},
        "W h_0",
        rnn,
    ),
    "lstm": (LSTM, "A, B: m x n", {"W": (3, 3), "A": (3, 2), "B": (3, 2), "x": (5, 2), "y": (5, 3)}, "W", lstm),
    "backward": (
        r"G_T = r_T; G_t = r_t + \gamma G_{t+1}; L = \sum_{t=0}^T G_t^2",
        None,
        {"gamma": (), "r": 5},
        "r",
        lambda gamma, r: (returns(gamma, r) ** 2).sum(),
    ),
    "first step given": (
        r"s_1 = x_1; s_t = a x_t + (1 - a) s_{t-1}; L = \sum_t s_t^2",
        None,
        {"a": (), "x": 5},
        "a",
        lambda a, x: (averages(a, x) ** 2).sum(),
    ),
    "two steps back": (
        r"y_0 = 0; y_{-1} = 0; y_{t+1} = a y_t - y_{t-1}/2 + x_t; L = y_T",
        None,
        {"a": (), "x": 5},
        "a",
        second_order,
    ),
}


def drawn(shapes):
    rng = np.random.default_rng(0)
    return {name: np.asarray(rng.normal(size=shape)) for name, shape in shapes.items()}


def by_autograd(function, arrays):
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays.values()]
    value = function(*tensors)
    return value.item(), dict(zip(arrays, (slope.numpy() for slope in torch.autograd.grad(value, tensors))))


@pytest.mark.parametrize("name", CASES)
def test_the_gradient_is_proved_and_its_code_agrees_with_autograd(name):
    source, assume, shapes, variables, function = CASES[name]
    arrays, formula = drawn(shapes), derive.parse(source, assume)
    value, slopes = by_autograd(function, arrays)
    np.testing.assert_allclose(numeric.lambdify(list(arrays), formula)(*arrays.values()), value)
    for variable in variables.split():
        found = derive.diff(formula, variable)
        assert {step.verdict for chain in (*found.lemmas, found) for step in chain.steps} == {"proved"}
        np.testing.assert_allclose(numeric.lambdify(list(arrays), found)(*arrays.values()), slopes[variable])


@pytest.mark.parametrize("target", ["numpy", "torch", "jax"])
def test_an_export_has_windows_and_a_loop_and_takes_a_batch(target, tmp_path):
    source = r"u_t = \sum_{k=0}^{2} w_k x_{2t+k}; h_{-1} = 0; h_t = a h_{t-1} + u_t^2; L = \sum_t h_t^2"

    def function(x, w, a):
        squares = F.conv1d(x[:, None], w[None, None], stride=2)[:, 0] ** 2
        return sum((returns(a, row.flip(0)) ** 2).sum() for row in squares)

    assert main(["code", source, "--target", target, "-o", str(tmp_path / "layer.py")]) == 0
    arrays, module = drawn({"x": (2, 8), "w": 3, "a": ()}), runpy.run_path(str(tmp_path / "layer.py"))
    if target == "numpy":
        found = module["L_grad"](*arrays.values())
    elif target == "torch":
        found = by_autograd(lambda *tensors: module["L"](*tensors).sum(), arrays)[1].values()
    else:
        jax = pytest.importorskip("jax")
        found = jax.jit(jax.grad(lambda *inputs: module["L"](*inputs).sum(), (0, 1, 2)))(*arrays.values())
    for slope, true in zip(found, by_autograd(function, arrays)[1].values(), strict=True):
        np.testing.assert_allclose(slope, true, rtol=1e-4)


def test_a_stride_and_a_padding_may_be_arguments():
    found = derive.diff(r"y_i = \sum_{k=0}^{K-1} w_k x_{si+k-p}" + LOSS, "x")
    slope, arrays = numeric.lambdify("w x g s p", found), drawn({"w": 3, "x": 8, "g": 4})
    _, true = by_autograd(lambda w, x, g: g @ conv(x, w, stride=3, padding=2), arrays)
    np.testing.assert_allclose(slope(*arrays.values(), 3, 2), true["x"])
    with pytest.raises(ValueError, match="an axis of g has length 4"):
        slope(*arrays.values(), 1, 2)
    with pytest.raises(ValueError, match="s is part of an index"):
        slope(*arrays.values(), 1.5, 2)


def test_an_upstream_gradient_arrives_at_every_step():
    found = derive.diff(r"h_0 = 0; h_t = W h_{t-1} + x_t", "x", assume="W: n x n, x_t: n", upstream="G")
    W, x, G = drawn({"W": (2, 2), "x": (3, 2), "G": (3, 2)}).values()
    true = [G[0] + G[1] @ W + G[2] @ W @ W, G[1] + G[2] @ W, G[2]]
    np.testing.assert_allclose(numeric.lambdify("W x G", found)(W, x, G), true)


def test_the_last_lines_are_those_of_a_book():
    def last(source, variable):
        return derive.diff(source, variable).data()["result"]["text"]

    assert last(r"y_i = \sum_{k=0}^{K-1} w_k x_{i+k}" + LOSS, "w_k") == "∑ᵢ gᵢ·x_{i+k}"
    assert last(r"y_i = \sum_{k=0}^{K-1} w_k x_{i+k}" + LOSS, "x_j") == "∑ᵢ gᵢ·w_{j−i}·[0 ≤ j − i < K]"
    through_time = derive.diff(RNN, "W")
    assert through_time.data()["result"]["text"] == "∑_{t=1}^{T} δₜ·h_{t−1}ᵀ"
    assert "δ_{T+1} = 0" in through_time.text()


def test_the_result_in_sympy_has_the_range_of_each_term():
    result = derive.diff(r"\sum_{i=1}^{n-1} (x_{i+1} - x_i)^2", "x_j").result
    x, j, n = sp.IndexedBase("x", real=True), sp.Symbol("j", integer=True), sp.Symbol("n", real=True)
    total = sum((x[i + 1] - x[i]) ** 2 for i in (1, 2))
    assert all(sp.expand(result.subs({j: place, n: 3}) - total.diff(x[place])) == 0 for place in (1, 2, 3))


@pytest.mark.parametrize(
    ("source", "assume", "words"),
    [
        (r"\sum_t \gamma^t x_t", None, "may count from 0 or from 1"),
        (r"\sum_{i=1}^n (x_{i+1} - x_i)^2", "x: n", "beyond the ends of x"),
        (r"y_i = \max_{k=0}^{2} x_{i+k-1}" + LOSS, "x: n", "beyond the ends of x"),
        (r"y_i = \sum_k w_k x_{i+k-1}" + LOSS, "x: n", "padded only if"),
        (r"\sum_i \sum_j x_{i \cdot j}", None, "whole coefficients"),
        (r"D_{i,j} = D_{i-1,j} D_{i,j-1} + x_{i,j}; L = \sum_{i,j} D_{i,j}", None, "one way along one index"),
        (r"u_t = x h_t; h_{t+1} = \tanh(u_t); L = \sum_{t=1}^T h_t", None, "a step ahead"),
        (r"h_0 = 1; u_t = x h_t; h_t = \tanh(u_{t-1}); L = \sum_{t=1}^T h_t", None, "never looks back"),
        (r"h_0 = 0; h_t = x h_{t-1} + u_t", None, "not all its steps"),
    ],
)
def test_what_is_in_doubt_is_refused(source, assume, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.diff(source, "x", assume=assume)
