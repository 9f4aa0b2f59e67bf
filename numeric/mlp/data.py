"""Examples as the passes need them: checked once, then gathered a few batches at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from numeric.mlp.checks import finite_array, real_array
from numeric.mlp.equations import SIGMOID, SOFTMAX, Equations

_LARGEST_TARGETS = {SIGMOID: 1, "focal": 1, "poisson": np.inf}


@dataclass(frozen=True)
class Examples:
    """`x` may be sparse, and `targets` may be class numbers. `weights` have the mean 1, and had the mean `scale`."""

    x: Any
    targets: np.ndarray
    weights: np.ndarray
    scale: float
    outputs: int
    negative: int  # the target for each class but a row's own

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """A dense array of inputs, and where these `rows` are in it; then their targets and their weights."""
        targets = self.targets.take(rows, 0)
        if targets.ndim == 1:
            labels, targets = targets, np.full((len(rows), self.outputs), self.negative, self.x.dtype)
            targets.ravel()[np.arange(0, targets.size, self.outputs) + labels] = 1
        x, places = (self.x[rows].toarray(), np.arange(len(rows))) if is_sparse(self.x) else (self.x, rows)
        return x, places, targets, self.weights.take(rows)


def is_sparse(x: Any) -> bool:
    return hasattr(x, "tocsr")


def inputs(x: Any, width: int) -> Any:
    """`x` with its shape checked, and not copied if it is an array or in CSR form."""
    x = x.tocsr() if is_sparse(x) else real_array("x", x)
    if x.ndim != 2 or x.shape[1] != width:
        raise ValueError(f"x must have the shape (rows, {width}), not {x.shape}")
    return x


def row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = finite_array("sample_weight", sample_weight, np.dtype(float))
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have the shape ({rows},), not {weights.shape}")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample weights must not be negative, and must not all be zero")
    return weights


def examples(
    sizes: tuple[int, ...], equations: Equations, dtype: np.dtype, x: Any, y: Any, sample_weight: Any = None
) -> Examples:
    x = inputs(x, sizes[0])
    if not (rows := x.shape[0]):
        raise ValueError("x has no rows")
    if is_sparse(x):
        x = type(x)((finite_array("the data of x", x.data, dtype), x.indices, x.indptr), x.shape)
    else:
        x = np.require(finite_array("x", x, dtype), requirements="A")
    weights = row_weights(sample_weight, rows)
    scale = float(weights.mean())
    targets = _targets(y, rows, sizes[-1], equations, dtype)
    negative = equations.loss_function.negative_target
    return Examples(x, targets, (weights / scale).astype(dtype), scale, sizes[-1], negative)


def _targets(y: Any, rows: int, outputs: int, equations: Equations, dtype: np.dtype) -> np.ndarray:
    y, loss = real_array("y", y), equations.loss
    if y.shape not in ((rows,), (rows, outputs)):
        raise ValueError(f"y must have the shape ({rows}, {outputs}) or ({rows},), not {y.shape}")
    if y.ndim == 1 and outputs > 1:
        labels = finite_array("y", y, np.dtype(float))
        if (wrong := labels != labels.round().clip(0, outputs - 1)).any():
            raise ValueError(f"a flat y holds class numbers from 0 to {outputs - 1}, not {labels[wrong][0]:g}")
        return labels.astype(np.intp)
    targets = finite_array("y", y, dtype).reshape(rows, outputs)
    if loss == SOFTMAX and (targets.min() < 0 or abs(targets.sum(1) - 1).max() > 1e-5):
        raise ValueError(f"under {loss}, each row of y must be probabilities that sum to 1")
    if loss in _LARGEST_TARGETS and not 0 <= targets.min() <= targets.max() <= _LARGEST_TARGETS[loss]:
        raise ValueError(f"under {loss}, y must lie between 0 and {_LARGEST_TARGETS[loss]}")
    if equations.loss_function.negative_target == -1:
        if np.isin(targets, (0, 1)).all():  # a target of 0 would teach nothing
            return 2 * targets - 1
        if abs(targets).max() > 1 or (loss == "hinge" and abs(targets).min() < 1):
            raise ValueError(f"under {loss}, y must be −1 or 1, or 0 or 1, in a column for each class")
    return targets
