"""Whether a link whose trials pass may be said to hold.

It must be the very link that is shown, under conditions that are shown and that the note does not deny.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain

from derive.core.tree import COMPARISONS, Node, apply, family, written_out
from derive.notes import cues
from derive.notes.environment import SIGMA, Condition, Definition, Given, names_in
from derive.notes.grounding import MAY_BE_PRODUCT
from derive.notes.link import Link
from derive.notes.mends import shape
from derive.notes.reading import NoPoint, Reading, Unknown, spell
from derive.notes.trial import Quota, Trial, trials
from derive.verify.prover import Prover


class Objection(Exception):
    """Why a link is not approved."""


def approve(link: Link, passed: list[Trial], quota: Quota) -> list[Trial]:
    """The trials that the approval rests on. Raises an Objection."""
    for objection in filter(None, chain(_pieces_left_out(link, passed[0]), _weak_grounds(link, passed[0]))):
        raise Objection(objection)
    return _under_what_stands(link, passed, quota)


def _pieces_left_out(link: Link, trial: Trial) -> Iterator[str]:
    for term in link.left, link.right:
        if term.side.is_cut or (term.side.is_ambiguous and not trial.names):
            yield term.side.doubt
        if not term.node.find("name"):
            yield cues.quoted(cues.UNIT, term.side.sequel)
    for definition in trial.grounding.used:
        side = definition.body.side
        if doubt := side.doubt if side.is_cut else definition.is_value and cues.quoted(cues.SCALE, side.sequel):
            yield f"on line {definition.line}, {doubt}"
    yield link.in_two_fonts(trial.grounding.used)
    text = f"{link.left.side.text} {link.right.side.text}"
    yield from (reason for notation, reason in link.env.other_meanings.items() if re.search(notation, text))
    if trial.rounded and link.relation != "≈":
        yield cues.quoted(cues.EXACTLY, link.chain.span.wording)
    yield from (guess for guess in trial.grounding.guesses if guess.endswith(MAY_BE_PRODUCT))
    calls = Counter(stem for stem, _ in {*link.left.implied, *link.right.implied})
    yield from (f"{stem} is taken at two different points" for stem, count in calls.items() if count > 1)


def _weak_grounds(link: Link, trial: Trial) -> Iterator[str]:
    reading, grounding = trial.reading, trial.grounding
    for definition in grounding.used:
        if definition.doubt not in ("", definition.body.side.doubt) and not _applies(definition, trial):
            yield definition.doubt
    if link.env.sigmoid in grounding.used and any(link.is_near(other, 1) for other in link.env.about(SIGMA)):
        yield "σ has another meaning here"
    givens: list[Given] = [*reading.conditions, *(definition for definition in grounding.used if definition.is_value)]
    for given in givens:
        if given.span and not given.span.speaks_of(link.chain.span):
            yield f"it holds only if {given.text}, which comes later"
        if given.is_conclusion and given in link.ahead():
            yield f"it holds only if {given.text}, which the note concludes from it"
    for condition in (given for given in reading.conditions if given.node.op != "==" and not link.is_near(given)):
        remarks = (link.env.remarked.get(subject, -1) for subject in _subjects(condition))
        if max(remarks, default=-1) > condition.span.sentence or cues.LIFTING.search(link.chain.span.nearby):
            yield f"it holds only if {condition.text}, which later words may have changed"
    assumed = [given.node.args for given in reading.conditions]
    assumed += [(subject, fact.node) for subject, fact in reading.facts.items()]
    if any(set(map(shape, sides)) == set(map(shape, link.nodes)) for sides in assumed):
        yield "it repeats a claim that could not be checked"
    slopes = link.find("diff")
    varying = {family(name) for slope in slopes for name in slope.args[1].find("name")}
    varying.update(grounding.families.get(body) for body, _ in grounding.unlinked)
    for name in (name for slope in slopes for name in slope.args[0].find("name")):
        if family(name) in link.env.unread - varying and not reading.meaning(name):
            yield f"{spell(name)} is taken for a constant, but its formula could not be read"
    if link.relation in COMPARISONS:
        yield from grounding.guesses  # one made-up function says nothing of a bound on all
        if any(not written_out(total) for total in reading.sums):
            yield "a bound on a short sum may fail for a long one"
        is_strict = 0 not in COMPARISONS[link.relation]
        if is_strict and trial.names and not Prover(trial.scope).holds(apply(link.relation, trial.left, trial.right)):
            yield "the sides may be equal at a point that was not tried"


def _applies(definition: Definition, trial: Trial) -> bool:
    """A formula that was given for one case serves where that case is assumed."""
    span, names = definition.span, {trial.grounding.families.get(name) for name in trial.grounding.inputs(trial.left)}
    own = [given for given in trial.reading.conditions if span and given.span.sentence == span.sentence]
    return any(_subjects(given) & names for given in own)


def _under_what_stands(link: Link, passed: list[Trial], quota: Quota) -> list[Trial]:
    """The link is tried again together with the note's last word on each of its names."""
    trial, reading = passed[0], passed[0].reading
    assumes = bool(reading.conditions or any(definition.is_value for definition in trial.grounding.used))
    partial = any(other.valueless for other in passed)
    standing = list(_standing(link, trial))
    known = {condition.node for condition in reading.conditions}
    conditions = [given for given in standing if isinstance(given, Condition) and given.node not in known]
    values = [given for given in standing if isinstance(given, Definition) and given not in reading.definitions]
    fuller = passed
    if values or (conditions and (assumes or not trial.is_analytic)):
        said = ", ".join([*(condition.text for condition in conditions), *(value.text for value in values)])
        try:
            under = replace(reading.given(*values), conditions=(*reading.conditions, *conditions))
            fuller = trials(under, link.relation, quota, thorough=True)
        except NoPoint:
            if assumes or partial or values:
                raise Objection(f"the note says {said}, and no such point was found at which it holds") from None
        except Unknown:
            pass  # a condition in notation that cannot be tried
        if fuller[-1].miss is not None:
            raise Objection(f"it fails where {said}")
    _check_domain(link, fuller, standing)
    # If the note's conditions are what gives both sides a value, they are the ones to show.
    return fuller if partial and not values and not any(other.valueless for other in fuller) else passed


def _check_domain(link: Link, passed: list[Trial], standing: list[Given]) -> None:
    """A link may hold just where both sides have a value, unless the note says where it is meant."""
    sides = {side for trial in passed for side in trial.valueless}
    if link.find("diff"):
        sides.discard("left")  # the function itself has none there
    trial = passed[0]
    ranged = set(map(family, link.arbitrary)).union(*map(_subjects, standing))
    if sides and trial.grounding.kinds(trial.left + trial.right) <= ranged:
        raise Objection(f"the {min(sides)} side has no value at some points that the note allows")
    if "right" in sides and link.right.node.find("cases"):
        raise Objection("its cases leave out some points at which the left side has a value")


def _standing(link: Link, trial: Trial) -> Iterator[Given]:
    """For each name, the condition or the value that is closest to the link."""
    reading, span = trial.reading, link.chain.span
    earlier: list[Given] = [value for value in link.env.behind(link.nodes) if link.is_near(value, 1)]
    earlier += [condition for condition in link.env.conditions if condition.span.section == span.section]
    earlier.sort(key=lambda given: given.span.number if given.span else 0, reverse=True)
    settled: set[Hashable] = set()
    for given in *(given for given in link.trailing() if not given.is_conclusion), *earlier:
        if _subjects(given) <= settled or link.is_lifted(given) or not _is_about(link, trial, given):
            continue
        if isinstance(given, Condition) and given.node.op == "==" and not reading.is_on_indices(given):
            if reading.conditions or reading.words:  # what it assumes may contradict this equation
                yield given
            continue
        settled |= _subjects(given)
        if isinstance(given, Condition) and link.is_otherwise and given.span.number <= span.number:
            given = given.negated()
        yield given


def _is_about(link: Link, trial: Trial, given: Given) -> bool:
    """Whether it bounds an input or a free index of the trial."""
    grounding, subjects = trial.grounding, _subjects(given)
    kinds = {*grounding.families.values(), *(family(index) for index, _ in grounding.places)}
    if not subjects & kinds or subjects & set(map(family, grounding.sizes.counts)):
        return False
    if isinstance(given, Definition):
        return given.is_value and given.body.node.op != "name" and not _has_formula(trial.reading, given.name)
    return link.is_near(given, 2) or not trial.reading.is_on_indices(given)


def _has_formula(reading: Reading, name: Node) -> bool:
    return any(family(known.name) == family(name) and not known.is_value for known in reading.definitions)


def _subjects(given: Given) -> set[Hashable]:
    return set(map(family, names_in(given.node if isinstance(given, Condition) else given.name)))
