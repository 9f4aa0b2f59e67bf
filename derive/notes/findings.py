"""What a check gives back."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Literal, get_args

LinkVerdict = Literal["holds", "wrong", "definition", "undecided", "unread"]
UNREADABLE = "cannot read"  # opens the reason for a file that was left out


@dataclass(frozen=True)
class Finding:
    """The verdict on one link. `line` is that of the expression blamed, or else of the link's right side."""

    file: str
    line: int
    verdict: LinkVerdict
    link: str
    reason: str = ""  # proved, sampled or rounded; the counterexample; or what stood in the way
    condition: str = ""
    reading: str = ""
    suggestion: str = ""

    def __str__(self) -> str:
        notes = [("", self.reason), ("given ", self.condition), ("read as ", self.reading), ("check ", self.suggestion)]
        return "\n    ".join([f"{self.file}:{self.line}: {self.verdict}: {self.link}", *(a + b for a, b in notes if b)])


class Report(tuple[Finding, ...]):
    """The findings, in the order of the files and their lines."""

    @property
    def wrong(self) -> list[Finding]:
        return [finding for finding in self if finding.verdict == "wrong"]

    @property
    def gaps(self) -> list[Finding]:
        """The included files that could not be read."""
        return [finding for finding in self if finding.verdict == "unread" and finding.reason.startswith(UNREADABLE)]

    def failures(self, strict: bool = False) -> list[Finding]:
        """The wrong links or, if `strict`, all that neither hold nor define."""
        return [finding for finding in self if finding.verdict not in ("holds", "definition")] if strict else self.wrong

    def summary(self) -> str:
        counts = Counter(finding.verdict for finding in self)
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(LinkVerdict))
        return f"{len(self)} link{'s' * (len(self) != 1)}: {tally}"

    def text(self, everything: bool = False, strict: bool = False) -> str:
        listed = self if everything else self.failures(strict) if strict else [*self.wrong, *self.gaps]
        return "\n".join([*map(str, listed), self.summary()])

    def json(self) -> str:
        return json.dumps([asdict(finding) for finding in self], ensure_ascii=False, indent=2)

    def __repr__(self) -> str:
        return self.text()
