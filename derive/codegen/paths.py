"""The limit at a point, from true values along paths to it. It exists only if all of them lead to one value."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, product

from flint import arb

from derive.codegen.truth import NEGLIGIBLE, Truth, holds
from derive.core.tree import Node, rational
from derive.core.values import precision

STEEP = 32  # a power that outruns those of ordinary formulas
MAX_LINES, MAX_BALANCES, MAX_TIES = 8, 4, 6


@dataclass(frozen=True)
class Path:
    """As t goes to 0, an input is slope·t^power from its place, or at slope/t^power if that is infinite."""

    slopes: Mapping[Node, int]  # of the inputs that move
    powers: Mapping[Node, float] = field(default_factory=dict)  # 1 if not given; infinite for an exponential
    tie: tuple[Node, Node] | None = None  # the first is measured from the second, and not from its own place

    def point(self, at: Mapping[Node, float], bits: int) -> dict[Node, arb]:
        """Where t is 2^-bits."""
        point = {name: arb(value) for name, value in at.items()}
        with precision((STEEP + 1) * bits):
            for name, slope in self.slopes.items():
                power = self.powers.get(name, 1)
                scale = arb(2) ** (2 ** (3 * bits) if math.isinf(power) else round(power * bits))
                if math.isinf(at[name]):
                    point[name] = scale * slope * math.copysign(1, at[name])
                else:
                    point[name] += slope / scale
            if self.tie:
                follower, leader = self.tie
                point[follower] += point[leader] - at[leader]
            return {name: value.mid() for name, value in point.items()}


def ends(truth: Truth, at: Mapping[Node, float], moving: Sequence[Node], outside: Node | None = None) -> list[float]:
    """Where the value is heading on each path to `at` that stays in the domain, and clear of `outside`."""
    far = [name for name, value in at.items() if math.isinf(value)]
    found = _follow(truth, _lines(far or moving, bool(far)), at, outside)
    values = [end for _, end in found]
    if len(far or moving) > 1 and not math.isnan(agreed(values)):
        values += [end for _, end in _follow(truth, list(_curves(found[0][0], truth.formula, at)), at, outside)]
    return values


def _follow(
    truth: Truth, paths: list[Path], at: Mapping[Node, float], outside: Node | None
) -> list[tuple[Path, float]]:
    """Those of `paths` on which the formula has values, each with its end."""
    if not paths:
        return []
    bits = 100 + max((abs(math.frexp(value)[1]) for value in at.values()), default=0)
    points = [path.point(at, bits * step) for path in paths for step in (1, 2, 4)]
    columns = {name: [point[name] for point in points] for name in at}
    barred = holds(outside, columns, 5 * bits)
    patience = 2 if any(map(math.isinf, at.values())) else 0
    values = truth.balls(columns, (128, 512, 10 * bits, 20 * bits), patience)
    rows = [(path, values[3 * k : 3 * k + 3]) for k, path in enumerate(paths) if not barred[3 * k]]
    return [(path, _trend(*row)) for path, row in rows if all(value.is_finite() for value in row)]


def agreed(found: Sequence[float]) -> float:
    """The limit, or NaN."""
    return found[0] if found and all(math.isclose(end, found[0], rel_tol=1e-15) for end in found) else math.nan


def _lines(moving: Sequence[Node], far: bool) -> list[Path]:
    """One into each orthant, with slopes that keep the inputs apart, and then the axes."""
    orthants = islice(product((1, 2) if far else (1, -1), repeat=len(moving)), MAX_LINES)
    paths = [Path({name: k * side for k, (name, side) in enumerate(zip(moving, sides), 2)}) for sides in orthants]
    if len(moving) > 1 and not far:
        paths += [Path({name: side}) for name in moving for side in (2, -2)]
    return paths


def _curves(line: Path, formula: Node, at: Mapping[Node, float]) -> Iterator[Path]:
    """`line`, bent so that some inputs arrive sooner than others: x²/y goes to 0 on each line, but not on y = x²."""
    names = list(line.slopes)
    groups = [(name,) for name in names] + [tuple(other for other in names if other != name) for name in names]
    # No input outruns a logarithm at a finite point, so that p log(p/q) is 0 at p = q = 0, as is the custom.
    exponential = {math.inf, -math.inf} if formula.find("log", "logb", "log1p", "xlogy") else {math.inf, -math.inf, 0}
    powers = [*_balances(formula), STEEP]
    for group in dict.fromkeys(groups):
        yield from (Path(line.slopes, dict.fromkeys(group, power)) for power in powers)
        if all(at[name] in exponential for name in group):
            yield Path(line.slopes, dict.fromkeys(group, math.inf))
    ties = ((u, v) for u, v in combinations(names, 2) if at[u] == at[v] and math.isfinite(at[u]))
    yield from (Path(line.slopes, {tie[0]: 4}, tie) for tie in islice(ties, MAX_TIES))


def _balances(formula: Node) -> list[float]:
    """The powers at which two terms can be of one size, as x⁴ and y² are on y = x²."""
    written = {abs(float(rational(part.args[1]) or 1)) for part in formula.find("pow")}
    ratios = {high / low for low, high in combinations(sorted({1, 2, *written}), 2)}
    return sorted(ratio for ratio in ratios if ratio < STEEP)[:MAX_BALANCES]


def _trend(first: arb, second: arb, third: arb) -> float:
    """Where three values are heading, each from a point that is nearer by twice as many digits."""
    with precision(128):
        if float(third) == float(second) or abs(third / second - 1) < 2.0**-60:
            return float(third)
        before, after = abs(second / first), abs(third / second)
        steady = abs(after / before - 1) < 0.2 and first * second > 0 and second * third > 0  # as a logarithm goes
        if abs(third) < NEGLIGIBLE or after < 2.0**-20 or (steady and after < 0.9):
            return 0.0
        if (after > 2.0**20 and second * third > 0) or (steady and after > 1.1):
            return math.inf if third > 0 else -math.inf
        return math.nan
