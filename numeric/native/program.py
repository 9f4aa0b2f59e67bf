"""A list of calls of kernels, which machine code runs step after step, with helper threads where a call is large.

Starting a thread takes longer than a layer does. So helpers spin while there is work, and for a moment after. They only
take parts that are left, so one that is late or held up is never waited for unless it has begun a part.
"""

import _thread
import ctypes
import os
from array import array
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from numeric.blocks import thread_count
from numeric.native.builder import INDEX, WORD, Builder, Word

LINGER = 1 << 21  # looks for work before a helper ends: about a millisecond
COURTESY = 1 << 16  # looks between two offers of the core to any other thread

# The words that threads share: whether a program is running, its present call, and counts of that call's parts.
_RUNNING, _CALL, _LEFT, _TAKEN, _DONE = range(0, 40, 8)
DATA = object.__basicsize__  # where an array keeps the address of its elements, as PyArray_DATA in NumPy's C API has it


class Call(NamedTuple):
    """`kernel(address of the arguments, part)` for each part. An array among the `arguments` stands for its address."""

    kernel: Any
    parts: int
    shared: bool
    arguments: Sequence[Any]


class Program:
    """The arrays in `moving` stand for others, which `run` is given."""

    def __init__(self, moving: Sequence[np.ndarray] = ()) -> None:
        self._most_parts = 1
        self._moving = {id(stand_in): k for k, stand_in in enumerate(moving)}
        self._moves: list[tuple[int, int]] = []  # a word of the table, and which array's address it holds
        self._table, self._calls = array("q"), list[Call]()  # the calls keep their code and arrays alive

    def add(self, call: Call) -> None:
        self._calls.append(call)
        self._most_parts = max(self._most_parts, call.parts * call.shared)
        self._table.extend((call.kernel.address, call.parts, call.shared, len(call.arguments)))
        for argument in call.arguments:
            if id(argument) in self._moving:
                self._moves.append((len(self._table), self._moving[id(argument)]))
            self._table.append(argument if type(argument) is int else _address(argument))

    def run(self, stacks: Sequence[np.ndarray] = ()) -> None:
        """Each step takes the next entry of each stack. A stack of one entry gives it to every step."""
        (table, length), moves = self._table.buffer_info(), array("q")
        starts = [(_address(stack), stack.strides[0] * (len(stack) > 1)) for stack in stacks]
        for word, k in self._moves:
            self._table[word], stride = starts[k]
            moves.extend((table + 8 * word, stride))
        steps = max(map(len, stacks), default=1)
        replay()(steps, table, length, *moves.buffer_info(), team.gather(self._most_parts))


def _address(values: np.ndarray) -> int:
    """This takes a fifth of the time of `values.ctypes.data`."""
    return ctypes.c_size_t.from_address(id(values) + DATA).value


class _Team:
    def __init__(self) -> None:
        self.board, self.helpers, self.threads = (ctypes.c_int64 * 5)(), 0, 1

    def gather(self, parts: int) -> int:
        """Has helpers ready for so many parts. Gives the address of their board, or 0 if none is needed."""
        if parts < 2:
            return 0
        if not self.helpers:
            self.threads = thread_count()
        for _ in range(self.helpers, min(parts, self.threads) - 1):
            with suppress(RuntimeError):  # the system, or a Python that is exiting, has no more threads
                _thread.start_new_thread(self._serve, (_help(), self.board))  # `Thread.start` would wait for it
                self.helpers += 1
        return ctypes.addressof(self.board)

    def _serve(self, function: Any, board: Any) -> None:
        function(ctypes.addressof(board))
        self.helpers -= 1


team = _Team()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=team.__init__)  # type: ignore[misc]  # a child inherits no threads


class _Scheduler(Builder):
    def get(self, address: Word) -> Word:
        return Word(self, self.load_atomic(self.at(address), "acquire", 8))

    def put(self, address: Word, value: Word | int) -> None:
        self.store_atomic(value.value if isinstance(value, Word) else WORD(value), self.at(address), "release", 8)

    def count(self, address: Word, change: int) -> Word:
        """Gives the count before."""
        return Word(self, self.atomic_rmw("add", self.at(address), WORD(change), "acq_rel"))

    def work(self, call: Word, part: Word) -> None:
        self.call_at(next(self.words(call)), call + 32, part)

    def give_way(self, looks: Word) -> None:
        """The thread that this one waits for may be on the same core."""
        if hasattr(os, "sched_yield"):
            with self.if_then(looks - looks // COURTESY * COURTESY == COURTESY - 1):
                self.library("sched_yield", INDEX)

    def share(self, call: Word, parts: Word, board: Word) -> None:
        """The leader takes parts from the front and helpers from the back, so each tends to keep its data in cache."""
        for word, value in (_CALL, call), (_TAKEN, 0), (_DONE, 0), (_LEFT, parts):
            self.put(board + word, value)
        own, looks = self.variable(0), self.variable(0)
        for _ in self.repeat(lambda: self.count(board + _LEFT, -1) > 0):
            self.work(call, self.advance(own))
        for _ in self.repeat(lambda: self.get(board + _DONE) + self.value(own) < parts):
            self.give_way(self.advance(looks))


@cache
def replay() -> Any:
    """The function that runs a table of calls. After each step, each of `moves` adds its stride to its word."""
    code = _Scheduler(6)
    steps, table, length, moves, count, wanted = code.arguments
    led = code.variable(0)
    with code.if_then(wanted > 0):  # the helpers may be at work for another thread
        taken = Word(code, code.atomic_rmw("xchg", code.at(wanted + _RUNNING), WORD(1), "acq_rel"))
        code.advance(led, wanted * (1 - taken))
    board = code.value(led)
    for _ in code.range(0, steps):
        place = code.variable(table)
        for _ in code.repeat(lambda: code.value(place) < table + 8 * length):  # noqa: B023
            _, parts, shared, arguments = islice(code.words(call := code.value(place)), 4)
            with code.if_else(shared * board > 0) as (together, alone):
                with together:
                    code.share(call, parts, board)
                with alone:
                    for part in code.range(0, parts):
                        code.work(call, part)
            code.advance(place, 32 + 8 * arguments)
        for move in code.range(moves, moves + 8 * count, 16):
            word, stride = islice(code.words(move), 2)
            code.put(word, code.get(word) + stride)
    with code.if_then(board > 0):
        code.put(board + _RUNNING, 0)
    return code.finish(None, *[ctypes.c_int64] * len(code.arguments))


@cache
def _help() -> Any:
    code = _Scheduler(1)
    (board,), looks = code.arguments, code.variable(0)
    for _ in code.repeat(lambda: code.value(looks) * (1 - code.get(board + _RUNNING)) < LINGER):
        code.give_way(code.advance(looks))
        with code.if_then(code.get(board + _LEFT) > 0), code.if_then(code.count(board + _LEFT, -1) > 0):
            call = code.get(board + _CALL)  # it cannot change until this part is done
            code.work(call, code.get(call + 8) - 1 - code.count(board + _TAKEN, 1))
            code.count(board + _DONE, 1)
            code.store(WORD(0), looks)
    return code.finish(None, *[ctypes.c_int64] * len(code.arguments))
