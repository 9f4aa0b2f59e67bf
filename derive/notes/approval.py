"""Whether a link whose trials pass may be said to hold.

It must be the very link that is shown, under conditions that are shown and that the note does not deny.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from derive.core.tree import COMPARISONS, Node, apply, family
from derive.notes.book import SIGMA, Condition, Definition, Given, names_in
from derive.notes.link import Link
from derive.notes.mends import shape
from derive.notes.reading import NoPoint, Reading, Unknown
from derive.notes.trial import Budget, Trial, trials
from derive.verify.prover import Prover


class Objection(Exception):
    """Why a link is not approved."""


def approve(link: Link, passed: list[Trial], budget: Budget) -> list[Trial]:
    """The trials that the approval rests on. Raises an Objection."""
    for objection in _objections(link, passed[0]):
        raise Objection(objection)
    return _under_what_stands(link, passed, budget)


def _objections(link: Link, trial: Trial) -> Iterator[str]:
    reading = trial.reading
    for side in link.left.side, link.right.side, *(definition.body.side for definition in trial.world.used):
        if side.is_cut:
            yield side.doubt if side in (link.left.side, link.right.side) else f"on line {side.line}, {side.doubt}"
    for definition in trial.world.used:
        if definition.doubt not in ("", definition.body.side.doubt) and not _applies(definition, trial):
            yield definition.doubt
    claim = set(map(shape, link.nodes))
    assumed = [*(given.node.args for given in reading.conditions), *((a, b.node) for a, b in reading.facts.items())]
    if any(set(map(shape, sides)) == claim for sides in assumed):
        yield "it repeats a claim that could not be checked"
    if link.relation in COMPARISONS and trial.world.guesses:
        yield next(iter(trial.world.guesses))
    is_strict = 0 not in COMPARISONS.get(link.relation, [0])
    if is_strict and trial.names and not Prover(trial.scope).holds(apply(link.relation, trial.left, trial.right)):
        yield "the sides may be equal at a point that was not tried"
    if link.book.sigmoid in trial.world.used and any(link.is_near(other, 1) for other in link.book.about(SIGMA)):
        yield "σ has another meaning here"


def _applies(definition: Definition, trial: Trial) -> bool:
    """A formula that was given for one case serves where that case is assumed."""
    span, names = definition.span, {trial.world.families.get(name) for name in trial.world.inputs(trial.left)}
    own = [given for given in trial.reading.conditions if span and given.span.sentence == span.sentence]
    return any(_subjects(given) & names for given in own)


def _under_what_stands(link: Link, passed: list[Trial], budget: Budget) -> list[Trial]:
    """The link is tried again together with the note's last word on each of its names."""
    trial, reading = passed[0], passed[0].reading
    assumes = bool(reading.conditions or any(definition.is_value for definition in trial.world.used))
    partial = any(other.valueless for other in passed)
    standing = list(_standing(link, trial, with_equations=bool(reading.conditions or reading.words)))
    known = {condition.node for condition in reading.conditions}
    conditions = [given for given in standing if isinstance(given, Condition) and given.node not in known]
    values = [given for given in standing if isinstance(given, Definition) and given not in reading.definitions]
    fuller = passed
    if values or (conditions and (assumes or not trial.is_analytic)):
        said = ", ".join([*(condition.text for condition in conditions), *(value.text for value in values)])
        try:
            under = replace(reading.given(*values), conditions=(*reading.conditions, *conditions))
            fuller = trials(under, link.relation, budget, thorough=True)
        except NoPoint:
            if assumes or partial or values:
                raise Objection(f"the note says {said}, and no such point was found at which it holds") from None
        except Unknown:
            pass  # a condition in notation that cannot be tried
        if fuller[-1].miss is not None:
            raise Objection(f"it fails where {said}")
    # Under a derivative, the left side may have no value just because the function has none.
    sides = {side for other in fuller for side in other.valueless if side == "right" or not link.find("diff")}
    bounded = {kind for given in standing for kind in _subjects(given)} | set(map(family, link.arbitrary))
    if sides and trial.world.kinds(trial.left + trial.right) <= bounded:
        raise Objection(f"the {min(sides)} side has no value at some points that the note allows")
    if "right" in sides and link.right.node.find("cases"):
        raise Objection("its cases leave out some points at which the left side has a value")
    return fuller if partial and not values and not any(other.valueless for other in fuller) else passed


def _standing(link: Link, trial: Trial, with_equations: bool) -> Iterator[Given]:
    """For each name, the condition or the value that is closest to the link."""
    reading, span = trial.reading, link.chain.span
    counts = set(map(family, trial.world.sizes.counts))
    kinds = {*trial.world.families.values(), *(family(index) for index, _ in trial.world.places)} - counts
    values = [value for value in link.book.behind(link.nodes) if value.is_value and link.is_near(value, 1)]
    earlier: list[Given] = [*values, *(c for c in link.book.conditions if c.span.section == span.section)]
    earlier.sort(key=lambda given: given.span.number if given.span else 0)
    settled: set[Hashable] = set(map(family, link.arbitrary))
    for given in *link.trailing(), *reversed(earlier):
        subjects = _subjects(given)
        is_equation = isinstance(given, Condition) and given.node.op == "==" and not reading.is_on_indices(given)
        overruled = subjects <= settled and not (link.is_near(given) and subjects <= set(map(family, link.arbitrary)))
        if overruled or not subjects & kinds or subjects & counts or (is_equation and not with_equations):
            continue
        if isinstance(given, Definition):
            if not given.is_value or given.body.node.op == "name" or _has_formula(reading, given.name):
                continue
        elif reading.is_on_indices(given) and not link.is_near(given, 2):
            continue
        elif link.is_otherwise and not is_equation and given.span.number <= span.number:
            given = given.negated()
        settled |= set() if is_equation else subjects
        yield given


def _has_formula(reading: Reading, name: Node) -> bool:
    return any(family(known.name) == family(name) and not known.is_value for known in reading.definitions)


def _subjects(given: Given) -> set[Hashable]:
    return set(map(family, names_in(given.node if isinstance(given, Condition) else given.name)))
