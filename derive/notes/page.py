"""A report as a page: each sentence that has a link or a display, and under it the verdict on each link."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from html import escape

from derive.notes.findings import CheckedNote, Finding, Report
from derive.notes.fragments import DISPLAYS
from derive.notes.spans import Span
from derive.write.html import PAGE, mathml

MAX_PROSE = 160  # characters between two formulas
MAX_INLINE = 70  # characters of a formula that stays in its line
MAX_TYPESET = 2_500  # characters; the converter's stack would not hold a formula that is nested more deeply
MARKS = {"wrong": "✗", "undecided": "?", "unread": "–", "holds": "✓", "definition": "≔"}  # the gravest first

_STYLE = """\
body { overflow-wrap: anywhere }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; font-size: 1.1em }
h1 { font-size: 1.5em } h2 { font-size: 1.15em; margin-top: 2.5em; border-bottom: 1px solid #8886 }
h3 { font-size: 1em }
.wrong { --ink: light-dark(#b3261e, #ff9187) } .holds { --ink: light-dark(#176b34, #72d592) }
.undecided { --ink: light-dark(#855600, #ecc062) } .unread { --ink: light-dark(#5c5c66, #adadb8) }
.definition { --ink: light-dark(#235aa6, #8db8f5) }
b, nav a { color: var(--ink) } b { white-space: nowrap } nav label { margin-right: 1.2em; display: inline-block }
section { margin: 1.5em 0 } section > p { margin: .4em 0 }
.display, .link { display: block; overflow: auto hidden; padding: .3em .1em }
.display { margin: .3em 0; padding-left: 1em }
p > span[class] { background: color-mix(in srgb, var(--ink) 9%, transparent) }
.verdict { display: grid; grid-template-columns: 7.5em minmax(0, 1fr); gap: 0 .6em; align-items: baseline;
  margin: .3em 0; padding: .15em .7em; border-left: 3px solid var(--ink); font-size: .9em }
.verdict.wrong { background: color-mix(in srgb, var(--ink) 12%, transparent) }
.verdict > :not(b) { grid-column: 2 } .line { float: right; margin-left: 1em; opacity: .7 }
@media (max-width: 36em) { .verdict { display: block } }
nav:has(input:not(:checked)) ~ :is(section, h3) { display: none }
""" + "".join(
    f"nav:has(#{name}:not(:checked)) ~ * .verdict.{name} {{ display: none }}\n"
    f"nav:has(#{name}:checked) ~ section:has(.verdict.{name}) {{ display: block }}\n"
    for name in MARKS
)

# What the converter lacks, and the nearest that it has
_CONVERTIBLE = [
    (r"\\(?:label|tag\*?)\s*\{[^{}]*\}|\\(?:nonumber|notag|xspace|ensuremath)\b|\\color\s*\{\w*\}", ""),
    (rf"\\(begin|end)\s*\{{(?:{DISPLAYS})\*?\}}(?:\{{\d\}})?", r"\\\1{aligned}"),
    (r"\\widetilde\b", r"\\tilde"),
    (r"\\(?:mbox|textnormal|textsc)\b", r"\\text"),
    (r"\\(?:hdots|dots[bcimo])\b", r"\\dots"),
    (r"\\text\{[^{}$]*\$[^{}]*\}", lambda text: re.sub(r"\$([^$]*)\$", r"}\1\\text{", text[0])),
    ("!=", r"\\ne "),
    ("<=", r"\\le "),
    (">=", r"\\ge "),
]
_MARKUP = re.compile(
    r"\\(?:begin|end|label|cite\w*|\w*ref|vspace)\*?(?:\[[^][]*\])?\{[^{}]*\}|\\[a-zA-Z]+\*?|\]\([^()]*\)"
    r"|</?\w[^<>]*>|\{[#.:][^{}]*\}|:\w+:|\{(?:eq|doc|cite|(?:\w+:)?\w*ref)[\w:]*\}|[][{}*#\\]"
)


def page(report: Report) -> str:
    counts = Counter[str](finding.verdict for finding in report)
    switches = "\n".join(
        f'<label class="{name}"><input type="checkbox" id="{name}" checked> <b>{mark} {counts[name]} {name}</b></label>'
        for name, mark in MARKS.items()
    )
    anchors = {finding: f"slip-{k}" for k, finding in enumerate(report.wrong, 1)}
    slips = [f'<li class="wrong"><a href="#{to}">✗ {escape(one.file)}:{one.line}</a>' for one, to in anchors.items()]
    omissions = [f"<li>{escape(omission)}" for omission in report.omissions()]
    title = f"Check of {report.notes[0].file}" if len(report.notes) == 1 else f"Check of {len(report.notes)} notes"
    body = [
        f"<h1>{escape(title)}</h1>\n<nav>\n{switches}\n<ul>{''.join(slips + omissions)}</ul>\n</nav>",
        *(part for note in report.notes for part in _note(note, anchors)),
    ]
    return PAGE.format(lang="en", title=escape(title), style=_STYLE, body="\n".join(body))


def _note(note: CheckedNote, anchors: dict[Finding, str]) -> Iterator[str]:
    file = title = ""
    for sentence in _sentences(note):
        first, findings = sentence[0][0], [finding for _, found in sentence for finding in found]
        if not findings and not any(_is_display(span) for span, _ in sentence):
            continue
        if first.file != file:
            yield f"<h2>{escape(file := first.file)}</h2>"
        if first.title != title:
            yield f"<h3>{_prose(title := first.title)}</h3>"
        # A lone link needs no repeating, unless its left side stands in an earlier formula.
        is_lone = len(findings) == 1 and not any(
            found and span.text.lstrip(" &\n").startswith("=") for span, found in sentence
        )
        verdicts = "\n".join(_verdict(finding, anchors, is_lone) for finding in findings)
        yield f"<section>\n<p>{''.join(_sentence(sentence))}</p>\n{verdicts}\n</section>"
    if note.gaps:
        gaps = "\n".join(_verdict(gap, anchors, is_lone=True) for gap in note.gaps)
        yield f"<h2>Left out of {escape(note.file)}</h2>\n<section>\n{gaps}\n</section>"


def _sentences(note: CheckedNote) -> list[list[tuple[Span, list[Finding]]]]:
    """A display ends one too, so that its verdicts come right under it."""
    sentences: list[list[tuple[Span, list[Finding]]]] = []
    place = None
    for span, found in note.spans:
        if (span.file, span.sentence) != place:
            sentences.append([])
        sentences[-1].append((span, found))
        place = None if found and _is_display(span) else (span.file, span.sentence)
    return sentences


def _sentence(spans: list[tuple[Span, list[Finding]]]) -> Iterator[str]:
    for k, (span, found) in enumerate(spans):
        gravest = [verdict for verdict in MARKS if any(finding.verdict == verdict for finding in found)][:1]
        classes = " ".join([*gravest, *["display"] * _is_display(span)])
        maths = _typeset(span.written, span.text, display=_is_display(span))
        yield _prose(span.before if k else _without_title(span))
        yield f'<span class="{classes}">{maths}</span>' if classes else maths
    if not (found and _is_display(span)):
        yield _prose(span.tail)


def _without_title(span: Span) -> str:
    title, _, rest = span.lead.partition("\n")
    return rest if span.title and title.strip().startswith(span.title) else span.lead


def _verdict(finding: Finding, anchors: dict[Finding, str], is_lone: bool) -> str:
    anchor = f' id="{anchors.pop(finding)}"' if finding in anchors else ""
    link = "" if is_lone else f'<span class="link">{_typeset(finding.link, display=True)}</span>'
    details = "<br>".join(map(escape, finding.details))
    return (
        f'<div class="verdict {finding.verdict}"{anchor}><b>{MARKS[finding.verdict]} {finding.verdict}</b>{link}'
        f'<div><span class="line">line {finding.line}</span>{details}</div></div>'
    )


def _is_display(span: Span) -> bool:
    return len(span.written) > MAX_INLINE or any(sign in span.written for sign in ("\n", "\\\\"))


def _typeset(*spellings: str, display: bool) -> str:
    """The first that can be typeset, or else its source."""
    from math_core import LatexError

    for tex in spellings:
        if 0 < len(tex) <= MAX_TYPESET:
            for pattern, meaning in _CONVERTIBLE:
                tex = re.sub(pattern, meaning, tex)  # type: ignore[call-overload]
            with suppress(LatexError):
                return mathml(rf"\begin{{aligned}}{tex}\end{{aligned}}" if re.search(r"&|\\\\", tex) else tex, display)
    return f"<code>{escape(next(filter(None, spellings), '')[:MAX_TYPESET])}</code>"


def _prose(text: str) -> str:
    text = re.sub(r"\s+", " ", _MARKUP.sub("", text.replace("~", " ")))
    half = MAX_PROSE // 2
    if len(text) > MAX_PROSE:
        text = f"{text[:half].rpartition(' ')[0] or text[:half]} … {text[-half:].partition(' ')[2] or text[-half:]}"
    return escape(text)
