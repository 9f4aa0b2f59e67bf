"""What users hold: a Formula, a Derivation and its Steps, and a Page of several."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

from derive.core.scope import Scope
from derive.core.tree import IMPLIED, IMPLIES, LINKS, Node, entries, free_indices, symbol
from derive.rules.rule import Rule
from derive.verify.prover import Verdict
from derive.write import terminal
from derive.write.assumptions import assumed, inferred
from derive.write.blocks import PLAIN, Block, Chain, Heading, Line, Listing, Notation, Phrase, Prose, Table, listed
from derive.write.document import Document
from derive.write.layout import Width
from derive.write.plain import RELATIONS, Speller
from derive.write.ranges import ranges
from derive.write.tex import Typesetter

OF_ARRAYS = "of arrays"  # the value of a ⊙ or an @ that the author wrote, whose operands are not scalars


@dataclass(frozen=True, repr=False, eq=False)
class Formula(Document):
    """A formula as it was read. `subject` is its last definition's name, or the expression where it has no name."""

    subject: Node
    scope: Scope = field(default_factory=Scope)
    log: str = "log"
    symbols: Mapping[Node, Any] = field(default_factory=dict)  # the user's own SymPy symbols
    listing: str | None = None
    is_code: bool = False  # written for an array library, where every function acts on each entry
    nabla: bool = False  # the author writes ∇
    components: Formula | None = None  # the same in index notation, where this has matrices or shorthand
    restatement: tuple[Chain, ...] = ()  # what a reader needs of that
    wholes: Mapping[Node, Node] = field(default_factory=dict)  # of components: the definitions in matrix notation
    upstream: Node | None = None  # the gradient that arrives at the subject, for a backward pass
    origin: Node | None = None  # the left side of the derivation that this is the result of

    @cached_property
    def expr(self) -> Any:
        """As SymPy, with names written out."""
        return self.components.expr if self.components else self.sympy(self.subject)

    @property
    def body(self) -> Node:
        return self.scope.definitions.get(self.subject, self.subject)

    @cached_property
    def notation(self) -> Notation:
        has_axes = self.components or any(self.scope.shapes.values())
        has_indices = free_indices(self.body) or self.body.find("sum")
        is_partial = bool(has_axes or has_indices) or len(self.scope.inputs(self.subject)) > 1
        has_e = any(symbol("e") in entries(part) for part in (self.subject, *self.scope.definitions.values()))
        return Notation(self.log, partial=is_partial, exp=has_e)

    def substituted(self, changes: Mapping[Node, Node]) -> Self:
        """With parts swapped, in the subject and in each definition."""
        definitions = {name: body.replace(changes) for name, body in self.scope.definitions.items()}
        return replace(self, subject=self.subject.replace(changes), scope=replace(self.scope, definitions=definitions))

    def sympy(self, node: Node) -> Any:
        from derive.core.symbolic import to_sympy  # SymPy is slow to import

        return to_sympy(node, self.scope, self.symbols)

    def latex(self, lang: str = "en", *, width: Width = None, slides: bool = False) -> str:
        """The formula alone, to go inside maths delimiters. With a width or for slides, it is a display."""
        if width is not None or slides:
            return super().latex(lang, width=width, slides=slides)
        typeset = Typesetter(self.notation)
        parts = [f"{typeset(name).tex} = {typeset(body).tex}" for name, body in self.scope.definitions.items()]
        if self.subject not in self.scope.definitions:
            parts.append(typeset(self.subject).tex)
        return r", \quad ".join(parts)

    def definitions(self) -> list[Block]:
        written: list[Block] = [Listing(self.listing)] if self.listing else []
        written += [Chain(name, (Line(body),), self.notation) for name, body in self.scope.definitions.items()]
        if self.components and self.restatement:
            written += [Prose(Phrase("In components:")), *self.restatement]
        return written

    def _unnamed(self) -> list[Block]:
        return [] if self.subject in self.scope.definitions else [Chain(self.subject, (), self.notation)]

    def assumptions(self) -> list[Block]:
        components = self.components.scope if self.components else None
        sentences = [assumed(self.scope, has_shapes=bool(components)), inferred(self.subject, self.scope, components)]
        sentences.append(ranges(self.scope, components))
        return [Prose(sentence, self.notation) for sentence in sentences if sentence]

    def blocks(self) -> list[Block]:
        return list(dict.fromkeys([*self.definitions(), *self._unnamed(), *self.assumptions()]))

    def text_of(self, node: Node) -> str:
        return Speller(self.notation)(node)

    def spelled(self, node: Node) -> dict[str, str]:
        return {"text": self.text_of(node), "latex": Typesetter(self.notation)(node).tex}

    def data(self) -> dict[str, Any]:
        return {
            "subject": self.spelled(self.subject),
            "definitions": [
                {"name": self.spelled(k), "body": self.spelled(v)} for k, v in self.scope.definitions.items()
            ],
            "assumptions": [self.spelled(condition) for condition in self.scope.conditions],
        }


@dataclass(frozen=True, repr=False, eq=False)
class Step:
    """One line, which stands in `relation` to the line before. The brief level leaves out `minor` lines.

    A line that is an equation or an inequality follows from the one before by one of the `LINKS`.
    """

    node: Node
    reason: Phrase
    verdict: Verdict
    formula: Formula
    relation: str = "=="
    minor: bool = False
    meaning: Node | None = None  # the line with the lemmas that it cites written out
    rules: tuple[Rule, ...] = ()  # those of the tables that it uses, such as the power rule and the chain rule
    given: tuple[Node, ...] = ()  # side conditions, which its reason states

    @cached_property
    def expr(self) -> Any:
        """As SymPy, with names written out."""
        return self.formula.sympy(self.meaning or self.node)

    @property
    def rule(self) -> str:
        return terminal.text(self.reason, self.formula.notation)

    def __repr__(self) -> str:
        return f"<Step {RELATIONS[self.relation]} {self.formula.text_of(self.node)}: {self.rule}, {self.verdict}>"


@dataclass(frozen=True, repr=False, eq=False)
class Derivation(Document):
    """Checked steps from `left` to a result. `lemmas` are the derivations that the steps quote."""

    formula: Formula
    left: Node
    steps: tuple[Step, ...]
    lemmas: tuple[Derivation, ...] = ()
    notes: tuple[Phrase | Table | Chain, ...] = ()
    matrix: Derivation | None = None  # the result in matrix form, where it has one
    opening: tuple[Phrase | Table, ...] = ()
    lead_in: Phrase | None = None  # a sentence just before its own chain
    everywhere: Node | None = None  # the last line with a case for each kink, where it has none of its own

    @property
    def result(self) -> Any:
        """The last line as SymPy, with names written out."""
        return self.steps[-1].expr

    @property
    def answer(self) -> Formula:
        """The result as a Formula under the same assumptions, to differentiate again or to turn into code."""
        last = self.steps[-1]
        subject = self.everywhere or last.meaning or last.node
        return replace(last.formula, subject=subject, listing=None, origin=self.left)

    def brief(self) -> Self:
        """The same derivation in fewer lines. Each names the rules of the lines that it takes in."""
        steps, skipped = [], []
        for step in self.steps:
            skipped.append(step)
            if not step.minor or step is self.steps[-1]:
                steps.append(_as_one(skipped))
                skipped = []
        return replace(self, steps=tuple(steps), lemmas=tuple(lemma.brief() for lemma in self.lemmas))

    def opened_by(self, sentence: Phrase) -> Self:
        """With `sentence` before the first chain."""
        if self.lemmas:
            return replace(self, lemmas=(self.lemmas[0].opened_by(sentence), *self.lemmas[1:]))
        return replace(self, lead_in=Phrase("{} {}", sentence, self.lead_in) if self.lead_in else sentence)

    def chains(self) -> Iterator[Block]:
        notation = self.formula.notation
        for lemma in self.lemmas:
            yield from lemma.chains()
        lines = [Line(step.node, step.relation, step.reason, step.verdict) for step in self.steps]
        # A first line that only repeats the left side is not shown twice.
        if len(lines) > 1 and lines[0].node == self.left and lines[1].relation not in LINKS:
            del lines[0]
        if self.lead_in:
            yield Prose(self.lead_in, notation)
        yield Chain(self.left, tuple(lines), notation)
        if self.matrix and self.matrix.steps[-1].node != self.steps[-1].node:
            yield from self.matrix.chains()
        yield from (_block(note, notation) for note in self.notes)

    def blocks(self) -> list[Block]:
        restated = Chain(self.left, (Line(self.steps[0].node),), self.formula.notation)
        definitions = [block for block in self.formula.definitions() if block != restated]
        # The formula comes first. One without a name is the derivation's own first line.
        if not definitions and self.lemmas and self.formula.components:
            definitions = self.formula._unnamed()
        assumptions, chains = self.formula.assumptions(), list(self.chains())
        body = assumptions + chains if definitions else chains + assumptions
        return [*map(_block, self.opening), *definitions, *body]

    def data(self) -> dict[str, Any]:
        return {"formula": self.formula.data(), **self._working()}

    def _working(self) -> dict[str, Any]:
        spelled = self.formula.spelled
        return {
            "lemmas": [lemma._working() for lemma in self.lemmas],
            "left": spelled(self.left),
            "steps": [
                {"relation": RELATIONS[step.relation], **spelled(step.node), "rule": step.rule, "verdict": step.verdict}
                | ({"given": list(map(spelled, step.given))} if step.given else {})
                for step in self.steps
            ],
            "result": spelled(self.steps[-1].node),
            "matrix": self.matrix and spelled(self.matrix.steps[-1].node),
            "notes": [_part_data(note) for note in (*self.opening, *self.notes)],
        }


Parts: TypeAlias = "tuple[Formula | Derivation | Page | Phrase | Table | Chain, ...]"


@dataclass(frozen=True, repr=False, eq=False)
class Page(Document):
    """A topic of the catalog: derivations with the words between them."""

    title: str
    parts: Parts

    @property
    def derivations(self) -> list[Derivation]:
        return [part for part in self.parts if isinstance(part, Derivation)]

    def brief(self) -> Self:
        return replace(self, parts=tuple(part.brief() if isinstance(part, Document) else part for part in self.parts))

    def blocks(self) -> list[Block]:
        """Each definition and assumption is stated once."""
        blocks: list[Block] = [Heading(self.title)] if self.title else []
        stated: set[Block] = set()
        for part in self.parts:
            if isinstance(part, Document):
                blocks += [block for block in part.blocks() if block not in stated]
            else:
                blocks.append(_block(part, Notation("ln")))
            if formula := part if isinstance(part, Formula) else getattr(part, "formula", None):
                stated.update(formula.definitions(), formula.assumptions())
        return blocks

    def data(self) -> dict[str, Any]:
        return {"title": self.title, "parts": [_part_data(part) for part in self.parts]}


def _block(part: Phrase | Table | Chain, notation: Notation = PLAIN) -> Block:
    return Prose(part, notation) if isinstance(part, Phrase) else part


def _part_data(part: Document | Phrase | Table | Chain) -> Any:
    if isinstance(part, Chain):
        return terminal.document([part])
    if isinstance(part, Table):
        return [[terminal.text(cell) for cell in row] for row in part.rows]
    return terminal.text(part) if isinstance(part, Phrase) else part.data()


def _as_one(steps: list[Step]) -> Step:
    """The last of `steps`, standing for them all."""
    rules = tuple(dict.fromkeys(rule for step in steps for rule in step.rules))
    names = list(dict.fromkeys(Phrase(rule.brief) for rule in rules if rule.brief))
    reason = listed(names[:3]) if names and len(steps) > 1 else steps[-1].reason
    is_sampled = any(step.verdict is Verdict.SAMPLED for step in steps)
    verdict = Verdict.SAMPLED if is_sampled else Verdict.PROVED
    given = tuple(condition for step in steps for condition in step.given)
    relation = next((step.relation for step in steps if step.relation in (IMPLIES, IMPLIED)), steps[-1].relation)
    return replace(steps[-1], reason=reason, verdict=verdict, relation=relation, minor=False, rules=rules, given=given)
