"""Steps between equations and between inequalities: true ones pass, and planted errors do not."""

import json

import pytest

import derive
from derive.calculus.relations import on_both_sides
from derive.calculus.work import Work
from derive.core.tree import IMPLIED, IMPLIES, Node, apply, symbol
from derive.rules import equations as rules
from derive.tensor.indexing import indexed
from derive.vector.problem import ArrayChecker, Problem
from derive.verify.relations import SIDE, RelationChecker, invertible, nonzero


def relation(text):
    if " or " in text:
        return Node("or", tuple(map(relation, text.split(" or "))))
    sign = next(sign for sign in ("<=", ">=", "==", "<", ">") if sign in text)
    return Node(sign, tuple(derive.parse(side).subject for side in text.split(sign)))


def worked(before, rule, operand, after, assume=None, given=(), **changes):
    work = Work(derive.parse("a + b + x", assume), relation(before))
    move = on_both_sides(rule, relation(after), derive.parse(operand).subject, given)
    return work.finish() if work.attempt([move._replace(**changes)]) else None


@pytest.mark.parametrize(
    "step",
    [
        ("a x + b == 0", rules.SUBTRACT, "b", "a x == -b"),
        ("a x == b", rules.DIVIDE, "a", "x == b/a", "a > 0"),
        ("a x == b", rules.DIVIDE, "a", "b/a == x", None, (nonzero(symbol("a")),)),
        ("a x < b", rules.DIVIDE, "a", "x > b/a", "a < 0"),
        ("e^x == a", rules.TAKE_LOGS, "1", "x == log(a)", "a > 0"),
        ("log(x) <= a", rules.EXPONENTIATE, "1", "x <= e^a", "x > 0"),
        ("a < b", rules.RECIPROCALS, "1", "1/a > 1/b", "a, b > 0"),
        ("x == a", rules.SQUARE, "1", "x^2 == a^2", "a, x > 0"),
        ("x^2 == 4", rules.REARRANGE, "1", "x == 2 or x == -2"),
    ],
)
def test_a_true_step_is_proved(step):
    assert worked(*step).steps[-1].verdict == "proved"


@pytest.mark.parametrize(
    "step",
    [
        ("a x + b == 0", rules.SUBTRACT, "b", "a x == b"),
        ("a x == b", rules.DIVIDE, "a", "x == b/a"),
        ("x^2 == x", rules.DIVIDE, "x", "x == 1"),
        ("x == b", rules.MULTIPLY, "a", "a x == a b"),
        ("a x < b", rules.DIVIDE, "a", "x < b/a", "a < 0"),
        ("a x < b", rules.DIVIDE, "a", "x < b/a", None, (nonzero(symbol("a")),)),
        ("x <= b", rules.REARRANGE, "1", "x < b"),
        ("x < b", rules.REARRANGE, "1", "x <= b"),
        ("x == a", rules.TAKE_LOGS, "1", "log(x) == log(a)"),
        ("a < b", rules.RECIPROCALS, "1", "1/a > 1/b", "a < 0, b > 0"),
        ("x == a", rules.SQUARE, "1", "x^2 == a^2"),
        ("x^2 == 4", rules.TAKE_ROOTS, "1", "x == 2"),
        ("x^2 == 4", rules.REARRANGE, "1", "x == 2 or x == -3"),
    ],
)
def test_a_planted_error_is_caught(step):
    assert worked(*step) is None


def test_what_cannot_be_undone_is_only_an_implication():
    assert "⇒ x² = a²" in worked("x == a", rules.SQUARE, "1", "x^2 == a^2", relation=IMPLIES).text()
    assert worked("x < b", rules.REARRANGE, "1", "x <= b", relation=IMPLIES)
    assert not worked("x < a", rules.SQUARE, "1", "x^2 < a^2", relation=IMPLIES)


def test_a_root_is_checked_by_putting_it_in():
    assert worked("x^2 == 4", rules.REARRANGE, "1", "x == 2", relation=IMPLIED)
    assert not worked("x^2 == 4", rules.REARRANGE, "1", "x == 2 or x == 3", relation=IMPLIED)


def test_a_power_is_zero_where_its_base_is():
    assert worked("(x - 1)^2 == 0", rules.REARRANGE, "1", "x == 1")
    assert not worked("x^2 (x - 1) == 0", rules.REARRANGE, "1", "x == 1")


def test_an_equation_that_is_given_is_put_in():
    given = (relation("a == 2 b"),)
    assert worked("x == a + b", rules.REARRANGE, "1", "x == 3 b", given=given)
    assert not worked("x == a + b", rules.REARRANGE, "1", "x == 4 b", given=given)


def test_a_matrix_is_undone_only_if_it_is_invertible_and_from_its_own_side():
    checker = ArrayChecker(Problem(indexed(derive.parse("L = tr(A X + B)", "A, X, B: n x n"))))
    A, X, B = map(symbol, "AXB")
    before, inverse = apply("==", A @ X, B), apply("inv", A)

    def check(value, *given):
        return RelationChecker(checker, given).check(before, apply("==", X, value), operation=inverse @ SIDE)

    assert check(inverse @ B, invertible(A)) == "proved"
    assert not check(inverse @ B)
    assert not check(B @ inverse, invertible(A))


def test_each_format_shows_the_link_the_reason_and_the_condition():
    found = worked("a x == b", rules.DIVIDE, "a", "x == b/a", given=(nonzero(symbol("a")),))
    first, second = found.text().splitlines()[:2]
    assert first.index("=") == second.index("=")
    assert second.startswith("⇔") and "divide by a, if a ≠ 0" in second
    for page in found.latex(), found.markdown():
        assert r"&\Leftrightarrow\quad & x &= \frac{b}{a}" in page
    assert "⇔" in found.html()
    (step,) = json.loads(found.json())["steps"]
    assert (step["relation"], step["given"][0]["latex"]) == ("⇔", r"a \ne 0")
