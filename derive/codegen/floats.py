"""What the machine makes of a program, and how much rounding error it can expect."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from derive.codegen.program import TESTS, cost, is_opaque
from derive.codegen.walks import in_order
from derive.core.effort import spend
from derive.core.tree import Node

Array = np.ndarray

_NAMES = {
    **{"sub": "subtract", "mul": "multiply", "div": "divide", "neg": "negative", "copy": "positive"},
    **{"max": "maximum", "min": "minimum", "and": "logical_and", "or": "logical_or"},
    **{"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "==": "equal", "!=": "not_equal"},
}

# The slope of each op by each argument, up to its sign, from the value and the arguments
_SLOPES: dict[str, Callable[..., tuple[Any, ...]]] = {
    **dict.fromkeys(["add", "sub"], lambda y, u, v: (1, 1)),
    **dict.fromkeys(["neg", "abs", "copy"], lambda y, u: (1,)),
    **dict.fromkeys(["max", "min"], lambda y, u, v: (y == u, y != u)),
    **dict.fromkeys(["sin", "cos"], lambda y, u: (np.sqrt(1 - y * y),)),
    **dict.fromkeys(["asin", "acos", "acosh"], lambda y, u: (1 / np.sqrt(abs(1 - u * u)),)),
    **dict.fromkeys(["erf", "erfc"], lambda y, u: (1.13 * np.exp(-u * u),)),
    "where": lambda y, test, u, v: (0, test, 1 - test),
    "sign": lambda y, u: (0,),
    "mul": lambda y, u, v: (v, u),
    "div": lambda y, u, v: (1 / v, y / v),
    "pow": lambda y, u, v: (v * y / u, y * np.log(np.where(u < 0, 1, u))),  # the power of u < 0 is a whole number
    "hypot": lambda y, u, v: (u / y, v / y),
    "exp": lambda y, u: (y,),
    "expm1": lambda y, u: (y + 1,),
    "log": lambda y, u: (1 / u,),
    "log1p": lambda y, u: (1 / (1 + u),),
    "sqrt": lambda y, u: (0.5 / y,),
    "cbrt": lambda y, u: (y / u / 3,),
    "tan": lambda y, u: (1 + y * y,),
    "tanh": lambda y, u: (1 - y * y,),
    "sinh": lambda y, u: (np.cosh(u),),
    "cosh": lambda y, u: (np.sinh(u),),
    "atan": lambda y, u: (1 / (1 + u * u),),
    "asinh": lambda y, u: (1 / np.hypot(1, u),),
    "atanh": lambda y, u: (1 / (1 - u * u),),
    "erfcx": lambda y, u: (y * np.where(u > 0, 1 / (u + 0.9), 1.13 - 2 * u),),
}
# Each op's own error, in units of eps. Library functions round less well than arithmetic, more so in float32.
_ROUNDING = {
    **dict.fromkeys(["neg", "abs", "copy", "max", "min", "where", "sign"], (0.0, 0.0)),
    **dict.fromkeys(["add", "sub", "mul", "div", "sqrt"], (0.5, 0.5)),
    **dict.fromkeys(["erf", "erfc", "erfcx"], (1.5, 2.0)),
}
_LIBRARY_ROUNDING = (1.5, 1.0)
STEP = 2.0**-30  # relative, for a rough slope


def operation(node: Node) -> Callable[..., Array]:
    """The function of arrays that a machine node applies."""
    if is_opaque(node):
        return import_module("derive.codegen.opaque").implementation(node)  # it loads SymPy
    return getattr(np if raises_flags(node) else import_module("scipy.special"), _NAMES.get(node.op, node.op))


def has_code(root: Node) -> bool:
    """Whether NumPy or SciPy has each function that `root` needs."""
    opaque = list(filter(is_opaque, in_order([root])))
    return not opaque or all(map(import_module("derive.codegen.opaque").has_code, opaque))


def raises_flags(node: Node) -> bool:
    """NumPy reports an overflow or an underflow in its own functions, but not in SciPy's."""
    return not is_opaque(node) and hasattr(np, _NAMES.get(node.op, node.op))


def can_underflow(node: Node) -> bool:
    return node.op in ("mul", "div", "exp", "pow", "erfc") or is_opaque(node)


def _differences(node: Node, value: Array, args: list[Array]) -> Iterator[Array]:
    for k, arg in enumerate(args):
        yield (value - operation(node)(*args[:k], arg * (1 - STEP), *args[k + 1 :])) / (arg * STEP)


class Floats:
    """Values of machine nodes on `columns` of inputs, all of one dtype. Use it under `np.errstate`."""

    def __init__(self, columns: Mapping[Node, Array], dtype: type = np.float64) -> None:
        self.info: np.finfo = np.finfo(dtype)
        self.size = len(next(iter(columns.values()))) if columns else 1
        self._values: dict[Node, Array] = {name: column.astype(dtype) for name, column in columns.items()}
        self._errors: dict[Node, Array | None] = dict.fromkeys(columns)

    def __call__(self, root: Node) -> Array:
        for node in in_order([root], self._values):
            spend(0.4 + self.size * cost(node) / 20_000)
            if node.op == "const":
                self._values[node] = np.full(self.size, node.value, self.info.dtype)
            else:
                self._values[node] = operation(node)(*(self._values[arg] for arg in node.args))
        return self._values[root]

    def flagged(self, root: Node) -> Array:
        """Where the processor is sure to flag an overflow, a division by zero or an invalid operation."""
        nodes = (node for node in in_order([root]) if node.args and raises_flags(node))
        return np.logical_not(np.isfinite([np.zeros(self.size), *map(self, nodes)]).all(axis=0))

    def error(self, root: Node) -> Array:
        """The root of the summed squares of what each rounding can add. Unlike an observed error, it is never lucky."""
        self(root)
        for node in in_order([root], self._errors):
            spend(2 + self.size / 400)
            self._errors[node] = None if node.op in TESTS else self._error(node)
        error = self._errors[root]
        return np.zeros(self.size) if error is None else error

    def _error(self, node: Node) -> Array | None:
        """None for an exact value."""
        value = np.asarray(self._values[node], float)
        if node.op == "const":
            exact = not np.isfinite(node.value) or float(np.float32(node.value)) == node.value
            return None if exact else value * (0.3 * float(self.info.eps))
        args = [np.asarray(self._values[arg], float) for arg in node.args]
        errors = [self._errors[arg] for arg in node.args]
        parts = []
        if any(error is not None for error in errors):
            slopes = _SLOPES[node.op](value, *args) if node.op in _SLOPES else _differences(node, value, args)
            for slope, error in zip(slopes, errors):
                if error is not None:
                    parts.append(np.where((slope == 0) | (error == 0), 0, abs(slope * error)))
        if len(parts) == 2 and node.args[0] is node.args[1]:
            parts = [2 * parts[0]]
        scaling = node.op == "mul" and node.args[1].op == "const" and np.frexp(node.args[1].value)[0] == 0.5
        if rounding := 0 if scaling else _ROUNDING.get(node.op, _LIBRARY_ROUNDING)[self.info.bits == 64]:
            parts.append(abs(value) * (rounding * float(self.info.eps)))
        if node.op == "erfcx":  # SciPy's adds 4 to its argument
            parts.append(value * np.minimum(value, 1) * (6 * float(self.info.eps)))
        if can_underflow(node) and (lost := abs(value) < self.info.tiny).any():
            parts.append(np.where(lost & np.all(args, axis=0), self._out_of_range(node.op, args), 0))
        total = parts.pop() if parts else None
        for part in parts:
            total = np.hypot(total, part)  # type: ignore[arg-type]
        return total

    def _out_of_range(self, op: str, args: list[Array]) -> Array | float:
        """What a result that is too small can be off by: it underflowed, or its divisor overflowed."""
        step = float(self.info.smallest_subnormal)
        if op == "div":
            # A divisor that overflowed beside an enormous numerator is most often far greater still.
            top = float(self.info.max)
            return np.where(np.isinf(args[1]), np.minimum(abs(args[0]), top**0.2) / top, step)
        if op == "erfc" and self.info.bits == 64:  # SciPy's gives 0 from where exp(x²) would overflow
            return np.where(args[0] ** 2 > np.log(self.info.max), np.exp(-(args[0] ** 2)) / args[0], step)
        return np.minimum(step, 2 * np.exp(args[0])) if op == "exp" else step

    def sure(self, root: Node) -> Array:
        """Where the expected error is slight, and no operation overflows or underflows."""
        fine = self.error(root) <= 4 * float(self.info.eps) * abs(self(root))
        for node in in_order([root]):
            if node.args and node.op not in TESTS:
                size = abs(self(node))
                fine &= size <= self.info.max
                if can_underflow(node):
                    fine &= (size >= self.info.tiny) | ~np.all([self(arg) for arg in node.args], axis=0)
        return fine
