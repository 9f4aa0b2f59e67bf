"""A prime as a transpose, as statisticians and MATLAB write it: x'Ax."""

from dataclasses import replace

from derive.core.tree import Name
from derive.read.conventions import COEFFICIENT_VECTORS, INPUTS, is_bold, is_capital
from derive.read.cursor import outermost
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
    is_plain = any(_is_inner_product(usage, k) for k in primes)
    if not is_plain and any(use.name.stem == "W" for use in names):
        return None  # and so are the W' and b' of a decoder
    if not (is_plain or (_has_arrays(usage) and (is_inner or outer)) or (_has_capitals(usage) and is_inner)):
        return None
    for k in sorted(primes, reverse=True):
        tokens[k : k + 1] = tokens[k]._replace(kind="^", text="^"), tokens[k]._replace(kind="transpose")
    return tokens


def _is_inner_product(usage: Usage, prime: int) -> bool:
    """x'β, w'w and (x - μ)'(x - μ), but not what may hold a derivative, as y'y and (x²)'(x²) may."""
    tokens = usage.tokens
    if use := usage.ending_at.get(prime):
        is_defined = any(other.following.kind == "=" for other in usage.of_stem(use.name.stem))
        if is_defined or use.name.stem == "y" or "*" in usage.source:
            return False
        is_regression = use.name.stem in INPUTS and tokens[prime + 1].text in COEFFICIENT_VECTORS
        return is_regression or _comes_again(tokens[use.start : prime], tokens[prime + 1 :])
    start = max((k for k in range(prime) if tokens[k].kind in ("(", "[")), default=0)
    difference = tokens[start:prime]
    is_linear = all(token.kind in ("name", "accent", *"_{}-", "number") for token in difference[1:-1])
    is_difference = is_linear and "-" in outermost(difference[1:-1]) and tokens[start - 1].kind != "function"
    return is_difference and _comes_again(difference, tokens[prime + 1 :])


def _comes_again(operand: list[Token], rest: list[Token]) -> bool:
    """Whether it is a factor of the term that `rest` opens with."""
    depth = 0
    for k, token in enumerate(rest):
        if depth == 0 and [part.text for part in rest[k : k + len(operand)]] == [part.text for part in operand]:
            return True
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
        if depth < 0 or (depth == 0 and token.kind in ("+", "-", "/", ",", ";", "\n")):
            break
    return False


def _has_arrays(usage: Usage) -> bool:
    return usage.context.matrices or any(is_bold(use.name) for use in usage.uses.values())


def _has_capitals(usage: Usage) -> bool:
    """In a formula that is not code, where a capital says little."""
    operands = (use for use in usage.uses.values() if use.is_value and use.following.kind != "=")
    return "*" not in usage.source and any(is_capital(use.name) for use in operands)
