"""The chain rule for any function. SymPy finds the function's derivative, and we lay it out as a book does."""

from collections.abc import Callable
from functools import lru_cache

import sympy as sp

from derive.core.alphabet import word_for
from derive.core.errors import DeriveError
from derive.core.functions import Op, as_cases, op_of
from derive.core.symbolic import has_fractional_degree, is_small, to_sympy
from derive.core.tree import Node, add, factors, mul, rational, symbol
from derive.read.symbolic import read_back
from derive.rules.rule import D, Rule
from derive.write.blocks import Phrase


def chain_rule(call: Node, varies: Callable[[Node], bool]) -> Rule:
    """The rule for `call`. A small number among its arguments stays, as SymPy knows more of I₀ than of Iₙ."""
    slots = [arg if is_small(rational(arg)) else symbol("u", k) for k, arg in enumerate(call.args)]
    if (op := op_of(call)) and has_fractional_degree(op, rational(call.args[0])):
        slots[0] = symbol("u", 0)
    return _rule(call.with_args(slots), tuple(slot for slot, arg in zip(slots, call.args) if varies(arg)))


@lru_cache(maxsize=1024)
def _rule(call: Node, inner: tuple[Node, ...]) -> Rule:
    op = op_of(call)
    assert op
    right = add(*(_as_in_books(_slope(op, call, u), call) * D(u) for u in inner))
    if op.title:
        return Rule(f"derivative of {op.title}", D(call), right, inner=inner)
    word = op.written if op.written.isalpha() and op.written.isascii() else op.name
    called = Phrase("{}", symbol(word_for(op.written))) if op.meaning else word
    return Rule("derivative of {}", D(call), right, inner=inner, terms=(called,))


def _slope(op: Op, call: Node, u: Node) -> Node:
    if op.slope and u == call.args[-1]:
        return op.slope(*call.args)
    place = f" by its argument number {call.args.index(u) + 1}" if call.args[1:] else ""
    unknown = f"SymPy knows no derivative of {op.name}{place}"
    try:
        found = _as_gegenbauer(to_sympy(call if op.sympy else as_cases(call))).diff(to_sympy(u))
    except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
        raise DeriveError(f"{unknown}: {error}") from error
    if found.has(sp.Derivative):
        is_own = isinstance(op.sympy, type) and not op.sympy.__module__.startswith("sympy.")
        raise DeriveError(f"{unknown}; give its class an fdiff method" if is_own else unknown)
    try:
        return read_back(_one_root(found), call)
    except DeriveError as error:
        raise DeriveError(f"{unknown} in real functions: {error.message}") from None


def _as_gegenbauer(call: sp.Expr) -> sp.Expr:
    """SymPy's derivatives of Pₙ and Uₙ are 0/0 at ±1. That of Cₙ, of which they are cases, is not."""
    weight = {sp.legendre: sp.S.Half, sp.chebyshevu: sp.S.One}.get(type(call))
    return sp.gegenbauer(call.args[0], weight, call.args[1], evaluate=False) if weight else call


def _one_root(slope: sp.Expr) -> sp.Expr:
    """√(u - 1) √(u + 1) is √(u² - 1) wherever it is real."""
    roots = [part for part in sp.Mul.make_args(slope) if part.is_Pow and part.exp == -sp.S.Half]
    if len(roots) < 2:
        return slope
    return slope / sp.Mul(*roots) / sp.sqrt(sp.expand(sp.Mul(*(root.base for root in roots))))


def _as_in_books(node: Node, call: Node) -> Node:
    """1 + u² for u² + 1, sec u tan u for tan u sec u, and a constant in front rather than below."""
    node = node if node == call else node.map(lambda arg: _as_in_books(arg, call))
    match node:
        case Node("add", args) if all(term.op == "neg" for term in args):
            return -_as_in_books(add(*(term.args[0] for term in args)), call)
        case Node("add", args) if node.find("pow"):
            return add(*sorted(args, key=lambda term: term.op != "number"))
        case Node("mul", args):
            return mul(*sorted(args, key=lambda factor: (factor.op != "number", factor != call)))
        case Node("div", (top, bottom)) if top.find("name") and not bottom.find("name"):
            constants = [factor for factor in factors(top) if not factor.find("name")]
            return mul(mul(*constants) / bottom, *(factor for factor in factors(top) if factor not in constants))
    return node
