"""An activation and a loss, from their names or formulas to the kernels that the passes call."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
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


class _SoftmaxKernel:
    """`passes.softmax_loss` with its two kernels filled in, in both of the forms that a `Fused` has."""

    def __init__(self) -> None:
        self.term, self.finish = Fused(generated.softmax_term, "term"), Fused(generated.softmax_loss, "term", "total")

    def numpy(self, dtype: np.dtype) -> Kernel:
        return partial(passes.softmax_loss, self.term.numpy(dtype), self.finish.numpy(dtype))

    def loop(self, dtype: np.dtype) -> str:
        whole = "def kernel(z, targets, losses, delta):\n    softmax_loss(term, finish, z, targets, losses, delta)"
        parts = self.term.loop(dtype, "term"), self.finish.loop(dtype, "finish")
        return "\n".join([*(f"@jitable\n{part}" for part in parts), whole])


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
        self.fuse = Unfused if self.opaque else Fused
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
        self.kernel = self.fuse(lambda z: self.value(z), "a")
        self.chain_rule = self.fuse(lambda delta, z: delta * self.slope(z), "delta")
        self.numpy = cache(self.kernel.numpy)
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
        self.kernel = self.fuse(lambda x, z: (self.value(x, z), self.slope(x, z)), "losses", "delta")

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

    kernel, negative_target, class_link = _SoftmaxKernel(), 0, classes.LOGIT


@dataclass(frozen=True)
class Equations:
    """Both are text, which is all that a pickle or a file needs to hold."""

    activation: str
    loss: str

    @staticmethod
    def read(activation: Any, loss: Any) -> Equations:
        equations = Equations(as_text(activation), as_text(loss))
        _activation(equations.activation)  # a bad formula is refused at once
        _loss(equations.loss)
        return equations

    @property
    def activation_function(self) -> Activation:
        return _activation(self.activation)

    @property
    def loss_function(self) -> Loss | SoftmaxLoss:
        return _loss(self.loss)

    def link(self, outputs: np.ndarray) -> np.ndarray:
        """What the last layer's sums stand for under this loss: probabilities, a mean, or themselves."""
        return _LINKS[self.loss](outputs) if self.loss in _LINKS else outputs


_activation = lru_cache(maxsize=128)(Activation)


@lru_cache(maxsize=128)
def _loss(source: str) -> Loss | SoftmaxLoss:
    return SoftmaxLoss() if source == SOFTMAX else Loss(source)


def as_text(source: Any) -> str:
    """A catalog name in its usual spelling, for which `derive` need not be loaded, or a formula."""
    name = source.__name__ if isinstance(source, Function) else source
    return name if isinstance(name, str) and name in _NAMES else formulas.as_text(source)


def upgraded(stored: dict[str, Any]) -> dict[str, str]:
    """The activation and the loss that a file of version 1 has `stored`, whose reader took more for granted."""
    names, known = {"activation": (), "loss": _LOSS_NAMES}, (*_NAMES, "log_loss")
    return {key: formulas.upgraded(stored[key], names[key]) for key in names if stored[key] not in known}


@lru_cache(maxsize=128)
def runner(equations: Equations, optimizer: Optimizer, dtype: np.dtype, compiled: bool) -> Kernel:
    """`passes.run` with its four kernels filled in."""
    activation, loss = equations.activation_function, equations.loss_function
    activation.check_accuracy(dtype)
    if isinstance(loss, Loss):
        loss.check_accuracy(dtype)
    kernels = activation.kernel, activation.chain_rule, loss.kernel, optimizer.update()
    if compiled:
        from numeric.mlp.compiled import compiled_run  # Numba is optional, and slow to import

        return compiled_run([kernel.loop(dtype) for kernel in kernels], dtype)
    activate, chain, loss_kernel, update = (kernel.numpy(dtype) for kernel in kernels)
    return partial(passes.run, activate, chain, loss_kernel, update)


@lru_cache(maxsize=128)
def can_compile(equations: Equations, optimizer: Optimizer, dtype: np.dtype) -> bool:
    try:
        runner(equations, optimizer, dtype, True)
    except Exception:  # Numba may be absent, built for another NumPy, or unable to compile a formula's function
        return False
    return True
