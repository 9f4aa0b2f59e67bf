"""What the page's fields hold, and what the product makes of it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from derive import api
from derive.catalog.functions import FUNCTIONS, VOCABULARY
from derive.catalog.huffman import huffman
from derive.catalog.information import entropy
from derive.catalog.topics import is_name, show
from derive.core.errors import MAX_LENGTH, DeriveError
from derive.core.tree import Node, add
from derive.handout.directive import work
from derive.read.claim import read_claim
from derive.read.equations import read_question
from derive.read.question import question_in
from derive.read.source import read
from derive.records import Formula
from derive.tensor.indexing import has_matrices, has_tensors, indexed
from derive.tensor.system import System
from derive.verbs import verb_for
from derive.write.blocks import Block, Chain, Line, Phrase, Prose, listed
from derive.write.document import Document

_PAGES: dict[str, Callable[[str], Document]] = {"show": show, "entropy": entropy, "huffman": huffman}  # no formulas
TASKS = ("diff", "solve", "evaluate", "taylor", "prove", "entropy", "huffman")


@dataclass(frozen=True)
class Question:
    """Each field is text as it was typed, and means what the `{derive}` directive's option of that name does."""

    q: str
    task: str = ""
    wrt: str = ""
    assume: str = ""
    order: str = ""
    around: str = ""
    at: str = ""

    def __post_init__(self) -> None:
        if self.task not in ("", *TASKS):
            raise DeriveError(f"the task is one of {', '.join(TASKS)}, not {self.task}")
        if len(self.q) > MAX_LENGTH:
            raise DeriveError(f"the question is longer than {MAX_LENGTH:,} characters")

    @property
    def function_name(self) -> str | None:
        name = self.q.lower().replace("-", "_")
        return name if name in FUNCTIONS else None

    @property
    def source(self) -> Any:
        return FUNCTIONS[name].named(name) if (name := self.function_name) else self.q

    @property
    def variables(self) -> list[str]:
        """A function of the catalog is differentiated by its first argument."""
        given = [name.strip() for name in re.split(r"[,;](?![^{(]*[})])", self.wrt) if name.strip()]
        is_default = self.function_name and not given and self.task in ("", "diff", "taylor")
        return FUNCTIONS[str(self.function_name)].arguments[:1] if is_default else given

    @cached_property
    def verb(self) -> str:
        if self.task:
            return self.task
        if is_name(self.q) and not self.function_name:
            return "show"
        return verb_for(self.source, self.variables, self.assume or None)

    @cached_property
    def answer(self) -> Document:
        if self.verb in _PAGES:
            return _PAGES[self.verb](self.q)
        given = {"task": self.task, "wrt": ";".join(self.variables), "order": self.order, "at": self.at}
        options = tuple((name, text) for name, text in (given | {"around": self.around}).items() if text)
        return work(self.source, self.assume or None, options)[1]

    @cached_property
    def formula(self) -> Formula:
        """Of a question that is neither a claim nor an equation."""
        is_differentiated = self.verb == "diff" and bool(self.variables)
        return read(self.source, self.assume or None, self.variables, VOCABULARY, is_differentiated=is_differentiated)

    def candidates(self) -> list[Node]:
        """The variables to choose from, if one must be chosen."""
        if self.verb not in ("diff", "taylor") or question_in(self.formula)[1]:
            return []
        inputs = self.formula.scope.inputs(self.formula.subject)
        with suppress(DeriveError):  # shapes may be clear only once the variable is
            if has_tensors(self.formula):
                system = System(indexed(self.formula))
                others = *system.definitions, *system.labels, *system.sizes
                inputs = [name for name in system.written if name not in others]
        return inputs if inputs[1:] else []

    def reading(self) -> tuple[list[Block], list[Block]]:
        """The question as it is read, and the kinds of its names. Nothing is worked out."""
        if self.verb in _PAGES:
            return [], []
        if self.verb == "prove":
            try:
                return self._as_claim()
            except DeriveError as unread:
                with suppress(DeriveError):
                    if not self.task:
                        return self._as_equations()
                raise unread
        if self.verb == "solve":
            return self._as_equations()
        formula = self.formula
        asked = Chain(_as_written(formula.subject, formula), (), formula.notation)
        is_named = formula.subject in formula.scope.definitions
        return formula.definitions() + ([] if is_named else [asked]), _kinds(formula)

    def claim(self) -> Chain:
        claim = read_claim(self.q, self.assume or None, VOCABULARY)
        left, *others = (_as_written(side, claim.formula) for side in claim.sides)
        return Chain(left, tuple(map(Line, others, claim.relations)), claim.formula.notation)

    def _as_claim(self) -> tuple[list[Block], list[Block]]:
        formula = read_claim(self.q, self.assume or None, VOCABULARY).formula
        return [*formula.definitions(), self.claim()], _kinds(formula)

    def _as_equations(self) -> tuple[list[Block], list[Block]]:
        posed = read_question(self.source, self.variables, self.assume or None, VOCABULARY)
        formula, notation = posed.formula, posed.formula.notation
        blocks = formula.definitions()
        if posed.objective:
            unknowns = listed([Node("name", value=name) for name in posed.unknowns] or ["…"])
            words = "Maximise over {}:" if posed.sense > 0 else "Minimise over {}:"
            blocks += [Prose(Phrase(words, unknowns), notation), Chain(posed.objective, (), notation)]
            blocks += [Prose(Phrase("subject to"))] if posed.equations else []
        blocks += [Chain(_as_written(each, formula), (), notation) for each in posed.equations]
        whole = posed.objective or add(*(side for each in posed.equations for side in each.args))
        return blocks, _kinds(replace(formula, subject=whole))


def _as_written(node: Node, formula: Formula) -> Node:
    """With ∇, if the author has it."""
    node = node.map(lambda arg: _as_written(arg, formula))
    return Node("nabla", node.args, 1) if formula.nabla and node.op == "diff" else node


def _kinds(formula: Formula) -> list[Block]:
    """A derivation is silent where every name is a scalar. Here that is said too."""
    bodies = [question_in(replace(formula, subject=slope))[0].subject for slope in formula.subject.find("diff")]
    with suppress(DeriveError):  # the task may know more of the shapes; if not, it will say so
        formula = api.parse(replace(formula, subject=bodies[0]) if bodies and has_matrices(formula) else formula)
        scope = formula.scope
        scalars = [name for name in scope.inputs(formula.subject) if name not in scope.kinds]
        if scalars and not (formula.components or has_matrices(formula)):
            words = "{} as scalars" if scalars[1:] else "{} as a scalar"
            return [Prose(Phrase("Taking {}.", Phrase(words, listed(scalars)))), *formula.assumptions()]
    return formula.assumptions()
