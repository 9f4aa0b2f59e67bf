"""A generated function as one loop of vector instructions, which reads each input once and writes each output once.

It is compiled by llvmlite, Numba's own back end. That takes milliseconds, where Numba would take a second.
"""

import ctypes
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import binding, ir

from numeric import elementary
from numeric.blocks import Arrays
from numeric.trace import Instruction, Rules, Trace, Tracer

_FEATURES = binding.get_host_cpu_features()
if not _FEATURES.get("fma", True):  # only x86 can lack it
    raise ImportError("the compiled loops need a processor with fused multiply-add")

VECTOR_BYTES = 256 if _FEATURES.get("avx512f") else 128  # several registers: one works while another waits
MAX_STEPS = 5000

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_ARITHMETIC |= {"bitwise_and": "and_", "bitwise_or": "or_", "invert": "not_", "where": "select"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "=="}
_INTRINSICS = {"absolute": "fabs", "sqrt": "sqrt", "rint": "rint", "copysign": "copysign", "fma": "fma"}

# The result of these is not finite if an operand is not, or else they take conditions.
_TRANSPARENT = "add subtract multiply negative positive absolute sqrt log log1p bitwise_and bitwise_or".split()

# Each passes on a NaN, as NumPy's does.
_SELECTIONS: Rules = {
    "maximum": lambda x, y: np.where((x < y) | (y != y), y, x),
    "minimum": lambda x, y: np.where((x > y) | (y != y), y, x),
    "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -1, abs(x))),
}


class CompiledLoop:
    """`kernel` on blocks. The inputs that are `numbers` are the same in every element.

    An element is in doubt if a result is not finite, or an input is beyond `reach`. With `every_step` it is also in
    doubt if any step is not finite, which NumPy would learn from the processor's flags.

    Raises NotImplementedError if an operation has no vector form, and OSError if the system allows no compiled code.
    """

    def __init__(
        self,
        kernel: Callable[..., Any],
        dtype: np.dtype,
        numbers: Sequence[bool],
        reach: float,
        every_step: bool = False,
    ) -> None:
        trace = Trace({**elementary.rules(dtype), **_SELECTIONS})
        inputs = [Tracer(trace, f"x{k}") for k in range(len(numbers))]
        results, watched = _replayed(kernel, inputs)
        sure = [abs(value) < np.inf for value in results + (watched if every_step else [])]
        sure += [(abs(x) <= reach) & ((abs(x) >= 1 / reach) | (x == 0)) for x in inputs if reach]
        doubt = ~reduce(operator.and_, sure)
        outputs = trace.outputs((trace.step("where", doubt, np.nan, results[0]), *results[1:]))
        steps = trace.leading_to(outputs)
        if len(steps) > MAX_STEPS:
            raise NotImplementedError("too long to compile")
        self.numbers, self.width = numbers, VECTOR_BYTES // dtype.itemsize
        writer = _LoopBuilder(dtype, self.width, len(inputs) + len(outputs))
        writer.loop({x.name: number for x, number in zip(inputs, numbers)}, trace.numbers(), steps, outputs, doubt.name)
        self._engine = _compiled(writer.module)  # it owns the code
        signature = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_int64, *[ctypes.c_void_p] * (len(inputs) + len(outputs)))
        self._run = signature(self._engine.get_function_address("loop"))

    def __call__(self, inputs: Arrays, outputs: Arrays) -> np.ndarray | slice | None:
        """Fills in `outputs`. Gives the elements that it leaves in doubt, if there are any."""
        if (size := len(outputs[0])) < self.width or not all(output.flags.c_contiguous for output in outputs):
            return slice(None)
        arrays = [x if number else np.ascontiguousarray(x) for x, number in zip(inputs, self.numbers)]
        if self._run(size, *[array.ctypes.data for array in (*arrays, *outputs)]):
            return np.flatnonzero(np.isnan(outputs[0]))
        return None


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


class _LoopBuilder:
    """LLVM's code for `bool loop(size, *inputs, *outputs)`."""

    def __init__(self, dtype: np.dtype, width: int, arrays: int) -> None:
        self.info, self.width = np.finfo(dtype), width
        self.real, self.index = ir.FloatType() if dtype == np.float32 else ir.DoubleType(), ir.IntType(64)
        self.reals, self.wholes = (ir.VectorType(kind, width) for kind in (self.real, ir.IntType(self.info.bits)))
        self.module = ir.Module()
        signature = ir.FunctionType(ir.IntType(8), [self.index, *[self.real.as_pointer()] * arrays])
        self.code = ir.IRBuilder(ir.Function(self.module, signature, "loop").append_basic_block())

    def loop(
        self,
        inputs: dict[str, bool],
        constants: dict[str, float],
        steps: list[Instruction],
        outputs: list[str],
        doubt: str,
    ) -> None:
        code, width, flags = self.code, self.index(self.width), ir.IntType(self.width)
        size, *arrays = code.function.args
        values = {name: self.constant(number) for name, number in constants.items()}
        values |= {name: self.spread(code.load(array, align=1)) for name, array in zip(inputs, arrays) if inputs[name]}
        last = code.sub(size, width)
        opening, body, closing = code.block, code.append_basic_block(), code.append_basic_block()
        code.branch(body)

        code.position_at_end(body)
        done, seen = code.phi(self.index), code.phi(flags)
        start = code.select(code.icmp_signed("<", done, last), done, last)  # the last vector overlaps the one before
        places = [code.bitcast(code.gep(array, [start]), self.reals.as_pointer()) for array in arrays]
        values |= {name: code.load(place, align=1) for name, place in zip(inputs, places) if not inputs[name]}
        for name, operation, operands in steps:
            values[name] = self.step(operation, *(values[operand] for operand in operands))
        for name, place in zip(outputs, places[len(inputs) :]):
            code.store(values[name], place, align=1)
        now_done, now_seen = code.add(done, width), code.or_(seen, code.bitcast(values[doubt], flags))
        for phi, following in (done, now_done), (seen, now_seen):
            phi.add_incoming(phi.type(0), opening)
            phi.add_incoming(following, body)
        code.cbranch(code.icmp_signed("<", now_done, size), body, closing)

        code.position_at_end(closing)
        code.ret(code.zext(code.icmp_unsigned("!=", now_seen, flags(0)), ir.IntType(8)))

    def step(self, operation: str, *operands: Any) -> Any:
        code, digits, bias = self.code, self.info.nmant, self.info.maxexp - 1
        if operation in _ARITHMETIC:
            return getattr(code, _ARITHMETIC[operation])(*operands)
        if operation in _COMPARISONS:
            return code.fcmp_ordered(_COMPARISONS[operation], *operands)
        if operation in _INTRINSICS:
            name = f"llvm.{_INTRINSICS[operation]}.v{self.width}f{self.info.bits}"
            signature = ir.FunctionType(self.reals, [self.reals] * len(operands))
            return code.call(self.module.globals.get(name) or ir.Function(self.module, signature, name), operands)
        # Added to a whole number, 2^digits leaves that number in the low bits.
        places, biased = self.wholes([digits] * self.width), self.constant(2.0**digits + bias)
        match operation:
            case "positive":
                return operands[0]
            case "not_equal":
                return code.fcmp_unordered("!=", *operands)
            case "power_of_two":
                low = code.bitcast(code.fadd(operands[0], biased), self.wholes)
                return code.bitcast(code.shl(low, places), self.reals)
            case "exponent":
                low = code.lshr(code.bitcast(operands[0], self.wholes), places)
                whole = code.or_(low, code.bitcast(self.constant(2.0**digits), self.wholes))
                return code.fsub(code.bitcast(whole, self.reals), biased)
        raise NotImplementedError(operation)

    def constant(self, number: float) -> Any:
        with np.errstate(all="ignore"):
            return self.reals([float(self.info.dtype.type(number))] * self.width)

    def spread(self, number: Any) -> Any:
        first = self.code.insert_element(self.reals(ir.Undefined), number, self.index(0))
        return self.code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), self.width)(None))


def _compiled(module: Any) -> Any:
    binding.check_jit_execution()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    processor = binding.get_host_cpu_name(), _FEATURES.flatten()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(*processor, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    return engine
