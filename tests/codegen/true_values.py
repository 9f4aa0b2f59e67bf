"""Formulas, points and true values that owe nothing to `derive`: SymPy differentiates, and mpmath evaluates."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import sympy as sp

ULPS, FEW_BITS = 8, 256
ASSUMPTIONS = {"positive": "{} > 0", "unit": "0 < {} < 1", "label": "{} in {{0, 1}}"}


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    ranges: dict = field(hash=False)
    wrt: str

    @property
    def assume(self):
        return ", ".join(ASSUMPTIONS[kind].format(name) for name, kind in self.ranges.items() if kind != "real") or None

    @property
    def symbols(self):
        return sp.symbols(list(self.ranges), real=True)

    def expression(self, order=0):
        named = dict(zip(self.ranges, self.symbols))
        return sp.sympify(self.text, named).diff(named[self.wrt], order)


def cases(group):
    text = Path(__file__).with_name("formulas.txt").read_text().partition(f"[{group}]\n")[2].partition("\n\n")[0]
    for line in text.splitlines():
        name, formula, variables = line.split(" | ")
        ranges = dict(variable.split(":") for variable in variables.split())
        wrt = next(variable for variable in ranges if "*" in variable).strip("*")
        yield Case(name, formula, {variable.strip("*"): kind for variable, kind in ranges.items()}, wrt)


def draw(kinds, count, dtype, seed=0):
    """A row for each variable. A third of its sizes are below 8, a third from 1e-12 to 1, and a third from 1 to 800."""
    rng, rows = np.random.default_rng(seed), []
    for kind in kinds:
        sizes = [rng.uniform(0, 8, count), 10 ** rng.uniform(-12, 0, count), 800 ** rng.random(count)]
        size, heads = np.choose(rng.integers(3, size=count), sizes), rng.random(count) < 0.5
        unit = np.where(heads, size / (1 + size), 1 / (1 + np.maximum(size, 1e-6)))
        sign = np.where(heads, 1, -1)
        rows.append({"real": sign * size, "positive": size, "unit": unit, "label": heads, "sign": sign}[kind])
    return np.array(rows, dtype)


class Reference:
    """The true value and the condition number at each point where two precisions agree on a value that is not 0."""

    def __init__(self, symbols, expression, table, labels=(), bits=1400):
        function, kept = sp.lambdify(symbols, expression, "mpmath"), []
        for point in table.T.tolist():
            value, check, enough = _evaluate(function, point, bits), _evaluate(function, point, FEW_BITS), FEW_BITS
            with mpmath.workprec(FEW_BITS):
                if not (value and abs(check / value - 1) < 1e-50):  # the dear precisions only where they are needed
                    check, enough = _evaluate(function, point, 2 * bits), bits
            if value and abs(check / value - 1) < 1e-25 and abs(value) < np.finfo(table.dtype).max:
                nearby = (_evaluate(function, point, enough, k) for k, s in enumerate(symbols) if s.name not in labels)
                with mpmath.workprec(bits):
                    kept.append([*point, float(value), float(sum(abs(near / value - 1) for near in nearby) * 2**70)])
        *columns, self.value, self.condition = np.array(kept).T
        self.inputs = np.array(columns, table.dtype)

    @classmethod
    @cache
    def of(cls, case, order, dtype, count, seed=0):
        labels = [name for name, kind in case.ranges.items() if kind == "label"]
        return cls(case.symbols, case.expression(order), draw(case.ranges.values(), count, dtype, seed), labels)

    def excess(self, got):
        """The error over the bound, at each point. Below the normal range of floats, the bound is absolute."""
        dtype, size = self.inputs.dtype, abs(self.value)
        bound = ULPS * np.spacing(size.astype(dtype)).astype(float) * np.fmax(1, self.condition)
        with np.errstate(all="ignore"):
            excess = abs(np.asarray(got) - self.value) / np.where(
                size < np.finfo(dtype).tiny, np.finfo(dtype).tiny, bound
            )
        return np.where(np.isnan(excess), np.inf, excess)

    def excess_in_large_arrays(self, function):
        """They take another path. Most of each is the plainest point, since the slow path may take the others."""
        large = np.repeat(self.inputs[:, [abs(np.log(abs(self.value) + 1e-300)).argmin()]], 70_000, axis=1)
        large[:, : len(self.value)] = self.inputs
        return self.excess(function(*large)[: len(self.value)])


def _evaluate(function, point, bits, moved=None):
    with mpmath.workprec(bits):
        try:
            value = function(*(mpmath.mpf(x) * (1 - mpmath.ldexp(k == moved, -70)) for k, x in enumerate(point)))
            return mpmath.mpf(value) if mpmath.isfinite(value) else mpmath.mpf(0)
        except (ArithmeticError, TypeError):  # a pole, or a complex value
            return mpmath.mpf(0)
