"""Each use of a name in a source, with what stands around it. This is the evidence for what kind of thing it is."""

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from derive.core.alphabet import squared
from derive.core.errors import DeriveError
from derive.core.kinds import UNKNOWN, Sort
from derive.core.tree import COMPARISONS, Name, Node
from derive.read import conventions
from derive.read.context import Context
from derive.read.cursor import Cursor, outermost
from derive.read.names import read_name
from derive.read.tokens import OPERANDS, Token
from derive.read.words import summed_letters


class Bracket(Enum):
    """What the bracket after a name holds. A product needs one only around a SUM."""

    NAME = auto()  # (x)
    TERM = auto()  # (2x)
    SUM = auto()  # (1 - x), and likewise a quotient or the base of a power
    TEST = auto()  # (x > 0)
    LIST = auto()  # (x, y)
    GIVEN = auto()  # (y | x)


@dataclass(frozen=True)
class Use:
    """A name with what stands around it. Its tokens are those from `start` up to `end`."""

    name: Name
    token: Token
    start: int
    end: int
    following: Token  # after any primes and superscript
    beyond: Token  # after its bracket too
    raised: bool = False  # it stands in an exponent without braces, as the n of x^n(1 - x)
    primed: bool = False
    exponent: tuple[Token, ...] = ()
    bracket: Bracket | None = None
    inside: tuple[Token, ...] = ()

    @property
    def key(self) -> Hashable:
        return _key(self.name)

    @property
    def is_value(self) -> bool:
        return self.bracket is None or (self.raised and self.bracket is not Bracket.NAME)

    @property
    def is_called(self) -> bool:
        """Whether a round bracket follows, after any primes or a power in numbers."""
        return self.following.kind == "(" and all(token.kind in ("number", "-") for token in self.exponent)

    @property
    def holds_vectors(self) -> bool:
        """Whether its bracket has an inner product or a norm."""
        return any(token.kind == "transpose" or token.text == "T" or token.is_double_bar for token in self.inside)

    @property
    def is_entry(self) -> bool:
        return any(map(_is_counter, self.name.below)) or any(
            str(script) in conventions.SAMPLES for script in self.name.above
        )


def _key(name: Name) -> Hashable:
    """What p_i and p_2 share, and p and p_θ do not."""
    below = (None if script.op != "name" or _is_counter(script) else script for script in name.below)
    return name.stem, name.accent.replace("prime", ""), name.font == "mathcal", *below


def _is_counter(script: Node) -> bool:
    return str(script) in conventions.COUNTERS


class Usage:
    """The uses of the names in a source, by their positions."""

    def __init__(self, source: str, tokens: list[Token], context: Context) -> None:
        cursor = Cursor(source, list(tokens))
        uses = list(_uses(cursor))
        self.source, self.tokens, self.context = source, cursor.tokens, context
        self.uses = {use.token.position: use for use in uses}
        self.ending_at = {use.end: use for use in uses}
        self.preceding = {use.following.position: use for use in uses}
        self._superscripts = {token.position for use in uses for token in use.exponent}
        self.values = {use.key for use in uses if use.is_value}
        self.uncalled = {use.name.stem for use in uses if not use.is_called}
        self.applied = {use.key for use in uses if use.bracket is Bracket.NAME and not use.primed}
        self.stems: dict[str, list[Use]] = {}
        for use in uses:
            self.stems.setdefault(use.name.stem, []).append(use)
        self.summed = set(summed_letters(self.tokens))
        self.declared = {word for name in context.declared for word in (name.stem, str(name))}
        has_signs = any(token.kind == "transpose" for token in self.tokens)
        self.has_transposes = has_signs or any(map(self._is_raised, self.of_stem("T")))
        self._has_steps = not all(map(self._is_raised, self.of_stem("T")))
        self.complemented = {use.name for use in uses if use.following.kind == ")" and self.before(use, 3) == "(1-"}

    def error(self, message: str, token: Token) -> DeriveError:
        return DeriveError(message, self.source, token.position)

    def before(self, use: Use, count: int) -> str:
        """The text of the `count` tokens before it."""
        return "".join(token.text for token in self.tokens[max(use.start - count, 0) : use.start])

    def typed(self, use: Use) -> str:
        """The name as the author typed it, for a message."""
        text = self.source[use.token.position : self.tokens[use.end].position]
        return re.sub(r"(\\(left|right|[bB]igg?[lr]?|[,;:! ])|\s)+$", "", text) or str(use.name)

    def follows_transpose(self, use: Use) -> bool:
        return bool(re.search(r"(\^\{?(T|\\top|\\intercal|⊤)\}?|['′])$", self.before(use, 4)))

    def is_written(self, use: Use, start: str | tuple[str, ...]) -> bool:
        return self.source.startswith(start, use.token.position)

    def _is_raised(self, use: Use) -> bool:
        """Whether it opens a superscript, other than the upper bound of a sum."""
        before = self.before(use, 5)
        return bool(re.search(r"\^\{?-?$", before)) and not re.search(r"=\d\}\^\{?$", before)

    def of_stem(self, stem: str) -> list[Use]:
        return self.stems.get(stem, [])

    @property
    def counts_steps(self) -> bool:
        """Whether T is a number, so that a raised T may be a power."""
        return self._has_steps or self.is_declared("T")

    def variables(self) -> Iterator[Name]:
        """The names that a derivative is taken by, where they might not be names: the e of ∇_e, the σ² of ∂/∂σ²."""
        signs = self.of_stem("∂")
        yield from (script.value for sign in signs for script in sign.name.below if script.op == "name")
        openings = ("∂(", "∂_{") if any(sign.exponent for sign in signs) else ("∂(", "∂_{", "{∂", "/∂")
        for use in self.uses.values():
            is_square = use.name.stem in conventions.DEVIATIONS and [token.text for token in use.exponent] == ["2"]
            before = self.before(use, 6)
            if is_square and before.endswith(openings) and not before.endswith("frac{∂"):
                yield squared(use.name)

    def is_only_raised(self, stem: str) -> bool:
        return all(use.token.position in self._superscripts for use in self.of_stem(stem))

    def is_declared(self, word: str) -> bool:
        return word in self.declared

    def has_shape(self, name: Name) -> bool:
        kind = self.context.kind(name)
        return kind != UNKNOWN and kind.sort is Sort.VALUE

    def is_summed(self, name: Name) -> bool:
        return any(str(script) in self.summed for script in (*name.below, *name.above))

    def is_value(self, name: Name) -> bool:
        return _key(name) in self.values or name in self.context.declared

    def stands_alone(self, name: Name) -> bool:
        """Whether it is somewhere used with no operand after it."""
        return any(use.following.kind not in OPERANDS for use in self.of_stem(name.stem) if use.name == name)


def _uses(cursor: Cursor) -> Iterator[Use]:
    while not cursor.at("end"):
        start = cursor.index
        if name := _name(cursor):
            use = _use(cursor, name, start)
            cursor.index = use.end
            yield use
        else:
            cursor.index = start + 1


def _name(cursor: Cursor) -> Name | None:
    if cursor.peek().kind in ("name", "accent") or cursor.at("{", "name", "}", "_"):
        with suppress(DeriveError):
            return read_name(cursor)
    return None


def _use(cursor: Cursor, name: Name, start: int) -> Use:
    use = Use(name, cursor.tokens[start], start, cursor.index, cursor.peek(), cursor.peek())
    before = cursor.tokens[start - 1]
    if before.kind in ("_", "frac") or before.text == r"\sqrt":  # the bracket of \sum_i (...) is not its own
        return use
    primed, exponent = cursor.primes() > 0, _exponent(cursor)
    raised = before.kind == "^" and cursor.tokens[start - 2].text != "e"
    use = replace(use, following=cursor.peek(), beyond=cursor.peek(), raised=raised, primed=primed, exponent=exponent)
    if cursor.peek().kind not in ("(", "[") or any(token.kind not in ("number", "-") for token in exponent):
        return use
    inside = cursor.bracketed()
    return replace(use, bracket=_bracket(cursor, inside), inside=tuple(inside), beyond=cursor.peek(len(inside) + 2))


def _exponent(cursor: Cursor) -> tuple[Token, ...]:
    if not cursor.take("^") or cursor.at("end"):
        return ()
    if not cursor.at("{"):
        return (cursor.next(), cursor.next()) if cursor.at("-", "number") else (cursor.next(),)
    inside = cursor.bracketed()
    cursor.index += len(inside) + 2
    return tuple(inside)


def _bracket(cursor: Cursor, inside: list[Token]) -> Bracket:
    """`cursor` is at the bracket that holds `inside`."""
    kinds = outermost(inside)
    bars = [k for k, kind in enumerate(kinds) if kind == "|"]
    if len(bars) % 2 or (len(bars) == 2 and bars[1] == bars[0] + 1):  # p(y | x), D(p || q)
        return Bracket.GIVEN
    if {",", ";"} & set(kinds):
        return Bracket.LIST
    if {"=", *COMPARISONS} & set(kinds):
        return Bracket.TEST
    ahead = Cursor(cursor.source, [*inside, cursor.tokens[-1]])
    is_base = cursor.peek(len(inside) + 2).kind in ("^", "'")
    if (name := _name(ahead)) and ahead.primes() < 2 and ahead.at("end"):
        return Bracket.SUM if is_base and name.above else Bracket.NAME  # (x^{(i)})² needs its bracket
    is_loose = {"+", "-", "/", "frac", "hadamard", "oslash", "kron", "sum"}.intersection(kinds)
    return Bracket.SUM if is_base or is_loose else Bracket.TERM
