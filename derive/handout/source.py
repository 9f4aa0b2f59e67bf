"""A Markdown text to the elements of a handout, with each derivation worked and each equation numbered."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode

from derive.core.errors import DeriveError, did_you_mean
from derive.handout import directive, markup, maths
from derive.handout.elements import Element, Handout, located, spelled
from derive.handout.given import Givens
from derive.notes.includes import shown
from derive.notes.macros import Macros
from derive.write.blocks import Block, Chain, assurance
from derive.write.wording import language

DIRECTIVES = (*directive.OPTIONS, "solution", "math")
_CONTAINERS = {"bullet_list": "list", "ordered_list": "list", "list_item": "item", "blockquote": "quote", "tr": "row"}
_CONTAINERS |= {"th": "cell", "td": "cell", **{kind: kind for kind in "paragraph table em strong link".split()}}
_MOST_LISTED = 20  # mistakes
_OPTION = re.compile(r"\s*:([\w-]+):(.*)")
_STRAY = re.compile(rf"(?:```|~~~|:::) *\{{(?:{'|'.join(DIRECTIVES)})\}}")
_COMMENT = re.compile(r"(?s)<!--.*?-->")


def read(text: str, path: Path, hide: frozenset[str], lang: str | None, advance: Callable[[], object]) -> Handout:
    """`advance` is called after each derivation. The error lists every mistake."""
    settings, text = markup.front_matter(text)
    reader = _Reader(path, hide, lang or settings.get("lang", "en").partition("-")[0], advance)
    paper = settings.get("paper", "a4").lower()
    with reader.at(1), language(reader.lang):
        if paper not in ("a4", "letter"):
            raise DeriveError(f"the paper is a4 or letter, not {paper}")
    body = reader.blocks(text, 1)
    heads = {key: reader.phrase(settings[key]) for key in ("title", "subtitle", "author", "date") if settings.get(key)}
    headings = [own for element in body for own in element.walk() if own.kind == "heading"]
    if "title" not in heads and body and [own for own in headings if own.value == 1] == body[:1]:
        heads = {"title": headings.pop(0).children, **heads}
        del body[0]
    if not body and not heads and not reader.errors:
        raise DeriveError(f"{reader.name} has nothing to print")
    top = min((own.value for own in headings), default=1)
    for heading in headings:
        heading.value -= top - 1
    handout = Handout(reader.name, reader.lang, paper, heads, body)
    reader.finish(handout)
    return handout


class _Reader:
    def __init__(self, path: Path, hide: frozenset[str], lang: str, advance: Callable[[], object]) -> None:
        self.name, self.folder, self.hide, self.lang, self.advance = shown(path), path.parent, hide, lang, advance
        self.macros, self.givens = Macros(), Givens()
        self.section: tuple[tuple[int, int], ...] = ()  # the level and the line of each heading
        self.numbers: dict[str, str] = {}
        self.count = 0
        self.footnotes: dict[int, SyntaxTreeNode] = {}
        self.errors: list[tuple[int, DeriveError]] = []

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        try:
            yield
        except DeriveError as error:
            self.errors.append((line, error))

    def blocks(self, text: str, first: int) -> list[Element]:
        """`first` is the line of the file on which `text` starts."""
        root, outer = markup.parse(text), self.footnotes
        self.footnotes = {node.meta["id"]: node for node in root.walk() if node.type == "footnote"}
        found = [element for node in root.children for element in self._elements(node, first, first)]
        self.footnotes = outer
        return found

    def phrase(self, text: str) -> list[Element]:
        return self._elements(markup.parse(text, is_inline=True).children[0], 1, 1)

    def _elements(self, node: SyntaxTreeNode, first: int, line: int) -> list[Element]:
        line = first + node.map[0] if node.map else line + node.meta.get("row", 0)
        with self.at(line):
            return self._converted(node, first, line)
        return []

    def _converted(self, node: SyntaxTreeNode, first: int, line: int) -> list[Element]:
        def inside(parent: SyntaxTreeNode = node) -> list[Element]:
            return [element for child in parent.children for element in self._elements(child, first, line)]

        match node.type:
            case "inline" | "thead" | "tbody":
                return inside()
            case "heading":
                level = int(node.tag[1])
                if not self._in_a_solution():
                    self.section = (*(own for own in self.section if own[0] < level), (level, line))
                return [Element("heading", line, inside(), level)]
            case kind if kind in _CONTAINERS:
                return [Element(_CONTAINERS[kind], line, inside(), _attribute(node))]
            case "text" | "softbreak":
                return [Element("text", line, value=node.content if node.type == "text" else " ")]
            case "unclosed":
                raise DeriveError(f"this {node.content} is not closed before the next blank line")
            case "code_block" | "html_block" if _STRAY.search(_COMMENT.sub("", node.content)):
                raise DeriveError("a directive here would be printed as text; indent it less, and after a blank line")
            case "hardbreak" | "hr":
                return [Element("rule" if node.type == "hr" else "break", line)]
            case "code_inline":
                return [Element("code", line, value=node.content)]
            case "code_block":
                return [Element("listing", line, value=(node.content, ""))]
            case "html_inline" if re.fullmatch(r"<br */?>", node.content):
                return [Element("break", line)]
            case "html_inline" | "html_block":
                text = [Element("text", line, value=words)] if (words := _COMMENT.sub("", node.content).strip()) else []
                if "<!--" in words:
                    raise DeriveError("this comment is never closed")
                return [Element("paragraph", line, text)] if text and node.type == "html_block" else text
            case "maths" | "display" if node.type == "maths" or _is_on_one_line(node):
                tex = maths.expanded(node.content, self.macros)
                return [Element("maths", line, value=tex)] if tex.strip() else []
            case "citation":
                return [Element("citation", line, value=node.content)]
            case "display":
                return self._display(node.content, node.info, line)
            case "fence" | "colon_fence":
                return self._fence(node, line)
            case "image":
                return [Element("image", line, inside(), self._image(unquote(str(node.attrs["src"]))))]
            case "footnote_ref":
                if not (note := self.footnotes.pop(node.meta["id"], None)):
                    raise DeriveError("a footnote can be cited only once")
                if len(parts := inside(note)) != 1 or parts[0].kind != "paragraph":
                    raise DeriveError("a footnote is one paragraph")
                return [Element("footnote", line, parts[0].children)]
        return []

    def _in_a_solution(self) -> bool:
        """It is a section of level 0, so that what is given in it ends with it."""
        return any(level == 0 for level, _ in self.section)

    def _image(self, path: str) -> tuple[Path, str]:
        if not re.fullmatch(r"(?:\./)?(?:[\w-][\w.-]*/)*[\w-][\w.-]*\.(?:png|jpe?g)", path, re.ASCII):
            raise DeriveError(f"a picture is a .png or .jpg below the notes' folder, with a plain name; not {path}")
        file = (self.folder / path).resolve()
        if not file.is_file() or not file.is_relative_to(self.folder.resolve()):
            raise DeriveError(f"there is no picture {path} in the notes' folder")
        return file, path

    def _number(self, labels: list[str], tag: str = "") -> str:
        self.count += not tag
        if not re.fullmatch(r"[\w*'.-]*", tag, re.ASCII) or "_" in tag:
            raise DeriveError(f"a tag has letters, digits and * ' . - only, unlike {tag!r}")
        for label in labels:
            directive.check_label(label)
            if label in self.numbers:
                raise DeriveError(f"the label {label} is used twice")
            self.numbers[label] = tag or str(self.count)
        return tag or str(self.count)

    def _display(self, tex: str, label: str, line: int) -> list[Element]:
        found = maths.rows(maths.expanded(tex, self.macros), [label] if label else [])
        rows = [(row.tex, "" if row.tag is None else self._number(row.labels, row.tag)) for row in found]
        return [Element("display", line, value=rows)] if rows else []

    def _fence(self, node: SyntaxTreeNode, line: int) -> list[Element]:
        assert node.map
        if node.map[1] - node.map[0] < len(re.findall(r".*\n|.+", node.content)) + 2:
            raise DeriveError(f"this {node.markup} is never closed; a block that holds another needs a longer fence")
        word, rest = re.findall(r"(\{[^{}]*\}|\S*)\s*(.*)", node.info.strip())[0]
        if (name := word.strip("{ }")) not in DIRECTIVES:
            if name == word and node.type == "fence":
                return [Element("listing", line, value=(node.content, name))]
            hint = did_you_mean(name, DIRECTIVES) or f"; there are {', '.join(DIRECTIVES)}"
            raise DeriveError(f"there is no directive {name}{hint}")
        if name == "solution":
            if self._in_a_solution():
                raise DeriveError("a solution cannot hold another")
            # It is worked even when hidden, so that a sheet and its solutions number their equations alike.
            outer, self.section = self.section, (*self.section, (0, line))
            inside = self.blocks(f"{rest}\n{node.content}", line)
            self.section = outer
            return [] if self.hide else [Element("solution", line, inside)]
        options, lines = _options([rest, *node.content.split("\n")], line)
        source = "\n".join(lines.values())
        if name == "math":
            if unknown := options.keys() - {"label", "name"}:
                raise DeriveError(f"the directive has no option {min(unknown)}")
            return self._display(source, options.get("label") or options.get("name", ""), line)
        source = self.macros.expand(source)
        options |= {key: self.macros.expand(options[key]) for key in options.keys() & {"wrt", "assume", "at", "around"}}
        try:
            blocks = directive.run(name, source, options, self.givens, self.section, self.hide)
        except DeriveError as error:
            row = source.count("\n", 0, error.position) if error.source == source and lines else None
            self.errors.append((line if row is None else list(lines)[row], error))
            blocks = []
        if name == "derive":
            self.advance()
        # The author's own maths is not checked, so a handout does not say that every line is proved.
        if any(own.verdict == "sampled" for block in blocks if isinstance(block, Chain) for own in block.lines):
            blocks += assurance(blocks)
        if "label" in options:
            blocks = directive.numbered(blocks, self._number([options["label"]]))
        return [Element("derivation", line, value=(blocks, options.get("lang", self.lang)))] if blocks else []

    def finish(self, handout: Handout) -> None:
        """Citations get their numbers, and then the maths is checked as it will be written."""
        blocks: list[Block] = [own for found in handout.walk() if found.kind == "derivation" for own in found.value[0]]
        rows = [row for found in handout.walk() if found.kind == "display" for row in found.value]
        visible = {*(number for _, number in rows), *(getattr(block, "number", "") for block in blocks)}

        def cited(citation: re.Match[str]) -> tuple[str, bool]:
            if (label := citation[2].strip()) not in self.numbers:
                raise DeriveError(f"no equation has the label {label}{did_you_mean(label, self.numbers)}")
            if self.numbers[label] not in visible and not failed:
                raise DeriveError(f"the equation {label} is in a solution that is hidden")
            return self.numbers[label], citation[1] == "eqref"

        def checked(tex: str) -> str:
            return maths.checked(maths.CITATION.sub(lambda own: rf"\text{{{spelled(*cited(own))}}}", tex))

        failed = bool(self.errors)
        for element in handout.walk():
            with self.at(element.line):
                if element.kind == "citation":
                    element.value = cited(maths.CITATION.match(element.value))  # type: ignore[arg-type]
                elif element.kind == "maths":
                    element.value = checked(element.value)
                elif element.kind == "display":
                    element.value = [(checked(tex), number) for tex, number in element.value]
        if self.errors:
            mistakes = sorted(self.errors, key=lambda mistake: mistake[0])
            listed = [str(located(error, self.name, line)) for line, error in mistakes[:_MOST_LISTED]]
            more = [f"and {len(mistakes) - _MOST_LISTED} more"] if mistakes[_MOST_LISTED:] else []
            raise DeriveError("\n".join([*listed, *more]))


def _attribute(node: SyntaxTreeNode) -> object:
    """A cell's side, a list's first number or a link's address."""
    if node.type in ("th", "td"):
        return str(node.attrs.get("style", "l")).removeprefix("text-align:")[0]
    return node.attrs.get("start", 1) if node.type == "ordered_list" else node.attrs.get("href")


def _is_on_one_line(node: SyntaxTreeNode | None) -> bool:
    """Whether it stands where a display cannot."""
    return bool(node and (node.type in ("heading", "th", "td") or _is_on_one_line(node.parent)))


def _options(lines: list[str], first: int) -> tuple[dict[str, str], dict[int, str]]:
    """A directive's options, and its other lines by their numbers."""
    options: dict[str, str] = {}
    others: dict[int, str] = {}
    for number, text in enumerate(lines, first):
        if not (option := _OPTION.fullmatch(text)):
            others |= {number: text.strip()} if text.strip() else {}
        elif option[1] in options:
            raise DeriveError(f"the option {option[1]} is given twice")
        else:
            options[option[1]] = option[2].strip()
    return options, others
