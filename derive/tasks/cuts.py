"""Where an integrand has a kink or a pole between the ends of its integral."""

from functools import cmp_to_key

from derive.calculus.polynomial import factored
from derive.calculus.product import Product
from derive.calculus.solve import solutions
from derive.calculus.tidy import tidy
from derive.core.tree import Binder, Node, apply, free_names
from derive.tasks.limits import Approach
from derive.tasks.search import NoValue, Search
from derive.verify.certificates import holds_within, is_infinite, orientation
from derive.verify.continuity import Unknown, requirements
from derive.verify.sampling import breakpoints


def cuts_of(integral: Node, search: Search) -> list[Node]:
    """In order from the first end. Where the parameters decide it, a kink is asked to be inside, and a pole outside."""
    binder = Binder.of(integral)
    x, found = binder.variable, []
    for gap in (gap for gap in breakpoints(binder.body) if x in free_names(gap)):
        if not holds_within(apply("!=", gap, 0), binder, search.scope):
            found += [root for root in solutions(gap, x, search.scope) if _is_inside(root, binder, search)]
    for test in _requirements(binder.body, x):
        if not holds_within(test, binder, search.scope):
            found += _poles(test, binder, search)

    def compare(a: Node, b: Node) -> int:
        return -1 if search.holds("<", a, b) or (not search.holds(">", a, b) and search.require("<", a, b)) else 1

    is_backward = orientation(binder.domain[0], binder.domain[1], search.scope) < 0
    return sorted(dict.fromkeys(found), key=cmp_to_key(compare), reverse=is_backward)


def _requirements(body: Node, x: Node) -> list[Node]:
    """Those of a power that is cut short at a kink, as √|x| is, are met by the cut."""
    try:
        return [test for test in reversed(requirements(body, x)) if not breakpoints(test)]
    except Unknown:
        return []


def _is_inside(place: Node, binder: Binder, search: Search) -> bool:
    low, high = binder.domain
    if orientation(low, high, search.scope) < 0:
        low, high = high, low
    tests = [(sign, end) for sign, end in ((">", low), ("<", high)) if not is_infinite(end)]
    if any(search.holds("<=" if sign == ">" else ">=", place, end) for sign, end in tests):
        return False
    return all(search.require(sign, place, end) for sign, end in tests)


def _poles(test: Node, binder: Binder, search: Search) -> list[Node]:
    x, gap = binder.variable, tidy(test.args[0] - test.args[1])
    bases = [base for base in Product.of(factored(gap)).powers if x in free_names(base)]
    roots = [root for base in bases for root in solutions(base, x, search.scope)]
    inside = [root for root in roots if _is_surely_inside(root, binder, search)]
    if test.op == "!=" and inside:
        return inside
    sides = bases if test.op == "!=" else [gap if test.op == ">" else -gap]
    for side in sides:
        ends = [Approach(x, end, "", search)(side) for end in binder.domain]
        values = [end for end in ends if end and not is_infinite(end) and not search.holds(">=", end)]
        is_negative = test.op == "!=" and any(search.holds("<", value) for value in values)
        is_met = (
            all(search.holds("<=", value) or search.require("<", value) for value in values)
            if is_negative
            else all(search.require(">", value) for value in values)
        )
        if test.op != "!=" and (inside or not is_met):
            raise NoValue("the integrand is not real on the whole interval, since it needs {}", test)
    return []


def _is_surely_inside(place: Node, binder: Binder, search: Search) -> bool:
    low, high = binder.domain
    if orientation(low, high, search.scope) < 0:
        low, high = high, low
    is_real = search.holds("==", place, place)
    return is_real and all(is_infinite(end) or search.holds(sign, place, end) for sign, end in zip("><", (low, high)))
