"""A derivation in progress. No line enters it unchecked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from derive.calculus.cost import ink
from derive.calculus.tidy import tidy, trim
from derive.core.effort import spend
from derive.core.errors import MAX_SIZE, DeriveError, Unverified
from derive.core.tree import LINKS, ONE, Node
from derive.records import Derivation, Formula, Step
from derive.rules.rule import Rule
from derive.verify.prover import Prover, Verdict
from derive.verify.relations import SIDE, RelationChecker
from derive.write.blocks import Phrase
from derive.write.terminal import text


class Move(NamedTuple):
    node: Node
    reason: Phrase
    minor: bool = False
    relation: str = "=="
    rules: tuple[Rule, ...] = ()
    given: tuple[Node, ...] = ()  # conditions that the line needs, and that its reason states
    operation: Node = SIDE  # what is done to both sides, where the line is a relation


def move_by(reason: Rule | Phrase, node: Node, minor: bool = False, relation: str = "==") -> Move:
    """A rule of the tables gives its own name as the reason."""
    if isinstance(reason, Rule):
        return Move(node, reason.phrase, minor, relation, (reason,))
    return Move(node, reason, minor, relation)


Route = Sequence[Move]


class Work:
    def __init__(
        self,
        formula: Formula,
        left: Node,
        *,
        domain: Node = ONE,
        moving: tuple[Node, ...] = (),
        prover: Prover | None = None,
    ) -> None:
        self.formula, self.scope, self.left = formula, formula.scope, left
        self.quoted: dict[Node, Node] = {}  # the results of lemmas
        self._only_sampled: list[Node] = []  # those of them that have no proof
        self.prover = prover or Prover(formula.scope, domain, moving, self.quoted)
        self.steps: list[Step] = []

    @property
    def line(self) -> Node:
        return self.steps[-1].node if self.steps else self.left

    def attempt(self, route: Route) -> bool:
        """Take every move of `route`, or none if one of them fails its check."""
        steps, line = list[Step](), self.line
        for move in route:
            if move.node.size > MAX_SIZE:
                raise DeriveError(
                    f"a line would have more than {MAX_SIZE:,} symbols; give names to the formula's parts"
                )
            spend(move.node.size)
            if move.node != line:
                if not (verdict := self._check(line, move, steps)):
                    return False
                if any(line.has(left) or move.node.has(left) for left in self._only_sampled):
                    verdict = Verdict.SAMPLED
                step = Step(move.node, move.reason, verdict, self.formula, move.relation, move.minor)
                steps.append(replace(step, rules=move.rules, given=move.given))
                line = move.node
        self.steps += steps
        return bool(steps)

    def _check(self, line: Node, move: Move, pending: list[Step]) -> Verdict | None:
        prover, given = self.prover, move.given
        if move.relation in LINKS:  # a relation holds under all the conditions that led to it
            given = (*(condition for step in (*self.steps, *pending) for condition in step.given), *given)
        if given and prover.scope is self.scope:  # a checker of tensors has a scope of its own
            ranges = (condition for condition in given if condition.op != "==" or move.relation not in LINKS)
            prover = Prover(self.scope.assuming(*ranges), prover.domain, prover.moving, self.quoted)
            if prover.is_empty():
                return None
        if move.relation in LINKS:
            return RelationChecker(prover, given).check(line, move.node, move.relation, move.operation)
        return prover.check(line, move.node, move.relation)

    def then(self, node: Node, reason: Rule | Phrase, *, minor: bool = False, relation: str = "==") -> None:
        move = move_by(reason, node, minor, relation)
        if node != self.line and not self.attempt([move]):
            raise Unverified(f"the next line ({text(move.reason)}) could not be verified, so no derivation is shown")

    def start(self, reason: Phrase) -> None:
        """Record the left side itself as the first line."""
        self.steps.append(Step(self.left, reason, Verdict.PROVED, self.formula))

    def simplify(self, tidy: Callable[[Node], Node] = tidy) -> None:
        """Tidy the line. A mere rearrangement is no step of its own: it takes the place of the last line."""
        tidied = tidy(self.line)
        if tidied == self.line:
            return
        if self.steps and ink(tidied) >= ink(self.line) and self.steps[-1].node != self.left:
            if self.attempt([Move(tidied, Phrase("simplify"))]):
                *self.steps, last, step = self.steps
                verdict = step.verdict if last.verdict is Verdict.PROVED else last.verdict
                if tidied != self.line:
                    self.steps.append(replace(last, node=tidied, verdict=verdict))
        else:
            self.attempt([Move(tidied, Phrase("simplify"))])

    def apply(
        self, rules: Iterable[Rule], where: Callable[[Node], Iterable[Node]] = Node.walk, minor: bool = False
    ) -> bool:
        """Use the first rule that fits, at each outermost place that it fits."""
        for rule in rules:
            changes = {}
            for part in where(self.line):
                for bindings in rule.matches(part):
                    if all(self.prover.positive(need.replace(bindings)) for need in rule.positive):
                        changes[part] = trim(rule.result(bindings))
                        break
            if changes and self.attempt([move_by(rule, substituted(self.line, changes), minor)]):
                return True
        return False

    def quote(self, lemma: Derivation) -> None:
        """Let later lines rest on `lemma`. A line that may rest on it is no surer than the lemma is."""
        self.quoted[lemma.left] = lemma.steps[-1].node
        if any(step.verdict is not Verdict.PROVED for step in lemma.steps):
            self._only_sampled.append(lemma.left)

    def finish(self, **extras: Any) -> Derivation:
        if not self.steps:
            self.start(Phrase("as given"))
        return replace(Derivation(self.formula, self.left, tuple(self.steps)), **extras)


def substituted(line: Node, changes: Mapping[Node, Node]) -> Node:
    """`line` with the changes made, and the signs and brackets around them put right."""

    def swap(node: Node) -> Node:
        if node in changes:
            return changes[node]
        changed = node.map(swap)
        return node if changed is node else trim(changed, deep=False)

    return swap(line)
