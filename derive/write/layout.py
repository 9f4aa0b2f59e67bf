"""Where the lines of a display and their reasons go, on a page of a given width."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from derive.core.errors import DeriveError
from derive.core.tree import Node
from derive.write.blocks import PLAIN, Chain, Line, Notation, Phrase, at_sign
from derive.write.boxes import TALL, Box, row, rows
from derive.write.letters import text_width
from derive.write.tex import RELATIONS, Typesetter

Width = str | float | None

# All are in points, for type of 10 pt.
PAGE, COLUMN, SLIDE = 345.0, 220.0, 398.0  # the text of an article, of its column on A4, and of a 16:9 frame
_PAPER, _FRAME = 597, 455
NARROWEST, WIDEST = 200, 500
_UNITS = {"pt": 1, "mm": 72.27 / 25.4, "cm": 72.27 / 2.54, "in": 72.27}
_SPARE, _SIGN, _LINK, _NUMBER = 7, 14, 24, 28
_WIDEST_LEFT = 75  # a wider left side gets a row to itself
_LETTER = 14  # one this narrow never does
_BEFORE_A_REASON = 12
_SMALL = 0.86  # the width of a reason's type against the text's


def points(width: Width, slides: bool = False) -> float:
    """The width of the text, from "column", a length such as "8.5cm", or a number of points."""
    if width is None:
        return SLIDE if slides else PAGE
    text, widest = str(width).strip().lower(), SLIDE if slides else WIDEST
    if found := re.fullmatch(r"(\d*\.?\d+) *(pt|mm|cm|in)?", text):
        if NARROWEST <= (length := float(found[1]) * _UNITS[found[2] or "pt"]) <= widest:
            return length
    elif text in ("page", "column"):
        return PAGE if text == "page" else COLUMN
    raise DeriveError(f"the width is page, column or a length from {NARROWEST}pt to {widest:g}pt, not {width}")


def margin(width: float, slides: bool) -> float:
    """How much too wide a line may be before it leaves the paper, or runs into the next column."""
    return 10 if width == COLUMN else (_FRAME if slides else _PAPER) / 2 - width / 2


def refuse_off_paper(width: Width, slides: bool) -> None:
    if width is not None or slides:
        raise DeriveError("a width and slides are for LaTeX and PDF")


class Row(NamedTuple):
    """One row of an alignment. `line` is the line that it ends, if any."""

    left: Box
    right: Box
    line: Line | None
    chain: Chain
    link: str = ""  # ⇔ or ⇒
    number: str = ""

    @property
    def tex(self) -> str:
        cells = f"{self.left.tex} &{self.right.tex}".lstrip()
        return rf"&{self.link}\quad & {cells}" if self.chain.is_linked else cells

    @property
    def reason(self) -> Phrase | None:
        """Proof is the rule, so only its absence is printed; where no line has one, `assurance` says so once."""
        if not self.line or not self.line.reason:
            return None
        marked = self.line.verdict == "sampled" and any(other.verdict == "proved" for other in self.chain.lines)
        return Phrase("{} (sampled)", self.line.reason) if marked else self.line.reason


_NOTHING = Box("", 0)


def aligned(chains: Sequence[Chain], width: float = PAGE) -> list[Row]:
    """The left sides make a column, unless that breaks lines and saves no rows."""
    limit = width - _SPARE - _NUMBER * any(chain.number for chain in chains)
    if chains[0].is_linked:
        found = list(_linked(chains[0], limit - _LINK))
    else:
        found = list(_equated(chains, limit, _widest_left(chains, limit)))
        if any(not own.line for own in found) and any(own.left.tex for own in found):
            found = min(list(_equated(chains, limit, _LETTER)), found, key=len)
    ends = [after.chain is not own.chain for own, after in pairwise(found)] + [True]
    return [own._replace(number=own.chain.number) if is_end else own for own, is_end in zip(found, ends)]


def _widest_left(chains: Sequence[Chain], limit: float) -> float:
    """Lone equations may stay on one row, where a derivation needs the room for its other lines and their reasons."""
    lines = [(line, chain.notation) for chain in chains for line in chain.lines]
    if any(chain.lines[1:] for chain in chains):
        return _WIDEST_LEFT
    if any(line.reason for line, _ in lines):
        return limit / 2
    right = max((Typesetter(notation)(line.node).width for line, notation in lines), default=0)
    return max(limit - _SIGN - right, _WIDEST_LEFT)


def _equated(chains: Sequence[Chain], limit: float, widest_left: float) -> Iterator[Row]:
    lefts = [Typesetter(chain.notation, limit)(chain.left) for chain in chains]
    narrow = [bool(chain.lines) and left.width <= widest_left for chain, left in zip(chains, lefts)]
    limit -= max((left.width for left, fits in zip(lefts, narrow) if fits), default=0)
    for chain, left, fits in zip(chains, lefts, narrow):
        typeset = Typesetter(chain.notation, limit - _SIGN)
        if not fits:
            yield from _broken(_NOTHING, typeset(chain.left), limit, None, chain)
        for k, line in enumerate(chain.lines):
            right = _after(line.relation, typeset(line.node))
            yield from _broken(left if fits and not k else _NOTHING, right, limit, line, chain)


def _linked(chain: Chain, limit: float) -> Iterator[Row]:
    """Relations line up at their signs, or at the margin where that would be too wide."""
    typeset, lines = Typesetter(chain.notation, limit), chain.relations()
    sides = [(typeset(left), _after(sign, typeset(right))) for left, sign, right in (at_sign(k.node) for k in lines)]
    fits = max(left.width for left, _ in sides) + max(right.width for _, right in sides) <= limit
    for line, (left, right) in zip(lines, sides):
        cells = (left, right) if fits else (_NOTHING, typeset(line.node))
        yield from _broken(*cells, limit, line, chain, RELATIONS.get(line.relation, ""))


def _after(relation: str, box: Box) -> Box:
    return row(Box(f"{RELATIONS[relation]} ", _SIGN), box)


def _broken(left: Box, right: Box, limit: float, line: Line | None, chain: Chain, link: str = "") -> Iterator[Row]:
    found = rows(right, limit)
    for count, box in enumerate(found, 1):
        box = Box(re.sub("^-", "{-}", box.tex), box.width, box.height)  # a sign, and no subtraction
        yield Row(left, box, line if count == len(found) else None, chain, link)
        left, link = _NOTHING, ""


def are_apart(before: Chain, after: Chain) -> bool:
    """Definitions stand together; a derivation stands by itself."""
    return before is not after and any(line.reason for line in (*before.lines, *after.lines))


def word_widths(phrase: Phrase, notation: Notation = PLAIN) -> list[float]:
    """Each with the space after it."""
    widths = [0.0]
    for piece in phrase.pieces():
        if isinstance(piece, Node):
            widths[-1] += Typesetter(notation, small=True)(piece).width
            continue
        for word in re.findall(r"\S+ ?| ", piece):
            widths[-1] += text_width(word)
            widths += [0.0] * word.endswith(" ")
    return widths


class Place(NamedTuple):
    """Of a reason: beside its row, on one line or in a `box` of this width, or below it with an arrow."""

    box: float = 0
    is_below: bool = False


def places(found: Sequence[Row], width: float) -> list[Place]:
    taken = max(own.left.width for own in found) + _LINK * found[0].chain.is_linked + _BEFORE_A_REASON
    return [_place(own, width - taken - own.right.width - _NUMBER * bool(own.number)) for own in found]


def _place(own: Row, room: float) -> Place:
    words = [_SMALL * width for width in word_widths(own.reason, own.chain.notation)] if own.reason else []
    if not words or sum(words) <= room:
        return Place()
    for count in (2, 3) if max(own.left.height, own.right.height) >= TALL else (2,):
        if sum(words) <= count * room and (needed := _narrowest(words, count)) <= room:
            return Place(needed)
    return Place(is_below=True)


def _narrowest(words: list[float], count: int) -> float:
    """The least width in which they fill `count` lines."""
    if count == 1 or len(words) == 1:
        return sum(words)
    return min(max(sum(words[:k]), _narrowest(words[k:], count - 1)) for k in range(1, len(words)))
