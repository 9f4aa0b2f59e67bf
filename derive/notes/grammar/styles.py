"""The ways in which a side can be read, and a parser that reads it in one of them."""

import re
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from derive.core.tree import Name, Node
from derive.notes.grammar.tokens import tokens_of
from derive.read.context import Context
from derive.read.parser import Parser


class Parse(StrEnum):
    USUAL = ""
    INDEXED_SUM = "a sum reaches as far as its index"
    WIDE_SUM = "a sum reaches over the terms after it"
    TIGHT_SUM = "a sum takes one factor"
    OTHER_INDEX = "a sum over i ≠ j runs over its second letter"
    WIDE_DERIVATIVE = "d/dx reaches over the terms after it"
    TIGHT_DERIVATIVE = "d/dx takes one factor"
    TIGHT_LIMIT = "a limit takes one term"
    WIDE_BAR = "a bar evaluates all the terms before it"
    WIDE_DIVISION = "a slash divides by all that touches it"
    WIDE_ARGUMENT = "a function without brackets takes the whole product"
    TIGHT_ARGUMENT = "a function without brackets takes one factor"
    LONG_ARGUMENT = "cos(m − n)θ is the cosine of a product"
    SPREAD = "σ is a number, not a function"
    FACTOR = "a letter before a bracket is a factor"
    THOUSANDS = "a comma marks thousands"
    DECIMAL_COMMA = "a comma is a decimal point"
    INNER_POWER = "log(x)² is the log of a square"


# 0,1 and 1,2 are more often lists.
_COMMAS = {
    Parse.THOUSANDS: (r"(?<=\d)(?<!\b0),(?=\d{3}\b)", ""),
    Parse.DECIMAL_COMMA: (r"(?<![\d,.])(?!^[01],[012]$|1,1$)(\d+),(\d+)(?![,\d])", r"\1.\2"),
}


class Vocabulary(NamedTuple):
    """What a note has said that bears on how its letters are read."""

    defined: Collection[Name]
    functions: Collection[Name]
    arrays: Collection[str]  # by their stems
    has_chance: bool  # it speaks of probability


class StyledParser(Parser):
    """Reads in one `style`, and adds to `styles` each that would make a difference to this text."""

    def __init__(self, text: str, known: Vocabulary, style: Parse, styles: list[Parse]) -> None:
        self.known, self.style, self.styles = known, style, styles
        for comma, (pattern, meaning) in _COMMAS.items():
            if re.search(pattern, text) and not re.search(r"[a-zA-Z]\(|[_^]\{[^}]*,", text) and self._reads(comma):
                text = re.sub(pattern, meaning, text)
        defined = (word for word in re.findall(r"[A-Za-z]{2,}", text) if Name(word) in known.defined)
        tokens, self.usage = tokens_of(text, frozenset(defined))
        super().__init__(text, list(tokens), Context(matrices=True))
        self.implied: set[tuple[str, tuple[Node, ...]]] = set()  # the p and the z of p_i(z), whose tree has no z
        self.fonts: set[tuple[Name, str]] = set()  # in which each name is written, which the tree does not tell apart
        self.operands: list[tuple[Node, int]] = []  # each with its position

    def _reads(self, style: Parse) -> bool:
        if style not in self.styles:
            self.styles.append(style)
        return self.style is style
