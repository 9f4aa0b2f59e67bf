"""Expectations: by linearity and independence down to known moments, and else by the definition."""

from collections.abc import Iterator
from dataclasses import dataclass

from derive.calculus.polynomial import expanded
from derive.calculus.product import Product
from derive.calculus.sums import with_one_index, without_constants
from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Move, substituted
from derive.core import moments
from derive.core.chance import distribution_of
from derive.core.distributions import record_of, written_density, written_log_density
from derive.core.tree import (
    ONE,
    ZERO,
    Binder,
    Node,
    add,
    apply,
    factors,
    mul,
    number,
    rational,
    reindex,
    scripts,
    symbol,
    terms,
)
from derive.tasks import densities
from derive.tasks.conditions import NoValue, require
from derive.tasks.parts import coefficients, depends_on, linear, multiplied_out, with_logarithms_apart
from derive.tasks.search import Search
from derive.verify.definitions import (
    are_separate,
    by_definition,
    expected,
    in_expectations,
    is_named,
    parents_of,
    random_in,
    with_its_law,
)
from derive.write.blocks import Phrase

X = symbol("X")
DEFINITIONS = {
    "kl": Phrase("definition of the KL divergence"),
    "entropy": Phrase("definition of the entropy"),
    "cross_entropy": Phrase("definition of the cross entropy"),
    "probability": Phrase("a probability is the expectation of an indicator"),
}


def expectation_moves(node: Node, search: Search) -> Iterator[Move]:
    return _Mean(node, node.args[0], search).moves()


def definition_moves(node: Node, search: Search) -> Iterator[Move]:
    """For an entropy, a divergence or a probability."""
    if all(map(is_named, node.args)):
        _check_supports(node.args[0], node.args[1], search)
    if (defined := in_expectations(node, search.scope)) is not None:
        yield Move(defined, DEFINITIONS[node.op])


def _check_supports(p: Node, q: Node, search: Search) -> None:
    if record_of(p).is_discrete != record_of(q).is_discrete:
        raise NoValue("one of {} and {} is discrete and the other is not, so they cannot be compared", p, q)
    for mine, theirs, sign in zip(densities.support_of(p), densities.support_of(q), (">=", "<=")):
        if (
            mine != theirs
            and not theirs.find("infinity")
            and (mine.find("infinity") or not search.require(sign, mine, theirs))
        ):
            raise NoValue("it is infinite, since {} has outcomes that {} has not", p, q)


def stated(node: Node, search: Search) -> Node | None:
    """Its value by an assumption. What is said of w_j holds for every index."""
    for condition in (condition for condition in search.scope.conditions if condition.op == "=="):
        left, right = condition.args
        mine, theirs = (random_in(add(*part.args), search.scope) for part in (left, node))
        if left.op == node.op and mine and theirs:
            moves = {old: new for old, new in zip(scripts(mine[0]), scripts(theirs[0])) if old.op == "name"}
            if reindex(left, moves) == node:
                return reindex(right, moves)
    return None


def law_of(name: Node, search: Search) -> Node | None:
    """The named distribution of a random variable, if its parameters are not random."""
    law = distribution_of(name, search.scope) if name.op == "name" else None
    return law if is_named(law) and not parents_of(name, search.scope) else None


def moment_exists(law: Node, order: int, search: Search) -> None:
    for condition in moments.moment_conditions(law, order):
        if not require(condition, search.scope):
            raise NoValue("{} has no moment of order {}", law, number(order))


@dataclass(frozen=True)
class _Mean:
    """An expectation over all that is random, or over one variable under its law."""

    node: Node
    body: Node
    search: Search

    def of(self, body: Node) -> Node:
        return self.node.with_args([body, *self.node.args[1:]]) if body != ONE else ONE

    def variables(self, part: Node) -> list[Node]:
        if self.node.op == "expected":
            return random_in(part, self.search.scope)
        return [x] if depends_on(x := self.node.args[1])(part) else []

    def varies(self, part: Node) -> bool:
        return bool(self.variables(part))

    def law(self, x: Node) -> Node | None:
        if self.node.op == "expected":
            return law_of(x, self.search)
        return self.node.args[2] if is_named(self.node.args[2]) else None

    def moves(self) -> Iterator[Move]:
        body, names = self.body, self.variables(self.body)
        if not names:
            yield Move(body, Phrase("expectation of a constant"))
        if (value := stated(self.node, self.search)) is not None:
            yield Move(value, Phrase("by the assumptions"))
        law = self.law(names[0]) if len(names) == 1 and not body.find("sum") else None
        if law and (self.search.from_scratch or (law.value == "Bernoulli" and body.find("log", "logb"))):
            yield from self._by_definition(law)
            return
        yield from self._rewritten()
        if law and moments.has_moments(law):
            yield from self._known(names[0], law)
        if (apart := linear(body, self.varies, self.of)) != self.node:
            yield Move(apart, Phrase("linearity"), minor=True)
        if self.node.op == "expected":
            yield from self._by_independence()
        if len(terms(opened := multiplied_out(body, self.varies))) > len(terms(body)):
            yield Move(linear(opened, self.varies, self.of), Phrase("multiply out, and use linearity"))
        if law:
            yield from self._by_definition(law)
        elif self.node.op == "expected" and (inner := with_its_law(self.node, self.search.scope)):
            yield Move(inner, Phrase("the law of total expectation"))
        if not any(self.law(x) or is_named(distribution_of(x, self.search.scope)) for x in names):
            yield Move(self.node, Phrase("as given"))

    def _rewritten(self) -> Iterator[Move]:
        logs = [part for part in self.body.find("log", "logb") if part.args[0].op == "density"]
        if logs:
            changes = {part: _log_density(part, self.search) for part in logs}
            yield Move(
                self.of(tidy(substituted(self.body, changes))),
                Phrase("the log of each density" if logs[1:] else "the log of the density"),
            )
        if apart := with_logarithms_apart(self.body, self.varies, self.search.inside(self.node).prover.positive):
            yield Move(self.of(apart[0]), apart[1])

    def _known(self, x: Node, law: Node) -> Iterator[Move]:
        base, order = self.body.args if self.body.op == "pow" else (self.body, ONE)
        line, power, simplified = coefficients(base, x), rational(order), self.search.simplified
        for logarithm, mean in moments.log_moments(law, x).items():
            if self.body.op == "log" and self.search.prover.equal(self.body.args[0], logarithm.args[0]):
                yield Move(mean, Phrase("a known mean under {}", law))
        if not (line and len(line) == 2 and power and power.denominator == 1 and power > 0):
            return
        moment_exists(law, count := int(power), self.search)
        mean, spread = simplified(base.replace({x: moments.mean_of(law)})), moments.central_moment(law, count)
        if base == x and count == 1:
            yield Move(mean, Phrase("the mean of {}", law))
        elif count > 1 and spread and self.search.prover.equal(mean, ZERO):
            reason = Phrase("the variance of {}", law) if count == 2 else Phrase("a central moment of {}", law)
            yield Move(simplified(line[1] ** count * spread), reason)
        elif count == 2 and spread and law.value != "Bernoulli":
            yield Move(add(trim(mean**2), simplified(line[1] ** 2 * spread)), _SQUARE)
        elif base == x and (moment := moments.raw_moment(law, count)):
            yield Move(simplified(moment), Phrase("a moment of {}", law))

    def _by_independence(self) -> Iterator[Move]:
        scope, body = self.search.scope, self.body
        if body.op == "sum" and any(map(self.varies, body.args[0].find("sum"))):
            yield Move(expected(_opened(Binder.of(body))), Phrase("multiply out, and sum each term"))
        elif body.op == "sum":
            yield Move(body.with_args([expected(body.args[0]), *body.args[1:]]), Phrase("linearity"))
        factors = [Product(powers={base: power}).node() for base, power in Product.of(body).powers.items()]
        for count in range(len(factors) if factors[1:] else 0):
            others = mul(*factors[:count], *factors[count + 1 :])
            if are_separate(self.variables(factors[count]), self.variables(others), scope):
                yield Move(expected(factors[count]) * expected(others), Phrase("independence"))
        if body.op == "pow" and rational(body.args[1]) == 2:
            base, names = body.args[0], self.variables(body)
            is_known = all(self.law(x) or stated(apply("variance", x), self.search) for x in names)
            if base.find("sum") or (is_known and all(len(coefficients(base, x) or ()) == 2 for x in names)):
                yield Move(expected(base) ** 2 + apply("variance", base), _SQUARE)

    def _by_definition(self, law: Node) -> Iterator[Move]:
        (x,), reason = self.variables(self.body), densities.BY_DEFINITION
        defined = by_definition(Node("expectation", (self.body, x, law)), self.search.scope)
        if defined is None:
            return
        binder = Binder.of(defined)
        if law.value == "normal" and self.body.find("max", "min", "abs", "relu", "cases"):
            yield Move(defined, reason)
        elif law.value == "Bernoulli" or (law.value == "categorical" and law.args[0].op == "tuple"):
            outcomes = (1, 0) if law.value == "Bernoulli" else range(1, len(law.args[0].args) + 1)
            yield Move(add(*(self._term(binder, number(outcome)) for outcome in outcomes)), reason)
        else:
            yield Move(densities.written_out(binder, self.search), reason)

    def _term(self, total: Binder, outcome: Node) -> Node:
        *values, weight = factors(total.at(outcome))
        term = mul(weight, *values)
        return self.search.simplified(term.replace({part: written_density(part) for part in term.find("density")}))


def _opened(total: Binder) -> Node:
    """Σ (x_n - x̄)² as Σ x_n² - N x̄². Its sums all get one index, so that like terms meet."""
    opened = multiplied_out(total.body, depends_on(total.variable))
    apart = add(*(without_constants(total._replace(body=term).node()) for term in terms(opened)))
    return expanded(with_one_index(apart))


def _log_density(logarithm: Node, search: Search) -> Node:
    written = search.simplified(written_log_density(logarithm.args[0]))
    return written if logarithm.op == "log" else written / apply("log", logarithm.args[1])


_SQUARE = Phrase("{}", apply("==", expected(X**2), expected(X) ** 2 + apply("variance", X)))
