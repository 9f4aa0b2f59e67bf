"""Nodes and names, and how to build and take apart the plain kinds. `tree` lists every op."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

COMPARISONS = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1), "==": (0,), "!=": (-1, 1)}  # signs of left - right
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}  # with the sides swapped
IFF, IMPLIES, IMPLIED = LINKS = "iff", "implies", "implied"  # ⇔, ⇒ and ⇐, from one equation or inequality to the next


@dataclass(frozen=True, slots=True)
class Name:
    """A symbol such as ŷ₁ or w⁽ˡ⁾ⱼᵢ. Spellings of one symbol (`w1`, `w_1`) are equal."""

    stem: str
    accent: str = ""
    below: tuple[Node, ...] = ()
    above: tuple[Node, ...] = ()
    parameters: tuple[Node, ...] = ()  # the (x) of f(x) = ...
    logarithm: str = ""  # the "ln" of ln p(x) = ..., which is named as a whole
    # The rest is how the author wrote it.
    separators: str = field(default="", compare=False)  # between parameters, as in p(y | x; θ)
    spelling: str = field(default="", compare=False)
    font: str = field(default="", compare=False)  # a LaTeX command, or the "var" of \varepsilon
    joint: str = field(default=",", compare=False)  # between subscripts
    brackets: str = field(default="()", compare=False)  # around superscripts

    def __str__(self) -> str:
        """The name in SymPy's convention, which is also how it is typed: `y_hat_1`, `w_j_i__l`."""
        marks = [*filter(None, [self.logarithm, self.stem, self.accent]), *map(_label, self.below)]
        return self.spelling or "__".join(["_".join(marks), *map(_label, self.above)])

    def light(self) -> Name:
        """Not in bold, as an entry of a bold vector is written."""
        return replace(self, font="") if self.font in ("mathbf", "boldsymbol") else self


def _label(script: Node) -> str:
    if not script.args:
        return str(script.op if script.value is None else script.value)
    parts = [_label(arg) for arg in script.args]
    joint = {"add": "+", "mul": "*", "div": "/", "pow": "^"}.get(script.op)
    return joint.join(parts).replace("+-", "-") if joint else f"{'-' if script.op == 'neg' else script.op}{parts[0]}"


class Node:
    """An immutable expression. Arithmetic operators build nodes and simplify nothing."""

    __slots__ = ("_hash", "_twin", "args", "op", "size", "value")
    __match_args__ = ("op", "args")

    def __init__(self, op: str, args: tuple[Node, ...] = (), value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        self.size: int = 1 if op == "entry" else 1 + sum([arg.size for arg in args])  # an entry is one symbol
        self._hash = hash((op, args, value))
        self._twin: object = None  # an equal node; without it, comparing shared subtrees takes exponential time

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Node) or self._hash != other._hash:
            return False
        if self._twin is not other and (self.op, self.value, self.args) != (other.op, other.value, other.args):
            return False
        self._twin = other if self.size > 50 else None
        return True

    def __reduce__(self) -> tuple[type[Node], tuple[Any, ...]]:
        return Node, (self.op, self.args, self.value)  # the hash of a string differs between processes

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})" if self.args else _label(self)

    def __neg__(self) -> Node:
        return Node("neg", (self,))

    def __add__(self, other: Operand) -> Node:
        return add(self, as_node(other))

    def __radd__(self, other: Operand) -> Node:
        return add(as_node(other), self)

    def __sub__(self, other: Operand) -> Node:
        return add(self, -as_node(other))

    def __rsub__(self, other: Operand) -> Node:
        return add(as_node(other), -self)

    def __mul__(self, other: Operand) -> Node:
        return mul(self, as_node(other))

    def __rmul__(self, other: Operand) -> Node:
        return mul(as_node(other), self)

    def __truediv__(self, other: Operand) -> Node:
        return Node("div", (self, as_node(other)))

    def __rtruediv__(self, other: Operand) -> Node:
        return Node("div", (as_node(other), self))

    def __pow__(self, other: Operand) -> Node:
        return Node("pow", (self, as_node(other)))

    def __matmul__(self, other: Node) -> Node:
        return _gather("matmul", (self, other), ONE)

    @property
    def T(self) -> Node:
        return self.args[0] if self.op == "transpose" else Node("transpose", (self,))

    def with_args(self, args: Iterable[Node]) -> Node:
        args = tuple(args)
        is_same = len(args) == len(self.args) and all(new is old for new, old in zip(args, self.args))
        return self if is_same else Node(self.op, args, self.value)

    def map(self, change: Callable[[Node], Node]) -> Node:
        """This node with `change` applied to each argument."""
        return self.with_args([change(arg) for arg in self.args])

    def walk(self, closed: Container[str] = ()) -> Iterator[Node]:
        """Each distinct subexpression, outermost and leftmost first. Ops that are `closed` are not looked into."""
        seen, stack = set(), [self]
        while stack:
            if (node := stack.pop()) not in seen:
                seen.add(node)
                yield node
                if node.op not in closed:
                    stack.extend(reversed(node.args))

    def find(self, *ops: str) -> list[Node]:
        return [node for node in self.walk() if node.op in ops]

    def has(self, part: Node) -> bool:
        return part in self.walk()

    def replace(self, changes: Mapping[Node, Node]) -> Node:
        """Swap subexpressions, all at once and outermost first."""
        done = dict(changes)

        def swap(node: Node) -> Node:
            if node not in done:
                done[node] = node.map(swap)
            return done[node]

        return swap(self)


Operand = Node | int | Fraction


def number(value: int | Fraction | Decimal) -> Node:
    if value < 0:
        return -number(value.copy_negate() if isinstance(value, Decimal) else -value)
    if isinstance(value, Fraction):
        return number(value.numerator) / value.denominator if value.denominator > 1 else number(value.numerator)
    return Node("number", value=value)


def as_node(value: Operand) -> Node:
    return value if isinstance(value, Node) else number(value)


def rational(node: Node) -> Fraction | None:
    """The value of a plain number such as 2, -0.5 or 3/4."""
    match node:
        case Node("number"):
            return Fraction(node.value)
        case Node("neg", (inner,)) if (value := rational(inner)) is not None:
            return -value
        case Node("div", (top, bottom)) if (above := rational(top)) is not None and (below := rational(bottom)):
            return above / below
    return None


def symbol(stem: str, *below: Operand, above: Operand | None = None, accent: str = "") -> Node:
    raised = () if above is None else (as_node(above),)
    return Node("name", value=Name(stem, accent, tuple(map(as_node, below)), raised))


def subscripted(name: Node, scripts: Iterable[Node]) -> Node:
    return Node("name", value=replace(name.value, below=(*name.value.below, *scripts), spelling=""))


def is_letter(node: Node) -> bool:
    return node.op == "name" and len(text := str(node.value).rstrip("'")) == 1 and text.isalpha()


def apply(op: str, *args: Operand) -> Node:
    return Node(op, tuple(map(as_node, args)))


ZERO, ONE, PI, TRUE, INFINITY = number(0), number(1), Node("pi"), Node("true"), Node("infinity")


def _gather(op: str, parts: Iterable[Node], empty: Node) -> Node:
    flat = tuple(arg for part in parts for arg in (part.args if part.op == op else (part,)))
    if not flat:
        return empty
    return flat[0] if len(flat) == 1 else Node(op, flat)


def add(*terms: Node) -> Node:
    return _gather("add", terms, ZERO)


def mul(*factors: Node) -> Node:
    return _gather("mul", factors, ONE)


def matmul(*factors: Node) -> Node:
    return factors[0] if len(factors) == 1 else Node("matmul", factors)


def hadamard(*factors: Node) -> Node:
    if not factors:
        return ONE
    return factors[0] if len(factors) == 1 else Node("hadamard", factors)


def both(*conditions: Node) -> Node:
    return _gather("and", conditions, TRUE)


def negation(condition: Node) -> Node:
    if condition.op in COMPARISONS:
        others = tuple(side for side in (-1, 0, 1) if side not in COMPARISONS[condition.op])
        return Node(next(op for op, sides in COMPARISONS.items() if sides == others), condition.args)
    if condition == TRUE:
        return apply("!=", 0, 0)
    return Node("or" if condition.op == "and" else "and", tuple(map(negation, condition.args)))


def terms(node: Node) -> tuple[Node, ...]:
    return node.args if node.op == "add" else (node,)


def factors(node: Node) -> tuple[Node, ...]:
    return node.args if node.op == "mul" else (node,)


def chain_of(node: Node) -> tuple[Node, ...]:
    return node.args if node.op == "matmul" else (node,)


def conjuncts(condition: Node) -> tuple[Node, ...]:
    return condition.args if condition.op == "and" else (condition,)


def disjuncts(condition: Node) -> tuple[Node, ...]:
    return condition.args if condition.op == "or" else (condition,)


def unsigned(node: Node) -> Node:
    return node.args[0] if node.op == "neg" else node


def cases(*rows: tuple[Node, Node]) -> Node:
    """From rows of (value, condition)."""
    return Node("cases", tuple(part for row in rows for part in row))


def branches(node: Node) -> list[tuple[Node, Node]]:
    return list(zip(node.args[::2], node.args[1::2]))


def derivative(body: Node, variable: Node, order: int = 1) -> Node:
    for _ in range(order):
        body = Node("diff", (body, variable))
    return body


def depth(node: Node) -> int:
    depths: dict[Node, int] = {}
    for part in sorted(node.walk(closed=["entry"]), key=lambda part: part.size):
        depths[part] = 1 + max((depths.get(arg, 0) for arg in part.args), default=0)
    return depths[node]
