"""The tidying that follows a substitution: values such as sin π and Γ(3), and roots of what is known to be positive."""

from fractions import Fraction

from derive.calculus import switches
from derive.calculus.cost import cost, ink
from derive.calculus.product import Product
from derive.calculus.tidy import if_shorter, tidy, trim
from derive.core.functions import SWITCHES, log, op_of, sqrt
from derive.core.tree import BINDERS, LEAVES, ONE, PI, ZERO, Node, mul, number, rational
from derive.core.values import Point, precision
from derive.verify.prover import Prover

_UNITS = ONE, PI, sqrt(PI), sqrt(2), sqrt(3), 1 / sqrt(2 * PI)
_AS_WRITTEN = (*BINDERS, *LEAVES, "density", "distribution", "expected", "variance", "covariance", "kl", "entropy")


def simplified(node: Node, prover: Prover) -> Node:
    """What stands under an operator stays as it is."""
    node = tidy(_with_values(trim(node), prover))
    if node.find(*SWITCHES) and not node.find(*BINDERS):
        node = tidy(switches.resolved(node, switches.under(prover.scope)))
    return node


def _with_values(node: Node, prover: Prover) -> Node:
    if node.op in _AS_WRITTEN or not node.args:
        return node
    changed = node.map(lambda arg: _with_values(arg, prover))
    if op_of(node) or node.op == "pow":
        changed = changed.map(lambda arg: min(if_shorter(arg), tidy(arg), key=cost))
    if changed.op == "pow" and changed.args[0] == ZERO and prover.positive(changed.args[1]):
        return ZERO
    if changed.op == "log" and (value := rational(changed.args[0])) and value.numerator == 1 and value < 1:
        return -log(value.denominator)
    if (op_of(node) or node.op == "pow") and not changed.find(*LEAVES, "infinity"):
        return _recognised(changed)
    return _with_roots(changed, prover) if node.op in ("mul", "div", "sqrt", "pow") else changed


def _recognised(constant: Node) -> Node:
    """Guess from the digits, then prove it."""
    with precision(128):
        if not (value := Point({})(constant)).is_finite() or abs(value) > 10**6:
            return constant
        multiples = [(unit, float(value / Point({})(unit))) for unit in _UNITS]
    for unit, multiple in multiples:
        guess = Fraction(multiple).limit_denominator(128)
        if abs(guess - multiple) < 1e-13 and Prover().equal(constant, number(guess) * unit):
            return tidy(number(guess) * unit)
    return constant


def _with_roots(node: Node, prover: Prover) -> Node:
    """√(2πσ²)/σ is √(2π), where σ > 0."""
    term = Product.of(node)
    radicands = [base for base, power in term.powers.items() if power.denominator > 1 and base.find(*LEAVES, "pi")]
    if not radicands:
        return node
    for radicand in radicands:
        inner = Product.of(radicand)
        positive = [base for base in inner.powers if base == PI or (base.find(*LEAVES) and prover.positive(base))]
        power = term.powers.pop(radicand, Fraction(0))
        for base in positive:
            term.times(base, inner.powers.pop(base) * power)
        term.times(inner.node(), power)
    opened = tidy(mul(term.node()))
    is_nested = any(Product.of(node).powers[radicand] < 0 and Product.of(radicand).divisors() for radicand in radicands)
    return opened if is_nested or ink(opened) < ink(tidy(node)) else node
