"""A formula as its author wrote it.

SymPy reorders terms and multiplies out on construction, which loses the author's order and can erase a step.
So every line of a derivation is a `Node`, which changes only when a rule changes it.

    op                        args                          value
    number                                                  an int or a Decimal, never negative
    name                                                    a Name
    pi, true, infinity
    tuple                     components                    p = (a, b) defines p_1 and p_2
    add, mul                  two or more                   a - b is add(a, neg(b))
    neg, div, pow
    exp, sigmoid, max, ...    see core.functions
    function                  any number                    the Op of one that is not listed there
    call                      argument                      (Name, primes) of an unspecified function
    cases                     value, condition, value, ...  the first condition that holds decides
    < <= > >= == !=           left, right
    and, or                   two or more
    diff                      body, variable
    sum, prod                 body, index[, first, last]
    greatest, least           the same                      max and min over an index
    determinant               A_kk, k                       of the matrix in the last two axes of A
    inverse                   A_ij                          that entry of its inverse
    delta                     two indices                   Kronecker's
    transpose, trace, ...     see tensor.components         matrix notation, in which mul keeps its order
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from itertools import filterfalse
from typing import Any, NamedTuple

OPERATORS = ("prod", "greatest", "least", "determinant", "inverse")  # known to index notation alone
BINDERS = ("sum", "peak", *OPERATORS[:-1])  # see `Binder`
COMPARISONS = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1), "==": (0,), "!=": (-1, 1)}  # signs of left - right


@dataclass(frozen=True, slots=True)
class Name:
    """A symbol such as ŷ₁ or w⁽ˡ⁾ⱼᵢ. Spellings of one symbol (`w1`, `w_1`) are equal."""

    stem: str
    accent: str = ""
    below: tuple[Node, ...] = ()
    above: tuple[Node, ...] = ()
    parameters: tuple[Node, ...] = ()  # the (x) of f(x) = ...
    size: Node | None = None  # the length of the axis that an index runs along
    # The rest is how the author wrote it.
    spelling: str = field(default="", compare=False)
    font: str = field(default="", compare=False)  # a LaTeX command, or the "var" of \varepsilon
    joint: str = field(default=",", compare=False)  # between subscripts
    brackets: str = field(default="()", compare=False)  # around superscripts

    def __str__(self) -> str:
        """The name in SymPy's convention, which is also how it is typed: `y_hat_1`, `w_j_i__l`."""
        marks = [self.stem, *filter(None, [self.accent]), *map(_label, self.below)]
        return self.spelling or "__".join(["_".join(marks), *map(_label, self.above)])


def _label(script: Node) -> str:
    if not script.args:
        return str(script.op if script.value is None else script.value)
    parts = [_label(arg) for arg in script.args]
    joint = {"add": "+", "mul": "*", "div": "/", "pow": "^"}.get(script.op)
    return joint.join(parts).replace("+-", "-") if joint else f"{'-' if script.op == 'neg' else script.op}{parts[0]}"


class Node:
    """An immutable expression. Arithmetic operators build nodes and simplify nothing."""

    __slots__ = ("_hash", "_tensor", "_twin", "args", "op", "size", "value")
    __match_args__ = ("op", "args")
    _tensor: Node | None  # see `tensor_of`

    def __init__(self, op: str, args: tuple[Node, ...] = (), value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        self.size: int = 1 + sum([arg.size for arg in args])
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

    def with_args(self, args: Iterable[Node]) -> Node:
        args = tuple(args)
        return self if all(new is old for new, old in zip(args, self.args)) else Node(self.op, args, self.value)

    def map(self, change: Callable[[Node], Node]) -> Node:
        """This node with `change` applied to each argument."""
        return self.with_args([change(arg) for arg in self.args])

    def walk(self) -> Iterator[Node]:
        """Each distinct subexpression, outermost and leftmost first."""
        seen, stack = set(), [self]
        while stack:
            if (node := stack.pop()) not in seen:
                seen.add(node)
                yield node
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


def apply(op: str, *args: Operand) -> Node:
    return Node(op, tuple(map(as_node, args)))


ZERO, ONE, PI, TRUE = number(0), number(1), Node("pi"), Node("true")


def _gather(op: str, parts: Iterable[Node], empty: Node) -> Node:
    flat = tuple(arg for part in parts for arg in (part.args if part.op == op else (part,)))
    if not flat:
        return empty
    return flat[0] if len(flat) == 1 else Node(op, flat)


def add(*terms: Node) -> Node:
    return _gather("add", terms, ZERO)


def mul(*factors: Node) -> Node:
    return _gather("mul", factors, ONE)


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


def cases(*rows: tuple[Node, Node]) -> Node:
    """From rows of (value, condition)."""
    return Node("cases", tuple(part for row in rows for part in row))


def branches(node: Node) -> list[tuple[Node, Node]]:
    return list(zip(node.args[::2], node.args[1::2]))


def derivative(body: Node, variable: Node, order: int = 1) -> Node:
    for _ in range(order):
        body = Node("diff", (body, variable))
    return body


def scripts(name: Node) -> tuple[Node, ...]:
    return (*name.value.below, *name.value.above)


def family(name: Node) -> Hashable:
    """What y_i, y_k and y_2 have in common."""
    return name.value.stem, name.value.accent, len(name.value.below), len(name.value.above)


def is_index(script: Node) -> bool:
    """Whether a script is an index that knows its size, rather than a label such as the 2 of W^(2)."""
    return script.op == "name" and script.value.size is not None


def first_index(size: Node) -> Node:
    """Stands for where the author starts to count along an axis of this size. We count from 1."""
    return Node("first", (size,))


def is_letter(node: Node) -> bool:
    return node.op == "name" and len(str(node.value).rstrip("'")) == 1


def indices_of(name: Node) -> tuple[Node, ...]:
    """A raised index counts samples, as in x^(i)_j, so it comes first."""
    return tuple(filter(is_index, (*name.value.above, *name.value.below)))


def tensor_of(name: Node) -> Node:
    """W^(2), of W^(2)_ji. It is asked for so often that the node keeps it."""
    if not hasattr(name, "_tensor"):
        name._tensor = _without_indices(name) if indices_of(name) else None
    return name._tensor or name


def _without_indices(name: Node) -> Node:
    below, above = (tuple(filterfalse(is_index, part)) for part in (name.value.below, name.value.above))
    return Node("name", value=replace(name.value, below=below, above=above, spelling=""))


def matrix_of(name: Node) -> Node:
    """Σ_k, of Σ_kij"""
    return Node("name", value=replace(name.value, below=name.value.below[:-2], spelling=""))


class Binder(NamedTuple):
    """A variable that runs over a domain within a body, as in Σ, Π and max. Only the body sees the variable.

    The domain is the first and last values, or nothing for an index that runs along its whole axis.
    """

    op: str
    body: Node
    variable: Node
    domain: tuple[Node, ...] = ()

    @staticmethod
    def of(node: Node) -> Binder:
        return Binder(node.op, node.args[0], node.args[1], node.args[2:])

    def node(self) -> Node:
        return Node(self.op, (self.body, self.variable, *self.domain))

    def at(self, value: Node) -> Node:
        """The body with `value` put for the variable."""
        return reindex(self.body, {self.variable: value})

    def renamed(self, variable: Node) -> Binder:
        return Binder(self.op, self.at(variable), variable, self.domain)


Moves = Mapping[Node, Node]


def _primed(variable: Node, moves: Moves) -> Node:
    """`variable`, with as many primes as keep it from capturing what is put in."""
    incoming = [value for old, value in moves.items() if old != variable]
    while any(value.has(variable) for value in incoming):
        variable = Node("name", value=replace(variable.value, stem=variable.value.stem + "'"))
    return variable


def reindex(node: Node, moves: Moves, rename: Callable[[Node, Moves], Node] = _primed) -> Node:
    """`node` with new values for free variables, in the scripts of names too.

    `rename` chooses each bound variable anew, given the moves that reach it. Those include the binders around it.
    """
    if node in moves:
        return moves[node]
    if node.op == "name":
        below = tuple(_script(part, moves) for part in node.value.below)
        above = tuple(_script(part, moves) for part in node.value.above)
        moved = replace(node.value, below=below, above=above, spelling="")
        return node if moved == node.value else Node("name", value=moved)
    if node.op in BINDERS:
        old = Binder.of(node)
        variable = rename(old.variable, moves)
        body = reindex(old.body, {**moves, old.variable: variable}, rename)
        return Binder(old.op, body, variable, tuple(reindex(end, moves, rename) for end in old.domain)).node()
    return node.map(lambda arg: reindex(arg, moves, rename))


def _script(script: Node, moves: Moves) -> Node:
    """Moved, and added up if only numbers are left: x_(i+1) at i = 2 is x_3."""
    moved = reindex(script, moves)
    numbers = [rational(term) for term in terms(moved)]
    return moved if None in numbers else number(sum(filter(None, numbers), Fraction(0)))


def depth(node: Node) -> int:
    depths: dict[Node, int] = {}
    for part in sorted(node.walk(), key=lambda part: part.size):
        depths[part] = 1 + max((depths[arg] for arg in part.args), default=0)
    return depths[node]


def written_out(total: Node) -> Node | None:
    """The terms of a sum whose bounds are numbers."""
    binder = Binder.of(total)
    match [rational(end) for end in binder.domain]:
        case [Fraction(numerator=first, denominator=1), Fraction(numerator=last, denominator=1)]:
            return add(*(binder.at(number(k)) for k in range(first, last + 1)))
    return None


def free_names(node: Node) -> list[Node]:
    """The symbols that `node` depends on, in order of appearance."""
    found: dict[Node, None] = {}
    seen, stack = set(), [node]
    while stack:
        if (part := stack.pop()) in seen:
            continue
        seen.add(part)
        if part.op == "name":
            found[part] = None
        elif part.op not in BINDERS:
            stack.extend(reversed(part.args))
        elif part.op == "sum" and (expanded := written_out(part)) is not None:
            stack.append(expanded)
        else:
            binder = Binder.of(part)
            for arg in binder.body, *binder.domain:
                found.update((name, None) for name in free_names(arg) if name != binder.variable)
    return list(found)


def free_indices(node: Node) -> list[Node]:
    """The letters in the scripts of names that nothing binds, in order of appearance."""
    if is_index(node):
        return [node]
    if node.op in BINDERS:
        binder = Binder.of(node)
        return [index for index in free_indices(binder.body) if index != binder.variable]
    found: list[Node] = []
    if node.op == "name":
        for script in scripts(node):
            for letter in script.find("name"):
                found += free_indices(letter) or [letter]
    elif node.op == "delta":
        found += node.args
    else:
        for arg in node.args:
            found += free_indices(arg)
    return list(dict.fromkeys(found))
