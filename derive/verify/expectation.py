"""The normal form of expectations, variances and covariances.

An expectation is linear, so it passes down to monomials in what is random. One of those splits over independent
variables, and is then a known moment, or what an assumption says it is, or else an atom. Moments are taken to exist.

Inside an expectation a random variable goes by a private name, since its sign outside is that of one value only.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

from derive.core.chance import distribution_of, kind_of, random_names
from derive.core.distributions import record_of, written_density, written_log_density
from derive.core.functions import log, op_of
from derive.core.moments import log_moments, moment_conditions, raw_moment
from derive.core.scope import Scope
from derive.core.tree import (
    ONE,
    Binder,
    Node,
    add,
    apply,
    derivative,
    free_indices,
    free_names,
    mul,
    number,
    rational,
    reindex,
    scripts,
    symbol,
)
from derive.verify.definitions import are_separate, expected, in_expectations, is_named, parents_of
from derive.verify.field import Layout
from derive.verify.normal import INDEX, NormalForm
from derive.verify.ratio import Poly, Ratio, Undecided, irreducibles, variables_of
from derive.verify.region import Split

MEANS = ("expected", "variance", "covariance")
PRIVATE = "~"
MOST_SUMS = 4  # in one product
_ARITHMETIC = ("add", "mul", "div", "neg", "sum")

Factors = list[tuple[Node, int]]
Test = Callable[[Node], bool]


class ExpectationForm(NormalForm):
    def __init__(self, layout: Layout, scope: Scope, opened: frozenset[Node], lemmas: Mapping[Node, Node]) -> None:
        super().__init__(layout, scope, opened, lemmas)
        self.stated: dict[Node, Node] = {}  # moments that the assumptions give, with INDEX for their one index
        self.laws: dict[Node, Node | None] = {}  # of each private name

    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "expected", (body,):
                return self._expected(body)
            case "expectation", _:
                return self._expectation(Binder.of(node))
            case "density", (law, outcome) if law.value == "categorical" and (
                outcome == INDEX or outcome.op == "number"
            ):
                return self(written_density(node))
            case "density", (law, outcome) if _has_formula(law):
                return self(written_density(node)) if self._is_outcome(outcome, law) else self.zero
            case "probability", _ if event := in_expectations(node, self.scope):
                return self(event)
            case "density" | "probability", _:
                return self._positive(self.atom("whole", node))
            case "factorial" | "binomial", (*_, count) if self._counts(count, node):
                return self._positive(self.atom("whole", node))
            case "whole", _:
                return self.atom("whole", node)
            case "name", _ if PRIVATE in node.value.stem and node.value.stem[0] != PRIVATE:
                return self._ranging(node, _public(node), distribution_of(_public(node), self.scope))
            case "variance" | "covariance" | "kl" | "cross_entropy" | "entropy", _:
                if inner := in_expectations(node, self.scope):
                    return self(inner)
        return super()._compute(node)

    def holds(self, condition: Node, *, assumed: bool = False) -> bool:
        if assumed and condition.op == "==" and condition.find(*MEANS):
            return self._learn(self(condition.args[0] - condition.args[1]))
        return super().holds(condition, assumed=assumed)

    def _learn(self, gap: Ratio) -> bool:
        """Take in an assumption such as Var[X] = σ², by solving it for its highest moment."""
        means = [index for index in variables_of(gap.top) if self.atoms[index].kind == "mean"]
        for index in sorted(means, key=lambda index: -self.atoms[index].node.size):
            slope, rest = divmod(gap.top, self.ring.gen(index))
            if slope.is_constant():
                moves = _to_index(moment := self.atoms[index].node)
                self.stated[reindex(moment, moves)] = reindex(self.node(-Ratio.of(rest, slope)), moves)
                self.known = {node: value for node, value in self.known.items() if not node.find(*MEANS)}
                break
        return True

    def _positive(self, atom: Ratio) -> Ratio:
        self.intervals[atom.variables()[0]] = 0, math.inf
        return atom

    def _ranging(self, private: Node, public: Node, law: Node | None) -> Ratio:
        """The atom of a random variable, with an open interval that it is almost surely in."""
        value, allowed = self.atom("symbol", private), self.scope.range(public)
        place = value.variables()[0]
        if law and is_named(law):
            margin = Fraction(1, 2) if record_of(law).is_discrete else 0
            low, high = map(rational, record_of(law).support(*law.args))
            self.intervals[place] = (
                -math.inf if low is None else low - margin,
                math.inf if high is None else high + margin,
            )
        elif not any(test.has(public) for c in self.scope.conditions for test in c.find("<=", ">=", "==")):
            self.intervals[place] = allowed.low, allowed.high
        self.laws[private] = law
        return value

    def _counts(self, x: Node, call: Node) -> bool:
        """Whether `call` is the x! or the (n choose x) of the law of `x`, which is positive at every outcome."""
        law = self.laws.get(x)
        return bool(law and is_named(law) and written_density(apply("density", law, x)).has(call))

    def _is_outcome(self, outcome: Node, law: Node) -> bool:
        """Whether it is within the ends of the support."""
        record, own = record_of(law), self.laws.get(outcome)
        ends = record.support(*law.args)
        inner = record_of(own).support(*own.args) if own and is_named(own) else (outcome, outcome)
        for end, other, sign in zip(ends, inner, ("<=", ">=")):
            if end.find("infinity") or end == other:
                continue
            if other.find("infinity") or not self.holds(apply(sign, end, other), assumed=True):
                if own:  # some of its values are within, and some are not
                    raise Undecided
                return False
        return True

    # Linearity

    def _linear(self, body: Node, is_random: Test, moment: Callable[[Factors], Ratio]) -> Ratio:
        def holds_random(poly: Poly) -> bool:
            return any(is_random(self.atoms[index].node) for index in variables_of(poly))

        logs = (part.args[0] for part in body.find("log") if part.args[0].op == "density")
        known = (each for each in logs if _has_formula(each.args[0]) and self._is_outcome(*reversed(each.args)))
        body = body.replace({log(density): written_log_density(density) for density in known})
        try:
            value = self(body)
        except Split as split:
            if not holds_random(split.factor):
                raise
            value = self(self._unopened(body, is_random))
        below = [(Ratio.of(part), power) for part, power in irreducibles(value.bottom)[1] if holds_random(part)]
        total = self.zero
        for coefficient, rest in reduce(Ratio.__mul__, (part**power for part, power in below), value).summands():
            powers = {k: int(rest.top.degrees()[k]) for k in variables_of(rest.top) if is_random(self.atoms[k].node)}
            for k, power in powers.items():
                rest /= Ratio.of(self.ring.gen(k) ** power)
            factors = [(self.atoms[k].node, power) for k, power in powers.items()]
            factors += [(self.node(part), -power) for part, power in below]
            total += rest * coefficient * (moment(factors) if factors else self.one)
        return total

    def _unopened(self, body: Node, is_random: Test) -> Node:
        """With each function of what is random as an atom, for where its formula depends on the value."""
        if not is_random(body) or not body.args or body.op == "whole":
            return body
        is_power = body.op == "pow" and (rational(body.args[1]) or Fraction(1, 2)).denominator == 1
        if body.op in _ARITHMETIC or is_power:
            return body.map(lambda arg: self._unopened(arg, is_random))
        if op_of(body):
            body = body.map(lambda arg: self.node(self(self._unopened(arg, is_random))))
        return Node("whole", (body,))

    def _known(self, factors: Factors, x: Node, law: Node) -> Node | None:
        """A moment from the table."""
        if len(factors) > 1 or not is_named(law):
            return None
        ((base, power),) = factors
        if base == x and (moment := raw_moment(law, power)):
            if not all(self.holds(condition, assumed=True) for condition in moment_conditions(law, power)):
                raise Undecided
            return moment
        for logarithm, mean in log_moments(law, x).items() if power == 1 and base.op == "log" else ():
            if not (gap := self.node(self(base) - self(logarithm))).has(x):
                return mean + gap
        return None

    # Under one law

    def _expectation(self, mean: Binder) -> Ratio:
        (law,), depth = mean.domain, sum(name.value.stem[0] == PRIVATE for name in free_names(mean.node()))
        if is_named(law) and record_of(law).is_vector:
            raise Undecided
        x = symbol(f"{PRIVATE}{depth}.{hash(law)}")
        self.known[x] = self._ranging(x, x, law)

        def moment(factors: Factors) -> Ratio:
            if known := self._known(factors, x, law):
                return self(known)
            body = _product(factors)
            own = symbol(f"{PRIVATE}{len(body.find('expectation'))}")
            return self.atom("mean", mean._replace(body=body, variable=x).renamed(own).node())

        return self._linear(mean.at(x), lambda node: x in (*free_names(node), *free_indices(node)), moment)

    # Over all that is random

    def _expected(self, body: Node) -> Ratio:
        whole = self.scope.inline(body)
        if any(random_names(k, self.scope) for name in whole.find("name") for k in free_indices(name)):
            raise Undecided  # an entry at a random place
        private = whole.replace({name: _private(name) for name in whole.find("name") if random_names(name, self.scope)})
        return self._linear(private, lambda node: bool(_random(node)), self._moment)

    def _moment(self, factors: Factors) -> Ratio:
        groups: list[Factors] = []
        for factor in factors:
            linked = [group for group in groups if not self._are_separate([factor], group)]
            groups = [group for group in groups if group not in linked]
            groups.append([*(other for group in linked for other in group), factor])
        if len(groups) > 1 and all(self._are_separate(g, [f for f in factors if f not in g]) for g in groups):
            return reduce(Ratio.__mul__, map(self._moment, groups))
        if any(base.op == "sum" and power > 0 for base, power in factors) and (summed := self._of_sums(factors)):
            return self(summed)
        names = _random(_product(factors))
        for name in names:
            law, parents = distribution_of(_public(name), self.scope), parents_of(_public(name), self.scope)
            own = [factor for factor in factors if name in _random(factor[0])]
            is_given = all(_public(other) in parents for other in names if other != name)
            if law and is_given and (known := self._known(own, name, law)):
                return self(expected(known * _product([factor for factor in factors if factor not in own])))
        return self._unknown(_product(factors), names)

    def _are_separate(self, these: Factors, those: Factors) -> bool:
        mine, theirs = ([_public(name) for name in _random(_product(part))] for part in (these, those))
        return are_separate(mine, theirs, self.scope)

    def _unknown(self, body: Node, names: list[Node]) -> Ratio:
        kind = kind_of(_public(names[0]), self.scope)
        if len(names) == 1 and kind.is_identical:
            first = _private(kind.independent[0][0])
            body = body.replace({names[0]: reindex(first, dict.fromkeys(free_indices(first), ONE))})
        moves = _to_index(mean := expected(body))
        if stated := self.stated.get(reindex(mean, moves)):
            return self(reindex(stated, {new: old for old, new in moves.items()}))
        return self.atom("mean", mean)

    def _of_sums(self, factors: Factors) -> Node | None:
        """The cumulants of sums of independent terms are the sums of the terms' cumulants."""
        k = symbol(f"{PRIVATE}k")
        sums = [Binder.of(base).renamed(k) for base, power in factors if base.op == "sum" for _ in range(power)]
        rest = [(base, power) for base, power in factors if base.op != "sum" or power < 0]
        if len(sums) == 1:
            return sums[0]._replace(body=expected(sums[0].body * _product(rest))).node()
        if rest or len(sums) > MOST_SUMS or len({total.domain for total in sums}) > 1:
            return None
        terms = add(*(total.body for total in sums))
        first, second = (list(map(_public, _random(reindex(terms, {k: number(place)})))) for place in (1, 2))
        are_apart = all(k in scripts(name) for name in _random(terms)) and are_separate(first, second, self.scope)
        if not are_apart or terms.find("sum"):
            return None

        def cumulant(block: Sequence[Binder]) -> Node:
            parts = (
                (-1) ** (len(way) - 1)
                * math.factorial(len(way) - 1)
                * mul(*(expected(mul(*(total.body for total in part))) for part in way))
                for way in _partitions(block)
            )
            return block[0]._replace(body=add(*parts)).node()

        return add(*(mul(*map(cumulant, way)) for way in _partitions(sums)))

    # Derivatives

    def _atom_slope(self, index: int, variable: Node) -> Ratio:
        """A derivative passes into an expectation whose law does not move, which the caller is to say it assumes."""
        atom = self.atoms[index]
        if atom.kind not in ("mean", "whole") or not self.depends(self._with_laws(atom.node), variable):
            return self.zero if atom.kind in ("mean", "whole") else super()._atom_slope(index, variable)
        if atom.kind == "whole":
            return self.atom("whole", Node("whole", (derivative(atom.node, variable),)))
        body, *binding = atom.node.args
        if self.depends(self._with_laws(atom.node).replace({body: ONE}), variable):
            raise Undecided
        return self(atom.node.with_args([derivative(body, variable), *binding]))

    def _with_laws(self, node: Node) -> Node:
        laws = (distribution_of(_public(name), self.scope) for name in node.find("name") if PRIVATE in name.value.stem)
        return add(node, *filter(None, laws))


def _has_formula(law: Node) -> bool:
    return not (record_of(law).is_vector or record_of(law).takes_vector)


def _private(name: Node) -> Node:
    return Node("name", value=replace(name.value, stem=name.value.stem + PRIVATE, spelling=""))


def _public(name: Node) -> Node:
    return Node("name", value=replace(name.value, stem=name.value.stem.removesuffix(PRIVATE)))


def _random(node: Node) -> list[Node]:
    """The random variables that stand outside every expectation."""
    closed = node.replace(dict.fromkeys(node.find(*MEANS), ONE))
    return [name for name in free_names(closed) if name.op == "name" and name.value.stem.endswith(PRIVATE)]


def _product(factors: Factors) -> Node:
    """In one fixed order."""
    ordered = sorted(factors, key=repr)
    return mul(*(base if power == 1 else base ** Fraction(power) for base, power in ordered))


def _to_index(mean: Node) -> dict[Node, Node]:
    """What is assumed of E[w_j] holds for every j."""
    places = {script for name in _random(mean.args[0]) for script in scripts(name)}
    return dict.fromkeys(places, INDEX) if len(places) == 1 and free_names(next(iter(places))) else {}


def _partitions(items: Sequence[Binder]) -> Iterator[list[list[Binder]]]:
    if not items:
        yield []
        return
    for rest in _partitions(items[1:]):
        yield [[items[0]], *rest]
        for k, block in enumerate(rest):
            yield [*rest[:k], [items[0], *block], *rest[k + 1 :]]
