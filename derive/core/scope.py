"""What the names in a formula stand for, and what is assumed of them."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property

from derive.core.kinds import UNKNOWN, Kind
from derive.core.loops import Definitions, Loop, loops
from derive.core.nodes import conjuncts, disjuncts
from derive.core.stopped import frozen
from derive.core.tree import (
    COMPARISONS,
    LEAVES,
    Node,
    add,
    entries,
    family,
    free_indices,
    free_names,
    indices_of,
    is_index,
    is_symbol,
    name_of,
    rational,
    reindex,
    scripts,
    symbol,
    tensor_of,
    written_out,
)

INDEX_LETTERS = tuple("ijkl")
HORIZON = 4


@dataclass(frozen=True)
class Range:
    """The values that plain assumptions leave to one symbol: an interval, or the `choices` of a label."""

    low: Fraction | float = -math.inf
    high: Fraction | float = math.inf
    choices: tuple[Fraction, ...] = ()


@dataclass
class _Memo:
    uses: dict[Node, list[Node]] = field(default_factory=dict)
    reaches: dict[Node, dict[Node, None]] = field(default_factory=dict)
    inlined: dict[Node, Node] = field(default_factory=dict)
    frozen: Scope | None = None  # with a constant for each stop-gradient


@dataclass(frozen=True)
class Scope:
    """`definitions` are in order: each uses only earlier names. `z in {0, 1}` is the condition z = 0 or z = 1."""

    definitions: Mapping[Node, Node] = field(default_factory=dict)
    conditions: tuple[Node, ...] = ()
    kinds: Mapping[Node, Kind] = field(default_factory=dict)

    def kind(self, name: Node) -> Kind:
        return self.kinds.get(name, UNKNOWN)

    @cached_property
    def shapes(self) -> dict[Node, tuple[Node, ...]]:
        return {name: kind.shape for name, kind in self.kinds.items() if kind.shape is not None}

    def with_shapes(self, shapes: Mapping[Node, tuple[Node, ...]]) -> Scope:
        """All else that is known of these names stays."""
        shaped = {name: replace(self.kind(name), shape=shape) for name, shape in shapes.items()}
        return replace(self, kinds={**self.kinds, **shaped})

    def assuming(self, *conditions: Node) -> Scope:
        narrower = replace(self, conditions=(*self.conditions, *conditions))
        vars(narrower).update(_families=self._families, _memo=self._memo)  # they rest on the definitions alone
        return narrower

    def body(self, name: Node) -> Node | None:
        """What `name` stands for. A definition of y_i in terms of z_i also defines y_2 and y_k."""
        if name.op == "entry":
            return self._entry_body(name)
        if name in self.definitions:
            return self.definitions[name]
        if (
            name.op == "name"
            and len(name.value.below) == 1
            and (whole := self.definitions.get(symbol(name.value.stem)))
            and whole.op == "tuple"
        ):
            place = rational(name.value.below[0])
            return whole.args[int(place) - 1] if place and place <= len(whole.args) else None
        for general, indices in self._families.get(family(name), ()):
            moves = {index: other for index, other in zip(scripts(general), scripts(name)) if index in indices}
            if reindex(general, moves) == name and all(not other.args for other in moves.values()):
                return reindex(self.definitions[general], moves)
        return None

    def _entry_body(self, element: Node) -> Node | None:
        """A recurrence cannot be written out."""
        if tensor_of(element) not in self._tensors or tensor_of(element) in self.loops:
            return None
        name, body = self._tensors[tensor_of(element)]
        return body if name == element else reindex(body, dict(zip(indices_of(name), indices_of(element))))

    @cached_property
    def _tensors(self) -> Definitions:
        return {tensor_of(name): (name, body) for name, body in self.definitions.items() if name.op == "entry"}

    @cached_property
    def loops(self) -> dict[Node, Loop]:
        """The recurrence that each tensor is part of."""
        return (
            loops({tensor_of(name): (name, body) for name, body in self.definitions.items()}) if self._tensors else {}
        )

    @cached_property
    def _families(self) -> dict[Hashable, list[tuple[Node, set[Node]]]]:
        """The definitions that hold for any index, each with those indices."""
        scripted = {name: body for name, body in self.definitions.items() if scripts(name)}
        bodies = self.definitions.values() if scripted else ()
        summed = {total.args[1] for body in bodies for total in body.find("sum")}
        found: dict[Hashable, list[tuple[Node, set[Node]]]] = {}
        for name, body in scripted.items():
            indices = set(indices_of(name))
            if not indices and family(name) not in map(family, entries(body)):
                indices = {k for k in free_indices(body) if k in scripts(name) and (k in summed or str(k) in "ijk")}
            if indices:
                found.setdefault(family(name), []).append((name, indices))
        return found

    @cached_property
    def _memo(self) -> _Memo:
        return _Memo()

    def __reduce__(self) -> tuple[type[Scope], tuple[object, ...]]:
        return Scope, tuple(getattr(self, own.name) for own in fields(self))  # without the memo, whose trees are deep

    def uses(self, name: Node) -> list[Node]:
        """The symbols in the definition of `name`."""
        if name not in self._memo.uses:
            self._memo.uses[name] = free_names(body) if (body := self.body(name)) else []
        return self._memo.uses[name]

    def in_order(self, name: Node, done: Container[Node]) -> Iterator[Node]:
        """`name` and all that it rests on, each after those that it uses, but for those that are `done`.

        Work on definitions in this order recurses no deeper than one of them, however long their chain.
        """
        seen, stack = {name}, [] if name in done else [(name, iter(self.uses(name)))]
        while stack:
            if used := next((used for used in stack[-1][1] if used not in seen and used not in done), None):
                seen.add(used)
                stack.append((used, iter(self.uses(used))))
            else:
                yield stack.pop()[0]

    def _reach(self, name: Node) -> dict[Node, None]:
        reaches = self._memo.reaches
        if name not in reaches:
            for each in self.in_order(name, reaches):
                reaches[each] = self._reach_of_all(self.uses(each)) | {each: None}
        return reaches[name]

    def _reach_of_all(self, names: Iterable[Node]) -> dict[Node, None]:
        found: dict[Node, None] = {}
        for name in names:
            if name not in found:
                found |= self._reach(name)
        return found

    def names(self, node: Node) -> list[Node]:
        """Every symbol that `node` depends on, directly or through definitions, each after those that it uses."""
        return list(self._reach_of_all(free_names(node)))

    def inputs(self, node: Node) -> list[Node]:
        return [name for name in self.names(node) if self.body(name) is None]

    def depends(self, node: Node, variable: Node) -> bool:
        """Whether `node` has a slope by `variable`. None passes a stop-gradient."""
        if not any(variable in self._reach(name) for name in free_names(node)):
            return False
        if self._memo.frozen is None:
            definitions = {name: frozen(body) for name, body in self.definitions.items()}
            self._memo.frozen = self if definitions == self.definitions else Scope(definitions)
        return any(variable in self._memo.frozen._reach(name) for name in free_names(frozen(node)))

    def inline(self, node: Node) -> Node:
        """`node` with definitions and finite sums written out. Subtrees are shared, so the cost is linear."""
        done = self._memo.inlined
        if node not in done:
            if node.op in LEAVES:
                for name in self.in_order(node, done):
                    done[name] = self.inline(body) if (body := self.body(name)) else name
            elif node.op == "sum" and (expanded := written_out(node)):
                done[node] = self.inline(expanded)
            else:
                done[node] = node.map(self.inline)
        return done[node]

    def near(self, node: Node, variables: Collection[Node]) -> Scope:
        """The definitions within `HORIZON` steps of `node`. What is true under them is true under them all.

        A name beyond is an input, or an unspecified function of the one of `variables` that it depends on.
        """
        if len(self.definitions) <= 2 * HORIZON or self._families:
            return self
        kept: dict[Node, Node] = {}
        steps = dict.fromkeys(free_names(add(node, *self.conditions)), 0)
        queue, is_cut = deque(steps), False
        while queue:
            if (body := self.body(name := queue.popleft())) is None:
                continue
            carried = [variable for variable in variables if variable != name and variable in self._reach(name)]
            if steps[name] < HORIZON or carried[1:]:
                kept[name] = body
                queue.extend(further := [used for used in self.uses(name) if used not in steps])
                steps.update(dict.fromkeys(further, steps[name] + 1))
                continue
            is_cut = True
            if carried:
                kept[name] = Node("call", (carried[0],), (name_of(name), 0))
        if not is_cut:
            return self
        in_order = sorted(kept, key=lambda name: len(self._reach(name)))
        return Scope({name: kept[name] for name in in_order}, self.conditions, self.kinds)

    def range(self, name: Node) -> Range:
        """Read off the conditions that compare `name` with a number. The ends may or may not belong to it."""
        found = Range()
        for condition in self.conditions:
            for part in conjuncts(condition):
                bounds = [_bound(option, name) for option in disjuncts(part)]
                if all(bound and bound[0] == {0} for bound in bounds):
                    found = replace(found, choices=tuple(bound[1] for bound in bounds if bound))
                elif len(bounds) == 1 and bounds[0]:
                    signs, value = bounds[0]
                    low = found.low if -1 in signs else max(found.low, value)
                    found = replace(found, low=low, high=found.high if 1 in signs else min(found.high, value))
        return found


def _bound(condition: Node, name: Node) -> tuple[set[int], Fraction] | None:
    """For a comparison of `name` with a number: the signs that it allows to their difference, and the number."""
    if condition.op in COMPARISONS:
        for side, (mine, other) in (1, condition.args), (-1, condition.args[::-1]):
            if _covers(mine, name) and (value := rational(other)) is not None:
                return {side * sign for sign in COMPARISONS[condition.op]}, value
    return None


def _covers(general: Node, name: Node) -> bool:
    """Whether what is said of `general` is said of `name`: p_i > 0 holds for every index."""
    if not is_symbol(general) or family(general) != family(name):
        return False
    return all(
        index == other or str(index) in INDEX_LETTERS or is_index(index)
        for index, other in zip(scripts(general), scripts(name))
    )
