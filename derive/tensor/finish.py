"""From a line with its derivatives taken to its textbook form, in index notation."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import combinations

from derive.calculus import sums
from derive.calculus.cost import cost, ink
from derive.calculus.economy import without_repeats
from derive.calculus.polynomial import expanded
from derive.calculus.textbook import polish
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Route, Work, substituted
from derive.core.effort import allowance
from derive.core.tree import Node, apply, entries, free_indices, indices_of, rational, reindex, tensor_of, unsigned
from derive.rules.tensors import SIFTING
from derive.tensor import deltas
from derive.tensor.folding import constants_out, foldings, instance
from derive.tensor.shares import by_shares
from derive.tensor.symmetry import by_structure
from derive.tensor.system import System
from derive.write.blocks import Phrase, listed

MAX_ROUNDS = 8


class Finisher:
    """`effort` is for the search for shorter forms, over all lines. Once it is spent, a line is only tidied.

    No line gets a name that is `unnamed`. With `names_shares`, a softmax becomes an abbreviation of the system.
    """

    def __init__(
        self, system: System, effort: float, unnamed: Collection[Node] = (), names_shares: bool = False
    ) -> None:
        self.system, self.effort, self.unnamed, self.names_shares = system, effort, unnamed, names_shares

    def __call__(self, work: Work) -> None:
        start = len(work.steps)
        if _can_sift(work.line):
            self._sift(work)
        work.simplify(constants_out)
        if self.effort > 0:
            with allowance(self.effort) as allowed:
                self._shorten(work)
            self.effort = allowed.left
        work.steps[start:] = without_repeats(work.steps[start:])

    def _sift(self, work: Work) -> None:
        if work.line.find("add") and ink(tidy(work.line)) < ink(work.line):
            work.simplify()
        if (picked := deltas.collapsed(deltas.set_apart(work.line))) != work.line:
            work.then(constants_out(picked), SIFTING)

    def _shorten(self, work: Work) -> None:
        for _ in range(MAX_ROUNDS):
            line = work.line
            guesses = (route for route in _alike_sums(line) if work.prover.equal(line, route[-1].node))
            routes = [route for route in (*self._routes(line), *guesses) if cost(route[-1].node) < cost(line)]
            if not any(map(work.attempt, sorted(routes, key=lambda route: cost(route[-1].node)))):
                polish(work)
                if work.line == line:
                    return
            work.simplify(constants_out)

    def _routes(self, line: Node) -> Iterator[Route]:
        yield from self._by_facts(line)
        yield from by_structure(line, self.system)
        yield from (known := list(foldings(line, self.system, self.unnamed)))
        if self.names_shares and not known:
            yield from by_shares(line, self.system)

    @cached_property
    def facts(self) -> list[Node]:
        """Equations for sums: those assumed, and those that follow from a definition, as a softmax sums to 1."""
        found = [c for c in self.system.formula.scope.conditions if c.op == "==" and c.args[0].op == "sum"]
        for name, body in self.system.definitions.values():
            for k in indices_of(name) if body.op == "div" else ():
                if rational(total := constants_out(apply("sum", body, k))) is not None:
                    found.append(apply("==", apply("sum", name, k), total))
        return found

    def _by_facts(self, line: Node) -> Iterator[Route]:
        """Use a known sum, if need be after splitting a sum to reach it."""
        yield from self._known_sums(line)
        for total in line.find("sum")[:6]:
            apart = tidy(sums.separated(sums.with_body(total, expanded(total.args[0]))))
            if apart.op == "add" or apart.op == "neg":
                split = Move(substituted(line, {total: apart}), Phrase("split the sum"), minor=True)
                simpler = Move(constants_out(split.node), Phrase("simplify"))
                if len(simpler.node.find("sum")) < len(line.find("sum")):
                    yield [split, simpler]
                for route in (*self._known_sums(split.node), *foldings(split.node, self.system, self.unnamed)):
                    if len(route[-1].node.find("sum")) < len(split.node.find("sum")):
                        yield [split, *route, Move(constants_out(expanded(route[-1].node)), Phrase("simplify"))]
                        yield [split, *route]

    def _known_sums(self, line: Node) -> Iterator[Route]:
        changes: dict[Node, Node] = {}
        used: dict[Node, None] = {}
        for total in line.find("sum"):
            for fact in self.facts:
                if (moves := instance(fact.args[0], total)) is not None:
                    changes[total], used[fact] = reindex(fact.args[1], moves), None
        if changes:
            after = substituted(line, changes)
            yield [
                Move(after if ink(tidy(after)) < ink(after) else tidy(after), Phrase("since {}", listed(list(used))))
            ]


def _alike_sums(line: Node) -> Iterator[Route]:
    """Sums over the same tensors may differ only in their letters. The checker says whether they do."""

    def tensors(total: Node) -> tuple[Counter[Node], set[Node]]:
        return Counter(map(tensor_of, entries(total))), set(free_indices(total))

    for part in line.find("add"):
        totals = [term for term in map(unsigned, part.args) if term.op == "sum"]
        for first, second in combinations(totals[:4], 2):
            is_alike = first != second and first.size == second.size and tensors(first) == tensors(second)
            for same in (first, -first) if is_alike else ():
                yield [Move(tidy(substituted(line, {second: same})), Phrase("the sums differ only in their letters"))]


def _can_sift(line: Node) -> bool:
    """δ_{y_i,k} picks no term of a sum over i."""
    summed = {total.args[1] for total in line.find("sum")}
    picks = any(summed.intersection(delta.args) or delta.find("computed") for delta in line.find("delta"))
    return picks and deltas.collapsed(line) != line
