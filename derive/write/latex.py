"""A document as LaTeX that needs only amsmath and amssymb, and fits an article's page."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from derive.core.alphabet import LETTERS
from derive.core.tree import Node
from derive.write.blocks import (
    PLAIN,
    Block,
    Chain,
    Heading,
    Line,
    Listing,
    Notation,
    Phrase,
    Prose,
    Table,
    assurance,
    at_sign,
    displays,
)
from derive.write.boxes import PAGE, rows
from derive.write.tex import RELATIONS, Typesetter, escape
from derive.write.wording import translated

WIDEST_LEFT = 75  # points; a wider left side gets a row to itself
LINK_WIDTH = 24
UNBROKEN_ROWS = 12  # a longer display may break across pages

# TeX's text font lacks these, or sets another sign in their place. The numbers are places in its typewriter font.
_TYPED = {"'": 13, "`": 18, **{sign: ord(sign) for sign in '"_^~'}}
_GREEK = {letter: name for name, letter in reversed(LETTERS.items())} | {"ς": "varsigma", "ϵ": "epsilon", "ϕ": "phi"}
_VERBATIM = {
    **{sign: rf"{{\usefont{{OT1}}{{cmtt}}{{m}}{{n}}\char{place}}}" for sign, place in _TYPED.items()},
    **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # the end of the row before would take them for its own
    "\N{GREEK SMALL LETTER OMICRON}": "$o$",
}


def inline(node: Node, notation: Notation = PLAIN) -> str:
    return Typesetter(notation, small=True)(node).tex


def text(phrase: Phrase, notation: Notation = PLAIN) -> str:
    return phrase.render(escape, lambda node: f"${inline(node, notation)}$")


def _cell(phrase: Phrase) -> str:
    """A table holds users' labels, which are set sign for sign."""

    def verbatim(words: str) -> str:
        signs = (_VERBATIM.get(sign) or escape(sign) for sign in unicodedata.normalize("NFC", words))
        return re.sub(r"([-,])(?=\1)", r"\1{\\kern0pt}", "".join(signs))  # no ligatures

    return phrase.render(verbatim, lambda node: f"${inline(node)}$")


def reason(line: Line, chain: Chain) -> Phrase | None:
    """Proof is the rule, so only its absence is printed; where no line has one, `assurance` says so once."""
    marked = line.verdict == "sampled" and any(other.verdict == "proved" for other in chain.lines)
    return Phrase("{} (sampled)", line.reason) if line.reason and marked else line.reason


class Row(NamedTuple):
    """One row of an alignment. `line` is the line that it ends, if any."""

    left: str
    right: str
    line: Line | None
    chain: Chain
    link: str = ""  # ⇔ or ⇒

    @property
    def tex(self) -> str:
        cells = f"{self.left} &{self.right}".lstrip()
        return rf"&{self.link}\quad & {cells}" if self.chain.is_linked else cells


def _linked(chain: Chain) -> Iterator[Row]:
    """Relations line up at their signs, or at the margin where that would be too wide."""
    limit, lines = PAGE - LINK_WIDTH, chain.relations()
    typeset = Typesetter(chain.notation, limit)
    parts = [at_sign(line.node) for line in lines]
    width = max(typeset(left).width for left, _, _ in parts) + max(typeset(right).width for _, _, right in parts)
    for line, (left, sign, right) in zip(lines, parts):
        link = RELATIONS.get(line.relation, "")
        if width + 14 <= limit:
            yield Row(typeset(left).tex, f"{RELATIONS[sign]} {typeset(right).tex}", line, chain, link)
            continue
        first, *rest = rows(typeset(line.node), limit)
        yield Row("", re.sub("^-", "{-}", first), None if rest else line, chain, link)  # a sign, and no subtraction
        for count, more in enumerate(rest, 1):
            yield Row("", rf"\qquad {more}", line if count == len(rest) else None, chain)


def aligned(chains: Sequence[Chain]) -> Iterator[Row]:
    if chains[0].is_linked:
        yield from _linked(chains[0])
        return
    lefts = [Typesetter(chain.notation)(chain.left) for chain in chains]
    narrow = [bool(chain.lines) and left.width <= WIDEST_LEFT for chain, left in zip(chains, lefts)]
    limit = PAGE - max((left.width for left, fits in zip(lefts, narrow) if fits), default=0) - 14
    for chain, left, fits in zip(chains, lefts, narrow):
        typeset = Typesetter(chain.notation, limit)
        opening = left.tex if fits else ""
        lines = chain.lines if fits else (None, *chain.lines)  # a wide left side has a row of its own
        for line in lines:
            first, *rest = rows(typeset(line.node if line else chain.left), limit)
            pieces = [f"{RELATIONS[line.relation]} {first}" if line else first, *(rf"\qquad {more}" for more in rest)]
            for count, piece in enumerate(pieces, 1):
                yield Row(opening, piece, line if count == len(pieces) else None, chain)
                opening = ""


def are_apart(before: Chain, after: Chain) -> bool:
    """Definitions stand together; a derivation stands by itself."""
    return any(line.reason for line in (*before.lines, *after.lines))


def article(blocks: Sequence[Block]) -> str:
    """A whole file."""
    body = document([*blocks, *assurance(blocks)])
    lines = [
        r"\documentclass{article}",
        r"\usepackage{amsmath,amssymb}",
        *([r"\usepackage{kotex}"] if re.search("[ㄱ-ㆎ가-힣]", body) else []),
        r"\setlength{\parindent}{0pt}",
        r"\tracinglostchars=3 % a character that the font lacks is an error",
        r"\allowdisplaybreaks\raggedbottom\sloppy",
        r"\begin{document}",
        body,
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def document(blocks: Sequence[Block]) -> str:
    parts: list[str] = []
    found = list(displays(blocks))
    for previous, block, following in zip([None, *found], found, [*found[1:], None]):
        match block:
            case list():
                parts.append(_display(block))
            case Prose(phrase, notation):
                words = text(phrase, notation)
                # Maths cannot be hyphenated, so a long sentence that holds some may need wider spaces.
                if "$" in words and len(words) > 70 and not isinstance(following, list):
                    words = f"{{\\sloppy {words}\\par}}"
                parts.append("\n" + words if isinstance(previous, Prose) else words)
            case Heading(title):
                parts.append(rf"\subsection*{{{escape(translated(title))}}}")
            case Listing(latex):
                parts.append(f"\\[\n  {latex}\n\\]")
            case Table(cells):
                parts.append(_table(cells))
    return "\n".join(parts)


def _display(chains: list[Chain]) -> str:
    found, lines = list(aligned(chains)), []
    for row, following in zip(found, [*found[1:], None]):
        line, chain = row.line, row.chain
        # amsmath moves a tag that does not fit to a row of its own.
        tag = rf" \tag*{{\footnotesize {text(why, chain.notation)}}}" if line and (why := reason(line, chain)) else ""
        gap = "[1.5ex]" if following and following.chain is not chain and are_apart(chain, following.chain) else ""
        verdict = f" % {line.verdict}" if line and line.verdict else ""
        lines.append(f"  {row.tex}" + tag + (rf" \\{gap}" if following else "") + verdict)
    name, columns = ("alignat*", "{2}") if chains[0].is_linked else ("align*", "")
    display = "\n".join([rf"\begin{{{name}}}{columns}", *lines, rf"\end{{{name}}}"])
    return (
        display if display.count(r"\\") < UNBROKEN_ROWS else f"\\begingroup\\allowdisplaybreaks\n{display}\n\\endgroup"
    )


def _table(cells: tuple[tuple[Phrase, ...], ...], rows_per_table: int = 36) -> str:
    """A tabular cannot break across pages, so a long table is several."""
    header, *body = (" & ".join(map(_cell, row)) + r" \\" for row in cells)
    opening = [
        rf"\begin{{center}}\def\arraystretch{{1.3}}\begin{{tabular}}{{{'l' * len(cells[0])}}}",
        header,
        r"\hline",
    ]
    starts = range(0, len(body), rows_per_table)
    return "\n".join(
        row for k in starts for row in (*opening, *body[k : k + rows_per_table], r"\end{tabular}\end{center}")
    )
