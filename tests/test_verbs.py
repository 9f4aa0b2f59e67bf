"""A question with no verb gets the task that its notation asks for."""

import pytest

import derive
from derive.cli import main


@pytest.mark.parametrize(
    ("question", "wrt", "verb"),
    [
        ("y = x^3", None, "diff"),
        (r"\sum_{k=1}^{3} k x^k", None, "diff"),
        (r"\sum_i x_i^2", None, "diff"),
        (r"\max_i x_i", "x", "diff"),
        (r"\nabla_w \|X w - y\|^2", None, "diff"),
        (r"\log x, x > 0", None, "diff"),
        (r"\int_0^1 x^2 dx", None, "evaluate"),
        (r"\sum_{k=1}^{n} k", None, "evaluate"),
        (r"\lim_{x \to 0} \frac{\sin x}{x}", None, "evaluate"),
        (r"\arg\min_x (x - 2)^2", None, "solve"),
        (r"\hat{x} = \operatorname*{argmax}_x x (1 - x)", None, "solve"),
        ("a x + b = 0", "x", "solve"),
        ("x^2 = 2 x", None, "solve"),
        ("(a + b)^2 = a^2 + 2 a b + b^2", None, "prove"),
        (r"\tanh(x) = 2 \sigma(2x) - 1", None, "prove"),
        (r"e^x \ge 1 + x", None, "prove"),
        (r"y = x^2 + 1; y \ge 2x", None, "prove"),
    ],
)
def test_the_notation_picks_the_task(question, wrt, verb):
    arguments = (question, wrt) if wrt else (question,)
    assert derive.ask(*arguments).text() == getattr(derive, verb)(*arguments).text()


@pytest.mark.parametrize(
    ("question", "message"), [("(a + b)^2 = a^2 + b^2", "false"), ("y = 1/(1 + e^-x", "never closed|expected")]
)
def test_a_fault_is_named(question, message):
    with pytest.raises(derive.DeriveError, match=message):
        derive.ask(question)


def test_the_command_needs_no_verb(capsys):
    assert main([r"\int_0^1 x dx", "--level", "brief"]) == 0
    assert "1/2" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(["dif", "x^2"])


def test_a_derivative_that_is_written_out_is_the_one_that_is_given():
    for question in "d/dx x^3", r"y = x^3; \frac{dy}{dx}", r"\frac{d^2}{dx^2} \frac{x^4}{4}":
        assert str(derive.ask(question).result) == "3*x**2"
