"""What is known of signs, and what would have to be assumed for a number or a matrix to be positive."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from derive.calculus.polynomial import factored
from derive.calculus.product import Product
from derive.calculus.solve import isolated
from derive.calculus.tidy import negated, tidy
from derive.core.alphabet import root_of
from derive.core.functions import cos, op_of
from derive.core.kinds import Structure
from derive.core.tree import ONE, ZERO, Node, apply, is_symbol, leaves, negation, rational, tensor_of, terms
from derive.tasks.solving.spaces import Space
from derive.tensor.folding import canonical
from derive.verify.relations import gap, invertible, nonzero

Conditions = list[Node] | None  # None where no plain assumption would do


def positive(node: Node, strictly: bool = True) -> Node:
    """As a writer puts it: θ < 1, rather than 1 - θ > 0."""
    above, below = (">", "<") if strictly else (">=", "<=")
    match leaves(node), [term for term in terms(node) if rational(term) is None]:
        case [name], [term] if list(Product.of(term).powers.items()) == [(name, 1)]:
            (end,) = isolated(node, name) or [ZERO]
            return apply(above if Product.of(term).coefficient > 0 else below, name, tidy(end))
    return apply(below, node.args[0], 0) if node.op == "neg" else apply(above, node, 0)


def definite(matrix: Node) -> Node:
    return apply("definite", matrix)


class Signs:
    """`known` are conditions that hold beside the assumptions. Nothing more may be assumed of what is `moving`."""

    def __init__(self, space: Space, known: Iterable[Node] = (), moving: Iterable[Node] | None = None) -> None:
        self.space, self.known = space, list(known)
        self.moving = space.unknowns if moving is None else list(moving)
        self._proved: dict[tuple[Node, int], bool] = {}

    def assuming(self, conditions: Iterable[Node]) -> "Signs":
        return Signs(self.space, [*self.known, *conditions], self.moving)

    def is_moving(self, node: Node) -> bool:
        return any(node.has(tensor_of(x)) for x in self.moving)

    def is_known(self, condition: Node) -> bool:
        """Whatever the letters of its sums, and the order of its terms."""
        alike = (other for other in (*self.known, *self.space.scope.conditions) if other.op == condition.op)
        return canonical(condition) in map(canonical, alike)

    def _is_proved(self, condition: Node) -> bool:
        if (key := (condition, len(self.known))) not in self._proved:
            plain = [c for c in self.known if not c.find("det", "definite")]
            self._proved[key] = self.is_known(condition) or self.space.prover(plain).holds(condition)
        return self._proved[key]

    def fewest(self, conditions: Iterable[Node]) -> list[Node]:
        """Each in its plainest form, and without those that the others imply."""
        kept = list(dict.fromkeys(plain for condition in conditions for plain in self.for_condition(condition)))
        for condition in sorted(kept, key=lambda c: (c.op != "!=", c.op in "<>", -c.size)):
            if not self.assuming(other for other in kept if other != condition).for_condition(condition):
                kept.remove(condition)
        return kept

    def holds(self, condition: Node) -> bool:
        match condition.op:
            case "and":
                return all(map(self.holds, condition.args))
            case "or":
                return any(map(self.holds, condition.args))
            case "!=":
                return self.is_nonzero(gap(condition))
            case "<" | "<=" | ">" | ">=":
                margin = gap(condition) if condition.op[0] == ">" else -gap(condition)
                return self.sign(margin) == 1 or self._is_proved(condition)
        return self._is_proved(condition)

    def fails(self, condition: Node) -> bool:
        if condition.op == "!=":
            return not condition.find("det") and self.space.tidy(gap(condition)) == ZERO
        return not condition.find("definite", "det") and self.holds(negation(condition))

    def sign(self, node: Node) -> int:
        """1 or -1 where that is proved, and otherwise 0."""
        term = Product.of(node)
        found = (term.coefficient > 0) - (term.coefficient < 0)
        for base, power in term.powers.items():
            found *= self._is_nonzero(base) if power % 2 == 0 else self._own_sign(base)
        return found

    def _own_sign(self, base: Node) -> int:
        if base.op == "add" and len(signs := set(map(self.sign, base.args))) == 1 and 0 not in signs:
            return signs.pop()
        for side, node in (1, base), (-1, negated(base)):
            if self._is_proved(positive(node)) or (side > 0 and self._is_form(base, strictly=True)):
                return side
            if base.op == "add" and side < 0 and self.is_known(positive(base.map(negated))):
                return side
            if self.is_known(nonzero(base)) and self._is_proved(positive(node, strictly=False)):
                return side
        return 0

    def _is_nonzero(self, base: Node) -> bool:
        return self.is_known(nonzero(base)) or bool(self._own_sign(base))

    def is_nonzero(self, node: Node) -> bool:
        return node != ZERO and not self.for_nonzero(node)

    def for_nonzero(self, node: Node) -> list[Node]:
        """One condition for each factor that may be 0."""
        return [nonzero(base) for base, p in Product.of(node).powers.items() if p > 0 and not self._is_nonzero(base)]

    def for_condition(self, condition: Node) -> list[Node]:
        """The plainest conditions under which it holds: Σx > 0, for Σx/n > 0."""
        if condition.op == "!=" and condition.args[0].op == "det":
            matrix = self.space.algebra.split(condition.args[0].args[0])[1]
            return [] if self.is_invertible(matrix) else [invertible(matrix)]
        if condition.op == "definite":
            return [] if self.for_positive(condition.args[0], strictly=True) == [] else [condition]
        if self.holds(condition):
            return []
        if condition.op == "!=":
            return self.for_nonzero(factored(self.space.tidy(gap(condition))))
        if condition.op in ("<", ">"):
            margin = self.space.tidy(gap(condition) if condition.op == ">" else -gap(condition))
            if (found := self._for_number(factored(margin), strictly=True)) is not None:
                return found
        return [condition]

    def is_invertible(self, matrix: Node) -> bool:
        if self.is_known(invertible(matrix)) or self.space.algebra.has(matrix, Structure.INVERTIBLE):
            return True
        if matrix.op in ("inv", "transpose"):
            return matrix.op == "inv" or self.is_invertible(matrix.args[0])
        return self.for_positive(matrix, strictly=True) == []

    def for_positive(self, node: Node, strictly: bool = False) -> Conditions:
        """What the parameters must meet for a number to be ≥ 0, or a matrix semidefinite, at every unknown."""
        if node == ZERO:
            return None if strictly else []
        scale, array = self.space.algebra.split(node)
        if array == ONE:
            found = self._for_number(node, strictly)
            return self._for_number(factored(node), strictly) if found is None else found
        for side in (1, -1) if array.op in ("add", "sum") else (1,):
            own = self._for_number(scale if side == 1 else negated(scale), strictly)
            if own is not None and (more := self._for_matrix(array, side, strictly)) is not None:
                if side == 1 and own and not all(c.op == ">" for c in own) and array.op in ("add", "sum"):
                    continue
                return list(dict.fromkeys([*own, *more]))
        return None

    def _for_number(self, node: Node, strictly: bool) -> Conditions:
        if self.holds(positive(node, strictly)):
            return []
        term = Product.of(node)
        side, found, unsure = 1 if term.coefficient > 0 else -1, list[Node](), []
        for base, power in term.powers.items():
            if power % 2 == 0:
                found += self.for_nonzero(base) if strictly and power > 0 else []
            elif sign := self._own_sign(base):
                side *= sign
            else:
                unsure.append(base)
        if any(map(self.is_moving, found)) or (side < 0 and not unsure):
            return None
        unsure.sort(key=lambda base: not self.is_moving(base))
        for base in unsure:
            if (more := self._for_factor(base, side, strictly)) is None:
                return None
            found, side = found + more, 1
        return list(dict.fromkeys(found))

    def _for_factor(self, base: Node, side: int, strictly: bool) -> Conditions:
        signed = base if side > 0 else -base
        if self._is_proved(positive(signed, strictly)) or (side > 0 and self._is_form(base, strictly)):
            return []
        if self.is_moving(base):
            return self._term_by_term(base, side, strictly)
        return None if self.fails(positive(signed)) else [positive(signed)]

    def _is_form(self, number: Node, strictly: bool) -> bool:
        """Whether it is vᵀAv with a semidefinite A, and if need be is known not to be 0."""
        is_ones = number.op == "total" and number.args[0].op == "matmul" and number.args[0].args[-1].op == "ones"
        if is_ones:
            return self.for_positive(self.space.algebra.product(*number.args[0].args[:-1]), strictly) == []
        if number.op != "matmul" or self.space.shape(number).rank or (strictly and not self.is_known(nonzero(number))):
            return False
        return self._for_matrix(number, 1, False) == []

    def _term_by_term(self, node: Node, side: int, strictly: bool) -> Conditions:
        """Only conditions that something be positive are asked of several terms, as books do of counts."""
        if node.op not in ("add", "sum"):
            return None
        parts = [part if side > 0 else negated(part) for part in terms(node.args[0] if node.op == "sum" else node)]
        each = [self.for_positive(part) for part in parts]
        found = [condition for own in each for condition in own or ()]
        if None in each or any(condition.op == "<" for condition in found):
            return None
        if strictly and not any(self.assuming(found).for_positive(part, strictly) == [] for part in parts):
            return None
        return list(dict.fromkeys(found))

    def _for_matrix(self, matrix: Node, side: int, strictly: bool) -> Conditions:
        algebra = self.space.algebra
        if strictly and self.is_known(invertible(matrix)):
            strictly = False
        if matrix.op in ("add", "sum"):
            found = self._term_by_term(matrix, side, strictly)
            is_plain = side > 0 and not self.is_moving(matrix) and algebra.is_symmetric(matrix) and matrix.op == "add"
            is_unsure = found is None or any(condition.op == "definite" for condition in found)
            return [definite(matrix)] if is_plain and is_unsure else found
        structure = Structure.DEFINITE if strictly else Structure.SEMIDEFINITE
        if matrix.op == "identity" or algebra.has(matrix, structure) or self.is_known(definite(matrix)):
            return []
        if matrix.op == "inv":
            return self.for_positive(matrix.args[0])
        if matrix.op == "diag":
            return self._for_number(matrix.args[0], strictly)
        if matrix.op == "matmul" and algebra.transposed(matrix.args[0]) == matrix.args[-1]:
            if strictly and not (algebra.shape(matrix.args[0]).rank == 2 and self.is_invertible(matrix.args[0])):
                return None
            return self.for_positive(algebra.product(*matrix.args[1:-1]), strictly) if matrix.args[2:] else []
        if is_symbol(matrix) and (body := self.space.definition(matrix)):
            return self.for_positive(body, strictly)
        return [definite(matrix)] if algebra.is_symmetric(matrix) and not self.is_moving(matrix) else None


def domain_of(formula: Node, signs: Signs, is_open: bool) -> list[Node]:
    """Where `formula` has a value.

    With `is_open`, it is where the derivative has one too, and each factor under a logarithm is positive.
    """
    found = [positive(x) for x in signs.space.unknowns if x.op == "name" and root_of(x.value)]
    for part in formula.walk():
        found += _needs(part, signs, is_open)
    signs = signs.assuming(condition for condition in found if condition.op != "!=")
    needed = (c for c in dict.fromkeys(found) if c.op != "!=" or c.find("det") or not signs.sign(c.args[0]))
    return list(needed)


def _needs(part: Node, signs: Signs, is_open: bool) -> Iterator[Node]:
    if part.op == "inv":
        yield invertible(part.args[0])
    if part.op == "div" or (part.op == "pow" and (rational(part.args[1]) or 0) < 0):
        divisor = part.args[1] if part.op == "div" else part.args[0]
        yield from (nonzero(base) for base, power in Product.of(divisor).powers.items() if power > 0)
    if not part.args or not signs.is_moving(argument := part.args[0]) or argument.op == "det":
        return
    if part.op == "tan":
        yield nonzero(cos(argument))
    is_root = part.op == "sqrt" or (part.op == "pow" and (rational(part.args[1]) or Fraction(1, 2)).denominator > 1)
    if part.op in ("log", "logb") and is_open:
        yield from _positive_factors(argument, signs)
    elif (is_root and part.args[1:] != (ZERO,)) or part.op in ("log", "logb"):
        if not signs.holds(condition := positive(argument, strictly=is_open or not is_root)):
            yield condition
    elif (op := op_of(part)) and len(part.args) == 1:
        ends = [(sign, end) for sign, end in zip("><", op.domain) if abs(end) != float("inf")]
        yield from (apply(sign, argument, Fraction(end)) for sign, end in ends)


def _positive_factors(argument: Node, signs: Signs) -> Iterator[Node]:
    term = Product.of(argument)
    side, unsure = 1 if term.coefficient > 0 else -1, []
    for base, power in term.powers.items():
        if base.op == "prod":
            yield from _positive_factors(base.args[0], signs)
        elif power % 2 == 0:
            yield from [nonzero(base)] if signs.is_moving(base) else []
        elif sign := signs.sign(base):
            side *= sign
        elif signs.is_moving(base) and base.op not in ("pow", "det"):  # the base of a power has its own condition
            unsure.append(base)
    yield from (positive(base if side > 0 or place else -base) for place, base in enumerate(unsure))
