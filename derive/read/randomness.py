r"""Assumptions of chance: `x \sim N(0, 1)`, `X random`, `X, Y independent`, `all independent` and `iid`."""

import re
from contextlib import suppress
from dataclasses import replace

from derive.core.errors import DeriveError
from derive.core.kinds import RANDOM, Sort
from derive.core.tree import Node
from derive.read.names import read_name
from derive.read.parser import Parser
from derive.read.tokens import Token
from derive.read.vocabulary import Misuse

_IID = r"i\.?i\.?d\b\.?|independent\s+and\s+identically\s+distributed"
_WORD = rf"(?:{_IID}|(?:mutually\s+)?independent\b|random(?:\s+variables?)?\b)"
_PHRASE = re.compile(rf"(\\text\w*\{{\s*)?\b(all\s+)?((is|are)\s+)?(an?\s+)?{_WORD}(\s+{_WORD})*(?(1)\s*\}})")
_OVER_SIM = re.compile(r"\\(?:overset|stackrel)\s*\{((?:[^{}]|\{[^{}]*\})*)\}\s*\{?\\sim\b\}?")
_SAMPLE = re.compile(
    r"(\\?[A-Za-z]+)_\{?1\}?\s*,(?:\s*\1_\{?2\}?\s*,)?\s*(?:\\[lc]?dots|\.\.\.|…)\s*,?\s*\1_\{?[A-Za-z]\}?"
)
SAYS_RANDOM = re.compile(rf"\\sim|[~∼]|\b{_WORD}")


def with_sims(source: str) -> str:
    """Before a law, a ~ is no space. A word over the sign goes before it, and X_1, ..., X_n is X_i."""
    source = _SAMPLE.sub(lambda found: f"{found[1]}_i".ljust(len(found[0])), source)
    source = _OVER_SIM.sub(lambda found: f" {found[1]} ∼".ljust(len(found[0])), source)
    return re.sub(r"(?<=[\w}\s])~(?=\s*[\w\\])", "∼", source) if _may_mean_sim(source) else source


def _may_mean_sim(source: str) -> bool:
    return "\\sim" not in source and bool(re.search(r"~\s*(\\[a-z]+\s*)?[\w{}\\]+\s*[(\[]|~\s*[pq]", source))


def with_random_words(source: str, tokens: list[Token]) -> list[Token]:
    """With one token for each phrase such as "are independent"."""
    for phrase in _PHRASE.finditer(source):
        if re.search(r"\bnot\s+$|\b(pairwise|conditionally)\s+$", source[: phrase.start()]):
            raise DeriveError("only mutual independence can be assumed", source, phrase.start())
        before = [token for token in tokens if token.position < phrase.start()]
        after = [token for token in tokens if token.position >= phrase.end() or token.kind == "end"]
        tokens = [*before, Token("random", phrase[0], phrase.start(), spaced=True), *after]
    return tokens


def take_random(parser: Parser, waiting: list[Node]) -> bool:
    """Take one such assumption, or nothing. It is also said of the `waiting` names."""
    start, names = parser.index, list(waiting)
    with suppress(DeriveError):
        names.append(parser.context.node(read_name(parser)))
    if parser.peek().kind not in ("random", "sim"):
        parser.index = start
        return False
    words, sign = parser.take("random"), parser.take("sim")
    law = _law(parser, sign) if sign else None
    words = words or parser.take("random")
    names = names or [name for name, kind in parser.context.kinds.items() if kind.sort is Sort.RANDOM]
    if not names:
        raise parser.error(r"say which names are random, as in X, Y independent or x \sim N(0, 1)", words or sign)
    is_identical = bool(words and re.search(_IID, words.text))
    groups = (tuple(names),) if is_identical or (words and "independent" in words.text) else ()
    # In `x_i ∼ p, y_i ∼ q, iid` the entries of each are alike, but x and y are not.
    laws = {law or parser.context.kind(name.value).distribution for name in names}
    for name in names:
        own = law.with_args([Node("tuple", (name,)), law.args[1]]) if law and law.op == "probability" else law
        kind = replace(RANDOM, distribution=own, independent=groups, is_identical=is_identical and len(laws) == 1)
        parser.context.declare(name, kind)
    return True


def _law(parser: Parser, sign: Token) -> Node:
    """A distribution has its own matrices, whatever the formula has."""
    context, start = parser.context, parser.index
    outer = context.matrices
    try:
        with parser.inside(sign):
            with suppress(DeriveError, Misuse):
                return _drawn_from(parser)
            parser.index, context.matrices = start, True
            return _drawn_from(parser)
    finally:
        context.matrices = outer


def _drawn_from(parser: Parser) -> Node:
    law = parser.law()
    return law.args[0] if law.op == "density" else law
