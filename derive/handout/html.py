"""A handout as one HTML page that loads nothing."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from derive.core.errors import DeriveError
from derive.handout import maths
from derive.handout.elements import Element, Handout, located, spelled
from derive.write import html
from derive.write.wording import language

_STYLE = """
header { text-align: center; margin-bottom: 2em }
header p { margin: .2em }
ol ol { list-style: lower-alpha }
blockquote, .solution { margin: 1em 0; padding-left: 1em; border-left: 3px solid #8886 }
pre, .scroll { overflow-x: auto; overflow-y: hidden }
a, code { overflow-wrap: anywhere }
img { display: block; max-width: 100%; margin: 1em auto }
.caption { display: block; text-align: center; font-size: .85em }
.display { display: grid; grid-template-columns: 1fr auto auto 1fr; row-gap: .45em; align-items: baseline;
  margin: 1em 0; padding: .2em 0; white-space: nowrap }
.display > .before { grid-column: 2; justify-self: end }
.display > .whole { grid-column: 2 / 4; justify-self: center }
.display > .number { grid-column: 4; justify-self: end; font-size: 1em }
.derive .center { text-align: center } .derive .right { text-align: right }
footer { font-size: .85em; border-top: 1px solid #8886; margin-top: 2em }"""
_TAGS = {"paragraph": "p", "item": "li", "quote": "blockquote", "em": "em", "strong": "strong"}
_SIDES = {"l": "", "c": ' class="center"', "r": ' class="right"'}


def page(handout: Handout) -> str:
    writer = _Writer(handout.name)
    front = [(("h1" if key == "title" else "p"), writer.all(elements)) for key, elements in handout.front.items()]
    header = "".join(f"<{tag}>{text}</{tag}>" for tag, text in sorted(front, key=lambda own: own[0]))
    parts = [f"<header>{header}</header>"] * bool(header) + [writer.all(handout.body, "\n")]
    if writer.footnotes:
        notes = "".join(f'<li id="note-{k}">{note}</li>' for k, note in enumerate(writer.footnotes, 1))
        parts.append(f"<footer><ol>{notes}</ol></footer>")
    words = (own.value for top in handout.front.get("title", ()) for own in top.walk() if own.kind in ("text", "maths"))
    title = escape("".join(words) or "derive")
    body = "\n".join(['<div class="derive">', *parts, "</div>"])
    return html.PAGE.format(lang=handout.lang, title=title, style=html.STYLE + _STYLE, body=body) + "\n"


@dataclass
class _Writer:
    name: str
    footnotes: list[str] = field(default_factory=list)

    def all(self, elements: Sequence[Element], joint: str = "") -> str:
        return joint.join(map(self._one, elements))

    def _one(self, element: Element) -> str:
        children, value = element.children, element.value
        match element.kind:
            case "text":
                return escape(value)
            case "code":
                return f"<code>{escape(value)}</code>"
            case "listing":
                return f"<pre><code>{escape(value[0])}</code></pre>"
            case "break" | "rule":
                return "<br/>" if element.kind == "break" else "<hr/>"
            case "maths" | "display":
                try:
                    return maths.mathml(value) if element.kind == "maths" else _display(value)
                except DeriveError as error:
                    raise located(error, self.name, element.line) from None
            case "derivation":
                with language(value[1]):
                    return html.body(value[0])
            case "citation":
                return f'<a href="#equation-{escape(value[0])}">{escape(spelled(*value))}</a>'
            case "heading":
                return f"<h{min(value + 1, 6)}>{self.all(children)}</h{min(value + 1, 6)}>"
            case "list":
                items = self.all(children, "\n")
                return f"<ul>\n{items}\n</ul>" if value is None else f'<ol start="{value}">\n{items}\n</ol>'
            case "solution":
                return f'<div class="solution">{self.all(element.opened_by_its_name())}</div>'
            case "table":
                rows = (
                    "".join(f"<{tag}{_SIDES[cell.value]}>{self.all(cell.children)}</{tag}>" for cell in row.children)
                    for tag, row in zip(["th", *["td"] * len(children)], children)
                )
                return '<div class="scroll"><table>\n' + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table></div>"
            case "link":
                return f'<a href="{escape(value)}">{self.all(children)}</a>'
            case "footnote":
                self.footnotes.append(self.all(children))
                return f'<sup><a href="#note-{len(self.footnotes)}">{len(self.footnotes)}</a></sup>'
            case "image":
                kind, data = "png" if value[1].endswith(".png") else "jpeg", base64.b64encode(value[0].read_bytes())
                caption = self.all(children)
                picture = (
                    f'<img alt="{re.sub("<[^<>]*>", "", caption)}" src="data:image/{kind};base64,{data.decode()}"/>'
                )
                return f'{picture}<span class="caption">{caption}</span>'
        return f"<{_TAGS[element.kind]}>{self.all(children)}</{_TAGS[element.kind]}>"


def _display(rows: list[tuple[str, str]]) -> str:
    """Rows line up at their first &. It is made of spans, since it may stand in a paragraph."""
    cells = []
    for tex, number in rows:
        before, *after = maths.columns(tex)
        cells.append(f'<span class="{"before" if after else "whole"}">{maths.mathml(before or "{}", True)}</span>')
        if after:
            rest = "".join((r"\qquad " if k % 2 else "") + column for k, column in enumerate(after))
            cells.append(f"<span>{maths.mathml('{}' + rest, True)}</span>")
        cells += [html.number(number)] if number else []
    return f'<span class="display scroll">{"".join(cells)}</span>'
