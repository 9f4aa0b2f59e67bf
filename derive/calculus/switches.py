"""Lines with cases, absolute values, maxima and minima."""

from collections.abc import Callable
from functools import cache

from derive.calculus.cost import cost
from derive.calculus.tidy import plain_condition, tidy, trim
from derive.calculus.work import substituted
from derive.core.functions import SWITCHES, as_cases
from derive.core.scope import Scope
from derive.core.tree import TRUE, Node, both, branches, cases, negation
from derive.verify.prover import Prover

MAX_CASES = 6
Case = tuple[Node, Node, Scope]  # a value, its condition, and all that is known in that case


def resolved(node: Node, decide: Callable[[Node], bool | None]) -> Node:
    """`node` without the switches whose conditions `decide` settles."""

    @cache
    def resolve(part: Node) -> Node:
        changed = part.map(resolve)
        if part.op not in SWITCHES:
            return part if changed is part else trim(changed, deep=False)
        rows = []
        for value, condition in branches(as_cases(changed)):
            known = condition == TRUE or decide(condition)
            if known is not False:
                rows.append((value, TRUE if known else condition))
            if known:
                break
        if rows and rows[0][1] == TRUE:
            return resolve(rows[0][0]) if part.op in ("max", "min") else rows[0][0]
        return cases(*rows) if rows and part.op == "cases" else changed

    return resolve(node)


def under(scope: Scope) -> Callable[[Node], bool | None]:
    prover = Prover(scope)

    @cache
    def decide(condition: Node) -> bool | None:
        if prover.holds(condition):
            return True
        return False if prover.holds(negation(condition)) else None

    return decide


def _strictly(condition: Node) -> Node:
    if condition.op in ("and", "or"):
        return condition.map(_strictly)
    return Node({"<=": "<", ">=": ">"}.get(condition.op, condition.op), condition.args)


def split(line: Node, scope: Scope, simplest_first: bool) -> list[Case] | None:
    """The cases of `line`, none of which holds a switch. Their boundaries are left to the study of kinks."""
    if not (switches := line.find(*SWITCHES)):
        return [(line, TRUE, scope)]
    first = min(switches, key=lambda switch: (len(as_cases(switch).args[1].find(*SWITCHES)), switch.op != "cases"))
    condition = plain_condition(as_cases(first).args[1])
    if condition.op in ("==", "!=", "true") or len(scope.conditions) > 2 * MAX_CASES:
        return None
    sides = []
    for side in condition, negation(condition):
        known = scope.assuming(_strictly(side))
        value = resolved(line, under(known))
        if value == line or not (inner := split(value, known, simplest_first)) or len(inner) > MAX_CASES // 2:
            return None
        sides.append((side, inner))
    if simplest_first:
        sides.sort(key=lambda item: len(item[1]))
    (side, these), (_, others) = sides
    return [(value, _joined(side, inner, scope), known) for value, inner, known in these] + others


def _joined(outer: Node, inner: Node, scope: Scope) -> Node:
    """x > 0 and x > 3 is x > 3; x > 0 and x < 3 is 0 < x < 3."""
    if inner == TRUE or Prover(scope.assuming(inner)).holds(outer):
        return outer if inner == TRUE else inner
    for low, high in (outer, inner), (inner, outer):
        if low.op in (">", ">=") and high.op in ("<", "<=") and low.args[0] == high.args[0]:
            return both(Node(low.op.replace(">", "<"), low.args[::-1]), high)
    return both(outer, inner)


def merged(rows: list[tuple[Node, Node]], scope: Scope) -> Node:
    """Cases with neighbours of equal value joined."""
    prover, kept = Prover(scope), rows[-1:]
    for value, condition in reversed(rows[:-1]):
        later, wider = kept[0]
        if (value == later or prover.equal(value, later)) and (
            wider == TRUE or Prover(scope.assuming(condition)).holds(wider)
        ):
            kept[0] = min(later, value, key=cost), wider
        else:
            kept.insert(0, (value, condition))
    return kept[0][0] if len(kept) == 1 and kept[0][1] == TRUE else cases(*kept)


def one_branch(line: Node, prover: Prover) -> Node | None:
    """`line` with one case standing for all of its list, as 2 ReLU(x) does for 2 ReLU(x)·[x > 0]."""
    for switch in line.find("cases")[:3]:
        for value, _ in branches(switch):
            if prover.equal(line, single := substituted(line, {switch: value})):
                return tidy(single)
    return None
