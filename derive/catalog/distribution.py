"""A distribution as a user gives it, read exactly and never rescaled."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, Self

from derive.calculus.tidy import tidy
from derive.core.errors import MAX_OUTCOMES, DeriveError
from derive.core.tree import ONE, Node, add, number, rational
from derive.read.cursor import literal
from derive.read.source import read
from derive.verify.prover import Prover
from derive.write.plain import Speller
from derive.write.shapes import is_word

ROUNDING = 1e-15  # per outcome, in the sum of Python floats


@dataclass(frozen=True)
class FiniteDistribution:
    labels: tuple[str, ...]
    values: tuple[Fraction, ...]
    written: tuple[Node, ...]
    is_labelled: bool  # or else its labels are the places, from 1

    @property
    def is_symbolic(self) -> bool:
        """If so, `values` has 1 for each probability that is no number."""
        return any(node.find("name") for node in self.written)

    def in_order(self, labels: Sequence[str]) -> Self:
        places = [self.labels.index(label) for label in labels]
        values, written = tuple(self.values[k] for k in places), tuple(self.written[k] for k in places)
        return replace(self, labels=tuple(labels), values=values, written=written)


def distribution(given: Any, symbols: bool = False) -> FiniteDistribution:
    """From probabilities such as "1/4", "0.25", "25%" or 0.25: a sequence, a mapping, a pandas Series or a string.

    With `symbols`, they may be formulas such as p and 1 - p.
    """
    outcomes = _outcomes(given)
    items = [(place if label is None else label, item) for place, (label, item) in enumerate(outcomes, 1)]
    if not 0 < len(items) <= MAX_OUTCOMES:
        raise DeriveError(f"a distribution has from 1 to {MAX_OUTCOMES:,} outcomes, not {len(items):,}")
    labels = tuple(str(label) for label, _ in items)
    if len(set(labels)) < len(labels):
        raise DeriveError(f"the outcome {max(labels, key=labels.count)} is listed twice")
    written = tuple(_probability(item, symbols) for _, item in items)
    values = tuple(Fraction(1) if node.find("name") else rational(node) or Fraction(0) for node in written)
    for label, value, (_, item) in zip(labels, values, items):
        if value < 0:
            raise DeriveError(f"the probability of outcome {label} is negative: {item}")
    found = FiniteDistribution(labels, values, written, any(label is not None for label, _ in outcomes))
    if found.is_symbolic:
        if not Prover().equal(add(*written), ONE):
            raise DeriveError(f"the probabilities sum to {Speller()(tidy(add(*written)))}, not 1")
        return found
    rounded = any(isinstance(item, Real) and not isinstance(item, Rational) for _, item in items)
    total, tolerance = sum(values, Fraction(0)), ROUNDING * len(values) if rounded else 0
    if abs(total - 1) > tolerance:
        digits = 17 if abs(total - 1) < 1e-6 else 7
        shown = total if total.denominator < 100 else f"{float(total):.{digits}g}"
        raise DeriveError(f"the probabilities sum to {shown}, not 1; fractions such as 1/3 are exact")
    return found


def aligned(first: FiniteDistribution, second: FiniteDistribution) -> tuple[FiniteDistribution, FiniteDistribution]:
    """Outcome by outcome: by label where both have labels, and otherwise by place."""
    if first.is_labelled and second.is_labelled:
        if strays := set(first.labels) ^ set(second.labels):
            raise DeriveError(
                f"the outcome {visible(min(strays))} is in only one distribution; "
                "list it in both, with the probability 0 where it cannot occur"
            )
        return first, second.in_order(first.labels)
    if len(first.labels) != len(second.labels):
        raise DeriveError(f"the distributions have {len(first.labels)} and {len(second.labels)} outcomes")
    return _by_number(first), _by_number(second)


def _by_number(given: FiniteDistribution) -> FiniteDistribution:
    """Numbered classes stand in a plain list in their order, however a count of them is sorted."""
    return given.in_order(sorted(given.labels, key=int)) if all(map(str.isdecimal, given.labels)) else given


def visible(label: str) -> str:
    """A label that is or holds blank space, as the symbols of a text may, is shown as Python writes it."""
    is_plain = label and label == " ".join(label.split()) and label.replace("\N{ZERO WIDTH JOINER}", "").isprintable()
    return label if is_plain else repr(label)


def _outcomes(given: Any) -> list[tuple[str | None, Any]]:
    """Each probability as it is given, after its label if it has one."""
    if isinstance(given, str):
        text = re.sub(r"\s*([/=:])\s*", r"\1", given.lstrip("\ufeff")).strip()
        text = re.sub(r"\s+([-−+*])\s+", r"\1", text)  # 1 - p
        given = re.findall(r"[^\s,;]+", text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text)
    if not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1 or isinstance(given, set | frozenset):
        raise DeriveError(f"a distribution is one list of probabilities, and this {type(given).__name__} is not")
    if hasattr(given, "items"):
        return [(str(label), item) for label, item in given.items()]
    if hasattr(given, "filled") and given.mask.any():  # type: ignore[attr-defined]
        raise DeriveError("some probabilities are masked; drop them with .compressed(), or use .filled(0)")
    parts = (item.rpartition("=") if isinstance(item, str) else ("", "", item) for item in given)
    return [(label or None, item) for label, _, item in parts]


def _probability(item: Any, symbols: bool) -> Node:
    if isinstance(item, Rational):
        return number(Fraction(int(item.numerator), int(item.denominator)))
    if isinstance(item, Real) and math.isfinite(item):
        # 1/3 typed in Python arrives as a float with sixteen threes.
        simple, digits = Fraction(float(item)).limit_denominator(10_000), Decimal(str(item))
        return number(simple) if float(simple) == item and Fraction(digits) != simple else literal(digits)
    text = str(item).strip()
    node = read(f"({text[:-1]})/100" if text.endswith("%") else text).subject
    if symbols and not isinstance(item, Real) and any(not is_word(name) for name in node.find("name")):
        return node
    if rational(node) is None or text.endswith("%"):
        node = tidy(node)
    if rational(node) is None:
        raise DeriveError(f"a probability is a number such as 1/4 or 0.25, not {text}")
    return node
