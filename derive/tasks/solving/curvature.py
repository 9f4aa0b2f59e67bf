"""Whether a stationary point is the optimum that was asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum

from derive.calculus.polynomial import factored
from derive.calculus.tidy import negated, tidy
from derive.calculus.work import Move
from derive.core.errors import DeriveError
from derive.core.kinds import Structure
from derive.core.tree import (
    ONE,
    ZERO,
    Node,
    add,
    apply,
    chain_of,
    conjuncts,
    derivative,
    entries,
    indices_of,
    mul,
    tensor_of,
    terms,
)
from derive.records import Derivation, Step
from derive.tasks.solving.elimination import Candidate
from derive.tasks.solving.linear import Terms
from derive.tasks.solving.signs import Conditions, Signs
from derive.vector.push import NoRule, direction
from derive.verify.relations import gap
from derive.write.blocks import Phrase, listed

Matrix = list[list[Node]]


class Shown(IntEnum):
    WRONG = 0  # it is no optimum of this kind
    NOTHING = 1
    LOCAL = 2
    IN_TURN = 3  # a global optimum in each unknown, for any values of the later ones
    ALONE = 4  # a local optimum that is the only stationary point on an interval
    CURVED = 5  # the function is convex or concave


@dataclass(frozen=True)
class Optimality:
    shown: Shown = Shown.NOTHING
    conditions: tuple[Node, ...] = ()
    lemmas: tuple[Derivation, ...] = ()
    variable: Node | None = None  # what the function is convex or concave in, if not the unknown

    def __and__(self, other: Optimality) -> Optimality:
        conditions = tuple(dict.fromkeys((*self.conditions, *other.conditions)))
        return Optimality(min(self.shown, other.shown), conditions, (*self.lemmas, *other.lemmas))


class Curvature:
    """`gradients` are those of the objective or the Lagrangian, by each unknown."""

    def __init__(self, signs: Signs, gradients: Mapping[Node, Node], constraints: Sequence[Node], sense: int) -> None:
        self.signs, self.space, self.sense = signs, signs.space, sense
        self.gradients, self.constraints = gradients, constraints
        self._slopes: dict[tuple[Node, Node], Step] = {}

    def at(self, point: Candidate, is_alone: bool) -> Optimality:
        """`is_alone` says that there is no other stationary point."""
        with suppress(NoRule, DeriveError):  # a second derivative that cannot be had shows nothing
            if len(self.gradients) == 1:
                return self._in_one(next(iter(self.gradients)), point, {}, is_alone)
            found = self._in_turn(point, is_alone)
            if found.shown in (Shown.NOTHING, Shown.LOCAL) and not any(map(self._has_entries, self.gradients)):
                return self._by_hessian(point)
            return found if found.shown is not Shown.LOCAL else Optimality()
        return Optimality()

    def _has_entries(self, x: Node) -> bool:
        return bool(self.space.shape(x).rank or indices_of(x))

    def _slope(self, line: Node, x: Node) -> Step:
        if (line, x) not in self._slopes:
            self._slopes[line, x] = self.space.slope(line, x)
        return self._slopes[line, x]

    def _in_turn(self, point: Candidate, is_alone: bool) -> Optimality:
        """Each unknown is the best for any values of the later ones, and is put in before the next is tried."""
        if self.constraints or set(point.raw) != set(self.gradients):
            return Optimality()
        found, earlier = Optimality(Shown.IN_TURN), dict[Node, Node]()
        for x, value in point.raw.items():
            found &= self._in_one(x, replace(point, values={x: value}), earlier, is_alone)
            earlier[x] = value
        return found

    def _in_one(self, x: Node, point: Candidate, earlier: Mapping[Node, Node], is_alone: bool) -> Optimality:
        space, line = self.space, self.gradients[x]
        if any(tensor_of(name) == tensor_of(x) and name != x for name in entries(line)):
            return Optimality()  # its entries are coupled
        varying = {name: value for name, value in earlier.items() if self.signs.is_moving(value)}
        signs = Signs(space, point.known, [name for name in space.unknowns if name not in earlier or name in varying])
        by = direction(x) if space.shape(x).rank == 2 else x
        if varying or by != x:
            line = space.tidy(space.put(self._opened(line, (x, *varying)), varying))
        lemma = self._second(line, x, by, list(varying))
        second = space.tidy(space.put(lemma.steps[-1].node, self._multipliers(point)))
        everywhere = self._judged(second, signs, strictly=False)
        if everywhere.shown is Shown.WRONG and not self.constraints:
            return everywhere
        if everywhere.shown is Shown.LOCAL and self._is_convex():
            curved = Optimality(Shown.CURVED, everywhere.conditions, (lemma,))
            if not curved.conditions or by != x:
                return curved
            there = self._at_the_point(x, point, lemma, signs, is_alone)
            return there if there.shown is Shown.ALONE and not there.conditions else curved
        if by != x:
            return self._in_the_inverse(line, x, signs) if not varying else Optimality()
        there = self._at_the_point(x, point, lemma, signs, is_alone)
        is_off_the_constraint = self.constraints and there.shown is Shown.WRONG and everywhere.shown is not Shown.WRONG
        return Optimality() if is_off_the_constraint else there

    def _at_the_point(self, x: Node, point: Candidate, lemma: Derivation, signs: Signs, is_alone: bool) -> Optimality:
        """The unknown leaves the sums of the second derivative before its value is put in."""
        space, step = self.space, lemma.steps[-1]
        if x not in point.values or point.conditions:
            return Optimality()
        values = {**self._multipliers(point), x: point.values[x]}
        there = space.tidy(space.put(self._opened(step.node, (x,)), values))
        there = there if space.shape(there).rank else factored(there)
        found = self._judged(there, signs, strictly=True)
        if found.shown is Shown.NOTHING or not (verdict := space.prover().check(space.put(step.node, values), there)):
            return Optimality()
        if found.shown is Shown.WRONG:
            return found
        if there != step.node:
            last = replace(step, node=there, reason=Phrase("at this {}", x), verdict=verdict, rules=())
            lemma = replace(lemma, steps=(step, last))
        is_alone &= not self.constraints and not space.shape(x).rank and self._is_convex()
        return Optimality(Shown.ALONE if is_alone else Shown.LOCAL, found.conditions, (lemma,))

    def _multipliers(self, point: Candidate) -> dict[Node, Node]:
        return {name: value for name, value in point.values.items() if name not in self.gradients}

    def _second(self, line: Node, x: Node, by: Node, put_in: list[Node]) -> Derivation:
        """Where other unknowns have been put in, it is the derivative of a function with a name of its own."""
        step = replace(self._slope(line, by), reason=Phrase("differentiate again"), minor=False)
        function, lead_in = self.space.subject, None
        if put_in:
            function = Node("name", value=replace(function.value, accent="tilde", parameters=(), spelling=""))
            lead_in = Phrase("With the best {} put in, {} becomes {}:", listed(put_in), self.space.subject, function)
        left = derivative(derivative(function, x), by)
        return Derivation(step.formula, left, (step,), lead_in=lead_in)

    def _in_the_inverse(self, gradient: Node, x: Node, signs: Signs) -> Optimality:
        """The gradient by X⁻¹ is -X G X. If that is cX and a constant, its differential is -c X d(X⁻¹) X."""
        space, linear = self.space, Terms(self.space, (x,))
        if self.constraints or not space.algebra.has(x, Structure.DEFINITE) or not self._is_convex():
            return Optimality()
        by_inverse = space.tidy(add(*(-space.algebra.product(x, term, x) for term in terms(gradient))))
        scale = linear.coefficient(list(filter(linear.is_moving, terms(by_inverse))), x)
        work = space.work(-Node("matmul", (x, derivative(space.subject, x), x)))
        if not scale or space.shape(scale).rank or not work.attempt([Move(by_inverse, Phrase("from above"))]):
            return Optimality()
        found, inverse = self._judged(negated(scale), signs, strictly=False), apply("inv", x)
        if found.shown is not Shown.LOCAL:
            return found
        lemma = work.finish(lead_in=Phrase("The gradient by {} is linear in {}:", inverse, x))
        return Optimality(Shown.CURVED, found.conditions, (lemma,), inverse)

    def _opened(self, line: Node, unknowns: tuple[Node, ...]) -> Node:
        return self.space.tidy(add(*Terms(self.space, unknowns)(line)))

    def _judged(self, second: Node, signs: Signs, strictly: bool) -> Optimality:
        """LOCAL stands for the right sign. The wrong one counts if it needs no more than positive parameters."""
        right, wrong = (negated(second), second) if self.sense > 0 else (second, negated(second))
        if (needs := self._for_positive(right, signs, strictly)) is not None:
            return Optimality(Shown.LOCAL, tuple(needs))
        needs = self._for_positive(wrong, signs, strictly)
        return (
            Optimality() if needs is None or any(c.op != ">" for c in needs) else Optimality(Shown.WRONG, tuple(needs))
        )

    def _for_positive(self, second: Node, signs: Signs, strictly: bool) -> Conditions:
        """The differential of a gradient is positive if it is a sum of terms A dW B with definite A and B."""
        if not second.find("direction"):
            found = signs.for_positive(second, strictly)
            if found is None and self.space.shape(second).rank:
                return signs.for_positive(self._opened(second, tuple(self.space.inputs)), strictly)
            return found
        found, algebra = [], self.space.algebra
        change = next(part for part in second.find("diff"))
        for term in terms(self._opened(second, (change,))):
            scale, array = algebra.split(term)
            if (chain := list(chain_of(array))).count(change) != 1:
                return None
            place = chain.index(change)
            for part in scale, *(algebra.product(*side) for side in (chain[:place], chain[place + 1 :]) if side):
                if (needs := signs.for_positive(part, strictly)) is None:
                    return None
                found += needs
        return None if any(condition.op == "<" for condition in found) else found

    def _is_convex(self) -> bool:
        """Whether the unknowns range over a convex set: every condition on them is a linear inequality."""
        linear = Terms(self.space, tuple(self.gradients))
        conditions = [*self.signs.known, *self.space.scope.conditions]
        for condition in (part for whole in conditions for part in conjuncts(whole)):
            if not linear.is_moving(condition) or (condition.op == "!=" and self.signs.sign(gap(condition))):
                continue
            if condition.find("det") and self.signs.for_positive(condition.find("det")[0].args[0], True) == []:
                continue
            if condition.op not in ("<", "<=", ">", ">="):
                return False
            parts = filter(linear.is_moving, linear(gap(condition)))
            if not all(any(linear.coefficient([part], x) for x in self.gradients) for part in parts):
                return False
        return True

    # Several numbers at once

    def _by_hessian(self, point: Candidate) -> Optimality:
        """On the plane that the constraints leave, if it is not definite on the whole space."""
        space, unknowns = self.space, list(self.gradients)
        steps = [[self._slope(self.gradients[x], y) for y in unknowns] for x in unknowns]
        hessian = [[space.tidy(space.put(step.node, self._multipliers(point))) for step in row] for row in steps]
        normals = [[self._slope(gap(constraint), x).node for x in unknowns] for constraint in self.constraints]
        shown = Node("matrix", tuple(Node("tuple", tuple(step.node for step in row)) for row in steps))
        weakest = max((step for row in steps for step in row), key=lambda step: step.verdict)
        step = replace(weakest, node=shown, reason=Phrase("second derivatives"), minor=False, rules=(), meaning=None)
        lemmas = (Derivation(step.formula, Node("nabla", (space.subject, Node("tuple", (*unknowns,))), 2), (step,)),)
        signs = self.signs.assuming(point.known)
        are_flat = not any(self.signs.is_moving(part) for row in normals for part in row)
        for planes in ([], normals) if normals and are_flat else ([],):
            found = self._by_pivots(_restricted(hessian, planes, signs), signs, strictly=False)
            if found.shown is Shown.LOCAL and self._is_convex():
                return Optimality(Shown.CURVED, found.conditions, lemmas)
        if point.conditions:
            return Optimality()
        hessian, normals = ([[tidy(space.put(e, point.values)) for e in row] for row in m] for m in (hessian, normals))
        return replace(self._by_pivots(_restricted(hessian, normals, signs), signs, strictly=True), lemmas=lemmas)

    def _by_pivots(self, matrix: Matrix | None, signs: Signs, strictly: bool) -> Optimality:
        """A symmetric matrix is definite if the pivots of Gaussian elimination have one sign."""
        if matrix is None:
            return Optimality()
        if not matrix:
            return Optimality(Shown.LOCAL)
        (pivot, *row), *rest = matrix
        is_apart = all(part == ZERO for part in row)
        if pivot == ZERO and not is_apart:
            return Optimality(Shown.WRONG if any(map(signs.is_nonzero, row)) else Shown.NOTHING)
        found = self._judged(pivot, signs, strictly or not is_apart)
        if found.shown is not Shown.LOCAL:
            return found
        shares = [ZERO if is_apart else own[0] / pivot for own in rest]
        smaller = [[factored(tidy(a - share * b)) for a, b in zip(own[1:], row)] for own, share in zip(rest, shares)]
        return found & self._by_pivots(smaller, signs.assuming(found.conditions), strictly)


def _restricted(hessian: Matrix, normals: Matrix, signs: Signs) -> Matrix | None:
    """The quadratic form on the vectors that are orthogonal to the `normals`."""
    size = len(hessian)
    basis = [[ONE if i == j else ZERO for j in range(size)] for i in range(size)]
    for normal in normals:
        along = [_dot(normal, vector) for vector in basis]
        if (place := next((k for k, part in enumerate(along) if signs.is_nonzero(part)), None)) is None:
            return None
        pivot, dropped = along.pop(place), basis.pop(place)
        basis = [[tidy(a - own / pivot * b) for a, b in zip(vector, dropped)] for vector, own in zip(basis, along)]
    return [[_dot(u, [_dot(row, v) for row in hessian]) for v in basis] for u in basis]


def _dot(u: Sequence[Node], v: Sequence[Node]) -> Node:
    return factored(tidy(add(*map(mul, u, v))))
