"""Whether a typed formula equals a derived one. That is a claim, and the checker of claims decides it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from derive.catalog.functions import VOCABULARY
from derive.core.alphabet import root_of
from derive.core.effort import allowance
from derive.core.errors import MAX_EFFORT, DeriveError
from derive.core.tree import ZERO, Node, derivative, family, free_indices, is_symbol, name_of, reindex, symbol
from derive.read.claim import Claim, read_claim
from derive.read.source import read
from derive.records import Derivation
from derive.tasks.proof.claim import theory_of
from derive.tasks.proof.domain import with_domain
from derive.tensor.indexing import has_matrices
from derive.verify.prover import Prover
from derive.web.view import stated
from derive.write.blocks import Phrase, listed
from derive.write.tex import Typesetter

_TO_WORK_OUT = ("diff", "integral", "limit", "expectation", "expected", "variance", "covariance", "kl", "entropy")
_WHOLE = symbol("question")


class Mark(NamedTuple):
    """`verdict` is proved or sampled for a right answer, and otherwise wrong or undecided."""

    verdict: str
    why: Phrase | None = None

    @property
    def is_right(self) -> bool:
        return self.verdict in ("proved", "sampled")


class Marker:
    """Both formulas are written as LaTeX after the derivation's definitions, and read again as one claim."""

    def __init__(self, answer: Derivation, assume: str | None) -> None:
        formula, self.answer, self.assume = answer.formula, answer, assume
        scope = formula.scope
        self.typeset = Typesetter(formula.notation)
        laws = (kind.distribution for kind in scope.kinds.values() if kind.distribution)
        is_slope = answer.left.op in ("diff", "nabla")  # whose body may be shown with abbreviations
        posed = answer.left.args[1] if is_slope else answer.left
        self.asked = [posed, formula.subject, *scope.definitions.values(), *scope.conditions, *laws]
        stems, last = _stems(self.asked), (answer.matrix or answer).steps[-1].node
        self.definitions = {name: body for name, body in scope.definitions.items() if body.op != "tuple"}
        self.definitions |= {name: body for name, body in stated(answer) if name_of(name).stem not in stems}
        if formula.components and formula.subject not in self.definitions and not last.find("delta"):
            self.definitions[_WHOLE] = formula.subject  # so that each name has the shape that it had there
        shown = [*self.asked, *self.definitions, last]
        self.names = [name for node in shown for name in node.find("name") if not name.value.parameters]

    def read(self, text: str) -> Node:
        """What has two readings by itself may have one in the claim."""
        try:
            typed = read(text, None, (), VOCABULARY)
        except DeriveError:
            typed = read(text, None, self.names, VOCABULARY, strict=False)
        fonts = {key: name.value.font for name in reversed(self.names) for key in (family(name), name)}
        ranges = {total.args[2:] for node in self.asked for total in node.find("sum")}

        def completed(node: Node) -> Node:
            """Nobody need type the question's bold, or the one range that its sums have."""
            if node.op == "name":
                font = fonts.get(node, fonts.get(family(node), node.value.font))
                return Node("name", value=replace(node.value, font=font))
            ends = next(iter(ranges)) if node.op == "sum" and not node.args[2:] and len(ranges) == 1 else ()
            return Node(node.op, (*map(completed, node.args), *ends), node.value)

        return completed(typed.subject)

    def name(self, shown: Node) -> Node:
        """As it is read where it is typed."""
        return self.read(self.typeset(shown).tex)

    def compare(self, typed: Node, derived: Node, known: Mapping[Node, Node] = {}) -> Mark:
        if self.typeset(typed).tex == self.typeset(derived).tex:
            return Mark("proved")
        if typed.find(*(op for op in _TO_WORK_OUT if not derived.find(op))):
            return Mark("undecided", Phrase("A part of this is still to be worked out."))
        if (left := self.answer.left).op == "integral" and not left.args[2:]:  # any constant will do
            typed, derived = derivative(typed.replace({symbol("C"): ZERO}), left.args[1]), left.args[0]
        try:
            with allowance(MAX_EFFORT):
                return self._decided(self._claim(typed, derived, known))
        except DeriveError as error:  # its place is in a text that the user has not seen
            return Mark("undecided", Phrase("{}", error.message))
        return Mark("undecided")

    def _claim(self, typed: Node, derived: Node, known: Mapping[Node, Node]) -> Claim:
        """Under the conditions that the derivation added, such as σ > 0, and with its scalars known for such."""
        formula = self.answer.formula
        pairs = *self.definitions.items(), (typed.replace(known), derived.replace(known))
        text = "; ".join(f"{self.typeset(left).tex} = {self.typeset(right).tex}" for left, right in pairs)
        claim = read_claim(text, self.assume, VOCABULARY)
        scope = claim.formula.scope
        added = [condition for condition in formula.scope.conditions if condition not in scope.conditions]
        structured = {name: kind for name, kind in formula.scope.kinds.items() if kind.structure}
        scope = replace(scope, kinds=structured | dict(scope.kinds)).assuming(*added)
        if formula.components and has_matrices(claim.formula):
            shapes = formula.components.scope.shapes
            scope = scope.with_shapes({name: () for name in scope.inputs(claim.sides[1]) if shapes.get(name) == ()})
        mine, theirs = claim.sides
        return Claim(replace(claim.formula, scope=scope), (_in_letters_of(theirs, mine), theirs), claim.relations)

    def _decided(self, claim: Claim) -> Mark:
        theory, scope = theory_of(claim), claim.formula.scope
        mine, theirs = theory.sides
        if found := theory.counterexample(mine, "==", theirs):
            known = _stems([*self.asked, *free_indices(claim.sides[1])])
            inputs = scope.inputs(claim.sides[0] - claim.sides[1])
            if strangers := [name for name in inputs if not _stems([name]) & known]:  # they may not be free
                return Mark("undecided", Phrase("The question does not say what is meant by {}.", listed(strangers)))
            return Mark("wrong", Phrase("With yours on the left: {}.", found))
        # A claim is taken to hold where both sides have a value, and that may be too little.
        allowed = with_domain(scope, claim.sides[1] + self.answer.formula.subject)
        narrowing = (need for need in theory.formula.scope.conditions if need not in allowed.conditions)
        if needs := [need for need in narrowing if not Prover(allowed).holds(need)]:
            return Mark("undecided", Phrase("Yours has a value only where {}.", listed(needs)))
        return Mark(theory.work(mine).prover.check(mine, theirs) or "undecided")


def _stems(nodes: Iterable[Node]) -> set[str]:
    """Of the names, and of the letters in their scripts."""
    names = [name for node in nodes for name in node.walk() if is_symbol(name)]
    letters = (letter for name in names for letter in free_indices(name))
    return {(root_of(name_of(name)) or name_of(name)).stem for name in (*names, *letters)}


def _in_letters_of(theirs: Node, mine: Node) -> Node:
    """y_i - t_i is as good as y_j - t_j."""
    given, wanted = free_indices(mine), free_indices(theirs)
    spare, lacking = [k for k in given if k not in wanted], [k for k in wanted if k not in given]
    return reindex(mine, dict(zip(spare, lacking))) if len(spare) == len(lacking) == len(given) == 1 else mine
