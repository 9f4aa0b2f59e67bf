"""exp, log, erf and their kin in plain arithmetic, as rules for a trace that is to be compiled.

A call to the C library keeps a loop from using vector instructions, which makes tanh ten times slower than NumPy's.
These have no calls and no branches. They need three steps that NumPy lacks:

fma(a, b, c)       a b + c, rounded once
power_of_two(k)    for a whole k in the range of normal numbers
exponent(x)        the whole part of log₂ x, for a positive normal x
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from numeric.trace import Rules, Tracer

_LOG2_HEAD = 0.693359375  # so short that its product with any exponent is exact
_LOG2_TAIL = -2.121944400546905827679e-4
_MIDDLE = 3  # of erfcx's fit; this needs the fewest terms


def _step(operation: str) -> Callable[..., Any]:
    return lambda *operands: next(x for x in operands if isinstance(x, Tracer)).trace.step(operation, *operands)


fma, power_of_two, exponent = map(_step, ("fma", "power_of_two", "exponent"))


def _polynomial(coefficients: Sequence[float], x: Any) -> Any:
    """From the highest power down."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


def _within(x: Any, limit: float) -> Any:
    """NaN stays NaN."""
    x = np.where(x > limit, limit, x)
    return np.where(x < -limit, -limit, x)


@cache
def _erfcx_fit(terms: int) -> list[float]:
    """The polynomial p with (x + ½) erfcx(x) = ½ + u p(2u − 1), where u = x/(x + 3), through Chebyshev's points."""
    import mpmath  # slow to import

    exact = mpmath.MPContext()
    exact.dps = 30

    def wanted(u: Any) -> Any:
        x = _MIDDLE * u / (1 - u)
        return ((x + 0.5) * exact.erfc(x) * exact.exp(x * x) - 0.5) / u

    points = [exact.cospi(exact.mpf(2 * k + 1) / (2 * terms)) for k in range(terms)]
    powers = [[t**k for k in reversed(range(terms))] for t in points]
    return list(map(float, exact.lu_solve(powers, [wanted((t + 1) / 2) for t in points])))


@cache
def rules(dtype: np.dtype) -> Rules:
    info, single = np.finfo(dtype), dtype == np.float32
    far = (info.maxexp + info.nmant + 1) * math.log(2)  # beyond it exp is 0 or infinity
    exp_series = [1 / math.factorial(k) for k in range(7 if single else 13, 1, -1)]
    log_series = [2 / k for k in range(9 if single else 21, 1, -2)]
    sinh_series = [1 / math.factorial(k) for k in range(9 if single else 17, 1, -2)]
    erf_series = [(-1) ** k / math.factorial(k) / (k + 0.5) / math.sqrt(math.pi) for k in range(8 if single else 15)]

    def reduced(x: Any) -> tuple[Any, Any, Any]:
        """p, j and k with exp(x) = (1 + p) 2^j 2^k. One power alone could be out of range."""
        x = _within(x, far)
        n = np.rint(x * (1 / math.log(2)))
        r = fma(n, -_LOG2_TAIL, fma(n, -_LOG2_HEAD, x))
        j = np.rint(n * 0.5)
        return fma(r * r, _polynomial(exp_series, r), r), j, n - j

    def exp(x: Any) -> Any:
        p, j, k = reduced(x)
        return fma(p, power_of_two(j), power_of_two(j)) * power_of_two(k)

    def expm1(x: Any) -> Any:
        p, j, k = reduced(x)
        return fma(p, power_of_two(j), power_of_two(j) - power_of_two(-k)) * power_of_two(k)

    def log(x: Any, lost: Any = None) -> Any:
        """Of x + `lost`, which is what rounding took from x."""
        small, lift = x < 1, info.nmant + 2
        scaled = x * np.where(small, 2.0**lift, 0.25)  # away from both ends of the range
        n = exponent(scaled * math.sqrt(2))
        f = fma(scaled, power_of_two(-n), -1)  # scaled = (1 + f) 2^n, with 1 + f between √½ and √2
        n, s, half_square = n - np.where(small, lift, -2), f / (f + 2), 0.5 * f * f
        slight = n * _LOG2_TAIL if lost is None else fma(n, _LOG2_TAIL, lost / x)
        rest = fma(s, fma(s * s, _polynomial(log_series, s * s), half_square), slight)
        value = fma(n, _LOG2_HEAD, f - (half_square - rest))
        return np.where(x > 0, np.where(x < np.inf, value, x), np.where(x == 0, -np.inf, np.nan))

    def log1p(x: Any) -> Any:
        return log(x + 1, x - (x + 1 - 1))

    def tanh(x: Any) -> Any:
        t = expm1(-2 * abs(x))
        return np.copysign(t / (t + 2), x)

    def hyperbolic(x: Any, sign: int) -> Any:
        """(exp |x| ± exp −|x|)/2, which is in range a little longer than exp |x| is."""
        p, j, k = reduced(abs(x))
        half = fma(p, power_of_two(j - 1), power_of_two(j - 1)) * power_of_two(k)
        return half + sign * 0.25 / half

    def sinh(x: Any) -> Any:
        near_zero = fma(x * (x * x), _polynomial(sinh_series, x * x), x)
        return np.where(abs(x) < 1, near_zero, np.copysign(hyperbolic(x, -1), x))

    def hypot(x: Any, y: Any) -> Any:
        size, big = abs(x) + abs(y), 2.0 ** (info.maxexp // 3)
        scale = np.where(size > big, big**-2, np.where(size < 1 / big, big**2, 1))
        return np.sqrt(fma(x * scale, x * scale, (y * scale) * (y * scale))) / scale

    def gaussian(x: Any, sign: int) -> Any:
        """exp(±x²), with the rounding of x² made good."""
        x = _within(x, math.sqrt(far))
        value = exp(sign * (x * x))
        return value * fma(fma(x, x, -(x * x)), sign, 1)

    def tail(x: Any) -> Any:
        """erfcx |x|"""
        size = np.where(abs(x) > 1e30, 1e30, abs(x))
        u = size / (size + _MIDDLE)
        return fma(u, _polynomial(_erfcx_fit(12 if single else 25), fma(u, 2, -1)), 0.5) / (abs(x) + 0.5)

    def erfcx(x: Any) -> Any:
        return np.where(x < 0, 2 * gaussian(x, 1) - tail(x), tail(x))

    def erfc(x: Any) -> Any:
        beyond = tail(x) * gaussian(x, -1)
        return np.where(x < 0, 2 - beyond, beyond)

    def erf(x: Any) -> Any:
        near_zero = x * _polynomial(erf_series[::-1], x * x)
        return np.where(abs(x) < 0.7, near_zero, np.copysign(1 - tail(x) * gaussian(x, -1), x))

    found = {rule.__name__: rule for rule in (exp, expm1, log, log1p, tanh, sinh, hypot, erf, erfc, erfcx)}
    return {**found, "cosh": lambda x: hyperbolic(x, 1)}  # type: ignore[dict-item]
