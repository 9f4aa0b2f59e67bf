"""Whether a link that fails under every reading is a slip.

Most false equations in notes are not: they are being solved, or rest on something said in words. So a counterexample
shows a slip only with evidence that the link was meant to hold everywhere. A `doubt` is why it may not have been,
and is empty if there is none.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from derive.core.functions import SWITCHES
from derive.core.tree import COMPARISONS, Node, factors, rational, symbol
from derive.notes import cues
from derive.notes.alternatives import special_cases, vanished
from derive.notes.environment import SIGMA, Definition, head_of, names_in
from derive.notes.link import Link
from derive.notes.mends import ANY, GENTLE, Change, Mend, shape
from derive.notes.reading import spell
from derive.notes.search import ROUNDING, Search
from derive.notes.spans import NEARBY
from derive.notes.trial import Exhausted, Trial

UNITS = (60, 100, 1e3, 2**10, 3600, 1e6, 2**20, 1e9, 2**30)  # minutes, per cent, kilo, hours, mega, giga
EQUATION = "it may be an equation to solve"
UNSAID = "it may be an equation, or rest on something said in words"
FLOATS = "the gap may come from floating-point arithmetic"
NEW_MEANING = "it may give the name a new meaning"


@dataclass(frozen=True)
class Neighbours:
    """What the rest of its chain says of a link."""

    bridged: bool  # the sides before and after its right side agree, so that side alone is out of line
    left_is_meant: bool  # the link before has accounted for its left side


def diagnose(search: Search, neighbours: Neighbours) -> Trial | str:
    """The trial that shows the link wrong, or why it is left undecided."""
    if search.doubt or not search.failed:
        return search.doubt or search.obstacle
    for doubt in *_doubts_from_words(search.link), *_doubts_from_notation(search):
        if doubt:
            return doubt
    failures = [Failure(search, search.link, trial, neighbours) for trial in search.likeliest_failures]
    try:
        proven = next((failure for failure in failures if not failure.doubt), None)
        return (proven.special_case() or proven.trial) if proven else failures[0].doubt
    except Exhausted as exhausted:
        return str(exhausted)


def _doubts_from_words(link: Link) -> Iterator[str]:
    span = link.chain.span
    yield link.left.side.doubt or link.right.side.doubt
    yield cues.quoted(cues.SCALE, link.right.side.sequel)
    if link.relation in COMPARISONS:
        yield "an inequality may rest on something said in words"
    yield cues.quoted(cues.HEDGING, span.context)
    yield cues.quoted(cues.NEXT_IS_WRONG, span.before[-NEARBY:]) or cues.quoted(cues.THAT_IS_WRONG, span.after[:NEARBY])
    if cues.QUOTING.search(span.lead[-NEARBY:]):
        yield "it may be quoted"
    if span.after.lstrip().startswith(("?", "？")):
        yield "it is a question"
    if link.right.node.find("name"):
        yield cues.quoted(cues.LOOSELY, span.context)


def _doubts_from_notation(search: Search) -> Iterator[str]:
    link, reading = search.link, search.failed[0].reading
    yield link.in_two_fonts(search.failed[0].grounding.used)
    if any(symbol("d") in product.args[:-1] for product in link.find("mul")) and not reading.meaning(symbol("d")):
        yield "d may mark a differential"
    said = (condition.node for condition in link.env.conditions if condition.span is not link.chain.span)
    if link.is_alone and not link.find("diff") and any(c.op == "==" and c.args[0] == link.left.node for c in said):
        yield NEW_MEANING  # as with a second formula for σ²
    if any(definition.span for trial in search.failed for definition in trial.grounding.used):
        yield cues.quoted(cues.VARYING, link.chain.span.nearby)
    free = set(reading.free(*link.nodes))
    if free and link.env.sums_implied:
        yield "a repeated index may imply a sum"
    if _holds_in_part(link, search.failed):
        yield "it holds on a part of the domain"
    bound = {total.args[1] for total in link.find("sum")}
    for condition in filter(link.is_near, link.env.conditions):
        if (about := set(condition.node.find("name"))) <= bound | free and about - free:
            yield f"{condition.text} is said of the index of a sum"


def _holds_in_part(link: Link, failed: list[Trial]) -> bool:
    """As |x| = x does, unless it spells out its cases, or fails throughout the range that is stated for it."""

    def is_bounded(trial: Trial) -> bool:
        return any(given.node.op != "==" and link.is_near(given, 1) for given in trial.reading.conditions)

    somewhere = any(trial.agreed and not trial.zeros for trial in failed)
    return somewhere and not link.right.node.find(*SWITCHES) and all(t.agreed for t in failed if is_bounded(t))


@dataclass
class Failure:
    """A link that fails under one reading, and whether that shows a slip."""

    search: Search
    link: Link
    trial: Trial
    neighbours: Neighbours

    @cached_property
    def doubt(self) -> str:
        link, trial, grounding = self.link, self.trial, self.trial.grounding
        before, after = grounding.kinds(trial.left), grounding.kinds(trial.right)
        if link.relation == "≈" and (before or not _is_figure(link.right.node)):
            return "an approximation is checked only against digits"
        if not before and not after:
            return self.guess or self._of_numbers()
        if any(value.body.node.op != "name" and not link.is_near(value) for value in self.values):
            return "a value given earlier may no longer apply"
        if after - before or self.guess:
            new = [
                str(name.value) for name in grounding.inputs(trial.right) if grounding.families.get(name) not in before
            ]
            return self._unless_mended(self.guess or f"nothing relates {min(new)} to the other side", GENTLE)
        if self.neighbours.bridged:
            return ""
        if not after:
            return self._of_a_constant()
        if link.is_restatement:
            return self._of_a_restatement()
        return self._of_a_slope() if _is_slope(trial.reading.left) else self._of_a_step()

    def special_case(self) -> str:
        """Words such as “with no bias” give a name a value, and the name then leaves the formula altogether.

        No list of such words can be complete, so a link is spared if it looks like the result of one.
        """
        if self.neighbours.bridged or not self.trial.grounding.inputs(self.trial.right):
            return ""
        if not self.trial.reading.words and not self._unless_mended(UNSAID, GENTLE):
            return ""  # the names are gone because they cancel
        held = filter(self.search.holds, special_cases(self.link, self.trial))
        return next((f"it holds only if {reading.words}" for reading in held), "")

    def _of_a_restatement(self) -> str:
        """A second formula in the same names may be a variant. One in other names was worked out from the first."""
        reading = self.trial.reading
        old = {name for body in self.old_formulas for name in names_in(body)}
        derived = set(names_in(reading.right)) != old or any(map(self.link.is_near, reading.conditions))
        return self._unless_mended(NEW_MEANING, ANY if derived else GENTLE)

    def _of_a_slope(self) -> str:
        """The derivative of something that the note defines is a claim in itself, and needs no mend."""
        if self.link.chain.sides[-1].text == "0":
            return self._unless_mended("a slope that is set to zero may lose a factor", [Change.SIGN])
        return "" if self._is_self_contained() else self._unless_mended(self.stale or UNSAID, self.telling_changes)

    def _of_a_step(self) -> str:
        """A step that no small change mends may use a fact about its names, such as y² = 1."""
        link, inputs = self.link, self.trial.grounding.inputs(self.trial.left + self.trial.right)
        if link.is_supposed or (link.is_alone and len(inputs) == 1 and all(map(_is_linear, link.nodes))):
            return EQUATION
        # Such a fact would fix a lone variable, and leave nothing to calculate.
        lone = len(inputs) == 1 and not link.is_alone and not self.search.mend(self.trial, later=True)
        if (lone or self.trial.reading.left.find("diff")) and self._is_self_contained():
            return ""
        return self._unless_mended(self.stale or UNSAID, self.telling_changes)

    def _of_a_constant(self) -> str:
        """A formula that equals a number is an equation, unless no value of its names could make it so."""
        if self.link.is_restatement or self.link.is_supposed or self.trial.reading.words:
            return EQUATION
        if self.trial.is_constant() and all(value.body.node.op != "name" for value in self.values):
            return self.stale and self._unless_mended(self.stale, [Change.SIGN])
        doubt = "it may be an equation to solve, or hold at one point"
        if self.trial.reading.left.size < 6 or rational(self.trial.right) == 0:
            return doubt
        mend = self.search.mend(self.trial, later=False)
        return "" if mend and mend.change is Change.SIGN else doubt

    def _of_numbers(self) -> str:
        link, example = self.link, self.trial.counterexample
        left, right = float(example.left), float(example.right)
        if math.isclose(left, right, abs_tol=1e-15) and not (example.left.is_integer() and example.right.is_integer()):
            return FLOATS
        if self.neighbours.bridged:
            return ""
        if (counts := self.trial.grounding.sizes.counts) and rational(link.right.node) is not None:
            return f"words may have given {spell(next(iter(counts)))} a value"
        if math.isclose(left, right, rel_tol=0.1) and (cue := cues.quoted(cues.LOOSELY, link.chain.span.wording)):
            return cue
        if not self.trial.grounding.used:
            return _of_arithmetic(link, left, right)
        near = all(map(link.is_near, self.values))
        if link.is_restatement and link.right.node.find("name"):
            return NEW_MEANING  # whether it is a slip shows without the values
        if link.is_supposed or (link.is_restatement and not (self.values and near and right % 1)):
            return "it may be a condition"
        if self.values:
            worked = not link.is_alone or _is_slope(link.left.node)
            current = all(value.section == link.chain.span.section for value in self.values)
            opposite = abs(right) != 1 and math.isclose(left, -right, rel_tol=0.01)  # other values would hardly give it
            if right == 0 or not (near or (worked and (current or opposite))):
                return "it may be an equation to solve, or use other values"
            if math.isclose(left, right, rel_tol=0.02):
                return ROUNDING
        return self.stale and self._unless_mended(self.stale, [Change.SIGN])

    def _unless_mended(self, doubt: str, changes: Collection[Change] = ANY) -> str:
        """A small change that makes an identity of the link removes the doubt."""
        link, reading = self.link, self.trial.reading
        if link.is_supposed and not _is_slope(reading.left):
            return doubt
        if self.stale:  # after one of these, it may be about another function altogether
            changes = set(changes) - {Change.CONSTANT, Change.FUNCTION, Change.OPERATOR}
        if any(body.size > 2 and reading.right.has(body) for body in self.old_formulas):
            return doubt  # a variant that builds on the old formula
        for later in (True,) if link.is_restatement or self.neighbours.left_is_meant else (True, False):
            mend = self.search.mend(self.trial, later=later, gentle=GENTLE.issuperset(changes))
            if mend and mend.change in changes and not self._undoes(mend, reading.left if later else reading.right):
                return ""
        return doubt

    def _undoes(self, mend: Mend, other: Node) -> bool:
        """If a mend leaves a copy of the other side, the change was the whole point of the link, and so was meant."""
        if self.link.is_alone or self.link.is_restatement:
            return shape(mend.node) in map(shape, [other, *self.old_formulas])
        return mend.change is not Change.SIGN and shape(mend.node) == shape(other) and mend.node.size >= other.size

    def _is_self_contained(self) -> bool:
        """Whether both sides are in the same names. One that is gone may have been put in from some equation."""
        trial, grounding, reading = self.trial, self.trial.grounding, self.trial.reading
        gone = [name for name in vanished(self.link, trial) if not reading.meaning(name)]
        new_inputs = grounding.inputs(trial.right) - grounding.inputs(trial.left)
        new_indices = set(reading.free(reading.right)) - set(reading.free(reading.left))
        return not (gone or new_inputs or new_indices or self.stale or _is_chain_rule(reading.right))

    @property
    def telling_changes(self) -> Collection[Change]:
        """A chain rule that stands alone may leave out the paths that do not matter."""
        return GENTLE if self.link.is_alone and _is_chain_rule(self.trial.reading.right) else ANY

    @cached_property
    def old_formulas(self) -> list[Node]:
        """Those that the left side has been given, if it is a name."""
        head = head_of(self.trial.reading.left)
        return [definition.body.node for definition in self.trial.grounding.used if head and definition.name == head[0]]

    @cached_property
    def values(self) -> list[Definition]:
        return [definition for definition in self.trial.grounding.used if definition.is_value]

    @cached_property
    def guess(self) -> str:
        """What the reading had to make up."""
        link, grounding = self.link, self.trial.grounding
        guesses = [*grounding.guesses, *(definition.doubt for definition in grounding.used)]
        if link.chain.resumed and link.left.side is link.chain.sides[0]:
            guesses.append("it is unclear what it goes on from")
        return next(filter(None, guesses), "")

    @cached_property
    def stale(self) -> str:
        """Why a definition that it rests on may no longer be meant."""
        for definition in self.trial.grounding.used:
            if definition.span is None and not (self.link.env.names_sigmoid or definition.confirmed):
                return "σ is not defined, and may not be the sigmoid"
            elsewhere = definition.section != self.link.chain.span.section
            if elsewhere and definition.name != SIGMA and not definition.is_value:
                return f"{spell(definition.name)} was defined in another section"
        return ""


def _of_arithmetic(link: Link, left: float, right: float) -> str:
    scaled = any(math.isclose(a, b * unit, rel_tol=0.01) for a, b in ((left, right), (right, left)) for unit in UNITS)
    if all(map(_is_figure, link.nodes)) or (scaled and _is_figure(link.right.node)):
        return "the two sides may be in different units"
    is_power_of_ten = link.right.node.op == "pow" and rational(link.right.node.args[0]) == 10
    if is_power_of_ten and math.isclose(left, right, rel_tol=0.1):
        return "this may be an order of magnitude"
    if left > 1 and all(figure.value in (0, 1) for figure in link.find("number")) and right in (0, 1):
        return "this may be Boolean algebra"
    if math.isclose(left, right, rel_tol=1e-6) and right % 1:
        return FLOATS
    if any((angle := rational(part.args[0])) and angle % 15 == 0 for part in link.find("sin", "cos", "tan")):
        return "an angle may be in degrees"
    whole = [all(part.op == "number" and isinstance(part.value, int) for part in factors(node)) for node in link.nodes]
    crossed = all(r"\times" in term.side.text or "×" in term.side.text for term in (link.left, link.right))
    if all(whole) and crossed:
        return "these may be the shapes of arrays"
    if whole[1] and right >= 2 and left % 1 and abs(left - right) < 1:
        return "the result may be rounded to a whole number"
    return ""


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
