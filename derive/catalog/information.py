"""Entropy, cross entropy and KL divergence of given distributions, worked out exactly."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpz

from derive.calculus.cost import ink
from derive.calculus.logarithms import as_conditions
from derive.calculus.tidy import tidy
from derive.calculus.work import Work
from derive.catalog.distribution import FiniteDistribution, aligned, distribution
from derive.catalog.measures import named_laws, of_laws
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import ONE, ZERO, Name, Node, add, apply, mul, number, rational, symbol
from derive.core.values import Point, precision
from derive.records import Derivation, Formula, Step
from derive.verify.prover import Prover, Verdict
from derive.write.blocks import Phrase

i = symbol("i")
p, q = symbol("p"), symbol("q")
p_i, q_i = symbol("p", i), symbol("q", i)
_BASES = {"bits": (number(2),), "nats": ()}


def measure(stem: str, *of: Node, below: tuple[Node, ...] = ()) -> Node:
    """A name such as H(p, q)."""
    return Node("name", value=Name(stem, below=below, parameters=of))


ENTROPY, CROSS_ENTROPY = measure("H", p), measure("H", p, q)
DIVERGENCE = measure("D", p, q, below=(symbol("KL"),))


@dataclass(frozen=True)
class Unit:
    name: str

    def __post_init__(self) -> None:
        if self.name not in _BASES:
            raise DeriveError(f"the unit is bits or nats, not {self.name}")

    def log(self, argument: Node) -> Node:
        return apply("logb" if _BASES[self.name] else "log", argument, *_BASES[self.name])

    def weighted_log(self, weight: Node, argument: Node) -> Node:
        """With the convention that 0 log 0 is 0."""
        return apply("xlogy", weight, argument, *_BASES[self.name])

    def of_number(self, value: Fraction) -> Node:
        """log₂ 12 as 2 + log₂ 3. A number with large factors is left whole."""
        if max(value.as_integer_ratio()) > 10**6:
            return self.log(number(value))
        sides = zip(value.as_integer_ratio(), (1, -1))
        powers = [(int(prime), side * int(power)) for whole, side in sides for prime, power in fmpz(whole).factor()]
        return tidy(add(*(mul(number(power), self.log(number(prime))) for prime, power in powers)))

    def amount(self, work: Work) -> Phrase:
        with precision(128):
            value = float(Point({})(work.line))
        exact = Fraction(f"{value:.6g}") == rational(work.line)
        unit = Phrase(self.name[:-1] if value == 1 else self.name)
        return Phrase("So {} is {} {}." if exact else "So {} is about {} {}.", work.left, f"{value:.6g}", unit)


def entropy(probabilities: Any, unit: str = "bits") -> Derivation:
    """H(p) = -Σ p log p, exactly. Here and below, a distribution is a list such as (p, 1 - p), or has a name.

    >>> entropy(["1/2", "1/4", "1/4"]).result
    3/2
    """
    if laws := named_laws(probabilities):
        return of_laws("entropy", laws, Unit(unit).name)
    return _expected_log(ENTROPY, {p: distribution(probabilities, symbols=True)}, p_i, Unit(unit))


def cross_entropy(actual: Any, predicted: Any, unit: str = "bits") -> Derivation:
    """H(p, q) = -Σ p log q, exactly. It is infinite where q rules out something that p allows."""
    if laws := named_laws(actual, predicted):
        return of_laws("cross_entropy", laws, Unit(unit).name)
    return _expected_log(CROSS_ENTROPY, _pair(actual, predicted), q_i, Unit(unit))


def kl_divergence(actual: Any, predicted: Any, unit: str = "bits") -> Derivation:
    """D(p, q) = Σ p log(p/q), exactly. It is infinite where q rules out something that p allows."""
    if laws := named_laws(actual, predicted):
        return of_laws("kl", laws, Unit(unit).name)
    return _expected_log(DIVERGENCE, _pair(actual, predicted), p_i / q_i, Unit(unit))


def _pair(actual: Any, predicted: Any) -> dict[Node, FiniteDistribution]:
    return dict(zip((p, q), aligned(distribution(actual, symbols=True), distribution(predicted, symbols=True))))


def _expected_log(name: Node, given: dict[Node, FiniteDistribution], argument: Node, unit: Unit) -> Derivation:
    """Σ p log(argument) if that is a quotient, and otherwise -Σ p log(argument)."""
    if any(each.is_symbolic for each in given.values()):
        return _in_symbols(name, given, argument, unit)
    weights, impossible, is_quotient = given[p].written, 0 in given[p].values, argument.op == "div"
    term = unit.weighted_log(p_i, argument) if impossible else p_i * unit.log(argument)
    total = apply("sum", term, i, ONE, len(weights))
    signed = (lambda node: node) if is_quotient else Node.__neg__
    scope = Scope({**{key: Node("tuple", value.written) for key, value in given.items()}, name: signed(total)})
    work = Work(Formula(name, scope, log="ln"), name)
    chances = list(zip(given[p].values, given.get(q, given[p]).values))
    for k, (actual, predicted) in enumerate(chances, 1):
        if actual and not predicted:
            reason = Phrase("since {} but {}", apply("==", symbol("q", k), 0), apply(">", symbol("p", k), 0))
            return Derivation(work.formula, name, (Step(Node("infinity"), reason, Verdict.PROVED, work.formula),))

    spelled = scope.inline(total).args if len(weights) > 1 else (scope.inline(total),)
    work.then(signed(add(*spelled)), Phrase("put in the probabilities"))
    kept = [k for k, weight in enumerate(weights) if weight != ZERO]
    if impossible:
        zero = apply("==", unit.weighted_log(ZERO, ZERO), 0)
        work.then(signed(add(*(weights[k] * unit.log(spelled[k].args[1]) for k in kept))), Phrase("since {}", zero))
    ratios = [(actual if is_quotient else 1) / (predicted or Fraction(1)) for actual, predicted in chances]
    flipped = add(*(weights[k] * unit.log(number(ratios[k])) for k in kept))
    work.then(flipped, Phrase("divide" if is_quotient else "log of a reciprocal"), minor=True)
    evaluated = add(*(Node("mul", (weights[k], unit.of_number(ratios[k]))) for k in kept))
    if evaluated != work.line and ink(tidy(evaluated)) <= ink(work.line) + len(kept):
        work.then(evaluated, Phrase("work out the logarithms"), minor=True)
    work.then(tidy(work.line), Phrase("add up"))
    return work.finish(notes=(unit.amount(work),))


def _in_symbols(name: Node, given: dict[Node, FiniteDistribution], argument: Node, unit: Unit) -> Derivation:
    """The same where the probabilities are formulas, which may use the letters p and q themselves."""
    pairs = [pair for pair in zip(given[p].written, given.get(q, given[p]).written) if pair[0] != ZERO]
    chances = dict.fromkeys(chance for pair in pairs for chance in pair if chance.find("name"))
    conditions = as_conditions([chance for chance in chances if not Prover().positive(chance)])
    if Prover(Scope({}, conditions)).is_empty():
        raise DeriveError("these probabilities are never all positive")
    vectors = (Node("tuple", each.written) for each in given.values())
    left = measure(name.value.stem, *(given[p].written if name == ENTROPY else vectors), below=name.value.below)
    if any(predicted == ZERO for _, predicted in pairs):
        formula = Formula(left, Scope({}, conditions), log="ln")
        reason = Phrase("an outcome that can occur is ruled out")
        return Derivation(formula, left, (Step(Node("infinity"), reason, Verdict.PROVED, formula),))
    parts = [actual * unit.log(tidy(argument.replace({p_i: actual, q_i: predicted}))) for actual, predicted in pairs]
    total = add(*parts) if argument.op == "div" else add(*(-part for part in parts))
    work = Work(Formula(left, Scope({left: total}, conditions), log="ln"), left)
    work.then(total, Phrase("put in the probabilities"))
    if ink(simpler := tidy(total)) < ink(total):
        work.then(simpler, Phrase("simplify"))
    return work.finish(notes=(Phrase("The unit is the bit." if unit.name == "bits" else "The unit is the nat."),))
