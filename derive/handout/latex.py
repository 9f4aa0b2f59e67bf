"""A handout as LaTeX. Its packages are all in a basic TeX installation, and one pass is enough."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from derive.handout import maths
from derive.handout.elements import Element, Handout, spelled
from derive.write import latex, paper
from derive.write.blocks import Chain, Listing
from derive.write.boxes import width_of
from derive.write.letters import in_code, in_text, text_width
from derive.write.wording import language

WIDTH = 430.0  # points
_INDENT = 25  # of a list or a quotation
_NARROWEST = 120
_SECTIONS = ("section", "subsection", "subsubsection")
_COUNTERS = ("enumi", "enumii", "enumiii", "enumiv")
_ARTICLE = r"""\usepackage{graphicx,color}
\usepackage[hidelinks,bookmarks=false]{hyperref}
\setlength{\parskip}{1.2ex plus 0.3ex}
\renewcommand{\labelitemi}{$\bullet$}\renewcommand{\labelitemiii}{$\ast$}\renewcommand{\labelitemiv}{$\cdot$}
\widowpenalty=10000 \clubpenalty=10000"""
_TITLE_SIZES = {"title": r"\LARGE", "subtitle": r"\large", "version": r"\large\bfseries", "author": "", "date": ""}


def file(handout: Handout, width: float, slides: bool) -> str:
    writer = _Writer(width)
    front = {key: writer.phrase(elements) for key, elements in handout.front.items()}
    title = "".join(f"{{{_TITLE_SIZES[key]} {front[key]}\\par}}\n" for key in _TITLE_SIZES if key in front)
    title = f"\\begin{{center}}\\setlength{{\\parskip}}{{1.5ex}}\n{title}\\end{{center}}\n" if title else ""
    if slides:
        cover = [f"\\begin{{frame}}[c]\n{title}\\end{{frame}}"] if title else []
        return paper.file(
            "\n".join([*cover, *_frames(handout.body, writer)]), width, True, [r"\setlength{\parskip}{1ex}"]
        )
    return paper.file(title + writer.blocks(handout.body), width, False, [_ARTICLE], f"{handout.paper}paper")


def _frames(elements: Sequence[Element], writer: "_Writer") -> Iterator[str]:
    """A heading starts one, and a rule starts another under the same heading."""
    frames: list[tuple[str, list[Element]]] = [("", [])]
    for element in elements:
        if element.kind in ("heading", "rule"):
            frames.append((writer.phrase(element.children) or frames[-1][0], []))
        else:
            frames[-1][1].append(element)
    return (paper.frame(title, writer.blocks(body)) for title, body in frames if title or body)


@dataclass(frozen=True)
class _Writer:
    width: float
    lists: int = 0  # the numbered ones that are open
    in_cell: bool = False

    def blocks(self, elements: Sequence[Element]) -> str:
        """Each has its line in a comment, by which a complaint of TeX's is traced."""
        tex = ""
        for previous, element in zip([None, *elements], elements):
            opening = element.value[0][0] if element.kind == "derivation" else None
            is_display = element.kind == "display" or isinstance(opening, Chain | Listing)
            if previous and previous.kind == "paragraph" and (is_display or opening):
                tex += "" if is_display else "\\par\\nopagebreak\n"  # it belongs to the words that lead to it
            else:
                tex += "\n" * bool(previous) + "\\noindent\n" * is_display  # or there would be an empty line above it
            tex += f"% line {element.line}\n{self._block(element)}\n"
        return tex

    def _block(self, element: Element) -> str:
        children, value = element.children, element.value
        match element.kind:
            case "heading":
                return rf"\{_SECTIONS[min(value, 3) - 1]}*{{{self.phrase(children)}}}"
            case "derivation":
                with language(value[1]):
                    return latex.document(value[0], self.width)
            case "list":
                inner = replace(self, width=self._less(_INDENT), lists=self.lists + (value is not None))
                start = (
                    rf"\setcounter{{{_COUNTERS[min(self.lists, 3)]}}}{{{value - 1}}}" if value not in (None, 1) else ""
                )
                items = "".join(f"\\item\\leavevmode\n{inner.blocks(item.children)}" for item in children)
                return _environment("itemize" if value is None else "enumerate", items, start)
            case "quote":
                return _environment("quote", replace(self, width=self._less(2 * _INDENT)).blocks(children))
            case "solution":
                return self.blocks(element.opened_by_its_name())
            case "listing":
                lines = (
                    rf"\hangindent=2em\mbox{{}}{_breakable(line, in_code)}\par"
                    for line in value[0].expandtabs(4).splitlines()
                )
                return _environment("flushleft", "\n".join([*lines, ""]), r"\ttfamily\small\setlength{\parskip}{0pt}")
            case "table":
                cell = replace(self, in_cell=True)
                cells = [
                    [latex.Cell(cell.phrase(own.children), _widths(own)) for own in row.children] for row in children
                ]
                return latex.table(cells, self.width, "".join(own.value for own in children[0].children))
            case "rule":
                return r"\begin{center}\rule{0.3\linewidth}{0.4pt}\end{center}"
            case "paragraph":
                return self.phrase(children)
        return self.phrase([element])

    def _less(self, indent: float) -> float:
        return max(self.width - indent, _NARROWEST)

    def phrase(self, elements: Sequence[Element]) -> str:
        return "".join(map(self._inline, elements))

    def _inline(self, element: Element) -> str:
        inside, value = self.phrase(element.children), element.value
        match element.kind:
            case "text":
                return _breakable(value, in_text)
            case "code":
                return rf"\texttt{{{_breakable(value, in_code)}}}"
            case "maths":
                return f"${maths.for_tex(value)}$"
            case "display":
                name = "align*" if maths.is_aligned(value) else "gather*"
                rows = (maths.for_tex(tex) + rf" \tag{{{number}}}" * bool(number) for tex, number in value)
                return _environment(name, "  " + " \\\\\n  ".join(rows) + "\n")
            case "citation":
                return rf"\textup{{{spelled(*value)}}}"
            case "break":
                return " " if self.in_cell else "\\leavevmode\\newline\n"
            case "em" | "strong":
                return rf"\{'emph' if element.kind == 'em' else 'textbf'}{{{inside}}}"
            case "footnote":
                return f" ({inside})" if self.in_cell else rf"\footnote{{{inside}}}"
            case "link" if re.match("https?:|mailto:", value):  # others could have a viewer open a file or run it
                address = re.sub("[%#&]", r"\\\g<0>", quote(value, safe="%#&:/?=@+,;"))
                return rf"\href{{{address}}}{{{inside}}}"
            case "image":
                picture = rf"\includegraphics[width=0.8\linewidth,height=0.45\textheight,keepaspectratio]{{{value[1]}}}"
                return rf"\begin{{center}}{picture}\par\nopagebreak{{\small {inside}}}\end{{center}}"
        return inside


def _environment(name: str, body: str, opening: str = "") -> str:
    return f"\\begin{{{name}}}{opening}\n{body}\\end{{{name}}}"


def _breakable(text: str, spell: Callable[[str], str]) -> str:
    """A long word, such as an address, may break after its punctuation."""
    runs = re.split(r"(\S{25,})", text)
    pieces = ([run] if k % 2 == 0 else re.findall(r"\w{1,20}\W?|\W", run) for k, run in enumerate(runs))
    return "".join(r"\allowbreak{}".join(map(spell, own)) for own in pieces)


def _widths(cell: Element) -> list[float]:
    """Of its words. A command in maths is taken for one letter."""
    widths = []
    for own in cell.walk():
        if own.kind == "maths":
            ink = re.sub(
                r"\\(?:math[a-z]+|left|right|[dt]?frac|operatorname|text|boldsymbol|hat|bar)|[{}^_ ]", "", own.value
            )
            ink = re.sub(r"\\(?!sin|cos|tan|log|exp|max|min)[a-zA-Z]+", "+", ink)
            widths.append(width_of(ink) + 7 * len(re.findall("[-+=<>]", ink)))
        elif own.kind in ("text", "code"):
            widths += [
                1.12 * text_width(word) if own.kind == "text" else 5.3 * len(word)
                for word in re.findall(r"\S+ ?| ", own.value)
            ]
    return widths or [0]
