"""The order of a function's arguments, as a library would have them: data, then targets, then parameters."""

from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum

from derive.core.alphabet import GREEK
from derive.core.tree import Node, free_names

_DATA = frozenset(["x", "X"])
_TARGETS = frozenset("y t z k".split())
_MOMENTS = frozenset(["mu", "sigma", "Sigma"])
_TOLERANCES = frozenset(["epsilon", "varepsilon", "eps"])
_SETTINGS = {*GREEK, "T", "margin", "temperature"} - _MOMENTS - {"theta", "pi", "phi", "psi"}
_COEFFICIENTS = frozenset("a b c d k l m n r".split())  # beside an x or a μ


class Role(IntEnum):
    INPUT = 0
    DATA = 1
    TARGET = 2
    PARAMETER = 3
    TOLERANCE = 4


def roles(
    inputs: Sequence[Node], bodies: Sequence[Node], labels: Collection[Node], weights: Collection[Node]
) -> dict[Node, Role]:
    """`labels` are known to be targets. `weights` only multiply terms, as a target does."""
    stems = {name.value.stem for name in inputs}
    predicted = {name.value.stem for name in inputs if name.value.accent == "hat"}
    bases = {name for body in bodies for name in _outside_exponents(body)}

    def role(name: Node) -> Role:
        stem = name.value.stem
        if stem in _TOLERANCES:
            return Role.TOLERANCE
        if name in labels or (not name.value.accent and (stem in predicted or (stem in _TARGETS and name in weights))):
            return Role.TARGET
        if stem in _DATA:
            return Role.INPUT
        is_setting = stem in _SETTINGS or name not in bases or (stem in _COEFFICIENTS and bool(stems & {*_DATA, "mu"}))
        return Role.PARAMETER if is_setting else Role.DATA

    found = {name: role(name) for name in inputs}
    return found if min(found.values()) < Role.TARGET else {**found, min(found, key=found.__getitem__): Role.DATA}


def ordered(roles: Mapping[Node, Role]) -> list[Node]:
    """Within a role they stay as they first appear; but a, b, c are put in order, and so are μ₁, σ₁, μ₂, σ₂."""
    found: list[Node] = []
    for role in Role:
        names = [name for name in roles if roles[name] is role]
        moments = [name for name in names if name.value.stem in _MOMENTS]
        others = [name for name in names if name not in moments]
        letters = "".join(sorted(str(name.value) for name in others))
        if letters in "abcdefghijklmnopqrstuvwxyz" or (
            len({name.value.stem for name in others}) == 1 and _numbered(others)
        ):
            others.sort(key=lambda name: str(name.value))
        found += others + sorted(moments, key=lambda name: (str(name.value).partition("_")[2], name.value.stem.lower()))
    return found


def _numbered(names: Sequence[Node]) -> bool:
    return all(str(name.value)[-1].isdigit() for name in names)


def _outside_exponents(node: Node) -> list[Node]:
    """The names that are more than a part of some power, as the p of μ^(1 - p)/(1 - p) is not."""
    powers = {part.args[1] for part in node.find("pow") if free_names(part.args[0])}
    return node.replace(dict.fromkeys(powers, Node("pi"))).find("name")
