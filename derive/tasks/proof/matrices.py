"""Steps in the algebra of matrices."""

from collections.abc import Iterator
from itertools import pairwise

from derive.calculus.algebra import MULTIPLY_OUT
from derive.calculus.tidy import trim, unsigned
from derive.calculus.work import Move, Route, substituted
from derive.core.kinds import Structure
from derive.core.tree import LEAVES, ONE, ZERO, Node, add, apply, free_indices, matmul, mul, terms
from derive.rules import linear_algebra as rules
from derive.rules.rule import Bindings, Rule
from derive.tasks.parts import scaled
from derive.tasks.proof.bounds import SQUARE, because
from derive.tasks.proof.bridge import distributed, tidied
from derive.tasks.proof.keys import spelling
from derive.tasks.proof.rewriting import by_rules, changed, each_and_all, parts_of
from derive.tensor.algebra import identity
from derive.vector.claims import ArrayClaimChecker
from derive.vector.normal import chain_of
from derive.vector.problem import Problem
from derive.write.blocks import Phrase

OWN_TRANSPOSE, CANCELS = Phrase("a scalar is its own transpose"), Phrase("a matrix cancels its inverse")
COVARIANCE = Phrase("it is the covariance of a one-hot vector")
_LINEAR = ("transpose", "trace", "total")


class MatrixSteps:
    """`whole` has every side of the claim."""

    families = (frozenset(rule.phrase for rule in rules.TRANSPOSES),)

    def __init__(self, problem: Problem, checker: ArrayClaimChecker, whole: Node) -> None:
        self.algebra, self.shape, self.checker = problem.algebra, problem.shape, checker
        self.inverses = [self.clean(part) for part in whole.find("inv")]
        self._spellings: dict[frozenset[Node], Node] = {}
        for product in reversed(self.clean(whole).find("matmul")):
            self._in_one_spelling(product)

    def clean(self, node: Node) -> Node:
        """With scalars in front, and no bracket or I inside a product. Nothing is cancelled."""
        if node.op in LEAVES or not node.args:
            return node
        node = node.map(self.clean)
        if node.op == "matmul":
            pairs = [self.algebra.split(factor) for factor in node.args]
            chain = [part for _, array in pairs if array != ONE for part in chain_of(array)]
            kept = [part for part in chain if part.op != "identity"] or chain[:1]
            return scaled(trim(mul(*(scale for scale, _ in pairs))), matmul(*kept) if kept else ONE)
        if node.op in _LINEAR:
            scale, array = self.algebra.split(node.args[0])
            if node.op == "transpose" and (array == ONE or array.op in ("identity", "transpose")):
                return scaled(scale, array.T if array.op == "transpose" else array)
            return scaled(scale, node.with_args([array])) if array != ONE else scale
        return trim(node, deep=False)

    def openings(self, line: Node) -> Iterator[Route]:
        yield [Move(changed(line, self._cancelled, "matmul"), CANCELS)]
        yield from ([move] for move in self._by_structure(line))
        yield from ([move] for move in by_rules(line, (*rules.TRANSPOSES, *rules.IDENTITIES, rules.SHIFT), self._fits))
        for total in parts_of(line, "add"):
            for grouped in filter(None, (self._grouped(total, inverse) for inverse in self.inverses)):
                yield [Move(substituted(line, {total: grouped}), Phrase("factor"))]
        opened = changed(line, lambda part: distributed(part, self.clean), "matmul", "mul", "neg")
        yield [Move(opened, MULTIPLY_OUT)]
        yield [Move(changed(line, _sum_outermost, "matmul", "trace", "transpose"), Phrase("linearity"))]
        yield [Move(changed(line, self._trace_of_identity, "trace"), Phrase("trace of the identity"))]
        yield [Move(changed(line, self._in_one_spelling, "matmul"), OWN_TRANSPOSE)]

    def _in_one_spelling(self, product: Node) -> Node | None:
        """xᵀy or yᵀx, whichever the claim has last."""
        if self.shape(product).rank:
            return None
        turned = self.clean(matmul(*self.algebra.turned(product.args)))
        return self._spellings.setdefault(frozenset([product, turned]), product)

    def routes(self, line: Node) -> Iterator[Route]:
        numbers = [part for part in parts_of(line, "matmul") if not self.shape(part).rank]
        turned = {part: [matmul(*self.algebra.turned(part.args))] for part in numbers}
        yield from ([move] for move in each_and_all(line, turned, OWN_TRANSPOSE))
        traces = {
            part: [rules.CYCLIC.result(found) for found in rules.CYCLIC.matches(part)] for part in line.find("trace")
        }
        yield from ([move] for move in each_and_all(line, traces, rules.CYCLIC))
        flipped = {part: [apply("trace", self.algebra.transposed(part.args[0]))] for part in line.find("trace")}
        yield from ([move] for move in each_and_all(line, flipped, Phrase("a transpose has the same trace")))
        yield from self._with_inverses(line)

    def _fits(self, rule: Rule, bindings: Bindings) -> bool:
        shapes = {letter: self.shape(value) for letter, value in bindings.items()}
        is_square = all(
            shape.rank == 2 and shape.rows == shape.columns for k, shape in shapes.items() if k in rules.SQUARE
        )
        return is_square and all(shape.rank == rules.RANKS.get(k, shape.rank) for k, shape in shapes.items())

    def _trace_of_identity(self, trace: Node) -> Node | None:
        return self.algebra(trace) if trace.args[0].op == "identity" else None

    def _by_structure(self, line: Node) -> Iterator[Move]:
        for part in parts_of(line, "transpose"):
            matrix = part.args[0].args[0] if part.args[0].op == "inv" else part.args[0]
            if self.shape(matrix).rank == 2 and matrix.op != "matmul" and self.algebra.is_symmetric(matrix):
                yield Move(line.replace({part: part.args[0]}), Phrase("{} is {}", matrix, Phrase("symmetric")))
            elif self.algebra.has(matrix, Structure.ORTHOGONAL):
                inverse = apply("inv", part.args[0])
                yield Move(line.replace({part: inverse}), Phrase("{} is {}", matrix, Phrase("orthogonal")))

    def _cancelled(self, product: Node) -> Node | None:
        chain = product.args
        for k, factor in enumerate(chain):
            own = list(map(spelling, chain_of(factor.args[0]))) if factor.op == "inv" else []
            for start, end in ((k - len(own), k + 1), (k, k + 1 + len(own))) if own else ():
                if start >= 0 and own == list(map(spelling, (*chain[start:k], *chain[k + 1 : end]))):
                    rest = matmul(*chain[:start], identity(self.shape(factor).rows), *chain[end:])
                    return (rest.op == "matmul" and self._cancelled(self.clean(rest))) or rest
        return None

    # Inverses

    def _with_inverses(self, line: Node) -> Iterator[Route]:
        """To move an inverse past other factors, multiply by it and its matrix, and work out what is between."""
        shape = self.shape(line)
        for inverse in self.inverses:
            (matrix,), size = inverse.args, self.shape(inverse).rows
            for side, own in (1, shape.rows), (-1, shape.columns):
                if own == size and not line.has(inverse):
                    longer = self.clean(matmul(*(inverse, matrix, line)[::side]))
                    unit = apply("==", matmul(*(inverse, matrix)[::side]), identity(size))
                    inserted = Move(
                        longer, Phrase("since {}", unit) if unit.size < 10 else Phrase("multiply by the identity")
                    )
                    yield [inserted]
                    yield [inserted, *self._inside(longer, side)]

    def _inside(self, line: Node, side: int) -> list[Move]:
        """All but the new inverse multiplied out."""
        scale, array = self.algebra.split(line)
        outer, *others = chain_of(array)[::side]
        far = [others.pop()] if len(others) > 2 and others[-1].op == "inv" else []
        inner = distributed(matmul(*others[::side]), self.clean)
        shorter = tidied(self.clean(changed(inner, self._cancelled, "matmul")))
        lines = [scaled(scale, matmul(*(outer, part, *far)[::side])) for part in (inner, shorter)]
        return [Move(lines[0], MULTIPLY_OUT), *([Move(lines[1], CANCELS)] if shorter != inner else [])]

    def _grouped(self, total: Node, inverse: Node) -> Node | None:
        """B M⁻¹ C + B' M⁻¹ C as Q M M⁻¹ C, where B + B' is Q M. Likewise on the other side of the inverse."""
        for side in 1, -1:
            halves = {}
            for term in total.args:
                scale, array = self.algebra.split(term)
                if inverse in (chain := chain_of(array)[::side]):
                    k = chain.index(inverse)
                    halves[term] = scale, chain[:k], chain[k:]
            if len(halves) < 2 or len({after for _, _, after in halves.values()}) > 1:
                continue
            unit = identity(self.shape(inverse).rows)
            befores = add(*(scaled(scale, matmul(*before[::side] or [unit])) for scale, before, _ in halves.values()))
            after = next(iter(halves.values()))[2]
            for scale, before, _ in halves.values():
                for k in range(len(before) + 1):
                    if (quotient := self._times_matrix(scale, before[:k], inverse, side, befores)) is not None:
                        joined = scaled(quotient, matmul(*(*before[:k], inverse.args[0], *after)[::side]))
                        return add(*(term for term in total.args if term not in halves), joined)
        return None

    def _times_matrix(
        self, scale: Node, start: tuple[Node, ...], inverse: Node, side: int, wanted: Node
    ) -> Node | None:
        """`scale`, if it times `start` and the inverted matrix is `wanted`."""
        chain = (*start, inverse.args[0])[::side]
        if any(self.shape(a).columns != self.shape(b).rows for a, b in pairwise(chain)):
            return None
        product = distributed(self.clean(scaled(scale, matmul(*chain))), self.clean)
        own, other = (spelling(self.clean(changed(part, self._cancelled, "matmul"))) for part in (product, wanted))
        return scale if own == other else None

    # Inequalities

    def bounding_moves(self, line: Node) -> Iterator[Move]:
        is_semidefinite = self.checker.matrices.is_semidefinite
        if line.op == "add" and line.find("softmax") and is_semidefinite(line):
            yield Move(ZERO, COVARIANCE)
        for is_negative in False, True:
            dropped = [
                term for term in terms(line) if (term.op == "neg") == is_negative and is_semidefinite(unsigned(term))
            ]
            if dropped:
                reason = because(why for term in dropped for why in self._why(unsigned(term)))
                yield Move(add(*(term for term in terms(line) if term not in dropped)), reason)

    def _why(self, term: Node) -> Iterator[Phrase | Node]:
        """Why it is semidefinite."""
        scale, array = self.algebra.split(term) if self.shape(term).rank else (ONE, term)
        if scale.find(*LEAVES):
            yield apply(">" if self.checker.positive(scale) else ">=", scale, 0)
        if array.op in ("sum", "trace"):
            yield from self._why(array.args[0])
        elif array.op in ("mul", "div"):
            yield from (why for part in array.args if part.find(*LEAVES) for why in self._why(part))
        elif array.op == "matmul" and len(array.args) % 2:
            yield from self._why(array.args[len(array.args) // 2])
        elif array.op == "add" and array.find("softmax"):
            yield COVARIANCE
        elif not self.shape(array).rank:
            yield SQUARE if array.op in ("pow", "matmul") else apply(">=", array, 0)
        elif array.op == "matmul":
            yield Phrase("{} is a Gram matrix", array)
        else:
            is_definite = self.checker.matrices.is_definite(array)
            yield Phrase("{} is {}", array, Phrase("positive definite" if is_definite else "positive semidefinite"))


def _sum_outermost(node: Node) -> Node | None:
    """A Σ X_n as Σ A X_n"""
    for k, total in enumerate(node.args):
        before, after = node.args[:k], node.args[k + 1 :]
        if total.op == "sum" and total.args[1] not in free_indices(add(*before, *after)):
            return total.with_args([node.with_args([*before, total.args[0], *after]), *total.args[1:]])
    return None
