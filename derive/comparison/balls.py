"""The value of a line in index notation as balls (Arb), for many sets of inputs at once."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce

import numpy as np
from flint import arb, arb_mat, ctx

from derive.core.functions import op_of
from derive.core.tree import (
    COMPARISONS,
    Node,
    branches,
    index,
    indices_of,
    rational,
    size_of,
    symbol,
    tensor_of,
    with_last,
)
from derive.core.values import UNDEFINED, ball, sign_of, true_value
from derive.tensor.arrays import Evaluation, IndexedArray, combined, labelled

ROWS, STEPS = symbol("rows of a batch"), symbol("steps away")  # sizes that no formula can name
ROW, STEP = LEADING = index("row", ROWS), index("step", STEPS)

as_balls = np.frompyfunc(arb, 1, 1)


class Balls(Evaluation):
    """Every input has the `LEADING` axes first. Step 0 is the point itself, where a stop-gradient keeps its value.

    A condition is 1, 0 or NaN, so that a case which cannot be decided has no value.
    """

    def every(self, node: Node) -> np.ndarray:
        """An entry's whole tensor."""
        return self.whole(self(node), (*LEADING, *indices_of(node)))

    def _define(self, tensor: Node) -> None:
        name, body = self.system.definitions[tensor]
        self.tensors[tensor] = self.whole(self(body), (*LEADING, *indices_of(name)))

    def _start(self, tensor: Node) -> np.ndarray:
        return np.zeros([self.sizes[size] for size in (ROWS, STEPS, *self.system.shapes[tensor])])

    def _compute(self, node: Node) -> IndexedArray:
        match node.op, node.args:
            case "number" | "pi", _:
                return IndexedArray(np.array(arb.pi() if node.op == "pi" else ball(Fraction(node.value))), ())
            case "name" | "entry", _ if node not in self.sizes:
                return self._at(self.tensors[tensor_of(node)], (*LEADING, *indices_of(node)))
            case "sg", (u,):
                value = self(u)
                others = tuple(axis for axis in value.axes if axis != STEP)
                return IndexedArray(value.along((STEP, *others))[0, ...], others)
            case "greatest" | "least" as op, (body, k, *_):
                value, pick = self(body), np.frompyfunc(arb.max if op == "greatest" else arb.min, 2, 1)
                others = tuple(axis for axis in value.axes if axis != k)
                return IndexedArray(np.asarray(pick.reduce(as_balls(self.whole(value, (k, *others))))), others)
            case "pow", (u, v):
                power = rational(v)
                if power is not None and power.denominator == 1:
                    return combined(lambda base: as_balls(base) ** power.numerator, self(u))
                return combined(lambda base, exponent: as_balls(base) ** exponent, self(u), self(v))
            case "div", (u, v):
                return combined(lambda top, bottom: as_balls(top) / bottom, self(u), self(v))
            case "cases", _:
                result = IndexedArray(np.array(UNDEFINED), ())
                for chosen, condition in reversed(branches(node)):
                    result = combined(_chosen, self(condition), self(chosen), result)
                return result
            case "and" | "or" as op, args:
                return reduce(partial(combined, np.minimum if op == "and" else np.maximum), map(self, args))
            case op, _ if op in COMPARISONS:
                sides = map(self, self.system.compared(node))
                return combined(np.vectorize(partial(_compared, COMPARISONS[op]), otypes=[float]), *sides)
            case _, args if function := op_of(node):
                if function.definition and not function.arb:
                    return self(function.definition(*args))
                each = np.frompyfunc(lambda *values: true_value(function, *map(arb, values)), len(args), 1)
                return combined(each, *map(self, args))
        return super()._compute(node)

    def _of_matrix(self, op: str, name: Node) -> IndexedArray:
        own = indices_of(name)[-2:]
        square = tuple(index(role, size_of(own[0])) for role in ("left", "right"))
        value = self(with_last(name, *square))
        others = tuple(axis for axis in value.axes if axis not in square)
        stack = value.along((*others, *square))
        found = np.empty(stack.shape[:-2] if op == "determinant" else stack.shape, object)
        for place in np.ndindex(stack.shape[:-2]):
            matrix = arb_mat(stack[place].tolist())
            found[place] = matrix.det() if op == "determinant" else matrix.inv(nonstop=True).tolist()
        return labelled(found, others if op == "determinant" else (*others, *own))


def _chosen(test: np.ndarray, chosen: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(test == 1, chosen, np.where(test == 0, other, np.array(UNDEFINED)))


def _compared(allowed: Sequence[int], left: arb | float, right: arb | float) -> float:
    """Sides that differ only by the rounding of the balls are equal."""
    gap = arb(left) - right
    side = sign_of(gap)
    if side is None and not gap.rad() < arb(2) ** (32 - ctx.prec):
        return math.nan
    return (side or 0) in allowed
