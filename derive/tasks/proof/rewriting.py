"""Using the rules of the tables on a line."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from derive.calculus.tidy import trim
from derive.calculus.work import Move, move_by, substituted
from derive.core.effort import spend
from derive.core.tree import LEAVES, Node
from derive.rules.rule import Bindings, Rule
from derive.write.blocks import Phrase

Fits = Callable[[Rule, Bindings], bool]


def parts_of(line: Node, *ops: str) -> list[Node]:
    return [part for part in line.walk(closed=LEAVES) if part.op in ops]


def changed(line: Node, change: Callable[[Node], Node | None], *ops: str) -> Node:
    """`line` with `change` made to every part that has one of the `ops`, innermost first."""
    if line.op in LEAVES or not line.find(*ops):
        return line
    spend(line.size / 3)
    inner = substituted(line, {arg: new for arg in line.args if (new := changed(arg, change, *ops)) != arg})
    return (inner.op in ops and change(inner)) or inner


def by_rules(line: Node, rules: Iterable[Rule], fits: Fits) -> Iterator[Move]:
    """Each rule, used wherever it fits."""
    present = {part.op for part in line.walk(closed=LEAVES)}
    for rule in (rule for rule in rules if rule.left.op in present):
        changes = {}
        for part in parts_of(line, rule.left.op):
            spend(2)
            for bindings in islice((found for found in rule.matches(part) if fits(rule, found)), 1):
                changes[part] = trim(rule.result(bindings))
        if changes:
            yield move_by(rule, substituted(line, changes))


def each_and_all(line: Node, options: dict[Node, list[Node]], reason: Rule | Phrase) -> Iterator[Move]:
    """Each part changed alone in each of its ways, and all of them at once in their first."""
    options = {part: ways for part, ways in options.items() if ways}
    if len(options) > 1:
        yield move_by(reason, substituted(line, {part: ways[0] for part, ways in options.items()}))
    for part, ways in options.items():
        yield from (move_by(reason, substituted(line, {part: way})) for way in ways)
