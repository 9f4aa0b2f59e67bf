"""The door to SymPy's calculus. Its work is counted, and what it finds is a guess until the checker has seen it."""

from collections.abc import Callable
from contextlib import suppress

import sympy as sp
from mpmath import mp
from sympy.polys.polyerrors import BasePolynomialError

from derive.core.effort import allowance, metered
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.symbolic import to_sympy
from derive.core.tree import Node, add, free_names, symbol
from derive.read.symbolic import read_back
from derive.verify.prover import Prover

EFFORT, CALL = 100_000, 0.15  # of one question, and of each call within SymPy
_GIVES_UP = (
    *(ArithmeticError, AttributeError, NotImplementedError, RecursionError, TypeError, ValueError),
    *(BasePolynomialError, DeriveError, sp.PoleError),
)


def limit(body: Node, x: Node, point: Node, side: str, scope: Scope | None = None) -> Node | None:
    """`side` is "+", "-" or "+-"."""
    return _ask(lambda *parts: sp.limit(*parts, side), [body, x, point], scope)


def integral(body: Node, x: Node, *ends: Node, scope: Scope | None = None) -> Node | None:
    """An antiderivative, if there are no ends."""
    return _ask(lambda f, *limits: sp.integrate(f, limits, conds="none"), [body, x, *ends], scope)


def total(body: Node, k: Node, first: Node, last: Node, scope: Scope | None = None) -> Node | None:
    return _ask(lambda term, *limits: _general(sp.summation(term, limits)), [body, k, first, last], scope, whole=k)


def roots(gap: Node, x: Node, scope: Scope | None = None) -> list[Node]:
    """Some values of `x` at which `gap` is 0, and perhaps not all."""

    def real_roots(expression: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
        found = sp.solve(expression, unknown, simplify=False)
        return sp.Tuple(*(root for root in found if not root.has(sp.I, sp.RootOf, sp.Piecewise)))

    found = _ask(real_roots, [gap, x], scope)
    return list(found.args) if found else []


def partial_fractions(body: Node, x: Node) -> Node | None:
    return _ask(sp.apart, [body, x])


def _general(found: sp.Expr) -> sp.Expr:
    """Without the cases for special values, such as r = 1."""

    def widest(*rows: sp.Tuple) -> sp.Expr:
        return next(value for value, test in rows if not isinstance(test, sp.Eq))

    return found.replace(sp.Piecewise, widest)


def _ask(
    find: Callable[..., sp.Expr], parts: list[Node], scope: Scope | None = None, whole: Node | None = None
) -> Node | None:
    """None where SymPy gives up, takes too long, or leaves the real functions that we know."""
    prover = Prover(scope)
    names = {name: symbol("s", k) for k, name in enumerate(free_names(add(*parts)))}
    symbols = {}
    for name, plain in names.items():
        facts = {"positive": bool(prover.scope.conditions) and prover.positive(name), "integer": name == whole}
        symbols[plain] = sp.Symbol(str(plain.value), real=True, **{fact: True for fact in facts if facts[fact]})
    # An exit in the middle of mpmath's work could leave its global precision changed.
    with mp.workprec(mp.prec), suppress(*_GIVES_UP), allowance(EFFORT):
        with metered(CALL):
            found = find(*(to_sympy(part.replace(names), symbols=symbols).doit() for part in parts))
        if found in (sp.oo, -sp.oo):
            return Node("infinity") if found > 0 else -Node("infinity")
        if not found.has(sp.Integral, sp.Sum, sp.Limit, sp.oo, -sp.oo):
            values = [read_back(part, add(*symbols)) for part in (found if isinstance(found, sp.Tuple) else [found])]
            whole = Node("tuple", tuple(values)) if isinstance(found, sp.Tuple) else values[0]
            return whole.replace({plain: name for name, plain in names.items()})
    return None
