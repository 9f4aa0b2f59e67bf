"""The model of rounding."""

import numpy as np
import pytest

from derive.codegen.floats import operation, slopes
from derive.codegen.program import UNARY
from derive.core.tree import Node, symbol

BINARY = ("add", "sub", "mul", "div", "pow", "hypot", "max", "min")


@pytest.mark.parametrize("op", [*UNARY, "neg", "copy", *BINARY])
def test_each_slope_agrees_with_a_finite_difference(op):
    node = Node(op, (symbol("u"), symbol("v"))[: 2 if op in BINARY else 1])
    function, step = operation(node), 1e-6
    args = np.array([[1.2, 1.9] if op == "acosh" else [0.3, 0.8], [0.6, 0.5]])[: len(node.args)]
    for slope, move in zip(slopes(node, function(*args), [*args]), step * np.eye(len(args))[..., None], strict=True):
        difference = (function(*(args + move)) - function(*(args - move))) / (2 * step)
        assert np.abs(slope) == pytest.approx(abs(difference), rel=0.25 if op == "erfcx" else 0.01)
