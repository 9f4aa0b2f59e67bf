"""Solve a question: set the gradient to zero, eliminate the unknowns, and see what kind of point that is."""

from collections.abc import Iterator
from dataclasses import replace

from derive.calculus.relations import in_words
from derive.calculus.solve import isolated
from derive.core.effort import allowance
from derive.core.errors import MAX_EFFORT, DeriveError
from derive.core.functions import SWITCHES
from derive.core.scope import Scope
from derive.core.tree import IMPLIED, ZERO, Node, apply, both, conjuncts, derivative, is_symbol, rational
from derive.read.equations import MAXIMUM, Question
from derive.records import Derivation, Step
from derive.tasks.solving import wording
from derive.tasks.solving.curvature import Curvature, Optimality, Shown
from derive.tasks.solving.elimination import Candidate, Elimination, Pending
from derive.tasks.solving.moves import either, equation
from derive.tasks.solving.posing import Posed, posed
from derive.tasks.solving.signs import Signs, domain_of
from derive.tasks.solving.solution import Solution
from derive.tasks.solving.spaces import Arrays, Scalars, Space
from derive.tensor.indexing import has_tensors
from derive.vector.push import NoRule
from derive.verify import sampling
from derive.verify.prover import Prover, Verdict
from derive.verify.relations import gap
from derive.write.blocks import Phrase, listed
from derive.write.terminal import text

MAX_UNKNOWNS = 8
CURVATURE_EFFORT = 80_000


def solve(question: Question) -> Solution:
    with allowance(MAX_EFFORT):
        try:
            return _Solver(posed(question)).solution()
        except NoRule:
            raise DeriveError(
                "this cannot be solved in its notation; use each unknown either whole or by its entries throughout"
            ) from None
    raise DeriveError("the question is too long to solve; give names to its constant parts, or solve it in stages")


def _space(task: Posed) -> Space:
    kind = Arrays if has_tensors(task.formula, task.unknowns) else Scalars
    names = task.unknowns
    if not names:
        inputs = [name.value for name in kind(task.formula, task.shown, ()).inputs]
        inputs = [name for name in inputs if name not in task.multipliers]
        if not inputs or len(inputs) > (1 if task.has_objective else len(task.sides)) + len(task.multipliers):
            known = ", ".join(map(str, inputs))
            raise DeriveError(f"there are several variables ({known}); say which to solve for, with unknown or --for")
        names = tuple(inputs)
    if len(names) + len(task.multipliers) > MAX_UNKNOWNS:
        raise DeriveError(f"at most {MAX_UNKNOWNS} unknowns and constraints are solved at once")
    return kind(task.formula, task.shown, (*names, *task.multipliers))


class _Solver:
    def __init__(self, task: Posed) -> None:
        self.task, self.space = task, _space(task)
        space, count = self.space, len(self.space.unknowns) - len(task.multipliers)
        self.unknowns, self.multipliers = space.unknowns[:count], space.unknowns[count:]
        self.equations = [equation(*map(space.side, sides)) for sides in task.sides]
        self.objective = space.body(space.subject) if task.has_objective else ZERO
        self.domain = domain_of(Node("tuple", (self.objective, *self.equations)), Signs(space), task.has_objective)
        self.assumed = [condition for condition in space.scope.conditions if Signs(space).is_moving(condition)]
        space.restrict([condition for condition in self.domain if condition.op != "!="])
        self.signs = Signs(space, self.domain)
        self.poles: list[Node] = []  # conditions under which the gradients have values
        self.notes: list[Phrase] = []

    def solution(self) -> Solution:
        lemmas = self._gradients()
        gradients = {x: self.space.body(lemma.steps[-1].node) for x, lemma in zip(self.unknowns, lemmas)}
        self.poles = [c for line in gradients.values() for c in domain_of(line, self.signs, False) if c.op == "!="]
        in_order = sorted(gradients, key=lambda x: self.space.shape(x).rank)  # an intercept before the weights
        pending = [self._stationary(x, gradients[x]) for x in in_order]
        reason = Phrase("the constraint" if self.task.has_objective else "as given")
        pending += [Pending(line, reason) for line in self.equations]
        elimination = Elimination(self.signs, self.multipliers)
        found = elimination.points(pending)
        self.notes += [Phrase("{} has no solution.", line) for line in elimination.dead_ends]
        points = [point for point in map(self._admitted, _distinct(found, self.multipliers)) if point]
        if not points:
            raise self._refusal(wording.none_found(self.task.has_objective, elimination.is_complete))
        is_complete = elimination.is_complete and not any(map(self._is_open, points))
        findings = [Optimality()] * len(points)
        if self.task.sense:
            points, findings = self._best(points, gradients, is_complete)
        return self._presented(lemmas, points, findings, is_complete)

    def _gradients(self) -> list[Derivation]:
        if not self.task.has_objective:
            return []
        if kinks := list(filter(self.signs.is_moving, _kinks(self.objective))):
            raise self._refusal(Phrase("{} has a kink, where an optimum may be with no zero of the slope", kinks[0]))
        return [self.space.gradient(x) for x in self.unknowns]

    def _stationary(self, x: Node, gradient: Node) -> Pending:
        slope = derivative(self.space.subject, x)
        return Pending(equation(gradient, ZERO), Phrase("set {}", equation(slope, ZERO)), x)

    def _is_open(self, point: Candidate) -> bool:
        """Whether some unknown has no value."""
        return bool(point.conditions) or any(x not in point.values for x in self.unknowns)

    def _refusal(self, phrase: Phrase) -> DeriveError:
        said = [text(part.map(self.space.written), self.task.shown.notation) for part in (phrase, *self.notes)]
        return DeriveError(said[0] + (": " + " ".join(said[1:]).rstrip(".") if said[1:] else ""))

    def _admitted(self, point: Candidate) -> Candidate | None:
        """None if it is outside the domain. What is not known to hold there becomes a proviso."""
        signs, provisos = Signs(self.space, [c for c in point.known if not self.signs.is_moving(c)], ()), []
        values = {x: value for x, value in point.values.items() if is_symbol(x)}
        implied = [c for c in point.known if c.op == ">=" and self.signs.is_moving(c)]  # what a root was taken of
        for whole in dict.fromkeys([*self.domain, *self.poles, *self.assumed, *point.provisos, *implied]):
            for condition in conjuncts(whole):
                if not self.signs.is_moving(condition) or self._is_open(point):
                    provisos += [condition] if whole in point.provisos else []
                    continue
                there = _tidied(self.space.put(condition, values), self.space)
                if signs.fails(there):
                    where = [equation(x, value) for x, value in values.items() if x in self.unknowns]
                    self.notes.append(Phrase("{} is ruled out by {}.", listed(where), condition))
                    return None
                needs = signs.for_condition(there)
                provisos += needs
                signs = signs.assuming(needs)
        return replace(point, provisos=tuple(dict.fromkeys(provisos)), known=(*point.known, *provisos))

    def _best(
        self, points: list[Candidate], gradients: dict[Node, Node], is_complete: bool
    ) -> tuple[list[Candidate], list[Optimality]]:
        curvature = Curvature(self.signs, gradients, self.equations, self.task.sense)
        kept: list[tuple[Candidate, Optimality]] = []
        for point in points:
            finding = Optimality()
            with allowance(CURVATURE_EFFORT):
                finding = curvature.at(point, is_alone=is_complete and len(points) == 1)
            where = self._where(point)
            if finding.shown is Shown.WRONG:
                self.notes.append(wording.wrong_kind(where, self.task.sense, finding.conditions))
            elif finding.shown <= Shown.LOCAL and self._is_beaten(point, finding, points):
                self.notes.append(wording.beaten(where, self.task.sense, finding.shown is Shown.LOCAL))
            else:
                kept.append((point, finding))
        if not kept:
            raise self._refusal(wording.no_optimum(self.task.sense, is_complete))
        return [point for point, _ in kept], [finding for _, finding in kept]

    def _where(self, point: Candidate) -> Phrase:
        return listed([equation(x, point.values[x]) for x in self.unknowns if x in point.values] or point.conditions)

    def _is_beaten(self, point: Candidate, finding: Optimality, points: list[Candidate]) -> bool:
        """Whether the objective is better at another stationary point, or at a sample."""
        if isinstance(self.space, Arrays) or self._is_open(point):
            return False
        signs = self.signs.assuming((*point.known, *finding.conditions))
        value = self.space.put(self.objective, point.values)
        better = ">" if self.task.sense == MAXIMUM else "<"
        others = (self.space.put(self.objective, other.values) for other in points if not self._is_open(other))
        if any(signs.holds(apply(better, other, value)) for other in others if other != value):
            return True
        scope = self.space.scope.assuming(*point.provisos, *finding.conditions)
        found = (sampling.compare(value, self.objective, part, better + "=") for part in self._feasible(scope))
        return any(isinstance(outcome, sampling.Counterexample) for outcome in found)

    def _feasible(self, scope: Scope) -> Iterator[Scope]:
        """Parts of the domain in which every point meets the constraint, since that defines an unknown."""
        if not self.equations:
            yield scope
        for x in self.unknowns if len(self.equations) == 1 else ():
            for root in isolated(gap(self.equations[0]), x) or ():
                part = Scope({x: root}, scope.conditions)
                if Prover(part).equal(gap(self.equations[0]), ZERO):
                    yield part

    def _eigenvalue_problem(self, point: Candidate) -> tuple[Node, Node, Node] | None:
        """The u, S and λ of Su = λu, where uᵀSu is the objective and uᵀu = 1 the constraint."""
        if len(point.conditions) != 2 or len(self.space.unknowns) != 2 or not self.multipliers:
            return None
        (u, value), algebra, prover = self.space.unknowns, self.space.algebra, self.space.prover()
        image = next((side for side in point.conditions[0].args if side.op == "matmul" and side.args[-1] == u), None)
        if not image or self.space.shape(u).rank != 1:
            return None
        matrix = algebra.product(*image.args[:-1])
        lagrangian = u.T @ image + value * (1 - u.T @ u)
        is_fixed = algebra.is_symmetric(matrix) and not self.signs.is_moving(matrix)
        return (u, matrix, value) if is_fixed and prover.equal(self.objective, lagrangian) else None

    def _presented(
        self, lemmas: list[Derivation], points: list[Candidate], findings: list[Optimality], is_complete: bool
    ) -> Solution:
        space = self.space
        chains = list({id(chain): chain for point in points for chain in point.chains}.values())
        chains[-1] = _narrowed(chains[-1], points)
        *earlier, last = map(space.presented, [*lemmas, *chains])
        is_open = any(map(self._is_open, points))
        answers = () if is_open else [part for point in points for part in space.answers(point.values, self.unknowns)]
        finding = min(findings, key=lambda own: own.shown)
        needs = [c for point, own in zip(points, findings) for c in (*point.provisos, *own.conditions)]
        needs = Signs(space, [c for c in self.domain if not self.signs.is_moving(c)], ()).fewest(needs)
        said = [*self.notes]
        if is_open:
            closed = [self._where(point) for point in points if not self._is_open(point)]
            said += [Phrase("{} is a solution.", where) for where in closed]
            said.append(wording.no_closed_form(next(filter(self._is_open, points)), space.unknowns))
        elif len(self.unknowns) > 1 or (len(points) > 1 and last.steps[-1].node.op != "or"):
            said.append(wording.so([self._where(point) for point in points]))
        if eigen := self._eigenvalue_problem(points[0]):
            said[-1] = wording.eigenvector(*eigen, self.task.sense)
        elif self.task.sense:
            said.append(wording.optimum(finding, self.task.sense, space.subject, is_open, bool(self.equations)))
        if not is_open and finding.shown is not Shown.ALONE:
            said.append(wording.others(is_complete, self.task.has_objective))
        if needs:
            said.append(Phrase("All of this holds if {}.", listed(list(map(in_words, _ranges(needs))))))
        ranges = _ranges([c for c in self.domain if c.op != "!=" and c not in self.assumed and self.task.has_objective])
        taken = [Phrase("We take {}.", listed(ranges)).map(space.written)] if ranges else []
        return Solution(
            space.shown,
            last.left,
            last.steps,
            tuple(earlier),
            opening=(*self.task.opening, *taken),
            answers=tuple(answers),
            preface=self.task.lemmas,
            checks=tuple(map(space.presented, finding.lemmas)),
            conclusion=tuple(phrase.map(space.written) for phrase in said),
            optimum=None if finding.shown < Shown.LOCAL else "local" if finding.shown is Shown.LOCAL else "global",
            is_complete=is_complete,
        )


def _narrowed(chain: Derivation, points: list[Candidate]) -> Derivation:
    """A last line that lists roots is followed by those of them that were kept."""
    last = chain.steps[-1]
    values = {equation(x, value) for point in points for x, value in point.values.items()}
    kept = [root for root in last.node.args if root in values]
    if last.node.op != "or" or len(kept) in (0, len(last.node.args)):
        return chain
    step = Step(either(kept), Phrase("the rest is ruled out below"), Verdict.PROVED, last.formula, IMPLIED)
    return replace(chain, steps=(*chain.steps, step))


def _kinks(node: Node) -> Iterator[Node]:
    """The square of a norm has none, and nor has a norm that is divided by."""
    if node.op in (*SWITCHES, "norm"):
        yield node
    for place, arg in enumerate(node.args):
        is_squared = node.op == "pow" and (rational(node.args[1]) or 0) >= 2
        is_smooth = arg.op == "norm" and (is_squared or (node.op == "div" and place == 1))
        yield from _kinks(arg.args[0] if is_smooth else arg)


def _distinct(points: list[Candidate], multipliers: list[Node]) -> list[Candidate]:
    def key(point: Candidate) -> tuple[object, ...]:
        return frozenset(item for item in point.values.items() if item[0] not in multipliers), point.conditions

    return list({key(point): point for point in points}.values())


def _tidied(condition: Node, space: Space) -> Node:
    if condition.op in ("and", "or"):
        return condition.map(lambda part: _tidied(part, space))
    return condition.map(space.tidy)


def _ranges(conditions: list[Node]) -> list[Node]:
    """θ > 0 and θ < 1 are 0 < θ < 1."""
    found = list(conditions)
    for low in conditions:
        for high in conditions:
            if (low.op, high.op) == (">", "<") and low.args[0] == high.args[0] and low in found and high in found:
                found[found.index(low)] = both(apply("<", *low.args[::-1]), high)
                found.remove(high)
    return found
