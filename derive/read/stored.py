"""A scalar formula as text that means the same in every release, for a model's file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal

from derive.core.errors import DeriveError
from derive.core.functions import op_of
from derive.core.tree import COMPARISONS, Node, branches, free_names, written_out
from derive.read.conventions import is_bold
from derive.read.source import read
from derive.read.vocabulary import Word
from derive.records import Formula
from derive.verify.prover import Prover

Vocabulary = Mapping[str, Word]

_SIGNS = {"add": "+", "mul": "*", "div": "/", "pow": "^", "and": "and", "or": "or", **{op: op for op in COMPARISONS}}
_WORDS = {"pi": "pi", "true": "True", "logb": "log", "gamma": "Γ", "beta": "betafn", "diff": "diff"}


def as_text(formula: Formula, functions: Vocabulary) -> str:
    """Its LaTeX where that reads back, and otherwise a spelling that leaves nothing to convention."""
    if _reads_as(latex := formula.latex(), formula, functions):
        return latex
    if _reads_as(text := explicit(formula), formula, functions):
        return text
    raise DeriveError("this formula cannot be saved as text; write it with the functions that a typed formula may use")


def upgraded(text: str, variables: Sequence[str], functions: Vocabulary) -> str:
    """Version 1 of the file took letters side by side for scalar factors, whatever else they might be."""
    meant = read(text, None, variables, functions, strict=False)
    return text if _reads_as(text, meant, functions, variables) else explicit(meant)


def _reads_as(text: str, formula: Formula, functions: Vocabulary, variables: Sequence[str] = ()) -> bool:
    with suppress(DeriveError):
        found = read(text, None, variables, functions)
        if any(is_bold(name.value) for name in found.scope.names(found.subject)):
            return False
        if (found.subject, found.scope.definitions) == (formula.subject, formula.scope.definitions):
            return True
        if explicit(found) == explicit(formula):
            return True
        return Prover().equal(formula.scope.inline(formula.subject), found.scope.inline(found.subject))
    return False


def explicit(formula: Formula) -> str:
    """With a sign for every product and brackets around every operand. A lone variable is called x."""
    scope = formula.scope
    names, inputs = scope.names(formula.subject), scope.inputs(formula.subject)
    defined = [name for name in names if name not in inputs]
    words = {name: f"u_{k}" for k, name in enumerate(defined)}
    words |= {name: name.value.stem if name.value.stem in ("x", "z") or inputs[1:] else "x" for name in inputs}

    def spell(node: Node) -> str:
        match node.op, node.args:
            case "number", _:
                return f"{node.value:f}" if isinstance(node.value, Decimal) else str(node.value)
            case "name", _:
                return words.get(node, str(node.value))
            case "neg", (u,):
                return f"(-{spell(u)})"
            case "sum", _ if terms := written_out(node):
                return spell(terms)
            case "cases", _:
                return f"Piecewise({', '.join(f'({spell(value)}, {spell(test)})' for value, test in branches(node))})"
            case op, args if op in _SIGNS:
                return "(" + f" {_SIGNS[op]} ".join(map(spell, args)) + ")"
        word = _WORDS.get(node.op) or (record.name if (record := op_of(node)) else node.op)
        return f"{word}({', '.join(map(spell, node.args))})" if node.args else word

    definitions = [f"{words[name]} = {spell(scope.body(name) or name)}" for name in defined]
    conditions = [spell(condition) for condition in scope.conditions if set(free_names(condition)) <= set(names)]
    return "; ".join([*definitions, spell(formula.subject), *conditions])
