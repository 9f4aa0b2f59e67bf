"""Comparison at chosen points, for lines that have no proof."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from flint import arb

from derive.core.functions import SWITCHES, as_cases
from derive.core.scope import Range, Scope
from derive.core.tree import COMPARISONS, ONE, Node, add, free_names, number, written_out
from derive.core.values import Point, ball, precision, sign_of

Inputs = dict[Node, float]
PRECISIONS = (192, 1536)
DRAWS, ENOUGH, MOST_SWITCHES = 48, 6, 12
_GRID = sorted(side * 1.37 * 2.0**power for side in (-1, 1) for power in (*range(-12, 12), *range(12, 64, 4)))


@dataclass(frozen=True)
class Counterexample:
    inputs: Mapping[Node, float]
    left: float
    right: float


def compare(left: Node, right: Node, scope: Scope, relation: str = "==", domain: Node = ONE) -> Counterexample | bool:
    """A point at which the relation fails; failing that, whether enough points were found at which it holds."""
    (left, right, domain), scope = _with_sizes([left, right, domain], scope)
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
                if lost or (side and side not in COMPARISONS[relation]):
                    return Counterexample(inputs, float(a), float(b))
                if side is not None or (a - b).rad() < 2.0**-64 * (abs(a).lower() + 2.0**-16):
                    agreed += 1
                    break
    return agreed >= ENOUGH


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


def _with_sizes(nodes: list[Node], scope: Scope) -> tuple[list[Node], Scope]:
    """Give each sum of unknown length a few terms, and turn each linear equation that is assumed into a definition."""

    def sized(node: Node) -> Node:
        node = node.map(sized)
        return Node("sum", (*node.args[:2], ONE, number(3))) if node.op == "sum" and not written_out(node) else node

    definitions = {name: sized(body) for name, body in scope.definitions.items()}
    conditions = []
    for condition in map(sized, scope.conditions):
        gap = Scope(definitions).inline(condition.args[0] - condition.args[1]) if condition.op == "==" else ONE
        if names := free_names(gap):
            at_zero, at_one = (gap.replace({names[-1]: number(Fraction(k))}) for k in (0, 1))
            solution = at_zero / (at_zero - at_one)
            if _is_zero(gap.replace({names[-1]: solution})):
                definitions[names[-1]] = solution
                continue
        conditions.append(condition)
    return [sized(node) for node in nodes], Scope(definitions, tuple(conditions))


def _is_zero(node: Node) -> bool:
    with precision(PRECISIONS[0]):
        value = Point({name: arb(k + 2).log() for k, name in enumerate(free_names(node))})(node)
        return bool(abs(value) < 2.0**-100)
