"""Work on arrays in cache-sized blocks, in memory that does not grow with the array."""

import math
import os
from collections.abc import Callable, Sequence

import numpy as np

ALIGNMENT = 64  # bytes; a vector that straddles two cache lines takes twice as long to load
BLOCK_BYTES = 1 << 19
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
    model = next((array for array in inputs if array.shape == shape), inputs[0])  # outputs follow its layout
    outputs = [np.empty_like(model, dtype, shape=shape) for _ in range(results)]
    with np.nditer(  # type: ignore[call-overload]
        [*inputs, *outputs],
        ["external_loop", "buffered", "zerosize_ok"],
        [["readonly"]] * count + [["writeonly", "contig"]] * results,
        [working] * (count + results),
        casting="same_kind",
        buffersize=min(block_bytes // working.itemsize, math.prod(shape)),
    ) as blocks:
        for block in blocks:
            work(block[:count], block[count:])
    return outputs
