"""Unspecified functions of several arguments."""

import pytest
import sympy as sp
from oracles import agree

import derive
from derive.core.calls import slope_of
from derive.core.scope import Scope
from derive.core.tree import derivative, symbol
from derive.verify import sampling
from derive.verify.prover import Prover

x, y, t = sp.symbols("x y t", real=True)
f, g, h = (sp.Function(name, real=True) for name in "fgh")


@pytest.mark.parametrize(
    ("source", "wrt", "book"),
    [
        ("f(x, y)", "y", "∂f(x, y)/∂y"),
        ("f(x, y)", ["x", "y"], "∂²f(x, y)/∂x ∂y"),
        ("f(g(t), h(t))", "t", "(∂f(g(t), h(t))/∂g(t))·g′(t) + (∂f(g(t), h(t))/∂h(t))·h′(t)"),
        ("f(x, x^2)", "x", "∂₁f(x, x²) + 2x·∂₂f(x, x²)"),
        (r"\hat y_i = w x_i; L = \sum_i \ell(\hat y_i, y_i)", "w", "∑ᵢ xᵢ·∂ℓ(ŷᵢ, yᵢ)/∂ŷᵢ"),
    ],
)
def test_the_chain_rule_is_written_as_in_books(source, wrt, book):
    found = derive.diff(source, wrt)
    assert found.data()["result"]["text"] == book and "<math" in found.html()
    assert {step.verdict for step in found.steps} == {"proved"}


@pytest.mark.parametrize("expr", [f(x * y, y), f(y, x) / f(x, y), f(x, x), f(g(x), sp.sin(x), x) ** 2], ids=str)
def test_a_second_derivative_is_right_for_a_particular_function(expr):
    def particular(expr):
        chosen = expr.replace(f, lambda *u: sp.exp(u[0] * u[-1] ** 2) + u[0] ** 3 + u[1])
        return chosen.doit().replace(g, sp.cos).doit()

    assert agree(particular(derive.diff(expr, x, 2).result), particular(expr).diff(x, 2))


def test_the_checkers_tell_one_partial_derivative_from_another():
    call = derive.parse("f(x, y)").subject
    left = derivative(call, symbol("x"))
    assert sampling.compare(left, slope_of(call, 0), Scope()) is True
    assert not Prover().check(left, slope_of(call, 1))
