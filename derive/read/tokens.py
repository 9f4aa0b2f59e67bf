"""Characters to tokens. Plain text, LaTeX and Unicode spellings of one thing give one token."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from derive.core.alphabet import ACCENTS, FONTS, LETTERS
from derive.core.errors import MAX_LENGTH, DeriveError, did_you_mean
from derive.read.unsupported import ADVICE, refusal
from derive.read.vocabulary import BUILT_IN, KEYWORDS


class Token(NamedTuple):
    """`kind` is number, word (letters, not yet split), name, function, accent, end, or a sign such as + or frac."""

    kind: str
    text: str
    position: int
    spaced: bool = False  # space comes before it

    @property
    def is_double_bar(self) -> bool:
        return bool(re.search(r"\\\||Vert|[‖∥]", self.text))


OPENERS = ("(", "[", "{", r"\{", "begin cases", "begin matrix")
CLOSERS = (")", "]", "}", r"\}", "end cases", "end matrix")
CHANCES = ("expect", "variance", "covariance", "kl", "entropy", "chance", "law")  # see `signs`
CONSTRUCTS = ("sum", "prod", "binom", "integral", "lim", *CHANCES)
OPERANDS = (*"number name function accent frac root indicator zeros |( <(".split(), *CONSTRUCTS, *OPENERS)


_SIGNS = {
    "*": r"\cdot \times \ast \star \* × · ⋅ ∙ • ∗ .* @",
    "/": r"\div ÷ ∕ ⁄ ./",
    "-": "− – — ‐ ‑",
    "^": "** ˆ .^",
    "<": r"\lt",
    ">": r"\gt",
    "<=": r"\le \leq \leqslant ≤ ⩽",
    ">=": r"\ge \geq \geqslant ≥ ⩾",
    "!=": r"\ne \neq ≠",
    "=": r":= \doteq ≐ \coloneqq \triangleq \equiv ≔ ≡",
    "'": r"\prime ′ ’",
    "(": r"\lparen",
    "[": r"\lbrack",
    "]": r"\rbrack",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    "|": r"\vert \| \Vert \mid \parallel ∣ ‖ ∥",
    "|(": r"\lvert \lVert",
    "|)": r"\rvert \rVert",
    "<(": r"\langle ⟨",
    ")>": r"\rangle ⟩",
    "frac": r"\frac \dfrac \tfrac \cfrac",
    "root": r"\sqrt √",
    "sum": r"\sum ∑",
    "prod": r"\prod ∏",
    "over": r"\over",
    "binom": r"\binom \dbinom \tbinom",
    "choose": r"\choose",
    "!": "!",
    "integral": r"\int \iint \iiint ∫",
    "lim": r"\lim",
    "to": r"\to \rightarrow \longrightarrow \downarrow \uparrow \searrow \nearrow → ↓ ↑",
    "sim": r"\sim ∼",
    "cap": r"\cap ∩",
    "expect": r"\E 𝔼",
    "variance": r"\Var",
    "covariance": r"\Cov",
    "kl": r"\KL",
    "chance": r"\Pr",
    "in": r"\in ∈",
    "succ": r"\succ ≻",
    "succeq": r"\succeq ⪰ ≽",
    "prec": r"\prec ≺",
    "preceq": r"\preceq ⪯ ≼",
    "and": r"\land \wedge && ∧",
    "or": r"\lor \vee ∨",
    "not": r"\neg \lnot ¬",
    "infinity": r"\infty ∞",
    "hadamard": r"\odot \circ ⊙ ∘",
    "oslash": r"\oslash ⊘",
    "brace": r"\underbrace \overbrace",
    "kron": r"\otimes ⊗",
    "transpose": r"\top \intercal ⊤",
    "dots": r"\dots \ldots \cdots \vdots \ddots \dotsb \dotsc \dotsm \hdots ⋯ ⋮ ⋱ ...",
}
_KINDS = {spelling: kind for kind, spellings in _SIGNS.items() for spelling in spellings.split()}
_KINDS |= {sign: sign for sign in (*"+-*/^_()[]{}|,;:&=<>'.", r"\{", r"\}", "==", "<=", ">=", "!=", "\\\\")}
_ACCENTS = {"\\" + command: accent for accent, (command, _) in ACCENTS.items()}
_ACCENTS |= {r"\widehat": "hat", r"\overline": "bar", r"\widetilde": "tilde", r"\bm": "boldsymbol"}
_ACCENTS |= {r"\overrightarrow": "vec", r"\cal": "mathcal"}
_ACCENTS |= {r"\textbf": "mathbf", r"\bf": "mathbf", r"\pmb": "boldsymbol"}
_ACCENTS |= {r"\mathscr": "mathcal", r"\mathfrak": "mathcal"}
_ACCENTS |= {"\\" + font: font for font in FONTS}
_COMBINING = {mark: accent for accent, (_, mark) in ACCENTS.items()}
_LETTERS = {"\\" + name: name for name in LETTERS} | {letter: name for name, letter in LETTERS.items()}
_LETTERS |= dict.fromkeys([r"\partial", "∂", r"\nabla", "∇"], "∂")
_STRUCK = {"E": "expect", "V": "variance", "P": "chance", "H": "entropy", "D": "double struck"}
_SIZE = r"left|right|middle|[bB]igg?[lrm]?"

_PATTERN = re.compile(
    rf"""(?P<blank>[^\S\n]+ | \\\\\ \\qquad | [$~`] | \\[,;:>!\ ()\[\]] | \#[^\n]* | \\(?:{_SIZE})\s*\.
        | \\(?:q?quad|(?:display|text|script)style|(?:no)?limits|nonumber|notag|boxed|small|footnotesize)(?![a-zA-Z])
        | \\hline
        | \\(?:tag\*?|label|hspace|(?:text)?color|math(?:open|close))\s*
          \{{(?:[^{{}}]|\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}})*\}}
        | \\eqno\s*\([^()]*\)
        | \\(?:begin|end)\s*\{{(?:equation|align|aligned|gather|gathered|split|multline|displaymath)\*?\}}
        | (?:(?:np|numpy|math|torch|jnp|jax|lax|sp|sympy|scipy|special|linalg|nn|functional|F|tf)\.)+(?=[a-zA-Z]))
    | (?P<sized>\\(?P<side>{_SIZE})(?![a-zA-Z])\s*(?P<bar>\\?\||\\[vV]ert)?)
    | (?P<environment>\\(?P<edge>begin|end)\s*\{{
        (?:(?:d?cases|[pbv]?matrix|smallmatrix)\*?\}} | array\}}(?:\s*\{{[lcr|@{{}} ]*\}}(?<!@\{{\}}))?))
    | (?P<indicator>\\math(?:bb|bf|bbm|ds)\s*(?:\{{[1I]\}}|1) | 𝟙)
    | (?P<ones>\\(?:boldsymbol|bm|vec)\s*(?:\{{1\}}|1))
    | (?P<zeros>\\(?:mathbf|boldsymbol|bm|vec)\s*(?:\{{0\}}|0))
    | (?P<reals>\\mathbb\s*(?:\{{R\}}|R) | \\R(?![a-zA-Z]))
    | (?P<struck>\\math(?:bb|ds)\s*(?:\{{[EVPHD]\}}|[EVPHD]))
    | (?P<kl>\\mathbb\s*\{{KL\}})
    | (?P<symmetrics>\\mathbb\s*(?:\{{S\}}|S))
    | (?P<prose>\\(?:text(?:rm|it|normal|sf|tt)?|math(?:rm|it|sf|tt)|operatorname\*?|mbox)\s*\{{(?P<inside>[^{{}}]*)\}})
    | (?P<upright>\{{\s*\\(?:rm|sf)\s+(?P<word_inside>\w+)\s*\}} | \\math(?:rm|sf)\s+(?P<letter>[a-zA-Z]))
    | (?P<bold_word>\\(?:math|text)bf\s*\{{(?P<bold_inside>tr|Tr|diag|det|vec)\}})
    | (?P<keyword>(?:(?<=[(,])|(?<=,\ ))(?:(?:min|max)(?:_val)?|axis|dim|keepdims?)\ *=(?!=))
    | (?P<row>\\\\\*?(?:\[[-0-9.]+[a-z]{{2}}\])?)
    | (?P<number>(?:[0-9]+(?:\.(?![*/^][^*]|\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<reserved>lambda_(?![\w{{\\]))
    | (?P<word>[^\W\d_α-ωΑ-Ωℓˆ𝔼](?:[^\W_α-ωΑ-Ωℓˆ𝔼])*)
    | (?P<other>\\[a-zA-Z]+ | \\. | \*\* | [<>=!:]= | && | \.\.\. | \.[*/^] | . | \n)""",
    re.VERBOSE,
)


def tokenize(source: str, lenient: bool = False) -> list[Token]:
    """If `lenient`, a sign that is not known is a token of the kind "unknown"."""
    if len(source) > MAX_LENGTH:
        raise DeriveError(f"the formula is longer than {MAX_LENGTH:,} characters")
    pieces = list(_plain_characters(source))
    text = "".join(piece for piece, _ in pieces)
    places = [position for piece, position in pieces for _ in piece]
    if "\\" in text:  # in LaTeX, % starts a comment; elsewhere it may be a remainder
        text = re.sub(r"(?<![\\0-9])%.*", lambda comment: " " * len(comment[0]), text)
    text = _without_notes(text)
    tokens: list[Token] = []
    for token in _scan(text, places, source, 0, len(text), lenient):
        if token.kind == "combining" and tokens and tokens[-1].kind in ("word", "name"):
            last = tokens.pop()
            if last.kind == "word" and len(last.text) > 1:
                tokens.append(last._replace(text=last.text[:-1]))
                last = Token("word", last.text[-1], token.position)
            tokens += [last._replace(kind="accent", text=token.text), last]
        else:
            tokens.append(token)
    return [*tokens, Token("end", "", len(source.rstrip()))]


def _without_notes(text: str) -> str:
    r"""Blank the note of each \underbrace{...}_{...}, which may hold anything."""
    for brace in re.finditer(r"\\(?:under|over)brace\s*(?=\{)", text):
        start = _past_argument(text, brace.end())
        if mark := re.compile(r"\s*[_^]\s*").match(text, start):
            end = _past_argument(text, mark.end())
            text = text[:start] + " " * (end - start) + text[end:]
    return text


def _past_argument(text: str, start: int) -> int:
    r"""Where x, {...} or \text{...} ends."""
    depth = 0
    for piece in re.compile(r"\\(?:text|math)[a-z]*\s*\{|\\[a-zA-Z]+|\\?.", re.DOTALL).finditer(text, start):
        if piece[0] not in (r"\{", r"\}"):
            depth += piece[0].endswith("{") - (piece[0] == "}")
        if depth <= 0:
            return piece.end()
    return start


def _plain_characters(source: str) -> Iterator[tuple[str, int]]:
    """Full-width, italic and accented letters become plain ones; x² becomes x^{2}."""

    def level(item: tuple[int, str]) -> str:
        return {"<supe": "^", "<sub>": "_"}.get(unicodedata.decomposition(item[1])[:5], "")

    for mark, run in groupby(enumerate(source), level):
        characters = list(run)
        if mark:
            plain = unicodedata.normalize("NFKC", "".join(character for _, character in characters))
            yield f"{mark}{{{plain}}}", characters[0][0]
            continue
        for position, character in characters:
            if character in "ℓ𝟙≠𝔼":
                yield character, position
            elif character in "𝟎𝟏":
                yield rf"\mathbf{{{int(character)}}}", position
            elif _is_bold(character) and not re.match("[0-9]", source[position + 1 : position + 2]):
                yield rf"\boldsymbol{{{unicodedata.normalize('NFKC', character)}}}", position
            elif unicodedata.category(character) != "Cf":
                decomposed = unicodedata.normalize("NFKD", character)
                yield decomposed if decomposed[-1] in _COMBINING else unicodedata.normalize("NFKC", character), position


def _is_bold(character: str) -> bool:
    return character.isalpha() and unicodedata.name(character, "").startswith("MATHEMATICAL BOLD")


def _scan(text: str, places: list[int], source: str, start: int, end: int, lenient: bool) -> Iterator[Token]:
    spaced = False
    for match in _PATTERN.finditer(text, start, end):
        kind, found, position = match.lastgroup or "", match[0], places[match.start()]
        if kind == "sized" and match["bar"]:
            opens, closes = (match["side"] == word or match["side"][-1] == word[0] for word in ("left", "right"))
            kind = "|(" if opens else "|)" if closes else "|"
        elif kind in ("blank", "sized"):
            spaced |= kind == "blank"
            continue
        elif kind == "environment":
            kind = match["edge"] + " " + next(word for word in ("array", "cases", "matrix") if word in found)
        elif kind == "reserved":  # as Python must spell it
            kind, found = "name", "lambda"
        elif kind == "ones":
            kind, found = "indicator", r"\mathbf{1}"
        elif kind == "struck":
            found = found.rstrip("}")[-1]
            kind = _STRUCK[found]
        elif kind == "row":
            kind = "\\\\"
        elif kind == "prose":
            words = match["inside"].replace("\\_", "_").split()
            if words and words[0].rstrip(",.") in KEYWORDS:
                yield from _scan(text, places, source, *match.span("inside"), lenient)
                continue
            remark = text[: match.start()].rstrip().endswith(("quad", "&&")) and len(words) > 1
            if not words or words[0].startswith("(") or remark or words in ([","], ["."]):
                continue
            kind, found = "name", " ".join(words)
        elif kind in ("upright", "bold_word"):
            kind, found = "name", match["word_inside"] or match["letter"] or match["bold_inside"]
        elif kind == "other":
            kind, found = _classify(found)
            if kind == "unknown" and not lenient:
                raise refusal_of(found, source, position)
        yield Token(kind, found, position, spaced)
        spaced = False


def _classify(found: str) -> tuple[str, str]:
    if found in _KINDS or found == "\n":
        return _KINDS.get(found, found), found
    for kind, table in ("name", _LETTERS), ("accent", _ACCENTS), ("combining", _COMBINING):
        if found in table:
            return kind, table[found]
    if found[0] == "\\" and found[1:].lower() in BUILT_IN:
        return "function", found[1:].lower()
    return "unknown", found


def refusal_of(found: str, source: str, position: int) -> DeriveError:
    """Of a sign that is not known."""
    with_letter = re.sub(r"\s*\{?(\w)\}?.*", r"{\1}", source[position + len(found) :][:4], flags=re.DOTALL)
    for spelling in found + with_letter, found:  # \mathbb{E}
        if spelling in ADVICE:
            return DeriveError(refusal(spelling), source, position)
    if found[1:].isalpha():
        known = [*_KINDS, *_LETTERS, *_ACCENTS, *("\\" + name for name in BUILT_IN)]
        slips = (command for command in known if len(found) > 4 and abs(len(command) - len(found)) < 2)
        hint = did_you_mean(found, slips)  # a command that is merely unknown is not a slip for another
        return DeriveError(f"unknown command {found}{hint}", source, position)
    hint = "; in Python, write LaTeX as a raw string, r'...'" if not found.isprintable() else ""
    return DeriveError(f"unexpected character {found!r}{hint}", source, position)
