"""An unspecified function of a vector, such as φ(xₙ), is a constant where its argument is. So it gets a name, φₙ.

So does a function of what a sum runs over, such as x(s, b): it is a table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from derive.core.kinds import Sort
from derive.core.tree import BINDERS, Name, Node, add, free_indices, scripts
from derive.read.conventions import is_bold
from derive.records import Formula


def features(formula: Formula, variables: Sequence[Name]) -> dict[Node, Node]:
    """Each such call that does not depend on `variables`, with its name."""
    scope, stems = formula.scope, {variable.stem for variable in variables}
    used = {name for body in (formula.subject, *scope.definitions.values()) for name in body.find("name")}
    bodies = (formula.subject, *(body for name, body in scope.definitions.items() if name in used))
    taken = {name for body in bodies for name in body.find("name")}
    found: dict[Node, Node] = {}
    counters = {part.args[1] for body in bodies for part in body.find(*BINDERS)}
    steps = {k for name in scope.definitions for k in name.value.below}
    calls = [call for body in bodies for call in body.find("call")]
    tables = {call.value for call in calls if counters & set(call.args) or steps & set(call.value[0].below)}
    tabulated = [call for call in calls if call.value in tables and all(arg.op == "name" for arg in call.args)]
    for call in (*tabulated, *(call for body in bodies for call in _of_vectors(body) if not call.args[1:])):
        function, primes = call.value
        letters = {function.stem, *map(str, function.below), *(name.value.stem for name in scope.names(call))}
        if stems and not primes and not stems & letters:
            is_table = call in tabulated and not any(map(scripts, call.args))
            found[call] = _entry(call, calls, counters) if is_table else _name(function, add(*call.args))
    # φ(xₙ) and φ(zₙ) must not share a name, and nor may φ(xᵢ) and φ(zⱼ).
    named = [call for call in found if found[call] != _entry(call, calls, counters)]
    arguments = {(call.value[0].stem, *(name.value.stem for name in call.find("name"))) for call in named}
    if len(arguments) > len({call.value[0].stem for call in named}) or len(set(found.values())) < len(found):
        found |= {call: _name(_marked(call), add(*call.args)) for call in named}
    return found if len(set(found.values()) - taken) == len(found) else {}


def with_features(formula: Formula, names: dict[Node, Node]) -> Formula:
    scope, functions = formula.scope, {call.value[0] for call in names}
    kinds = {name: k for name, k in scope.kinds.items() if k.sort is not Sort.FUNCTION or name.value not in functions}
    return replace(formula, scope=replace(scope, kinds=kinds), components=None).substituted(names)


def _of_vectors(body: Node) -> Iterator[Node]:
    """The calls that are in bold, take a bold name, or stand in an inner product."""
    for part in body.walk():
        if part.op == "call" and (is_bold(part.value[0]) or is_bold(part.args[0])):
            yield part
        elif part.op == "transpose" and _is_of_a_name(part.args[0]):
            yield part.args[0]
        elif part.op == "mul":
            yield from (call for row, call in pairwise(part.args) if row.op == "transpose" and _is_of_a_name(call))


def _is_of_a_name(node: Node) -> bool:
    return node.op == "call" and node.args[0].op == "name"


def _name(function: Name, argument: Node) -> Node:
    """The indices of the argument come first, as those of a row do."""
    return Node("name", value=replace(function, below=(*free_indices(argument), *function.below), spelling=""))


def _entry(call: Node, calls: list[Node], counters: set[Node]) -> Node:
    """D_t(i) as D_{t,i}. An argument that never varies is left out, as the s of x(s, a) and x(s, b) is."""
    function, columns = call.value[0], zip(*(other.args for other in calls if other.value == call.value))
    places = [arg for arg, column in zip(call.args, columns) if len(set(column)) > 1 or arg in counters]
    return Node("name", value=replace(function, below=(*function.below, *places), spelling=""))


def _marked(call: Node) -> Name:
    """φ(x) as φ⁽ˣ⁾"""
    marks = (replace(name.value, below=(), above=(), font="", spelling="") for name in call.find("name"))
    return replace(call.value[0], above=tuple(Node("name", value=mark) for mark in marks))
