"""One source gives the same handout in each format, and a mistake in it is named with its line."""

import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from oracles import needs_tex

import derive
from derive.cli import main

SHEET = Path(__file__).parents[2] / "docs/examples/sheet.md"
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")

EVERYTHING = r"""# Week $n$ & "after"

<!-- not for students

at all -->
\DeclareMathOperator{\tr}{tr}

It costs $5 or $6, α ≤ \(\beta\), see \[1\] and [a page](https://example.org/a_b?c=1&d#e).[^why]
The sum
$$
a
+ b
- \tr C \label{sum}
$$
is \eqref{sum}, and {eq}`last` comes later.

[^why]: Because $1 < 2$.

\begin{align}
f &= (x + 1)^2 \\[2pt]
  &= x^2 + 2x + 1 \nonumber \\
  &\ge 0 & \text{if $x ∈ \R$} \label{bound}
\end{align}

\[ g \stackrel{\eqref{bound}}{=} \begin{cases} 1 & x > 0 \\ 0 & x \le 0 \end{cases} \tag{*} \]

## Lists

3. third
   1. inner

      '''{derive} x^2 e^x
      :label: last
      '''
4. *fourth* and **bold**

> quoted

'''python
if a: print("{b}")  # 5%
'''

| left | right |
|---|--:|
| $$x^2$$ | A remark that is so long that it cannot stand on one line of the page, whatever its size, nor on two. |
"""


def body_of(page):
    return ElementTree.fromstring(re.search(r'(?s)<div class="derive">.*</div>', page)[0])


def test_html_has_every_part_and_each_citation_has_its_target(built):
    page = built(EVERYTHING, "html")
    root = body_of(page)
    words = "".join(root.itertext())
    assert "".join(root.find("header/h1").itertext()) == "Week n & “after”" and "students" not in page
    assert "It costs $5 or $6" in words and "see [1] and" in words and 'print("{b}")' in words
    assert [own.text for own in root.iter("span") if own.get("class") == "number"] == [
        "(1)",
        "(2)",
        "(3)",
        "(*)",
        "(4)",
    ]
    assert [own.get("href") for own in root.iter("a") if own.text[0] == "("] == ["#equation-1", "#equation-4"]
    assert {own.get("href")[1:] for own in root.iter("a") if own.get("href")[0] == "#"} <= {
        own.get("id") for own in root.iter()
    }
    assert root.find("ol").get("start") == "3" and root.find("ol/li/ol/li/div").get("class") == "steps"
    assert root.find("ul") is None  # the + and the - in the display open no list
    assert not re.search(r"<script|<link|src=\"http", page)


def test_markdown_keeps_its_structure_and_needs_no_extension(built):
    text = built(EVERYTHING)
    assert not re.search(r"\{derive\}|\{eq\}|\\label|\\eqref|\\tr\b|operatorname|\\R\b", text)
    assert "is (1), and (4) comes later" in text and r"\stackrel{\text{(3)}}" in text and "```python" in text
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert re.search(r'(?s)<ol start="3">.*<ol>.*product rule.*</ol>.*fourth.*</ol>.*<blockquote>.*<table>', page)


@needs_tex
@pytest.mark.parametrize("width", [None, "column"])
def test_latex_compiles_in_one_pass_with_no_overfull_line(built, width, tmp_path):
    tex = built(EVERYTHING, "tex", width=width)
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "out.tex"], cwd=tmp_path, encoding="latin-1")
    assert "Overfull" not in log and "undefined" not in log and "mktexpk" not in log
    assert re.findall(r"\\tag\{(.*?)\}", tex) == ["1", "2", "3", "*"] and r"\normalsize(4)" in tex


@needs_tex
@needs_poppler
def test_the_command_makes_a_sheet_and_its_solutions(tmp_path):
    assert main(["build", str(SHEET), "-o", str(tmp_path / "a.pdf"), "--solutions", str(tmp_path / "b.pdf")]) == 0
    sheet, solutions = (subprocess.check_output(["pdftotext", tmp_path / f"{k}.pdf", "-"], text=True) for k in "ab")
    for words in "Solutions", "Jensen", "nearest float", "quotient rule":
        assert words in solutions and words not in sheet
    assert all("Use (2) to find" in text and "Jacobian of a linear map" in text for text in (sheet, solutions))


def test_slides_start_at_headings_and_rules(built):
    tex = built("# Talk\n\n## One\n\na\n\n---\n\nb\n\n## Two\n\n'''{derive} x^2\n'''\n", "tex", slides=True)
    assert "{beamer}" in tex and re.findall(r"\\frametitle\{(.*)\}", tex) == ["One", "One", "Two"]


def test_front_matter_gives_the_heading_and_the_language(built):
    text = built("---\ntitle: 'A: b'\nauthor:\n  - Kim\n  - Lee\nlang: ko-KR\n---\n# Part\n\n'''{derive} 1/(1+x)\n'''")
    assert text.startswith("# A: b\n\nKim, Lee\n\n## Part\n") and "몫의" in text


def test_a_file_as_windows_saves_it_gives_the_same(built, tmp_path):
    clean = built(EVERYTHING)
    (notes := tmp_path / "notes.md").write_bytes(b"\xef\xbb\xbf" + notes.read_bytes().replace(b"\n", b"\r\n"))
    derive.build(notes, tmp_path / "again.md")
    assert (tmp_path / "again.md").read_text("utf-8") == clean


def test_a_picture_is_taken_in(built, tmp_path):
    pytest.importorskip("PIL.Image").new("RGB", (4, 3)).save(tmp_path / "a_b.png")
    assert 'src="data:image/png;base64,iVBOR' in built("![A *plot*](a_b.png)", "html")
    if shutil.which("pdflatex"):
        assert "/Image" in built("![A *plot*](a_b.png)", "pdf")


def test_a_sampled_line_is_said_to_be_so_and_nothing_is_called_proved(built):
    assert "proved" not in built("$$1 = 2$$\n\n'''{derive} x^2\n'''")
    assert "sample" in built("'''{derive} x besselj(0, 2x)\n'''")


MISTAKES = {  # the notes from line 3: the line at fault, and the words
    "'''{derive}\n:wrt: x\ny = x\nz = (y +\n'''": (6, ""),
    "'''{derive} x^2\n:ordr: 2\n'''": (3, "did you mean order?"),
    "'''{derive} x^2\n:task: prove\n:at: x=1\n'''": (3, "has no option at"),
    "'''{derive} x^2\n:hide: step\n'''": (3, "did you mean steps?"),
    "'''{derive} (x + 1)^2 = x^2 + 1\n:task: prove\n'''": (3, "is false"),
    "'''{derve} x^2\n'''": (3, "did you mean derive?"),
    "'''{solution}\n'''{derive} x^2\n'''\n'''": (4, "never closed"),
    "    '''{solution}\n    42\n    '''": (3, "printed as text"),
    "<details>\n'''{solution}\n42\n'''": (3, "printed as text"),
    ":::{solution}\nSo\n\n$\\fraq12$\n:::": (6, r"did you mean \frac?"),
    "one\ntwo ${x$": (4, "leaves { open"),
    "$$ a\n\nb $$": (3, "not closed"),
    "$$a$$ (one)\n\n$$b$$ (one)": (5, "used twice"),
    "$$a$$ (first)\n\n- b\n- {eq}`frist`": (6, "did you mean first?"),
    "![](missing.png)": (3, "no picture"),
    "<!-- the answer": (3, "never closed"),
    "$\\def\\a{\\a\\a}\\a$": (3, "do not end"),
}


@pytest.mark.parametrize("notes", MISTAKES)
def test_a_mistake_has_its_file_and_line(built, notes, tmp_path):
    line, words = MISTAKES[notes]
    with pytest.raises(derive.DeriveError, match=rf"notes\.md:{line}: .*{re.escape(words)}"):
        built(f"Text\n\n{notes}\n")
    assert not (tmp_path / "out.md").exists()


def test_every_mistake_is_listed_at_once(built):
    with pytest.raises(derive.DeriveError) as caught:
        built("$\\nope$\n\n'''{derive} (x\n'''\n\n{eq}`none`\n")
    assert re.findall(r"notes\.md:(\d)", str(caught.value)) == ["1", "3", "6"]


@needs_tex
def test_what_tex_finds_is_traced_to_its_line(built):
    with pytest.raises(derive.DeriveError, match=r"notes\.md:3: pdflatex failed: Double superscript"):
        built("a\n\n$$x^2^3$$\n\nb", "pdf")
    with pytest.warns(UserWarning, match=r"notes\.md:3: a line is \d+ pt too wide"):
        built("a\n\n$$" + "x" * 82 + "$$\n\nb", "pdf")
    with pytest.raises(derive.DeriveError, match=r"notes\.md:3: .* off the page"):
        built("a\n\n$$" + "x" * 120 + "$$\n\nb", "pdf")


def test_the_notes_are_never_written_over(tmp_path):
    (notes := tmp_path / "notes.md").write_text("Mine")
    for output, solutions in (notes, None), (tmp_path / "a.md", notes), (tmp_path / "a.md", tmp_path / "a.md"):
        with pytest.raises(derive.DeriveError, match="written over"):
            derive.build(notes, output, solutions=solutions)
    assert (list(tmp_path.iterdir()), notes.read_text()) == ([notes], "Mine")
