"""How classes meet an element-wise loss: the targets that stand for them, and what an output then says of them.

Both are found from the loss itself, so that a formula is treated as a name from the catalog is.
"""

from dataclasses import dataclass

import numpy as np

from numeric.function import Kernel

REACH, STEP = 16, 2**-10  # of the outputs at which a loss is tabulated
SUREST = 10  # a logit; beyond it, rounding may swamp the slopes of a loss


@dataclass(frozen=True)
class LinkFunction:
    """From an output to the logit of its class, by a rising table. Past either end it goes on with the slope 1."""

    outputs: np.ndarray
    logits: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self is LOGIT:
            return x
        beyond = x - np.clip(x, self.outputs[0], self.outputs[-1])
        return (np.interp(x, self.outputs, self.logits) + beyond).astype(x.dtype)


LOGIT = LinkFunction(np.zeros(1), np.zeros(1))


@np.errstate(all="ignore")
def negative_target(loss: Kernel) -> int:
    """What stands for "not this class". A loss of the margin x·z, as the hinge is, takes −1, and any other 0."""
    x, z = np.meshgrid([0, -2.5, -0.4, 0.7, 3], [1.0, -1, 0, 2])
    if np.isnan(loss(x[2:], z[2:])).all():  # the loss assumes that z is ±1
        x, z = x[:2], z[:2]
    values = loss(x, z)
    is_margin = np.allclose(values, loss(-x, -z)) and np.allclose(values[:, 0], values[0, 0]) and values.min() >= 0
    return -1 if is_margin else 0


@np.errstate(all="ignore")
def link(loss: Kernel, slope: Kernel) -> LinkFunction | None:
    """None unless the loss draws the output up for a class that is present, and down for one that is not.

    If a class has the probability p, training settles where the two pulls balance: p·up(x) = (1 − p)·down(x).
    That gives σ(x) under a cross entropy, x under the squared error, and eˣ under Poisson's loss.
    """
    x = np.arange(-REACH, REACH + STEP, STEP)
    yes, no = np.ones_like(x), np.full_like(x, negative_target(loss))
    up, down = -slope(x, yes), slope(x, no)
    is_likelihood = np.allclose(np.exp(-loss(x, yes)) + np.exp(-loss(x, no)), 1)
    if not is_likelihood and _penalises_a_logit(up, down):
        return LOGIT
    disputed = (up > 0) & (down > 0)
    if disputed.sum() < 3:
        return None
    x, cost = x[disputed], loss(x, no)[disputed]
    table = _tabulated(x, down[disputed] / up[disputed])
    # Pulls that do not change, as under the absolute error, balance nowhere. Then p is the share of the way from
    # the best output for "no" to the best for "yes".
    table = table or _tabulated(x, (cost - cost[0]) / (cost[-1] - cost))
    return table if table and table.logits[0] < 0 < table.logits[-1] else None


def _penalises_a_logit(up: np.ndarray, down: np.ndarray) -> bool:
    """The hinge, and weighted and focal cross entropies: they tilt the balance on purpose, and that is not undone.

    Each pulls an output on the wrong side of 0, steadily if it is far off, and never pulls one back.
    """
    middle, far = len(up) // 2, len(up) // 8
    return all(
        pull.min() >= 0 and pull[:middle].min() > 0 and np.isclose(pull[0], pull[far], rtol=0.01)
        for pull in (up, down[::-1])
    )


def _tabulated(x: np.ndarray, odds: np.ndarray) -> LinkFunction | None:
    """None unless the odds rise with x."""
    kept = abs(logits := np.log(odds)) < SUREST
    return LinkFunction(x[kept], logits[kept]) if kept.sum() > 1 and np.diff(logits[kept]).min() > 0 else None
