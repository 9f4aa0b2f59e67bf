"""`derive build`: a Markdown file with directives, to one document."""

import os
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from derive.core.errors import DeriveError
from derive.handout import html, latex, markdown, source
from derive.handout.elements import Element, Handout
from derive.handout.exercise import hidden
from derive.write import layout, pdf
from derive.write.document import replace_file
from derive.write.wording import language, translated

MAX_BYTES = 1_000_000
Place = str | os.PathLike[str]


def build(
    path: Place,
    output: Place,
    *,
    hide: str | Iterable[str] = (),
    solutions: Place | None = None,
    lang: str | None = None,
    width: layout.Width = None,
    slides: bool = False,
) -> None:
    """Write the notes at `path`, with each derivation worked, as a .pdf, .tex, .html or .md file.

    `hide` is any of "answers", "steps", "lines" and "reasons". `solutions` is a second file, in which nothing is
    hidden; the first then hides the answers, unless it is told what to hide. `lang` overrules the notes' own.
    """
    notes, text = Path(path), _text(Path(path))
    outputs = [(output, hidden(hide or ("answers" if solutions else ())))]
    outputs += [(solutions, frozenset())] if solutions else []
    _check_places(notes, [place for place, _ in outputs], width, slides)
    points = latex.WIDTH if width is None and not slides else layout.points(width, slides)
    contents = []
    with tqdm(total=text.count("{derive}"), desc="deriving", delay=1, leave=False, disable=None) as bar:
        for count, (place, hides) in enumerate(outputs):
            handout = source.read(text, notes, hides, lang, (lambda: None) if count else bar.update)
            with language(handout.lang):
                if count:
                    handout.front["version"] = [Element("text", 1, value=translated("Solutions"))]
                contents.append(_written(handout, Path(place).suffix.lower(), points, slides))
    for (place, _), content in zip(outputs, contents):
        replace_file(place, content)


def _check_places(notes: Path, places: list[Place], width: layout.Width, slides: bool) -> None:
    taken = [notes.resolve()]
    for place in places:
        if (ending := Path(place).suffix.lower()) not in (".pdf", ".tex", ".html", ".md"):
            raise DeriveError(f"{place} must end in .pdf, .tex, .html or .md")
        if ending in (".html", ".md"):
            layout.refuse_off_paper(width, slides)
        if (file := Path(place).resolve()) in taken or (file.exists() and file.samefile(notes)):
            raise DeriveError(f"{place} would be written over; the notes and each output need files of their own")
        if not file.parent.is_dir():
            raise DeriveError(f"cannot write {place}: there is no folder {Path(place).parent}")
        taken.append(file)


def _written(handout: Handout, ending: str, width: float, slides: bool) -> bytes:
    if ending in (".html", ".md"):
        return (html.page(handout) if ending == ".html" else markdown.file(handout)).encode()
    tex = latex.file(handout, width, slides)
    pictures = {own.value[1]: own.value[0] for own in handout.walk() if own.kind == "image"}
    return tex.encode() if ending == ".tex" else pdf.typeset(tex, layout.margin(width, slides), handout.name, pictures)


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DeriveError(f"{path} is larger than {MAX_BYTES:,} bytes")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise DeriveError(f"cannot read {path}: it is not UTF-8 text") from None
    except OSError as error:
        raise DeriveError(f"cannot read {path}: {error.strerror}") from None
