"""Any kind of source to a Formula."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from types import FunctionType
from typing import Any

from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_OPS
from derive.core.kinds import FUNCTION, Sort
from derive.core.scope import Scope
from derive.core.tree import BINDERS, Name, Node
from derive.read.assumptions import gives_kinds, read_assumptions
from derive.read.context import Context
from derive.read.listing import listing
from derive.read.python.function import read_function
from derive.read.python.syntax import plain_function
from derive.read.text import read_text
from derive.read.variables import variable_name, with_variances
from derive.read.vocabulary import BUILT_IN, Word
from derive.records import Formula


def read(
    source: Any,
    assume: str | None = None,
    variables: Iterable[Any] = (),
    functions: Mapping[str, Word] = BUILT_IN,
    strict: bool = True,
    is_differentiated: bool = False,
) -> Formula:
    """`variables` are names that the caller knows of, such as `wrt`; they settle what `rate` or `e` means."""
    functions = {**{name.replace("_", ""): function for name, function in functions.items()}, **functions}  # LeakyReLU
    if not isinstance(assume, str | None):
        raise DeriveError(f"assumptions are text, such as '0 < p < 1', not {type(assume).__name__}")
    source = plain_function(source)
    early = Context(functions, matrices=True)
    if assume and gives_kinds(assume):
        read_assumptions(assume, early)
    values = (name.value for name, kind in early.kinds.items() if kind.sort is not Sort.FUNCTION)
    given = Context(functions, {*map(variable_name, variables), *values}, kinds=early.kinds, strict=strict)
    given.is_differentiated = is_differentiated
    given.matrices = any(kind.is_array for kind in early.kinds.values())
    formula = (
        with_variances(source, given.declared) if isinstance(source, Formula) else _with_bound_letters(source, given)
    )
    if not assume:
        return formula
    parts = (formula.subject, *formula.scope.definitions.values())
    names = [name for node in parts for name in node.find("name")]
    context = Context(functions, {name.value for name in names}, {name.value: name for name in names})
    context.matrices = (
        given.matrices or any(formula.scope.shapes.values()) or any(part.find(*MATRIX_OPS) for part in parts)
    )
    context.kinds = dict(formula.scope.kinds)
    read_assumptions(assume, context)
    return replace(formula, scope=replace(formula.scope.assuming(*context.conditions), kinds=context.kinds))


def _with_bound_letters(source: Any, given: Context) -> Formula:
    """The de that closes an integral makes a variable of the e before it, so such a source is read again."""
    formula = _either_way(source, given)
    binders = (part for body in (formula.subject, *formula.scope.definitions.values()) for part in body.find(*BINDERS))
    letters = {binder.args[1].value for binder in binders} & {Name("e"), Name("pi")} - given.declared
    return _either_way(source, replace(given, declared=given.declared | letters)) if letters else formula


def _either_way(source: Any, given: Context) -> Formula:
    """A transpose or a norm changes what came before it too, so such a source is read again."""
    context = given.fork()
    try:
        formula = _read(source, context)
        if context.matrices or not context.met_matrices:
            return formula
    except DeriveError:
        if context.matrices or not context.met_matrices:
            raise
    return _read(source, replace(given.fork(), matrices=True))


def _read(source: Any, context: Context) -> Formula:
    symbols: dict[Node, Any] = {}
    assumed = set(context.kinds)
    if isinstance(source, Real) and not hasattr(source, "free_symbols"):
        source = str(source)
    if isinstance(source, str | Decimal):
        subject = read_text(str(source), context)
    elif isinstance(source, FunctionType):
        subject = read_function(source, context)
    elif hasattr(source, "free_symbols") and not inspect.isclass(source):
        from derive.read.symbolic import read_sympy  # SymPy is slow to import

        subject = read_sympy(source, context, symbols)
    else:
        raise DeriveError(
            f"a formula is text, LaTeX, a SymPy expression or a Python function, not {type(source).__name__}"
        )
    calls = (call for part in (*context.definitions.values(), subject) for call in part.find("call"))
    kinds = {Node("name", value=call.value[0]): FUNCTION for call in calls}
    kinds |= {name: kind for name, kind in context.kinds.items() if name not in assumed}
    scope = Scope(_in_order(context.definitions), tuple(dict.fromkeys(context.conditions)), kinds)
    typeset = listing(source, subject, scope) if isinstance(source, FunctionType) and not scope.shapes else None
    return Formula(subject, scope, context.log, symbols, typeset, context.is_code, context.nabla)


def _in_order(definitions: Mapping[Node, Node]) -> dict[Node, Node]:
    """Each definition after those that it uses, and otherwise as written."""
    scope, ordered = Scope(definitions), dict[Node, None]()
    for name in definitions:
        ordered.update(dict.fromkeys(scope.in_order(name, ordered)))
    return {name: definitions[name] for name in ordered if name in definitions}
