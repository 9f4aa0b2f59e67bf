"""Using the rules for a product, a maximum, an inverse and a determinant, whose patterns bind indices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from derive.calculus.product import Product
from derive.calculus.push import Pushed, Pusher
from derive.calculus.tidy import trim
from derive.core.kinds import Structure
from derive.core.tree import (
    BINDERS,
    OPERATORS,
    Node,
    apply,
    derivative,
    free_indices,
    indices_of,
    reindex,
    size_of,
    tensor_of,
    with_last,
)
from derive.rules import rule as patterns
from derive.rules.rule import Rule
from derive.rules.tensors import DERIVATIVES, LOGARITHMIC
from derive.tensor.axes import Letters

_POSITIVE = ("exp", "sigmoid", "cosh")


def rewritten(rule: Rule, node: Node, letters: Letters) -> Node | None:
    """The right side of `rule`, if `node` is its left: a function of one operator."""
    if node.op != rule.left.op or node.args[0].op != rule.left.args[0].op:
        return None
    (pattern, *_), (operator, *variable) = rule.left.args, node.args
    body, ends = operator.args[0], operator.args[2:]
    is_matrix = len(scripts := pattern.args[0].value.below) == 2
    own = indices_of(body)[-2:] if is_matrix else operator.args[1:2]
    indices = dict(zip(scripts, own))
    taken = [*own, *(k for part in (body, *variable) for k in free_indices(part))]
    taken += [inner.args[1] for inner in body.find(*BINDERS)]
    for letter in (total.args[1] for total in rule.right.find(*BINDERS) if total.args[1] not in indices):
        indices[letter] = letters.fresh(size_of(own[0]), [*taken, *indices.values()])

    return filled(rule.right, {**indices, **dict(zip([patterns.x], variable))}, body, own, ends)


def filled(side: Node, values: Mapping[Node, Node], body: Node, own: Sequence[Node], ends: Sequence[Node] = ()) -> Node:
    """A side of a rule with `values` for its letters. Its u or A is `body`, whose indices are `own`."""
    if side.op != "name":
        side = side.map(lambda part: filled(part, values, body, own, ends))
        return Node(side.op, (*side.args, *ends)) if side.op in BINDERS else side
    if side in values:
        return values[side]
    at = [values[letter] for letter in side.value.below]
    return with_last(body, *at) if len(own) == 2 else reindex(body, {own[0]: at[0]})


@dataclass(frozen=True)
class TensorPusher(Pusher):
    letters: Letters
    is_nonzero: Callable[[Node], bool]

    def _spread(self, body: Node, x: Node) -> Node:
        """A matrix keeps its structure: a symmetric one moves by half at ij and half at ji."""
        kind, spread = self.scope.kind(tensor_of(x)), super()._spread
        if tensor_of(body) != tensor_of(x) or not kind.has(Structure.SYMMETRIC):
            return spread(body, x)
        row, column = indices_of(x)[-2:]
        if kind.has(Structure.DIAGONAL):
            return trim(spread(body, x) * apply("delta", row, column))
        return (spread(body, x) + spread(body, with_last(x, column, row))) / 2

    def _raw(self, body: Node, x: Node) -> Pushed:
        may_divide = body.op == "prod" and (self.is_nonzero(body) or not self._can_vanish(body.args[0], x))
        for rule in (LOGARITHMIC,) if may_divide else DERIVATIVES if body.op in OPERATORS else ():
            if result := rewritten(rule, derivative(body, x), self.letters):
                return Pushed(rule, result)
        return super()._raw(body, x)

    def _can_vanish(self, factor: Node, x: Node) -> bool:
        """Whether dividing by `factor` can leave a 0 in a denominator."""
        above = (base for base, power in Product.of(factor).powers.items() if power > 0)
        return any(self.scope.depends(base, x) and base.op not in _POSITIVE for base in above)
