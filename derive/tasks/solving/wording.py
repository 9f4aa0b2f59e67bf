"""The sentences that say what was shown, and what was not."""

from collections.abc import Sequence

from derive.calculus.relations import in_words
from derive.core.tree import Node
from derive.tasks.solving.curvature import Optimality, Shown
from derive.tasks.solving.elimination import Candidate
from derive.write.blocks import Phrase, listed


def _kind(sense: int) -> Phrase:
    return Phrase("maximum" if sense > 0 else "minimum")


def none_found(has_objective: bool, is_complete: bool) -> Phrase:
    if has_objective:
        return Phrase("there is no stationary point in the domain" if is_complete else "no stationary point was found")
    return Phrase("there is no solution" if is_complete else "no solution was found")


def no_optimum(sense: int, is_complete: bool) -> Phrase:
    words = "no stationary point is the {}" if is_complete else "no stationary point that was found is the {}"
    return Phrase(words, _kind(sense))


def wrong_kind(where: Phrase, sense: int, conditions: Sequence[Node]) -> Phrase:
    said = Phrase("At {}, the second derivative has the wrong sign for a {}", where, _kind(sense))
    return Phrase("{}, if {}.", said, listed(list(map(in_words, conditions)))) if conditions else Phrase("{}.", said)


def beaten(where: Phrase, sense: int, is_local: bool) -> Phrase:
    if is_local:
        return Phrase("{} is only a local {}.", where, _kind(sense))
    return Phrase("Other points do better than {}.", where)


def so(points: Sequence[Phrase]) -> Phrase:
    whole = points[0]
    for point in points[1:]:
        whole = Phrase("{}, or {}", whole, point)
    return Phrase("So {}.", whole)


def no_closed_form(point: Candidate, unknowns: Sequence[Node]) -> Phrase:
    left = [x for x in unknowns if not any(solved.has(x) for solved in point.values)]
    if not point.conditions:
        return Phrase("The equations hold for every {}.", listed(left))
    if not left:
        return Phrase("There is a solution only if the last equation holds.")
    match point.conditions[-1].args[0]:
        case Node("matmul", (Node("name") as matrix, x)) if [x] == left and not point.conditions[-1].args[1].has(x):
            return Phrase("This fixes {} if {} is square and invertible; assume that to go on.", x, matrix)
    return Phrase("No closed form was found for {}, so the derivation ends in this condition.", listed(left))


def eigenvector(u: Node, matrix: Node, value: Node, sense: int) -> Phrase:
    words = (
        "So {} is an eigenvector of {}, for which there is no closed form. The objective there is its eigenvalue {}, "
        "so the {} is at the {} eigenvalue."
    )
    return Phrase(words, u, matrix, value, _kind(sense), Phrase("largest" if sense > 0 else "smallest"))


def optimum(finding: Optimality, sense: int, subject: Node, is_open: bool, is_constrained: bool) -> Phrase:
    point, shown = Phrase("any solution" if is_open else "this"), finding.shown
    if shown is Shown.CURVED:
        shape = Phrase("concave" if sense > 0 else "convex")
        if finding.variable:
            words = "So {} is {} in {}, and {} is a global {}."
            return Phrase(words, subject, shape, finding.variable, point, _kind(sense))
        shape = Phrase("{} where the constraints hold", shape) if is_constrained else shape
        return Phrase("By its second derivative {} is {}, so {} is a global {}.", subject, shape, point, _kind(sense))
    if shown is Shown.ALONE:
        words = "By the second derivative this is a {0}, and as there is no other stationary point, the global {0}."
        return Phrase(words, _kind(sense))
    if shown is Shown.IN_TURN:
        return Phrase("By the second derivatives, one unknown after another, this is the global {}.", _kind(sense))
    if shown is Shown.LOCAL:
        return Phrase("By the second derivative this is a local {}; it was not shown to be global.", _kind(sense))
    return Phrase("It was not shown that {} is a {}.", Phrase("a solution") if is_open else point, _kind(sense))


def others(is_complete: bool, has_objective: bool) -> Phrase:
    if not is_complete:
        return Phrase("Other solutions were not ruled out.")
    return Phrase("There is no other stationary point." if has_objective else "There is no other solution.")
