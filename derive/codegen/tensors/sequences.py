"""Array code for a formula with computed indices: windows, sums that are scattered, and loops over time."""

from functools import cached_property
from itertools import permutations

from derive.calculus.sums import without_constants
from derive.codegen.targets import NUMPY
from derive.codegen.tensors import operations, terms, windows
from derive.codegen.tensors.elementwise import applied
from derive.codegen.tensors.emit import Emitter, Subroutine
from derive.codegen.tensors.graph import Array, Axes, along, call, contracted, operation, reduced
from derive.codegen.tensors.loops import Scan
from derive.codegen.tensors.lowering import Lowering, Scatter, is_test
from derive.codegen.tensors.peaks import nest
from derive.codegen.tensors.recurrence import Cell, CellInput
from derive.codegen.tensors.terms import axes_of
from derive.core.errors import DeriveError
from derive.core.loops import Loop
from derive.core.tree import Node, apply, indices_of, size_of, symbol, tensor_of

_X, _Y = symbol("x"), symbol("y")


class SequenceEmitter(Emitter):
    @cached_property
    def _lowering(self) -> Lowering:
        return Lowering(self.system)

    def _ready(self, body: Node) -> Node:
        return self._lowering(self._prepared(body))

    def _tensor(self, tensor: Node) -> Node:
        if tensor not in self.tensors and (part := self._lowering.parts.get(tensor)):
            self.tensors[tensor] = self._scattered(part) if isinstance(part, Scatter) else self._whole(part[1], part[0])
            self.large.add(self.tensors[tensor])
        elif tensor not in self.tensors and tensor in self.system.loops:
            self._recur(self.system.loops[tensor])
        return super()._tensor(tensor)

    # Windows

    def _reduced(self, method: str, array: Array, k: Node) -> Array:
        is_quick = self.target is NUMPY and size_of(k) in self.system.kernels
        return (is_quick and windows.unrolled(method, array, k)) or reduced(method.replace("count", "sum"), array, k)

    def _sum(self, total: Node, axes: Axes) -> Array:
        term, k = total.args[:2]
        if is_test(term) and k in axes_of(term):  # a count needs no array of ones
            code, rest = self._reduced("count", self.value(term.args[1]), k)
            return Array(operation(operations.astype, code, self.like), rest)
        return self._at_once(total, axes) or super()._sum(total, axes)

    def _at_once(self, total: Node, axes: Axes) -> Array | None:
        """Sums inside one another as one product of arrays. One at a time, each would keep the axes of a window."""
        term, bound = nest(total)
        flat = apply("sum", term, bound[-1])
        if without_constants(total).op != "sum" or not set(bound) <= set(axes_of(term)):
            return None
        if terms.is_wide(flat) or terms.weights_and_logarithm(flat):
            return None
        groups = terms.operands(flat)
        for signal, kernel in permutations(groups) if len(groups) == 2 and len(axes) == 1 else ():
            is_line = len(indices_of(signal)) == 1 and axes_of(kernel) == (*bound,) and len(bound) == 1
            if is_line and self.target is NUMPY and not self.batched:
                code = self._tensor(tensor_of(signal))
                if found := windows.correlated(code, indices_of(signal)[0], self.value(kernel), self.length):
                    return found
        groups.sort(key=lambda group: windows.turn(group, axes, self.system.kernels))
        return contracted([self.value(group) for group in groups], axes, self.batched)

    def _scattered(self, part: Scatter) -> Node:
        moving, within = windows.scatter_axes(part.places, self.system.kernels)
        axes = (*part.others, *within, *moving)
        return windows.scattered(
            along(self.value(part.term, axes), axes, self.batched), part.places, moving, self.length
        )

    # Recurrences

    def _recur(self, loop: Loop) -> None:
        """Of the tensors of a loop, those that are used outside it are kept for every step."""
        system = self.system
        if given := next((tensor for tensor in loop.axes if tensor in self.arguments), None):
            raise DeriveError(f"{given.value} is part of a recurrence, so it cannot be an argument")
        bodies = {
            t: self._prepared(system.definitions[t][1]) for t in system.needed(*self._subjects, beyond=self.arguments)
        }
        used = {name for tensor, body in bodies.items() if tensor not in loop.axes for name in body.find("name")}
        stored = [tensor for tensor in loop.axes if tensor in (*used, *self._subjects)]
        step = Cell(system, loop, {tensor: bodies[tensor] for tensor in loop.axes})
        inner = type(self)(
            step.system, [part.name for part in step.inputs], (), self.target, self.batched, self._prefix
        )
        inner.functions, inner._prepared = self.functions, lambda body: body
        results = tuple(map(inner._tensor, (*map(tensor_of, step.updates), *stored)))
        own = tuple(inner.identifiers[part.name] for part in step.inputs)
        scan = Scan(len(step.carries), len(step.sequences), loop.is_backward, self.batched)
        function = self._function(Subroutine(results, own, tuple(inner.names.items()), scan))
        inputs = [self._input(part, is_carry=part in step.carries, time=step.time) for part in step.inputs]
        outputs = operation(operations.apply, function, self.length(size_of(step.time)), *inputs)
        self.large.update([outputs, *inputs])
        for place, tensor in enumerate(stored):
            axis = loop.axes[tensor] - len(system.shapes[tensor])
            output = operation(operations.item, outputs, place)
            is_first = not (self.batched or loop.axes[tensor])
            self._keep(tensor, output if is_first else operation(operations.moveaxis, output, 0, axis))

    def _input(self, part: CellInput, is_carry: bool, time: Node) -> Node:
        """A sequence has time as its first axis. A carry has the whole batch from the start."""
        code = self._whole(self._lowering(part.value), part.axes)
        if self.batched and time in part.axes:
            return operation(operations.moveaxis, code, -len(part.axes), 0)
        if self.batched and is_carry:
            ranks = tuple(len(self.system.shapes.get(tensor, ())) for tensor in self.arguments)
            row = tuple(self.length(size_of(k)) for k in part.axes)
            shape = call("_batch_and", row, ranks, *(self.tensors[tensor] for tensor in self.arguments))
            return applied(_X + _Y, {_X: code, _Y: self._new("zeros", shape)})
        return code if part.axes or self.batched else operation(operations.item, code, ())  # a scalar is quicker
