r"""Marks that belong to a name: the word of `L^{CLIP}`, the sign of `k_+`, the prime of `v'_w`, the bars of `|B|`."""

from collections.abc import Collection, Iterator

from derive.core.alphabet import LETTERS
from derive.read import conventions
from derive.read.cursor import Cursor
from derive.read.habits import heads
from derive.read.tokens import Token

_BARS = ("|", "|(", "|)")
_TRANSPOSES = ("T", r"\top", r"\intercal", "⊤")


def with_word_labels(source: str, tokens: list[Token], known: Collection[str]) -> list[Token]:
    """A raised word that is no number anywhere else. This comes before words are split."""
    known = {*known, *(token.text for head in heads(tokens) for token in head[1:])}
    raised = [k + 2 for k, cursor in _cursors(source, tokens) if cursor.at("^", "{") and cursor.peek(3).kind == "}"]
    elsewhere = {token.text for k, token in enumerate(tokens) if k not in raised}
    tokens = list(tokens)
    for k in raised:
        word, base = tokens[k], _base_before(tokens, k - 2)
        is_word = word.kind in ("word", "name") and len(word.text) > 1 and word.text.isalpha()
        if not (is_word and base) or word.text in (*LETTERS, *elsewhere) or base.text in ("e", "exp"):
            continue
        is_upright = word.kind == "name"
        is_spelled = is_upright or 2 * len(elsewhere.intersection(word.text)) < len(word.text)
        is_title = base.text[0].isupper() and (is_upright or (word.text.isupper() and len(word.text) > 2))
        if word.text in known or (is_spelled and (is_title or word.text.lower() in conventions.LABELS)):
            tokens[k] = word._replace(kind="label")
    return tokens


def _base_before(tokens: list[Token], caret: int) -> Token | None:
    r"""The letter that a superscript stands on, as the L of \mathcal{L}_t^{...}."""
    end = caret - 1
    if end >= 0 and tokens[end].kind == "}":
        end = next((k for k in reversed(range(end)) if tokens[k].kind == "{"), 0)
        if tokens[end - 1].kind == "accent":
            return tokens[end + 1]
    if end > 0 and tokens[end - 1].kind == "_":
        return _base_before(tokens, end - 1)
    return tokens[end] if end >= 0 and tokens[end].kind in ("word", "name") else None


def with_sign_labels(
    source: str, tokens: list[Token], known: Collection[str], variables: Collection[str]
) -> list[Token]:
    """k_+ is a name beside k_i or k_-, but x_+ is the positive part of x. `known` are labels for certain."""
    signs: dict[int, str] = {}  # the place of each, and the letter that it stands on
    scripted, plain = set[str](), set(variables)
    for k, cursor in _cursors(source, tokens):
        if not cursor.at("name"):
            continue
        cursor.next()
        if k > 1 and tokens[k - 2].kind == "accent":
            cursor.take("}")
        if any(cursor.at("_", sign) or cursor.at("_", "{", sign, "}") for sign in "+-"):
            signs[cursor.index + (2 if cursor.at("_", "{") else 1)] = tokens[k].text
        else:
            (scripted if cursor.at("_") else plain).add(tokens[k].text)
    scripted |= {letter for k, letter in signs.items() if tokens[k].kind == "-"}
    defined = {token.position for head in heads(tokens) for token in head}
    scripted |= {letter for k, letter in signs.items() if tokens[k].position in defined}
    tokens = list(tokens)
    for k, letter in signs.items():
        is_usual = letter not in conventions.ARGUMENTS and bool(plain | scripted)
        if tokens[k].kind in known or (letter not in plain and (letter in scripted or is_usual)):
            tokens[k] = tokens[k]._replace(kind="name", text=tokens[k].kind)
    return tokens


def with_late_primes(source: str, tokens: list[Token]) -> list[Token]:
    r"""Subscripts come first, then primes, then a transpose or an inverse: v^{\prime\top}_w is v_w'^\top."""
    cursor, plain = Cursor(source, list(tokens)), list[Token]()
    while cursor.index < len(cursor.tokens):
        start = cursor.index
        primes = [cursor.peek()._replace(kind="'", text="'")] * cursor.primes()
        if cursor.at("^", "{", "'") and cursor.peek(3).text in _TRANSPOSES:
            primes.append(cursor.tokens.pop(cursor.index + 2))
        after_primes = cursor.index
        raised = [cursor.next(), *cursor.argument()] if cursor.at("^") else []
        if "".join(token.text for token in raised).strip("^{}") not in (*_TRANSPOSES, "-1", "-T"):
            cursor.index, raised = after_primes, []
        if cursor.index == start and not primes:
            plain.append(cursor.next())
            continue
        is_named = bool(plain) and plain[-1].kind in ("name", "}")
        below = [cursor.next(), *cursor.argument()] if is_named and cursor.at("_") else []
        is_entry = raised and sum(token.text in conventions.SUBSCRIPTS for token in below) > 1  # A^{-1}_{ij}
        plain += [*primes, *raised, *below] if is_entry else [*below, *primes, *raised]
    return plain


def with_set_sizes(source: str, tokens: list[Token], is_size: bool = False) -> list[Token]:
    r"""|B| is one name where B is a set: it ends a sum, a sum runs over it, or it is a script letter in 1/|B|."""
    spans, sets = {}, set()
    for k, cursor in _cursors(source, tokens):
        before = "".join(token.text for token in tokens[max(k - 8, 0) : k])
        first = cursor.next()
        start, letter = cursor.index, _capital(cursor)
        if letter and first.kind in _BARS and cursor.take(*_BARS) and not first.is_double_bar:
            spans[k] = letter, tokens[start : cursor.index - 1]
            is_bound = before.endswith(("=1}^{", "=0}^{", "=1}^"))
            is_share = before.endswith(("{1}{", "1/")) and tokens[start].text == "mathcal"
            if is_size or is_bound or (is_share and any(token.kind == "sum" for token in tokens)):
                sets.add(letter)
        elif letter and first.kind == "in":
            sets.add(letter)
    tokens = list(tokens)
    for k, (letter, inside) in reversed(spans.items()):
        if letter in sets:
            tokens[k : k + len(inside) + 2] = [tokens[k]._replace(kind="accent", text="size"), *inside]
    return tokens


def _capital(cursor: Cursor) -> str | None:
    r"""Take B or \mathcal{B}."""
    if cursor.peek().text == "mathcal":
        cursor.next()
    letters = [token.text for token in cursor.argument() if token.kind not in "{}"]
    return letters[0] if len(letters) == 1 and letters[0][:1].isupper() else None


def _cursors(source: str, tokens: list[Token]) -> Iterator[tuple[int, Cursor]]:
    """Each place, with a cursor at it."""
    cursor = Cursor(source, tokens)
    for k in range(len(tokens)):
        cursor.index = k
        yield k, cursor
