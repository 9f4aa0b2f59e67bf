"""The layers and losses of torch.nn.functional."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from derive.read.python import shaping
from derive.read.python.arrays import SINGLE, Array, as_array, is_number
from derive.read.python.operations import (
    Shape,
    absolute,
    compared,
    decimal,
    exp,
    log,
    log_softmax,
    maximum,
    sqrt,
    variance,
    vector_norm,
    where,
)
from derive.read.vocabulary import Misuse

_E5, _E8, _E12 = map(decimal, ("1e-5", "1e-8", "1e-12"))


def _loss(each: Array, reduction: Any) -> Array:
    if reduction not in ("mean", "sum", "none"):
        raise Misuse(f"the reduction {reduction!r} is not supported")
    return each if reduction == "none" else each.mean() if reduction == "mean" else each.sum()


def pointwise(each: Callable[..., Array]) -> Callable[..., Array]:
    return lambda input, target, *, reduction="mean": _loss(each(input, target), reduction)


def huber_loss(input: Array, target: Array, reduction: Any = "mean", delta: Any = 1) -> Array:
    gap, half = absolute(input - target), as_array(delta) / 2
    linear = gap - half if is_number(delta, 1) else delta * (gap - half)
    return _loss(where(compared("<=", gap, delta), (input - target) ** 2 / 2, linear), reduction)


def smooth_l1_loss(input: Array, target: Array, *, reduction: Any = "mean", beta: Any = 1) -> Array:
    if is_number(beta, 0):
        return _loss(absolute(input - target), reduction)
    loss = huber_loss(input, target, reduction, beta)
    return loss if is_number(beta, 1) else loss / beta


def binary_cross_entropy(p: Array, target: Array) -> Array:
    return -(target * log(p) + (1 - target) * log(1 - p))


def nll_loss(input: Array, target: Array, *, reduction: Any = "mean") -> Array:
    if input.needs(2, is_layer=True).rank != 2:
        raise Misuse("the scores must be a matrix, with a row for each example")
    if target.rank == 2:
        raise Misuse("the target must hold class labels")
    return -_loss(shaping.indexed(input, (shaping.Positions(input.shape[0]), target)), reduction)


def cross_entropy(input: Array, target: Array, *, reduction: Any = "mean") -> Array:
    """The target holds labels, unless it has an entry for each score."""
    logs = log_softmax(input.needs(2, is_layer=True), 1)
    if target.rank == logs.rank:
        return -_loss((target * logs).sum(1), reduction)
    return nll_loss(logs, target, reduction=reduction)


def kl_div(input: Array, target: Array, *, reduction: Any = "mean", log_target: Any = False) -> Array:
    each = exp(target) * (target - input) if log_target is True else target * (log(target) - input)
    return each.needs(2).sum() / each.count(0) if reduction == "batchmean" else _loss(each, reduction)


def normalize(input: Array, p: Any = 2, axis: Any = 1, eps: Any = _E12) -> Array:
    return input / maximum(vector_norm(input, p, axis, keepdims=True), eps)


def cosine_similarity(x1: Array, x2: Array, axis: Any = 1, eps: Any = _E8) -> Array:
    product = x1 * x2
    own = product.axis(axis)
    if x1.needs(-own).shape[own] is SINGLE or x2.needs(-own).shape[own] is SINGLE:
        raise Misuse("both arrays must have the axis that is summed")
    return product.sum(own) / reduce(operator.mul, (maximum(vector_norm(x, 2, own), eps) for x in (x1, x2)))


def linear(input: Array, weight: Array, bias: Any = None) -> Array:
    product = shaping.matmul(input, shaping.swapped(weight))
    return product if bias is None else product + bias


def layer_norm(input: Array, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = _E5) -> Array:
    lengths = normalized_shape if isinstance(normalized_shape, tuple) else (normalized_shape,)
    axes = None if isinstance(normalized_shape, Shape) else tuple(range(-len(lengths), 0))
    found = (input - input.mean(axes, keepdims=True)) / sqrt(variance(input, axes, keepdims=True) + eps)
    found = found if weight is None else found * weight
    return found if bias is None else found + bias
