"""Why the code differs from the formula: each form as a checked line, and the error before and after."""

from collections.abc import Iterator

import numpy as np

from derive.api import guarded
from derive.codegen.accuracy import ULPS, AccuracyCheck
from derive.codegen.build import build
from derive.codegen.forms import Form, plain, rewrite
from derive.codegen.program import Builder
from derive.codegen.stable import Stable
from derive.core.scope import Scope
from derive.core.tree import TRUE, Name, Node, mul, negation, number
from derive.records import Derivation, Formula, Page, Step
from derive.verify.prover import Prover, Verdict
from derive.write.blocks import Phrase, Table


@guarded
def explain(formula: Formula) -> Page:
    made = build(tuple(formula.scope.inputs(formula.subject)), [formula])
    (found,) = made.found
    parts: list[Formula | Derivation | Phrase | Table] = [formula] if formula.scope.definitions else []
    known = Scope({}, formula.scope.conditions)
    for k, (test, form) in enumerate(found.regimes):
        if test != TRUE:
            parts.append(Phrase("Otherwise, where {}:" if k else "Where {}:", _readable(test)))
        elif k:
            parts.append(Phrase("Otherwise:"))
        verdict = _verdict(found, form, known.assuming(plain(test)))
        step = Step(_readable(form.node), Phrase(form.reason), verdict, formula)
        parts.append(Derivation(formula, formula.subject, (step,)))
        known = known.assuming(negation(plain(test)))
    if any(form.node.find("polynomial") for _, form in found.regimes):
        parts.append(Phrase("Each P is a polynomial of the degree shown, fitted to true values at Chebyshev points."))
    if found.check:
        parts.append(Phrase("The bound is {} units in the last place times the condition number.", ULPS))
        with np.errstate(all="ignore"):
            parts.append(Table((tuple(map(Phrase, _HEADER)), *_rows(found, found.check))))
    if made.missed:
        words = "No fast form meets it for all of {}, so there some elements take the slow path."
        parts.append(Phrase(words, made.missed))
    elif not found.single:
        parts.append(Phrase("It is met in float32 by working in float64."))
    return Page("Stable code", tuple(parts))


_HEADER = ("Code", "Precision", "Points", "Outside the bound", "Worst error over the bound")


def _rows(found: Stable, check: AccuracyCheck) -> Iterator[tuple[Phrase, ...]]:
    for precision, chosen in ("float64", ~check.sample.single), ("float32", check.sample.single):
        for label, code in ("as written", Builder().lower(found.goal.formula)), ("stable", found.code):
            excess = check.excess(code)[chosen & check.defined & ~check.sample.special]
            cells = len(excess), int((excess > 1).sum()), f"{excess.max(initial=0):.2g}"
            yield Phrase(label), *(Phrase("{}", cell) for cell in (precision, *cells))


def _verdict(found: Stable, form: Form, known: Scope) -> Verdict:
    """Every form was sampled against true values when it was chosen."""
    exact = form.needs == TRUE and not form.node.find("polynomial")
    proved = exact and Prover(known, found.goal.formula).equal(found.goal.formula, plain(form.node))
    return Verdict.PROVED if proved else Verdict.SAMPLED


def _readable(node: Node) -> Node:
    """Numbers first, and a name for each polynomial."""

    def rule(part: Node) -> Node | None:
        if part.op == "polynomial":
            return Node("call", part.args, (Name("P", below=(number(len(part.value[0]) - 1),)), 0))
        if part.op == "mul":
            return Node("mul", tuple(sorted(mul(*part.args).args, key=lambda factor: bool(factor.find("name")))))
        return None

    return rewrite(node, rule)
