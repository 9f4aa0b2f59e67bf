"""The checker for lines with integrals and sums. It is handed witnesses, and trusts none of them.

    an antiderivative F     F′ is the integrand, and F is continuous on the interval
    a partial sum S         S(k) - S(k - 1) is the term, which is induction
    a distribution          the integrand or the term is its density times something whose expectation is known

The first two are written [F] from a to b. An integral may have a sum of them, whose intervals meet end to end.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

from derive.core.distributions import record_of, written_density
from derive.core.scope import Scope
from derive.core.tree import (
    INFINITY,
    ONE,
    PI,
    TRUE,
    ZERO,
    Binder,
    Node,
    add,
    apply,
    both,
    cases,
    derivative,
    mul,
    symbol,
    terms,
)
from derive.verify import quadrature
from derive.verify.continuity import Unknown, requirements
from derive.verify.definitions import by_definition, inside_support
from derive.verify.expectation import MEANS
from derive.verify.prover import Prover

_OF_A_VARIABLE = ("integral", "sum", "limit", "between")
OPERATORS = (*_OF_A_VARIABLE, "expectation", *MEANS, "kl", "entropy", "cross_entropy", "probability")
_ALONG = symbol("#s")


def is_infinite(end: Node) -> bool:
    return end in (INFINITY, -INFINITY)


def is_indefinite(node: Node) -> bool:
    return node.op == "integral" and not node.args[2:]


def unshadowed(node: Node) -> Node:
    """With a prime on the variable of an integral whose end has its name, as in ∫₀ˣ x dx."""
    if node.op != "integral" or not any(end.has(node.args[1]) for end in node.args[2:]):
        return node
    name = node.args[1].value
    while node.has(primed := Node("name", value=name)):
        name = replace(name, stem=f"{name.stem}'", spelling="")
    return Binder.of(node).renamed(primed).node()


def within(binder: Binder, scope: Scope) -> Scope:
    """What is known inside an integral or a sum."""
    x = binder.variable
    outside = replace(scope, conditions=tuple(condition for condition in scope.conditions if not condition.has(x)))
    if binder.op == "expectation":
        return outside.assuming(*inside_support(x, binder.domain[0]))
    if len(binder.domain) < 2 or binder.op == "between":
        return scope if is_indefinite(binder.node()) else outside
    low, high = binder.domain
    if binder.op == "sum":
        return outside.assuming(
            *(apply(sign, x, end) for sign, end in zip((">=", "<="), (low, high)) if not is_infinite(end))
        )
    if not (order := orientation(low, high, scope)):
        return outside.assuming(
            apply("or", *(both(apply("<", a, x), apply("<", x, b)) for a, b in ((low, high), (high, low))))
        )
    low, high = (low, high)[::order]
    return outside.assuming(*(apply(sign, x, end) for sign, end in zip("><", (low, high)) if not is_infinite(end)))


def orientation(low: Node, high: Node, scope: Scope) -> int:
    """1 if it is proved that low ≤ high, -1 if the reverse is, and otherwise 0."""
    if low == -INFINITY or high == INFINITY or low == INFINITY or high == -INFINITY:
        return 1 if low == -INFINITY or high == INFINITY else -1
    prover = Prover(scope)
    return 1 if prover.holds(apply("<=", low, high)) else -1 if prover.holds(apply(">=", low, high)) else 0


def holds_within(condition: Node, binder: Binder, scope: Scope) -> bool:
    """Whether it is proved that `condition` holds between the ends of an integral."""
    if Prover(within(binder, scope)).holds(condition):
        return True
    low, high = sorted(binder.domain, key=is_infinite)
    if is_infinite(low):
        return False
    # As s runs over the positive numbers, this runs from one end to the other.
    place = (
        low + (-_ALONG if high.op == "neg" else _ALONG) if is_infinite(high) else (low + high * _ALONG) / (1 + _ALONG)
    )
    return Prover(scope.assuming(apply(">", _ALONG, 0))).holds(condition.replace({binder.variable: place}))


class Finder:
    """Whoever hands the checker its witnesses. This one has none."""

    def witnesses(self, node: Node, scope: Scope) -> Iterable[Node]:
        """For an integral or a sum."""
        return ()

    def cuts(self, integral: Node) -> list[Node]:
        """Its kinks, at which quadrature would be slow."""
        return []


class ValueChecker(Prover):
    """Lines that hold indefinite integrals in `variable` need agree only up to a constant."""

    def __init__(
        self,
        scope: Scope,
        finder: Finder | None = None,
        variable: Node | None = None,
        lemmas: Mapping[Node, Node] | None = None,
    ) -> None:
        super().__init__(scope, moving=(variable,) if variable else (), lemmas=lemmas)
        self.finder, self.variable = finder or Finder(), variable
        self._closed: dict[tuple[Node, tuple[Node, ...]], Node] = {}

    def equal(self, before: Node, after: Node) -> bool:
        if self.scope.definitions.get(before) == after:
            return True
        before, after = _finite(before.replace(self.lemmas), after.replace(self.lemmas))
        if not self.variable and not (before - after).find("integral", "between") and super().equal(before, after):
            return True
        closed = [self.closed(line, self.scope) for line in (before, after)]
        if self.variable:
            return super().equal(*(derivative(line, self.variable) for line in closed))
        # Both ways, since a line that has no value is equal to any other.
        return closed != [before, after] and super().equal(*closed) and super().equal(*reversed(closed))

    def _sampled(self, before: Node, after: Node, relation: str) -> bool:
        before, after = _finite(before.replace(self.lemmas), after.replace(self.lemmas))
        if self.variable:
            slopes = (derivative(self._guessed(line), self.variable) for line in (before, after))
            return super()._sampled(next(slopes), next(slopes), relation)
        if not (before - after).find(*OPERATORS, "density"):
            return super()._sampled(before, after, relation)
        return relation == "==" and quadrature.agree(self._in_numbers(before), self._in_numbers(after), self.scope)

    def closed(self, node: Node, scope: Scope) -> Node:
        """`node` with a proved value for each integral and sum that has one."""
        if node.op not in OPERATORS:
            return node.map(lambda arg: self.closed(arg, scope)) if node.find(*OPERATORS) else node
        if (key := (node, scope.conditions)) not in self._closed:
            self._closed[key] = self._close(node, scope)
        return self._closed[key]

    def _close(self, node: Node, scope: Scope) -> Node:
        if node.op not in _OF_A_VARIABLE:
            if Prover(scope).is_closed(node) or (defined := by_definition(node, scope)) is None:
                return node
            return self.closed(defined, scope)
        binder = Binder.of(node := unshadowed(node))
        binder = binder._replace(domain=tuple(self.closed(end, scope) for end in binder.domain))
        binder = binder._replace(body=self.closed(binder.body, within(binder, scope)))
        if node.op == "between":
            return _difference(binder, scope)
        if node.op == "sum" and (value := _by_ratio(binder, scope)):
            return value
        for witness in self.finder.witnesses(node, scope) if node.op != "limit" else ():
            if witness.op == "distribution":
                value = _by_density(binder, witness, scope)
            elif node.op == "sum":
                value = _by_induction(binder, witness, scope)
            else:
                value = _by_pieces(binder, witness, scope) if binder.domain else _antiderivative(binder, witness, scope)
            if value is not None:
                return value
        return node.with_args([binder.body, binder.variable, *binder.domain])

    def _guessed(self, node: Node) -> Node:
        """With an antiderivative for each indefinite integral, if samples bear it out."""
        for witness in self.finder.witnesses(node, self.scope) if is_indefinite(node) else ():
            body, x = node.args
            if Prover(self.scope, moving=(x,)).check(body, derivative(witness, x)):
                return witness
        node = node.map(self._guessed)
        return _difference(Binder.of(node), self.scope) if node.op == "between" else node

    def _in_numbers(self, node: Node) -> Node:
        """In the operators that quadrature knows, and cut at the kinks."""
        if node.op == "density":
            law, x = node.args
            ends = zip((">=", "<="), record_of(law).support(*law.args))
            tests = [apply(sign, x, end) for sign, end in ends if not is_infinite(end)]
            return cases((written_density(node), both(*tests)), (ZERO, TRUE))
        if (defined := by_definition(node, self.scope)) is not None:
            return self._in_numbers(defined)
        opened = node.map(self._in_numbers)
        if node.op == "between":
            return _difference(Binder.of(opened), self.scope)
        if node.op == "integral":
            places = [opened.args[2], *self.finder.cuts(node), opened.args[3]]
            return add(*(opened.with_args([*opened.args[:2], *piece]) for piece in pairwise(places)))
        return opened


def _finite(before: Node, after: Node) -> tuple[Node, Node]:
    """A limit is infinite where that of its arctangent is ±π/2."""
    if not is_infinite(after) or before.op != "limit":
        return before, after
    return before.with_args([apply("atan", before.args[0]), *before.args[1:]]), (PI if after == INFINITY else -PI) / 2


def _is_continuous(body: Node, x: Node, holds: Callable[[Node], bool]) -> bool:
    try:
        return all(map(holds, requirements(body, x)))
    except Unknown:
        return False


def _at(binder: Binder, end: Node, side: str, scope: Scope) -> Node:
    body, x = binder.body, binder.variable
    if not is_infinite(end) and _is_continuous(body, x, lambda test: Prover(scope).holds(test.replace({x: end}))):
        return binder.at(end)
    return Node("limit", (body, x, end), side)


def _difference(bracket: Binder, scope: Scope) -> Node:
    """[F] from a to b, or [F] at one place."""
    if len(bracket.domain) == 1:
        return bracket.at(bracket.domain[0])
    low, high = bracket.domain
    sides = {1: "+-", -1: "-+", 0: ("", "")}[orientation(low, high, scope)]
    return _at(bracket, high, sides[1], scope) - _at(bracket, low, sides[0], scope)


def _antiderivative(integral: Binder, witness: Node, scope: Scope) -> Node | None:
    """On each interval where the integrand is continuous."""
    body, x = integral.body, integral.variable
    try:
        prover = Prover(scope.assuming(*requirements(body, x)))
    except Unknown:
        return None
    is_slope = Prover(prover.scope, moving=(x,)).equal(body, derivative(witness, x))
    return witness if is_slope and _is_continuous(witness, x, prover.holds) else None


def _by_pieces(integral: Binder, witness: Node, scope: Scope) -> Node | None:
    pieces, x = [Binder.of(piece) for piece in terms(witness)], integral.variable
    starts, ends = zip(*(piece.domain for piece in pieces))
    if (*starts, integral.domain[1]) != (integral.domain[0], *ends) or any(piece.variable != x for piece in pieces):
        return None
    for piece in pieces:
        part = integral._replace(domain=piece.domain)
        prover = Prover(within(part, scope), moving=(x,))
        if not _is_continuous(piece.body, x, partial(holds_within, binder=part, scope=scope)):
            return None
        if not prover.equal(integral.body, derivative(piece.body, x)):
            return None
    return add(*(_difference(piece, scope) for piece in pieces))


def _by_induction(total: Binder, so_far: Node, scope: Scope) -> Node | None:
    """`so_far` is the sum as far as the index, or differs from that by a constant."""
    if not total.domain:
        return None
    k, (first, last), upto = total.variable, total.domain, total._replace(body=so_far)
    step, inside = so_far - upto.at(k - 1), Prover(within(total, scope))
    try:
        poles = [test for test in requirements(total.body + step, k) if test.op == "!="]
    except Unknown:
        poles = [apply("!=", part.args[1], 0) for part in (total.body + step).find("div")]
    is_step = Prover(scope.assuming(apply(">", k, first))).equal(total.body, step)
    if not (
        is_step and Prover(scope).equal(total.at(first), step.replace({k: first})) and all(map(inside.holds, poles))
    ):
        return None
    return (Node("limit", (so_far, k, last)) if is_infinite(last) else upto.at(last)) - upto.at(first - 1)


def _by_ratio(total: Binder, scope: Scope) -> Node | None:
    """The exponential series and the binomial theorem, which are known by the ratio of a term to the one before."""
    if total.domain[:1] != (ZERO,) or not total.body.find("factorial", "binomial", "density"):
        return None
    k, first, last = total.variable, total.at(ZERO), total.domain[1]
    remaining = ONE if last == INFINITY else last - k
    rate = total.at(ONE) / (first * remaining.replace({k: ZERO}))
    inside = scope.assuming(apply(">", k, 0), apply(">", remaining, 1 if remaining != ONE else 0))
    if not Prover(inside).equal(total.at(k + 1) * (k + 1), total.body * rate * remaining):
        return None
    return first * (apply("exp", rate) if last == INFINITY else (1 + rate) ** last)


def _with_one_exponential(node: Node) -> Node:
    """The normal form does not see that e^(a/b) e^(c/d) is e^((ad + bc)/bd)."""

    def split(part: Node) -> tuple[Node, Node]:
        match part:
            case Node("density", (law, _)) if law.value == "normal":
                return split(written_density(part))
            case Node("exp", (exponent,)):
                return ONE, exponent
            case Node("mul", args):
                factors, exponents = zip(*map(split, args))
                return mul(*factors), add(*exponents)
            case Node("div", args):
                (top, above), (bottom, below) = map(split, args)
                return top / bottom, above - below
        return part, ZERO

    rest, exponent = split(node)
    return rest * apply("exp", exponent)


def _by_density(binder: Binder, distribution: Node, scope: Scope) -> Node | None:
    x, prover, record = binder.variable, Prover(scope), record_of(distribution)
    if distribution.has(x) or record.is_discrete != (binder.op == "sum") or not binder.domain:
        return None
    is_over_support = all(
        a == b or prover.equal(a, b) for a, b in zip(binder.domain, record.support(*distribution.args))
    )
    if not (is_over_support and all(map(prover.holds, record.conditions(*distribution.args)))):
        return None
    value = Node(
        "expectation", (_with_one_exponential(binder.body / apply("density", distribution, x)), x, distribution)
    )
    return value if prover.is_closed(value) else None
