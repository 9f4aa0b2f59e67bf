r"""A span's LaTeX without the author's macros and without decoration. Every line stays on its line."""

import html
import re
from dataclasses import dataclass, field
from functools import lru_cache

from derive.core.errors import MAX_LENGTH, DeriveError

MAX_EXPANSIONS = 2_000
_TOO_LONG = f"the span is longer than {MAX_LENGTH:,} characters, or its macros do not end"

_DECLARATION = re.compile(
    r"""\\(?:(?:re)?new|provide)command\*?\s*\{?\s*(?P<command>\\[a-zA-Z]+)\s*\}?\s*(?:\[(?P<count>\d)\])?(?:\[(?P<default>[^][]*)\])?
    | \\def\s*(?P<plain>\\[a-zA-Z]+)(?P<marks>(?:\#\d)*)
    | \\DeclareMathOperator\*?\s*\{?(?P<operator>\\[a-zA-Z]+)\}?""",
    re.X,
)
_TOKEN = re.compile(r"\s*(\\[a-zA-Z]+|\\.|.)", re.S)
_COMMAND = re.compile(r"\\[a-zA-Z]+|\\.")

# command: (arguments, meaning)
_STANDARD = {
    **dict.fromkeys([r"\color", r"\label", r"\tag", r"\phantom", r"\hphantom", r"\vphantom", r"\require"], (1, "")),
    r"\textcolor": (2, "#2"),
    **dict.fromkeys([r"\boxed", r"\cancel", r"\bcancel", r"\underline", r"\mathop", r"\ensuremath"], (1, "#1")),
    **dict.fromkeys([r"\underbrace", r"\overbrace"], (1, "{#1}")),
    **dict.fromkeys([r"\newline", r"\cr"], (0, r"\\")),
    **dict.fromkeys([r"\nonumber", r"\notag", r"\displaystyle", r"\textstyle", r"\limits", r"\nolimits"], (0, "")),
    **dict.fromkeys([r"\tiny", r"\small", r"\footnotesize", r"\large", r"\Large", r"\LARGE", r"\huge"], (0, "")),
    **dict.fromkeys([r"\pmb", r"\bold"], (0, r"\boldsymbol")),
    **dict.fromkeys([r"\thinspace", r"\space", r"\enspace"], (0, r"\,")),
    **dict.fromkeys([r"\intertext", r"\shortintertext"], (1, r"\\ \text{ #1 } \\")),
    r"\hspace": (1, r"\quad"),
    r"\pdv": (2, r"\frac{\partial #1}{\partial #2}"),
    r"\dv": (2, r"\frac{d #1}{d #2}"),
    r"\nicefrac": (2, r"\frac{#1}{#2}"),
    r"\abs": (1, r"\left|#1\right|"),
    r"\part": (0, r"\partial"),
    r"\dd": (0, "d"),
    **dict.fromkeys([r"\rm", r"\bf", r"\it", r"\Huge"], (0, "")),
}
_SPELLINGS = [
    (r"(?<![\\0-9])%.*", ""),
    (r"\{ *\\bf +([a-zA-Z]|\\[a-zA-Z]+) *\}", r"\\mathbf{\1}"),
    (r"\\mathrel *\{ *([-+*/]) *\} *=", r"\1="),
    (r"\\tag\*", r"\\tag"),
    (r"\\(?:mathbf|textbf|boldsymbol|bm) *\{ *(?!1 *\})(-?\d(?:[\d.]|\{,\})*) *\}", r"\1"),
    (r"\\underset\{([^{}]*)\}\{\\overset\{([^{}]*)\}\{(\\sum|\\prod)\}\}", r"\3_{\1}^{\2}"),
    (r"\\(?:overset|stackrel) *\{ *[?!] *\} *\{? *= *(?:(?<=\{=)\})?", r"\\sim "),  # asked or demanded, not claimed
    (r"\\(?:overset|stackrel|underset) *\{(?:[^{}\n]|\{[^{}\n]*\})*\} *(?:\{ *(=|\\approx) *\}|(=))", r"\1\2 "),
    (r"\\{3,}(?=\s|$)", r"\\\\"),  # doubled to get past Markdown
    (r"(\\(?:left|right|[bB]igg?[lr]?))\\(?=\\[{}])", r"\1"),
    (r"_\{ *([a-zA-Z]) *_ *(\d) *\}", r"_{\1\2}"),  # o_1 as a label
    (r"(?<![)\]e])\^(?:\+|\{ *\+ *\})", "_{new}"),
    (r"\^\{\(?(?:\\(?:text|mathrm)\{(new|old)\}|(new|old))\)?\}", r"_{\1\2}"),
    (r"(\\(?:text|mathrm) *\{\w+)(\(\w\))\}", r"\1}\2"),
    (r"(?<!\\)\\_(?=[{\\]|\w\b)|(?<=\\sum)\\_", "_"),
    (r"(?<=\d)\\%", r" \\cdot \\frac{1}{100}"),
    (r"(?<![\d.,])([1-9]\d{0,2})((?:(?:\{,\}|\\,)\d{3})+)(?!\d)", lambda m: m[1] + re.sub(r"\D", "", m[2])),
    (r"(?<=\d)\{,\}(?=\d)", "."),
    (r"(?<=\.\d)(\d*)\s*(?:\\l?dots|\\cdots|\.\.\.|…)", r"\1"),
    (r"(?<!\be)\^(?:(l|L|\\ell\b)|\{\s*((?:l|L|\\ell)\s*(?:[-+]\s*\d)?)\s*\})", lambda m: f"^{{({m[1] or m[2]})}}"),
    (r"\\(?:mathrm|text|operatorname)\s*\{\s*([de])\s*\}", r" \1"),
    (r"[_^]\{ *\}", ""),
    (r"\\mathbb *\{? *([EP])\b(?:\})?|\\Pr\b", lambda m: m[1] or "P"),
    (r"\\nabla *_ *(\\[a-zA-Z]+(?![a-zA-Z{])|\w|\{(?:[^{}]|\{[^{}]*\})*\})", r"\\frac{\\partial}{\\partial \1}"),
    (
        r"(?s)\\left\s*\\(?:\{|lbrace)(\s*)\\begin\{(array|matrix|aligned)\}(?:\{[lcr]+\})?(.*?)\\end\{\2\}(\s*)\\right\s*\.",
        r"\1\\begin{cases}\3\\end{cases}\4",
    ),
]
_COMPILED = [(re.compile(pattern), meaning) for pattern, meaning in _SPELLINGS]


@dataclass
class Macros:
    known: dict[str, tuple[int, str]] = field(default_factory=_STANDARD.copy)
    defaults: dict[str, str | None] = field(default_factory=dict)  # of a first argument that is optional

    def learn(self, text: str) -> str:
        """Take in the declarations in `text`, and give what is left of it."""
        kept, done = [], 0
        while found := _DECLARATION.search(text, done):
            body, end = _argument(text, found.end())
            if end == found.end():  # never closed
                break
            command, body = found["command"] or found["plain"] or found["operator"], " ".join(body.split())
            self.defaults[command] = found["default"]
            if found["operator"]:
                self.known[command] = 0, rf"\operatorname{{{body}}}"
            else:
                self.known[command] = int(found["count"] or len(found["marks"] or "") // 2), body
            kept += [text[done : found.start()], "\n" * text.count("\n", found.start(), end)]
            done = end
        return "".join([*kept, text[done:]])

    def expand(self, text: str) -> str:
        if len(text) > 2 * MAX_LENGTH:
            raise DeriveError(_TOO_LONG)
        text = self.learn(re.sub(r"&(?:amp|lt|gt|nbsp);", lambda found: html.unescape(found[0]), text))
        text, done, count = _respelled(text), 0, 0
        while found := _COMMAND.search(text, done):
            done = found.end()
            if found[0] in self.known:
                text, done, count = self._replaced(text, found), found.start(), count + 1
            if count > MAX_EXPANSIONS or len(text) > MAX_LENGTH:
                raise DeriveError(_TOO_LONG)
        return _respelled(text)

    def _replaced(self, text: str, found: re.Match[str]) -> str:
        (count, body), arguments, end = self.known[found[0]], {}, found.end()
        if (default := self.defaults.get(found[0])) is not None:
            given = re.compile(r"\s*\[(.*?)\]").match(text, end)
            arguments["#1"], end = (given[1], given.end()) if given else (default, end)
        for k in range(len(arguments), count):
            arguments[f"#{k + 1}"], end = _argument(text, end)
        if found[0].endswith("brace") and (caption := re.compile(r"\s*[_^]").match(text, end)):
            end = _argument(text, caption.end())[1]
        meaning = re.sub(r"#\d", lambda mark: _apart(arguments.get(mark[0], "")), body)
        lost = text.count("\n", found.start(), end) - meaning.count("\n")
        before = text[: found.start()]
        if before.endswith(("^", "_")) and count == 0:
            meaning = f"{{{meaning}}}"
        return _apart(before) + _apart(meaning) + "\n" * lost + text[end:]


def _apart(text: str) -> str:
    """So that a command at the end does not run into the letters that follow."""
    return text + " " if re.search(r"\\[a-zA-Z]+$", text[-30:]) else text


@lru_cache(maxsize=256)  # most spans are short, and come again
def _respelled(text: str) -> str:
    for pattern, meaning in _COMPILED:
        text = pattern.sub(meaning, text)  # type: ignore[call-overload]
    return text


def _argument(text: str, start: int) -> tuple[str, int]:
    """The group or the token at `start`, and its end."""
    depth, opening = 0, start
    for token in _TOKEN.finditer(text, start):
        depth += (token[1] == "{") - (token[1] == "}")
        if token.start() == start:
            opening = token.end()
        if depth <= 0:
            return token[1] if token.start() == start else text[opening : token.end() - 1], token.end()
    return "", start
