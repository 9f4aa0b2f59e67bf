"""A user's label reaches every format as it is, or is refused."""

import html
import shutil
import subprocess
from fractions import Fraction

import pytest
from markdown_it import MarkdownIt

import derive

SETTABLE = ["[UNK]", "*", "α", "λx", "<s>", "a_b", "--", "don't", '"', "`", "~~a~~", "^", "#1", "50%", "&", "$5", "a|b"]
BLANK = {" ": "' '", "\n": "'\\n'"}
needs_tex = pytest.mark.skipif(not all(map(shutil.which, ("pdflatex", "pdftotext"))), reason="needs TeX and poppler")


def code(*labels):
    return derive.huffman(dict.fromkeys(labels, Fraction(1, len(labels))))


def test_text_html_and_markdown_hold_any_label():
    labels = [*SETTABLE, "고양이", "🙂", *BLANK]
    page = code(*labels)
    rendered = html.unescape(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(page.markdown()))
    assert list(page.codes) == labels
    for shown in map(BLANK.get, labels, labels):
        assert f"\n{shown} " in page.text()
        assert f"<td>{shown}</td>" in html.unescape(page.html())
        assert f"<td>{shown}</td>" in rendered


@needs_tex
def test_labels_reach_the_pdf(tmp_path):
    code(*SETTABLE, *BLANK).save(tmp_path / "code.pdf")
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "code.pdf", "-"], encoding="utf-8")
    found = {line.split()[0] for line in text.splitlines() if line.strip()}
    assert {*SETTABLE, "'\\n'"} - found == set()


@needs_tex
@pytest.mark.parametrize(
    ("label", "words"), [("🙂", "no font for 🙂"), ("猫", "no font for 猫"), ("long" * 40, "off the")]
)
def test_what_tex_would_lose_is_refused(label, words, tmp_path):
    with pytest.raises(derive.DeriveError, match=words):
        code(label, "b").save(tmp_path / "code.pdf")
    assert not list(tmp_path.iterdir())
