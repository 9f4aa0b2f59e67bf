"""What `solve` returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from derive.core.errors import DeriveError
from derive.records import Derivation, Formula
from derive.write.blocks import Block, Phrase, Prose


@dataclass(frozen=True, repr=False, eq=False)
class Solution(Derivation):
    """Its steps are equations. After them come the `checks` of the second derivative, and the `conclusion`.

    `answers` has a formula for each unknown, and for each solution in turn if there are several.
    """

    answers: tuple[Formula, ...] = ()
    preface: tuple[Derivation, ...] = ()  # the working out of the objective
    checks: tuple[Derivation, ...] = ()
    conclusion: tuple[Phrase, ...] = ()
    optimum: str | None = None  # "global" or "local", where that was shown
    is_complete: bool = False  # whether other solutions were ruled out

    @property
    def result(self) -> Any:
        """As SymPy: the value, a tuple if there are several, or the condition if there is no closed form."""
        values = tuple(answer.expr for answer in self.answers)
        return values[0] if len(values) == 1 else values or super().result

    @property
    def answer(self) -> Formula:
        if len(self.answers) != 1:
            why = "there are several values; take one of its answers" if self.answers else "there is no closed form"
            raise DeriveError(f"this solution is not a formula: {why}")
        return self.answers[0]

    def brief(self) -> Self:
        return replace(super().brief(), checks=())

    def chains(self) -> Iterator[Block]:
        yield from super().chains()
        for check in self.checks:
            yield from check.chains()
        yield from self._paragraph(self.conclusion)

    def _paragraph(self, parts: Iterable[object]) -> list[Block]:
        sentences = [part for part in parts if isinstance(part, Phrase)]
        whole = Phrase(" ".join(["{}"] * len(sentences)), *sentences)
        return [Prose(whole, self.formula.notation)] if sentences else []

    def blocks(self) -> list[Block]:
        stated = [*self.formula.definitions(), *self.formula.assumptions()]
        preface = [block for lemma in self.preface for block in lemma.chains()]
        return [*preface, *self._paragraph(self.opening), *stated, *self.chains()]

    def data(self) -> dict[str, Any]:
        lemmas = (*self.preface, *self.lemmas, *self.checks)
        data = replace(self, lemmas=lemmas, notes=(*self.notes, *self.conclusion))._working()
        return {"formula": self.formula.data(), **data, "optimum": self.optimum, "complete": self.is_complete}
