"""Brackets such as [0 ≤ a - m < I], which keep a computed index within its range, and when they can be left out.

A fact is an `Affine` that is known not to be negative. No size or stride is, and no range is empty.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from derive.core.affine import Affine, as_affine, ends_of, placed
from derive.core.binders import BINDERS
from derive.core.entries import indices_of, size_of
from derive.core.nodes import ONE, TRUE, ZERO, Node, add, apply, both, branches, cases, conjuncts, mul, negation

Facts = Sequence[Affine]


def follows(claim: Affine, facts: Facts = ()) -> bool:
    """Whether `claim` ≥ 0 is proved, for all values of its indices at which `facts` hold."""
    used = (chosen for count in range(3) for chosen in combinations(facts, count))
    return any(_is_never_negative(claim - sum(chosen, Affine.of(0))) for chosen in used)


@lru_cache(maxsize=4096)
def _is_never_negative(value: Affine) -> bool:
    if (lowest := extreme(value, -1)) is None:
        return False
    ranges = (ends_of(size_of(k)) for k in value.indices)
    facts = [last - first for first, last in ranges]
    for rounded in dict.fromkeys(part for known in (lowest, *facts) for part in known.node().find("quotient")):
        top, bottom = map(Affine.of, rounded.args)
        facts += [top - bottom * rounded, bottom * rounded + bottom - top - 1]
    return _is_sum_of(lowest, facts, depth=3)


def _is_sum_of(value: Affine, facts: Facts, depth: int) -> bool:
    """Whether multiples of `facts` take away every negative term."""
    if (own := next((own for own, count in value.terms.items() if count < 0), None)) is None:
        return True
    rests = (value * -fact.terms[own] + fact * value.terms[own] for fact in facts if fact.terms.get(own, 0) < 0)
    return depth > 0 and any(_is_sum_of(rest, facts, depth - 1) for rest in rests)


def extreme(value: Affine, side: int) -> Affine | None:
    """The highest value over the ranges of its indices, or for a `side` of -1 the lowest."""
    for k in value.indices:
        signs = {count * side > 0 for count in value.coefficient(k).terms.values()}
        if len(signs) > 1 or size_of(k).op == "unknown":
            return None
        value = value.at(k, ends_of(size_of(k))[signs.pop()])
    return value


def as_facts(condition: Node) -> list[Affine] | None:
    """What a condition on indices says, if it says no more than that."""
    if condition.op == "and":
        parts = [as_facts(part) for part in condition.args]
        return None if None in parts else [fact for part in parts for fact in part or ()]
    if condition.op not in ("<", "<=", ">", ">=", "=="):
        return None
    left, right = map(as_affine, condition.args)
    if left is None or right is None or not (gap := left - right).indices:
        return None
    return {">=": [gap], ">": [gap - 1], "<=": [-gap], "<": [-gap - 1], "==": [gap, -gap]}[condition.op]


def facts_of(factor: Node) -> list[Affine]:
    """What holds wherever this factor is not 0."""
    match factor:
        case Node("cases", (_, condition, zero, Node("true"))) if zero == ZERO:
            return as_facts(condition) or []
        case Node("delta", pair):
            return as_facts(Node("==", pair)) or []
        case Node("mul", args):
            return [fact for arg in args for fact in facts_of(arg)]
        case Node("neg" | "div", (first, *_)):
            return facts_of(first)
    return []


def bounds_of(value: Affine, size: Node) -> list[Affine]:
    """The two facts that put `value` within a range."""
    first, last = ends_of(size)
    return [value - first, last - value]


def within(value: Affine, size: Node, facts: Facts = ()) -> Node:
    """The bracket for `value` to be in a range, with only the sides that are needed. It may be 1 or 0."""
    (first, last), (above, below) = ends_of(size), bounds_of(value, size)
    facts = [*facts, last - first]
    if follows(-above - 1, facts) or follows(-below - 1, facts):
        return ZERO
    low = None if follows(above, facts) else first
    high = None if follows(below, facts) else last
    if low is None and high is None:
        return ONE
    if low is None or high is None:
        shift = value.offset if len(value.indices) == 1 else Affine.of(0)  # a > 1, not a - 1 ≥ 1
        return bracket(_above(value - shift, low - shift) if low else _below(value - shift, last - shift))
    return bracket(between(value, low, high))


def between(value: Affine, low: Affine, high: Affine) -> Node:
    return both(apply("<=", low.node(), value.node()), _below(value, high))


def _above(value: Affine, low: Affine) -> Node:
    is_strict = (low.constant or 0) > 1 or (low.constant is None and low.terms.get(()) == 1)
    return apply(">", value.node(), (low - 1).node()) if is_strict else apply(">=", value.node(), low.node())


def _below(value: Affine, high: Affine) -> Node:
    is_strict = high.constant is None and high.terms.get((), 0) < 0
    return apply("<", value.node(), (high + 1).node()) if is_strict else apply("<=", value.node(), high.node())


def bracket(condition: Node) -> Node:
    return cases((ONE, condition), (ZERO, TRUE))


def is_bracket(node: Node) -> bool:
    """Whether `node` is 1 on a range of indices, and 0 outside it."""
    return node.op == "cases" and node.args[0] == ONE and bool(facts_of(node))


def guarded(node: Node, facts: Facts = ()) -> Iterator[tuple[Node, Facts]]:
    """Each entry in `node`, with what the brackets and cases around it make sure of."""
    if node.op == "entry":
        yield node, facts
    elif node.op == "cases":
        for value, condition in branches(node):
            yield from guarded(condition, facts)
            yield from guarded(value, [*facts, *(as_facts(condition) or ())])
            facts = [*facts, *(as_facts(negation(condition)) or _past_an_end(condition))]
    else:
        inside = [*facts, *facts_of(node)] if node.op == "mul" else _within_reach(node, facts)
        for arg in node.args:
            yield from guarded(arg, inside)


def _within_reach(node: Node, facts: Facts) -> Facts:
    """A sum may use the letter of an index outside it, of which the facts speak."""
    return [fact for fact in facts if node.args[1] not in fact.indices] if node.op in BINDERS else facts


def _past_an_end(condition: Node) -> list[Affine]:
    """Where t = 1 is false and t counts from 1, t > 1."""
    gaps = as_facts(condition) if condition.op == "==" else None
    return [gap - 1 for gap in gaps or () if follows(gap)]


def without_needless(node: Node, facts: Facts = ()) -> Node:
    """`node` with 1 or 0 for each bracket and delta that the ranges and the brackets beside it decide."""
    match node:
        case Node("delta", pair) if node.find("computed") and (gap := as_affine(pair[0] - pair[1])):
            if follows(gap - 1, facts) or follows(-gap - 1, facts):
                return ZERO
            return node if gap.terms else ONE
        case Node("cases", (one, condition, zero, Node("true"))) if (one, zero) == (ONE, ZERO):
            verdicts = {test: _decided(test, facts) for test in conjuncts(condition)}
            kept = [test for test, verdict in verdicts.items() if verdict is None]
            return ZERO if False in verdicts.values() else bracket(both(*kept)) if kept else ONE
        case Node("mul", args):
            found = list(args)
            for place, factor in enumerate(args):
                others = (other for k, other in enumerate(found) if k != place and is_bracket(other))
                found[place] = without_needless(factor, [*facts, *facts_of(mul(*others))])
            return node.with_args(sorted(found, key=lambda factor: repr(factor) if is_bracket(factor) else ""))
        case Node("extended", (element, *_)):
            time = indices_of(element)[node.value]
            return element if within(Affine.of(time), size_of(time), facts) == ONE else node
        case Node("entry" | "diff"):
            return node
    return node.map(lambda arg: without_needless(arg, _within_reach(node, facts)))


def _decided(test: Node, facts: Facts) -> bool | None:
    claims = as_facts(test)
    if claims is None and test.op in ("<", "<=", ">", ">=") and None not in map(as_affine, test.args):
        gap = (Affine.of(test.args[0]) - test.args[1]).constant  # the indices have cancelled
        return None if gap is None else {"<": gap < 0, "<=": gap <= 0, ">": gap > 0, ">=": gap >= 0}[test.op]
    if claims and all(follows(claim, facts) for claim in claims):
        return True
    return False if claims and any(follows(-claim - 1, facts) for claim in claims) else None


def extended(element: Node, axis: int, initial: Iterable[tuple[Affine, Node]]) -> Node:
    """An entry of a recurrence, or the initial value at a place beyond this axis. It is written as the entry."""
    return Node("extended", (element, *(part for place, value in initial for part in (place.node(), value))), axis)


def by_place(node: Node) -> Node:
    """An `extended` entry as a sum, with a term for the entry and one for each initial value."""
    element, *rest = node.args
    time = indices_of(element)[node.value]
    inside = within(Affine.of(time), size_of(time))
    terms = [element] if inside == ONE else [] if inside == ZERO else [inside * element]
    for place, value in zip(rest[::2], rest[1::2]):
        there = without_needless(apply("delta", time, placed(place, size_of(time))))
        if ZERO not in (value, there):
            terms.append(value if there == ONE else there * value)
    return add(*terms)
