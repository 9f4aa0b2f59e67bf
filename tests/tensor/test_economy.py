"""A question in indices is answered in its author's notation, and in few lines."""

import numpy as np
import pytest
from scipy.special import softmax

import derive
import numeric

# formula, variable, assumptions: the last line, and the most lines
BOOK = {
    (r"\ln \prod_n \rho^{x_n} (1 - \rho)^{1 - x_n}", "rho", None): ("(1/(ρ(1 − ρ)))·∑ₙ (xₙ − ρ)", 5),
    (r"\sum_i p_i \log \frac{p_i}{q_i}", "q_j", None): ("−pⱼ/qⱼ", 3),
    (r"\log \Gamma(\sum_k a_k) - \sum_k \log \Gamma(a_k)", "a_j", None): ("ψ(∑ₖ aₖ) − ψ(aⱼ)", 3),
    (r"p_k = e^{s_k} / \sum_j e^{s_j}; L = -\log p_y", "s_k", None): ("pₖ − [k = y]", 9),
    (r"\sum_k (\delta_{k,y} - p_k)^2", "p_k", None): ("2(pₖ − δ_{k,y})", 3),
    (r"d_k = (p_k - \delta_{ky})^2", "p_j", None): ("2(pₖ − δ_{k,y})·δₖⱼ", 2),
    (r"-\sum_i \log \frac{e^{s_{i,y_i}}}{\sum_j e^{s_{i,j}}}", "s_{ik}", None): ("p_{i,k} − [k = yᵢ]", 4),
    (r"\sum_n \ln \sum_k w_k e^{-(x_n - m_k)^2}", "m_k", None): ("2·∑ₙ (xₙ − mₖ)·γₙₖ", 5),
    (r"\sum_i \sum_j A_{ij} x_i x_j", "x_k", "A symmetric"): ("2·∑ⱼ Aₖⱼ·xⱼ", 4),
    (r"\sum_i \sum_j A_{ij} x_i x_j", "x_k", "A diagonal"): ("2Aₖₖ·xₖ", 4),
    (r"\sum_i \sum_j (\log \sum_a W_{ia} H_{aj} + \sum_a W_{ia} H_{aj})", "W_{ia}", None): (
        "∑ⱼ (H_{aj}/(∑ₗ Wᵢₗ·Hₗⱼ) + H_{aj})",
        3,
    ),
    (r"a_j = \sum_i w_{ji} x_i; E = \sum_j \sin a_j", "w_{ji}", None): ("xᵢ·cos(aⱼ)", 4),
}


def lines(data):
    return [step for lemma in data["lemmas"] for step in lines(lemma)] + data["steps"]


@pytest.mark.parametrize(("source", "wrt", "assume"), BOOK)
def test_a_gradient_ends_as_in_a_book_and_is_proved(source, wrt, assume):
    data = derive.diff(source, wrt, assume=assume).data()
    result, most = BOOK[source, wrt, assume]
    assert (data["result"]["text"], data["matrix"]) == (result, None)
    assert len(lines(data)) <= most and {step["verdict"] for step in lines(data)} == {"proved"}


@pytest.mark.parametrize(
    "source",
    [r"\log \prod_i x_i^2", r"y_i = \tanh x_i; \sum_i y_i^2", r"x_c - \log \sum_i e^{x_i}", r"x_i / \sum_k x_k"],
)
def test_no_notation_is_invented(source):
    text = derive.diff(source, "x").text()
    assert not any(invented in text for invented in ("L", "Y", "𝟏", "nᵢ", "In components"))


def test_delta_means_one_thing():
    layer = r"z_j = \sum_i W_{ji} x_i; y_j = e^{z_j} / \sum_k e^{z_k}; L = -\sum_j t_j \log y_j"
    text = derive.diff(layer, "W", assume=r"\sum_j t_j = 1").text()
    assert "yᵢ([i = j] − yⱼ)" in text and "δᵢ" not in text and "∂L/∂W = δ·xᵀ" in text
    assert "First the derivative by yⱼ:" in text and text.endswith("δⱼ = yⱼ − tⱼ\n∂L/∂Wⱼᵢ = δⱼ·xᵢ")


def test_a_second_derivative_is_written_as_one():
    found = derive.diff(r"f = \log \sum_k e^{x_k}", ["x_i", "x_j"])
    assert [found.data()[key]["text"] for key in ("left", "result")] == ["∂²f/∂xⱼ ∂xᵢ", "pᵢ(δᵢⱼ − pⱼ)"]
    p = softmax([1, 2, 4])
    np.testing.assert_allclose(numeric.lambdify("x", found)([1, 2, 4]), np.diag(p) - np.outer(p, p))


def test_a_label_that_is_compared_with_a_summed_index_stays_with_its_sample():
    source = r"-\sum_i \sum_k 1\{y_i = k\} \log \frac{e^{w_k x_i}}{\sum_j e^{w_j x_i}}"
    w, x, y = np.array([0.5, -1, 2]), np.array([1.0, -2]), [2, 0]
    expected = x @ (softmax(np.outer(x, w), 1) - np.eye(3)[y])
    np.testing.assert_allclose(numeric.lambdify("w x y", derive.diff(source, "w_k"))(w, x, y), expected)


def test_a_direct_derivative_says_what_it_holds_fixed():
    found = derive.diff(r"y_i = \tanh w_i; L = \sum_i y_i w_i + \sum_i y_i", "w")
    assert found.data()["steps"][0]["text"] == "(∂/∂wᵢ [∑ⱼ yⱼ·wⱼ])_{y} + (∂L/∂yᵢ)·∂yᵢ/∂wᵢ"


def test_a_hessian_through_a_layer_cites_no_invented_name():
    data = derive.diff(r"u_j = \sum_i W_{ji} x_i; L = \sum_j \sin u_j", "x", 2).data()
    assert data["matrix"]["text"] == "−Wᵀdiag(sin(u))·W" and not any("du" in step["text"] for step in lines(data))
