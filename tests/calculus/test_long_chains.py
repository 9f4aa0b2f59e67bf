"""Hundreds of definitions, against forward-mode differentiation in floats."""

import math
import pickle

import pytest

import derive
from derive.core.scope import Scope
from derive.core.tree import ZERO, derivative, symbol
from derive.core.values import Point, ball, precision
from derive.verify.prover import Prover

# Each gives the next (value, slope) from the last two, at x
LAYERS = {
    "a{0} + sin(a{0})/50": lambda x, a, da, b, db: (a + math.sin(a) / 50, da + math.cos(a) * da / 50),
    "a{0} + x tanh(a{1})/50": lambda x, a, da, b, db: (
        a + x * math.tanh(b) / 50,
        da + (math.tanh(b) + x * db / math.cosh(b) ** 2) / 50,
    ),
    "relu(1.01 a{0} + 1)": lambda x, a, da, b, db: (1.01 * a + 1, 1.01 * da),
}


def chain(layer, count):
    return "a0 = x; " + "; ".join(f"a{k + 1} = {layer.format(k, max(k - 1, 0))}" for k in range(count))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_long_chain_has_the_right_slope(layer):
    now = before = (0.5, 1.0)
    for _ in range(100):
        now, before = LAYERS[layer](0.5, *now, *before), now
    found = derive.diff(chain(layer, 100), "x", at="x = 0.5")
    answer = pickle.loads(pickle.dumps(found)).answer
    with precision(1024):
        assert float(Point({symbol("x"): ball(0.5)}, answer.scope)(answer.subject)) == pytest.approx(now[1])
    assert float(found.notes[-1].lines[-1].node.value) == pytest.approx(now[1], rel=1e-3)
    assert "sampled" not in str(found)


def test_a_result_that_doubles_with_each_definition_points_to_the_answer():
    found = derive.diff(chain("a{0} + tanh(a{0})", 32), "x")
    with pytest.raises(derive.DeriveError, match=r"\.answer"):
        _ = found.result
    assert len(str(found.answer)) < 5_000


def test_a_far_definition_still_varies():
    scope, x = derive.parse(chain("a{0} + sin(a{0})", 40)).scope, symbol("x")
    last, before = symbol("a", 40), symbol("a", 39)
    assert len(scope.near(last, [x]).definitions) < 10
    prover = Prover(scope, moving=(x,))
    assert prover.equal(derivative(last, x), derivative(last, before) * derivative(before, x))
    assert not prover.equal(derivative(last, x), ZERO)
    assert not prover.equal(derivative(last, x), derivative(last, before))


def test_a_sampled_lemma_proves_nothing():
    found = derive.diff("u = airyai(x); y = u^2", "x")
    assert {step.verdict for step in found.steps if step.rule == "from above"} == {"sampled"}


def test_names_come_after_those_that_they_use():
    definitions = {symbol("a", k + 1): symbol("a", k) + 1 for k in range(2_000)}
    assert Scope(definitions).names(symbol("a", 2_000)) == [symbol("a", k) for k in range(2_001)]
