"""The distributions that have names. Each has one record, which holds all that we know of it."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import NamedTuple

from derive.core.alphabet import unused_stem
from derive.core.functions import Expansion, absolute, exp, gamma, log, sqrt
from derive.core.tree import (
    INFINITY,
    ONE,
    PI,
    TRUE,
    ZERO,
    Node,
    add,
    apply,
    both,
    cases,
    factors,
    mul,
    subscripted,
    symbol,
)


class Support(NamedTuple):
    """The least and greatest outcomes, or those of each entry of a vector."""

    low: Node = -INFINITY
    high: Node = INFINITY


@dataclass(frozen=True)
class Distribution:
    """Each formula is a function of the parameters. The two densities take the outcome first, and hold on `support`."""

    name: str
    spellings: tuple[str, ...]  # the first is how it is written
    roles: str  # of its parameters, which says the convention where books differ
    conditions: Callable[..., tuple[Node, ...]]
    support: Callable[..., Support]
    density: Expansion
    log_density: Expansion
    mean: Expansion
    variance: Expansion  # for a vector, the matrix of covariances
    is_discrete: bool = False
    is_vector: bool = False  # of its outcome
    takes_vector: bool = False  # its one parameter is the name of a vector, or a tuple
    is_disputed: bool = False  # books differ on `roles`, so the output states them

    @property
    def arity(self) -> int:
        return len(signature(self.mean).parameters)

    def __call__(self, *parameters: Node) -> Node:
        return Node("distribution", parameters, self.name)


def _positive(*parameters: Node) -> tuple[Node, ...]:
    return tuple(apply(">", parameter, 0) for parameter in parameters)


def _probability(p: Node) -> tuple[Node, ...]:
    return (both(apply("<", 0, p), apply("<", p, 1)),)


def _log_gamma(u: Node) -> Node:
    return log(gamma(u))


def _transposed(u: Node) -> Node:
    return apply("transpose", u)


def _mahalanobis(x: Node, mean: Node, covariance: Node) -> Node:
    gap = x if mean.op == "zeros" or mean == ZERO else Node("add", (x, -mean))
    *scale, last = factors(covariance)
    if last.op == "identity":
        return _transposed(gap) * gap / mul(*scale) if scale else _transposed(gap) * gap
    is_inverse = covariance.op == "pow" and covariance.args[1] == -ONE
    return _transposed(gap) * (covariance.args[0] if is_inverse else covariance**-1) * gap


def _over(op: str, term: Callable[..., Node], *vectors: Node) -> Node:
    """The sum or the product of `term`, which takes a place and each vector's entry there."""
    if lengths := [len(vector.args) for vector in vectors if vector.op == "tuple"]:
        places = [Node("number", value=k + 1) for k in range(lengths[0])]
        parts = [term(k, *(_entry(vector, k) for vector in vectors)) for k in places]
        return add(*parts) if op == "sum" else mul(*parts)
    k = _free_letter(*vectors)
    return Node(op, (term(k, *(_entry(vector, k) for vector in vectors)), k))


def _free_letter(*vectors: Node) -> Node:
    names = [name.value for vector in vectors for name in vector.find("name")]
    return symbol(unused_stem({str(part) for name in names for part in (name.stem, *name.below)}, *"kjil"))


def _entry(vector: Node, place: Node) -> Node:
    if vector.op != "tuple":
        return Node("name", value=subscripted(vector, [place]).value.light())
    if place.op == "number" and place.value in range(1, len(vector.args) + 1):
        return vector.args[place.value - 1]
    rows = [(value, apply("==", place, k)) for k, value in enumerate(vector.args, 1)]
    return cases(*rows, (ZERO, TRUE))


def _total(vector: Node) -> Node:
    return _over("sum", lambda _, entry: entry, vector)


def _positive_entries(vector: Node) -> tuple[Node, ...]:
    return _positive(*vector.args) if vector.op == "tuple" else _positive(_entry(vector, _free_letter(vector)))


def _simplex(p: Node) -> tuple[Node, ...]:
    return (*_positive_entries(p), apply("==", _total(p), 1))


def _moment(p: Node, order: int) -> Node:
    return _over("sum", lambda k, entry: (k**order if order > 1 else k) * entry, p)


def _column(vector: Node) -> Node:
    if vector.op != "tuple":
        return vector
    return Node("matrix", tuple(Node("tuple", (entry,)) for entry in vector.args))


def _spread(p: Node) -> Node:
    """The covariances of a one-hot vector whose mean is p."""
    return apply("diag", p) - p * _transposed(p)


HALF = ONE / 2

# fmt: off
_RECORDS = (
    Distribution(
        "Bernoulli", ("Bernoulli", "Bern", "Ber"), "probability {}", _probability, lambda p: Support(ZERO, ONE),
        density=lambda x, p: p**x * (1 - p) ** (1 - x),
        log_density=lambda x, p: x * log(p) + (1 - x) * log(1 - p),
        mean=lambda p: p, variance=lambda p: p * (1 - p), is_discrete=True),
    Distribution(
        "binomial", ("Bin", "Binom", "Binomial", "B"), "{} trials and probability {}",
        lambda n, p: (*_positive(n), *_probability(p)), lambda n, p: Support(ZERO, n),
        density=lambda x, n, p: apply("binomial", n, x) * p**x * (1 - p) ** (n - x),
        log_density=lambda x, n, p: log(apply("binomial", n, x)) + x * log(p) + (n - x) * log(1 - p),
        mean=lambda n, p: n * p, variance=lambda n, p: n * p * (1 - p), is_discrete=True),
    Distribution(
        "categorical", ("Cat", "Categorical"), "probabilities {}, of outcomes that count from 1", _simplex,
        lambda p: Support(ONE, _over("sum", lambda k, entry: ONE, p) if p.op == "tuple" else symbol("K")),
        density=lambda x, p: _entry(p, x),
        log_density=lambda x, p: log(_entry(p, x)),
        mean=lambda p: _moment(p, 1), variance=lambda p: _moment(p, 2) - _moment(p, 1) ** 2,
        is_discrete=True, takes_vector=True, is_disputed=True),
    Distribution(
        "one-hot categorical", ("Cat",), "probabilities {}, of one-hot outcomes", _simplex,
        lambda p: Support(ZERO, ONE),
        density=lambda x, p: _over("prod", lambda _, x, p: p**x, x, p),
        log_density=lambda x, p: _over("sum", lambda _, x, p: x * log(p), x, p),
        mean=_column, variance=lambda p: _spread(_column(p)),
        is_discrete=True, is_vector=True, takes_vector=True, is_disputed=True),
    Distribution(
        "Poisson", ("Poisson", "Pois", "Poi", "Po"), "rate {}", _positive, lambda rate: Support(ZERO),
        density=lambda x, rate: rate**x * exp(-rate) / apply("factorial", x),
        log_density=lambda x, rate: x * log(rate) - rate - log(apply("factorial", x)),
        mean=lambda rate: rate, variance=lambda rate: rate, is_discrete=True),
    Distribution(
        "geometric", ("Geom", "Geo", "Geometric"), "probability {}, counting the trials from 1", _probability,
        lambda p: Support(ONE),
        density=lambda x, p: (1 - p) ** (x - 1) * p,
        log_density=lambda x, p: (x - 1) * log(1 - p) + log(p),
        mean=lambda p: 1 / p, variance=lambda p: (1 - p) / p**2, is_discrete=True, is_disputed=True),
    Distribution(
        "uniform", ("U", "Unif", "Uniform"), "ends {} and {}", lambda a, b: (apply("<", a, b),), Support,
        density=lambda x, a, b: 1 / (b - a),
        log_density=lambda x, a, b: -log(b - a),
        mean=lambda a, b: (a + b) / 2, variance=lambda a, b: (b - a) ** 2 / 12),
    Distribution(
        "exponential", ("Exp", "Expon", "Exponential"), "rate {}", _positive, lambda rate: Support(ZERO),
        density=lambda x, rate: rate * exp(-(rate * x)),
        log_density=lambda x, rate: log(rate) - rate * x,
        mean=lambda rate: 1 / rate, variance=lambda rate: 1 / rate**2, is_disputed=True),
    Distribution(
        "Laplace", ("Laplace", "Lap"), "mean {} and scale {}", lambda mean, b: _positive(b), lambda mean, b: Support(),
        density=lambda x, mean, b: 1 / (2 * b) * exp(-(absolute(x - mean) / b)),
        log_density=lambda x, mean, b: -log(2 * b) - absolute(x - mean) / b,
        mean=lambda mean, b: mean, variance=lambda mean, b: 2 * b**2, is_disputed=True),
    Distribution(
        "normal", ("N", "Normal", "Norm", "Gaussian"), "mean {} and variance {}", lambda mean, v: _positive(v),
        lambda mean, v: Support(),
        density=lambda x, mean, v: 1 / sqrt(2 * PI * v) * exp(-((x - mean) ** 2 / (2 * v))),
        log_density=lambda x, mean, v: -(HALF * log(2 * PI * v)) - (x - mean) ** 2 / (2 * v),
        mean=lambda mean, v: mean, variance=lambda mean, v: v, is_disputed=True),
    Distribution(
        "multivariate normal", ("N", "MVN"), "mean {} and covariance {}", lambda mean, S: (), lambda mean, S: Support(),
        density=lambda x, mean, S: 1 / sqrt(apply("det", 2 * PI * S)) * exp(-(HALF * _mahalanobis(x, mean, S))),
        log_density=lambda x, mean, S: -(HALF * log(apply("det", 2 * PI * S))) - HALF * _mahalanobis(x, mean, S),
        mean=lambda mean, S: mean, variance=lambda mean, S: S, is_vector=True),
    Distribution(
        "gamma", ("Gamma", "Gam", "Ga"), "shape {} and rate {}", _positive, lambda a, b: Support(ZERO),
        density=lambda x, a, b: b**a / gamma(a) * x ** (a - 1) * exp(-(b * x)),
        log_density=lambda x, a, b: a * log(b) - _log_gamma(a) + (a - 1) * log(x) - b * x,
        mean=lambda a, b: a / b, variance=lambda a, b: a / b**2, is_disputed=True),
    Distribution(
        "beta", ("Beta", "Be"), "shapes {} and {}", _positive, lambda a, b: Support(ZERO, ONE),
        density=lambda x, a, b: gamma(a + b) / (gamma(a) * gamma(b)) * x ** (a - 1) * (1 - x) ** (b - 1),
        log_density=lambda x, a, b: (
            _log_gamma(a + b) - _log_gamma(a) - _log_gamma(b) + (a - 1) * log(x) + (b - 1) * log(1 - x)),
        mean=lambda a, b: a / (a + b), variance=lambda a, b: a * b / ((a + b) ** 2 * (a + b + 1))),
    Distribution(
        "Dirichlet", ("Dir", "Dirichlet"), "concentrations {}", _positive_entries, lambda a: Support(ZERO, ONE),
        density=lambda x, a: (
            gamma(_total(a)) / _over("prod", lambda _, a: gamma(a), a)
            * _over("prod", lambda _, x, a: x ** (a - 1), x, a)),
        log_density=lambda x, a: (
            _log_gamma(_total(a)) - _over("sum", lambda _, a: _log_gamma(a), a)
            + _over("sum", lambda _, x, a: (a - 1) * log(x), x, a)),
        mean=lambda a: _column(a) / _total(a), variance=lambda a: _spread(_column(a) / _total(a)) / (_total(a) + 1),
        is_vector=True, takes_vector=True),
    Distribution(
        "Student's t", ("St", "StudentT", "Student", "t", "T"), "{} degrees of freedom", _positive, lambda n: Support(),
        density=lambda x, n: gamma((n + 1) / 2) / (sqrt(n * PI) * gamma(n / 2)) * (1 + x**2 / n) ** -((n + 1) / 2),
        log_density=lambda x, n: (
            _log_gamma((n + 1) / 2) - _log_gamma(n / 2) - HALF * log(n * PI) - (n + 1) / 2 * log(1 + x**2 / n)),
        mean=lambda n: cases((ZERO, apply(">", n, 1))), variance=lambda n: cases((n / (n - 2), apply(">", n, 2)))),
)
# fmt: on

DISTRIBUTIONS = {record.name: record for record in _RECORDS}


def record_of(distribution: Node) -> Distribution:
    return DISTRIBUTIONS[distribution.value]


def written_density(density: Node) -> Node:
    """The formula of a "density" node, which holds on the support."""
    distribution, outcome = density.args
    return record_of(distribution).density(outcome, *distribution.args)


def written_log_density(density: Node) -> Node:
    distribution, outcome = density.args
    return record_of(distribution).log_density(outcome, *distribution.args)
