"""A Python function as a tree. Its source is read, and it is never called."""

import ast
import builtins
import inspect
import math
import operator
from collections import ChainMap, Counter
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from types import FunctionType, ModuleType
from typing import Any

from derive.core.errors import MAX_DEPTH, DeriveError
from derive.core.functions import E, exp
from derive.core.tree import ONE, PI, TRUE, ZERO, Name, Node, apply, both, negation, number, rational
from derive.read.context import Context, check_size
from derive.read.cursor import literal
from derive.read.variables import spelled_name
from derive.read.vocabulary import BUILT_IN, CONDITIONS, Misuse, as_condition, as_value, choice

Values = dict[str, Node]

_ARITHMETIC: dict[type, Callable[[Node, Node], Node]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    ast.Pow: lambda base, power: exp(power) if base == E else base**power,
}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_LOGIC = {ast.And: "and", ast.BitAnd: "and", ast.Or: "or", ast.BitOr: "or"}
_LIBRARIES = ("builtins", "math", "numpy", "scipy", "torch", "jax", "jaxlib", "sympy", "mpmath", "numeric", "derive")
_NORMALISED = ("sinc",)  # array libraries mean sin(πx)/(πx)
_CASTS = {"float": None, "asarray": None, "array": None, "zeros_like": ZERO, "ones_like": ONE}


def definition_of(function: FunctionType) -> tuple[ast.FunctionDef | ast.Lambda, str]:
    """The function's syntax tree, and the text of the file that holds it."""
    code = function.__code__
    try:
        source = "".join(inspect.findsource(function)[0])
        parts = list(ast.walk(ast.parse(source)))
    except (OSError, SyntaxError):
        raise DeriveError(f"the source of {function.__name__} is not available; give the formula as text") from None
    spans = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    found = [
        part
        for part in parts
        if isinstance(part, ast.FunctionDef | ast.Lambda)
        and getattr(part, "name", "<lambda>") == code.co_name
        and min(item.lineno for item in [part, *getattr(part, "decorator_list", [])]) == code.co_firstlineno
        and (isinstance(part, ast.FunctionDef) or all(_covers(part, *span) for span in spans))
    ]
    if not found or (len(found) > 1 and not spans):
        raise DeriveError(f"the source of {function.__name__} was not found; give the formula as text")
    return found[-1], source


def _covers(part: ast.expr, line: int, column: int) -> bool:
    return (part.lineno, part.col_offset) <= (line, column) <= (part.end_lineno or line, part.end_col_offset or column)


def _is_axis(args: list[Node]) -> bool:
    return any(rational(arg) is not None for arg in args)


def read_function(function: FunctionType, context: Context) -> Node:
    """The subject. A parameter with a default is defined as that number; a variable assigned once keeps its name."""
    reader = _FunctionReader(function, context, depth=0)
    context.is_code = True
    values: Values = {}
    for name in inspect.signature(function, follow_wrapped=False).parameters:
        is_twin = Node("name", value=spelled_name(name)) in values.values()  # w1 beside w_1
        values[name] = context.node(Name(name) if is_twin else spelled_name(name))
    for name, default in reader.defaults().items():
        if values[name].value not in context.declared:
            context.define(values[name].value, default)
    parameters = tuple(node for node in values.values() if node not in context.definitions)
    body = reader.result(values)
    own = spelled_name(function.__name__)
    if function.__name__ == "<lambda>" or own in context.names:
        return body
    return context.define(own, body, parameters)


class _FunctionReader:
    def __init__(self, function: FunctionType, context: Context, depth: int) -> None:
        self.function, self.context, self.depth = function, context, depth
        self.tree, self.source = definition_of(function)
        cells = dict(zip(function.__code__.co_freevars, (cell.cell_contents for cell in function.__closure__ or ())))
        self.outside = ChainMap(cells, function.__globals__, vars(builtins))
        stores = [
            part.id for part in ast.walk(self.tree) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
        ]
        self.assignments = Counter(stores)
        copies = (part for part in ast.walk(self.tree) if isinstance(part, ast.Assign))
        pairs = ((*part.targets, part.value) for part in copies if isinstance(part.value, ast.Name))
        self.aliases = {part.id for pair in pairs for part in pair if isinstance(part, ast.Name)}  # as after y = x
        if self.tree.args.vararg or self.tree.args.kwarg:
            raise self.error("a function with *args or **kwargs has no one formula", self.tree)

    def error(self, message: str, part: ast.stmt | ast.expr) -> DeriveError:
        lines = self.source.split("\n")
        column = len(lines[part.lineno - 1].encode()[: part.col_offset].decode())
        return DeriveError(message, self.source, sum(len(line) + 1 for line in lines[: part.lineno - 1]) + column)

    def defaults(self) -> Values:
        parameters = inspect.signature(self.function, follow_wrapped=False).parameters.values()
        return {p.name: self._constant(p.default, p.name, self.tree) for p in parameters if p.default is not p.empty}

    def result(self, values: Values) -> Node:
        if isinstance(self.tree, ast.Lambda):
            return as_value(self.value(self.tree.body, values))
        if (node := self._run(self.tree.body, values, named=not self.depth)) is None:
            raise self.error(f"{self.tree.name} can end without returning a value", self.tree)
        return check_size(as_value(node))

    def _run(self, statements: list[ast.stmt], values: Values, named: bool = False) -> Node | None:
        """What the statements return, if they do. `values` is updated."""
        for k, statement in enumerate(statements):
            match statement:
                case ast.Return(value=ast.expr() as value):
                    return self.value(value, values)
                case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(
                    ast.Name(id=name), _, ast.expr() as value
                ):
                    node = self.value(value, values)
                    fresh = self.assignments[name] == 1 and spelled_name(name) not in self.context.names
                    keep = named and fresh and as_value(node) is node
                    values[name] = self.context.define(spelled_name(name), node) if keep else node
                case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=value):
                    if any(other != name and values[other] is values.get(name) for other in self.aliases & {*values}):
                        raise self.error(
                            f"on arrays this changes another name too; write {name} = {name} ...", statement
                        )
                    values[name] = self.value(ast.copy_location(ast.BinOp(target, op, value), statement), values)
                case ast.If(test=test, body=body, orelse=orelse):
                    condition, mine, theirs = self._condition(test, values), dict(values), dict(values)
                    returns = any(isinstance(part, ast.Return) for part in ast.walk(statement))
                    rest = statements[k + 1 :] if returns else []
                    chosen, other = self._run(body + rest, mine), self._run(orelse + rest, theirs)
                    if chosen or other:
                        return check_size(choice(condition, chosen, other)) if chosen and other else None
                    for name in [name for name in mine if name in theirs]:
                        values[name] = (
                            mine[name] if mine[name] == theirs[name] else choice(condition, mine[name], theirs[name])
                        )
                case ast.Expr(value=ast.Constant()) | ast.Pass():
                    pass
                case _:
                    raise self.error("only assignments, if and return can be read as a formula", statement)
        return None

    def _condition(self, part: ast.expr, values: Values) -> Node:
        node = self.value(part, values)
        return node if as_value(node) is not node else apply("!=", node, 0)

    def value(self, part: ast.expr, values: Values) -> Node:
        try:
            return check_size(self._value(part, values))
        except Misuse as misuse:
            raise self.error(str(misuse), part) from None

    def _value(self, part: ast.expr, values: Values) -> Node:
        def read(inner: ast.expr) -> Node:
            return self.value(inner, values)

        match part:
            case ast.Constant(value=constant):
                return self._constant(constant, repr(constant), part)
            case ast.Name(id=name) if name in values:
                return values[name]
            case ast.Name() | ast.Attribute():
                return self._constant(self._lookup(part, values), ast.unparse(part), part)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                return -as_value(read(operand)) if isinstance(op, ast.USub) else read(operand)
            case ast.UnaryOp(operand=operand):
                return negation(as_condition(read(operand)))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                return self._arithmetic(op, read(left), read(right))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _LOGIC:
                return Node(_LOGIC[type(op)], (as_condition(read(left)), as_condition(read(right))))
            case ast.BoolOp(op=logic, values=operands):
                return Node(_LOGIC[type(logic)], tuple(as_condition(read(operand)) for operand in operands))
            case ast.Compare(left=left, ops=ops, comparators=others) if all(type(op) in _COMPARISONS for op in ops):
                sides = [as_value(read(side)) for side in (left, *others)]
                return both(*(apply(_COMPARISONS[type(op)], a, b) for op, a, b in zip(ops, sides, sides[1:])))
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return choice(self._condition(test, values), read(body), read(orelse))
            case ast.Call(func=func, args=args, keywords=keywords) if all(keyword.arg for keyword in keywords):
                named = {str(keyword.arg): read(keyword.value) for keyword in keywords}
                return self._call(self._lookup(func, values), ast.unparse(func), [read(arg) for arg in args], named)
        raise Misuse(f"{ast.unparse(part)} cannot be read as a formula")

    def _arithmetic(self, op: ast.operator, left: Node, right: Node) -> Node:
        """On arrays, * and ** act on each entry."""
        if isinstance(op, ast.Add) and left.op in CONDITIONS and right.op in CONDITIONS:
            raise Misuse("+ adds two truth values as numbers, but two arrays of them as `or`; multiply each by 1.0")
        left, right = as_value(left), as_value(right)
        if self.context.matrices and isinstance(op, ast.Mult) and left.find("name") and right.find("name"):
            return Node("hadamard", (left, right))
        if self.context.matrices and isinstance(op, ast.Pow) and left != E:
            return Node("entrywise", (left, right))
        return _ARITHMETIC[type(op)](left, right)

    def _call(self, callee: Any, text: str, args: list[Node], named: Values) -> Node:
        name = str(getattr(callee, "__name__", "")).lower()
        module = getattr(callee, "__module__", None) or type(callee).__module__
        if module.partition(".")[0] in _LIBRARIES:
            if named and name not in ("clip", "clamp", "hardtanh"):
                raise Misuse(f"give the arguments of {text} by position")
            if name in _NORMALISED and not module.startswith(("sympy", "mpmath")):
                args = [PI * as_value(arg) for arg in args]
            if name in _CASTS and len(args) == 1:
                return _CASTS[name] or as_value(args[0])
            takes_axis = module.startswith(("numpy", "jax")) or (module.startswith("torch") and _is_axis(args[-1:]))
            if (name in ("maximum", "minimum") and len(args) > 2) or (
                name in ("log", "max", "min") and len(args) > 1 and takes_axis
            ):
                raise Misuse(f"the last argument of {text} is not a value; for the larger of two, use maximum")
            if name in BUILT_IN and name not in ("diff", "piecewise"):  # libraries differ on gelu and the like
                return self.context.apply(BUILT_IN[name], name, args, named)
        elif isinstance(callee, FunctionType) and self.depth < MAX_DEPTH // 6:
            helper = _FunctionReader(callee, self.context, self.depth + 1)
            try:
                bound = inspect.signature(callee, follow_wrapped=False).bind(*args, **named)
            except TypeError as error:
                raise Misuse(f"{text}: {error}") from None
            return helper.result({**helper.defaults(), **bound.arguments})
        raise Misuse(f"the function {text} is not supported")

    def _lookup(self, part: ast.expr, values: Values) -> Any:
        match part:
            case ast.Name(id=name) if name not in values and name not in self.assignments and name in self.outside:
                return self.outside[name]
            case ast.Attribute(value=ast.Name(id=name)) if name in values:
                raise Misuse(f"{ast.unparse(part)} cannot be read as a formula")
            case ast.Attribute(value=value, attr=name) if isinstance(owner := self._lookup(value, values), ModuleType):
                if hasattr(owner, name):
                    return getattr(owner, name)
        raise Misuse(f"{ast.unparse(part)} has no value here")

    def _constant(self, value: Any, text: str, part: ast.stmt | ast.expr) -> Node:
        if isinstance(value, bool):
            return TRUE if value else negation(TRUE)
        if isinstance(value, int | Fraction):
            return number(value)
        if isinstance(value, Real) and math.isfinite(value):
            return {math.e: E, math.pi: PI}.get(float(value)) or literal(Decimal(repr(float(value))))
        raise self.error(f"{text} is not a finite number", part)
