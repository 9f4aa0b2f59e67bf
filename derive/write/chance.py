"""The notation of probability, in a form that every writer fills in."""

from typing import NamedTuple

from derive.core.distributions import record_of
from derive.core.tree import Name, Node

Pieces = tuple[Node | str, ...]  # with separators between the nodes


class Application(NamedTuple):
    """A head with its subscript, and a bracket."""

    head: Name | str
    inside: Pieces = ()
    brackets: str = "()"
    under: Pieces = ()


def form(node: Node) -> Application | None:
    match node.op, node.args:
        case "distribution", _:
            return Application(record_of(node).spellings[0], _parameters(node))
        case "density", (law, outcome):
            return Application(record_of(law).spellings[0], (outcome, "|", *_parameters(law)))
        case "probability", (outcomes, givens):
            return Application(node.value, (*(_listed(outcomes.args) or ("·",) * bool(givens.args)), *_given(givens)))
        case "expectation", _:
            return _expectation(node)
        case "expected", (body,):
            return Application("𝔼", (body,), "[]")
        case "variance", (body,):
            return Application("Var", (body,), "[]")
        case "covariance", pair:
            return Application("Cov", _listed(pair), "[]")
        case "kl", (p, q):
            return Application("KL", (p, "‖", q))
        case "cross_entropy", pair:
            return Application("H", _listed(pair))
        case "entropy", (variables, givens):
            is_law = variables.args[0].op in ("distribution", "probability")
            return Application("H", (*_listed(variables.args), *_given(givens)), "[]" if is_law else "()")
        case "information", (first, second, givens):
            return Application("I", (*_listed(first.args), ";", *_listed(second.args), *_given(givens)))
    return None


def _listed(nodes: tuple[Node, ...]) -> Pieces:
    return tuple(piece for node in nodes for piece in (",", node))[1:]


def _parameters(law: Node) -> Pieces:
    """A vector that is given by its entries needs no brackets of its own."""
    return _listed(law.args[0].args if law.args[0].op == "tuple" else law.args)


def _given(givens: Node) -> Pieces:
    return ("|", *_listed(givens.args)) if givens.args else ()


def _expectation(node: Node) -> Application:
    """One under p(x) of one under p(y | x) is written as one under p(x, y)."""
    body, variable, law = node.args
    if law.op == "distribution":
        return Application("𝔼", (body,), "[]", (variable, "∼", law))
    outcomes, givens = law.args[0].args, law.args[1]
    while body.op == "expectation" and body.args[2].value == law.value:
        if body.args[2].args[1].args != (*outcomes, *givens.args):
            break
        body, outcomes = body.args[0], (*outcomes, body.args[1])
    return Application("𝔼", (body,), "[]", (law.with_args([Node("tuple", outcomes), givens]),))
