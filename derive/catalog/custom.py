"""An activation or a loss of the user's own, as `backprop` and `numeric.MLP` both take it."""

import re
from contextlib import suppress
from typing import Any

from derive.api import parse
from derive.catalog.functions import ACTIVATIONS, LOSSES, SOFTMAX_LOSS, catalog_name
from derive.core.errors import DeriveError, did_you_mean
from derive.core.functions import Op, op_of
from derive.core.tree import Node, symbol
from derive.records import Formula
from derive.tensor.indexing import has_tensors


def read_function(given: Any, names: tuple[str, ...] = ()) -> tuple[Formula, list[Node]]:
    """A user's activation in any one variable, or with `names` a loss in those; and its arguments."""
    if isinstance(given, str) and re.fullmatch(r"[A-Za-z]\w+(-[A-Za-z]\w+)*", word := given.strip()):
        hint = did_you_mean(word.lower(), [*LOSSES, SOFTMAX_LOSS] if names else ACTIVATIONS)
        raise DeriveError(f"the catalog has no {'loss' if names else 'activation'} called {word}{hint}")
    formula = parse(given, variables=names)
    if has_tensors(formula, []):
        kind = "a loss is summed over the outputs" if names else "an activation acts on each node alone"
        raise DeriveError(f"{kind}, so its formula is in plain numbers; {given!r} has a vector or a sum")
    inputs = formula.scope.inputs(formula.subject)
    found = [str(name.value) for name in inputs]
    if not (names[0] in found and set(found) <= set(names) if names else len(found) == 1):
        wanted = " and ".join(names) or "one variable"
        raise DeriveError(f"expected a formula in {wanted}, but {given!r} has {', '.join(found) or 'no variable'}")
    return formula, [*map(symbol, names)] or inputs


def function_text(given: Any) -> str:
    """An activation or a loss as text that reads back to the same meaning, which is how a model holds it."""
    if isinstance(given, str):
        return catalog_name(given) or given
    formula = parse(given)
    with suppress(DeriveError):
        if _special(parse(text := formula.latex())) == _special(formula):  # in LaTeX, LambertW is a mere W
            return text
    with suppress(DeriveError):
        if _special(parse(text := formula.spelled(formula.scope.inline(formula.subject))["text"])) == _special(formula):
            return text
    names = ", ".join(sorted(op.name for op in _special(formula)))
    raise DeriveError(
        f"a model holds its formulas as text, and {names or 'this one'} has none; write it in other functions"
    )


def _special(formula: Formula) -> set[Op]:
    parts = (part for body in (formula.subject, *formula.scope.definitions.values()) for part in body.walk())
    return {op for part in parts if (op := op_of(part)) and not (op.cost or op.definition)}
