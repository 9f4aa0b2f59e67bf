"""The settings of each optimizer, bound to its generated update rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from numeric.mlp import generated
from numeric.mlp.checks import check_numbers
from numeric.mlp.rows import Fused


@dataclass(frozen=True)
class SGD:
    """Stochastic gradient descent. With `nesterov`, the momentum looks a step ahead."""

    rate: float = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def __post_init__(self) -> None:
        check_numbers("above 0", rate=self.rate)
        check_numbers("0 or more and below 1", momentum=self.momentum)

    def rates(self, steps: np.ndarray) -> np.ndarray:
        return np.full(len(steps), self.rate, float)

    def update(self) -> Fused:
        def rule(w: Any, grad: Any, penalty: Any, m: Any, v: Any, rate: Any) -> Any:
            step = generated.nesterov if self.nesterov else generated.momentum
            return step(w, grad, penalty, m, rate, self.momentum)

        return Fused(rule, "m", "w")


@dataclass(frozen=True)
class Adam:
    """Each weight's step is the running mean of its gradient, over the running root mean square."""

    rate: float = 0.001
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        check_numbers("above 0", rate=self.rate, epsilon=self.epsilon)
        check_numbers("0 or more and below 1", beta_1=self.beta_1, beta_2=self.beta_2)

    def rates(self, steps: np.ndarray) -> np.ndarray:
        """For the `steps` of these numbers, counted from 1."""
        return generated.adam_rate(steps, self.rate, self.beta_1, self.beta_2)

    def update(self) -> Fused:
        def rule(w: Any, grad: Any, penalty: Any, m: Any, v: Any, rate: Any) -> Any:
            return generated.adam(w, grad, penalty, m, v, rate, self.beta_1, self.beta_2, self.epsilon)

        return Fused(rule, "m", "v", "w")


Optimizer = SGD | Adam
