"""Identities of matrices, in the algebra of `tensor.algebra`.

U and V stand for any arrays, s for a number, u for a vector, M for a matrix, and P and Q for square ones.
"""

from derive.core.tree import symbol
from derive.rules.matrices import U, V, det, inv, norm, softmax, trace
from derive.rules.rule import Rule, u

P, Q, M, s = map(symbol, "PQMs")
SQUARE, RANKS = (P, Q), {s: 0, u: 1, M: 2}

TRANSPOSES = (
    Rule("transpose of a product", (U @ V).T, V.T @ U.T),
    Rule("transpose of a sum", (U + V).T, U.T + V.T),
    Rule("transpose of an inverse", inv(P).T, inv(P.T)),
)

IDENTITIES = (
    Rule("inverse of a product", inv(P @ Q), inv(Q) @ inv(P)),
    Rule("inverse of an inverse", inv(inv(P)), P),
    Rule("determinant of a product", det(P @ Q), det(P) * det(Q)),
    Rule("determinant of an inverse", det(inv(P)), 1 / det(P)),
    Rule("a transpose has the same determinant", det(P.T), det(P)),
    Rule("a transpose has the same trace", trace(P.T), trace(P)),
    Rule("the trace is linear", trace(P + Q), trace(P) + trace(Q)),
    Rule("definition of the norm", norm(u) ** 2, u.T @ u),
    Rule("definition of the norm", norm(M) ** 2, trace(M.T @ M)),
)

SHIFT = Rule("the softmax ignores a shift", softmax(u + s), softmax(u))
CYCLIC = Rule("the trace is cyclic", trace(U @ V), trace(V @ U))
