"""Comparison at chosen points, for lines that have no proof."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import cycle, pairwise

from flint import arb

from derive.core.functions import SWITCHES, as_cases
from derive.core.scope import Range, Scope
from derive.core.tree import COMPARISONS, ONE, Node, add, free_names, number, reindex, scripts, written_out
from derive.core.values import Point, ball, precision, sign_of

Inputs = dict[Node, float]
PRECISIONS = (192, 1536)
DRAWS, ENOUGH, MOST_SWITCHES = 48, 6, 12
SIZES = ((3, 4, 2), (2, 3, 5), (5, 2, 4))  # in each trial, for the counts in turn; a sum without bounds has the first
_GRID = sorted(side * 1.37 * 2.0**power for side in (-1, 1) for power in (*range(-12, 12), *range(12, 64, 4)))


@dataclass(frozen=True)
class Counterexample:
    inputs: Mapping[Node, float]
    left: float
    right: float


def compare(left: Node, right: Node, scope: Scope, relation: str = "==", domain: Node = ONE) -> Counterexample | bool:
    """A point at which the relation fails; failing that, whether enough points were found at which it holds."""
    agreed = []
    for (before, after, within), sized in _at_each_size([left, right, domain], scope):
        if isinstance(found := _agreements(before, after, within, sized, relation), Counterexample):
            return found
        agreed.append(found)
    # What holds at one size alone may be a coincidence.
    return sum(agreed) >= ENOUGH and agreed.count(0) <= len(agreed) // 2


def _agreements(left: Node, right: Node, domain: Node, scope: Scope, relation: str) -> Counterexample | int:
    agreed = 0
    for inputs in points(add(left, right, domain), scope):
        for bits in PRECISIONS:
            with precision(bits):
                point = at(inputs, scope)
                a, b = point(left), point(right)
                if not (a.is_finite() and point(domain).is_finite()):
                    break
                lost = not b.is_finite() and bits == PRECISIONS[-1] and all(abs(v) < 8 for v in inputs.values())
                side = sign_of(a - b)
                close = (a - b).rad() < 2.0**-64 * (abs(a).lower() + 2.0**-16)
                if side is None and close and (0 in COMPARISONS[relation] or bits == PRECISIONS[-1]):
                    side = 0
                if lost or (side is not None and side not in COMPARISONS[relation]):
                    return Counterexample(inputs, float(a), float(b))
                if side is not None:
                    agreed += 1
                    break
    return agreed


def at(inputs: Inputs, scope: Scope) -> Point:
    return Point({name: ball(value) for name, value in inputs.items()}, scope)


def points(node: Node, scope: Scope, names: Iterable[Node] = ()) -> Iterator[Inputs]:
    """Seeded points that meet the assumptions: small and wide ones, then some on both sides of every breakpoint."""
    rng = random.Random(0)
    names = scope.inputs(add(node, *names, *(side for condition in scope.conditions for side in condition.args)))
    switches = breakpoints(scope.inline(node))
    for count in range(DRAWS):
        inputs = {name: _draw(scope.range(name), rng, count) for name in names}
        nearby = (
            [
                moved
                for switch in rng.sample(switches, min(len(switches), MOST_SWITCHES))
                for moved in _across(switch, inputs, scope, rng)
            ]
            if count < 3
            else []
        )
        for candidate in inputs, *nearby:
            if _meet(candidate, scope):
                yield candidate


def breakpoints(node: Node) -> list[Node]:
    """Expressions that are zero wherever `node` may have a kink or a jump."""
    found = [
        comparison.args[0] - comparison.args[1] for switch in node.find(*SWITCHES) for comparison in _conditions(switch)
    ]
    return list(dict.fromkeys(found))


def _conditions(switch: Node) -> list[Node]:
    if switch.op in ("max", "min"):
        return [Node("<", (a, b)) for k, a in enumerate(switch.args) for b in switch.args[k + 1 :]]
    return [found for condition in as_cases(switch).args[1::2] for found in condition.find(*COMPARISONS)]


def _draw(allowed: Range, rng: random.Random, count: int) -> float:
    if allowed.choices:
        return float(rng.choice(allowed.choices))
    low, high = float(allowed.low), float(allowed.high)
    if math.isfinite(high - low):
        return rng.uniform(low, high)
    # All in (0, 1), then moderate, then wide: a narrow domain is met by the first kind.
    size = [rng.uniform(0.05, 0.95), rng.uniform(0, 4), rng.uniform(0, 4), 10 ** rng.uniform(-3, 3)][count % 4]
    if math.isfinite(low) or math.isfinite(high):
        return low + size if math.isfinite(low) else high - size
    return size * rng.choice((-1, 1)) if count % 4 > 1 or count % 8 == 7 else size


def _across(switch: Node, inputs: Inputs, scope: Scope, rng: random.Random) -> Iterator[Inputs]:
    """Points just beside each zero of `switch`, and beyond it."""
    if not (names := free_names(switch)):
        return
    name = rng.choice(names)

    def side(value: float) -> int | None:
        with precision(PRECISIONS[0]):
            return sign_of(at({**inputs, name: value}, scope)(switch))

    for (low, below), (high, above) in pairwise((value, side(value)) for value in _GRID):
        if below and above and below != above:
            yield from ({**inputs, name: value} for value in (low, high))
            for _ in range(24):
                middle = (low + high) / 2
                low, high = (middle, high) if side(middle) == below else (low, middle)
            yield from ({**inputs, name: value} for value in (2 * low - high, 2 * high - low))


def _meet(inputs: Inputs, scope: Scope) -> bool:
    with precision(PRECISIONS[0]):
        point = at(inputs, scope)
        return all(point.holds(condition) for condition in scope.conditions)


def _at_each_size(nodes: list[Node], scope: Scope) -> Iterator[tuple[list[Node], Scope]]:
    """The lines and their scope with every sum written out: once for each row of SIZES, if any length is unknown."""
    lines = [*nodes, *scope.definitions.values(), *scope.conditions]
    sums = [total for line in lines for total in line.find("sum") if not written_out(total)]
    indices = {total.args[1] for line in lines for total in line.find("sum")}
    indices.update(script for name in scope.definitions for script in scripts(name))
    bounds = [end for total in sums for end in reversed(total.args[2:])]
    counts = [name for name in scope.inputs(add(*bounds)) if name not in indices]
    for row in SIZES if sums else SIZES[:1]:
        sizes = {name: number(_size(scope.range(name), size)) for name, size in zip(counts, cycle(row))}
        sized = partial(_sized, sizes=Scope({**scope.definitions, **sizes}), unbounded=row[0])
        definitions = {**sizes, **{name: sized(body) for name, body in scope.definitions.items()}}
        yield [sized(node) for node in nodes], _solved(definitions, map(sized, scope.conditions))


def _size(allowed: Range, size: int) -> int:
    """`size`, moved to where the assumptions allow it."""
    if allowed.choices:
        return int(allowed.choices[size % len(allowed.choices)])
    return int(min(size + max(allowed.low - 1, 0), allowed.high))


def _sized(node: Node, sizes: Scope, unbounded: int) -> Node:
    """A sum whose bounds have no whole value stays as it is, and so has no value."""
    sized = partial(_sized, sizes=sizes, unbounded=unbounded)
    if node.op != "sum":
        return node.map(sized)
    body, index, *bounds = node.args
    with precision(PRECISIONS[0]):
        values = [Point({}, sizes)(end) for end in bounds or (ONE, number(unbounded))]
    if not all(value.is_integer() for value in values):
        return node
    first, last = (int(value.unique_fmpz()) for value in values)
    return add(*(sized(reindex(body, {index: number(k)})) for k in range(first, last + 1)))


def _solved(definitions: dict[Node, Node], conditions: Iterable[Node]) -> Scope:
    """Turn each linear equation that is assumed into a definition."""
    others = []
    for condition in conditions:
        gap = Scope(definitions).inline(condition.args[0] - condition.args[1]) if condition.op == "==" else ONE
        if names := free_names(gap):
            at_zero, at_one = (gap.replace({names[-1]: number(Fraction(k))}) for k in (0, 1))
            solution = at_zero / (at_zero - at_one)
            if _is_zero(gap.replace({names[-1]: solution})):
                definitions[names[-1]] = solution
                continue
        others.append(condition)
    return Scope(definitions, tuple(others))


def _is_zero(node: Node) -> bool:
    with precision(PRECISIONS[0]):
        value = Point({name: arb(k + 2).log() for k, name in enumerate(free_names(node))})(node)
        return bool(abs(value) < 2.0**-100)
