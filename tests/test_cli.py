import json
import os
import subprocess
import sys

import pytest

from derive.cli import main

COMMANDS = {
    ("diff", "y = 1/(1+e^-x)"): "y(1 − y)",
    ("diff", "H = x - xz + log(1+e^-x)", "--wrt", "x", "--format", "latex"): r"\sigma(x) - z",
    ("diff", "-x^2", "--level", "brief"): "−2x",
    ("diff", "--assume", "-1<x<0", "-abs(x)"): "= 1",
    ("diff", "x^3", "--order", "2", "--at", "x=2"): "= 12",
    ("diff", "x^2", "--lang", "ko"): "거듭제곱의 미분법",
    ("diff", "x^T A x", "--wrt", "x", "--assume", "A: n x n", "--assume", "x: n"): "(A + Aᵀ)·x",
    ("evaluate", r"\int_0^\infty e^{-a x} dx"): "The steps need a > 0.",
    ("taylor", "log(x)", "--around", "1", "--order", "3", "--lang", "ko"): "(x − 1)³/3",
    ("entropy", "1/2", "1/4", "1/4"): "= 3/2",
    ("entropy", "1/2", "1/2", "--kl", "1/4", "3/4", "--unit", "nats"): "0.143841 nats",
    ("entropy", "a=50%", "b=25%", "c=25%", "--huffman"): "11",
    ("show",): "gibbs",
    ("show", "Leaky_ReLU"): "kink",
    ("show", "mlp", "2", "3", "1"): "= 13",
    ("backprop", "2", "2", "--activation", "tanh", "--loss", "huber"): "∇_{W⁽¹⁾} L = δ⁽¹⁾·xᵀ",
    ("code", "log(1 + e^x)"): "logaddexp",
}


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_command_prints_its_result(command, capsys):
    assert main(command) == 0
    assert COMMANDS[command] in capsys.readouterr().out


@pytest.mark.parametrize(
    "command",
    [
        ("entropy", "1/2", "-1/4"),
        ("show", "nothing"),
        ("backprop", "3"),
        ("diff", "x", "-o", "x.doc"),
        ("diff", "x", "-o", "no/x.md"),
    ],
)
def test_a_mistake_is_one_line_and_a_status_of_2(command, capsys):
    assert main(command) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def run(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, encoding="utf-8", **options)


def test_a_bad_formula_gets_a_caret_and_no_traceback():
    done = run("-m", "derive", "diff", "1 + sigmiod(x)")
    assert done.returncode == 2
    assert done.stderr == "derive: unknown function sigmiod; did you mean sigmoid?\n    1 + sigmiod(x)\n        ^\n"


def test_a_formula_from_standard_input():
    done = run("-m", "derive", "diff", "-", "--format", "json", input="z = 2x\r\ny = z^2\r\n")
    assert json.loads(done.stdout)["result"]["text"] == "4z"


def test_a_derivation_does_not_load_numpy():
    code = "import sys, derive; derive.diff('1/(1+e^-x)').latex(); print('numpy' in sys.modules)"
    assert run("-c", code).stdout == "False\n"


def test_a_catalog_name_stands_for_its_formula(capsys):
    assert main(["code", "leaky-relu"]) == 0
    exec(capsys.readouterr().out, module := {})
    assert module["leaky_relu"]([-2, 3], 0.25).tolist() == [-0.5, 3]


@pytest.mark.parametrize(("typed", "status", "shown"), [("x²".encode("utf-8-sig"), 0, b"2x"), (b"x\xb2", 2, b"UTF-8")])
def test_standard_input_is_utf_8_in_any_locale(typed, status, shown):
    command, locale = [sys.executable, "-m", "derive", "diff", "-"], {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, input=typed, env=locale, capture_output=True)
    assert done.returncode == status and shown in done.stdout + done.stderr
