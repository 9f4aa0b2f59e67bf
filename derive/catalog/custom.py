"""An activation or a loss of the user's own, as `backprop` and `numeric.MLP` both take it."""

import re
from typing import Any

from derive.api import parse
from derive.catalog.functions import ACTIVATIONS, LOSSES, SOFTMAX_LOSS
from derive.core.errors import DeriveError, did_you_mean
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
    fits = (names[0] in found and set(found) <= set(names)) if names else len(found) == 1
    if not fits:
        wanted = " and ".join(names) or "one variable"
        raise DeriveError(f"expected a formula in {wanted}, but {given!r} has {', '.join(found) or 'no variable'}")
    return formula, [*map(symbol, names)] or inputs
