"""Limits, by asymptotic series in a variable t that grows without bound.

A term is a coefficient times exp(Σ c tᵖ logᵠ t). That takes in powers, logarithms and exponentials of powers.
Coefficients live in a normal form, so a series holds throughout one region of the parameters.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cmp_to_key, reduce
from itertools import count, cycle, islice
from math import factorial

from derive.core.functions import op_of
from derive.core.tree import COMPARISONS, PI, Node, apply, branches, free_indices, free_names, number, rational
from derive.verify.normal import NormalForm
from derive.verify.ratio import Ratio, Undecided, Undefined

Growth = tuple[Fraction, Fraction]  # (p, q), for tᵖ logᵠ t. The larger pair grows faster.
Scale = dict[Growth, Ratio]  # the c of each
Term = tuple[Scale, Ratio]

LOG, LOG_LOG = (Fraction(0), Fraction(1)), (Fraction(0), Fraction(0))  # the second stands for log log t
LENGTHS = (2, 4, 8, 16, 32)  # of a series, in turn


class _Imprecise(Exception):
    """All the terms that were kept have cancelled."""


@dataclass(frozen=True)
class Series:
    """The largest term is first. What is left out is O(`error`), or nothing."""

    terms: list[Term]
    error: Scale | None = None


def limit(form: NormalForm, body: Node, x: Node, point: Node, sides: Iterable[int] = (1, -1)) -> Ratio:
    """The finite limit of `body`, from each of the `sides` on which it has values."""
    values = []
    for side in sides if not point.find("infinity") else [1]:
        try:
            values.append(_from_one_side(form, body, x, point, side))
        except Undefined:
            continue
    if not values or form.reduced(values[0] - values[-1]):
        raise Undecided
    return values[0]


def _from_one_side(form: NormalForm, body: Node, x: Node, point: Node, side: int) -> Ratio:
    for length in LENGTHS:
        expansion = _Expansion(form, x, length)
        if point.find("infinity"):
            expansion.known[x] = expansion.power_of_t(1, -1 if point.op == "neg" else 1)
        else:
            expansion.known[x] = expansion.add(expansion.constant(form(point)), expansion.power_of_t(-1, side))
        try:
            large, value, _ = expansion.parts(expansion(body))
        except _Imprecise:
            continue
        if not large:
            return value
        break
    raise Undecided


class _Expansion:
    """Call it on a node for the first `length` terms of its series."""

    def __init__(self, form: NormalForm, x: Node, length: int) -> None:
        self.form, self.x, self.length = form, x, length
        self.known: dict[Node, Series] = {}

    def __call__(self, node: Node) -> Series:
        if node not in self.known:
            varies = self.x in free_names(node)
            if not varies and (self.form.depends(node, self.x) or self.x in free_indices(node)):
                raise Undecided
            self.known[node] = self._expand(node) if varies else self.constant(self.form(node))
        return self.known[node]

    def _expand(self, node: Node) -> Series:
        match node.op, node.args:
            case "add", args:
                return self.add(*map(self, args))
            case "mul", args:
                return reduce(self.times, map(self, args))
            case "neg", (u,):
                return self(-1 * u)
            case "div", (u, v):
                return self.times(self(u), self(v**-1))
            case "pow", (u, v):
                return self._power(u, v)
            case "exp", (u,):
                return self._exp(self(u))
            case "log", (u,):
                return self._log(self(u))
            case "sin" | "cos", (u,):
                return self._circular(node.op, self(u))
            case "abs", (u,):
                return self(self._sign(u) * u)
            case "sign", (u,):
                return self(number(self._sign(u)))
            case "cases", _:
                for value, condition in branches(node):
                    if self._holds(condition):
                        return self(value)
                raise Undefined
            case "call", (u,):
                return self._call(node, self(u))
            case _, args if (op := op_of(node)) and op.definition:
                return self(op.definition(*args))
            case _, (u,) if (op := op_of(node)) and op.integrand:
                return self._integral(node, u)
        raise Undecided

    # Arithmetic

    def constant(self, value: Ratio) -> Series:
        return Series([({}, value)] if value else [])

    def power_of_t(self, power: int, coefficient: int = 1) -> Series:
        return Series([({LOG: self.form.one * power}, self.form.one * coefficient)])

    def compare(self, a: Scale, b: Scale) -> int:
        for growth in sorted({*a, *b}, reverse=True):
            if gap := self.form.reduced(a.get(growth, self.form.zero) - b.get(growth, self.form.zero)):
                return self._side(gap)
        return 0

    def _side(self, value: Ratio) -> int:
        self.form.jumps |= value.constant() is None  # the limit of e^(-λt) jumps at λ = 0
        return self.form.sign(value)

    def add(self, *parts: Series) -> Series:
        by_size = cmp_to_key(self.compare)
        error = max((part.error for part in parts if part.error is not None), key=by_size, default=None)
        like: dict[str, Term] = {}
        for scale, coefficient in (term for part in parts for term in part.terms):
            key = str(sorted((growth, str(c)) for growth, c in scale.items()))
            like[key] = scale, self.form.reduced(coefficient + like.get(key, ({}, 0))[1])
        kept = [term for term in like.values() if term[1] and (error is None or self.compare(term[0], error) > 0)]
        kept.sort(key=lambda term: by_size(term[0]), reverse=True)
        return Series(kept[: self.length], kept[self.length][0] if kept[self.length :] else error)

    def times(self, a: Series, b: Series) -> Series:
        products = [(_joined(s, t), c * d) for s, c in a.terms for t, d in b.terms]
        pairs = (a.error, _size(b)), (b.error, _size(a))
        errors = [Series([], _joined(s, t)) for s, t in pairs if s is not None and t is not None]
        return self.add(Series(products), *errors)

    def parts(self, series: Series) -> tuple[list[Term], Ratio, Series]:
        """The terms that grow, the constant, and what tends to 0."""
        sized = [(self.compare(term[0], {}), term) for term in series.terms]
        if series.error is not None and self.compare(series.error, {}) >= 0:
            raise _Imprecise
        large, level, small = ([term for side, term in sized if side == wanted] for wanted in (1, 0, -1))
        return large, level[0][1] if level else self.form.zero, Series(small, series.error)

    def _lead(self, series: Series) -> tuple[Scale, Ratio, Series]:
        """The first term, and the h of (first term)(1 + h)."""
        if not series.terms:
            raise Undefined if series.error is None else _Imprecise
        scale, coefficient = series.terms[0]
        self._side(coefficient)  # where it is 0, another term leads
        inverse = Series([({growth: -c for growth, c in scale.items()}, self.form.one / coefficient)])
        return scale, coefficient, self.times(Series(series.terms[1:], series.error), inverse)

    def _is_large(self, series: Series) -> bool:
        return bool(series.terms) and self.compare(series.terms[0][0], {}) > 0

    def _composed(self, coefficients: Iterable[Ratio], small: Series) -> Series:
        """Σ cₖ hᵏ, for a function that is smooth at h = 0."""
        parts, power = [], self.constant(self.form.one)
        for coefficient in islice(coefficients, self.length):
            parts.append(self.times(self.constant(coefficient), power))
            if _size(power := self.times(power, small)) is None:
                break
        return self.add(*parts, Series([], _size(power)))

    # Functions

    def _sign(self, node: Node) -> int:
        series = self(node)
        return 0 if _size(series) is None else self._side(self._lead(series)[1])

    def _holds(self, condition: Node) -> bool:
        if condition.op in COMPARISONS:
            return self._sign(condition.args[0] - condition.args[1]) in COMPARISONS[condition.op]
        return (any if condition.op == "or" else all)(map(self._holds, condition.args))

    def _power(self, base: Node, exponent: Node) -> Series:
        form, whole = self.form, rational(exponent)
        if whole is not None and whole.denominator == 1 and 0 < whole <= LENGTHS[-1]:
            return reduce(self.times, [self(base)] * int(whole))
        if _size(self(base)) is None and self._sign(exponent) > 0:
            return Series([])
        if self.x in free_names(exponent):
            side = self._sign(base)
            size = self._exp(self.times(self(exponent), self._log(self(side * base))))
            return size if side > 0 else Series([], _size(size))  # its sign alternates
        scale, coefficient, rest = self._lead(self(base))
        power = form(exponent)
        first = {growth: c * power for growth, c in scale.items() if power}, form(form.node(coefficient) ** exponent)
        return self.times(Series([first]), self._composed(self._binomials(power), rest))

    def _binomials(self, power: Ratio) -> Iterator[Ratio]:
        coefficient = self.form.one
        for k in count():
            yield coefficient
            coefficient *= (power - k) * Fraction(1, k + 1)

    def _exp(self, series: Series) -> Series:
        large, level, small = self.parts(series)
        scale = {_as_growth(own): coefficient for own, coefficient in large}
        coefficients = (self.form.one * Fraction(1, factorial(k)) for k in count())
        return self.times(Series([(scale, self.form.exp(level))]), self._composed(coefficients, small))

    def _log(self, series: Series) -> Series:
        scale, coefficient, rest = self._lead(series)
        if self._side(coefficient) < 0:
            raise Undefined
        if LOG_LOG in scale:
            raise Undecided
        one = self.form.one
        large = [({key: one * k for key, k in ((LOG, p), (LOG_LOG, q)) if k}, c) for (p, q), c in scale.items()]
        coefficients = (one * Fraction(-((-1) ** k), k) if k else self.form.log(coefficient) for k in count())
        return self.add(Series(large), self._composed(coefficients, rest))

    def _circular(self, op: str, series: Series) -> Series:
        if self._is_large(series):
            return Series([], {})
        _, level, small = self.parts(series)
        cosine, sine = self.form.circle(level)
        slopes = cycle((sine, cosine, -sine, -cosine) if op == "sin" else (cosine, -sine, -cosine, sine))
        return self._composed((slope * Fraction(1, factorial(k)) for k, slope in enumerate(slopes)), small)

    def _call(self, node: Node, series: Series) -> Series:
        large, level, small = self.parts(series)
        if large:
            raise Undecided
        (name, primes), at = node.value, (self.form.node(level),)
        return self._composed((self.form(Node("call", at, (name, primes + k)) / factorial(k)) for k in count()), small)

    def _integral(self, node: Node, u: Node) -> Series:
        """Of a function that is the integral of a known one, such as erf."""
        if self._is_large(self(u)):
            side = self._sign(u)
            if node.op == "atan":
                return self(side * PI / 2 - apply("atan", 1 / u))
            if node.op == "erf":
                return self.add(self(number(side)), Series([], _size(self(apply("exp", -(u**2)) / u))))
            raise Undecided
        _, level, small = self.parts(self(u))
        op, near = op_of(node), _Expansion(self.form, self.x, self.length)
        assert op and op.integrand
        value = self.form(op(self.form.node(level)))
        if self.length == LENGTHS[0]:  # it is continuous up to the ends of its domain, and no steeper than a root there
            size = _size(small)
            root = None if size is None else {growth: c * Fraction(1, 2) for growth, c in size.items()}
            return self.add(self.constant(value), Series([], root))
        near.known[self.x] = near.add(near.constant(level), near.power_of_t(-1))
        slope = near(op.integrand(self.x))
        by_power = {-_as_power(scale): coefficient for scale, coefficient in slope.terms}
        if not all(power >= 0 and power.denominator == 1 for power in by_power):
            raise Undecided
        known = self.length if slope.error is None else int(-_as_power(slope.error))
        rest = (by_power.get(Fraction(k), self.form.zero) * Fraction(1, k + 1) for k in range(known))
        return self._composed([value, *rest], small)


def _size(series: Series) -> Scale | None:
    return series.terms[0][0] if series.terms else series.error


def _joined(a: Scale, b: Scale) -> Scale:
    total = {**a, **{growth: c + a.get(growth, 0) for growth, c in b.items()}}
    return {growth: c for growth, c in total.items() if c}


def _as_growth(scale: Scale) -> Growth:
    p, q = (scale[key].constant() if key in scale else Fraction(0) for key in (LOG, LOG_LOG))
    if p is None or q is None or set(scale) - {LOG, LOG_LOG}:
        raise Undecided
    return p, q


def _as_power(scale: Scale) -> Fraction:
    power, logarithms = _as_growth(scale)
    if logarithms:
        raise Undecided
    return power
