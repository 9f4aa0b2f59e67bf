"""Vectors and matrices. What holds for numbers need not hold for them, so such a link is put in index notation."""

import re
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from operator import attrgetter

from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import (
    BINDERS,
    Node,
    apply,
    derivative,
    free_indices,
    indices_of,
    mul,
    name_of,
    rational,
    size_of,
    symbol,
)
from derive.notes import cues
from derive.notes.environment import Definition, spell
from derive.notes.link import ChainLink
from derive.notes.reading import Reading, Undecidable
from derive.notes.sizes import MAX_WRITTEN_OUT
from derive.notes.terms import Term
from derive.read.conventions import BIASES, VECTORS, is_bold, is_capital
from derive.read.vocabulary import as_value
from derive.records import Formula
from derive.tensor.indexing import indexed

MAX_SIZE = 80  # nodes of a link, with its definitions written out
MAX_POWER = 4
ANY_LENGTH = symbol("length")
_RANKS = ("scalar", "vector", "matrix")
_USUAL_SCALARS = tuple("JLMNTZ")  # capitals that are more often a loss, a count or a temperature
_TIMES = re.compile(r"\\(?:cdot(?!s)|bullet|times|ast)|[·⋅∙•×∗]|(?<![\^{])\*")


class MatrixNames:
    """The names of a link under one reading, and which of them are vectors and matrices."""

    def __init__(self, link: ChainLink, reading: Reading) -> None:
        self.link, self.reading = link, reading
        self.used: dict[Definition, None] = {}
        self.sides = self._written_out(attrgetter("node"))
        self.text = " ".join(term.side.text for term in (link.left, link.right, *(d.body for d in self.used)))
        counting = {
            name for total in self.sides.find(*BINDERS) for part in total.args[1:] for name in part.find("name")
        }
        self.names = [name for name in self.sides.find("name") if name not in counting]

    def _written_out(self, tree: Callable[[Term], Node]) -> Node:
        """Both sides, with formulas for their names, but for those that a derivative is by."""
        sides = Node("tuple", (tree(self.link.left), tree(self.link.right)))
        variables = {slope.args[1] for slope in sides.find("diff")}
        for known in reversed(self.reading.definitions):
            if known.is_value or known.name in variables or sides.size > MAX_SIZE:
                continue
            for use in sides.find("name", "call"):
                is_call = use.value == (known.name.value, 0) and len(use.args) == len(known.parameters)
                if is_call or (use == known.name and known.span):
                    with suppress(Undecidable):
                        arguments = {old: new for old, new in zip(known.parameters, use.args) if old != new}
                        sides = sides.replace({use: self.reading.substituted(tree(known.body), arguments)})
                        self.used[known] = None
        return sides

    def kind(self, name: Node) -> str | None:
        """As the note declares it, or as its font shows."""
        if declaration := self.link.env.declaration(name):
            return declaration.kind
        if is_bold(name.value):
            return "matrix" if is_capital(name.value) else "vector"
        return None

    @cached_property
    def capitals(self) -> list[Node]:
        """Those of no known kind that multiply one another, and so commute only if they are numbers."""
        unknown = {name for name in self.names if self._may_be_matrix(name)}
        products = (part for part in self.sides.find("mul", "pow") if len(unknown.intersection(part.find("name"))) > 1)
        return list(dict.fromkeys(name for part in products for name in part.find("name") if name in unknown))

    def _may_be_matrix(self, name: Node) -> bool:
        is_likely = is_capital(name.value) and name.value.stem not in _USUAL_SCALARS and "(" not in name.value.stem
        return is_likely and not self.kind(name) and not self.reading.free(name)

    @cached_property
    def matter(self) -> bool:
        """Whether to take every name for a number could make a false link hold. Sums of vectors are safe, say."""
        inverted = any(rational(power.args[1]) == -1 for power in self.sides.find("pow"))
        weights = all(name.value.stem == "W" for name in self.capitals) and not self.sides.find("diff")
        suspect = inverted or weights or self.link.env.speaks_of(cues.MATRICES)
        if {"matrix", "other"}.intersection(map(self.kind, self.names)) or (self.capitals and suspect):
            return True
        measured = any(map(self._has_vector, self.sides.find("abs")))
        multiplied = any(sum(map(self._has_vector, part.args)) > 1 for part in self.sides.find("mul"))
        return measured or bool(multiplied and _TIMES.search(self.text))

    def _has_vector(self, node: Node) -> bool:
        return any(self.kind(name) == "vector" for name in node.find("name"))

    def in_indices(self) -> Reading | None:
        """One entry of each side, with the shapes that `derive diff` would infer. None if no shapes fit."""
        # The entries z_i of a z that has a formula would pass for constants.
        wholes = (symbol(name.value.stem, accent=name.value.accent) for name in self.names if name.value.below)
        is_cut_off = self.sides.find("diff") and any(self.link.env.formula_for((whole, ())) for whole in wholes)
        if is_cut_off or self.sides.size > MAX_SIZE or "other" in map(self.kind, self.names):
            return None
        shapes = {name: shape for name in self.names if (shape := self._shape(name)) is not None}
        layouts = (False, True) if self.link.left.node.op == "diff" else (False,)  # a gradient may be a row
        # A customary letter is taken for a vector, if the shapes allow it.
        for vectors, is_row in product(({*VECTORS, *BIASES, "epsilon", "varepsilon"}, "xy", ""), layouts):
            with suppress(DeriveError):
                left, right = self._marked(self._in_matrix_notation, set(vectors)).args
                sides = Node("sides", (apply("transpose", left) if is_row else left, right))  # broadcast together
                return self._entries(indexed(Formula(sides, Scope().with_shapes(shapes))))
        return None

    @cached_property
    def _in_matrix_notation(self) -> Node:
        return self._written_out(Term.in_matrix_notation)

    def _shape(self, name: Node) -> tuple[Node, ...] | None:
        """None where a bold font says enough, so that its sizes can be inferred."""
        kind, lengths = self.kind(name), self.link.env.shape(name)
        if lengths or kind is None or (kind == ("matrix" if is_capital(name) else "vector") and self._font(name)):
            return lengths or None
        return (ANY_LENGTH,) * _RANKS.index(kind)

    def _font(self, array: Node) -> str:
        """Beside a bold v, a v_i may be taken for another vector."""
        has_entries = any(name.value.stem == array.value.stem and name.value.below for name in self.names)
        return "" if has_entries and not (is_capital(array) or array.value.below) else "mathbf"

    def _marked(self, node: Node, vectors: Container[str]) -> Node:
        """As a formula has it: arrays in bold, and a power of a matrix as a product."""
        match node := node.map(lambda part: self._marked(part, vectors)):
            case Node("name") if node in self.names and self.kind(node) != "scalar":
                if self.kind(node) or self._may_be_matrix(node) or str(node.value) in vectors:
                    return Node("name", value=replace(node.value, font=self._font(node)))
            case Node("pow", (base, power)) if power.value in range(2, MAX_POWER + 1) and _is_matrix(base):
                return mul(*[base] * int(power.value))
            case Node("norm", args) if not node.value:
                return Node("norm", args, "2")  # which is refused of a matrix
            case Node("diff", args):
                return Node("slope", args)  # like any function of two, it has the shape of the one that has any
            case Node("prod", (body, *_)) if _is_matrix(body):
                raise DeriveError("the order of the factors is unclear")
        return node

    def _entries(self, formula: Formula) -> Reading:
        definitions, shapes = formula.scope.definitions, formula.scope.shapes
        named = ((name, body) for name, body in definitions.items() if name != formula.subject)
        given = (Definition(_plain(name), Term.of(_plain(body)), self.link.span) for name, body in named)
        left, right = _plain(formula.body).args
        parts = [part for pair in definitions.items() for node in pair for part in node.walk()]
        indices = {_plain(k): _plain_size(k) for k in parts if k.op == "index"}
        ranks = {name: min(len(shapes[name]), 2) for name in self.names if name in shapes}
        words = ", ".join(f"{spell(name)} is a {_RANKS[rank]}" for name, rank in ranks.items())
        return self.reading.given(*given).varied(
            words,
            left=left,
            right=right,
            counters=self.reading.counters.union(indices),
            in_indices=True,
            ranges=indices,
            written_out=tuple(self.used),
        )


def _plain(node: Node) -> Node:
    """As a note would write it, with the indices in the scripts of names."""
    match node:
        case Node("index"):
            return symbol(f"{node.value.stem} in {size_of(node)}")
        case Node("entry"):
            name = name_of(node)
            return Node(
                "name", value=replace(name, below=tuple(map(_plain, name.below)), above=tuple(map(_plain, name.above)))
            )
        case Node("delta", args):
            return as_value(apply("==", *map(_plain, args)))
        case Node("slope", (body, variable)):
            if set(free_indices(body)) & set(indices_of(variable)):
                raise DeriveError("a Jacobian is not checked")
            return derivative(_plain(body), _plain(variable))
    return node.map(_plain)


def _plain_size(index: Node) -> Node:
    """A large one stands for any size."""
    size = size_of(index)
    is_plain = size.value <= MAX_WRITTEN_OUT if size.op == "number" else not size.value.below
    return size if is_plain else symbol(f"size {size}")


def _is_matrix(node: Node) -> bool:
    """Whether it is made of bold capitals, by sums and products."""
    if node.op in ("add", "mul", "neg", "transpose"):
        return any(map(_is_matrix, node.args)) and all(map(is_capital, filter(is_bold, node.find("name"))))
    return is_capital(node) and is_bold(node)
