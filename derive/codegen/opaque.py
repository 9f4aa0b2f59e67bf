"""A function of SymPy's that we know nothing of, run by the code that SymPy's printer gives it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from derive.codegen.program import Program, is_constant
from derive.codegen.targets import NUMPY
from derive.core.errors import DeriveError
from derive.core.tree import Node, symbol


def implementation(node: Node) -> Callable[..., np.ndarray]:
    """The function of arrays that a machine node applies. It gives NaN if NumPy and SciPy have no code for it."""
    return _compiled(_general(node)) or (lambda *args: np.full_like(args[0], np.nan))


def has_code(node: Node) -> bool:
    return _compiled(_general(node)) is not None


def _general(node: Node) -> Node:
    """With a name for each argument but the constants: SymPy may print an order of 0 in a way of its own."""
    return node.with_args(arg if is_constant(arg) else symbol("u", k) for k, arg in enumerate(node.args))


@lru_cache(maxsize=256)
def _compiled(node: Node) -> Callable[..., np.ndarray] | None:
    inputs = tuple(symbol("u", k) for k in range(len(node.args)))
    program, names = Program(inputs, (node,)), dict[str, Any]()
    try:
        exec("\n".join([*NUMPY.preamble(program), NUMPY.function(program, "function")]), names)
        with np.errstate(all="ignore"):
            if np.iscomplexobj(names["function"](*np.full((len(inputs), 2), 0.5))):
                return None
    except (DeriveError, NameError, TypeError, ValueError):  # SymPy's code for some functions takes no arrays
        return None
    return lambda *args: names["function"](*args).astype(args[0].dtype, copy=False)
