"""In the page, this module is `scipy.special`, of which there is no wheel for WebAssembly.

Code is run while it is being made, to measure its error. The search allows for SciPy's own rounding by itself, and the
code that comes out imports the real SciPy.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, arb

from derive.core.values import precision


def _entrywise(function: Callable[..., float]) -> Callable[..., Any]:
    def apply(*args: Any) -> Any:
        with precision(96):
            return np.vectorize(function, otypes=[float])(*args).astype(np.result_type(args[-1], 1.0))

    return apply


def _by_arb(function: Callable[..., arb], at_infinity: float, at_zero: float = math.nan) -> Callable[..., Any]:
    """The true values, rounded once. A ball has no value at a pole or at ∞, where SciPy gives the limit."""

    def value(*args: float) -> float:
        if (found := function(*map(arb, args))).is_finite():
            return float(found)
        return at_zero if args[-1] == 0 else at_infinity if args[-1] > 1 else math.nan

    return _entrywise(value)


def _erfcx(x: float) -> float:
    if x < -26.62:
        return math.inf
    if x < 25:
        high = float(np.float32(x))  # whose square is exact
        return math.exp(high * high) * math.exp((x - high) * (x + high)) * math.erfc(x)
    fraction = x
    for k in range(8, 0, -1):
        fraction = x + k / 2 / fraction
    return 1 / math.sqrt(math.pi) / fraction


erf, erfc, erfcx = map(_entrywise, (math.erf, math.erfc, _erfcx))
gamma = _by_arb(arb.gamma, math.inf, math.inf)
gammaln = _by_arb(lambda x: acb(x).lgamma().real, math.inf, math.inf)
psi = _by_arb(arb.digamma, math.inf, -math.inf)
polygamma = _by_arb(lambda n, x: acb(x).polygamma(n).real if x > -1000 else arb("nan"), 0, math.inf)


def __getattr__(name: str) -> Any:
    raise (AttributeError if name.startswith("_") else ImportError)(f"SciPy's {name}")
