"""A network's parameters, and what it makes of a batch."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from numeric.blocks import aligned_zeros
from numeric.mlp import data, passes
from numeric.mlp.backends import scanner
from numeric.mlp.checks import all_finite, check_choice, check_counts, finite_array
from numeric.mlp.equations import SOFTMAX, Equations
from numeric.mlp.layers import layers_property

ROWS_BYTES = 1 << 22  # of rows in flight, however many there are


class Network:
    """Layers z = W a + b, with the activation between them. The loss takes the last z as it is."""

    # Views of `parameters`. A layer's matrix has a row for each of its nodes.
    weights = layers_property("weights", lambda self: passes.layers(self.sizes, self.parameters)[0])
    biases = layers_property("biases", lambda self: passes.layers(self.sizes, self.parameters)[1])

    def __init__(self, sizes: Sequence[int], activation: Any, loss: Any, link: Any, dtype: Any, seed: Any) -> None:
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise ValueError(f"sizes lists the inputs, any hidden layers and the outputs, as (4, 8, 3), not {sizes!r}")
        check_counts(**{f"sizes[{layer}]": size for layer, size in enumerate(sizes)})
        check_choice(("float32", "float64"), dtype=np.dtype(dtype).name)
        self.sizes, self.dtype = tuple(map(int, sizes)), np.dtype(np.dtype(dtype).name)
        self.equations = Equations.read(activation, loss, link)
        if self.equations.loss == SOFTMAX and self.sizes[-1] == 1:
            raise ValueError("the softmax of one output is always 1; use the loss sigmoid_cross_entropy")
        self.random = np.random.default_rng(seed)
        count = parameter_count(self.sizes)
        vars(self)["parameters"] = aligned_zeros(1, count, self.dtype)[0, :count]
        for layer, weights in enumerate(self.weights, 1):  # Glorot's rule, with the activation's own gain
            gain = self.equations.activation_function.gain if layer < len(sizes) - 1 else 1
            bound = (6 / sum(weights.shape)) ** 0.5 * gain
            weights.T[...] = self.random.uniform(-bound, bound, weights.T.shape)

    def __repr__(self) -> str:
        activation, loss = self.activation, self.equations.loss
        link = f", link={self.equations.link!r}" if self.equations.link else ""
        return f"{type(self).__name__}({self.sizes}, {activation=}, {loss=}{link}, dtype={self.dtype.name!r})"

    @property
    def activation(self) -> str:
        """It is fixed, since the first weights were scaled for it."""
        return self.equations.activation

    @property
    def parameters(self) -> np.ndarray:
        """Every weight and bias, in one flat array."""
        return vars(self)["parameters"]

    @parameters.setter
    def parameters(self, values: Any) -> None:
        if (array := finite_array("parameters", values, self.dtype)).shape != self.parameters.shape:
            raise ValueError(f"parameters must have the shape {self.parameters.shape}, not {array.shape}")
        self.parameters[...] = array

    def forward(self, x: Any, then: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        """The last layer's sums for each row of `x`. `then` is applied to them, a block of rows at a time."""
        x = data.inputs(x, self.sizes[0])
        count, most = x.shape[0], self.rows_at_once()
        weights, biases = passes.layers(self.sizes, self.parameters)
        activation = self.equations.activation_function
        work = [[np.empty((min(count, most), size), self.dtype) for size in self.sizes[1:]] for _ in range(2)]
        watched = -1 if activation.passes_on_nan else 0  # the first layer whose sums are checked
        for start in range(0, max(count, 1), most):
            block = x[start : start + most]
            block = finite_array("x", block.toarray() if data.is_sparse(x) else block, self.dtype, start)
            z, a = ([matrix[: len(block)] for matrix in matrices] for matrices in work)
            with np.errstate(all="ignore"):
                step = partial(passes.forward, activation.kernel, weights, biases, z=z, a=a, keep=[])
                scanner(step, [block[None]], "auto" if count > most else "numpy")([block[None]])
                result = then(z[-1])
                if not all(map(all_finite, z[watched:])) or (result.dtype.kind == "f" and not all_finite(result)):
                    raise ValueError(f"x takes the network beyond the range of {self.dtype}, or of its activation")
            if not start:
                results = np.empty((count, *result.shape[1:]), result.dtype)
            results[start : start + most] = result
        return results

    def predict(self, x: Any) -> np.ndarray:
        """The link of `forward`. With none, probabilities under a cross entropy or focal, and means under poisson."""
        return self.forward(x, self.equations.predictions)

    def examples(self, x: Any, y: Any, sample_weight: Any = None) -> data.Examples:
        return data.examples(self.sizes, self.equations, self.dtype, x, y, sample_weight)

    def rows_at_once(self) -> int:
        return max(256, ROWS_BYTES // (sum(self.sizes) * self.dtype.itemsize))


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
