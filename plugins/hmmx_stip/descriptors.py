"""SIFT-like histograms of gradients and of flow around interest points (thesis 6.2).

A descriptor is 4 rows × 4 columns × 8 directions, in bytes. Directions start along +x and turn
towards +y.
"""

from collections.abc import Sequence

import numpy as np

from hmmx.arrays import Array, integers
from hmmx.inference.jit import kernel

LENGTH = 128
_MIRRORED = np.arange(LENGTH).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel()


def describe(dx: Array, dy: Array, floor: float, points: Array, cells: Sequence[int]) -> Array:
    """[N, scales, 128] for a field of vectors, at pixels [N, 2], with cells of these sizes.

    Histograms are normalised and square-rooted. `floor` is added to the mean length of the
    vectors first, so that a field which is weaker than it stays weak.
    """
    return _histograms(_integral(dx, dy), floor, integers(points), np.array(cells))


def mirrored(descriptors: Array) -> Array:
    """The descriptors [N, ..., 128] that the same points have in the mirror image."""
    return descriptors.take(_MIRRORED, axis=-1)


@kernel
def _integral(dx: Array, dy: Array) -> Array:
    """Summed-area tables [H + 1, W + 1, 8]. A vector is split between two directions."""
    height, width = dx.shape
    table = np.zeros((height + 1, width + 1, 8), np.float32)
    zero, root = np.float32(0), np.float32(2**0.5)
    for y in range(height):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero
        for x in range(width):
            u, v = dx[y, x], dy[y, x]
            s0 += max(u - abs(v), zero)
            s1 += max(min(u, v), zero) * root
            s2 += max(v - abs(u), zero)
            s3 += max(min(-u, v), zero) * root
            s4 += max(-u - abs(v), zero)
            s5 += max(min(-u, -v), zero) * root
            s6 += max(-v - abs(u), zero)
            s7 += max(min(u, -v), zero) * root
            row = (s0, s1, s2, s3, s4, s5, s6, s7)
            for k in range(8):
                table[y + 1, x + 1, k] = table[y, x + 1, k] + row[k]
    return table


@kernel
def _histograms(table: Array, floor: float, points: Array, cells: Array) -> Array:
    height, width = table.shape[0] - 1, table.shape[1] - 1
    descriptors = np.empty((len(points), len(cells), LENGTH), np.uint8)
    bins = np.empty(LENGTH, np.float32)
    for n in range(len(points)):
        for scale, cell in enumerate(cells):
            for place in range(16):
                row, column = divmod(place, 4)
                # The point's own row and column belong to no cell, which keeps the grid symmetric.
                y = points[n, 1] + (row - 2) * cell + row // 2
                x = points[n, 0] + (column - 2) * cell + column // 2
                top, bottom = min(max(y, 0), height), min(max(y + cell, 0), height)
                left, right = min(max(x, 0), width), min(max(x + cell, 0), width)
                for k in range(8):
                    below = table[bottom, right, k] - table[bottom, left, k]
                    above = table[top, right, k] - table[top, left, k]
                    bins[8 * place + k] = max(below - above, np.float32(0))
            factor = np.float32(512**2 / (bins.sum() + floor * (4 * cell) ** 2))
            for i in range(LENGTH):
                descriptors[n, scale, i] = min(int(np.sqrt(bins[i] * factor) + 0.5), 255)
    return descriptors
