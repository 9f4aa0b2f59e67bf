"""Seeded random formulas, held against mpmath. DERIVE_TRIALS sets how many."""

import os
import random

import mpmath as mp
import pytest
from oracles import needs_tex, random_formula, typeset

import derive
from derive.core.scope import Scope
from derive.core.tree import symbol
from derive.core.values import Point, ball, precision
from derive.verify.prover import Prover
from derive.write.blocks import Chain

TRIALS = int(os.environ.get("DERIVE_TRIALS", 60))
POINTS = [(-1.37, 0.61), (0.23, -1.9), (1.81, 1.3)]


def value(node, x, a):
    with precision(256):
        return mp.mpf(Point({symbol("x"): ball(x), symbol("a"): ball(a)})(node).mid().str(40, radius=False))


def written_out(found, step):
    """The line as it is shown, with each name put as its "where" explains it."""
    named = {note.left: note.lines[0].node for note in found.notes if isinstance(note, Chain)}
    return Scope(named).inline(step.node)


def derivation(seed):
    text, function = random_formula(random.Random(seed))
    return derive.diff(f"({text}) + 0*x*a", "x"), function


@pytest.mark.parametrize("seed", range(TRIALS))
def test_every_line_agrees_with_mpmath(seed):
    found, function = derivation(seed)
    with mp.workdps(60):
        for x, a in POINTS:
            slope = mp.diff(lambda t, a=a: function(t, mp.mpf(a)), mp.mpf(x))
            for step in found.steps:
                assert mp.almosteq(value(written_out(found, step), x, a), slope, 1e-20, 1e-20), (found, step)


@pytest.mark.parametrize("seed", range(TRIALS))
def test_printed_lines_read_back_to_the_same_meaning(seed):
    found, _ = derivation(seed)
    for step in found.steps:
        line = written_out(found, step)
        for text in found.formula.spelled(line).values():
            again = derive.parse(text).subject
            assert mp.almosteq(value(again, *POINTS[0]), value(line, *POINTS[0]), 1e-12, 1e-12), text


@pytest.mark.parametrize("seed", range(TRIALS // 2))
def test_a_planted_error_is_never_accepted(seed):
    found, _ = derivation(seed)
    true = written_out(found, found.steps[-1])
    parts = [part for part in true.walk() if part.op in ("name", "number", "mul", "add")]
    planted = true.replace({(part := random.Random(seed).choice(parts)): part + 1})
    if any(abs(value(planted, *point) - value(true, *point)) > 1e-9 for point in POINTS):
        assert Prover(moving=(symbol("x"),)).check(found.left, planted) is None


@needs_tex
def test_long_lines_fit_the_page(tmp_path):
    formulas = (random_formula(random.Random(seed), depth=4)[0] for seed in range(TRIALS // 2))
    assert typeset("\n\n".join(derive.diff(f"{text} + a*x", "x").latex() for text in formulas), tmp_path) == []


PIECES = r"""x y z 2 0 1 0.5 1e3 + - * / ^ _ ( ) [ ] { } | , ; = < ' & \\ e pi d log exp max relu sigmoid if else in
    \frac \sqrt \sum_{i=1}^3 \sum_i x_i \hat \left( \right) \partial \over \text{if} \begin{cases} \end{cases} f(
    w^{(1)} σ ² √ diff( ^T \| tr( softmax( == . : dx""".split()


@pytest.mark.parametrize("seed", range(TRIALS // 10))
def test_any_text_gives_a_result_or_a_derive_error(seed):
    rng, results = random.Random(seed), 0
    for _ in range(500):
        text = rng.choice(["", " "]).join(rng.choices(PIECES, k=rng.randint(1, 7)))
        try:
            found = derive.diff(text, "x", assume=rng.choice([None, None, "x: n, y: n", "x > 0"]))
        except derive.DeriveError:
            continue
        assert found.latex() and found.html() and found.json() and found.result is not None, text
        results += 1
    assert results
