"""Generated element-wise functions, joined into one kernel that writes in place: as NumPy calls, or as one loop."""

import inspect
from functools import partial
from typing import Any

import numpy as np

from numeric import elementary
from numeric.blocks import SMALL
from numeric.function import Kernel
from numeric.tape import Tape, definition
from numeric.trace import Rules, Trace, Tracer

CACHED_BYTES = 1 << 18  # of each array at a time, so that a kernel's temporaries stay in the cache


def _sign(x: Tracer) -> Any:
    """NumPy's own mispredicts a branch for every other element. An indicator turns a mask into 0 and 1."""
    match x:
        case Tracer(operation="maximum", operands=(inner, float(0))):
            return x.trace.step("indicator", inner > 0)
    return x.trace.step("indicator", x > 0) - x.trace.step("indicator", x < 0)


# A network holds no NaN, so the generated guards against it fall away.
_WITHOUT_NAN: Rules = {"equal": lambda left, right: left is right or None, "sign": _sign}


class Fused:
    """`formula`, storing its results in `outputs`. Its parameters are the formula's, then the other outputs.

    The first parameter is a contiguous array, and all but those in `scalars` are like it.
    """

    def __init__(self, formula: Kernel, *outputs: str, scalars: tuple[str, ...] = ()) -> None:
        self.formula, self.outputs, self.scalars = formula, outputs, scalars
        self.inputs = list(inspect.signature(formula).parameters)
        self.parameters = list(dict.fromkeys([*self.inputs, *outputs]))

    def numpy(self, dtype: np.dtype) -> Kernel:
        trace, stores = self._traced({})
        return partial(_in_blocks, Tape(trace, self.parameters, stores, dtype))

    def loop(self, dtype: np.dtype, name: str = "kernel") -> str:
        """Source for Numba, with one loop over the elements of contiguous arrays."""
        trace, stores = self._traced(elementary.rules(dtype))
        arrays = [parameter for parameter in self.parameters if parameter not in self.scalars]
        element = {array: f"{array}_flat[i]" for array in arrays}
        body = [f"{constant} = real({number})" for constant, number in trace.numbers().items()]
        body += [f"{array}_flat = {array}.flat" for array in arrays]
        body.append(f"for i in range({arrays[0]}.size):")
        for result, operation, operands in trace.leading_to(stores):
            body.append(f"    {result} = {operation}({', '.join(element.get(x, x) for x in operands)})")
        body += [f"    {element[output]} = {result}" for result, output in stores.items()]
        return definition(name, self.parameters, body)

    def _traced(self, rules: Rules) -> tuple[Trace, dict[str, str]]:
        """The steps, and the output that each result goes to."""
        trace = Trace({**rules, **_WITHOUT_NAN})
        results, stores = trace.outputs(self.formula(*(Tracer(trace, name) for name in self.inputs))), {}
        for output, result in zip(self.outputs, results):
            while _is_read_after(output, result, trace) or result in stores:
                result = trace.step("positive", Tracer(trace, result)).name  # a copy
            stores[result] = output
        return trace, stores


class Unfused(Fused):
    """For a formula with a function that cannot be traced, as some of SciPy's cannot. It is called as it is."""

    def numpy(self, dtype: np.dtype) -> Kernel:
        def kernel(*arrays: np.ndarray) -> None:
            named, results = dict(zip(self.parameters, arrays)), self.formula(*arrays[: len(self.inputs)])
            for output, values in zip(self.outputs, results if isinstance(results, tuple) else [results]):
                named[output][...] = values

        return kernel

    def loop(self, dtype: np.dtype, name: str = "kernel") -> str:
        raise ValueError('Numba cannot compile a special function of this formula; use the backend "auto" or "numpy"')


def _is_read_after(parameter: str, result: str, trace: Trace) -> bool:
    return result != next(name for step, name in reversed(trace.steps.items()) if name == result or parameter in step)


def _in_blocks(tape: Tape, *arrays: np.ndarray) -> None:
    if (size := arrays[0].size) <= SMALL:
        return tape.run(*arrays)
    flat = [array.reshape(-1) if array.ndim else array for array in arrays]
    length = CACHED_BYTES // tape.dtype.itemsize
    for start in range(0, size, length):
        tape(*[array[start : start + length] if array.ndim else array for array in flat])
