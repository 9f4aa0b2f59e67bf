"""Matrix calculus, in the algebra of `tensor.algebra`.

u and v stand for any vectors, U and V for any arrays, s and t for scalars, and a and A for a vector and a matrix that
do not depend on x. S is such a matrix that is symmetric. A size that is left out is that of the vector.
"""

from functools import partial

from derive.core.functions import absolute, exp, log
from derive.core.tree import Node, apply, symbol
from derive.rules.rule import D, Rule, u, v, x
from derive.write.blocks import Phrase

a, A, S, U, V, X = map(symbol, "aASUVX")
s, t, k, first, last = map(symbol, ("s", "t", "k", "first", "last"))
norm, total, trace, diag = (partial(apply, op) for op in ("norm", "total", "trace", "diag"))
det, inv, softmax, logsumexp = (partial(apply, op) for op in ("det", "inv", "softmax", "logsumexp"))
ones, identity = Node("ones"), Node("identity")

VECTORS, MATRICES, CONSTANTS = (a, u, v), (A, S), (a, A, S)


def gradient_of(what: str, left: Node, right: Node) -> Rule:
    return Rule("gradient of {}", left, right, inner=(u,) if left.has(u) else (), terms=(Phrase(what),))


def derivative_of(what: str, left: Node, right: Node) -> Rule:
    return Rule("derivative of {}", left, right, terms=(Phrase(what),))


def _share(*limits: Node) -> Rule:
    """A term of a sum of exponentials, over that sum."""
    whole = apply("sum", exp(t), *limits)
    mean = apply("sum", exp(t) / whole * D(t), *limits)
    return Rule("derivative of the softmax", D(exp(s) / whole), exp(s) / whole * (D(s) - mean))


def through(function: Node) -> tuple[Rule, Rule]:
    """The chain rule for an unspecified f(u) or ∇f(u): by a vector, and by a scalar."""
    name, order = function.value
    own, slope = (Node("functional", (u,), (name, count)) for count in (order, order + 1))
    results = (slope @ D(u),) * 2 if order else (D(u).T @ slope, slope.T @ D(u))
    by_vector, by_scalar = (Rule("chain rule", D(own), result, brief="chain rule") for result in results)
    return by_vector, by_scalar


SHARES = (_share(k), _share(k, first, last))

# Of a scalar by a vector. D(u) is the Jacobian, with a row for each entry of u.
GRADIENTS = (
    gradient_of("a linear form", D(a.T @ x), a),
    gradient_of("a squared norm", D(norm(u) ** 2), 2 * (D(u).T @ u)),
    gradient_of("a squared norm", D(u.T @ u), 2 * (D(u).T @ u)),
    gradient_of("a symmetric quadratic form", D(u.T @ S @ u), 2 * (D(u).T @ S @ u)),
    gradient_of("a quadratic form", D(u.T @ A @ u), D(u).T @ (A + A.T) @ u),
    gradient_of("a norm", D(norm(u)), (D(u).T @ u) / norm(u)),
    gradient_of("a linear form", D(a.T @ u), D(u).T @ a),
    Rule("product rule", D(u.T @ v), D(u).T @ v + D(v).T @ u, brief="product rule"),
    gradient_of("a sum of entries", D(total(u)), D(u).T @ ones),
    gradient_of("log-sum-exp", D(logsumexp(u)), D(u).T @ softmax(u)),
)

_SOFTMAX_JACOBIAN = diag(softmax(u)) - softmax(u) @ softmax(u).T

# Of a vector, by a vector or a scalar
JACOBIANS = (
    Rule("Jacobian of a linear map", D(A @ u), A @ D(u), inner=(u,)),
    Rule("Jacobian of the softmax", D(softmax(u)), _SOFTMAX_JACOBIAN @ D(u), inner=(u,)),
    Rule("Jacobian of the log-softmax", D(log(softmax(u))), (identity - ones @ softmax(u).T) @ D(u), inner=(u,)),
)

_ROW_SUMS = (softmax(U) * D(U)) @ ones @ ones.T
PRODUCT_RULE = Rule("product rule", D(U @ V), D(U) @ V + U @ D(V), brief="product rule")

# By a scalar, and so also differentials
DIFFERENTIALS = (
    derivative_of("a squared norm", D(norm(u) ** 2), 2 * (u.T @ D(u))),
    derivative_of("a squared norm", D(u.T @ u), 2 * (u.T @ D(u))),
    derivative_of("a squared norm", D(norm(U) ** 2), 2 * trace(U.T @ D(U))),
    derivative_of("a symmetric quadratic form", D(u.T @ S @ u), 2 * (u.T @ S @ D(u))),
    derivative_of("a quadratic form", D(u.T @ A @ u), u.T @ (A + A.T) @ D(u)),
    derivative_of("a norm", D(norm(u)), (u.T @ D(u)) / norm(u)),
    derivative_of("a norm", D(norm(U)), trace(U.T @ D(U)) / norm(U)),
    PRODUCT_RULE,
    Rule("product rule", D(apply("kron", U, V)), apply("kron", D(U), V) + apply("kron", U, D(V)), brief="product rule"),
    Rule("derivative of the inverse", D(inv(U)), -(inv(U) @ D(U) @ inv(U)), brief="derivative of the inverse"),
    Rule("Jacobi's formula", D(log(det(U))), trace(inv(U) @ D(U)), brief="Jacobi's formula"),
    Rule("Jacobi's formula", D(log(absolute(det(U)))), trace(inv(U) @ D(U)), brief="Jacobi's formula"),
    Rule("Jacobi's formula", D(det(U)), det(U) * trace(inv(U) @ D(U)), brief="Jacobi's formula"),
    derivative_of("log-sum-exp", D(logsumexp(u)), softmax(u).T @ D(u)),
    *JACOBIANS[1:],
    Rule("Jacobian of the softmax", D(log(softmax(U))), D(U) - _ROW_SUMS),
    Rule("Jacobian of the softmax", D(softmax(U)), softmax(U) * (D(U) - _ROW_SUMS)),
)

INVERSE_OF_PRODUCT = Rule("inverse of a product", inv(U @ V), inv(V) @ inv(U))  # of square matrices

# Used before differentiating, so that no ⊗ or vec is left where that can be
kron, vec = partial(apply, "kron"), partial(apply, "vec")
KRONECKER = (
    Rule("trace of a Kronecker product", trace(kron(U, V)), trace(U) * trace(V)),
    Rule("norm of a Kronecker product", norm(kron(U, V)), norm(U) * norm(V)),
    Rule("Kronecker product times vec", kron(U, V) @ vec(X), vec(V @ X @ U.T)),
    Rule("Kronecker product times vec", u.T @ kron(U, V) @ vec(X), u.T @ vec(V @ X @ U.T)),
    Rule("inner product of matrices", vec(U).T @ vec(V), trace(U.T @ V)),
    Rule("norm of a matrix", norm(vec(U)), norm(U)),
)
