"""Straight-line, element-wise code, as a graph of `Node`s in which each node is one machine operation.

op                                    args
name, const                                                    a const's value is a float
add, sub, mul, div, pow               two
max, min, hypot                       two
neg, copy, and those in `UNARY`       one
< <= > >= == != and or                two
where                                 condition, then, otherwise
any other function                    its own                  it is opaque: SymPy's printers know its code

A formula on its way here may also hold the functions of `forms.FLOATING`, and a `polynomial` in its argument, whose
value is (coefficients from the lowest power up, the low end of its window or None, the high end).
"""

import math
import operator
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce

from derive.codegen.forms import FLOATING, defined, plain, record
from derive.codegen.walks import SHALLOW, in_order
from derive.core.effort import spend
from derive.core.errors import DeriveError
from derive.core.functions import OPS
from derive.core.tree import COMPARISONS, TRUE, Node, branches, rational, unsigned
from derive.core.values import Point, precision

_FUNCTIONS = (*OPS.values(), *FLOATING.values())
TESTS = frozenset([*COMPARISONS, "and", "or"])

# Time for an element, in additions, roughly as in NumPy
UNARY = {"cbrt": 4, **{op.name: op.cost for op in _FUNCTIONS if op.cost and op.arity == 1}}
COSTS = {"name": 0, "const": 0, "div": 1.5, "where": 6, "pow": 9, **UNARY}
COSTS |= dict.fromkeys(["add", "sub", "mul", "neg", "copy", *TESTS], 1)
COSTS |= {op.name: op.cost for op in _FUNCTIONS if op.cost}
OPAQUE_COST = 200
MAX_MULTIPLIED = 8  # higher powers call pow, which rounds once


@dataclass(frozen=True)
class Program:
    """`inputs` are names, in the order of a function's parameters."""

    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]


class Builder:
    """Makes machine nodes. Equal nodes are one object, so shared work is found by itself."""

    def __init__(self) -> None:
        self._made: dict[Node, Node] = {}
        self._lowered: dict[int, tuple[Node, Node]] = {}  # by identity: comparing two deep formulas is slow
        self._constant = Point({})
        # Each node is a bit. These are the bits of the nodes that one needs, and of those that have each cost.
        self._needs: dict[int, int] = {}
        self._costing: dict[float, int] = defaultdict(int)

    def const(self, value: float) -> Node:
        """Minus signs are kept outside, where they cancel."""
        if value < 0:
            return self.make("neg", self.const(-value))
        return self.node("const", value=math.nan if math.isnan(value) else abs(float(value)))

    def node(self, op: str, *args: Node, value: object = None) -> Node:
        new = Node(op, args, value)
        spend(0.3)
        if (node := self._made.setdefault(new, new)) is new:
            bit = 1 << len(self._needs)
            self._needs[id(node)] = bit | self.needs(*args)
            filled = op == "where" and all(map(is_constant, args[1:]))  # an array must first be filled with one number
            self._costing[cost(node) + 3 * filled] |= bit
        return node

    def needs(self, *roots: Node) -> int:
        return reduce(operator.or_, [self._needs[id(root)] for root in roots], 0)

    def cost(self, *roots: Node, free: int = 0) -> float:
        """The time to work out `roots`, if the nodes that `free` marks are at hand."""
        spend(0.3 + len(self._needs) / 10_000)
        needed = self.needs(*roots) & ~free
        return sum([each * (needed & nodes).bit_count() for each, nodes in self._costing.items() if each])

    def make(self, op: str, *args: Node) -> Node:
        """One operation, tidied only in ways that change no rounding."""
        make = self.make
        match op, args:
            case "neg", (Node("neg", (u,)),):
                return u
            case "neg", (Node("const", value=0.0) as zero,):
                return zero
            case ("add", (u, Node("neg", (v,)))) | ("add", (Node("neg", (v,)), u)):
                return make("sub", u, v)
            case "sub", (u, Node("neg", (v,))):
                return make("add", u, v)
            case "sub", (Node("neg", (u,)), v):
                return make("neg", make("add", u, v))
            case "sub", (Node("const", value=0.0), u):
                return make("neg", u)
            case ("add" | "sub", (u, Node("const", value=0.0))) | ("mul" | "div", (u, Node("const", value=1.0))):
                return u
            case ("mul" | "div", (Node("neg", (u,)), v)) | ("mul" | "div", (u, Node("neg", (v,)))):
                return make("neg", make(op, u, v))
            case "add" | "mul" | "max" | "min" | "hypot", (k, u) if is_constant(k) and not is_constant(u):
                return make(op, u, k)
            case "div", (u, Node("const", value=k)) if math.frexp(k)[0] == 0.5:
                return make("mul", u, self.const(1 / k))
            case "mul", (Node("mul", (u, Node("const", value=j))), Node("const", value=k)) if math.frexp(k)[0] == 0.5:
                return make("mul", u, self.const(j * k))
            case "abs" | "cos" | "cosh", (Node("neg" | "abs", (u,)),):
                return make(op, u)
            case "where", (Node("==", (Node("const") as a, b)), u, _) if a is b:
                return u
            case "where", (Node(">", (u, Node(value=0.0) as zero)), Node(value=1.0), Node(value=0.0)):
                return make("sign", make("max", u, zero))  # which passes on a NaN
            case "where", (_, u, v) if u is v:
                return u
        return self.node(op, *args)

    def nan_where(self, test: Node, code: Node) -> Node:
        return self.make("where", test, self.const(math.nan), code)

    def replace(self, root: Node, changes: dict[Node, Node]) -> Node:
        done = dict(changes)
        for node in in_order([root]):
            if node not in done:
                done[node] = self.remake(node, *(done[arg] for arg in node.args))
        return done[root]

    def remake(self, node: Node, *args: Node) -> Node:
        """The operation of `node`, on other arguments."""
        return self.make(node.op, *args) if node.value is None else self.node(node.op, *args, value=node.value)

    def lower(self, formula: Node) -> Node:
        """The machine's way to work out `formula`, from left to right as it is written."""
        pending = [formula]
        while id(formula) not in self._lowered:  # large arguments first, so that `_lower` never recurses far
            part = pending[-1]
            if large := [arg for arg in part.args if arg.size > SHALLOW and id(arg) not in self._lowered]:
                pending.append(large[0])
            else:
                self._lowered[id(pending.pop())] = part, self._lower(part)
        return self._lowered[id(formula)][1]

    def adopt(self, formula: Node, code: Node) -> None:
        """Let `code` stand for this very `formula` from now on."""
        self._lowered[id(formula)] = formula, code

    def _lower(self, node: Node) -> Node:
        if node.op == "name":
            return self.node("name", value=node.value)
        if node.op in ("sum", "diff", "call"):
            kind = {"sum": "a sum of no fixed size", "diff": "a derivative", "call": "an unspecified function"}
            raise DeriveError(f"the formula holds {kind[node.op]}, which has no element-wise code")
        args = [self.lower(arg) for arg in node.args]
        if node.op not in TESTS and node != TRUE and all(is_constant(arg) for arg in args):
            with precision(256):
                value = self._constant(plain(node))
            if not value.is_finite():
                return self.const(math.nan)
            return self.const(0 if value.contains(0) else float(value))
        match node.op:
            case "true":
                return self.node("==", self.const(0), self.const(0))
            case "mul" if len(fixed := [k for k, arg in enumerate(args) if is_constant(arg)]) > 1:
                together = self.lower(Node("mul", tuple(node.args[k] for k in fixed)))
                kept = [together if k == fixed[0] else arg for k, arg in enumerate(args) if k not in fixed[1:]]
                return reduce(partial(self.make, "mul"), kept)
            case "add" | "mul" | "max" | "min" | "and" | "or" as op:
                return reduce(partial(self.make, op), args)
            case "sqrt" if node.args[0].op == "pow" and rational(node.args[0].args[1]) == 2:
                return self.make("abs", self.lower(node.args[0].args[0]))
            case "polynomial":
                return self._polynomial(args[0], *node.value)
            case "cases":
                result = self.const(math.nan)
                for value, test in reversed(branches(node)):
                    then = self.lower(value)
                    result = then if test == TRUE else self.make("where", self.lower(test), then, result)
                return result
            case "pow" if (power := rational(node.args[1])) is not None:
                return self._power(args[0], power)
        if node.op not in COSTS and (simpler := defined(node)):
            return self.lower(simpler)
        if is_opaque(node) and (function := record(node)) and function.stable:
            form = function.stable(*node.args)  # which may be the same function, on other arguments
            return self.remake(node, *map(self.lower, form.args)) if form.op == node.op else self.lower(form)
        return self.remake(node, *args)

    def _polynomial(self, u: Node, coefficients: tuple[float, ...], low: float | None, high: float) -> Node:
        """By Horner's rule. Held between `low` and `high`, it cannot overflow where it is not wanted."""
        u = self.make("min", u if low is None else self.make("max", u, self.const(low)), self.const(high))
        total = self.const(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            total = self.make("add", self.make("mul", total, u), self.const(coefficient))
        return total

    def _power(self, base: Node, power: Fraction) -> Node:
        if power.denominator == 3:  # no float is a third
            return self._power(self.make("cbrt", base), power * 3)
        if power.denominator == 2 and abs(power) < 2:
            return self._power(self.make("sqrt", base), power * 2)
        if power.denominator > 1 or not 0 < abs(power) <= MAX_MULTIPLIED:
            return self.make("pow", base, self.const(float(power)))
        if power < 0:
            return self.make("div", self.const(1), self._power(base, -power))
        if power == 1:
            return base
        half = self._power(base, Fraction(power // 2))
        square = self.make("mul", half, half)
        return self.make("mul", square, base) if power % 2 else square


def cost(node: Node) -> float:
    """Of one operation."""
    return COSTS.get(node.op, OPAQUE_COST)


def is_opaque(node: Node) -> bool:
    """Whether `node` applies a function of whose code we know nothing."""
    return node.op not in COSTS and record(node) is not None


def is_constant(node: Node) -> bool:
    return unsigned(node).op == "const"
