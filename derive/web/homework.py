"""Pasted work, line by line with what the notes checker finds there."""

import re
from collections import Counter
from dataclasses import asdict

from derive.core.errors import DeriveError
from derive.notes.files import check
from derive.web.view import Data

LONGEST = 200_000  # characters
_MARKED_MATHS = re.compile(r"\$|\\[\[(]|\\begin\{(?!cases|.?matrix)|```math|\.\. math::|:math:")
_RELATION = re.compile(r"[=<>≤≥≈]|\\[lg]eq?\b")
# What may stand before the maths on a line: a number or a bullet, and words with a colon
_LEAD = re.compile(r"\s*(?:(?:\(?\d+[.)]|\(?[a-z]\)|[*•])\s+(?![-+*/=^]))?(?:[^\W\d_]{2,}[\w ]*:(?!=))?")


def checked(text: str, strict: bool = False) -> Data:
    if len(text) > LONGEST:
        raise DeriveError(f"the page checks at most {LONGEST:,} characters; `derive check` has no such limit")
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    source = "\n".join(lines if _MARKED_MATHS.search(text) else map(_as_maths, lines))
    report = check(text=source, format=_format(text), strict=strict)
    rows: list[Data] = [{"text": line, "findings": []} for line in lines]
    for finding in report:
        rows[min(max(finding.line, 1), len(rows)) - 1]["findings"].append(asdict(finding))
    return {"lines": rows, "counts": Counter(finding.verdict for finding in report)}


def _format(text: str) -> str:
    if re.search(r"\\(documentclass|begin\{document\}|(sub)*section\*?\{)", text):
        return "tex"
    return "rst" if re.search(r"\.\. math::|:math:`", text) else "md"


def _as_maths(line: str) -> str:
    """Homework is typed with no dollars. There, a line with a relation is a display."""
    if not _RELATION.search(line):
        return line
    lead = _LEAD.match(line)
    assert lead
    return f"$${line[lead.end() :]}$$"
