"""A SymPy expression as a tree, in the order in which SymPy prints it."""

from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cache

import sympy as sp

from derive.core.effort import allowance, metered
from derive.core.errors import MAX_TERMS, DeriveError
from derive.core.functions import E, sqrt
from derive.core.symbolic import OPERATIONS, op_for, to_sympy
from derive.core.tree import PI, TRUE, ZERO, Name, Node, add, apply, cases, derivative, mul, negation, number
from derive.read.context import Context, check_size
from derive.read.cursor import literal
from derive.read.names import name_of
from derive.read.vocabulary import Misuse

LIMIT_EFFORT = 60_000
_OPS = {build: op for op, build in OPERATIONS.items() if isinstance(build, type)}
_SPELLED_OUT = "Heaviside log1p expm1 exp2 log2 log10 Sqrt Cbrt hypot logaddexp".split()
_NOT_REAL = "DiracDelta SingularityFunction hankel1 hankel2 hn1 hn2 Ynm exp_polar polar_lift".split()
_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}


def read_sympy(expr: sp.Basic, context: Context, symbols: dict[Node, sp.Expr]) -> Node:
    """The subject. `symbols` receives the user's own symbol for each name; their signs become assumptions."""

    def variable(atom: sp.Expr) -> Node:
        node = context.node(name_of(str(atom)))
        if str(symbols.setdefault(node, atom)) != str(atom):  # x1 beside x_1
            symbols[node := context.node(Name(str(atom)))] = atom
        signs = [op for quality, op in _SIGNS.items() if getattr(atom, "is_" + quality)]
        context.conditions += [apply(op, node, ZERO) for op in signs[:1]]
        return node

    @cache
    def read(part: sp.Basic) -> Node:
        match part:
            case sp.Symbol() | sp.Indexed():
                return variable(part)
            case sp.Rational():
                return number(Fraction(part.p, part.q))
            case sp.Float():
                return literal(Decimal(repr(float(part)) if part._prec <= 53 else str(part)))
            case _ if part in (sp.E, sp.pi, sp.true):
                return {sp.E: E, sp.pi: PI, sp.true: TRUE}[part]
            case sp.Add():
                parts = sorted(part.as_ordered_terms(), key=lambda term: not term.is_number or part.is_polynomial())
                first = next((term for term in parts if not term.could_extract_minus_sign()), parts[0])
                return add(read(first), *(read(term) for term in parts if term is not first))
            case sp.Mul() if part.could_extract_minus_sign() and part.as_coeff_Mul()[0] < 0:
                return -read(-part)
            case sp.Mul() | sp.Pow():
                return product(part)
            case sp.Piecewise():
                return cases(*((read(value), read(condition)) for value, condition in part.args))
            case sp.Derivative():
                node = read(part.expr)
                for by, order in part.variable_count:
                    if not (by.is_Symbol and order.is_Integer):
                        raise Misuse(f"only derivatives by a symbol are supported, not {part}")
                    node = derivative(node, read(by), int(order))
                return node
            case sp.Sum() | sp.Subs() | sp.Product() if not (done := _finite(part)).has(type(part)):
                return read(done)
            case sp.Not():
                return negation(read(part.args[0]))
            case sp.ITE():
                return read(part.to_nnf())
            case sp.UnevaluatedExpr():
                return read(part.args[0])
            case sp.polygamma() if part.args[0] == 0:
                return apply("digamma", read(part.args[1]))
        if type(part) in _OPS:
            return Node(_OPS[type(part)], tuple(map(read, part.args)))
        if isinstance(part, sp.core.function.Application) and all(isinstance(arg, sp.Expr) for arg in part.args):
            return function(part, [read(arg) for arg in part.args])
        raise Misuse(f"{type(part).__name__} is not supported, in {str(part)[:80]}")

    def function(call: sp.Expr, args: list[Node]) -> Node:
        kind, name = type(call), type(call).__name__
        op = op_for(kind, len(args))
        if op.sympy is not kind:  # it has a record of its own
            return op(*args)
        is_sympys = (kind.__module__ or "").startswith("sympy.")
        has_values = is_sympys or kind._eval_evalf is not sp.Function._eval_evalf
        if name.lower() in context.functions and (not has_values or name in _SPELLED_OUT):
            return context.functions[name.lower()](name, *args)
        if isinstance(call, sp.core.function.AppliedUndef):
            if len(args) != 1:
                raise Misuse(f"{name} is not defined, and only a function of one variable may be left so")
            return Node("call", tuple(args), (name_of(name), 0))
        if name in _NOT_REAL:
            raise Misuse(f"{name} is not a real function, in {str(call)[:80]}")
        if not has_values and not hasattr(kind, "_imp_"):
            raise Misuse(f"{name} has no values to check its derivative by; give its class an _eval_evalf method")
        return op(*args)

    def product(part: sp.Expr) -> Node:
        top: list[Node] = []
        bottom: list[Node] = []
        for factor in part.as_ordered_factors():
            base, power = factor.as_base_exp() if factor.is_Pow else (factor, sp.S.One)
            if factor.is_Rational:
                top, bottom = top + [number(factor.p)] * (factor.p != 1), bottom + [number(factor.q)] * (factor.q != 1)
                continue
            side, power = (bottom, -power) if power.is_number and power.is_negative else (top, power)
            side.append(
                read(base) if power == 1 else sqrt(read(base)) if power == sp.S.Half else read(base) ** read(power)
            )
        return mul(*top) / mul(*bottom) if bottom else mul(*top)

    try:
        if isinstance(expr, sp.Eq) and expr.lhs.is_Symbol and not expr.rhs.has(expr.lhs):
            return context.define(read(expr.lhs).value, check_size(read(expr.rhs)))
        if isinstance(expr, sp.Lambda):
            expr = expr.expr
        if not isinstance(expr, sp.Expr):
            raise Misuse(f"expected a scalar expression, not {type(expr).__name__}")
        return check_size(read(expr))
    except Misuse as misuse:
        raise DeriveError(str(misuse)) from None


def limit(node: Node, variable: Node, point: Node, side: str) -> Node | None:
    """A one-sided limit, if SymPy finds it soon."""
    gives_up = DeriveError, NotImplementedError, RecursionError, sp.PoleError, TypeError, ValueError
    with suppress(*gives_up), allowance(LIMIT_EFFORT):
        with metered():
            found = sp.limit(to_sympy(node).doit(), to_sympy(variable), to_sympy(point), side)
        return read_back(found, node + point)
    return None


def read_back(found: sp.Expr, question: Node) -> Node:
    """What SymPy found, in the names of the `question` that it was asked."""
    return read_sympy(found, Context(names={name.value: name for name in question.find("name")}), {})


def _finite(part: sp.Expr) -> sp.Expr:
    """A substitution carried out, or a short sum written out."""
    if isinstance(part, sp.Subs):
        return part.doit()
    short = all((last - first).is_Integer and last - first < MAX_TERMS for _, first, last in part.limits)
    return part.doit(deep=False) if short and len(part.limits) == 1 else part
