"""The parts of a finding that come from a trial."""

import re
from dataclasses import replace

from flint import arb

from derive.calculus.slips import Mend
from derive.core.tree import Node, add
from derive.notes.environment import spell
from derive.notes.findings import Finding
from derive.notes.trial import Trial

MAX_INPUTS = 12  # shown of a counterexample
MAX_DIGITS = 40


def approval(finding: Finding, passed: list[Trial], capitals: list[Node]) -> Finding:
    """`capitals` were taken for numbers."""
    trial = passed[0]
    conditions, notes = [given.text for given in trial.assumed], [trial.reading.words]
    if any(other.valueless for other in passed):
        conditions.append("both sides have a value")
    if capitals:
        conditions.append(f"{' and '.join(map(spell, capitals))} are numbers")
    if trial.grounding.unlinked:
        notes.append("each name under a derivative is an unspecified function")
        # As v is in d(uv)/dx = v du/dx.
        slopes = (trial.left + trial.right).find("diff")
        names = add(*(slope.args[0] for slope in slopes)).find("name")
        constants = (name for name in names if not (trial.scope.body(name) or name in (s.args[1] for s in slopes)))
        conditions += [f"{name.value} is constant" for name in constants]
    notes += ["σ the sigmoid" for definition in trial.used if definition.span is None]
    method = "rounded" if any(other.rounded for other in passed) else "proved" if trial.is_proved() else "sampled"
    return replace(finding, reason=method, condition=", ".join(conditions), reading="; ".join(filter(None, notes)))


def alarm(finding: Finding, trial: Trial, mend: Mend | None) -> Finding:
    example, reading = trial.counterexample, trial.reading
    at = [f"{spell(name)} = {size}" for name, size in trial.grounding.sizes.counts.items() if not reading.meaning(name)]
    at += [f"{spell(index)} = {spell(value)}" for index, value in trial.grounding.places]
    at += [f"{name.value} = {value:.4g}" for name, value in example.inputs.items()]
    shown = at if len(at) <= MAX_INPUTS else [*at[:MAX_INPUTS], "…"]
    place = f"at {', '.join(shown)} " if shown else ""
    sources = [
        f"{spell(definition.name)} from line {definition.line}" if definition.span else "σ the sigmoid"
        for definition in trial.used
        if not definition.is_value
    ]
    notes = [f"{spell(reading.left)} = {spell(reading.right)}", *sources, *filter(None, [reading.words])]
    left, right = _told_apart(example.left, example.right)
    reason = f"{place}the left is {left} and the right is {right}"
    suggestion = f"{mend.change}: it holds with {spell(mend.node)}" if mend else ""
    condition = ", ".join(given.text for given in trial.assumed)
    return replace(finding, reason=reason, condition=condition, reading="; ".join(notes), suggestion=suggestion)


def _told_apart(left: arb, right: arb) -> tuple[str, str]:
    """With as few digits as show that they differ."""
    for digits in range(4, 16):
        if (one := f"{float(left):.{digits}g}") != (other := f"{float(right):.{digits}g}"):
            return one, other
    one, other = (value.str(MAX_DIGITS, radius=False) for value in (left, right))
    return re.sub(r"\.0+$", "", one), re.sub(r"\.0+$", "", other)
