"""The Huffman code of a distribution, and its mean length beside the entropy."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import log2
from typing import Any

from derive.calculus.tidy import tidy
from derive.calculus.work import Work
from derive.catalog.distribution import distribution, visible
from derive.catalog.information import ENTROPY, Unit, i, p, p_i
from derive.core.scope import Scope
from derive.core.tree import ONE, Node, apply, number, symbol
from derive.records import Derivation, Formula
from derive.write.blocks import Phrase, Table, listed

MERGES_SHOWN = 8


@dataclass(frozen=True, repr=False, eq=False)
class HuffmanCode(Derivation):
    """The derivation of the mean length. `codes` has a word for each outcome that can occur."""

    codes: Mapping[str, str] = field(default_factory=dict)

    def data(self) -> dict[str, Any]:
        return {**super().data(), "codes": dict(self.codes)}


def huffman(probabilities: Any) -> HuffmanCode:
    """
    >>> code = huffman(["1/2", "1/4", "1/4"])
    >>> list(code.codes.values()), code.result
    (['0', '10', '11'], 3/2)
    """
    given = distribution(probabilities)
    lengths, merges = _lengths(given.values)
    words = _words(lengths)
    mean, length = symbol("L"), symbol("ell")
    total = apply("sum", p_i * symbol("ell", i), i, ONE, len(given.values))
    counts = tuple(number(lengths.get(k, 0)) for k in range(len(given.values)))
    scope = Scope({p: Node("tuple", given.written), length: Node("tuple", counts), mean: total})
    work = Work(Formula(mean, scope), mean)
    work.then(scope.inline(total), Phrase("put in the probabilities and lengths"))
    work.then(tidy(work.line), Phrase("add up"))

    bits = sum(value * (log2(value.denominator) - log2(value.numerator)) for value in given.values if value)
    if all(given.values[k] == Fraction(1, 2**length) for k, length in lengths.items()):
        comparison = Phrase("That equals the entropy {}, so no code can be shorter on average.", ENTROPY)
    else:
        comparison = Phrase("The entropy {}, which no code can beat, is about {} bits.", ENTROPY, f"{bits:.6g}")
    rows = [tuple(map(Phrase, ("outcome", "probability", "code", "length")))]
    for k, label in enumerate(given.labels):
        cells = visible(label), given.written[k], words.get(k) or "none", lengths.get(k, 0)
        rows.append(tuple(Phrase("{}", cell) for cell in cells))
    joins = [apply("==", number(a) + number(b), number(a + b)) for a, b in merges]
    shown = Phrase(": {}", listed(joins)) if 0 < len(joins) <= MERGES_SHOWN else ""
    method = Phrase("Join the two least likely groups until one is left{}. Each join adds a bit to their codes.", shown)
    opening, notes = (method, Table(tuple(rows))), (Unit("bits").amount(work), comparison)
    codes = {given.labels[k]: words[k] for k in sorted(words)}
    return HuffmanCode(work.formula, mean, tuple(work.steps), (), notes, opening=opening, codes=codes)


def _lengths(values: tuple[Fraction, ...]) -> tuple[dict[int, int], list[tuple[Fraction, Fraction]]]:
    """Code lengths by outcome, and the joins. Among equals the smaller group goes first, which keeps lengths even."""
    groups = [(value, 1, -k, [k]) for k, value in enumerate(values) if value]
    lengths, merges = {group[3][0]: 0 for group in groups}, []
    heapq.heapify(groups)
    while len(groups) > 1:
        (a, _, order, first), (b, _, _, second) = heapq.heappop(groups), heapq.heappop(groups)
        for k in first + second:
            lengths[k] += 1
        merges.append((a, b))
        heapq.heappush(groups, (a + b, len(first + second), order, first + second))
    return lengths, merges


def _words(lengths: dict[int, int]) -> dict[int, str]:
    """The canonical code: count upward from zero, shortest words first."""
    words, value, previous = {}, 0, 0
    for k in sorted(lengths, key=lengths.__getitem__):
        value <<= lengths[k] - previous
        words[k] = format(value, f"0{lengths[k]}b") if lengths[k] else ""
        value, previous = value + 1, lengths[k]
    return words
