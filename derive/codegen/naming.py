"""Names for the steps of a kernel: the formula's own, and for other steps some that say what they are."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from derive.codegen.floats import Floats
from derive.codegen.goal import Goal
from derive.codegen.points import Sampler
from derive.codegen.program import Builder
from derive.codegen.stable import space_of
from derive.codegen.words import WordBuilder, operations
from derive.core.stopped import without_stops
from derive.core.tree import Node
from derive.records import Formula

POINTS = 24


@np.errstate(all="ignore")
def own_names(code: Node, formula: Formula, builder: WordBuilder) -> dict[Node, str]:
    """The steps that have the values of the formula's definitions or of their logarithms, however rewritten."""
    scope, plain, found = formula.scope, Builder(), dict[Node, str]()
    defined = [name for name in scope.names(formula.subject) if scope.body(name) and name != formula.subject]
    if not (steps := operations(code)[:-1]) or not defined:
        return found
    space = space_of(Goal.of(formula), plain)
    table = Sampler(space, np.float64, 0).points([], POINTS)
    floats = Floats(space.ranges, table[:, ((abs(table) < 6) & (abs(table) > 0.05)).all(axis=0)][:, :POINTS])

    def step_for(values: np.ndarray) -> Node | None:
        same = (s for s in steps if np.allclose(floats(builder.modelled(s)), values, 1e-6, 1e-12, equal_nan=True))
        return next(same, None) if np.isfinite(values).sum() > 3 else None

    for name in defined:
        values, text = floats(plain.lower(without_stops(scope.inline(name)))), str(name.value).partition("(")[0]
        if step := step_for(values):
            found[step] = text
        if step := step_for(np.log(values)):
            found.setdefault(step, f"log_{text}")
    return found


def hints(steps: Sequence[Node], known: Mapping[Node, str]) -> Iterator[tuple[Node, str]]:
    """What to call a step on things that have names, should it need one too."""
    known = dict(known)
    for step in steps:
        if step not in known and all(arg in known for arg in step.args):
            if step.op == "sub" and "diff" not in known.values():
                yield step, known.setdefault(step, "diff")
            elif len(step.args) == 1:
                yield step, f"{step.op}_{known[step.args[0]]}"
