"""A function of machine code, written with Python's operators and `for`. An address is an integer, counted in bytes."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from llvmlite import binding, ir

FEATURES = binding.get_host_cpu_features()
if not FEATURES.get("fma", True):  # only x86 can lack it
    raise ImportError("compiled code needs a processor with fused multiply-add")
binding.check_jit_execution()
binding.initialize_native_target()
binding.initialize_native_asmprinter()

AVX512 = FEATURES.get("avx512f", False)
REGISTER_BYTES, REGISTERS = (64, 32) if AVX512 else (32, 16) if FEATURES.get("avx") else (16, 32)
WORD, INDEX, VOID = ir.IntType(64), ir.IntType(32), ir.VoidType()

_ON_WORDS = {"add": "add", "subtract": "sub", "multiply": "mul", "floor_divide": "sdiv", "left_shift": "shl"}
_ON_REALS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_ON_TESTS = {"bitwise_and": "and_", "bitwise_or": "or_", "invert": "not_", "where": "select"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "=="}
_INTRINSICS = {"absolute": "fabs", "sqrt": "sqrt", "rint": "rint", "copysign": "copysign", "fma": "fma"}


@dataclass(eq=False)
class Word(np.lib.mixins.NDArrayOperatorsMixin):
    """An integer of the compiled code. A comparison gives LLVM's own truth value."""

    code: Builder
    value: Any

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:  # type: ignore[override]
        code, name, (a, b) = self.code, ufunc.__name__, map(_raw, operands)
        if name in _COMPARISONS:
            return code.icmp_signed(_COMPARISONS[name], a, b)
        return Word(code, getattr(code, _ON_WORDS[name])(a, b))

    def at_most(self, limit: Word | int) -> Word:
        return Word(self.code, self.code.select(self < limit, self.value, _raw(limit)))


def _raw(value: Any) -> Any:
    return value.value if isinstance(value, Word) else WORD(value) if isinstance(value, int) else value


@cache
def _lanes(*numbers: int) -> Any:
    return ir.VectorType(INDEX, len(numbers))(list(numbers))


class _UFunc(ctypes.Structure):
    """The first fields of PyUFuncObject, in NumPy's C API."""

    _words = ctypes.POINTER(ctypes.c_size_t)
    _fields_ = ("counts", ctypes.c_int * 4), ("functions", _words), ("data", _words)


class Builder(ir.IRBuilder):
    """Writes a function of words. Its vectors hold `dtype`, and fill so many `registers`."""

    def __init__(self, arity: int, dtype: Any = float, registers: int = 1, result: Any = VOID) -> None:
        function = ir.Function(ir.Module(), ir.FunctionType(result, [WORD] * arity), "kernel")
        self._variables = ir.IRBuilder(function.append_basic_block())
        super().__init__(function.append_basic_block())
        self.arguments = [Word(self, argument) for argument in function.args]
        self.info, self.size = np.finfo(dtype), np.dtype(dtype).itemsize
        self.lanes = registers * REGISTER_BYTES // self.size
        self.real = ir.FloatType() if self.size == 4 else ir.DoubleType()
        self.reals, self._suffix = ir.VectorType(self.real, self.lanes), f"v{self.lanes}f{self.info.bits}"

    def finish(self, *signature: Any) -> Any:
        """The function, compiled, with its `address`. Python can call it by this ctypes `signature`."""
        if not self.block.is_terminated:
            self.ret_void()
        self._variables.branch(self.function.blocks[1])
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(binding.get_host_cpu_name(), FEATURES.flatten(), jit=True)
        module, passes = binding.parse_assembly(str(self.module)), binding.create_new_module_pass_manager()
        passes.add_sroa_pass()  # from variables to registers; any other pass costs more than it gains
        passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        address = engine.get_function_address("kernel")
        function: Any = ctypes.CFUNCTYPE(*signature or [None])(address)
        function.address, function.engine = address, engine  # the engine owns the code
        return function

    # Control and memory

    def variable(self, value: Any) -> Any:
        self.store(_raw(value), place := self._variables.alloca(_raw(value).type))
        return place

    def value(self, variable: Any) -> Word:
        return Word(self, self.load(variable))

    def advance(self, variable: Any, step: Any = 1) -> Word:
        """Gives the value before."""
        self.store(((before := self.value(variable)) + step).value, variable)
        return before

    def buffer(self, vectors: int) -> Word:
        return Word(self, self.ptrtoint(self._variables.alloca(self.reals, vectors), WORD))

    def table(self, words: Sequence[Word | int]) -> Word:
        start = Word(self, self.ptrtoint(self._variables.alloca(WORD, len(words)), WORD))
        for k, word in enumerate(words):
            self.store(_raw(word), self.at(start + 8 * k))
        return start

    def repeat(self, test: Any) -> Iterator[None]:
        """The body of a `for` over this runs for as long as `test()` holds."""
        head, body, end = (self.append_basic_block() for _ in range(3))
        self.branch(head)
        self.position_at_end(head)
        self.cbranch(test(), body, end)
        self.position_at_end(body)
        yield
        self.branch(head)
        self.position_at_end(end)

    def range(self, start: Any, stop: Any, step: Any = 1) -> Iterator[Word]:
        counter = self.variable(start)
        for _ in self.repeat(lambda: self.value(counter) < stop):
            yield self.value(counter)
            self.advance(counter, step)

    def at(self, address: Word, kind: Any = WORD) -> Any:
        return self.inttoptr(address.value, kind.as_pointer())

    def words(self, address: Word) -> Iterator[Word]:
        return (Word(self, self.load(self.at(address + 8 * k))) for k in count())

    def call_at(self, address: Word | int, *words: Word | int) -> None:
        kind = ir.FunctionType(VOID, [WORD] * len(words))
        self.call(self.inttoptr(_raw(address), kind.as_pointer()), list(map(_raw, words)))

    def library(self, name: str, result: Any, *operands: Any) -> Any:
        """Calls a function of LLVM's, or of the C library."""
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        return self.call(self.module.globals.get(name) or ir.Function(self.module, signature, name), operands)

    # Vectors

    def constant(self, number: float) -> Any:
        with np.errstate(all="ignore"):
            return self.spread(self.real(float(self.info.dtype.type(number))))

    def spread(self, number: Any) -> Any:
        first = self.insert_element(ir.VectorType(number.type, self.lanes)(ir.Undefined), number, INDEX(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def shuffle(self, a: Any, b: Any, lanes: Iterable[int]) -> Any:
        return self.shuffle_vector(a, b, _lanes(*lanes))

    def first(self, lanes: Word) -> Any:
        """The mask of so many lanes."""
        limit = self.trunc(lanes.at_most(self.lanes).value, INDEX)
        return self.icmp_signed("<", _lanes(*range(self.lanes)), self.spread(limit))

    def read_one(self, address: Word) -> Any:
        return self.spread(self.load(self.at(address, self.real), align=1))

    def read(self, address: Word, mask: Any = None) -> Any:
        """Lanes outside the `mask` are 0, and their memory is not touched."""
        place = self.at(address, self.reals)
        if mask is None:
            return self.load(place, align=1)
        return self.library(f"llvm.masked.load.{self._suffix}.p0", self.reals, place, INDEX(1), mask, self.reals(None))

    def write(self, vector: Any, address: Word, mask: Any = None) -> Any:
        place = self.at(address, self.reals)
        if mask is None:
            return self.store(vector, place, align=1)
        return self.library(f"llvm.masked.store.{self._suffix}.p0", VOID, vector, place, INDEX(1), mask)

    def step(self, operation: str, *operands: Any) -> Any:
        """An operation of a trace. Raises NotImplementedError if it has no vector form."""
        if method := _ON_REALS.get(operation) or _ON_TESTS.get(operation):
            return getattr(self, method)(*operands)
        if operation in _COMPARISONS:
            return self.fcmp_ordered(_COMPARISONS[operation], *operands)
        if operation in _INTRINSICS:
            return self.library(f"llvm.{_INTRINSICS[operation]}.{self._suffix}", self.reals, *operands)
        # Added to a whole number, 2^digits leaves that number in the low bits.
        digits, wholes = self.info.nmant, ir.VectorType(ir.IntType(self.info.bits), self.lanes)
        places, biased = self.spread(wholes.element(digits)), self.constant(2.0**digits + self.info.maxexp - 1)
        match operation:
            case "positive":
                return operands[0]
            case "not_equal":
                return self.fcmp_unordered("!=", *operands)
            case "scale":
                return self._scale(*operands)
            case "power_of_two":
                return self.bitcast(self.shl(self.bitcast(self.fadd(operands[0], biased), wholes), places), self.reals)
            case "exponent":
                low = self.lshr(self.bitcast(operands[0], wholes), places)
                whole = self.or_(low, self.bitcast(self.constant(2.0**digits), wholes))
                return self.fsub(self.bitcast(whole, self.reals), biased)
        return self._in_numpy(operation, operands)

    def _in_numpy(self, operation: str, operands: Sequence[Any]) -> Any:
        """Calls the ufunc's own inner loop on a vector, by way of the stack."""
        ufunc, letter = getattr(np, operation, None), self.info.dtype.char
        if not isinstance(ufunc, np.ufunc) or (types := f"{letter * len(operands)}->{letter}") not in ufunc.types:
            raise NotImplementedError(f"{operation} has no vector form")
        header, which = _UFunc.from_address(id(ufunc) + object.__basicsize__), ufunc.types.index(types)
        places = [Word(self, self.ptrtoint(self.variable(x), WORD)) for x in (*operands, self.constant(0))]
        layout = places, [self.lanes], [self.size] * len(places)
        self.call_at(header.functions[which], *map(self.table, layout), header.data[which] if header.data else 0)
        return self.read(places[-1])

    def _scale(self, x: Any, k: Any) -> Any:
        """AVX-512's own instruction, a register at a time."""
        lanes, name = 64 // self.size, f"llvm.x86.avx512.mask.scalef.{'ps' if self.size == 4 else 'pd'}.512"
        results = []
        for start in range(0, self.lanes, lanes):
            a, b = (self.shuffle(vector, vector, range(start, start + lanes)) for vector in (x, k))
            results.append(self.library(name, a.type, a, b, a, ir.IntType(lanes)(-1), INDEX(4)))  # 4: round as usual
        while len(results) > 1:
            results = [self.shuffle(a, b, range(2 * a.type.count)) for a, b in zip(results[::2], results[1::2])]
        return results[0]
