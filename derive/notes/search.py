"""A link tried under reading after reading, until one holds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial

from derive.core.tree import COMPARISONS, Node, add, rational
from derive.notes.alternatives import alternatives, index_cases
from derive.notes.approval import Objection, approve
from derive.notes.environment import Given
from derive.notes.link import Link, stated
from derive.notes.matrices import Shapes
from derive.notes.mends import find_mend
from derive.notes.reading import NOT_SCALAR, Reading, Unknown
from derive.notes.trial import Exhausted, Quota, Trial, is_borne_out, trials
from derive.verify.prover import Prover, Verdict

MAX_FAILURES = 6  # failures in which a mend is sought
MAX_PROOF = 400  # nodes
ROUNDING = "the gap may come from rounding on the way"


class Search:
    def __init__(self, link: Link) -> None:
        self.link, self.quota = link, Quota()
        self.passed: list[Trial] = []
        self.failed: list[Trial] = []  # under the readings that are likely enough to show a slip
        self.obstacle = ""  # why the first reading could not be tried
        self.doubt = ""  # why the link must not be called wrong
        self.capitals: list[Node] = []  # that the approval takes for numbers
        self.mend = cache(partial(find_mend, quota=Quota()))
        tried: list[Reading] = []
        try:
            for reading, likely in self._readings():
                if reading not in tried:
                    tried.append(reading)
                    self._try(reading, likely)
                if self.passed:
                    break
        except Exhausted as exhausted:
            self.doubt = str(exhausted)

    def _readings(self) -> Iterator[tuple[Reading, bool]]:
        said = []
        for reading in stated(self.link):
            said.append(reading)
            yield reading, True
        fullest = max(said, key=lambda reading: len(reading.conditions) + len(reading.definitions))
        bases = [said[0]] if fullest == said[0] else [said[0], fullest]
        if self.failed and self.failed[0].reading not in bases:  # the first could not be tried
            bases.append(self.failed[0].reading)
        has_matrices = self.obstacle == NOT_SCALAR or said[0].find("transpose")
        if has_matrices or self._shapes(said[0]).matter:
            bare = [] if self.link.find("diff") else [_without_formulas(said[0])]
            yield from ((other, False) for base in (*bases, *bare) if (other := self._shapes(base).on_entries()))
        if has_matrices and not self.failed:
            # What holds for matrices holds for numbers, so those can show a slip, though they cannot approve.
            bases = [base.varied("every matrix is 1 × 1", tentative=True, scalar=True) for base in bases]
            yield from ((base, True) for base in bases)
        cases = [case for base in bases for case in index_cases(self.link, base)]
        yield from ((case, True) for case in cases)
        for base in *bases, *cases[:2]:
            yield from alternatives(self.link, base)

    def _shapes(self, reading: Reading) -> Shapes:
        return Shapes(self.link, reading, [definition.body.side.text for definition in reading.definitions])

    def _try(self, reading: Reading, likely: bool) -> None:
        try:
            done = trials(reading, self.link.relation, self.quota, thorough=not reading.tentative)
        except Unknown as unknown:
            self.obstacle = self.obstacle or str(unknown)
            return
        if done[-1].miss is not None:
            if likely:
                self.failed.append(done[-1])
        elif all(trial.trivial for trial in done) and _may_vanish(done[0], self.link):
            self.obstacle = self.obstacle or "both sides may be zero only because nothing relates them"
        elif reading.tentative:
            self.doubt = self.doubt or f"it holds only if {reading.words}"
        elif any(trial.drifted for trial in done):
            self.doubt = self.doubt or ROUNDING
        elif not reading.on_entries and (shapes := self._shapes(reading)).matter:
            self.doubt = self.doubt or NOT_SCALAR
            if on_entries := shapes.on_entries():
                self._try(on_entries, likely=False)
            if not self.passed and (bare := _without_formulas(reading)) != reading:
                self._try(bare, likely=False)
        else:
            try:
                self.passed = approve(self.link, done, self.quota)
                self.capitals = [] if reading.on_entries else shapes.capitals
            except Objection as objection:
                self.doubt = self.doubt or str(objection)

    def holds(self, reading: Reading) -> bool:
        try:
            return is_borne_out(trials(reading, self.link.relation, self.quota))
        except Unknown:
            return False

    @cached_property
    def method(self) -> str:
        """How a link that holds was checked. A small case of a general claim is a sample, however it is checked."""
        trial = self.passed[0]
        if any(other.rounded for other in self.passed):
            return "rounded"
        small_case = trial.grounding.sized or trial.reading.size or trial.reading.on_entries or trial.grounding.guesses
        if small_case or trial.zeros or self.link.relation in COMPARISONS or trial.whole.size > MAX_PROOF:
            return Verdict.SAMPLED
        moving = tuple(part.args[1] for part in add(trial.left, trial.right).find("diff"))
        proved = Prover(trial.scope, trial.right, moving).equal(trial.left, trial.right)
        return Verdict.PROVED if proved else Verdict.SAMPLED

    @cached_property
    def likeliest_failures(self) -> list[Trial]:
        """The failures, first those under what the link's own sentence says, since the author had that in mind."""

        def said_here(trial: Trial) -> int:
            given: list[Given] = [
                *trial.reading.conditions,
                *(value for value in trial.grounding.used if value.is_value),
            ]
            return len(given) if all(map(self.link.is_near, given)) and not trial.reading.words else 0

        return sorted(self.failed, key=said_here, reverse=True)[:MAX_FAILURES]


def _without_formulas(reading: Reading) -> Reading:
    """A link may hold whatever its names stand for, as σ′(z) = σ(z)(1 − σ(z)) does for z = Wx."""
    return replace(reading, definitions=tuple(known for known in reading.definitions if known.parameters))


def _may_vanish(trial: Trial, link: Link) -> bool:
    """Whether 0 = 0 may be an artefact of the reading."""
    reading = trial.reading
    zero = rational(reading.left) == 0 or rational(reading.right) == 0
    if reading.independent:
        slopes = (reading.left + reading.right).find("diff")
        return not zero or any(slope.args[0].op in ("name", "call") for slope in slopes)
    distant = any(value.is_value and not link.is_near(value) for value in trial.grounding.used)
    return not zero and bool(reading.words or trial.zeros or distant)
