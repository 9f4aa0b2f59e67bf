"""Files and folders to a report."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from derive.core.errors import DeriveError
from derive.notes.checker import check_spans
from derive.notes.findings import Finding, Report
from derive.notes.formats import FORMATS
from derive.notes.includes import Note
from derive.notes.spans import find_spans

PATIENCE = 1  # seconds before a progress bar appears
_NOT_NOTES = ("node_modules", "site-packages", "_build")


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
    notes = [*given, *_outermost([Note(path) for path in notes_in(paths)])]
    return Report(finding for note in notes for finding in _findings(note, strict, assume))


def run(paths: list[str], as_json: bool, everything: bool, strict: bool, assume: str | None) -> int:
    """The command. A file that cannot be read does not stop the others."""
    notes, unreadable = [], False
    for path in notes_in(paths):
        try:
            notes.append(Note(path))
        except DeriveError as error:
            print(f"derive: {error}", file=sys.stderr)
            unreadable = True
    report = Report(_with_progress(_outermost(notes), strict, assume))
    print(report.json() if as_json else report.text(everything, strict))
    return 2 if unreadable or report.gaps else 1 if report.failures(strict) else 0


def notes_in(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Path]:
    """A folder stands for the notes in it, at any depth, apart from hidden and generated ones."""
    for path in paths:
        if not os.path.isdir(path):
            yield Path(path)
        for folder, folders, files in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_NOTES)
            yield from (Path(folder, name) for name in sorted(files) if Path(name).suffix.lower() in FORMATS)


def _outermost(notes: list[Note]) -> list[Note]:
    """Without those that another includes, since they are checked there, with its macros and definitions."""
    kept: set[Note] = set()
    covered: set[str] = set()
    for note in sorted(notes, key=lambda note: len(note.files), reverse=True):
        if not note.files <= covered:
            kept.add(note)
            covered |= note.files
    return [note for note in notes if note in kept]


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
