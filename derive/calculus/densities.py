"""Named densities, put in the terms that the calculus and the code generator know.

That of one number becomes a function. The logarithm of that of a vector is written out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.core.alphabet import unused_stem
from derive.core.chance import check_concrete
from derive.core.densities import DENSITIES, by_its_logarithm
from derive.core.distributions import record_of, written_density, written_log_density
from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_OPS, log
from derive.core.kinds import FUNCTION, Kind, Structure
from derive.core.scope import Scope
from derive.core.tree import (
    COMPARISONS,
    ONE,
    PI,
    Name,
    Node,
    add,
    apply,
    both,
    factors,
    free_names,
    mul,
    parameters_of,
    symbol,
    terms,
    unsigned,
)
from derive.read.conventions import is_bold, is_capital
from derive.read.features import features, with_features
from derive.records import Formula
from derive.verify.prover import Prover
from derive.write.blocks import Phrase

NORMAL = "multivariate normal"


def concrete(formula: Formula, purpose: str, variables: Sequence[Name] = ()) -> tuple[Formula, list[Phrase]]:
    """Under the conditions that its densities need, with a sentence for each that was written out.

    Refuses integrals, expectations and the like.
    """
    formula = _with_functions(formula)
    scope, written = formula.scope, dict[Node, Node]()
    if densities := [part for body in (formula.subject, *scope.definitions.values()) for part in body.find("density")]:
        for density in densities:
            _check_outcome(density, variables)
            scope = _with_conditions(_with_size(scope, density, formula), density)
        definitions = {name: _concrete(body, scope, written) for name, body in scope.definitions.items()}
        subject = _concrete(formula.subject, scope, written)
        formula = replace(formula, subject=subject, scope=replace(scope, definitions=definitions), components=None)
    check_concrete(formula.subject, formula.scope, purpose)
    return formula, [Phrase("By the definition of the density, {}.", apply("==", *pair)) for pair in written.items()]


def _with_functions(formula: Formula) -> Formula:
    """To the calculus, a p(x, y) that has no condition and no parameter is an unspecified function."""
    scope = formula.scope
    found = [part for body in (formula.subject, *scope.definitions.values()) for part in body.find("probability")]
    plain = [p for p in found if p.args[0].args and not (p.args[1].args or parameters_of(p) or p.find(*COMPARISONS))]
    if not found or plain != found:
        return formula
    calls = {p: Node("call", p.args[0].args, (p.value, 0)) for p in plain}
    kinds = {**scope.kinds, **{Node("name", value=p.value): FUNCTION for p in plain}}
    return replace(formula, scope=replace(scope, kinds=kinds)).substituted(calls)


def prepared(formula: Formula, purpose: str, variables: Sequence[Name]) -> tuple[Formula, list[Phrase]]:
    """In terms that the rules know, and the sentences that say what was put for what."""
    names = features(formula, variables)
    formula, opening = concrete(with_features(formula, names) if names else formula, purpose, variables)
    return formula, [*opening, *(Phrase("Write {} for {}.", name, call) for call, name in names.items())]


def _has_no_function(node: Node) -> bool:
    return node.op == "density" and node.args[0].value not in DENSITIES


def _concrete(node: Node, scope: Scope, written: dict[Node, Node]) -> Node:
    match node:
        case _ if not node.find("density"):
            return node
        case Node("log", (Node("prod", (factor, *rest)),)) if _has_no_function(factor):  # a likelihood
            return Node("sum", (_concrete(log(factor), scope, written), *rest))
        case Node("log", (density,)) if _has_no_function(density):
            return written.setdefault(node, _log_density(density, scope))
        case Node("density", (law, _)) if law.value == NORMAL:
            return by_its_logarithm(node, _concrete(log(node), scope, written))
        case Node("density") if _has_no_function(node):
            return written.setdefault(node, written_density(node))
    node = node.map(lambda arg: _concrete(arg, scope, written))
    return DENSITIES[node.args[0].value](node.args[1], *node.args[0].args) if node.op == "density" else node


def _log_density(density: Node, scope: Scope) -> Node:
    """Where the dimension has a name, 2π comes out of the determinant."""
    whole, law = written_log_density(density), density.args[0]
    if law.value != NORMAL or not (size := _size(density, scope)):
        return whole
    *scale, last = factors(law.args[1])
    if last.op == "identity":
        normaliser = [-(size / 2 * log(mul(2 * PI, *scale)))]
    else:
        normaliser = [-(size / 2 * log(2 * PI)), -(ONE / 2 * log(apply("det", law.args[1])))]
    return add(*normaliser, *whole.args[1:])


def _vectors(density: Node) -> list[Node]:
    """The names that have the outcome's shape: itself, and those that the mean adds up, each times a number."""
    (mean, _), outcome = density.args[0].args, density.args[1]
    found = []
    for term in (outcome, *terms(mean)):
        parts = factors(unsigned(term))
        *scale, vector = sorted(parts, key=is_bold)
        is_scaled = not any(is_bold(part) or is_capital(part) or part.op in MATRIX_OPS for part in mul(*scale).walk())
        if vector.op == "name" and is_scaled:
            found.append(vector)
    return found


def _size(density: Node, scope: Scope) -> Node | None:
    return next((shape[-1] for vector in _vectors(density) if (shape := scope.shapes.get(vector))), None)


def _with_size(scope: Scope, density: Node, formula: Formula) -> Scope:
    """The outcome and the mean of a normal distribution are vectors of one size, which gets a letter."""
    if density.args[0].value != NORMAL:
        return scope
    names = [name for body in (formula.subject, *scope.definitions.values()) for name in body.find("name")]
    taken = {name.value.stem for name in (*names, *scope.definitions)}
    taken |= {name.value.stem for shape in scope.shapes.values() for size in shape for name in size.find("name")}
    size = _size(density, scope)
    if not size and any(formula.scope.shapes.values()):  # it may be one of the author's own sizes
        return scope
    shaped = {name.value.stem for name in formula.scope.shapes}
    inputs = [vector for vector in _vectors(density) if not scope.body(vector) and vector.value.stem not in shaped]
    return scope.with_shapes(dict.fromkeys(inputs, (size or symbol(unused_stem(taken, *"DMKm")),)))


def _check_outcome(density: Node, variables: Sequence[Name]) -> None:
    law, outcome = density.args
    moved = [wrt for wrt in variables for name in free_names(outcome) if _may_be(name.value, wrt)]
    if moved and record_of(law).is_discrete:
        raise DeriveError(f"the {law.value} distribution is discrete, so it has no derivative by {moved[0]}")


def _may_be(name: Name, variable: Name) -> bool:
    """x_i may be x_j or an entry of x."""
    is_entry = all(script.op == "name" for script in (*name.below, *variable.below))
    return name == variable or (is_entry and (name.stem, name.accent) == (variable.stem, variable.accent))


def _with_conditions(scope: Scope, density: Node) -> Scope:
    law = density.args[0]
    if law.value == NORMAL:
        matrix = law.args[1].args[0] if law.args[1].op == "pow" and law.args[1].args[1] == -ONE else law.args[1]
        if matrix.op == "name" and not scope.body(matrix):
            kind = scope.kind(matrix).refined(Kind(None, (Structure.DEFINITE,)))
            return replace(scope, kinds={**scope.kinds, matrix: kind})
    for condition in _conditions(density):
        scope = scope if _goes_without_saying(condition, scope) else scope.assuming(condition)
    return scope


def _conditions(density: Node) -> Iterator[Node]:
    """On the parameters, and that the outcome is in the support, where the formula holds."""
    law, outcome = density.args
    record = record_of(law)
    low, high = record.support(*law.args)
    below, above = ("<=", ">=") if record.is_discrete else ("<", ">")
    if not (record.takes_vector or low.find("infinity")):
        is_bounded = not high.find("infinity")
        yield (
            both(apply(below, low, outcome), apply(below, outcome, high)) if is_bounded else apply(above, outcome, low)
        )
    for condition in record.conditions(*law.args):
        match condition:
            case Node("=="):  # Σ p = 1 is left out: a derivative by one of the p moves it alone
                pass
            case Node(">", (Node("pow", (precision, power)), zero)) if power == -ONE:
                yield apply(">", precision, zero)
            case _:
                yield condition


def _goes_without_saying(condition: Node, scope: Scope) -> bool:
    """As σ² > 0 does, and 0 < σ(wᵀx) < 1."""
    if condition.op == ">" and condition.args[0].op == "pow" and condition.args[0].args[1].value == 2:
        return True
    written = scope.inline(condition)
    products = (part for part in written.find("mul", "dot", "sum") if part.op != "mul" or part.find(*MATRIX_OPS))
    numbers = {part: symbol("#", k) for k, part in enumerate(products)}
    return Prover(Scope({}, scope.conditions)).holds(written.replace(numbers))
