"""Markdown as lecturers write it: CommonMark with tables, footnotes, maths, citations and MyST's directives."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.footnote import footnote_plugin

from derive.handout.maths import CITATION, DISPLAYS
from derive.notes.macros import DECLARES

_FRONT_MATTER = re.compile(r"(?s)---[ \t]*\n((?=[\w-]+:).*?\n)(?:---|\.\.\.)[ \t]*(?:\n|$)")
_MOST_LINES = 100  # of one display, so that a long run of them is not read again for each
_LABEL = r"(?:[ \t]*\((?P<label>[^()\s]+)\)(?=[ \t]*$))?"
_DISPLAY = rf"""(?: \$\$(?P<dollars>(?:\\.|[^$\\]|\$(?!\$))*+)\$\$
    | \\\[(?!\w[\w ,.-]*+\\\])(?P<brackets>(?:\\[^][]|[^\\])*+)\\\]  # \[1\] is text in brackets
    | (?P<environment>\\begin\{{(?P<name>(?:{DISPLAYS})\*?)\}}.*?\\end\{{(?P=name)\}}) ){_LABEL}"""
_OPENER = re.compile(rf"\$\$ | \\\[ | \\begin\{{ | (?P<declares>{DECLARES})", re.X)
_BLOCK = re.compile(rf"{_DISPLAY}[ \t]*$", re.X | re.S | re.M)
_INLINE = re.compile(
    rf"""{_DISPLAY} | (?P<unclosed>\$\$ | \\begin\{{(?:{DISPLAYS})\*?\}})
    | (?P<citation>{CITATION.pattern}) | \{{eq\}}`(?P<role>[^`]*+)`
    | (?:\$|\{{math\}})`(?P<quoted>[^`]++)`\$? | \\\((?P<round>(?:\\[^()]|[^\\])++)\\\)
    | \$(?!\d[^$]*[\s(]\$)(?P<inline>(?:\\.|[^$\\])++)\$(?!\d)  # $5 and $6 are prices""",
    re.X | re.S | re.M,
)


def _maths(found: re.Match[str]) -> str | None:
    return found["dollars"] or found["brackets"] or found["environment"]


def _display(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A display, or declarations of macros. It may interrupt a paragraph, and no list starts inside it."""
    opener = _OPENER.match(state.src, state.bMarks[first] + state.tShift[first])
    if not opener or state.is_code_block(first):
        return False
    end = min(end, first + _MOST_LINES)
    last = next((k for k in range(first, end) if state.isEmpty(k)), end)
    text = state.getLines(first, last, state.blkIndent, False).lstrip()
    found = _BLOCK.match(text)
    if not found and not opener["declares"]:
        return False
    if not silent:
        token = state.push("display", "", 0)
        token.content = _maths(found) or "" if found else text
        token.info = (found and found["label"]) or ""
        state.line = first + found[0].count("\n") + 1 if found else last
        token.map = [first, state.line]
    return True


def _inline(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\{" or not (found := _INLINE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        contents = {
            "unclosed": found["unclosed"],
            "citation": found["citation"] or (found["role"] is not None and rf"\eqref{{{found['role']}}}"),
            "maths": found["quoted"] or found["round"] or found["inline"],
            "display": _maths(found) or " ",
        }
        kind = next(kind for kind, content in contents.items() if content)
        token = state.push(kind, "", 0)
        token.content = str(contents[kind])
        token.info, token.meta = found["label"] or "", {"row": state.src.count("\n", 0, state.pos)}
    state.pos = found.end()
    return True


def front_matter(text: str) -> tuple[dict[str, str], str]:
    """Its settings, and the text with empty lines in its place. A list, as of authors, is joined by commas."""
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text
    pairs = re.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t-].*)*)", front[1])
    values = ((key, re.sub(r"\n[ \t]*- ", ", ", value).strip(", \t\n")) for key, value in pairs)
    settings = {key: re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", value) for key, value in values}
    return settings, "\n" * front[0].count("\n") + text[front.end() :]


def parse(text: str, is_inline: bool = False) -> SyntaxTreeNode:
    parser = MarkdownIt("commonmark", {"typographer": True}).enable(["table", "smartquotes"])
    parser.use(colon_fence_plugin).use(footnote_plugin)
    parser.block.ruler.before("table", "display", _display, {"alt": ["paragraph", "blockquote", "list"]})
    parser.inline.ruler.before("escape", "maths", _inline)
    return SyntaxTreeNode(parser.parseInline(text) if is_inline else parser.parse(text))
