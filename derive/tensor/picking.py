"""Where one term of a sum depends on an entry, the derivative of the sum is that of the term."""

from dataclasses import dataclass
from functools import partial

from derive.calculus.push import Pushed
from derive.calculus.sums import each_summand, with_body
from derive.calculus.work import Move
from derive.core.kinds import Structure
from derive.core.scope import Scope
from derive.core.stopped import frozen
from derive.core.tree import (
    BINDERS,
    Node,
    add,
    derivative,
    factors,
    indices_of,
    is_index,
    reindex,
    size_of,
    tensor_of,
    terms,
)
from derive.rules.calculus import OVER_A_ROOT
from derive.tensor.operators import TensorPusher
from derive.write.blocks import Phrase


def one_term(line: Node, scope: Scope) -> Move:
    """The derivative `line`, with each sum that is a term of its function cut down as far as it can be."""
    body, x = line.args
    varies = partial(scope.depends, variable=x)

    def cut(part: Node) -> Node:
        if part.op != "sum":
            return part
        term = _term_with(part, x, scope)
        inner = each_summand(term or part.args[0], varies, cut, into_sums=False)
        return inner if term else with_body(part, inner)

    kept = each_summand(body, varies, cut, into_sums=False)
    kept = add(*filter(varies, terms(kept))) if kept != body else body
    return Move(derivative(kept, x), Phrase("keep the terms that depend on {}", x), minor=True)


def _term_with(total: Node, x: Node, scope: Scope) -> Node | None:
    """The one term of `total` that holds the entry `x`, if the index of the sum stands on one axis of every use."""
    body, k = total.args[:2]
    uses = [indices_of(name) for name in frozen(body).find("entry") if tensor_of(name) == tensor_of(x)]
    is_whole = any(part.has(tensor_of(x)) for part in body.find("inverse", "determinant"))
    is_rebound = any(inner.args[1] == k for inner in body.find(*BINDERS))
    if is_whole or is_rebound or scope.kind(tensor_of(x)).has(Structure.SYMMETRIC):
        return None
    for own, column in zip(indices_of(x), zip(*uses)):
        if set(column) == {k} and is_index(own) and size_of(own) == size_of(k):
            return reindex(body, {k: own})
    return None


@dataclass(frozen=True)
class EntryPusher(TensorPusher):
    """It needs a Kronecker delta only where an entry may or may not be the one that is varied."""

    def _spread(self, body: Node, x: Node) -> Node:
        term = _term_with(body, x, self.scope) if body.op == "sum" else None
        return self._spread(term, x) if term else super()._spread(body, x)

    def _rule(self, body: Node, x: Node) -> Pushed:
        """An entry is no inner function."""
        pushed = super()._rule(body, x)
        return pushed._replace(inner=tuple(inner for inner in pushed.inner if inner.op != "entry"))

    def _raw(self, body: Node, x: Node) -> Pushed:
        varies = partial(self.scope.depends, variable=x)
        is_over_a_root = body.op == "div" and any(f.op == "sqrt" and varies(f) for f in factors(body.args[1]))
        for rule in OVER_A_ROOT if is_over_a_root else ():
            for bindings in rule.matches(derivative(body, x), varies):
                return Pushed(rule, rule.result(bindings), tuple(bindings[slot] for slot in rule.inner))
        return super()._raw(body, x)
