"""A counterexample, in words."""

from collections.abc import Mapping
from typing import Any

from derive.core.tree import Node
from derive.write.blocks import Phrase, listed

MOST_VALUES = 14


def rounded(value: Any, digits: int = 4) -> str:
    """A number, or lists of numbers."""
    if isinstance(value, list):
        return f"[{', '.join(rounded(entry, digits) for entry in value)}]"
    return value if isinstance(value, str) else f"{float(value) + 0.0:.{digits}g}"


def values_said(inputs: Mapping[Node, Any], left: Any, right: Any) -> Phrase:
    digits = next((digits for digits in (4, 8, 16) if rounded(left, digits) != rounded(right, digits)), 4)
    sides = Phrase("the left side is {} and the right side is {}", rounded(left, digits), rounded(right, digits))
    return where(inputs, sides)


def where(inputs: Mapping[Node, Any], finding: Phrase) -> Phrase:
    given: list[Phrase | str] = [Phrase("{} = {}", name, rounded(value)) for name, value in inputs.items()]
    if len(given) > MOST_VALUES:
        given[MOST_VALUES:] = ["so on"]
    return Phrase("where {}, {}", listed(given), finding) if given else finding
