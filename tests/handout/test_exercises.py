"""What is hidden is gone, what is given is carried, and neither changes an answer."""

import pytest

import derive
from derive.handout import directive
from derive.handout.exercise import hidden
from derive.handout.given import Givens
from derive.write import terminal
from derive.write.blocks import Chain


def shown(source, hide="", givens=None, **options):
    blocks = directive.run("derive", source, options, givens or Givens(), (), hidden(hide))
    return " ".join(terminal.document(blocks, 300).split())


QUESTIONS = [  # with its options, the question that is put, and the answer
    ("y = 1/(1+e^-x)", {}, "y = 1/(1 + e^(−x)) dy/dx = ?", "dy/dx = y(1 − y)"),
    (r"\int_0^1 x^2 dx", {}, "= ?", "= 1/3"),
    ("log(1 + e^x)", {"around": "0"}, "f(x) ≈ ? Expand around 0, to order 2.", "≈ log(2) + x/2 + x²/8"),
    ("x^3", {"at": "x=2"}, "= ? Find its value at x=2.", "= 12"),
    ("p = 1/(1+e^-x)", {"task": "solve", "wrt": "x", "assume": "0 < p < 1"}, "Solve for x: p =", "x = log(p/(1 − p))"),
    (r"\arg\max_{x,y} x y \text{ s.t. } x + y = 2", {}, "subject to x + y = 2", "y = 1"),
    (r"\arg\min_w \|Xw - y\|^2", {}, "Minimise over w:", "if XᵀX is invertible"),
    (r"-\mathbf{y}^T \log softmax(W x)", {"wrt": "W"}, "softmax(W·x))] = ?", "xᵀ"),
    (r"L = \log \sum_j e^{f_j} - f_y", {"wrt": "f_k"}, "∂L/∂fₖ = ?", "where pₖ ="),
]


@pytest.mark.parametrize(("source", "options", "question", "answer"), QUESTIONS)
def test_a_question_is_put_without_its_answer_or_its_method(source, options, question, answer):
    sheet, key = shown(source, "answers", **options), shown(source, "steps", **options)
    assert question in sheet and answer not in sheet and answer in key
    assert not any(words in text for words in ("[proved]", "rule", "Lagrangian") for text in (sheet, key))
    assert "?" not in key and not any(words in sheet for words in ("where", "Write"))


def test_a_claim_is_put_as_its_author_wrote_it():
    claim = r"\nabla_\theta E_{x \sim p_\theta}[f(x)] = E_{x \sim p_\theta}[f(x) \nabla_\theta \log p_\theta(x)]"
    assert shown("e^x >= 1 + x", "answers") == shown("e^x >= 1 + x", "steps") == "Prove that e^x ≥ 1 + x"
    assert shown(claim, "answers").count("∇") == 2


def test_a_gap_fill_keeps_the_other_half_of_each_line():
    steps = derive.diff("x^2 e^x").steps[1:]
    reasons, lines = shown("x^2 e^x", "reasons"), shown("x^2 e^x", "lines")
    for step in steps:
        assert step.rule in lines and step.rule not in reasons
        assert (text := step.formula.text_of(step.node)) in reasons and (text in lines) == (step is steps[-1])
    assert shown("2x + 3 = 7", "lines", task="solve").count("________ = ________") == 1


def test_a_block_may_say_what_it_hides(built):
    assert "power rule" in built("'''{derive} x^2\n:hide: none\n'''", hide="answers")
    assert "power rule" not in built("'''{derive} x^2\n:hide: reasons\n'''")


def test_a_page_of_the_catalog_is_hidden_too():
    assert "?" in shown("softmax", "answers") and "δ" not in shown("softmax", "answers")
    assert "rule" not in shown("softmax", "steps") and "δ" in shown("softmax", "steps")


def test_solutions_are_left_out_and_the_numbers_stay(built):
    notes = "$$a$$ (a)\n\n:::{solution}\nSecret $$b$$ (b)\n:::\n\n$$c$$ (c)\n\nSee {eq}`c`.\n"
    assert "Secret" in built(notes) and "See (3)" in built(notes)
    for hide in "answers", "steps", "lines", "reasons":
        assert "Secret" not in (text := built(notes, hide=hide)) and "See (3)" in text
    with pytest.raises(derive.DeriveError, match=r"md:11: .* hidden"):
        built(notes + "\n{eq}`b`", hide="answers")


def given(*sources, **options):
    givens = Givens()
    for source in sources:
        directive.run("given", source, options, givens, ())
    return givens


def worked(source, givens, **options):
    blocks = directive.run("derive", source, options, givens, ())
    return [block for block in blocks if isinstance(block, Chain) and any(line.reason for line in block.lines)]


SOFTMAX = r"y_i = \frac{e^{z_i}}{\sum_k e^{z_k}}"
CARRIED = [  # what is given, the question, and that question when it stands alone
    ("z = w x + b\ny = \\sigma(z)\nL = y^2", "L", r"z = w x + b; y = \sigma(z); L = y^2", "w"),
    ("a = 2x; b = 3x, c = a + x", "b^2", "b = 3x; b^2", "x"),
    ("z_1 = 2x \\\\ z_2 = 3x", "z_3 = z_1 x", "z_1 = 2x; z_3 = z_1 x", "x"),
    ("y = 2x; L = y^2", "y = 3x", "y = 3x", "x"),
    ("y = 2x; L = y^2", "y = 3x; L", "y = 3x; L = y^2", "x"),
    ("f(x) = x^3", "g = f(2u)", "f(x) = x^3; g = f(2u)", "u"),
    (r"\hat{y} = 2w; y = w^3", r"\hat y^2", r"\hat{y} = 2w; \hat y^2", "w"),
    ("loss = rate^2 where rate = 2t", "loss", "loss = rate^2 where rate = 2t", "t"),
    (SOFTMAX, r"L = -\sum_j t_j \log y_j", SOFTMAX + r"; L = -\sum_j t_j \log y_j", "z"),
    (r"J(w) = \|Xw - y\|^2", r"\arg\min_w J(w)", r"J(w) = \|Xw - y\|^2; \arg\min_w J(w)", "w"),
]


@pytest.mark.parametrize(("stated", "question", "whole", "wrt"), CARRIED)
def test_a_definition_carries_as_if_it_were_typed_again(stated, question, whole, wrt):
    assert worked(question, given(stated), wrt=wrt) == worked(whole, Givens(), wrt=wrt) != []


def test_only_the_assumptions_about_a_question_carry_to_it():
    givens = given("", assume=r"a, b > 0, \sum_i t_i = 1, S: n x n, symmetric")
    assert givens.needed("b x") == ("", ["a, b > 0"]) and givens.needed("c x") == ("", [])
    assert worked("x^T S x", givens, wrt="x") == worked("x^T S x", Givens(), wrt="x", assume="S: n x n, symmetric")
    assert "= 1/b" in shown(r"\int_0^\infty e^{-bx} dx", givens=givens)


def test_an_assumption_brings_those_about_its_own_names_and_is_not_repeated():
    text = shown("E[X^2]", givens=given(r"X \sim \mathcal{N}(\mu, \sigma^2), \sigma > 0, c > 0"))
    assert "μ² + σ²" in text and "need" not in text and "Assuming" not in text


def test_what_was_given_is_not_stated_again_and_ends_with_its_section(built):
    block = "'''{derive} y x\n:wrt: x\n:level: brief\n'''\n"
    first, inner, other = built(f"## A\n'''{{given}} y = 7x\n'''\n### B\n{block}## C\n{block}").split("\n#")
    assert "y &= 7x" in first and "y &= 7x" not in inner and "7" in inner and "7" not in other


def test_a_mistake_after_carried_text_is_placed_in_the_question():
    with pytest.raises(derive.DeriveError) as caught:
        shown("y + ) x", givens=given("y = 2x"))
    assert (caught.value.source, caught.value.position) == ("y + ) x", 4)


def test_the_answer_to_a_system_has_every_unknown():
    text = shown("x + y = 3, x - y = 1", "steps", task="solve")
    assert "x = 2 and y = 1" in text and "The answer is" not in text
