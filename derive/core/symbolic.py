"""Nodes as SymPy expressions. SymPy is slow to import, so this module is loaded only when one is asked for."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import count
from typing import Any

import sympy as sp
from sympy.functions.special.polynomials import OrthogonalPolynomial

from derive.core.affine import length
from derive.core.calls import places_of
from derive.core.chance import ABSTRACT
from derive.core.errors import DeriveError
from derive.core.functions import DEFINITIONS, OPS, Op, op_of
from derive.core.scope import Scope
from derive.core.statistics import of_chance
from derive.core.tree import (
    INFINITY,
    Binder,
    Node,
    branches,
    depth,
    first_index,
    index,
    indices_of,
    is_index,
    name_of,
    scripts,
    size_of,
    symbol,
    tensor_of,
    with_last,
    written_out,
)

MAX_WRITTEN_OUT, MAX_NESTING = 30_000, 150


class NamedFunction(sp.Function):
    """A function that keeps its name until `.doit()` writes it out."""

    def definition(self) -> sp.Expr:
        u = symbol("u")
        return to_sympy(DEFINITIONS[type(self).__name__](u), symbols={u: self.args[0]})

    def doit(self, **hints: Any) -> sp.Expr:
        return self.definition().doit(**hints)

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.definition()._eval_evalf(prec) if self.args[0].is_number else None

    def _eval_is_extended_real(self) -> bool | None:
        return self.args[0].is_extended_real or None

    _eval_is_positive = _eval_is_real = lambda self: self.args[0].is_real or None

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self.definition())})"

    _numpycode = _mpmathcode = _pythoncode


class sigmoid(NamedFunction):
    """σ(u) = 1 / (1 + exp(-u))"""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * (1 - self)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\sigma\left({printer._print(self.args[0])}\right)" + (f"^{{{exp}}}" if exp else "")


class softplus(NamedFunction):
    """log(1 + exp(u))"""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sigmoid(self.args[0])


class sg(sp.Function):
    """Stop-gradient. It has the value of its argument, and the derivative 0."""

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return u if u.is_number else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_real

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self.args[0])})"

    def _torchcode(self, printer: Any) -> str:
        return f"{self._pythoncode(printer)}.detach()"

    def _jaxcode(self, printer: Any) -> str:
        return printer._module_format("jax.lax.stop_gradient") + self._pythoncode(printer)

    _numpycode = _mpmathcode = _pythoncode


class _OfMatrix(sp.Function):
    """A real number that depends on a whole matrix. SymPy has no such function for a symbolic size."""

    is_commutative = is_real = True


class greatest(_OfMatrix):
    """The largest entry of a column."""


class least(_OfMatrix):
    """The smallest entry of a column."""


class inverse(_OfMatrix):
    """inverse(A, i, j) is that entry of A⁻¹."""


class cases(sp.Function):
    """cases(value, condition, ...) in an inner sum. It becomes a Piecewise once every index in it has a value.

    SymPy would lift a Piecewise out of that sum, and away from the index that it depends on.
    """

    is_commutative = is_real = True

    @classmethod
    def eval(cls, *args: sp.Basic) -> sp.Expr | None:
        return None if _indices(*args[1::2]) else sp.Piecewise(*zip(args[::2], args[1::2]))


def _indices(*conditions: sp.Basic) -> set[sp.Basic]:
    return {k for condition in conditions for k in condition.free_symbols if k.is_Symbol and k.is_integer}


def _sealed(expression: sp.Basic) -> sp.Basic:
    """Fit to stand in a further sum or in a condition, which is where SymPy does that lifting."""
    summed = {k for inner in expression.atoms(sp.Sum, sp.Product, sp.Lambda) for k in inner.variables}
    return expression.replace(
        lambda part: isinstance(part, sp.Piecewise) and summed & _indices(*(row.cond for row in part.args)),
        lambda part: cases(*(arg for row in part.args for arg in row.args)),
    )


_SERIAL = count()

OPERATIONS: dict[str, Callable[..., sp.Basic]] = {
    **{"add": sp.Add, "mul": sp.Mul, "neg": operator.neg, "div": operator.truediv, "pow": sp.Pow},
    **{"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne, "and": sp.And, "or": sp.Or},
    "pi": lambda: sp.pi,
    "infinity": lambda: sp.oo,
    "true": lambda: sp.true,
}


def sympy_class(op: Op) -> Any:
    """The class that the record names. We supply those that SymPy lacks."""
    if isinstance(op.sympy, str):
        return {"sigmoid": sigmoid, "softplus": softplus, "sg": sg}.get(op.sympy) or getattr(sp, op.sympy)
    return op.sympy


def op_for(function: type, count: int) -> Op:
    """The record of a class of SymPy's with `count` arguments. The default one states nothing."""
    known = _records().get(function)
    return known if known and known.arity in (count, None) else Op(function.__name__, function, count)


@cache
def _records() -> dict[type, Op]:
    return {sympy_class(op): op for op in OPS.values() if op.sympy}


def is_small(value: Fraction | sp.Rational | None) -> bool:
    """Whether SymPy may work with this number exactly. It would set out to multiply out Γ(10⁹)."""
    return value is not None and abs(value.numerator) <= 64 and value.denominator <= 64


def has_fractional_degree(op: Op, first: Fraction | sp.Expr | None) -> bool:
    """Whether this is a polynomial's class, at a degree such as 5/2. SymPy would multiply it out, and wrongly."""
    kind = sympy_class(op)
    is_polynomial = isinstance(kind, type) and issubclass(kind, OrthogonalPolynomial)
    return is_polynomial and isinstance(first, Fraction | sp.Rational) and first.denominator > 1


def _applied(op: Op, args: list[sp.Expr]) -> sp.Expr:
    if op.cases and len(args) == 2 and not all(arg.is_number for arg in args):  # to compare them is slow
        return sympy_class(op)(*args, evaluate=False)
    is_large = not all(is_small(arg) for arg in args if arg.is_Rational)
    if op.is_special and (is_large or has_fractional_degree(op, args[0])):
        return sympy_class(op)(*args, evaluate=False)
    return sympy_class(op)(*args)


def to_sympy(node: Node, scope: Scope | None = None, symbols: Mapping[Node, sp.Expr] | None = None) -> sp.Expr:
    """With definitions written out. A name becomes its entry in `symbols`, or else a real symbol."""
    scope, given = scope or Scope(), dict(symbols or {})
    _check_extent(scope.inline(node))

    def first(size: Node) -> sp.Expr:
        return convert(size.args[0]) if size.op == "range" else given.get(first_index(size), sp.S.One)

    def in_dummy(binder: Binder) -> tuple[sp.Expr, sp.Dummy]:
        """The body in a symbol of its own. SymPy would confuse two indices of one letter, whatever their sizes."""
        own = Node(binder.variable.op, value=replace(binder.variable.value, stem=f"#{next(_SERIAL)}"))
        k = sp.Dummy(binder.variable.value.stem, integer=True)
        return _sealed(convert(binder.at(own))).xreplace({convert(own): k}), k

    @cache
    def convert(part: Node) -> sp.Expr:
        if part in given:
            return given[part]
        match part.op, part.args:
            case "number", _:
                return sp.Rational(*Fraction(part.value).as_integer_ratio())
            case "name" | "entry", _ if body := scope.body(part):
                return convert(body)
            case "name" | "entry" | "index", _:
                return _symbol(part, given)
            case "computed", (value,):
                return convert(value)
            case "range", _:
                return convert(length(part))
            case "quotient", (top, bottom):
                return sp.floor(convert(top) / convert(bottom))
            case "extended", (element, *initial):
                time, pairs = convert(indices_of(element)[part.value]), zip(initial[::2], initial[1::2])
                rows = [(convert(value), sp.Eq(time, convert(place))) for place, value in pairs]
                return sp.Piecewise(*rows, (convert(element), True))
            case "delta", (i, j):
                return sp.KroneckerDelta(convert(i), convert(j))
            case "diff", (body, variable) if part.find("entry"):
                # By an entry of a tensor, which stays a symbol even if it is defined.
                held = {k: v for k, v in scope.definitions.items() if tensor_of(k) != tensor_of(variable)}
                return sp.Derivative(to_sympy(body, Scope(held), given), _symbol(variable, given))
            case "inverse" | "determinant", (name, *_):
                *_, i, j = indices_of(name)
                row, column = (index(f"#{n}", size_of(i)) for n in "ij")
                sizes = {convert(k): convert(size_of(i)) for k in (row, column)}
                matrix = _tabulated(convert(with_last(name, row, column)), sizes, first(size_of(i)))
                return sp.Determinant(matrix) if part.op != "inverse" else inverse(matrix, convert(i), convert(j))
            case "greatest" | "least", (_, i, *_):
                body, k = in_dummy(Binder.of(part))
                column = _tabulated(body, {k: convert(size_of(i)), sp.Dummy(): 1}, first(size_of(i)))
                return (greatest if part.op == "greatest" else least)(column)
            case "sum" | "prod", (_, i, *_) if is_index(i):
                body, k = in_dummy(Binder.of(part))
                start = first(size_of(i))
                limits = k, start, start + convert(size_of(i)) - 1
                return (sp.Sum if part.op == "sum" else sp.Product)(body, limits)
            case "cases", _:
                return sp.Piecewise(*((convert(value), _sealed(convert(test))) for value, test in branches(part)))
            case "diff", (body, variable):
                real = sp.Symbol(str(variable.value), real=True)
                if convert(variable) == real:
                    return sp.Derivative(convert(body), real)
                # By a defined name, or by a symbol that SymPy would take for a complex one.
                held = sp.Dummy(real.name, real=True)
                return sp.Subs(
                    sp.Derivative(to_sympy(body, scope, {**given, variable: held}), held), held, convert(variable)
                )
            case "call", args:
                slots = [sp.Dummy("u", real=True) for _ in args]
                call = sp.Function(str(part.value[0]), real=True)(*slots)
                for place in places_of(part):
                    call = call.diff(slots[place])
                return call.subs(list(zip(slots, map(convert, args))))
            case "sum", (body, i, *bounds):
                if expanded := written_out(part):
                    return convert(expanded)
                k = sp.Symbol(str(i.value), integer=True)
                indexed = {name: _indexed(name, i, k) for name in scope.inputs(body) if i in scripts(name)}
                ends = map(convert, bounds) if bounds else (1, sp.Symbol(f"n_{k}", integer=True))
                return sp.Sum(_sealed(to_sympy(body, scope, {**given, **indexed, i: k})), (k, *ends))
            case "integral", (body, x) if not body.find("density", "probability"):
                return sp.Integral(convert(body), convert(x))
            case "integral", (body, x, *bounds):
                ends = map(convert, bounds or (-INFINITY, INFINITY))
                return sp.Integral(convert(body), (convert(x), *ends))
            case "between", (body, x, place):
                return convert(body).subs(convert(x), convert(place))
            case "between", (body, x, low, high):
                return convert(Node("limit", (body, x, high), "-") - Node("limit", (body, x, low), "+"))
            case "limit", (body, x, point):
                return sp.Limit(convert(body), convert(x), convert(point), part.value or "+-")
            case op, _ if op in ABSTRACT and op not in OPERATIONS:
                return of_chance(part, scope, lambda node, bound: to_sympy(node, scope, {**given, **bound}))
            case op, args if op in OPERATIONS:
                return OPERATIONS[op](*map(convert, args))
            case _, args if (record := op_of(part)) and record.sympy:
                return _applied(record, list(map(convert, args)))
        if not ((record := op_of(part)) and record.definition):
            raise DeriveError("SymPy has no form for this formula in matrices; use .latex() or .answer")
        return convert(record.definition(*part.args))

    return convert(node)


def _check_extent(whole: Node) -> None:
    """SymPy prints and compares by recursion, and goes through a shared part each time that it is used."""
    if whole.size > MAX_WRITTEN_OUT or depth(whole) > MAX_NESTING:
        raise DeriveError(
            "with its names written out, this is too large for SymPy; "
            "use a derivation's .answer, which keeps the names, and which diff and lambdify take"
        )


def _tabulated(entry: sp.Expr, sizes: dict[sp.Expr, Any], first: sp.Expr) -> sp.Expr:
    """The matrix of `entry` over two indices that count from `first`. Those of SymPy's matrices count from 0."""
    places = {k: sp.Dummy(name, integer=True) for k, name in zip(sizes, "ij")}
    shifted = entry.xreplace({k: place + first for k, place in places.items()})
    return sp.FunctionMatrix(*sizes.values(), sp.Lambda(tuple(places.values()), shifted))


def _symbol(name: Node, given: Mapping[Node, sp.Expr]) -> sp.Expr:
    """An entry is of the user's own IndexedBase or MatrixSymbol, where there is one."""
    if is_index(name):
        own = given.get(symbol(name.value.stem))
        return own if own is not None and own.is_integer else sp.Symbol(str(name.value), integer=True)
    written = name_of(name)
    below = written.below
    for k in range(len(below)):
        if (tensor := given.get(Node("entries", value=replace(written, below=below[:k])))) is not None:
            return _entry(tensor, [to_sympy(script, symbols=given) for script in below[k:]])
    if indices := indices_of(name):
        return _entry(
            sp.IndexedBase(str(tensor_of(name).value), real=True), [to_sympy(k, symbols=given) for k in indices]
        )
    return sp.Symbol(str(name.value), real=True)


def _entry(tensor: sp.Expr, indices: list[sp.Expr]) -> sp.Expr:
    if tensor.is_Matrix and len(indices) == 1:
        return tensor[0, indices[0]] if tensor.rows == 1 else tensor[indices[0], 0]
    return tensor[tuple(indices)]


def _indexed(name: Node, index: Node, k: sp.Symbol) -> sp.Expr:
    base = sp.IndexedBase(str(symbol(name.value.stem, accent=name.value.accent).value), real=True)
    return base[tuple(to_sympy(script, symbols={index: k}) for script in scripts(name))]
