"""A `Program` as unevaluated SymPy expressions, which keep its order of operations and so its roundings."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import sympy as sp
from sympy.codegen import cfunctions, numpy_nodes
from sympy.core.symbol import Str
from sympy.logic.boolalg import BooleanFunction
from sympy.printing.precedence import PRECEDENCE

from derive.codegen.program import TESTS, UNARY, Program, in_order, is_constant
from derive.codegen.words import WORDS
from derive.core.functions import OPS, op_of
from derive.core.symbolic import sympy_class
from derive.core.tree import COMPARISONS, Node

WIDTH = 90  # characters of an expression, roughly; in a longer one, the longest part gets a name


class erfcx(sp.Function):
    """exp(x²)·erfc(x)"""


class positive(sp.Function):
    """A copy of an array."""


class full_like(sp.Function):
    """full_like(x, k) is the number k, in the shape and precision of x."""


class word(sp.Function):
    """word(*arguments, name) is one of `words.WORDS`."""


class power(sp.Function):
    """The operator `**`, for arrays."""

    precedence = PRECEDENCE["Pow"]


class bitwise_and(BooleanFunction):
    """SymPy's `And` and `Or` simplify as they are made, and take x < 0 or x ≥ 0 for true, which NaN is not."""


class bitwise_or(BooleanFunction):
    pass


@dataclass(frozen=True)
class Routine:
    """The body of a function, as `sympy.lambdify` takes it. To assign None to a name is to delete it."""

    arguments: Sequence[sp.Expr]
    assignments: Sequence[tuple[sp.Symbol, sp.Basic | None]]
    results: Sequence[sp.Basic]
    constants: Mapping[float, tuple[str, int]] = field(
        default_factory=dict
    )  # source to write for each, and its precedence


def _unevaluated(kind: Callable[..., sp.Basic]) -> Callable[..., sp.Basic]:
    return partial(kind, evaluate=False)


def _chained(kind: type[sp.Add | sp.Mul], left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """(a + b) + c is one sum, which is worked from the left. a + (b + c) stays two."""
    return kind(*kind.make_args(left), right, evaluate=False)


def _negative(u: sp.Expr) -> sp.Expr:
    return sp.Mul(-1, u, evaluate=False)


_OPERATORS: dict[str, Callable[..., sp.Basic]] = {
    "add": partial(_chained, sp.Add),
    "sub": lambda u, v: _chained(sp.Add, u, _negative(v)),
    "mul": partial(_chained, sp.Mul),
    "div": lambda u, v: _chained(sp.Mul, u, sp.Pow(v, -1, evaluate=False)),
    "neg": _negative,
    "copy": _unevaluated(positive),
    "power": lambda u, v: power(u, _whole(v), evaluate=False),
    "and": _unevaluated(bitwise_and),
    "or": _unevaluated(bitwise_or),
    **{op: _unevaluated(sp.Rel.ValidRelationOperator[op]) for op in COMPARISONS},
}
_CALLS: dict[str, Callable[..., sp.Basic]] = {
    **{name: _unevaluated(sympy_class(OPS[name])) for name in UNARY if name in OPS and OPS[name].sympy},
    "pow": _unevaluated(sp.Pow),
    "cbrt": _unevaluated(cfunctions.Cbrt),
    "log1p": _unevaluated(cfunctions.log1p),
    "expm1": _unevaluated(cfunctions.expm1),
    "hypot": _unevaluated(cfunctions.hypot),
    "erfcx": _unevaluated(erfcx),
    "max": _unevaluated(numpy_nodes.maximum),  # `Max` would sort its arguments
    "min": _unevaluated(numpy_nodes.minimum),
    **{name: lambda *args, name=name: word(*args, Str(name), evaluate=False) for name in WORDS},
    "where": lambda test, then, otherwise: sp.Piecewise((then, test), (otherwise, True), evaluate=False),
}


_PLAIN = ("loggamma", "digamma", "atan2")  # special functions that every library has in one call


def routine(
    program: Program,
    arguments: Sequence[str | sp.Expr],
    prefix: str = "t",
    names: Mapping[Node, str] = {},
    hints: Mapping[Node, str] = {},
) -> Routine:
    """Each argument is an input's name or expression.

    Steps get their `names`. Other work that is shared gets the name in `hints`, or one that starts with `prefix`.
    """
    given = [sp.Symbol(argument) if isinstance(argument, str) else argument for argument in arguments]
    taken = {symbol.name for argument in given for symbol in argument.free_symbols} | {*names.values()}
    fresh = (sp.Symbol(name) for k in count() if (name := f"{prefix}{k}") not in taken)
    nodes = list(in_order(program.outputs))
    uses = Counter([*program.outputs, *(arg for node in nodes for arg in node.args)])
    made = dict(zip(program.inputs, given))
    widths = {name: len(str(argument)) for name, argument in zip(program.inputs, arguments)}
    assignments: list[tuple[sp.Symbol, sp.Basic]] = []

    def assign(node: Node) -> None:
        if not (made[node].is_Symbol or is_constant(node)):
            name = sp.Symbol(own) if (own := names.get(node) or hints.get(node)) else next(fresh)
            assignments.append((name, made[node]))
            made[node], widths[node] = name, len(name.name)

    def width(node: Node) -> int:
        own = 3 if node.op in _OPERATORS else len(f"np.{node.op}()") + 2 * len(node.args[1:])
        return own + sum(widths[arg] for arg in node.args) if node.args else len(repr(node.value))

    for node in (node for node in nodes if node.op != "name"):
        # SymPy may print a special function by a formula, with no brackets around it and its arguments worked in.
        special = node.op not in _OPERATORS and node.op not in _CALLS and node.op not in _PLAIN
        for arg in sorted(node.args, key=widths.__getitem__, reverse=True):
            too_long = width(node) > WIDTH and widths[arg] >= WIDTH / 4
            would_fold = node.op in TESTS and made[arg].has(sp.Piecewise)  # into the condition that it stands in
            lends_shape = node.op in ("hypot", "logaddexp", "atan2") and any(map(is_constant, node.args))  # to a number
            if special or too_long or would_fold or lends_shape:
                assign(arg)
        made[node], widths[node] = expression(node, [made[arg] for arg in node.args], given), width(node)
        if special or uses[node] > 1 or node in names:
            assign(node)
    return Routine(given, assignments, [made[node] for node in program.outputs])


def expression(node: Node, args: list[sp.Basic], inputs: Sequence[sp.Expr]) -> sp.Basic:
    """One machine operation on `args`. A choice between two numbers takes the form of the first of the `inputs`."""
    if node.op == "const":
        return sp.Float(node.value)
    if node.op == "mul" and is_constant(node.args[1]):
        args.reverse()  # a number is written first
    if node.op == "where" and inputs and all(map(is_constant, node.args[1:])):
        args[1] = full_like(inputs[0], args[1], evaluate=False)  # two bare numbers have no precision
    if known := _OPERATORS.get(node.op) or _CALLS.get(node.op):
        return known(*args)
    op = op_of(node)
    assert op, node.op
    return sympy_class(op)(*map(_whole, args), evaluate=False)


def _whole(argument: sp.Expr) -> sp.Expr:
    """An order or a branch of a special function must be an integer. SymPy would multiply out a huge one."""
    if argument.is_number and (value := float(argument)).is_integer() and abs(value) <= 1000:
        return sp.Integer(int(value))
    return argument
