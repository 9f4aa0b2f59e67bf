"""False lines in index notation are planted, and the checker must refuse each."""

import pytest

import derive
from derive.core.tree import COMPARISONS, apply, derivative
from derive.tensor.checker import Checker
from derive.tensor.indexing import indexed
from derive.tensor.system import System


def checked(text, assume=None):
    """A checker, and the body of the last definition."""
    whole = indexed(derive.parse(text, assume))
    return Checker(System(whole)), list(whole.scope.definitions.values())[-1]


@pytest.mark.parametrize("relation", COMPARISONS)
@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_the_relation_counts(relation, shift):
    checker, body = checked(r"y_i = \sum_j W_{i,j} x_j")
    assert bool(checker.check(body + shift, body, relation)) == (shift in COMPARISONS[relation])


@pytest.mark.parametrize("relation", ["<=", ">=", "=="])
def test_a_relation_must_hold_at_every_entry(relation):
    checker, body = checked(r"y_i = \sum_j W_{i,j} x_j")
    assert checker.check(body, 2 * body, relation) is None


def test_axes_have_unequal_sizes():
    checker, _ = checked(r"L = \sum_{i=1}^m \sum_{j=1}^n W_{i,j}")
    rows, columns = checker.system.sizes
    assert checker.check(rows * columns, columns * rows)
    assert checker.check(rows * columns, rows * rows) is None


@pytest.mark.parametrize(
    ("text", "assume", "positive"),
    [
        (r"y = \sum_i e^{x_i}", None, True),
        (r"u_i = e^{x_i}; y_i = u_i / \sum_k u_k", None, True),
        (r"y = 1 + \frac{1}{n} \sum_{i=1}^n x_i^2", None, True),
        (r"y = \sum_i x_i", "x_i > 0", True),
        (r"y = \sum_i x_i", "x_i >= 0", False),
        (r"y = \sum_i x_i^2", None, False),
        (r"y = 1000 + \sum_i x_i", None, False),  # no sample comes near
        (r"y_i = (x_i - 50)^2 - 1 + \sum_k x_k^2 / 10^6", None, False),
    ],
)
def test_positive_means_proved(text, assume, positive):
    checker, body = checked(text, assume)
    assert checker.positive(body) == positive


def test_a_function_without_a_definition_is_checked_by_its_values():
    checker, body = checked(r"y_i = loggamma(x_i)", "x_i > 0")
    (x,) = body.args
    assert checker.check(derivative(body, x), apply("digamma", x))
    assert checker.check(derivative(body, x), apply("log", x)) is None
