"""Gradients, Jacobians and Hessians in the notation of the question.

By a vector or a scalar, the rules are used as they stand. By a matrix, the gradient is read off the differential.
Through named layers it goes backward from the loss, one line for each.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from derive.calculus.algebra import MULTIPLY_OUT
from derive.calculus.prepare import work_out
from derive.calculus.work import Move, Work
from derive.core.kinds import Structure
from derive.core.tree import (
    ONE,
    Node,
    add,
    apply,
    derivative,
    entry,
    indices_of,
    is_symbol,
    tensor_of,
)
from derive.records import Derivation
from derive.rules.calculus import CHAIN_RULE
from derive.rules.matrices import KRONECKER
from derive.tensor.checker import Checker
from derive.tensor.deltas import collapsed
from derive.tensor.system import System
from derive.tensor.variable import free_entry
from derive.vector.adjoint import gradient_in
from derive.vector.problem import ArrayChecker, Problem
from derive.vector.push import ArrayPusher, ArrayScope, NoRule, direction
from derive.vector.shorten import Shortener, length
from derive.write.blocks import Phrase, listed

LONGEST = 40  # a final gradient that would be longer keeps citing the earlier ones
MAX_CITED = 5  # gradients, each cited by the one before, that are written out at once


class Gradients:
    """Of one problem, in the algebra of arrays. `lemmas` has those that were worked out on the way, in order."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.algebra, self.shape = problem, problem.algebra, problem.shape
        self.checker = ArrayChecker(problem)
        Checker(System(problem.components)).check_domain()
        self.system, self.subject = self.checker.arrays, problem.subject
        self.shorten = Shortener(self.algebra, self.checker)
        self.lemmas: list[Derivation] = []
        self.results: dict[Node, tuple[Node, Node]] = {}  # tensor: an entry of it, and the gradient by that
        self.namings: list[Node] = []  # equations for the names that `shown` brings in
        self.notes: dict[Phrase, None] = {}

    def by(self, x: Node) -> Derivation:
        carriers = self._carriers(x)
        if self.shape(self.subject).rank or indices_of(self.subject) or self._is_forward(x, carriers):
            return self._directly(derivative(self.subject, x), self.system.body(self.subject, indices_of(x)), carriers)
        for tensor in reversed(carriers):
            if tensor not in self.results:
                self.lemmas.append(lemma := self._backward(free_entry(self.system, self.system.written[tensor])))
                self.results[tensor] = lemma.left.args[1], lemma.steps[-1].node
        return self._backward(x, longest=LONGEST)

    def _is_forward(self, x: Node, carriers: list[Node]) -> bool:
        """Whether the gradients by the names between would be more than they save: arrays, or of no name."""
        ranks = {self.shape(self.system.written[tensor]).rank for tensor in carriers}
        is_unnamed = tensor_of(self.subject) in self.problem.unnamed
        return not carriers or (any(ranks) and not self.shape(x).rank) or (is_unnamed and ranks == {0})

    def given(self, output: Node, upstream: Node) -> None:
        """Take the gradient by this tensor as known."""
        whole = self.system.definitions[output][0]
        self.results[output] = whole, entry(upstream, indices_of(whole))

    def again(self, earlier: Derivation, x: Node) -> Derivation:
        """The derivative of a result."""
        if indices_of(x) or indices_of(earlier.left.args[1]):
            raise NoRule
        self.lemmas.append(earlier)
        result = self.algebra(self.written_out(earlier.steps[-1].node, math.inf))
        self.checker.quoted[earlier.left] = result
        carriers = [*self._carriers(x), *self.system.abbreviations]
        return self._directly(
            derivative(earlier.left, x),
            result,
            carriers,
            Phrase("the gradient, above" if self.shape(x).rank else "the derivative above"),
        )

    def of(self, line: Node, x: Node) -> Derivation:
        """The derivative of any line that cites no name which changes. `x` may be a direction."""
        return self._pushed(self._work(derivative(line, x)), line, Phrase("as given")).finish()

    def shown(self, found: Derivation) -> Derivation:
        """With any names of its own for gradients."""
        return found

    def _carriers(self, x: Node) -> list[Node]:
        """The defined tensors between `x` and the subject."""
        between = set(self.system.needed(tensor_of(self.subject))) - {tensor_of(self.subject), tensor_of(x)}
        return [t for t in self.system.definitions if t in between and tensor_of(x) in self.system.sources(t)]

    def _work(self, left: Node, carriers: Sequence[Node] = ()) -> Work:
        scope = ArrayScope(kinds=self.problem.kinds, carriers=frozenset(carriers))
        return Work(replace(self.system.formula, scope=scope), left, prover=self.checker)

    def _pusher(self, work: Work, x: Node) -> ArrayPusher:
        return ArrayPusher(work.scope, x, self.algebra, self.system, self.notes)

    # One formula

    def _directly(self, left: Node, body: Node, carriers: Sequence[Node] = (), why: Phrase | None = None) -> Derivation:
        x, carriers = left.args[1], [*carriers, tensor_of(self.subject)]
        if self.shape(body).rank + self.shape(x).rank > 2 or (self.shape(body).columns and self.shape(x).rank):
            raise NoRule
        is_unnamed = tensor_of(self.subject) in self.problem.unnamed
        why = why or (Phrase("rename the index") if is_unnamed else Phrase("definition of {}", tensor_of(self.subject)))
        if self.shape(x).rank < 2:
            try:
                return self._pushed(self._work(left, carriers), body, why).finish()
            except NoRule:
                if self.shape(body).rank or not self.shape(x).rank:
                    raise
        differential = self._pushed(self._work(derivative(left.args[0], direction(x)), carriers), body, why)
        return self._read_off(differential, self._work(left, carriers)).finish()

    def _pushed(self, work: Work, body: Node, why: Phrase) -> Work:
        x = work.left.args[1]
        work.then(derivative(body, x), why, minor=True)
        while work.apply(KRONECKER, minor=True):
            work.simplify(self.algebra)
        if not (whole := self.shorten.multiplied(work.line)).find("matrix"):
            work.then(whole, MULTIPLY_OUT, minor=True)
        work_out(work, pusher=self._pusher(work, x))
        if x.op != "direction":
            self.shorten(work)
        return work

    def _read_off(self, differential: Work, work: Work) -> Work:
        """dL = tr(Gᵀ dW) shows that G is the gradient."""
        x = work.left.args[1]
        change = derivative(x, direction(x))
        gradient = self.shorten.collected(collapsed(gradient_in(differential.line, change, self.algebra)))
        if self.shape(gradient).rank:
            scale, array = self.algebra.split(gradient)
            product = change if array.op == "identity" else self.algebra.transposed(array) @ change
            collected = apply("trace", product) if self.shape(x).rank == 2 else product
            reason = Phrase("the trace is cyclic" if self.shape(x).rank == 2 else "a scalar is its own transpose")
            if differential.line.find("trace") != [collected]:  # or else only a scalar would move
                differential.then(self.algebra.shaped(_times(scale, collected), self.shape(ONE)), reason)
        self.lemmas.append(differential.finish())
        work.then(*self._projected(gradient, x, Phrase("read off the differential")))
        self.shorten(work)
        return work

    def _projected(self, gradient: Node, x: Node, reason: Phrase) -> tuple[Node, Phrase]:
        """A matrix with structure can change only in ways that keep it."""
        if self.algebra.has(x, Structure.DIAGONAL):
            return self.algebra(apply("diag", apply("diagonal", gradient))), reason
        if self.algebra.has(x, Structure.SYMMETRIC):
            turned = self.algebra.transposed(gradient)
            if turned != gradient and not self.checker.equal(gradient, turned):
                return self.algebra(ONE / 2 * (gradient + turned)), Phrase("{}, and take the symmetric part", reason)
        return gradient, reason

    # Through named layers

    def _backward(self, x: Node, longest: float = 0) -> Derivation:
        """The gradients that it cites are written out where much cancels, or the result is within `longest`."""
        left, subject = derivative(self.subject, x), tensor_of(self.subject)
        needed = self.system.needed(subject)
        users = [user for user in self.system.users[tensor_of(x)] if user in needed]
        if users == [subject]:
            return self._directly(left, self.system.body(self.subject, indices_of(x)))
        work, layers = self._work(left), [user for user in reversed(users) if user != subject]
        line = self.algebra(add(*(self._link(user, x) for user in reversed(users))))
        line, reason = self._projected(line, x, Phrase("chain rule through {}", listed(layers)))
        if not work.attempt([Move(line, reason, rules=(CHAIN_RULE,))]):
            raise NoRule
        self.shorten(work)
        trial = self._work(left)
        trial.steps = list(work.steps)
        written = self.algebra(self.written_out(work.line))
        if length(written) <= 3 * LONGEST and trial.attempt([Move(written, Phrase("from above"))]):
            self.shorten(trial)
            if length(trial.line) <= max(length(work.line) - 2, longest):
                return trial.finish()
        return work.finish()

    def _link(self, user: Node, x: Node) -> Node:
        """What reaches `x` through one definition: the gradient of ⟨∇L, body⟩, with ∇L held still."""
        name, body = self.system.definitions[user]
        if name != self.subject:
            name = free_entry(self.system, name, indices_of(x))
            cited = derivative(self.subject, name)
            body = (known if is_symbol(known := self.written_out(cited, 1)) else cited) * self.system.body(
                name, indices_of(x)
            )
            body = apply("total", body) if self.shape(body).rank else body
            for k in reversed(indices_of(name)):
                body = self._over(body, k)
        along = direction(x) if self.shape(x).rank else x
        slope = self._pusher(self._work(x), along).worked_out(body)
        return collapsed(gradient_in(slope, derivative(x, along), self.algebra) if along != x else self.algebra(slope))

    def _over(self, body: Node, k: Node) -> Node:
        """The sum over `k`, with the bounds that the author gave to such a sum."""
        sums = (total for part in self.problem.definitions.values() for total in part.find("sum"))
        bounds = next((total.args[2:] for total in sums if total.args[1].value.size == k.value.size), ())
        return apply("sum", body, k, *bounds)

    def written_out(self, line: Node, depth: float = MAX_CITED) -> Node:
        """With the results for the gradients that it cites."""
        if line.op != "diff":
            return line.map(lambda arg: self.written_out(arg, depth))
        own, result = self.results[tensor_of(line.args[1])]
        moved = self.system.moved(result, dict(zip(indices_of(own), indices_of(line.args[1]))))
        whole = self.written_out(moved, depth - 1) if depth > 1 else moved
        return self.algebra.shaped(whole, self.shape(line))


def _times(scale: Node, node: Node) -> Node:
    if scale.op == "neg":
        return -_times(scale.args[0], node)
    return node if scale == ONE else scale * node
