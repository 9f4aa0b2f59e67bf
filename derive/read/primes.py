"""A prime as a transpose, as statisticians and MATLAB write it: x'Ax."""

from dataclasses import replace

from derive.core.tree import Name
from derive.read.conventions import COEFFICIENT_VECTORS, is_bold, is_capital
from derive.read.roles import Role, guess
from derive.read.tokens import CLOSERS, OPENERS, Token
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
    brackets = [k + 1 for k, token in enumerate(tokens[:-1]) if token.kind in (")", "]") and tokens[k + 1].kind == "'"]
    primes = [*(use.end for use in names), *brackets]
    if usage.has_transposes or not primes or any(tokens[k].kind != "'" or tokens[k + 1].kind == "'" for k in primes):
        return None
    outer = [use for use in names if is_capital(use.name) or use.start in usage.ending_at]  # XX' and xx'
    if any(use.following.kind not in _FACTORS and use not in outer for use in names):
        return None  # the x' of x - x' is a name
    is_inner = any(tokens[k + 1].kind in _FACTORS for k in primes)
    is_plain = any(_is_quadratic(usage, k) or tokens[k + 1].text in COEFFICIENT_VECTORS for k in primes)
    if not is_plain and any(use.name.stem == "W" for use in names):
        return None  # and so are the W' and b' of a decoder
    if not (is_plain or (_has_arrays(usage) and (is_inner or outer)) or (_has_capitals(usage) and is_inner)):
        return None
    for k in sorted(primes, reverse=True):
        tokens[k : k + 1] = tokens[k]._replace(kind="^", text="^"), tokens[k]._replace(kind="transpose")
    return tokens


def _is_quadratic(usage: Usage, prime: int) -> bool:
    """Whether the operand before it comes again later in the term, as in w'w. But y'y may hold a derivative."""
    tokens, depth, start = usage.tokens, 0, prime
    if use := usage.ending_at.get(prime):
        start = use.start
    while not use and start and (start == prime or depth):
        start -= 1
        depth += (tokens[start].kind in CLOSERS) - (tokens[start].kind in OPENERS)
    operand = [token.text for token in tokens[start:prime]]
    for k in range(prime + 1, len(tokens)):
        if depth == 0 and [token.text for token in tokens[k : k + len(operand)]] == operand:
            return operand != ["y"] and "*" not in usage.source
        depth += (tokens[k].kind in OPENERS) - (tokens[k].kind in CLOSERS)
        if depth < 0 or (depth == 0 and tokens[k].kind in ("+", "-", "/", ",", ";", "\n")):
            break
    return False


def _has_arrays(usage: Usage) -> bool:
    return usage.context.matrices or any(is_bold(use.name) for use in usage.uses.values())


def _has_capitals(usage: Usage) -> bool:
    """In a formula that is not code, where a capital says little."""
    operands = (use for use in usage.uses.values() if use.is_value and use.following.kind != "=")
    return "*" not in usage.source and any(is_capital(use.name) for use in operands)
