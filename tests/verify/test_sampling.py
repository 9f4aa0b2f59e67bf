"""False claims about sums are planted, and the sampler must find each."""

import pytest

import derive
from derive.core.scope import Scope
from derive.core.tree import Node, apply, as_node, symbol
from derive.verify import sampling
from derive.verify.prover import Prover

i, j, m, n, x = map(symbol, "ijmnx")
x_i, x_j = symbol("x", i), symbol("x", j)


def total(body, index, *bounds):
    return Node("sum", (as_node(body), index, *map(as_node, bounds)))


@pytest.mark.parametrize(
    ("left", "right", "wrong"),
    [
        (total(i, i, 1, n), n * (n + 1) / 2, n * (n - 1)),  # equal at n = 3
        (total(i, i, 1, n), n * (n + 1) / 2, 6),
        (total(1, i, 0, n), n + 1, n),
        (total(x**i, i, 0, n - 1), (1 - x**n) / (1 - x), total(x**i, i, 1, n)),
        (total(x_i, i, 2, n), total(x_i, i, 1, n) - symbol("x", 1), total(x_i, i, 1, n)),
        (total(x_i, i, 1, n), total(x_j, j, 1, n), total(x_i, i, 1, m)),
        (total(total(1, j, 1, m), i, 1, n), m * n, n**2),
        (total(total(1, j, i + 1, n), i, 1, n), n * (n - 1) / 2, n**2),
        (total(1, i, 1, 2 * n), 2 * n, total(1, i, 1, n)),
        (total(x, i), x * total(1, j), 3 * x),
    ],
)
def test_a_sum_keeps_its_bounds_and_has_several_sizes(left, right, wrong):
    assert sampling.compare(left, right, Scope()) is True
    assert isinstance(sampling.compare(left, as_node(wrong), Scope()), sampling.Counterexample)
    assert Prover().check(left, as_node(wrong)) is None


def test_sizes_meet_the_assumptions():
    assert sampling.compare(total(1, i, 9, n), n - 8, Scope().assuming(apply(">", n, 10))) is True
    assert sampling.compare(total(i, i, 1, n), as_node(10), Scope({n: as_node(4)})) is True


@pytest.mark.parametrize("relation", ["<", ">", "!="])
def test_equal_sides_fail_a_strict_relation(relation):
    left, right = (derive.parse(text).subject for text in ("tanh(x)", "2 sigmoid(2x) - 1"))
    assert isinstance(sampling.compare(left, right, Scope(), relation), sampling.Counterexample)


@pytest.mark.parametrize(
    ("left", "right", "wrong"),
    [
        (Node("prod", (x, i, as_node(1), n)), x**n, x**3),
        (Node("greatest", (-x_i, i)), -Node("least", (x_i, i)), -Node("greatest", (x_i, i))),
        (total(apply("min", i, n), i, 1, n), n * (n + 1) / 2, total(apply("min", i, 7), i, 1, n)),
    ],
)
def test_other_binders_and_late_changes_are_sampled(left, right, wrong):
    assert sampling.compare(left, right, Scope()) is True
    assert isinstance(sampling.compare(left, wrong, Scope()), sampling.Counterexample)


def test_an_equation_that_is_assumed_need_not_be_linear():
    scope = Scope().assuming(apply("==", x**3 + x, m))
    assert sampling.compare(x**4, x * m - x**2, scope) is True
    assert isinstance(sampling.compare(x**4, x * m, scope), sampling.Counterexample)


def test_an_inequality_is_tried_where_it_is_tightest():
    assert sampling.compare((x - 7) ** 2, as_node(0), Scope(), ">=") is True
    assert isinstance(sampling.compare((x - 7) ** 2, 1 / as_node(10**6), Scope(), ">="), sampling.Counterexample)
