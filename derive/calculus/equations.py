"""Assumed equations, such as p + q = 1, put to use in a finished derivative."""

from dataclasses import replace

from derive.calculus.cost import cost
from derive.calculus.textbook import polish
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Work
from derive.core.scope import Scope
from derive.core.tree import ZERO, Node, derivative, free_names, rational
from derive.records import Derivation, Step
from derive.verify.prover import Prover
from derive.write.blocks import Phrase


def with_equations(derivation: Derivation) -> Derivation:
    """Each equation is solved for one of its names, which is put in if it is a number or shortens the result."""
    for condition in derivation.formula.scope.conditions:
        last = derivation.steps[-1]
        if condition.op != "==" or last.node.find("diff"):
            continue
        gap = last.formula.scope.inline(condition.args[0] - condition.args[1])
        names = [name for name in free_names(gap) if last.node.has(name)]
        routes = [route for name in names if (route := _route(last, name, _solution(gap, name)))]
        if routes:
            best = min(routes, key=lambda route: cost(route[-1].node))
            derivation = replace(derivation, steps=(*derivation.steps, *best))
    return derivation


def _solution(gap: Node, name: Node) -> Node | None:
    """The value of `name` at which `gap` is 0, if `gap` is a fixed multiple of it plus other terms."""
    prover = Prover()
    slopes = (derivative(derivative(gap, name), other) for other in free_names(gap))
    return next(iter(prover.roots(gap, name)), None) if all(prover.equal(slope, ZERO) for slope in slopes) else None


def _route(last: Step, name: Node, value: Node | None) -> list[Step]:
    if value is None:
        return []
    scope = last.formula.scope
    others = tuple(condition for condition in scope.conditions if not condition.has(name) or condition.op != "==")
    solved = replace(last.formula, scope=Scope({name: value, **scope.definitions}, others))
    work = Work(solved, last.node)
    if not work.attempt([Move(last.node.replace({name: tidy(value)}), Phrase("by the assumptions"))]):
        return []
    polish(work)
    if rational(value) is None and cost(work.line) >= cost(last.node):
        return []
    return [replace(step, formula=last.formula) for step in work.steps]
