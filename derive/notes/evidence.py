"""Whether a link that fails under every reading is a slip. Most false equations in notes are not.

It must be asserted in one meaning (`assertion`). Beyond that there are two questions: whether the counterexample is to
what the author meant, and whether the link was meant to hold everywhere. A mend answers both, since a typo is then the
better explanation. The graver the doubt, the smaller the mend must be.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from derive.calculus.slips import Change, Mend
from derive.core.alphabet import SET
from derive.core.effort import allowance
from derive.core.tree import ZERO, Node, family, rational
from derive.notes import cues
from derive.notes.arithmetic import innocent_gaps, is_figure
from derive.notes.assertion import not_asserted, other_meanings
from derive.notes.customs import special_cases, vanished
from derive.notes.given import SIGMA, head_of, letter_of
from derive.notes.grounding.names import TOO_LARGE
from derive.notes.link import ChainLink
from derive.notes.mends import GENTLE, shape
from derive.notes.search import ReadingSearch
from derive.notes.trial import EFFORT, Trial, is_borne_out
from derive.notes.writing import spell

EQUATION = "it may be an equation to solve"
UNSAID = "it may be an equation, or rest on something said in words"
NEW_MEANING = "it may give the name a new meaning"


class Need(IntEnum):
    """The mend that outweighs a doubt."""

    ANY = auto()
    SMALL = auto()
    GENTLE = auto()
    SIGN = auto()
    NONE = auto()  # will do


_LARGE = {Change.EXTRA, Change.CONSTANT, Change.FUNCTION, Change.OPERATOR}  # these may give another function altogether
_CHANGES = {
    Need.ANY: frozenset(Change),
    Need.SMALL: frozenset(Change) - _LARGE,
    Need.GENTLE: GENTLE,
    Need.SIGN: frozenset([Change.SIGN]),
}


class Doubt(NamedTuple):
    reason: str  # empty if there is none
    need: Need = Need.NONE


def diagnose(search: ReadingSearch, is_bridged: bool, left_is_meant: bool) -> Trial | str:
    """The trial that shows the link wrong, or why it is left undecided.

    It `is_bridged` if the sides before and after its right side agree, which shows that it was meant to hold.
    """
    link = search.link
    if search.doubt or not search.failed:
        return search.doubt or search.obstacle
    in_words = () if link.env.is_strict else not_asserted(link)
    if reason := next(filter(None, chain(in_words, other_meanings(link, search.failed))), ""):
        return reason
    is_meant = is_bridged or link.env.is_strict
    failures = [Failure(search, link, trial, is_meant, left_is_meant) for trial in search.likeliest_failures]
    with allowance(2 * EFFORT):
        proven = next((failure for failure in failures if not failure.doubt), None)
        return (proven.special_case() or proven.trial) if proven else failures[0].doubt
    return TOO_LARGE


@dataclass
class Failure:
    """A link that fails under one reading."""

    search: ReadingSearch
    link: ChainLink
    trial: Trial
    is_meant: bool  # to hold everywhere
    left_is_meant: bool  # the link before has accounted for its left side

    @cached_property
    def doubt(self) -> str:
        """The gravest, unless a mend outweighs it."""
        doubts = [doubt for doubt in chain(self._of_the_counterexample(), self._of_intent()) if doubt.reason]
        gravest = max(doubts, key=lambda doubt: doubt.need, default=None)
        return gravest.reason if gravest and not self._is_mended(gravest.need) else ""

    def special_case(self) -> str:
        """Words such as “with no bias” give a name a value, and the name then leaves the formula altogether.

        No list of such words can be complete, so a link is spared if it looks like the result of one.
        """
        trial = self.trial
        if self.is_meant or not trial.families[1] or (not trial.reading.words and self._is_mended(Need.GENTLE)):
            return ""
        held = filter(is_borne_out, special_cases(self.link, trial))
        return next((f"it holds only if {reading.words}" for reading in held), "")

    @cached_property
    def is_numeric(self) -> bool:
        """Any number can be mended, so a mend then shows little."""
        return not (any(self.trial.families) or self.trial.reading.has_chance or self.trial.whole.find("call"))

    def _of_the_counterexample(self) -> Iterator[Doubt]:
        """It may rest on something that was made up, or that is out of scope."""
        link, trial, grounding = self.link, self.trial, self.trial.grounding
        before, after = trial.families
        if link.relation == "≈" and (before or not is_figure(link.right.node)):
            yield Doubt("an approximation is checked only against digits")
        if not self.is_numeric and any(v.body.node.op != "name" and not link.is_near(v) for v in trial.given_values):
            yield Doubt("a value given earlier may no longer apply")
        bodies = (slope.args[0] for slope in link.left.node.find("diff"))
        of_formulas = any(body.op not in ("name", "call", "diff") for body in bodies)
        if of_formulas and any(known.span for known in trial.used) and abs(trial.counterexample.left) < 1e-20:
            yield Doubt("a definition cancels the variable, and may be a model of data that is held fixed")
        if link.find("expected", "variance", "covariance") or link.left.node.op == "probability":
            yield from map(Doubt, self._of_the_law())
        if _sets(link.left.node) != _sets(link.right.node):
            yield Doubt("it may rest on what its set holds")
        if trial.reading.has_chance and not link.left.node.find("diff"):
            yield Doubt("no small change mends it, so it may be misread", Need.ANY)
        means = [name for name in link.find("name") if name.value.accent == "bar" and not trial.reading.meaning(name)]
        if means and link.find("sum") and 2 in trial.reading.ranks.values():
            yield Doubt(f"{spell(means[0])} may be a mean")
        guesses = [*grounding.guesses, *(definition.doubt for definition in trial.used)]
        if link.chain.resumed and link.left.side is link.chain.sides[0]:
            guesses.append("it is unclear what it goes on from")
        new = (name.value for name in trial.inputs[1] if grounding.families.get(name) in after - before)
        if not self.is_a_step and not trial.reading.find("probability"):
            guesses += [f"nothing relates {name} to the other side" for name in sorted(map(str, new))]
        if not self.is_a_step and any(
            not given.is_a_bound and given.span is not link.span for given in trial.reading.conditions
        ):
            guesses.append("an earlier equation may no longer apply")
        if 2 in trial.reading.ranks.values() and trial.grounding.sized and not _is_worked_out(trial.reading.left):
            guesses.append("it may rest on a property of its matrices")
        need = Need.NONE if self.is_numeric else Need.ANY if self.is_meant else Need.GENTLE
        yield from (Doubt(guess, need) for guess in guesses)
        if not self.is_meant and not self.is_a_step and after and not any(map(_is_worked_out, link.left.node.walk())):
            gone = (name.value for name in trial.inputs[0] if grounding.families.get(name) in before - after)
            yield from (
                Doubt(f"{name} may have been put in from elsewhere", Need.GENTLE) for name in sorted(map(str, gone))
            )
        if not self.is_meant:
            yield Doubt(self.out_of_scope, Need.SIGN if self.is_numeric or not after else Need.SMALL)

    def _of_the_law(self) -> Iterator[str]:
        """The distribution was made up, so it refutes only what is claimed of every distribution."""
        link = self.link
        if any(not node.find("name") and node != ZERO for node in link.nodes):
            yield "it may rest on a particular distribution"
        random = {name for name in link.find("name") if letter_of(name) in self.trial.reading.random}
        if len(set(map(family, random))) > len(set(map(letter_of, random))) and not link.find("sum"):
            yield "copies of a random variable may share its distribution"

    @cached_property
    def out_of_scope(self) -> str:
        """Why a definition that it rests on may no longer be meant."""
        for definition in self.trial.used:
            if definition.span is None and not (self.link.env.speaks_of(cues.SIGMOID) or definition.confirmed):
                return "σ is not defined, and may not be the sigmoid"
            if definition.name != SIGMA and not definition.is_value and not definition.is_in_scope(self.link.span):
                return f"the formula for {spell(definition.name)} on line {definition.line} may not be meant here"
        return ""

    def _of_intent(self) -> Iterator[Doubt]:
        """It may be an equation, a new definition, or a step that uses a fact about its names, such as y² = 1."""
        link, trial, left = self.link, self.trial, self.trial.reading.left
        if self.is_numeric:
            yield from map(Doubt, innocent_gaps(link, trial))
        if self.is_meant:
            return
        if self.is_a_step:
            yield Doubt("it may be another equation", Need.ANY if link.chain.is_conclusion else Need.GENTLE)
        elif self.is_numeric:
            yield self._of_numbers()
        elif rational(trial.scope.inline(trial.right)) is not None or not (
            trial.families[1] or trial.right.find("call")
        ):
            yield self._of_a_constant()
        elif link.is_restatement:
            # A second formula in the same names may be a variant. One in other names was worked out from the first.
            old = {name for body in self.old_formulas for name in body.find("name")}
            is_derived = set(trial.reading.right.find("name")) != old
            is_derived |= any(map(link.is_near, trial.reading.conditions))
            yield Doubt(NEW_MEANING, Need.ANY if is_derived else Need.GENTLE)
        elif _is_worked_out(left) and link.chain.sides[-1].text == "0":
            yield Doubt("a slope that is set to zero may lose a factor", Need.SIGN)
        elif len(link.chain.sides) == 3 and link.chain.sides[-1].text == "0" and 2 in trial.reading.ranks.values():
            yield Doubt("both sides may be zero for reasons of their own")
        elif self.is_supposed or (link.is_alone and self.has_one_input and all(map(_is_linear, link.nodes))):
            yield Doubt(EQUATION)
        elif not self._is_a_claim_in_itself():
            # A chain rule that stands alone may leave out the paths that do not matter.
            yield Doubt(UNSAID, Need.GENTLE if link.is_alone and _is_chain_rule(trial.reading.right) else Need.ANY)

    def _is_a_claim_in_itself(self) -> bool:
        """As a derivative is, or a step in one variable, if no name has come or gone by some equation."""
        link, trial, reading = self.link, self.trial, self.trial.reading
        is_lone = self.has_one_input and not link.is_alone and not self.search.mend(trial, later=True)
        if not (is_lone or _is_worked_out(reading.left) or reading.left.find("diff")) or reading.has_chance:
            return False
        gone = [name for name in vanished(link, trial) if not reading.meaning(name)]
        new_indices = set(reading.free(reading.right)) - set(reading.free(reading.left))
        return not (gone or trial.inputs[1] - trial.inputs[0] or new_indices or _is_chain_rule(reading.right))

    def _of_a_constant(self) -> Doubt:
        """A formula that equals a number is an equation, unless no value of its names could make it so."""
        link, trial = self.link, self.trial
        if link.is_restatement or link.is_supposed or (trial.reading.words and not trial.reading.tentative):
            return Doubt(EQUATION)
        is_constant = trial.is_constant() and not link.left.node.find("==")  # samples miss where an indicator is 1
        if is_constant and all(value.body.node.op != "name" for value in trial.given_values):
            return Doubt("")
        if len(link.left.node.find("diff")) > 1 and link.left.node.op == "diff" and trial.reading.right != ZERO:
            return Doubt("")  # a curvature is seldom solved for
        is_telling = trial.reading.left.size >= 6 and trial.reading.right != ZERO
        return Doubt(f"{EQUATION}, or hold at one point", Need.SIGN if is_telling else Need.NONE)

    def _of_numbers(self) -> Doubt:
        """Its names may stand for other values than the last that were given."""
        link, trial, values = self.link, self.trial, self.trial.given_values
        left, right = float(trial.counterexample.left), float(trial.counterexample.right)
        if (counts := trial.grounding.sizes.counts) and rational(link.right.node) is not None:
            return Doubt(f"words may have given {spell(next(iter(counts)))} a value")
        near = all(map(link.is_near, values))
        if trial.used and link.is_restatement and link.right.node.find("name"):
            return Doubt(NEW_MEANING)  # whether it is a slip shows without the values
        if trial.used and (link.is_supposed or (link.is_restatement and not (values and near and right % 1))):
            return Doubt("it may be a condition")
        worked = not link.is_alone or _is_worked_out(link.left.node)
        current = all(value.section == link.span.section for value in values)
        opposite = abs(right) != 1 and math.isclose(left, -right, rel_tol=0.01)  # other values would hardly give it
        is_doubtful = values and (right == 0 or not (near or (worked and (current or opposite))))
        return Doubt(f"{EQUATION}, or use other values" if is_doubtful else "")

    def _is_mended(self, need: Need) -> bool:
        """Whether a change as small as this makes an identity of the link."""
        link, reading = self.link, self.trial.reading
        builds_on_the_old = any(body.size > 2 and reading.right.has(body) for body in self.old_formulas)
        if need is Need.NONE or self.is_supposed or builds_on_the_old:
            return False
        # A left side such as f(1/t) says what the link is about.
        is_given = link.is_restatement or self.left_is_meant or reading.left.op == "call"
        for later in (True,) if is_given else (True, False):
            mend = self.search.mend(self.trial, later=later, gentle=need >= Need.GENTLE)
            if mend and mend.change in _CHANGES[need] and not self._undoes(mend, later):
                return True
        return False

    def _undoes(self, mend: Mend, later: bool) -> bool:
        """If a mend leaves a copy of what went before, the change was the whole point, and so was meant."""
        link, reading = self.link, self.trial.reading
        other = reading.left if later else reading.right
        if self.is_a_step and not link.chain.is_conclusion and link.premise:
            return shape(mend.node) in map(shape, [other, *link.premise.node.args])
        if link.is_restatement and later and mend.node.has(reading.left):
            return True
        if link.is_alone or link.is_restatement:
            return shape(mend.node) in map(shape, [other, *self.old_formulas])
        return mend.change is not Change.SIGN and shape(mend.node) == shape(other) and mend.node.size >= other.size

    @property
    def has_one_input(self) -> bool:
        return len(set.union(*self.trial.inputs)) == 1

    @cached_property
    def is_a_step(self) -> bool:
        """In solving the equation before it, whose names it keeps to."""
        premise = self.link.premise
        if not premise or self.trial.reading.conditions != (premise,):
            return False
        if self.link.left.node == premise.node.args[0] != ZERO and not self.link.chain.is_conclusion:
            return False
        return set(self.link.find("name")) <= set(premise.node.find("name")) and self.link.follows(premise)

    @property
    def is_supposed(self) -> bool:
        return self.link.is_supposed and not (_is_worked_out(self.trial.reading.left) or self.is_a_step)

    @cached_property
    def old_formulas(self) -> list[Node]:
        """Those that the left side has been given, if it is a name."""
        head = head_of(self.trial.reading.left)
        return [definition.body.node for definition in self.trial.used if head and definition.name == head[0]]


def _is_worked_out(node: Node) -> bool:
    return node.op in ("diff", "functional", "integral", "limit", "between") or (
        node.op == "call" and node.value[1] > 0
    )


def _sets(node: Node) -> set[Node]:
    return {name for name in node.find("name") if name.value.brackets == SET}


def _is_chain_rule(node: Node) -> bool:
    return any(slope.args[0].op in ("name", "call") for slope in node.find("diff"))


def _is_linear(node: Node) -> bool:
    varying = [arg for arg in node.args if arg.find("name")]
    scaled = (node.op == "mul" and len(varying) < 2) or (node.op == "div" and node.args[1] not in varying)
    return all(map(_is_linear, varying)) if scaled or node.op in ("add", "neg") else not varying
