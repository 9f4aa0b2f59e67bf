"""Forward, backward and the training loop. Python runs these functions as they are, and Numba compiles them.

A batch has one row for each example. All the parameters lie in one flat vector, and so does their gradient.
"""

import numpy as np

from numeric.function import Kernel
from numeric.mlp.generated import bias_gradient, dense, input_gradient, weight_gradient
from numeric.mlp.rows import borrowed, gather, scale_rows, spread_row_sums, subtract_row_maxima, weighted_sum

Views = list[np.ndarray]
Widths = tuple[int, ...] | np.ndarray


def layers(sizes: Widths, flat: np.ndarray) -> tuple[Views, Views]:
    """The weights and the biases, as views of `flat`. It holds each matrix column by column, and then the biases."""
    weights, biases, start = [], [], 0
    for layer in range(len(sizes) - 1):
        inputs, outputs = sizes[layer], sizes[layer + 1]
        weights.append(flat[start : start + inputs * outputs].reshape((inputs, outputs)).T)
        start += inputs * outputs
    for outputs in sizes[1:]:
        biases.append(flat[start : start + outputs])
        start += outputs
    return weights, biases


def matrices(widths: Widths, rows: int, flat: np.ndarray) -> Views:
    """A matrix of each width, as views of `flat`."""
    views, start = [], 0
    for width in widths:
        views.append(flat[start : start + rows * width].reshape((rows, width)))
        start += rows * width
    return views


def forward(activate: Kernel, weights: Views, biases: Views, x: np.ndarray, z: Views, a: Views, keep: Views) -> None:
    """Fill in each layer's sums `z`, and each hidden layer's outputs `a`. `keep` holds dropout's factors, if any."""
    for layer in range(len(weights) - 1):
        dense(x, weights[layer], biases[layer], z[layer])
        x = a[layer]
        activate(z[layer], x)
        if keep:
            np.multiply(x, keep[layer], x)
    dense(x, weights[-1], biases[-1], z[-1])


def softmax_loss(
    term: Kernel, finish: Kernel, z: np.ndarray, targets: np.ndarray, losses: np.ndarray, delta: np.ndarray
) -> None:
    """The one loss that is not element-wise. Until they are filled in, its outputs hold the terms and their sums."""
    subtract_row_maxima(z)  # softmax is the same, and no term overflows
    term(z, delta)
    spread_row_sums(delta, losses)
    finish(z, targets, delta, losses)


def backward(
    chain: Kernel, weights: Views, x: np.ndarray, z: Views, a: Views, keep: Views, gradient: tuple[Views, Views]
) -> None:
    """From the loss's gradient by the last sums, in `a[-1]`. Each layer's delta takes the place of its outputs."""
    for layer in range(len(weights) - 1, -1, -1):
        delta, below = a[layer], a[layer - 1] if layer else x
        weight_gradient(below, delta, gradient[0][layer])
        bias_gradient(delta, gradient[1][layer])
        if layer:
            input_gradient(delta, weights[layer], below)
            chain(below, z[layer - 1])
            if keep:
                np.multiply(below, keep[layer - 1], below)


def run(
    activate: Kernel,
    chain: Kernel,
    loss: Kernel,
    update: Kernel,
    sizes: np.ndarray,
    parameters: np.ndarray,
    state: np.ndarray,
    work: np.ndarray,
    x: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    noise: np.ndarray,
    rates: np.ndarray,
) -> float:
    """One step at each of the `rates`, on equal batches of the rows of `x` in `order`; with no rates, the loss alone.

    `targets` and `shares` are in that order already. `shares` weigh the rows in their batch's loss, and the sum of
    those losses is returned. `state` has rows for the gradient, the L2 penalty and the optimizer's two moments.
    `noise` has dropout's factors, if any, for each step.
    """
    parameters, state, work = borrowed(parameters), borrowed(state), borrowed(work)
    x, order, targets, shares = borrowed(x), borrowed(order), borrowed(targets), borrowed(shares)
    steps = max(len(rates), 1)
    size, total = len(order) // steps, 0.0
    weights, biases = layers(sizes, parameters)
    count = len(parameters)
    slope, penalty, first, second = state[0][:count], state[1][:count], state[2][:count], state[3][:count]
    gradient = layers(sizes, slope)
    z, a = matrices(sizes[1:], size, work[0]), matrices(sizes[1:], size, work[1])
    batch, losses, keep = matrices(sizes[:1], size, work[2])[0], np.empty_like(z[-1]), a[:0]
    for step in range(steps):
        rows = slice(step * size, (step + 1) * size)
        share = shares[rows]
        gather(x, order[rows], batch)  # a batch at a time, so that it stays in the cache
        if len(noise):
            keep = matrices(sizes[1:-1], size, noise[step])
        forward(activate, weights, biases, batch, z, a, keep)
        loss(z[-1], targets[rows], losses, a[-1])
        total += weighted_sum(losses, share)
        if len(rates):
            scale_rows(a[-1], share)
            backward(chain, weights, batch, z, a, keep, gradient)
            update(parameters, slope, penalty, first, second, rates[step])
    return total
