"""Code with no slow path behind it. It is checked at every size that floats have, and its errors are measured."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from derive.codegen.domain import either
from derive.codegen.floats import Array, can_underflow
from derive.codegen.goal import Goal
from derive.codegen.judge import Judge
from derive.codegen.points import REACH
from derive.codegen.program import Builder
from derive.codegen.screen import draw
from derive.codegen.stable import ROUNDS, Stable, find, finished
from derive.codegen.walks import in_order
from derive.core.effort import allowance
from derive.core.functions import absolute
from derive.core.tree import Node, apply

NEAR_MISS = 100  # times the bound; an error beyond it is a wrong result
ORDINARY = 1e-12, 1e4  # the sizes of inputs at which code must be right to be of use
CEILINGS = 10**24, 10**16, 10**8, 10**4
EFFORT, MAX_PATCHES = 80_000, 3


@dataclass(frozen=True)
class Standalone:
    """One formula's code, and what the check saw of it."""

    found: Stable
    excess: float = 0  # the worst error over the bound
    fault: str = ""  # why it is not fit for use, if it is not
    ceiling: float = math.inf  # it gives NaN for an input that is larger
    reach: bool = False  # whether it fails at some sizes beyond `REACH`


def standalone(goal: Goal, builder: Builder) -> Standalone:
    with np.errstate(all="ignore"):
        found = find(goal, builder)
        if not found.judge:
            return Standalone(found, fault="it could not be checked" if goal.names else "")
        made = _measured(found, found.judge, builder)
        if found.judge.space.is_limited:
            made = replace(made, reach=True)
            with allowance(2 * EFFORT), suppress(RecursionError):
                made = _widened(made, found.judge, builder)
        return replace(made, found=finished(made.found, builder))


def _measured(found: Stable, judge: Judge, builder: Builder) -> Standalone:
    """Code that is wrong only for huge inputs gives NaN for those."""
    if not found.missed:
        return Standalone(found)
    sample, excess = judge.sample, judge.excess(found.code)
    size = abs(sample.table)
    # An underflow on the way costs digits only in a result that is all but 0.
    counted = judge.misses(found.code, found.goal.truth) & ~sample.single & ~sample.special
    excess = np.where(counted & (np.fmax(abs(sample.value), abs(judge.values(found.code))) > 1e-280), excess, 0)
    wrong, largest = excess > NEAR_MISS, size.max(axis=0)
    ordinary = (largest <= ORDINARY[1]) & ((size >= ORDINARY[0]) | (size == 0)).all(axis=0)
    if (wrong & ordinary).any():
        row = min(np.flatnonzero(wrong & ordinary), key=lambda row: abs(np.log(size[:, row] + 1e-12)).max())
        place = ", ".join(f"{name.value} = {value:.17g}" for name, value in zip(judge.names, sample.table[:, row]))
        got, true = judge.values(found.code)[row], sample.value[row]
        return Standalone(found, fault=f"at {place} the best form gives {got:.17g} for {true:.17g}")
    huge = largest[wrong & (largest > ORDINARY[1])]
    ceiling = next((limit for limit in CEILINGS if limit < huge.min()), 0) if huge.size else math.inf
    if beyond := huge.size and either(*(apply(">", absolute(name), int(ceiling)) for name in judge.space.smooth)):
        code = builder.make("where", builder.lower(beyond), builder.const(math.nan), found.code)
        found = replace(found, code=code)
    return Standalone(found, excess[largest <= ceiling].max(initial=0), ceiling=ceiling)


def _widened(made: Standalone, narrow: Judge, builder: Builder) -> Standalone:
    """A search in several variables keeps to `REACH`. Beyond it √(x² + y²) needs another form."""
    found, goal = made.found, made.found.goal
    space, as_given = replace(narrow.space, wide=True), builder.lower(goal.formula)
    judge = Judge(space, narrow.sample + draw(goal.truth, space, [found.code], ROUNDS + 1))
    size, single = abs(judge.sample.table), judge.sample.single
    reach = np.where(single, *REACH)
    beyond = ((size > reach) | ((size < 1 / reach) & (size > 0))).any(axis=0)
    counted = (~single | found.single) & (size.max(axis=0) <= made.ceiling)
    is_right_as_given = judge.excess(as_given) <= 1

    def harm(code: Node) -> Array:
        """A wrong number is worse than a NaN, and either is worse where the formula as typed is right."""
        wrong = counted & (judge.excess(code) > np.where(beyond, 4, 1))
        return wrong * (2 - np.isnan(judge.values(code)) + 2 * is_right_as_given)

    if not harm(found.code)[beyond].any():
        return replace(made, reach=False)
    other = find(goal, builder, wide=True, effort=EFFORT) if not found.missed else found
    if not other.missed and other.single >= found.single and harm(other.code).sum() < harm(found.code).sum():
        found = found if (harm(other.code) > harm(found.code))[~beyond].any() else other
    code = found.code
    for _ in range(MAX_PATCHES):
        before = harm(code)
        safe = (patched for patched in _patches(code, as_given, builder) if (harm(patched) <= before).all())
        best = min(safe if (before[beyond] > 1).any() else (), key=lambda patched: harm(patched).sum(), default=code)
        if harm(best).sum() == before.sum():
            break
        code = best
    return replace(made, found=replace(found, code=code), reach=bool(harm(code)[beyond].any()))


def _patches(code: Node, as_given: Node, builder: Builder) -> Iterator[Node]:
    """Where one step leaves the range of floats: the formula as typed, or else NaN in place of a wrong number."""
    make = builder.make
    for step in filter(can_underflow, in_order([code])):
        overflows = make("==", make("abs", step), builder.const(math.inf))
        yield make("where", overflows, as_given, code)
        yield make("where", overflows, builder.const(math.nan), code)
        yield make("where", make("==", step, builder.const(0)), as_given, code)
