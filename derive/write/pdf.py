"""A PDF, through the user's TeX. What TeX would leave off the page is an error."""

import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

from derive.core.errors import DeriveError

_OTHERWISE = "write .html or .md, which hold any text"
_CONFINED = {"openin_any": "p", "openout_any": "p", "max_print_line": "1000"}  # no file above its own folder
_OVERFULL = re.compile(r"Overfull \\hbox \(([\d.]+)pt too wide\).*?(\d+)$", re.M)
_NOTICEABLE = 3  # points


def typeset(source: str, margin: float, name: str = "", pictures: Mapping[str, Path] | None = None) -> bytes:
    """`margin` is the room beside the text. Comments such as `% line 7` trace a fault to the file `name`."""
    if not (engine := next(filter(shutil.which, ("pdflatex", "xelatex", "lualatex")), None)):
        raise DeriveError("a PDF needs TeX, and no pdflatex is on the PATH; install TeX Live, or write .tex or .html")

    def place(line: str) -> str:
        marks = re.findall(r"^% line (\d+)$", "\n".join(source.split("\n")[: int(line)]), re.M)
        return f"{name}:{marks[-1]}: " if marks else ""

    with tempfile.TemporaryDirectory() as folder:
        for path, file in (pictures or {}).items():
            (copy := Path(folder, path)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        Path(folder, "page.tex").write_text(source, "utf-8")
        command = [engine, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
        done = subprocess.run(command, cwd=folder, env=os.environ | _CONFINED, capture_output=True, input=b"")
        log = done.stdout.decode("utf-8", "replace")
        if fault := _fault(log, bool(done.returncode)):
            stopped = "' not found" not in log and re.search(r"^l\.(\d+) ", log, re.M)
            raise DeriveError(f"{place(stopped[1]) if stopped else ''}{engine} {fault}")
        for excess, line in _OVERFULL.findall(log):
            if float(excess) > margin:
                raise DeriveError(f"{place(line)}{engine} would run a line off the page; shorten it, or {_OTHERWISE}")
            if float(excess) > _NOTICEABLE:
                warnings.warn(f"{place(line)}a line is {float(excess):.0f} pt too wide", stacklevel=3)
        return Path(folder, "page.pdf").read_bytes()


def _fault(log: str, failed: bool) -> str | None:
    if "kotex.sty' not found" in log:
        return f"cannot set Korean without the kotex package; install that, or {_OTHERWISE}"
    if missing := re.search(r"File `(\w+)\.(?:sty|cls)' not found", log):
        return f"lacks the package {missing[1]}; install that, or write .tex"
    if lost := re.search(r"(?:Unicode character|Missing character: There is no) (\S+)", log):
        return f"has no font for {lost[1]}; leave that out, or {_OTHERWISE}"
    if re.search(r"unavailable in encoding", log):
        return f"has no font for an accented letter; leave that out, or {_OTHERWISE}"
    if failed:
        return "failed: " + next((line[2:] for line in log.splitlines() if line.startswith("! ")), "no cause was given")
    return None
