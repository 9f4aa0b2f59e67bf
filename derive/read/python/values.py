"""What an expression may be besides an array: None, a truth value, a string, a tuple or a type of float."""

import ast
import math
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

from derive.core.functions import E
from derive.core.tree import PI, both, number
from derive.read.context import check_size
from derive.read.cursor import literal
from derive.read.python import operations, shaping
from derive.read.python.arrays import Array, as_array, broadcast, whole_number
from derive.read.python.operations import FLOAT, Shape
from derive.read.vocabulary import Misuse

_COMPARISONS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_EQUALITIES = {ast.Is: True, ast.Eq: True, ast.IsNot: False, ast.NotEq: False}
_FLOATS = ("float", "double", "float32", "float64")


def checked(value: Any) -> Any:
    if isinstance(value, Array):
        check_size(value.node)
    return value


def constant_of(value: Any, text: str) -> Any:
    if value is None or value is ... or isinstance(value, bool | str):
        return value
    if isinstance(value, tuple):
        return tuple(constant_of(item, text) for item in value)
    if isinstance(value, int | Fraction):
        return Array(number(value))
    if isinstance(value, Real) and math.isfinite(value):
        return Array({math.e: E, math.pi: PI}.get(float(value)) or literal(Decimal(repr(float(value)))))
    if getattr(value, "__name__", str(value).removeprefix("torch.")) in _FLOATS:
        return FLOAT
    raise Misuse(f"{text} is not a finite number")


def item_of(owner: Any, key: Any) -> Any:
    if isinstance(owner, Shape):
        if isinstance(key, slice) and key.stop is None and (key.start or 0) < 0:
            return tuple(owner.of.count(axis) for axis in range(key.start, 0))
        return owner.of.count(whole_number(key))
    if isinstance(owner, tuple) and -len(owner) <= whole_number(key) < len(owner):
        return owner[whole_number(key)]
    return shaping.indexed(as_array(owner), key)


def comparison(ops: list[type], sides: list[Any]) -> Array | bool:
    if any(side is None or isinstance(side, str) for side in sides) and len(ops) == 1 and ops[0] in _EQUALITIES:
        return (sides[0] == sides[1]) == _EQUALITIES[ops[0]]
    if not all(op in _COMPARISONS for op in ops):
        raise Misuse("only <, <=, >, >=, == and != can be read as a formula")
    return broadcast(both, *(operations.compared(_COMPARISONS[op], a, b) for op, a, b in zip(ops, sides, sides[1:])))
