"""Claims about vectors and matrices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from derive.calculus.work import Move, Route, Work, substituted
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import ZERO, Node, add, entries, family, free_indices, reindex, scripts, symbol, tensor_of
from derive.read.claim import Claim
from derive.read.conventions import is_bold
from derive.read.question import question_in
from derive.records import Derivation, Formula
from derive.rules import algebra, identities
from derive.rules.rule import Bindings, Rule
from derive.tasks.proof import totals
from derive.tasks.proof.bridge import tidying
from derive.tasks.proof.keys import Fingerprints
from derive.tasks.proof.matrices import MatrixSteps
from derive.tasks.proof.rewriting import by_rules
from derive.tasks.proof.search import TURNED, Theory
from derive.tasks.proof.witness import values_said, where
from derive.tensor.indexing import indexed
from derive.vector.claims import ArrayClaimChecker
from derive.vector.gradient import Gradients
from derive.vector.present import Presenter, variable_in
from derive.vector.problem import Problem
from derive.verify.matrices import ORDERS
from derive.verify.prover import Verdict
from derive.write.blocks import Phrase

RULES = (*algebra.LOGARITHMS, *identities.SYMMETRIES, algebra.DEFINITIONS[0], *identities.EXPONENTIALS)
OTHER_SIDE = symbol("otherside")


class _ArrayPrints(Fingerprints):
    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.shape = problem.shape

    def is_array(self, node: Node) -> bool:
        return self.shape(node).rank > 0


class ArrayTheory(Theory):
    """A derivative must be a whole side. It is worked out first, and its result then stands for it."""

    def __init__(self, claim: Claim) -> None:
        self.formula, self.relations = replace(claim.formula, restatement=()), claim.relations
        self.formula = _with_scalars(self.formula)
        self._features = _features(claim)
        sides = [side.replace(self._features) for side in claim.sides]
        slopes = [side for side in sides if side.find("diff")]
        if slopes[1:] or (slopes and len(sides) > 2):
            raise DeriveError("among vectors and matrices, a claim may have one derivative, which is one of two sides")
        self.worked: Derivation | None = None
        self._has_slope, self.may_turn = bool(slopes), not slopes
        self._is_turned = bool(slopes) and slopes[0] != sides[0]
        self.sides = self._with_derivative(sides, slopes[0]) if slopes else self._plain(sides)
        self.checker = ArrayClaimChecker(self.gradients.checker)
        self.steps = MatrixSteps(self.problem, self.checker, add(*self.sides))
        self.fingerprint, self.families = _ArrayPrints(self.problem), self.steps.families
        self.presenter = Presenter(self._posed, self.gradients, {})

    def _pose(self, subject: Node, extra: dict[Node, Node]) -> Formula:
        scope = self.formula.scope
        definitions = {**{name: body.replace(self._features) for name, body in scope.definitions.items()}, **extra}
        self._posed = replace(self.formula, subject=subject, scope=replace(scope, definitions=definitions))
        self.problem = Problem(indexed(self._posed), subject in scope.definitions)
        for name, body in self.problem.bodies.items():
            if not self._has_slope or tensor_of(name) == OTHER_SIDE:
                self.problem.definitions[name] = body  # tidying may lose a name, as in A⁻¹A
        self.problem.written = {part: book for part, book in self.problem.written.items() if ZERO not in book.args}
        self.gradients = Gradients(self.problem)
        return self._posed

    def _plain(self, sides: list[Node]) -> tuple[Node, ...]:
        self._pose(Node("add", tuple(-side for side in sides)), {})
        spelled = self.problem.written.items()  # as ‖A‖_F and |A|; a longer part may stand for another than it is
        self.problem.written = {part: book for part, book in spelled if part.op in ("norm", "det") and part.size == 2}
        return tuple(_zero_or(side.args[0]) for side in self.problem.bodies[self.problem.subject].args)

    def _with_derivative(self, sides: list[Node], slope: Node) -> tuple[Node, ...]:
        """The variable tells the shape of the other side, if that is a gradient."""
        (other,) = (side for side in sides if side != slope)
        question, variables = question_in(replace(self.formula, subject=slope))
        if not variables or question.subject.find("diff"):
            raise DeriveError(
                "among vectors and matrices, a derivative must be a whole side; put all of it in brackets"
            )
        is_zero = _zero_or(other) == ZERO
        try:
            extra = {OTHER_SIDE: Node("add", (-other, *variables[:1] * (len(variables) == 1), ZERO))}
            posed = self._pose(question.subject, {} if is_zero else extra)
        except DeriveError:
            posed = self._pose(question.subject, {OTHER_SIDE: Node("add", (-other, ZERO))})
        first, *more = (variable_in(self.problem, posed, x.value) for x in variables)
        self.worked = self.gradients.by(first)
        for x in more:
            self.worked = self.gradients.again(self.worked, x)
        result = self.problem.algebra(self.gradients.written_out(self.worked.steps[-1].node, float("inf")))
        bodies = (body for name, body in self.problem.bodies.items() if tensor_of(name) == OTHER_SIDE)
        target = ZERO if is_zero else next(bodies).args[0].args[0]
        if self._is_turned:
            self.relations = tuple(TURNED[sign] for sign in self.relations)
        return result, target

    def work(self, left: Node) -> Work:
        return Work(self.gradients.system.formula, left, prover=self.checker)

    def clean(self, line: Node) -> Node:
        return self.steps.clean(line)

    def shown(self, line: Node) -> Node:
        is_result = self.worked and line is self.sides[0]
        return self._with_features(self.presenter.shown(self.worked.left if self.worked and is_result else line))

    def _with_features(self, node: Node) -> Node:
        calls = {family(name): (call, scripts(name)) for call, name in self._features.items()}
        found = {name: calls[family(name)] for name in entries(node) if family(name) in calls}
        return node.replace({name: reindex(call, dict(zip(own, scripts(name)))) for name, (call, own) in found.items()})

    def openings(self, line: Node) -> Iterator[Route]:
        return map(self._cleaned, self._openings(line))

    def routes(self, line: Node) -> Iterator[Route]:
        return map(self._cleaned, chain(self.steps.routes(line), totals.routes(line, Scope())))

    def _cleaned(self, route: Route) -> Route:
        return [move._replace(node=self.clean(move.node)) for move in route]

    def _openings(self, line: Node) -> Iterator[Route]:
        system = self.gradients.system
        yield [tidying(line)]
        for name in (name for name in entries(line) if tensor_of(name) in system.definitions):
            yield [Move(substituted(line, {name: system.body(name)}), Phrase("definition of {}", tensor_of(name)))]
        yield from self.steps.openings(line)
        yield from totals.openings(line, Scope())
        yield from ([move] for move in by_rules(line, RULES, self._fits))

    def _fits(self, rule: Rule, bindings: Bindings) -> bool:
        return all(self.checker.positive(need.replace(bindings)) for need in rule.positive)

    def bounds(self, line: Node, relation: str, goal: Node) -> Iterator[Route]:
        for move in self.steps.bounding_moves(line):
            if self.checker.check(line, move.node, relation):
                yield [move._replace(relation=relation)]

    def counterexample(self, left: Node, relation: str, right: Node) -> Phrase | None:
        if not self.checker.fit(left, right):
            raise DeriveError("the sides of this claim have different shapes")
        if not (miss := self.checker.counterexample(left, relation, right)):
            return None
        inputs = {self._with_features(name): value for name, value in miss.inputs.items()}
        if relation in ORDERS and self.problem.shape(left - right).rank == 2:
            return where(inputs, Phrase("the difference of the sides has the eigenvalue {}", f"{miss.left:.4g}"))
        found = values_said(inputs, *(miss.left, miss.right)[:: -1 if self._is_turned else 1])
        return Phrase("{}, in entry {}", found, ", ".join(str(k + 1) for k in miss.place)) if miss.place else found

    def may_hold(self, left: Node, relation: str, right: Node) -> bool:
        if self.worked and left is not self.sides[0]:
            return False
        return self.checker.is_borne_out(left, relation, right)

    def presented(self, work: Work) -> Derivation:
        found = work.finish()
        if self.worked:
            steps = [step for step in found.steps if step.node != found.left]
            if steps and steps[0].reason == Phrase("rearrange"):
                steps[0] = replace(self.worked.steps[-1], node=steps[0].node)
            start = (
                self.worked.steps[:-1]
                if steps and steps[0].reason == self.worked.steps[-1].reason
                else self.worked.steps
            )
            found = replace(self.worked, steps=(*start, *steps), lemmas=tuple(self.gradients.lemmas))
        shown = self._restored(self.presenter.derivation(replace(found, notes=tuple(self.gradients.notes))))
        if any(step.verdict is not Verdict.PROVED for part in (*shown.lemmas, shown) for step in part.steps):
            raise DeriveError("could not prove the claim: a line of the derivative could only be checked at samples")
        notes = (
            [Phrase("Each matrix that is inverted is taken to be invertible.")] if add(*self.sides).find("inv") else []
        )
        return replace(shown, notes=(*shown.notes, *notes))

    def _restored(self, proof: Derivation) -> Derivation:
        steps = tuple(replace(step, node=self._with_features(step.node)) for step in proof.steps)
        lemmas = tuple(map(self._restored, proof.lemmas))
        formula = replace(
            self._posed,
            subject=self._with_features(self._posed.subject),
            scope=self.formula.scope,
            components=self.problem.components,
        )
        return replace(proof, formula=formula, left=self._with_features(proof.left), steps=steps, lemmas=lemmas)


def _with_scalars(formula: Formula) -> Formula:
    """An author who sets vectors in bold means a number by a small letter that is not."""
    scope = formula.scope
    small = [name for name in scope.inputs(formula.subject) if name.op == "name" and name.value.stem[0].islower()]
    if not any(map(is_bold, small)):
        return formula
    plain = [name for name in small if not is_bold(name) and not scripts(name) and name not in scope.kinds]
    return replace(formula, scope=scope.with_shapes(dict.fromkeys(plain, ())))


def _zero_or(side: Node) -> Node:
    return ZERO if side.op == "zeros" else side


def _features(claim: Claim) -> dict[Node, Node]:
    """A name φ_n for each vector φ(x_n) that no derivative moves."""
    whole = claim.formula.scope.inline(claim.formula.subject)
    moving = {part.args[1].value.stem for part in whole.find("diff") if part.args[1].op == "name"}
    calls = [call for call in whole.find("call") if is_bold(call.value[0]) and not call.value[1]]
    names = {}
    for call in calls:
        is_fixed = not any(name.value.stem in moving for name in call.find("name"))
        if is_fixed and len({other for other in calls if other.value == call.value}) == 1:
            names[call] = Node("name", value=replace(call.value[0], below=tuple(free_indices(call)), spelling=""))
    return names
