"""Steps for moments, and for whatever `evaluate` can work out. They are those of its strategies."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Route, substituted
from derive.core.scope import Scope
from derive.core.tree import ZERO, Node, apply, symbol
from derive.tasks.conditions import Needs, NoValue
from derive.tasks.evaluation import STRATEGIES
from derive.tasks.proof.bridge import tidied
from derive.tasks.proof.rewriting import changed, parts_of
from derive.tasks.search import Search
from derive.verify.definitions import expected
from derive.write.blocks import Phrase, listed

MOMENTS = ("expected", "variance", "covariance")
MOST_OFFERS = 3


class Moments:
    def __init__(self, scope: Scope) -> None:
        self.search = Search({op: STRATEGIES[op] for op in MOMENTS}, scope)
        self._offers: dict[Node, list[Move]] = {}

    def openings(self, line: Node) -> Iterator[Route]:
        """The first step that is offered, wherever it is the same."""
        firsts = {part: moves[0] for part in parts_of(line, *MOMENTS) if (moves := self._offered(part))}
        for words in dict.fromkeys(move.reason.words for move in firsts.values()):
            alike = {part: move for part, move in firsts.items() if move.reason.words == words}
            reasons = list(dict.fromkeys(move.reason for move in alike.values()))
            after = substituted(line, {part: move.node for part, move in alike.items()})
            yield [Move(tidied(after) if after.has(ZERO) else after, listed(reasons))]
        yield [Move(changed(line, _by_shortcut, "variance"), SHORTCUT)]
        yield [Move(changed(line, _centred, "covariance"), Phrase("definition of the covariance"))]

    def routes(self, line: Node) -> Iterator[Route]:
        for part in parts_of(line, *MOMENTS):
            yield from ([move._replace(node=substituted(line, {part: move.node}))] for move in self._offered(part)[1:])
        yield [Move(changed(line, _centred, "variance"), Phrase("definition of the variance"))]

    def _offered(self, part: Node) -> list[Move]:
        """But for the definitions, which a proof takes in their plainest form."""
        if part not in self._offers:
            self._offers[part] = []
            with suppress(Needs, NoValue):
                for move in islice(self.search.strategies[part.op](part, self.search), MOST_OFFERS):
                    if move.node != part and not move.reason.words.startswith("definition"):
                        self._offers[part].append(move)
        return self._offers[part]


def _by_shortcut(variance: Node) -> Node:
    (u,) = variance.args
    return expected(tidy(u**2)) - expected(u) ** 2


def _centred(moment: Node) -> Node:
    first, last = (Node("add", (u, -expected(u))) for u in (moment.args[0], moment.args[-1]))
    return expected(first**2 if moment.op == "variance" else first * last)


_X = symbol("X")
SHORTCUT = Phrase("{}", apply("==", apply("variance", _X), expected(_X**2) - expected(_X) ** 2))
THEOREMS = (
    SHORTCUT,
    Phrase("variance of a sum"),
    Phrase("a factor comes out squared"),
    Phrase("variances of independent terms add"),
)
