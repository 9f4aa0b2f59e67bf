import json
import re
import subprocess
from html.parser import HTMLParser

import pytest
import sympy as sp
from oracles import needs_tex, typeset

import derive
from derive.catalog.topics import handout
from derive.write import document
from derive.write.korean import KOREAN

AS_WRITTEN = {
    "x - xz + log(1+e^-x)": r"x - xz + \log(1 + e^{-x})",
    "(y_hat - p)^2": r"(\hat{y} - p)^2",
    r"w^{(l)}_{j,i} a^{[l-1]}_{ij}": r"w^{(l)}_{j,i}a^{[l-1]}_{ij}",
    r"-p \log_2 p": r"-p\log_2 p",
    r"\mathbf{w} + learning_rate": r"\mathbf{w} + \mathrm{learning\_rate}",
    "2(x + t) - (a - b)": "2(x + t) - (a - b)",
    "ln(x) + 0.50 rate*t": r"\ln x + 0.5 \cdot \mathrm{rate} \cdot t",
    r"\varepsilon \tanh(x)^2": r"\varepsilon\tanh^2 x",
}


@pytest.mark.parametrize("source", AS_WRITTEN)
def test_latex_keeps_the_authors_order_and_names(source):
    assert derive.parse(source).latex() == AS_WRITTEN[source]


def test_json_has_each_step_with_its_rule_and_verdict():
    data = json.loads(derive.diff("y = x^2").json())
    assert data["steps"][-1] == {
        "relation": "=",
        "text": "2x",
        "latex": "2x",
        "rule": "power rule",
        "verdict": "proved",
    }


def test_markdown_has_nothing_that_github_would_unescape_or_refuse():
    text = derive.diff("x softplus(x) sigmoid(x) + z", "x", assume="z in {0, 1}").markdown()
    assert not re.search(r"\\[,{}!;]|operatorname|\\tag", text)
    assert re.search(r"(^|\n\n)\$\$\n\\begin\{aligned\}\n.*\n\\end\{aligned\}\n\$\$\n\n", text, re.DOTALL)
    assert derive.diff("x^2")._repr_markdown_().startswith("$$")


def test_a_line_without_a_proof_is_marked_in_every_format():
    page = derive.diff(sp.besselj(0, 2 * sp.Symbol("x")) * sp.Symbol("x"))
    assert "[sampled]" in page.text() and all(
        "(sampled)" in text for text in (page.latex(), page.markdown(), page.html())
    )


HOSTILE = r"<script>a()</script> $\input{/etc/x}$ `b` %&#^~|"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.words = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.words += data


def hostile_documents():
    return derive.diff(sp.Symbol(HOSTILE) ** 2), derive.huffman({HOSTILE: "1/2", "b": "1/2"})


def test_a_name_stays_text_in_html_and_markdown():
    for found in hostile_documents():
        page = Tags(found.html())
        assert "script" not in page.tags and "<script>" in page.words.replace(" ", "")
        assert not re.search(r"(?<!\\)<script|(?<!\\)\\input", found.markdown())


@needs_tex
def test_a_name_stays_text_in_latex(tmp_path):
    body = "\n\n".join(found.latex() for found in hostile_documents())
    assert r"\input" not in body and not [line for line in typeset(body, tmp_path) if line.startswith("!")]


@needs_tex
def test_the_whole_catalog_fits_a_page_and_a_column(tmp_path):
    book = handout()
    assert typeset(book.latex(width="column"), tmp_path, "a4paper,twocolumn") == []
    for name in "book.tex", "book.pdf":
        book.save(tmp_path / name)
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "-draftmode", "book.tex"], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"Overfull" not in log.stdout
    assert (tmp_path / "book.pdf").read_bytes().startswith(b"%PDF")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "old.pdf").write_text("old")
    monkeypatch.setattr(document.shutil, "which", lambda name: None)
    with pytest.raises(derive.DeriveError, match="needs TeX"):
        derive.diff("x^2").save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_html_is_one_page_that_loads_nothing(tmp_path):
    derive.show("huffman").save(tmp_path / "page.html")
    page = Tags(text := (tmp_path / "page.html").read_text("utf-8"))
    assert "math" in page.tags and not page.tags & {"script", "link", "img"} and "\\" not in text


def test_korean_reaches_every_format():
    found = derive.diff("y = 1/(1+e^-x)")
    assert all("몫의" in getattr(found, name)(lang="ko") for name in ("text", "latex", "markdown", "html", "json"))
    assert "몫의" not in found.text()


def test_each_translation_has_the_places_of_its_english():
    assert [words for words, korean in KOREAN.items() if words.count("{") != korean.count("{")] == []
