"""How many axes an input has, where no shape says so: `w^T x_n` and `‖W x - y‖` make their operands tensors.

So does a bold font. A capital is then a matrix and any other name is a vector. The output states every shape so taken.
"""

from collections.abc import Mapping
from itertools import pairwise

from derive.core.errors import DeriveError
from derive.core.functions import FUNCTIONS
from derive.core.tree import (
    Node,
    entries,
    factors,
    indices_of,
    is_letter,
    is_symbol,
    name_of,
    rational,
    tensor_of,
    terms,
    unsigned,
)
from derive.read import conventions
from derive.read.conventions import is_bold, is_capital
from derive.records import OF_ARRAYS
from derive.write.plain import Speller

_OF_VECTORS, _OF_SQUARES = ("transpose", "norm", "inner", "kron", "vec", "functional"), ("det", "trace")
_OF_ROWS = ("softmax", "logsumexp", "diag")  # softmax(z_i) is written for one entry too, so it shows nothing of z_i
_ENTRYWISE = (*FUNCTIONS, "add", "neg", "hadamard", "call", "transpose", "softmax")
_OF_FIRST = ("div", "pow", "entrywise", "sum")  # these have the shape of their first argument
_LATIN = frozenset(stem for stem in conventions.VECTORS | conventions.BIASES if len(stem) == 1)


class Ranks:
    """`found` has the number of axes of each input that has any, and `squares` those that must be square."""

    def __init__(
        self, definitions: Mapping[Node, Node], declared: Mapping[Node, tuple[Node, ...]], squares: Mapping[Node, int]
    ) -> None:
        self.defined = {tensor_of(name): (name, body) for name, body in definitions.items()}
        self.declared, self.seen = declared, set[Node]()
        self.found, self.squares = dict(squares), set(squares)
        self.names = [name for body in definitions.values() for name in entries(body)]
        self.whole = {name for name in self.names if not indices_of(name)}
        self.has_bold = any(map(is_bold, self.names))
        self._ranks: dict[Node, int] = {}  # of defined names, until more is found
        for name in self.names:
            if (tensor := tensor_of(name)) not in self.defined and indices_of(name):
                self.found[tensor] = max(self.found.get(tensor, 0), len(indices_of(name)))
        stacked = {indices_of(name) for name in self.names if squares.get(tensor_of(name)) == 3}
        for name in self.names:  # beside a symmetric R_k, K_k is a matrix and no row
            if is_capital(name) and indices_of(name) in stacked and self._is_open(name) and name_of(name).stem != "X":
                self.found[tensor_of(name)] = 3 if name_of(name).stem not in conventions.COUNTS else 1
        parts = [part for body in definitions.values() for part in body.walk()]
        self.counts = {end for part in parts if part.op == "sum" for end in part.args[2:]}
        pairs = (part.args for part in parts if part.op == "mul" and len(part.args) == 2)
        self.multiples = {a for a, b in pairs if b.op in ("ones", "identity") and not is_capital(a)}  # the b of b𝟏
        for part in parts:
            self._by_operator(part)
        for name in filter(is_bold, [*self.names, *definitions]):
            self._by_font(name)
        for body in definitions.values():
            for part in sorted(body.walk(), key=lambda part: part.size):
                self._by_neighbours(part)

    @property
    def doubtful(self) -> set[Node]:
        """The inputs that were left as scalars, although their letters suggest more: b and W_k, but not λ or y_i."""
        scalars = set(filter(self._is_open, self.names)) - self.counts - self.multiples
        if self.has_bold or any(self.declared.values()):  # the author has marked the vectors
            return {name for name in scalars if is_capital(name) and name_of(name).stem not in conventions.COUNTS}
        return {name for name in scalars if is_capital(name) or is_letter(name) or self._is_likely(name, _LATIN)}

    def of_step(self, state: Node, earlier: Node) -> int:
        """The fewest axes at which a step of a recurrence has as many as the input that stands for the one before."""
        while self._rank(earlier) < self._rank(state) and tensor_of(earlier) in self.found.keys() - self.declared:
            self.found[tensor_of(earlier)] += 1
            self._ranks.clear()
        return len(indices_of(state)) + max(self._rank(state), self._rank(earlier))

    def _is_open(self, name: Node) -> bool:
        """Whether it is an input of which nothing has said that it is more than a scalar."""
        if not is_symbol(name) or (tensor := tensor_of(name)) in self.defined or tensor in self.declared:
            return False
        return self.found.get(tensor, 0) == len(indices_of(name))

    def _rank(self, node: Node) -> int:
        """As far as it is known yet."""
        tensor = tensor_of(node)
        match node.op, node.args:
            case "name" | "entry", _ if tensor in self.defined:
                own, body = self.defined[tensor]
                if tensor not in self._ranks:
                    self._ranks[tensor] = self._rank(body)
                return self._ranks[tensor] + len(indices_of(own)) - len(indices_of(node))
            case "name" | "entry", _:
                return (len(self.declared.get(tensor, ())) or self.found.get(tensor, 0)) - len(indices_of(node))
            case "mul" | "dot", args:
                arrays = [(arg.op == "transpose", rank) for arg in args if (rank := self._rank(arg))]
                has_rows = arrays[:1] not in ([], [(True, 1)]) and not (node.op == "dot" and arrays[0][1] == 1)
                return has_rows + (arrays[-1:] not in ([], [(False, 1)]))
            case op, args if op in _ENTRYWISE:
                return max(map(self._rank, args))
            case op, args if op in _OF_FIRST:
                return self._rank(args[0])
            case "kron", args:
                return max(map(self._rank, args))
            case "matrix", rows:
                return 2 if rows[0].args[1:] or any(self._rank(row.args[0]) == 2 for row in rows) else 1
        return {"identity": 2, "vec": 1, "zeros": 1}.get(node.op, 0)

    def _by_operator(self, node: Node) -> None:
        if node.op in (*_OF_VECTORS, *_OF_SQUARES):
            for arg in node.args[: 1 if node.op == "norm" else 2]:
                self._operand(arg, square=node.op in _OF_SQUARES)
        elif node.op in ("hadamard", "dot", "div") and node.value == OF_ARRAYS:
            for arg in node.args:
                if not any(is_bold(name) or indices_of(name) for name in entries(arg)):
                    self._operand(arg)
        elif node.op == "matrix":
            for cell in (cell for row in node.args for cell in row.args if _is_matrix_factor(unsigned(cell))):
                self._operand(cell)
        elif node.op == "bars" and node.value == "det" and self._are_matrices(entries(node)):
            self._operand(node.args[0], square=True)
        elif node.op in _OF_ROWS and not any(map(indices_of, entries(node))):
            self._operand(node.args[0])
        elif is_symbol(node) and tensor_of(node) in self.defined:
            name, body = self.defined[tensor_of(node)]
            if len(indices_of(node)) > len(indices_of(name)):
                self._operand(body)
        elif node.op == "dot" and node.args[0].op == "transpose":
            self._operand(node.args[1])
        elif node.op == "mul":
            self._after_a_transpose(node.args)

    def _after_a_transpose(self, parts: tuple[Node, ...]) -> None:
        is_open = False  # a transpose waits for the vector that closes it, as in xᵀ A x
        for factor in parts:
            base, is_last = factor.args[0] if factor.op == "pow" else factor, factor is parts[-1]
            is_matrix = _looks_like_a_matrix(base) or (is_capital(base) and not is_last)
            is_scale = not is_last and not is_matrix and _is_greek(base) and not name_of(base).font
            if is_open and not is_scale and rational(factor) is None:
                self._operand(factor, square=is_capital(base) and is_matrix and (factor != base or base.op == "entry"))
                is_open = is_matrix
            is_open |= factor.op == "transpose"

    def _are_matrices(self, names: list[Node]) -> bool:
        """Whether these are capitals and Greek scales, as in log |K + σ²I|, and no set or count."""
        capitals = list(filter(is_capital, names))
        if any(
            name in self.counts or name_of(name).font == "mathcal" or len(indices_of(name)) > 1 for name in capitals
        ):
            return False
        return bool(capitals) and all(is_capital(name) or _is_greek(name) for name in names)

    def _by_font(self, name: Node) -> None:
        tensor, given, stem = tensor_of(name), len(indices_of(name)), name_of(name).stem
        if tensor in self.defined:
            if not any(map(is_bold, entries(self.defined[tensor][1]))):
                self._name(name)
        elif not (is_capital(name) and given):
            self._name(name)
        elif given == 1 and self._is_open(name):  # with two indices it is an entry
            if stem not in ("X", *conventions.COVARIANCES) and tensor not in self.whole:
                raise DeriveError(
                    f'{Speller()(name)} may be a row or a matrix; assume a shape, as in "{name_of(name)}: m x n"'
                )
            self._name(name, square=stem != "X" and tensor not in self.whole)

    def _by_neighbours(self, node: Node) -> None:
        if node.op == "dot":
            self._beside_a_vector(*node.args)
        if node.op in ("mul", "dot"):
            self._in_a_product(node.args)
        elif node.op == "add" and not self.has_bold:
            self._in_a_sum(node.args)
        elif node.op == "norm" and self._rank(node.args[0]) == 1 and not self.has_bold:
            for term in map(unsigned, terms(node.args[0])):  # the c of ‖x - c‖ is a point
                if is_letter(term) and self._is_open(term) and not is_capital(term):
                    self._name(term)

    def _beside_a_vector(self, left: Node, right: Node) -> None:
        """w · x_i and w · x, where w is a vector."""
        pair = left.args[-1] if left.op == "mul" else left, right
        for known, other in pair, pair[::-1]:
            if known in self.whole and self._rank(known) == 1 and other.op == "entry":
                self._operand(other)
        if self._rank(left) and self._is_likely(right, conventions.VECTORS) and not self.has_bold:
            self._name(right)
        if self._rank(right) and self._is_likely(left, conventions.WEIGHTS - {"beta"}) and not self.has_bold:
            self._name(left)

    def _in_a_product(self, parts: tuple[Node, ...]) -> None:
        """The W before a vector is a matrix, and so is the V after a matrix. The x after a matrix is a vector."""
        for left, right in reversed(list(pairwise(parts))):
            is_operand = self._rank(right) or self._is_likely(right, conventions.VECTORS)
            if is_operand and self._is_likely(left, conventions.LIKELY_MATRICES):
                self._name(left)
        for left, right in pairwise(parts):
            is_vector = self._is_likely(right, conventions.VECTORS) and (_is_greek(right) or not self.has_bold)
            if self._rank(left) == 2 and (is_vector or self._is_likely(right, conventions.LIKELY_MATRICES)):
                self._name(right)
        *_, before, last = parts
        is_solved = before.op == "pow" and rational(before.args[1]) == -1 and self._rank(before) == 2
        if is_solved and is_letter(last) and self._is_open(last) and not (self.has_bold or last in self.counts):
            self._name(last)  # a number would stand before the inverse
        if parts[-1].op == "transpose":  # the x of x yᵀ, or the Q of Q Kᵀ
            stems = conventions.ROLES if self._rank(parts[-1]) == 2 or self.has_bold else conventions.VECTORS
            if self._is_likely(parts[-2], stems):
                self._name(parts[-2])

    def _in_a_sum(self, terms: tuple[Node, ...]) -> None:
        """The y of y - Xw is a vector, and so is the b of Wx + b, but not the intercept of Xw + b.

        The A of A + XᵀX is a matrix.
        """
        terms = tuple(map(unsigned, terms))
        if any(self._rank(term) == 2 for term in terms):
            for term in terms:
                if self._is_likely(term, conventions.ADDED_MATRICES) and term not in self.counts:
                    self._name(term)
        arrays = [term for term in terms if self._rank(term) == 1]
        is_layer = any(term.op == "hadamard" or self._is_weight(term.args[0]) for term in arrays if term.size > 1)
        for term in terms if arrays else ():
            is_bias = is_layer and self._is_likely(term, conventions.BIASES)
            if is_bias or (self._is_likely(term, conventions.VECTORS) and not _is_greek(term)):
                self._name(term)
            elif not self._rank(term) and self._is_likely(factors(term)[0], conventions.DIRECTIONS):
                self._name(factors(term)[0])

    def _is_weight(self, node: Node) -> bool:
        matrix = node.args[0] if node.op == "transpose" else node
        return is_capital(matrix) and name_of(matrix).stem not in conventions.DESIGNS and self._rank(matrix) == 2

    def _is_likely(self, name: Node, stems: frozenset[str]) -> bool:
        return self._is_open(name) and not indices_of(name) and name_of(name).stem in stems

    def _operand(self, node: Node, square: bool = False) -> None:
        # Beside a declared shape, a name without one is a scalar, as the μ of ‖x - μ‖ may be.
        self._mark(node, not self._reaches_declared(node, set()), square)

    def _reaches_declared(self, node: Node, seen: set[Node]) -> bool:
        fresh = set(map(tensor_of, entries(node))) - seen
        seen |= fresh
        bodies = (self.defined[tensor][1] for tensor in fresh if tensor in self.defined)
        return any(map(self.declared.get, fresh)) or any(self._reaches_declared(body, seen) for body in bodies)

    def _mark(self, node: Node, freely: bool, square: bool) -> None:
        match node.op, node.args:
            case "name" | "entry", _:
                self._name(node, freely, square)
            case "add", terms if any(map(_is_inner_product, terms)):  # ‖y - wᵀx‖ is the size of a number
                pass
            case "div", (top, bottom) if _is_greek(top) and not is_bold(top):  # η/√v ⊙ g
                self._mark(bottom, freely, square)
            case "sqrt", (Node("add", (first, *_)),):  # √(v + ε)
                self._mark(first, freely, square)
            case "mul" | "dot", args:
                parts = [part for part in args if entries(part) or part.op in ("identity", "ones")]
                self._mark_product(parts, freely, square)
            case op, args if op in (*_ENTRYWISE, *_OF_FIRST):
                for arg in args if op in _ENTRYWISE else args[:1]:
                    self._mark(arg, freely, square)

    def _mark_product(self, parts: list[Node], freely: bool, square: bool) -> None:
        """Its last factor, the column of an outer product, and its matrices."""
        outer = parts[-2:-1] if parts and parts[-1].op == "transpose" else []
        if square and parts[2:] and _is_row(parts[1]) and _looks_like_a_matrix(parts[-1]):  # tr(b aᵀ X)
            outer.append(parts[0])
        matrices = [part for part in parts if _is_matrix_factor(part) and not self.counts.intersection(entries(part))]
        for part in (*matrices, *outer, *parts[-1:]):
            self._mark(part, freely, square=_is_matrix_power(part))

    def _name(self, name: Node, freely: bool = True, square: bool = False) -> None:
        tensor, given = tensor_of(name), len(indices_of(name))
        if tensor in self.defined:
            own, body = self.defined[tensor]
            if given == len(indices_of(own)) and tensor not in self.seen:
                self.seen.add(tensor)
                self._mark(body, freely, square)
        elif given and tensor in self.whole and not is_capital(name):
            whole, part = map(Speller(), (tensor, name))
            raise DeriveError(
                f"{part} may be an entry of {whole} or another vector; give one of the two another letter"
            )
        elif tensor not in self.declared and (given or freely):
            if self.found.get(tensor, 0) <= given:
                self.found[tensor] = given + (2 if square or (is_capital(name) and not given) else 1)
                self._ranks.clear()
            if square and self.found[tensor] > 1:
                self.squares.add(tensor)


def _is_matrix_power(node: Node) -> bool:
    """A⁻¹ or A², but not the square of an entry A_ij"""
    if node.op != "pow" or not is_capital(node.args[0]):
        return False
    return rational(node.args[1]) == -1 or not indices_of(node.args[0])


def _is_matrix_factor(node: Node) -> bool:
    """A, A⁻¹ or (W + BA)"""
    if node.op == "add":
        return any(name_of(name).stem in conventions.LIKELY_MATRICES and not indices_of(name) for name in entries(node))
    return _is_matrix_power(node) or (is_capital(node) and not indices_of(node))


def _looks_like_a_matrix(node: Node) -> bool:
    """A, Aᵀ, XᵀX, A + λI or (A + B)⁻¹, but not Xᵀy or wᵀX"""
    match node.op, node.args:
        case "add", terms:
            return any(map(_looks_like_a_matrix, terms))
        case "mul", (*others, last):
            is_row = any(part.op == "transpose" and not _looks_like_a_matrix(part) for part in others)
            return _looks_like_a_matrix(last) and not is_row
        case "neg" | "pow" | "transpose", (inner, *_):
            return _looks_like_a_matrix(inner)
    return node.op == "identity" or (node.op == "name" and is_capital(node))


def _is_row(node: Node) -> bool:
    return node.op == "transpose" and is_symbol(node.args[0]) and not is_capital(node.args[0])


def _is_inner_product(term: Node) -> bool:
    first, *others = factors(unsigned(term))
    return first.op == "inner" or (
        _is_row(first) and bool(others) and is_symbol(others[-1]) and not is_capital(others[-1])
    )


def _is_greek(name: Node) -> bool:
    return is_symbol(name) and len(name_of(name).stem) > 1
