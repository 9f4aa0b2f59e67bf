"""Substitution under a binder, held against SymPy's values."""

import pytest
import sympy as sp

from derive.core.symbolic import to_sympy
from derive.core.tree import Binder, apply, free_indices, free_names, number, reindex, symbol

i, j, k, n = map(symbol, "ijkn")


def test_what_is_put_in_is_not_captured():
    moved = reindex(apply("sum", i * j**2, i, 1, 3), {j: i + 1})
    assert free_names(moved) == [i]
    assert to_sympy(moved).subs(to_sympy(i), 4) == sum(each * 5**2 for each in (1, 2, 3))


def test_only_the_body_sees_the_variable():
    moved = reindex(apply("sum", i, i, 1, i), {i: number(4)})
    assert to_sympy(moved) == sp.Integer(10)


@pytest.mark.parametrize("op", ["sum", "prod", "greatest", "least"])
def test_renaming_reaches_the_scripts_and_keeps_the_domain(op):
    binder = Binder.of(apply(op, symbol("a", i, j), i, 1, n))
    assert binder.renamed(k).node() == apply(op, symbol("a", k, j), k, 1, n)
    assert free_indices(binder.node()) == [j]
    assert binder.at(number(2)) == symbol("a", 2, j)


def test_a_caller_may_choose_the_letters():
    nested = apply("sum", apply("sum", symbol("a", i, j), j), i)
    renamed = reindex(nested, {}, lambda variable, moves: n if k in moves.values() else k)
    assert renamed == apply("sum", apply("sum", symbol("a", k, n), n), k)
