"""A document as HTML. The maths is MathML, which browsers draw by themselves, so nothing is loaded."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from html import escape, unescape

from derive.write import latex, layout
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
from derive.write.wording import translated

STYLE = """\
.derive math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; font-size: 1.1em }
.derive .steps { display: grid; grid-template-columns: max-content max-content minmax(9em, 1fr); gap: .45em .25em;
  align-items: baseline; overflow-x: auto; overflow-y: hidden; margin: 1em 0; padding: .2em 0 }
.derive .steps > * { white-space: nowrap }
.derive .left { grid-column: 1; justify-self: end }
.derive .linked { display: flex; justify-self: stretch; justify-content: space-between; gap: 1em;
  align-items: baseline }
.derive .line { grid-column: 2 }
.derive .apart { grid-column: 1 / -1; height: .4em }
.derive .steps > .why { grid-column: 3; padding-left: 1.5em; font-size: .8em; opacity: .7; white-space: normal }
.derive .number { float: right; padding-left: 1em; font-size: 1.25em; line-height: 1.2 }
.derive table { border-collapse: collapse; margin: 1em 0 }
.derive th, .derive td { text-align: left; padding: .2em 1.5em .2em 0 }
.derive th { border-bottom: 1px solid }
.derive .assurance { font-size: .8em; opacity: .7 }
@media (max-width: 46em) {
  .derive .steps { grid-template-columns: max-content minmax(0, 1fr); font-size: .85em }
  .derive .steps > .why { grid-column: 2; margin: -.4em 0 .6em }
}"""
PAGE = """\
<!doctype html>
<html lang="{lang}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 1.05em/1.5 system-ui, sans-serif; max-width: 54em; margin: 2em auto; padding: 0 1em }}
{style}
</style>
{body}
</html>"""


@cache
def _converter() -> Callable[..., str]:
    from math_core import LatexToMathML  # it has no build for WebAssembly, where the rest of derive runs

    return LatexToMathML(xml_namespace=True, fancy_error=False).convert_with_local_state


def mathml(tex: str, display: bool = False) -> str:
    tex = re.sub(r"\\big[lr](?![a-z])", "", tex)  # browsers set these slightly larger brackets with wide margins
    markup = _converter()(rf"\displaystyle {tex}" if display else tex, displaystyle=False)
    return re.sub(r"&[a-zA-Z]+;", lambda named: escape(unescape(named[0])), markup)  # XML, and so EPUB, knows few names


def text(phrase: Phrase, notation: Notation = PLAIN) -> str:
    return phrase.render(escape, lambda node: mathml(latex.inline(node, notation)))


def page(blocks: Sequence[Block], lang: str) -> str:
    titles = [translated(block.text) for block in blocks if isinstance(block, Heading)]
    title = titles[0] if len(titles) == 1 else "derive"
    return PAGE.format(lang=lang, title=escape(title), style=STYLE, body=fragment(blocks))


def fragment(blocks: Sequence[Block]) -> str:
    """It needs `STYLE`."""
    notes = (f'<p class="assurance">{text(note.phrase)}</p>' for note in assurance(blocks))
    return "\n".join(['<div class="derive">', body(blocks), *notes, "</div>"])


def body(blocks: Sequence[Block]) -> str:
    parts = []
    for block in displays(blocks):
        match block:
            case list():
                parts.append(f'<div class="steps">\n{_steps(block)}\n</div>')
            case Prose(phrase, notation):
                parts.append(f"<p>{text(phrase, notation)}</p>")
            case Heading(title):
                parts.append(f"<h2>{escape(translated(title))}</h2>")
            case Listing(tex):
                parts.append(f'<div class="steps"><div class="line">{mathml(tex, True)}</div></div>')
            case Table(rows):
                tags = ["th", *["td"] * len(rows)]
                cells = ("".join(f"<{tag}>{text(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows))
                parts.append("<table>\n" + "\n".join(f"<tr>{row}</tr>" for row in cells) + "\n</table>")
    return "\n".join(parts)


def _steps(chains: list[Chain]) -> str:
    cells, previous = [], chains[0]
    for row in layout.aligned(chains):
        if layout.are_apart(previous, row.chain):
            cells.append('<div class="apart"></div>')
        if row.link:
            cells.append(f'<div class="left linked">{mathml(row.link, True)}{mathml(row.left.tex or "{}", True)}</div>')
        elif row.left.tex:
            cells.append(f'<div class="left">{mathml(row.left.tex, True)}</div>')
        cells.append(f'<div class="line">{mathml("{}" + row.right.tex, True)}</div>')
        notes = [number(row.number)] if row.number else []
        if row.line and row.reason:
            notes.append(text(row.reason, row.chain.notation))
        if notes:
            cells.append(f'<div class="why" title="{row.line.verdict if row.line else ""}">{"".join(notes)}</div>')
        previous = row.chain
    return "\n".join(cells)


def number(label: str) -> str:
    """That of an equation, as the target of a link."""
    return f'<span class="number" id="equation-{escape(label)}">({escape(label)})</span>'
