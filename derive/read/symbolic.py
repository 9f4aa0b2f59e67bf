"""A SymPy expression as a tree, in the order in which SymPy prints it."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import sympy as sp
from sympy.core.function import Application, AppliedUndef
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.alphabet import ITALIC, unused_stem
from derive.core.errors import MAX_TERMS, DeriveError
from derive.core.functions import E, sqrt
from derive.core.kinds import RANDOM, Kind
from derive.core.symbolic import OPERATIONS, op_for
from derive.core.tree import (
    INFINITY,
    ONE,
    PI,
    TRUE,
    ZERO,
    Name,
    Node,
    add,
    apply,
    cases,
    derivative,
    first_index,
    mul,
    negation,
    number,
    symbol,
)
from derive.read.context import Context, check_size
from derive.read.cursor import literal
from derive.read.statistics import MOMENTS, law_of
from derive.read.variables import spelled_name
from derive.read.vocabulary import Misuse, Word

MAX_MATRIX_POWER = 6
_OPS = {build: op for op, build in OPERATIONS.items() if isinstance(build, type)}
_CONSTANTS = {sp.E: E, sp.pi: PI, sp.true: TRUE, sp.GoldenRatio: (1 + sqrt(5)) / 2, sp.EulerGamma: -apply("digamma", 1)}
_LOOKALIKES = (Name("e"), Name("pi"))
_SPELLED_OUT = "Heaviside log1p expm1 exp2 log2 log10 Cbrt hypot logaddexp".split()
_NOT_REAL = "DiracDelta SingularityFunction hankel1 hankel2 hn1 hn2 Ynm exp_polar polar_lift".split()
_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}


def read_sympy(expr: sp.Basic, context: Context, symbols: dict[Node, sp.Expr]) -> Node:
    """The subject. `symbols` receives the user's own symbol for each name; their signs become assumptions."""
    read = _SympyReader(expr, context, symbols)
    try:
        if isinstance(expr, sp.Eq) and _is_variable(expr.lhs) and not expr.rhs.has(expr.lhs):
            return context.define(read(expr.lhs).value, check_size(read(expr.rhs)))
        if isinstance(expr, sp.Lambda):
            expr = expr.expr
        if not isinstance(expr, sp.Expr):
            raise Misuse(f"expected an expression, not {type(expr).__name__}")
        return check_size(read(expr))
    except Misuse as misuse:
        raise DeriveError(str(misuse)) from None


def read_back(found: sp.Expr, question: Node) -> Node:
    """What SymPy found, in the names of the `question` that it was asked."""
    return read_sympy(found, Context(names={name.value: name for name in question.find("name")}), {})


def _is_variable(part: sp.Basic) -> bool:
    return isinstance(part, sp.Symbol | sp.Indexed | sp.MatrixSymbol)


def _unsupported(part: sp.Basic) -> Misuse:
    return Misuse(f"{type(part).__name__} is not supported, in {str(part)[:80]}")


class _SympyReader:
    def __init__(self, whole: sp.Basic, context: Context, symbols: dict[Node, sp.Expr]) -> None:
        self.whole, self.context, self.symbols = whole, context, symbols
        self._known: dict[sp.Basic, Node] = {}

    def __call__(self, part: sp.Basic) -> Node:
        if part not in self._known:
            self._known[part] = self._matrix(part) if part.is_Matrix else self._scalar(part)
        return self._known[part]

    def _scalar(self, part: sp.Basic) -> Node:
        match part:
            case _ if str(type(part).__module__).startswith("sympy.stats"):
                return self._of_chance(part)
            case sp.Symbol() | sp.Idx():
                return self._variable(part, spelled_name(str(part)))
            case sp.Indexed():
                return self._entry(part, part.base, part.indices)
            case MatrixElement() if part.parent.shape == (1, 1):
                return self(part.parent)
            case MatrixElement() if isinstance(part.parent, sp.MatrixSymbol):
                self(part.parent)
                indices = [index for index, size in zip(part.indices, part.parent.shape) if size != 1]
                return self._entry(part, part.parent, indices)
            case sp.Rational():
                return number(Fraction(part.p, part.q))
            case sp.Float():
                return literal(Decimal(repr(float(part)) if part._prec <= 53 else str(part)))
            case _ if part in _CONSTANTS:
                return _CONSTANTS[part]
            case sp.Add():
                return self._sum(part)
            case sp.Mul() if part.could_extract_minus_sign() and part.as_coeff_Mul()[0] < 0:
                return -self(-part)
            case sp.Mul() | sp.Pow():
                return self._product(part)
            case sp.Piecewise():
                return cases(*((self(value), self(condition)) for value, condition in part.args))
            case sp.Derivative():
                return self._derivative(part)
            case sp.Subs() if not (done := part.doit()).has(sp.Subs):
                return self(done)
            case sp.Sum() | sp.Product():
                return self._series(part)
            case sp.Integral():
                return reduce(self._integral, part.limits, self(part.function))
            case sp.Limit():
                body, variable, point, side = part.args
                side = "" if point.is_infinite or str(side) == "+-" else str(side)
                return Node("limit", (self(body), self(variable), self._end(point)), side)
            case sp.KroneckerDelta():
                return cases((ONE, apply("==", *map(self, part.indices))), (ZERO, TRUE))
            case sp.Trace() | sp.Determinant():
                inner = self(part.arg)
                return (
                    inner
                    if part.arg.shape == (1, 1)
                    else apply("trace" if isinstance(part, sp.Trace) else "det", inner)
                )
            case sp.DotProduct():
                return Node("inner", tuple(self(u if u.shape[1] == 1 else u.T) for u in part.args))
            case sp.Not():
                return negation(self(part.args[0]))
            case sp.ITE():
                return self(part.to_nnf())
            case sp.UnevaluatedExpr() | sp.re() | sp.conjugate():  # every symbol is real
                return self(part.args[0])
            case sp.polygamma() if part.args[0] == 0:
                return apply("digamma", self(part.args[1]))
            case _ if type(part) in _OPS:
                return Node(_OPS[type(part)], tuple(map(self, part.args)))
            case Application() if all(isinstance(arg, sp.Expr) and not arg.is_Matrix for arg in part.args):
                return self._function(part, [self(arg) for arg in part.args])
        raise _unsupported(part)

    def _variable(self, atom: sp.Expr, name: Name) -> Node:
        node = self.context.node(replace(name, font=ITALIC) if name in _LOOKALIKES else name)
        if str(self.symbols.setdefault(node, atom)) != str(atom):  # x1 beside x_1
            self.symbols[node := self.context.node(Name(str(atom)))] = atom
        elif self.symbols[node] != atom and not (atom.is_integer or self.symbols[node].is_integer):
            raise Misuse(f"two different symbols are called {atom}; make each once, with one set of assumptions")
        counts = atom.is_integer and self.whole.has(sp.Indexed, sp.MatrixSymbol)  # an index or a size
        if not counts and (sign := next((op for word, op in _SIGNS.items() if getattr(atom, f"is_{word}")), None)):
            self.context.conditions.append(apply(sign, node, ZERO))
        return node

    def _entry(self, entry: sp.Expr, tensor: sp.Expr, indices: list[sp.Expr]) -> Node:
        name = (
            self._variable(tensor, spelled_name(str(tensor))).value if tensor.is_Matrix else spelled_name(str(tensor))
        )
        self.symbols.setdefault(Node("entries", value=name), tensor)
        return self._variable(entry, replace(name, below=(*name.below, *map(self, indices)), spelling=""))

    def _sum(self, part: sp.Add) -> Node:
        parts = sorted(part.as_ordered_terms(), key=lambda term: not term.is_number or part.is_polynomial())
        first = next((term for term in parts if not term.could_extract_minus_sign()), parts[0])
        return add(self(first), *(self(term) for term in parts if term is not first))

    def _product(self, part: sp.Expr) -> Node:
        top: list[Node] = []
        bottom: list[Node] = []
        for factor in part.as_ordered_factors():
            if factor.is_Rational:
                top.append(number(factor.p))
                bottom.append(number(factor.q))
                continue
            base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
            side, power = (bottom, -power) if power.is_number and power.is_negative else (top, power)
            if power == sp.S.Half:
                side.append(sqrt(self(base)))
            else:
                side.append(self(base) if power == 1 else self(base) ** self(power))
        above, below = (mul(*(factor for factor in side if factor != ONE)) for side in (top, bottom))
        return above if below == ONE else above / below

    def _derivative(self, part: sp.Derivative) -> Node:
        node = self(part.expr)
        for by, order in part.variable_count:
            if not (by.is_Symbol and order.is_Integer):
                raise Misuse(f"only derivatives by a symbol are supported, not {part}")
            node = derivative(node, self(by), int(order))
        return node

    def _function(self, call: sp.Expr, args: list[Node]) -> Node:
        kind, name = type(call), type(call).__name__
        op = op_for(kind, len(args))
        if op.sympy is not kind:  # it has a record of its own
            return op(*args)
        has_values = (kind.__module__ or "").startswith("sympy.") or kind._eval_evalf is not sp.Function._eval_evalf
        if name.lower() in self.context.functions and (not has_values or name in _SPELLED_OUT):
            return self.context.functions[name.lower()](name, *args)
        if isinstance(call, AppliedUndef):
            if not args:
                raise Misuse(f"{name} needs an argument")
            return Node("call", tuple(args), (spelled_name(name), 0))
        if name in _NOT_REAL:
            raise Misuse(f"{name} is not a real function, in {str(call)[:80]}")
        if not has_values:
            raise Misuse(f"{name} has no values to check its derivative by; give its class an _eval_evalf method")
        return op(*args)

    def _of_chance(self, part: sp.Expr) -> Node:
        word = type(part).__name__
        if word in MOMENTS and len(part.args) == (2 if word == "Covariance" else 1):  # with no condition
            return Node(MOMENTS[word], tuple(map(self, part.args)))
        if word != "RandomSymbol":
            raise _unsupported(part)
        name, found = self(sp.Symbol(str(part), real=True)), law_of(part)
        law = Node("distribution", tuple(map(self, found[1])), found[0]) if found else None
        # To SymPy, variables that have distributions of their own are independent.
        known = sorted(str(other) for other in self.whole.atoms(type(part)) if law_of(other))
        group = tuple(self(sp.Symbol(other, real=True)) for other in known)
        self.context.declare(name, replace(RANDOM, distribution=law, independent=(group,) if law and group[1:] else ()))
        return name

    def _end(self, end: sp.Expr) -> Node:
        return {sp.oo: INFINITY, -sp.oo: -INFINITY}.get(end) or self(end)

    def _integral(self, body: Node, limits: sp.Tuple) -> Node:
        variable, *ends = limits
        if len(ends) != 2:
            raise Misuse(f"give both bounds of the integral over {variable}")
        return Node("integral", (body, self(variable), *map(self._end, ends)))

    def _series(self, part: sp.Sum | sp.Product) -> Node:
        """The last of its limits is the outermost."""
        *inner, (index, first, last) = part.limits
        body = part.func(part.function, *inner) if inner else part.function
        if first.is_infinite or last.is_infinite:
            op = "sum" if isinstance(part, sp.Sum) else "prod"
            return Node(op, (self(body), self(index), self._end(first), self._end(last)))
        count = last - first + 1
        entries = body.atoms(sp.Indexed, MatrixElement)
        is_axis = first in (0, 1) and not count.is_nonpositive and any(index in entry.indices for entry in entries)
        if count.is_Integer and not (is_axis and isinstance(part, sp.Sum)):
            return self(_written_out(part.func, body, index, first, int(count)))
        if is_axis and self.symbols.setdefault(first_index(self(count)), first) != first:
            raise Misuse(f"an axis of length {count} is counted from 0 in one place and from 1 in another")
        if len(str(index)) > 1:  # an index is a letter
            taken = {str(atom) for atom in self.whole.atoms(sp.Symbol)} | {name.stem for name in self.context.names}
            letter = sp.Symbol(unused_stem(taken, *"ijklpqrsabc"), integer=True)
            body, index = body.xreplace({index: letter}), letter
        letter = self(index)
        return Node("sum" if isinstance(part, sp.Sum) else "prod", (self(body), letter, self(first), self(last)))

    def _matrix(self, part: sp.MatrixExpr) -> Node:
        """A single row or column is a vector, as in text."""
        self.context.met_matrices = True
        match part:
            case sp.MatrixSymbol():
                name = self._variable(part, spelled_name(part.name))
                self.symbols[Node("entries", value=name.value)] = part
                self.context.declare(name, Kind(tuple(self._size(size) for size in part.shape if size != 1)))
                return apply("transpose", name) if part.rows == 1 and part.cols != 1 else name
            case sp.MatAdd():
                return add(*map(self, part.args))
            case sp.MatMul():
                scalar, matrices = part.as_coeff_matrices()
                size = -scalar if scalar.could_extract_minus_sign() else scalar
                product = mul(*map(self, matrices if size == 1 else [size, *matrices]))
                return product if size == scalar else -product
            case sp.Transpose() | sp.Adjoint():
                inner = self(part.arg)
                if part.shape == (1, 1):
                    return inner
                return inner.args[0] if inner.op == "transpose" else apply("transpose", inner)
            case sp.MatPow() if part.shape == (1, 1):
                return self(part.base) ** self(part.exp)
            case sp.MatPow() if part.exp.is_Integer and 0 < abs(part.exp) <= MAX_MATRIX_POWER:
                return mul(*[self(part.base) if part.exp > 0 else self(part.base) ** -1] * abs(int(part.exp)))
            case sp.HadamardProduct():
                return reduce(lambda left, right: Node("hadamard", (left, right)), map(self, part.args))
            case sp.HadamardPower() if not part.exp.is_Matrix:
                return Node("entrywise", (self(part.base), self(part.exp)))
            case ElementwiseApplyFunction():
                return self._entrywise(part.function, self(part.expr))
            case sp.Identity() | sp.OneMatrix() if part.shape == (1, 1):
                return ONE
            case sp.Identity():
                return Node("identity", value=self._size(part.rows))
            case sp.OneMatrix():
                column, row = (Node("ones", value=self._size(size)) for size in part.shape)
                sides = [(column, part.rows), (apply("transpose", row), part.cols)]
                return mul(*(ones for ones, size in sides if size != 1))
            case sp.DiagMatrix():
                return apply("diag", self(part.args[0]))
            case sp.MatrixBase():
                raise Misuse("a Matrix with its entries written out is not supported; use a MatrixSymbol")
        raise _unsupported(part)

    def _size(self, size: sp.Expr) -> Node:
        if size != 1:
            self.symbols[first_index(self(size))] = sp.S.Zero
        return self(size)

    def _entrywise(self, function: sp.Lambda, matrix: Node) -> Node:
        self._known[function.variables[0]] = hole = symbol("#")
        body = self(function.expr)
        return Word(lambda u: body.replace({hole: u})).entrywise("applyfunc", matrix)


def _written_out(kind: type, body: sp.Expr, index: sp.Expr, first: sp.Expr, count: int) -> sp.Expr:
    """SymPy takes a sum that runs backwards for minus that over the indices in between, and a product likewise."""
    if abs(count) > MAX_TERMS:
        raise Misuse(f"a sum is written out, and may have up to {MAX_TERMS:,} terms")
    parts = [body.subs(index, first + k) for k in range(min(count, 0), max(count, 0))]
    if kind is sp.Sum:
        return sp.Add(*parts) * sp.sign(count)
    return sp.Mul(*parts) ** sp.sign(count)
