import itertools
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy import stats

import derive


def random_distribution(rng, outcomes):
    weights = [rng.randint(1, 30) for _ in range(outcomes)]
    return [Fraction(weight, sum(weights)) for weight in weights]


@pytest.mark.parametrize(
    "given",
    [
        ["1/2", "1/4", "1/4"],
        "50% 25% 25%",
        "(0.5, 0.25, 0.25)",
        [0.5, 0.25, 0.25, 0],
        {"a": "1/2", "b": 0.25, "c": sp.S(1) / 4},
    ],
)
def test_entropy_is_exact_however_the_distribution_is_given(given):
    found = derive.entropy(given)
    assert found.result == sp.Rational(3, 2)
    assert "1.5 bits" in found.text()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("unit", "base"), [("bits", 2), ("nats", None)])
def test_every_line_agrees_with_scipy(seed, unit, base):
    rng = random.Random(seed)
    p, q = [*random_distribution(rng, 3), Fraction(0)], random_distribution(rng, 4)
    own, apart = (stats.entropy(*([*map(float, side)] for side in sides), base=base) for sides in ([p], [p, q]))
    for found, true in (
        (derive.entropy(p, unit), own),
        (derive.kl_divergence(p, q, unit), apart),
        (derive.cross_entropy(p, q, unit), own + apart),
    ):
        assert [float(step.expr) for step in found.steps] == pytest.approx([true] * len(found.steps))
        assert {step.verdict for step in found.steps} == {"proved"}
        assert unit in found.text()


def test_a_prediction_that_rules_out_what_happens_costs_infinitely_much():
    assert derive.cross_entropy([0.5, 0.5], [1, 0]).result == derive.kl_divergence([0.5, 0.5], [1, 0]).result == sp.oo


def test_outcomes_are_matched_by_name():
    assert derive.kl_divergence("rain=1/4 sun=3/4", "sun=3/4 rain=1/4").result == 0


@pytest.mark.parametrize(
    ("actual", "predicted"),
    [
        (pd.Series({"a": 0.25, "b": 0.75}), pd.Series({"b": 0.75, "a": 0.25})),
        (pd.Series(list("abbb")).value_counts(normalize=True), {"a": "1/4", "b": "3/4"}),
        (pd.Series([0, 1, 1, 1]).value_counts(normalize=True), pd.Series([0.25, 0.75])),
        (pd.Series([0, 1, 1, 1]).value_counts(normalize=True), [0.25, 0.75]),
        ("[UNK]=1/4 a=3/4", {"a": 0.75, "[UNK]": 0.25}),
    ],
)
def test_labels_count_wherever_they_come_from(actual, predicted):
    assert derive.kl_divergence(actual, predicted).result == 0
    assert derive.cross_entropy(predicted, actual).result == derive.entropy("1/4 3/4").result


def test_outcomes_that_do_not_match_are_refused():
    with pytest.raises(derive.DeriveError, match="the outcome 1 is in only one"):
        derive.kl_divergence({1: 0.5, 2: 0.5}, pd.Series({2: 0.1, 3: 0.9}))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["3/2", "-1/2"], "negative"),
        (["0.33"] * 3, "sum to 0.99, not 1"),
        ([1, 1], "sum to 2"),
        ([], "from 1 to"),
        (["x", "1"], "sum to x . 1"),
        (["often", "1"], "is a number"),
        ([float("nan"), 1], "is a number"),
        (["a=1/2", "a=1/2"], "twice"),
        (np.ma.masked_array([0.5, 0.5], [False, True]), "masked"),
        (pd.DataFrame([[0.5, 0.5]]), "one list"),
        ({0.25, 0.75}, "one list"),
    ],
)
def test_what_is_no_distribution_is_refused(given, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.entropy(given)


def test_the_huffman_code_of_a_half_and_two_quarters():
    code = derive.huffman(["1/2", "1/4", "1/4"])
    assert (list(code.codes.values()), code.result) == (["0", "10", "11"], sp.Rational(3, 2))
    assert "equals the entropy" in code.text()


@pytest.mark.parametrize("seed", range(8))
def test_no_prefix_code_is_shorter_than_huffmans(seed):
    p = random_distribution(random.Random(seed), 5)
    code = derive.huffman(p)
    assert not any(a.startswith(b) for a, b in itertools.permutations(code.codes.values(), 2))
    allowed = (lengths for lengths in itertools.product(range(1, 5), repeat=5) if sum(2**-k for k in lengths) <= 1)
    best = min(sum(chance * length for chance, length in zip(p, lengths)) for lengths in allowed)
    assert code.result == best == sum(chance * len(word) for chance, word in zip(p, code.codes.values()))
