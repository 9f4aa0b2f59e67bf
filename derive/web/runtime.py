"""Pyodide, the wheels and KaTeX as the page loads them: only what runs, as bytecode, and compressed.

A plain file host may compress nothing, so each large file is kept as NAME.gzip, which page/worker.js opens.
"""

import gzip
import io
import re
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from derive.web.packages import KATEX, PYODIDE, WHEELS, from_npm, from_pip, run, tool

_OF_PYODIDE = r"package/(pyodide\.(mjs|asm\.mjs|asm\.wasm)|pyodide-lock\.json|python_stdlib\.zip|LICENSE)"
_OF_KATEX = r"package/(?:dist/)?(katex\.min\.(js|css)|fonts/\w+-\w+\.woff2|LICENSE)"
_UNUSED = re.compile(
    r"""/(tests?|benchmarks|f2py|include|autolev)/ | \.(pyi|pyx|pxd|h|a)$ | /RECORD$ | -linux-gnu\.so$
    | ^sympy/(physics/(?!units/)\w+|holonomic|diffgeom|liealgebras|crypto)/""",
    re.VERBOSE,
)


def make(folder: Path) -> None:
    """Its `site` is to be published. Its `pyodide` is for `bytecode`."""
    site, pyodide = folder / "site", folder / "pyodide"
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        scratch = Path(name)
        tool("node")
        _take(from_npm(KATEX, scratch / "katex"), _OF_KATEX, site / "katex")
        wheels = pool.submit(from_pip, WHEELS, scratch / "wheels")
        tarball = from_npm(PYODIDE, scratch / "pyodide")
        _take(tarball, _OF_PYODIDE, pyodide)
        _take(tarball, _OF_PYODIDE, site / "pyodide")
        library, wasm = site / "pyodide/python_stdlib.zip", site / "pyodide/pyodide.asm.wasm"
        for archive, place in (library, "library"), *((wheel, "packages") for wheel in wheels.result()):
            with zipfile.ZipFile(archive) as opened:
                opened.extractall(scratch / place, (name for name in opened.namelist() if not _UNUSED.search(name)))
        parts = pool.map(lambda place: bytecode(scratch / place, folder), ["library", "packages"])
        for path, content in zip([wasm, library, site / "packages.zip"], [wasm.read_bytes(), *parts]):
            path.unlink(missing_ok=True)
            compress(content, path)


def _take(tarball: Path, wanted: str, folder: Path) -> None:
    """The files that match, each under the name in the pattern's first group."""
    with tarfile.open(tarball) as opened:
        for member in opened:
            if (found := re.fullmatch(wanted, member.name)) and (content := opened.extractfile(member)):
                (folder / found[1]).parent.mkdir(parents=True, exist_ok=True)
                (folder / found[1]).write_bytes(content.read())


def bytecode(python: Path, runtime: Path) -> bytes:
    """The folder `python` as a zip file, with bytecode in the place of source."""
    run([tool("node"), str(Path(__file__).with_name("compile.mjs")), str(runtime / "pyodide"), str(python)], "bytecode")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        for path in sorted(python.rglob("*")):
            if path.suffix != ".py":
                opened.write(path, path.relative_to(python))
    return archive.getvalue()


def compress(content: bytes, path: Path) -> None:
    path.with_name(f"{path.name}.gzip").write_bytes(gzip.compress(content, 6, mtime=0))
