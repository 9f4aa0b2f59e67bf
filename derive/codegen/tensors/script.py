"""A graph of array code as SymPy statements, tidied for a reader and for memory."""

import re
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import sympy as sp

from derive.codegen.expressions import Routine, routine
from derive.codegen.program import Program, in_order
from derive.codegen.targets import Target
from derive.codegen.tensors import operations
from derive.codegen.tensors.graph import owner
from derive.core.progress import progress
from derive.core.tree import Node

WIDTH = 70  # characters of an operation's arguments; past it, the longest gets a name
_FREE = (sp.Tuple, sp.Add, sp.Mul, operations.length, operations.formatted)  # not worth a name


class _Written(NamedTuple):
    expression: sp.Basic
    reads: tuple[Node, ...] = ()  # the arrays whose names are in it, once for each use


class Script:
    """A value that is used once is written in place. A name is used again once its array is dead.

    `programs` may have the name of a function for a formula.
    `names` are for the formula's own tensors, and `large` arrays are deleted as soon as they can be.
    """

    def __init__(
        self,
        programs: Mapping[Node, Program | str],
        taken: Collection[str],
        names: Mapping[Node, str],
        large: Container[Node],
        target: Target,
    ) -> None:
        self.printer = target.printer()
        self.programs, self.names, self.large = programs, names, large
        self.fresh = (sp.Symbol(name) for k in count() if (name := f"t{k}") not in taken)
        self.prefix = "_u" if any(re.fullmatch(r"u\d+", name) for name in taken) else "u"
        self.free: list[sp.Symbol] = []
        self.written: dict[Node, _Written] = {}
        self.uses: Counter[Node] = Counter()
        self.assignments: list[tuple[sp.Symbol, sp.Basic | None]] = []

    def routine(self, arguments: Sequence[str], results: Sequence[Node], checks: Sequence[Node] = ()) -> Routine:
        """`checks` are called first, for their errors."""
        nodes = list(in_order([*checks, *results]))
        self.uses.update([*checks, *results, *(arg for node in nodes for arg in self._reads(node))])
        for node in progress(nodes, "code"):
            self._write(node)
            if node in checks:
                self.assignments.append((sp.Symbol("_"), self.written[node].expression))
        return Routine([*map(sp.Symbol, arguments)], self.assignments, [self.written[r].expression for r in results])

    def _write(self, node: Node) -> None:
        if node.op in ("input", "literal"):
            self.written[node] = _Written(sp.Symbol(node.value) if node.op == "input" else node.value)
            return
        widths = {arg: self._width(arg) for arg in node.args}
        for arg in sorted(widths, key=widths.__getitem__, reverse=True):
            if widths[arg] > WIDTH / 3 and sum(widths.values()) > WIDTH and arg.value not in _FREE:
                self._assign(arg)
                widths[arg] = self._width(arg)
        args = [self.written[arg].expression for arg in node.args]
        reads = tuple(read for arg in self._reads(node) for read in self.written[arg].reads)
        shared: Sequence[tuple[sp.Symbol, sp.Basic | None]] = ()
        if node.op == "operation":
            self.written[node] = _Written(node.value(*args, evaluate=False), reads)
        elif isinstance(program := self.programs[node.value], str):
            self.written[node] = _Written(operations.apply(sp.Symbol(program), *args, evaluate=False), reads)
        else:  # its own temporaries die with it, so every program can have the same ones
            body = routine(program, args, self.prefix)
            result, shared = body.results[0], body.assignments
            if shared and shared[-1][0] == result:
                *shared, (_, result) = shared
            self.written[node] = _Written(result, reads)
        self.assignments += shared
        if shared or node in self.names or (self.uses[node] > 1 and node.value not in _FREE):
            self._assign(node)
        elif self.uses[node] > 1:
            self.uses.update(reads * (self.uses[node] - 1))
        if node in self.large:
            self.assignments += [(name, None) for name, _ in shared]

    def _width(self, node: Node) -> int:
        return len(self.printer.doprint(self.written[node].expression)) if node.args else 0

    def _assign(self, node: Node) -> None:
        expression, reads = self.written[node]
        if not node.args or reads == (node,):
            return
        self.uses.subtract(reads)
        dead = {self.written[read].expression: read for read in reads if not self.uses[read]}
        self.free += [name for name, read in dead.items() if read not in self.names]
        if node in self.names:
            name = sp.Symbol(self.names[node])
        elif self.free:
            name = self.free.pop()
        else:
            name = next(self.fresh)
        self.assignments.append((name, expression))
        self.assignments += [(old, None) for old, read in dead.items() if old != name and self._is_large(read)]
        self.written[node] = _Written(name, (node,))

    def _is_large(self, node: Node) -> bool:
        """A view keeps its array alive."""
        return node in self.large or (bool(node.args) and owner(node) in self.large)

    def _reads(self, node: Node) -> Sequence[Node]:
        """Each argument, as often as the code for `node` reads it."""
        program = self.programs[node.value] if node.op == "elementwise" else None
        return [node.args[k] for k in _places_read(program)] if isinstance(program, Program) else node.args


@lru_cache(maxsize=256)
def _places_read(program: Program) -> list[int]:
    places = {sp.Dummy(): place for place in range(len(program.inputs))}
    body = routine(program, list(places))
    statements = [*(value for _, value in body.assignments), *body.results]
    return [places[part] for value in statements for part in sp.preorder_traversal(value) if part in places]
