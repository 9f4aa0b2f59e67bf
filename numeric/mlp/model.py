"""The MLP as users hold it: a network that trains, keeps its history, and has a file."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from numeric.mlp import fitting, passes, storage
from numeric.mlp.equations import SOFTMAX
from numeric.mlp.network import Network, parameter_count
from numeric.mlp.optimizers import SGD
from numeric.mlp.trainer import OptimizerState, Settings, Trainer


class MLP(Network):
    """A multilayer perceptron. `activation` and `loss` are each a name from the catalog, or any formula.

    An activation has one variable. A loss has the output x and the target z, and is summed over the outputs.
    `link` takes an output to its prediction: "log" or "exp(x)" where the loss has x for the logarithm of the mean.

    >>> mlp = MLP((2, 8, 2), activation="tanh", seed=0)
    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> mlp.fit(x, [0, 1, 1, 0], epochs=1000).predict(x).argmax(axis=1).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Any = "relu",
        loss: Any = SOFTMAX,
        *,
        link: Any = None,
        dtype: Any = "float64",
        seed: Any = None,
    ) -> None:
        super().__init__(sizes, activation, loss, link, dtype, seed)
        self.loss_curve: list[float] = []  # for each epoch so far, the mean loss of its steps
        self.validation_curve: list[float] = []
        self.stopped_by: str | None = None  # what ended the last fit: "epochs", "patience" or "interrupt"
        self._optimizer_state: OptimizerState | None = None

    def loss(self, x: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean over the rows. `y` has a column for each output, or is flat and holds class numbers."""
        trainer = self._one_batch(x, y, sample_weight, SGD())
        with np.errstate(all="ignore"):
            return trainer.loss(trainer.examples)

    def gradients(self, x: Any, y: Any, sample_weight: Any = None) -> tuple[float, passes.Views, passes.Views]:
        """The loss, and its gradients by the weights and by the biases."""
        trainer = self._one_batch(x, y, sample_weight, SGD())
        trainer.slowing = 0  # a step that goes nowhere
        with trainer.guard():
            return trainer.epoch(), *passes.layers(self.sizes, trainer.memory.state[0])

    def step(self, x: Any, y: Any, rate: float) -> float:
        """One step of plain gradient descent on the whole batch. Gives the loss before it."""
        trainer = self._one_batch(x, y, None, SGD(rate))
        with trainer.guard():
            return trainer.epoch()

    def _one_batch(self, x: Any, y: Any, sample_weight: Any, optimizer: SGD) -> Trainer:
        examples = self.examples(x, y, sample_weight)
        settings = Settings(optimizer, batch_size=len(examples), shuffle=False, backend="numpy")
        return Trainer(self, examples, settings, OptimizerState.blank(self, optimizer))

    def fit(self, x: Any, y: Any, sample_weight: Any = None, *, validation: Any = None, **settings: Any) -> Self:
        """Train on from the present weights. The other keywords are the fields of `Settings`.

        With `validation`, which is (x, y) or (x, y, sample_weight), patience watches the loss there, and the fit ends
        on the weights that did best. Ctrl-C ends a fit as patience would. A `DivergenceError` undoes it.
        """
        chosen, examples = Settings(**settings), self.examples(x, y, sample_weight)
        if validation is not None and not (isinstance(validation, tuple | list) and len(validation) in (2, 3)):
            raise ValueError("validation must be held-out data, as (x, y) or (x, y, sample_weight)")
        held_out = None if validation is None else self.examples(*validation)
        if self._optimizer_state is None or self._optimizer_state.kind is not type(chosen.optimizer):
            self._optimizer_state = OptimizerState.blank(self, chosen.optimizer)
        history = fitting.fit(Trainer(self, examples, chosen, self._optimizer_state), held_out)
        self.loss_curve += history.losses
        self.validation_curve += history.held_out_losses
        self.stopped_by = history.stopped_by
        if self.stopped_by == "interrupt":
            warnings.warn(f"training was interrupted in epoch {len(history.losses) + 1}", stacklevel=2)
        return self

    def save(self, path: storage.Place) -> None:
        """One file with the formulas, the weights and the curves. The optimizer's moments are left out."""
        storage.write(path, self.header(), self.parameters)

    @classmethod
    def load(cls, path: storage.Place) -> Self:
        with storage.reading(path) as (header, parameters):
            return cls.from_header(header, parameters)

    def header(self) -> dict[str, Any]:
        curves = {"loss_curve": self.loss_curve, "validation_curve": self.validation_curve}
        return {"sizes": self.sizes, **asdict(self.equations), **curves}

    @classmethod
    def from_header(cls, header: dict[str, Any], parameters: np.ndarray, seed: Any = None) -> Self:
        if parameters.shape != (parameter_count(header["sizes"]),):
            raise ValueError(f"{parameters.size} parameters do not fit the sizes {header['sizes']}")
        sizes, activation, loss = header["sizes"], header["activation"], header["loss"]
        mlp = cls(sizes, activation, loss, link=header.get("link"), dtype=parameters.dtype, seed=seed)
        mlp.parameters = parameters
        mlp.loss_curve, mlp.validation_curve = (list(map(float, header[k])) for k in ("loss_curve", "validation_curve"))
        return mlp
