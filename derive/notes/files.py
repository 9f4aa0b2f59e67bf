"""Files and folders to a report."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from derive.core.errors import DeriveError
from derive.notes.checker import check_spans
from derive.notes.findings import Finding, Report
from derive.notes.formats import FORMATS
from derive.notes.includes import Note
from derive.notes.project import notes_in
from derive.notes.spans import find_spans

PATIENCE = 1  # seconds before a progress bar appears


def check(
    *paths: str | os.PathLike[str],
    text: str | None = None,
    format: str = "md",
    strict: bool = False,
    assume: str | None = None,
) -> Report:
    r"""Check the maths in files and folders, or in a `text` whose `format` is md, tex, rst, ipynb or txt.

    >>> check(text=r"$(a + b)^2 = a^2 + ab + b^2$").wrong[0].suggestion
    'a factor: it holds with a² + 2a·b + b²'
    """
    if (suffix := "." + format.lstrip(".")) not in FORMATS:
        raise DeriveError(f"unknown format {format}; the formats are {', '.join(known[1:] for known in FORMATS)}")
    if not paths and text is None:
        raise DeriveError("there is nothing to check; give a file, a folder or text=")
    given = [] if text is None else [Note(Path("text" + suffix), text)]
    notes = [*given, *notes_in(paths, _refuse)]
    return Report(finding for note in notes for finding in _findings(note, strict, assume))


def run(paths: list[str], as_json: bool, everything: bool, strict: bool, assume: str | None) -> int:
    """The command. A file that cannot be read does not stop the others."""
    unreadable: list[DeriveError] = []
    notes = notes_in(paths, unreadable.append)
    for error in unreadable:
        print(f"derive: {error}", file=sys.stderr)
    report = Report(_with_progress(notes, strict, assume))
    print(report.json() if as_json else report.text(everything, strict))
    return 2 if unreadable or report.gaps else 1 if report.failures(strict) else 0


def _refuse(error: DeriveError) -> None:
    raise error


def _findings(
    note: Note, strict: bool, assume: str | None, advance: Callable[[], object] = lambda: None
) -> list[Finding]:
    """`advance` is called twice for each formula: when it is found, and when it has been checked."""
    return [*check_spans(find_spans(note.fragments, advance), advance, strict=strict, assume=assume), *note.gaps]


def _with_progress(notes: list[Note], strict: bool, assume: str | None) -> list[Finding]:
    if not sys.stderr.isatty():
        return [finding for note in notes for finding in _findings(note, strict, assume)]
    from tqdm import tqdm  # slow to import

    total = sum(fragment.kind == "maths" for note in notes for fragment in note.fragments)
    with tqdm(
        total=2 * total, bar_format="checking {percentage:3.0f}%|{bar}| {remaining} left", delay=PATIENCE, leave=False
    ) as bar:
        return [finding for note in notes for finding in _findings(note, strict, assume, bar.update)]
