"""A document to its fragments: prose, maths, headings, comments and included files. Code is left out.

No pattern here searches past the next opener of its own kind, so unclosed ones take time in proportion to length.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from markdown_it import MarkdownIt

from derive.core.errors import MAX_LENGTH, DeriveError


class Fragment(NamedTuple):
    kind: Literal["prose", "maths", "heading", "comment", "include", "package", "macros"]
    text: str
    lines: Sequence[int]  # the line of the file on which each line of the text stands
    file: str = ""


DISPLAYS = "equation|align|aligned|alignat|flalign|gather|gathered|multline|eqnarray|split|displaymath|math|dmath"
_INDENTED = "\0"  # marks a line that is code, unless a display began above it
_KINDS = ("maths", "heading", "comment", "include", "package", "code")
_PARAGRAPH = r"(?:\\.|[^$\\\n]|\\?\n(?![ \t]*\n))++"
_DISPLAYS = rf"""\$\$(?P<maths_dollars>[\s\S]{{0,{2 * MAX_LENGTH}}}?)\$\$
    | (?P<maths_environment>\\begin\{{(?P<name>(?:{DISPLAYS})\*?)\}}
        (?:(?!\\(?:begin|end)\{{(?P=name)\}})[\s\S])*+ \\end\{{(?P=name)\}})
    | (?P<slash>\\\\?)(?P<bracket>[\[(])(?![-0-9.]{{1,9}}[a-z]{{2}}\])
        (?P<maths_brackets>(?:(?!\n\n|(?<!\\)(?:\\\[|(?P=slash)(?P=bracket)))[\s\S])*?)(?<!\\)(?P=slash)[\])](?!\\\])"""
_PRICE = r"""[0-9] (?: [^$=\\]*+ (?<=[\s(]) \$
    | (?=[^$]*?\s[^\W\d_]{2,}+\s) [^$]*+ (?<=[\s(]) \$ )"""
_INLINE = rf"(?:(?<![0-9])|(?=\$[^\s.,;)]))\$(?!{_PRICE})(?P<maths_inline>{_PARAGRAPH})\$(?![0-9])"
_HTML = r"""<!--(?P<comment_html>(?:(?!<!--)[\s\S])*?)-->
    | (?P<code_html><(?P<tag>pre|code|style|script)\b(?:(?!<(?P=tag)\b)[\s\S])*?</(?P=tag)>)"""

_TEXT = re.compile(rf"{_HTML} | ^[%\#][ ]*(?P<comment>derive:.*) | {_DISPLAYS} | {_INLINE} | \\.", re.X | re.M)
_MARKDOWN = re.compile(
    rf"""(?:\$|\{{math\}})`(?P<maths_role>[^`]++)`\$? | ^(?P<heading>(?=\#{{1,6}}[ ]))
    | ^%%[ ]*$(?P<comment_obsidian>[\s\S]*?)^%%[ ]*$ | %%(?P<comment_in_line>[^%\n]++)%%
    | \{{\{{<[ ]*include[ ]+(?P<include>[^\s>{{]++)[ ]*>\}}\}}
    | (?P<code>{_INDENTED}.* | (?<!`)(?P<ticks>`{{1,16}}+)(?!`)(?:(?!\n\n)[\s\S])+?(?<!`)(?P=ticks)(?!`))
    | {_TEXT.pattern}""",
    re.X | re.M,
)
_LATEX = re.compile(
    rf"""%(?P<comment>.*) | (?P<heading>\\(?:chapter|(?:sub)*section)\b)
    | \\(?:input|include|subfile)\s*+\{{(?P<include>[^{{}}]*+)\}} | \\input[ ]++(?P<include_bare>[\w./-]++)
    | \\(?:sub)?(?:import|inputfrom|includefrom)\*?\{{(?P<include_in_folder>[^{{}}]*+\}}\s*+\{{[^{{}}]*+)\}}
    | \\(?:usepackage|RequirePackage)\s*+(?:\[[^][]*+\])?\s*+\{{(?P<package>[^{{}}]*+)\}}
    | (?P<code>\\begin\{{(?P<listing>[vV]erbatim\*?|lstlisting|minted|comment|tikzpicture)\}}
            (?:[\s\S]*?\\end\{{(?P=listing)\}} | [\s\S]*)
        | \\(?:verb\*?|lstinline)(?P<fence>[^\w\s{{]).{{0,200}}?(?P=fence) | \\(?:url|lstinline)\{{[^{{}}\n]*+\}}
        | \\iffalse\b(?:(?!\\iffalse)[\s\S])*?\\fi\b | \\end\{{document\}}[\s\S]*)
    | \\\\ | {_DISPLAYS} | \$(?P<maths_inline>{_PARAGRAPH})\$ | \\.""",
    re.X,
)


def _scan(pattern: re.Pattern[str], text: str, lines: Sequence[int] = range(1, 2**31)) -> Iterator[Fragment]:
    """The name of the group that matches says what a stretch of `text` is. The rest is prose."""
    done = row = 0

    def fragment(kind: Any, start: int, end: int) -> Fragment:
        nonlocal done, row
        first = row + text.count("\n", done, start)
        done, row = end, first + text.count("\n", start, end)
        return Fragment(kind, text[start:end].replace(_INDENTED, ""), lines[first : row + 1])

    prose = 0
    for match in pattern.finditer(text):
        for group, found in match.groupdict().items() if match.lastgroup else ():
            if found is not None and (kind := group.partition("_")[0]) in _KINDS:
                yield fragment("prose", prose, match.start())
                if kind != "code":
                    yield fragment(kind, *match.span(group))
                prose = match.end()
    yield fragment("prose", prose, len(text))


def markdown(text: str, lines: Sequence[int] = range(1, 2**31)) -> Iterator[Fragment]:
    return _scan(_MARKDOWN, "\n".join(_without_code(text)), lines)


def _without_code(text: str) -> list[str]:
    """The lines of a Markdown text, with fenced code blanked and math fences turned into displays."""
    rows = [re.sub(r"^(?: {0,3}>(?!=))+", "", row) for row in text.split("\n")]
    for token in MarkdownIt().disable("inline").parse(text):
        if token.type not in ("fence", "code_block") or not token.map:
            continue
        (start, end), info = token.map, token.info.strip()
        inside = token.content.split("\n")[:-1]
        if token.type == "code_block":
            block = [_INDENTED + row for row in rows[start:end]]
        elif re.match(r"(?:math|\{math\}|katex)(?!\w)", info):
            block = ["$$", *(re.sub(r"^\s*:\w+:.*|\$\$", "", row) for row in inside), "$$"]
        elif re.match(r"\{(?:note|tip|hint|important|warning|admonition|dropdown|prf:\w+)\}", info):
            block = ["", *_without_code(token.content)]
        elif info.startswith("{include}"):
            block = [f"{{{{< include {info.removeprefix('{include}').strip()} >}}}}"]
        else:
            block = []
        rows[start:end] = (block + [""] * (end - start))[: end - start]
    return rows


class _Placed(str):
    """A string of a JSON file that knows its line."""

    line = 0


def notebook(text: str) -> Iterator[Fragment]:
    """The Markdown cells. Lines are those of the file, so that an editor or a review tool can jump to them."""
    done, line = 0, 1

    def parse_string(source: str, start: int, strict: bool) -> tuple[str, int]:
        nonlocal done, line
        value, end = json.decoder.scanstring(source, start, strict)  # type: ignore[attr-defined]
        placed = _Placed(plain(value))
        done, line = start, line + source.count("\n", done, start)
        placed.line = line
        return placed, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_string = parse_string
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        sources = [cell["source"] for cell in decoder.decode(text)["cells"] if cell["cell_type"] == "markdown"]
        for source in filter(None, sources):
            parts: list[Any] = [source] if isinstance(source, str) else source
            lines = [part.line for part in parts for _ in range(part.count("\n"))] + [parts[-1].line] * 3
            yield from markdown("".join(parts) + "\n\n", lines)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DeriveError(f"not a Jupyter notebook ({error})") from None


def _rest(text: str) -> Iterator[Fragment]:
    from derive.notes.rest import fragments  # docutils is slow to import

    return (Fragment(*fragment) for fragment in fragments(plain(text)))


def plain(text: str) -> str:
    """Full-width characters and every kind of space become ordinary ones, and invisible ones go."""

    def ordinary(found: re.Match[str]) -> str:
        category = unicodedata.category(found[0])
        wide = category == "Zs" or unicodedata.east_asian_width(found[0]) == "F"
        return "" if category == "Cf" else unicodedata.normalize("NFKC", found[0]) if wide else found[0]

    return re.sub(r"[^\0-~]", ordinary, re.sub(r"\r\n?", "\n", text))


FORMATS: dict[str, Callable[[str], Iterator[Fragment]]] = {
    **dict.fromkeys([".md", ".markdown", ".mdx", ".qmd", ".rmd"], lambda text: markdown(plain(text))),
    ".tex": lambda text: _scan(_LATEX, plain(text)),
    ".rst": _rest,
    ".ipynb": notebook,
    ".txt": lambda text: _scan(_TEXT, plain(text)),
}
