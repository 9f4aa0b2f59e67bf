"""A mistake in a directive is the author's, and is reported as such."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

MISTAKES = {
    "x^2\n:ordr: 2": "no option ordr; did you mean order?",
    "x^2\n:order: two": "a whole number from 1",
    "x^2\n:level: short": "full, brief or components",
    "x^2\n:lang: fr": "en or ko",
    "x^2\n:wrt:": "needs a value",
    "x^2\n:wrt: y": "no variable y",
    "sofmax": "did you mean softmax?",
    "softmax\n:order: 2": "order is for a formula",
    "(x + 1": "(",
}


def test_each_mistake_fails_the_build_with_its_file_and_line(tmp_path):
    pytest.importorskip("myst_parser")
    (tmp_path / "conf.py").write_text('extensions = ["myst_parser", "derive.sphinx"]\n')
    (tmp_path / "index.rst").write_text("Notes\n=====\n")
    for k, source in enumerate(MISTAKES):
        (tmp_path / f"r{k}.rst").write_text("Title\n=====\n\n.. derive:: " + source.replace("\n", "\n   ") + "\n")
        (tmp_path / f"m{k}.md").write_text(f"# Title\n\nText\n```{{derive}} {source}\n```\n")
    command = [sys.executable, "-m", "sphinx", "-q", "-j", "2", "-b", "text", tmp_path, tmp_path / "out"]
    for _ in range(2):  # the second build finds nothing changed
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert done.returncode == 1 and "Traceback" not in done.stderr
        for k, words in enumerate(MISTAKES.values()):
            for place in f"r{k}.rst:4: ERROR", f"m{k}.md:4: ERROR":
                assert any(place in line and words in line for line in done.stderr.splitlines()), (place, done.stderr)


def test_an_epub_is_well_formed_with_givens_and_labels(tmp_path):
    pytest.importorskip("myst_parser")
    settings = 'extensions = ["myst_parser", "derive.sphinx"]\nversion = copyright = "1"\nexclude_patterns = ["out"]\n'
    (tmp_path / "conf.py").write_text(settings)
    (tmp_path / "index.rst").write_text(
        "Notes\n=====\n\nA\n-\n\n.. given:: y = 7x\n\n- In a list:\n\n  .. derive:: y^2\n     :label: square\n\n"
        "See :eq:`square`.\n\nB\n-\n\n.. derive:: y^3\n\n.. derive:: huffman\n\n.. toctree::\n\n   more\n"
    )
    (tmp_path / "more.md").write_text(
        "# More\n```{given} u = 5x\n```\n## Inner\n```{derive} u + y\n:wrt: x\n:hide: steps\n```\n"
    )
    subprocess.run([sys.executable, "-m", "sphinx", "-q", "-b", "epub", tmp_path, tmp_path / "out"], check=True)
    pages = {page.stem: ElementTree.parse(page).getroot() for page in (tmp_path / "out").glob("*.xhtml")}
    index, more = ("".join("".join(pages[name].itertext()).split()) for name in ("index", "more"))
    assert "See(1)." in index and "=3y2" in index and "14y" in index and "(u+y)=5" in more
    assert any(element.get("id") == "equation-square" for element in pages["index"].iter())
