"""The slow path: true values, for the elements that fast code leaves in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from derive.codegen.floats import Floats
from derive.codegen.goal import Goal
from derive.codegen.program import Program
from derive.codegen.truth import as_balls, as_floats
from derive.core.progress import progress
from derive.core.tree import Node

BATCH = 500  # points


@dataclass(frozen=True)
class Exact:
    """Call it on a float64 column for each input. Each sequence has an item for each output of `program`."""

    program: Program
    goals: Sequence[Goal]
    tests: Sequence[Sequence[Node]]  # the assumptions, as machine nodes
    foreseen: bool  # whether the expected error gave away every failure that the check saw

    def __call__(self, columns: Sequence[np.ndarray]) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            floats = Floats(self.program.inputs, np.array(columns))
            return [self._output(k, floats) for k in range(len(self.goals))]

    def _output(self, k: int, floats: Floats) -> np.ndarray:
        code, goal, table = self.program.outputs[k], self.goals[k], floats.table
        values = floats(code).copy()
        sure = floats.sure(code) & self.foreseen
        for margin in goal.margins:
            sure |= np.isnan(values) & floats.sure(margin) & (floats(margin) < 0)
        wanted = np.all([~sure, ~np.isnan(table).any(axis=0), *map(floats, self.tests[k])], axis=0)
        if goal.names and wanted.any():
            used = table[[self.program.inputs.index(name) for name in goal.names]][:, wanted]
            distinct, places = np.unique(used, axis=1, return_inverse=True)
            batches = np.array_split(distinct, distinct.shape[1] // BATCH + 1, axis=1)
            true = np.hstack([_true(goal, batch) for batch in progress(batches, "slow path")])[places.ravel()]
            # At a pole, floats give the infinity that NumPy's users expect.
            values[wanted] = np.where(np.isnan(true) & np.isinf(values[wanted]), values[wanted], true)
        return values


def _true(goal: Goal, table: np.ndarray) -> np.ndarray:
    finite = np.isfinite(table).all(axis=0)
    values, outside = np.full(table.shape[1], np.nan), np.zeros(table.shape[1], bool)
    columns = as_balls(goal.names, table[:, finite])
    values[finite] = as_floats(goal.truth.balls(columns))
    outside[finite] = goal.truth.outside(columns)
    for row in np.flatnonzero(np.isnan(values) & ~outside):
        values[row] = goal.limit(table[:, row])
    return values
