"""Pasted work, line by line with what the notes checker finds there."""

import re
import unicodedata
from collections import Counter
from dataclasses import asdict

from derive.catalog.functions import VOCABULARY
from derive.core.alphabet import LETTERS
from derive.core.errors import DeriveError
from derive.notes.files import check
from derive.web.view import Data

LONGEST = 200_000  # characters
_MARKED_MATHS = re.compile(r"(?s)\$.*\$|\\[\[(]|\\begin\{(?!cases|.?matrix)|```math|\.\. math::|:math:")
_RELATION = re.compile(r"[=<>≤≥≈]|\\[lg]eq?\b")
_LABEL = re.compile(
    r"""\s* (?: [*•]\s | [^\W\d_]{2,}[\w ]*:(?!=)  # a bullet, or "Step 2:"
    | (?:-\s)? (?:\(?(?:Q?\d+|[a-z])\) | Q?\d+\.) \s (?!\s*(?:[*/^+]|-\s)) )  # "1.", "(a)" or "Q1)" """,
    re.VERBOSE,
)
_WORD = re.compile(r"(?<!\S)\(?(?P<word>[^\W\d_]+)[).,:]*(?!\S)")
_SHORT_WORDS = frozenset("and but get is let now of so the we".split())


def checked(text: str, strict: bool = False) -> Data:
    if len(text) > LONGEST:
        raise DeriveError(f"the page checks at most {LONGEST:,} characters; `derive check` has no such limit")
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    source = "\n".join(lines if _MARKED_MATHS.search(text) else map(_as_maths, lines, [*lines[1:], ""]))
    report = check(text=source, format=_format(text), strict=strict)
    rows: list[Data] = [{"text": line, "findings": []} for line in lines]
    for finding in report:
        rows[min(max(finding.line, 1), len(rows)) - 1]["findings"].append(asdict(finding))
    return {"lines": rows, "counts": Counter(finding.verdict for finding in report)}


def _format(text: str) -> str:
    if re.search(r"\\(documentclass|begin\{document\}|(sub)*section\*?\{)", text):
        return "tex"
    return "rst" if re.search(r"\.\. math::|:math:`", text) else "md"


def _as_maths(line: str, following: str) -> str:
    """Working is typed with no dollars. Its maths is what stands around a relation, as far as the nearest words."""
    label = _LABEL.match(line)
    start = label.end() if label else 0
    goes_on = _RELATION.match(following.lstrip())
    if relation := _RELATION.search(line, start):
        middle = relation.start()
    elif goes_on:
        middle = len(line)
    else:
        return line
    words = [word for word in _WORD.finditer(line, start) if _is_prose(word)]
    start = max((word.end() for word in words if word.end() <= middle), default=start)
    end = min((word.start() for word in words if word.start() > middle), default=len(line))
    remark = "" if goes_on else line[end:]  # words would end the chain
    return f"{line[:start].lstrip()} $${line[start:end]}$$ {remark}" if line[start:end].strip() else line


def _is_prose(found: re.Match[str]) -> bool:
    """Short runs of letters are products, and a word beside an operator is a name."""
    word, before, after = found["word"], found.string[: found.start()], found.string[found.end() :]
    if word in VOCABULARY:  # "multiply out" is no call
        return bool((more := _WORD.match(found.string, found.end() + 1)) and more["word"] in ("out", "by", "of"))
    if word in LETTERS or word in ("else", "otherwise", "where"):
        return False
    is_operand = re.search(r"[-+*/^=<>]\s*$", before) or re.match(r"\s*[-+*/^=<>]", after)
    is_foreign = any(unicodedata.category(letter) == "Lo" for letter in word)
    return is_foreign or word.lower() in _SHORT_WORDS or (not is_operand and (len(word) > 3 or word == "by"))
