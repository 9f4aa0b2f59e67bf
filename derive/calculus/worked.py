"""The numbers of a derivation at one point."""

from dataclasses import replace
from decimal import Decimal

from flint import arb

from derive.calculus.tidy import tidy
from derive.core.errors import MAX_DIGITS, DeriveError
from derive.core.scope import Scope
from derive.core.tree import ZERO, Node, free_names, number, rational
from derive.core.values import Point, precision
from derive.read.assumptions import read_assumptions
from derive.read.context import Context
from derive.read.cursor import literal
from derive.records import Derivation
from derive.write.blocks import Chain, Line, Phrase, listed

DIGITS = 4
LONGEST_EXACT, LONGEST_KEPT = 200, 40


def worked(derivation: Derivation, at: str) -> Derivation:
    """`derivation` with the value of each definition and of the result, for `at` such as "x=2, z=1"."""
    formula, spell = derivation.formula, derivation.formula.text_of
    inputs = formula.scope.inputs(formula.subject)
    context = Context(declared={name.value for name in inputs}, names={name.value: name for name in inputs})
    read_assumptions(at, context)
    for given in context.conditions:
        if given.op != "==" or given.args[0] not in inputs or given.args[1].find("name"):
            raise DeriveError(f"{spell(given)} does not give a number to one of {', '.join(map(spell, inputs))}")
    values = {given.args[0]: given.args[1] for given in context.conditions}
    if missing := [name for name in inputs if name not in values]:
        raise DeriveError(f"the worked numbers need a value for {', '.join(map(spell, missing))} too")
    answer = derivation.answer
    slopes = {name: body for name, body in answer.scope.definitions.items() if name not in formula.scope.definitions}
    point = Point({}, Scope({**values, **formula.scope.definitions, **slopes}))
    exact = _exact_values(point.scope)

    def chain(left: Node, shown: Node, meaning: Node) -> Chain:
        if not (value := point(meaning)).is_finite() or meaning.find("call"):
            raise DeriveError(f"{spell(left)} has no value at {at}, or one too large to work out")
        plain = _exactly(meaning, exact)
        last = Line(plain) if plain and rational(plain) is not None else Line(rounded(value), "~")
        filled = shown.replace(values)
        put_in = [Line(filled)] if filled not in (shown, last.node) and shown == meaning else []
        return Chain(left, (*put_in, last), formula.notation)

    with precision(4096):
        if broken := [condition for condition in formula.scope.conditions if point.holds(condition) is False]:
            raise DeriveError(f"{at} is outside the assumption {spell(broken[0])}")
        named = [(name, formula.scope.body(name)) for name in formula.scope.names(formula.subject)]
        chains = [chain(name, body, body) for name, body in named if body]
        if formula.subject not in point.scope.definitions:
            chains.append(chain(formula.subject, formula.subject, formula.subject))
        chains.append(chain(derivation.left, derivation.steps[-1].node, answer.subject))
    return replace(derivation, notes=(*derivation.notes, Phrase("At {}:", listed(context.conditions)), *chains))


def _exact_values(scope: Scope) -> dict[Node, Node]:
    """Of each name, for as long as they stay short."""
    known: dict[Node, Node] = {}
    for name in scope.names(Node("tuple", tuple(scope.definitions))):
        value = _exactly(body, known) if (body := scope.body(name)) else None
        if value and value.size <= LONGEST_KEPT and all(part.value < 10**40 for part in value.find("number")):
            known[name] = value
    return known


def _exactly(node: Node, known: dict[Node, Node]) -> Node | None:
    if node.size > LONGEST_EXACT or not all(name in known for name in free_names(node)):
        return None
    return tidy(Scope().inline(node).replace(known))


def rounded(value: arb) -> Node:
    if value.contains(0) and value.rad() < 2.0**-1000:
        return ZERO
    if value.rel_accuracy_bits() < 4 * DIGITS:
        raise DeriveError("the worked numbers lose all their digits to cancellation; choose smaller values")
    power = int((abs(value).log() / arb(10).log()).mid().floor().unique_fmpz())
    digits = Decimal((value / arb(10) ** power).mid().str(DIGITS, radius=False))
    if abs(power) < MAX_DIGITS:
        return literal(digits.scaleb(power))
    return literal(digits) * number(10) ** power
