"""Lines fit their width and break where a typesetter would. TeX does the measuring."""

import random
import re
import shutil
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import pytest
import sympy as sp
from oracles import needs_tex, random_formula, typeset

import derive
from derive.cli import main
from derive.write import html, layout
from derive.write.blocks import Chain
from derive.write.boxes import rows
from derive.write.tex import Typesetter

LIKELIHOOD = r"-\sum_{n=1}^N (t_n \ln \sigma(w^T x_n) + (1 - t_n) \ln(1 - \sigma(w^T x_n)))"
STUDENT = r"\log\Gamma(\frac{\nu+1}{2}) - \log\Gamma(\frac{\nu}{2}) - \frac{\nu+1}{2}\log(1+\frac{y^2}{\nu})"


@pytest.fixture(scope="module")
def long_ones():
    rng = random.Random(4)
    return [
        derive.diff(LIKELIHOOD, "w"),
        derive.diff(STUDENT, "nu"),
        derive.evaluate(r"D_{KL}(\mathcal{N}(a, s^2) \| \mathcal{N}(b, t^2))"),
        derive.solve(r"\arg\max_\mu -\frac{1}{2\sigma^2} \sum_{n=1}^N (x_n - \mu)^2 - \frac{N}{2} \ln(2 \pi \sigma^2)"),
        derive.diff(r"\frac{x}{2} \exp(\frac{\sigma(\tanh(\log(1 + x^2)))}{3})"),
        derive.diff(r"2^{\sin(\cos(1 + \tanh(2x)))}"),
        *(derive.diff(f"{random_formula(rng)[0]} + a*x", "x") for _ in range(8)),
    ]


@needs_tex
def test_long_derivations_fit_a_column_and_would_not_at_full_width(long_ones, tmp_path):
    assert typeset("\n\n".join(found.latex(width="column") for found in long_ones), tmp_path, "a4paper,twocolumn") == []
    assert typeset("\n\n".join(found.latex() for found in long_ones), tmp_path, "twocolumn") != []


@needs_tex
def test_a_reason_leaves_its_row_only_with_an_arrow(long_ones, tmp_path):
    """amsmath lists the rows whose tags it moves down, as a 1 for each among the 0s."""
    body = "\n\n".join(found.latex(width="column") for found in long_ones)
    spy = r"\makeatletter\let\own\calc@shift@align\def\calc@shift@align{\own\typeout{MOVED \tag@shifts}}\makeatother"
    typeset(spy + body, tmp_path, "twocolumn")
    moved = "".join(re.findall("^MOVED (.*)", (tmp_path / "page.log").read_text("latin-1"), re.MULTILINE))
    assert moved.count("1") == body.count(r"\uparrow") > 0
    assert body.count(r"pt}{\raggedleft") > 0


def test_a_terminal_ties_a_reason_to_its_row_too():
    lines = derive.diff(STUDENT, "nu").text(80).splitlines()
    alone = [line for line in lines if re.match(r" *(↑ )?[a-z]+ [a-z]+.*\[proved\]$", line)]
    assert alone and all("↑" in line for line in alone)


def lines_of(documents):
    chains = [block for found in documents for block in found.blocks() if isinstance(block, Chain)]
    return [Typesetter(chain.notation)(line.node) for chain in chains for line in chain.lines]


def test_a_broken_line_keeps_every_symbol_in_order(long_ones):
    def ink(tex):
        return re.sub(r"\\(?:left|right|[bB]igg?[lr]|qquad|cdot)(?![a-z])|\\,|[{} ]", "", tex)

    wide = [box for box in lines_of(long_ones[:4]) if box.width > 240]
    assert len(wide) > 5
    for box in wide:
        broken = rows(box, 200)
        assert ink("".join(own.tex for own in broken)) == ink(box.tex) and max(own.width for own in broken) <= 200


def test_no_row_is_a_stub_and_no_short_bracket_is_broken():
    terms = " + ".join(rf"a_{k} (x_k - b_{k})" for k in range(1, 6))
    for width in range(200, 346, 12):
        found = layout.aligned(derive.parse(rf"L = -\sum_k O_k ({terms})").definitions(), width)
        assert all(row.right.width > width / 3 for row in found[:-1])
        assert not any(re.search(r"- b_\d", row.right.tex[:20]) for row in found)


_BRACKET = re.compile(r"(\\left|\\right|\\[bB]igg?[lr])?([()])")


@needs_tex
def test_no_bracket_is_smaller_than_one_inside_it(long_ones, tmp_path):
    probes, nested = [], []
    for box in lines_of(long_ones):
        for tex in {box.tex, " ".join(own.tex for own in rows(box, 190))}:
            opened = []
            for mark in _BRACKET.finditer(tex):
                if mark[2] == "(":
                    opened.append((mark, len(probes)))
                    probes.append("")
                    continue
                opener, place = opened.pop()
                # An empty \right. and a phantom leave the opening bracket to be measured, to within 1.9 pt.
                inside = tex[opener.end() : mark.start()]
                probes[place] = rf"\left(\vphantom{{{inside}}}\right." if opener[1] == r"\left" else opener[0]
                nested += [(opened[-1][1], place)] if opened else []
    sizes = (rf"\setbox0\hbox{{$\displaystyle {tex}$}}\typeout{{SIZE \the\dimexpr\ht0+\dp0}}" for tex in probes)
    assert typeset("\n".join(sizes), tmp_path) == []
    size = list(map(float, re.findall(r"^SIZE ([\d.]+)", (tmp_path / "page.log").read_text("latin-1"), re.MULTILINE)))
    assert len(nested) > 150
    assert [(probes[outer], probes[inner]) for outer, inner in nested if size[outer] < size[inner] - 1.9] == []


def test_a_long_display_and_a_long_table_may_end_a_page():
    lines = derive.diff("1/(1+e^-x)").latex().splitlines()
    ends = [re.search(r"\\\\\*?", line)[0] for line in lines if "\\\\" in line and "proved" in line]
    assert r"\begingroup\allowdisplaybreaks" in lines and ends[-1] == r"\\*" and "\\\\" in ends
    table = derive.huffman([f"1/{2**k}" for k in [*range(1, 20), 19]]).latex()
    assert max(part.count("tabularnewline") for part in table.split(r"\end{tabular}")) in (2, 3)


@pytest.mark.parametrize("name", ["learning_rate", "a_b c", "50% & up", r"a\b^c~"])
def test_text_in_maths_holds_no_escape_for_mathjax_to_print(name):
    found = derive.diff(sp.Symbol(name) ** 2)
    for tex in found.latex(), found.markdown(), found.formula.latex():
        assert not re.search(r"\\text\{[^}]*\\", tex)
    assert r"\_" not in found.markdown()  # which GitHub would make a subscript


def test_html_is_well_formed_xml_as_epub_needs(long_ones):
    for found in *long_ones[:4], derive.show("huffman"), derive.show("mlp"):
        root = ElementTree.fromstring(html.fragment(found.blocks()))
        assert root.find(".//{http://www.w3.org/1998/Math/MathML}math") is not None


def has_beamer():
    return shutil.which("kpsewhich") and not subprocess.run(["kpsewhich", "beamer.cls", "pgfcore.sty"]).returncode


def test_slides_have_a_frame_for_each_heading_and_go_on_to_more(long_ones, tmp_path):
    page = derive.Page("", (derive.Page("First", (long_ones[1],)), derive.Page("Second", (derive.diff("x^2"),))))
    assert re.findall(r"\[allowframebreaks\]\n\\frametitle\{(\w+)", page.latex(slides=True)) == ["First", "Second"]
    if not has_beamer():
        pytest.skip("needs beamer")
    page.save(tmp_path / "talk.tex", slides=True)
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "talk.tex"], cwd=tmp_path, encoding="latin-1")
    assert "Overfull" not in log and int(re.search(r"\((\d+) pages", log)[1]) > 2


def test_a_width_is_a_name_or_a_length(capsys):
    lengths = [layout.points(width) for width in ("8cm", "80 mm", "3.15in", "227.6pt", 227.6)]
    assert all(abs(a - b) < 0.1 for a, b in pairwise(lengths))
    assert main(["diff", LIKELIHOOD, "--wrt", "w", "--format", "latex", "--width", "column"]) == 0
    assert capsys.readouterr().out.strip() == derive.diff(LIKELIHOOD, "w").latex(width=220)
    for words in ["--format", "latex", "--width", "3cm"], ["--format", "latex", "--width", "wide"], ["--slides"]:
        assert main(["diff", "x^2", *words]) == 2 and "width" in capsys.readouterr().err
