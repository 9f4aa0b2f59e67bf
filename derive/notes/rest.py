"""reStructuredText to its fragments. Docutils finds the blocks."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import partial
from typing import Any

from docutils import core, nodes
from docutils.parsers.rst import Parser, states

from derive.notes.fragments import Fragment

_INCLUDE = "derive-include "  # opens a comment that stands for the directive
_INLINE = re.compile(
    r"``(?P<literal>(?:[^`]|`(?!`))++)``|(?::(?P<role>[\w:-]{1,40}):)?`(?P<text>[^`]++)`(?::(?P<role_after>[\w-]++):|(?P<link>_))?"
)


def _parse_inline(
    roles: dict[str, list[int]], text: str, line: int, *_: Any
) -> tuple[list[nodes.Node], list[nodes.Node]]:
    """Only maths and literal text. Docutils' own inline parser takes quadratic time over unclosed markup."""
    found: list[nodes.Node] = []
    done = 0
    for match in _INLINE.finditer(text):
        role = match["role"] or match["role_after"] or match["link"] or ""
        is_maths = bisect(roles.get(role, ()), line) % 2
        formula = is_maths and match["text"]
        if formula or match["literal"]:
            node = nodes.math("", formula) if formula else nodes.literal("", match["literal"])
            found += [nodes.Text(text[done : match.start()]), node]
            done = match.end()
    return [*found, nodes.Text(text[done:])], []


def _roles(text: str) -> dict[str, list[int]]:
    """For each role, the lines at which it begins and ceases to be maths. The default role has no name."""
    roles: dict[str, list[int]] = {"math": [0], "": []}
    for line, row in enumerate(text.split("\n"), 1):
        if derived := re.fullmatch(r" *\.\. role:: *([\w-]+) *\(math\) *", row):
            roles[derived[1]] = [0]
        elif (default := re.match(r" *\.\. default-role:: *(\S*)", row)) and (
            default[1] in roles and bool(default[1])
        ) != len(roles[""]) % 2:
            roles[""].append(line)
    return roles


def fragments(text: str) -> Iterator[Fragment]:
    # Docutils drops what it does not know: Sphinx's own directives, and its options for maths.
    source = re.sub(r"(?m)^( *):(?:label|nowrap|no-wrap):(.*)", r"\1:class: option", text)
    source = re.sub(r"(?m)^( *)\.\. include:: *(?=[^<\s])(?!.*\n +:(?:literal|code):)", rf"\1.. {_INCLUDE}", source)
    source = re.sub(
        r"(?m)^( *)\.\. (?!math::|[\w-]*(?:code|literal|raw|plot|ipython|doctest|test|jupyter))[\w:-]+::(.*)"
        r"(\n\1 +:[\w-]+:(?!`).*)*",
        lambda found: f"{found[1]}.. compound::{found[2]}" + "\n" * found[0].count("\n"),
        source,
    )
    settings = {"report_level": 5, "halt_level": 5, "file_insertion_enabled": False, "raw_enabled": False}
    settings |= {"line_length_limit": len(source), "_disable_config": True}
    inliner: Any = states.Inliner()
    inliner.parse = partial(_parse_inline, _roles(text))
    tree = core.publish_doctree(source, parser=Parser(inliner=inliner), settings_overrides=settings)
    done, line = 0, 1
    for node in tree.findall(lambda node: isinstance(node, nodes.Text | nodes.paragraph | nodes.title)):
        if not isinstance(node, nodes.Text):
            yield Fragment("heading" if isinstance(node, nodes.title) else "prose", "\n\n", [line] * 3)
            continue
        if isinstance(node.parent.parent, nodes.system_message):
            continue
        # Inline nodes have no line of their own, but they come in the order of the source.
        words = str(node)
        if is_include := isinstance(node.parent, nodes.comment) and words.startswith(_INCLUDE):
            words = words.removeprefix(_INCLUDE).partition("\n")[0]
        opening = ("`" if isinstance(node.parent, nodes.math) else "") + words.strip().partition("\n")[0]
        if (start := text.find(opening, done)) >= 0:
            done, line = start + len(opening), line + text.count("\n", done, start)
        lines = range(line, line + words.count("\n") + 1)
        if is_include:
            yield Fragment("include", words, lines)
        elif isinstance(node.parent, nodes.math | nodes.math_block):
            yield Fragment("maths", words, lines)
        elif not isinstance(node.parent, nodes.literal | nodes.literal_block | nodes.doctest_block):
            yield Fragment("comment" if isinstance(node.parent, nodes.comment) else "prose", words, lines)
