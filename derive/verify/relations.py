"""Steps from one equation or inequality to the next.

A step says what it did to both sides, as a formula in `SIDE`. The checker trusts none of that: it shows that the
operation keeps the relation, and that left - right is then what the new line has.
"""

import math
from collections.abc import Collection
from fractions import Fraction

from derive.core.functions import Op, op_of
from derive.core.kinds import Structure
from derive.core.tree import (
    COMPARISONS,
    IFF,
    IMPLIED,
    ZERO,
    Node,
    apply,
    chain_of,
    disjuncts,
    factors,
    is_symbol,
    matmul,
    mul,
    rational,
    tensor_of,
)
from derive.verify.prover import Prover, Verdict

SIDE = Node("side")
RISING, FALLING, ONE_TO_ONE = 1, -1, 0


def nonzero(node: Node) -> Node:
    return apply("!=", node, 0)


def invertible(matrix: Node) -> Node:
    return nonzero(apply("det", matrix))


def gap(relation: Node) -> Node:
    """left - right. A product is zero where one of its factors is, which is what "or" says of equations."""
    if relation.op == "or":
        return mul(*map(gap, relation.args))
    left, right = relation.args
    return left if right == ZERO else left - right


def signs(relation: Node) -> set[int]:
    """Those that the relation allows to its `gap`; none if it is of another kind."""
    if relation.op == "or" and all(option.op == "==" for option in relation.args):
        return {0}
    return set(COMPARISONS.get(relation.op, ()))


def _done(operation: Node, side: Node) -> Node:
    return ZERO if side == ZERO and operation.op == "matmul" else _cancelled(operation.replace({SIDE: side}))


def _cancelled(product: Node) -> Node:
    """A⁻¹Ax as x, where A may be a sum or a product."""
    if product.op != "matmul":
        return product
    chain = [part for factor in product.args for part in chain_of(factor)]
    for place, factor in enumerate(chain):
        own = chain_of(factor.args[0]) if factor.op == "inv" else ()
        for start in (place, place - len(own)) if own else ():
            end = start + len(own) + 1
            if chain[start:end] in ([factor, *own], [*own, factor]) and (rest := chain[:start] + chain[end:]):
                return matmul(*rest)
    return product


def _without_powers(relation: Node) -> list[Node]:
    """u²v = 0 as uv = 0"""
    if relation.op != "==" or relation.args[1] != ZERO:
        return []
    parts = factors(relation.args[0])
    bases = [part.args[0] if part.op == "pow" and (rational(part.args[1]) or 0) > 0 else part for part in parts]
    return [apply("==", mul(*bases), ZERO)] if tuple(bases) != parts else []


class RelationChecker:
    """`given` are the side conditions that the derivation states. An equation among them is put in."""

    def __init__(self, prover: Prover, given: Collection[Node] = ()) -> None:
        self.prover, self.given = prover, given

    def check(self, before: Node, after: Node, link: str = IFF, operation: Node = SIDE) -> Verdict | None:
        """None unless the `link` holds. For ⇔, `operation` may also be what leads back from `after`."""
        values = {c.args[0]: c.args[1] for c in self.given if c.op == "==" and not c.args[1].has(c.args[0])}
        before, after = before.replace(values), after.replace(values)
        if link == IMPLIED:
            return self._has_roots(before, after)
        ways = [(before, after), *([(after, before)] if link == IFF and operation != SIDE else [])]
        ways += [(simple, after) for simple in _without_powers(before)]
        pairs = []
        for way in ways:
            pairs += (own := self._to_compare(*way, link, operation))
            if any(self.prover.equal(*pair) for pair in own):
                return Verdict.PROVED
        return next(filter(None, (self.prover.check(*pair) for pair in pairs)), None)

    def _has_roots(self, before: Node, after: Node) -> Verdict | None:
        """Whether each x = value of `after` makes the two sides of `before` equal."""
        verdicts = set()
        for root in disjuncts(after):
            if before.op != "==" or root.op != "==" or not is_symbol(root.args[0]):
                return None
            verdicts.add(self.prover.check(ZERO, gap(before).replace({root.args[0]: root.args[1]})))
        return None if None in verdicts else Verdict.SAMPLED if Verdict.SAMPLED in verdicts else Verdict.PROVED

    def _to_compare(self, before: Node, after: Node, link: str, operation: Node) -> list[tuple[Node, Node]]:
        """Pairs of expressions. If those of any one are equal, the step is right."""
        old, new = signs(before), signs(after)
        if not old or not new or (before.op == "or" and operation != SIDE):
            return []
        trend = self._trend(operation, before, link)
        if trend is None or (trend == ONE_TO_ONE and old not in ({0}, {-1, 1})):
            return []
        done = gap(before.map(lambda side: _done(operation, side)))
        turns = []
        for turn in 1, -1:
            reached = {sign * turn * (trend or 1) for sign in old}
            if reached == new or (link != IFF and reached < new):
                turns.append(gap(after) if turn == 1 else -gap(after))
        return [(done, line) for line in turns]

    def is_positive(self, node: Node) -> bool:
        if (value := rational(node)) is not None:
            return value > 0
        return apply(">", node, 0) in self.given or self.prover.positive(node)

    def is_nonzero(self, node: Node) -> bool:
        if nonzero(node) in self.given or self._sign(node):
            return True
        if node.op in ("mul", "div", "neg"):
            return all(map(self.is_nonzero, node.args))
        if node.op == "pow":
            return self.is_nonzero(node.args[0])
        return self.prover.holds(nonzero(node))

    def is_invertible(self, matrix: Node) -> bool:
        if invertible(matrix) in self.given:
            return True
        if matrix.op in ("inv", "transpose", "matmul"):
            return all(map(self.is_invertible, matrix.args))
        return is_symbol(matrix) and self.prover.kind(tensor_of(matrix)).has(Structure.INVERTIBLE)

    def _sign(self, node: Node) -> int:
        return 1 if self.is_positive(node) else -1 if self.is_positive(-node) else 0

    def _trend(self, operation: Node, before: Node, link: str) -> int | None:
        """How `operation` orders the two sides. None where it may join two values, or has none."""
        if operation == SIDE:
            return RISING
        places = [k for k, arg in enumerate(operation.args) if arg.has(SIDE)]
        if len(places) != 1:
            return None
        inner = operation.args[places[0]]
        if (within := self._trend(inner, before, link)) is None:
            return None
        sides = [inner.replace({SIDE: side}) for side in before.args]
        own = self._own_trend(operation, places[0], sides, before.op == "==", link)
        return None if own is None else own * within

    def _own_trend(self, operation: Node, place: int, sides: list[Node], is_equation: bool, link: str) -> int | None:
        others = [arg for k, arg in enumerate(operation.args) if k != place]
        may_join = is_equation and link != IFF  # equal things stay equal, whatever is done to them
        either = any if is_equation else all  # what is known of one side of an equation is known of both
        match operation.op:
            case "add":
                return RISING
            case "neg":
                return FALLING
            case "transpose":
                return ONE_TO_ONE
            case "div" if place == 1:
                if not (either(map(self.is_nonzero, sides)) and self.is_nonzero(others[0])):
                    return None
                return -self._sign(others[0]) if self._sign(sides[0]) == self._sign(sides[1]) != 0 else ONE_TO_ONE
            case "mul" | "div":
                if self.is_nonzero(mul(*others)):
                    return self._sign(mul(*others))
                return ONE_TO_ONE if may_join and operation.op == "mul" else None
            case "matmul":
                return ONE_TO_ONE if may_join or all(map(self.is_invertible, others)) else None
            case "inv":
                return ONE_TO_ONE if is_equation and any(map(self.is_invertible, sides)) else None
            case "sum" | "total" | "trace":
                return ONE_TO_ONE if may_join else None
            case "pow" if place == 1:
                return (self._sign(others[0] - 1) or None) if self.is_positive(others[0]) else None
            case "pow":
                return self._power_trend(others[0], sides, may_join)
        if not (op := op_of(operation)) or not op.rising:
            return None
        return RISING if either(self._is_inside(side, op) for side in sides) else None

    def _is_inside(self, side: Node, op: Op) -> bool:
        """Whether `op` has a value there."""
        ends = [(sign, end) for sign, end in zip("><", op.domain) if math.isfinite(end)]
        closed = "=" if op.name == "sqrt" else ""
        return all(self._meets(apply(sign + closed, side, Fraction(end))) for sign, end in ends)

    def _power_trend(self, power: Node, sides: list[Node], may_join: bool) -> int | None:
        value = rational(power) or Fraction(0)
        is_whole = value.denominator == 1 and value > 0
        if is_whole and value % 2:
            return RISING
        relation = ">=" if self.is_positive(power) else ">"
        if self.is_nonzero(power) and all(self._meets(apply(relation, side, 0)) for side in sides):
            return self._sign(power)
        return ONE_TO_ONE if may_join and is_whole else None

    def _meets(self, condition: Node) -> bool:
        if condition in self.given or (condition.op in (">", ">=") and self.is_positive(gap(condition))):
            return True
        return self.prover.holds(condition)
