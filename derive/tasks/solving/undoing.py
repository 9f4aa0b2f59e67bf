"""An equation that has its unknown once is solved by undoing one operation at a time."""

import math
from fractions import Fraction

from derive.calculus.polynomial import factored
from derive.calculus.product import HALF, Product
from derive.calculus.relations import in_words
from derive.calculus.tidy import negated, tidy
from derive.core.functions import exp, log, op_of, sqrt
from derive.core.tree import ONE, ZERO, Node, add, apply, mul, rational, terms, unsigned
from derive.rules import equations as rules
from derive.tasks.solving.moves import Equation, NoSolution, either, equation
from derive.tasks.solving.signs import definite, positive
from derive.verify.relations import invertible, nonzero
from derive.write.blocks import Phrase

LONG = 9  # a reason does not repeat what has more symbols


def undo(e: Equation) -> bool:
    """The outermost operation, if only one of its operands holds the unknown."""
    side, value = e.line.args if e.is_moving(e.line.args[0]) else e.line.args[::-1]
    term = Product.of(side)
    operands = term.powers if side.op in ("mul", "div") else side.args
    if e.is_moving(value) or (side != e.x and sum(map(e.is_moving, operands)) != 1):
        return False
    if side == e.x:
        return e.rewrite(equation(side, value), Phrase("swap the sides"))
    if side.op == "add":
        return set_apart(e)
    if len(moving := list(filter(e.is_moving, term.powers))) != 1:
        return False
    power = term.powers.pop(base := moving[0])
    if power < 0:
        return _denominator(e, term.node(), Product().times(base, -power).node(), value)
    if (factor := term.node()) != ONE:
        return _factor(e, factor, Product().times(base, power).node(), value)
    if power != 1:
        return _power(e, base, tidy(ONE * power), value)
    if side.op in ("matmul", "inv", "transpose"):
        return _matrix(e, side, value)
    return _function(e, side, value)


def set_apart(e: Equation) -> bool:
    """The terms with the unknown go to the left, with a plus sign, and the others to the right."""
    moving, fixed = e.terms.apart(e.line)
    is_turned = all(term.op == "neg" for term in moving)
    left, right = (add(*map(negated, part)) if is_turned else add(*part) for part in (moving, fixed))
    result = equation(left, e.space.tidy(right))
    holder = next(side for side in e.line.args if e.is_moving(side))
    moved = [term for term in terms(holder) if not e.is_moving(term)]
    if len(moved) != 1 or moved[0].size > LONG or not set(terms(left)) <= set(terms(holder)):
        return e.take(rules.REARRANGE, result)
    return e.take(rules.ADD if moved[0].op == "neg" else rules.SUBTRACT, result, unsigned(moved[0]))


def _factor(e: Equation, factor: Node, rest: Node, value: Node) -> bool:
    needs = e.signs.for_nonzero(e.neat(factor)) if e.signs.for_nonzero(factor) else []
    # A factor of what is not 0 is not 0. A condition on parameters is stated all the same.
    is_implied = e.signs.is_nonzero(value) and all(map(e.signs.is_moving, needs))
    needs, known = ([], [nonzero(factor), *needs]) if is_implied else (needs, [nonzero(factor)])
    result = equation(rest, _plainer_logs(e.neat(value / factor) if value != ZERO else ZERO))
    inverse = tidy(1 / factor)
    if not inverse.find("div"):
        return e.take(rules.MULTIPLY, result, inverse, needs=needs, known=[*known, nonzero(inverse)])
    reason = Phrase("divide by the coefficient") if factor.size > LONG else None
    return e.take(rules.DIVIDE, result, factor, needs=needs, known=known, reason=reason)


def _plainer_logs(value: Node) -> Node:
    """-log(a/b) is log(b/a)."""
    match value:
        case Node("neg", (Node("log", (Node("div", (top, bottom)),)),)):
            return log(tidy(bottom / top))
    return value


def _denominator(e: Equation, top: Node, bottom: Node, value: Node) -> bool:
    if value == ZERO:
        raise NoSolution(e.line)
    if top != ONE and (e.signs.is_nonzero(value) or not e.signs.is_moving(value)):
        result = equation(e.space.tidy(value * bottom), top)
        return e.take(rules.MULTIPLY, result, bottom, known=[nonzero(bottom)])
    result = equation(e.space.tidy(bottom / top), e.neat(1 / value))
    needs = e.signs.for_nonzero(top if e.signs.is_moving(value) else value)
    return e.take(rules.RECIPROCALS, result, needs=needs, known=[nonzero(value), *e.signs.for_nonzero(value)])


def _within(e: Equation, *conditions: Node) -> list[Node]:
    """Conditions without which the equation has no solution."""
    if any(map(e.signs.fails, conditions)):
        raise NoSolution(e.line)
    return list(conditions)


def _positive(e: Equation, value: Node, strictly: bool = True) -> tuple[list[Node], list[Node]]:
    """That the other side is positive: as it is stated, and as the checker asks for it.

    Where that side holds another unknown, the equation itself says so.
    """
    needs = _within(e, positive(value, strictly))
    return [] if e.signs.is_moving(value) else needs, [apply(">" if strictly else ">=", value, 0)]


def _square_root(e: Equation, value: Node) -> Node:
    """The square of what is positive comes out of the root."""
    inside, outside = Product.of(value), Product()
    for base in [base for base, power in inside.powers.items() if power % 2 == 0 and e.signs.sign(base) == 1]:
        outside.times(base, inside.powers.pop(base) / 2)
    if inside.coefficient == 1 and inside.powers and all(power < 0 for power in inside.powers.values()):
        return e.neat(outside.node() / sqrt(tidy(1 / inside.node())))
    return e.neat(outside.node() * sqrt(inside.node()))


def _power(e: Equation, base: Node, power: Node, value: Node) -> bool:
    count = rational(power)
    if value == ZERO and count:
        return e.rewrite(equation(base, ZERO), Phrase("a power is 0 where its base is"))
    is_whole = count is not None and count.denominator == 1
    if is_whole and count and count != 2 and e.signs.sign(base) != 1 and (count % 2 == 0 or e.signs.sign(value) < 0):
        return False
    root = _square_root(e, value) if count == 2 else e.neat(value ** tidy(1 / power))
    needs, known = _positive(e, value, strictly=count is None)
    if is_whole and count and count % 2:  # checked backward
        return e.take(rules.RAISE, equation(base, root), power, needs=needs, known=known, reason=Phrase("take roots"))
    if count == 2 and e.signs.sign(base) != 1:
        roots = either([equation(base, root), equation(base, negated(root))])
        return e.take(rules.REARRANGE, roots, needs=needs, known=known, reason=rules.TAKE_ROOTS.phrase)
    rule = rules.TAKE_ROOTS if count == 2 else rules.SQUARE if count == HALF else rules.RAISE
    return e.take(rule, equation(base, root), tidy(1 / power), needs=needs + e.signs.for_nonzero(power), known=known)


def _function(e: Equation, side: Node, value: Node) -> bool:
    inner = side.args[0] if side.args else side
    match side.op:
        case "exp":
            needs, known = _positive(e, value)
            return e.take(rules.TAKE_LOGS, equation(inner, tidy(log(factored(value)))), needs=needs, known=known)
        case "log":
            return e.take(rules.EXPONENTIATE, equation(inner, tidy(exp(value))))
        case "logb" if e.is_moving(inner):
            return e.rewrite(equation(log(inner) / log(side.args[1]), value), Phrase("change the base"))
        case "pow" if e.is_moving(inner):
            return _power(e, inner, side.args[1], value)
        case "pow":
            needs, known = _positive(e, value)
            result = equation(mul(side.args[1], log(inner)), tidy(log(value)))
            return e.take(rules.TAKE_LOGS, result, needs=[*needs, positive(inner)], known=known)
        case "abs":
            needs, known = _positive(e, value, strictly=False)
            return e.take(rules.SQUARE, equation(inner**2, tidy(value**2)), needs=needs, known=known)
    if not ((op := op_of(side)) and op.rising and op.inverse):
        return False
    ends = [apply(sign, value, Fraction(end)) for sign, end in zip("><", op.bounds) if math.isfinite(end)]
    solved = op.inverse(value)
    result = equation(inner, solved.map(e.neat) if op_of(solved) else solved)
    reason = Phrase("invert {}", Phrase(op.title) if op.title else op.name)
    return e.take(rules.undoing(op), result, needs=_within(e, *ends), reason=reason)


def _matrix(e: Equation, side: Node, value: Node) -> bool:
    algebra, shape = e.space.algebra, e.space.shape
    if side.op == "transpose":
        return e.take(rules.TRANSPOSE, equation(side.args[0], algebra.transposed(value)))
    if side.op == "inv":
        result = equation(side.args[0], algebra(apply("inv", value)))
        return _if_invertible(e, rules.INVERT, result, algebra.split(value)[1], ONE)
    place = next(place for place, factor in enumerate(side.args) if e.is_moving(factor))
    chain = side.args[:place] or side.args[1:]
    matrix = algebra.product(*chain)
    if shape(matrix).rank < 2 or shape(matrix).rows != shape(matrix).columns:
        return False
    if value == ZERO and e.signs.is_moving(matrix):  # an eigenvalue is where the matrix has no inverse
        return False
    inverse = algebra(apply("inv", matrix))
    if place:
        result = equation(algebra.product(*side.args[place:]), algebra.product(inverse, value))
    else:
        result = equation(side.args[0], algebra.product(value, inverse))
    return _if_invertible(e, rules.FROM_THE_LEFT if place else rules.FROM_THE_RIGHT, result, matrix, inverse)


def _if_invertible(e: Equation, rule: rules.Rule, result: Node, matrix: Node, operand: Node) -> bool:
    condition = invertible(matrix)
    if not e.signs.is_invertible(matrix):
        reason = Phrase("invert both sides" if operand == ONE else "multiply by the inverse")
        return e.take(rule, result, operand, needs=[condition], reason=reason)
    if matrix.op not in ("add", "sum", "matmul"):
        return e.take(rule, result, operand, known=[condition])
    return e.take(rule, result, operand, known=[condition], reason=Phrase("since {}", in_words(definite(matrix))))
