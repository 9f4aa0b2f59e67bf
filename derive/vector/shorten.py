"""The search for the form in which a book would leave a line of arrays."""

from collections.abc import Iterator
from itertools import product

from derive.calculus.algebra import COMMON_FACTOR, MULTIPLY_OUT
from derive.calculus.cost import cost, ink
from derive.calculus.polynomial import expanded, factored
from derive.calculus.product import Product
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Route, Work, move_by
from derive.core.effort import allowance
from derive.core.tree import ONE, ZERO, Node, add, apply, indices_of, is_symbol, tensor_of, terms, unsigned
from derive.rules.matrices import INVERSE_OF_PRODUCT
from derive.tensor.algebra import Shape, filled
from derive.tensor.finish import Finisher
from derive.tensor.folding import constants_out
from derive.vector.normal import Algebra, is_entrywise
from derive.vector.problem import ArrayChecker
from derive.write.blocks import Phrase, listed

MAX_ROUNDS, MAX_TERMS, MARGIN = 4, 16, 0.85
SEARCH_EFFORT, FINISHING_EFFORT = 20_000, 80_000


def length(node: Node) -> int:
    """A transpose and a product without a sign are short on the page."""
    return ink(node) - len(node.find("matmul")) + cost(node)


def _is_better(route: Route, line: Node) -> bool:
    """A form that a rule gave stays, unless another is clearly shorter."""
    is_rearranged = all(move.reason in (MULTIPLY_OUT, COMMON_FACTOR) for move in route)
    return length(route[-1].node) < (MARGIN * length(unsigned(line)) if is_rearranged else length(line))


class Shortener:
    def __init__(self, algebra: Algebra, checker: ArrayChecker) -> None:
        self.algebra, self.checker, self.system = algebra, checker, checker.arrays
        self._scalars = Finisher(self.system, FINISHING_EFFORT, checker.problem.unnamed, names_shares=True)

    def __call__(self, work: Work) -> None:
        shape = self.algebra.shape(work.left)
        work.attempt([Move(self.multiplied(work.line), MULTIPLY_OUT)])
        for _ in range(MAX_ROUNDS):
            self._scalars(work)
            work.simplify(lambda line: self.algebra.shaped(self.algebra(line), shape))
            routes: list[Route] = []
            with allowance(SEARCH_EFFORT):
                routes = [route for route in self._routes(work.line) if _is_better(route, work.line)]
            if not any(map(work.attempt, sorted(routes, key=lambda route: (length(route[-1].node), len(route))))):
                return

    def _routes(self, line: Node) -> Iterator[Route]:
        yield [Move(self._tidy(self._operands_shortened(line)), Phrase("simplify"))]
        yield [move_by(INVERSE_OF_PRODUCT, self._tidy(self._inverses_split(line)))]
        for route in [], [Move(self._tidy(self._expanded(line)), MULTIPLY_OUT)]:
            if known := self._known_totals(route[-1].node if route else line):
                route = [*route, known]
            if route:
                yield route
            if (shorter := self._factored(last := route[-1].node if route else line)) != last:
                route = [*(move._replace(minor=True) for move in route), Move(shorter, COMMON_FACTOR)]
                yield route
                if (simpler := self._tidy(self._operands_shortened(shorter))) != shorter:
                    yield [Move(simpler, COMMON_FACTOR)]

    def _inverses_split(self, node: Node) -> Node:
        return self.algebra.split_inverses(node) if node.op == "inv" else node.map(self._inverses_split)

    def collected(self, node: Node) -> Node:
        """With like terms as one, and a scalar that they all have in front."""
        scale, array = _common_scale(self._tidy(constants_out(node)), self.algebra)
        return self.algebra(scale * array)

    def multiplied(self, node: Node) -> Node:
        """With one matrix for a product of matrices whose entries are written out."""
        node = node.map(self.multiplied)
        if node.op != "matmul" or not all(factor.op == "matrix" for factor in node.args):
            return node
        rows = [row.args for row in node.args[0].args]
        for factor in node.args[1:]:
            columns = list(zip(*(row.args for row in factor.args)))
            rows = [tuple(self._dot(row, column) for column in columns) for row in rows]
        if len(rows) * len(rows[0]) == 1:
            return rows[0][0]
        common = Product.of(rows[0][0]).powers.items()
        scale = Product(
            powers={u: p for u, p in common if all(Product.of(c).powers.get(u) == p for r in rows for c in r)}
        )
        matrix = Node("matrix", tuple(Node("tuple", row) for row in rows))
        return self.algebra(scale.node() * matrix.map(lambda row: row.map(lambda cell: tidy(cell / scale.node()))))

    def _dot(self, row: tuple[Node, ...], column: tuple[Node, ...]) -> Node:
        total = self._tidy(add(*map(self.algebra.product, row, column)))
        return min(total, factored(total), key=ink)

    def _tidy(self, node: Node) -> Node:
        return self.algebra.shaped(tidy(self.algebra(node)), self.algebra.shape(node))

    def _operands_shortened(self, node: Node) -> Node:
        """The search among scalars does not reach the factors of a matrix product."""
        node = node if node.op == "diff" else node.map(self._operands_shortened)
        if node.op not in ("matmul", "diag", "total", "transpose"):
            return node

        def shortest(part: Node) -> Node:
            forms = (part, tidy(part), factored(part), expanded(part)) if is_entrywise(part) else (part,)
            best = min(forms, key=ink)
            return self.algebra.shaped(best, self.algebra.shape(part))

        return node.map(shortest)

    def _expanded(self, node: Node) -> Node:
        """With no sum left as a factor of an array."""
        if node.op in ("add", "neg"):
            return node.map(self._expanded)
        if node.op in ("sum", "trace", "total"):
            return node.with_args([self._expanded(node.args[0]), *node.args[1:]])
        scale, array = self.algebra.split(node)
        if array == ONE:
            return node
        if scale != ONE:
            return add(*(scale * term for term in self._terms(array)))
        if node.op == "transpose":
            return add(*(term.T for term in self._terms(node.T)))
        if node.op == "matmul":
            choices = list(product(*map(self._terms, node.args)))
            return add(*(Node("matmul", choice) for choice in choices)) if len(choices) <= MAX_TERMS else node
        return node

    def _terms(self, node: Node) -> list[Node]:
        whole = self.algebra(self._expanded(node))
        if whole.op == "neg" and whole.args[0].op == "add":
            whole = add(*(-term for term in whole.args[0].args))
        return [self.algebra.shaped(term, self.algebra.shape(node)) for term in terms(whole)]

    def _factored(self, node: Node) -> Node:
        """A x + A y as A(x + y), and likewise on the right."""
        if node.op in ("sum", "neg", "mul", "div"):
            return node.map(self._factored)
        if node.op != "add" or not self.algebra.shape(node).rank:
            return node
        parts = self.algebra.terms(node)
        options = [self._with_factor(parts, end, part[1][end]) for end in (0, -1) for part in parts if part[1]]
        best = min(options, key=length, default=node)
        return best if length(best) < length(node) else node

    def _with_factor(self, parts: list[tuple[Node, tuple[Node, ...]]], end: int, factor: Node) -> Node:
        """With `factor` taken from this end of each term that has it."""
        algebra, shape = self.algebra, self.algebra.shape(factor)
        whole = [scale * algebra.product(*chain) for scale, chain in parts]
        places = [k for k, (_, chain) in enumerate(parts) if chain[end] == factor]
        joint = shape.rows if end else shape.columns
        alone = [len(parts[k][1]) == 1 for k in places]
        if len(places) < 2 or all(alone) or (any(alone) and not joint):
            return add(*whole)
        rests = [(parts[k][0], parts[k][1][:-1] if end else parts[k][1][1:]) for k in places]
        inner = add(*(scale * algebra.product(*chain or [Node("identity", value=joint)]) for scale, chain in rests))
        inner = self._factored(self._tidy(inner))
        scale, inner = _common_scale(inner, algebra)
        whole[places[0]] = scale * (algebra.product(inner, factor) if end else algebra.product(factor, inner))
        return self._tidy(add(*(term for k, term in enumerate(whole) if k not in places[1:])))

    def _known_totals(self, line: Node) -> Move | None:
        """A softmax adds up to 1, and so may a vector by assumption."""
        facts: dict[Node, None] = {}

        def put(node: Node) -> Node:
            node = node if node.op == "diff" else node.map(put)
            if node.op == "total" and self.algebra.shape(node.args[0]).rank == 1:
                array, shape = node.args[0], Shape()
            elif node.op == "matmul" and (k := _before_ones(node)) >= 0:
                array, shape = node.args[k], Shape(self.algebra.shape(node.args[k]).rows)
            else:
                return node
            if not (fact := self._total(array)):
                return node
            facts[fact] = None
            value = self.algebra.shaped(fact.args[1], shape)
            return value if node.op == "total" else self.algebra.product(*node.args[:k], value, *node.args[k + 2 :])

        after = self._tidy(put(line))
        return Move(after, Phrase("since {}", listed(list(facts)))) if facts else None

    def _total(self, array: Node) -> Node | None:
        """An equation for the sum along its last axis."""
        shape = self.algebra.shape(array)
        whole = apply("total", array) if shape.rank == 1 else array @ filled(Shape(shape.columns))
        is_defined = is_symbol(array) and tensor_of(array) in self.system.definitions
        if (self.system.body(array) if is_defined else array).op == "softmax":
            return apply("==", whole, ONE)
        if array.op == "add" and self.checker.equal(whole, ZERO):  # as of deviations from their mean
            return apply("==", whole, ZERO)
        value = self.checker.checker.premises.totals.get((tensor_of(array), len(indices_of(array)) + shape.rank - 1))
        return value and apply("==", whole, value)


def _before_ones(chain: Node) -> int:
    return next((k - 1 for k, factor in enumerate(chain.args) if k and factor.op == "ones"), -1)


def _common_scale(total: Node, algebra: Algebra) -> tuple[Node, Node]:
    """2u - 2v as 2 and u - v"""
    scales = [Product.of(scale) for scale, _ in algebra.terms(total)]
    first = scales[0]
    if total.op != "add" or len({(abs(scale.coefficient), scale.key()) for scale in scales}) > 1:
        return ONE, total
    sign = -1 if all(scale.coefficient < 0 for scale in scales) else 1
    common = Product(sign * abs(first.coefficient), first.powers, first.decimal).node()
    return common, algebra.shaped(tidy(add(*(term / common for term in total.args))), algebra.shape(total))
