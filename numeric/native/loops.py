"""A trace as a loop over the rows of matrices. It sweeps a row once, and again after each round of reductions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from llvmlite import ir

from numeric.blocks import Arrays
from numeric.native.builder import INDEX, WORD, Builder, Word
from numeric.native.program import Call
from numeric.native.trace import Instruction, Trace

MAX_STEPS = 5000
REDUCTIONS = {"max": -np.inf, "sum": 0.0, "rough_sum": 0.0}  # of no elements
PART_WORK = 1 << 22  # bytes times steps; less would not pay for handing it to another thread
MOST_PARTS = 63  # a word has a bit for each
SHORT = 128  # elements in a row


class Loop:
    """`single` says of each array whether it has just one number for a row, and `stores` has each result's array.

    Raises NotImplementedError if an operation has no vector form.
    """

    def __init__(
        self, trace: Trace, single: Mapping[str, bool], stores: Mapping[str, str], dtype: np.dtype, short: bool = False
    ) -> None:
        if (steps := len(trace.leading_to(stores)) + 8 * len(single)) > MAX_STEPS:  # memory counts too
            raise NotImplementedError("the formula is too long")
        self.single, self.kernel = list(single.values()), _Kernel(trace, single, stores, dtype, short).finish()
        self.least = PART_WORK // (dtype.itemsize * steps) + 1  # elements in a part

    def parts(self, size: int) -> int:
        return min(size // self.least, MOST_PARTS) or 1

    def length(self, size: int) -> int:
        """Of a part of a flat array."""
        return (size // self.parts(size) | 63) + 1

    def rows(self, arrays: Arrays) -> Call:
        """On arrays whose first axis runs over the rows."""
        count, width = arrays[0].shape
        return self._call(arrays, width, -(-count // self.parts(count * width)), [x.strides[0] for x in arrays])

    def flat(self, arrays: Arrays) -> Call:
        """On contiguous arrays and numbers. Each part is one row, and the last may be short."""
        width = self.length(arrays[0].size)
        return self._call(arrays, width, 1, [0 if one else width * x.itemsize for x, one in zip(arrays, self.single)])

    def _call(self, arrays: Arrays, width: int, height: int, strides: list[int]) -> Call:
        parts = -(-arrays[0].size // (width * height))
        return Call(self.kernel, parts, parts > 1, [arrays[0].size, width, height, *chain(*zip(arrays, strides))])


class _Kernel(Builder):
    """Short rows are taken in groups, and what is the same all along a row is `known` in one lane for each of them.

    A long row is taken alone, by vectors of four registers, so that one is at work while another waits.
    """

    def __init__(
        self, trace: Trace, single: Mapping[str, bool], stores: Mapping[str, str], dtype: np.dtype, short: bool
    ) -> None:
        super().__init__(2, dtype, 1 if short else 4)
        arguments, part = self.words(self.arguments[0]), self.arguments[1]
        size, width, height = islice(arguments, 3)
        self.layouts = {name: (next(arguments), next(arguments)) for name in single}
        self.constants = {name: self.constant(number) for name, number in trace.numbers().items()}
        self.trace, self.group = trace, self.lanes if short else 1
        stop = ((part + 1) * height).at_most((size + width - 1) // width)
        for top in self.range(part * height, stop, self.group):
            self.top, self.count = top, (stop - top).at_most(self.group)
            self.length = width.at_most(size - top * width)
            self.known = self.constants | {x: self.read_column(x) for x in single if single[x]}
            self.sweeps({name: array for name, array in stores.items() if not single[array]}, trace.leading_to(stores))
            for lane, places in self.rows():
                for name in (name for name in stores if single[stores[name]]):
                    self.store(self.extract_element(self.known[name], lane), self.at(places[stores[name]], self.real))

    def rows(self) -> Iterator[tuple[Any, dict[str, Word]]]:
        """The lane of each row of the group, and where the row is in each array."""
        for lane in self.range(0, self.count) if self.group > 1 else [Word(self, WORD(0))]:
            yield lane.value, {x: start + (self.top + lane) * stride for x, (start, stride) in self.layouts.items()}

    def read_column(self, array: str) -> Any:
        column = self.variable(self.constant(0))
        for lane, places in self.rows():
            number = self.load(self.at(places[array], self.real), align=1)
            self.store(self.insert_element(self.load(column), number, lane), column)
        return self.load(column)

    def sweeps(self, stores: Mapping[str, str], steps: Sequence[Instruction]) -> None:
        """Results are written in the last, so that one may take the place of an input."""
        waiting, is_last = [step for step in steps if step[1] in REDUCTIONS], False
        while not is_last:
            self.work_out(steps, self.known)
            ready = {*self.known, *self.layouts}
            for name, operation, operands in steps:
                if operation not in REDUCTIONS and ready.issuperset(operands):
                    ready.add(name)
            due = [step for step in waiting if step[2][0] in ready]
            waiting = [step for step in waiting if step not in due]
            is_last = not waiting and ready.issuperset(stores)
            columns = {name: self.variable(self.constant(0)) for name, _, _ in due}
            for lane, places in self.rows():
                for column, total in zip(columns.values(), self.sweep(lane, places, due, stores if is_last else {})):
                    self.store(self.insert_element(self.load(column), total, lane), column)
            self.known |= {name: self.load(column) for name, column in columns.items()}
        self.work_out(steps, self.known)

    def work_out(self, steps: Sequence[Instruction], values: dict[str, Any]) -> None:
        """Each step that can be taken from these `values`."""
        for name, operation, operands in steps:
            if name not in values and operation not in REDUCTIONS and all(x in values for x in operands):
                values[name] = self.step(operation, *map(values.get, operands))

    def sweep(self, lane: Any, places: dict[str, Word], due: Sequence[Instruction], stores: Mapping[str, str]) -> Any:
        """Along one row. Gives the reductions that are `due`."""
        steps = self.trace.leading_to([*stores, *(operand for _, _, (operand,) in due)])
        inputs = {name: self.variable(self.constant(0)) for name in places if name not in self.known}
        columns = {name: column for name, column in self.known.items() if name not in self.constants}
        fixed = {name: self.spread(self.extract_element(column, lane)) for name, column in columns.items()}
        totals = [self.variable(self.term(kind, self.constant(REDUCTIONS[kind]))) for _, kind, _ in due]
        for column in self.range(0, self.length, self.lanes):
            for mask in self.masks(column):
                for name, variable in inputs.items():
                    self.store(self.read(places[name] + column * self.size, mask), variable)
            values = {name: self.load(variable) for name, variable in inputs.items()} | fixed | self.constants
            self.work_out(steps, values)
            for mask in self.masks(column):
                for name, array in stores.items():
                    self.write(values[name], places[array] + column * self.size, mask)
                for total, (_, kind, (name,)) in zip(totals, due):
                    value = self.select(mask, values[name], self.constant(REDUCTIONS[kind])) if mask else values[name]
                    self.store(self.reduce(kind, self.term(kind, value), self.load(total)), total)
        return [self.across(kind, self.load(total)) for total, (_, kind, _) in zip(totals, due)]

    def masks(self, column: Word) -> Iterator[Any]:
        """Two branches: for a whole vector, and for the end of the row. Some processors are slow with masks."""
        with self.if_else(self.length - column >= self.lanes) as (whole, end):
            with whole:
                yield None
            with end:
                yield self.first(self.length - column)

    def term(self, kind: str, vector: Any) -> Any:
        """A long row is summed in float64, so that it keeps its digits."""
        is_long = kind == "sum" and self.group == 1
        return self.fpext(vector, ir.VectorType(ir.DoubleType(), self.lanes)) if is_long else vector

    def reduce(self, kind: str, new: Any, old: Any) -> Any:
        """A maximum passes over a NaN. It only shifts a row, and the NaN reaches the result through the sum."""
        return self.select(self.fcmp_ordered(">", new, old), new, old) if kind == "max" else self.fadd(new, old)

    def across(self, kind: str, vector: Any) -> Any:
        while half := vector.type.count // 2:
            vector = self.reduce(kind, *(self.shuffle(vector, vector, range(k, k + half)) for k in (0, half)))
        return self.fptrunc(self.extract_element(vector, INDEX(0)), self.real)
