"""Claims about numbers, with sums, expectations and distributions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from derive.calculus.work import Move, Route, Work, substituted
from derive.core.distributions import written_density
from derive.core.effort import allowance
from derive.core.errors import DeriveError
from derive.core.functions import op_of
from derive.core.scope import Scope
from derive.core.tree import COMPARISONS, Node, add, apply, written_out
from derive.read.claim import Claim
from derive.records import Derivation
from derive.rules import algebra, identities, probability
from derive.rules.rule import Bindings, Rule
from derive.tasks.proof import bounds, logarithms, moments, slopes, totals
from derive.tasks.proof.bridge import JOINED, SPLIT, tidied, tidying
from derive.tasks.proof.chance import LawSteps
from derive.tasks.proof.domain import with_domain
from derive.tasks.proof.keys import Fingerprints, spelling
from derive.tasks.proof.moments import MOMENTS, Moments
from derive.tasks.proof.rewriting import by_rules, changed
from derive.tasks.proof.search import Theory
from derive.tasks.proof.totals import CONSTANT_OUT
from derive.tasks.proof.witness import values_said
from derive.verify import sampling
from derive.verify.claims import CLOSED, ClaimChecker
from derive.verify.worlds import World, compared
from derive.write.blocks import Phrase, listed

LONGEST_CONVEX, SAMPLING_EFFORT = 40, 50_000
WORLDS, TRIES = 12, 36  # that meet the assumptions; that are drawn
RULES = (*identities.SYMMETRIES, *algebra.DEFINITIONS, *identities.EXPONENTIALS, *identities.POWERS, *identities.CIRCLE)
_LOGARITHMS = frozenset(rule.phrase for rule in algebra.LOGARITHMS)
_THEOREMS = (*identities.SYMMETRIES, probability.BAYES)


class ScalarTheory(Theory):
    theorems = frozenset([*(rule.phrase for rule in _THEOREMS), *bounds.THEOREMS, *slopes.THEOREMS, *moments.THEOREMS])
    unmerged = frozenset([probability.PRODUCT.phrase])
    surcharged = frozenset([bounds.JENSEN])
    families = (_LOGARITHMS, frozenset([CONSTANT_OUT, *SPLIT.values()]))

    def __init__(self, claim: Claim) -> None:
        whole, scope = add(*claim.sides), claim.formula.scope
        self.sides, self.relations = claim.sides, claim.relations
        self.formula = replace(claim.formula, scope=with_domain(scope, whole))
        self.scope, self.whole = self.formula.scope, scope.inline(whole)
        self.checker, self.fingerprint = ClaimChecker(self.scope, whole), Fingerprints()
        self.moments, self.laws = Moments(self.scope), LawSteps(self.checker, self.whole)
        plain = tuple(condition for condition in self.checker.scope.conditions if not condition.find(*MOMENTS))
        if not (self.worlds or self._worlds_in(replace(self.checker.scope, conditions=plain))):
            raise DeriveError("no values were found that meet the assumptions and give both sides a value")

    def work(self, left: Node) -> Work:
        return Work(self.formula, left, prover=self.checker)

    # Steps

    def openings(self, line: Node) -> Iterator[Route]:
        scope, laws = self.scope, self.laws
        undone = [[move] for move in by_rules(line, (algebra.LOG_OF_EXP, *identities.UNITS), self._fits)]
        yield from undone or [[tidying(line)]]
        is_tidy = tidied(line) == line  # or else a term would cancel unseen, as it leaves a sum
        yield from ([move] for move in self._by_assumptions(line))
        yield from laws.summed_out(line)
        yield from laws.definitions(line)
        yield [Move(changed(line, written_out, "sum"), Phrase("write out the sum"))]
        yield from ([move] for move in by_rules(line, algebra.LOGARITHMS, self._fits))
        yield from totals.with_products(line, scope)
        yield from slopes.outward(line)
        yield from slopes.worked_out(line, self.formula)
        yield from ([move] for move in by_rules(line, RULES, self._fits))
        yield from ([move] for move in self._by_records(line))
        yield from logarithms.with_one_fraction(line)
        yield from self.moments.openings(line)
        yield from totals.openings(line, scope) if is_tidy else ()
        yield from ([move] for move in self._by_names(line))
        yield from slopes.with_deltas(line)
        yield from ([move] for move in by_rules(line, [identities.POSITIVE_EXPONENT], self._fits))
        yield from laws.openings(line)
        yield from slopes.of_probabilities(line, probability.DERIVATIVE_OF_LOG)

    def routes(self, line: Node) -> Iterator[Route]:
        yield from logarithms.joinings(line)
        for route in totals.routes(line, self.scope) if tidied(line) == line else ():
            yield route
            if route[-1].reason in JOINED.values() and route[-1].node != line:
                yield logarithms.then_joined(route)
        yield from slopes.of_probabilities(line, probability.LOG_DERIVATIVE)
        yield from self.laws.routes(line)
        yield from self.moments.routes(line)

    def _fits(self, rule: Rule, bindings: Bindings) -> bool:
        return all(self.checker.positive(need.replace(bindings)) for need in rule.positive)

    def _by_names(self, line: Node) -> Iterator[Move]:
        variables = {part.args[1] for part in line.find("diff")}
        bodies = {name: body for name in line.find("name") if (body := self.scope.body(name)) and name not in variables}
        if bodies:
            (name, body), *others = bodies.items()
            reason = Phrase("definition of {}", listed(list(bodies))) if len(bodies) < 3 else Phrase("by definition")
            is_short = not others and body.size < 4
            yield Move(substituted(line, bodies), Phrase("since {}", apply("==", name, body)) if is_short else reason)

    def _by_assumptions(self, line: Node) -> Iterator[Move]:
        equations = [condition for condition in self.scope.conditions if condition.op == "=="]
        known = {spelling(equation.args[0]): equation for equation in equations}
        if used := {part: known[spelling(part)] for part in line.walk() if known and spelling(part) in known}:
            values = {part: equation.args[1] for part, equation in used.items()}
            yield Move(substituted(line, values), Phrase("since {}", listed(list(dict.fromkeys(used.values())))))

    def _by_records(self, line: Node) -> Iterator[Move]:
        """A function that the rules do not define, by its record."""
        defined = {rule.left.op for rule in RULES}
        for op in dict.fromkeys(op for part in line.walk() if (op := op_of(part))):
            if op.definition and op.name not in defined:
                opened = changed(line, lambda call, op=op: op.definition(*call.args), op.name)  # type: ignore[misc]
                yield Move(opened, Phrase("definition of {}", op.name))
        if line.find("density"):
            yield Move(changed(line, written_density, "density"), Phrase("write out the density"))

    def bounds(self, line: Node, relation: str, goal: Node) -> Iterator[Route]:
        yield from bounds.preparations(line, self.checker)
        weak = relation[0] + "="
        for move in bounds.bounding_moves(line, self.checker):
            if self._fails(line, weak, move.node, 3) or self._fails(move.node, weak, goal, 3):
                continue
            if own := next((sign for sign in (relation, weak) if self.checker.check(line, move.node, sign)), None):
                yield [move._replace(relation=own)]

    def by_convexity(self, left: Node, relation: str, right: Node) -> list[Move]:
        if relation not in ("<=", ">=") or left.size + right.size > LONGEST_CONVEX:
            return []
        tight = self.checker.tight_at(*((left, right) if relation == ">=" else (right, left)))
        reason = Phrase("the difference is convex, and is 0 at its minimum, where {}", tight or "")
        return [Move(right, reason, relation=relation)] if tight else []

    # Values

    @cached_property
    def worlds(self) -> list[World]:
        """There may be none that has the moments that are assumed."""
        return self._worlds_in(self.checker.scope)

    def _worlds_in(self, scope: Scope) -> list[World]:
        drawn = (World(scope, self.whole, seed) for seed in range(TRIES))
        return list(islice((world for world in drawn if world.meets_assumptions()), WORLDS))

    def _fails(self, left: Node, relation: str, right: Node, count: int = WORLDS) -> World | None:
        """A tie refutes a strict inequality only if it is proved."""
        left, right = self.scope.inline(left), self.scope.inline(right)
        with allowance(SAMPLING_EFFORT):
            for world in self.worlds[:count]:
                side = compared(world(left), world(right))
                if side is not None and side not in COMPARISONS[relation] and (side or self.checker.equal(left, right)):
                    return world
        return None

    def counterexample(self, left: Node, relation: str, right: Node) -> Phrase | None:
        if world := self._fails(left, relation, right):
            return values_said(world.told(), *(world(self.scope.inline(side)) for side in (left, right)))
        if add(self.whole, *self.scope.conditions).find(*CLOSED, "call"):
            return None
        miss = sampling.compare(left, right, self.scope, relation, right)  # it looks at kinks, and at small differences
        if isinstance(miss, bool) or float(miss.left) == float(miss.right) or not math.isfinite(miss.right):
            return None
        return values_said(miss.inputs, miss.left, miss.right)

    def may_hold(self, left: Node, relation: str, right: Node) -> bool:
        """It must have a value wherever the claim has."""
        with allowance(SAMPLING_EFFORT):
            if self.counterexample(left, relation, right):
                return False
            tested = [world for world in self.worlds if math.isfinite(world(self.whole))]
            gap = self.scope.inline(left - right)
            return len(tested) >= WORLDS // 3 and all(math.isfinite(world(gap)) for world in tested)
        return False

    def presented(self, work: Work) -> Derivation:
        reasons = {step.reason for step in work.steps}
        notes = []
        if reasons & {slopes.UNDER_INTEGRAL, slopes.UNDER_EXPECTATION}:
            notes.append(Phrase("It is assumed that the derivative and the integral may be swapped."))
        if self.whole.find("probability", "entropy", "information"):
            notes.append(Phrase("Every probability is taken to be positive."))
        proof = work.finish(notes=tuple(notes))
        steps = (replace(step, node=self.shown(step.node), meaning=step.node) for step in proof.steps)
        return replace(proof, left=self.shown(proof.left), steps=tuple(steps))

    def shown(self, line: Node) -> Node:
        """With ∇, if the author has it."""
        return changed(line, lambda slope: Node("nabla", slope.args, 1), "diff") if self.formula.nabla else line
