"""One way to take a link: which definitions and conditions are in force, and what its notation means."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from derive.core.effort import spend
from derive.core.tree import BINDERS, Node, family, free_indices, reindex, scripts
from derive.notes.environment import Condition, Definition, Environment, Given, is_delta
from derive.notes.grammar import Parse, entry
from derive.notes.terms import Term


class Undecidable(Exception):
    """Why a link cannot be decided under a reading."""


class NoPoint(Undecidable):
    """None was found that meets the conditions and gives both sides a value."""


NOT_SCALAR = "it may rest on the shapes or the properties of its vectors and matrices"


@lru_cache(maxsize=4096)
def _unbound(node: Node) -> tuple[Node, ...]:
    """What may be a free index: a letter in a script, or a side of a test such as i = j."""
    bound = {total.args[1] for total in node.find(*BINDERS)}
    return *free_indices(node), *(k for test in node.find("==", "!=") for k in test.args if k not in bound)


@dataclass(frozen=True)
class Reading:
    left: Node
    right: Node
    definitions: tuple[Definition, ...]  # of two for one name, the later counts
    counters: frozenset[Node]  # letters that some sum runs over
    conditions: tuple[Condition, ...] = ()
    style: Parse | None = None  # of the definitions
    facts: Mapping[Node, Term] = field(default_factory=dict)
    declared: Mapping[Hashable, Node] = field(default_factory=dict, compare=False)  # the lengths of axes
    size: int | None = None  # of every sum whose bounds are not numbers; None for any
    in_indices: bool = False  # its matrix notation is restated
    ranges: Mapping[Hashable, Node] = field(default_factory=dict)  # of the indices that stand for matrix notation
    written_out: tuple[Definition, ...] = ()  # those that the sides no longer name
    scalar: bool = False  # every matrix is 1 × 1
    same_range: bool = False  # every such sum runs from 1
    base: int | None = None  # of log
    independent: bool = False  # a name that is not defined in terms of x does not depend on it
    direct: bool = False  # within a chain rule, ∂y/∂x counts only the x in y's own formula
    words: str = ""  # how it departs from the plain reading
    tentative: bool = False  # too far-fetched to approve a link, but enough not to call it wrong

    def given(self, *definitions: Definition) -> Reading:
        return replace(self, definitions=(*self.definitions, *definitions))

    def without(self, *said: Given) -> Reading:
        definitions = tuple(known for known in self.definitions if known not in said)
        return replace(self, definitions=definitions, conditions=tuple(c for c in self.conditions if c not in said))

    def varied(self, words: str, tentative: bool = False, **changes: Any) -> Reading:
        """Another reading, which is tentative if this one is."""
        return replace(self, words=words, tentative=tentative or self.tentative, **changes)

    def reaching(self, env: Environment, nodes: Iterable[Node]) -> Reading:
        """With the definitions that `nodes` need too."""
        more = [found for found in env.behind(nodes) if not found.is_value and found not in self.definitions]
        return replace(self, definitions=(*more, *self.definitions))

    @cached_property
    def nodes(self) -> list[Node]:
        bodies = [definition.body.styled(self.style) for definition in self.definitions]
        return [self.left, self.right, *bodies, *(condition.node for condition in self.conditions)]

    def find(self, *ops: str) -> list[Node]:
        return [part for node in self.nodes for part in node.find(*ops)]

    @cached_property
    def names(self) -> list[Node]:
        return [*self.find("name"), *(definition.name for definition in self.definitions)]

    @cached_property
    def slots(self) -> list[tuple[Hashable, Node]]:
        """Each script of each name, after the axis that it stands on."""
        return [((family(name), k), script) for name in self.names for k, script in enumerate(scripts(name))]

    @cached_property
    def sums(self) -> list[Node]:
        return self.find(*BINDERS)

    @cached_property
    def counts(self) -> list[Node]:
        """The names in the upper bounds of its sums."""
        return [name for total in self.sums for end in total.args[3:] for name in end.find("name")]

    @cached_property
    def lengths(self) -> dict[Hashable, Node]:
        """Of the axes in use, those that the note has declared."""
        return {axis: self.declared[axis] for axis, _ in self.slots if axis in self.declared} | dict(self.ranges)

    @cached_property
    def indices(self) -> set[Node]:
        """Letters that count, unlike labels such as the h of w_h: they stand where a sum's index also does."""
        counted = {slot for slot, script in self.slots if script in self.counters}
        letters = {script for slot, script in self.slots if slot in counted}
        letters |= {index for name in self.names if is_delta(name) for index in name.value.below}
        return {letter for letter in letters if letter.op == "name" and len(letter.value.stem) == 1} | self.counters

    @cached_property
    def indices_in_use(self) -> set[Node]:
        """Without a k that is only a coefficient."""
        in_scripts = {part for _, script in self.slots for part in script.walk()}
        return self.indices & in_scripts.union(total.args[1] for total in self.sums)

    def free(self, *nodes: Node) -> list[Node]:
        return list(dict.fromkeys(index for node in nodes for index in _unbound(node) if index in self.indices))

    def is_on_indices(self, condition: Condition) -> bool:
        names = set(condition.node.find("name"))
        return names <= self.indices and (len(names) > 1 or names <= self.indices_in_use)

    def meaning(self, name: Node, arity: int | None = None) -> tuple[Definition, dict[Node, Node]] | None:
        """The definition of `name`, and the values that the name gives to that definition's indices."""
        for definition in reversed(self.definitions):
            fits = len(definition.parameters) == arity if arity else definition.span is not None
            if fits and family(definition.name) == family(name):
                pairs = zip(scripts(definition.name), scripts(name))
                moves = {index: value for index, value in pairs if index in self.indices}
                if reindex(definition.name, moves) == name:
                    return definition, moves
        return None

    def substituted(self, node: Node, arguments: Mapping[Node, Node], within: tuple[Node, ...] = ()) -> Node:
        """An argument also reaches x_j for the parameter x, and the names that are defined in terms of x."""
        spend(3)
        if node in arguments or not arguments:
            return arguments.get(node, node)
        if node.op != "name":
            return node.map(lambda part: self.substituted(part, arguments, within))
        whole = Node("name", value=replace(node.value, below=()))
        if whole in arguments:
            if arguments[whole].op != "name":
                raise Undecidable(NOT_SCALAR)
            return entry(arguments[whole], *node.value.below)
        if node not in within and (found := self.meaning(node)) and not found[0].is_value:
            body = reindex(found[0].body.node, found[1]) if found[0].name != node else found[0].body.node
            if (changed := self.substituted(body, arguments, (*within, node))) != body:
                return changed
        return node
