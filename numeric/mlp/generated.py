"""The MLP's kernels. Do not edit: `python -m derive.codegen.training > numeric/mlp/generated.py` writes this."""

# mypy: ignore-errors
# fmt: off
import numpy as np

from numeric.mlp.rows import column_sums, product


def dense(A, W, b, out):
    """Y = A·Wᵀ + 𝟏·bᵀ"""
    return product(A, W.T, out, b)


def weight_gradient(A, G, out):
    """∂L/∂W = GᵀA"""
    return product(A.T, G, out.T)


def bias_gradient(G, out):
    """∂L/∂b = Gᵀ𝟏"""
    return column_sums(G, out)


def input_gradient(G, W, out):
    """∂L/∂A = G·W"""
    return product(G, W, out)


def softmax_term(z):
    """The numerator of e^(Z_{s,i})/(∑ₖ e^(Z_{s,k}))"""
    return np.exp(z)


def softmax_loss(z, t, term, total):
    """One element each of Y_{s,i} − T_{s,i} and of −T_{s,i}·ln(Y_{s,i})"""
    return term / total - t, -t * (z - np.log(total))


def momentum(w, grad, penalty, m, rate, momentum):
    """g = grad + penalty·w; M = momentum·m − rate·g; W = w + M"""
    t0 = momentum * m - rate * (grad + penalty * w)
    return t0, w + t0


def nesterov(w, grad, penalty, m, rate, momentum):
    """g = grad + penalty·w; M = momentum·m − rate·g; W = w + momentum·M − rate·g"""
    t0 = rate * (grad + penalty * w)
    t1 = momentum * m - t0
    return t1, w + momentum * t1 - t0


def adam(w, grad, penalty, m, v, rate, beta_1, beta_2, epsilon):
    """g = grad + penalty·w; M = β₁·m + g; V = β₂·v + g²; W = w − rate·M/(√(V) + ε/√(1 − β₂))"""
    t0 = grad + penalty * w
    t1 = beta_1 * m + t0
    t2 = beta_2 * v + t0 * t0
    return t1, t2, w - rate * t1 / (np.sqrt(t2) + epsilon / np.sqrt(1.0 - beta_2))


def adam_rate(t, rate, beta_1, beta_2):
    """rate·√((1 − β₂^t)/(1 − β₂))·(1 − β₁)/(1 − β₁^t)"""
    t0 = rate * np.sqrt((1.0 - np.pow(beta_2, t)) / (1.0 - beta_2)) * (1.0 - beta_1)
    return t0 / (1.0 - np.pow(beta_1, t))
