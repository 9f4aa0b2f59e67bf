"""What holds of the density of each named distribution of one number. Its record gives both sides."""

from derive.core.densities import DENSITIES
from derive.core.distributions import DISTRIBUTIONS
from derive.core.functions import log
from derive.core.tree import symbol
from derive.rules.rule import D, Rule, u, v

_SLOTS = (u, v, symbol("w"))
_PAIRS = [
    (function(*_SLOTS[: function.arity]), DISTRIBUTIONS[name].log_density(*_SLOTS[: function.arity]))
    for name, function in DENSITIES.items()
]

LOG_DENSITIES = tuple(Rule("log of the density", log(density), logarithm) for density, logarithm in _PAIRS)
DENSITY_SLOPES = tuple(
    Rule("a density times the derivative of its log", D(density), density * D(logarithm))
    for density, logarithm in _PAIRS
)
