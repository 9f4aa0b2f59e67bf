"""A function that is smooth gets its true slope at a breakpoint, in `.result` as in `.answer`."""

import pytest
import sympy as sp

import derive

x, a, b = sp.symbols("x a b", real=True)


@pytest.mark.parametrize(
    ("source", "at", "slope"),
    [
        ("relu(x + log(x) - 1) - relu(1 - x - log(x))", {x: 1}, 2),
        ("relu(sin x) - relu(-sin x)", {x: sp.pi}, -1),
        ("a relu(x e^x - e) - b relu(e - x e^x)", {x: 1, a: 3, b: 3}, 6 * sp.E),
        ("a relu(x) - b relu(-x)", {x: 0, a: 3, b: 3}, 3),
        ("a|x| + b(relu(x) - relu(-x)) + a x sign(-x)", {x: 0, a: 2, b: 5}, 5),
        ("LambertW(3x)", {x: 0}, 3),
        ("sinc(x - 1) + x", {x: 1}, 1),
    ],
)
def test_the_slope_at_a_breakpoint(source, at, slope):
    found = derive.diff(source, "x")
    assert found.result.subs(at) == found.answer.expr.subs(at) == slope


def test_a_kink_with_no_formula_takes_the_least_slope():
    answer = derive.diff("max(2(x + log(x) - 1), x + log(x) - 1) + max(1 - x - log(x), 3(x + log(x) - 1))").answer
    assert answer.expr.subs(x, 1) == 0
