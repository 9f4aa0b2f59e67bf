"""The expectation of a polynomial of degree 2 in random vectors, by linearity, the trace, and the first two moments."""

from collections.abc import Callable
from typing import NamedTuple

from derive.calculus.cost import ink
from derive.calculus.polynomial import expanded
from derive.calculus.product import Product
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Work
from derive.core.errors import DeriveError
from derive.core.tree import ONE, ZERO, Node, add, apply, chain_of, rational, symbol, terms
from derive.tasks.arrays import put_in
from derive.tasks.finish import with_common_factor
from derive.tasks.parts import constant_and_rest, linear, scaled
from derive.tensor.algebra import identity
from derive.vector.problem import Problem
from derive.verify.definitions import expected
from derive.write.blocks import Phrase

MAX_ROUNDS = 6
_U, _V = symbol("u"), symbol("v")
_OUTER = Phrase("{}", apply("==", expected(_U * _V.T), apply("covariance", _U, _V) + expected(_U) * expected(_V).T))

Change = Callable[[Node], Node | None]


class Law(NamedTuple):
    mean: Node
    covariance: Node


class Averager:
    def __init__(self, problem: Problem, laws: dict[Node, Law]) -> None:
        self.problem, self.algebra, self.shape, self.laws = problem, problem.algebra, problem.shape, laws

    def work_out(self, work: Work, line: Node) -> None:
        """`line` is the last of `work`, in the algebra of arrays."""
        changes: list[tuple[Change, Phrase]] = [
            (self._by_linearity, Phrase("linearity")),
            (self._by_the_mean, Phrase("put in the mean")),
            (self._as_a_trace, Phrase("a number is its own trace, and the trace is cyclic")),
            (self._by_two_moments, _OUTER),
            (self._one_at_a_time, Phrase("average over one vector at a time")),
        ]
        for _ in range(MAX_ROUNDS):
            for change, reason in changes:
                innermost = [mean for mean in line.find("expected") if not mean.args[0].find("expected")]
                if new := {mean: value for mean in innermost if (value := change(mean.args[0])) is not None}:
                    work.then(line := self._tidy(put_in(self.problem, line, new)), reason)
        if line.find("expected"):
            raise DeriveError("in vectors, only the expectation of a polynomial of degree 2 is worked out")
        work.attempt([Move(self._tidy(self._traces_opened(work.line)), Phrase("the trace is linear and cyclic"))])
        opened = self._tidy(expanded(work.line))
        work.attempt([Move(min(with_common_factor(opened), opened, work.line, key=ink), Phrase("simplify"))])

    def _tidy(self, node: Node) -> Node:
        return self.algebra.shaped(self.algebra(tidy(self.algebra(node))), self.shape(node))

    def _is_random(self, node: Node) -> bool:
        return any(map(node.has, self.laws))

    def _by_linearity(self, body: Node) -> Node | None:
        def of(part: Node) -> Node:
            if part.op == "trace":
                return apply("trace", expected(part.args[0]))
            return expected(part) if part != ONE else ONE

        apart = linear(body, self._is_random, of)
        return None if apart == expected(body) or self._slopes(body) is not None else apart

    def _by_the_mean(self, body: Node) -> Node | None:
        return None if self._slopes(body) is None else self._at_the_mean(body)

    def _at_the_mean(self, node: Node) -> Node:
        return put_in(self.problem, node, {x: law.mean for x, law in self.laws.items()})

    def _as_a_trace(self, body: Node) -> Node | None:
        """uᵀA v is tr(A v uᵀ)."""
        if body.op == "pow" and body.args[0].op == "norm" and rational(body.args[1]) == 2:
            body = body.args[0].args[0].T @ body.args[0].args[0]
        chain = chain_of(body)
        places = [place for place, factor in enumerate(chain) if self._is_random(factor)]
        if self.shape(body).rank or places != [0, len(chain) - 1]:
            return None
        return apply("trace", self.algebra.product(*chain[1:-1], expected(chain[-1] @ chain[0])))

    def _by_two_moments(self, body: Node) -> Node | None:
        if (pair := self._two_factors(body)) is None:
            return None
        (u, v), product, turned = pair, self.algebra.product, self.algebra.transposed
        mine, theirs = self._slopes(u), self._slopes(v)
        if mine is None or theirs is None:
            return None
        shared = (
            product(mine[x], law.covariance, turned(theirs[x]))
            for x, law in self.laws.items()
            if x in mine and x in theirs
        )
        return add(*shared, product(self._at_the_mean(u), turned(self._at_the_mean(v))))

    def _one_at_a_time(self, body: Node) -> Node | None:
        """They are independent, so the others may be held still."""
        present = [x for x in self.laws if body.has(x)]
        for x in present if present[1:] and self._slopes(body) is None else ():
            alone = Averager(self.problem, {x: self.laws[x]})
            if (value := alone._by_the_mean(body) or alone._by_two_moments(body)) is not None:
                return value if value == ZERO else expected(self._tidy(value))
        return None

    def _two_factors(self, body: Node) -> tuple[Node, Node] | None:
        """The u and v of u vᵀ, each a column or a number."""
        if body.op == "matmul":
            cut = next((k for k in range(1, len(body.args)) if not self.shape(body.args[k]).rows), None)
            if cut is None:
                return None
            return self.algebra.product(*body.args[:cut]), self.algebra.transposed(
                self.algebra.product(*body.args[cut:])
            )
        powers = Product.of(body).powers
        found = [base for base, power in powers.items() if power in (1, 2) for _ in range(int(power))]
        found.sort(key=lambda factor: -self.shape(factor).rank)
        is_pair = len(found) == sum(map(abs, powers.values())) == 2 and not self.shape(found[1]).rank
        return (found[0], found[1]) if is_pair and not self.shape(found[0]).columns else None

    def _slopes(self, u: Node) -> dict[Node, Node] | None:
        """The J of J x + c for each random x, if `u` is a column or a number of that form."""
        if not self._is_random(u):
            return {}
        if u in self.laws:
            return {u: identity(self.shape(u).rows)}
        if u.op == "transpose" or self.shape(u).columns:
            return (
                None
                if self.shape(u).rows
                else self._slopes(self.algebra.transposed(u) if u.op != "transpose" else u.args[0])
            )
        if u.op == "add":
            parts = [self._slopes(term) for term in u.args]
            known = [part for part in parts if part is not None]
            total = {x: add(*(part[x] for part in known if x in part)) for each in known for x in each}
            return total if len(known) == len(parts) else None
        constant, rest = constant_and_rest(u, self._is_random)
        if constant != ONE and not self.shape(constant).rank:
            inner = self._slopes(rest)
            return inner and {x: scaled(constant, slope) for x, slope in inner.items()}
        if u.op != "matmul":
            return None
        is_turned = not self.shape(u).rank and self._is_random(u.args[0])
        *others, last = [self.algebra.transposed(factor) for factor in reversed(u.args)] if is_turned else u.args
        inner = None if any(map(self._is_random, others)) else self._slopes(last)
        return inner and {x: self.algebra.product(*others, slope) for x, slope in inner.items()}

    def _traces_opened(self, node: Node) -> Node:
        """tr(A(B + C)) as tr(AB) + tr(AC)"""
        if node.op != "trace":
            return node.map(self._traces_opened)
        *others, last = chain_of(node.args[0])
        return add(*(apply("trace", self.algebra.product(*others, term)) for term in terms(last)))
