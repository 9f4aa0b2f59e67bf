"""The functions that a formula may apply. Each has one record, which holds all that we know of it.

Derivatives and LaTeX are not here: they come from the function's class in SymPy.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Literal

from flint import acb, arb, ctx

from derive.core.effort import spend
from derive.core.tree import (
    COMPARISONS,
    ONE,
    OPERATORS,
    PI,
    TRUE,
    ZERO,
    Node,
    Operand,
    add,
    apply,
    as_node,
    cases,
    is_index,
    mul,
    number,
)

Expansion = Callable[..., Node]  # a formula in a function's arguments
Span = tuple[float, float]
REALS, POSITIVE, UNIT = (-math.inf, math.inf), (0, math.inf), (-1, 1)
_HIGHEST_DEGREE = 3000
_LOWEST = -30_000  # for ψ⁽ⁿ⁾(u) and ζ(s, u), Arb takes a step for each whole number down to u
FOREIGN = "function"  # the `Node.op` of a function that is not in `OPS`; the node's value is its record


@dataclass(frozen=True)
class Op:
    """A real function. A field that is left out states nothing, and nothing may then be assumed."""

    name: str
    sympy: str | type | None = None  # its class in SymPy, or that class's name; without one, `definition` stands in
    arity: int | None = 1  # None for two or more

    # How it is read and written
    spellings: tuple[str, ...] = ()  # other words for it
    written: str = ""  # in plain text, if not `name`
    meaning: str = ""  # what it is, if it is written as a letter that has other uses
    title: str = ""  # in a sentence, if not as it is written
    bare: bool = False  # books leave out the brackets, as in sin x

    # What it is. The checker proves lines from the first six, and samples a function that has none of them.
    primitive: bool = False  # its identities are built into the checker
    definition: Expansion | None = None  # in simpler functions
    integrand: Expansion | None = None  # it is the integral of this from 0
    slope: Expansion | None = None  # its derivative by the last argument, in the functions that books use for it
    identity: Expansion | None = None  # in other special functions; unlike a definition, it is of no use for code
    shifted: Callable[[Node, int], Node] | None = None  # f(u + k) in terms of f(u), for a whole k of either sign
    cases: Expansion | None = None  # between its kinks and jumps
    arb: Callable[..., arb] | None = None  # true values; without it they come from `definition`, or else from evalf
    highest_order: float = math.inf  # `arb` has no value where an argument before the last is larger

    # What is true of it
    domain: Span = REALS  # it has no real value where its last argument is outside this
    bounds: Span = REALS  # of its values
    parity: Literal["odd", "even"] | None = None
    rising: bool = False
    keeps_positive: bool = False  # it is positive where its arguments are
    jumps: bool = False  # it has no `cases`, yet may jump where an argument is 0
    inverse: Expansion | None = None  # where it takes no value twice

    # For generated code
    cost: float | None = None  # in additions, of a function that every target and the tape have
    stable: Expansion | None = None  # equal to it, and accurate in floating point

    @property
    def is_special(self) -> bool:
        """Whether we know it only through SymPy and by its values."""
        return not (self.primitive or self.definition or self.integrand)

    def __call__(self, *args: Operand) -> Node:
        if OPS.get(self.name) is self:
            return apply(self.name, *args)
        return Node(FOREIGN, tuple(map(as_node, args)), self)


exp, log, sqrt = partial(apply, "exp"), partial(apply, "log"), partial(apply, "sqrt")
sin, cos, tan = partial(apply, "sin"), partial(apply, "cos"), partial(apply, "tan")
sinh, cosh, tanh = partial(apply, "sinh"), partial(apply, "cosh"), partial(apply, "tanh")
sigmoid, softplus = partial(apply, "sigmoid"), partial(apply, "softplus")
absolute, sign = partial(apply, "abs"), partial(apply, "sign")
gamma, digamma = partial(apply, "gamma"), partial(apply, "digamma")
log_base = partial(apply, "logb")  # (argument, base)

E = exp(ONE)


def _extreme_cases(op: str, comparison: str, u: Node, *others: Node) -> Node:
    v = others[0] if len(others) == 1 else Node(op, others)
    if v.find("name") and not u.find("name"):
        u, v = v, u
    return cases((u, apply(comparison, u, v)), (v, TRUE))


def _xlogy(p: Node, u: Node, base: Node | None = None) -> Node:
    return cases((ZERO, apply("==", p, 0)), (p * (log_base(u, base) if base else log(u)), TRUE))


def _acot(u: arb) -> arb:
    return arb.pi() / 2 if u.is_zero() else (1 / u).atan()


def _binomial(n: arb, k: arb) -> arb:
    return (n - k + 1).rising(k) * (k + 1).rgamma()


def _beta(a: arb, b: arb) -> arb:
    return a.gamma() * b.gamma() * (a + b).rgamma()


def _between(u: Node, k: int) -> list[Node]:
    """The values from u up to u + k, or from u + k up to u, without the last."""
    return [u + step for step in range(min(k, 0), max(k, 0))]


def _shifted_gamma(u: Node, k: int) -> Node:
    return gamma(u) * mul(*_between(u, k)) ** (1 if k > 0 else -1)


def _shifted_digamma(u: Node, k: int) -> Node:
    return digamma(u) + (1 if k > 0 else -1) * add(*(1 / value for value in _between(u, k)))


def _polygamma(u: arb, order: arb) -> arb:
    is_in_reach = order.is_integer() and order >= 0 and u > _LOWEST
    return acb(u).polygamma(order).real if is_in_reach else arb("nan")


def _hurwitz_zeta(u: arb, order: arb) -> arb:
    value = acb(order).zeta(u) if u > _LOWEST else acb("nan")
    return value.real if value.imag.contains(0) else arb("nan")


def _not_far_below_zero(name: str, order: Node, u: Node) -> Node:
    """SciPy, too, takes a step for each whole number down to u. It is given NaN instead."""
    return apply(name, order, cases((u, apply(">", u, -1000))))


def _family(name: str, arity: int, function: Callable[..., arb], highest: int = 1000, **facts: Any) -> Op:
    """Functions such as Jₙ. Arb has the orders last, and its time grows with them, without bound."""

    def value(*args: arb) -> arb:
        *orders, u = args
        if not all(abs(order) <= highest for order in orders):
            return arb("nan")
        spend(float(sum(map(abs, orders))) * ctx.prec / 2000)
        return function(u, *orders)

    return Op(name, facts.pop("sympy", name), arity, arb=value, highest_order=highest, **facts)


def _of_modest_orders(name: str, *args: Node) -> Node:
    """SciPy takes a step for each whole number up to an order. It is given NaN for a huge one."""
    *orders, u = args
    return apply(name, *(cases((order, apply("<=", absolute(order), _HIGHEST_DEGREE))) for order in orders), u)


def _polynomials(name: str, arity: int, function: Callable[..., arb]) -> Op:
    def value(u: arb, degree: arb, *others: arb) -> arb:
        cancelled = 2 * abs(int(degree.unique_fmpz())) if degree.is_integer() else 0  # bits
        with ctx.workprec(ctx.prec + cancelled):
            return function(u, degree, *others)

    return _family(name, arity, value, highest=_HIGHEST_DEGREE, stable=partial(_of_modest_orders, name))


def _gegenbauer(u: arb, degree: arb, weight: arb) -> arb:
    """The derivative of C₀ is a multiple of C₋₁, which is 0. Arb has no value for it."""
    is_zero = degree.is_integer() and -2 * weight < degree < 0
    return arb(0) if is_zero else u.gegenbauer_c(degree, weight)


# fmt: off
_RECORDS = (
    # Exponentials and logarithms
    Op("exp", "exp", primitive=True, arb=arb.exp, bounds=POSITIVE, rising=True, inverse=log, cost=4),
    Op("log", "log", primitive=True, spellings=("ln",), bare=True, arb=arb.log, domain=POSITIVE, rising=True,
       inverse=exp, cost=4),
    Op("logb", arity=2, written="log", bare=True, definition=lambda u, base: log(u) / log(base), domain=POSITIVE),
    Op("xlogy", arity=None, definition=_xlogy),
    Op("sqrt", "sqrt", written="√", title="the square root", definition=lambda u: u ** (ONE / 2), arb=arb.sqrt,
       domain=POSITIVE, rising=True, inverse=lambda v: v**2, cost=5),
    Op("sigmoid", "sigmoid", spellings=("expit", "logistic", "sigm"), written="σ", title="the sigmoid",
       definition=lambda u: 1 / (1 + exp(-u)), bounds=(0, 1), rising=True, inverse=lambda v: log(v / (1 - v))),
    Op("softplus", "softplus", definition=lambda u: log(1 + exp(u)), bounds=POSITIVE, rising=True,
       inverse=lambda v: log(exp(v) - 1), stable=lambda u: apply("max", u, 0) + apply("log1p", exp(-absolute(u)))),

    # Kinks and jumps
    Op("abs", "Abs", primitive=True, spellings=("fabs", "absolute"), title="the absolute value", arb=abs,
       parity="even", cases=lambda u: cases((u, apply(">=", u, 0)), (-u, TRUE)), cost=1),
    Op("sign", "sign", primitive=True, spellings=("sgn",), arb=arb.sgn, parity="odd",
       cases=lambda u: cases((ONE, apply(">", u, 0)), (number(-1), apply("<", u, 0)), (ZERO, TRUE)), cost=3),
    Op("relu", written="ReLU", definition=lambda u: apply("max", ZERO, u),
       cases=lambda u: cases((u, apply(">", u, 0)), (ZERO, TRUE))),
    Op("max", "Max", arity=None, spellings=("maximum", "fmax"), cases=partial(_extreme_cases, "max", ">"),
       definition=lambda *args: reduce(lambda u, v: (u + v + absolute(u - v)) / 2, args),
       arb=lambda *args: reduce(arb.max, args), cost=1),
    Op("min", "Min", arity=None, spellings=("minimum", "fmin"), cases=partial(_extreme_cases, "min", "<"),
       definition=lambda *args: reduce(lambda u, v: (u + v - absolute(u - v)) / 2, args),
       arb=lambda *args: reduce(arb.min, args), cost=1),

    # It has the value of its argument, and no slope; see core.stopped
    Op("sg", "sg", spellings=("stopgrad", "stop_grad", "stop_gradient", "stopgradient", "detach"), arb=lambda u: u,
       slope=lambda u: ZERO, stable=lambda u: u),

    # The circle
    Op("sin", "sin", primitive=True, bare=True, arb=arb.sin, bounds=UNIT, parity="odd", cost=20),
    Op("cos", "cos", primitive=True, bare=True, arb=arb.cos, bounds=UNIT, parity="even", cost=20),
    Op("tan", "tan", bare=True, definition=lambda u: sin(u) / cos(u), arb=arb.tan, parity="odd", cost=5),
    Op("cot", "cot", bare=True, definition=lambda u: cos(u) / sin(u), parity="odd"),
    Op("sec", "sec", bare=True, definition=lambda u: 1 / cos(u), parity="even"),
    Op("csc", "csc", bare=True, definition=lambda u: 1 / sin(u), parity="odd"),
    Op("asin", "asin", written="arcsin", integrand=lambda u: 1 / sqrt(1 - u**2), arb=arb.asin, domain=UNIT,
       parity="odd", rising=True, inverse=sin, cost=8),
    Op("acos", "acos", written="arccos", definition=lambda u: PI / 2 - apply("asin", u), arb=arb.acos, domain=UNIT,
       inverse=cos, cost=8),
    Op("atan", "atan", written="arctan", integrand=lambda u: 1 / (1 + u**2), arb=arb.atan, bounds=(-2, 2),
       parity="odd", rising=True, inverse=tan, cost=5),
    Op("atan2", "atan2", arity=2, spellings=("arctan2",), arb=arb.atan2, jumps=True),
    Op("acot", "acot", spellings=("arccot",), arb=_acot, bounds=(-2, 2), jumps=True),
    Op("asec", "asec", spellings=("arcsec",), arb=lambda u: (1 / u).acos()),
    Op("acsc", "acsc", spellings=("arccsc",), arb=lambda u: (1 / u).asin(), parity="odd"),
    Op("sinc", "sinc", arb=arb.sinc, parity="even"),

    # The hyperbola
    Op("sinh", "sinh", bare=True, definition=lambda u: (exp(u) - exp(-u)) / 2, arb=arb.sinh, parity="odd",
       rising=True, inverse=partial(apply, "asinh"), cost=5),
    Op("cosh", "cosh", bare=True, definition=lambda u: (exp(u) + exp(-u)) / 2, arb=arb.cosh, parity="even", cost=5),
    Op("tanh", "tanh", bare=True, definition=lambda u: sinh(u) / cosh(u), arb=arb.tanh, bounds=UNIT, parity="odd",
       rising=True, inverse=partial(apply, "atanh"), cost=5),
    Op("coth", "coth", bare=True, definition=lambda u: cosh(u) / sinh(u), parity="odd"),
    Op("sech", "sech", definition=lambda u: 1 / cosh(u), parity="even"),
    Op("csch", "csch", definition=lambda u: 1 / sinh(u), parity="odd"),
    Op("asinh", "asinh", spellings=("arcsinh",), written="arsinh", definition=lambda u: log(u + sqrt(u**2 + 1)),
       arb=arb.asinh, parity="odd", rising=True, inverse=sinh, cost=8),
    Op("acosh", "acosh", spellings=("arccosh",), written="arcosh", definition=lambda u: log(u + sqrt(u**2 - 1)),
       arb=arb.acosh, domain=(1, math.inf), rising=True, inverse=cosh, cost=8),
    Op("atanh", "atanh", spellings=("arctanh",), written="artanh", definition=lambda u: log((1 + u) / (1 - u)) / 2,
       arb=arb.atanh, domain=UNIT, parity="odd", rising=True, inverse=tanh, cost=8),
    Op("acoth", "acoth", spellings=("arccoth", "arcoth"), arb=lambda u: (1 / u).atanh(), parity="odd"),
    Op("asech", "asech", spellings=("arcsech", "arsech"), arb=lambda u: (1 / u).acosh()),
    Op("acsch", "acsch", spellings=("arccsch", "arcsch"), arb=lambda u: (1 / u).asinh(), parity="odd"),

    # Special functions
    Op("erf", "erf", integrand=lambda u: 2 * exp(-(u**2)) / sqrt(PI), arb=arb.erf, bounds=UNIT, parity="odd",
       rising=True, cost=70),
    Op("erfc", "erfc", definition=lambda u: 1 - apply("erf", u), arb=arb.erfc, bounds=(0, 2), cost=70),
    Op("normcdf", spellings=("ndtr",), written="Φ", meaning="the standard normal distribution function",
       definition=lambda u: apply("erfc", -u / sqrt(2)) / 2, slope=partial(apply, "normpdf"), bounds=(0, 1),
       rising=True),
    Op("normpdf", written="φ", meaning="the standard normal density", bounds=(0, 1), parity="even",
       definition=lambda u: exp(-(u**2) / 2) / sqrt(2 * PI), slope=lambda u: -(u * apply("normpdf", u))),
    Op("erfinv", "erfinv", arb=arb.erfinv, domain=UNIT, parity="odd", rising=True, inverse=partial(apply, "erf")),
    Op("erfcinv", "erfcinv", arb=arb.erfcinv, domain=(0, 2), inverse=partial(apply, "erfc")),
    Op("erfi", "erfi", arb=arb.erfi, parity="odd"),
    Op("fresnelc", "fresnelc", arb=arb.fresnel_c, parity="odd"),
    Op("fresnels", "fresnels", arb=arb.fresnel_s, parity="odd"),
    Op("Shi", "Shi", arb=arb.shi, parity="odd"),
    Op("airyai", "airyai", arb=arb.airy_ai),
    Op("airybi", "airybi", arb=arb.airy_bi),
    Op("airyaiprime", "airyaiprime", arb=lambda u: u.airy_ai(derivative=1)),
    Op("airybiprime", "airybiprime", arb=lambda u: u.airy_bi(derivative=1)),
    Op("factorial", "factorial", arb=lambda u: (u + 1).gamma(), identity=lambda u: gamma(u + 1),
       slope=lambda u: apply("factorial", u) * digamma(u + 1)),
    Op("harmonic", "harmonic", arb=lambda u: (u + 1).digamma() + arb.const_euler() if not u.is_zero() else u),
    Op("gamma", "gamma", written="Γ", arb=arb.gamma, slope=lambda u: gamma(u) * digamma(u),
       shifted=_shifted_gamma, keeps_positive=True),
    Op("beta", "beta", arity=2, spellings=("betafn",), written="B", meaning="the beta function", arb=_beta,
       identity=lambda a, b: gamma(a) * gamma(b) / gamma(a + b)),
    Op("binomial", "binomial", arity=2, arb=_binomial,
       identity=lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1))),
    Op("loggamma", "loggamma", spellings=("lgamma", "gammaln"), arb=arb.lgamma, domain=POSITIVE,
       identity=lambda u: log(gamma(u))),
    Op("digamma", "digamma", written="ψ", meaning="the digamma function", arb=arb.digamma,
       slope=partial(apply, "polygamma", 1), shifted=_shifted_digamma),
    _family("polygamma", 2, _polygamma, stable=partial(_not_far_below_zero, "polygamma"),
            slope=lambda n, u: apply("polygamma", n.value + 1 if n.op == "number" else n + 1, u)),
    _family("lowergamma", 2, arb.gamma_lower, highest=170),
    _family("uppergamma", 2, arb.gamma_upper),
    _family("hurwitz_zeta", 2, _hurwitz_zeta, highest=64, sympy="zeta",
            stable=partial(_not_far_below_zero, "hurwitz_zeta")),
    _family("expint", 2, arb.expint, highest=170),
    _family("besseli", 2, arb.bessel_i),
    _family("besselj", 2, arb.bessel_j),
    _family("besselk", 2, arb.bessel_k, domain=POSITIVE),
    _family("bessely", 2, arb.bessel_y, domain=POSITIVE, stable=partial(_of_modest_orders, "bessely")),
    Op("lambertw", "LambertW", written="LambertW", arb=arb.lambertw, rising=True, inverse=lambda v: v * exp(v)),

    # Orthogonal polynomials, and the functions that continue them to any degree
    _polynomials("legendre", 2, arb.legendre_p),
    _polynomials("assoc_legendre", 3, arb.legendre_p),
    _polynomials("chebyshevt", 2, arb.chebyshev_t),
    _polynomials("chebyshevu", 2, arb.chebyshev_u),
    _polynomials("gegenbauer", 3, _gegenbauer),
    _polynomials("jacobi", 4, arb.jacobi_p),
    _polynomials("hermite", 2, arb.hermite_h),
    _polynomials("hermite_prob", 2, lambda u, n: (u / arb(2).sqrt()).hermite_h(n) / 2 ** (n / 2)),
    _polynomials("laguerre", 2, arb.laguerre_l),
    _polynomials("assoc_laguerre", 3, arb.laguerre_l),
)
# fmt: on

OPS = {op.name: op for op in _RECORDS}

# Values of `Node.op`, to search a tree by
FUNCTIONS = frozenset([*OPS, FOREIGN])
SWITCHES = ("cases", *(op.name for op in _RECORDS if op.cases))  # where a formula can have a kink or a jump
TRIGONOMETRIC = tuple(op.name for op in _RECORDS if op.bare and op.domain == REALS)
MATRIX_FUNCTIONS = ("trace", "diag", "softmax", "total", "mean", "norm", "logsumexp", "det", "vec")
MATRIX_OPS = (
    "functional",
    *MATRIX_FUNCTIONS,
    *("transpose", "hadamard", "dot", "inner", "kron", "bars", "entrywise"),
    *("matrix", "zeros", "ones", "identity"),
)

DEFINITIONS = {op.name: op.definition for op in _RECORDS if op.definition}


def op_of(node: Node) -> Op | None:
    """The record of the function that `node` applies, if it applies one."""
    return node.value if node.op == FOREIGN else OPS.get(node.op)


def as_cases(node: Node) -> Node:
    """One of the `SWITCHES`, spelled out as cases."""
    op = op_of(node)
    return op.cases(*node.args) if op and op.cases else node


def is_scalar(node: Node) -> bool:
    """Whether each entry in `node` can be taken for a plain symbol: no operator is in it, and no test of an index."""
    return not node.find(*OPERATORS) and not any(map(is_mask, node.find("cases")))


def is_mask(node: Node) -> bool:
    """Whether `node` has cases that go by an index, as [j ≠ i] has."""
    return node.op == "cases" and _tests_an_index(node.args[1])


def _tests_an_index(node: Node) -> bool:
    is_arithmetic = node.op in ("and", "add", "neg", "mul", *COMPARISONS)
    return is_index(node) or (is_arithmetic and any(map(_tests_an_index, node.args)))
