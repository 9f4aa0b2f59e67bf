"""What a check gives back."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from derive.core.errors import DeriveError
from derive.notes.spans import Span

LinkVerdict = Literal["holds", "wrong", "definition", "undecided", "unread"]
UNREADABLE = "cannot read"  # opens the reason for a file that was left out
MAX_NAMED = 5  # files or commands in the omissions, unless everything is asked for
_UNKNOWN = "unknown command "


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

    @property
    def details(self) -> list[str]:
        notes = [("", self.reason), ("given ", self.condition), ("read as ", self.reading), ("check ", self.suggestion)]
        return [opening + note for opening, note in notes if note]

    def __str__(self) -> str:
        return "\n    ".join([f"{self.file}:{self.line}: {self.verdict}: {self.link}", *self.details])


class CheckedNote(NamedTuple):
    file: str
    spans: list[tuple[Span, list[Finding]]]  # each with the findings on the chains that begin in it
    gaps: list[Finding]

    @property
    def findings(self) -> list[Finding]:
        return [*(finding for _, found in self.spans for finding in found), *self.gaps]


class Report(tuple[Finding, ...]):
    """The findings, in the order of the files and their lines."""

    notes: tuple[CheckedNote, ...] = ()
    strict = False

    @classmethod
    def of(cls, notes: list[CheckedNote], strict: bool) -> Self:
        report = cls(finding for note in notes for finding in note.findings)
        report.notes, report.strict = tuple(notes), strict
        return report

    @property
    def wrong(self) -> list[Finding]:
        return [finding for finding in self if finding.verdict == "wrong"]

    @property
    def gaps(self) -> list[Finding]:
        """The included files that could not be read."""
        return [finding for finding in self if finding.verdict == "unread" and finding.reason.startswith(UNREADABLE)]

    @property
    def failures(self) -> list[Finding]:
        """The wrong links or, after a strict check, all that neither hold nor define."""
        return [one for one in self if one.verdict not in ("holds", "definition")] if self.strict else self.wrong

    def omissions(self, everything: bool = False) -> list[str]:
        """The files that have no links, or whose claims are mostly unread, with the cause."""
        if not self.notes:
            return ["no notes were found"]
        most = None if everything else MAX_NAMED
        unread = list(_mostly_unread(self))
        if left := len(unread) - len(unread[:most]):
            unread[most:] = [f"{_counted(left, 'more file')} with mostly unread links; --all names them"]
        empty = defaultdict(list)
        for note in self.notes:
            if not note.findings:
                cause = "no formula has a relation such as =" if note.spans else "no maths is marked, as by $...$"
                empty[cause].append(note.file)
        return [*(f"{_named(files, most)}: no links, since {cause}" for cause, files in empty.items()), *unread]

    def summary(self) -> str:
        counts = Counter(finding.verdict for finding in self)
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(LinkVerdict))
        return f"{_counted(len(self), 'link')}: {tally}"

    def text(self, everything: bool = False) -> str:
        """The summary counts no link as holding without showing what it rests on. What must be mended comes last."""
        conditional = (one for one in self if one.verdict == "holds" and one.condition)
        granted = [f"{one.file}:{one.line}: holds given {one.condition}: {one.link}" for one in conditional]
        listed = self if everything else [*granted, *self.failures, *([] if self.strict else self.gaps)]
        return "\n".join([*map(str, listed), *self.omissions(everything), self.summary()])

    def json(self) -> str:
        return json.dumps([asdict(finding) for finding in self], ensure_ascii=False, indent=2)

    def html(self) -> str:
        """A whole page that loads nothing, with the formulas typeset and each link marked by its verdict."""
        from derive.notes.page import page

        return page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a complete .html or .json file."""
        from derive.write.document import replace_file

        replace_file(path, (getattr(self, format_of(path))() + "\n").encode())

    def __repr__(self) -> str:
        return self.text()


def format_of(path: str | os.PathLike[str]) -> str:
    if (ending := Path(path).suffix.lower()) not in (".html", ".json"):
        raise DeriveError(f"{path} must end in .html or .json")
    return ending[1:]


def _mostly_unread(findings: Iterable[Finding]) -> Iterator[str]:
    claims = defaultdict(list)
    for finding in findings:
        if finding.verdict != "definition" and not finding.reason.startswith(UNREADABLE):
            claims[finding.file].append(finding)
    for file, found in sorted(claims.items(), key=lambda item: -len(item[1])):
        reasons = [finding.reason for finding in found if finding.verdict == "unread"]
        if 2 * len(reasons) > len(found):
            yield f"{file}: {len(reasons)} of {_counted(len(found), 'claim')} unread; {_commonest(reasons)}"


def _commonest(reasons: list[str]) -> str:
    """Unknown commands count as one cause, since it is mostly one file of macros that is missing."""
    ((cause, count),) = Counter(_UNKNOWN if reason.startswith(_UNKNOWN) else reason for reason in reasons).most_common(
        1
    )
    if cause == _UNKNOWN:
        commands = Counter(reason.split()[2].rstrip(";:,") for reason in reasons if reason.startswith(_UNKNOWN))
        cause += _named([command for command, _ in commands.most_common()], MAX_NAMED)
    return f"the commonest cause, in {count}: {cause}"


def _named(names: list[str], most: int | None) -> str:
    left = len(names) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {left} more" if left else "")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
