"""Notation that has two readings is read as its author means it, or refused with the ways to write it."""

import numpy as np
import pytest
import sympy as sp
from oracles import agree, expression

import derive
import numeric
from derive.api import as_text, upgraded

# kind: {source: words of the message}
REFUSALS = {
    "a function or a factor": {
        r"a = \psi(wx + b)": "may be a function or a factor",
        r"\mathrm{a}[b + x]": "may be a function or a factor",
        r"\Psi(w^T x + b)": "may be a function or a factor",
        r"\theta(w^T x)": "may be a function or a factor",
        r"k(\|x - y\|)": "may be a function or a factor",
        "u(3x) + x": "may be a function or a factor",
        r"\alpha(2x)": "may be a function or a factor",
        r"V^\pi(s) x": "a label or a power",
        "p[x + q]": "may be a function or a factor",
        "y(x) + y": "both as a variable and as a function",
        "F^{-1}(x)": "the inverse of F is not known",
        r"\mu(x) + \sigma(x)\epsilon": "may not be the sigmoid",
        r"\log(1 + e^{-\sigma(x - u)})": "may not be the sigmoid",
        r"\log \sigma^2(x)": "may not be the sigmoid",
        r"f \circ g(x)": "a composition",
        "ramp x": "a function, a factor or prose",
        r"\operatorname{ramp} x": "unknown function ramp",
        r"x^2 \text{ subject to } x": "prose",
    },
    "what is not supported": {
        "E[x] x": "an expectation cannot be differentiated",
        "E(x^2)": "an expectation or a function",
        r"\mathbb{E}_p[x]": "what this expectation is over",
        r"\mathrm{Cov}[ax]": "a variance cannot be differentiated",
        "x p(y | x)": "an unspecified probability",
        "x P(X > x)": "an unspecified probability",
        "e^{ix}": "imaginary unit",
        "y'' + x": "write y(x) for y",
        r"\sum_{i=2} x_i": "no upper one",
        "x mod 3": "remainders",
        "lg x": r"\log_2",
        r"\int_0^x t": "integrals",
        r"\log y = x^2": "give the last side alone",
    },
    "a vector or a scalar": {
        r"\tanh(Wx + b)": '"W: m x n" or "W in R"',
        r"xW_1 + b": "may be a matrix or a number",
        r"x \log|K|": "under a determinant",
        r"\sum_i y_i (w \cdot x_i)": "may be a vector or a number",
        "w'x + b": "may be a transpose",
        "(x - u)'(x - v)": "may be a transpose",
        "(a^t x - b)^2": "a^T for a transpose",
        "w^t x": "w^T for a transpose",
        r"|\mathbf{x}|^2": "may be a norm",
        r"f(\mathbf{x})": "may not act on each entry",
        r"x \operatorname{tr}(e^A)": "the whole matrix",
        r"\sum_i \|x - x_i\|^2": "an entry of x or another vector",
        r"\mathbf{w}^{-\top} \mathbf{x}": "a label or an inverse",
        "K^{-1} x": "may be a matrix or a number",
        r"\mathbf{K} * \mathbf{X} + x": "may be a convolution",
        r"\mathrm{x} x": "two fonts",
        r"\epsilon \varepsilon x": "two fonts",
        r"\mathbf{x}^T x": "two fonts",
        "Σ_i x_i^2": r"the sign \sum_i",
    },
    "a label or a power": {
        r"x^{\text{age}} x": "a label or a power",
        "W^{hh} + x": "a label or a power",
        "w^l a^{l-1} x": "write w^{(l)} for a label",
        "(x^i - y)^2": "a label or a power",
        r"\sum_i \|x_i^a - x_i^p\|": "a label or a power",
        r"\frac{x^{gt}}{x}": "a label or a power",
        "f^+ - x": "this sign may be a label",
    },
    "ordinary typing": {
        "y = 2,5x": "decimal point",
        "max(1,000x, 1)": "thousands",
        r"3\frac{1}{4}x": "mixed number",
        "1½x": "mixed number",
        "y = x^2 (4)": "the equation's number",
        "e^-x/3": "where this exponent ends",
        "x^1/2": "where this exponent ends",
        "1/2σ x": "how far this division reaches",
        "√2πx": "how far this root reaches",
        r"\log x/y": "how far the argument of log reaches",
        r"\log \frac{1}{N} \sum_i x_i": "how far the argument of log reaches",
        r"\sin^2 \pi (x - u)": "how far the argument of sin reaches",
        "(x − 1)2": "a caret or an operator may be missing",
        "1/(1 + e−x)": "a caret may be missing",
        "x + x2": "a power or a name",
        "RSS/x": "one name or a product",
        "x + 2axy": "one name or a product",
    },
    "a hidden dependence": {
        "x a^{(x)}": "seems to depend on x",
        r"x \ell_x(y)": "seems to depend on x",
        r"\sum_i (x_i - \bar{x})^2": "seems to depend on x",
    },
}


@pytest.mark.parametrize(("source", "words"), [pair for kind in REFUSALS.values() for pair in kind.items()])
def test_what_has_two_readings_is_refused(source, words):
    with pytest.raises(derive.DeriveError) as caught:
        derive.diff(source, "x")
    assert words in caught.value.message


def test_a_parameter_in_a_subscript_is_not_held_fixed():
    with pytest.raises(derive.DeriveError, match="seems to depend on θ"):
        derive.diff(r"(y - \mu_\theta)^2 + \theta^2", "theta")


@pytest.mark.parametrize("source", [r"f_\theta(\theta)", r"\sum_i f_\theta(\theta_i)"])
def test_a_hidden_dependence_is_refused_when_the_variable_goes_unsaid(source):
    with pytest.raises(derive.DeriveError, match="seems to depend on θ"):
        derive.diff(source)


@pytest.mark.parametrize(
    ("source", "assume", "meaning"),
    [
        (r"\frac N2 \ln x", None, "N*log(x)/2"),
        (r"y = x^2 \qquad (3.14)", None, "x**2"),
        (r"(7) \quad y = x^2, \quad (2a)", None, "x**2"),
        (r"y = \log x \quad x > 0", None, "log(x)"),
        ("x + CBx", None, "x + C*B*x"),
        ("w*x[i+1] - w*x_{i+1}", None, "0"),
        (r"x[n-1] - x_{n-1}", None, "0"),
        ("tf*k/(tf + k)", None, "tf*k/(tf + k)"),
        (r"x^{(a)} - x^(a)", None, "x__a - x**a"),
        ("y[1 - t] y", None, "y**2*(1 - t)"),
        (r"x I(x > 0)", None, "Max(x, 0)"),
        (r"\Gamma(x + 1)/\Gamma(x)", None, "x"),
        (r"L = (y - t)^2, \quad y = 2x", None, "(2*x - t)**2"),
        ("y^2, y = 2x", None, "4*x**2"),
        ("L = h(2x); h(u) = u^3", None, "8*x**3"),
        ("Wx + b", "W in R", "W*x + b"),
        (r"\phi \cdot (x + 1)", None, "phi*(x + 1)"),
        (r"\phi(x + 1)", r"\phi in R", "phi*(x + 1)"),
        (r"\gamma^T x + T", None, "gamma**T*x + T"),
    ],
)
def test_what_has_one_reading_is_read_so(source, assume, meaning):
    assert agree(derive.parse(source, assume).expr, expression(meaning))


def test_the_pi_of_one_minus_pi_is_a_probability():
    assert not derive.parse(r"\pi x + (1 - \pi) y").expr.has(sp.pi)


@pytest.mark.parametrize(
    ("source", "name"),
    [("h(x) + h(x + 1)", "h"), ("D(G(x))", "D"), (r"p \left( x \right)", "p"), ("d(x)", "d")],
)
def test_a_function_is_known_by_its_use_and_said_to_be_one(source, name):
    found = derive.diff(source, "x")
    assert found.result.free_symbols == {sp.Symbol("x", real=True)}
    assert f"Taking {name} " in found.text()


def test_an_assumption_makes_a_function():
    assert derive.diff(r"\phi(2x + 1)", assume=r"\phi: function").text().count("2·φ′(2x + 1)")


A, X, Y = np.array([[2.0, 0.3, 0], [-0.4, 1, 0.2], [0.1, 0.5, 3]]), np.array([0.3, -0.2, 0.1]), np.array([1.0, 2, -1])


@pytest.mark.parametrize(
    ("source", "assume", "value"),
    [
        (r"\mathbf{y} + \mathbf{Ax}", None, Y + A @ X),
        ("𝐲 + 𝐀𝐱", None, Y + A @ X),
        (r"\vec{u} = A\mathbf{x} + \mathbf{y}", None, Y + A @ X),
        (r"\log|\mathbf{A}| + \mathbf{x}'\mathbf{y}", None, np.linalg.slogdet(A)[1] + X @ Y),
        ("(y - Ax)'(y - Ax)", None, ((Y - A @ X) ** 2).sum()),
        ("y'*A*x", "A: n x n", Y @ A @ X),
        (r"y \odot \tanh(Ax)", None, Y * np.tanh(A @ X)),
        (r"y^T A^{-T} x", None, Y @ np.linalg.inv(A).T @ X),
        (r"\mathbf{y}^T (\mathbf{A} + \mathbf{I}) \mathbf{x}", None, Y @ (A + np.eye(3)) @ X),
        (r"\|y - Ax\|^2", "A: m x n, x: n", ((Y - A @ X) ** 2).sum()),
        ("A + xy^T", "A: n x n", A + np.outer(X, Y)),
        (r"\mathbf{tr}(A) x^T y", None, np.trace(A) * X @ Y),
        ("tr(x^T A y)", None, X @ A @ Y),
        ("y^T np.exp(A) @ x", "A: n x n", Y @ np.exp(A) @ X),
    ],
)
def test_vectors_are_known_by_font_and_operator(source, assume, value):
    np.testing.assert_allclose(numeric.lambdify("A x y", source, assume=assume)(A, X, Y), value)


def test_the_operands_of_dot_are_vectors():
    f = numeric.lambdify("A x b w", "w.dot(np.tanh(A.dot(x) + b))")
    assert f(A, X, Y, Y) == pytest.approx(Y @ np.tanh(A @ X + Y))


def test_a_bias_is_a_vector_and_an_intercept_is_not():
    assert "Taking b as a vector" in derive.parse("W x + b", "W: m x n, x: n").text()
    assert "Taking b as a scalar" in derive.parse("X w + b", "X: m x n, w: n").text()


def test_a_scalar_among_vectors_is_said_to_be_one():
    assert "Taking w and x as vectors and b as a scalar." in derive.diff(r"\mathbf{w}^T \mathbf{x} + b", "w").text()


@pytest.mark.parametrize(
    ("source", "assume", "words"),
    [
        ("x^T H x", "H = 2 H^T", "no use is made"),
        ("x^T H x", "H skew-symmetric", "no use is made"),
        ("x y", "y = 2x", "write it as a definition"),
    ],
)
def test_an_assumption_that_would_go_unused_is_refused(source, assume, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.diff(source, "x", assume=assume)


@pytest.mark.parametrize(("assume", "slope"), [("p + q = 1", "1"), ("p = 2", "2 + q"), ("p q = 0", "p + q")])
def test_an_assumed_equation_is_used(assume, slope):
    found = derive.diff("p x + q x", "x", assume=assume)
    assert agree(found.result, expression(slope)) and all(step.verdict == "proved" for step in found.steps)


def test_a_sum_from_0_is_one_from_0_in_sympy():
    totals = derive.diff(r"b \sum_{i=0}^{n-1} x_i", "b").result.atoms(sp.Sum)
    assert [total.limits[0][1] for total in totals] == [0]


def test_a_variable_e_reads_back_as_one():
    e, x = sp.symbols("e x", real=True)
    assert derive.parse(derive.parse(e**x + sp.exp(x)).latex()).expr == e**x + sp.exp(x)


def clipped(z):
    z = np.clip(z, -30, 30)
    z *= 2
    return np.tanh(z)


def twins(w1, w_1):
    return w1 - w_1


def products(A, B):
    return np.sum(A * B**2)


def test_a_python_function_may_assign_to_its_parameter():
    assert numeric.lambdify("z", derive.diff(clipped))([0, 40]).tolist() == [2, 0]


def test_two_python_parameters_are_two_variables():
    assert len(derive.parse(twins).expr.free_symbols) == 2


def test_a_python_product_acts_on_each_entry():
    assert numeric.lambdify("A B", products, assume="A, B: n x n")(A, A.T) == pytest.approx((A * A.T**2).sum())


@pytest.mark.parametrize(
    ("stored", "meaning"),
    [
        ("e^-x^2/2", "exp(-x**2)/2"),
        (r"2\frac{1}{2}x", "x"),
        (r"x^2 \quad (3)", "3*x**2"),
        (r"\mathbf{x} \odot \tanh \mathbf{x}", "x*tanh(x)"),
        ("y = u^2; u = 3x", "3*x"),
        ("x(x) if x > 0 else 0", "Max(x, 0)**2"),
    ],
)
def test_a_formula_of_a_version_1_model_keeps_its_meaning(stored, meaning):
    assert agree(derive.parse(upgraded(stored)).expr, expression(meaning))


def test_a_stored_formula_with_one_reading_keeps_its_spelling():
    assert upgraded("x*tanh(softplus(x))") == "x*tanh(softplus(x))"


def test_a_formula_whose_latex_does_not_read_back_is_stored_in_words():
    function = sp.digamma(sp.Symbol("x", real=True) ** 2 + 1)
    assert derive.parse(as_text(function)).expr == function


def normalised(x):
    return np.sinc(x)


def shared(x):
    y = x
    y *= 2
    return x + y


def counted(x):
    return x * ((x > 0) + (x > 1))


def test_the_sinc_of_numpy_is_normalised():
    assert numeric.lambdify("x", normalised)(0.5) == pytest.approx(np.sinc(0.5))


@pytest.mark.parametrize(
    ("source", "words"), [(shared, "another name too"), (counted, "truth values"), ("np.sinc(x)", "differ on sinc")]
)
def test_code_that_arrays_and_numbers_would_run_differently_is_refused(source, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.parse(source)
