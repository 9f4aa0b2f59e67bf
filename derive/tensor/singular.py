"""Gradients at the points where their lines read 0/0.

A line such as x/‖x‖ or -t/y is what a book prints, and holds almost everywhere. Code needs the rest too:

- Where a norm is 0 it has a kink, and its slope of least size is 0.
- A weight of 0 switches its logarithm off, so that term has no slope, whatever it divides by.
- A power with the base 0 is flat where its exponent is 0, and does not change with a positive exponent.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from derive.calculus.polynomial import factored
from derive.calculus.product import Product, divisors
from derive.calculus.tidy import tidy
from derive.core.functions import is_mask, log
from derive.core.tree import (
    BINDERS,
    LEAVES,
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    apply,
    both,
    cases,
    entries,
    entry,
    free_indices,
    indices_of,
    rational,
    size_of,
    symbol,
    tensor_of,
    terms,
)
from derive.records import Derivation, Formula
from derive.tensor.folding import pattern
from derive.tensor.system import System

UNNAMED = symbol("derivative")  # the result of a lemma that no line cites by name


@dataclass(frozen=True, repr=False, eq=False)
class Gradient(Derivation):
    """A derivative in index notation. `variables` tells what each named gradient is by."""

    axes: tuple[Node, ...] = ()
    singularities: "Singularities | None" = None
    variables: Mapping[Node, Node] = field(default_factory=dict)
    abbreviations: Mapping[Node, tuple[Node, Node]] = field(default_factory=dict)  # those that it has explained

    @property
    def as_shown(self) -> Formula:
        """The result as a tensor with a name, which fixes the order of its axes."""
        formula = super().answer
        subject, scope = formula.subject, formula.scope
        if subject in scope.definitions and indices_of(subject) == self.axes:
            return formula
        name = entry(UNNAMED, self.axes)
        scope = scope.with_shapes({tensor_of(name): tuple(map(size_of, self.axes))})
        scope = replace(scope, definitions={**scope.definitions, name: subject})
        return replace(formula, subject=name, scope=scope)

    @cached_property
    def answer(self) -> Formula:
        formula = self.as_shown
        definitions = dict(formula.scope.definitions)
        for name, body in formula.scope.definitions.items():
            if self.singularities and (variable := self.variables.get(tensor_of(name))):
                definitions[name] = _powers_filled(self.singularities.filled(body, variable))
        return replace(formula, scope=replace(formula.scope, definitions=definitions))


class Singularities:
    """What a formula tells of the divisors in its gradients."""

    def __init__(self, system: System) -> None:
        self.system = system

    def is_nonzero(self, node: Node) -> bool:
        """Whether the formula has no value, or no slope, where `node` is 0."""
        return pattern(node) in self._nonzero

    def filled(self, line: Node, variable: Node) -> Node:
        """A gradient by `variable`, with a case for each point at which it would be 0/0."""
        if not (self._norms or self._switches) or line.op in (*LEAVES, "determinant", "inverse"):
            return line
        term = Product.of(line)
        if line in term.powers:
            inner = line.map(lambda arg: self.filled(arg, variable))
            return _zero_at(line.args[0], inner) if self._is_pole(line, Fraction(1), variable) else inner
        for root in filter(_is_root, term.powers):  # ‖0‖_p is 0 for every p
            if pattern(root.args[0]) in self._norms and line.has(log(root.args[0])) and root.args[1].has(variable):
                return _zero_at(root.args[0], line)
        term = self._with_poles_apart(term, variable)
        poles = (base for base, power in term.powers.items() if self._is_pole(base, power, variable))
        norms = {pattern(factor) for pole in poles for factor in self._factors(pole)}
        for base in [base for base, power in term.powers.items() if norms and base.op == "add" and power == 1]:
            if norms.intersection(map(pattern, base.walk())):  # in (x + a‖x‖)/‖x‖, the a has no pole
                rest = term.times(base, Fraction(-1)).node()
                return add(*(self.filled(Product.of(rest * part).node(), variable) for part in base.args))
        filled = Product(term.coefficient, {}, term.decimal)
        for base, power in self._switched(term.copy(), variable).powers.items():
            if power < 0 and self._is_pole(base, power, variable):
                filled.times(_zero_at(base, Product().times(base, power).node()))
            else:
                filled.times(base if base not in term.powers else self.filled(base, variable), power)
        return line if filled.powers == Product.of(line).powers else filled.node()

    def _with_poles_apart(self, term: Product, variable: Node) -> Product:
        """1/(‖x‖ + ‖x‖²) as 1/‖x‖ times 1/(1 + ‖x‖)."""
        for base, power in [item for item in term.powers.items() if item[0].op == "add" and item[1] < 0]:
            parts = [Product.of(part) for part in base.args]
            for factor in list(parts[0].powers):
                common = min(part.powers.get(factor, Fraction(0)) for part in parts)
                if common > 0 and self._is_pole(factor, -common, variable):
                    rest = add(*(part.times(factor, -common).node() for part in parts))
                    return term.times(base, -power).times(rest, power).times(factor, common * power)
        return term

    @cached_property
    def _parts(self) -> list[Node]:
        return [part for _, body in self.system.definitions.values() for part in body.walk()]

    @cached_property
    def _nonzero(self) -> set[Node]:
        found: set[Node] = set()
        for part in (part for _, body in self.system.definitions.values() for part in _unmasked(body)):
            if part.op in ("log", "logb"):
                found.update(self._factors(part.args[0]))
            elif part.op in ("div", "pow"):
                found.update(factor for base in Product.of(part).divisors() for factor in self._factors(base))
            if part.op == "sqrt" or (_is_root(part) and (rational(part.args[1]) or 0) < 1):
                found.update(factor for factor in self._factors(part.args[0]) if factor.op == "prod")
        return set(map(pattern, found))

    def _factors(self, node: Node) -> Iterator[Node]:
        """What makes `node` 0 by being 0, through powers and definitions."""
        for base in Product.of(node).powers:
            yield base
            if base.op == "pow":
                yield from self._factors(base.args[0])
            elif tensor_of(base) in self.system.definitions:
                yield from self._factors(self.system.body(base))

    @cached_property
    def _norms(self) -> dict[Node, set[Node]]:
        """Each sum of squares under a root, with the tensors that only weight its terms."""
        roots = (part.args[0] for part in self._parts if part.op == "sqrt" or _is_root(part))
        bases = (base for radicand in roots for base in (radicand, *Product.of(radicand).powers))
        found = {base: self._weights(base) for base in bases if not self.is_nonzero(base)}
        return {pattern(base): weights for base, weights in found.items() if weights is not None}

    def _weights(self, radicand: Node) -> set[Node] | None:
        """None unless each term has a factor that is squared."""
        found: set[Node] = set()
        for term in map(self._flattened, terms(radicand)):
            if list(term.powers.values()) == [1] and (inner := next(iter(term.powers))).op == "add":
                weights = self._weights(inner)
            else:
                degrees: Counter[Node] = Counter()
                for base, power in term.powers.items():
                    is_size = (base.args[0] if base.op == "pow" else base).op == "abs"
                    degrees[pattern(base)] += 2 if is_size and power > 0 else power  # type: ignore[assignment]
                above = [base for base, degree in degrees.items() if degree > 0]
                odd = [base for base in above if degrees[base] % 2]
                weights = {tensor_of(name) for base in odd for name in entries(base)} if odd != above else None
            if weights is None or term.coefficient < 0:
                return None
            found |= weights
        return found

    def _flattened(self, node: Node) -> Product:
        """The factors of one term of `node`, through sums and definitions."""
        term = Product.of(node)
        for base in [base for base, power in term.powers.items() if power == 1]:
            defined = tensor_of(base) in self.system.definitions
            twice = sum(pattern(other) == pattern(base) for other in term.powers) > 1
            if base.op == "sum" or (defined and not twice):
                inner = self._flattened(self.system.body(base) if defined else base.args[0])
                term.times(base, Fraction(-1)).times(inner.node())
        return term

    def _is_pole(self, base: Node, power: Fraction, variable: Node) -> bool:
        """Whether base^power divides by a norm."""
        if power > 0 and not (base.op == "pow" and rational(base.args[1]) is None and base.args[1].find("neg")):
            return False
        weights = [self._norms.get(pattern(factor)) for factor in self._factors(base)]
        if power.denominator > 1 and self._norms and not self.is_nonzero(base):  # tidying may have changed its form
            weights.append(self._weights(base))
        return any(found is not None and variable not in found for found in weights)

    @cached_property
    def _switches(self) -> dict[tuple[Node, Node], set[Node]]:
        """For each weight of a logarithm, or under a root, and the value that switches that off: the tensors in it."""
        found: dict[tuple[Node, Node], set[Node]] = {}
        for part in (part for part in self._parts if part.op in ("mul", "div", "sqrt", "pow")):
            powers = Product.of(part.args[-1] if part.op in ("sqrt", "pow") else part).powers
            above = [base for base, power in powers.items() if power > 0]
            if part.op == "pow":  # log p^t is t log p
                weighted = [part.args[0]]
            elif part.op == "sqrt" and len(powers) > 1:
                weighted = [part]
            else:
                weighted = [logarithm for base in above for logarithm in base.find("log", "logb")]
            for zero in filter(None, map(_zero_of, above if weighted else ())):
                found.setdefault(zero, set()).update(tensor_of(name) for u in weighted for name in entries(u))
        return found

    def _switched(self, term: Product, variable: Node) -> Product:
        """The poles of `term` and the weights that cancel them, as one factor with cases."""
        switches = {
            (weight, value): logged
            for (weight, value), logged in self._switches.items()
            if variable not in self.system.sources(weight)
        }
        above = [base for base, power in term.powers.items() if power > 0]
        core, tests = Product(), []
        for (weight, value), logged in switches.items():
            poles = [base for base in term.divisors() if _holds(base, logged) and not base.find("exp", "sigmoid")]
            for base in (base for base in above if poles and _holds(base, {weight})):
                if base.op == "sum":
                    tests.append((base, ZERO))
                elif not base.find(*BINDERS):
                    tests += [(name, value) for name in entries(base) if tensor_of(name) == weight]
                core.powers |= {factor: term.powers[factor] for factor in (base, *poles)}
        rows = [(tidy(factored(tidy(core.node().replace({u: v})))), apply("==", u, v)) for u, v in dict.fromkeys(tests)]
        if rows := [row for row in rows if _count_poles(row[0]) < _count_poles(core.node())]:
            term.times(core.node(), Fraction(-1)).times(cases(*rows, (core.node(), TRUE)))
        return term


def _zero_at(base: Node, value: Node) -> Node:
    return cases((ZERO, apply("==", base, 0)), (value, TRUE))


def _powers_filled(node: Node) -> Node:
    """The slopes of u^t at u = 0. That by u, t u^(t-1), is 0 for t = 0. That by t, u^t log u, is 0 for t > 0."""
    term = Product.of(node)
    if node in term.powers:
        return node.map(_powers_filled)
    above = [base for base, power in term.powers.items() if power > 0]
    changes = {base: _powers_filled(base) for base in term.powers}
    for base in (base for base in above if base.op == "pow" and rational(base.args[1]) is None):
        u, t = base.args[0], tidy(base.args[1] + 1)
        can_vanish = any(power > 0 for power in Product.of(t).powers.values())
        if can_vanish and len(divisors(tidy(node / t))) <= len(divisors(tidy(node))):  # t is a factor
            changes[base] = cases((ZERO, both(apply("==", u, 0), apply("==", t, 0))), (base, TRUE))
        if entries(u) and log(u) in above:
            changes[log(u)] = _zero_at(base, log(u))
    if all(new == old for old, new in changes.items()):
        return node
    return replace(term, powers={changes[base]: power for base, power in term.powers.items()}).node()


def _is_root(node: Node) -> bool:
    """u^(1/3) or u^(1/p)"""
    if node.op != "pow":
        return False
    power = rational(node.args[1])
    return node.args[1].op == "div" if power is None else power.denominator > 1


def _unmasked(node: Node) -> Iterator[Node]:
    """The parts of `node` that must have a value at every entry."""
    if node.op != "cases" and not any(map(is_mask, Product.of(node).powers)):
        yield node
        for arg in node.args:
            yield from _unmasked(arg)


def _zero_of(weight: Node) -> tuple[Node, Node] | None:
    """t is 0 at t = 0, and 1 - t at t = 1."""
    match entries(weight):
        case [name] if free_indices(name) and not weight.find("log", "logb", *BINDERS):
            values = (value for value in (ZERO, ONE, -ONE) if tidy(weight.replace({name: value})) == ZERO)
            return next(((tensor_of(name), value) for value in values), None)
    return None


def _holds(node: Node, tensors: set[Node]) -> bool:
    return any(tensor_of(name) in tensors for name in entries(node))


def _count_poles(node: Node) -> int:
    return len(Product.of(node).divisors())
