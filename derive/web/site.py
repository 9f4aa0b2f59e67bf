"""The static site: an index.html, and two folders that are named by their contents, so that a browser may keep them.

runtime-*   Pyodide, the wheels and KaTeX, which change only when a pin does
app-*       the page, derive itself and the examples

Each is made once, in the user's cache.
"""

import hashlib
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from string import Template

from platformdirs import user_cache_path

from derive.core.errors import DeriveError
from derive.web import runtime
from derive.web.examples import examples
from derive.write.document import replace_file
from derive.write.wording import LANGUAGES

HERE = Path(__file__).parent
FOLDER = re.compile(r"(runtime|app)-[0-9a-f]{12}")
_SIGNATURE = b'<meta name="generator" content="derive web">'


def build(target: str | Path) -> None:
    """index.html is replaced last, so the site in `target` is whole throughout. Other files there are left alone."""
    index = Path(target, "index.html")
    if index.exists() and _SIGNATURE not in index.read_bytes():
        raise DeriveError(f"{index} is some other page; choose another folder")
    recipe = [HERE / name for name in ("packages.py", "runtime.py", "compile.mjs")]
    base = _cached("runtime", recipe, runtime.make, "downloading and compiling Pyodide, SymPy and the rest, once")
    sources = [*recipe, *sorted(HERE.parent.rglob("*.py")), *sorted(HERE.glob("page/*"))]
    app = _cached("app", sources, partial(_app, base), "compiling derive for the page, and working out the examples")
    published = {base.name: base / "site", app.name: app}
    for name, folder in published.items():
        _make(index.parent / name, partial(shutil.copytree, folder))
    size = sum(path.stat().st_size for folder in published.values() for path in folder.rglob("*.gzip"))
    page = Template((HERE / "page/index.html").read_text("utf-8"))
    replace_file(index, page.substitute(runtime=base.name, app=app.name, size=size).encode())
    for older in index.parent.iterdir():
        if FOLDER.fullmatch(older.name) and older.name not in published:
            shutil.rmtree(older)


def _cached(kind: str, inputs: Iterable[Path], make: Callable[[Path], None], doing: str) -> Path:
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in inputs)).hexdigest()
    if not (folder := user_cache_path("derive") / "web" / f"{kind}-{digest[:12]}").exists():
        print(f"derive: {doing}", file=sys.stderr)
    _make(folder, make)
    return folder


def _make(folder: Path, make: Callable[[Path], object]) -> None:
    """Unless it is there; whole or not at all. `make` creates the folder that it is given."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".derive-") as scratch:
            make(draft := Path(scratch, "draft"))
            if not folder.exists():  # another build may have been quicker
                draft.rename(folder)


def _app(base: Path, folder: Path) -> None:
    shutil.copytree(HERE / "page", folder, ignore=shutil.ignore_patterns("index.html"))
    with tempfile.TemporaryDirectory() as name:
        python = Path(name)
        shutil.copytree(HERE.parent, python / "derive", ignore=shutil.ignore_patterns("__pycache__", "page"))
        (python / "scipy").mkdir()
        shutil.copy(HERE / "special.py", python / "scipy")
        runtime.compress(runtime.bytecode(python, base), folder / "derive.zip")
    for lang in LANGUAGES:
        (folder / f"examples.{lang}.json").write_text(json.dumps(examples(lang)), "utf-8")
