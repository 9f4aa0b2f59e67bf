"""Names whose spelling says that they depend on the variable, although no definition says how."""

from collections.abc import Sequence

from derive.core.errors import DeriveError
from derive.core.tree import Name, Node, family, free_names
from derive.read.conventions import COUNTERS, PARAMETERS, ROLES
from derive.records import Formula


def check_dependence(formula: Formula, variables: Sequence[Name]) -> None:
    """Refuse to hold f_θ(x) or μ_θ fixed while θ moves, or x̄ while the x_i do."""
    scope = formula.scope
    parts = [part for node in (formula.subject, *scope.definitions.values()) for part in node.walk()]
    defined = set(map(family, scope.definitions))
    inputs = [part.value for part in parts if part.op == "name" and family(part) not in defined]
    functions = [part.value[0] for part in parts if part.op == "call"]
    for variable in variables:
        has_entries = any(name.stem == variable.stem and name.below and not name.accent for name in inputs)
        moving = [name for name in functions if variable.stem in map(str, (*name.below, *name.above))]
        moving += [name for name in inputs if name != variable and _moves(name, variable, has_entries)]
        if moving:
            own, by = (formula.text_of(Node("name", value=name)) for name in (moving[0], variable))
            raise DeriveError(f"{own} seems to depend on {by}, but is not defined; define it, or rename it")
    _check_equations(formula, variables)


def _moves(name: Name, variable: Name, has_entries: bool) -> bool:
    """The x of W_x only says what W goes with, but the θ of μ_θ and the t of h_t say more."""
    letter = variable.stem if variable.stem in PARAMETERS else str(variable)
    if letter in map(str, name.below):
        return letter in PARAMETERS | COUNTERS
    if letter in map(str, name.above):
        return letter not in ROLES
    is_mean = (name.stem, name.accent) == (variable.stem, "bar") and has_entries and not variable.accent
    return is_mean or (name.accent == "dot" and letter == "t")


def _check_equations(formula: Formula, variables: Sequence[Name]) -> None:
    for condition in formula.scope.conditions:
        names = [name.value for name in free_names(condition)]
        if condition.op == "==" and not condition.find("sum") and set(names).intersection(variables):
            way = "write it as a definition, before the formula" if names[1:] else "for a value at a point, use at"
            raise DeriveError(f"the assumption {formula.text_of(condition)} ties the variable down; {way}")
