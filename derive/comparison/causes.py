"""Why a function is wrong. A slip is named only if the formula with that slip gives the same results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain, islice

import numpy as np

from derive.comparison.balls import ROWS
from derive.comparison.cases import Case, Input, is_free
from derive.comparison.evidence import Change, Evidence, is_explained
from derive.comparison.mutants import Site, sites, slips, swaps
from derive.comparison.problem import EPSILON
from derive.comparison.shrinking import cut
from derive.comparison.trial import FLOOR, NOTICED, Miss, Trial
from derive.core.tree import ONE, ZERO, Node, apply, rational
from derive.tensor.axes import spelled

MOST_SITES = 80
AXIS = "the wrong axis, or a slip in broadcasting"

# What a function may take an input for, and for which inputs alone it may be meant
_READINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "softmax({})": lambda values: np.exp(values) / np.exp(values).sum(-1, keepdims=True),
    "sigmoid({})": lambda values: 1 / (1 + np.exp(-values)),
    "logit({})": lambda values: np.log(values / (1 - values)),
    **{"exp({})": np.exp, "log({})": np.log, "sqrt({})": np.sqrt, "{}²": np.square},
    **{"1/{}": np.reciprocal, "1 − {}": lambda values: 1 - values, "2{} − 1": lambda values: 2 * values - 1},
}
_NARROWINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "{} > 0": abs,
    "{} < 0": lambda values: -abs(values),
    "{} in {{0, 1}}": lambda values: np.round(100 * values) % 2,
    "{} in {{-1, 1}}": lambda values: np.round(100 * values) % 2 * 2 - 1,
    "{} sums to 1": lambda values: abs(values) / abs(np.atleast_1d(values)).sum(-1, keepdims=values.ndim > 0),
}


def likely(misses: Sequence[Miss], passed: Sequence[Trial], is_edge: bool) -> str:
    """`misses` are all of the value, or all of one gradient, and the first is the plainest."""
    first, evidence = misses[0], Evidence.of(misses, passed)
    for miss in misses:
        if miss.got is not None and not miss.is_shaped:
            return _of_shape(miss.got, miss.want)
    if raised := [miss for miss in misses if miss.got is None]:
        return _of_error(raised)
    if not evidence.misses:
        return f"NaN or infinity, where the formula has a {'gradient' if first.by else 'value'}"
    if first.by:
        doubt = "is wrong at some points, as at the kink of an abs or a clamp" if is_edge else "is wrong"
        return next(_of_gradient(evidence, first.by), f"the value agrees, but the gradient by {first.by.name} {doubt}")
    with np.errstate(all="ignore"):
        if is_edge:
            return next(_of_value(evidence), "it agrees on ordinary inputs only, as with an epsilon or a clamp")
        found = chain(_of_value(evidence), _of_neglect(evidence), _of_axes(evidence), _of_range(evidence))
        return next(found, "another function, which no single slip explains")


def of_rounding(miss: Miss, is_double: bool) -> str:
    assert miss.got is not None
    what = f"the gradient by {miss.by.name}" if miss.by else "the result"
    if miss.is_finite:
        harm = "loses digits, by cancellation or by saturation"
    else:
        harm = "cannot be computed" if miss.error else "is NaN" if np.isnan(miss.got).any() else "is infinite"
    return f"{what} {harm}" + ("; float64 fails too" if is_double and miss.dtype is np.float32 else "")


def _agrees(miss: Miss, case: Case) -> bool:
    trial = replace(miss.trial, case=case)
    return trial.counts and not any(found.by in (None, miss.by) for found in trial.misses(miss.dtype, NOTICED / 100))


# The value


def _of_value(evidence: Evidence) -> Iterator[str]:
    """The simplest explanations first."""
    whole, *parts = places = list(islice(sites(evidence.problem), MOST_SITES))

    def fitted(change: Change, neutral: float, chosen: Sequence[Site]) -> Iterator[tuple[Site, Node]]:
        return ((site, c) for site in chosen if (c := evidence.constant(site, change, neutral)))

    yield from (_of_factor(*found) for found in fitted(_scaled, 1, [whole]))
    yield from (cause for cause, mutant in swaps(evidence.problem) if evidence.supports(mutant))
    for factor in -ONE, ZERO:
        terms = (site for site in reversed(parts) if factor != ZERO or site.around.op in ("add", "neg"))
        changed = (site for site in terms if evidence.supports(site.having(factor * site.part)))
        yield from (_of_factor(site, factor) for site in changed)
    for site in places:
        for slip, other in slips(site):
            if evidence.supports(site.having(other)):
                yield f"{slip}\nThe code has {site.text(other)} where the formula has {site.text()}."
    yield from _of_readings(evidence)
    parts.sort(key=lambda site: not isinstance(site.part.value, Decimal))  # a mistyped constant is the likeliest
    yield from (_of_factor(*found) for found in fitted(_scaled, 1, parts))
    for site, term in fitted(Node.__add__, 0, places):
        slip = "an epsilon" if abs(float(rational(term) or 1)) <= EPSILON else "a constant"
        yield f"{slip}: the code adds {site.text(term)} to {site.title}"


def _scaled(part: Node, factor: Node) -> Node:
    return factor * part


def _of_factor(site: Site, factor: Node) -> str:
    value, own, sizes = rational(factor), rational(site.part), site.problem.system.sizes
    if value == -1:
        return f"a sign: the code has the opposite of {site.title}"
    if value == 0:
        return f"a term is missing: the code has 0 for {site.title}"
    if value and own:
        return f"a constant: the code has {float(value * own):.6g} for the {site.title} in {site.text(site.around)}"
    is_inverse = factor.op == "div" and factor.args[0] == ONE
    count = factor.args[1] if is_inverse else factor
    if count in sizes or (count.op == "mul" and set(count.args) <= set(sizes)):
        slip = "a mean for a sum" if is_inverse else "a sum for a mean"
    elif count.find("add"):
        slip = "n − 1 for n, or the reverse, as in a variance"
    else:
        slip = "the base of a logarithm" if count.op == "log" else "a factor"
    return f"{slip}: the code {'divides' if is_inverse else 'multiplies'} {site.title} by {site.text(count)}"


def _of_readings(evidence: Evidence) -> Iterator[str]:
    """The function may do something to an input first, as when it takes probabilities for logits."""

    def predicted(miss: Miss, changed: dict[str, np.ndarray]) -> np.ndarray:
        return evidence.problem.truth(miss.case.having(changed), limits=False).value

    inputs = [each for each in evidence.problem.inputs if not each.classes]
    for each in inputs:
        for text, reading in _READINGS.items():
            if text.startswith("softmax") and not each.shape:
                continue
            results = ((miss, {each.name: reading(miss.case.values[each.name])}) for miss in evidence.misses)
            if all(is_explained(miss, predicted(miss, changed)) for miss, changed in results):
                yield f"the code computes the formula of {text.format(each.name)}, not of {each.name}"
    matrices = [each.name for each in inputs if len(each.own_shape) == 2]
    for miss in evidence.misses:
        squares = [name for name in matrices if len(set(miss.case.values[name].shape[-2:])) == 1]
        for names in [squares, *([name] for name in squares)] if squares else ():
            value = predicted(miss, {name: miss.case.values[name].mT for name in names})
            if is_explained(miss, value) or is_explained(miss, value.T):
                yield f"the wrong axis: the code takes the rows of {' and '.join(names)} for columns"


def _of_neglect(evidence: Evidence) -> Iterator[str]:
    def is_same(miss: Miss, name: str) -> bool:
        other = replace(miss.trial, case=miss.case.having({name: miss.case.values[name] * 0.7}), has_gradients=False)
        return np.array_equal(other.run(miss.dtype).value, miss.got)  # type: ignore[arg-type]

    for each in evidence.problem.inputs:
        if each.is_continuous and all(is_same(miss, each.name) for miss in evidence.misses):
            yield f"the result does not depend on {each.name}"


def _of_axes(evidence: Evidence) -> Iterator[str]:
    """Entries are mixed that the formula keeps apart, if all is well where an axis has just one."""
    problem = evidence.problem
    for size in (size for size, length in evidence.misses[0].case.sizes.items() if length > 1 and is_free(size)):
        pairs = [(miss, case) for miss in evidence.misses for case in cut(problem, miss.case, size, 0, 1)]
        is_trivial = len({round(float(problem.truth(case).value.sum()), 9) for _, case in pairs}) < 2
        if not is_trivial and all(_agrees(*pair) for pair in pairs):
            where = "the batch has one row" if size == ROWS else f"{spelled(size)} is 1"
            yield f"{AXIS}: the code is right where {where}"


def _of_range(evidence: Evidence) -> Iterator[str]:
    for each in (each for each in evidence.problem.inputs if each.is_continuous and not each.setting):
        for condition, narrowed in _NARROWINGS.items():
            values = ((miss, np.asarray(narrowed(miss.case.values[each.name]))) for miss in evidence.misses)
            if all(_agrees(miss, miss.case.having({each.name: own})) for miss, own in values):
                yield f"the code is right only where {condition.format(each.name)}; if that is meant, assume it"


def _of_shape(got: np.ndarray, want: np.ndarray) -> str:
    shapes = f"the result has the shape {got.shape}, and the formula {want.shape}"
    larger, smaller = (got, want) if got.size > want.size else (want, got)
    for name, reduction in ("mean", np.mean), ("sum", np.sum):
        if any(_is_same(reduction(larger, axis), smaller) for axis in (None, *range(larger.ndim))):
            return f"a {name} {'is missing' if larger is got else 'too many'}: {shapes}"
    return f"{'a transpose' if _is_same(got.T, want) else AXIS}: {shapes}"


def _is_same(a: np.ndarray, b: np.ndarray) -> bool:
    return np.shape(a) == b.shape and np.allclose(a, b, NOTICED, NOTICED * FLOOR)


def _of_error(raised: Sequence[Miss]) -> str:
    if raised[0].by:
        return "the backward pass raises an error"
    if all(len({n for size, n in miss.case.sizes.items() if size != ROWS}) > 1 for miss in raised):
        return f"{AXIS}, such as a missing keepdim: it runs only where the axes are equally long"
    return "the function raises an error at some shapes or inputs"


# The gradient


def _of_gradient(evidence: Evidence, by: Input) -> Iterator[str]:
    if not evidence.passed and not any(np.any(miss.got) for miss in evidence.misses):  # type: ignore[arg-type]
        yield f"no gradient reaches {by.name}, as after a detach, a stop_gradient or a copy"
    plain = [replace(miss.trial, case=replace(miss.case, is_weighted=False)) for miss in evidence.misses]
    if all(is_explained(miss, trial.part(trial.truth, by)) for miss, trial in zip(evidence.misses, plain)):
        yield "the backward pass does not multiply by the gradient that arrives"
    places = [site for site in islice(sites(evidence.problem), MOST_SITES) if site.part.find("name")]
    for site in places:
        if site.part.op == "sg" and evidence.supports(site.having(site.part.args[0])):
            yield f"a detach is missing: the gradient flows through {site.text(site.part.args[0])}"
    for site in places[1:]:
        if evidence.supports(site.having(apply("sg", site.part))):
            yield f"no gradient flows through {site.title}, as after a detach, or in a backward pass that lacks a term"
    for site in places:
        if factor := evidence.constant(site, _with_slope, 1):
            what = f"by {by.name}" if site.is_whole else f"through {site.title}"
            how = "has the wrong sign" if rational(factor) == -1 else f"is {site.text(factor)} times the true one"
            yield f"the gradient {what} {how}, as from a hand-written backward pass"


def _with_slope(part: Node, factor: Node) -> Node:
    return apply("sg", part) + factor * (part - apply("sg", part))
