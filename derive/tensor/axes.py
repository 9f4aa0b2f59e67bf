"""Sizes, and letters for the indices that run over them."""

from collections.abc import Container, Hashable, Iterable
from dataclasses import replace
from itertools import chain, count

from derive.core.affine import length
from derive.core.errors import DeriveError
from derive.core.tree import Node, family, index, scripts, size_of
from derive.write.plain import Speller

LETTERS = "ijklpqrsuv"


def places(name: Node, letters: Container[Node]) -> set[Hashable]:
    """Where `name` has one of `letters`, in a form that x_ij shares with x_kl."""
    return {(family(name), place) for place, script in enumerate(scripts(name)) if script in letters}


def spelled(size: Node) -> str:
    total = length(size)
    return Speller()(total).replace("−", "-") if total.args else str(total.value)


class Sizes:
    """Which sizes are one and the same. An "unknown" node is a size that has no name yet."""

    def __init__(self) -> None:
        self._same: dict[Node, Node] = {}
        self._count = count()
        self.stated: set[Node] = set()  # the ranges whose first values the formula gives

    def unknown(self) -> Node:
        return Node("unknown", value=next(self._count))

    def __call__(self, size: Node) -> Node:
        while size in self._same:
            size = self._same[size]
        return size

    def resolved(self, node: Node) -> Node:
        """`node` with what is known of the size of each index."""
        node = self(node) if node.op == "unknown" else node.map(self.resolved)
        if node.op not in ("index", "computed"):
            return node
        return Node(node.op, node.args, replace(node.value, size=self(size_of(node))))

    def may_match(self, a: Node, b: Node) -> bool:
        return self(a) == self(b) or "unknown" in (self(a).op, self(b).op)

    def match(self, a: Node, b: Node, clash: str) -> None:
        """`clash` is the message if they differ, with a {} for each."""
        if not self.may_match(a, b):
            raise DeriveError(clash.replace("{}", spelled(self(a)), 1).replace("{}", spelled(self(b)), 1))
        if self(a) != self(b):
            unknown, other = sorted((self(a), self(b)), key=lambda size: size.op != "unknown")
            self._same[unknown] = other


class Letters:
    """Fresh indices. Each size keeps to its own letters as far as it can."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.reserved = set(reserved)
        self.own: dict[Node, dict[str, None]] = {}

    def note(self, used: Node) -> None:
        self.own.setdefault(size_of(used), {})[used.value.stem] = None

    def fresh(self, size: Node, avoid: Iterable[Node]) -> Node:
        taken = {k.value.stem for other in avoid for k in (other.find("index") if other.args else [other])}
        claimed = {letter for letters in self.own.values() for letter in letters}
        pool = [letter for letter in LETTERS if letter not in self.reserved]
        options = chain(
            self.own.get(size, ()),
            sorted(pool[:3], key=claimed.__contains__),
            pool,
            ("i" + "'" * primes for primes in count(1)),
        )
        found = index(next(letter for letter in options if letter not in taken), size)
        self.note(found)
        return found
