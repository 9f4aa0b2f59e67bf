"""A Python function typeset as it was written, by latexify."""

import ast
import copy
from importlib.util import find_spec
from types import FunctionType

from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import Node
from derive.read.context import Context
from derive.read.python.syntax import definition_of
from derive.read.text import read_text
from derive.verify.prover import Prover


def listing(function: FunctionType, subject: Node, scope: Scope) -> str | None:
    """LaTeX for `function`, or None unless it reads back as the formula that we computed with.

    latexify drops keyword arguments and prints some different things alike, so its output is never taken on trust.
    """
    if not find_spec("latexify"):  # it does not install on Python 3.14
        return None
    from latexify import codegen, exceptions, transformers

    tree = copy.deepcopy(definition_of(function)[0])
    if not isinstance(tree, ast.FunctionDef):
        return None
    tree = transformers.AugAssignReplacer().visit(transformers.DocstringRemover().visit(tree))
    tree.body = _with_else(tree.body)
    try:
        latex = codegen.FunctionCodegen(use_math_symbols=True).visit(tree)
        context = Context(declared={name.value for name in scope.inputs(subject)})
        shown = read_text(latex, context)
    except (exceptions.LatexifyError, DeriveError):
        return None
    return latex if Prover().equal(scope.inline(subject), scope.inline(context.scope().inline(shown))) else None


def _with_else(statements: list[ast.stmt]) -> list[ast.stmt]:
    """latexify knows cases only as if/else, so what follows an early return moves into the else."""
    for k, statement in enumerate(statements):
        if isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Return):
            statement.orelse = _with_else(statement.orelse + statements[k + 1 :])
            return statements[: k + 1]
    return statements
