"""The arithmetic that a writer does without comment. It keeps the order of terms, and opens no bracket for nothing."""

from fractions import Fraction

from derive.calculus.cost import cost, ink
from derive.calculus.product import Product
from derive.core.effort import spend
from derive.core.errors import MAX_DIGITS
from derive.core.functions import FUNCTIONS, exp, op_of
from derive.core.tree import (
    COMPARISONS,
    LEAVES,
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    branches,
    cases,
    entries,
    mul,
    name_of,
    number,
    rational,
    terms,
    unsigned,
)
from derive.core.values import Point, precision
from derive.verify.prover import Prover


def negated(node: Node) -> Node:
    if node.op == "neg":
        return node.args[0]
    return node if node == ZERO else -node


def trim(node: Node, deep: bool = True) -> Node:
    """Drop the zeros and ones that a rule leaves, and bring minus signs to the front. Nothing is cancelled."""
    if not node.args or node.op in ("diff", "entry"):
        return node
    node = node.map(trim) if deep else node
    match node:
        case Node("neg", (inner,)):
            return negated(inner)
        case Node("add", args):
            return add(*(arg for arg in args if arg != ZERO))
        case Node("mul" | "div", args):
            if ZERO in (args if node.op == "mul" else args[:1]):
                return ZERO
            sizes = [unsigned(arg) for arg in args]
            if node.op == "mul":
                size = mul(*(factor for factor in sizes if factor != ONE))
            else:
                size = sizes[0] if sizes[1] == ONE else sizes[0] / sizes[1]
            return -size if sum(arg.op == "neg" for arg in args) % 2 else size
        case Node("sum", (body, *_)) if body == ZERO or body.op == "neg":
            return ZERO if body == ZERO else -node.with_args([body.args[0], *node.args[1:]])
        case Node("pow", (base, power)):
            if power.op == "add" and (rational(tidied := tidy(power)) is not None or ink(tidied) < ink(power)):
                power = tidied
            if power == ZERO:
                return ONE
            return base if power == ONE else base**power
    return node


def tidy(node: Node) -> Node:
    """Collect like terms and like factors."""
    match node.op:
        case "add":
            return _sum(node)
        case "mul" | "div" | "neg" | "pow" | "sqrt":
            return _signed(product(node))
        case "cases":
            return _cases(node)
        case "sum":
            return trim(node.with_args([tidy(node.args[0]), *node.args[1:]]), deep=False)
        case op if op in FUNCTIONS or op == "call":
            return _function(node.map(if_shorter))
    return node


def if_shorter(node: Node) -> Node:
    """The author's own spelling stays unless tidying removes something."""
    tidied = tidy(node)
    return tidied if ink(tidied) < ink(node) or cost(tidied) < cost(node) - 1 else node


def product(node: Node) -> Product:
    """`node` as a product of tidy factors."""
    spend(4 + node.size / 2)
    raw, result = Product.of(node), Product()
    result.coefficient, result.decimal = raw.coefficient, raw.decimal
    for base, power in raw.powers.items():
        if base.op == "pow":
            base = _power(*base.map(if_shorter).args)
        elif base.op != "number":
            base = if_shorter(base) if power.denominator > 1 else tidy(base)
        result.times(base, power)
    _cancel_opposites(result)
    _gather_exponents(result)
    result.gather_signs()
    result.gather_roots()
    return result


def _power(base: Node, power: Node) -> Node:
    if base.op == "exp":
        return exp(tidy(base.args[0] * power))
    return ONE if base == ONE else base**power


def _cancel_opposites(term: Product) -> None:
    """a + b meets b + a, and a - b meets b - a."""
    seen: dict[frozenset[Node], Node] = {}
    for base, power in list(term.powers.items()):
        if base.op != "add" or power.denominator > 1 or len(set(base.args)) < len(base.args):
            continue
        same, opposite = seen.get(frozenset(base.args)), seen.get(frozenset(map(negated, base.args)))
        if twin := same or opposite:
            term.times(twin if same else -twin, term.powers.pop(base))
        else:
            seen[frozenset(base.args)] = base


def _gather_exponents(term: Product) -> None:
    """e^a e^b = e^(a + b), and x^n / x = x^(n - 1)"""
    families: dict[Node | None, list[Node]] = {}
    for base in term.powers:
        if base.op == "exp" or (base.op == "pow" and term.powers[base].denominator == 1):  # √(a²) is not a
            families.setdefault(base.args[0] if base.op == "pow" else None, []).append(base)
    for root, family in families.items():
        if not (members := [base for base in family if base in term.powers]):  # (a^x)^n may have taken a^x in
            continue
        if root and root in term.powers:
            members.append(root)
        if len(members) == 1 and abs(term.powers[members[0]]) == 1:
            continue
        side = 1 if any(term.powers[base] > 0 for base in members) else -1
        parts = [mul(number(side * term.powers[base]), ONE if base == root else base.args[-1]) for base in members]
        exponent = tidy(add(*parts))
        indexed = any(script.op in LEAVES for part in parts for name in entries(part) for script in name_of(name).below)
        across = indexed or len({term.powers[base] > 0 for base in members}) > 1
        if not across or len(terms(exponent)) < len(parts) or root in members or len(parts) == 1:
            for base in members:
                del term.powers[base]
            if exponent != ZERO:
                term.times(root**exponent if root else exp(exponent), Fraction(side))


def _signed(term: Product) -> Node:
    """A minus sign goes into a difference: -(y - m)/2 is (m - y)/2. But 1 - y stays as it is, unless it is alone."""
    if term.coefficient < 0:
        for base, power in term.powers.items():
            difference = (
                base.op == "add" and power == 1 and sum(part.op == "neg" for part in base.args) * 2 >= len(base.args)
            )
            if difference and (base.args[0] != ONE or len(term.powers) == 1):
                flipped = _positive_first([negated(part) for part in base.args])
                term.powers = {flipped if other == base else other: p for other, p in term.powers.items()}
                term.coefficient *= -1
                break
    return term.node()


def _positive_first(parts: list[Node]) -> Node:
    first = next((k for k, part in enumerate(parts) if part.op != "neg"), 0)
    return add(*parts[first : first + 1], *parts[:first], *parts[first + 1 :])


def _sum(node: Node) -> Node:
    parts = [product(term) for term in node.args]
    closed = _collected(parts, open_all=False)
    if not any(
        len(part.powers) == 1 and abs(part.coefficient) != 1 and next(iter(part.powers)).op == "add" for part in parts
    ):
        return closed
    return min(closed, _collected(parts, open_all=True), key=ink)


def _collected(parts: list[Product], open_all: bool) -> Node:
    like: dict[frozenset[tuple[Node, Fraction]], Product] = {}
    pending = [part.copy() for part in reversed(parts)]
    while pending:
        part = pending.pop()
        match list(part.powers.items()):
            case [(Node("add", inner), 1)] if open_all or abs(part.coefficient) == 1:
                for term in map(product, reversed(inner)):
                    pending.append(
                        Product(term.coefficient * part.coefficient, term.powers, term.decimal or part.decimal)
                    )
            case _ if first := like.get(part.key()):
                first.coefficient += part.coefficient
                first.decimal |= part.decimal
            case _:
                like[part.key()] = part
    kept = [part for part in like.values() if part.coefficient]
    if len(kept) == 1:
        return _signed(kept[0])
    written = [part.node() for part in kept]
    return _positive_first(written) if len(written) == 2 else add(*written)


def _cases(node: Node) -> Node:
    rows: list[tuple[Node, Node]] = []
    for value, condition in branches(node):
        value, condition, known = tidy(value), plain_condition(condition), None
        if condition.op in COMPARISONS and rational(condition.args[0]) is not None:
            known = Point({}).holds(condition)
        elif condition.op in COMPARISONS and condition.args[0] == condition.args[1]:
            known = 0 in COMPARISONS[condition.op]
        if known is not False:
            last = known or condition == TRUE
            rows += branches(value) if last and value.op == "cases" else [(value, TRUE if last else condition)]
            if last:
                break
    while len(rows) > 1 and rows[-1][1] == TRUE and rows[-2][0] == rows[-1][0]:
        del rows[-2]
    if not rows:
        return node
    return rows[0][0] if rows[0][1] == TRUE else cases(*rows)


def plain_condition(condition: Node) -> Node:
    """x + 3 > 0 is x > -3."""
    if condition.op not in COMPARISONS:
        return condition.map(plain_condition)
    left, right = condition.args
    match [term for term in terms(left) if rational(term) is None]:
        case [Node("name" | "entry") as name] if left != name and rational(right) is not None:
            return Node(condition.op, (name, tidy(right - (left - name))))
    return condition


def _function(node: Node) -> Node:
    match node:
        case Node("log", (Node("exp", (inner,)),)) | Node("exp", (Node("log", (inner,)),)):
            return inner
        case Node(_, (Node("neg", (inner,)),)) if (op := op_of(node)) and op.parity == "even":
            node = op(inner)
    return node if node.op == "call" or node.find(*LEAVES) else exact(node)


def exact(constant: Node) -> Node:
    """log₂ 8 is 3 and σ(0) is 1/2: guess from the digits, then prove it."""
    with precision(128):
        value = Point({})(constant)
        if not (value.is_finite() and abs(value) < MAX_DIGITS * 1000):
            return constant
    guess = Fraction(float(value)).limit_denominator(1000)
    return number(guess) if abs(guess - float(value)) < 1e-12 and Prover().equal(constant, number(guess)) else constant
