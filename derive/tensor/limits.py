"""How much work each task on tensors may take; see `core.effort`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from derive.core.effort import allowance
from derive.core.errors import MAX_EFFORT, DeriveError


@dataclass(frozen=True)
class Limit:
    units: float
    refusal: str

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with allowance(self.units) as allowed:
            yield
        if allowed.spent:
            raise DeriveError(self.refusal)


PROOF, PROOFS = 60_000, 180_000  # for one line, and for all about one formula; beyond these a line is sampled

restating = Limit(MAX_EFFORT / 3, "the formula is too long to restate with indices; give names to its parts")
deriving = Limit(
    MAX_EFFORT * 1.2 + PROOFS,  # enough for 100 layers
    "the derivation is too long to work out; write repeated terms as a sum, or use fewer layers or a lower order",
)
coding = Limit(MAX_EFFORT, "the formula is too long to turn into code; give names to its parts, or use fewer")
