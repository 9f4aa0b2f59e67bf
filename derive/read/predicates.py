"""Assumptions in words, such as `a and b are positive constants`, `y one-hot` or `A is symmetric`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from derive.core.errors import DeriveError
from derive.core.kinds import FUNCTION, Kind, Structure
from derive.core.tree import Node, apply, symbol
from derive.read.tokens import Token, tokenize
from derive.read.vocabulary import Misuse

ENTRYWISE = replace(FUNCTION, is_entrywise=True)


def _sums_to_one(vector: Node) -> Node:
    k = symbol("k")
    if vector.value.below:
        raise Misuse(rf"say which index of {vector.value} is summed, as in \sum_k t_{{n,k}} = 1")
    return apply("==", apply("sum", Node("name", value=replace(vector.value.light(), below=(k,), spelling="")), k), 1)


# Each word gives a kind, or a condition on the name, or says what is taken for granted anyway. The first match counts.
_MEANINGS: dict[str, Kind | Callable[[Node], Node] | None] = {
    "symmetric": Kind(None, (Structure.SYMMETRIC,)),
    "positive[ -]semi[ -]?definite|PSD": Kind(None, (Structure.SEMIDEFINITE,)),
    "positive[ -]definite|SPD": Kind(None, (Structure.DEFINITE,)),
    "diagonal": Kind(None, (Structure.DIAGONAL,)),
    "orthogonal": Kind(None, (Structure.ORTHOGONAL,)),
    "invertible|non-?singular": Kind(None, (Structure.INVERTIBLE,)),
    r"(applied\s+|acts\s+)?(element|entry|component|point)-?wise": ENTRYWISE,
    r"(scalar\s+)?functions?": FUNCTION,
    "integers?|whole numbers?": Kind(None, is_whole=True),
    "scalars?|numbers?": Kind(),
    "positive": lambda name: apply(">", name, 0),
    "non-?negative": lambda name: apply(">=", name, 0),
    "non-?zero": lambda name: apply("!=", name, 0),
    r"one-?hot(\s+vectors?)?|probability\s+vectors?": _sums_to_one,
    r"constants?|known|fixed|real|smooth|differentiable|full[ -]((column|row)[ -])?rank": None,
}
WORD = rf"\b(?:{'|'.join(_MEANINGS)})\b"
_PHRASE = re.compile(
    rf"(\\text\w*\{{\s*)?(\b(is|are|has|of)\s+(an?\s+)?)?(?<![\w\\^_]){WORD}(,?\s+(and\s+)?{WORD})*"
    r"(\s+(matrix|matrices))?(?!\s*[<>=:^_])"
)
_UNUSED = re.compile(r"(?<!-)\b(not|negative|skew|anti|block|triangular)\b")
# σ is read so anyway, and an inverse that is written is taken to exist.
_AS_READ = re.compile(
    r"(\\sigma|σ|sigma)\s+(is\s+)?(the\s+)?(logistic\s+)?(sigmoid|logistic)(\s+function)?\b"
    r"|(?<![^,;])(?=[^,;:]*(\^\{?T|\\top|\{T\}|\+|\s-\s))[^,;:]*?\s(is\s+)?(invertible|non-?singular)\b"
)


def with_predicates(source: str) -> list[Token]:
    """The tokens, with one for each phrase such as "is symmetric and positive definite"."""
    text = _AS_READ.sub(lambda found: " " * len(found[0]), source)
    tokens = tokenize(text)
    for phrase in _PHRASE.finditer(text):
        if unused := _UNUSED.search(text):
            known = ", ".join(Structure)
            raise DeriveError(f'no use is made of "{unused[0]}"; a matrix may be {known}', source, unused.start())
        before = [token for token in tokens if token.position < phrase.start()]
        after = [token for token in tokens if token.position >= phrase.end()]
        tokens = [*before, Token("predicate", phrase[0], phrase.start(), spaced=True), *after]
    return tokens


def said_of(name: Node, phrase: str) -> Iterator[Kind | Node]:
    """The kinds and the conditions that `phrase` gives."""
    for word in re.finditer(WORD, phrase):
        if meaning := next(meaning for words, meaning in _MEANINGS.items() if re.fullmatch(words, word[0])):
            yield meaning if isinstance(meaning, Kind) else meaning(name)
