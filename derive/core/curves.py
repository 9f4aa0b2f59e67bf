"""A formula's true values along one of its inputs, for drawing."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from derive.core.scope import Scope
from derive.core.tree import Node
from derive.core.values import Point, ball, precision


def curve(node: Node, scope: Scope, x: Node, places: Sequence[float], others: Mapping[Node, float]) -> list[float]:
    """NaN where there is no value, and at a jump, so that its two sides are not joined."""
    with precision(192):
        fixed = {name: ball(float(value)) for name, value in others.items()}
        balls = (Point({**fixed, x: ball(float(place))}, scope)(node) for place in places)
        values = [float(value) if value.is_finite() else math.nan for value in balls]
    steps = [0, *(abs(b - a) for a, b in pairwise(values)), 0]
    around = zip(steps, steps[1:], steps[2:])
    is_jump = [False, *(step > 20 * (before + after) + 1e-3 for before, step, after in around)]
    return [math.nan if jumps else value for value, jumps in zip(values, is_jump)]
