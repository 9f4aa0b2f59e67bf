"""The distributions of `sympy.stats`, in the parameters of our records."""

from collections.abc import Callable

import sympy as sp

from derive.read.vocabulary import Misuse

MOMENTS = {"Expectation": "expected", "Variance": "variance", "Covariance": "covariance"}
_AS_OURS: dict[str, tuple[str, Callable[..., tuple[sp.Expr, ...] | None]]] = {
    "Bernoulli": ("Bernoulli", lambda p, *outcomes: (p,) if outcomes == (1, 0) else None),
    "Binomial": ("binomial", lambda n, p, *outcomes: (n, p) if outcomes == (1, 0) else None),
    "Poisson": ("Poisson", lambda rate: (rate,)),
    "Geometric": ("geometric", lambda p: (p,)),
    "Uniform": ("uniform", lambda a, b: (a, b)),
    "Exponential": ("exponential", lambda rate: (rate,)),
    "Laplace": ("Laplace", lambda mean, scale: (mean, scale)),
    "Normal": ("normal", lambda mean, deviation: (mean, deviation**2)),
    "Gamma": ("gamma", lambda shape, scale: (shape, 1 / scale)),
    "Beta": ("beta", lambda a, b: (a, b)),
    "StudentT": ("Student's t", lambda freedom: (freedom,)),
}


def law_of(variable: sp.Expr) -> tuple[str, tuple[sp.Expr, ...]] | None:
    """The name and the parameters, or None for a random variable that has no distribution."""
    if (law := getattr(variable.pspace, "distribution", None)) is None:
        return None
    word = type(law).__name__.removesuffix("Distribution")
    name, convert = _AS_OURS.get(word, ("", lambda *_: None))
    if (parameters := convert(*law.args)) is None:
        raise Misuse(f"this {word} distribution is not known; write out its density")
    return name, parameters
