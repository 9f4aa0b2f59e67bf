"""Comparison at chosen points, for lines that have no proof."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import cycle, islice, pairwise, product

from flint import arb, arb_mat

from derive.core.functions import SWITCHES, as_cases
from derive.core.scope import Range, Scope
from derive.core.tree import COMPARISONS, ONE, Binder, Node, add, apply, free_names, mul, number, scripts, written_out
from derive.core.values import Point, ball, precision, sign_of

Inputs = dict[Node, float]
PRECISIONS = (256, 1536)
DRAWS, ENOUGH, MOST_SWITCHES = 48, 6, 12
MAX_SECANTS, MAX_STEPS, MAX_TERMS = 14, 10, 6_000
STARTS, MOVES = 4, 120  # of the search for where an inequality is tightest
# A row gives the counts their values in turn; a sum without bounds has the first.
SIZES = ((3,), (2, 4, 3, 5), (5, 2, 4, 3))
_FOLDS: dict[str, Callable[..., Node]] = {  # how each binder is written out
    "sum": add,
    "prod": mul,
    "greatest": lambda *terms: reduce(partial(apply, "max"), terms),
    "least": lambda *terms: reduce(partial(apply, "min"), terms),
}
_GRID = sorted(side * 1.37 * 2.0**power for side in (-1, 1) for power in (*range(-12, 12), *range(12, 64, 4)))


@dataclass(frozen=True)
class Counterexample:
    inputs: Mapping[Node, float]
    left: arb
    right: arb


def compare(left: Node, right: Node, scope: Scope, relation: str = "==", domain: Node = ONE) -> Counterexample | bool:
    """A point at which the relation fails; failing that, whether enough points were found at which it holds."""
    agreed = []
    for (before, after, within), sized in _at_each_size([left, right, domain], scope):
        comparison = Comparison(before, after, sized, relation, within)
        comparison.sample(comparison.points(near_kinks=True))
        if comparison.miss is None and relation != "==":
            comparison.sample(comparison.tightest())
        # Far out, the precision may be what is lacking.
        lost = (inputs for inputs in comparison.valueless.get("right", ()) if all(abs(v) < 8 for v in inputs.values()))
        if (miss := next(lost, comparison.miss)) is not None:
            return comparison.values(miss)
        agreed.append(comparison.agreed if comparison.names else ENOUGH * comparison.agreed)
    # What holds at one size alone may be a coincidence.
    return sum(agreed) >= ENOUGH and agreed.count(0) <= len(agreed) // 2


class Comparison:
    """Two lines with no sum of unknown length, at one point after another, wherever `domain` has a value."""

    precisions: tuple[int, ...] = PRECISIONS
    patience = DRAWS  # points that may fail to meet the equations, beyond as many as have agreed

    def __init__(self, left: Node, right: Node, scope: Scope, relation: str = "==", domain: Node = ONE) -> None:
        self.left, self.right, self.relation, self.domain = left, right, relation, domain
        self.zeros = [given.args[0] - given.args[1] for given in scope.conditions if given.op == "=="]
        bounds = tuple(given for given in scope.conditions if given.op != "==")
        self.scope = replace(scope, conditions=bounds) if self.zeros else scope
        self.names = self.scope.inputs(add(left, right, domain, *self.zeros))
        self.agreed = 0
        self.miss: Inputs | None = None  # the first point at which the relation fails
        self.valueless: dict[str, list[Inputs]] = defaultdict(list)  # where the "left" or "right" alone has no value
        self.trivial = True  # both sides were zero at every point

    def at(self, inputs: Inputs) -> Point:
        return at(inputs, self.scope)

    @property
    def is_exact(self) -> bool:
        """A point that solves an equation does so only nearly. Elsewhere any gap that can be seen counts."""
        return not self.zeros

    def points(self, near_kinks: bool = False) -> Iterator[Inputs]:
        return points(add(self.left, self.right, self.domain) if near_kinks else ONE, self.scope, self.names)

    def ends(self) -> Iterator[Inputs]:
        """Points with one name at an end of its range, which x ≥ 0 allows and no draw meets."""
        if any(condition.find("<=", ">=") for condition in self.scope.conditions):
            for inputs, name in product(islice(self.points(), 1), self.names):
                allowed = self.scope.range(name)
                yield from ({**inputs, name: float(end)} for end in (allowed.low, allowed.high) if math.isfinite(end))

    def tightest(self) -> Iterator[Inputs]:
        """Where an inequality comes closest to failing, by a compass search from a few points and its own numbers."""
        margin = self.left - self.right if 1 in COMPARISONS[self.relation] else self.right - self.left

        def height(inputs: Inputs) -> float:
            with precision(PRECISIONS[0]):
                return float(self.at(inputs)(margin)) if _meet(inputs, self.scope) else math.nan

        figures = self.scope.inline(self.left + self.right).find("number")[:STARTS]
        for best in *islice(self.points(), STARTS), *(dict.fromkeys(self.names, float(n.value)) for n in figures):
            lowest, steps = height(best), dict.fromkeys(best, 0.5)
            for name in islice(cycle(steps), MOVES):
                moved = {**best, name: best[name] + steps[name]}
                if (here := height(moved)) < lowest:
                    best, lowest, steps[name] = moved, here, 2 * steps[name]
                else:
                    steps[name] /= -2
            yield best

    def sample(self, drawn: Iterable[Inputs], wanted: float = math.inf, least: int = 0) -> None:
        """Until `wanted` more points agree, or one fails. While none has agreed, it tries at `least` so many."""
        unsolved, enough = 0, self.agreed + wanted
        for turn, draw in enumerate(drawn):
            if (inputs := self.solved(draw, turn // 8)) is None:
                unsolved += 1
            elif holds := self.holds(inputs):
                self.agreed += 1
            elif holds is False and self.miss is None:
                self.miss = inputs
            is_settled = self.miss is not None and (self.agreed or turn >= least)
            is_hopeless = self.zeros and unsolved > self.patience + self.agreed
            if is_settled or is_hopeless or self.agreed >= enough or not draw:
                break

    def holds(self, inputs: Inputs) -> bool | None:
        """None where a side has no value, or the precision cannot tell."""
        allowed = COMPARISONS[self.relation]
        for bits in self.precisions:
            with precision(bits):
                point = self.at(inputs)
                left, right = point(self.left), point(self.right)
                if not point(self.domain).is_finite() or not (left.is_finite() or right.is_finite()):
                    return None
                if not left.is_finite() or (not right.is_finite() and bits == self.precisions[-1]):
                    self.valueless["right" if left.is_finite() else "left"].append(inputs)
                    return None
                side = sign_of(left - right)
                if (side is None or not self.is_exact) and self.is_close(left, right):
                    side = 0 if 0 in allowed or bits == self.precisions[-1] else None
                if side is not None:
                    self.trivial &= bool(abs(left) + abs(right) < 1e-30)
                    return side in allowed
        return None

    def is_close(self, left: arb, right: arb) -> bool:
        return bool(abs(left - right) < 2.0**-64 * (abs(left).lower() + 2.0**-16))

    def solved(self, inputs: Inputs, turn: int = 0) -> Inputs | None:
        """`inputs` with one moved for each equation that is assumed, if they then meet every condition.

        Each `turn` moves another, since xy = 0 has two kinds of solution.
        """
        inputs, fixed = dict(inputs), set[Node]()
        for zero in self.zeros:
            with precision(PRECISIONS[0]):
                if free := [name for name in self.scope.inputs(zero) if name not in fixed]:
                    name = free[-1 - turn % len(free)]
                    inputs[name] = _root(zero, name, inputs, self.scope)
                    fixed.update(free)
                if not abs(at(inputs, self.scope)(zero)) < 1e-40:
                    return None
        return inputs if _meet(inputs, self.scope) else None

    def values(self, inputs: Inputs) -> Counterexample:
        with precision(self.precisions[-1]):
            point, shown = self.at(inputs), self.scope.inputs(add(self.left, self.right))
            return Counterexample({name: float(inputs[name]) for name in shown}, point(self.left), point(self.right))


def _root(zero: Node, name: Node, inputs: Inputs, scope: Scope) -> arb:
    """A value of `name` at which `zero` is nearly that, by the secant method."""
    before, root = arb(inputs[name]) * (1 + 2**-7), arb(inputs[name])
    last = at({**inputs, name: before}, scope)(zero)
    for _ in range(MAX_SECANTS):
        if not abs(here := at({**inputs, name: root}, scope)(zero)) > 1e-45:
            break
        before, last, root = root, here, (root - here * ((root - before) / (here - last))).mid()
    return root


def newton(zeros: list[Node], unknowns: list[Node], inputs: Inputs, scope: Scope) -> Inputs | None:
    """`inputs` with `unknowns` moved to where all the `zeros` are nearly that. Each step is the least that will do."""
    inputs, step = dict(inputs), arb(2) ** -96
    with precision(PRECISIONS[0]):
        for _ in range(MAX_STEPS):
            gaps = list(map(at(inputs, scope), zeros))
            if all(abs(gap) < 1e-45 for gap in gaps):
                return inputs
            moved = (map(at({**inputs, name: inputs[name] + step}, scope), zeros) for name in unknowns)
            slopes = arb_mat([[((new - old) / step).mid() for new, old in zip(row, gaps)] for row in moved])
            normal = slopes.transpose() * slopes
            for k in range(len(zeros)):
                normal[k, k] += 1e-34  # equations may repeat one another
            if not all(gap.is_finite() for gap in (*gaps, *normal.entries())):
                return None
            try:
                change = slopes * normal.solve(arb_mat([[gap.mid()] for gap in gaps]), algorithm="approx")
            except ZeroDivisionError:  # the slopes are so steep that the damping is lost
                return None
            if all(abs(entry) < 1e-6 * max(abs(gap).mid() for gap in gaps) for entry in change.entries()):
                return None
            inputs |= {name: (inputs[name] - change[k, 0]).mid() for k, name in enumerate(unknowns)}
    return None


def at(inputs: Inputs, scope: Scope) -> Point:
    return Point({name: ball(value) for name, value in inputs.items()}, scope)


def points(node: Node, scope: Scope, names: Iterable[Node] = ()) -> Iterator[Inputs]:
    """Seeded points that meet the assumptions: small and wide ones, then some on both sides of every breakpoint."""
    rng = random.Random(0)
    names = scope.inputs(add(node, *names, *(side for condition in scope.conditions for side in condition.args)))
    switches, ranges = breakpoints(scope.inline(node)), {name: scope.range(name) for name in names}
    for count in range(DRAWS):
        inputs = {name: _draw(allowed, rng, count) for name, allowed in ranges.items()}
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
    if not scope.conditions:
        return True
    with precision(PRECISIONS[0]):
        point = at(inputs, scope)
        return all(point.holds(condition) for condition in scope.conditions)


def size_rows(series: Iterable[Node]) -> list[tuple[int, ...]]:
    """SIZES, after a row past any length at which a sum changes its ways, as one from 6 to n does, or of min(i, 5)."""
    parts: list[Node] = []
    for body, index, *bounds in (total.args for total in series):
        if not bounds or add(*bounds).find("name"):
            parts += [*bounds, *(switch for switch in body.find(*SWITCHES) if switch.has(index))]
    threshold = int(max((figure.value for figure in add(*parts).find("number")), default=0))
    return [(threshold + 2,), *SIZES] if threshold > 3 else list(SIZES)


def values_between(first: Node, last: Node) -> range | None:
    """Those of the index of a sum. None unless its bounds are whole numbers."""
    with precision(PRECISIONS[0]):
        low, high = map(Point({}), (first, last))
    return (
        range(int(low.unique_fmpz()), int(high.unique_fmpz()) + 1) if low.is_integer() and high.is_integer() else None
    )


def unrolled(op: str, values: range, term: Callable[[Node], Node]) -> Node | None:
    """A binder, written out. None if it has no terms to write, or too many."""
    if op not in _FOLDS or values[MAX_TERMS:] or (not values and op in ("greatest", "least")):
        return None
    terms = [term(number(k)) for k in values]
    return _FOLDS[op](*terms) if sum(len(part.args) for part in terms) <= 4 * MAX_TERMS else None


def _at_each_size(nodes: list[Node], scope: Scope) -> Iterator[tuple[list[Node], Scope]]:
    """The lines and their scope with every sum written out: once for each row of sizes, if any length is unknown."""
    series = [part for line in (*nodes, *scope.definitions.values(), *scope.conditions) for part in line.find(*_FOLDS)]
    unknown = [total for total in series if not written_out(total)]
    indices = {total.args[1] for total in series}
    indices.update(script for name in scope.definitions for script in scripts(name))
    bounds = [end for total in unknown for end in reversed(total.args[2:])]
    counts = [name for name in scope.inputs(add(*bounds)) if name not in indices]
    for row in size_rows(unknown) if unknown else SIZES[:1]:
        sizes = {name: number(_size(scope.range(name), size)) for name, size in zip(counts, cycle(row))}
        sized = partial(_sized, sizes=Scope({**scope.definitions, **sizes}), unbounded=row[0])
        definitions = {**sizes, **{name: sized(body) for name, body in scope.definitions.items()}}
        yield [sized(node) for node in nodes], Scope(definitions, tuple(map(sized, scope.conditions)))


def _size(allowed: Range, size: int) -> int:
    """`size`, moved to where the assumptions allow it."""
    if allowed.choices:
        return int(allowed.choices[size % len(allowed.choices)])
    return int(min(size + max(allowed.low - 1, 0), allowed.high))


def _sized(node: Node, sizes: Scope, unbounded: int) -> Node:
    """A sum that cannot be written out stays as it is, and so has no value."""
    sized = partial(_sized, sizes=sizes, unbounded=unbounded)
    if node.op not in _FOLDS:
        return node.map(sized)
    binder = Binder.of(node)
    if (values := values_between(*map(sizes.inline, binder.domain or (ONE, number(unbounded))))) is None:
        return node
    return unrolled(node.op, values, lambda k: sized(binder.at(k))) or node
