r"""The author's maths. It goes to TeX, which can read and write files, so only commands that set maths are let through.

The author's macros are expanded here and never declared to TeX. With no \def, no \csname and no ^^, what is checked
is all that TeX will do.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from derive.core.errors import DeriveError, did_you_mean
from derive.notes.fragments import plain
from derive.notes.macros import Macros, argument
from derive.write import html
from derive.write.letters import SYMBOLS

COMMANDS = frozenset(
    """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi pi varpi
    rho varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi
    Psi Omega varGamma varDelta varTheta varLambda varSigma varPhi varPsi varOmega
    arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd hom inf ker lg lim liminf limsup ln log max
    min Pr sec sin sinh sup tan tanh operatorname bmod pmod mod
    sum prod coprod int iint iiint oint bigcup bigcap bigoplus bigotimes bigodot bigvee bigwedge bigsqcup limits
    nolimits substack
    frac dfrac tfrac cfrac binom dbinom tbinom sqrt over choose overset underset stackrel overbrace underbrace
    overline underline boxed xrightarrow xleftarrow not
    hat widehat tilde widetilde bar vec dot ddot dddot check breve acute grave mathring overrightarrow overleftarrow
    mathbf mathrm mathit mathsf mathtt mathcal mathbb mathfrak boldsymbol rm bf it cal sf tt text textbf textit
    textrm textsf texttt emph mathop mathbin mathrel mathord mathopen mathclose mathpunct
    displaystyle textstyle scriptstyle scriptscriptstyle small footnotesize quad qquad enspace thinspace hspace
    phantom hphantom vphantom smash mathstrut hline
    left right middle big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr Biggl Biggr bigm Bigm biggm Biggm langle
    rangle lceil rceil lfloor rfloor lvert rvert lVert rVert vert Vert lbrace rbrace lbrack rbrack backslash
    pm mp times div cdot ast star circ bullet odot oplus ominus otimes oslash circledast cup cap sqcup sqcap
    setminus wedge vee land lor dagger ddagger diamond triangle uplus boxplus boxtimes
    le leq ge geq leqslant geqslant ne neq ll gg lesssim gtrsim approx sim simeq cong equiv propto asymp doteq
    triangleq prec preceq succ succeq preccurlyeq succcurlyeq in notin ni subset subseteq subsetneq supset supseteq
    supsetneq nsubseteq mid nmid parallel perp models vdash dashv colon nless ngtr nleq ngeq nsim
    to gets leftarrow rightarrow leftrightarrow Leftarrow Rightarrow Leftrightarrow longleftarrow longrightarrow
    longleftrightarrow Longleftarrow Longrightarrow Longleftrightarrow mapsto longmapsto implies impliedby iff
    uparrow downarrow Uparrow Downarrow nearrow searrow hookrightarrow leadsto rightsquigarrow rightleftharpoons
    nRightarrow
    infty partial nabla ell hbar imath jmath Re Im aleph emptyset varnothing forall exists nexists neg lnot top bot
    intercal prime angle surd square blacksquare Box checkmark bigstar therefore because complement dots ldots cdots
    vdots ddots cdotp sharp flat
    """.split()
)
ENVIRONMENTS = (
    "aligned gathered split cases array subarray matrix pmatrix bmatrix Bmatrix vmatrix Vmatrix smallmatrix".split()
)
COLOURS = "black white red green blue cyan magenta yellow".split()
DISPLAYS = "equation|displaymath|align|flalign|gather|multline|eqnarray"

# What authors expect of other packages, and of MathJax and KaTeX
_USUAL = Macros()
_USUAL.learn(r"""
\def\bm{\boldsymbol} \def\pmb{\boldsymbol} \def\mathscr{\mathcal} \def\mathbbm{\mathbf} \def\mathds{\mathbf}
\def\mbox{\text} \def\textnormal{\textrm} \def\R{\mathbb{R}} \def\N{\mathbb{N}} \def\Z{\mathbb{Z}}
\def\lt{<} \def\gt{>} \def\coloneqq{\mathrel{:=}} \def\dotsb{\cdots} \def\dotsc{\ldots}
\def\argmin{\operatorname*{arg\,min}} \def\argmax{\operatorname*{arg\,max}}""")
_FOR_MATHML = [  # what math-core lacks
    (r"\\\\\*?\[[-\d. ]+[a-z]{2}\]|\\\\\*", r"\\\\"),
    (r"\{split\}", "{aligned}"),
    (r"\{smallmatrix\}", "{matrix}"),
    (r"\\substack\s*\{((?:[^{}]|\{[^{}]*\})*)\}", r"\\begin{subarray}{c}\1\\end{subarray}"),
    (r"\\widetilde", r"\\tilde"),
    (r"\\(?:small|footnotesize|smash)(?![a-z])", ""),
    (r"\\text\{[^{}$]*\$(?:[^{}]|\{[^{}]*\})*\}", lambda text: re.sub(r"\$(.+?)\$", r"}\1\\text{", text[0])),
]
_TOKEN = re.compile(
    r"\\(?P<edge>begin|end)\s*\{(?P<environment>[^{}]*)\} | \\(?:text)?color\s*\{(?P<colour>[^{}]*)\}"
    r"| \\(?P<command>[a-zA-Z]+) | \\(?P<sign>.?) | \^\^ | [{}\#&]",
    re.X | re.S,
)
_WHOLE = re.compile(rf"(?s)\\begin\{{({DISPLAYS})(\*?)\}}(.*)\\end\{{\1\2\}}")
_MARK = re.compile(r"\\(label|tag\*?|notag|nonumber)(?![a-zA-Z])")
CITATION = re.compile(r"\\(eqref|ref)\s*\{([^{}]*)\}")


def expanded(tex: str, macros: Macros) -> str:
    """Without comments or macros. Any that it declares are added to `macros`."""
    tex = re.sub(r"(\\.)|%.*", r"\1", plain(tex))
    return _USUAL.expand(macros.expand(tex)).replace("{dcases}", "{cases}")


def checked(tex: str) -> str:
    """`tex` on one line, if it does nothing but set maths."""
    tex, opened = " ".join(tex.split()), list[str]()
    if not tex.isprintable() or re.search(r"(?<!\\)(?:\\\\)*%", tex):
        raise DeriveError("this maths holds a character that cannot be printed")
    for token in _TOKEN.finditer(tex):
        if fault := _fault(token):
            raise DeriveError(fault, tex, token.start())
        if token[0] == "{" or token["edge"] == "begin":
            opened.append(token["environment"] or "{")
        elif (token[0] == "}" or token["edge"]) and (not opened or opened.pop() != (token["environment"] or "{")):
            raise DeriveError(f"this {token[0]} does not close what was opened last", tex, token.start())
    if opened:
        raise DeriveError(f"this maths leaves {opened[-1]} open", tex, len(tex))
    return tex


def _fault(token: re.Match[str]) -> str | None:
    if token["edge"] and token["environment"] not in ENVIRONMENTS:
        return f"the environments in maths are {', '.join(ENVIRONMENTS)}; not {token['environment']}"
    if token["colour"] is not None and token["colour"] not in COLOURS:
        return f"the colours are {', '.join(COLOURS)}; not {token['colour']}"
    if (command := token["command"]) and command not in COMMANDS:
        hint = did_you_mean(f"\\{command}", (f"\\{known}" for known in sorted(COMMANDS)))
        return rf"\{command} is not one of the commands for maths{hint or '; declare your own as in LaTeX'}"
    if token[0] in ("^^", "#") or token["sign"] not in (None, *" ,;:!\\{}|_%&#$"):
        return f"{token[0]} cannot stand in maths"
    return None


class Row(NamedTuple):
    tex: str
    labels: list[str]
    tag: str | None  # the author's own; "" asks for the next number


def rows(tex: str, labels: list[str]) -> Iterator[Row]:
    """Those of a display, numbered as LaTeX would. `labels` stand outside it, and are for the last."""
    name, is_counted = "", False
    if whole := _WHOLE.fullmatch(tex.strip()):
        name, is_counted, tex = whole[1], not whole[2] and whole[1] != "displaymath", whole[3]
    if name == "eqnarray":
        tex = re.sub(r"&([^&]{1,12})&", r"&\1", tex)
    parts = [part for part in _outside(tex, r"\\") if part.strip()]
    for count, part in enumerate(parts, 1):
        part = re.sub(r"^\*?(\[[-\d. ]+[a-z]{2}\])?", "", part)
        own, tag = labels[:] if count == len(parts) else [], None
        if is_counted and (name != "multline" or count == len(parts)):
            tag = ""
        while mark := _MARK.search(part):
            value, end = (None, mark.end()) if mark[1].startswith("no") else argument(part, mark.end())
            own, tag = ([*own, value or ""], tag) if mark[1] == "label" else (own, value)
            part = part[: mark.start()] + " " + part[end:]
        yield Row(part, own, "" if own and tag is None else tag)


def _outside(tex: str, sign: str) -> list[str]:
    """`tex`, cut at each `sign` that is outside all groups and environments."""
    depth, cuts = 0, [0]
    for token in _TOKEN.finditer(tex):
        depth += (token[0] == "{" or token["edge"] == "begin") - (token[0] == "}" or token["edge"] == "end")
        cuts += token.span() if depth == 0 and token[0] == sign else ()
    return [tex[start:end] for start, end in zip(cuts[::2], [*cuts[1::2], len(tex)])]


def columns(tex: str) -> list[str]:
    return _outside(tex, "&")


def is_aligned(display: list[tuple[str, str]]) -> bool:
    return any(columns(tex)[1:] for tex, _ in display)


def for_tex(tex: str) -> str:
    return "".join(rf"\ensuremath{{{SYMBOLS[sign]}}}" if sign in SYMBOLS else sign for sign in tex)


def mathml(tex: str, display: bool = False) -> str:
    from math_core import LatexError

    for pattern, meaning in _FOR_MATHML:
        tex = re.sub(pattern, meaning, tex)  # type: ignore[call-overload]
    try:
        return html.mathml(tex, display)
    except LatexError as error:
        raise DeriveError(f"this maths cannot be set: {str(error).partition(': ')[2]}", tex) from None
