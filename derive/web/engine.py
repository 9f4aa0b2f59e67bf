"""The jobs that the page asks for. A request and its reply are JSON."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from derive.api import guarded, parse
from derive.core.errors import DeriveError
from derive.read.question import question_in
from derive.records import Derivation
from derive.tasks.solving.solution import Solution
from derive.web import plot, practice, view
from derive.web.question import Question
from derive.web.view import Data
from derive.write import latex, markdown
from derive.write.blocks import assurance
from derive.write.wording import language

_WORD = re.compile(r"\\?[a-zA-Z]{1,30}|.")
_question = lru_cache(maxsize=16)(Question)  # each keeps its answer, for the jobs that follow


def call(request: str) -> str:
    """`request` has a `job`, a `lang`, and that job's arguments. The reply has the `value`, or the user's `error`."""
    given = json.loads(request)
    try:
        with language(given.pop("lang")):
            if "question" in given:
                given["question"] = _question(**{name: text.strip() for name, text in given["question"].items()})
            return json.dumps({"value": guarded(JOBS[given.pop("job")])(**given)}, allow_nan=False)
    except DeriveError as error:
        source, place = error.source or "", error.position
        end = place + len(word[0]) if (word := _WORD.match(source, place)) else place
        excerpt = source[max(place - 60, 0) : place], source[place:end], source[end : end + 40]
        return json.dumps({"error": {"message": error.message, "source": source, "excerpt": excerpt}})


def read(question: Question) -> Data:
    formula, kinds = question.reading()
    names = [latex.inline(name) for name in question.candidates()]
    return {"verb": question.verb, "formula": view.drawn(formula), "kinds": view.drawn(kinds), "variables": names}


def answer(question: Question) -> Data:
    found = question.answer
    levels = {"full": found, "brief": found.brief()}
    return {
        "reading": read(question),
        "result": view.drawn(view.result(question)),
        "assurance": view.drawn(assurance(found.blocks())),
        "steps": {level: view.drawn(document.blocks()) for level, document in levels.items()},
        "latex": {level: latex.document(document.blocks()) for level, document in levels.items()},
        "markdown": {level: markdown.document(document.blocks()) for level, document in levels.items()},
        "plot": plot.plot(question),
        "takesAnAnswer": practice.takes_an_answer(question),
        "hasCode": _has_code(question),
    }


def _has_code(question: Question) -> bool:
    """Whether there is one formula, and it has a variable."""
    found = question.answer
    if not (isinstance(found, Derivation) and practice.takes_an_answer(question)):
        return False
    if isinstance(found, Solution) and len(found.answers) != 1:
        return False
    formula = found.formula if question.verb == "diff" else found.answer
    return bool(formula.scope.inputs(formula.subject))


def mark(question: Question, typed: str) -> Data:
    found = practice.marked(question, typed)
    return {"verdict": found.verdict, "why": view.runs(found.why) if found.why else []}


def code(question: Question, target: str) -> str:
    """For a derivative, the formula with its gradient, as `derive code` writes it. For the rest, the result."""
    from derive.codegen.modules import module  # it is slow to import

    found = question.answer
    if not isinstance(found, Derivation):
        raise DeriveError("a page of the catalog is not one formula")
    formula, variables = question_in(question.formula) if question.verb == "diff" else (found.answer, [])
    try:
        return module(parse(formula), target, (question.variables or variables) if question.verb == "diff" else ())
    except ImportError as error:
        raise DeriveError(f"the page lacks {error}, which this code needs; `derive code` can write it") from None


def check(text: str, strict: bool) -> Data:
    from derive.web.homework import checked  # likewise

    return checked(text, strict)


def warm() -> None:
    """Load SymPy and NumPy while the first question is being typed."""
    answer(Question(r"\nabla_w \sigma(w^T x)"))


JOBS: dict[str, Callable[..., Any]] = {job.__name__: job for job in (read, answer, plot.plot, mark, code, check, warm)}
