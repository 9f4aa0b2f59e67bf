"""A document as LaTeX that needs only amsmath and amssymb, and fits a given width."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from derive.core.tree import Node
from derive.write import layout
from derive.write.blocks import PLAIN, Block, Chain, Heading, Listing, Notation, Phrase, Prose, Table, displays
from derive.write.boxes import rows
from derive.write.layout import PAGE, Place, Row
from derive.write.letters import in_a_label, in_text
from derive.write.tex import Typesetter
from derive.write.wording import translated

_UNBROKEN_ROWS = 3  # a longer display may break across pages
_UNBROKEN_TABLE = 7
_BETWEEN_COLUMNS = 12


def inline(node: Node, notation: Notation = PLAIN) -> str:
    return Typesetter(notation, PAGE, small=True)(node).tex


def text(phrase: Phrase, notation: Notation = PLAIN, width: float = PAGE) -> str:
    return phrase.render(in_text, lambda node: f"${_running(node, notation, width)}$")


def _running(node: Node, notation: Notation, width: float) -> str:
    """TeX breaks maths in a paragraph only at its outermost signs, so a long formula is given more places."""
    first, *others = rows(Typesetter(notation, width, small=True)(node), 0.8 * width)
    return r" \allowbreak ".join([first.tex, *(re.sub(r"^\\qquad (\{\} )?", "", box.tex) for box in others)])


def document(blocks: Sequence[Block], width: float = PAGE) -> str:
    parts: list[str] = []
    found, closer = list(displays(blocks)), ""
    for previous, block, following in zip([None, *found], found, [*found[1:], None]):
        match block:
            case list():
                # Without \noindent, a display that opens a paragraph has an empty line above it.
                opener = "\\noindent\n" * isinstance(previous, Heading | Table)
                parts.append(opener + _display(block, width) + closer)
                closer = ""
            case Prose(phrase, notation):
                words = text(phrase, notation, width)
                # Maths cannot be hyphenated, so a long sentence is left ragged. A display is part of its paragraph.
                if sum(layout.word_widths(phrase, notation)) > width - 20:
                    closer = "\n\\endgroup" * isinstance(following, list)
                    words = rf"\begingroup\raggedright {words}" if closer else rf"{{\raggedright {words}\par}}"
                parts.append("\n" + words if isinstance(previous, Prose) else words)
            case Heading(title):
                parts.append(rf"\subsection*{{{in_text(translated(title))}}}")
            case Listing(latex):
                parts.append(f"\\[\n  {latex}\n\\]")
            case Table(cells):
                parts.append(table([[_cell(phrase) for phrase in row] for row in cells], width))
    return "\n".join(parts)


def _display(chains: list[Chain], width: float) -> str:
    found = layout.aligned(chains, width)
    places, may_break, lines = layout.places(found, width), len(found) > _UNBROKEN_ROWS, []
    for k, row in enumerate(found):
        end = ""
        if k + 1 < len(found):
            # A page ends between lines, and does not leave the last row by itself.
            is_tied = (not row.line or k == len(found) - 2) and row.chain is found[k + 1].chain
            is_apart = layout.are_apart(row.chain, found[k + 1].chain)
            end = r" \\" + "*" * (may_break and is_tied) + ("[1.5ex]" if is_apart else _gap(*places[k : k + 2]))
        verdict = f" % {row.line.verdict}" if row.line and row.line.verdict else ""
        lines.append(f"  {row.tex}{_tag(row, places[k], width)}{end}{verdict}")
    name, columns = ("alignat*", "{2}") if chains[0].is_linked else ("align*", "")
    display = "\n".join([rf"\begin{{{name}}}{columns}", *lines, rf"\end{{{name}}}"])
    return f"\\begingroup\\allowdisplaybreaks\n{display}\n\\endgroup" if may_break else display


def _gap(place: Place, following: Place) -> str:
    """So that a reason is nearer to its own row than to the next."""
    return "[1ex]" if place.is_below else "[0.5ex]" if place.box or following.box else ""


def _tag(row: Row, place: Place, width: float) -> str:
    """The row's reason and number."""
    if not row.reason:
        return rf" \tag{{{row.number}}}" if row.number else ""
    words = text(row.reason, row.chain.notation, width)
    number = rf"\quad\normalsize({row.number})" if row.number else ""
    if place.is_below:  # amsmath puts a tag that is this wide below its row
        return rf" \tag*{{\footnotesize\parbox{{0.9\linewidth}}{{\raggedleft$\uparrow$ {words}{number}}}}}"
    words = rf"\parbox{{{place.box + 1:.0f}pt}}{{\raggedleft {words}}}" if place.box else words
    return rf" \tag*{{\footnotesize {words}{number}}}"


class Cell(NamedTuple):
    tex: str
    words: list[float]  # their widths


def _cell(phrase: Phrase) -> Cell:
    """A table holds users' labels, which are set sign for sign."""
    return Cell(phrase.render(in_a_label, lambda node: f"${inline(node)}$"), layout.word_widths(phrase))


def table(cells: Sequence[Sequence[Cell]], width: float, sides: str = "") -> str:
    """The first row is the header. `sides` has l, c or r for each column."""
    columns, sides = list(zip(*cells)), sides or "l" * len(cells[0])
    wanted = [max(sum(cell.words) for cell in column) + 2 for column in columns]
    room = width - _BETWEEN_COLUMNS * (len(columns) - 1)
    if sum(wanted) <= room and len(cells) <= _UNBROKEN_TABLE:
        pieces, spec, lines = [0], sides, [" & ".join(cell.tex for cell in row) + r" \\" for row in cells]
    else:
        # A tabular cannot break across pages, so this is a stack of them with the same columns.
        needed = [max(max(cell.words) for cell in column) + 2 for column in columns]
        pieces = [0, *range(3, len(cells) - 1, 2)]
        spec = "".join(f"p{{{share:.0f}pt}}" for share in _shares(needed, wanted, room))
        pushed = [{"l": r"\raggedright ", "c": r"\centering ", "r": r"\raggedleft "}[side] for side in sides]
        lines = [
            " & ".join(map(str.__add__, pushed, (cell.tex for cell in row))) + r" \tabularnewline" for row in cells
        ]
    lines[0] += "\n" + r"\hline"
    stack = (
        "\n".join([rf"\begin{{tabular}}{{@{{}}{spec}@{{}}}}", *lines[start:end], r"\end{tabular}"])
        for start, end in zip(pieces, [*pieces[1:], None])
    )
    return r"\begin{center}\def\arraystretch{1.3}" + "\\par\\nointerlineskip\n".join(stack) + r"\end{center}"


def _shares(needed: list[float], wanted: list[float], room: float) -> Iterator[float]:
    """As a browser does: each column has its longest word, and a like part of the rest that it wants."""
    part = min(max((room - len(needed) - sum(needed)) / (sum(wanted) - sum(needed) or 1), 0), 1)
    return (least + part * (most - least) for least, most in zip(needed, wanted))
