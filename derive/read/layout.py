"""What places a formula on the page: alignment marks, line ends, wide gaps and equation numbers."""

import re
from itertools import pairwise

from derive.core.errors import DeriveError
from derive.read.cursor import Cursor, outermost
from derive.read.tokens import CLOSERS, OPENERS, OPERANDS, Token

_JOINS = ("+", "-", "*", "/", "^", "=", "over")
_ENDS_OPERAND = ("number", "name", "word", "'", "transpose", "|", "|)", ")>", *CLOSERS)
_ENDS_STATEMENT = ("end", "\n", "\\\\", ";", ",", ".")
_BEFORE_TERMS = ("+", "=", "&", "|(", *OPENERS, *_ENDS_STATEMENT)
_AFTER_TERMS = ("+", "-", "&", "|)", *CLOSERS, *_ENDS_STATEMENT)
_WIDE_GAP = re.compile(r"(?<!\\\\ )(?:\\q?quad|\\hspace\s*\{[^{}]*\})(?:\s|\\[,;:! ]|\\left)*$")
_LONG_SPACE = re.compile(r"(?:\t|\s\s\s|&|\$|\\\]|[,.])\s*$")
_EQUATION_NUMBER = re.compile(r"\(\s*(?:[A-Z]\.?)?\d+(?:[.-]\d+)*[a-z]?\s*\)")


def without_layout(tokens: list[Token]) -> list[Token]:
    """Drop alignment marks, and the line ends that fall inside a formula."""
    stack: list[str] = []
    kept: list[Token] = []
    for k, token in enumerate(tokens := _with_matrices(tokens)):
        if token.kind == "begin array" and stack[-1:] == [r"\{"]:
            stack[-1] = "begin cases"
        elif token.kind in OPENERS:
            stack.append(token.kind)
        elif token.kind in CLOSERS or (token.kind == "end array" and stack):
            stack[-1:] = []
        elif token.kind in ("begin array", "end array"):
            continue
        elif token.kind == "&" and stack[-1:] not in (["begin cases"], ["begin matrix"]):
            if not (kept and kept[-1].kind == ")" and tokens[k + 1].kind == "("):
                continue
            token = token._replace(kind="and")
        elif token.kind in ("\n", "\\\\"):
            ends_row = token.kind != "\n" and ("begin cases" in stack or stack[-1:] == ["begin matrix"])
            if not ends_row and (stack or _continues(kept, tokens[k + 1 :])):
                continue
        kept.append(token)
    return kept


def _with_matrices(tokens: list[Token]) -> list[Token]:
    """An array that fills a bracket is a matrix, if no row of it goes on from the one before."""
    tokens, ink = list(tokens), [k for k, token in enumerate(tokens) if token.kind != "\n"]
    begun, brackets = list[int](), set[int]()
    for place, k in enumerate(ink):
        if tokens[k].kind == "begin array":
            begun.append(place)
        elif tokens[k].kind == "end array" and begun:
            first = begun.pop()
            kinds = [tokens[j].kind for j in ink[max(first - 1, 0) : place + 2]]
            goes_on = any(pair in (("\\\\", "+"), ("+", "\\\\"), ("-", "\\\\"), ("&", "+")) for pair in pairwise(kinds))
            if kinds[0] + kinds[-1] in ("()", "[]") and not goes_on:
                tokens[ink[first]] = tokens[ink[first]]._replace(kind="begin matrix")
                tokens[k] = tokens[k]._replace(kind="end matrix")
                brackets |= {ink[first - 1], ink[place + 1]}
    return [token for k, token in enumerate(tokens) if k not in brackets]


def _continues(before: list[Token], after: list[Token]) -> bool:
    """A line goes on where an operator ends it or opens the next, unless the next uses the name just defined."""
    after = [token for token in after[:200] if token.kind != "&"]
    while len(after) > 1 and after[0].kind in ("\n", "\\\\"):
        after.pop(0)
    if not before or before[-1].kind in _JOINS or after[0].kind not in _JOINS:
        return not before or before[-1].kind in _JOINS
    heads = [name.text for name, sign in pairwise(before) if sign.kind == "=" and name.kind in ("word", "name")]
    line = after[: next((k for k, token in enumerate(after) if token.kind in ("\n", "\\\\", ";")), len(after))]
    return after[0].kind != "-" or not any(token.text in heads[-1:] for token in line)


def without_braces(source: str, tokens: list[Token]) -> list[Token]:
    r"""What \underbrace{...} spans is read as it is printed, without brackets."""
    tokens = list(tokens)
    for k in reversed([k for k, token in enumerate(tokens) if token.kind == "brace"]):
        inside = Cursor(source, tokens[k + 1 :]).bracketed()
        end = k + len(inside) + 3
        if tokens[k + 1].kind != "{" or end >= len(tokens):
            raise DeriveError(f"{tokens[k].text} needs its argument in braces", source, tokens[k].position)
        is_open = k == 0 or tokens[k - 1].kind in _BEFORE_TERMS or tokens[k + 2].kind in ("+", "-")
        if {"+", "-"}.intersection(outermost(inside)[1:]) and not (is_open and tokens[end].kind in _AFTER_TERMS):
            raise DeriveError("this brace may stand for brackets or not; write them", source, tokens[k].position)
        tokens[k:end] = inside
    return tokens


def without_numbers(source: str, tokens: list[Token]) -> list[Token]:
    """Drop the (3) that is set off at the end of a statement, or at its start."""
    kept: list[Token] = []
    skipped = 0
    for k, token in enumerate(tokens):
        if token.kind == "(" and (number := _EQUATION_NUMBER.match(source, token.position)):
            after = next(other for other in tokens[k:] if other.position >= number.end() or other.kind == "end")
            before = source[max(token.position - 40, 0) : token.position]
            is_set_off = _follows_gap(source, token) or _LONG_SPACE.search(before)
            is_last = after.kind in _ENDS_STATEMENT and kept and kept[-1].kind in (*_ENDS_OPERAND, ",", ".")
            if (is_last and is_set_off) or (not kept and _follows_gap(source, after)):
                skipped = number.end()
            elif (
                is_last
                and token.spaced
                and kept[-1].kind != "word"
                and not re.fullmatch(r"\(\s*\d+[a-z]\s*\)|\(0\..*", number[0])
            ):
                message = f"{number[0]} may be the equation's number or a factor; leave it out, or write * before it"
                raise DeriveError(message, source, token.position)
        if token.position >= skipped or token.kind == "end":
            kept.append(token)
    return kept


def with_breaks(source: str, tokens: list[Token]) -> list[Token]:
    r"""A \quad between two operands parts two statements, as in y = x^2 \quad x > 0."""
    parted, depth = tokens[:1], 0
    for before, token in pairwise(tokens):
        depth += (before.kind in OPENERS) - (before.kind in CLOSERS)
        is_between = before.kind in _ENDS_OPERAND and token.kind in (*OPERANDS, "|")
        if depth == 0 and is_between and _follows_gap(source, token):
            parted.append(token._replace(kind=";", text=";"))
        parted.append(token)
    return parted


def _follows_gap(source: str, token: Token) -> bool:
    return token.spaced and bool(_WIDE_GAP.search(source, max(token.position - 40, 0), token.position))
