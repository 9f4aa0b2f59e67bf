"""A distribution on its own, as the entropy functions take it."""

import re
from typing import Any

from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.read.signs import LAWS
from derive.read.source import read
from derive.records import Formula

_OPENING = re.compile(r"\s*(?:\\[a-z]+\s*\{\s*)?\\?([A-Za-z]+)\s*\}?\s*(?:\\left)?\(")


def named_law(given: Any) -> Formula | None:
    """From text such as "Exp(2)", or from a random variable of SymPy's. None for anything else."""
    if hasattr(given, "pspace"):
        formula = read(given)
        kind = formula.scope.kind(formula.subject)
        return Formula(kind.distribution, Scope({}, formula.scope.conditions)) if kind.distribution else None
    if not (isinstance(given, str) and (opening := _OPENING.match(given)) and opening[1] in LAWS):
        return None
    try:
        formula = read(f"H[{given}]")  # where Exp and B can be nothing else
    except DeriveError as error:
        raise DeriveError(error.message, given, max(error.position - 2, 0)) from None
    if formula.subject.op != "entropy":
        raise DeriveError("give one distribution", given)
    return Formula(formula.subject.args[0].args[0], formula.scope)
