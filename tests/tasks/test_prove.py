"""Proofs are found for true claims, and for no false one."""

import random
from dataclasses import replace

import pytest
from claims import CLAIMS, outcome, passes_the_checker_wrongly, slipped

import derive
from derive.cli import main
from derive.read.claim import read_claim
from derive.tasks.proof import scalars


def reasons(claim, assume=None):
    return [step.rule for step in derive.prove(claim, assume=assume).steps]


def refusal(claim, assume=None):
    with pytest.raises(derive.DeriveError) as raised:
        derive.prove(claim, assume=assume)
    return raised.value


@pytest.mark.parametrize(("claim", "assume"), CLAIMS)
def test_a_true_claim_is_proved_in_few_lines(claim, assume):
    steps = derive.prove(claim, assume=assume).steps
    assert {step.verdict for step in steps} == {"proved"}
    assert len(steps) <= 10


def test_no_slip_that_is_false_is_proved():
    rng = random.Random(1)
    slips = [(slipped(claim, rng), assume) for claim, assume in rng.sample(CLAIMS, 20)]
    found = [outcome(*slip) for slip in slips]
    assert set(found) <= {"false", "proved", "not proved", "refused"}
    assert found.count("false") >= 12
    assert not any(passes_the_checker_wrongly(*slip) for slip in slips)


def test_a_wrong_rule_proves_nothing(monkeypatch):
    planted = [replace(rule, right=2 * rule.right) if rule.left.op == "tanh" else rule for rule in scalars.RULES]
    monkeypatch.setattr(scalars, "RULES", planted)
    assert outcome(r"\tanh x = 2\frac{e^x - e^{-x}}{e^x + e^{-x}}", None, is_blind=True) == "not proved"


@pytest.mark.parametrize("claim", [r"\mathrm{Var}[aX] > a^2\mathrm{Var}[X]", r"D_{KL}(p\|q) > 0", "x < x"])
def test_a_strict_inequality_needs_a_strict_step(claim):
    assert outcome(claim, None, is_blind=True) == "not proved"


def test_moments_may_be_assumed():
    claim = r"\mathbb{E}[\frac{1}{n}\sum_{i=1}^n X_i] = \mu"
    assert "since 𝔼[Xᵢ] = μ" in reasons(claim, r"X_i random, \mathbb{E}[X_i] = \mu")


def test_a_theorem_is_not_proved_by_citing_it():
    assert reasons("sigmoid(-x) = 1 - sigmoid(x)")[0] == "definition of the sigmoid"
    assert "since log(u) ≤ u − 1" in reasons(r"D_{KL}(p\|q) \ge 0")


def test_an_equation_runs_from_one_side_to_the_other():
    proof = derive.prove("(a+b)^2 - (a-b)^2 = 4ab")
    assert (proof.left, proof.steps[-1].node) == read_claim("(a+b)^2 - (a-b)^2 = 4ab").sides
    assert [step.rule for step in proof.steps] == ["multiply out", "collect terms"]


def test_each_link_of_a_chain_is_proved():
    steps = derive.prove(r"(x-1)^2 + 2x &= x^2 + 1 \\ &\ge 1").steps
    assert [step.relation for step in steps][-2:] == ["==", ">="]
    assert "false" in refusal(r"(x-1)^2 + 2x = x^2 + 1 \ge 2").message


@pytest.mark.parametrize(
    ("claim", "mended"),
    [
        ("log(sigmoid(x)) = log(1 + e^-x)", "log(σ(x)) = −log(1 + e^(−x))"),
        (r"\log x \ge x - 1", "log(x) ≤ x − 1"),
        ("(a+b)^2 = a^2 + b^2", "(a + b)² = a² + b² + 2a·b"),
        (r"\mathrm{Var}[aX] = a\mathrm{Var}[X]", "Var[a·X] = a²·Var[X]"),
        (r"\nabla_{\mathbf{x}} \|\mathbf{x}\|^2 = \mathbf{x}", "= 2x"),
    ],
)
def test_a_false_claim_gets_a_counterexample_and_a_mend(claim, mended):
    message = refusal(claim).message
    assert message.startswith("the claim is false: where ")
    assert message.endswith(mended)


def test_the_counterexample_is_one():
    assert refusal("x^2 = 2x").message.startswith("the claim is false: where x = 0.85, the left side is 0.7225 and")


def test_what_is_true_and_has_no_proof_is_not_called_false():
    message = refusal(r"\mathbb{E}[XY]^2 \le \mathbb{E}[X^2]\mathbb{E}[Y^2]").message
    assert message.startswith("could not prove") and "held at every point" in message


@pytest.mark.parametrize(
    ("claim", "stated"),
    [
        ("log(x^2) = 2 log(x)", "Assuming x > 0."),
        (r"\mathbb{E}_{x \sim p_\theta}[\nabla_\theta \log p_\theta(x)] = 0", "may be swapped"),
        (r"\sum_{k=0}^\infty r^k = 1/(1-r)", "−1 < r < 1"),
        (r"\mathbf{A}^{-1}\mathbf{A}\mathbf{x} = \mathbf{x}", "taken to be invertible"),
    ],
)
def test_what_is_taken_for_granted_is_stated(claim, stated):
    assert stated in derive.prove(claim).text()


@pytest.mark.parametrize(
    ("claim", "assume", "words"),
    [
        ("x + 1", None, "needs =, an inequality"),
        ("x + 1 = ", None, "side of this claim is missing"),
        ("log(x) = log(-x)", None, "no values were found"),
        ("x = x + 1", "x > 1, x < 0", "no values were found"),
        (r"\mathbb{E}[ax] = a\mathbb{E}[x]", None, "say which names are random"),
        (3, None, "a claim is text"),
    ],
)
def test_what_is_no_claim_is_refused(claim, assume, words):
    assert words in refusal(claim, assume).message


def test_an_error_points_into_the_claim_as_it_was_typed():
    error = refusal("y = 2x; y^2 = 4 sigmiod(x)")
    assert error.source[error.position :].startswith("sigmiod")


def test_the_command(capsys):
    assert main(["prove", "a^2 + b^2 >= 2ab", "--lang", "ko"]) == 0
    assert "제곱은 음수가 아니다" in capsys.readouterr().out
    assert main(["prove", "a^2 + b^2 >= 3ab"]) == 2
