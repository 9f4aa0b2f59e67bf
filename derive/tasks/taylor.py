"""The Taylor polynomial of a formula in one variable: each derivative, its value at the point, and their sum."""

from dataclasses import replace
from math import factorial

from derive.calculus import switches
from derive.calculus.cost import cost
from derive.calculus.polynomial import expanded, factored
from derive.calculus.scalar import differentiate
from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Work
from derive.core.alphabet import unused_stem
from derive.core.errors import DeriveError
from derive.core.functions import SWITCHES
from derive.core.tree import ONE, ZERO, Name, Node, add, apply, free_names, number, reindex
from derive.records import Derivation, Formula
from derive.tasks.conditions import require, with_conditions
from derive.tasks.constants import simplified
from derive.verify.certificates import ValueChecker
from derive.verify.continuity import Unknown, requirements
from derive.verify.prover import Prover, Verdict
from derive.verify.sampling import breakpoints
from derive.write.blocks import Phrase

MOST_PRIMES = 3


def expand(formula: Formula, x: Node, order: int, point: Node) -> Derivation:
    if point.has(x):
        raise DeriveError(f"the point to expand around cannot hold {formula.text_of(x)} itself")
    if formula.subject.op == "call" and formula.subject.args == (x,) and not formula.subject.value[1]:
        return _of_any_function(formula, x, order, point)
    return with_conditions(_as_function(formula, x, point), lambda named: _expand(named, x, order, point))


def remainder(step: Node, order: int, x: Node, point: Node) -> Phrase:
    return Phrase(
        "The remainder is {} as {}.",
        Node("call", (trim(step ** (order + 1)),), (Name("O"), 0)),
        apply("tends", x, point),
    )


def _of_any_function(formula: Formula, x: Node, order: int, point: Node) -> Derivation:
    """Taylor's theorem itself."""
    name = formula.subject.value[0]
    values = {
        _at_point(Node("name", value=name), k, point): Node("call", (point,), (name, k)) for k in range(order + 1)
    }
    work = Work(formula, formula.subject, prover=_RemainderChecker(formula, x, point, order, values))
    work.then(_general(list(values), _step(x, point)), Phrase("Taylor's theorem"), relation="~")
    return work.finish(notes=(remainder(_step(x, point), order, x, point),))


def _general(values: list[Node], step: Node) -> Node:
    return add(*(trim(ONE / factorial(k) * value * step**k) for k, value in enumerate(values)))


def _as_function(formula: Formula, x: Node, point: Node) -> Formula:
    """With a subject such as f(x), so that f′(0) can be written."""
    scope, subject = formula.scope, formula.subject
    if subject in scope.definitions and subject != x:
        name = replace(subject.value, parameters=(x,))
    else:
        whole = scope.inline(subject) + point
        stems = {part.value.stem for part in scope.names(subject + point)}
        stems.update(call.value[0].stem for call in whole.find("call"))
        name = Name(unused_stem(stems, *"fghF"), parameters=(x,))
    function = Node("name", value=name)
    definitions = {other: body for other, body in scope.definitions.items() if other != subject}
    return replace(formula, subject=function, scope=replace(scope, definitions={**definitions, function: formula.body}))


def _expand(formula: Formula, x: Node, order: int, point: Node) -> Derivation:
    function, whole = formula.subject, formula.scope.inline(formula.subject)
    if formula.scope.body(x):
        raise DeriveError(f"{formula.text_of(x)} is defined by a formula; expand in one of the names that it uses")
    _check_smooth(formula, whole, x, point)
    slopes = _derivatives(formula, x, order)
    forms = [whole, *(slope.answer.scope.inline(slope.answer.subject) for slope in slopes)]
    values = [_value(formula, _at_point(function, k, point), form, x, point) for k, form in enumerate(forms)]
    lemmas = [values[0], *(lemma for pair in zip(slopes, values[1:]) for lemma in pair)]

    step, known = _step(x, point), {value.left: value.steps[-1].node for value in values}
    work = Work(formula, function, prover=_RemainderChecker(formula, x, point, order, known))
    powers = [trim(step**k) for k in range(order + 1)]
    work.then(_general(list(known), step), Phrase("Taylor's theorem"), relation="~")
    work.steps[0] = replace(work.steps[0], meaning=work.line.replace(known))
    work.then(_polynomial(list(known.values()), powers), Phrase("from above"))
    return work.finish(lemmas=tuple(lemmas), notes=(remainder(step, order, x, point),))


def _step(x: Node, point: Node) -> Node:
    return x if point == ZERO else x + point.args[0] if point.op == "neg" else Node("add", (x, -point))


def _polynomial(values: list[Node], powers: list[Node]) -> Node:
    """Lowest power first, and no bracket opened."""
    hole, written = Node("name", value=Name("#")), []
    for k, (value, power) in enumerate(zip(values, powers)):
        coefficient = tidy(value / factorial(k))
        term = tidy(coefficient * hole) if k and cost(coefficient) < 8 else coefficient * hole if k else coefficient
        written.append(trim(term.replace({hole: power})))
    return trim(add(*written))


def _check_smooth(formula: Formula, whole: Node, x: Node, point: Node) -> None:
    scope, place = formula.scope, f"{formula.text_of(x)} = {formula.text_of(point)}"
    for gap in breakpoints(whole):
        if gap.has(x) and not require(apply("!=", gap.replace({x: point}), 0), scope):
            raise DeriveError(f"the formula has a kink or a jump at {place}, so it has no Taylor polynomial there")
    for assumed in scope.conditions:
        if assumed.has(x) and not require(assumed.replace({x: point}), scope) and not _is_end(assumed, x, point):
            raise DeriveError(f"{place} is outside the assumption {formula.text_of(assumed)}")
    try:
        conditions = requirements(_near(whole, formula, x, point), x, smooth=True)
    except Unknown as unknown:
        raise DeriveError(f"it is not known where {unknown} is smooth, so it cannot be expanded") from None
    for condition in reversed(conditions):
        if not require(condition.replace({x: point}), scope):
            raise DeriveError(
                f"the formula is not smooth at {place}, where {formula.text_of(condition)} fails; "
                "expand around another point"
            )


def _is_end(assumed: Node, x: Node, point: Node) -> bool:
    """Whether `point` is at the edge of what is assumed, as 0 is for x > 0."""
    return any(set(test.args) == {x, point} for test in assumed.find("<", ">", "!="))


def _near(node: Node, formula: Formula, x: Node, point: Node) -> Node:
    """With each switch set as it is at the point."""
    if not node.find(*SWITCHES):
        return node
    decide = switches.under(formula.scope)
    return switches.resolved(node, lambda test: decide(test.replace({x: point})))


def _derivatives(formula: Formula, x: Node, order: int) -> list[Derivation]:
    """Each order in turn, with its last line alone."""
    if not order:
        return []
    last = differentiate(formula, [x] * order)
    found = [*last.lemmas[: order - 1], last]
    return [_in_one_line(replace(slope, lemmas=(), notes=())) for slope in found]


def _in_one_line(slope: Derivation) -> Derivation:
    steps = (replace(step, minor=True) for step in slope.steps)
    (step,) = replace(slope, steps=tuple(steps)).brief().steps
    reason = step.reason if any(rule.brief for rule in step.rules) else Phrase("differentiate")
    return replace(slope, steps=(replace(step, reason=reason),))


def _at_point(function: Node, order: int, point: Node) -> Node:
    name = replace(function.value, parameters=())
    if order > MOST_PRIMES and not name.above:
        return Node("call", (point,), (replace(name, above=(number(order),), spelling=""), 0))
    return Node("call", (point,), (name, order))


def _value(formula: Formula, left: Node, form: Node, x: Node, point: Node) -> Derivation:
    there = reindex(_near(form, formula, x, point), {x: point})
    value = simplified(there, Prover(formula.scope))
    value = min(value, factored(value), expanded(value), key=cost)
    work = Work(formula, left, prover=ValueChecker(formula.scope, lemmas={left: there}))
    work.then(value, Phrase("at {}", apply("==", x, point)))
    return work.finish()


class _RemainderChecker(ValueChecker):
    """f ≈ p where (f - p)/(x - a)ⁿ tends to 0. That owes nothing to the derivatives that were shown."""

    def __init__(self, formula: Formula, x: Node, point: Node, order: int, values: dict[Node, Node]) -> None:
        others = tuple(condition for condition in formula.scope.conditions if x not in free_names(condition))
        super().__init__(replace(formula.scope, conditions=others), lemmas=values)
        self.x, self.point, self.order = x, point, order

    def check(self, before: Node, after: Node, relation: str = "==") -> Verdict | None:
        if relation != "~":
            return super().check(before, after, relation)
        gap = (self.scope.inline(before) - after.replace(self.lemmas)) / (self.x - self.point) ** self.order
        return super().check(Node("limit", (ONE + gap, self.x, self.point)), ONE)
