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
    Line,
    Listing,
    Notation,
    Phrase,
    Prose,
    Table,
    assurance,
    displays,
)
from derive.write.tex import escape
from derive.write.wording import translated

# GitHub applies Markdown's backslash escapes inside maths, so these are spelled with letters.
_WITHOUT_PUNCTUATION = {r"\,": r"\thinspace ", r"\{": r"\lbrace ", r"\}": r"\rbrace "}


def maths(tex: str) -> str:
    tex = re.sub(r"\\operatorname\{(\w+)\}", r"\\mathop{\\mathrm{\1}}", tex)
    spans = re.split(r"(\\text\{(?:\\.|\{\}|[^{}\\])*\})", tex)
    spans[::2] = [
        re.sub(r"\\.", lambda found: _WITHOUT_PUNCTUATION.get(found[0], found[0]), span) for span in spans[::2]
    ]
    return "".join(spans)


def text(phrase: Phrase, notation: Notation = PLAIN) -> str:
    return phrase.render(
        lambda words: re.sub(r"([\\`*_\[\]<>|$&#~])", r"\\\1", " ".join(words.splitlines())),
        lambda node: f"${maths(latex.inline(node, notation))}$",
    )


def document(blocks: Sequence[Block]) -> str:
    parts = []
    for block in displays([*blocks, *assurance(blocks)]):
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
    lines = [row.tex + (_reason(row.line, row.chain) if row.line else "") for row in latex.aligned(chains)]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def _reason(line: Line, chain: Chain) -> str:
    if not (why := latex.reason(line, chain)):
        return ""
    words = why.render(
        lambda run: rf"\text{{{escape(run)}}}" if run else "", partial(latex.inline, notation=chain.notation)
    )
    return rf" && \small {words}"
