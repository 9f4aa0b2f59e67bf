"""A whole LaTeX file around a body: an article, or slides."""

import re
from collections.abc import Iterable, Sequence

from derive.write import latex
from derive.write.blocks import Block, Heading, assurance
from derive.write.layout import COLUMN, PAGE
from derive.write.letters import in_text
from derive.write.wording import translated

_GUTTER = 10  # points
_BEAMER = [
    r"\documentclass[10pt,aspectratio=169,t]{beamer}",
    r"\usefonttheme{serif}",
    r"\setbeamertemplate{navigation symbols}{}",
    r"\setbeamertemplate{frametitle continuation}[from second][(\insertcontinuationcount)]",
]


def file(body: str, width: float, slides: bool = False, preamble: Iterable[str] = (), paper: str = "") -> str:
    """With `slides`, the body is frames. `paper` is an option of the article class, such as a4paper."""
    options = ",".join(filter(None, [paper, "twocolumn" * (width == COLUMN)]))
    article = [rf"\documentclass{f'[{options}]' if options else ''}{{article}}"]
    if width != PAGE:
        text = 2 * COLUMN + _GUTTER if width == COLUMN else width
        article.append(rf"\usepackage[textwidth={text:.1f}pt,vmargin=1in]{{geometry}}")
    preamble = list(preamble)
    lines = [
        *(_BEAMER if slides else article),
        r"\usepackage{amsmath,amssymb}",
        *([r"\usepackage{kotex}"] if re.search("[ㄱ-ㆎ가-힣]", "".join([body, *preamble])) else []),
        r"\setlength{\parindent}{0pt}",
        r"\tracinglostchars=3 % a character that the font lacks is an error",
        r"\raggedbottom\sloppy",
        *preamble,
        r"\begin{document}",
        body,
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def whole(blocks: Sequence[Block], width: float, slides: bool = False) -> str:
    blocks = [*blocks, *assurance(blocks)]
    return file(frames(blocks, width) if slides else latex.document(blocks, width), width, slides)


def frame(title: str, body: str) -> str:
    """TeX knows the true heights, so it is left to go on to further frames, at the places that the body allows."""
    return f"\\begin{{frame}}[allowframebreaks]\n\\frametitle{{{title}}}\n{body}\n\\end{{frame}}"


def frames(blocks: Sequence[Block], width: float) -> str:
    """Each heading starts one."""
    parts: list[tuple[str, list[Block]]] = [("", [])]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append((in_text(translated(block.text)), []))
        else:
            parts[-1][1].append(block)
    return "\n".join(frame(title, latex.document(own, width)) for title, own in parts if own)
