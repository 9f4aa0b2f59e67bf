"""True values of a formula at many points at once, in ball arithmetic."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce

import numpy as np
from flint import arb, ctx

from derive.codegen.domain import either, faults
from derive.codegen.forms import defined, record
from derive.codegen.program import is_opaque
from derive.codegen.walks import inside_out
from derive.core.effort import spend
from derive.core.tree import COMPARISONS, Node, branches, rational
from derive.core.values import UNDEFINED, Point, precision, sign_of, true_value

PRECISIONS = (128, 512, 2400, 6000)
OPAQUE_BITS = 512  # beyond it a special function can take seconds for one value
GOOD_BITS, MAX_FORMS = 76, 12
NEGLIGIBLE, _ENORMOUS = arb(2) ** -1200, arb(2) ** 1200

Balls = list[arb]
Columns = Mapping[Node, Balls]
Rewriter = Callable[[Mapping[Node, arb]], Iterable[Node]]


def _evaluate(formula: Node, columns: Columns) -> list:
    """`Point`, a column at a time, which is several times as fast. A condition is 1 or 0, or 1/2 if undecided."""
    size = _size(columns)

    @inside_out
    def values(node: Node) -> list:
        spend(size * _effort(node))
        match node.op, node.args:
            case "name", _:
                return columns[node]
            case "true", _:
                return [1] * size
            case _, ():
                return [Point({})(node)] * size
            case "add" | "mul" | "and" | "or" as op, args:
                join = {"add": operator.add, "mul": operator.mul, "and": min, "or": max}
                return reduce(lambda left, right: list(map(join[op], left, right)), map(values, args))  # type: ignore
            case "neg", (u,):
                return list(map(operator.neg, values(u)))
            case "div", (u, v):
                return list(map(operator.truediv, values(u), values(v)))
            case "pow", (u, v) if (power := rational(v)) is not None and power.denominator == 1:
                return [base**power.numerator for base in values(u)]
            case "pow", (u, v):
                return list(map(operator.pow, values(u), values(v)))
            case "sign", (u,):
                return [UNDEFINED if side is None else arb(side) for side in map(sign_of, values(u))]
            case op, (u, v) if op in COMPARISONS:
                return [0.5 if side is None else side in COMPARISONS[op] for side in map(sign_of, values(u - v))]
            case "cases", _:
                result = [UNDEFINED] * size
                for value, test in reversed(branches(node)):
                    rows = zip(values(test), values(value), result)
                    result = [then if holds == 1 else UNDEFINED if holds else other for holds, then, other in rows]
                return result
        function = record(node)
        assert function
        if function.definition and not function.arb:
            return values(function.definition(*node.args))
        operands = list(map(values, node.args))
        with precision(ctx.prec if function.cost else min(ctx.prec, OPAQUE_BITS)):
            return list(map(function.arb or partial(true_value, function), *operands))

    return values(formula)


def holds(test: Node | None, columns: Columns, bits: int) -> list[bool]:
    """Where `test` is sure to hold."""
    with precision(bits):
        return [value == 1 for value in _evaluate(test, columns)] if test else [False] * _size(columns)


def _size(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _effort(node: Node) -> float:
    """For one value, at the working precision."""
    length = (ctx.prec / 1000) ** 1.5
    if is_opaque(node) and not defined(node):
        return min(ctx.prec, OPAQUE_BITS) / 30
    if (function := record(node)) and function.cost and not function.cases:
        return function.cost * (0.02 + 0.15 * length)
    return len(node.args) * (0.012 + 0.01 * length)


def _is_settled(value: arb) -> bool:
    return value.is_finite() and (
        value.rel_accuracy_bits() >= GOOD_BITS or abs(value) < NEGLIGIBLE or abs(value) > _ENORMOUS
    )


class Truth:
    """No precision can tell 1 - σ(10³⁰⁰) from 0. For such a point, `rewriter` gives equal forms that settle there."""

    def __init__(self, formula: Node, rewriter: Rewriter = lambda at: ()) -> None:
        self.formula, self.forms, self.rewriter = formula, [formula], rewriter
        self.undefined = either(*faults(formula))

    def balls(self, columns: Columns, precisions: Sequence[int] = PRECISIONS, patience: int = 3) -> Balls:
        """UNDEFINED where the formula has no value, or none that could be found."""
        found, left = [UNDEFINED] * _size(columns), list(range(_size(columns)))
        for bits in precisions:
            with precision(bits):
                left = [row for row, out in zip(left, self.outside(select(columns, left), bits)) if not out]
                for form in self.forms[::-1]:
                    left = self._settle(form, columns, left, found)
                # A rewriting is quicker than more bits, and helps with more.
                for _ in range(patience if bits == PRECISIONS[1] else 0):
                    far = [row for row in left if any(abs(column[row]) > 50 for column in columns.values())]
                    if not far or len(self.forms) > MAX_FORMS:
                        break
                    at = {name: column[far[len(far) // 2]] for name, column in columns.items()}
                    for form in [form for form in dict.fromkeys(self.rewriter(at)) if form not in self.forms]:
                        fewer = self._settle(form, columns, left, found)
                        if len(fewer) < len(left) or form.find("erfcx"):
                            self.forms, left = [*self.forms, form], fewer
        return found

    def outside(self, columns: Columns, bits: int = PRECISIONS[0]) -> list[bool]:
        """Where the formula is sure to have no real value."""
        return holds(self.undefined, columns, bits)

    def _settle(self, form: Node, columns: Columns, rows: list[int], found: Balls) -> list[int]:
        """Fill in `found`, and give the rows that are still open."""
        spend(len(rows) * (0.1 + len(columns) / 80))
        left = []
        for row, value in zip(rows, _evaluate(form, select(columns, rows)) if rows else ()):
            if _is_settled(value):
                found[row] = value
            else:
                left.append(row)
        return left


def select(columns: Columns, rows: list[int]) -> Columns:
    return {name: [column[row] for row in rows] for name, column in columns.items()}


def as_balls(names: Iterable[Node], table: np.ndarray) -> Columns:
    return {name: list(map(arb, row)) for name, row in zip(names, table.tolist())}


def as_floats(balls: Balls) -> np.ndarray:
    return np.array([float(ball) if ball.is_finite() else math.nan for ball in balls])
