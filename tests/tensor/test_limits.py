"""Large formulas in tensors get an answer or a refusal, after a counted amount of work."""

import pytest

import derive
import numeric
from derive.core.effort import allowance


def nested(template, depth, core="x"):
    for _ in range(depth):
        core = template.format(core)
    return core


@pytest.mark.parametrize("template", ["({} + c)^2", "norm(c {} + c)"])
def test_nesting_is_restated_in_proportion_to_its_depth(template):
    with allowance(5_000) as allowed:
        derive.parse(nested(template, 14, "c^T c"), "c: n")
    assert not allowed.spent


def test_a_deep_network_is_not_multiplied_out_for_its_matrix_form():
    assert derive.diff(f"sum({nested('tanh(W {})', 12)})", "x", assume="W: n x n, x: n").matrix


def test_too_many_indices_at_once_are_refused():
    letters = "ijklmnpqrsuvab"
    with pytest.raises(derive.DeriveError, match="too many indices"):
        derive.diff(rf"\sum_{{{','.join(letters)}}} " + " ".join(f"x_{k}" for k in letters))


def test_a_derivation_that_is_too_long_is_refused():
    with pytest.raises(derive.DeriveError, match="too long to work out"):
        derive.diff(" ".join(rf"(\sum_i (x_i + {k})^2)" for k in range(50)))


def test_a_long_product_of_differences_is_not_multiplied_out():
    term = " ".join(f"(X_{{i,k}} - Y_{{j,k}} + {k})^4" for k in range(5))
    assert numeric.lambdify("X Y", rf"D_{{i,j}} = \sum_k {term}")([[2]], [[1]]) == 120**4
