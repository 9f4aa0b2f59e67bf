"""Anything that can be written out, and the files that it can be saved as."""

import json
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from derive.core.errors import DeriveError
from derive.write import html, latex, layout, markdown, paper, pdf, terminal
from derive.write.blocks import Block
from derive.write.layout import Width
from derive.write.wording import language


class Document(ABC):
    """In each format, `lang` is that of the words: "en" or "ko"."""

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @abstractmethod
    def data(self) -> dict[str, Any]: ...

    def brief(self) -> Self:
        return self

    def latex(self, lang: str = "en", *, width: Width = None, slides: bool = False) -> str:
        """LaTeX for a document's body, or frames for beamer. It needs amsmath and amssymb.

        `width` is that of the text: "column", a length such as "8.5cm", or a number of points.
        """
        with language(lang):
            return (paper.frames if slides else latex.document)(self.blocks(), layout.points(width, slides))

    def markdown(self, lang: str = "en") -> str:
        with language(lang):
            return markdown.document(self.blocks())

    def html(self, lang: str = "en") -> str:
        """A whole page that loads nothing, with the maths as MathML."""
        with language(lang):
            return html.page(self.blocks(), lang)

    def text(self, width: int = terminal.WIDTH, lang: str = "en") -> str:
        with language(lang):
            return terminal.document(self.blocks(), width)

    def json(self, lang: str = "en") -> str:
        with language(lang):
            return json.dumps(self.data(), ensure_ascii=False, indent=2)

    def save(
        self, path: str | os.PathLike[str], lang: str = "en", *, width: Width = None, slides: bool = False
    ) -> None:
        """Write a complete file, in the format that its ending names: .tex, .pdf, .md, .html, .json or .txt."""
        formats = {".md": self.markdown, ".html": self.html, ".json": self.json, ".txt": self.text}
        if (ending := Path(path).suffix.lower()) in formats:
            layout.refuse_off_paper(width, slides)
            replace_file(path, (formats[ending](lang=lang) + "\n").encode())  # type: ignore[operator]
        elif ending in (".tex", ".pdf"):
            points = layout.points(width, slides)
            with language(lang):
                source = paper.whole(self.blocks(), points, slides)
            replace_file(
                path, source.encode() if ending == ".tex" else pdf.typeset(source, layout.margin(points, slides))
            )
        else:
            raise DeriveError(f"{path} must end in .tex, .pdf, {', '.join(formats)}")

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()


def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Whole or not at all."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise DeriveError(f"cannot write {path}: there is no folder {Path(path).parent}")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".derive-") as folder:
        (draft := Path(folder, "draft")).write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
