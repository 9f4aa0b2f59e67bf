"""The docs are true: their examples run, and the site builds and shows its maths with no network."""

import doctest
import importlib
import os
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import derive
import numeric
from derive.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(page for page in ROOT.glob("docs/**/*.md") if "_generated" not in page.parts)]


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if fenced(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "example.py").write_text("\n".join(fenced(page, "python")), "utf-8")
    assert runpy.run_path(str(script))


def commands(page):
    """Each `$ derive ...` with the output that is shown for it, and each command in running text."""
    for block in fenced(page, "console"):
        yield from re.findall(r"^\$ (derive (?!check).*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
    inline = re.findall(r"`(derive (?:diff|show|entropy|backprop) [^`]*)`", page.read_text("utf-8"))
    yield from ((command, "") for command in inline if not re.search(r"NAME|FORMULA|\.pdf", command))


@pytest.mark.parametrize(("command", "shown"), [found for page in PAGES for found in commands(page)])
def test_the_commands_print_what_is_shown(command, shown, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    assert main(shlex.split(command, comments=True)[1:]) == 0
    assert shown.strip() in capsys.readouterr().out


def test_the_docstrings_run():
    names = [m.name for p in (derive, numeric) for m in pkgutil.walk_packages(p.__path__, f"{p.__name__}.")]
    modules = [
        importlib.import_module(name)
        for name in names
        if ">>>" in Path(importlib.util.find_spec(name).origin).read_text("utf-8")
    ]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 5 and not sum(result.failed for result in results)


def test_the_notebook_runs_and_shows_maths():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    notebook = nbclient.execute(nbformat.read(ROOT / "docs/examples/tour.ipynb", 4), timeout=120)
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    assert sum("$$" in data.get("text/markdown", "") for data in shown) == 3
    assert any(data["text/plain"] == "[0, 1, 1, 0]" for data in shown)


def sphinx(source, output, builder="html"):
    pytest.importorskip("myst_parser")
    command = [sys.executable, "-m", "sphinx", "-q", "-W", "-b", builder, source, output]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env={**os.environ, "PYTHONUTF8": "1"})


def project(folder, formula):
    (folder / "conf.py").write_text('project = "mine"\nextensions = ["myst_parser", "derive.sphinx"]\n')
    (folder / "index.rst").write_text(f"Notes\n=====\n\n.. derive:: {formula}\n   :wrt: x\n\n.. toctree::\n\n   more\n")
    (folder / "more.md").write_text("# More\n\n```{derive} softmax\n:lang: ko\n```\n")
    return folder


@pytest.mark.parametrize(
    ("builder", "file", "shown"), [("html", "index.html", "<mi>σ</mi>"), ("latex", "mine.tex", r"\sigma(x) - z")]
)
def test_the_directive_in_a_fresh_project(builder, file, shown, tmp_path):
    done = sphinx(project(tmp_path, "H = x - xz + log(1+e^-x)"), tmp_path / "out", builder)
    assert done.returncode == 0, done.stderr
    assert shown in (tmp_path / "out" / file).read_text("utf-8")
    assert "몫의 미분법" in (tmp_path / "out" / file.replace("index", "more")).read_text("utf-8")


LOOK = """() => ({
    wide: document.documentElement.scrollWidth > window.innerWidth,
    broken: document.querySelectorAll("merror").length + [...document.images].filter(i => !i.naturalWidth).length,
    flat: [...document.querySelectorAll("math")].filter(m => !m.getBoundingClientRect().height).length,
    raw: [...document.querySelectorAll("math, .derive, .math")].some(e => /\\\\[a-z]|\\$/.test(e.textContent)),
})"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_site_shows_its_maths_offline_on_a_phone_and_a_desk(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    done = sphinx(ROOT / "docs", tmp_path)
    assert done.returncode == 0, done.stderr
    pages, requests, faults = sorted(tmp_path.rglob("*.html")), [], {}
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for width, scheme, chosen in (390, "dark", pages), (1280, "light", tmp_path.glob("path/*.html")):
            tab = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme, offline=True)
            tab.on("request", lambda request: requests.append(request.url))
            for page in chosen:
                tab.goto(page.as_uri())
                if any((seen := tab.evaluate(LOOK)).values()):
                    faults[page.name, width] = seen
    assert len(pages) > 40 and faults == {}
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
