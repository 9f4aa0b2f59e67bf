"""Means, covariances, entropies and divergences of normal vectors, in vectors and matrices."""

from dataclasses import replace
from functools import partial

from derive.calculus.densities import NORMAL, concrete
from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Work
from derive.core.alphabet import unused_stem
from derive.core.chance import distribution_of
from derive.core.errors import DeriveError
from derive.core.functions import log
from derive.core.kinds import Kind
from derive.core.scope import Scope
from derive.core.tree import ZERO, Name, Node, add, apply, symbol
from derive.read.conventions import is_bold
from derive.records import Derivation, Formula
from derive.tasks.arrays import printed, put_in
from derive.tasks.densities import BY_DEFINITION, weight_of
from derive.tasks.expectations import DEFINITIONS
from derive.tasks.quadratic_forms import Averager, Law
from derive.tensor.indexing import indexed
from derive.vector.problem import ArrayChecker, Problem
from derive.vector.push import NoRule
from derive.verify.definitions import are_separate, expected, in_expectations, outcome_for, random_in
from derive.verify.jets import RandomVector, without_expectations
from derive.verify.prover import Verdict
from derive.verify.ratio import Undecided
from derive.write.assumptions import inferred
from derive.write.blocks import Phrase, listed

_DEFINED = {**DEFINITIONS, "integral": BY_DEFINITION}


def evaluate_in_vectors(formula: Formula, whole: Node) -> Derivation:
    """`whole` is the formula with its names written out."""
    try:
        return _evaluate(formula, whole)
    except NoRule:
        raise DeriveError("the sizes in this formula are unclear; give them with assume, as in 'x: n'") from None


def _evaluate(formula: Formula, whole: Node) -> Derivation:
    scope = replace(formula.scope, definitions={})
    defined = _by_definition(whole, scope)
    line, laws = _unbound(defined, scope)
    stand_in, means = _stand_in(formula, line, laws)
    problem = Problem(indexed(stand_in))
    start, moments = _in_algebra(problem, means, list(laws))
    checker = _MomentChecker(problem, moments, dict.fromkeys([formula.subject, defined], start))
    work = Work(checker.arrays.formula, formula.subject, prover=checker)
    if whole.find("variance", "covariance"):
        is_of_a_number = whole.find("variance") and not problem.shape(start).rank
        work.then(
            tidy(start), Phrase("definition of the variance" if is_of_a_number else "definition of the covariance")
        )
    elif reasons := [_DEFINED[part.op] for part in whole.find(*_DEFINED)]:
        work.then(defined, reasons[0])
    if line.find("density"):
        work.then(start, Phrase("the log of each density" if line.find("density")[1:] else "the log of the density"))
    Averager(problem, moments).work_out(work, start)

    write = problem.writer()
    shown = replace(formula, scope=replace(formula.scope, kinds=_with_structure(formula.scope, problem)))
    found = printed(work.finish(), shown, problem, lambda line: line if line in checker.given else write(line))
    notes = [Phrase("The unit is the nat.")] if whole.find("kl", "entropy", "cross_entropy") else []
    if bound := [apply("drawn", x, law) for x, law in laws.items() if not distribution_of(x, scope)]:
        notes.append(Phrase("Each expectation is over {}.", listed(bound)))
    sizes = {problem.shape(x).rows: x for x in laws}
    notes += [
        Phrase("{} is the dimension.", size) for size in sizes if size and work.line.has(size) and size.op == "name"
    ]
    if not all(is_bold(name) for name in whole.find("name") if problem.shape(name).rank):
        notes += filter(None, [inferred(stand_in.subject, stand_in.scope, problem.components.scope)])
    return replace(found, notes=tuple(notes))


def _by_definition(node: Node, scope: Scope) -> Node:
    """With expectations as the only operators."""
    if node.op in ("variance", "covariance"):
        u, v = (Node("add", (side, -expected(side))) for side in (node.args[0], node.args[-1]))
        return expected(u * apply("transpose", v)).map(partial(_by_definition, scope=scope))
    if node.op == "integral" and not node.args[2:] and (weight := weight_of(*node.args)):
        rest = tidy(node.args[0] / weight)
        return Node("expectation", (rest, node.args[1], weight.args[0]))
    if node.op in _DEFINED and (defined := in_expectations(node, scope)):
        x = outcome_for(node, scope)
        is_heavy = any(map(is_bold, node.find("name")))
        return defined.replace({x: Node("name", value=Name(x.value.stem, font="mathbf"))}) if is_heavy else defined
    return node.map(partial(_by_definition, scope=scope))


def _unbound(line: Node, scope: Scope) -> tuple[Node, dict[Node, Node]]:
    """With each expectation over all that is random, and the law of each random vector."""
    names = [name for part in line.find("expected") for name in random_in(part.args[0], scope)]
    laws = {name: distribution_of(name, scope) for name in names}
    if any(not are_separate([a], [b], scope) for a in laws for b in laws if a != b):
        raise DeriveError("several random vectors must be independent; if they are, assume 'all independent'")
    for mean in line.find("expectation"):
        _, x, law = mean.args
        if laws.setdefault(x, law) != law or any(law.has(other) for other in laws):
            raise DeriveError("in vectors, each variable must have one distribution, whose parameters are not random")
    if not laws or line.find("integral", "limit") or not all(law and law.value == NORMAL for law in laws.values()):
        raise DeriveError(r"in vectors, evaluate works out expectations under normal laws, as in x \sim N(\mu, \Sigma)")

    def unbound(node: Node) -> Node:
        return expected(unbound(node.args[0])) if node.op == "expectation" else node.map(unbound)

    return unbound(line), {x: law for x, law in laws.items() if law}


def _stand_in(formula: Formula, line: Node, laws: dict[Node, Node]) -> tuple[Formula, list[Node]]:
    """A formula without chance, from which shapes are inferred, and the names in it that stand for expectations.

    It defines those, then `line`, and then x - μ and Σ + x xᵀ for each law.
    """
    definitions: dict[Node, Node] = {}
    means: dict[Node, Node] = {}

    def named(part: Node) -> Node:
        definitions[name := symbol(f"#{len(definitions)}")] = part
        return name

    def without_operators(node: Node) -> Node:
        node = node.map(without_operators)
        if node.op == "expected" and node not in means:
            means[node] = named(node.args[0])
        return means.get(node, node)

    named(without_operators(line))
    for x, law in laws.items():
        named(x - law.args[0])
        named(law.args[1] + x * apply("transpose", x))
    # A density makes its covariance positive definite, and a product with x makes its mean a vector.
    densities = [*(apply("density", law, x) for x, law in laws.items()), *line.find("density")]
    logs = [log(density) for density in densities if not density.args[0].args[1].find("identity")]
    pairs = [(x, law.args[0] if law.args[0].op == "name" else x) for law, x in (density.args for density in densities)]
    subject = named(add(*logs, *(apply("transpose", x) * mean for x, mean in pairs)))
    kinds = {name: Kind(kind.shape, kind.structure) for name, kind in formula.scope.kinds.items()}
    scope = Scope(definitions, formula.scope.conditions, kinds)
    if not any(scope.shapes.values()):
        stems = {name.value.stem for body in definitions.values() for name in body.find("name")}
        scope = scope.with_shapes({next(iter(laws)): (symbol(unused_stem(stems, *"DdMm")),)})
    return concrete(Formula(subject, scope, formula.log), "be worked out in vectors")[0], list(means.values())


def _in_algebra(problem: Problem, means: list[Node], vectors: list[Node]) -> tuple[Node, dict[Node, Law]]:
    """The line and the laws, from the definitions of the stand-in."""

    def opened(node: Node) -> Node:
        if node not in problem.definitions:
            return node.map(opened)
        body = opened(problem.definitions[node])
        return expected(tidy(body)) if node in means else body

    line, *parts = (opened(symbol(f"#{len(means) + k}")) for k in range(1 + 2 * len(vectors)))
    laws = {}
    for x, gap, spread in zip(vectors, parts[::2], parts[1::2]):
        zeros = Node("zeros", value=problem.shape(x).rows)
        mean, covariance = (put_in(problem, part, {x: zeros}) for part in (-gap, spread))
        if problem.shape(covariance).rank < 2 or covariance.find("ones") or mean.find("ones"):
            raise DeriveError(f"the mean of {x.value} must be a vector, and its covariance a matrix")
        laws[x] = Law(zeros if mean == ZERO else mean, covariance)
    return problem.algebra(line), laws


def _with_structure(scope: Scope, problem: Problem) -> dict[Node, Kind]:
    """A covariance is positive definite, and the output says so."""
    found = {
        name: Kind(None, kind.structure) for name, kind in problem.components.scope.kinds.items() if kind.structure
    }
    return {**found, **scope.kinds}


class _MomentChecker(ArrayChecker):
    """`given` are the lines in a book's notation, each with what it is by definition."""

    def __init__(self, problem: Problem, laws: dict[Node, Law], given: dict[Node, Node]) -> None:
        super().__init__(problem)
        self.given, self.vectors = given, [self._vector(x, law) for x, law in laws.items()]

    def _vector(self, x: Node, law: Law) -> RandomVector:
        def entries(array: Node, *indices: Node) -> Node:
            return self.meaning(array, indices)

        size = self.problem.shape(x).sizes[0]
        return RandomVector(x, size, partial(entries, law.mean), partial(entries, law.covariance))

    def check(self, before: Node, after: Node, relation: str = "==") -> Verdict | None:
        return super().check(self.given.get(before, before), self.given.get(after, after), relation)

    def _entries(self, *lines: Node) -> list[Node]:
        found = super()._entries(*lines)
        try:
            return [trim(without_expectations(line, self.vectors)) for line in found]
        except Undecided:
            raise DeriveError("in vectors, only the expectation of a polynomial of degree 2 is worked out") from None
