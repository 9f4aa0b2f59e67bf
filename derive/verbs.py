"""A question with no verb. Its notation says which task is meant."""

import re
from typing import Any

from derive import api
from derive.catalog.functions import VOCABULARY
from derive.core.chance import abstract_parts
from derive.core.errors import DeriveError
from derive.core.tree import Node, free_indices, written_out
from derive.read.question import question_in
from derive.read.source import read
from derive.records import Derivation, Formula

_OPTIMUM = re.compile(r"arg[\s\\,!{}]*(\w+\{)?(min|max)|\bs\.\s?t\.|subject\s+to|m(in|ax)imi[sz]e")
_RELATION = re.compile(r"[=<>≤≥⪰⪯]|\\([lg]eq?|succeq|preceq)(?![a-z])")
_BOUNDS = re.compile(r"_\{[^{}]*\}")  # the = of a sum makes no equation


@api.guarded
def ask(question: Any, wrt: Any = None, *, assume: str | None = None) -> Derivation:
    r"""Solve, prove, evaluate or differentiate `question`, whichever its notation asks for.

    `wrt` is the variable of a derivative, or the unknown of an equation.

    >>> ask(r"\int_0^1 x^2 dx").result, ask("x^2").result, ask("2x = 6").result
    (1/3, 2*x, 3)
    """
    match verb_for(question, wrt, assume):
        case "solve":
            return api.solve(question, wrt, assume=assume)
        case "evaluate":
            return api.evaluate(question, assume=assume)
        case "prove":
            return _proved_or_solved(question, assume)
    if not wrt:  # to `diff`, the d/dx of d/dx x³ is part of the formula; with no verb it is the question
        asked, variables = question_in(read(question, assume, (), VOCABULARY, is_differentiated=True))
        if variables:
            return api.diff(asked, variables)
    return api.diff(question, wrt, assume=assume)


def verb_for(question: Any, wrt: Any, assume: str | None) -> str:
    text = question if isinstance(question, str) else ""
    if _OPTIMUM.search(text):
        return "solve"
    variables = wrt if isinstance(wrt, list | tuple) else [wrt] if wrt else []
    try:
        formula = read(question, assume, variables, VOCABULARY, is_differentiated=bool(wrt))
    except DeriveError:
        return "diff" if not _RELATION.search(_BOUNDS.sub("", text)) else "solve" if wrt else "prove"
    if wrt or question_in(formula)[1]:
        return "diff"
    return "prove" if text and _is_claim(formula) else "evaluate" if _has_a_value(formula) else "diff"


def _is_claim(formula: Formula) -> bool:
    """tanh(x) = ... defines nothing new, and a bound on the subject is no condition."""
    subject = formula.subject
    is_defined = subject in formula.scope.definitions
    is_known = is_defined and subject.value.parameters and str(subject.value) in VOCABULARY
    return bool(is_known) or (is_defined and any(bound.has(subject) for bound in formula.scope.conditions))


def _has_a_value(formula: Formula) -> bool:
    def is_series(total: Node) -> bool:
        return bool(total.args[2:]) and not free_indices(total.args[0]) and written_out(total) is None

    parts = (formula.subject, *formula.scope.definitions.values())
    values = (part.op not in ("density", "distribution") for part in abstract_parts(formula.subject, formula.scope))
    return any(values) or any(is_series(total) for part in parts for total in part.find("sum"))


def _proved_or_solved(question: str, assume: str | None) -> Derivation:
    """An equation in one unknown that is no identity is there to be solved."""
    try:
        return api.prove(question, assume=assume)
    except DeriveError as unproved:
        try:
            return api.solve(question, assume=assume)
        except DeriveError:
            raise unproved from None
