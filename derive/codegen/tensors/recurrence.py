"""A recurrence as one step, which a loop repeats. All that does not wait for another step is worked out before."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count

from derive.calculus.product import Product
from derive.codegen.tensors.graph import Axes
from derive.codegen.tensors.terms import axes_of
from derive.core.affine import Affine, ends_of, placed
from derive.core.brackets import by_place, facts_of, is_bracket, within
from derive.core.functions import is_mask
from derive.core.loops import Loop
from derive.core.scope import Scope
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    LEAVES,
    ZERO,
    Node,
    add,
    apply,
    entry,
    index,
    indices_of,
    is_symbol,
    reindex,
    size_of,
    symbol,
    tensor_of,
    terms,
)
from derive.tensor.folding import pattern
from derive.tensor.system import System


@dataclass(frozen=True)
class CellInput:
    """An input of the step, and its value in the formula's own tensors."""

    name: Node
    value: Node
    axes: Axes


class Cell:
    """`system` is the formula of one step, in tensors that have no axis of time.

    It takes `carries`, one row of each of `sequences`, and `constants`. It makes `updates`, one for each carry.
    """

    def __init__(self, whole: System, loop: Loop, bodies: Mapping[Node, Node]) -> None:
        self.loop, self._count = loop, count()
        self.carries: list[CellInput] = []  # with their values at the first step
        self.sequences: list[CellInput] = []
        self.constants: list[CellInput] = []
        self.updates: list[Node] = []
        self._parts: dict[Node, Node] = {}
        self._later: dict[Node, Node] = {}
        self.time = index("@t", size_of(loop.time(whole.definitions[next(iter(loop.axes))][0])))
        definitions = {}
        for tensor, body in bodies.items():
            name = whole.definitions[tensor][0]
            definitions[self._timeless(name)] = self._split(reindex(body, {loop.time(name): self.time}))
        definitions |= self._later
        self.members = {tensor_of(name): name for name in definitions}
        names = [*definitions, *(entry(part.name, self.row(part)) for part in self.inputs)]
        scope = Scope(definitions).with_shapes({tensor_of(k): tuple(map(size_of, indices_of(k))) for k in names})
        self.system = System(replace(whole.formula, subject=names[0], scope=scope))

    @property
    def inputs(self) -> list[CellInput]:
        return [*self.carries, *self.sequences, *self.constants]

    def row(self, part: CellInput) -> Axes:
        return tuple(k for k in part.axes if k != self.time)

    def _timeless(self, element: Node) -> Node:
        axis = self.loop.axes[tensor_of(element)]
        return entry(tensor_of(element), (k for place, k in enumerate(indices_of(element)) if place != axis))

    def _waits(self, node: Node) -> bool:
        return any(name in self.loop.axes for name in node.find("name"))

    def _lag(self, element: Node) -> int:
        return (Affine.of(self.loop.time(element)) - self.time).constant or 0

    def _split(self, node: Node) -> Node:
        if not self._waits(node):
            return self._given(node)
        if node.op in ("entry", "extended"):
            element = node if node.op == "entry" else node.args[0]
            if not (lag := self._lag(element)):
                return self._timeless(element)
            return self._carried(self._at(element, -lag), lag, node if node.op == "extended" else ZERO)
        parts = terms(node)
        handed = {term: pair for term in parts if (pair := self._handed_on(term))}
        early = [term for term in parts if not self._waits(term)]
        if not (handed or (early[1:] and add(*early).find("sum"))):
            return (
                node.with_args([self._split(node.args[0]), node.args[1]])
                if node.op in BINDERS
                else node.map(self._split)
            )
        found = [self._split(term) for term in parts if term not in (*handed, *early)]
        for lag in dict.fromkeys(lag for _, lag in handed.values()):
            found.append(self._carried(add(*(value for value, own in handed.values() if own == lag)), lag, ZERO))
        return add(*found, *([self._given(add(*early))] if early else []))

    def _at(self, node: Node, shift: int) -> Node:
        return reindex(node, {self.time: placed(Affine.of(self.time) + shift, size_of(self.time))})

    def _handed_on(self, term: Node) -> tuple[Node, int] | None:
        """[t < T] u(t + 1) is handed on from the step that has all of u at hand."""
        product = Product.of(term)
        lags = {self._lag(used) for used in term.find("entry") if tensor_of(used) in self.loop.axes}
        if len(lags) != 1 or not (lag := lags.pop()):
            return None
        inside = facts_of(within(Affine.of(self.time) + lag, size_of(self.time)))
        if not (bracket := next((b for b in product.powers if is_bracket(b) and facts_of(b) == inside), None)):
            return None
        del product.powers[bracket]
        value = self._at(product.node(), -lag)
        return None if any(part.has(self.time) for part in value.find("computed")) else (value, lag)

    def _carried(self, value: Node, lag: int, reading: Node) -> Node:
        """`value` as it was `lag` steps away. `reading` is what stands for that where there is no such step."""
        axes = tuple(k for k in axes_of(value) if k != self.time)
        key = pattern(apply("tuple", *axes, value, lag, reading))
        if key not in self._parts:
            nearer = lag - lag // abs(lag)
            update = self._carried(value, nearer, self._at(reading, nearer - lag)) if nearer else self._split(value)
            start = placed(ends_of(size_of(self.time))[self.loop.is_backward], size_of(self.time))
            first = reindex(reading, {self.time: start})
            self._parts[key] = self._name("carry")
            self.carries.append(CellInput(self._parts[key], by_place(first) if first.op == "extended" else first, axes))
            self.updates.append(entry(self._name("update"), axes))
            self._later[self.updates[-1]] = update
        return entry(self._parts[key], axes)

    def _given(self, node: Node) -> Node:
        """What needs no other step. Work on one entry at a time is left to the step, where it takes little memory."""
        if not node.find(*LEAVES, "quotient"):
            return node
        is_whole = node.op in (*LEAVES, *BINDERS, "extended", "delta", "inverse") or (
            node.op == "add" and node.find("sum")
        )
        is_test = node.op in (*COMPARISONS, "and", "or")
        if is_test or (self.time in axes_of(node) and not is_whole and not is_mask(node)):
            return node.map(self._given)
        axes = tuple(sorted(axes_of(node), key=lambda k: k != self.time))
        if (key := pattern(apply("tuple", *axes, node))) not in self._parts:
            is_new = is_symbol(node) and tensor_of(node) not in self._parts.values()
            self._parts[key] = tensor_of(node) if is_new else self._name("input")
            (self.sequences if self.time in axes else self.constants).append(CellInput(self._parts[key], node, axes))
        return entry(self._parts[key], (k for k in axes if k != self.time))

    def _name(self, stem: str) -> Node:
        return symbol(f"{stem}{next(self._count)}")
