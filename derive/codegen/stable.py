"""From formulas to the best fast code that could be found for them, and what the check saw of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np

from derive.codegen.accuracy import TOLERANCES, AccuracyCheck, FlaggedCheck
from derive.codegen.alternatives import Budget, Scheme, bits
from derive.codegen.domain import assumed, either, faults
from derive.codegen.floats import Floats, has_code
from derive.codegen.forms import Form
from derive.codegen.goal import Goal, labels
from derive.codegen.limits import with_limits
from derive.codegen.local import direct
from derive.codegen.points import Space
from derive.codegen.program import Builder, Program, is_opaque
from derive.codegen.regimes import Regime
from derive.codegen.screen import draw
from derive.codegen.search import FORMS, FormSearch
from derive.codegen.walks import in_order
from derive.core.effort import allowance
from derive.core.errors import DeriveError
from derive.core.progress import progress
from derive.core.scope import Scope
from derive.core.tree import TRUE, Node, free_names

ROUNDS, FEWEST = 4, 20
EFFORT, LIMIT_EFFORT = 420_000, 20_000  # for one formula, and for one of its limits; see core.effort
RESERVE = 0.3  # of the effort, to choose among the forms at hand and to check the result


@dataclass(frozen=True)
class Stable:
    """One formula's code. `quick` is cheaper, and as accurate wherever the processor raises no flag."""

    goal: Goal
    code: Node
    quick: Node
    regimes: Sequence[Regime]
    check: AccuracyCheck | None = None  # None for a constant, and for code that could not be checked
    single: bool = True  # whether it meets the bound in float32 arithmetic
    missed: Mapping[Node, tuple[float, float]] | None = None  # a box around the points where it does not in float64
    foreseen: bool = True  # whether the expected error is large at all of those points


def stabilise(nodes: Sequence[Node], scope: Scope, inputs: Sequence[Node] | None = None) -> Program:
    """The best fast form of each of `nodes`, as one straight-line program that shares their work.

    `inputs` default to the free names in order of appearance. The program has no slow path, and no test of the
    assumptions. A `Target` of `derive.codegen.targets` prints it.

    >>> from derive import parse
    >>> from derive.codegen.targets import NUMPY
    >>> softplus = parse("log(1 + e^x)")
    >>> print(NUMPY.function(stabilise([softplus.subject], softplus.scope), "softplus"))
    def softplus(x):
        return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))
    """
    together = scope.inline(Node("add", tuple(nodes)))
    names = tuple(free_names(together) if inputs is None else inputs)
    goals = [Goal(node, scope) for node in together.args]
    return Program(names, tuple(found.code for found in find_all(goals, names, Builder())))


def find_all(goals: Sequence[Goal], inputs: tuple[Node, ...], builder: Builder) -> list[Stable]:
    """Work that an earlier goal needs is free to a later one."""
    found: list[Stable] = []
    for goal in progress(goals, "stable forms"):
        if unbound := [str(name.value) for name in goal.names if name not in inputs]:
            given = ", ".join(str(name.value) for name in inputs) or "none"
            raise DeriveError(f"the formula uses {', '.join(unbound)}, which the arguments ({given}) do not include")
        with np.errstate(all="ignore"):
            found.append(finished(find(goal, builder, found), builder))
    return found


def finished(found: Stable, builder: Builder) -> Stable:
    """With limits where there are any, and NaN where there is no value. Quick code raises a flag at a limit."""
    if not (check := found.check):
        return found
    goal = found.goal

    def stabilised(limit: Node) -> Node:
        return find(Goal(limit, goal.scope), builder, effort=LIMIT_EFFORT).code

    code = with_limits(found.code, goal, check, builder, stabilised)
    code, quick = (_undefined_as_nan(goal.formula, node, check, builder) for node in (code, found.quick))
    return replace(found, code=code, quick=quick)


def find(goal: Goal, builder: Builder, earlier: Sequence[Stable] = (), wide: bool = False, effort: float = 0) -> Stable:
    """The result of the last round that the effort allows. Without one, every element is in doubt."""
    naive = builder.lower(goal.formula)
    found = Stable(goal, naive, naive, [(TRUE, Form(goal.formula, "as given"))])
    if not goal.names:
        return found
    space = replace(space_of(goal, builder), wide=wide)
    everywhere = {name: (float(allowed.low), float(allowed.high)) for name, allowed in space.ranges.items()}
    # Nothing is known of an opaque function's error until it has been seen.
    found = replace(found, single=False, missed=everywhere, foreseen=not any(map(is_opaque, in_order([naive]))))
    if has_code(naive):
        with allowance(effort or EFFORT) as allowed, suppress(RecursionError):
            for better in _rounds(goal, space, builder, earlier, Budget(FORMS, allowed, RESERVE * allowed.left)):
                found = better
    return found


def space_of(goal: Goal, builder: Builder) -> Space:
    ranges = {name: goal.scope.range(name) for name in goal.names}
    return Space(ranges, [builder.lower(test) for test in assumed(goal.scope, goal.names)], labels(goal.formula))


def _rounds(goal: Goal, space: Space, builder: Builder, earlier: Sequence[Stable], budget: Budget) -> Iterator[Stable]:
    """Each round checks its code at fresh points, which then join those that the search has seen."""
    sample = draw(goal.truth, space, [builder.lower(goal.formula)], 0)
    if (~np.isnan(sample.value)).sum() < (FEWEST if space.smooth else 1):  # too narrow a domain to vouch for
        return
    shared = builder.needs(*(found.code for found in earlier))
    shared_quickly = builder.needs(*(found.quick for found in earlier))
    search = FormSearch(builder, AccuracyCheck(space, sample), shared, budget)
    for seed in range(1, ROUNDS + 1):
        scheme = search.solve(goal.formula)
        quick, unsolved = scheme.code, scheme.missed & bits(~sample.single)
        if not unsolved and budget.effort.left > 0.7 * EFFORT:  # a hard formula needs the rest for accuracy
            quick = _quickest(replace(search, shared=shared_quickly), goal.formula, scheme)
        sample += draw(goal.truth, space, list(dict.fromkeys([scheme.code, quick])), seed)
        check = search.check = AccuracyCheck(space, sample)
        quick_is_sound = quick is scheme.code or _is_sound(quick, scheme, check)
        yield _checked(goal, scheme, quick if quick_is_sound else scheme.code, check)
        failures = check.failures(scheme.code, TOLERANCES[max(1, scheme.level)])
        if unsolved or (quick_is_sound and not (failures & ~(sample.single & bool(scheme.missed))).any()):
            return


def _checked(goal: Goal, scheme: Scheme, quick: Node, check: AccuracyCheck) -> Stable:
    code, sample = scheme.code, check.sample
    if (table := sample.table[:, check.misses(code, goal.truth) & ~sample.single]).size:
        missed = {name: (row.min(), row.max()) for name, row in zip(goal.names, table)}
        foreseen = not Floats(goal.names, table).sure(code).any()
        return Stable(goal, code, code, scheme.regimes, check, False, missed, foreseen)
    single = not (scheme.missed or (check.failures(code, TOLERANCES[-1]) & sample.single).any())
    return Stable(goal, code, quick, scheme.regimes, check, single)


def _flagged_check(check: AccuracyCheck, safe: Scheme) -> FlaggedCheck:
    return FlaggedCheck(check.space, check.sample[~(check.sample.single & bool(safe.missed))])


def _quickest(search: FormSearch, formula: Node, safe: Scheme) -> Node:
    """Among the forms at hand, cheaper code that fails only where it raises a flag."""
    flagged = replace(search, check=_flagged_check(search.check, safe), budget=replace(search.budget, left=0))
    code = flagged.solve(formula).code
    is_cheaper = search.price(code) < 0.9 * search.price(safe.code)
    return code if is_cheaper and _is_sound(code, safe, search.check) else safe.code


def _is_sound(quick: Node, safe: Scheme, check: AccuracyCheck) -> bool:
    flagged = _flagged_check(check, safe)
    less_thorough = flagged.failures(quick, TOLERANCES[0]) & ~flagged.failures(safe.code, TOLERANCES[0])
    return not (less_thorough | flagged.failures(quick, TOLERANCES[max(1, safe.level)])).any()


def _undefined_as_nan(formula: Node, code: Node, check: AccuracyCheck, builder: Builder) -> Node:
    """log(x + 1) - log(x) has no value at -2, though log1p(1/x) has."""
    leaks = ~check.defined & ~np.isnan(check.values(code))
    tests = []
    for fault in map(direct, faults(formula)):
        if (leaks & (holds := check.holds(builder.lower(fault)))).any():
            tests.append(fault)
            leaks &= ~holds
    test = either(*tests)
    return builder.nan_where(builder.lower(test), code) if test else code


def passes_on_nan(code: Node, name: Node) -> bool:
    """Whether `code` is sure to be NaN when the input `name` is."""
    sure = {name}
    for node in filterfalse(is_opaque, in_order([code])):
        if node.op == "where":
            is_nan = sure.issuperset(node.args[1:])
        elif node.op == "pow":  # 1^NaN and NaN^0 are 1
            is_nan = node.args[0] in sure and node.args[1].op == "const" and node.args[1].value != 0
        else:
            is_nan = node.op != "hypot" and not sure.isdisjoint(node.args)
        if is_nan:
            sure.add(node)
    return code in sure
