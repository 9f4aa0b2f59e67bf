import pytest
from oracles import agree, expression

import derive

SIGMOID = "1/(1 + exp(-x))"
MEANINGS = {
    r"\mathrm{log2}(x) + \text{log10}(x)": "log(x)/log(2) + log(x)/log(10)",
    "p^2, where p = 2z and z = x + 1": "4*(x + 1)**2",
    "h(2x) where h(x) = x^3": "8*x**3",
    "softplus(x) where softplus(u) = g(u)^2, g(u) = u + 1": "(x + 1)**2",
    r"\tanh(u) = u/2; \tanh(2x)": "x",
    "h(2x) where h(x) = bx, b = x^2": "8*x**3",
    "silu(2x)": "2*x/(1 + exp(-2*x))",
    "gelu(x) where gelu(u) = u^2": "x**2",
    "leaky_relu(x) + elu(-x, 2)": "Max(x, x/100) + Piecewise((-x, x < 0), (2*exp(-x) - 2, True))",
    # Products and names
    "x - xz + log(1+e^-x)": "x - x*z + log(1 + exp(-x))",
    "wx+b": "w*x + b",
    "rate*t": "rate*t",
    "g_t(1 - b)": "g_t*(1 - b)",
    "w - lr*grad": "w - lr*grad",
    "ax^2+bx+c": "a*x**2 + b*x + c",
    "w1x1+w2x2": "w1*x1 + w2*x2",
    "2xe^x": "2*x*exp(x)",
    "-plogp": "-p*log(p)",
    "exp(log_var) + exp(logvar)": "exp(log_var) + exp(logvar)",
    "(y_true - y_pred)^2": "(y_true - y_pred)**2",
    "y(1-y)": "y*(1 - y)",
    "cost*x": "cost*x",
    r"-ylog\hat{y}": "-y*log(y_hat)",
    r"w \varepsilon + \varphi - \phi": "w*epsilon + varphi - phi",
    r"x^2_1 \log{p}^2": "x_1**2*log(p**2)",
    r"\mathrm{rate} \cdot t": "rate*t",
    r"4axe^{-x}\,\pi": "4*a*x*exp(-x)*pi",
    # Scripts
    r"w^{(2)}_{1,3} a^{[l]} + \hat{y}_1": "w_1_3__2*a__l + y_hat_1",
    "x[0]*x[1]": "x_0*x_1",
    "w₁x² + ŷ": "w_1*x**2 + y_hat",
    "w1 - w_1": "0",
    "p^{(1-t)}": "p**(1 - t)",
    # Functions
    r"\sigma(x)^2 - \sigma^2(x)": "0",
    r"\frac{x}{\sigma^2}": "x/sigma**2",
    r"\sigma^{-1}(p)": "log(p/(1 - p))",
    r"\log_2 p \log q": "log(p)*log(q)/log(2)",
    r"\sin 2x \cos x": "sin(2*x)*cos(x)",
    r"\sqrt[3]{p}": "p**(1/3)",
    r"\max\{0, x\} + (1 - x)_+": "Max(0, x) + Max(0, 1 - x)",
    "np.clip(x, 0, 1) + torch.sigmoid(x)": f"Min(Max(x, 0), 1) + {SIGMOID}",
    "||x| - 1|": "Abs(Abs(x) - 1)",
    r"\left| x \right| \lvert y \rvert": "Abs(x)*Abs(y)",
    "torch.clamp(x, min=0) + x.clamp(max=2)": "Max(x, 0) + Min(x, 2)",
    "relu6(x) + F.hardtanh(x, min_val=-2)": "Min(Max(x, 0), 6) + Min(Max(x, -2), 1)",
    # Conditions
    "x^2 for x>=0, 0 otherwise": "Max(x, 0)**2",
    "y = -1 if x < -1, x if x < 1, 1 otherwise": "Min(Max(x, -1), 1)",
    "x*(x > 0)": "Max(x, 0)",
    r"x \mathbb{1}[x > 0]": "Max(x, 0)",
    "where((x > 0) & (x < 1), x, 2)": "Piecewise((x, (x > 0) & (x < 1)), (2, True))",
    r"\begin{cases} x, & \text{if } |x| \le 1 \\ 2 & \text{otherwise.} \end{cases}": (
        "Piecewise((x, Abs(x) <= 1), (2, True))"
    ),
    r"\left\{\begin{array}{ll} x & x > 0 \\ 0 & x \le 0 \end{array}\right.": "Max(x, 0)",
    # Derivatives and sums
    r"{\delta (x^2 z) \over \delta x}": "2*x*z",
    r"\frac{\partial^2}{\partial x \partial y} x^2 y": "2*x",
    "d/dx x*sin(x)": "sin(x) + x*cos(x)",
    r"\frac{d}{dx}(x^2) \cdot x": "2*x**2",
    r"\sigma'(2x)": "exp(2*x)/(1 + exp(2*x))**2",
    "y = x^3; dy/dx": "3*x**2",
    r"\sum_{i=1}^{2} w_i x_{i+1} + b": "w_1*x_2 + w_2*x_3 + b",
    r"\prod_{i=1}^{3} (x + i)": "(x + 1)*(x + 2)*(x + 3)",
    # Definitions and layout
    r"\Delta w = -2x; w + \Delta w": "w - 2*x",
    "h = 2x; h' = h + 1; h'^2": "(2*x + 1)**2",
    "z = wx + b; y = z^2": "(w*x + b)**2",
    "y = z^2 where z = 2x": "4*x**2",
    "f(u) = u^2\ng = f(x + 1) - f(x)": "2*x + 1",
    "e = y - t; L = e^2": "(y - t)**2",
    "y = x +\n  2\n  - x^2": "x + 2 - x**2",
    "z = 2x\n-z^2": "-4*x**2",
    "z^{(l)} = 2 a^{(l-1)}; a^{(l)} = z^{(l)}; a^{(l)} - 2 a^{(l-1)} + x": "x",
    "\\begin{align}\n y &= \\sigma(x) = \\frac{1}{1+e^{-x}} \\label{s}\n\\end{align}": SIGMOID,
    "\ufeffｙ＝１／（１＋ｅ＾－ｘ）\r\n": SIGMOID,
    "𝑥\u00a0× 2  # twice": "2*x",
}


@pytest.mark.parametrize("source", MEANINGS)
def test_a_formula_means_what_was_typed(source):
    assert agree(derive.parse(source).expr, expression(MEANINGS[source]))


@pytest.mark.parametrize("source", [r"\phi(z)", r"h(2z)", r"\phi(z_1^{(2)})", r"\sigma_1(z)"])
def test_a_letter_applied_to_one_name_is_a_function(source):
    assert derive.parse(source).subject.op == "call"


@pytest.mark.parametrize("wrt", [r"\hat y", r"\hat{y}", "y_hat", "ŷ"])
def test_a_variable_in_any_spelling(wrt):
    assert str(derive.diff(r"\hat y y", wrt).result) == "y"


REFUSALS = {
    r"\text{ReLU7}(x)": ("did you mean relu", 0),
    r"\text{lr}(g + 1)": ("a function or a factor", 0),
    r"\partial_0 x": ("by a variable", 0),
    "f(x) = f(x) + 1": ("f is defined in terms of itself", 0),
    "f(2x) where f(u) = g(u), g(u) = f(u)": ("f is defined in terms of itself", 12),
    "2 + gelu(x, 2)": ("the arguments of this function are (x)", 4),
    "sigmiod(x)": ("did you mean sigmoid?", 0),
    r"1 + \fraq{1}{2}": (r"did you mean \frac?", 4),
    "2 * (x + 1": ("never closed", 4),
    "x + 1)": ("closes nothing", 5),
    "x +* 2": ("expected a number", 3),
    "1 2": ("operator is missing", 2),
    "e^2x": ("unclear where this exponent ends", 1),
    "x/2y": ("unclear how far this division reaches", 1),
    "x + a*kx": ("one name or a product", 6),
    "x % 2": ("unexpected character", 2),
    r"\ln(1 + x)^{-1}": ("inside the logarithm", 10),
    "max(x)": ("does not take 1 argument", 0),
    "y = y + 1": ("in terms of itself", 0),
    "y = 1; y = 2": ("defined twice", 7),
    "x + 1 = 2": ("left of = must be a name", 6),
    "dy/dx": ("not defined in terms of x", 0),
    r"\min_w \|w\|^2": ("w is no index", 0),
    "sum(x, axis=1)": ("takes no axis", 0),
    "\frac{1}{x}\a": ("raw string", 10),
    "__import__('os')": ("expected", 0),
    "x.__class__": ("unexpected character", 1),
}


@pytest.mark.parametrize("source", REFUSALS)
def test_a_bad_formula_is_refused_at_its_place(source):
    with pytest.raises(derive.DeriveError) as caught:
        derive.parse(source)
    words, position = REFUSALS[source]
    assert words in caught.value.message
    assert caught.value.position == position


def test_the_caret_is_under_the_fault_on_its_own_line():
    with pytest.raises(derive.DeriveError) as caught:
        derive.parse("z = 2x\ny = z + tanhh(z)")
    assert str(caught.value).splitlines() == [
        "line 2: unknown function tanhh; did you mean tanh?",
        "    y = z + tanhh(z)",
        "            ^",
    ]


def test_a_name_known_from_elsewhere_is_not_split():
    assert derive.diff("xy^2", "xy").result == expression("2*xy")
    assert derive.diff("e^2", "e").result == expression("2*e")


def test_assumptions_in_each_spelling():
    scope = derive.parse("p + z + a + b + c", r"0 < p < 1, z in {0, 1}, a, b > 0; c \in [1, \infty)").scope
    p, z, a, b, c = map(scope.range, scope.inputs(derive.parse("p + z + a + b + c").subject))
    assert (p.low, p.high, z.choices, a.low, b.low, c.low) == (0, 1, (0, 1), 0, 0, 1)
