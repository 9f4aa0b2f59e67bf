"""A PDF, through the user's TeX. What TeX would leave off the page is an error."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from derive.core.errors import DeriveError

MARGIN = 125  # points from the text of an article to the edge of its paper
_OTHERWISE = "write .html or .md, which hold any text"


def typeset(source: str) -> bytes:
    if not (engine := next(filter(shutil.which, ("pdflatex", "xelatex", "lualatex")), None)):
        raise DeriveError("a PDF needs TeX, and no pdflatex is on the PATH; install TeX Live, or write .tex or .html")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.tex").write_text(source, "utf-8")
        command = [engine, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, encoding="utf-8", errors="replace"
        )
        if fault := _fault(done.stdout, bool(done.returncode)):
            raise DeriveError(f"{engine} {fault}")
        return Path(folder, "page.pdf").read_bytes()


def _fault(log: str, failed: bool) -> str | None:
    if "kotex.sty' not found" in log:
        return f"cannot set Korean without the kotex package; install that, or {_OTHERWISE}"
    if lost := re.search(r"(?:Unicode character|Missing character: There is no) (\S+)", log):
        return f"has no font for {lost[1]}; use another label or name, or {_OTHERWISE}"
    if re.search(r"unavailable in encoding", log):
        return f"has no font for an accented letter; use another label or name, or {_OTHERWISE}"
    if failed:
        return "failed: " + next((line[2:] for line in log.splitlines() if line.startswith("! ")), "no cause was given")
    if any(float(excess) > MARGIN for excess in re.findall(r"Overfull \\hbox \(([\d.]+)pt", log)):
        return f"would run a line off the page; shorten the labels or names, or {_OTHERWISE}"
    return None
