"""A best-first search from both sides of a claim, until two lines differ only by arithmetic.

Each line that is looked at is also taken apart as far as it goes, so that a long plain route is not missed.
"""

from __future__ import annotations

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from derive.calculus.tidy import trim
from derive.calculus.work import Move, Route, Work
from derive.core.effort import spend
from derive.core.tree import MIRRORED, Node
from derive.records import Derivation, Formula
from derive.tasks.proof.bridge import CONTRIVED, backward, bridge
from derive.tasks.proof.keys import Fingerprints, spelling
from derive.write.blocks import Phrase, listed

MAX_LINES, MAX_GROWTH = 18, 240  # of one half of a proof; in symbols, beyond three times the claim
PATIENCE = 24  # lines that are still tried once there is a proof, for the sake of a shorter one
LINE_LENGTH, STRANGENESS = 14, 0.8  # symbols that cost as much as a line; the cost of a part that the other side lacks
MOST_MERGED = 3
TURNED = {**MIRRORED, "succeq": "preceq", "preceq": "succeq", "succ": "prec", "prec": "succ"}
STRICT = ("<", ">", "succ", "prec")


class Theory(ABC):
    """The steps that a kind of claim allows. `theorems` are reasons that do not prove themselves."""

    formula: Formula
    sides: tuple[Node, ...]
    relations: tuple[str, ...]
    fingerprint: Fingerprints
    originals: Mapping[Node, Node] = {}  # for a side that has been worked out, the side as it was typed
    may_turn: bool = True  # whether an equation may be proved from right to left
    theorems: frozenset[Phrase] = frozenset()
    surcharged: frozenset[Phrase] = frozenset()  # reasons that ask as much of a reader as two lines
    unmerged: frozenset[Phrase] = frozenset()  # reasons whose every use gets a line
    families: tuple[frozenset[Phrase], ...] = ()  # reasons whose lines, where they follow one another, are one

    @abstractmethod
    def work(self, left: Node) -> Work: ...

    @abstractmethod
    def openings(self, line: Node) -> Iterator[Route]:
        """Ways to take it apart, best first. To take the first, again and again, comes to an end."""

    @abstractmethod
    def routes(self, line: Node) -> Iterator[Route]:
        """Other ways to rewrite it."""

    @abstractmethod
    def bounds(self, line: Node, relation: str, goal: Node) -> Iterator[Route]:
        """Ways to bound it, on the way to `goal`."""

    @abstractmethod
    def counterexample(self, left: Node, relation: str, right: Node) -> Phrase | None:
        """Values at which the relation fails."""

    @abstractmethod
    def may_hold(self, left: Node, relation: str, right: Node) -> bool:
        """Whether it can be tested, and passes."""

    @abstractmethod
    def presented(self, work: Work) -> Derivation: ...

    def by_convexity(self, left: Node, relation: str, right: Node) -> list[Move]:
        """The one step from side to side, where calculus gives it."""
        return []

    def shown(self, line: Node) -> Node:
        return line

    def clean(self, line: Node) -> Node:
        return trim(line)


@dataclass(frozen=True)
class _State:
    line: Node
    route: tuple[Move, ...] = ()
    cost: float = 0


@dataclass
class _Side:
    root: Node
    relation: str
    seen: dict[tuple[int, bool], float] = field(default_factory=dict)
    by_value: dict[int, list[_State]] = field(default_factory=dict)
    waiting: list[tuple[float, int, _State]] = field(default_factory=list)


class ProofSearch:
    """`best` is the cheapest proof so far, so the search may be cut short.

    A rule that states the claim itself is no proof of it. It is kept apart, as the `citation`.
    """

    def __init__(self, theory: Theory, left: Node, relation: str, right: Node) -> None:
        self.theory, self.relation = theory, relation
        self.sides = _Side(left, relation), _Side(right, TURNED[relation])
        self.best: Work | None = None
        self.citation: list[Move] = []
        self._best_cost, self._order = float("inf"), count()
        self._longest = 3 * (left.size + right.size) + MAX_GROWTH
        self._openings: dict[Node, Route | None] = {}
        self._meetings: list[tuple[float, int, _State, _State]] = []

    def run(self) -> None:
        for side in self.sides:
            self._add(side, _State(side.root))
        patience = PATIENCE
        while patience > 0 and any(side.waiting for side in self.sides):
            for side in self.sides:
                if side.waiting and (state := heapq.heappop(side.waiting)[2]).cost + 1 < self._best_cost:
                    self._expand(side, state)
                self._try_meetings()
                patience -= self.best is not None

    def _other(self, side: _Side) -> _Side:
        return self.sides[side is self.sides[0]]

    def _expand(self, side: _Side, state: _State) -> None:
        routes = [*self.theory.openings(state.line), *self.theory.routes(state.line)]
        if side.relation != "==":
            routes += self.theory.bounds(state.line, side.relation, self._other(side).root)
        spend(100 + 5 * state.line.size)
        children = [
            child for route in routes if route[-1].node != state.line and (child := self._after(side, state, route))
        ]
        for child in children:
            self._add(side, child)
        self._try_meetings()
        self._descend(side, state)
        for child in children:
            if len(state.route) < 2 or child.route[-1].relation != "==":
                self._descend(side, child)

    def _descend(self, side: _Side, state: _State) -> None:
        while state.cost < self._best_cost and (route := self._opening(state.line)):
            if not (child := self._after(side, state, route)):
                return
            self._add(side, state := child)

    def _opening(self, line: Node) -> Route | None:
        if line not in self._openings:
            spend(20 + 5 * line.size)
            routes = (route for route in self.theory.openings(line) if spelling(route[-1].node) != spelling(line))
            self._openings[line] = next(routes, None)
        return self._openings[line]

    def _after(self, side: _Side, state: _State, route: Route) -> _State | None:
        line, whole = route[-1].node, (*state.route, *route)
        spend(10 + line.size)
        goal, fingerprint = self._other(side).root, self.theory.fingerprint
        if len(whole) == 1 and whole[0].reason in self.theory.theorems and fingerprint(line) == fingerprint(goal):
            cited = [whole[0]._replace(node=goal)] if self._is_strong_enough(whole) else []
            self.citation = cited if side is self.sides[0] else backward(side.root, cited)
            return None
        if line.size > self._longest or len(whole) > MAX_LINES:
            return None
        return _State(line, whole, self._cost(whole))

    def _cost(self, route: Route) -> float:
        length = sum(1 + move.node.size / (2 * LINE_LENGTH) for move in self._merged(route))
        return length + sum(move.reason in self.theory.surcharged for move in route)

    def _add(self, side: _Side, state: _State) -> None:
        key = spelling(state.line), any(move.relation != "==" for move in state.route)
        if side.seen.get(key, float("inf")) <= state.cost:
            return
        side.seen[key] = state.cost
        other, fingerprint = self._other(side), self.theory.fingerprint
        strange = fingerprint.atoms(state.line) - fingerprint.atoms(other.root)
        priority = state.cost / 2 + state.line.size / LINE_LENGTH + STRANGENESS * len(strange)
        heapq.heappush(side.waiting, (priority, next(self._order), state))
        side.by_value.setdefault(value := fingerprint(state.line), []).append(state)
        for met in other.by_value.get(value, ()):
            ours, theirs = (state, met) if side is self.sides[0] else (met, state)
            cost = ours.cost + theirs.cost + (spelling(ours.line) != spelling(theirs.line))
            heapq.heappush(self._meetings, (cost, next(self._order), ours, theirs))

    def _try_meetings(self) -> None:
        while self._meetings and self._meetings[0][0] < self._best_cost:
            *_, ours, theirs = heapq.heappop(self._meetings)
            spend(200)
            start, route = self._whole(ours, theirs)
            cost = self._cost(route) + sum(move.reason in CONTRIVED for move in route) / 2
            if cost < self._best_cost and self._is_strong_enough(route):
                work = self.theory.work(start)
                if work.attempt(route) or (start == route[-1].node and self.relation not in STRICT):
                    self.best, self._best_cost = work, cost

    def _is_strong_enough(self, route: Route) -> bool:
        return self.relation not in STRICT or any(move.relation in STRICT for move in route)

    def _whole(self, ours: _State, theirs: _State) -> tuple[Node, list[Move]]:
        """From the left side, unless all the work is to take the right side apart."""
        start, end = (side.root for side in self.sides)
        is_backward = bool(theirs.route) and not ours.route and start.size < end.size
        if is_backward and self.relation == "==" and self.theory.may_turn:
            start, end, ours, theirs = end, start, theirs, ours
        between = bridge(ours.line, theirs.line, self.theory.clean)
        whole = [*ours.route, *between, *backward(end, theirs.route)]
        route = self._merged(_without_detours(start, whole)) or [Move(end, Phrase("rearrange"))]
        return start, [*route[:-1], route[-1]._replace(node=end, minor=False)]

    def _merged(self, route: Route) -> list[Move]:
        merged: list[Move] = []
        reasons: list[Phrase] = []
        for move in route:
            more = list(dict.fromkeys([*reasons, move.reason]))
            is_alike = (
                len(more) == 1 or _are_quoted(more) or any(set(more) <= family for family in self.theory.families)
            )
            is_alike &= move.reason not in self.theory.unmerged
            if reasons and is_alike and len(more) <= MOST_MERGED and move.relation == merged[-1].relation:
                rules = tuple(dict.fromkeys((*merged[-1].rules, *move.rules)))
                merged[-1], reasons = move._replace(reason=listed(more) if more[1:] else more[0], rules=rules), more
            else:
                merged.append(move)
                reasons = [move.reason]
        return merged


def _without_detours(start: Node, route: Route) -> list[Move]:
    """Lines that lead back to an earlier one are left out, unless they are all that there is."""
    kept: list[Move] = []
    for move in route:
        earlier = [spelling(line) for line in (start, *(each.node for each in kept))]
        kept = kept[: earlier.index(spelling(move.node))] if spelling(move.node) in earlier else [*kept, move]
    return kept or list(route)


def _are_quoted(reasons: list[Phrase]) -> bool:
    """Whether each puts in a known value, as "the mean of" one distribution and then of another do."""
    return all(reason.words.endswith(" of {}") and not reason.words.startswith("derivative") for reason in reasons)
