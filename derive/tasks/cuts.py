"""Where an integrand has a kink or a pole between the ends of its integral."""

from functools import cmp_to_key

from derive.calculus.polynomial import factored
from derive.calculus.product import Product
from derive.calculus.solve import solutions
from derive.calculus.tidy import tidy
from derive.core.tree import Binder, Node, apply, free_names, negation
from derive.tasks.approach import Approach
from derive.tasks.conditions import NoValue
from derive.tasks.search import Search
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


def _bounds(binder: Binder, search: Search) -> list[tuple[str, Node]]:
    """What makes a place lie between the ends."""
    low, high = binder.domain
    ends = (high, low) if orientation(low, high, search.scope) < 0 else (low, high)
    return [(sign, end) for sign, end in zip("><", ends) if not is_infinite(end)]


def _is_inside(place: Node, binder: Binder, search: Search) -> bool:
    bounds = _bounds(binder, search)
    if any(search.prover.holds(negation(apply(sign, place, end))) for sign, end in bounds):
        return False
    return all(search.require(sign, place, end) for sign, end in bounds)


def _poles(test: Node, binder: Binder, search: Search) -> list[Node]:
    """The places inside at which `test` surely fails. If there is none, it is asked to hold at both ends."""
    x, gap = binder.variable, tidy(test.args[0] - test.args[1])
    bases = [base for base in Product.of(factored(gap)).powers if x in free_names(base)]
    real = (root for base in bases for root in solutions(base, x, search.scope) if search.holds("==", root, root))
    inside = [root for root in real if all(search.holds(sign, root, end) for sign, end in _bounds(binder, search))]
    if test.op == "!=":
        for base in () if inside else bases:
            _keeps_its_sign(base, binder, search, may_be_negative=True)
        return inside
    gap = gap if test.op == ">" else -gap
    only_touches = inside and holds_within(apply(">=", gap, 0), binder, search.scope)
    if not (only_touches or (not inside and _keeps_its_sign(gap, binder, search))):
        raise NoValue("the integrand is not real on the whole interval, since it needs {}", test)
    return inside


def _keeps_its_sign(node: Node, binder: Binder, search: Search, may_be_negative: bool = False) -> bool:
    """Whether `node` can be made positive at each finite end where it is not 0, or else negative at each."""
    ends = [Approach(binder.variable, end, "", search)(node) for end in binder.domain]
    values = [value for value in ends if value and not is_infinite(value)]
    side = -1 if may_be_negative and any(search.holds("<", value) for value in values) else 1
    return all(search.holds(">=", side * value) or search.require(">", side * value) for value in values)
