"""Named densities, put in the terms that the calculus and the code generator know.

That of one number becomes a function, which keeps its name. That of a vector is written out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.core.chance import check_concrete
from derive.core.distributions import DENSITIES, record_of, written_density, written_log_density
from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_OPS
from derive.core.kinds import Kind, Structure
from derive.core.scope import Scope
from derive.core.tree import ONE, Name, Node, apply, both, free_names, symbol
from derive.records import Formula
from derive.verify.prover import Prover
from derive.write.blocks import Phrase


def concrete(formula: Formula, purpose: str, variables: Sequence[Name] = ()) -> Formula:
    """Under the conditions that its densities need. Refuses integrals, expectations and the like."""
    scope = formula.scope
    if densities := _densities(formula):
        definitions = {name: _concrete(body) for name, body in scope.definitions.items()}
        scope = replace(scope, definitions=definitions)
        for density in densities:
            _check_outcome(density, variables)
            scope = _with_conditions(scope, density)
        formula = replace(formula, subject=_concrete(formula.subject), scope=scope, components=None)
    check_concrete(formula.subject, formula.scope, purpose)
    return formula


def spelled_densities(formula: Formula) -> tuple[Phrase, ...]:
    """What `concrete` writes out, for a derivation to open with."""
    bodies = (formula.subject, *formula.scope.definitions.values())
    parts = [part for body in bodies for part in body.walk(closed=["log"])]
    parts += [inner for part in parts if part.op == "log" and not _is_written(part) for inner in part.args[0].walk()]
    equations = (apply("==", part, _concrete(part)) for part in dict.fromkeys(parts) if _is_written(part))
    return tuple(Phrase("By the definition of the density, {}.", equation) for equation in equations)


def _densities(formula: Formula) -> list[Node]:
    return [part for body in (formula.subject, *formula.scope.definitions.values()) for part in body.find("density")]


def _is_written(node: Node) -> bool:
    """Whether it is a density that has no function, or the logarithm of one."""
    inner = node.args[0] if node.op == "log" else node
    return inner.op == "density" and inner.args[0].value not in DENSITIES


def _concrete(node: Node) -> Node:
    if not node.find("density"):
        return node
    if node.op == "log" and node.args[0].op == "prod":  # a likelihood
        factor, *rest = node.args[0].args
        if _is_written(factor):
            return Node("sum", (_concrete(node.with_args([factor])), *rest))
    if _is_written(node):
        return written_log_density(node.args[0]) if node.op == "log" else written_density(node)
    node = node.map(_concrete)
    return DENSITIES[node.args[0].value](node.args[1], *node.args[0].args) if node.op == "density" else node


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
    if law.value == "multivariate normal":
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
    # Σ p = 1 is left out: a derivative by one of the p moves it alone.
    yield from (condition for condition in record.conditions(*law.args) if condition.op != "==")
    low, high = record.support(*law.args)
    if record.takes_vector or low.find("infinity"):
        return
    below, above = ("<=", ">=") if record.is_discrete else ("<", ">")
    if high.find("infinity"):
        yield apply(above, outcome, low)
    else:
        yield both(apply(below, low, outcome), apply(below, outcome, high))


def _goes_without_saying(condition: Node, scope: Scope) -> bool:
    """As σ² > 0 does, and 0 < σ(wᵀx) < 1."""
    if condition.op == ">" and condition.args[0].op == "pow" and condition.args[0].args[1].value == 2:
        return True
    written = scope.inline(condition)
    products = (part for part in written.find("mul", "dot", "sum") if part.op != "mul" or part.find(*MATRIX_OPS))
    numbers = {part: symbol("#", k) for k, part in enumerate(products)}
    return Prover(Scope({}, scope.conditions)).holds(written.replace(numbers))
