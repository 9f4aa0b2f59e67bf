r"""A variable as a caller spells it: `wrt`, an argument, or the name of a SymPy symbol."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from derive.core.alphabet import root_of, squared
from derive.core.errors import DeriveError
from derive.core.functions import sqrt
from derive.core.scope import Scope
from derive.core.tree import Name, Node, entry_named, is_letter, rational
from derive.read.cursor import Cursor
from derive.read.habits import with_changes, with_layers
from derive.read.labels import with_late_primes, with_set_sizes, with_sign_labels, with_word_labels
from derive.read.names import read_whole_name
from derive.read.tokens import Token, tokenize
from derive.read.words import split_subscripts
from derive.records import Formula


def variable_name(variable: Any) -> Name:
    """The name that a string or a SymPy symbol stands for."""
    if isinstance(variable, Node):
        return variable.value
    if not (isinstance(variable, str) or getattr(variable, "is_symbol", False)) or not str(variable).strip():
        raise DeriveError(f"a variable is a name or a SymPy symbol, not {variable!r}")
    return spelled_name(str(variable).strip())


def spelled_name(text: str) -> Name:
    """One that follows no convention is kept as plain text."""
    if shifted := re.fullmatch(r"(\w+?)(__?)([A-Za-z][+-][0-9]+)", text):  # as h_{t-1} is named in SymPy
        stem, mark, script = shifted.groups()
        return replace(spelled_name(f"{stem}_{{{script}}}" if mark == "_" else f"{stem}^{{({script})}}"), spelling="")
    try:
        cursor = Cursor(text, _as_head(text))
        name = read_whole_name(cursor)
        if cursor.at("=", "end") and not re.search(r"[\s#%$~`.]", re.sub(r"(\\[a-z]+) |(?<=,) ", "", text)):
            return replace(name, spelling=text)
    except DeriveError:
        pass
    return Name(text)


def is_entry_like(name: Name) -> bool:
    """As x1 and x_t are, beside an array x."""
    return bool(name.below) and all(is_letter(script) or script.op == "number" for script in name.below)


def _as_head(text: str) -> list[Token]:
    """The tokens of `text =`, since what a source defines is one name for certain."""
    *tokens, end = tokenize(text)
    tokens = split_subscripts(text, with_word_labels(text, [*tokens, end._replace(kind="="), end], ()))
    tokens = with_set_sizes(text, with_late_primes(text, tokens), is_size=True)
    return with_changes(with_layers(with_sign_labels(text, tokens, "+-", ())))


def whole_tensors(arguments: Sequence[Node], shapes: Mapping[Node, tuple[Node, ...]]) -> list[Node]:
    """An argument that is spelled as an entry, such as w_{ji}, stands for its whole tensor."""
    wholes = []
    for argument in arguments:
        tensor, letters = entry_named(argument.value, shapes) or (argument, [])
        wholes.append(tensor if letters and len(letters) <= len(shapes[tensor]) else argument)
    return [whole if wholes.count(whole) == 1 else argument for whole, argument in zip(wholes, arguments)]


def with_variances(formula: Formula, variables: Collection[Name]) -> Formula:
    """A formula that was read in σ, in terms of σ² where that is one of `variables`."""
    scope, inputs = formula.scope, formula.scope.inputs(formula.subject)
    roots = {name: sqrt(Node("name", value=squared(name.value))) for name in inputs if name.op == "name"}
    if not (roots := {name: root for name, root in roots.items() if root.args[0].value in variables}):
        return formula

    def restated(node: Node) -> Node:
        node = roots.get(node) or node.map(restated)
        return power_of(*node.args) if node.op == "pow" else node

    definitions = {name: restated(body) for name, body in scope.definitions.items()}
    kinds = {roots[name].args[0] if name in roots else name: kind for name, kind in scope.kinds.items()}
    scope = Scope(definitions, tuple(map(restated, scope.conditions)), kinds)
    return replace(formula, subject=restated(formula.subject), scope=scope, components=None)


def power_of(base: Node, exponent: Node) -> Node:
    """Where σ stands for √σ², an even power of σ is a power of σ²."""
    is_deviation = base.op == "sqrt" and base.args[0].op == "name" and root_of(base.args[0].value)
    if is_deviation and (count := rational(exponent)) and count % 2 == 0:
        return base.args[0] if count == 2 else base.args[0] ** (count / 2)
    return base**exponent
