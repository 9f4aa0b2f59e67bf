"""Naming a part that repeats."""

import derive
from derive.calculus.parts import with_parts_named
from derive.calculus.scalar import differentiate
from derive.core.tree import symbol


def test_a_part_that_repeats_is_named_once_and_keeps_its_meaning():
    plain = differentiate(derive.parse("sigmoid(a x^2 + b x + c)"), [symbol("x")])
    named = with_parts_named(plain)
    assert named.data()["result"]["text"] == "p(1 − p)(2a·x + b)"
    assert named.data()["notes"] == ["where", "p = σ(a·x² + b·x + c)"]
    assert [step.expr for step in named.steps] == [step.expr for step in plain.steps]


def test_a_name_has_the_free_indices_of_its_part_and_a_letter_that_is_free():
    found = derive.diff(r"\sum_n p_n \sigma(\sum_i w_i x_{ni} + b)", "b")
    assert "qₙ = σ(∑ᵢ wᵢ·xₙᵢ + b)" in found.text() and "qₙ(1 − qₙ)" in found.data()["result"]["text"]


def test_a_short_part_is_left_as_it_is():
    assert "where" not in derive.diff("sigmoid(w x + b)", "x").text()
