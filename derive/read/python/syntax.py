"""The syntax tree of a function, and what it shows of the library that its arrays are from."""

import ast
import inspect
from collections.abc import Iterable, Mapping
from types import FunctionType
from typing import Any

from derive.core.errors import DeriveError

_TORCH_WORDS = frozenset(
    "dim keepdim unbiased detach unsqueeze pow square sqrt rsqrt exp log abs clamp sigmoid softmax float".split()
)
_NUMPY_KEYWORDS = ("axis", "keepdims", "ddof")


def definition_of(function: FunctionType) -> tuple[ast.FunctionDef | ast.Lambda, str]:
    """The function's syntax tree, and the text of the file that holds it."""
    code = function.__code__
    try:
        source = "".join(inspect.findsource(function)[0])
        parts = list(ast.walk(ast.parse(source)))
    except (OSError, SyntaxError):
        raise DeriveError(f"the source of {function.__name__} is not available; give the formula as text") from None
    spans = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    found = [
        part
        for part in parts
        if isinstance(part, ast.FunctionDef | ast.Lambda)
        and getattr(part, "name", "<lambda>") == code.co_name
        and min(item.lineno for item in [part, *getattr(part, "decorator_list", [])]) == code.co_firstlineno
        and (isinstance(part, ast.FunctionDef) or all(_covers(part, *span) for span in spans))
    ]
    if not found or (len(found) > 1 and not spans):
        raise DeriveError(f"the source of {function.__name__} was not found; give the formula as text")
    return found[-1], source


def _covers(part: ast.expr, line: int, column: int) -> bool:
    return (part.lineno, part.col_offset) <= (line, column) <= (part.end_lineno or line, part.end_col_offset or column)


def plain_function(function: Any) -> Any:
    """What `jax.jit` was given."""
    return function.__wrapped__ if type(function).__name__ == "PjitFunction" else function


def home_of(item: Any) -> str:
    """The module that a function is from, or the name of a module."""
    return item.__name__ if inspect.ismodule(item) else getattr(item, "__module__", None) or type(item).__module__


def dialect_of(tree: ast.AST, outside: Mapping[str, Any]) -> str | None:
    """Whether methods are those of "torch" or of "numpy", which JAX follows. They differ on x.var() and x.max(1)."""

    def libraries(names: Iterable[str]) -> set[str]:
        return {str(home_of(outside[name])).partition(".")[0] for name in names if name in outside}

    parts = list(ast.walk(tree))
    calls = [part.func for part in parts if isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute)]
    owners = {call: call.value.id for call in calls if isinstance(call.value, ast.Name) and call.value.id in outside}
    keywords = {part.arg for part in parts if isinstance(part, ast.keyword)}
    words = keywords | {call.attr for call in calls if call not in owners}
    if words & _TORCH_WORDS or "torch" in libraries(part.id for part in parts if isinstance(part, ast.Name)):
        return "torch"
    used = libraries(owner for call, owner in owners.items() if call.attr != "sqrt")  # np.sqrt(d) is common anywhere
    imported = libraries(outside)
    if used & {"numpy", "jax"} or ("torch" not in imported and imported & {"numpy", "jax"}):
        return "numpy"
    if keywords.intersection(_NUMPY_KEYWORDS) and imported & {"numpy", "jax"}:
        return "numpy"
    return "torch" if "torch" in imported and not imported & {"numpy", "jax"} else None
