"""Feeds examples to the passes in short runs, between which Python can draw a bar or hear Ctrl-C."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from numeric.blocks import Arrays, aligned_zeros
from numeric.mlp import passes
from numeric.mlp.backends import BACKENDS, scanner
from numeric.mlp.checks import all_finite, check_choice, check_counts, check_numbers
from numeric.mlp.data import Examples, is_sparse
from numeric.mlp.equations import kernels
from numeric.mlp.network import ROWS_BYTES, Network
from numeric.mlp.optimizers import Adam, Optimizer

RUN_PRODUCTS = 1 << 30  # rows times parameters in one run: about a twentieth of a second
FLUSH_STEPS = 128
BRIEF_SECONDS = 0.02  # in NumPy; training that is over so soon does not load the compiler
RECORDING_SECONDS = 0.001  # what a compiled fit takes to start


class DivergenceError(ValueError):
    """Training left the range of floating point, or the domain of a formula."""


@dataclass(frozen=True)
class Settings:
    """The keywords of `MLP.fit`."""

    optimizer: Optimizer = field(default_factory=Adam)
    epochs: int = 200
    batch_size: int = 32
    l2: float = 0.0  # each batch's loss gains l2 ‖W‖² / (2 batch_size)
    dropout: float = 0.0  # the chance that a hidden node is left out of a step
    shuffle: bool = True
    patience: int | None = None  # epochs that may pass with no gain of `tolerance`; None never stops early
    tolerance: float = 1e-4
    adaptive: bool = False  # when patience runs out, go on at a fifth of the rate
    backend: str = "auto"
    progress: bool | None = None  # None shows a bar on a long fit, in a terminal or a notebook

    def __post_init__(self) -> None:
        if not isinstance(self.optimizer, Optimizer):
            raise ValueError(f"optimizer must be numeric.SGD(...) or numeric.Adam(...), not {self.optimizer!r}")
        check_counts(epochs=self.epochs, batch_size=self.batch_size)
        check_counts(patience=1 if self.patience is None else self.patience)
        check_numbers("0 or more", l2=self.l2, tolerance=self.tolerance)
        check_numbers("0 or more and below 1", dropout=self.dropout)
        check_choice(BACKENDS, backend=self.backend)


@dataclass
class OptimizerState:
    """What an optimizer carries from one fit to the next. `state` is as `passes.Step` takes it."""

    kind: type
    state: np.ndarray
    steps: int = 0

    @staticmethod
    def blank(network: Network, optimizer: Optimizer) -> OptimizerState:
        return OptimizerState(type(optimizer), aligned_zeros(4, network.parameters.size, network.dtype))


class Trainer:
    def __init__(self, network: Network, examples: Examples, settings: Settings, memory: OptimizerState) -> None:
        self.network, self.examples, self.settings, self.memory = network, examples, settings, memory
        self.batch = min(settings.batch_size, len(examples))
        self.steps_per_epoch = math.ceil(len(examples) / self.batch)
        self.slowing = 1.0  # a factor on the optimizer's rate
        # A run holds each row's targets and share; with dropout or sparse data, a number for every node.
        width = sum(network.sizes) if settings.dropout or is_sparse(examples.x) else network.sizes[-1] + 1
        most = min(ROWS_BYTES // (width * network.dtype.itemsize), RUN_PRODUCTS // network.parameters.size)
        self._run_rows = max(1, most // self.batch) * self.batch
        optimizer = replace(settings.optimizer, rate=1)  # the rate is in no kernel
        self._kernels = kernels(network.equations, optimizer, network.dtype)
        self._scans: dict[tuple[int, ...], Callable[[Arrays], None]] = {}
        self.backend = "numpy" if settings.backend == "auto" and not self._is_long() else settings.backend
        for penalty in passes.layers(network.sizes, memory.state[1])[0]:  # biases go free
            penalty[...] = settings.l2 / (self.batch * examples.scale)

    def _is_long(self) -> bool:
        """Whether to compile. The rule counts and does not time, so that a seed always gives the same bits."""
        steps, network = self.settings.epochs * self.steps_per_epoch, self.network
        of_a_row = 2e-9 * sum(network.sizes[1:]) + 4e-11 * network.parameters.size
        seconds = 40e-6 + 4e-9 * network.parameters.size + self.batch * of_a_row  # of a step in NumPy
        return steps * seconds > RECORDING_SECONDS and (self.memory.steps + steps) * seconds > BRIEF_SECONDS

    def _run(self, parameters: np.ndarray, examples: Examples, rows: np.ndarray, *stacks: np.ndarray) -> float:
        """A step for each batch in `rows`, with the rest of its arguments from `stacks`. Gives the mean loss."""
        x, places, targets, weights = examples.take(rows.ravel())
        (steps, batch), losses = rows.shape, np.empty(rows.shape, parameters.dtype)
        data = places.reshape(steps, batch), targets.reshape(steps, batch, -1), weights.reshape(steps, batch) / batch
        stacks = x[None], *data, losses, *stacks
        if (key := (id(parameters), batch, len(stacks))) not in self._scans:
            step = passes.Step(self._kernels, self.network.sizes, parameters, self.memory.state, batch)
            self._scans[key] = scanner(step, stacks, self.backend)
        self._scans[key](stacks)
        return float(losses.sum(dtype=float)) / steps

    @contextmanager
    def guard(self) -> Iterator[np.ndarray]:
        """Training that diverges in here is undone. Gives the parameters as they were."""
        network, memory = self.network, self.memory
        before = network.parameters.copy()
        try:
            with np.errstate(all="ignore"):
                yield before
            if not (all_finite(network.parameters) and all_finite(memory.state[2:])):
                raise self.divergence(f"the weights or their gradients left the range of {network.dtype}")
        except DivergenceError:
            network.parameters[...], memory.state[...], memory.steps = before, 0, 0
            raise

    def epoch(self, report: Callable[[int, float], None] = lambda rows, loss: None) -> float:
        """Train on each example once, and give the mean loss. `report` hears of each run."""
        network, count = self.network, len(self.examples)
        order = network.random.permutation(count) if self.settings.shuffle else np.arange(count)
        whole, total = count - count % self.batch, 0.0
        for start, stop in pairwise([*range(0, whole, self._run_rows), whole, count]):
            if rows := stop - start:
                loss = self._train(order[start:stop], min(self.batch, rows))
                report(rows, loss)
                total += rows * loss
        return total / count

    def _train(self, rows: np.ndarray, batch: int) -> float:
        network, memory, steps = self.network, self.memory, len(rows) // batch
        numbers = np.arange(memory.steps + 1.0, memory.steps + steps + 1)
        rates = (self.settings.optimizer.rates(numbers) * self.slowing).astype(network.dtype)[:, None]
        loss = self._run(
            network.parameters, self.examples, rows.reshape(steps, batch), rates, *self._noise(steps, batch)
        )
        memory.steps += steps
        if memory.steps % FLUSH_STEPS < steps:
            self._flush()
        return self.finite("loss", loss)

    def _noise(self, steps: int, batch: int) -> Arrays:
        """Dropout's factors for each hidden layer. Nodes that stay are scaled up, so prediction needs no correction."""
        network, chance = self.network, self.settings.dropout
        if not chance:
            return []
        hidden = network.sizes[1:-1]
        stays = network.random.random((steps, batch * sum(hidden)), np.float32) >= chance
        layers = np.split(stays * network.dtype.type(1 / (1 - chance)), batch * np.cumsum(hidden, dtype=int), axis=1)
        return [factors.reshape(steps, batch, width) for factors, width in zip(layers, hidden)]

    def _flush(self) -> None:
        """What belongs to a dead node decays into subnormal numbers, on which many processors crawl."""
        least = np.finfo(self.network.dtype).tiny ** 0.75
        for values in self.network.parameters, *self.memory.state[2:]:
            values *= abs(values) > least

    def loss(self, examples: Examples, parameters: np.ndarray | None = None) -> float:
        """The mean over `examples`, with no dropout and no penalty."""
        network, count, most = self.network, len(examples), self.network.rows_at_once()
        parameters = network.parameters if parameters is None else parameters
        blocks = np.split(np.arange(count), range(most, count, most))
        return sum(self._run(parameters, examples, rows[None]) * len(rows) / count for rows in blocks)

    def finite(self, name: str, loss: float) -> float:
        if not math.isfinite(loss):
            raise self.divergence(f"the {name} became {loss}")
        return loss

    def divergence(self, symptom: str) -> DivergenceError:
        equations, rate = self.network.equations, self.settings.optimizer.rate
        return DivergenceError(
            f"training diverged by step {self.memory.steps:,}: {symptom}. Lower the learning rate (now {rate:g}), "
            f"scale the inputs and targets, and see that the activation ({equations.activation}) and the loss "
            f"({equations.loss}) are defined wherever the network can go"
        )
