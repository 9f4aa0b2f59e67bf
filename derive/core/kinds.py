"""What a name stands for: a scalar, a vector, a matrix with its structure, a function or a label."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from derive.core.tree import Node


class Sort(Enum):
    VALUE = auto()  # real numbers
    FUNCTION = auto()  # one that is left unspecified
    LABEL = auto()  # whole numbers that pick an entry, as the y of s_y does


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

    @property
    def is_array(self) -> bool:
        return bool(self.shape or self.structure)

    def refined(self, more: Kind) -> Kind:
        """What is known once `more` has been said too."""
        structure = tuple(dict.fromkeys((*self.structure, *more.structure)))
        return Kind(self.shape if more.shape is None else more.shape, structure, more.sort)

    def has(self, structure: Structure) -> bool:
        return any(structure in (stated, *_IMPLIED.get(stated, ())) for stated in self.structure)


UNKNOWN = Kind(None)
FUNCTION = Kind(None, sort=Sort.FUNCTION)
