"""Whether a link that fails under every reading is a slip. Most false equations in notes are not.

It must be asserted, the counterexample must be to what the author meant, and it must be meant to hold everywhere.
Each `Doubt` on one of these names the mends that outweigh it: a typo is then the better explanation.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from derive.calculus.slips import Change, Mend
from derive.core.effort import allowance
from derive.core.functions import SWITCHES
from derive.core.tree import BINDERS, Node, factors, rational, symbol
from derive.notes import cues
from derive.notes.alternatives import special_cases, vanished
from derive.notes.approval import ROUNDING
from derive.notes.environment import SIGMA, head_of, names_in, spell
from derive.notes.grounding import TOO_LARGE
from derive.notes.link import ChainLink
from derive.notes.mends import ANY, GENTLE, shape
from derive.notes.search import ReadingSearch
from derive.notes.spans import NEARBY
from derive.notes.trial import EFFORT, Trial, is_borne_out

UNITS = (60, 100, 1e3, 2**10, 3600, 1e6, 2**20, 1e9, 2**30)  # minutes, per cent, kilo, hours, mega, giga
EQUATION = "it may be an equation to solve"
UNSAID = "it may be an equation, or rest on something said in words"
NEW_MEANING = "it may give the name a new meaning"
SIGN = frozenset([Change.SIGN])


class Doubt(NamedTuple):
    reason: str  # empty if there is none
    unless: Collection[Change] = ()


def diagnose(search: ReadingSearch, is_bridged: bool, left_is_meant: bool) -> Trial | str:
    """The trial that shows the link wrong, or why it is left undecided.

    It `is_bridged` if the sides before and after its right side agree, which shows that it was meant to hold.
    """
    if search.doubt or not search.failed:
        return search.doubt or search.obstacle
    if reason := next(filter(None, chain(_not_asserted(search.link), _ambiguities(search.link, search.failed))), ""):
        return reason
    failures = [Failure(search, search.link, trial, is_bridged, left_is_meant) for trial in search.likeliest_failures]
    with allowance(2 * EFFORT):
        proven = next((failure for failure in failures if not failure.doubt), None)
        return (proven.special_case() or proven.trial) if proven else failures[0].doubt
    return TOO_LARGE


def _not_asserted(link: ChainLink) -> Iterator[str]:
    span = link.span
    yield cues.quoted(cues.HEDGING, span.context)
    yield cues.quoted(cues.NEXT_IS_WRONG, span.before[-NEARBY:]) or cues.quoted(cues.THAT_IS_WRONG, span.after[:NEARBY])
    if cues.QUOTING.search(span.lead[-NEARBY:]) or span.after.lstrip().startswith(("?", "？")):
        yield "it may be a quotation or a question"
    if link.right.node.find("name"):
        yield cues.quoted(cues.LOOSELY, span.context)
    if link.is_inequality:
        yield "an inequality may rest on something said in words"


def _ambiguities(link: ChainLink, failed: list[Trial]) -> Iterator[str]:
    """Meanings that it may have, and that no reading has tried."""
    reading = failed[0].reading
    yield link.left.side.doubt or link.right.side.doubt or cues.quoted(cues.SCALE, link.right.side.sequel)
    yield link.in_two_fonts(failed[0].used)
    if any(symbol("d") in product.args[:-1] for product in link.find("mul")) and not reading.meaning(symbol("d")):
        yield "d may mark a differential"
    said = (condition.node for condition in link.env.conditions if condition.span is not link.span)
    if link.is_alone and not link.find("diff") and any(c.op == "==" and c.args[0] == link.left.node for c in said):
        yield NEW_MEANING  # as with a second formula for σ²
    if any(definition.span for trial in failed for definition in trial.used):
        yield cues.quoted(cues.VARYING, link.span.nearby)
    free, bound = set(reading.free(*link.nodes)), {total.args[1] for total in link.find(*BINDERS)}
    if free and link.env.speaks_of(cues.EINSTEIN):
        yield "a repeated index may imply a sum"
    for condition in filter(link.is_near, link.env.conditions):
        if (about := set(condition.node.find("name"))) <= bound | free and about - free:
            yield f"{condition.text} is said of the index of a sum"
    # As |x| = x does, unless it spells out its cases, or fails throughout the range that is stated for it.
    in_range = (t for t in failed if any(c.node.op != "==" and link.is_near(c, 1) for c in t.reading.conditions))
    somewhere = any(trial.agreed and not trial.zeros for trial in failed) and all(trial.agreed for trial in in_range)
    if somewhere and not link.right.node.find(*SWITCHES):
        yield "it holds on a part of the domain"


@dataclass
class Failure:
    """A link that fails under one reading, and whether that shows a slip."""

    search: ReadingSearch
    link: ChainLink
    trial: Trial
    is_bridged: bool
    left_is_meant: bool  # the link before has accounted for its left side

    @cached_property
    def doubt(self) -> str:
        of_intent = self._of_a_formula() if any(self.trial.families) else self._of_numbers()
        doubts = chain(self._of_the_counterexample(), () if self.is_bridged else of_intent)
        return next((reason for reason, unless in doubts if reason and not self._is_mended(unless)), "")

    def special_case(self) -> str:
        """Words such as “with no bias” give a name a value, and the name then leaves the formula altogether.

        No list of such words can be complete, so a link is spared if it looks like the result of one.
        """
        if self.is_bridged or not self.trial.families[1] or (not self.trial.reading.words and self._is_mended(GENTLE)):
            return ""
        held = filter(is_borne_out, special_cases(self.link, self.trial))
        return next((f"it holds only if {reading.words}" for reading in held), "")

    def _of_the_counterexample(self) -> Iterator[Doubt]:
        """It may rest on something that is made up, or out of date."""
        link, trial, grounding = self.link, self.trial, self.trial.grounding
        before, after = trial.families
        if link.relation == "≈" and (before or not _is_figure(link.right.node)):
            yield Doubt("an approximation is checked only against digits")
        if (before or after) and any(v.body.node.op != "name" and not link.is_near(v) for v in trial.given_values):
            yield Doubt("a value given earlier may no longer apply")
        left, right = trial.counterexample.left, trial.counterexample.right
        if not (before or after or (left - right).is_integer()) and math.isclose(left, right, abs_tol=1e-15):
            yield Doubt("the gap may come from floating-point arithmetic")
        bodies = (slope.args[0] for slope in link.left.node.find("diff"))
        of_formulas = any(body.op not in ("name", "call", "diff") for body in bodies)
        if of_formulas and any(known.span for known in trial.used) and abs(left) < 1e-20:
            yield Doubt("a definition cancels the variable, and may be a model of data that is held fixed")
        guesses = [*grounding.guesses, *(definition.doubt for definition in trial.used)]
        if link.chain.resumed and link.left.side is link.chain.sides[0]:
            guesses.append("it is unclear what it goes on from")
        new = sorted(str(name.value) for name in trial.inputs[1] if grounding.families.get(name) in after - before)
        guesses += [f"nothing relates {name} to the other side" for name in new]
        yield from (Doubt(guess, GENTLE if before or after else ()) for guess in guesses)

    def _of_a_formula(self) -> Iterator[Doubt]:
        """It may be an equation, a new definition, or a step that uses a fact about its names, such as y² = 1."""
        link, trial, reading = self.link, self.trial, self.trial.reading
        has_one_input = len(set.union(*trial.inputs)) == 1
        if not trial.families[1]:
            yield self._of_a_constant()
        elif link.is_restatement:
            # A second formula in the same names may be a variant. One in other names was worked out from the first.
            old = {name for body in self.old_formulas for name in names_in(body)}
            derived = set(names_in(reading.right)) != old or any(map(link.is_near, reading.conditions))
            yield Doubt(NEW_MEANING, ANY if derived else GENTLE)
        elif _is_slope(reading.left) and link.chain.sides[-1].text == "0":
            yield Doubt("a slope that is set to zero may lose a factor", SIGN)
        elif self.is_supposed or (link.is_alone and has_one_input and all(map(_is_linear, link.nodes))):
            yield Doubt(EQUATION)
        else:
            # A derivative is a claim in itself. So is a step in one variable, which any such fact would fix.
            is_lone = has_one_input and not link.is_alone and not self.search.mend(trial, later=True)
            is_claim = _is_slope(reading.left) or reading.left.find("diff") or is_lone
            # A chain rule that stands alone may leave out the paths that do not matter.
            unless = GENTLE if link.is_alone and _is_chain_rule(reading.right) else ANY
            yield Doubt(self.stale or ("" if is_claim and self._is_self_contained() else UNSAID), unless)

    def _of_a_constant(self) -> Doubt:
        """A formula that equals a number is an equation, unless no value of its names could make it so."""
        trial = self.trial
        if self.link.is_restatement or self.link.is_supposed or (trial.reading.words and not trial.reading.scalar):
            return Doubt(EQUATION)
        if trial.is_constant() and all(value.body.node.op != "name" for value in trial.given_values):
            return Doubt(self.stale, SIGN)
        is_telling = trial.reading.left.size >= 6 and rational(trial.right) != 0
        return Doubt(f"{EQUATION}, or hold at one point", SIGN if is_telling else ())

    def _of_numbers(self) -> Iterator[Doubt]:
        """They may be rounded or in units, or stand for other values than the last that were given."""
        link, trial, values = self.link, self.trial, self.trial.given_values
        left, right = float(trial.counterexample.left), float(trial.counterexample.right)
        if (tolerance := self._tolerance(right)) and math.isclose(left, right, rel_tol=tolerance):
            yield Doubt(ROUNDING)
        if (counts := trial.grounding.sizes.counts) and rational(link.right.node) is not None:
            yield Doubt(f"words may have given {spell(next(iter(counts)))} a value")
        if not trial.used:
            yield from map(Doubt, _other_arithmetic(link, left, right))
            return
        near = all(map(link.is_near, values))
        if link.is_restatement and link.right.node.find("name"):
            yield Doubt(NEW_MEANING)  # whether it is a slip shows without the values
        if link.is_supposed or (link.is_restatement and not (values and near and right % 1)):
            yield Doubt("it may be a condition")
        worked = not link.is_alone or _is_slope(link.left.node)
        current = all(value.section == link.span.section for value in values)
        opposite = abs(right) != 1 and math.isclose(left, -right, rel_tol=0.01)  # other values would hardly give it
        if values and (right == 0 or not (near or (worked and (current or opposite)))):
            yield Doubt(f"{EQUATION}, or use other values")
        yield Doubt(self.stale, SIGN)

    def _tolerance(self, right: float) -> float:
        """How far off a result may be, relatively, without being a slip."""
        side = self.link.right.node
        if cues.LOOSELY.search(self.link.span.wording) or (side.op == "pow" and rational(side.args[0]) == 10):
            return 0.1
        if self.trial.given_values:
            return 0.02
        return 1e-6 if right % 1 else 0

    def _is_mended(self, changes: Collection[Change]) -> bool:
        """Whether one of these small changes makes an identity of the link."""
        link, reading = self.link, self.trial.reading
        builds_on_the_old = any(body.size > 2 and reading.right.has(body) for body in self.old_formulas)
        if not changes or self.is_supposed or builds_on_the_old:
            return False
        if self.stale:  # after one of these, it may be about another function altogether
            changes = set(changes) - {Change.CONSTANT, Change.FUNCTION, Change.OPERATOR}
        # A left side such as f(1/t) says what the link is about.
        is_given = link.is_restatement or self.left_is_meant or reading.left.op == "call"
        for later in (True,) if is_given else (True, False):
            mend = self.search.mend(self.trial, later=later, gentle=GENTLE.issuperset(changes))
            if mend and mend.change in changes and not self._undoes(mend, reading.left if later else reading.right):
                return True
        return False

    def _undoes(self, mend: Mend, other: Node) -> bool:
        """If a mend leaves a copy of the other side, the change was the whole point of the link, and so was meant."""
        if self.link.is_alone or self.link.is_restatement:
            return shape(mend.node) in map(shape, [other, *self.old_formulas])
        return mend.change is not Change.SIGN and shape(mend.node) == shape(other) and mend.node.size >= other.size

    def _is_self_contained(self) -> bool:
        """Whether both sides are in the same names. One that is gone may have been put in from some equation."""
        trial, reading = self.trial, self.trial.reading
        gone = [name for name in vanished(self.link, trial) if not reading.meaning(name)]
        new_inputs = trial.inputs[1] - trial.inputs[0]
        new_indices = set(reading.free(reading.right)) - set(reading.free(reading.left))
        return not (gone or new_inputs or new_indices or _is_chain_rule(reading.right))

    @property
    def is_supposed(self) -> bool:
        return self.link.is_supposed and not _is_slope(self.trial.reading.left)

    @cached_property
    def old_formulas(self) -> list[Node]:
        """Those that the left side has been given, if it is a name."""
        head = head_of(self.trial.reading.left)
        return [definition.body.node for definition in self.trial.used if head and definition.name == head[0]]

    @cached_property
    def stale(self) -> str:
        """Why a definition that it rests on may no longer be meant."""
        for definition in self.trial.used:
            if definition.span is None and not (self.link.env.speaks_of(cues.SIGMOID) or definition.confirmed):
                return "σ is not defined, and may not be the sigmoid"
            if definition.section != self.link.span.section and definition.name != SIGMA and not definition.is_value:
                return f"{spell(definition.name)} was defined in another section"
        return ""


def _other_arithmetic(link: ChainLink, left: float, right: float) -> Iterator[str]:
    scaled = any(math.isclose(a, b * unit, rel_tol=0.01) for a, b in ((left, right), (right, left)) for unit in UNITS)
    if all(map(_is_figure, link.nodes)) or (scaled and _is_figure(link.right.node)):
        yield "the two sides may be in different units"
    if left > 1 and all(figure.value in (0, 1) for figure in link.find("number")) and right in (0, 1):
        yield "this may be Boolean algebra"
    if any((angle := rational(part.args[0])) and angle % 15 == 0 for part in link.find("sin", "cos", "tan")):
        yield "an angle may be in degrees"
    whole = [all(part.op == "number" and isinstance(part.value, int) for part in factors(node)) for node in link.nodes]
    if all(whole) and all(r"\times" in term.side.text or "×" in term.side.text for term in (link.left, link.right)):
        yield "these may be the shapes of arrays"
    if whole[1] and right >= 2 and left % 1 and abs(left - right) < 1:
        yield "the result may be rounded to a whole number"


def _is_figure(node: Node) -> bool:
    """Such as 3, -0.25, 90% or 9.5 × 10⁻⁷."""
    match node:
        case Node("neg", (inner,)):
            return _is_figure(inner)
        case Node("mul", (Node("number"), scale)) if rational(scale) == Fraction(1, 100):
            return True
        case Node("mul", (Node("number") as digits, Node("pow", (base, _)))):
            return rational(base) == 10 and not isinstance(digits.value, int) and not node.find("name")
    return node.op == "number"


def _is_slope(node: Node) -> bool:
    return node.op == "diff" or (node.op == "call" and node.value[1] > 0)


def _is_chain_rule(node: Node) -> bool:
    return any(slope.args[0].op in ("name", "call") for slope in node.find("diff"))


def _is_linear(node: Node) -> bool:
    varying = [arg for arg in node.args if arg.find("name")]
    scaled = (node.op == "mul" and len(varying) < 2) or (node.op == "div" and node.args[1] not in varying)
    return all(map(_is_linear, varying)) if scaled or node.op in ("add", "neg") else not varying
