import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

import derive
from derive.core.effort import allowance, metered, spend

TOO_MUCH = {
    "9^9^9^9": "too large",
    "1e99999 x": "digits",
    r"\sum_{i=1}^{1000000000} x^i": "up to 1,000 terms",
    r"\sum_{i=1}^{900} \sum_{j=1}^{900} x": "up to 1,000 terms",
    "(" * 9_000 + "x" + ")" * 9_000: "nested more than",
    "x" + "/x" * 5_000: "nested too deeply",
    "x + " * 10_000 + "x": "longer than",
    "x" + "'" * 1_000: "at most 20",
    "f_0(x) = x x; " + "; ".join(f"f_{k + 1}(x) = f_{k}(f_{k}(x + 1))" for k in range(30)): "more than 20,000",
}


@pytest.mark.parametrize("source", TOO_MUCH, ids=lambda source: source[:20])
def test_too_much_is_refused_from_any_thread(source):
    with ThreadPoolExecutor(1) as pool, pytest.raises(derive.DeriveError, match=TOO_MUCH[source]):
        pool.submit(derive.diff, source).result()


def test_a_derivation_ends_when_its_effort_is_spent():
    with pytest.raises(derive.DeriveError, match="too long"):
        derive.diff("tan(x^x)^sin(x)/log(x + e^x)", order=8)


def test_a_long_sum_is_proved_term_by_term():
    found = derive.diff(r"\sum_{i=1}^{40} \log(1 + e^{-w x_i})", "w")
    assert {step.verdict for step in found.steps} == {"proved"}


def test_an_allowance_ends_only_its_own_block():
    reached = []
    with allowance(10) as outer:
        with allowance(3) as inner:
            spend(5)
            reached.append("inner")
        reached.append("between")
        spend(6)
        reached.append("outer")
    assert (reached, inner.spent, outer.spent) == (["between"], True, True)


def test_an_allowance_ends_the_work_of_another_library():
    with allowance(100) as effort, metered(0.1):
        while True:
            Fraction(1, 3)
    assert effort.spent
    assert sys.getprofile() is None


def test_nested_exponentials_are_not_set_twice_at_each_level():
    assert derive.parse("exp(2 + " * 18 + "x" + ")" * 18).latex().count("2") == 18
