"""A whole fit: its epochs, its loss curves, and when it stops."""

import math
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from numeric.mlp.data import Examples
from numeric.mlp.progress import Progress
from numeric.mlp.trainer import Trainer

LEAST_RATE = 1e-6  # an adaptive rate ends here
LEAST_WAIT = 100  # steps; on small data a few epochs are too few to tell noise from a standstill
BLOW_UP = 1e6  # a fit that multiplies the loss by this has diverged, finite or not
PROBE_ROWS = 1024


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    held_out_losses: list[float] = field(default_factory=list)
    stopped_by: str = "epochs"


def fit(trainer: Trainer, held_out: Examples | None) -> History:
    settings, parameters = trainer.settings, trainer.network.parameters
    history, patience = History(), _Patience(trainer)
    progress = Progress(settings.epochs, len(trainer.examples), settings.progress)
    least, best = math.inf, parameters
    with trainer.guard() as start, closing(progress):
        try:
            for _ in range(settings.epochs):
                history.losses.append(watched := trainer.epoch(progress.advance))
                if held_out:
                    watched = trainer.finite("validation loss", trainer.loss(held_out))
                    history.held_out_losses.append(watched)
                    if watched < least:
                        least, best = watched, parameters.copy()
                if patience.runs_out(watched):
                    history.stopped_by = "patience"
                    break
        except KeyboardInterrupt:
            history.stopped_by = "interrupt"
        parameters[...] = best
        if history.losses and history.losses[-1] > BLOW_UP:
            before, after = (trainer.loss(_probe(trainer.examples), weights) for weights in (start, best))
            if not after < BLOW_UP * (abs(before) + 1):
                raise trainer.divergence(f"the loss grew from {before:.3g} to {after:.3g}")
    return history


class _Patience:
    """Runs out when the loss has stood still for a while, unless the network has yet to learn anything."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.best, self.waited = trainer, math.inf, 0
        self.limit = max(trainer.settings.patience or math.inf, LEAST_WAIT // trainer.steps_per_epoch)

    def runs_out(self, loss: float) -> bool:
        trainer, settings = self.trainer, self.trainer.settings
        if loss < self.best - settings.tolerance:
            self.best, self.waited = loss, 0
            return False
        self.waited += 1
        if self.waited <= self.limit:
            return False
        self.waited = 0
        if self._on_first_plateau():
            return False
        if settings.adaptive and settings.optimizer.rate * trainer.slowing > LEAST_RATE:
            trainer.slowing /= 5
            return False
        return True

    def _on_first_plateau(self) -> bool:
        """There the outputs owe nothing to the inputs, so the loss is about the same with the inputs shuffled."""
        paired = _probe(self.trainer.examples)
        mixed = replace(paired, x=np.random.default_rng(1).permutation(paired.x))
        loss, shuffled = self.trainer.loss(paired), self.trainer.loss(mixed)
        return shuffled - loss < 0.1 * abs(loss)


def _probe(examples: Examples) -> Examples:
    """A fixed sample. Few rows are repeated, so that no shuffle leaves most of them in place."""
    order = np.random.default_rng(0).permutation(len(examples))
    x, places, targets, weights = examples.take(np.resize(order, np.clip(len(examples), PROBE_ROWS // 4, PROBE_ROWS)))
    return replace(examples, x=x[places], targets=targets, weights=weights)
