"""What the machine makes of a program, and how much rounding error it can expect."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp

from derive.codegen.expressions import expression
from derive.codegen.program import TESTS, Program, cost, is_constant, is_opaque
from derive.codegen.targets import NUMPY
from derive.codegen.walks import in_order
from derive.core.effort import spend
from derive.core.errors import DeriveError
from derive.core.tree import Node, symbol

Operation = Callable[..., Any]  # on arrays

# Where SymPy's derivative is not fit for floats: the slope by each argument, up to its sign, from the value y
_SLOPES: dict[str, Operation] = {
    **dict.fromkeys(["abs", "copy"], lambda y, u: (1,)),
    **dict.fromkeys(["max", "min"], lambda y, u, v: (y == u, y != u)),
    "where": lambda y, test, u, v: (0, test, 1 - test),
    "sign": lambda y, u: (0,),
    "pow": lambda y, u, v: (v * y / u, y * np.log(np.where(u < 0, 1, u))),  # the power of u < 0 is a whole number
    "cbrt": lambda y, u: (y / u / 3,),
    "erfcx": lambda y, u: (y * np.where(u > 0, 1 / (u + 0.9), 1.13 - 2 * u),),  # 2uy - 2/√π would cancel
}
_IN_SCIPY = ("erf", "erfc", "erfcx")

# Each op's own error, in units of eps. Library functions round less well than arithmetic, more so in float32.
_ROUNDING = {
    **dict.fromkeys(["neg", "abs", "copy", "max", "min", "where", "sign"], (0.0, 0.0)),
    **dict.fromkeys(["add", "sub", "mul", "div", "sqrt"], (0.5, 0.5)),
    **dict.fromkeys(_IN_SCIPY, (1.5, 2.0)),
}
_LIBRARY_ROUNDING = (1.5, 1.0)
STEP = 2.0**-30  # relative, for a rough slope


def operation(node: Node) -> Operation:
    """What a machine node does to arrays. It gives NaN if NumPy and SciPy have no code for its function."""
    if not is_opaque(node):
        return _operation(node.op, len(node.args))
    if function := _opaque(_on_names(node)):
        return lambda *args: function(*args).astype(args[0].dtype, copy=False)
    return lambda *args: np.full_like(args[0], np.nan)


def slopes(node: Node, value: np.ndarray, args: list[np.ndarray]) -> Sequence[Any]:
    """Of a machine node by each of its arguments, up to their signs."""
    if not is_opaque(node):
        return (_SLOPES.get(node.op) or _derivatives(node.op, len(args)))(value, *args)
    moved = ([*args[:k], arg * (1 - STEP), *args[k + 1 :]] for k, arg in enumerate(args))
    return [(value - operation(node)(*nearby)) / (arg * STEP) for arg, nearby in zip(args, moved)]


def has_code(root: Node) -> bool:
    """Whether NumPy or SciPy has each function that `root` needs."""
    return all(_opaque(_on_names(node)) for node in in_order([root]) if is_opaque(node))


def raises_flags(node: Node) -> bool:
    """NumPy reports an overflow or an underflow in its own functions, but not in SciPy's."""
    return not is_opaque(node) and node.op not in _IN_SCIPY


def can_underflow(node: Node) -> bool:
    return node.op in ("mul", "div", "exp", "pow", "erfc") or is_opaque(node)


def _carried(slope: Any, error: np.ndarray) -> np.ndarray:
    """What an argument's error adds to a result's. Here 0·∞ is 0."""
    part = abs(slope * error)
    return np.where((slope == 0) | (error == 0), 0, part) if np.isnan(part).any() else part


def _hypot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """NumPy has vector instructions for the size of a complex number, and none for `hypot`."""
    both = a.astype(complex)
    both.imag = b
    return abs(both)


def _names(count: int) -> tuple[Node, ...]:
    return tuple(symbol("u", k) for k in range(count))


def _on_names(node: Node) -> Node:
    """With a name for each argument but the constants: SymPy may print an order of 0 in a way of its own."""
    return node.with_args(arg if is_constant(arg) else name for arg, name in zip(node.args, _names(len(node.args))))


def _printed(node: Node) -> Operation:
    """The very code that a generated function has for `node`."""
    program = Program(_names(len(node.args)), (node,))
    namespace: dict[str, Any] = {}
    exec("\n".join([*NUMPY.preamble(program), NUMPY.function(program, "function")]), namespace)
    return namespace["function"]


@cache
def _operation(op: str, arity: int) -> Operation:
    return _printed(Node(op, _names(arity)))


@lru_cache(maxsize=256)
def _opaque(node: Node) -> Operation | None:
    try:
        function = _printed(node)
        with np.errstate(all="ignore"):
            return None if np.iscomplexobj(function(*np.full((len(node.args), 2), 0.5))) else function
    except (DeriveError, NameError, TypeError, ValueError):  # SymPy's code for some functions takes no arrays
        return None


@cache
def _derivatives(op: str, arity: int) -> Operation:
    """SymPy's, in terms of the value where they can be."""
    y, *args = sp.symbols(f"y u:{arity}")
    value = expression(Node(op, _names(arity)), args, ()).doit()
    found = [value.diff(arg) for arg in args]
    return sp.lambdify([y, *args], [slope.subs(value, y) if slope.free_symbols else slope for slope in found], [np])


class Floats:
    """Values of machine nodes at the points of a `table`, which has a row for each name. Use it under `np.errstate`."""

    def __init__(self, names: Iterable[Node], table: np.ndarray, dtype: type = np.float64) -> None:
        self.names, self.table, self.size = list(names), table, table.shape[1]
        self.info: np.finfo = np.finfo(dtype)
        self._values: dict[Node, np.ndarray] = dict(zip(self.names, table.astype(dtype)))
        self._errors: dict[Node, np.ndarray | None] = dict.fromkeys(self.names)

    def __call__(self, root: Node) -> np.ndarray:
        if root not in self._values:
            self.run(in_order([root], self._values))
        return self._values[root]

    def run(self, nodes: Iterable[Node]) -> None:
        """Work out `nodes`, each of which comes after its arguments."""
        for node in nodes:
            spend(0.4 + self.size * cost(node) / 20_000)
            if node.op == "const":
                self._values[node] = np.full(self.size, node.value, self.info.dtype)
            else:
                self._values[node] = operation(node)(*[self._values[arg] for arg in node.args])

    def nudged(self, name: Node) -> Floats:
        """In float64, with one input smaller by a relative `STEP`."""
        table = self.table.copy()
        table[self.names.index(name)] *= 1 - STEP
        return Floats(self.names, table)

    def flagged(self, root: Node) -> np.ndarray:
        """Where the processor is sure to flag an overflow, a division by zero or an invalid operation."""
        nodes = (node for node in in_order([root]) if node.args and raises_flags(node))
        return np.logical_not(np.isfinite([np.zeros(self.size), *map(self, nodes)]).all(axis=0))

    def error(self, root: Node) -> np.ndarray:
        """The root of the summed squares of what each rounding can add. Unlike an observed error, it is never lucky."""
        self(root)
        for node in in_order([root], self._errors):
            spend(2 + self.size / 400)
            self._errors[node] = None if node.op in TESTS else self._error(node)
        error = self._errors[root]
        return np.zeros(self.size) if error is None else error

    def _error(self, node: Node) -> np.ndarray | None:
        """None for an exact value."""
        value = np.asarray(self._values[node], float)
        if node.op == "const":
            exact = not np.isfinite(node.value) or float(np.float32(node.value)) == node.value
            return None if exact else value * (0.3 * float(self.info.eps))
        args = [np.asarray(self._values[arg], float) for arg in node.args]
        errors = [self._errors[arg] for arg in node.args]
        parts = []
        if any(error is not None for error in errors):
            for slope, error in zip(slopes(node, value, args), errors):
                if error is not None:
                    parts.append(_carried(slope, error))
        if len(parts) == 2 and node.args[0] is node.args[1]:
            parts = [2 * parts[0]]
        scaling = node.op == "mul" and node.args[1].op == "const" and np.frexp(node.args[1].value)[0] == 0.5
        rounding = _ROUNDING.get(node.op, _LIBRARY_ROUNDING)[self.info.bits == 64]
        if rounding and not scaling:
            parts.append(abs(value) * (rounding * float(self.info.eps)))
        if node.op == "erfcx":  # SciPy's adds 4 to its argument
            parts.append(value * np.minimum(value, 1) * (6 * float(self.info.eps)))
        if can_underflow(node) and (lost := abs(value) < self.info.tiny).any():
            parts.append(np.where(lost & np.all(args, axis=0), self._out_of_range(node.op, args), 0))
        return reduce(_hypot, parts) if parts else None

    def _out_of_range(self, op: str, args: list[np.ndarray]) -> np.ndarray | float:
        """What a result that is too small can be off by: it underflowed, or its divisor overflowed."""
        step = float(self.info.smallest_subnormal)
        if op == "div":
            # A divisor that overflowed beside an enormous numerator is most often far greater still.
            top = float(self.info.max)
            return np.where(np.isinf(args[1]), np.minimum(abs(args[0]), top**0.2) / top, step)
        if op == "erfc" and self.info.bits == 64:  # SciPy's gives 0 from where exp(x²) would overflow
            return np.where(args[0] ** 2 > np.log(self.info.max), np.exp(-(args[0] ** 2)) / args[0], step)
        return np.minimum(step, 2 * np.exp(args[0])) if op == "exp" else step

    def sure(self, root: Node) -> np.ndarray:
        """Where the expected error is slight, and no operation overflows or underflows."""
        fine = self.error(root) <= 4 * float(self.info.eps) * abs(self(root))
        for node in in_order([root]):
            if node.args and node.op not in TESTS:
                size = abs(self(node))
                fine &= size <= self.info.max
                if can_underflow(node):
                    fine &= (size >= self.info.tiny) | ~np.all([self(arg) for arg in node.args], axis=0)
        return fine
