"""The catalog's functions. Do not edit: `python -m derive.codegen.catalog > numeric/generated.py` writes this."""

# ruff: noqa: E501
# mypy: ignore-errors
# fmt: off
import numpy as np

from numeric.formulas import catalogued, special

__all__ = ['absolute_error', 'absolute_error_grad', 'elu', 'elu_grad', 'focal', 'focal_grad', 'gelu', 'gelu_grad', 'gelu_tanh', 'gelu_tanh_grad', 'hinge', 'hinge_grad', 'huber', 'huber_grad', 'leaky_relu', 'leaky_relu_grad', 'log_cosh', 'log_cosh_grad', 'log_sigmoid', 'log_sigmoid_grad', 'logit', 'logit_grad', 'mish', 'mish_grad', 'poisson', 'poisson_grad', 'relu', 'relu_grad', 'selu', 'selu_grad', 'sigmoid', 'sigmoid_cross_entropy', 'sigmoid_cross_entropy_grad', 'sigmoid_grad', 'silu', 'silu_grad', 'softplus', 'softplus_grad', 'softsign', 'softsign_grad', 'squared_error', 'squared_error_grad', 'tanh', 'tanh_grad']


def _quick_sigmoid(x):
    t0 = np.exp(x)
    return t0 / (t0 + 1.0)


@catalogued(quick=_quick_sigmoid)
def sigmoid(x):
    """1/(1 + e^(−x))"""
    return 1.0 / (np.exp(-x) + 1.0)


def _quick_sigmoid_grad(x):
    t0 = np.exp(x)
    t1 = t0 + 1.0
    return t0 / (t1 * t1)


@catalogued(quick=_quick_sigmoid_grad)
def sigmoid_grad(x):
    """σ(x)(1 − σ(x))"""
    return 1.0 / (np.exp(-x) + 1.0) * (1.0 / (np.exp(x) + 1.0))


@catalogued()
def tanh(x):
    """(e^x − e^(−x))/(e^x + e^(−x))"""
    return np.tanh(x)


@catalogued()
def tanh_grad(x):
    """1 − tanh(x)²"""
    t0 = np.cosh(x)
    return 1.0 / (t0 * t0)


@catalogued()
def relu(x):
    """max(0, x)"""
    return np.maximum(x, 0.0)


@catalogued()
def relu_grad(x):
    """1 if x > 0 else 0"""
    return np.sign(np.maximum(x, 0.0))


@catalogued(reach=(1000000.0, 1e+32), defaults={'alpha': 0.01})
def leaky_relu(x, alpha):
    """x if x > 0 else α·x"""
    return np.where(alpha == alpha, np.where(x > 0.0, x, alpha * x), np.nan)


@catalogued(reach=(1000000.0, 1e+32), defaults={'alpha': 0.01})
def leaky_relu_grad(x, alpha):
    """max(min(α, 1), min(0, max(α, 1))) if x == 0 else (1 if x > 0 else α)"""
    t0 = np.maximum(np.minimum(alpha, 1.0), np.minimum(np.maximum(alpha, 1.0), 0.0))
    return np.where((x == x) & (alpha == alpha), np.where(x == 0.0, t0, np.where(x > 0.0, 1.0, alpha)), np.nan)


@catalogued(reach=(1000000.0, 1e+32), defaults={'alpha': 1.0})
def elu(x, alpha):
    """x if x > 0 else α(e^x − 1)"""
    return np.where(alpha == alpha, np.where(x > 0.0, x, alpha * np.expm1(x)), np.nan)


@catalogued(reach=(1000000.0, 1e+32), defaults={'alpha': 1.0})
def elu_grad(x, alpha):
    """max(min(α, 1), min(0, max(α, 1))) if x == 0 else (1 if x > 0 else α·e^x)"""
    t0 = np.exp(0.5 * x)
    t1 = np.maximum(np.minimum(alpha, 1.0), np.minimum(np.maximum(alpha, 1.0), 0.0))
    t2 = np.where(x == 0.0, t1, np.where(x > 0.0, 1.0, t0 * alpha * t0))
    return np.where((x == x) & (alpha == alpha), t2, np.nan)


@catalogued()
def selu(x):
    """1.0507009873554804934(x if x > 0 else 1.6732632423543772848(e^x − 1))"""
    return 1.0507009873554805 * np.where(x > 0.0, x, 1.6732632423543772 * np.expm1(x))


@catalogued()
def selu_grad(x):
    """1.0507009873554804934 if x ≥ 0 else 1.75809934084737685988995791245045632032·e^x"""
    t0 = np.where(x >= 0.0, 1.0507009873554805, 1.7580993408473768 * np.exp(x))
    return np.where(x == x, t0, np.nan)


def _quick_softplus(x):
    return np.log1p(np.exp(x))


@catalogued(quick=_quick_softplus)
def softplus(x):
    """log(1 + e^x)"""
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


def _quick_softplus_grad(x):
    t0 = np.exp(x)
    return t0 / (t0 + 1.0)


@catalogued(quick=_quick_softplus_grad)
def softplus_grad(x):
    """σ(x)"""
    return 1.0 / (np.exp(-x) + 1.0)


@catalogued()
def softsign(x):
    """x/(1 + |x|)"""
    return x / (np.abs(x) + 1.0)


@catalogued()
def softsign_grad(x):
    """1/(1 + |x|)²"""
    t0 = np.abs(x) + 1.0
    return 1.0 / (t0 * t0)


def _quick_silu(x):
    return x / (np.exp(-x) + 1.0)


@catalogued(quick=_quick_silu)
def silu(x):
    """x/(1 + e^(−x))"""
    t0 = np.exp(-np.abs(x))
    return x * np.where(x > 0.0, 1.0, t0) / (t0 + 1.0)


def _quick_silu_grad(x):
    t0 = np.exp(x)
    t1 = t0 + 1.0
    return (x + 1.0 + t0) * t0 / (t1 * t1)


@catalogued(quick=_quick_silu_grad)
def silu_grad(x):
    """σ(x) + x·σ(x)(1 − σ(x))"""
    t0 = x + 1.0
    t1 = np.exp(-np.abs(x))
    t2 = t1 + 1.0
    return np.where(x > 0.0, t0 * t1 + 1.0, (t0 + t1) * t1) / (t2 * t2)


@catalogued()
def gelu(x):
    """x(1 + erf(x/√2))/2"""
    return 0.5 * (special.erfc(-0.7071067811865476 * x) * x)


@catalogued()
def gelu_grad(x):
    """(1/2)·(1 + erf(x/√2) + √(2/π)·x·e^(−x²/2))"""
    t0 = -0.7071067811865476 * x
    t1 = np.exp(-0.5 * (x * x))
    return 0.5 * np.where(x < -1.0, special.erfcx(t0) * t1, special.erfc(t0)) + 0.3989422804014327 * (x * t1)


@catalogued()
def gelu_tanh(x):
    """x(1 + tanh(√(2/π)·(x + 0.044715x³)))/2"""
    t0 = 1.5957691216057308 * (x * (0.044715 * (x * x) + 1.0))
    t1 = np.exp(t0)
    return np.where(x > 0.0, x / (np.exp(-t0) + 1.0), x * t1 / (t1 + 1.0))


@catalogued()
def gelu_tanh_grad(x):
    """(1/2)·(1 + tanh(√(2/π)·(x + 0.044715x³)) + √(2/π)·x(1 − tanh(√(2/π)·(x + 0.044715x³))²)(1 + 0.134145x²))"""
    t0 = x * x
    t1 = 1.5957691216057308 * (x * (0.044715 * t0 + 1.0))
    t2 = t0 * x
    t3 = np.exp(t1)
    t4 = t3 + 1.0
    t5 = 1.0 / x / x
    t6 = np.exp(-0.7978845608028654 * (t2 * (t5 + 0.044715)))
    t7 = t6 * t6 + 1.0
    t8 = (t6 * x * x * x * (1.5957691216057308 * t5 + t5 / x + 0.21406444881780073) * t6 + 1.0) / t7
    t9 = 2.0 * ((0.21406444881780073 * t2 + 1.5957691216057308 * x + 1.0 + t3) * t3) / (t4 * t4)
    t10 = 0.5 * np.where(t1 < -2000.0, 0.0, np.where(x < 1.0, t9, 2.0 * (t8 / t7)))
    return np.where(x == x, t10, np.nan)


def _quick_mish(x):
    t0 = np.exp(-x)
    t1 = 2.0 * t0 + 1.0
    return x * t1 / (t1 + 2.0 * (t0 * t0))


@catalogued(quick=_quick_mish)
def mish(x):
    """x·tanh(log(1 + e^x))"""
    return x * np.tanh(np.log1p(np.exp(x)))


@catalogued()
def mish_grad(x):
    """tanh(softplus(x)) + x(1 − tanh(softplus(x))²)·σ(x)"""
    t0 = np.exp(-np.abs(x))
    t1 = 2.0 * x + 3.0
    t2 = t0 * t0
    t3 = x + 1.0
    t4 = t2 * t0
    t5 = 2.0 * t0
    t6 = t5 + 1.0 + 2.0 * t2
    t7 = t2 + 2.0 + t5
    t8 = (4.0 * t0 + 1.0 + 2.0 * (t1 * t2) + 4.0 * (t3 * t4)) / (t6 * t6)
    return np.where(x > 0.0, t8, (4.0 * t3 + t4 + 4.0 * t2 + 2.0 * (t1 * t0)) * t0 / (t7 * t7))


def _quick_log_sigmoid(x):
    return -np.log1p(np.exp(-x))


@catalogued(quick=_quick_log_sigmoid)
def log_sigmoid(x):
    """log(1/(1 + e^(−x)))"""
    return -(np.maximum(-x, 0.0) + np.log1p(np.exp(-np.abs(x))))


@catalogued()
def log_sigmoid_grad(x):
    """1 − σ(x)"""
    return 1.0 / (np.exp(x) + 1.0)


@catalogued()
def logit(p):
    """log(p/(1 − p))"""
    return np.log(p / (1.0 - p))


@catalogued()
def logit_grad(p):
    """1/(p(1 − p))"""
    return 1.0 / (p * (1.0 - p))


@catalogued(reach=(1000000.0, 1e+32))
def sigmoid_cross_entropy(x, z):
    """x − x·z + log(1 + e^(−x))"""
    return np.log1p(np.exp(-np.abs(x))) - x * (z - np.sign(np.maximum(x, 0.0)))


def _quick_sigmoid_cross_entropy_grad(x, z):
    t0 = np.exp(x)
    return -(z + (z - 1.0) * t0) / (t0 + 1.0)


@catalogued(quick=_quick_sigmoid_cross_entropy_grad, reach=(1000000.0, 1e+32))
def sigmoid_cross_entropy_grad(x, z):
    """σ(x) − z"""
    t0 = np.exp(-x)
    t1 = t0 + 1.0
    return np.where(x > 0.0, -(z - 1.0 + z * t0) / t1, 1.0 / t1 - z)


@catalogued(reach=(1000000.0, 1e+32))
def squared_error(x, z):
    """(x − z)²"""
    t0 = x - z
    return t0 * t0


@catalogued(reach=(1000000.0, 1e+32))
def squared_error_grad(x, z):
    """2(x − z)"""
    return 2.0 * (x - z)


@catalogued(reach=(1000000.0, 1e+32))
def absolute_error(x, z):
    """|x − z|"""
    return np.abs(x - z)


@catalogued(reach=(1000000.0, 1e+32))
def absolute_error_grad(x, z):
    """sign(x − z)"""
    return np.sign(x - z)


@catalogued(reach=(1000000.0, 1e+32), defaults={'delta': 1.0})
def huber(x, z, delta):
    """(x − z)²/2 if |x − z| ≤ δ else δ·(|x − z| − δ/2), for δ > 0"""
    t0 = x - z
    t1 = np.abs(t0)
    return np.where(delta >= 0.0, np.where(t1 <= delta, 0.5 * (t0 * t0), delta * (t1 - 0.5 * delta)), np.nan)


@catalogued(reach=(1000000.0, 1e+32), defaults={'delta': 1.0})
def huber_grad(x, z, delta):
    """x − z if |x − z| ≤ δ else δ·sign(x − z), for δ > 0"""
    t0 = x - z
    return np.where(delta >= 0.0, np.where(np.abs(t0) <= delta, t0, delta * np.sign(t0)), np.nan)


def _quick_log_cosh(x, z):
    t0 = z - x
    t1 = np.expm1(-t0)
    return np.log1p(0.5 * (t1 * t1 * np.exp(t0)))


@catalogued(quick=_quick_log_cosh, reach=(1000000.0, 1e+32))
def log_cosh(x, z):
    """log(cosh(x − z))"""
    t0 = z - x
    t1 = np.expm1(-t0)
    t2 = x - z
    t3 = 2.0 * t0
    t4 = np.log1p(np.exp(np.where(t2 < 0.0, -t3, t3))) - (0.6931471805599453 - np.abs(t2))
    return np.where(np.abs(t0) < 30.0, np.log1p(0.5 * (t1 * t1 * np.exp(t0))), t4)


@catalogued(reach=(1000000.0, 1e+32))
def log_cosh_grad(x, z):
    """tanh(x − z)"""
    return np.tanh(x - z)


@catalogued()
def hinge(x, z):
    """max(0, 1 − x·z), for z ∈ {−1, 1}"""
    return np.where((z == -1.0) | (z == 1.0), np.maximum(1.0 - x * z, 0.0), np.nan)


@catalogued()
def hinge_grad(x, z):
    """−z if 1 − x·z > 0 else 0, for z ∈ {−1, 1}"""
    t0 = np.where(1.0 - x * z > 0.0, -z, 0.0)
    return np.where(((z == -1.0) | (z == 1.0)) & (x == x) & (z == z), t0, np.nan)


@catalogued(reach=(1000000.0, 1e+32), defaults={'gamma': 2.0})
def focal(x, z, gamma):
    """p = σ(x); −z(1 − p)^γ·log(p) − (1 − z)·p^γ·log(1 − p), for 0 ≤ z ≤ 1, γ ≥ 0"""
    t0 = np.log1p(np.exp(-np.abs(x)))
    t1 = np.maximum(x, 0.0) + t0
    t2 = np.maximum(-x, 0.0) + t0
    t3 = z * np.exp(-gamma * t1) * t2 + (1.0 - z) * np.exp(-gamma * t2) * t1
    return np.where((0.0 <= z) & (z <= 1.0) & (gamma >= 0.0), t3, np.nan)


@catalogued(reach=(1000000.0, 1e+32), defaults={'gamma': 2.0})
def focal_grad(x, z, gamma):
    """p = σ(x); −z((1 − p)^(γ + 1) − γ·p·log(p)·(1 − p)^γ) − (1 − z)(γ·log(1 − p)·(1 − p)·p^γ − p^(γ + 1)), for 0 ≤ z ≤ 1, γ ≥ 0"""
    t0 = np.abs(x)
    t1 = 1.0 - z
    t2 = np.log1p(np.exp(-t0))
    t3 = np.maximum(x, 0.0) + t2
    t4 = gamma * t3
    t5 = np.exp(x)
    t6 = 1.0 / (t5 + 1.0)
    t7 = -x
    t8 = np.maximum(t7, 0.0) + t2
    t9 = gamma + 1.0
    t10 = np.exp(t7)
    t11 = gamma * (1.0 / (t10 + 1.0))
    t12 = t1 * (t4 * t6 * np.exp(-gamma * t8) + np.exp(-t9 * t8))
    t13 = x * gamma
    t14 = np.log1p(t5)
    t15 = gamma * t14
    t16 = np.log1p(t10)
    t17 = t1 * (t15 * t6 * np.exp(-gamma * t16) + np.exp(-t9 * t16))
    t18 = t17 - z * (np.exp(-t9 * t14) + t11 * t16 * np.exp(-t15))
    t19 = z - 1.0
    t20 = np.exp(-0.5 * x)
    t21 = t20 * t20
    t22 = np.log1p(t21)
    t23 = t22 * gamma
    t24 = np.exp(-0.5 * (t23 + x))
    t25 = 2.0 * z
    t26 = (t25 - 1.0) * gamma * t22 + (t13 * z - t13 + t25 - 1.0) + t19 * np.expm1(x)
    t27 = t24 * (t26 + t23 * z * np.expm1(-(gamma - 1.0) * x) + z * np.expm1(-t13)) / (t21 + 1.0)
    t28 = np.where(t13 < -30.0, t18, np.where(t19 == 0.0, t18, -t27 * t24))
    t29 = np.where(t0 > 0.5, t12 - z * (np.exp(-t9 * t3) + t11 * t8 * np.exp(-t4)), t28)
    return np.where((0.0 <= z) & (z <= 1.0) & (gamma >= 0.0), t29, np.nan)


@catalogued(reach=(1000000.0, 1e+32))
def poisson(x, z):
    """e^x − x·z"""
    return np.exp(x) - x * z


@catalogued(reach=(1000000.0, 1e+32))
def poisson_grad(x, z):
    """e^x − z"""
    return np.where(z == z, np.where(z == 1.0, np.expm1(x), np.exp(x) - z), np.nan)
