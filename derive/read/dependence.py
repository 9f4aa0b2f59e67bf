"""Names whose spelling says that they depend on the variable, although no definition says how."""

from collections.abc import Sequence

from derive.core.errors import DeriveError
from derive.core.tree import Name, Node, family, free_names
from derive.read.conventions import COUNTERS, PARAMETERS
from derive.records import Formula


def check_dependence(formula: Formula, variables: Sequence[Name]) -> None:
    """Refuse to hold f_θ(x) or μ_θ fixed while θ moves, or x̄ while the x_i do."""
    scope = formula.scope
    parts = [part for node in (formula.subject, *scope.definitions.values()) for part in node.walk()]
    defined = set(map(family, scope.definitions))
    inputs = [part.value for part in parts if part.op == "name" and family(part) not in defined]
    functions = [part.value[0] for part in parts if part.op == "call"]
    for variable in variables:
        shown = [*functions, *inputs] if variable.stem in PARAMETERS or str(variable) in COUNTERS else functions
        for name in shown:
            if name != variable and any(str(script) == variable.stem for script in (*name.below, *name.above)):
                raise _undefined(formula, name, variable)
        if moving := [name for name in inputs if name.accent == "dot" and variable == Name("t")]:
            raise _undefined(formula, moving[0], variable)
        has_entries = any(name.stem == variable.stem and name.below and not name.accent for name in inputs)
        for name in inputs:
            if has_entries and not variable.accent and (name.stem, name.accent) == (variable.stem, "bar"):
                raise _undefined(formula, name, variable)
    _check_equations(formula, variables)


def _check_equations(formula: Formula, variables: Sequence[Name]) -> None:
    for condition in formula.scope.conditions:
        names = [name.value for name in free_names(condition)]
        if condition.op == "==" and not condition.find("sum") and set(names).intersection(variables):
            way = "write it as a definition, before the formula" if names[1:] else "for a value at a point, use at"
            raise DeriveError(f"the assumption {formula.spelled(condition)['text']} ties the variable down; {way}")


def _undefined(formula: Formula, name: Name, variable: Name) -> DeriveError:
    own, by = (formula.spelled(Node("name", value=part))["text"] for part in (name, variable))
    return DeriveError(f"{own} seems to depend on {by}, but is not defined; define it, or rename it to hold it fixed")
