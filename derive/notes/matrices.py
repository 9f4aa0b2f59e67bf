"""Vectors and matrices. What holds for numbers need not hold for them, so a link with any is tried on 2 × 2 ones."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, islice

import numpy as np

from derive.core.functions import absolute, sqrt
from derive.core.tree import ONE, ZERO, Node, add, derivative, family, number, rational, symbol
from derive.notes.calls import entry
from derive.notes.environment import IDENTITY
from derive.notes.link import Link
from derive.notes.reading import Reading, spell
from derive.read.conventions import is_bold, is_capital

MAX_SIZE = 80  # nodes of a link, with its definitions written out
MAX_ENTRY = 1_000  # nodes; each factor of a product doubles them
MAX_GUESSES = 200  # of which names are scalars
MAX_POWER = 4
_RANGE = number(1), number(2)
_UNIT = np.array([[ONE, ZERO], [ZERO, ONE]])
_USUAL_SCALARS = tuple("JLMNTZ")  # capitals that are more often a loss, a count or a temperature
# The tree has one product, so the text must tell these apart.
_DOT = re.compile(r"\\cdot(?!s)|\\bullet|[·⋅∙•]")
_OTHER_PRODUCT = re.compile(r"\\(?:times|ast)\b|[×∗]|(?<![\^{])\*")
_ENTRYWISE = re.compile(r"\\(?:odot|circ)\b|[⊙∘]|\.\*")


@dataclass
class Shapes:
    """Which names of a link are vectors and matrices, under one reading."""

    link: Link
    reading: Reading
    sources: Collection[str] = ()  # of the definitions that it rests on

    def kind(self, name: Node) -> str | None:
        """As the note declares it, or as its font shows."""
        if declaration := self.link.env.declaration(name):
            return declaration.kind
        if is_bold(name.value):
            return "matrix" if is_capital(name.value) else "vector"
        return None

    @cached_property
    def text(self) -> str:
        return " ".join([self.link.left.side.text, self.link.right.side.text, *self.sources])

    @cached_property
    def sides(self) -> Node:
        """With their definitions written out, as far as MAX_SIZE allows."""
        sides = Node("tuple", (self.reading.left, self.reading.right))
        for known in reversed(self.reading.definitions):
            is_variable = any(part.args[1] == known.name for part in sides.find("diff"))
            if not known.is_value and known.span and not is_variable and sides.size <= MAX_SIZE:
                call = Node("call", known.parameters, (known.name.value, 0))
                sides = sides.replace(dict.fromkeys([known.name, call], known.body.node))
        return sides

    @cached_property
    def names(self) -> list[Node]:
        indices = {total.args[1] for total in self.sides.find("sum")}
        counts = {name for total in self.sides.find("sum") for end in total.args[2:] for name in end.find("name")}
        return [name for name in self.sides.find("name") if name not in indices | counts]

    @cached_property
    def entries(self) -> list[Node]:
        """Such as the x_i of a link that has x too."""
        families = {family(entry(name, *_RANGE[:axes])) for name in self.names for axes in (1, 2)}
        return [name for name in self.names if family(name) in families and not self.kind(name)]

    @cached_property
    def capitals(self) -> list[Node]:
        """Those of no known kind that multiply one another, and so commute only if they are numbers."""
        unknown = {name for name in self.names if _may_be_matrix(name) and not self.kind(name)}
        unknown -= {name for name in unknown if self.reading.free(name)}
        products = (part for part in self.sides.find("mul", "pow") if len(unknown.intersection(part.find("name"))) > 1)
        return list(dict.fromkeys(name for part in products for name in part.find("name") if name in unknown))

    @cached_property
    def matter(self) -> bool:
        """Whether to take every name for a number could make a false link hold. Sums of vectors are safe, say."""
        kinds = [self.kind(name) for name in self.names]
        inverted = any(rational(power.args[1]) == -1 for power in self.sides.find("pow"))
        weights = all(name.value.stem == "W" for name in self.capitals) and not self.sides.find("diff")
        suspect = inverted or weights or self.link.env.names_matrices
        if "matrix" in kinds or "other" in kinds or (self.capitals and suspect):
            return True
        measured = any(map(self._has_vector, self.sides.find("abs")))
        multiplied = any(sum(map(self._has_vector, product.args)) > 1 for product in self.sides.find("mul"))
        dotted = _DOT.search(self.text) or _OTHER_PRODUCT.search(self.text)
        return bool(measured or (multiplied and dotted))

    def _has_vector(self, node: Node) -> bool:
        return any(self.kind(name) == "vector" for name in node.find("name"))

    def on_entries(self) -> Reading | None:
        """Each side as a weighted sum of its entries, with the fewest scalars that let the shapes fit."""
        if self.sides.size > MAX_SIZE or "other" in map(self.kind, self.names) or self._depends_on_size():
            return None
        marked = [part.args[0] for part in self.sides.find("transpose", "norm")]
        arrays = [name for name in self.names if self.kind(name) in ("vector", "matrix") or name in marked]
        unknown = [name for name in self.names if not (self.kind(name) or name in arrays or name in self.entries)]
        arrays += filter(_may_be_matrix, unknown)
        unknown = [name for name in unknown if name not in arrays]
        guesses = (some for count in range(len(unknown) + 1) for some in combinations(unknown, count))
        for scalars in islice(guesses, MAX_GUESSES):
            with suppress(ValueError):
                return self._weighted({*arrays, *unknown}.difference(scalars), scalars)
        return None

    def _depends_on_size(self) -> bool:
        """Whether it could hold just because every axis has length 2, as ‖x‖² = x₁² + x₂² and X(XᵀX)⁻¹Xᵀ = I do."""
        axes = {name: said.axes for name in self.names if (said := self.link.env.declaration(name))}
        counted = any(script.op == "number" for name in self.entries for script in name.value.below)
        if counted and any(set(lengths) != {"2"} for name, lengths in axes.items() if self.kind(name) != "scalar"):
            return True
        inverted = [power.args[0] for power in self.sides.find("pow") if (rational(power.args[1]) or 0) < 0]
        grams = [product for base in inverted for product in base.find("mul")]
        factors = [part.args[0] for gram in grams for part in gram.args if part.op == "transpose"]
        oblong = (name for name in factors if name.op == "name" and len(set(axes.get(name, ()))) != 1)
        return any(is_capital(name.value) for name in oblong) or any(n.has(IDENTITY) for n in self.sides.find("norm"))

    def _weighted(self, arrays: Collection[Node], scalars: Collection[Node]) -> Reading:
        left, right = (self._entries(side, arrays) for side in self.sides.args)
        either_layout = self.sides.find("diff") and left.size == right.size
        if rational(self.sides.args[1]) == 0:
            right = np.full(left.shape, ZERO)
        if not (either_layout or left.shape == right.shape) or max(left.item(0).size, right.item(0).size) > MAX_ENTRY:
            raise ValueError
        weights = np.array([symbol("•", k) for k in range(left.size)])
        notes = [self.reading.words, "matrices are 2 × 2", *(f"{spell(name)} is a number" for name in scalars)]
        # A sum over the entries of a vector must be as long as the vector.
        size = 2 if self.entries else self.reading.size
        before, after = weights @ left.ravel(), weights @ right.ravel()
        words = "; ".join(filter(None, notes))
        return replace(self.reading, left=before, right=after, size=size, on_entries=True, words=words)

    def _entries(self, node: Node, arrays: Collection[Node]) -> np.ndarray:
        """Raises a ValueError where shapes do not fit, or the notation could mean two things."""
        if not node.args and node not in arrays:
            return np.array([[node]])
        if node == IDENTITY:
            return _UNIT
        if node.op == "name":
            square = self.kind(node) == "matrix" or (not self.kind(node) and is_capital(node.value))
            return np.array([[entry(node, i, j) for j in _RANGE] if square else [entry(node, i)] for i in _RANGE])
        match node.op, [self._entries(arg, arrays) for arg in node.args]:
            case "transpose", [inner]:
                return inner.T
            case "mul", parts:
                return self._product(parts)
            case "abs" | "norm", [inner] if node.op == "norm" or inner.size > 1:
                if inner.size > 2 and node.value != "F":
                    raise ValueError  # it may be a determinant, or an operator norm
                length = add(*map(absolute, inner.flat)) if node.value == "1" else sqrt(add(*(inner * inner).flat))
                return np.array([[length]])
            case "diff", [body, variable]:
                return np.vectorize(lambda part: derivative(body.item(), part))(variable)
            case "pow", [np.ndarray(shape=(2, 2)) as base, _]:
                return self._power(base, *node.args)
            case "sum", [body, *_] if not node.value or body.size == 1:
                return np.vectorize(lambda part: node.with_args([part, *node.args[1:]]))(body)
            case op, parts if _acts_on_entries(op, parts):
                return np.vectorize(lambda *args: node.with_args(args))(*parts)
        raise ValueError

    def _product(self, parts: list[np.ndarray]) -> np.ndarray:
        arrays = [part for part in parts if part.size > 1]
        if len(arrays) > 1 and (_ENTRYWISE.search(self.text) or _OTHER_PRODUCT.search(self.text)):
            raise ValueError
        if [part.shape for part in arrays] == [(2, 1), (2, 1)] and _DOT.search(self.text):
            parts = [*(part for part in parts if part.size == 1), arrays[0].T, arrays[1]]
        return reduce(lambda a, b: a * b if 1 in (a.size, b.size) else a @ b, parts)

    def _power(self, matrix: np.ndarray, base: Node, exponent: Node) -> np.ndarray:
        declaration = self.link.env.declaration(base) if base.op == "name" else None
        is_oblong = declaration and len(set(declaration.axes)) > 1
        if (power := rational(exponent)) is None or power not in range(-MAX_POWER, MAX_POWER + 1) or is_oblong:
            raise ValueError
        a, b, c, d = matrix.flat
        factor = matrix if power > 0 else np.array([[d, -b], [-c, a]]) / (a * d - b * c)
        return reduce(np.matmul, [factor] * abs(int(power))) if power else _UNIT


def _acts_on_entries(op: str, parts: list[np.ndarray]) -> bool:
    if op in ("sum", "norm"):
        return False
    if op in ("pow", "div"):
        return parts[1].size == 1 and (op == "div" or parts[0].size == 1)
    if op in ("exp", "log", "sqrt", "call") and any(part.size > 2 for part in parts):
        return False  # it may be a function of the whole matrix
    return len({part.shape for part in parts if part.size > 1}) < 2


def _may_be_matrix(name: Node) -> bool:
    return is_capital(name.value) and name.value.stem not in _USUAL_SCALARS and "(" not in name.value.stem
