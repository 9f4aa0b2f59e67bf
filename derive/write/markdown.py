"""A document as Markdown whose maths GitHub, Jupyter and MyST all render."""

import re
from collections.abc import Sequence
from functools import partial

from derive.write import latex
from derive.write.blocks import (
    PLAIN,
    Block,
    Chain,
    Heading,
    Listing,
    Notation,
    Phrase,
    Prose,
    Table,
    assurance,
    displays,
)
from derive.write.layout import Row, aligned
from derive.write.letters import in_maths
from derive.write.wording import translated

# GitHub applies Markdown's backslash escapes inside maths, so these are spelled with letters.
_WITHOUT_PUNCTUATION = {r"\,": r"\thinspace ", r"\{": r"\lbrace ", r"\}": r"\rbrace "}
_WITHOUT_PUNCTUATION |= {r"\_": r"\underline{\enspace}", r"\|": r"\Vert ", r"\;": r"\ ", r"\!": r"\negthinspace "}


def maths(tex: str) -> str:
    tex = re.sub(r"\\operatorname\*?\{([^{}]+)\}", r"\\mathop{\\mathrm{\1}}", tex)
    return re.sub(r"\\.", lambda found: _WITHOUT_PUNCTUATION.get(found[0], found[0]), tex)


def escape(words: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&#~])", r"\\\1", " ".join(words.splitlines()))


def text(phrase: Phrase, notation: Notation = PLAIN) -> str:
    return phrase.render(escape, lambda node: f"${maths(latex.inline(node, notation))}$")


def document(blocks: Sequence[Block]) -> str:
    return fragment([*blocks, *assurance(blocks)])


def fragment(blocks: Sequence[Block]) -> str:
    parts = []
    for block in displays(blocks):
        match block:
            case list():
                parts.append(f"$$\n{maths(_display(block))}\n$$")
            case Prose(phrase, notation):
                parts.append(text(phrase, notation))
            case Heading(title):
                parts.append(f"## {text(Phrase('{}', translated(title)))}")
            case Listing(tex):
                parts.append(f"$$\n{maths(tex)}\n$$")
            case Table((header, *body)):
                cells = [
                    [text(cell) for cell in header],
                    ["---"] * len(header),
                    *([text(cell) for cell in row] for row in body),
                ]
                parts.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
    return "\n\n".join(parts)


def _display(chains: list[Chain]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(row.tex + _notes(row) for row in aligned(chains)) + "\n\\end{aligned}"


def _notes(row: Row) -> str:
    """Its reason and its number."""
    words = row.reason.render(in_maths, partial(latex.inline, notation=row.chain.notation)) if row.reason else ""
    number = rf" \qquad \text{{({row.number})}}" if row.number else ""
    return rf" && \small {words}{number}" if words else f" &&{number}" if number else ""
