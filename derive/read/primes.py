"""A prime as a transpose, as statisticians and MATLAB write it: x'Ax."""

from dataclasses import replace

from derive.core.tree import Name
from derive.read.conventions import is_bold, is_capital
from derive.read.roles import Role, guess
from derive.read.tokens import Token
from derive.read.usage import Usage, Use

_FACTORS = ("name", "accent", "indicator", "(", "*")


def open_primes(usage: Usage) -> list[Use]:
    """The names whose prime is neither a function's derivative nor part of a name that is declared or defined."""
    primed = [use for use in usage.uses.values() if use.primed]
    known = {*usage.context.declared, *(_with_prime(use) for use in primed if use.following.kind == "=")}
    return [
        use
        for use in primed
        if _with_prime(use) not in known and use.name.stem.lower() not in usage.context.functions
        if not use.bracket or guess(use, usage) is Role.FACTOR
    ]


def _with_prime(use: Use) -> Name:
    return replace(use.name, accent="prime")


def with_transposes(usage: Usage) -> list[Token] | None:
    """The tokens with a transpose for each open prime, if the source has matrices and nothing speaks against it."""
    tokens, names = list(usage.tokens), open_primes(usage)
    brackets = [k + 1 for k, token in enumerate(tokens) if token.kind in (")", "]") and _length(tokens, k + 1)]
    starts = [*(use.end for use in names), *brackets]
    if usage.has_transposes or not starts or not all(_length(tokens, start) for start in starts):
        return None
    outer = [use for use in names if is_capital(use.name) or use.start in usage.ending_at]  # XX' and xx'
    if any(use.name.stem == "W" or not (use.following.kind in _FACTORS or use in outer) for use in names):
        return None  # the W' and b' of a decoder are names, and so is the x' of x - x'
    is_inner = any(tokens[start + _length(tokens, start)].kind in _FACTORS for start in starts)
    if not (_has_arrays(usage) and (is_inner or outer)) and not (_has_capitals(usage) and is_inner):
        return None
    for start in sorted(starts, reverse=True):
        caret, mark = tokens[start]._replace(kind="^", text="^"), tokens[start]._replace(kind="transpose")
        tokens[start : start + _length(tokens, start)] = caret, mark
    return tokens


def _has_arrays(usage: Usage) -> bool:
    return usage.context.matrices or any(is_bold(use.name) for use in usage.uses.values())


def _has_capitals(usage: Usage) -> bool:
    """In a formula that is not code, where a capital says little."""
    operands = (use for use in usage.uses.values() if use.is_value and use.following.kind != "=")
    return "*" not in usage.source and any(is_capital(use.name) for use in operands)


def _length(tokens: list[Token], start: int) -> int:
    """Of the single prime at `start`, in tokens, or 0."""
    kinds = [token.kind for token in tokens[start : start + 5]]
    for spelling in ["'"], ["^", "'"], ["^", "{", "'", "}"]:
        if kinds[: len(spelling)] == spelling and kinds[len(spelling)] != "'":
            return len(spelling)
    return 0
