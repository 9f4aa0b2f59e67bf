"""The checker for the lines of a proof in vectors and matrices. A line is proved, or it is refused."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from derive.core.errors import DeriveError
from derive.core.tree import COMPARISONS, ZERO, Node, add, is_symbol, terms
from derive.tensor.arrays import Evaluation, combined
from derive.vector.problem import ArrayChecker
from derive.vector.push import NoRule
from derive.verify.matrices import ORDERS, Matrices
from derive.verify.prover import Prover, Verdict

TOLERANCE = 1e-6
DRAWS = (((2,), 0.1, 0.9), ((2,), -2, 2), ((2, 3), -1.5, 1.5), ((3, 2), -3, 3), ((3,), -1, 1))  # sizes, and values


class Miss(NamedTuple):
    """The sides at the entry `place`. For ⪰, `left` is an eigenvalue of their difference."""

    inputs: dict[Node, Any]
    left: float
    right: float = 0
    place: tuple[int, ...] = ()


class ArrayClaimChecker(Prover):
    def __init__(self, arrays: ArrayChecker) -> None:
        super().__init__()
        self.arrays, self.shape, self._equal = arrays, arrays.problem.shape, dict[tuple[Node, Node], bool]()
        self.matrices = Matrices(
            self.shape, arrays.problem.algebra.has, self.equal, arrays.is_nonnegative, self.positive
        )
        self._names: dict[Node, Node] = {}
        rng = np.random.default_rng(0)
        self.samples = [arrays.checker.draw(rng, *draw) for draw in DRAWS]

    def fit(self, left: Node, right: Node) -> bool:
        return ZERO in (left, right) or self.shape(left) == self.shape(right)

    def check(self, before: Node, after: Node, relation: str = "==") -> Verdict | None:
        if relation == "==":
            return Verdict.PROVED if self.equal(before, after) else None
        larger, smaller = (before, after) if ORDERS.get(relation, relation)[0] == ">" else (after, before)
        if relation in COMPARISONS and self.shape(before - after).rank:
            return None
        gap = list(terms(larger)) if larger != ZERO else []
        for term in terms(smaller) if smaller != ZERO else ():
            gap.remove(term) if term in gap else gap.append(term.args[0] if term.op == "neg" else -term)
        is_whole = all(self.shape(term) == self.shape(before - after) for term in gap)
        if ORDERS.get(relation, relation) in ("<", ">"):
            return Verdict.PROVED if is_whole and gap and self.matrices.is_definite(add(*gap)) else None
        return Verdict.PROVED if is_whole and (not gap or self.matrices.is_semidefinite(add(*gap))) else None

    def equal(self, before: Node, after: Node) -> bool:
        if (before, after) not in self._equal:
            self._equal[before, after] = False
            with suppress(NoRule):
                pairs = dict.fromkeys(self._readings(before, after)) if self.fit(before, after) else {}
                self._equal[before, after] = any(a == b or self.arrays.equal(a, b) for a, b in pairs)
        return self._equal[before, after]

    def _readings(self, *lines: Node) -> Iterator[tuple[Node, ...]]:
        """What holds with any matrix in the place of the inverse of a sum holds with that inverse."""
        for pair in lines, tuple(map(self.matrices.opened, lines)):
            for inverse in (part for line in pair for part in line.find("inv") if not is_symbol(part.args[0])):
                if inverse not in self._names:
                    self._names[inverse] = self.arrays.problem.name_for(inverse, "G")
            yield tuple(line.replace(self._names) for line in pair)
        yield lines

    def positive(self, node: Node) -> bool:
        return self.arrays.positive(node)

    # Values

    def _values(self, left: Node, right: Node) -> Iterator[tuple[Evaluation, np.ndarray, np.ndarray]]:
        """Where both sides have a value. The axes of the arrays come last."""
        axes = self.arrays.axes(left, right)
        lines = [self.arrays.meaning(line, axes if self.shape(line).rank else ()) for line in (left, right)]
        for sample in self.samples:
            with np.errstate(all="ignore"):
                a, b = map(sample, lines)
                order = (*(k for k in combined(np.add, a, b).axes if k not in axes), *axes)
                lengths = np.zeros([sample.sizes[k.value.size] for k in order])
                pair = a.along(order).real + lengths, b.along(order).real + lengths
            if np.isfinite(pair).all():
                yield sample, *pair

    def counterexample(self, left: Node, relation: str, right: Node) -> Miss | None:
        for sample, a, b in self._values(left, right):
            inputs = {name: value.real.tolist() for name, value in sample.tensors.items() if self._is_input(name)}
            margin = TOLERANCE * (1 + abs(a).max() + abs(b).max())
            if relation in ORDERS and self.shape(left - right).rank == 2:
                gap = (a - b) * (1 if ORDERS[relation][0] == ">" else -1)
                if gap.shape[-1] == gap.shape[-2] and (least := np.linalg.eigvalsh(gap + gap.mT).min() / 2) < -margin:
                    return Miss(inputs, least if ORDERS[relation][0] == ">" else -least)
                continue
            allowed = COMPARISONS[ORDERS.get(relation, relation)]
            for place in map(tuple, np.argwhere((abs(a - b) > margin) & ~np.isin(np.sign(a - b), allowed))):
                return Miss(inputs, a[place], b[place], place)
        return None

    def _is_input(self, name: Node) -> bool:
        return name not in self.arrays.system.definitions and name not in self.arrays.system.abbreviations

    def is_borne_out(self, left: Node, relation: str, right: Node) -> bool:
        with suppress(NoRule, DeriveError, KeyError, IndexError, ValueError):  # a slip may have no meaning for arrays
            has_values = self.fit(left, right) and len(list(self._values(left, right))) > 1
            return has_values and not self.counterexample(left, relation, right)
        return False
