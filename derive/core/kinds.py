"""What a name stands for: a scalar, a vector, a structured matrix, a function, a label or a random variable."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from derive.core.distributions import record_of
from derive.core.tree import Node


class Sort(Enum):
    VALUE = auto()  # real numbers
    FUNCTION = auto()  # one that is left unspecified
    RANDOM = auto()


class Structure(StrEnum):
    """What may be assumed of a square matrix, or of each in a stack of them."""

    INVERTIBLE = "invertible"
    SYMMETRIC = "symmetric"
    SEMIDEFINITE = "positive semidefinite"
    DEFINITE = "positive definite"
    DIAGONAL = "diagonal"
    ORTHOGONAL = "orthogonal"


_IMPLIED = {
    Structure.SEMIDEFINITE: (Structure.SYMMETRIC,),
    Structure.DEFINITE: (Structure.SYMMETRIC, Structure.SEMIDEFINITE, Structure.INVERTIBLE),
    Structure.DIAGONAL: (Structure.SYMMETRIC,),
    Structure.ORTHOGONAL: (Structure.INVERTIBLE,),
}


@dataclass(frozen=True)
class Kind:
    """`shape` has a size for each axis. It is None where only the `structure` or the `sort` has been given."""

    shape: tuple[Node, ...] | None = ()
    structure: tuple[Structure, ...] = ()  # as it was stated
    sort: Sort = Sort.VALUE
    distribution: Node | None = None  # of a random variable: a "distribution" or a "probability"
    independent: tuple[tuple[Node, ...], ...] = ()  # the groups that it is in; w_j in one stands for every entry
    is_identical: bool = False  # those of its groups have one distribution, which need not be known
    takes: Node | None = None  # of a function from vectors to numbers: their size
    is_entrywise: bool = False  # of a function that is stated to take one number at a time
    is_label: bool = False  # of a letter in scripts, which is then no index
    is_whole: bool = False  # no step uses it, but a value that is not whole is no counterexample

    @property
    def is_array(self) -> bool:
        law = self.distribution
        is_drawn = law and law.op == "distribution" and record_of(law).is_vector
        return bool(self.shape or self.structure or self.takes or is_drawn)

    def refined(self, more: Kind) -> Kind:
        """What is known once `more` has been said too."""
        structure = tuple(dict.fromkeys((*self.structure, *more.structure)))
        return Kind(
            self.shape if more.shape is None else more.shape,
            structure,
            self.sort if self.sort is Sort.RANDOM else more.sort,
            more.distribution or self.distribution,
            tuple(dict.fromkeys((*self.independent, *more.independent))),
            self.is_identical or more.is_identical,
            more.takes or self.takes,
            more.is_entrywise or self.is_entrywise,
            more.is_label or self.is_label,
            more.is_whole or self.is_whole,
        )

    def has(self, structure: Structure) -> bool:
        return any(structure in (stated, *_IMPLIED.get(stated, ())) for stated in self.structure)


UNKNOWN = Kind(None)
FUNCTION = Kind(None, sort=Sort.FUNCTION)
RANDOM = Kind(None, sort=Sort.RANDOM)
