"""Generated element-wise functions, joined into one kernel that writes in place: as NumPy calls, or as one loop."""

import inspect
from functools import partial
from typing import Any

import numpy as np

from numeric import elementary
from numeric.blocks import SMALL, scratch
from numeric.function import Kernel
from numeric.tape import select, ufunc
from numeric.trace import TESTS, Rules, Step, Trace, Value

BLOCK_BYTES = 1 << 18  # of each array at a time, so that a kernel's temporaries stay in the cache


def _sign(x: Value) -> Any:
    """NumPy's own mispredicts a branch for every other element. An indicator turns a mask into 0 and 1."""
    match x:
        case Value(operation="maximum", operands=(inner, float(0))):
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
        """Each step is one call, which overwrites an operand that is no longer needed."""
        constants, steps, stores = self._traced({})
        last_use = {operand: name for name, _, operands in steps for operand in operands}
        temporaries = {name for name, operation, _ in steps if operation not in TESTS and name not in stores}
        body: list[str] = []
        free: list[str] = []
        buffers: list[str] = []  # further parameters, which NumPy allocates if they are left None
        for name, operation, operands in steps:
            free += [x for x in dict.fromkeys(operands) if x in temporaries and last_use[x] == name]
            if name in temporaries and not free:
                buffers.append(f"_b{len(buffers)}")
                free.append(buffers[-1])
            out = [free.pop()] if name in temporaries else [stores[name]] if name in stores else []
            body.append(f"{name} = {operation}({', '.join(operands + out)})")
        real = partial(np.array, dtype=dtype)  # a ufunc would convert a Python float on every call
        names: dict[str, Any] = {**_operations(dtype), "real": real, "inf": np.inf, "nan": np.nan}
        names.update({operation: ufunc(operation) for _, operation, _ in steps if operation not in names})
        exec("\n".join([*constants, self._function("kernel", body, *(f"{name}=None" for name in buffers))]), names)
        return partial(_in_blocks, names["kernel"], len(buffers))

    def loop(self, dtype: np.dtype, name: str = "kernel") -> str:
        """Source for Numba, with one loop over the elements of contiguous arrays."""
        constants, steps, stores = self._traced(elementary.rules(dtype))
        arrays = [parameter for parameter in self.parameters if parameter not in self.scalars]
        element = {array: f"{array}_flat[i]" for array in arrays}
        body = [f"{result} = {op}({', '.join(element.get(x, x) for x in xs)})" for result, op, xs in steps]
        body += [f"{element[output]} = {result}" for result, output in stores.items()]
        opening = [*constants, *(f"{array}_flat = {array}.flat" for array in arrays)]
        return self._function(name, [*opening, f"for i in range({arrays[0]}.size):", *(f"    {line}" for line in body)])

    def _traced(self, rules: Rules) -> tuple[list[str], list[Step], dict[str, str]]:
        """Lines that name the constants; the steps; and the output that some steps' results go to."""
        trace = Trace({**rules, **_WITHOUT_NAN})
        results, stores = trace.outputs(self.formula(*(Value(trace, name) for name in self.inputs))), {}
        for output, result in zip(self.outputs, results):
            while _is_read_after(output, result, trace) or result in stores:
                result = trace.step("positive", Value(trace, result)).name  # a copy
            stores[result] = output
        constants = [f"{name} = real({number})" for name, number in trace.numbers().items()]
        return constants, trace.leading_to(stores), stores

    def _function(self, name: str, body: list[str], *more: str) -> str:
        return "\n    ".join([f"def {name}({', '.join([*self.parameters, *more])}):", *body])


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


def _operations(dtype: np.dtype) -> dict[str, Kernel]:
    """In place of those of NumPy's that go element by element, with a branch for each."""

    def indicator(mask: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return mask.astype(dtype) if out is None else np.positive(mask.astype(dtype), out)

    def where(mask: np.ndarray, then: np.ndarray, otherwise: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        chosen = np.empty(mask.shape, dtype)
        select(mask, then, otherwise, chosen)
        return chosen if out is None else np.positive(chosen, out)

    def bound(ufunc: np.ufunc, x: np.ndarray, limit: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return ufunc(x, np.full(x.shape, limit) if x.size > 2048 and not limit.ndim else limit, out=out)

    maximum, minimum = partial(bound, np.maximum), partial(bound, np.minimum)
    return {"indicator": indicator, "where": where, "maximum": maximum, "minimum": minimum}


def _in_blocks(kernel: Kernel, buffers: int, *arrays: np.ndarray) -> None:
    """Large temporaries are not left to malloc, which may hand their pages back to the system after every call."""
    size, dtype = arrays[0].size, arrays[0].dtype
    if size <= SMALL:
        return kernel(*arrays)
    flat, spare = [array.reshape(-1) if array.ndim else array for array in arrays], scratch(buffers, dtype)
    length = BLOCK_BYTES // dtype.itemsize
    for start in range(0, size, length):
        block = [array[start : start + length] if array.ndim else array for array in flat]
        kernel(*block, *[numbers[: len(block[0])] for numbers, _ in spare])
