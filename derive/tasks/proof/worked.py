"""A side that another verb can work out: an integral, a limit, a series, or a derivative by an entry.

Its steps come first, and its result then stands for it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from derive.core.errors import DeriveError
from derive.core.tree import Node, free_names
from derive.read.claim import Claim
from derive.records import Derivation
from derive.tasks.evaluation import evaluate
from derive.verify.prover import Verdict
from derive.write.blocks import Phrase


def needs_working_out(side: Node) -> bool:
    if side.find("probability", "diff", "call"):
        return False
    is_series = any(total.args[2:] and total.args[1] in free_names(total.args[0]) for total in side.find("sum"))
    return is_series or bool(side.find("integral", "limit", "infinity", "distribution"))


@dataclass(frozen=True)
class Worked:
    """`claim` is about the results."""

    claim: Claim
    left: Derivation | None
    right: Derivation | None

    def originals(self) -> dict[Node, Node]:
        return {own.steps[-1].node: own.left for own in (self.left, self.right) if own}

    def joined(self, proof: Derivation) -> Derivation:
        """The left side's steps open the chain, and those of the right side are a lemma."""
        steps, start = list(proof.steps), proof.left
        lemmas = [self.right] if self.right else []
        if self.left and proof.left == self.left.steps[-1].node:
            earlier = list(self.left.steps)
            if steps[0].reason in (Phrase("rearrange"), Phrase("as given")):
                earlier[-1] = replace(earlier[-1], node=steps.pop(0).node, meaning=None)
            steps, start = [*earlier, *steps], self.left.left
        elif self.left:
            lemmas.insert(0, self.left)
        if self.right and steps[-1].node == self.right.steps[-1].node:
            steps.append(
                replace(steps[-1], node=self.right.left, reason=Phrase("from above"), relation="==", meaning=None)
            )
        return replace(proof, left=start, steps=tuple(steps), lemmas=tuple(lemmas))


def worked_sides(claim: Claim) -> Worked | None:
    """The conditions that the working needs join the assumptions."""
    scope, found = claim.formula.scope, list[Derivation | None]()
    for side in claim.sides:
        try:
            own = evaluate(replace(claim.formula, subject=side, scope=scope)) if needs_working_out(side) else None
        except DeriveError:
            return None
        if own and any(step.verdict is not Verdict.PROVED for step in own.steps):
            raise DeriveError(
                "could not prove the claim: a step in working out a side could only be checked at samples"
            )
        if own and side.find("integral") and not {*scope.inputs(own.steps[-1].node)} <= {*scope.inputs(side)}:
            raise DeriveError("an indefinite integral has no one value; give its bounds, or state it as a derivative")
        scope = own.steps[-1].formula.scope if own else scope
        found.append(own and replace(own, notes=()))
    sides = tuple(own.steps[-1].node if own else side for own, side in zip(found, claim.sides))
    formula = replace(claim.formula, subject=sides[0] - sides[1], scope=scope)
    return Worked(Claim(formula, sides, claim.relations), *found)
