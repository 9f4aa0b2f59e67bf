"""What a document is made of, whatever its format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from string import Formatter
from typing import TypeAlias

from derive.core.tree import COMPARISONS, LINKS, Node
from derive.write.wording import translated

Insert: TypeAlias = "Node | Phrase | str | int"


@dataclass(frozen=True)
class Notation:
    log: str = "log"  # or "ln", as the author has it
    partial: bool = False  # ∂ rather than d
    exp: bool = False  # exp(x) rather than a power of e, which is a variable


PLAIN = Notation()


@dataclass(frozen=True, init=False)
class Phrase:
    """Words of ours with a `{}` for each term. A term that is a string is the user's text, and is escaped."""

    words: str
    terms: tuple[Insert, ...]

    def __init__(self, words: str, *terms: Insert) -> None:
        vars(self).update(words=words, terms=terms)

    def pieces(self) -> Iterator[Node | str]:
        """A translation may number its places, as in {1}, to change their order."""
        for count, (words, place, _, _) in enumerate(Formatter().parse(translated(self.words))):
            yield words
            term = "" if place is None else self.terms[int(place or count)]
            yield from term.pieces() if isinstance(term, Phrase) else [term if isinstance(term, Node) else str(term)]

    def map(self, change: Callable[[Node], Node]) -> Phrase:
        """With `change` made to each formula in it."""

        def changed(term: Insert) -> Insert:
            return change(term) if isinstance(term, Node) else term.map(change) if isinstance(term, Phrase) else term

        return Phrase(self.words, *map(changed, self.terms))

    def render(self, words: Callable[[str], str], maths: Callable[[Node], str]) -> str:
        runs = groupby(self.pieces(), lambda piece: isinstance(piece, Node))
        return "".join(
            "".join(map(maths, run)) if is_maths else words("".join(run))  # type: ignore[arg-type]
            for is_maths, run in runs
        )


def listed(terms: Sequence[Insert]) -> Phrase:
    """a, b and c"""
    if len(terms) == 1 and isinstance(terms[0], Phrase):
        return terms[0]
    commas = Phrase(", ".join(["{}"] * (len(terms) - 1)), *terms[:-1])
    return Phrase("{} and {}", commas, terms[-1]) if len(terms) > 1 else Phrase("{}", *terms)


@dataclass(frozen=True)
class Line:
    node: Node
    relation: str = "=="
    reason: Phrase | None = None
    verdict: str = ""


@dataclass(frozen=True)
class Chain:
    """left = line = line ..., or for relations, left ⇔ line ⇒ line ..."""

    left: Node
    lines: tuple[Line, ...] = ()
    notation: Notation = field(default=PLAIN, compare=False)
    number: str = ""  # of its last line, as an equation that prose can cite

    @property
    def is_linked(self) -> bool:
        return any(line.relation in LINKS for line in self.lines)

    def relations(self) -> list[Line]:
        """The lines of a linked chain. The first follows from nothing, but may have a reason."""
        first = self.lines[0] if self.lines[0].node == self.left else Line(self.left)
        return [replace(first, relation=""), *(line for line in self.lines if line is not first)]


def at_sign(relation: Node) -> tuple[Node, str, Node]:
    """What stands before its first sign, that sign, and the rest: x, = and "1 or x = 2"."""
    if relation.op in COMPARISONS:
        return relation.args[0], relation.op, relation.args[1]
    left, sign, right = at_sign(relation.args[0])
    return left, sign, Node(relation.op, (right, *relation.args[1:]))


@dataclass(frozen=True)
class Prose:
    phrase: Phrase
    notation: Notation = field(default=PLAIN, compare=False)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Table:
    """The first row is the header."""

    rows: tuple[tuple[Phrase, ...], ...]


@dataclass(frozen=True)
class Listing:
    """A Python function as latexify typesets it."""

    latex: str


Block = Chain | Prose | Heading | Table | Listing


def displays(blocks: Sequence[Block]) -> Iterator[list[Chain] | Prose | Heading | Table | Listing]:
    """The blocks, with neighbouring chains gathered so that their signs line up. A linked chain stands alone."""
    chains: list[Chain] = []
    for block in blocks:
        if isinstance(block, Chain) and not block.is_linked:
            chains.append(block)
            continue
        yield from [chains] if chains else []
        yield [block] if isinstance(block, Chain) else block
        chains = []
    yield from [chains] if chains else []


def assurance(blocks: Sequence[Block]) -> list[Prose]:
    """One sentence on how the lines were checked."""
    verdicts = {line.verdict for block in blocks if isinstance(block, Chain) for line in block.lines if line.verdict}
    if verdicts == {"sampled"}:
        return [Prose(Phrase("Every line is checked at sample points, which is not a proof."))]
    if "sampled" in verdicts:
        return [Prose(Phrase("Some lines are proved, and the others are checked at sample points."))]
    return [Prose(Phrase("Every line is proved."))] if verdicts else []
