"""What a handout is made of, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from derive.core.errors import DeriveError
from derive.write.wording import translated


@dataclass
class Element:
    """By `kind`, the `value` is:

    text, code            the text                maths       LaTeX that is checked
    listing               code, and its language  display     rows of that, each with its number or ""
    heading               its level, from 1
    list                  its first number        citation    a number, and whether it is in brackets
    cell                  l, c or r               derivation  blocks, and their language
    link                  the address             image       its file, and its path as written

    The others have none: paragraph, item, quote, solution, table, row, em, strong, footnote, break and rule.
    """

    kind: str
    line: int
    children: list[Element] = field(default_factory=list)
    value: Any = None

    def walk(self) -> Iterator[Element]:
        yield self
        for child in self.children:
            yield from child.walk()

    def opened_by_its_name(self) -> list[Element]:
        """The children of a solution."""
        name = Element("strong", self.line, [Element("text", self.line, value=translated("Solution."))])
        opening, rest = [name], self.children
        if rest and rest[0].kind == "paragraph":
            opening, rest = [name, Element("text", self.line, value=" "), *rest[0].children], rest[1:]
        return [Element("paragraph", self.line, opening), *rest]


@dataclass
class Handout:
    name: str  # of its file
    lang: str
    paper: str
    front: dict[str, list[Element]]  # title, subtitle, version, author and date
    body: list[Element]

    def walk(self) -> Iterator[Element]:
        for elements in *self.front.values(), self.body:
            for element in elements:
                yield from element.walk()


def located(error: DeriveError, name: str, line: int) -> DeriveError:
    """With the file and line in front, and only the line at fault below."""
    source = error.source or ""
    start = source.rfind("\n", 0, error.position) + 1
    return DeriveError(f"{name}:{line}: {error.message}", source[start:].partition("\n")[0], error.position - start)


def spelled(number: str, is_bracketed: bool) -> str:
    return f"({number})" if is_bracketed else number
