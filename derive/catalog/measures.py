"""Entropy, cross entropy and KL divergence of distributions that are given by name."""

from dataclasses import replace
from typing import Any

from derive import api
from derive.core.errors import DeriveError
from derive.core.functions import log
from derive.core.tree import Node
from derive.read.laws import named_law
from derive.records import Derivation, Formula
from derive.write.blocks import Phrase


def named_laws(*given: Any) -> list[Formula]:
    """Nothing, if they are lists of probabilities."""
    laws = [law for law in map(named_law, given) if law]
    if 0 < len(laws) < len(given):
        raise DeriveError("give both distributions by name, or both as lists of probabilities")
    return laws


def of_laws(op: str, laws: list[Formula], unit: str) -> Derivation:
    """`op` is that of the measure's node, whose logarithms are natural."""
    parts = tuple(law.subject for law in laws)
    measure = Node(op, (Node("tuple", parts), Node("tuple")) if op == "entropy" else parts)
    scope = laws[0].scope.assuming(*(condition for law in laws[1:] for condition in law.scope.conditions))
    found = api.evaluate(Formula(measure if unit == "nats" else measure / log(2), scope, "ln"))
    if unit == "nats":
        return found
    return replace(found, notes=(Phrase("The unit is the bit: dividing by {} turns nats into bits.", log(2)),))
