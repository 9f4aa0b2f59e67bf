"""An activation and a loss, from their names or formulas to the kernels that the passes call."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from numeric import formulas
from numeric import generated as catalog
from numeric.function import Function, Kernel
from numeric.generated_vectors import softmax
from numeric.mlp import classes, passes
from numeric.mlp.optimizers import Optimizer
from numeric.mlp.rows import Fused

SOFTMAX, SIGMOID = "softmax_cross_entropy", "sigmoid_cross_entropy"
TOLERANCE = 1e-3  # of a kernel, at the values that are usual in a network

_NAMES = frozenset([*catalog.__all__, SOFTMAX])
_LOSS_NAMES = "x", "z"
_MEANS: dict[str, Kernel] = {SOFTMAX: softmax, SIGMOID: catalog.sigmoid, "focal": catalog.sigmoid, "poisson": np.exp}
_LINK_NAMES = {"log": "exp(x)", "exp": "exp(x)", "logit": "sigmoid"}  # a GLM names its link from the mean's side


class _Differentiable:
    """A function of `names`, or else of any one variable, and its derivative by the first."""

    def __init__(self, source: str, names: tuple[str, ...]) -> None:
        self.source = as_text(source)  # a pickle may hold another spelling
        self.arity = len(names) or 1
        if f"{self.source}_grad" in catalog.__all__:
            self.functions = getattr(catalog, self.source), getattr(catalog, f"{self.source}_grad")
            if len(inspect.signature(self.functions[0]).parameters) - len(self.functions[0].defaults) != self.arity:
                raise ValueError(f"{source} is {'an activation, not a loss' if names else 'a loss, not an activation'}")
        else:
            self.functions = formulas.with_gradient(self.source, names)
        self.opaque = any(function.opaque for function in self.functions)
        self.value, self.slope = (f if self.opaque else partial(f.kernel, **f.defaults) for f in self.functions)

    def check_accuracy(self, dtype: np.dtype) -> None:
        """Training has no slow path. A kernel may miss the last digits somewhere, but must not be far off."""
        x = np.concatenate([np.linspace(-8.1, 7.9, 61), np.geomspace(1e-3, 0.1, 6)]).astype(dtype)
        inputs = (x, np.resize(np.array([1, 0, -1, 0.5], dtype), len(x)))[: self.arity]
        for function in () if self.opaque else self.functions:
            if function.doubtful or (dtype == np.float32 and not function.single):
                with np.errstate(all="ignore"):
                    true = function(*inputs)
                    error = np.nan_to_num(abs(function.kernel(*inputs) - true), nan=np.inf)
                    wrong = error > TOLERANCE * (abs(true) + np.nanmedian(abs(true)))
                if wrong.any():
                    raise ValueError(
                        f"{self.source} or its derivative has no fast form that is right in {dtype}, as at "
                        f"{x[wrong][0]:.3g}; write it in common functions, with no large terms that cancel"
                        + (", or train in float64" if dtype == np.float32 else "")
                    )


class Activation(_Differentiable):
    def __init__(self, source: str) -> None:
        super().__init__(source, ())
        self.kernel = Fused(lambda z: self.value(z), "a")
        self.chain_rule = Fused(lambda delta, z: delta * self.slope(z), "delta")
        self.passes_on_nan = self.source in _NAMES  # a formula's cases may hide a NaN from the layer before

    @cached_property
    def gain(self) -> float:
        """The scale of weights at which gradients keep their size from layer to layer: √2 for ReLU."""
        z = np.linspace(-4, 4, 400)
        with np.errstate(all="ignore"):
            power = np.average(self.slope(z) ** 2, weights=np.exp(-z * z / 2))
        return float(power**-0.5) if 0 < power < np.inf else 1.0


class Loss(_Differentiable):
    def __init__(self, source: str) -> None:
        super().__init__(source, _LOSS_NAMES)
        self.kernel = Fused(lambda x, z: (self.slope(x, z), self.value(x, z)), "slopes", "losses")

    @cached_property
    def negative_target(self) -> int:
        """The target for a class that a row is not in."""
        return classes.negative_target(self.value)

    @cached_property
    def class_link(self) -> classes.LinkFunction | None:
        """From the outputs to logits, if the loss can tell classes apart."""
        return classes.LOGIT if self.source == SIGMOID else classes.link(self.value, self.slope)


class SoftmaxLoss:
    """The one loss that is not element-wise."""

    kernel, negative_target, class_link = passes.softmax_loss, 0, classes.LOGIT


@dataclass(frozen=True)
class Equations:
    """Each is text, which is all that a pickle or a file needs to hold."""

    activation: str
    loss: str
    link: str | None = None

    @staticmethod
    def read(activation: Any, loss: Any, link: Any = None) -> Equations:
        equations = Equations(as_text(activation), as_text(loss), link_text(link))
        _activation(equations.activation)  # a bad formula is refused at once
        _loss(equations.loss)
        return equations

    @property
    def activation_function(self) -> Activation:
        return _activation(self.activation)

    @property
    def loss_function(self) -> Loss | SoftmaxLoss:
        return _loss(self.loss)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """What the last layer's sums stand for, by the link or the loss: probabilities, a mean, or themselves."""
        if self.link:
            return _activation(self.link).functions[0](outputs)
        return _MEANS[self.loss](outputs) if self.loss in _MEANS else outputs


_activation = lru_cache(maxsize=128)(Activation)


@lru_cache(maxsize=128)
def _loss(source: str) -> Loss | SoftmaxLoss:
    return SoftmaxLoss() if source == SOFTMAX else Loss(source)


def as_text(source: Any) -> str:
    """A catalog name in its usual spelling, for which `derive` need not be loaded, or a formula."""
    if isinstance(source, np.ufunc):
        source = f"{source.__name__}(x)"
    name = source.__name__ if isinstance(source, Function) else source
    return name if isinstance(name, str) and name in _NAMES else formulas.as_text(source)


def link_text(link: Any) -> str | None:
    """The function from an output to its prediction, as `as_text` has it."""
    if link is None:
        return None
    try:
        text = as_text(link)
        return _activation(_LINK_NAMES.get(text.strip().lower(), text)).source
    except ValueError as why:
        raise ValueError(f'a link is "log", "logit", or written as an activation is, but {why}') from why


def upgraded(stored: dict[str, Any]) -> dict[str, str]:
    """The activation and the loss that a file of version 1 has `stored`, whose reader took more for granted."""
    names, known = {"activation": (), "loss": _LOSS_NAMES}, (*_NAMES, "log_loss")
    return {key: formulas.upgraded(stored[key], names[key]) for key in names if stored[key] not in known}


@lru_cache(maxsize=128)
def kernels(equations: Equations, optimizer: Optimizer, dtype: np.dtype) -> passes.Kernels:
    activation, loss = equations.activation_function, equations.loss_function
    activation.check_accuracy(dtype)
    if isinstance(loss, Loss):
        loss.check_accuracy(dtype)
    return passes.Kernels(activation.kernel, activation.chain_rule, loss.kernel, optimizer.update())
