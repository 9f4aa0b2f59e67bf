import numpy as np
import pytest
import sympy as sp
from oracles import agree, expression

import derive
import numeric
from derive.catalog.layers import LAYERS
from derive.catalog.topics import NAMES

# topic: the last line of each of its derivations
ENDINGS = {
    "two-logits": ["σ(x)"],
    "logit": ["x = ln(p/(1 − p))", "1/(p(1 − p))"],
    "threshold": ["0", "x·y(1 − y)"],
    "sigmoid": ["y(1 − y)"],
    "information": ["log₂(m)", "log₂(m)"],
    "entropy": ["−∑_{i=1}^{m} pᵢ·log₂(pᵢ)", "3/2", "1"],
    "huffman": ["3/2"],
    "cross-entropy": ["7/4", "H(p)"],
    "kl-divergence": ["∑_{i=1}^{m} pᵢ·ln(pᵢ/qᵢ)", "1/4"],
    "gibbs": ["0"],
    "sigmoid-cross-entropy": ["x − x·z + ln(1 + e^(−x))", "x + ln(1 + e^(−x))", "ln(1 + e^(−x))"],
    "sigmoid-cross-entropy-gradient": ["σ(x) − z"],
}
MATRIX_FORMS = {
    "softmax": ["diag(y) − y·yᵀ"],
    "softmax-cross-entropy": ["y − t"],
    "logsumexp": ["softmax(z)"],
    "dense": ["δ·aᵀ", "δ", "(Wᵀδ) ⊙ f′(u)"],
    "dense-batch": ["ΔᵀA", None, "Δ·W"],
    "linear-regression": ["Xᵀ(X·w − t)"],
    "logistic-regression": ["Xᵀ(y − t)"],
    "attention": ["PᵀG", "(1/√(d))·(∂L/∂S)·K", "(1/√(d))·(∂L/∂S)ᵀQ"],
}


def endings(page, key="result"):
    return [(found.data()[key] or {}).get("text") for found in page.derivations]


@pytest.mark.parametrize("name", ENDINGS)
def test_a_topic_is_proved_down_to_its_textbook_line(name):
    page = derive.show(name)
    assert endings(page) == ENDINGS[name]
    assert {step.verdict for found in page.derivations for step in found.steps} == {"proved"}


@pytest.mark.parametrize("name", MATRIX_FORMS)
def test_a_layer_ends_in_its_textbook_matrix_form(name):
    assert endings(derive.show(name), "matrix") == MATRIX_FORMS[name]


@pytest.mark.parametrize("name", LAYERS)
def test_no_layer_writes_a_sum_as_a_product_with_ones(name):
    assert "𝟏" not in derive.show(name).text()


def test_the_loss_of_a_logit_is_the_cross_entropy_on_every_line():
    true = expression("-z*log(sigmoid(x)) - (1 - z)*log(1 - sigmoid(x))")
    assert all(agree(step.expr, true) for step in derive.show("sigmoid-cross-entropy").derivations[0].steps)


def test_gibbs_has_one_inequality_and_finds_where_it_is_tight():
    page = derive.show("gibbs")
    assert [step.relation for step in page.derivations[0].steps].count(">=") == 1
    assert "only where qᵢ = pᵢ" in " ".join(page.text().split())


@pytest.mark.parametrize(
    ("sizes", "count", "composed"), [(None, "47", "f₃(f₂(f₁(x)))"), ((784, 20, 10), "15910", "f₂(f₁(x))")]
)
def test_the_forward_pass(sizes, count, composed):
    found = endings(derive.show("mlp", sizes))
    assert found == [count, "w⁽¹⁾₁ᵀx + b⁽¹⁾₁", "f(W⁽ˡ⁾·a⁽ˡ⁻¹⁾ + b⁽ˡ⁾)", "1", composed]


def test_every_name_gives_a_page_with_a_result():
    assert all(isinstance(derive.show(name).derivations[-1].result, sp.Expr) for name in NAMES if name != "backprop")


def test_an_unknown_name_gets_a_hint():
    with pytest.raises(derive.DeriveError, match="did you mean softmax"):
        derive.show("sofmax")


@pytest.mark.parametrize(
    ("sizes", "activation", "loss"),
    [
        ((4, 4, 3, 3), "relu", "softmax_cross_entropy"),
        ((2, 3, 2), "x*tanh(softplus(x))", "squared_error"),
        ((2, 1, 1, 3), "relu", "hinge"),
        ((2, 2, 1), "identity", None),
    ],
)
def test_the_worked_example_is_a_step_of_the_real_network(sizes, activation, loss):
    numbers = derive.backprop(sizes, activation, loss, example=True).numbers
    mlp = numeric.MLP(sizes, activation, loss or "sigmoid_cross_entropy")
    parameters = {
        f"{stem}__{k}": array
        for stem, arrays in (("W", mlp.weights), ("b", mlp.biases))
        for k, array in enumerate(arrays, 1)
    }
    for name, array in parameters.items():
        array[...] = numbers[name]
    assert mlp.step([numbers["x"]], [numbers["t"]], rate=0.1) == pytest.approx(numbers["L"])
    for name, array in parameters.items():
        np.testing.assert_allclose(array, numbers[f"new_{name}"], atol=1e-12)
    assert np.any(numbers["dW__1"])


def test_one_output_gets_no_softmax():
    assert "softmax" not in (derive.backprop((2, 2, 1)).text() + derive.show("mlp", (2, 2, 1)).text()).lower()
    with pytest.raises(derive.DeriveError, match="softmax of one output"):
        derive.backprop((2, 2, 1), loss="softmax_cross_entropy")


def test_backpropagation_derives_the_general_layer_once():
    short, long = (derive.backprop([3] * (layers + 1)) for layers in (2, 16))
    assert len(short.derivations) == len(long.derivations)
    assert "δ⁽¹⁾ = (W⁽²⁾ᵀδ⁽²⁾) ⊙ [z⁽¹⁾ > 0]" in short.text()


def test_the_worked_example_takes_the_users_own_numbers():
    numbers = derive.backprop((2, 1), example="x = (1, 2), t = 1, W_1 = [3, -1], b^{(1)} = 0").numbers
    np.testing.assert_allclose(numbers["dW__1"], (1 / (1 + np.exp(-1)) - 1) * np.array([[1, 2]]))
    with pytest.raises(derive.DeriveError, match="must have the shape 1 × 2"):
        derive.backprop((2, 1), example="W_1 = [1, 2, 3]")
