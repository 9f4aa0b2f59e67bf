"""A link tried under reading after reading, until one holds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property

from derive.core.effort import allowance
from derive.core.tree import Node, rational
from derive.notes.alternatives import alternatives, index_cases
from derive.notes.approval import Objection, approve
from derive.notes.grounding import TOO_LARGE
from derive.notes.link import ChainLink, stated
from derive.notes.matrices import MatrixNames
from derive.notes.mends import Mend, find_mend
from derive.notes.reading import NOT_SCALAR, Reading, Undecidable
from derive.notes.trial import EFFORT, Trial, trials

MAX_FAILURES = 6  # in which a mend is sought


class ReadingSearch:
    def __init__(self, link: ChainLink) -> None:
        self.link, self.mend = link, cache(self._mend)
        self._for_mends: float = EFFORT / 2
        self.passed: list[Trial] = []
        self.capitals: list[Node] = []  # that the approval takes for numbers
        self.failed: list[Trial] = []  # under the readings that are likely enough to show a slip
        self.obstacle = ""  # why the first reading could not be tried
        self.doubt = ""  # why the link must not be called wrong
        tried: list[Reading] = []
        with allowance(EFFORT) as effort:
            for reading, likely in self._readings():
                if reading not in tried:
                    tried.append(reading)
                    self._try(reading, likely)
                if self.passed:
                    break
        self.doubt = TOO_LARGE if effort.spent else self.doubt

    def _readings(self) -> Iterator[tuple[Reading, bool]]:
        """Each with whether a slip may be sought under it."""
        said = []
        for reading in stated(self.link):
            said.append(reading)
            yield reading, True
        fullest = max(said, key=lambda reading: len(reading.conditions) + len(reading.definitions))
        bases = [said[0]] if fullest == said[0] else [said[0], fullest]
        if self.failed and self.failed[0].reading not in bases:  # the first could not be tried
            bases.append(self.failed[0].reading)
        has_matrices = self.obstacle == NOT_SCALAR or said[0].find("transpose")
        if has_matrices or MatrixNames(self.link, said[0]).matter:
            bare = [] if self.link.find("diff") else [_without_formulas(said[0])]
            distinct = {(shapes := MatrixNames(self.link, base)).sides: shapes for base in (*bases[::-1], *bare)}
            for restated in filter(None, map(MatrixNames.in_indices, distinct.values())):
                yield restated, False
                definitions = tuple(dict.fromkeys(fullest.definitions + restated.definitions))
                yield replace(restated, definitions=definitions, conditions=fullest.conditions), False
        if has_matrices and not self.failed:
            # What holds for matrices holds for numbers, so those can show a slip, though they cannot approve.
            bases = [base.varied("every matrix is 1 × 1", tentative=True, scalar=True) for base in bases]
            yield from ((base, True) for base in bases)
        cases = [case for base in bases for case in index_cases(self.link, base)]
        yield from ((case, True) for case in cases)
        for base in *bases, *cases[:2]:
            yield from alternatives(self.link, base)

    def _try(self, reading: Reading, likely: bool) -> None:
        try:
            if (done := trials(reading, self.link.relation, thorough=not reading.tentative))[-1].miss is None:
                self._weigh(reading, done)
            elif likely:
                self.failed.append(done[-1])
        except Undecidable as unknown:
            self.obstacle = self.obstacle or str(unknown)
        except Objection as objection:
            self.doubt = self.doubt or str(objection)

    def _weigh(self, reading: Reading, passed: list[Trial]) -> None:
        if all(trial.trivial for trial in passed) and _may_vanish(passed[0], self.link):
            raise Undecidable("both sides may be zero only because nothing relates them")
        if reading.tentative:
            raise Objection(f"it holds only if {reading.words}")
        if reading.in_indices or not (shapes := MatrixNames(self.link, reading)).matter:
            self.passed, self.capitals = approve(self.link, passed), [] if reading.in_indices else shapes.capitals
            return
        self.doubt = self.doubt or NOT_SCALAR
        if (bare := _without_formulas(reading)) != reading:
            self._try(bare, likely=False)

    def _mend(self, failed: Trial, later: bool, gentle: bool = False) -> Mend | None:
        """All the searches of one link share an allowance."""
        found = None
        with allowance(self._for_mends) as effort:
            found = find_mend(failed, later, gentle)
        self._for_mends = effort.left
        return found

    @cached_property
    def likeliest_failures(self) -> list[Trial]:
        """The failures, first those under what the link's own sentence says, since the author had that in mind."""

        def said_here(trial: Trial) -> int:
            return len(trial.assumed) if all(map(self.link.is_near, trial.assumed)) and not trial.reading.words else 0

        return sorted(self.failed, key=said_here, reverse=True)[:MAX_FAILURES]


def _without_formulas(reading: Reading) -> Reading:
    """A link may hold whatever its names stand for, as σ′(z) = σ(z)(1 − σ(z)) does for z = Wx."""
    return replace(reading, definitions=tuple(known for known in reading.definitions if known.parameters))


def _may_vanish(trial: Trial, link: ChainLink) -> bool:
    """Whether 0 = 0 may be an artefact of the reading."""
    reading = trial.reading
    zero = rational(reading.left) == 0 or rational(reading.right) == 0
    if reading.independent or trial.grounding.unlinked:
        slopes = (reading.left + reading.right).find("diff")
        return not zero or any(slope.args[0].op in ("name", "call") for slope in slopes)
    distant = any(not link.is_near(value) for value in trial.given_values)
    return not zero and bool(reading.words or trial.zeros or distant)
