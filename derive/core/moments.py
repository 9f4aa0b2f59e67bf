"""The moments of the named distributions of one number, beyond the mean and the variance in their records."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial, prod

from derive.core.distributions import record_of
from derive.core.functions import log
from derive.core.tree import ONE, ZERO, Node, add, apply, mul, number

HIGHEST_ORDER = 64
Moment = Callable[..., Node]  # of an order and the parameters


def _rising(start: Node, count: int, step: int = 1) -> Node:
    return mul(*(start + step * k if k else start for k in range(count)))


def _odd_product(order: int) -> int:
    return prod(range(1, order, 2))


@cache
def _stirling(n: int, k: int) -> int:
    return int(n == k) if n == 0 or k == 0 else k * _stirling(n - 1, k) + _stirling(n - 1, k - 1)


# E[(X - mean)ⁿ] for even n, where the odd ones are 0
_SYMMETRIC: dict[str, Moment] = {
    "normal": lambda n, mean, v: _odd_product(n) * v ** (n // 2),
    "Laplace": lambda n, mean, b: factorial(n) * b**n,
    "uniform": lambda n, a, b: (b - a) ** n / (2**n * (n + 1)),
    "Student's t": lambda n, nu: _odd_product(n) * nu ** (n // 2) / _rising(nu - 2, n // 2, -2),
}
# E[Xⁿ]
_RAW: dict[str, Moment] = {
    "Bernoulli": lambda n, p: p,
    "exponential": lambda n, rate: factorial(n) / rate**n,
    "gamma": lambda n, a, b: _rising(a, n) / b**n,
    "beta": lambda n, a, b: _rising(a, n) / _rising(a + b, n),
}
# E[X(X - 1)...(X - n + 1)]
_FALLING: dict[str, Moment] = {
    "Poisson": lambda n, rate: rate**n,
    "binomial": lambda n, trials, p: _rising(trials, n, -1) * p**n,
    "geometric": lambda n, p: factorial(n) * (1 - p) ** (n - 1) / p**n,
}


def has_moments(law: Node) -> bool:
    return law.op == "distribution" and law.value in (*_SYMMETRIC, *_RAW, *_FALLING)


def moment_conditions(law: Node, order: int) -> tuple[Node, ...]:
    """What it takes, beyond the conditions of `law`, for a moment to exist."""
    return (apply(">", law.args[0], order),) if law.value == "Student's t" else ()


def mean_of(law: Node) -> Node:
    return ZERO if law.value == "Student's t" else record_of(law).mean(*law.args)


def central_moment(law: Node, order: int) -> Node | None:
    """E[(X - mean)ⁿ], where it has a formula of its own."""
    if law.value in _SYMMETRIC and 0 < order <= HIGHEST_ORDER:
        return ZERO if order % 2 else _SYMMETRIC[law.value](order, *law.args)
    return {1: ZERO, 2: record_of(law).variance(*law.args)}.get(order) if has_moments(law) else None


def raw_moment(law: Node, order: int) -> Node | None:
    if not (has_moments(law) and 0 < order <= HIGHEST_ORDER):
        return None
    if order == 1:
        return mean_of(law)
    if law.value in _RAW:
        return _RAW[law.value](order, *law.args)
    if law.value in _FALLING:
        return add(*(_stirling(order, k) * _FALLING[law.value](k, *law.args) for k in range(order, 0, -1)))
    mean, spreads = mean_of(law), {k: _SYMMETRIC[law.value](k, *law.args) for k in range(2, order + 1, 2)}
    rest = (comb(order, k) * (mean ** (order - k) if k < order else ONE) * spread for k, spread in spreads.items())
    return add(mean**order, *rest)


def log_moments(law: Node, x: Node) -> dict[Node, Node]:
    """The expectation of each logarithm that has one in closed form."""

    def digamma(u: Node) -> Node:
        return apply("digamma", u)

    match law.value, law.args:
        case "gamma", (a, b):
            return {log(x): digamma(a) - log(b)}
        case "exponential", (rate,):
            return {log(x): digamma(number(1)) - log(rate)}
        case "beta", (a, b):
            return {log(x): digamma(a) - digamma(a + b), log(1 - x): digamma(b) - digamma(a + b)}
        case "Student's t", (nu,):
            return {log(1 + x**2 / nu): digamma((nu + 1) / 2) - digamma(nu / 2)}
    return {}
