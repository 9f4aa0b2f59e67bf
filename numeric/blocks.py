"""Work on arrays in cache-sized blocks, on several threads, in memory that does not grow with the array."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

ALIGNMENT = 64  # bytes; a vector that straddles two cache lines takes twice as long to load
BLOCK_BYTES = 1 << 19
BYTES_PER_THREAD = 3 << 18  # fewer would not pay for waking it
HEAD_START = 1 << 19  # bytes that the calling thread gets through while the others wake
SMALL = 8192  # elements; up to here temporaries are cheaper than blocks
NARROW = 64  # along so short an axis, NumPy reduces far faster with the rows side by side

Arrays = Sequence[np.ndarray]

_local = threading.local()


def aligned_zeros(rows: int, length: int, dtype: np.dtype) -> np.ndarray:
    """Rows of at least this length, each of which starts a cache line."""
    size = math.ceil(length * dtype.itemsize / ALIGNMENT) * ALIGNMENT
    room = np.zeros(rows * size + ALIGNMENT, np.uint8)
    start = -room.ctypes.data % ALIGNMENT
    return room[start : start + rows * size].view(dtype).reshape(rows, size // dtype.itemsize)


def scratch(count: int, dtype: np.dtype) -> Arrays:
    """This thread's buffers, each one block long."""
    buffers = vars(_local).setdefault(dtype.char, [])
    if len(buffers) < count:
        buffers.extend(aligned_zeros(count - len(buffers), BLOCK_BYTES // dtype.itemsize, dtype))
    return buffers[:count]


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


@cache
def _pool() -> Any:
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    return ThreadPoolExecutor(os.cpu_count(), "numeric")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def in_blocks(
    work: Callable[[Arrays, Arrays], None],
    inputs: Arrays,
    results: int,
    dtype: np.dtype,
    working: np.dtype,
    block_bytes: int = BLOCK_BYTES,
) -> Arrays:
    """Call `work(inputs, outputs)` on blocks of type `working`. Gives the outputs, of type `dtype`."""
    count, shape = len(inputs), np.broadcast_shapes(*(array.shape for array in inputs))
    size = math.prod(shape)
    threads = _threads(size * working.itemsize)
    head_start = (threads - 1) * HEAD_START // working.itemsize
    length = min(block_bytes // working.itemsize, (size + head_start) // threads + 1)
    model = next((array for array in inputs if array.shape == shape), inputs[0])  # outputs follow its layout
    outputs = [np.empty_like(model, dtype, shape=shape) for _ in range(results)]
    whole = np.nditer(  # type: ignore[call-overload]
        [*inputs, *outputs],
        ["external_loop", "buffered", "ranged", "delay_bufalloc", "zerosize_ok"],
        [["readonly"]] * count + [["writeonly"]] * results,
        [working] * (count + results),
        casting="same_kind",
        buffersize=length,
    )

    def run(starts: Iterator[int]) -> None:
        with whole.copy() as part:
            for start in starts:
                part.iterrange = start, min(start + length, size)
                part.reset()
                for block in part:
                    work(block[:count], block[count:])

    with whole:
        _share(run, range(0, size, length), threads)
    return outputs


def in_rows(kernel: Callable[..., np.ndarray], inputs: Arrays, dtype: np.dtype) -> np.ndarray:
    """`kernel` works along the last axis. Here it is given a few rows at a time, of type `dtype`."""
    *leading, width = shape = np.broadcast_shapes(*(array.shape for array in inputs))
    if (count := math.prod(leading)) < 2 or count * width < SMALL:
        return kernel(*(array.astype(dtype, copy=False) for array in inputs))
    matrices = [np.broadcast_to(array, shape).reshape(count, width) for array in inputs]
    order: Any = "F" if width <= NARROW else "C"

    def rows(start: int, length: int) -> np.ndarray:
        return kernel(*(matrix[start : start + length].astype(dtype, order, copy=False) for matrix in matrices))

    one = rows(0, 1)[0]
    output, row_bytes = np.empty((count, *one.shape), dtype), max(width, one.size) * dtype.itemsize
    length = BLOCK_BYTES // row_bytes + 1

    def run(starts: Iterator[int]) -> None:
        for start in starts:
            output[start : start + length] = rows(start, length)

    _share(run, range(0, count, length), _threads(count * row_bytes))
    return output.reshape(*leading, *one.shape)


def _threads(size: int) -> int:
    return max(1, min(thread_count(), size // BYTES_PER_THREAD))


def _share(run: Callable[[Iterator[int]], None], blocks: range, threads: int) -> None:
    """Each thread draws the starts of its blocks from one iterator, so one that is held up takes fewer."""
    starts = iter(blocks)
    others = [_pool().submit(run, starts) for _ in range(threads - 1)]
    try:
        run(starts)
    finally:
        deque(starts, maxlen=0)  # after an interrupt, leave the other threads nothing to do
        for other in others:
            other.cancel() or other.result()
