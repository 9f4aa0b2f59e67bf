"""exp, log, erf and their kin in plain arithmetic, as rules for a trace that is to be compiled.

A call sends every vector through memory, and SciPy's erf takes one element at a time. These have no calls and no
branches. They need steps that NumPy lacks:

fma(a, b, c)       a b + c, rounded once
power_of_two(k)    for a whole k in the range of normal numbers
exponent(x)        the whole part of log₂ x, for a positive normal x
scale(x, k)        x 2^k, on a processor that has it
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from numeric.native.builder import AVX512
from numeric.native.trace import Rules, Tracer

_LOG2_HEAD = 0.693359375  # so short that its product with any exponent is exact
_LOG2_TAIL = -2.121944400546905827679e-4

# erfcx on [0, ∞) as a ratio of polynomials, exact at both ends: minimax fits, with relative errors of 5e-8 and 1e-17
# fmt: off
_ERFCX_SINGLE = (
    (0.5641895835477563, 3.5517910264383805, 10.510327156767165, 16.670819801837307, 12.39908003056265),
    (1.0, 6.295395818939071, 19.128447867727477, 32.70872719271757, 30.661716820949046, 12.39908003056265),
)
_ERFCX_DOUBLE = (
    (0.5641895835477563, 11.698109307282147, 120.21940491107084, 793.7368291364809, 3695.781826837676,
     12617.902963736578, 31923.210400646265, 59132.38512143193, 77032.57155887765, 64247.473252106356,
     26471.665022131852),
    (1.0, 20.734358890005915, 213.58334718819052, 1417.229078854493, 6656.644404602142, 23057.71447221679,
     59752.42679304212, 115314.23835149544, 161814.27840586257, 156761.1876141067, 94117.54858141096,
     26471.665022131852),
)
# fmt: on


def _step(operation: str) -> Callable[..., Any]:
    return lambda *operands: next(x for x in operands if isinstance(x, Tracer)).trace.step(operation, *operands)


fma, power_of_two, exponent = map(_step, ("fma", "power_of_two", "exponent"))


def _polynomial(coefficients: Sequence[float], x: Any) -> Any:
    """From the highest power down."""
    first, second, *rest = coefficients
    total = x + second if first == 1 else fma(first, x, second)
    for coefficient in rest:
        total = fma(total, x, coefficient)
    return total


def _economised(coefficients: Sequence[float], low: float, high: float, terms: int) -> list[float]:
    """A Taylor series with fewer terms, and nearly the same values from `low` to `high`."""
    series = Polynomial(coefficients[::-1]).convert([low, high], Chebyshev).truncate(terms)
    return series.convert(kind=Polynomial).coef[::-1].tolist()


def _scale(x: Any, k: Any) -> Any:
    """In two halves, since one power alone could be out of range."""
    half = np.rint(k * 0.5)
    return x * power_of_two(half) * power_of_two(k - half)


scale = _step("scale") if AVX512 else _scale


def _at_most(x: Any, limit: float) -> Any:
    """NaN stays NaN."""
    return np.where(x > limit, limit, x)


def _within(x: Any, low: float, high: float) -> Any:
    return _at_most(np.where(x < low, low, x), high)


@cache
def rules(dtype: np.dtype) -> Rules:
    info, single = np.finfo(dtype), dtype == np.float32
    far = (info.maxexp + info.nmant + 1) * math.log(2)  # beyond it exp is 0 or infinity
    exp_series = _economised([1 / math.factorial(k) for k in range(15, 1, -1)], -0.347, 0.347, 5 if single else 11)
    log_series = _economised([2 / k for k in range(25, 1, -2)], 0, 0.0295, 3 if single else 7)
    sinh_series = [1 / math.factorial(k) for k in range(9 if single else 17, 1, -2)]
    erf_series = [(-1) ** k / math.factorial(k) / (k + 0.5) / math.sqrt(math.pi) for k in range(8 if single else 15)]

    def reduced(x: Any) -> tuple[Any, Any]:
        """A small r and a whole n with exp(x) = exp(r) 2^n, for an x that is not far."""
        n = np.rint(x * (1 / math.log(2)))
        return fma(n, -_LOG2_TAIL, fma(n, -_LOG2_HEAD, x)), n

    def exp(x: Any, shift: int = 0) -> Any:
        r, n = reduced(_within(x, -far, far))
        return scale(_polynomial([*exp_series, 1, 1], r), n + shift if shift else n)

    def expm1(x: Any) -> Any:
        r, n = reduced(_within(x, -40, far))
        return scale(fma(r * r, _polynomial(exp_series, r), r) + (1 - scale(1, -n)), n)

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
        half = exp(abs(x), -1)
        return half + sign * 0.25 / half

    def sinh(x: Any) -> Any:
        near_zero = fma(x * (x * x), _polynomial(sinh_series, x * x), x)
        return np.where(abs(x) < 1, near_zero, np.copysign(hyperbolic(x, -1), x))

    def hypot(x: Any, y: Any) -> Any:
        size, big = abs(x) + abs(y), 2.0 ** (info.maxexp // 3)
        unit = np.where(size > big, big**-2, np.where(size < 1 / big, big**2, 1))
        return np.sqrt(fma(x * unit, x * unit, (y * unit) * (y * unit))) / unit

    def gaussian(x: Any, sign: int, factor: Any) -> Any:
        """factor exp(±x²), in which x² is never rounded, for an x² that is not far."""
        n = np.rint(x * x * (sign / math.log(2)))
        r = fma(n, -_LOG2_TAIL, fma(x if sign > 0 else -x, x, n * -_LOG2_HEAD))
        return scale(factor * _polynomial([*exp_series, 1, 1], r), n)

    def ratio(x: Any) -> Any:
        above, below = _ERFCX_SINGLE if single else _ERFCX_DOUBLE
        return _polynomial(above, x) / _polynomial(below, x)

    def tail(x: Any) -> Any:
        """erfc |x|"""
        size = _at_most(abs(x), math.sqrt(far))
        return gaussian(size, -1, ratio(size))

    def erfcx(x: Any) -> Any:
        size = _at_most(abs(x), 1e7 if single else 1e17)  # from here on it falls as 1/x
        value = ratio(size) * np.where(abs(x) > size, size / abs(x), 1)
        return np.where(x < 0, gaussian(_at_most(abs(x), math.sqrt(far)), 1, 2) - value, value)

    def erfc(x: Any) -> Any:
        return np.where(x < 0, 2 - tail(x), tail(x))

    def erf(x: Any) -> Any:
        near_zero = x * _polynomial(erf_series[::-1], x * x)
        return np.where(abs(x) < 0.7, near_zero, np.copysign(1 - tail(x), x))

    found = {rule.__name__: rule for rule in (exp, expm1, log, log1p, tanh, sinh, hypot, erf, erfc, erfcx)}
    return found | {  # type: ignore[operator]
        "cosh": lambda x: hyperbolic(x, 1),
        "nan_to_num": lambda x: np.where(x == x, _within(x, info.min, info.max), 0),
        # Each passes on a NaN, as NumPy's does.
        "maximum": lambda x, y: np.where((x < y) | (y != y), y, x),
        "minimum": lambda x, y: np.where((x > y) | (y != y), y, x),
        "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -1, abs(x))),
    }
