r"""A question to be solved: equations, or an \arg\min with its constraints.

The text is cut into statements, and the sides of them all are then read as one formula, so that they share their names.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from derive.core.alphabet import LETTERS
from derive.core.errors import MAX_LENGTH, DeriveError
from derive.core.tree import ZERO, Name, Node, apply
from derive.read.source import read
from derive.read.variables import spelled_name, variable_name
from derive.read.vocabulary import BUILT_IN, Word
from derive.records import Formula

MAXIMUM, MINIMUM = 1, -1

_SPACE = r"(?:\s|~|\\[,;:! ])*"
_FONT = r"\\(?:operatorname\*?|mathop|mathrm|text(?:rm)?|mbox)\s*\{\s*"
_ARG = rf"(?:{_FONT}\\?arg\s*\}}|\\?arg){_SPACE}"
_BEST = r"\\?(?:min|max)(?:imi[sz]e)?(?![a-zA-Z])"
_WORD = rf"(?:{_FONT}){{1,2}}(?:{_ARG})?{_BEST}(?:\s*\}}){{1,2}}|(?:{_ARG})?{_BEST}"
_GOAL = re.compile(rf"(?:\s|\$|&|\\\[|\\displaystyle)*(?:(?:{_ARG})?\\underset\s*(?=\{{)|(?:{_ARG})?(?:{_WORD}))")
_OPERATOR = re.compile(rf"\s*\{{\s*(?:{_ARG})?(?:{_WORD})\s*\}}")
_SCRIPT = re.compile(r"\s*(?:\\(?:no)?limits\s*)?_\s*")
_ONE_NAME = re.compile(r"\\(?:math[a-z]+|boldsymbol|bm|vec|hat)\s*(?:\{[^{}]*\}|\\?\w)|\\[a-zA-Z]+|[^\W_]+")
_JOINTS = r"s\.\s?t\.?|subject\s+to|such\s+that|where|and"
_MARK = re.compile(
    rf"""(?P<words>{_FONT},?\s*(?:{_JOINTS})[\s:]*\}} | (?<![\w\\])(?:{_JOINTS})(?!\w):?)
    | (?P<opens>\\begin\{{(?:cases|.?matrix)\}} | \\langle | \\\{{ | [(\[{{])
    | (?P<closes>\\end\{{(?:cases|.?matrix)\}} | \\rangle | \\\}} | [)\]}}])
    | (?P<soft>\\\\ | \n | \\q?quad(?![a-zA-Z]))
    | (?P<order>[<>!]= | [<>≤≥≠∈≻⪰] | \\(?:[lg]eq?|[lg]t|neq?|in|succ(?:eq)?)(?![a-zA-Z]))
    | (?P<equals>:?==?) | (?P<stop>[,;]) | (?P<colon>:) | \\[a-zA-Z]+ | \\.""",
    re.VERBOSE,
)
_FOR_ALL = re.compile(r"(?:\\forall|∀|\\text\{\s*for all\s*\}|\bfor all\b)[\s\\,]*[a-z]\b(?:\s*,\s*[a-z]\b(?!_))*")
_LAYOUT = re.compile(r"\\(?:begin|end)\{(?:align(?:ed)?|equation|gather(?:ed)?)\*?\}|(?<!\\)\\[\[\]]|\$|\.[\s$]*$")
_BLANK = re.compile(r"(?:[\s&~]|\\[,;:! \\]|\\q?quad)*")
_HEAD = re.compile(r"(?s)[\s&]*(.*?)(?:\([^()]*\))?[\s&]*")


@dataclass(frozen=True)
class Question:
    """`formula` has the definitions and the assumptions. With an `objective`, the `equations` are its constraints."""

    formula: Formula
    unknowns: tuple[Name, ...]
    equations: tuple[Node, ...]
    objective: Node | None = None
    sense: int = 0  # MAXIMUM or MINIMUM


class _Span(NamedTuple):
    text: str
    start: int = 0

    def cut(self, first: int, last: int | None = None) -> "_Span":
        return _Span(self.text[first:last], self.start + first)

    def marks(self, *kinds: str) -> Iterator[re.Match[str]]:
        """Those outside all brackets."""
        depth = 0
        for mark in _MARK.finditer(self.text):
            depth += (mark.lastgroup == "opens") - (mark.lastgroup == "closes")
            if depth == 0 and mark.lastgroup in kinds:
                yield mark

    def split(self, *kinds: str) -> list["_Span"]:
        marks = list(self.marks(*kinds))
        return list(map(self.cut, [0, *(mark.end() for mark in marks)], [*(mark.start() for mark in marks), None]))

    def has(self, *kinds: str) -> bool:
        return any(self.marks(*kinds))


class _Goal(NamedTuple):
    sense: int
    script: _Span
    objective: _Span


def read_question(source: Any, unknown: Any, assume: str | None, functions: Mapping[str, Word]) -> Question:
    wanted = list(unknown) if isinstance(unknown, list | tuple) else [] if unknown is None else [unknown]
    unknowns = [variable_name(name) for given in wanted for name in _listed(given)]
    if getattr(source, "is_Equality", False):
        source = source.lhs - source.rhs
    if not isinstance(source, str):
        formula = read(source, assume, [Node("name", value=name) for name in unknowns], functions)
        return Question(formula, tuple(unknowns), (apply("==", formula.subject, ZERO),))
    if len(source) > MAX_LENGTH:
        raise DeriveError(f"the formula is longer than {MAX_LENGTH:,} characters")
    return _Reader(source, unknowns, assume).question(functions)


def _listed(unknown: Any) -> list[Any]:
    return [part.text for part in _Span(unknown).split("stop")] if isinstance(unknown, str) else [unknown]


class _Reader:
    def __init__(self, source: str, unknowns: list[Name], assume: str | None) -> None:
        self.source, self.unknowns, self.assume = source, unknowns, assume
        self.goal: _Goal | None = None
        self.definitions: list[_Span] = []
        self.equations: list[_Span] = []
        self.conditions: list[str] = []

    def question(self, functions: Mapping[str, Word]) -> Question:
        self._sort(list(_statements(self.source)), functions)
        sides = [side for equation in self.equations for side in self._sides(equation)]
        formula, nodes = self._read([*([self.goal.objective] if self.goal else []), *sides], functions)
        objective = nodes.pop(0) if self.goal else None
        pairs = (pair[::-1] if pair[0] == ZERO else pair for pair in zip(nodes[::2], nodes[1::2]))
        equations = tuple(apply("==", *pair) for pair in pairs)
        return Question(formula, tuple(self.unknowns), equations, objective, self.goal.sense if self.goal else 0)

    def _sort(self, statements: list[tuple[str, _Span]], functions: Mapping[str, Word]) -> None:
        """An equation with a lone name on its left is a definition, unless nothing else is there to be solved."""
        main: list[_Span] = []
        for clause, statement in statements:
            if goal := _goal(statement.split("equals")[-1]):
                self._take(goal)
            elif not statement.has("equals"):
                if clause == "main" and not statement.has("order", "colon") and len(statements) == 1:
                    raise DeriveError(r"there is nothing to solve; write an equation, or \arg\min_x before a formula")
                self.conditions.append(statement.text)
            elif clause == "constraints" or not (name := _head(statement)) or name in self.unknowns:
                self.equations.append(statement)
            else:
                self.definitions.append(statement)
                main += [statement] if clause == "main" else []
        if not self.goal and not self.equations:
            if not main:
                raise DeriveError(r"there is no equation here; write one with =, or \arg\min_x before a formula")
            self.equations.append(_outermost(main, functions))
            self.definitions.remove(self.equations[-1])

    def _take(self, goal: _Goal) -> None:
        """Under the sign stand the unknowns, and perhaps their ranges or a constraint."""
        if self.goal:
            raise DeriveError("solve one optimum at a time", self.source, goal.objective.start)
        self.goal, names = goal, []
        for part in goal.script.split("stop", "colon") if goal.script.text.strip() else ():
            if part.has("equals"):
                self.equations.append(part)
                continue
            sides = part.split("order")
            self.conditions += [part.text] if sides[1:] else []
            names += [name for side in sides[: max(len(sides) - 1, 1)] if (name := _name(side.text))][-1:]
        wholes = {replace(name, below=()) for name in self.unknowns}  # μ under the sign, and μ_k as the unknown
        if names and self.unknowns and set(names) not in (set(self.unknowns), wholes):
            raise DeriveError("the unknowns differ from those under the sign", self.source, goal.script.start)
        self.unknowns = list(dict.fromkeys(names)) or self.unknowns

    def _sides(self, equation: _Span) -> list[_Span]:
        if len(sides := equation.split("equals")) > 2 or equation.has("order"):
            raise DeriveError("write each equation apart, with one =", self.source, sides[-1].start - 1)
        return sides

    def _read(self, sides: Sequence[_Span], functions: Mapping[str, Word]) -> tuple[Formula, list[Node]]:
        """As the terms of one sum. An error points into the author's own text."""
        text, places = "", list[int]()
        for span, form in [*((span, "{}; ") for span in self.definitions), *((span, "({}) + ") for span in sides)]:
            if _BLANK.fullmatch(span.text):
                raise DeriveError("a formula is missing here", self.source, span.start)
            before, after = form.split("{}")
            text += before + span.text + after
            end = span.start + len(span.text)
            places += [span.start] * len(before) + list(range(span.start, end)) + [end] * len(after)
        if not isinstance(self.assume, str | None):
            raise DeriveError(f"assumptions are text, such as '0 < p < 1', not {type(self.assume).__name__}")
        assume = ", ".join(filter(None, [self.assume, *self.conditions]))
        try:
            formula = read(text + "0", assume, [Node("name", value=name) for name in self.unknowns], functions)
        except DeriveError as error:
            if error.source != text + "0":
                raise
            raise DeriveError(error.message, self.source, places[min(error.position, len(places) - 1)]) from None
        nodes = list(formula.subject.args[:-1])
        if formula.subject.op != "add" or len(nodes) != len(sides):
            raise DeriveError("the brackets of the formula do not match")
        return replace(formula, subject=nodes[0]), nodes


def _statements(source: str) -> Iterator[tuple[str, _Span]]:
    """Each with its clause: "main", "constraints" or "where"."""
    for pattern in _LAYOUT, _FOR_ALL:
        source = pattern.sub(lambda found: " " * len(found[0]), source)
    whole, clause = _Span(source), "main"
    for part, mark in zip(whole.split("words", "stop"), [*whole.marks("words", "stop"), None]):
        yield from ((clause, row) for row in _rows(part) if not _BLANK.fullmatch(row.text))
        if mark and mark.lastgroup == "words" and "and" not in mark[0]:
            clause = "where" if "where" in mark[0] else "constraints"


def _outermost(definitions: list[_Span], functions: Mapping[str, Word]) -> _Span:
    """The one that the others lead to: the first of y = σ(z), z = wx + b."""
    with suppress(DeriveError):
        subject = read("; ".join(span.text for span in definitions), functions=functions).subject
        return next((span for span in definitions if _head(span) == subject.value), definitions[-1])
    return definitions[-1]


def _rows(part: _Span) -> list[_Span]:
    """A break of the line, or a wide space, parts two statements only if each is whole."""

    def is_whole(span: _Span) -> bool:
        starts_midway = re.match(r"[\s&]*[-+=]", span.text) and span.start > part.start
        return not starts_midway and bool(span.has("equals", "order") or _goal(span))

    rows: list[_Span] = []
    for row in (row for row in part.split("soft") if not _BLANK.fullmatch(row.text)):
        if rows and not (is_whole(rows[-1]) and is_whole(row)):
            row = part.cut(rows.pop().start - part.start, row.start + len(row.text) - part.start)
        rows.append(row)
    return rows


def _goal(span: _Span) -> _Goal | None:
    r"""\arg\max_x f, in any of its spellings. A bare max(a, b) is a function, and \max_i z_i a formula."""
    if not (opening := _GOAL.match(span.text)):
        return None
    end, script, word = opening.end(), _Span(""), opening[0]
    if "underset" in word:
        script, end = _group(span, end)
        if not (operator := _OPERATOR.match(span.text, end)):
            return None
        word, end = word + operator[0], operator.end()
    elif mark := _SCRIPT.match(span.text, end):
        script, end = _group(span, mark.end())
    is_index = re.search(rf"_\{{?{re.escape(script.text)}\b", span.text[end:]) or not script.text
    if is_index and not re.search("arg|imi[sz]e", word):
        return None
    return _Goal(MAXIMUM if "max" in word else MINIMUM, script, span.cut(end))


def _group(span: _Span, start: int) -> tuple[_Span, int]:
    """What is in the braces there, or else one name; and where it ends."""
    if span.text[start : start + 1] == "{" and (closer := next(span.cut(start).marks("closes"), None)):
        return span.cut(start + 1, start + closer.start()), start + closer.end()
    end = name.end() if (name := _ONE_NAME.match(span.text, start)) else start
    return span.cut(start, end), end


def _name(text: str) -> Name | None:
    name = spelled_name(text := text.strip())
    is_plain = name.spelling and not re.match(r"[-\d]", text)
    return name if is_plain else None


def _head(statement: _Span) -> Name | None:
    """The y of y = ..., or the f of f(x) = ..."""
    left = _HEAD.fullmatch(statement.split("equals")[0].text)
    name = left and _name(left[1])
    return name if name and (len(name.stem) == 1 or not name.stem.isascii() or _is_word(name.stem)) else None


def _is_word(stem: str) -> bool:
    """A Greek letter or a word such as loss, rather than a product such as ax or a function."""
    return stem in LETTERS or (len(stem) > 2 and stem not in BUILT_IN)
