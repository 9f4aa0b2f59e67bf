"""A file together with those that it includes, as one stream of fragments."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from derive.core.errors import DeriveError
from derive.notes.findings import UNREADABLE, Finding
from derive.notes.formats import FORMATS, Fragment, plain

_PART_OF_TEX = ("glyphtounicode", "xy", "xypic", "epsf", "amssym", "amssym.def")


class Note:
    """`gaps` are the included files that could not be read. A `text` has no folder, so it can include none."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.folder = path.parent if text is None else None
        self.files: set[str] = set()  # each is read once
        self.gaps: list[Finding] = []
        try:
            self.fragments = list(
                self._of_file(path, ()) if text is None else self._of_text(text, path, path.suffix, ())
            )
        except RecursionError:
            raise DeriveError(f"{UNREADABLE} {shown(path)}: its blocks are nested too deeply") from None

    def _of_file(self, path: Path, within: tuple[str, ...], suffix: str = "") -> Iterator[Fragment]:
        if (real := os.path.realpath(path)) in within:
            raise DeriveError(f"{UNREADABLE} {shown(path)}: it includes itself")
        if real in self.files:
            return
        self.files.add(real)
        text = _read(path)
        if suffix == ".sty":
            yield from self._of_package(text, path, (*within, real))
            return
        try:
            yield from self._of_text(text, path, suffix or path.suffix.lower(), (*within, real))
        except DeriveError as error:
            raise DeriveError(f"{UNREADABLE} {shown(path)}: {error}") from None

    def _of_text(self, text: str, path: Path, suffix: str, within: tuple[str, ...]) -> Iterator[Fragment]:
        """A file with an unknown suffix is plain text."""
        file = shown(path) if self.folder else "<text>"
        for fragment in FORMATS.get(suffix, FORMATS[".txt"])(text.removeprefix("\ufeff")):
            try:
                if fragment.kind == "include":
                    yield from self._included(fragment.text, path, suffix, within)
                elif fragment.kind == "package":
                    yield from self._packages(fragment.text, path, within)
                else:
                    yield fragment._replace(file=file)
            except DeriveError as error:
                self.gaps.append(Finding(file, fragment.lines[0], "unread", fragment.text.strip(), error.message))

    def _included(self, name: str, path: Path, suffix: str, within: tuple[str, ...]) -> Iterator[Fragment]:
        name = re.sub(r"/?\}\s*\{", "/", name).strip(' \n"')  # \import{folder}{file}
        if found := self._find(path, *([name + ".tex", name] if suffix == ".tex" else [name.lstrip("/")])):
            own = found.suffix.lower()
            yield from self._of_file(found, within, own if own in (*FORMATS, ".sty") and own != ".txt" else suffix)
        elif name not in _PART_OF_TEX:
            cause = "there is no such file" if self.folder else "a text has no folder to find it in"
            raise DeriveError(f"{UNREADABLE} {name}: {cause}")

    def _packages(self, names: str, path: Path, within: tuple[str, ...]) -> Iterator[Fragment]:
        """Those that lie beside the note. The others are installed ones."""
        for name in names.split(","):
            if (found := self._find(path, name.strip() + ".sty")) and os.path.realpath(found) not in within:
                yield from self._of_file(found, within, ".sty")

    def _of_package(self, text: str, path: Path, within: tuple[str, ...]) -> Iterator[Fragment]:
        for fragment in FORMATS[".tex"](text):
            if fragment.kind == "package":
                yield from self._packages(fragment.text, path, within)
        yield Fragment("macros", re.sub(r"(?<!\\)%.*", "", plain(text)), [1])

    def _find(self, source: Path, *names: str) -> Path | None:
        """TeX looks beside the main file, and the other formats beside the one that names it."""
        if self.folder is None:
            return None
        folders = (self.folder, source.parent) if source.suffix.lower() == ".tex" else (source.parent, self.folder)
        paths = (folder / name for folder in folders for name in names)
        return next((Path(os.path.normpath(path)) for path in paths if os.path.isfile(path)), None)


def shown(path: Path) -> str:
    """A name that is not UTF-8 keeps its odd bytes as escapes, so that it can be printed."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise DeriveError(f"{UNREADABLE} {shown(path)}: it is not UTF-8 text") from None
    except OSError as error:
        raise DeriveError(f"{UNREADABLE} {shown(path)}: {error.strerror}") from None
