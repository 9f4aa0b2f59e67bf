"""True values at a breakpoint, and just to each side of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from flint import arb

from derive.core.scope import Scope
from derive.core.tree import Node
from derive.core.values import Point, sign_of

BITS, NEARBY, CLOSE = 512, 2.0**-100, 2.0**-60
TIE_BITS = 300
_GRID = sorted(side * 1.37 * 2.0 ** (power / 2) for side in (-1, 1) for power in range(-16, 24))


class _OnBreakpoint(Point):
    """A root such as 1/3 has no exact ball, so a difference too small to tell from zero is a tie."""

    def side(self, node: Node) -> int | None:
        return 0 if abs(self(node)) < 2.0**-TIE_BITS else sign_of(self(node))


@dataclass(frozen=True)
class Probe:
    at: Point
    left: Point
    right: Point

    @staticmethod
    def around(centre: arb, x: Node, others: Mapping[Node, arb], scope: Scope) -> "Probe":
        left, right = (Point({**others, x: centre + step}, scope) for step in (-NEARBY, NEARBY))
        return Probe(_OnBreakpoint({**others, x: centre}, scope), left, right)

    @property
    def sides(self) -> tuple[Point, Point]:
        return self.left, self.right

    def slope(self, line: Node) -> arb:
        """The number of least size between the values of `line` on the two sides."""
        left, right = self.left(line), self.right(line)
        if left * right < 0:
            return arb(0)
        return left if abs(left).mid() < abs(right).mid() else right

    def is_continuous(self, function: Node) -> bool:
        return all(close(self.at(function), side(function), CLOSE**0.25) for side in self.sides)

    def is_between(self, line: Node) -> bool:
        """Whether the value of `line` here lies between those on the two sides."""
        here, left, right = self.at(line), self.left(line), self.right(line)
        return close(here, left) or close(here, right) or bool((here - left) * (here - right) < 0)

    def is_bounded(self, line: Node, x: Node) -> bool:
        """Whether the slope settles on each side, rather than grows as log x does."""
        for side in self.sides:
            farther = Point({**side.inputs, x: 2 * side(x) - self.at(x)}, side.scope)
            if not close(side(line), farther(line), CLOSE**0.25):
                return False
        return True


def close(a: arb, b: arb, within: float = CLOSE) -> bool:
    return bool(abs(a - b) < within * (1 + abs(a)))


def crossings(gap: Node, x: Node, others: Mapping[Node, arb], known: Sequence[arb]) -> Iterator[arb]:
    """Values of `x` at which `gap` changes sign, by bisection and the smallest first. The `known` are left out."""

    def side(value: arb) -> int | None:
        return sign_of(Point({**others, x: value})(gap))

    signs = pairwise((arb(value), side(arb(value))) for value in _GRID)
    for (low, below), (high, above) in sorted(signs, key=lambda ends: abs(float(ends[0][0]))):
        if below and above and below != above and not any(low < root < high for root in known):
            for _ in range(TIE_BITS + 40):
                middle = (low + high) / 2
                low, high = (middle, high) if side(middle) == below else (low, middle)
            yield high
