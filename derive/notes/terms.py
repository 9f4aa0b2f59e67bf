"""One side of a link as a tree, in each way that it can plausibly be read."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from derive.core.errors import DeriveError
from derive.core.tree import Name, Node, free_indices
from derive.notes.calls import Arguments
from derive.notes.chains import Side
from derive.notes.grammar import NoteParser, Parse

MAX_SIDE = 3_000
_AMBIGUITIES = [
    (re.compile(r"(?<![\w^_.}])\d+\s*\\[dt]?frac\s*(?:\{\d+\}|\d)\s*(?:\{\d+\}|\d)"), "this may be a mixed number"),
    (
        re.compile(r"(?:(?<![a-zA-Z])|(?<=\\left)|(?<=\\cdot))[(\[]-?\d+,\d+(?:\\right)?[)\]]"),
        "this may be a pair of numbers",
    ),
]


@dataclass(frozen=True)
class Term:
    side: Side
    nodes: Mapping[Parse, Node] = field(default_factory=dict)  # the likeliest first; none if it is unread
    problem: str = ""
    operands: Sequence[tuple[Node, int]] = ()  # each with its position in the text
    implied: Collection[Arguments] = ()
    fonts: Collection[tuple[Name, str]] = ()

    @classmethod
    def of(cls, node: Node, side: Side | None = None) -> Term:
        return cls(side or Side(), {Parse.USUAL: node})

    @property
    def node(self) -> Node:
        return next(iter(self.nodes.values()))

    def styled(self, style: Parse | None) -> Node:
        return self.node if style is None else self.nodes.get(style, self.node)

    def line_of(self, part: Node) -> int:
        """The line on which this very `part` begins, for a side that takes several."""
        while True:
            if found := [position for operand, position in self.operands if operand is part]:
                return self.side.line_at(found[0])
            if not part.args:
                return self.side.line
            part = part.args[0]


def read_term(side: Side, variables: Collection[Name], functions: Collection[Name], condition: bool = False) -> Term:
    """`variables` and `functions` are the names that the note has defined."""
    if len(side.text) > MAX_SIDE:
        return Term(side, problem=f"a side is longer than {MAX_SIDE:,} characters")
    if doubt := next((doubt for pattern, doubt in _AMBIGUITIES if pattern.search(side.text)), ""):
        side.doubt, side.is_ambiguous = side.doubt or doubt, True
    nodes: dict[Parse, Node] = {}
    styles, problems, operands = [Parse.USUAL], [], []
    implied: set[Arguments] = set()
    fonts: set[tuple[Name, str]] = set()
    for style in styles:  # which the parser adds to
        try:
            parser = NoteParser(side.text, variables, functions, style, styles)
            if (node := parser.whole(condition)) not in nodes.values():
                nodes[style] = node
                operands += parser.operands
                implied |= parser.implied
                fonts |= parser.fonts
        except DeriveError as error:
            problems.append(error.message.partition("; did you mean")[0])
        except RecursionError:
            problems.append("the formula is nested too deeply")
    ranked = dict(sorted(nodes.items(), key=lambda item: escaped_indices(item[1])))
    return Term(side, ranked, "" if nodes else problems[0], operands, implied, fonts)


def escaped_indices(node: Node) -> int:
    """A reading in which an index stands outside its sum is a less likely one."""
    return len({total.args[1] for total in node.find("sum")}.intersection(free_indices(node)))
