"""Several equations in several unknowns: each is solved for one, which is then put into the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from derive.calculus.cost import cost
from derive.calculus.sums import each_sum, with_body, without_constants
from derive.calculus.tidy import tidy
from derive.calculus.work import Work, substituted
from derive.core.effort import allowance
from derive.core.functions import exp, log
from derive.core.tree import IFF, IMPLIED, ZERO, Node, add, disjuncts, free_indices, is_index, mul, tensor_of
from derive.records import Derivation, Step
from derive.rules.equations import REARRANGE
from derive.tasks.solving.isolation import by_sympy, cancel, is_solved, isolate, leave_as_condition
from derive.tasks.solving.linear import Terms
from derive.tasks.solving.moves import Equation, NoSolution, equation
from derive.tasks.solving.signs import Signs
from derive.tasks.solving.spaces import Space
from derive.tensor.folding import instance
from derive.verify.prover import Verdict
from derive.verify.relations import gap
from derive.write.blocks import Phrase, listed

EFFORT = 170_000


class Pending(NamedTuple):
    """An equation, where it comes from, and the unknown that it is first tried for."""

    line: Node
    reason: Phrase
    own: Node | None = None


@dataclass(frozen=True)
class Candidate:
    """A solution, as far as it has been found. `conditions` are the equations that have no closed form."""

    values: dict[Node, Node] = field(default_factory=dict)  # in the order that they were found
    raw: dict[Node, Node] = field(default_factory=dict)  # each as its own equation gave it, in the later unknowns
    chains: tuple[Derivation, ...] = ()
    provisos: tuple[Node, ...] = ()
    known: tuple[Node, ...] = ()
    conditions: tuple[Node, ...] = ()

    def after(self, e: Equation) -> Candidate:
        provisos = tuple(dict.fromkeys((*self.provisos, *e.provisos)))
        return replace(self, chains=(*self.chains, e.work.finish()), provisos=provisos, known=tuple(e.signs.known))


class Elimination:
    """`is_complete` stays true while no step may have lost a solution. `dead_ends` are equations that never hold."""

    def __init__(self, signs: Signs, multipliers: Sequence[Node]) -> None:
        self.signs, self.space, self.multipliers = signs, signs.space, multipliers
        self.is_complete = True
        self.dead_ends: list[Node] = []

    def points(self, pending: Sequence[Pending]) -> list[Candidate]:
        """Where the search is too long, the equations stay as they are."""
        start = Candidate(known=tuple(self.signs.known))
        with allowance(EFFORT):
            return list(self._points(pending, start))
        self.is_complete, self.dead_ends = False, []
        chains = (_work(self.space, each.line, each.reason, start.known).finish() for each in pending)
        return [replace(start, chains=tuple(chains), conditions=tuple(each.line for each in pending))]

    def _points(self, pending: Sequence[Pending], point: Candidate) -> Iterator[Candidate]:
        try:
            if not (found := self._next(pending, point)):
                yield self._finished(pending, point)
                return
        except NoSolution as never:
            self.dead_ends.append(never.args[0])
            return
        solved, e = found
        others = [other for other in pending if other is not solved]
        self.is_complete &= not any(map(self.signs.is_moving, e.provisos))
        self.is_complete &= all(step.relation != IMPLIED for step in e.work.steps)
        _by_assumed_sums(e)
        if e.line.op != "or" and others:
            _split_exponential(e, self.multipliers)
        point = point.after(e)
        for option in disjuncts(e.line):
            if is_solved(option, e):
                value = {e.x: option.args[1]}
                raw = {**point.raw, **value} if e.x == solved.own else point.raw
                yield from self._points(others, replace(point, values={**point.values, **value}, raw=raw))
            else:
                yield from self._points([Pending(option, Phrase("one case"), solved.own), *others], point)

    def _next(self, pending: Sequence[Pending], point: Candidate) -> tuple[Pending, Equation] | None:
        """A step that assumes nothing of the other unknowns is preferred, and SymPy is asked last."""
        risky = None
        for solver in isolate, by_sympy:
            for each in pending:
                for x in self._targets(each, point):
                    e = self._begun(each, x, point)
                    if e.is_moving(e.line) and solver(e):
                        if not any(map(self.signs.is_moving, e.provisos)):
                            return each, e
                        risky = risky or (each, e)
            if risky:
                return risky
        return None

    def _targets(self, pending: Pending, point: Candidate) -> list[Node]:
        """A multiplier that stands only in one exponential need not be found: that exponential is."""
        line, found = self._put_in(pending.line, point), []
        for x in sorted(self.space.unknowns, key=lambda x: x != pending.own):
            if not line.has(tensor_of(x)) or any(solved.has(tensor_of(x)) for solved in point.values):
                continue
            if x in self.multipliers and pending.own not in (None, x) and line.has(tensor_of(pending.own)):
                continue
            around = [part for part in line.find("exp") if part.has(x) and not any(map(is_index, free_indices(part)))]
            is_kernel = x in self.multipliers and around and not line.replace({around[0]: add()}).has(x)
            found.append(around[0] if is_kernel else x)
        return found

    def _to_put_in(self, point: Candidate) -> dict[Node, Node]:
        """A value with sums that holds no other unknown keeps its name, as the mean does in a variance."""
        return {x: v for x, v in point.values.items() if self.signs.is_moving(v) or not v.find("sum", "matmul")}

    def _put_in(self, line: Node, point: Candidate) -> Node:
        return self.space.put(line, self._to_put_in(point))

    def _begun(self, pending: Pending, x: Node, point: Candidate) -> Equation:
        e = Equation(_work(self.space, pending.line, pending.reason, point.known), x, Signs(self.space, point.known))
        values = self._to_put_in(point)
        if any(
            value.find("sum") and e.line.has(tensor_of(name)) for name, value in values.items()
        ):  # a sum is not put into a sum
            cancel(e, only_numbers=True)
            terms = Terms(self.space, tuple(self.space.unknowns))
            e.rewrite(e.line.map(lambda side: self.space.tidy(add(*terms(side)))), Phrase("split the sum"))
        is_nested = any(value.has(tensor_of(name)) for value in values.values() for name in values)
        for group in ({name: value} for name, value in values.items()) if is_nested else [values]:
            _substitute(e, group)
        return e

    def _finished(self, pending: Sequence[Pending], point: Candidate) -> Candidate:
        """The equations that are left hold by themselves, or never, or are conditions."""
        last = self._put_back(point)
        for each in pending:
            e = self._begun(each, each.own or self.space.unknowns[0], point)
            rest = e.neat(add(*e.terms(gap(e.line))))
            if rest == ZERO:
                e.rewrite(equation(ZERO, ZERO), Phrase("simplify"))
                last = last.after(e)
            elif not self.signs.is_moving(rest) and e.signs.is_nonzero(rest):
                raise NoSolution(e.line)
            else:
                leave_as_condition(e)
                is_as_given = len(e.work.steps) == 1 and last.conditions and self.multipliers
                last = replace(last if is_as_given else last.after(e), conditions=(*last.conditions, e.line))
        return last

    def _put_back(self, point: Candidate) -> Candidate:
        """From the last unknown to the first. A multiplier always gives way to its value."""
        values = dict(point.values)
        for x in reversed(list(values)):
            wanted = {
                other: value
                for other, value in values.items()
                if other != x and values[x].has(tensor_of(other)) and self._is_put_back(other, value)
            }
            if wanted:
                work = _work(self.space, equation(x, values[x]), Phrase("from above"), point.known)
                _substitute(e := Equation(work, x, Signs(self.space, point.known)), wanted)
                values[x] = e.line.args[1]
                point = point if self._is_multiplier(x) else point.after(e)
        return replace(point, values=values)

    def _is_multiplier(self, x: Node) -> bool:
        return any(x.has(multiplier) for multiplier in self.multipliers)

    def _is_put_back(self, x: Node, value: Node) -> bool:
        return self._is_multiplier(x) or not value.find("sum", "matmul")


def _work(space: Space, line: Node, reason: Phrase, known: tuple[Node, ...]) -> Work:
    work = space.work(line)
    work.steps.append(Step(line, reason, Verdict.PROVED, work.formula, IFF, given=known))
    return work


def _substitute(e: Equation, values: dict[Node, Node]) -> None:
    changes = {use: new for x, value in values.items() for use, new in e.space.instances(e.line, x, value).items()}
    if not changes:
        return
    raw = _without_logs(substituted(e.line, changes))
    result = raw.map(e.neat if e.line.args[0] == e.x and e.x not in values else e.space.tidy)
    known = [equation(*pair) for pair in changes.items()]
    before = list(e.signs.known)
    names = [x for x in values if e.line.has(tensor_of(x))]
    e.take(REARRANGE, result, known=known, reason=Phrase("put in {}", listed(names)))
    e.signs.known = before


def _by_assumed_sums(e: Equation) -> None:
    """Put in the value of a sum that an assumption gives, if need be after swapping two sums."""
    for fact in (c for c in e.space.scope.conditions if c.op == "==" and c.args[0].op == "sum"):

        def known(total: Node, fact: Node = fact) -> Node:
            inner = total.args[0]
            if inner.op == "sum" and instance(fact.args[0], with_body(total, inner.args[0])) is not None:
                return without_constants(with_body(inner, fact.args[1]))
            return fact.args[1] if instance(fact.args[0], total) is not None else total

        if not free_indices(fact.args[1]) and (result := each_sum(e.line, known)) != e.line:
            e.rewrite(result.map(e.neat) if result.op == "==" else result, Phrase("since {}", fact))


def _without_logs(node: Node) -> Node:
    """2^(log u / log 2) is u."""
    node = node.map(_without_logs)
    if node.op == "pow" and node.args[1].find("log") and (inner := tidy(node.args[1] * log(node.args[0]))).op == "log":
        return inner.args[0]
    return node


def _split_exponential(e: Equation, multipliers: Sequence[Node]) -> None:
    """exp(r_k - λ) is exp(r_k) exp(-λ), so that the second can leave a sum over k."""
    changes = {}
    for part in e.line.find("exp"):
        if any(map(part.has, multipliers)):
            terms = Terms(e.space, tuple(multipliers))(part.args[0])
            own = [term for term in terms if any(map(is_index, free_indices(term)))]
            if own and len(own) < len(terms):
                shared = add(*(term for term in terms if term not in own))
                changes[part] = mul(exp(tidy(add(*own))), exp(min(tidy(shared), e.neat(shared), key=cost)))
    e.rewrite(substituted(e.line, changes), Phrase("split the exponential"))
