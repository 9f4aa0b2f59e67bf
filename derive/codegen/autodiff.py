"""The code that PyTorch or JAX runs when it differentiates ours, rounding for rounding.

In a rule, y is the result of an operation on u and v, and g is the gradient by y. The rules lose digits and make NaN
just where the libraries' do, which is their use: the accuracy check can then judge a gradient without the library.
"""

from collections.abc import Sequence
from fractions import Fraction

from derive.codegen.forms import log1p
from derive.codegen.gammas import BETALN, DIGAMMA_STEP
from derive.codegen.program import TESTS, is_constant
from derive.codegen.walks import in_order
from derive.codegen.words import WordBuilder, instance
from derive.core.functions import cos, cosh, digamma, exp, log, sigmoid, sign, sin, sinh, sqrt
from derive.core.tree import ONE, PI, TRUE, ZERO, Node, Operand, apply, as_node, both, cases, symbol
from derive.rules.rule import u, v

g, y, w = symbol("g"), symbol("y"), symbol("w")

Slopes = Sequence[Node | None]  # for each argument


def _if(test: Node, then: Operand, otherwise: Operand = 0) -> Node:
    return cases((as_node(then), test), (as_node(otherwise), TRUE))


def _shared(comparison: str) -> Slopes:
    return [_if(apply("==", a, b), g / 2, _if(apply(comparison, a, b), g)) for a, b in ((u, v), (v, u))]


_POSITIVE, _ZERO = apply(">", u, 0), apply("==", u, 0)
_BELL = 2 / sqrt(PI) * exp(-(u**2))

_COMMON: dict[str, Slopes] = {
    "add": (g, g),
    "sub": (g, -g),
    "neg": (-g,),
    "mul": (g * v, g * u),
    "where": (None, _if(u, g), _if(u, 0, g)),
    "max": _shared(">"),
    "min": _shared("<"),
    "relu": (_if(_POSITIVE, g),),
    "sign": (None,),
    "sg": (None,),
    "exp": (g * y,),
    "expm1": (g * (y + 1),),
    "log": (g / u,),
    "log1p": (g / (u + 1),),
    "sqrt": (g / (2 * y),),
    "cbrt": (g / y**2 * Fraction(1, 3),),
    "sigmoid": (g * (1 - y) * y,),
    "steady_tanh": (4 * g * sigmoid(2 * u) * sigmoid(-2 * u),),
    "steady_expm1": (g * exp(u),),
    "silu": (g * sigmoid(u) * (1 + u * (1 - sigmoid(u))),),
    "sin": (g * cos(u),),
    "cos": (-g * sin(u),),
    "tan": (g * (1 + y**2),),
    "sinh": (g * cosh(u),),
    "cosh": (g * sinh(u),),
    "asin": (g / sqrt(1 - u**2),),
    "acos": (-g / sqrt(1 - u**2),),
    "atan": (g / (1 + u**2),),
    "atan2": (g * (v / (u**2 + v**2)), -g * (u / (u**2 + v**2))),
    "asinh": (g / sqrt(u**2 + 1),),
    "acosh": (g / sqrt(u**2 - 1),),
    "atanh": (g / (1 - u**2),),
    "erf": (g * _BELL,),
    "erfc": (-g * _BELL,),
    "gamma": (g * y * digamma(u),),
    "loggamma": (g * digamma(u),),
    "digamma": (g * apply("polygamma", 1, u),),
    "polygamma": (None, g * apply("polygamma", u + 1, v)),
    BETALN.name: (-g * DIGAMMA_STEP(u, v), -g * DIGAMMA_STEP(v, u)),
    DIGAMMA_STEP.name: (
        g * (apply("polygamma", 1, u + v) - apply("polygamma", 1, u)),
        g * apply("polygamma", 1, u + v),
    ),
}
_TORCH: dict[str, Slopes] = {
    "div": (g / v, -g * (y / v)),
    "power": (
        _if(apply("==", v, 0), 0, g * (v * u ** (v - 1))),
        g * _if(both(_ZERO, apply(">=", v, 0)), 0, y * log(u)),
    ),
    "xlogy": (g * _if(both(_ZERO, apply("<=", v, 0)), 0, log(v)), g * u / v),
    "xlog1py": (g * _if(both(_ZERO, apply("<=", v, -1)), 0, log1p(v)), g * u / (v + 1)),
    "abs": (g * sign(u),),
    "rsqrt": (-g / 2 * y**3,),
    "hypot": (g * (u / y), g * (v / y)),
    "tanh": (g * (1 - y**2),),
    "softplus": (g * sigmoid(u),),
    "logsigmoid": (g * sigmoid(-u),),
    "logaddexp": (g / (1 + exp(v - u)), g / (1 + exp(u - v))),
    "elu": (g * exp(_if(_POSITIVE, 0, u)),),
}
_JAX: dict[str, Slopes] = {  # its `hypot` has seams, at which the gradient is wrong
    "div": (g / v, -g * u * (ONE / v**2)),
    "power": (g * (v * u ** (v - 1)), g * (log(_if(_ZERO, 1, u)) * y)),
    "abs": (_if(apply(">=", u, 0), g, -g),),
    "rsqrt": (-g / 2 * (y / u),),
    "xlogy": (g * log(v), g * u / v),
    "xlog1py": (g * log1p(v), g * u / (v + 1)),
    "tanh": ((g + g * y) * (1 - y),),
    "softplus": (g * exp(u - y),),
    "logsigmoid": (g * exp(y - u),),
    "logaddexp": (g * exp(u - y), g * exp(v - y)),
    "elu": (_if(_POSITIVE, g, g * (y + 1)),),
}
_RULES = {"torch": _COMMON | _TORCH, "jax": _COMMON | _JAX}
_CLAMPS = {"max": (_if(apply(">=", u, v), g), None), "min": (_if(apply("<=", u, v), g), None)}  # PyTorch's, by a number


def gradient(code: Node, name: Node, builder: WordBuilder) -> Node | None:
    """By the input `name`, in reverse mode. None if `code` has an operation whose rule we do not know."""
    moving = {name}
    for node in (steps := list(in_order([code]))):
        if node.op not in TESTS and not moving.isdisjoint(node.args):
            moving.add(node)
    found = {code: builder.const(1)}
    for node in reversed(steps):
        if node not in found or node not in moving or not node.args:
            continue
        if not (slopes := _slopes(node, builder.library)):
            return None
        given = {g: found[node], y: node, **dict(zip((u, v, w), node.args))}
        for arg, slope in zip(node.args, slopes):
            if slope and arg in moving:
                part = instance(builder, slope, given)
                found[arg] = builder.make("add", found[arg], part) if arg in found else part
    return found.get(name, builder.lower(ZERO))


def _slopes(node: Node, library: str) -> Slopes | None:
    if library == "torch" and node.op in _CLAMPS and is_constant(node.args[1]):
        return _CLAMPS[node.op]
    return _RULES[library].get(node.value.name if node.value else node.op)
