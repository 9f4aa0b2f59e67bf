"""One way that everything unspecified might be, in which each side of a claim has a value. It finds counterexamples.

Lists have two or three entries, and variables as many values. A joint distribution is a mixture of independent ones, so
that its marginals agree whichever variables are asked about. What is random has a few equally likely outcomes.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import product

from flint import arb, ctx

from derive.core.chance import ABSTRACT, distribution_of, kind_of, random_names
from derive.core.effort import spend
from derive.core.scope import Scope
from derive.core.tree import (
    COMPARISONS,
    Binder,
    Name,
    Node,
    add,
    apply,
    family,
    free_indices,
    free_names,
    number,
    parameters_of,
    reindex,
    scripts,
    symbol,
)
from derive.core.values import UNDEFINED, Point, ball, precision
from derive.verify.joint import is_independent
from derive.verify.laws import MEASURES, Laws, givens_of, outcomes_of, probability, slot
from derive.verify.prover import Prover
from derive.verify.ratio import Undecided

BITS, TOLERANCE = 256, 1e-9
CLASSES, OUTCOMES, MOST_RANDOM = 3, 3, 5  # of a mixture, of what is random, and independent variables in one mean
REACHES = ((0, 1), (-2, 2), (0, 4), (-6, 6), (-1, 1), (-30, 30))  # of the values in each world in turn
NODES, SPACING = 24, Fraction(2, 5)  # of the trapezoid rule for a normal distribution, on each side


class World:
    """`whole` has every side of the claim, with no defined names."""

    def __init__(self, scope: Scope, whole: Node, seed: int) -> None:
        self.scope, self.seed, self.laws = scope, seed, Laws(whole)
        parts = add(whole, *scope.conditions)
        self.size, self.reach = 2 + seed % 2, REACHES[seed % len(REACHES)]
        self.moving = {part.args[1] for part in parts.find("diff")}
        self.counts = {n for total in parts.find("sum", "prod") for end in total.args[2:] for n in end.find("name")}
        self.places = {total.args[1] for total in parts.find("sum", "prod")}
        self.places |= {k for name in parts.find("name") for k in scripts(name) if str(k) in tuple("ijk")}
        self.places |= {
            k
            for x in self.moving
            for name in parts.find("name")
            if family(name) == family(x)
            for k in free_indices(name)
        }
        self.places |= {k for pair in parts.find("delta") for k in pair.args}
        for law in parts.find("probability"):
            with suppress(Undecided):
                self.places |= {slot(x)[1] for x in (*outcomes_of(law), *givens_of(law))} - self.moving
        self._has_laws = bool(parts.find("probability", *MEASURES))
        self.inputs: dict[Node, arb] = {}
        self.shown: dict[Node, list[arb]] = {}  # the outcomes of what is random, and probabilities
        self.rates: dict[Name, int] = {}  # an unspecified function is sin(ku) + eᵘ
        self._values = Values(self, {})

    def __call__(self, node: Node) -> float:
        """NaN where it has no value, or none that is certain enough."""
        with precision(BITS):
            value = self._values(node)
            return float(value) if value.is_finite() and value.rad() < TOLERANCE * 1e-3 * (1 + abs(value)) else math.nan

    def told(self) -> dict[Node, float | list[float] | str]:
        """The values that were used. Of the probabilities, those from which the others follow."""
        told: dict[Node, float | list[float] | str] = {name: float(value) for name, value in self.inputs.items()}
        laws = [law for law in self.shown if law.op == "probability"]
        for name, values in self.shown.items():
            if name not in laws:
                told[name] = f"one of {{{', '.join(f'{float(value):.4g}' for value in values)}}}"
            elif not any(law.value == name.value and {*outcomes_of(law)} > {*outcomes_of(name)} for law in laws):
                told[name] = float(values[0])
        for function, k in self.rates.items():
            told[Node("call", (symbol("u"),), (function, 0))] = f"sin({k if k > 1 else ''}u) + e^u"
        return told

    def generator(self, *key: object) -> random.Random:
        return random.Random(repr((self.seed, *key)))

    def draw(self, name: Node, *key: object) -> arb:
        """A round number that the assumptions allow."""
        rng, allowed = self.generator(name, *key), self.scope.range(name)
        if allowed.choices:
            return ball(rng.choice(allowed.choices))
        if name in self.counts:
            return arb(max(self.size if self._has_laws else rng.randint(2, 4), math.floor(max(allowed.low, 0)) + 1))
        if family(name) in map(family, self.places):
            return arb(rng.randint(1, 2))
        low, high = max(allowed.low, self.reach[0]), min(allowed.high, self.reach[1])
        if low >= high:
            low, high = (low, min(allowed.high, low + 3)) if low == allowed.low else (max(allowed.low, high - 3), high)
        return ball(Fraction(low) + (Fraction(high) - Fraction(low)) * Fraction(rng.randint(1, 19), 20))

    def meets_assumptions(self) -> bool:
        """An equation, such as Σ p = 1, is first imposed by scaling its left side."""
        instances = [each for condition in self.scope.conditions for each in self._instances(condition)]
        for left, right in (c.args for c in instances if c.op == "==" and not c.find(*ABSTRACT)):
            with precision(BITS):
                values = Values(self, {})
                scale = values(right) / values(left)
                own, others = ({name.value.stem for name in side.find("name")} for side in (left, right))
                for name in values.used - self.counts - self.places:
                    self.inputs[name] *= scale if name.value.stem in own - others else 1
        return all(map(self._holds, instances))

    def _instances(self, condition: Node) -> Iterator[Node]:
        letters = [k for k in free_indices(condition) if k in self.places or str(k) in tuple("ijkl")]
        letters += [x for x in free_names(condition) if x in self.places and x not in letters]
        for places in product(range(1, 5), repeat=len(letters)):
            with_values = not condition.find("probability")
            yield reindex(condition, dict(zip(letters, map(number, places)))) if with_values else condition

    def _holds(self, condition: Node) -> bool:
        if condition.op not in COMPARISONS:
            return (any if condition.op == "or" else all)(map(self._holds, condition.args))
        return compared(*map(self, condition.args)) in COMPARISONS[condition.op]


def compared(left: float, right: float) -> int | None:
    """The sign of their difference, as far as it is not rounding."""
    if not (math.isfinite(left) and math.isfinite(right)):
        return None
    return 0 if abs(left - right) <= TOLERANCE * (abs(left) + abs(right) + 1e-3) else 1 if left > right else -1


class Values(Point):
    """In a world, with values for the `bound` variables. `outcome` says how each random variable has come out."""

    def __init__(self, world: World, bound: Mapping[Node, arb], outcome: Callable[[Node], int] | None = None) -> None:
        super().__init__(bound)
        self.world, self.outcome, self.used = world, outcome, set[Node]()

    def _at(self, bound: Mapping[Node, arb], outcome: Callable[[Node], int] | None = None) -> Values:
        inner = Values(self.world, {**self.inputs, **bound}, outcome or self.outcome)
        inner.used = self.used
        return inner

    def _compute(self, node: Node) -> arb:
        try:
            match node.op, node.args:
                case "name", _:
                    return self._name(self._resolved(node))
                case "sum" | "prod" | "integral", _:
                    return self._total(Binder.of(node))
                case "probability", (outcomes, givens) if outcomes.args:
                    return self._joint(node, (*outcomes.args, *givens.args)) / self._joint(node, givens.args)
                case "expectation", (body, x, Node("distribution", parameters) as law) if law.value == "normal":
                    return self._under_normal(body, x, *map(self, parameters))
                case "call", (u,) if isinstance(primes := node.value[1], int):
                    k = self.world.rates.setdefault(node.value[0], 1 + len(self.world.rates))
                    return (k * self(u) + primes * arb.pi() / 2).sin() * k**primes + self(u).exp()
                case "delta", (i, j):
                    return arb(int(self._whole(i) == self._whole(j)))
                case "expected" | "variance" | "covariance", _:
                    return self._moment(node)
                case op, _ if op in (*MEASURES, "expectation"):
                    return self(self.world.laws.definition(node))
        except Undecided:
            return UNDEFINED
        return super()._compute(node)

    def _whole(self, node: Node) -> int:
        if not (value := self(node)).is_integer() or abs(value) > 12:
            raise Undecided
        return int(value.unique_fmpz())

    def _resolved(self, name: Node) -> Node:
        """x_2, for x_i where i is 2"""
        letters = [k for k in free_indices(name) if k in self.world.places or k in self.world.counts]
        return reindex(name, {k: number(self._whole(k)) for k in letters})

    def _name(self, name: Node) -> arb:
        world = self.world
        if name in self.inputs:
            return self.inputs[name]
        if self.outcome and random_names(name, world.scope):
            kind = kind_of(name, world.scope)
            key = kind.independent[0][0] if kind.is_identical else name
            return world.shown.setdefault(name, [world.draw(key, k) for k in range(OUTCOMES)])[self.outcome(name)]
        if name not in world.inputs:
            world.inputs[name] = world.draw(name)
        self.used.add(name)
        return world.inputs[name]

    def _total(self, total: Binder) -> arb:
        """A density is constant between whole numbers, so an integral over its variable is a sum too."""
        x = total.variable
        laws = total.body.find("probability")
        if total.op == "integral" and (total.domain or not any(x in outcomes_of(law) for law in laws)):
            raise Undecided
        first, last = map(self._whole, total.domain) if total.domain else (1, self.world.size)
        values = [self._at({x: arb(k)})(total.body) for k in range(first, last + 1)]
        return reduce(arb.__mul__, values, arb(1)) if total.op == "prod" else sum(values, arb(0))

    def _joint(self, law: Node, outcomes: tuple[Node, ...]) -> arb:
        """A variable that the claim differentiates by is a parameter."""
        world, slots = self.world, dict(map(slot, outcomes))
        moving = [x for x in slots if x in world.moving]
        if len(slots) < len(set(outcomes)) or set(moving) & set(outcomes_of(law)):
            raise Undecided
        tilt = sum(map(self, (*parameters_of(law), *(x for x in givens_of(law) if x in world.moving))), arb(0))
        places = {self._resolved(x): self._whole(value) for x, value in slots.items() if x not in moving}
        if not all(1 <= place <= world.size for place in places.values()):
            raise Undecided
        spend(12 * len(places) * world.size)
        total = arb(0)
        for group in range(CLASSES):
            share = arb(1) / CLASSES
            for x, place in places.items():
                rng = world.generator(str(law.value), x, 0 if is_independent(x, world.scope) else group)
                weights = [(rng.uniform(-2, 2) + rng.uniform(-1, 1) * tilt.sin()).exp() for _ in range(world.size)]
                share *= weights[place - 1] / sum(weights)
            total += share
        if places:
            events = (apply("==", x, place) for x, place in sorted(places.items(), key=repr))
            world.shown.setdefault(probability(law.value, events), [total])
        return total

    def _slope(self, body: Node, variable: Node) -> arb:
        step, centre = arb(2) ** -(BITS // 4), self(variable).mid()
        with precision(ctx.prec + BITS // 4):
            name = self._resolved(variable)
            below, above = (self._at({name: centre + side * step})(body) for side in (-1, 1))
            return ((above - below) / (2 * step)).mid() if (above - below).is_finite() else UNDEFINED

    def _under_normal(self, body: Node, x: Node, mean: arb, variance: arb) -> arb:
        """The trapezoid rule is all but exact for a smooth body. One with every other node tells whether it is."""
        nodes = [ball(k * SPACING) for k in range(-NODES, NODES + 1)]
        parts = [self._at({x: mean + variance.sqrt() * z})(body) * (-z * z / 2).exp() for z in nodes]
        fine, coarse = (sum(parts[::k], arb(0)) * ball(k * SPACING) / (2 * arb.pi()).sqrt() for k in (1, 2))
        is_settled = abs(fine - coarse) + abs(parts[0]) + abs(parts[-1]) < 1e-6 * (abs(fine) + 1e-3)
        return fine if is_settled else UNDEFINED

    def _moment(self, node: Node) -> arb:
        scope = self.world.scope
        if any(distribution_of(name, scope) for name in node.find("name")):
            closed = Prover(scope).closed_form(node)
            return self(closed) if closed and closed != node else UNDEFINED
        if node.op != "expected":
            u, v = node.args[0], node.args[-1]
            return self(apply("expected", u * v) - apply("expected", u) * apply("expected", v))
        apart: dict[Node | None, None] = {None: None}

        def source(name: Node) -> Node | None:
            """All that is not independent follows one draw."""
            own = name if kind_of(name, scope).independent else None
            apart[own] = None
            return own

        def note(name: Node) -> int:
            source(name)
            return 0

        self._at({}, note)(node.args[0])
        if len(apart) > MOST_RANDOM:
            raise Undecided
        draws = [dict(zip(apart, ks)) for ks in product(range(OUTCOMES), repeat=len(apart))]
        values = (self._at({}, lambda name, draw=draw: draw[source(name)])(node.args[0]) for draw in draws)  # type: ignore[misc]
        return sum(values, arb(0)) / len(draws)
