"""Forward, backward and a step of training. NumPy runs these functions as they are, and the compiler records them.

A batch has one row for each example. All the parameters lie in one flat vector, and so does their gradient.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from numeric.blocks import Arrays, aligned_zeros
from numeric.mlp import generated
from numeric.mlp.generated import bias_gradient, dense, input_gradient, weight_gradient
from numeric.mlp.rows import Fused, gather

Views = list[np.ndarray]


class Kernels(NamedTuple):
    activate: Fused
    chain: Fused
    loss: Fused
    update: Fused


def _softmax_loss(z: Any, targets: Any) -> Any:
    z = z - z.max(-1)[..., None]  # softmax is the same, and no term overflows
    term = generated.softmax_term(z)
    return generated.softmax_loss(z, targets, term, term.sum(-1)[..., None])


def _weighed(slopes: Any, losses: Any, share: Any) -> Any:
    return slopes * share[..., None], losses.sum(-1) * share


softmax_loss = Fused(_softmax_loss, "slopes", "losses", along_rows=True)
_weigh = Fused(_weighed, "delta", "row_losses", along_rows=True)
_drop = Fused(lambda a, keep: a * keep, "a")


def layers(sizes: Sequence[int], flat: np.ndarray) -> tuple[Views, Views]:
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


def matrices(widths: Sequence[int], rows: int, dtype: np.dtype) -> Views:
    """One of each width."""
    return [aligned_zeros(1, rows * width, dtype)[0, : rows * width].reshape(rows, width) for width in widths]


def forward(activate: Fused, weights: Views, biases: Views, x: np.ndarray, z: Views, a: Views, keep: Arrays) -> None:
    """Fill in each layer's sums `z`, and each hidden layer's outputs `a`. `keep` holds dropout's factors, if any."""
    for layer in range(len(weights) - 1):
        dense(x, weights[layer], biases[layer], z[layer])
        x = a[layer]
        activate(z[layer], x)
        if keep:
            _drop(x, keep[layer])
    dense(x, weights[-1], biases[-1], z[-1])


def backward(
    chain: Fused, weights: Views, x: np.ndarray, z: Views, a: Views, keep: Arrays, gradient: tuple[Views, Views]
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
                _drop(below, keep[layer - 1])


class Step:
    """On batches of so many `rows`. `state` holds the gradient, the L2 penalty and the optimizer's two moments."""

    def __init__(self, kernels: Kernels, sizes: Sequence[int], parameters: np.ndarray, state: np.ndarray, rows: int):
        self.kernels, self.parameters, self.state = kernels, parameters, list(state[:, : len(parameters)])
        (self.weights, self.biases), self.gradient = layers(sizes, parameters), layers(sizes, state[0])
        self.batch, self.slopes, self.losses = matrices([sizes[0], sizes[-1], sizes[-1]], rows, parameters.dtype)
        self.z, self.a = (matrices(sizes[1:], rows, parameters.dtype) for _ in range(2))

    def __call__(
        self,
        x: np.ndarray,
        chosen: np.ndarray,
        targets: np.ndarray,
        shares: np.ndarray,
        row_losses: np.ndarray,
        rate: np.ndarray | None = None,
        *keep: np.ndarray,
    ) -> None:
        """On the `chosen` rows of `x`, which have these `shares` in the loss. With no `rate`, the losses alone."""
        (activate, chain, loss, update), z, a = self.kernels, self.z, self.a
        gather(x, chosen, self.batch)  # a batch at a time, so that it stays in the cache
        forward(activate, self.weights, self.biases, self.batch, z, a, keep)
        loss(z[-1], targets, self.slopes, self.losses)
        _weigh(self.slopes, self.losses, shares, a[-1], row_losses)
        if rate is not None:
            backward(chain, self.weights, self.batch, z, a, keep, self.gradient)
            update(self.parameters, *self.state, rate)
