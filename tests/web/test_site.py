"""Building and serving, without the downloads."""

import ast
import re
import sys
import threading
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import derive
from derive.cli import main
from derive.web import packages, server, site

ROOT = Path(derive.__file__).parent
# Each is imported inside a function, for what the page never does.
LEFT_OUT = {
    "math_core": "HTML",
    "latexify": "Python functions",
    "tqdm": "a terminal",
    "chardet": "files",
    "joblib": "many files",
}
SHIPPED = {wheel.name: wheel.version for wheel in packages.WHEELS}


def imports(node, is_lazy=False):
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_lazy) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((f"{node.module}.{alias.name}", is_lazy) for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imports(child, is_lazy or isinstance(node, ast.FunctionDef))


def outside_imports(module):
    """Of every module of derive that this one can reach."""
    seen, waiting = set(), [module]
    while waiting:
        parts = waiting.pop().split(".")[1:]
        places = (ROOT.joinpath(*parts[:k]) for k in range(1, len(parts) + 1))
        for path in (own for place in places for own in (place.with_suffix(".py"), place / "__init__.py")):
            if path.exists() and path not in seen:
                seen.add(path)
                for name, is_lazy in imports(ast.parse(path.read_text("utf-8"))):
                    if (top := name.partition(".")[0]) == "derive":
                        waiting.append(name)
                    elif top not in sys.stdlib_module_names:
                        yield top, is_lazy, path.name


def test_the_page_has_every_package_that_it_can_import():
    providers, found = packages_distributions(), set(outside_imports("derive.web.engine"))
    assert {"sympy", "flint", "markdown_it"} <= {top for top, _, _ in found}
    missing = [
        (top, path)
        for top, is_lazy, path in found
        if not (is_lazy and top in LEFT_OUT) and not SHIPPED.keys() & map(canonicalize_name, providers[top])
    ]
    assert missing == []


def test_the_pins_meet_what_derive_and_the_wheels_require():
    own = tomllib.loads((ROOT.parent / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    for need in map(Requirement, own):
        assert need.name not in SHIPPED or need.specifier.contains(SHIPPED[need.name])
    needs = (Requirement(line) for name in SHIPPED for line in requires(name) or ())
    assert {canonicalize_name(need.name) for need in needs if not need.marker} <= SHIPPED.keys()


def test_every_word_of_the_page_is_in_korean_and_no_text_becomes_markup():
    scripts = {path.name: path.read_text("utf-8") for path in (ROOT / "web/page").glob("*.js")}
    page, table = (ROOT / "web/page/index.html").read_text("utf-8"), scripts.pop("words.js")
    used = re.findall(r'data-(?:text|label|placeholder)="([^"]+)"', page)
    used += re.findall(r'say\("([^"]+)"\)', "".join(scripts.values()))
    assert len(used) > 40 and [words for words in used if not re.search(rf'  "?{re.escape(words)}"?:', table)] == []
    assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|eval\(", "".join(scripts.values()))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(site, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache/web"


def test_a_missing_tool_is_named_and_nothing_is_left(empty_cache, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["web", "-o", str(tmp_path / "site")]) == 2
    assert "Node.js" in capsys.readouterr().err
    assert not (tmp_path / "site").exists() and not any(empty_cache.iterdir())


def test_a_download_with_another_checksum_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "tool", str)
    monkeypatch.setattr(packages, "run", lambda *_: (tmp_path / "npm/katex.tgz").write_bytes(b"another file"))
    with pytest.raises(derive.DeriveError, match=r"katex .* checksum"):
        packages.from_npm(packages.KATEX, tmp_path / "npm")


def test_a_tool_s_own_complaint_is_passed_on():
    with pytest.raises(derive.DeriveError, match="no such registry"):
        packages.run([sys.executable, "-c", "raise SystemExit('no such registry')"], "katex")


def test_another_page_is_not_replaced(empty_cache, tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    with pytest.raises(derive.DeriveError, match="some other page"):
        site.build(tmp_path)
    assert (tmp_path / "index.html").read_text() == "my home page"


def test_the_server_is_on_loopback_and_lets_a_browser_keep_what_cannot_change(tmp_path):
    (folder := tmp_path / "app-0123456789ab").mkdir()
    (folder / "app.js").touch()
    (tmp_path / "index.html").touch()
    with server.listen(tmp_path, 0) as served:
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        try:
            host, port = served.server_address
            get = build_opener(ProxyHandler({})).open
            index, script = (get(f"http://{host}:{port}/{path}").headers for path in ("", f"{folder.name}/app.js"))
            with pytest.raises(derive.DeriveError, match="--port"):
                server.listen(tmp_path, port)
        finally:
            served.shutdown()
    assert host == "127.0.0.1" and index["Cache-Control"] == "no-store"
    assert "immutable" in script["Cache-Control"] and script["Content-Type"] == "text/javascript"
