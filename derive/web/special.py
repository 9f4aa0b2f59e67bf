"""In the page, this module is `scipy.special`, of which there is no wheel for WebAssembly.

Code is run while it is being made, to measure its error. These are the true values, rounded once. The search allows for
SciPy's own rounding by itself, and the code that comes out imports the real SciPy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, arb

from derive.core.values import precision

_LARGE = 1e8  # from here, erfcx(x) is 1/(x√π) to the last bit


def _entrywise(function: Callable[..., arb], at_infinity: tuple[float, float]) -> Callable[..., Any]:
    """`at_infinity` has the limits at -∞ and ∞ of the last argument."""

    def value(*args: float) -> float:
        if np.isinf(args[-1]):
            return at_infinity[int(args[-1] > 0)]
        found = function(*map(arb, args))
        return float(found) if found.is_finite() else np.nan

    def apply(*args: Any) -> Any:
        with precision(128):
            return np.vectorize(value, otypes=[float])(*args).astype(np.result_type(args[-1], 1.0))

    return apply


def _erfcx(x: arb) -> arb:
    return 1 / (x * arb.pi().sqrt()) if x > _LARGE else x.erfc() * (x * x).exp()


erf = _entrywise(arb.erf, (-1, 1))
erfc = _entrywise(arb.erfc, (2, 0))
erfcx = _entrywise(_erfcx, (np.inf, 0))
erfinv = _entrywise(arb.erfinv, (np.nan, np.nan))
gamma = _entrywise(arb.gamma, (np.nan, np.inf))
factorial = _entrywise(lambda x: (x + 1).gamma() if x >= 0 else arb(0), (0, np.inf))
gammaln = _entrywise(lambda x: acb(x).lgamma().real, (-np.inf, np.inf))
psi = _entrywise(arb.digamma, (np.nan, np.inf))
polygamma = _entrywise(lambda n, x: acb(x).polygamma(n).real if x > -1000 else arb("nan"), (np.nan, 0))
beta = _entrywise(lambda a, b: (acb(a).lgamma() + acb(b).lgamma() - acb(a + b).lgamma()).exp().real, (np.nan, 0))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    raise ImportError(f"code with SciPy's {name} cannot be checked in the page; use `derive code`")
