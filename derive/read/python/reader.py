"""The statements and expressions of a function, run on symbolic arrays."""

import ast
import builtins
import inspect
import operator
from collections import ChainMap, Counter
from collections.abc import Callable
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

from derive.core.errors import MAX_DEPTH, DeriveError
from derive.core.tree import Name, Node, negation
from derive.read.python import library, operations, shaping
from derive.read.python.arrays import Array, TooFewAxes, as_array, broadcast, whole_number
from derive.read.python.operations import FLOAT, Extremes, Shape
from derive.read.python.syntax import definition_of, dialect_of, home_of, plain_function
from derive.read.python.values import checked, comparison, constant_of, item_of
from derive.read.variables import is_entry_like, spelled_name
from derive.read.vocabulary import CONDITIONS, Misuse, as_condition

Values = dict[str, Any]  # arrays, and what only steers the code: None, truth values, strings and tuples

_ARITHMETIC: dict[type, Callable[[Array, Array], Array]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.Pow: operator.pow, ast.MatMult: shaping.matmul},
}
_LOGIC: dict[type, str] = {ast.And: "and", ast.BitAnd: "and", ast.Or: "or", ast.BitOr: "or"}
_ATTRIBUTES: dict[str, Callable[[Array], Any]] = {
    **{"T": shaping.transposed, "mT": shaping.swapped, "shape": Shape, "size": Array.count},
    **{"data": operations.stop_gradient, "dtype": lambda _: FLOAT, "device": lambda _: None},
}


class Reader:
    """`definitions` gathers the variables that keep their names, where this is the outermost function."""

    def __init__(self, function: FunctionType, caller: "Reader | None" = None) -> None:
        self.depth: int = caller.depth + 1 if caller else 0
        self.tree, self.source = definition_of(function)
        self.signature = inspect.signature(function, follow_wrapped=False)
        cells = dict(zip(function.__code__.co_freevars, (cell.cell_contents for cell in function.__closure__ or ())))
        self.outside = ChainMap(cells, function.__globals__, vars(builtins))
        self.dialect: str | None = (caller and caller.dialect) or dialect_of(self.tree, self.outside)
        parts = list(ast.walk(self.tree))
        self.assignments = Counter(p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store))
        self.definitions: dict[Name, Array] = {}
        self.has_arrays = False
        if self.tree.args.vararg or self.tree.args.kwarg:
            raise self.error("a function with *args or **kwargs has no one formula", self.tree)

    def error(self, message: str, part: ast.stmt | ast.expr) -> DeriveError:
        lines = self.source.split("\n")
        column = len(lines[part.lineno - 1].encode()[: part.col_offset].decode())
        return DeriveError(message, self.source, sum(len(line) + 1 for line in lines[: part.lineno - 1]) + column)

    def defaults(self) -> Values:
        given = (p for p in self.signature.parameters.values() if p.default is not p.empty)
        try:
            return {p.name: constant_of(p.default, p.name) for p in given}
        except Misuse as misuse:
            raise self.error(str(misuse), self.tree) from None

    def result(self, values: Values) -> Any:
        self.has_arrays = any(isinstance(value, Array) and value.rank for value in values.values())
        if isinstance(self.tree, ast.Lambda):
            return self.value(self.tree.body, values)
        if (found := self._run(self.tree.body, values, named=not self.depth)) is None:
            raise self.error(f"{self.tree.name} can end without returning a value", self.tree)
        return found

    # Statements

    def _run(self, statements: list[ast.stmt], values: Values, named: bool = False) -> Any:
        """What the statements return, if they do. `values` is updated."""
        for k, statement in enumerate(statements):
            try:
                match statement:
                    case ast.Return(value=ast.expr() as value):
                        return self.value(value, values)
                    case ast.If(test=test, body=body, orelse=orelse):
                        returns = any(isinstance(part, ast.Return) for part in ast.walk(statement))
                        rest = statements[k + 1 :] if returns else []
                        found = self._branch(self._condition(test, values), body + rest, orelse + rest, values, named)
                        if returns:
                            return found
                    case _:
                        self._execute(statement, values, named)
            except Misuse as misuse:
                raise self.error(str(misuse), statement) from None
        return None

    def _branch(self, test: Any, body: list[ast.stmt], orelse: list[ast.stmt], values: Values, named: bool) -> Any:
        if isinstance(test, bool):
            return self._run(body if test else orelse, values, named)
        mine, theirs = dict(values), dict(values)
        chosen, other = self._run(body, mine), self._run(orelse, theirs)
        for name in mine.keys() & theirs.keys() if chosen is other is None else ():
            values[name] = (
                mine[name] if mine[name] is theirs[name] else operations.where(test, mine[name], theirs[name])
            )
        return None if chosen is None or other is None else checked(operations.where(test, chosen, other))

    def _execute(self, statement: ast.stmt, values: Values, named: bool) -> None:
        match statement:
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.value(value, values), values, named)
            case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=value):
                if self._is_shared(name, values):
                    raise Misuse(f"on arrays this changes another name too; write {name} = {name} ...")
                values[name] = self.value(ast.copy_location(ast.BinOp(target, op, value), statement), values)
            case ast.With(items=[ast.withitem(ast.Call(func=func), None)], body=body) if self._is_no_grad(func, values):
                for inner in body:
                    if not isinstance(inner, ast.Assign) or inner.targets[1:] or self._is_view(inner.value):
                        raise self.error("under no_grad, only assignments of new arrays can be read", inner)
                    found = operations.stop_gradient(self.value(inner.value, values))
                    self._assign(inner.targets[0], found, values, named)
            case ast.Expr(value=ast.Constant()) | ast.Pass() | ast.Assert():
                pass
            case _:
                raise Misuse("only assignments, if and return can be read as a formula")

    def _is_no_grad(self, func: ast.expr, values: Values) -> bool:
        return getattr(self._lookup(func, values), "__name__", "") == "no_grad"

    def _assign(self, target: ast.expr, value: Any, values: Values, named: bool) -> None:
        match target:
            case ast.Name(id=name):
                if named and isinstance(value, Array) and (own := self._kept_name(name, value)):
                    self.definitions[own], value = value, Array.named(own, value)
                values[name] = value
            case ast.Tuple(elts=targets):
                if isinstance(value, Shape):
                    value = tuple(value.of.count(axis) for axis in value.of.needs(len(targets)).axes)
                if not isinstance(value, tuple) or len(value) != len(targets):
                    raise Misuse(f"expected {len(targets)} values to unpack")
                for each, part in zip(targets, value):
                    self._assign(each, part, values, named)
            case _:
                raise Misuse("only a name can be assigned to; use where for a part of an array")

    def _kept_name(self, name: str, value: Array) -> Name | None:
        """A variable keeps its name if it is assigned once, and holds more than a test, a size or another array."""
        if self.assignments[name] > 1 or value.node.op in (*CONDITIONS, "length"):
            return None
        if (value.rank and value.node.op == "name") or not value.has_every_index:
            return None
        own, others = spelled_name(name), list(map(spelled_name, [*self.signature.parameters, *self.assignments]))
        if self.has_arrays and is_entry_like(own) and replace(own, below=()) in others:
            own = Name(name)
        taken = [*self.definitions, *map(spelled_name, self.signature.parameters)]
        return None if own in taken else own

    def _is_shared(self, name: str, values: Values) -> bool:
        """Whether another name may hold the same memory, as after y = x or y = x.T, or in a helper's caller."""
        views = [part for part in ast.walk(self.tree) if isinstance(part, ast.Assign) and self._is_view(part.value)]
        mentioned = {part.id for view in views for part in ast.walk(view) if isinstance(part, ast.Name)}
        if self.has_arrays:
            return name in mentioned or bool(self.depth and name in self.signature.parameters)
        return any(other != name and values[other] is values.get(name) for other in mentioned & {*values})

    def _is_view(self, part: ast.expr) -> bool:
        match part:
            case ast.Name(id=name):
                return name in self.assignments or name in self.signature.parameters
            case ast.Attribute(value=inner, attr="T" | "mT" | "data") | ast.Subscript(value=inner):
                return self._is_view(inner)
            case ast.Call(func=ast.Attribute(value=inner, attr=name), args=args) if name in library.VIEWS:
                return any(map(self._is_view, [inner, *args[:1]]))
        return False

    # Expressions

    def _condition(self, part: ast.expr, values: Values) -> Array | bool:
        """A bool where the function's defaults settle it."""
        found = self.value(part, values)
        if not isinstance(found, Array):
            return bool(found)
        if found.rank:
            raise self.error("a condition on an array has no one truth value; use where", part)
        return found if found.node.op in CONDITIONS else operations.compared("!=", found, 0)

    def value(self, part: ast.expr, values: Values) -> Any:
        try:
            return checked(self._value(part, values))
        except Misuse as misuse:
            raise self.error(str(misuse), part) from None
        except TooFewAxes as lack:
            lack.error = lack.error or self.error('this needs more axes; assume shapes, as in "x: n x d"', part)
            raise

    def _value(self, part: ast.expr, values: Values) -> Any:
        def read(inner: ast.expr) -> Any:
            return self.value(inner, values)

        def joined(logic: type, operands: list[ast.expr]) -> Array:
            return broadcast(lambda *tests: Node(_LOGIC[logic], tuple(map(as_condition, tests))), *map(read, operands))

        match part:
            case ast.Constant(value=constant):
                return constant_of(constant, repr(constant))
            case ast.Name(id=name) if name in values:
                return values[name]
            case ast.Name() | ast.Attribute() if self._is_outside(part, values):
                return constant_of(self._lookup(part, values), ast.unparse(part))
            case ast.Attribute(value=owner, attr=name):
                if isinstance(found := read(owner), Extremes) and name == "values":
                    return found.values
                if isinstance(found, Array) and name in _ATTRIBUTES:
                    return _ATTRIBUTES[name](found)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(map(read, items))
            case ast.Slice(lower=lower, upper=upper, step=None):
                return slice(*(end and whole_number(read(end)) for end in (lower, upper)))
            case ast.Subscript(value=owner, slice=key):
                return item_of(read(owner), read(key))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                return -as_array(read(operand)) if isinstance(op, ast.USub) else read(operand)
            case ast.UnaryOp(op=op, operand=operand):
                if isinstance(found := read(operand), Array):
                    return broadcast(lambda test: negation(as_condition(test)), found)
                if isinstance(op, ast.Not):
                    return not found
            case ast.BinOp(left=ast.Attribute(value=left, attr="T"), op=ast.MatMult(), right=right):
                return shaping.matmul(shaping.permuted(as_array(read(left))), as_array(read(right)))  # as in x.T @ y
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                a, b = as_array(read(left)), as_array(read(right))
                if isinstance(op, ast.Add) and a.node.op in CONDITIONS and b.node.op in CONDITIONS:
                    raise Misuse("+ adds truth values as numbers, but arrays of them as `or`; multiply each by 1.0")
                return _ARITHMETIC[type(op)](a, b)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _LOGIC:
                return joined(type(op), [left, right])
            case ast.BoolOp(op=logic, values=operands):
                return joined(type(logic), operands)
            case ast.Compare(left=left, ops=ops, comparators=others):
                return comparison([type(op) for op in ops], [read(side) for side in (left, *others)])
            case ast.IfExp(test=test, body=body, orelse=orelse):
                if isinstance(condition := self._condition(test, values), bool):
                    return read(body if condition else orelse)
                return operations.where(condition, read(body), read(orelse))
            case ast.Call(func=func, args=args, keywords=keywords) if all(keyword.arg for keyword in keywords):
                named = {str(keyword.arg): read(keyword.value) for keyword in keywords}
                return self._call(func, [read(arg) for arg in args], named, values)
        raise Misuse(f"{ast.unparse(part)} cannot be read as a formula")

    def _call(self, func: ast.expr, args: list[Any], named: Values, values: Values) -> Any:
        if isinstance(func, ast.Attribute) and not self._is_outside(func, values):
            text, known = f".{func.attr}()", library.method_named(func.attr, self.dialect, bool(args or named))
            args = [as_array(self.value(func.value, values)), *args]
        else:
            text, callee = ast.unparse(func), self._lookup(func, values)
            name, home = str(getattr(callee, "__name__", "")), home_of(callee)
            known = library.function_named(name, home)
            if isinstance(own := plain_function(callee), FunctionType) and not library.is_library(home):
                return self._helper(own, text, args, named)
        if not known:
            raise Misuse(f"the function {text} is not supported")
        return library.call(known, text, args, named)

    def _helper(self, function: FunctionType, text: str, args: list[Any], named: Values) -> Any:
        if self.depth >= MAX_DEPTH // 6:
            raise Misuse(f"the calls of {text} are nested too deeply")
        helper = Reader(function, self)
        try:
            bound = helper.signature.bind(*args, **named)
        except TypeError as error:
            raise Misuse(f"{text}: {error}") from None
        return helper.result({**helper.defaults(), **bound.arguments})

    def _is_outside(self, part: ast.expr, values: Values) -> bool:
        """Whether it is a name from outside the function, or an attribute of one."""
        if isinstance(part, ast.Attribute):
            return self._is_outside(part.value, values)
        return isinstance(part, ast.Name) and part.id not in values

    def _lookup(self, part: ast.expr, values: Values) -> Any:
        match part:
            case ast.Name(id=name) if name not in values and name not in self.assignments and name in self.outside:
                return self.outside[name]
            case ast.Attribute(value=value, attr=name) if isinstance(owner := self._lookup(value, values), ModuleType):
                if hasattr(owner, name):
                    return getattr(owner, name)
        raise Misuse(f"{ast.unparse(part)} has no value here")
