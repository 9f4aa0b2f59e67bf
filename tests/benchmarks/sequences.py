"""Times the code for convolutions and recurrences beside hand-written NumPy, for the table in docs/sequences.md."""

import sys
import time
import timeit
import tracemalloc
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

import derive
import numeric

LINE = r"y_i = \sum_{k=0}^{K-1} w_k x_{i+k}; L = \sum_i g_i y_i"
PLANE = (
    r"Y_{{b,o,i,j}} = \sum_c \sum_{{m=0}}^{{M-1}} \sum_{{n=0}}^{{M-1}} K_{{o,c,m,n}} X_{{b,c,{0}i+m-1,{0}j+n-1}}; "
    r"L = \sum_{{b,o,i,j}} G_{{b,o,i,j}} Y_{{b,o,i,j}}"
)
POOL = r"Y_{{b,i,j}} = {0} X_{{b,2i+m,2j+n}}; L = \sum_{{b,i,j}} G_{{b,i,j}} Y_{{b,i,j}}"
RNN = r"h_0 = 0; h_t = \tanh(W h_{t-1} + U x_t); L = \frac{1}{2} \sum_{t=1}^T \|h_t - y_t\|^2"
BATCH = (
    r"H_{0,b,i} = 0; Z_{t,b,i} = \sum_j W_{i,j} H_{t-1,b,j} + \sum_k U_{i,k} X_{t,b,k}; H_{t,b,i} = \tanh(Z_{t,b,i}); "
    r"L = \frac{1}{2} \sum_{t=1}^T \sum_b \sum_i (H_{t,b,i} - Y_{t,b,i})^2"
)
LSTM = (
    r"h_0 = 0; c_0 = 0; i_t = \sigma(W_i x_t + U_i h_{t-1}); f_t = \sigma(W_f x_t + U_f h_{t-1}); "
    r"o_t = \sigma(W_o x_t + U_o h_{t-1}); g_t = \tanh(W_g x_t + U_g h_{t-1}); "
    r"c_t = f_t \odot c_{t-1} + i_t \odot g_t; h_t = o_t \odot \tanh(c_t); L = \frac{1}{2} \sum_{t=1}^T \|h_t - y_t\|^2"
)


def patches(X, size, stride):
    padded = np.pad(X, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


def convolution(stride, X, K, G):
    return np.vdot(G, np.einsum("bcijmn,ocmn->boij", patches(X, 3, stride), K, optimize=True))


def by_kernel(stride, X, K, G):
    return np.einsum("bcijmn,boij->ocmn", patches(X, 3, stride), G, optimize=True)


def by_input(stride, X, K, G):
    """col2im"""
    columns = np.tensordot(K, G, (0, 1)).transpose(1, 2, 3, 0, 4, 5)
    padded, (rows, width) = np.zeros((*X.shape[:2], X.shape[2] + 2, X.shape[3] + 2)), G.shape[2:]
    for m, n in np.ndindex(3, 3):
        padded[:, :, m : m + stride * rows : stride, n : n + stride * width : stride] += columns[m, n]
    return padded[:, :, 1:-1, 1:-1]


def max_pool(X, G):
    blocks = X.reshape(len(X), -1, 2, X.shape[2] // 2, 2)
    wins = blocks == blocks.max((2, 4), keepdims=True)
    return (wins * (G[:, :, None, :, None] / wins.sum((2, 4), keepdims=True))).reshape(X.shape)


def mean_pool(X, G):
    return np.repeat(np.repeat(G / 4, 2, 1), 2, 2)


def differences(x):
    steps, slope = 2 * np.diff(x), np.zeros_like(x)
    slope[1:] += steps
    slope[:-1] -= steps
    return slope


def returns(r, gamma):
    found, later, gamma = np.empty_like(r), 0.0, float(gamma)
    for t in reversed(range(len(r))):
        found[t] = later = r[t] + gamma * later
    return found


def rnn(W, U, x, y):
    inputs, h = x @ U.T, np.zeros((len(x) + 1, *y.shape[1:]))
    for t in range(len(x)):
        h[t + 1] = np.tanh(h[t] @ W.T + inputs[t])
    deltas, later = np.empty_like(y), 0
    for t in reversed(range(len(x))):
        deltas[t] = (h[t + 1] - y[t] + later) * (1 - h[t + 1] ** 2)
        later = deltas[t] @ W
    return deltas.reshape(-1, len(W)).T @ h[:-1].reshape(-1, len(W))


def lstm(U_f, U_i, U_o, U_g, W_f, W_i, W_o, W_g, x, y):
    inputs = [x @ W.T for W in (W_f, W_i, W_o, W_g)]
    f, i, o, g = (np.empty_like(y) for _ in range(4))
    h, c = (np.zeros((len(x) + 1, y.shape[1])) for _ in range(2))
    for t in range(len(x)):
        f[t], i[t] = expit(inputs[0][t] + U_f @ h[t]), expit(inputs[1][t] + U_i @ h[t])
        o[t], g[t] = expit(inputs[2][t] + U_o @ h[t]), np.tanh(inputs[3][t] + U_g @ h[t])
        c[t + 1] = f[t] * c[t] + i[t] * g[t]
        h[t + 1] = o[t] * np.tanh(c[t + 1])
    forget, dh, dc = np.empty_like(y), 0, 0
    for t in reversed(range(len(x))):
        dh, squashed = dh + h[t + 1] - y[t], np.tanh(c[t + 1])
        dc = dc + dh * o[t] * (1 - squashed**2)
        forget[t] = dc * c[t] * f[t] * (1 - f[t])
        dh = (
            forget[t] @ U_f
            + (dc * g[t] * i[t] * (1 - i[t])) @ U_i
            + (dh * squashed * o[t] * (1 - o[t])) @ U_o
            + (dc * i[t] * (1 - g[t] ** 2)) @ U_g
        )
        dc = dc * f[t]
    return forget.T @ h[:-1]


def planes(stride):
    source, side = PLANE.format(stride if stride > 1 else ""), 32 // stride
    shapes = {"X": (16, 16, 32, 32), "K": (32, 16, 3, 3), "G": (16, 32, side, side)}
    for job, wrt, by_hand in (
        ("loss", None, convolution),
        ("by the kernel", "K", by_kernel),
        ("by the input", "X", by_input),
    ):
        yield f"2-D convolution, stride {stride}, {job}", (source, wrt, shapes, partial(by_hand, stride))


SIGNAL, POOLED = {"w": 64, "x": 200_063, "g": 200_000}, {"X": (256, 64, 64), "G": (256, 32, 32)}
GATES = {f"{stem}_{gate}": (128, 128) for stem in "UW" for gate in "fiog"}
# job: (formula, what to differentiate by, shapes, the same by hand)
JOBS = {
    "1-D convolution, by the kernel": (LINE, "w", SIGNAL, lambda w, x, g: np.correlate(x, g)),
    "1-D convolution, by the input": (LINE, "x", SIGNAL, lambda w, x, g: np.convolve(g, w)),
    **dict(planes(1)),
    **dict(planes(2)),
    "Max pooling, by the input": (POOL.format(r"\max_{m=0}^{1} \max_{n=0}^{1}"), "X", POOLED, max_pool),
    "Mean pooling, by the input": (POOL.format(r"\frac{1}{4} \sum_{m=0}^{1} \sum_{n=0}^{1}"), "X", POOLED, mean_pool),
    "Squared differences, by the input": (r"\sum_i (x_{i+1} - x_i)^2", "x", {"x": 10**6}, differences),
    "Discounted returns": (r"G_{T+1} = 0; G_t = r_t + \gamma G_{t+1}", None, {"r": 50_000, "gamma": ()}, returns),
    "RNN, by W": (RNN, "W", {"W": (128, 128), "U": (128, 64), "x": (1000, 64), "y": (1000, 128)}, rnn),
    "RNN on a batch, by W": (
        BATCH,
        "W",
        {"W": (128, 128), "U": (128, 64), "X": (100, 32, 64), "Y": (100, 32, 128)},
        rnn,
    ),
    "LSTM, by one gate's weights": (LSTM, "U_f", {**GATES, "x": (500, 128), "y": (500, 128)}, lstm),
}


def least(actions):
    """In turns, so that a busy machine slows them alike."""
    rounds = [[timeit.timeit(action, number=1, timer=time.process_time) for action in actions] for _ in range(15)]
    return np.min(rounds, 0) * 1e3


def peak(action):
    tracemalloc.start()
    action()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most / 1e6


def row(source, wrt, shapes, by_hand):
    assume = "X: B x C x H x W" if "K" in shapes else None
    question = derive.diff(source, wrt, assume=assume) if wrt else derive.parse(source, assume)
    arrays = [np.random.default_rng(0).normal(size=shape) / 20 for shape in shapes.values()]
    actions = partial(numeric.lambdify(list(shapes), question), *arrays), partial(by_hand, *arrays)
    np.testing.assert_allclose(*(action() for action in actions), atol=1e-9)
    return [f"{ours:.3g} against {theirs:.3g}" for ours, theirs in (least(actions), map(peak, actions))]


if __name__ == "__main__":
    print("| Job | ms, against hand-written | MB, against hand-written |\n| --- | --- | --- |")
    for job, case in JOBS.items():
        if all(word in job for word in sys.argv[1:]):
            print(f"| {' | '.join([job, *row(*case)])} |", flush=True)
