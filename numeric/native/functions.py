"""Generated functions as compiled loops, which read each input once and write each output once."""

import ctypes
from collections.abc import Callable, Collection
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from numeric.blocks import Arrays
from numeric.native import elementary
from numeric.native.builder import WORD, Builder
from numeric.native.loops import MOST_PARTS, SHORT, Loop
from numeric.native.program import DATA, Program, replay, team
from numeric.native.trace import Trace, Tracer

# The result of these is not finite if an operand is not, or else they take conditions.
_TRANSPARENT = "add subtract multiply negative positive absolute sqrt log log1p bitwise_and bitwise_or".split()


class Elementwise:
    """`kernel` of `arity` inputs. Those at the places in `numbers` are the same in every element.

    An element is in doubt if a result is not finite, or an input is beyond `reach`. With `every_step` it is also in
    doubt if any step is not finite, which NumPy would learn from the processor's flags. Then its first result is not
    finite.
    """

    def __init__(
        self,
        kernel: Callable[..., Any],
        dtype: np.dtype,
        arity: int,
        numbers: Collection[int] = (),
        reach: float = 0,
        every_step: bool = False,
    ) -> None:
        trace = Trace(elementary.rules(dtype))
        inputs = [Tracer(trace, f"x{k}") for k in range(arity)]
        results, watched = _replayed(kernel, inputs)
        first: Any = results[0]
        for value in results[1:] + (watched if every_step else []):
            first = first - (value - value)  # NaN unless the value is finite
        for x in inputs if reach else []:
            first = np.where((abs(x) <= reach) & ((abs(x) >= 1 / reach) | (x == 0)), first, np.nan)
        doubts = trace.step("rough_sum", first)
        stores = {name: f"y{k}" for k, name in enumerate(trace.outputs((first, *results[1:], doubts)))}
        arrays = {x.name: k in numbers for k, x in enumerate(inputs)}
        self.loop = Loop(trace, arrays | {y: name == doubts.name for name, y in stores.items()}, stores, dtype)
        self.dtype, self.numbers, self._entry = dtype, numbers, _entry(dtype, tuple(self.loop.single[:-1]))

    def takes(self, inputs: Arrays, shape: tuple[int, ...]) -> bool:
        """Whether these need no copy."""
        for x in inputs:
            if x.dtype is not self.dtype or not x.flags.c_contiguous or (x.shape != shape and x.size != 1):
                return False
        return True

    def __call__(self, inputs: Arrays, outputs: Arrays) -> np.ndarray | None:
        """Fills in `outputs`, from contiguous arrays. Gives the flat places of any elements that are in doubt."""
        loop, size = self.loop, outputs[0].size
        width = loop.length(size) if size > loop.least else size
        board = team.gather(-(-size // width)) if width < size else 0
        if not (doubts := self._entry(loop.kernel.address, size, width, board, *inputs, *outputs)):
            return None
        first, starts = outputs[0].reshape(-1), [k * width for k in range(MOST_PARTS) if doubts >> k & 1]
        return np.concatenate([k + np.flatnonzero(~np.isfinite(first[k : k + width])) for k in starts])


def _replayed(kernel: Callable[..., Any], inputs: list[Tracer]) -> tuple[list[Tracer], list[Tracer]]:
    """The kernel's results in the trace of `inputs`, and each value whose infinity or NaN a later step could hide."""
    trace, plain = inputs[0].trace, Trace()
    outputs = plain.outputs(kernel(*(Tracer(plain, x.name) for x in inputs)))
    values: dict[str, Any] = {**plain.numbers(), **{x.name: x for x in inputs}}
    watched = []
    for name, operation, operands in plain.leading_to(outputs):
        values[name] = trace.apply(operation, *map(values.get, operands))
        if operation not in _TRANSPARENT:
            hidden = operands[1:] if operation in ("divide", "where") else operands
            watched += [values[x] for x in hidden if isinstance(values[x], Tracer)]
    return [values[name] for name in outputs], watched


@cache
def _entry(dtype: np.dtype, single: tuple[bool, ...]) -> Any:
    """`Loop.flat` and `Program.run` in machine code, since Python would take as long as a cheap function does.

    It gives a bit for each part whose first results have no finite sum.
    """
    code = Builder(4 + len(single), dtype, result=WORD)
    kernel, size, width, board, *arrays = code.arguments
    parts, doubts, bits = (size + width - 1) // width, code.buffer(MOST_PARTS), code.variable(0)
    layouts = [(next(code.words(x + DATA)), 0 if one else width * code.size) for x, one in zip(arrays, single)]
    arguments = [size, width, 1, *chain(*layouts), doubts, code.size]
    table = code.table([kernel, parts, 1, len(arguments), *arguments])
    code.call_at((run := replay()).address, 1, table, 4 + len(arguments), 0, 0, board)
    for part in code.range(0, parts):
        total = code.load(code.at(doubts + part * code.size, code.real))
        with code.if_then(code.fcmp_unordered("!=", code.fsub(total, total), code.real(0))):
            code.advance(bits, 1 << part)
    code.ret(code.load(bits))
    entry = code.finish(*[ctypes.c_int64] * 5, *[ctypes.py_object] * len(single))
    entry.callee = run  # threads that race to fill a cache may each get their own
    return entry


def along_rows(kernel: Callable[..., Any], dtype: np.dtype, width: int) -> Callable[[Arrays], np.ndarray]:
    """`kernel`, which gives a row or a number for each row, on matrices whose rows are contiguous."""
    loop = _row_loop(kernel, dtype, width <= SHORT)

    def run(matrices: Arrays) -> np.ndarray:
        rows, program = len(matrices[0]), Program()
        output = np.empty(rows if loop.single[-1] else (rows, width), dtype)
        program.add(loop.rows([*matrices, output]))
        program.run()
        return output

    return run


@cache
def _row_loop(kernel: Callable[..., Any], dtype: np.dtype, short: bool) -> Loop:
    trace, names = Trace(elementary.rules(dtype)), [f"x{k}" for k in range(kernel.__code__.co_argcount)]
    (result,) = trace.outputs(kernel(*(Tracer(trace, name) for name in names)))
    reduces = np.ndim(kernel(*[np.ones(1)] * len(names))) == 0
    return Loop(trace, dict.fromkeys(names, False) | {"y": reduces}, {result: "y"}, dtype, short)
