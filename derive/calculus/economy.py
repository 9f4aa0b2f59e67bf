"""Leaving out the lines that a lecturer would do in the head. Each was checked, so the line after it still is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from derive.calculus.cost import ink
from derive.core.tree import Node
from derive.records import Step
from derive.rules.calculus import CHAIN_RULE, CONSTANT_FACTORS, SUM_RULE
from derive.verify.prover import Verdict
from derive.write.blocks import Phrase, listed

MOST_LINES = 3  # in which the derivatives of one function are taken
EASY = 4  # the ink of a function that is differentiated at sight, such as log(1 - x)
_LINEARITY = {SUM_RULE, *CONSTANT_FACTORS}
_AT_SIGHT = (
    "definition of {}",
    "keep the terms that depend on {}",
    "derivative of a linear function",
    "derivative of a constant",
)


def without_bookkeeping(steps: Sequence[Step]) -> list[Step]:
    """Without a line that only hands the derivative on to each term, where each of those is done at sight."""
    return _without(steps, lambda step: bool(step.rules) and is_linear(step) and _is_easy(step.node))


def as_lectured(steps: Sequence[Step]) -> list[Step]:
    """For a reader who knows the rules: the first lines that are not routine, and the last."""
    kept = _without(steps, _is_routine)
    return [*kept[: MOST_LINES - 1], as_one(kept[MOST_LINES - 1 :])] if len(kept) > MOST_LINES else kept


def without_repeats(steps: Sequence[Step]) -> list[Step]:
    """Of lines in a row that have the same reason, the last."""
    repeated = [step for step, following in pairwise(steps) if step.reason == following.reason]
    return _without(steps, repeated.__contains__)


def _is_routine(step: Step) -> bool:
    """Whether the line hands the derivative on to each term, or to inner functions that are done at sight."""
    if not step.rules or not step.minor:
        return False
    has_two_sides = any(rule.name in ("product rule", "quotient rule") for rule in step.rules)
    return is_linear(step) or (_is_easy(step.node) and not has_two_sides)


def is_linear(step: Step) -> bool:
    """Whether the line needs no rule but those for sums and constant factors."""
    return set(step.rules) <= _LINEARITY if step.rules else step.reason.words in _AT_SIGHT


def _is_easy(line: Node) -> bool:
    return all(ink(part.args[0]) <= EASY for part in line.find("diff"))


def _without(steps: Sequence[Step], is_left_out: Callable[[Step], bool]) -> list[Step]:
    """The last step always stays."""
    kept: list[Step] = []
    waiting: list[Step] = []
    for step in steps:
        waiting.append(step)
        if step is steps[-1] or not is_left_out(step):
            kept.append(as_one(waiting))
            waiting = []
    return kept


def as_one(steps: Sequence[Step]) -> Step:
    """The last of `steps`, for the reasons of them all."""
    if len(steps) == 1:
        return steps[0]
    rules = tuple(dict.fromkeys(rule for step in steps for rule in step.rules))
    telling = [step for step in steps if not step.rules or not is_linear(step)] or steps[-1:]
    reasons = [reason for step in telling for reason in _reasons(step)]
    reasons.sort(key=lambda reason: reason == CHAIN_RULE.phrase)
    is_one = len({step.reason for step in telling}) == 1
    reason = telling[0].reason if is_one else listed(list(dict.fromkeys(reasons)))
    verdict = Verdict.PROVED if all(step.verdict is Verdict.PROVED for step in steps) else Verdict.SAMPLED
    given = tuple(condition for step in steps for condition in step.given)
    return replace(steps[-1], reason=reason, verdict=verdict, rules=rules, given=given)


def _reasons(step: Step) -> list[Phrase]:
    return [Phrase(rule.brief) if rule.brief else rule.phrase for rule in step.rules] or [step.reason]
