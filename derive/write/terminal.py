"""A document as text for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import combining, east_asian_width

from derive.write.blocks import PLAIN, Block, Chain, Heading, Line, Notation, Phrase, Prose, Table, at_sign, displays
from derive.write.plain import RELATIONS, Speller
from derive.write.wording import translated

WIDTH = 110
WIDEST_LEFT = 16


def text(phrase: Phrase, notation: Notation = PLAIN) -> str:
    return phrase.render(str, Speller(notation))


def document(blocks: Sequence[Block], width: int = WIDTH) -> str:
    parts = []
    for block in displays(blocks):
        match block:
            case list():
                parts.append("\n".join(_display(block, width)))
            case Prose(phrase, notation):
                parts.append(textwrap.fill(text(phrase, notation), width))
            case Heading(title):
                parts.append(f"{translated(title)}\n{'─' * _columns(translated(title))}")
            case Table(rows):
                cells = [[text(cell) for cell in row] for row in rows]
                widths = [max(map(_columns, column)) for column in zip(*cells)]
                parts.append("\n".join("   ".join(map(_padded, row, widths)).rstrip() for row in cells))
    return "\n\n".join(parts)


def _columns(text: str) -> int:
    return sum(2 if east_asian_width(c) == "W" else 1 for c in text if not combining(c))


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _columns(text))


def _display(chains: list[Chain], width: int) -> Iterator[str]:
    for previous, chain in zip([None, *chains], chains):
        if previous and any(line.reason for line in (*previous.lines, *chain.lines)):
            yield ""
        *lines, last = _chain(chain, width)
        yield from (*lines, f"{last}   ({chain.number})" if chain.number else last)


def _chain(chain: Chain, width: int) -> Iterator[str]:
    if chain.is_linked:
        yield from _rows(_relations(chain, width), chain.notation, width)
        return
    spell = Speller(chain.notation)
    left = spell(chain.left)
    if len(left) > WIDEST_LEFT or not chain.lines:
        yield from textwrap.wrap(left, width, subsequent_indent="    ", break_long_words=False)
        left = " "
    lines = []
    for line in chain.lines:
        lines.append((left, f"{RELATIONS[line.relation]} {spell(line.node)}", line))
        left = " " * len(left)
    yield from _rows(lines, chain.notation, width)


def _relations(chain: Chain, width: int) -> Iterator[tuple[str, str, Line]]:
    """They line up at their signs, but for a very long left side."""
    spell, lines = Speller(chain.notation), chain.relations()
    parts = [(spell(left), sign, spell(right)) for left, sign, right in (at_sign(line.node) for line in lines)]
    column = max((_columns(left) for left, _, _ in parts if len(left) < 0.4 * width), default=0)
    for line, (left, sign, right) in zip(lines, parts):
        margin, link = " " * (column - _columns(left)), RELATIONS.get(line.relation, " ")
        if len(left) < 0.4 * width:
            yield f"{link} {margin}{left}", f"{RELATIONS[sign]} {right}", line
        else:
            yield link, spell(line.node), line


def _rows(lines: Iterable[tuple[str, str, Line]], notation: Notation, width: int) -> Iterator[str]:
    """Each line is given as what stands before its sign, and the rest."""
    rows = []
    for left, right, line in lines:
        why = f"{text(line.reason, notation)} [{translated(line.verdict)}]" if line.reason else ""
        indent = " " * (len(left) + 5)
        rows.append((textwrap.wrap(f"{left} {right}", width, subsequent_indent=indent, break_long_words=False), why))
    column = max((len(maths[-1]) for maths, why in rows if len(maths[-1]) < 0.55 * width), default=8) + 3
    for (*before, last), why in rows:
        yield from before
        if why and max(len(last) + 3, column) + len(why) > width:
            yield from (last, " " * max(min(column, width - len(why) - 2), 8) + f"↑ {why}")
        else:
            yield (_padded(last, column - 3) + "   " + why).rstrip()
