"""The model of rounding."""

import numpy as np
import pytest

from derive.codegen.floats import _SLOPES, operation
from derive.core.tree import Node

BINARY = ("add", "sub", "mul", "div", "pow", "hypot", "max", "min")


@pytest.mark.parametrize("op", [op for op in _SLOPES if op != "where"])
def test_each_slope_agrees_with_a_finite_difference(op):
    function, step = operation(Node(op)), 1e-6
    args = np.array([[1.2, 1.9] if op == "acosh" else [0.3, 0.8], [0.6, 0.5]])[: 2 if op in BINARY else 1]
    for slope, move in zip(_SLOPES[op](function(*args), *args), step * np.eye(len(args))[..., None], strict=True):
        difference = (function(*(args + move)) - function(*(args - move))) / (2 * step)
        assert np.abs(slope) == pytest.approx(abs(difference), rel=0.25 if op == "erfcx" else 0.01)
