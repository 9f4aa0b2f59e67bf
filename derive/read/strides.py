"""Subscripts with a stride, such as x_{2i+k} and x_{s(i-1)+dk}. Elsewhere, W_{2i} has the two subscripts 2 and i."""

from collections.abc import Callable
from itertools import pairwise, takewhile

from derive.core.tree import Node, add, mul, symbol
from derive.read.cursor import Cursor
from derive.read.tokens import Token

STRIDES = frozenset("sSdDrRKP")  # strides, dilations and the widths of pools
_POSITIONS = frozenset("ijklmntuvpq")

Atom = Callable[[Cursor], Node]


def has_stride(cursor: Cursor) -> bool:
    """Whether the subscript at the cursor holds a product, or is a negative number."""
    script = _up_to(cursor.tokens, cursor.index, ",", "}", "]", ")")
    kinds = [token.kind for token in _up_to(cursor.tokens, cursor.index, ",", "}", "]")]
    if cursor.peek(-1).kind not in ("{", ",") or "_" in kinds or "end" in kinds:
        return False
    if "*" in kinds[1:-1] or kinds == ["-", "number"]:
        return True
    if "+" in kinds or "-" in kinds:
        return "(" in kinds or any(map(_is_word, script)) or any(_multiplies(*pair) for pair in pairwise(script))
    return kinds == ["number", "name"] and _multiplies(*script) and _is_shifted_elsewhere(cursor)


def read_strided(cursor: Cursor, atom: Atom) -> Node:
    terms = [-_product(cursor, atom) if cursor.take("-") else _product(cursor, atom)]
    while sign := cursor.take("+", "-"):
        terms.append(-_product(cursor, atom) if sign.kind == "-" else _product(cursor, atom))
    return add(*terms)


def _product(cursor: Cursor, atom: Atom) -> Node:
    factors = [_factor(cursor, atom)]
    while cursor.take("*") or cursor.at("name") or cursor.at("("):
        factors.append(_factor(cursor, atom))
    return mul(*factors)


def _factor(cursor: Cursor, atom: Atom) -> Node:
    if opener := cursor.take("("):
        with cursor.inside(opener):
            inner = read_strided(cursor, atom)
        cursor.expect(")", opener)
        return inner
    return mul(*map(symbol, cursor.next().text)) if _is_word(cursor.peek()) else atom(cursor)


def _up_to(tokens: list[Token], start: int, *closers: str) -> list[Token]:
    return list(takewhile(lambda token: token.kind not in closers, tokens[start : start + 40]))


def _is_word(token: Token) -> bool:
    """A stride and an index that were taken for one word, as dk is. A dt is a step in time."""
    return token.kind == "name" and token.text != "dt" and token.text[0] in STRIDES and token.text[1:] in _POSITIONS


def _multiplies(left: Token, right: Token) -> bool:
    if left.kind == "number":
        return right.kind == "name" and left.text.isdigit() and int(left.text) > 1
    return left.kind == right.kind == "name" and bool({left.text, right.text} & STRIDES)


def _is_shifted_elsewhere(cursor: Cursor) -> bool:
    """The 2i of x_{2i} is a product if the formula also has 2i + 1 as a subscript."""
    texts = [token.text for token in cursor.tokens]
    own = texts[cursor.index : cursor.index + 2]
    starts = (k + 1 for k, text in enumerate(texts) if text == "," or texts[k - 1 : k + 1] == ["_", "{"])
    return any(texts[start : start + 3] in ([*own, "+"], [*own, "-"]) for start in starts)
