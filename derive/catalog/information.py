"""Entropy, cross entropy and KL divergence of given distributions, worked out exactly."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpz

from derive.calculus.cost import ink
from derive.calculus.tidy import tidy
from derive.calculus.work import Work
from derive.catalog.distribution import Distribution, aligned, distribution
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import ONE, ZERO, Name, Node, add, apply, mul, number, rational, symbol
from derive.core.values import Point, precision
from derive.records import Derivation, Formula, Step
from derive.verify.prover import Verdict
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
    """H(p) = -Σ p log p, exactly.

    >>> entropy(["1/2", "1/4", "1/4"]).result
    3/2
    """
    given = distribution(probabilities)
    return _expected_log(ENTROPY, {p: given}, p_i, [1 / (value or 1) for value in given.values], Unit(unit))


def cross_entropy(actual: Any, predicted: Any, unit: str = "bits") -> Derivation:
    """H(p, q) = -Σ p log q, exactly. It is infinite where q rules out something that p allows."""
    given = _pair(actual, predicted)
    return _expected_log(CROSS_ENTROPY, given, q_i, [1 / (value or 1) for value in given[q].values], Unit(unit))


def kl_divergence(actual: Any, predicted: Any, unit: str = "bits") -> Derivation:
    """D(p, q) = Σ p log(p/q), exactly. It is infinite where q rules out something that p allows."""
    given = _pair(actual, predicted)
    return _expected_log(
        DIVERGENCE, given, p_i / q_i, [a / (b or 1) for a, b in zip(*(d.values for d in given.values()))], Unit(unit)
    )


def _pair(actual: Any, predicted: Any) -> dict[Node, Distribution]:
    return dict(zip((p, q), aligned(distribution(actual), distribution(predicted))))


def _expected_log(
    name: Node, given: dict[Node, Distribution], argument: Node, ratios: list[Any], unit: Unit
) -> Derivation:
    """Σ p log(ratio), defined through log(argument): directly if that is a quotient, and otherwise with a minus."""
    weights, impossible = given[p].written, 0 in given[p].values
    term = unit.weighted_log(p_i, argument) if impossible else p_i * unit.log(argument)
    total = apply("sum", term, i, ONE, len(weights))
    sign = (lambda node: node) if argument.op == "div" else Node.__neg__
    scope = Scope({**{key: Node("tuple", value.written) for key, value in given.items()}, name: sign(total)})
    work = Work(Formula(name, scope, log="ln"), name)
    if q in given and (
        ruled_out := [k for k, (a, b) in enumerate(zip(given[p].values, given[q].values), 1) if a and not b]
    ):
        reason = Phrase(
            "since {} but {}", apply("==", symbol("q", ruled_out[0]), 0), apply(">", symbol("p", ruled_out[0]), 0)
        )
        return Derivation(work.formula, name, (Step(Node("infinity"), reason, Verdict.PROVED, work.formula),))

    spelled = scope.inline(total).args if len(weights) > 1 else (scope.inline(total),)
    work.then(sign(add(*spelled)), Phrase("put in the probabilities"))
    kept = [(weight, ratio, part) for weight, ratio, part in zip(weights, ratios, spelled) if weight != ZERO]
    if impossible:
        zero = apply("==", unit.weighted_log(ZERO, ZERO), 0)
        work.then(sign(add(*(weight * unit.log(part.args[1]) for weight, _, part in kept))), Phrase("since {}", zero))
    flipped = "divide" if argument.op == "div" else "log of a reciprocal"
    work.then(
        add(*(weight * unit.log(number(Fraction(ratio))) for weight, ratio, _ in kept)), Phrase(flipped), minor=True
    )
    evaluated = add(*(Node("mul", (weight, unit.of_number(Fraction(ratio)))) for weight, ratio, _ in kept))
    if evaluated != work.line and ink(tidy(evaluated)) <= ink(work.line) + len(kept):
        work.then(evaluated, Phrase("work out the logarithms"), minor=True)
    work.then(tidy(work.line), Phrase("add up"))
    return work.finish(notes=(unit.amount(work),))
