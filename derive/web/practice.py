"""What a question asks for, and the marking of what a student types for it."""

import re
from collections.abc import Iterator

from derive.api import guarded
from derive.core.errors import DeriveError
from derive.core.tree import Node, free_indices
from derive.read.tokens import CLOSERS, OPENERS, tokenize
from derive.records import Derivation
from derive.tasks.solving.solution import Solution
from derive.web import view
from derive.web.marker import Mark, Marker
from derive.web.question import Question
from derive.write.blocks import Phrase

_JOINT = re.compile(r"\\text\{\s*(?:or|and)\s*\}|\b(?:or|and)\b|또는")
_CASES = re.compile(r"\b(?:if|cases)\b")  # whose conditions have their own "and"
_BOTH_SIGNS = re.compile(r"±|\\pm(?![a-zA-Z])|\+/-")


def takes_an_answer(question: Question) -> bool:
    """A proof does not, and nor does an equation with no closed form."""
    answer = question.answer
    if isinstance(answer, Solution):
        return bool(answer.answers)
    return isinstance(answer, Derivation) and question.verb != "prove"


@guarded
def marked(question: Question, typed: str) -> Mark:
    answer, given = question.answer, list(_parts(typed))
    if not (isinstance(answer, Derivation) and takes_an_answer(question)):
        raise DeriveError("this question has no formula for an answer")
    roots = [root.args for root in view.roots(answer)] if isinstance(answer, Solution) else []
    if len(given) != (count := len(roots) or 1):
        return Mark("wrong", Phrase("The number of values is {}, not {}.", count, len(given)))
    marker = Marker(answer, question.assume or None)
    if roots:
        return _matched(marker, given, [(marker.name(unknown), value) for unknown, value in roots])
    value = marker.read(given[0][1])
    form = answer if free_indices(value) else answer.matrix or answer
    return marker.compare(value, form.steps[-1].node)


def _matched(marker: Marker, given: list[tuple[str, str]], roots: list[tuple[Node, Node]]) -> Mark:
    """Roots of one unknown come in any order, and so do several unknowns that are named. One may use another."""
    solved = dict(roots) if len(dict(roots)) == len(roots) else {}
    is_sampled = False
    for name, text in given:
        unknown = marker.read(name) if name else roots[0][0]
        if not (values := [value for other, value in roots if other == unknown]):
            return Mark("wrong", Phrase("{} is not asked for, or is given twice.", unknown))
        others = {other: value for other, value in solved.items() if other != unknown}
        marks = {value: marker.compare(marker.read(text), value, others) for value in values}
        if not (right := [value for value in values if marks[value].is_right]):
            return marks[values[0]]
        roots = [root for root in roots if root != (unknown, right[0])]
        is_sampled |= marks[right[0]].verdict == "sampled"
    return Mark("sampled" if is_sampled else "proved")


def _parts(typed: str) -> Iterator[tuple[str, str]]:
    """Each name and value of "x = 2 or x = -2", "2, -2" or "±2". Of a chain of equal signs, the last side counts."""
    typed = typed if _CASES.search(typed) else _JOINT.sub(",", typed)
    if _BOTH_SIGNS.search(typed):
        typed = ",".join(_BOTH_SIGNS.sub(sign, typed) for sign in "+-")
    depth, start, sides = 0, 0, list[str]()
    for token in tokenize(typed):
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
        ends = token.kind == "end" or (depth == 0 and token.kind in (",", ";"))
        if ends or (depth == 0 and token.kind == "="):
            sides.append(typed[start : token.position].strip())
            start = token.position + len(token.text)
        if ends:
            if any(sides):
                yield sides[0] if sides[1:] else "", sides[-1]
            sides = []
