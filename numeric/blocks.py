"""Work on arrays in cache-sized blocks, on several threads, in memory that does not grow with the array."""

import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

ALIGNMENT = 64  # bytes; a vector that straddles two cache lines takes twice as long to load
BLOCK_BYTES = 1 << 19
BYTES_PER_THREAD = 3 << 18  # fewer would not pay for waking it
HEAD_START = 1 << 19  # bytes that the calling thread gets through while the others wake
SMALL = 8192  # elements; up to here temporaries are cheaper than blocks

Arrays = Sequence[np.ndarray]


def aligned_zeros(rows: int, length: int, dtype: np.dtype) -> np.ndarray:
    """Rows of at least this length, each of which starts a cache line."""
    size = math.ceil(length * dtype.itemsize / ALIGNMENT) * ALIGNMENT
    room = np.zeros(rows * size + ALIGNMENT, np.uint8)
    start = -room.ctypes.data % ALIGNMENT
    return room[start : start + rows * size].view(dtype).reshape(rows, size // dtype.itemsize)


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


def enlist(count: int, work: Callable[..., None], *args: Any) -> list[Any]:
    """Futures of `work` on so many other threads. There are none once Python has begun to exit."""
    try:
        return [_pool().submit(work, *args) for _ in range(count)]
    except RuntimeError:
        return []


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
    threads = max(1, min(thread_count(), size * working.itemsize // BYTES_PER_THREAD))
    head_start = (threads - 1) * HEAD_START // working.itemsize
    length = min(block_bytes // working.itemsize, (size + head_start) // threads + 1)
    model = next((array for array in inputs if array.shape == shape), inputs[0])  # outputs follow its layout
    outputs = [np.empty_like(model, dtype, shape=shape) for _ in range(results)]
    whole = np.nditer(  # type: ignore[call-overload]
        [*inputs, *outputs],
        ["external_loop", "buffered", "ranged", "delay_bufalloc", "zerosize_ok"],
        [["readonly"]] * count + [["writeonly", "contig"]] * results,
        [working] * (count + results),
        casting="same_kind",
        buffersize=length,
    )

    def run() -> None:
        with whole.copy() as part:
            for start in starts:
                part.iterrange = start, min(start + length, size)
                part.reset()
                for block in part:
                    work(block[:count], block[count:])

    starts = iter(range(0, size, length))  # threads draw from one iterator, so one that is held up takes fewer
    others = enlist(threads - 1, run)
    with whole:
        try:
            run()
        finally:
            deque(starts, maxlen=0)  # after an interrupt, leave the other threads nothing to do
            for other in others:
                other.cancel() or other.result()
    return outputs
