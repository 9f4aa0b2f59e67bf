"""From a question to the one formula that is worked on: an objective, its logarithm, or a Lagrangian."""

from dataclasses import dataclass, replace

from derive.calculus.cost import ink
from derive.calculus.densities import prepared
from derive.calculus.product import Product
from derive.core.alphabet import unused_stem
from derive.core.chance import abstract_parts
from derive.core.densities import DENSITIES
from derive.core.errors import DeriveError
from derive.core.functions import log, op_of
from derive.core.kinds import Kind, Structure
from derive.core.tree import (
    ZERO,
    Name,
    Node,
    add,
    free_indices,
    indices_of,
    mul,
    rational,
    subscripted,
    symbol,
)
from derive.read.conventions import is_bold
from derive.read.equations import MAXIMUM, Question
from derive.records import Derivation, Formula
from derive.tasks.evaluation import evaluate
from derive.tensor.indexing import has_tensors, indexed
from derive.write.blocks import Phrase, listed


@dataclass(frozen=True)
class Posed:
    """The subject of `formula` is to be stationary, if it `has_objective`. `sides` name those of each equation."""

    formula: Formula
    shown: Formula  # without those names
    unknowns: tuple[Name, ...]
    sides: tuple[tuple[Node, Node], ...]
    has_objective: bool = False
    sense: int = 0
    multipliers: tuple[Name, ...] = ()
    opening: tuple[Phrase, ...] = ()
    lemmas: tuple[Derivation, ...] = ()  # the working out of an expectation, a divergence or an integral


def posed(question: Question) -> Posed:
    return _Poser(question).posed()


class _Poser:
    def __init__(self, question: Question) -> None:
        self.question, self.unknowns = question, question.unknowns
        self.objective, self.equations = question.objective, list(question.equations)
        self._take_derivatives()
        self.lemmas: list[Derivation] = []
        self.remarks: list[Phrase] = []
        whole = self._worked_out(question.formula)
        whole = replace(whole, subject=Node("tuple", (self.objective or ZERO, *self.equations)))
        whole, remarks = prepared(whole, "be solved", self.unknowns)
        self.remarks += remarks
        objective, *self.equations = whole.subject.args
        self.objective, self.scope = self.objective and objective, whole.scope
        self.definitions, self.kinds = dict(self.scope.definitions), dict(self.scope.kinds)
        self.parts = [*self.definitions, *self.definitions.values(), *self.equations, self.objective or ZERO]
        self.names = [name for part in self.parts for name in part.find("name")]
        self.stems = {part.value.stem for name in self.names for part in (name, *free_indices(name))}
        if any(part.find("diff") for part in self.parts):
            raise DeriveError("a derivative can only be set to 0, and must then be the whole of one side")

    def _take_derivatives(self) -> None:
        """∇f = 0 asks for the stationary points of f."""
        slopes = [equation.args[0] for equation in self.equations if _is_stationary(equation)]
        functions = {slope.args[0] for slope in slopes}
        if not self.objective and len(functions) == 1 and len(slopes) == len(self.equations):
            variables = tuple(slope.args[1].value for slope in slopes)
            if set(self.unknowns) <= set(variables):
                self.objective, self.equations, self.unknowns = functions.pop(), [], variables

    def _worked_out(self, formula: Formula) -> Formula:
        """An objective with an expectation, a divergence or an integral is evaluated first. Moments get names."""
        parts = abstract_parts(self.objective or ZERO, formula.scope)
        if not self.objective or all(part.op in ("density", "distribution") for part in parts):
            return formula
        self.lemmas.append(lemma := evaluate(replace(formula, subject=self.objective)))
        answer = lemma.answer
        taken = {name.value.stem for name in answer.subject.find("name")} | {name.stem for name in self.unknowns}
        left = dict.fromkeys(abstract_parts(answer.subject, answer.scope))
        fixed = [part for part in left if not any(name.value in self.unknowns for name in answer.scope.names(part))]
        names = {part: symbol(unused_stem(taken, *"mab"), k) for k, part in enumerate(sorted(fixed, key=ink), 1)}
        self.remarks += [Phrase("Write {} for {}.", name, part) for part, name in names.items()]
        self.objective = answer.subject.replace(names)
        return answer

    def posed(self) -> Posed:
        subject, multipliers, opening = None, list[Node](), list[Phrase]()
        if self.objective:
            subject = self._named(self.objective)
            self._take_covariances()
            opening.append(self._aim(subject))
            if self.question.sense and _is_likelihood(self.definitions[subject]):
                opening.append(Phrase("The logarithm rises, so we may work with that of {}.", subject))
                subject = self._define(Name(self._stem("ell", "F")), log(subject))
            if self.equations:
                multipliers = [self._multiplier(equation) for equation in self.equations]
                penalties = map(_penalty, multipliers, self.equations)
                subject = self._define(Name(self._stem("L", "Lambda"), font="mathcal"), add(subject, *penalties))
                opening.append(Phrase("Its Lagrangian is {}.", subject))
        shown = self._formula(subject or add(*(_gap(equation) for equation in self.equations)))
        sides = tuple(self._sides(place, equation) for place, equation in enumerate(self.equations))
        names = tuple((name.args[0] if name.args else name).value for name in multipliers)
        formula = self._formula(subject or list(self.definitions)[-1])
        return Posed(
            formula,
            shown,
            self.unknowns,
            sides,
            bool(subject),
            self.question.sense,
            names,
            (*opening, *self.remarks),
            tuple(self.lemmas),
        )

    def _formula(self, subject: Node) -> Formula:
        scope = replace(self.scope, definitions=dict(self.definitions), kinds=dict(self.kinds))
        return replace(self.question.formula, subject=subject, scope=scope)

    def _aim(self, subject: Node) -> Phrase:
        if not self.question.sense:
            return Phrase("We look for the stationary points of {}.", subject)
        aim = Phrase("We maximise {}" if self.question.sense == MAXIMUM else "We minimise {}", subject)
        if spelled := [self._as_written(name) for name in self.unknowns]:
            aim = Phrase("{} over {}", aim, listed(spelled))
        return Phrase("{}, subject to {}.", aim, listed(self.equations)) if self.equations else Phrase("{}.", aim)

    def _as_written(self, unknown: Name) -> Node:
        return next((name for name in self.names if name.value == unknown), Node("name", value=unknown))

    def _stem(self, *stems: str) -> str:
        self.stems.add(stem := unused_stem(self.stems, *stems))
        return stem

    def _define(self, name: Name, body: Node) -> Node:
        self.definitions[defined := Node("name", value=name)] = body
        return defined

    def _named(self, objective: Node) -> Node:
        if objective in self.definitions:
            return objective
        if has_tensors(self._formula(objective), self.unknowns):  # each μ_k is the best where their sum is
            own = {script for name in self.unknowns for script in name.below}
            for k in (k for k in free_indices(objective) if k in own):
                objective = Node("sum", (objective, k))
        stems = ("f", "J", "F") if self.equations else ("L", "J", "f")
        return self._define(Name(self._stem(*stems)), objective)

    def _take_covariances(self) -> None:
        """An unknown matrix under a log det is looked for among the positive definite ones."""
        for part in (part.args[0] for whole in self.parts for part in whole.find("det", "bars")):
            is_matrix = part.op == "name" and part.value in self.unknowns and part.value.stem[0].isupper()
            if is_matrix and not self.scope.kind(part).structure:
                self.kinds[part] = self.scope.kind(part).refined(Kind(None, (Structure.DEFINITE,)))

    def _multiplier(self, constraint: Node) -> Node:
        """As it stands before its constraint: λ, λᵀ before a vector, or λ_i if there is one for each i."""
        name = Name(self._stem("lambda", "nu", "eta", "alpha", "gamma", "kappa"))
        alone = self._formula(gap := _gap(constraint))
        if not has_tensors(alone, self.unknowns) or not (axes := indices_of(indexed(alone).subject)):
            return Node("name", value=name)
        if len(axes) == len(free_indices(gap)):
            return subscripted(Node("name", value=name), free_indices(gap))
        if len(axes) > 1:
            raise DeriveError("a constraint must be an equation between numbers or between vectors")
        return Node("name", value=replace(name, font="boldsymbol" if any(map(is_bold, self.names)) else "")).T

    def _sides(self, place: int, equation: Node) -> tuple[Node, Node]:
        """Each side gets a name, and so does their difference, which shows that they have one shape."""

        def named(role: str, body: Node) -> Node:
            if rational(body) is not None or body.op == "zeros":
                return body if body.op != "zeros" else ZERO
            name = symbol(f"{role}{place}")
            if has_tensors(self._formula(body), self.unknowns):
                name = subscripted(name, free_indices(body))
            return self._define(name.value, body)

        sides = named("left", equation.args[0]), named("right", equation.args[1])
        if not _gap(equation).find("name"):
            raise DeriveError("an equation between numbers has nothing to solve for")
        named("gap", _gap(equation))
        return sides


def _is_stationary(equation: Node) -> bool:
    slope, value = equation.args
    return slope.op == "diff" and not slope.args[0].find("diff") and (value == ZERO or value.op == "zeros")


def _gap(equation: Node) -> Node:
    left, right = equation.args
    return left if right == ZERO or right.op == "zeros" else left - right


def _penalty(multiplier: Node, constraint: Node) -> Node:
    left, right = constraint.args
    is_zero = _gap(constraint) == left
    term = mul(multiplier, left if is_zero else Node("add", (right, -left)))
    for k in reversed(free_indices(multiplier)):
        term = Node("sum", (term, k))
    return -term if is_zero else term


def _is_likelihood(objective: Node) -> bool:
    """Whether it is a product that its logarithm takes apart."""
    term = Product.of(objective)
    powers = [base for base in term.powers if base.op == "pow" and rational(base.args[1]) is None]
    is_product = any(base.op == "prod" or op_of(base) in DENSITIES.values() for base in term.powers) or (
        bool(powers) and len(term.powers) > 1
    )
    return term.coefficient > 0 and is_product
