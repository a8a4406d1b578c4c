"""Silhouettes as rows of bits: drawing cylinders, and counting the pixels that two share."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from hmmx.arrays import Array, floats
from hmmx.inference.jit import kernel


def rasterise(ends: Array, radii: Array, shape: tuple[int, int]) -> Array:
    """[N, height, words] uint64 pictures of round-ended cylinders. Pixel x is bit x of its row.

    `ends` is [N, C, 2, 2] and `radii` [C, 2] or [N, C, 2], in pixels.
    """
    rows = np.zeros((len(ends), shape[0], -(-shape[1] // 64)), np.uint64)
    _fill(floats(ends), floats(np.broadcast_to(radii, ends.shape[:3])), shape[1], rows)
    return rows


def unpack(rows: Array, width: int) -> Array:
    """Rows of bits as boolean pictures."""
    return np.unpackbits(rows.view(np.uint8), axis=-1, count=width, bitorder="little").view(bool)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(context: Any, word: Any) -> Any:
    """The number of set bits, as one machine instruction. For use inside kernels."""
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


@kernel
def _fill(ends: Array, radii: Array, width: int, rows: Array) -> None:
    """A cylinder's picture is convex, so each row is one span: over two discs and two edges."""
    ones = ~np.uint64(0)
    for n in range(ends.shape[0]):
        for c in range(ends.shape[1]):
            x0, y0, x1, y1 = ends[n, c, 0, 0], ends[n, c, 0, 1], ends[n, c, 1, 0], ends[n, c, 1, 1]
            r0, r1 = radii[n, c, 0], radii[n, c, 1]
            if not abs(x0 + y0 + x1 + y1) < np.inf or r0 + r1 <= 0:
                continue
            length = max(np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2), 1e-9)
            nx, ny = (y0 - y1) / length, (x1 - x0) / length
            top = max(int(np.ceil(min(y0 - r0, y1 - r1))), 0)
            for y in range(top, min(int(np.floor(max(y0 + r0, y1 + r1))) + 1, rows.shape[1])):
                low, high = 1e9, -1e9
                for x, reach in ((x0, r0**2 - (y - y0) ** 2), (x1, r1**2 - (y - y1) ** 2)):
                    if reach >= 0:
                        low, high = min(low, x - np.sqrt(reach)), max(high, x + np.sqrt(reach))
                for side in (-1.0, 1.0):
                    start, end = y0 + side * r0 * ny, y1 + side * r1 * ny
                    if (start <= y) != (end <= y):
                        along = (y - start) / (end - start)
                        x = (x0 + side * r0 * nx) * (1 - along) + (x1 + side * r1 * nx) * along
                        low, high = min(low, x), max(high, x)
                first, last = max(int(np.ceil(low)), 0), min(int(np.floor(high)), width - 1)
                if first <= last:
                    for word in range(first >> 6, (last >> 6) + 1):
                        left, right = max(first - 64 * word, 0), max(64 * word + 63 - last, 0)
                        rows[n, y, word] |= (ones << np.uint64(left)) & (ones >> np.uint64(right))
