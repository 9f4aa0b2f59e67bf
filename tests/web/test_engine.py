"""The page's jobs, run here rather than in a browser."""

import json

import numpy as np
import pytest
import scipy.special

import derive
from derive.cli import main
from derive.web import special
from derive.web.engine import call


def reply(job, lang="en", **given):
    return json.loads(call(json.dumps({"job": job, "lang": lang, **given})))


def do(job, question=None, lang="en", **given):
    asked = {"question": {"q": question} if isinstance(question, str) else question} if question else {}
    found = reply(job, lang, **asked, **given)
    assert "error" not in found
    return found["value"]


def spelled(blocks):
    """Words and LaTeX alike, in one string."""

    def one(block):
        if block["kind"] == "formula":
            return " ".join(block["formula"]["desk"])
        runs = block.get("runs") or [run for row in block["rows"] for cell in row for run in (*cell, " ")]
        return "".join(run if isinstance(run, str) else run["tex"] for run in runs)

    return "\n".join(map(one, blocks))


@pytest.mark.parametrize(
    ("question", "command"),
    [
        ({"q": " y = 1/(1+e^-x)\n"}, ["y = 1/(1+e^-x)"]),
        ({"q": "x^2 y^3", "wrt": "x, y"}, ["diff", "x^2 y^3", "--wrt", "x", "--wrt", "y"]),
        ({"q": "x^3", "task": "diff", "order": "2", "at": "x=2"}, ["diff", "x^3", "--order", "2", "--at", "x=2"]),
        ({"q": "log x", "task": "taylor", "around": "1"}, ["taylor", "log x", "--around", "1"]),
        ({"q": "a x = 1", "task": "solve", "wrt": "x", "assume": "a > 0"},
         ["solve", "a x = 1", "--for=x", "--assume=a > 0"]),
        ({"q": "Leaky-ReLU"}, ["diff", "leaky_relu", "--wrt", "x"]),
        ({"q": "gibbs"}, ["show", "gibbs"]),
        ({"q": "1/2 1/4 1/4", "task": "huffman"}, ["entropy", "--huffman", "1/2", "1/4", "1/4"]),
    ],
)  # fmt: skip
def test_the_answer_is_the_terminal_s(question, command, capsys):
    assert main([*command, "--format", "markdown", "--lang", "ko"]) == 0
    assert do("answer", question, "ko")["markdown"]["full"] + "\n" == capsys.readouterr().out


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ("x^2 = 4", r"x \in \{2, -2\}"),
        ({"q": "x + y = 3, x - y = 1", "task": "solve"}, "x = 2\ny = 1"),
        ({"q": "e^x", "task": "taylor", "order": "1"}, r"f(x) \approx 1 + x"),
        ("e^x >= 1 + x", r"e^x \ge 1 + x"),
        (r"\int_0^\infty e^{-ax} dx", "The steps need a > 0"),
        ("|x|", "a kink"),
        ({"q": "x = cos(x)", "task": "solve"}, r"\cos x"),
        ({"q": r"-y^T \log softmax(Wx + b)", "wrt": "W"}, "where\nz = Wx + b"),
    ],
)
def test_the_result_stands_by_itself(question, shown):
    assert shown in spelled(do("answer", question)["result"])


def test_a_long_line_is_broken_for_a_phone():
    (block,) = do("answer", "focal")["result"]
    assert len(block["formula"]["phone"]) > len(block["formula"]["desk"])


def test_the_preview_has_the_reading_the_kinds_and_the_variables():
    found = do("read", r"\|Xw - y\|^2")
    assert spelled(found["kinds"]) == "Taking X as a matrix and w and y as vectors."
    assert (found["verb"], found["variables"]) == ("diff", ["X", "w", "y"])
    assert spelled(do("read", "1/2x")["formula"]) == derive.parse("1/2x").latex()
    assert spelled(do("read", r"\nabla_w w^T w")["formula"]).startswith(r"\nabla_")
    assert do("read", r"\sum_{i=1}^n a (x_{i+1} - x_i)^2")["variables"] == ["a", "x"]
    optimum = do("read", r"\arg\max_x xy \text{ s.t. } x + y = 1")
    assert spelled(optimum["formula"]) == "Maximise over x:\nxy\nsubject to\nx + y = 1"


@pytest.mark.parametrize(
    ("question", "excerpt"),
    [
        ({"q": r"x + \fraq{1}{2}"}, ["x + ", r"\fraq", "{1}{2}"]),
        ({"q": "𝑥 + 1 +"}, ["𝑥 + 1 +", "", ""]),
        ({"q": "x^2 = 1 + * 2"}, ["x^2 = 1 + ", "*", " 2"]),
        ({"q": r"\sum_{i=1}^n x_i +"}, [r"\sum_{i=1}^n x_i +", "", ""]),
        ({"q": "x^2", "assume": "x > )"}, ["x > ", ")", ""]),
    ],
)
def test_a_mistake_has_its_place(question, excerpt):
    assert reply("read", question=question)["error"]["excerpt"] == excerpt


@pytest.mark.parametrize(
    ("question", "message"),
    [({"q": "x", "task": "fly"}, "the task is"), ({"q": "x", "order": "²"}, "order"), ({"q": "x" * 10**6}, "longer")],
)
def test_what_a_link_may_carry_is_refused_in_words(question, message):
    assert message in reply("answer", question=question)["error"]["message"]


def curves(found):
    return np.array(found["x"]["values"]), *(np.array(curve["values"], float) for curve in found["curves"])


def test_a_plot_follows_its_sliders():
    x, y, slope = curves(do("plot", {"q": "a sin(b x)", "wrt": "x"}, values=[2, 3]))
    assert np.allclose([y, slope], [2 * np.sin(3 * x), 6 * np.cos(3 * x)], atol=1e-4)


def test_a_plot_keeps_to_the_domain_and_the_assumptions():
    x, y, _ = curves(do("plot", "log(p/(1 - p))"))
    assert (x[0], x[-1]) == (0, 1) and np.isfinite(y[1:-1]).all()
    (slider,) = do("plot", {"q": "x^2/p", "wrt": "x", "assume": "0 < p < 1"})["sliders"]
    assert 0 < slider["low"] < slider["start"] < slider["high"] < 1
    assert do("plot", "leaky_relu")["sliders"][0]["start"] == 0.01


def test_a_jump_is_not_joined_and_a_pole_sets_no_scale():
    x, _, slope = curves(do("plot", "|x - 0.52|"))
    assert np.isnan(slope[abs(x - 0.52) < 0.05]).any()
    assert max(map(abs, do("plot", "1/(x - 0.501)")["range"])) < 10


@pytest.mark.parametrize("question", [r"\nabla_w w^T w", "f(x)^2", {"q": "x y", "wrt": "x, y"}, "x^2 = 4", "gibbs"])
def test_what_has_no_plot(question):
    assert do("plot", question) is None


SIGMOID, SQUARES = "y = 1/(1+e^-x)", r"\nabla_{\mathbf{w}} \|\mathbf{X}\mathbf{w} - \mathbf{y}\|^2"
SOFTMAX = {"q": r"y_i = e^{z_i}/\sum_k e^{z_k}; L = -\sum_i t_i \log y_i", "wrt": "z", "assume": r"\sum_i t_i = 1"}
NORMAL = r"\arg\max_{\mu, \sigma^2} \sum_{i=1}^n \log \mathcal{N}(x_i \mid \mu, \sigma^2)"


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        (SIGMOID, ["y(1 - y)", "dy/dx = 1/(4 cosh(x/2)^2)"], ["y(1 + y)", "0.25", "y, 1 - y"]),
        ("x^2", ["x + x"], ["2|x|", "2.0001x"]),
        (SQUARES, ["2X^T X w - 2X^T y", "2*X.T@(X@w - y)"], ["2X(Xw - y)", "X^T(Xw - y)"]),
        (r"\nabla_x x^T A x", ["(A + A^T)x"], ["2Ax"]),
        ({"q": r"\nabla_x x^T A x", "assume": "A symmetric"}, ["2Ax"], ["Ax"]),
        ({"q": r"-y^T \log softmax(Wx + b)", "wrt": "W", "assume": r"\sum_j y_j = 1"},
         ["(softmax(Wx + b) - y)x^T"], ["(y - softmax(Wx + b))x^T"]),
        (SOFTMAX, ["y - t", "y_k - t_k"], ["t_k - y_k"]),
        ({"q": r"\sum_{i=1}^n (x_i - m)^2", "wrt": "m"}, [r"2nm - 2\sum_i x_i"], [r"2m - 2\sum_i x_i"]),
        ("x^2 = 4", ["-2, 2", "x = ±2", r"x = 2 \text{ or } x = -2"], ["2", "2, 2", "y = 2, x = -2"]),
        ({"q": "x + y = 3, x - y = 1", "task": "solve"}, ["2, 1", "y = 1, x = 2"], ["1, 2"]),
        (NORMAL, [r"\mu = \frac1n \sum_i x_i, \sigma^2 = \frac1n \sum_i x_i^2 - \mu^2"],
         [r"\mu = \frac1n \sum_i x_i, \sigma^2 = \frac1{n-1} \sum_i (x_i - \mu)^2"]),
        (r"\int x^2 dx", ["x^3/3 + C", "(x^3 + 5)/3"], ["x^3 + C"]),
        ({"q": "1/2 1/4 1/4", "task": "entropy"}, ["1.5"], ["2"]),
    ],
)  # fmt: skip
def test_an_answer_is_marked_in_any_equal_form(question, right, wrong):
    verdicts = {typed: do("mark", question, typed=typed)["verdict"] for typed in (*right, *wrong)}
    assert verdicts == dict.fromkeys(right, "proved") | dict.fromkeys(wrong, "wrong")


@pytest.mark.parametrize(
    ("question", "typed"),
    [("x^2", "d/dx x^2"), (r"\int_0^1 x dx", r"\int_0^1 t dt"), ("sqrt(x)", "1/(2 sqrt(-x))"), ("x^2", "2t")],
)
def test_the_question_itself_or_what_has_no_value_is_not_right(question, typed):
    found = do("mark", question, typed=typed)
    assert found["verdict"] == "undecided" and found["why"]


def test_an_answer_that_the_checker_cannot_take_is_undecided_unless_it_is_the_one_shown():
    question = {"q": "y = A^T x", "wrt": "A"}
    assert do("mark", question, typed=r"x_j \delta_{ik}")["verdict"] == "proved"
    assert do("mark", question, typed=r"2 x_j \delta_{ik}")["verdict"] == "undecided"


def test_code_is_the_command_s_and_a_result_has_code_too(capsys):
    assert main(["code", "x^2 y", "--wrt", "x"]) == 0
    assert do("code", {"q": "x^2 y", "wrt": "x"}, target="numpy") == capsys.readouterr().out
    module = {}
    exec(do("code", r"\int_0^a x^2 dx", target="numpy"), module)
    assert module["f"](3.0) == pytest.approx(9)
    assert [do("answer", question)["hasCode"] for question in ("x^2 = 4", "x^2 >= 0", "x^2")] == [False, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "Expand.\nd/dx (x + 1)^2 = 2(x + 1)\n  = 2x + 1",
        "\ufeffExpand.\r\n1. d/dx (x + 1)^2 = 2(x + 1)\r\nStep 2: = 2x + 1\r\n",
        "Q1) (x + 1)(x - 1)\n= x^2 - x + x - 1    (multiply out)\n= x^2 + 1   by cancelling",
        "It costs $5.\n식 (a + b)^2 = a^2 + 2ab + b^2 이고\nso (a - b)^2 = a^2 - 2ab - b^2.",
        "# Notes\nWe have $(x + 1)^2 = x^2 + 2x + 1$,\nand $(x - 1)^2 = x^2 - 2x - 1$.",
        "\\section{Notes}\n% $1 = 2$\n\\[(x - 1)^2 = x^2 - 2x - 1\\]",
        ".. math::\n\n   (x - 1)^2 = x^2 - 2x - 1",
    ],
)
def test_the_wrong_line_is_marked(text):
    found = do("check", text=text, strict=False)
    wrong = [k for k, line in enumerate(found["lines"], 1) for one in line["findings"] if one["verdict"] == "wrong"]
    assert wrong == [3] and set(found["counts"]) <= {"wrong", "holds"}


@pytest.mark.parametrize("name", ["erf", "erfc", "erfcx", "gamma", "gammaln", "psi"])
def test_the_stand_in_agrees_with_scipy(name):
    x = np.array([-30.3, -26.1, -3.7, -0.4, 0, 1e-9, 0.3, 1, 4.5, 24.9, 25.1, 170.2, 1e9, 1e300, np.inf, np.nan])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(getattr(special, name)(x), getattr(scipy.special, name)(x), rtol=1e-13)
        assert getattr(special, name)(np.float32([0.5])).dtype == np.float32
