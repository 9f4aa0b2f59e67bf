"""A trace as a loop over the rows of matrices. It sweeps a row once, and again after each round of reductions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from llvmlite import ir

from numeric.blocks import Arrays
from numeric.native.builder import WORD, Builder, Word
from numeric.native.program import Call
from numeric.native.trace import Instruction, Trace

MAX_STEPS = 5000
REDUCTIONS = {"max": -np.inf, "sum": 0.0, "rough_sum": 0.0}  # of no elements
PART_WORK = 1 << 20  # bytes times steps; less would not pay for handing it to another thread
REGISTERS = {"flat": 4, "wide": 2, "narrow": 1}  # in a vector; with several, one is at work while another waits


def layout_of(width: int) -> str:
    return "narrow" if width <= 12 else "wide"


class Loop:
    """`arrays` says of each whether it has just one number for a row, and `stores` has the array of each result.

    Raises NotImplementedError if an operation has no vector form.
    """

    MOST_PARTS = 64

    def __init__(
        self, trace: Trace, arrays: Mapping[str, bool], stores: Mapping[str, str], dtype: np.dtype, layout: str = "flat"
    ) -> None:
        if (steps := len(trace.leading_to(stores))) > MAX_STEPS:
            raise NotImplementedError("too long to compile")
        self.single = list(arrays.values())
        self.shared_from = 2 * PART_WORK // (dtype.itemsize * (steps + 8 * len(arrays))) + 1  # elements
        code = Builder(2, dtype, REGISTERS[layout])
        arguments, part = code.words(code.arguments[0]), code.arguments[1]
        size, width, height = islice(arguments, 3)
        layouts = {name: (next(arguments), next(arguments)) for name in arrays}
        constants = {name: code.constant(number) for name, number in trace.numbers().items()}
        index, stop = code.variable(part * height), ((part + 1) * height * width).at_most(size)
        kind, count = (_NarrowRows, code.lanes) if layout == "narrow" else (_Row, 1)
        for start in code.range(part * height * width, stop, count * width):
            row = code.advance(index, count)
            places = {name: (address + row * stride, stride) for name, (address, stride) in layouts.items()}
            kind(code, trace, places, width, stop - start).fill(constants, stores, arrays)
        self.kernel = code.finish()
        self.address = self.kernel.address

    def rows(self, arrays: Arrays) -> Call:
        """On arrays whose first axis runs over the rows."""
        count, width = arrays[0].shape
        height = -(-count // self._parts(count * width))
        return self._call(count * width, width, height, arrays, [array.strides[0] for array in arrays])

    def flat(self, size: int, arrays: Arrays, totals: np.ndarray | None = None) -> Call:
        """On contiguous arrays and numbers. Each part is a row, with an entry in `totals`; the last may be short."""
        width = (size // self._parts(size) | 63) + 1
        strides = [a.itemsize * (a is totals if single else width) for a, single in zip(arrays, self.single)]
        return self._call(size, width, 1, arrays, strides)

    def _parts(self, size: int) -> int:
        return min(2 * size // self.shared_from, self.MOST_PARTS) or 1

    def _call(self, size: int, width: int, height: int, arrays: Arrays, strides: list[int]) -> Call:
        parts = -(-size // (width * height))
        return Call(self.kernel, parts, parts > 1, [size, width, height, *chain(*zip(arrays, strides))])


@dataclass
class _Row:
    """The row at these `places`, a vector of its elements at a time. `left` elements remain in the part."""

    code: Builder
    trace: Trace
    places: dict[str, tuple[Word, Word]]
    width: Word
    left: Word

    def fill(self, constants: dict[str, Any], stores: Mapping[str, str], single: Mapping[str, bool]) -> None:
        """Results are written in the last sweep, so that one may take the place of an input."""
        known = constants | {name: self.read_one(name) for name in single if single[name]}  # the same along the row
        steps, along = self.trace.leading_to(stores), {name: y for name, y in stores.items() if not single[y]}
        waiting, is_last = [step for step in steps if step[1] in REDUCTIONS], False
        while not is_last:
            self.work_out(steps, known)
            ready = {*known, *self.places}
            for name, operation, operands in steps:
                if operation not in REDUCTIONS and ready.issuperset(operands):
                    ready.add(name)
            due = [step for step in waiting if step[2][0] in ready]
            waiting = [step for step in waiting if step not in due]
            is_last = not waiting and ready.issuperset(along)
            self.sweep(known, due, along if is_last else {})
        self.work_out(steps, known)
        for name in sorted(stores.keys() - along.keys()):
            self.write_one(known[name], stores[name])

    def work_out(self, steps: Sequence[Instruction], values: dict[str, Any]) -> None:
        """Each step that can be taken from these `values`."""
        for name, operation, operands in steps:
            if name not in values and operation not in REDUCTIONS and all(x in values for x in operands):
                values[name] = self.code.step(operation, *map(values.get, operands))

    def sweep(self, known: dict[str, Any], reductions: Sequence[Instruction], stores: Mapping[str, str]) -> None:
        code, steps = self.code, self.trace.leading_to([*stores, *(operand for _, _, (operand,) in reductions)])
        totals = [code.variable(self.term(kind, code.constant(REDUCTIONS[kind]))) for _, kind, _ in reductions]
        for column in self.columns():
            inputs = {name: code.variable(code.constant(0)) for name in self.places if name not in known}
            for mask in self.masks(column):
                for name, variable in inputs.items():
                    code.store(self.read(name, column, mask), variable)
            values = {name: code.load(variable) for name, variable in inputs.items()} | known
            self.work_out(steps, values)
            for mask in self.masks(column):
                for name, array in stores.items():
                    self.write(values[name], array, column, mask)
                for total, (_, kind, (name,)) in zip(totals, reductions):
                    value = code.select(mask, values[name], code.constant(REDUCTIONS[kind])) if mask else values[name]
                    code.store(self.reduce(kind, self.term(kind, value), code.load(total)), total)
        known |= {name: self.across(kind, code.load(total)) for total, (name, kind, _) in zip(totals, reductions)}

    def reduce(self, kind: str, new: Any, old: Any) -> Any:
        """A maximum passes over a NaN. It only shifts a row, and the NaN reaches the result through the sum."""
        code = self.code
        return code.select(code.fcmp_ordered(">", new, old), new, old) if kind == "max" else code.fadd(new, old)

    def term(self, kind: str, vector: Any) -> Any:
        """A sum is taken in float64, so that a long row keeps its digits."""
        return self.code.fpext(vector, ir.VectorType(ir.DoubleType(), self.code.lanes)) if kind == "sum" else vector

    def across(self, kind: str, vector: Any) -> Any:
        """The reduction of the lanes, in every lane."""
        code, span = self.code, self.code.lanes
        while span := span // 2:
            vector = self.reduce(kind, vector, code.shuffle(vector, vector, [k ^ span for k in range(code.lanes)]))
        return code.fptrunc(vector, code.reals)

    def columns(self) -> Iterator[Word]:
        return self.code.range(0, self.width.at_most(self.left), self.code.lanes)

    def masks(self, column: Word) -> Iterator[Any]:
        """Two branches: for a whole vector, and for the end of the row. Some processors are slow with masks."""
        left = self.width.at_most(self.left) - column
        with self.code.if_else(left >= self.code.lanes, likely=True) as (whole, end):
            with whole:
                yield None
            with end:
                yield self.code.first(left)

    def read(self, array: str, column: Any, mask: Any) -> Any:
        return self.code.read(self.places[array][0] + column * self.code.size, mask)

    def write(self, vector: Any, array: str, column: Any, mask: Any) -> None:
        self.code.write(vector, self.places[array][0] + column * self.code.size, mask)

    def read_one(self, array: str) -> Any:
        return self.code.read_one(self.places[array][0])

    def write_one(self, vector: Any, array: str) -> None:
        self.code.write(vector, self.places[array][0], self.code.first(Word(self.code, WORD(1))))


class _NarrowRows(_Row):
    """A row in each lane, since one alone would leave most of them idle."""

    def term(self, kind: str, vector: Any) -> Any:
        return vector

    across = term

    def columns(self) -> Iterator[Word]:
        return self.code.range(0, self.width)

    def masks(self, column: Word) -> Iterator[Any]:
        yield None

    def read(self, array: str, column: Any = 0, mask: Any = None) -> Any:
        return self.code.gather(*self._lanes(array, column))

    def write(self, vector: Any, array: str, column: Any = 0, mask: Any = None) -> None:
        self.code.scatter(vector, *self._lanes(array, column))

    def _lanes(self, array: str, column: Any) -> tuple[Word, Word, Any]:
        start, stride = self.places[array]
        return start + column * self.code.size, stride, self.mask

    def fill(self, *arguments: Any) -> None:
        self.mask = self.code.first(self.left // self.width)
        super().fill(*arguments)

    read_one, write_one = read, write
