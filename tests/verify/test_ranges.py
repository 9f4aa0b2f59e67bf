"""Proofs with computed indices. Each range and each index of a true line is moved by one, and no proof may pass."""

import random
from itertools import product

import pytest

import derive
from derive.core.affine import Affine, as_affine, placed, quotient, span
from derive.core.brackets import follows, is_bracket
from derive.core.tree import COMPARISONS, ONE, Node, index, size_of, symbol
from derive.tensor.backprop import Backward


def slips(line):
    """`line` with one bracket left out, or one index or bound off by one."""
    if is_bracket(line):
        yield ONE
    if line.op == "computed":
        yield from (placed(Affine.of(line) + step, size_of(line)) for step in (-1, 1))
    elif line.op in COMPARISONS and as_affine(line.args[0] - line.args[1]):
        yield from (line.with_args([line.args[0], (Affine.of(line.args[1]) + step).node()]) for step in (-1, 1))
    elif line.op != "diff":
        for place, arg in enumerate(line.args):
            yield from (
                Node(line.op, (*line.args[:place], slip, *line.args[place + 1 :]), line.value) for slip in slips(arg)
            )


def results(source, variable, assume=None):
    backward = Backward(derive.parse(source, assume))
    backward.by(symbol(variable).value)
    target = backward.system.written[symbol(variable)]
    return backward.checker, [*backward.gradients.values(), backward._gradient(target, is_final=True)]


@pytest.mark.parametrize(
    ("source", "variable", "assume"),
    [
        (r"y_i = \sum_{k=0}^{K-1} w_k x_{2i+k-1}; L = \sum_i g_i y_i", "x", "x: n"),
        (r"y_i = \sum_{k=-1}^{1} w_k x_{i+k}; L = \sum_i g_i y_i", "w", "x: n"),
        (r"L = \sum_{i=1}^{n-1} (x_{i+1} - x_i)^2", "x", None),
        (r"h_0 = 0; h_t = a_t h_{t-1} + x_t; L = \sum_{t=1}^T h_t^2", "a", None),
    ],
)
def test_a_line_is_proved_and_no_slip_in_it_passes(source, variable, assume):
    checker, found = results(source, variable, assume)
    wrong = [(lemma.left, slip) for lemma in found for slip in slips(lemma.steps[-1].node)]
    assert all(checker.equal(lemma.left, lemma.steps[-1].node) for lemma in found)
    assert len(wrong) > 5
    assert not any(checker.check(left, slip) for left, slip in wrong)


def test_what_follows_from_the_ranges_holds_at_every_size():
    n, K = symbol("n"), symbol("K")
    last = quotient(Affine.of(n) - K, Affine.of(2))
    i, k = index("i", span(0, last)), index("k", span(0, Affine.of(K) - 1))
    points = [{n: a, K: b, i: c, k: d} for a, b, c, d in product(range(7), repeat=4) if 2 * c + b <= a and d < b]
    rng, claims = random.Random(0), [Affine.of(n) - 1 - 2 * i - k]
    claims += [
        sum((Affine.of(atom) * rng.randint(-2, 2) for atom in (n, K, i, k, ONE)), Affine.of(0)) for _ in range(150)
    ]
    proved = list(filter(follows, claims))
    assert claims[0] in proved
    assert all(claim.value(point) >= 0 for claim in proved for point in points)
    assert not follows(claims[0] - 1)
