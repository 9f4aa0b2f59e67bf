"""A handout as Markdown with no directives or macros, which GitHub, Jupyter and MyST all render."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from derive.handout import maths
from derive.handout.elements import Element, Handout, spelled
from derive.write import markdown
from derive.write.wording import language

_RULERS = {"l": "---", "c": ":---:", "r": "---:"}


def file(handout: Handout) -> str:
    writer = _Writer()
    front = ["# " * (key == "title") + writer.phrase(elements) for key, elements in handout.front.items()]
    parts = [*front, writer.blocks(handout.body)]
    return "\n\n".join([*parts, *(f"[^{k}]: {note}" for k, note in enumerate(writer.footnotes, 1))]) + "\n"


@dataclass
class _Writer:
    footnotes: list[str] = field(default_factory=list)

    def blocks(self, elements: Sequence[Element]) -> str:
        return "\n\n".join(map(self._block, elements))

    def _block(self, element: Element) -> str:
        children, value = element.children, element.value
        match element.kind:
            case "heading":
                return f"{'#' * min(value + 1, 6)} {self.phrase(children)}"
            case "derivation":
                with language(value[1]):
                    return markdown.fragment(value[0])
            case "list":
                marks = ["- " if value is None else f"{value + k}. " for k in range(len(children))]
                bodies = (
                    textwrap.indent(self.blocks(item.children), " " * len(mark)) for mark, item in zip(marks, children)
                )
                return "\n\n".join(mark + body[len(mark) :] for mark, body in zip(marks, bodies))
            case "quote":
                return "\n".join(f"> {line}".rstrip() for line in self.blocks(children).split("\n"))
            case "solution":
                return self.blocks(element.opened_by_its_name())
            case "listing":
                return f"{(fence := _ticks(value[0], 3))}{value[1].replace('`', '')}\n{value[0]}{fence}"
            case "table":
                header, *body = ([self.phrase(cell.children, True) for cell in row.children] for row in children)
                rulers = [_RULERS[cell.value] for cell in children[0].children]
                return "\n".join(f"| {' | '.join(row)} |" for row in (header, rulers, *body))
            case "rule":
                return "---"
            case "paragraph":  # words at its start must not open a list
                return re.sub(r"^(\d+(?=[.)]\s)|(?=[-+]))", r"\1\\", self.phrase(children).strip())
        return self.phrase([element]).strip()

    def phrase(self, elements: Sequence[Element], in_cell: bool = False) -> str:
        text = "".join(map(self._inline, elements))
        return re.sub(r"(?<!\\)\|", r"\|", text).replace("\\\n", "<br>") if in_cell else text

    def _inline(self, element: Element) -> str:
        inside, value = self.phrase(element.children), element.value
        match element.kind:
            case "text":
                return markdown.escape(value)
            case "code":
                ticks, pad = _ticks(value, 1), " " * ("`" in value)
                return f"{ticks}{pad}{value}{pad}{ticks}"
            case "maths":
                return f"${markdown.maths(value)}$"
            case "display":
                return f"\n\n$$\n{markdown.maths(_display(value))}\n$$\n\n"
            case "citation":
                return markdown.escape(spelled(*value))
            case "break":
                return "\\\n"
            case "em":
                return f"*{inside}*"
            case "strong":
                return f"**{inside}**"
            case "footnote":
                self.footnotes.append(inside)
                return f"[^{len(self.footnotes)}]"
            case "image":
                return f"![{inside}]({value[1]})"
        return f"[{inside}](<{value}>)"


def _ticks(code: str, least: int) -> str:
    return "`" * max(least, *(len(run) + 1 for run in re.findall("`*", code)))


def _display(rows: list[tuple[str, str]]) -> str:
    is_aligned = maths.is_aligned(rows)
    lines = [tex + rf" {'&&' * is_aligned}\qquad \text{{({number})}}" * bool(number) for tex, number in rows]
    name = "aligned" if is_aligned else "gathered"
    return (
        "\n".join([rf"\begin{{{name}}}", " \\\\\n".join(lines), rf"\end{{{name}}}"])
        if is_aligned or lines[1:]
        else lines[0]
    )
