"""Layers and losses in index notation. A loss Σ g y stands for any loss whose gradient by y is g."""

from collections.abc import Iterable
from dataclasses import replace

from derive.api import diff, parse
from derive.read.variables import variable_name
from derive.records import Derivation, Formula, Parts
from derive.write.blocks import Phrase

_SOFTMAX = r"y_i = \frac{e^{z_i}}{\sum_k e^{z_k}}"
_ANY_LOSS = r"L = \sum_i g_i y_i"
_SQUARED_ERRORS = r"L = \frac{1}{2} \sum_{t=1}^T \|h_t - y_t\|^2"

# name: (title, definitions, what to differentiate by, assumptions)
LAYERS: dict[str, tuple[str, str, str, str | None]] = {
    "softmax": ("The softmax Jacobian", _SOFTMAX, "z", None),
    "softmax-cross-entropy": (
        "Softmax with cross entropy, in nats",
        rf"{_SOFTMAX}; L = -\sum_i t_i \ln y_i",
        "z",
        r"\sum_i t_i = 1",
    ),
    "log-softmax": ("Log-softmax", r"y_i = z_i - \ln \sum_k e^{z_k}", "z", None),
    "logsumexp": ("Log-sum-exp", r"L = \ln \sum_k e^{z_k}", "z", None),
    "dense": (
        "A dense layer",
        r"a_i = f(u_i); z_j = \sum_i W_{j,i} a_i + b_j; y_j = f(z_j); L = \sum_j g_j y_j",
        "W b u",
        None,
    ),
    "dense-batch": (
        "A dense layer on a batch",
        r"Z_{s,j} = \sum_i W_{j,i} A_{s,i} + b_j; Y_{s,j} = f(Z_{s,j}); L = \sum_s \sum_j G_{s,j} Y_{s,j}",
        "W b A",
        None,
    ),
    "linear-regression": ("Linear regression", r"L = \frac{1}{2} \|Xw - t\|^2", "w", "X: m x n, w: n, t: m"),
    "logistic-regression": (
        "Logistic regression, in nats",
        r"u_s = \sum_i X_{s,i} w_i; y_s = \sigma(u_s); L = -\sum_s (t_s \ln y_s + (1 - t_s) \ln(1 - y_s))",
        "w",
        None,
    ),
    "layer-norm": (
        "LayerNorm",
        r"""\mu = \frac{1}{n} \sum_{i=1}^{n} x_i; v = \frac{1}{n} \sum_{i=1}^{n} (x_i - \mu)^2
        \hat{x}_i = \frac{x_i - \mu}{\sqrt{v + \epsilon}}; y_i = \gamma_i \hat{x}_i + \beta_i; """
        + _ANY_LOSS,
        "gamma beta x",
        r"\epsilon > 0",
    ),
    "rms-norm": (
        "RMSNorm",
        r"r = \sqrt{\frac{1}{n} \sum_{i=1}^{n} x_i^2 + \epsilon}; \hat{x}_i = \frac{x_i}{r}; y_i = \gamma_i \hat{x}_i; "
        + _ANY_LOSS,
        "gamma x",
        r"\epsilon > 0",
    ),
    "batch-norm": (
        "BatchNorm",
        r"""\mu_j = \frac{1}{m} \sum_{s=1}^{m} X_{s,j}; v_j = \frac{1}{m} \sum_{s=1}^{m} (X_{s,j} - \mu_j)^2
        \hat{X}_{s,j} = \frac{X_{s,j} - \mu_j}{\sqrt{v_j + \epsilon}}; Y_{s,j} = \gamma_j \hat{X}_{s,j} + \beta_j
        L = \sum_s \sum_j G_{s,j} Y_{s,j}""",
        "gamma beta X",
        r"\epsilon > 0",
    ),
    "attention": (
        "Scaled dot-product attention",
        r"""S_{i,j} = \frac{1}{\sqrt{d}} \sum_{k=1}^{d} Q_{i,k} K_{j,k}
        P_{i,j} = \frac{e^{S_{i,j}}}{\sum_l e^{S_{i,l}}}
        Y_{i,c} = \sum_j P_{i,j} V_{j,c}; L = \sum_i \sum_c G_{i,c} Y_{i,c}""",
        "V Q K",
        None,
    ),
    "convolution": (
        "A convolution with stride and padding",
        r"y_i = \sum_{k=0}^{K-1} w_k x_{si+k-p} + b; " + _ANY_LOSS,
        "w b x",
        "x: n",
    ),
    "convolution-2d": (
        "A convolution of images with channels",
        r"""Y_{o,i,j} = \sum_c \sum_{m=0}^{M-1} \sum_{n=0}^{M-1} K_{o,c,m,n} X_{c,i+m,j+n}
        L = \sum_o \sum_i \sum_j G_{o,i,j} Y_{o,i,j}""",
        "K X",
        None,
    ),
    "mean-pooling": ("Mean pooling", r"y_i = \frac{1}{K} \sum_{k=0}^{K-1} x_{Ki+k}; " + _ANY_LOSS, "x", None),
    "max-pooling": ("Max pooling", r"y_i = \max_{k=0}^{K-1} x_{Ki+k}; " + _ANY_LOSS, "x", None),
    "rnn": (
        "Backpropagation through time",
        r"h_0 = 0; z_t = W h_{t-1} + U x_t + b; h_t = \tanh(z_t); " + _SQUARED_ERRORS,
        "W U b",
        None,
    ),
    "lstm": (
        "An LSTM",
        r"""h_0 = 0; c_0 = 0; f_t = \sigma(W_f x_t + U_f h_{t-1}); i_t = \sigma(W_i x_t + U_i h_{t-1})
        o_t = \sigma(W_o x_t + U_o h_{t-1}); g_t = \tanh(W_g x_t + U_g h_{t-1})
        c_t = f_t \odot c_{t-1} + i_t \odot g_t; h_t = o_t \odot \tanh(c_t); """
        + _SQUARED_ERRORS,
        "W_f U_f",
        None,
    ),
}


def by_each(formula: Formula, variables: Iterable[str], in_matrices: bool = False) -> list[Derivation]:
    """Gradients that share their lemmas. With `in_matrices` each has a matrix form, even one that no book has."""
    from derive.tensor.backprop import Backward  # it loads NumPy
    from derive.tensor.presentation import Forms

    backward = Backward(formula, forms=Forms.ALL if in_matrices else None)
    return [backward.by(variable_name(variable)) for variable in variables]


def gradients(name: str) -> Parts:
    _, source, variables, assume = LAYERS[name]
    formula = parse(source, assume)
    if formula.components and formula.components.scope.loops:  # each has the same way back through the steps
        first, *others = (diff(formula, variable) for variable in variables.split())
        return (first, *(replace(other, lemmas=(), opening=(), lead_in=None) for other in others))
    upstream = [part for part in formula.body.find("name") if part.value.stem in "gG"]
    words = "Here {} stands for any loss, and {} for the gradient that arrives from it."
    opening = [Phrase(words, formula.subject, upstream[0])] if upstream else []
    return (*opening, *by_each(formula, variables.split()))
