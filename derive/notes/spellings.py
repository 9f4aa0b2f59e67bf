"""A span's LaTeX without decoration, and with one spelling for each thing. Every line stays on its line."""

import re
from functools import lru_cache

from derive.notes.macros import Macro, Macros, Parameter

# command: (arguments, meaning)
_STANDARD = {
    **dict.fromkeys([r"\color", r"\label", r"\tag", r"\phantom", r"\hphantom", r"\vphantom", r"\require"], (1, "")),
    r"\textcolor": (2, "#2"),
    **dict.fromkeys([r"\boxed", r"\cancel", r"\bcancel", r"\underline", r"\mathop", r"\ensuremath"], (1, "#1")),
    **dict.fromkeys([r"\newline", r"\cr"], (0, r"\\")),
    **dict.fromkeys([r"\nonumber", r"\notag", r"\displaystyle", r"\textstyle", r"\limits", r"\nolimits"], (0, "")),
    **dict.fromkeys([r"\tiny", r"\small", r"\footnotesize", r"\large", r"\Large", r"\LARGE", r"\huge"], (0, "")),
    **dict.fromkeys([r"\pmb", r"\bold"], (0, r"\boldsymbol")),
    **dict.fromkeys([r"\thinspace", r"\space", r"\enspace"], (0, r"\,")),
    **dict.fromkeys([r"\intertext", r"\shortintertext"], (1, r"\\ \text{ #1 } \\")),
    **dict.fromkeys([r"\IEEEnonumber", r"\IEEEyesnumber", r"\IEEEyessubnumber", r"\qedhere", r"\xspace"], (0, "")),
    **dict.fromkeys([r"\MoveEqLeft", r"\displaybreak", r"\allowbreak", r"\protect", r"\relax", r"\mathstrut"], (0, "")),
    **dict.fromkeys([r"\lefteqn", r"\shoveleft", r"\shoveright", r"\smash", r"\mathclap", r"\hiderel"], (1, "#1")),
    **dict.fromkeys([r"\substack", r"\mathbin", r"\mathord"], (1, "#1")),
    **dict.fromkeys([r"\raisebox", r"\scalebox"], (2, "#2")),
    r"\mspace": (1, r"\,"),
    **dict.fromkeys([r"\mbox", r"\hbox", r"\textup", r"\textnormal"], (0, r"\text")),
    r"\'": (0, "'"),
    **dict.fromkeys([r"\vspace", r"\index", r"\noalign"], (1, "")),
    **dict.fromkeys([r"\mathsmaller", r"\mathlarger"], (1, "{#1}")),
    **dict.fromkeys([r"\tr", r"\Tr"], (0, r"\operatorname{tr}")),
    r"\cancelto": (2, "#2"),
    r"\IEEEeqnarraymulticol": (3, "#3"),
    r"\condition": (1, r"\quad\text{#1}"),
    r"\begin{numcases}": (1, r"#1 \begin{cases}"),
    r"\end{numcases}": (0, r"\end{cases}"),
    r"\hspace": (1, r"\quad"),
    r"\nicefrac": (2, r"\frac{#1}{#2}"),
    r"\part": (0, r"\partial"),
    **dict.fromkeys([r"\rm", r"\bf", r"\it", r"\Huge"], (0, "")),
}
_SPELLINGS = [
    (r"\\begin\{(?:IEEEeqnarray(?:box)?|empheq|xx?alignat)\*?\} *(?:\[[^][\n]*\])? *\{(?:[^{}\n]|\{[^{}\n]*\})*\}", ""),
    (r"\\end\{(?:IEEEeqnarray(?:box)?|empheq|xx?alignat)\*?\}", ""),
    (r"(\\begin\{(?:dmath|multlined)\*?\})(?:\[(?:[tbc]|\w+=[^][\n]*)\])+", r"\1"),
    (r"\\(?:begin|end)\{subequations\}", ""),
    (r"(?<=\\hspace)\*|(?<=\\IEEEyesnumber)\*|(?<=\\IEEEyessubnumber)\*", ""),
    (r"(\\MoveEqLeft|\\displaybreak|\\smash)\[[\w.]+\]", r"\1"),
    (r"(?:\\(?:text|[mh]box) *)?\{ *\\bf +([a-zA-Z]|\\[a-zA-Z]+) *\}", r"\\mathbf{\1}"),
    (r"\{ *\\(cal|rm) +(\w+) *\}", r"{\\math\1{\2}}"),
    (r"\\mathrel *\{ *([-+*/]) *\} *=", r"\1="),
    (r"\\tag\*", r"\\tag"),
    (r"\^(?:\\ast\b|\{ *\\ast *\})", "^*"),
    (r"\\operatorname\*? *\{ *\\(?:text|mathrm) *(\{[^{}]*\}) *\}", r"\\operatorname\1"),
    (r"\\operatorname\*? *\{ *(\\math(?:bb|bf|sf) *\{\w\}) *\}", r"\1"),
    (r"\{ *\| *\}", "|"),
    (r"\\(?:mathbf|textbf|boldsymbol|bm) *\{ *(?!1 *\})(-?\d(?:[\d.]|\{,\})*) *\}", r"\1"),
    (r"\\underset\{([^{}]*)\}\{\\overset\{([^{}]*)\}\{(\\sum|\\prod)\}\}", r"\3_{\1}^{\2}"),
    (r"\\(?:overset|stackrel) *\{[^=\n]{0,12}(?:def|triangle|Delta)[ .}]*\} *(?:\{ *= *\}|=)", ":="),
    (r"\\(?:overset|stackrel) *\{ *[?!] *\} *\{? *= *(?:(?<=\{=)\})?", r"\\sim "),  # asked or demanded, not claimed
    (
        r"\\(?:overset|stackrel|underset) *\{(?:[^{}\n]|\{[^{}\n]*\})*\} *(?:\{ *(=|\\(?:approx|[lg]eq?|sim)) *\}|(=))",
        r"\1\2 ",
    ),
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
    (r"(?<![\w\\])d([a-zA-Z])(?=\()", r"d \1"),
    (r"\\underset *(\{(?:[^{}]|\{[^{}]*\})*\}) *\{((?:[^{}]|\{[^{}]*\})*)\}", r"\2_\1"),  # as under an arg max
    (
        r"(?s)\\left\s*\\(?:\{|lbrace)(\s*)\\begin\{(array|matrix|aligned)\}(?:\{[lcr]+\})?(.*?)\\end\{\2\}(\s*)\\right\s*\.",
        r"\1\\begin{cases}\3\\end{cases}\4",
    ),
]
_COMPILED = [(re.compile(pattern), meaning) for pattern, meaning in _SPELLINGS]
_MACROS = Macros({name: Macro(body, (Parameter(),) * count) for name, (count, body) in _STANDARD.items()})
_MACROS.learn(  # those with optional arguments, most of them from the physics package
    r"""
    \NewDocumentCommand{\underbrace}{m e{_} e{^}}{{#1}}
    \NewDocumentCommand{\overbrace}{m e{_} e{^}}{{#1}}
    \NewDocumentCommand{\dv}{s o m g}{\frac{d\IfValueT{#2}{^{#2}} \IfValueT{#4}{#3}}
        {d \IfValueTF{#4}{#4}{#3}\IfValueT{#2}{^{#2}}}}
    \NewDocumentCommand{\pdv}{s o m g g}{\frac{\partial\IfValueTF{#5}{^2}{\IfValueT{#2}{^{#2}}} \IfValueT{#4}{#3}}
        {\partial \IfValueTF{#4}{#4}{#3}\IfValueT{#2}{^{#2}}\IfValueT{#5}{ \partial #5}}}
    \NewDocumentCommand{\dd}{o g}{d\IfValueT{#1}{^{#1}}\IfValueT{#2}{ #2}}
    \NewDocumentCommand{\vb}{s m}{\mathbf{#2}}
    \DeclarePairedDelimiter{\abs}{|}{|}
    \DeclarePairedDelimiter{\norm}{\|}{\|}
    """
)


@lru_cache(maxsize=256)  # most spans are short, and come again
def respelled(text: str) -> str:
    return _substituted(_MACROS.expand(_substituted(text)))


def _substituted(text: str) -> str:
    for pattern, meaning in _COMPILED:
        text = pattern.sub(meaning, text)  # type: ignore[call-overload]
    return text
