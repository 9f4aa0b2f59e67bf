"""The matrix product, by Goto's method: a panel of the right factor is packed, and a tile of sums stays in registers.

BLAS takes longer to enter than a small layer takes to work out, and its threads would compete with ours. Here each sum
is taken in order, so its bits do not depend on how the work is shared.
"""

from functools import cache
from itertools import islice, pairwise
from typing import Any

import numpy as np

from numeric.native.builder import REGISTER_BYTES, REGISTERS, Builder, Word
from numeric.native.program import Call

WIDEST = REGISTERS // 8  # vectors in a panel
DEEPEST = 256  # rows of a panel that are packed at once
PART_WORK = 1 << 19  # multiplications; fewer would not pay for handing them to another thread


def product(left: np.ndarray, right: np.ndarray, out: np.ndarray, row: np.ndarray, threads: int) -> Call:
    """out = left·right + row. `right` is contiguous, by rows or by columns, and `out` by rows."""
    (rows, depth), columns, lanes = left.shape, right.shape[1], REGISTER_BYTES // out.itemsize
    wanted = min(left.size * max(columns, lanes) // PART_WORK, 2 * threads) or 1
    vectors = -(-columns // lanes)
    panels = -(-vectors // WIDEST)
    panels = min(vectors, panels + panels % 2 * (wanted > 1 and panels > 1))
    bands = -(-wanted // panels)
    across = [min(vectors * k // panels * lanes, columns) for k in range(panels + 1)]
    down = [rows * k // bands for k in range(bands + 1)]
    parts = [word for band in pairwise(down) for panel in pairwise(across) for word in (*band, *panel)]
    arguments = depth, left, *left.strides, right, *right.strides, out, out.strides[0], row, *parts
    return Call(_kernel(out.dtype), bands * panels, wanted > 1, arguments)


@cache
def _kernel(dtype: np.dtype) -> Any:
    return _Product(dtype).finish()


class _Product(Builder):
    def __init__(self, dtype: np.dtype) -> None:
        super().__init__(2, dtype)
        arguments, part = self.arguments
        depth, left, self.down, self.along, right, below, beside = islice(words := self.words(arguments), 7)
        out, self.stride, row = islice(words, 3)
        self.top, self.bottom, start, stop = islice(self.words(arguments + 80 + 32 * part), 4)
        self.panel, self.width, self.out = self.buffer(DEEPEST * WIDEST), stop - start, out + start * self.size
        for done in self.range(0, depth, DEEPEST):
            self.left, self.depth = left + done * self.along, (depth - done).at_most(DEEPEST)
            corner = right + done * below + start * beside
            with self.if_then(beside > self.size):
                self.pack_columns(corner, beside)
            begun = done.at_most(1)  # the sums start from `row`, and go on from `out`
            sums = row + begun * (out - row) + start * self.size, begun * self.stride
            for vectors in range(1, WIDEST + 1):
                with self.if_then((self.width + (self.lanes - 1)) // self.lanes == vectors):
                    columns = range(0, vectors * self.lanes, self.lanes)
                    with self.if_then(beside <= self.size):
                        self.pack_rows(corner, below, columns)
                    self.tiles(columns, *sums)

    def packed(self, k: Word, column: Any) -> Word:
        return self.panel + k * (WIDEST * REGISTER_BYTES) + column * self.size

    def pack_rows(self, right: Word, stride: Word, columns: range) -> None:
        masks = {column: self.first(self.width - column) for column in columns}
        for k in self.range(0, self.depth):
            for column, mask in masks.items():
                self.write(self.read(right + k * stride + column * self.size, mask), self.packed(k, column))

    def pack_columns(self, right: Word, stride: Word) -> None:
        """A square at a time, which is transposed by as many perfect shuffles as halve its side to 1."""
        half = self.lanes // 2
        halves = [[lane // 2 + lane % 2 * self.lanes + start for lane in range(self.lanes)] for start in (0, half)]
        for column in self.range(0, self.width, self.lanes):
            for k in self.range(0, self.depth, self.lanes):
                corner, mask = right + k * self.size, self.first(self.depth - k)
                columns = [(column + lane).at_most(self.width - 1) for lane in range(self.lanes)]
                square = [self.read(corner + j * stride, mask) for j in columns]
                for _ in range(half.bit_length()):
                    square = [self.shuffle(a, b, order) for a, b in zip(square, square[half:]) for order in halves]
                for lane, vector in enumerate(square):
                    self.write(vector, self.packed(k + lane, column))

    def tiles(self, columns: range, sums: Word, stride: Word) -> None:
        """A tile that hangs over the bottom repeats the last row."""
        height = min(8, (REGISTERS - 1) // len(columns) - 1)
        masks = {columns[-1]: self.first(self.width - columns[-1])}
        for top in self.range(self.top, self.bottom, height):
            rows = [(top + i).at_most(self.bottom - 1) for i in range(height)]
            starts = [self.left + i * self.down for i in rows]
            tile = [
                [self.variable(self.read(sums + i * stride + j * self.size, masks.get(j))) for j in columns]
                for i in rows
            ]
            for k in self.range(0, self.depth):
                factors = [self.read(self.packed(k, j)) for j in columns]
                for start, totals in zip(starts, tile):
                    number = self.read_one(start + k * self.along)
                    for factor, total in zip(factors, totals):
                        self.store(self.step("fma", number, factor, self.load(total)), total)
            for i, totals in zip(rows, tile):
                for j, total in zip(columns, totals):
                    self.write(self.load(total), self.out + i * self.stride + j * self.size, masks.get(j))
