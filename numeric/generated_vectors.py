"""Do not edit: `python -m derive.codegen.tensors.catalog > numeric/generated_vectors.py` writes this."""

# ruff: noqa: E501
# mypy: ignore-errors
# fmt: off
import numpy as np

from numeric.tensors import along_rows

__all__ = ['cross_entropy', 'cross_entropy_grad', 'entropy', 'entropy_grad', 'kl_divergence', 'kl_divergence_grad', 'log_softmax', 'log_softmax_grad', 'logsumexp', 'logsumexp_grad', 'softmax', 'softmax_cross_entropy', 'softmax_cross_entropy_grad', 'softmax_grad']


@along_rows()
def softmax(z):
    """yᵢ = e^(zᵢ)/(∑ₖ e^(zₖ))

    z: n_i, along the last axis
    """
    t0 = np.exp(z - np.nan_to_num(z.max(-1))[..., None])
    return (1.0 / t0.sum(-1))[..., None] * t0


@along_rows()
def softmax_grad(z):
    """yᵢ = e^(zᵢ)/(∑ₖ e^(zₖ))
    dz_{i,j} = yᵢ(δᵢⱼ − yⱼ)

    z: n_i, along the last axis
    """
    t0 = np.exp(z - np.nan_to_num(z.max(-1))[..., None])
    y = (1.0 / t0.sum(-1))[..., None] * t0
    return y[..., None] * (np.eye(z.shape[-1], dtype=z.dtype) - y[..., None, :])


@along_rows()
def log_softmax(z):
    """yᵢ = zᵢ − ln(∑ₖ e^(zₖ))

    z: n_i, along the last axis, in nats
    """
    t0 = z - np.nan_to_num(z.max(-1))[..., None]
    t1 = np.where(t0 == 0.0, np.full_like(t0, 1.0), 0.0)
    u0 = np.log1p((np.exp(t0) - t1).sum(-1) + (t1.sum(-1) - 1.0))[..., None]
    t1 = t0 - u0
    return t1


@along_rows()
def log_softmax_grad(z):
    """dz_{i,j} = δᵢⱼ − e^(zⱼ)/(∑ₖ e^(zₖ))

    z: n_i, along the last axis, in nats
    """
    t0 = np.exp(z - np.nan_to_num(z.max(-1))[..., None])
    t0 = ((1.0 / t0.sum(-1))[..., None] * t0)[..., None, :]
    return np.eye(z.shape[-1], dtype=z.dtype) - t0


@along_rows()
def logsumexp(z):
    """L = ln(∑ₖ e^(zₖ))

    z: n_k, along the last axis, in nats
    """
    t0 = np.nan_to_num(z.max(-1))
    t1 = z - t0[..., None]
    t2 = np.where(t1 == 0.0, np.full_like(t1, 1.0), 0.0)
    return t0 + np.log1p((np.exp(t1) - t2).sum(-1) + (t2.sum(-1) - 1.0))


@along_rows()
def logsumexp_grad(z):
    """dzₖ = e^(zₖ)/(∑ᵢ e^(zᵢ))

    z: n_k, along the last axis, in nats
    """
    t0 = np.exp(z - np.nan_to_num(z.max(-1))[..., None])
    return (1.0 / t0.sum(-1))[..., None] * t0


@along_rows()
def softmax_cross_entropy(z, t):
    """yᵢ = e^(zᵢ)/(∑ₖ e^(zₖ))
    L = −∑ᵢ tᵢ·ln(yᵢ)

    z: n_i, t: n_i, along the last axis, in nats
    """
    t0 = z - np.nan_to_num(z.max(-1))[..., None]
    t1 = np.where(t0 == 0.0, np.full_like(t0, 1.0), 0.0)
    u0 = np.log1p((np.exp(t0) - t1).sum(-1) + (t1.sum(-1) - 1.0))[..., None]
    t1 = np.where(t == 0.0, 0.0, t * (t0 - u0))
    return -t1.sum(-1)


@along_rows()
def softmax_cross_entropy_grad(z, t):
    """yᵢ = e^(zᵢ)/(∑ₖ e^(zₖ))
    dzᵢ = yᵢ·∑ⱼ tⱼ − tᵢ

    z: n_i, t: n_i, along the last axis, in nats
    """
    t0 = np.exp(z - np.nan_to_num(z.max(-1))[..., None])
    y = (1.0 / t0.sum(-1))[..., None] * t0
    return t.sum(-1)[..., None] * y - t


@along_rows('p')
def entropy(p):
    """H = −∑ᵢ pᵢ·log₂(pᵢ)

    p: n_i, along the last axis, in bits
    """
    return -np.where(p == 0.0, 0.0, p * (np.log(p) / 0.6931471805599453)).sum(-1)


@along_rows('p')
def entropy_grad(p):
    """dpᵢ = −(log₂(pᵢ) + 1/log(2))

    p: n_i, along the last axis, in bits
    """
    return -1.4426950408889634 * (np.log(p) + 1.0)


@along_rows('p', 'q')
def cross_entropy(p, q):
    """H = −∑ᵢ pᵢ·log₂(qᵢ)

    p: n_i, q: n_i, along the last axis, in bits
    """
    return -np.where(p == 0.0, 0.0, p * (1.4426950408889634 * np.log(q))).sum(-1)


@along_rows('p', 'q')
def cross_entropy_grad(p, q):
    """dqᵢ = −(1/log(2))·(0 if pᵢ == 0 else pᵢ/qᵢ)

    p: n_i, q: n_i, along the last axis, in bits
    """
    return -1.4426950408889634 * np.where(p == 0.0, 0.0, p / q)


@along_rows('p', 'q')
def kl_divergence(p, q):
    """D = ∑ᵢ pᵢ·log₂(pᵢ/qᵢ)

    p: n_i, q: n_i, along the last axis, in bits
    """
    return np.where(p == 0.0, 0.0, p * (np.log(p / q) / 0.6931471805599453)).sum(-1)


@along_rows('p', 'q')
def kl_divergence_grad(p, q):
    """dqᵢ = −(1/log(2))·(0 if pᵢ == 0 else pᵢ/qᵢ)

    p: n_i, q: n_i, along the last axis, in bits
    """
    return -1.4426950408889634 * np.where(p == 0.0, 0.0, p / q)
