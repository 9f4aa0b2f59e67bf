"""An activation and a loss, from their names or formulas to the kernels that the passes call."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from numeric import formulas
from numeric import generated as catalog
from numeric.function import Function, Kernel
from numeric.generated_vectors import softmax
from numeric.mlp import classes, generated, passes
from numeric.mlp.fuse import Fused, Unfused
from numeric.mlp.optimizers import Optimizer

SOFTMAX, SIGMOID = "softmax_cross_entropy", "sigmoid_cross_entropy"
TOLERANCE = 1e-3  # of a kernel, at the values that are usual in a network

_NAMES = frozenset([*catalog.__all__, SOFTMAX])
_LOSS_NAMES = "x", "z"
_LINKS: dict[str, Kernel] = {SOFTMAX: softmax, SIGMOID: catalog.sigmoid, "focal": catalog.sigmoid, "poisson": np.exp}


class SoftmaxLoss:
    """`passes.softmax_loss` with its two kernels filled in, in both of the forms that a `Fused` has."""

    def __init__(self) -> None:
        self.term, self.finish = Fused(generated.softmax_term, "term"), Fused(generated.softmax_loss, "term", "total")

    def numpy(self, dtype: np.dtype) -> Kernel:
        return partial(passes.softmax_loss, self.term.numpy(dtype), self.finish.numpy(dtype))

    def loop(self, dtype: np.dtype) -> str:
        whole = "def kernel(z, targets, losses, delta):\n    softmax_loss(term, finish, z, targets, losses, delta)"
        parts = self.term.loop(dtype, "term"), self.finish.loop(dtype, "finish")
        return "\n".join([*(f"@jitable\n{part}" for part in parts), whole])


Loss = Fused | SoftmaxLoss


@dataclass(frozen=True)
class Equations:
    """Both are text, which is all that a pickle or a file needs to hold."""

    activation: str
    loss: str

    @staticmethod
    def read(activation: Any, loss: Any) -> Equations:
        equations = Equations(*map(as_text, (activation, loss)))
        equations.kernels()  # a bad formula is refused at once
        return equations

    def kernels(self) -> tuple[Fused, Fused, Loss]:
        """The activation; its chain rule; the loss with its gradient."""
        return *_activation_kernels(self.activation), _loss_kernel(self.loss)

    def link(self, outputs: np.ndarray) -> np.ndarray:
        """What the last layer's sums stand for under this loss: probabilities, a mean, or themselves."""
        return _LINKS[self.loss](outputs) if self.loss in _LINKS else outputs

    def negative_target(self) -> int:
        """The target for a class that a row is not in."""
        return _negative_target(self.loss)

    def class_link(self) -> classes.Link | None:
        """From the outputs to logits, if the loss can tell classes apart."""
        return _class_link(self.loss)

    @property
    def passes_on_nan(self) -> bool:
        """The catalog's activations do. A formula's cases may hide a NaN from the layer before."""
        return self.activation in _NAMES

    def gain(self) -> float:
        """The scale of weights at which gradients keep their size from layer to layer: √2 for ReLU."""
        return _gain(self.activation)


def as_text(source: Any) -> str:
    """A catalog name in its usual spelling, for which `derive` need not be loaded, or a formula."""
    name = source.__name__ if isinstance(source, Function) else source
    return name if isinstance(name, str) and name in _NAMES else formulas.as_text(source)


def upgraded(stored: dict[str, Any]) -> dict[str, str]:
    """The activation and the loss that a file of version 1 has `stored`, whose reader took more for granted."""
    texts = {"activation": (stored["activation"], ()), "loss": (stored["loss"], _LOSS_NAMES)}
    return {
        key: formulas.upgraded(text, names) for key, (text, names) in texts.items() if text not in (*_NAMES, "log_loss")
    }


@lru_cache(maxsize=128)
def _pair(source: str, names: tuple[str, ...]) -> tuple[Function, Function]:
    """The value and the derivative of an activation, or with `names` of a loss."""
    source = as_text(source)  # a pickle may hold another spelling
    if f"{source}_grad" not in catalog.__all__:
        return formulas.with_gradient(source, names)
    value = getattr(catalog, source)
    if len(inspect.signature(value).parameters) - len(value.defaults) != max(len(names), 1):
        raise ValueError(f"{source} is {'an activation, not a loss' if names else 'a loss, not an activation'}")
    return value, getattr(catalog, f"{source}_grad")


def _is_opaque(source: str, names: tuple[str, ...] = ()) -> bool:
    """Whether a function in it has no traceable code."""
    return any(function.opaque for function in _pair(source, names))


def _functions(source: str, names: tuple[str, ...] = ()) -> tuple[Kernel, Kernel]:
    value, slope = _pair(source, names)
    if _is_opaque(source, names):
        return value, slope
    return partial(value.kernel, **value.defaults), partial(slope.kernel, **slope.defaults)


def _check_accuracy(source: str, names: tuple[str, ...], dtype: np.dtype) -> None:
    """Training has no slow path. A kernel may miss the last digits somewhere, but must not be far off."""
    x = np.concatenate([np.linspace(-8.1, 7.9, 61), np.geomspace(1e-3, 0.1, 6)]).astype(dtype)
    inputs = (x, np.resize(np.array([1, 0, -1, 0.5], dtype), len(x)))[: len(names) or 1]
    for function in () if _is_opaque(source, names) else _pair(source, names):
        if function.doubtful or (dtype == np.float32 and not function.single):
            with np.errstate(all="ignore"):
                true = function(*inputs)
                error = np.nan_to_num(abs(function.kernel(*inputs) - true), nan=np.inf)
                wrong = error > TOLERANCE * (abs(true) + np.nanmedian(abs(true)))
            if wrong.any():
                raise ValueError(
                    f"{source} or its derivative has no fast form that is right in {dtype}, as at {x[wrong][0]:.3g}; "
                    "write it in common functions, with no large terms that cancel"
                    + (", or train in float64" if dtype == np.float32 else "")
                )


@lru_cache(maxsize=128)
def _activation_kernels(source: str) -> tuple[Fused, Fused]:
    value, slope = _functions(source)
    kind = Unfused if _is_opaque(source) else Fused
    return kind(lambda z: value(z), "a"), kind(lambda delta, z: delta * slope(z), "delta")


@lru_cache(maxsize=128)
def _loss_kernel(source: str) -> Loss:
    if source == SOFTMAX:
        return SoftmaxLoss()
    value, slope = _functions(source, _LOSS_NAMES)
    kind = Unfused if _is_opaque(source, _LOSS_NAMES) else Fused
    return kind(lambda x, z: (value(x, z), slope(x, z)), "losses", "delta")


@lru_cache(maxsize=128)
def _negative_target(loss: str) -> int:
    return 0 if loss in _LINKS else classes.negative_target(_functions(loss, _LOSS_NAMES)[0])


@lru_cache(maxsize=128)
def _class_link(loss: str) -> classes.Link | None:
    return classes.LOGIT if loss in (SOFTMAX, SIGMOID) else classes.link(*_functions(loss, _LOSS_NAMES))


@lru_cache(maxsize=128)
def _gain(source: str) -> float:
    z = np.linspace(-4, 4, 400)
    with np.errstate(all="ignore"):
        power = np.average(_functions(source)[1](z) ** 2, weights=np.exp(-z * z / 2))
    return float(power**-0.5) if 0 < power < np.inf else 1.0


@lru_cache(maxsize=128)
def activator(equations: Equations, dtype: np.dtype) -> Kernel:
    return equations.kernels()[0].numpy(dtype)


def runner(equations: Equations, optimizer: Optimizer, dtype: np.dtype, compiled: bool) -> Kernel:
    """`passes.run` with its four kernels filled in."""
    return _runner(equations, replace(optimizer, rate=1), dtype, compiled)  # the rate is no part of a kernel


def can_compile(equations: Equations, optimizer: Optimizer, dtype: np.dtype) -> bool:
    return _can_compile(equations, replace(optimizer, rate=1), dtype)


@lru_cache(maxsize=128)
def _can_compile(equations: Equations, optimizer: Optimizer, dtype: np.dtype) -> bool:
    try:
        _runner(equations, optimizer, dtype, True)
    except Exception:  # Numba may be absent, built for another NumPy, or unable to compile a formula's function
        return False
    return True


@lru_cache(maxsize=128)
def _runner(equations: Equations, optimizer: Optimizer, dtype: np.dtype, compiled: bool) -> Kernel:
    _check_accuracy(equations.activation, (), dtype)
    if equations.loss != SOFTMAX:
        _check_accuracy(equations.loss, _LOSS_NAMES, dtype)
    kernels = *equations.kernels(), optimizer.update()
    if compiled:
        from numeric.mlp.compiled import compiled_run  # Numba is optional, and slow to import

        return compiled_run([kernel.loop(dtype) for kernel in kernels], dtype)
    activate, chain, loss, update = (kernel.numpy(dtype) for kernel in kernels)
    return partial(passes.run, activate, chain, loss, update)
