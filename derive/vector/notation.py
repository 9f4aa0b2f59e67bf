"""The algebra of arrays, as a book writes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby

from derive.calculus.product import Product
from derive.core.tree import ONE, Name, Node, apply, entry, factors, hadamard, is_symbol, matmul, name_of, summed
from derive.tensor.algebra import Shapes
from derive.tensor.axes import Letters
from derive.vector.normal import is_entrywise
from derive.write.blocks import Phrase

_FUNCTIONS = {"diagonal": "diag", "largest": "max", "smallest": "min"}
EVERY = Node("colon")  # the : of X_{i,:}


@dataclass(frozen=True)
class Writer:
    """`written` has the author's own spelling of each part of the formula."""

    shape: Shapes
    letters: Letters
    written: Mapping[Node, Node]
    is_bold: bool

    def __call__(self, node: Node) -> Node:
        return self._in_fonts(self._shown(node))

    def phrase(self, phrase: Phrase) -> Phrase:
        terms = (
            self(term) if isinstance(term, Node) else self.phrase(term) if isinstance(term, Phrase) else term
            for term in phrase.terms
        )
        return Phrase(phrase.words, *terms)

    def _in_fonts(self, node: Node) -> Node:
        """The row x_n of a stack stays bold, which an entry does not."""
        if node.op == "entry":
            return Node("name", value=name_of(node)) if self.shape.axes(node) else node
        if node.op == "identity" and self.is_bold:
            return Node("name", value=Name("I", font="mathbf"))
        return node.map(self._in_fonts)

    def _shown(self, node: Node) -> Node:
        if is_symbol(node):
            return node
        if node in self.written and not self._is_row(node):
            return self.written[node]
        match node.op, node.args:
            case "diff", (body, Node("direction")):
                return apply("differential", self._shown(body))
            case "diff", (Node("diff", (body, first)), x) if first == x and self.shape(x).rank == 1:
                return Node("nabla", (self._shown(body), x), 2)
            case "diff", (body, x) if self.shape(x).rank and not self.shape(body).rank:
                return Node("nabla", (self._shown(body), x), 1)
            case "matmul", factors:
                return self._chain(factors)
            case "inv", (u,):
                return self._shown(u) ** -1
            case "total", (u,):
                return self._total(u)
            case "mul" | "div", _ if self.shape(node).rank:
                return self._product(Product.of(node))
            case "mul", (*others, last):
                return Node("mul", (*map(self._shown, others), *self._factors(last)))
            case "pow", (u, power) if self.shape(u).rank == 2:
                return Node("entrywise", (self._shown(u), self._shown(power)))
        return Node(_FUNCTIONS.get(node.op, node.op), tuple(map(self._shown, node.args)), node.value)

    def _is_row(self, node: Node) -> bool:
        """Whether it is spread over the rows of a matrix, as the b of XW + b is."""
        return node.op == "matmul" and bool(node.find("ones")) and is_symbol(self.written[node])

    def _factors(self, node: Node) -> tuple[Node, ...]:
        return factors(self._shown(node))

    def _chain(self, factors: tuple[Node, ...]) -> Node:
        """A A is A², M𝟏 is the sum of the columns of M, and M𝟏𝟏ᵀ has the sum of each row along that row."""
        if len(factors) > 2 and factors[-2].op == "ones" and factors[-1].T.op == "ones":
            return apply("rowsum", self._shown(matmul(*factors[:-2])))
        if factors[-1].op == "ones" and self.shape(factors[-2]).rank == 2:
            matrix = matmul(*factors[:-1])
            k = self.letters.fresh(factors[-1].value, matrix.find("index"))
            at = (k, EVERY) if matrix.op == "transpose" else (EVERY, k)
            return apply("sum", apply("at", self._shown(matrix.T if matrix.op == "transpose" else matrix), *at), k)
        parts = []
        for factor, run in groupby(factors):
            parts.append(self._power(factor, len(list(run))))
        return Node("mul", tuple(parts)) if len(parts) > 1 else parts[0]

    def _power(self, matrix: Node, count: int) -> Node:
        if count == 1:
            return self._shown(matrix)
        if matrix.op == "transpose":
            return self._power(matrix.T, count).T
        return self._shown(matrix.args[0]) ** -count if matrix.op == "inv" else self._shown(matrix) ** count

    def _total(self, array: Node) -> Node:
        indices: list[Node] = []
        for size in self.shape(array).sizes:
            indices.append(self.letters.fresh(size, [*array.find("index"), *indices]))
        return summed(self._at(array, indices), indices)

    def _at(self, node: Node, indices: list[Node]) -> Node:
        if not self.shape(node).rank:
            return self._shown(node)
        if is_symbol(node):
            return entry(node, indices)
        if is_entrywise(node):
            return node.map(lambda arg: self._at(arg, indices))
        return apply("at", self._shown(node), *indices)

    def _product(self, term: Product) -> Node:
        """Scalars, and then arrays. A matrix product comes first among those, as in Wᵀδ ⊙ f′(z)."""
        arrays = term.take(lambda base: self.shape(base).rank).powers
        ordered = sorted(arrays, key=lambda base: base.op not in ("diff", "matmul"))
        above = self._entrywise({base: arrays[base] for base in ordered if arrays[base] > 0})
        below = self._entrywise({base: -arrays[base] for base in ordered if arrays[base] < 0})
        is_negative, term.coefficient = term.coefficient < 0, abs(term.coefficient)
        scale = term.node()
        has_measure = any(power < 0 and base.find("norm", "matmul", "sum") for base, power in term.powers.items())
        if scale.op == "div" and has_measure and below == ONE and not above.find("identity"):
            whole = self._times(scale.args[0], above) / self._shown(scale.args[1])  # x/‖x‖
        else:
            whole = self._times(scale, above if below == ONE else above / below)
        return -whole if is_negative else whole

    def _times(self, scale: Node, array: Node) -> Node:
        """A scalar such as wᵀx keeps its brackets."""
        if scale == ONE:
            return array
        scales = map(self._shown, factors(scale))
        return Node("mul", (*scales, *factors(array)))

    def _entrywise(self, powers: dict[Node, Fraction]) -> Node:
        return hadamard(*(self._shown(Product(powers={base: power}).node()) for base, power in powers.items()))
