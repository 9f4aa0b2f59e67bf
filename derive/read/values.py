"""Numbers for names: `x = (1, 2), W = [[1, 0], [0, 1]]`. Rows may also be parted by semicolons, or be in a pmatrix."""

from typing import TypeAlias

from derive.core.tree import Name, Node
from derive.read.context import Context
from derive.read.names import read_name
from derive.read.parser import Parser
from derive.read.text import at_end, parser_for
from derive.read.tokens import tokenize

Nested: TypeAlias = "Node | list[Nested]"
_CLOSERS = {"[": "]", "(": ")"}


def read_values(source: str) -> dict[Name, Nested]:
    parser, found = parser_for(source, tokenize(source), Context(matrices=True)), dict[Name, Nested]()
    while not at_end(parser):
        start, name = parser.peek(), read_name(parser)
        if name in found:
            raise parser.error(f"{name} is given twice", start)
        parser.expect("=")
        found[name] = _value(parser)
    return found


def _value(parser: Parser) -> Nested:
    if not (opener := parser.take(*_CLOSERS)):
        start, node = parser.peek(), parser.sum()
        if node.find("name"):
            raise parser.error("expected a number; part the entries with commas", start)
        return [list(row.args) for row in node.args] if node.op == "matrix" else node
    with parser.inside(opener):
        rows: list[list[Nested]] = [[_value(parser)]]
        while joint := parser.take(",", ";"):
            rows += [[]] if joint.kind == ";" else []
            rows[-1].append(_value(parser))
        parser.expect(_CLOSERS[opener.kind], opener)
    return list(rows) if rows[1:] else rows[0]
