"""Notes may come from anyone. Their maths sets maths, and their prose is only printed."""

import re
import shutil
import subprocess
from html import unescape

import pytest
from oracles import needs_tex, typeset

import derive
from derive.handout import maths
from derive.write import pdf

BEYOND_MATHS = [
    r"\input{secret}",
    r"\text{\include{secret}}",
    r"\immediate\write18{touch made}",
    r"\openout1=made",
    r"\csname input\endcsname{secret}",
    r"\begin{input}{secret}\end{input}",
    r"\begin {filecontents}{made}x\end {filecontents}",
    r"\begin\text{input}",
    r"^^5cinput{secret}",
    r"\catcode`!=0 !input{secret}",
    r"\let\a\input \a{secret}",
    r"\newcommand{\frac}{\input{secret}} \frac",
    r"\def\a#1{^#1}\a^5cinput{secret}",
    r"\pdffiledump length 9{secret}",
    r"\directlua{os.remove('secret')}",
    r"\href{run:made}{x}",
    r"\color[rgb]{1,0,0}",
    r"x \end{gather*} y",
    r"} \frac{a}{b",
    r"x \tag{\input{secret}}",
    "\\in%\nput\\@@input",
]


@pytest.mark.parametrize("tex", BEYOND_MATHS)
def test_maths_that_would_do_more_is_refused(built, tex):
    for notes in f"a ${tex}$ b", f"$$\n{tex}\n$$", f"# ${tex.splitlines()[-1]}$", f"'''math\n{tex}\n'''":
        with pytest.raises(derive.DeriveError, match=r"notes\.md:1: "):
            built(notes, "tex")


@needs_tex
def test_tex_itself_is_kept_from_other_files(tmp_path):
    (secret := tmp_path / "secret.tex").write_text("swordfish")
    with pytest.raises(derive.DeriveError):
        pdf.typeset(rf"\documentclass{{article}}\begin{{document}}\input{{{secret}}}\end{{document}}", 100)


HOSTILE = r"""\input{secret} ^^5c <script>alert(1)</script> 5% #1 a_b & ~ {c} [d] | \end{document}"""


def notes_with(words):
    shielded = words.replace("|", r"\|")
    parts = [f"---\ntitle: {words}\n---", f"## {words}", words, f"- {words}", f"`{words}`", f"'''\n{words}\n'''"]
    return "\n\n".join([*parts, f"| a |\n|---|\n| {shielded} |", f"[{words}](https://example.org/}}\\input{{a}}%)"])


def test_prose_stays_text_in_html(built):
    page = built(notes_with(HOSTILE) + '\n\n[x](javascript:alert(1)) <img src="a" onerror="b">', "html")
    assert not re.search('<script|<img|href="javascript', page) and unescape(page).count(HOSTILE) == 9


@needs_tex
def test_prose_stays_text_in_latex(built, tmp_path):
    notes = notes_with(HOSTILE) + "\n\n[x](run:made)"
    tex = built(notes, "tex")
    assert r"\input" not in tex and "^^" not in tex and "run:" not in tex and tex.count(r"\end{document}") == 1
    built(notes, "pdf")
    if shutil.which("pdftotext"):
        text = "".join(subprocess.check_output(["pdftotext", tmp_path / "out.pdf", "-"], text=True).split())
        assert text.count("".join(HOSTILE.split())) == 8


def test_a_picture_cannot_come_from_outside_the_folder(tmp_path):
    (tmp_path / "secret.png").write_text("swordfish")
    (folder := tmp_path / "notes").mkdir()
    (folder / "link.png").symlink_to(tmp_path / "secret.png")
    for path in "../secret.png", tmp_path / "secret.png", "link.png", "https://example.org/a.png", "a%00.png":
        (folder / "notes.md").write_text(f"![]({path})")
        with pytest.raises(derive.DeriveError, match="picture"):
            derive.build(folder / "notes.md", folder / "out.html")


def use_of(command):
    forms = {"left": r"\left(a\right)", "right": r"\left(a\right)", "middle": r"\left(a\middle|b\right)"}
    forms |= {"hspace": r"\hspace{1em}", "hline": r"\begin{array}{c}a\\\hline b\end{array}", "not": r"\not="}
    forms |= {name: rf"\sum\{name}_a" for name in ("limits", "nolimits")}
    return forms.get(command) or rf"\{command}{'(' if re.fullmatch('[bB]igg?[lrm]?', command) else '{a}{b}'}"


@needs_tex
def test_each_command_and_environment_is_set_by_both_tex_and_a_browser(tmp_path):
    uses = [*map(use_of, sorted(maths.COMMANDS))]
    uses += [rf"\begin{{{name}}}{'{c}' * ('array' in name)} a \\ b \end{{{name}}}" for name in maths.ENVIRONMENTS]
    assert all("<math" in maths.mathml(maths.checked(tex)) for tex in uses)
    assert typeset("\n".join(rf"\begin{{gather*}}{tex}\end{{gather*}}" for tex in uses), tmp_path) == []
