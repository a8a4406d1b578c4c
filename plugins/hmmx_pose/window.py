"""The window of 64 by 64 bits in which silhouettes are compared.

A shape is centred on its centroid and scaled by its spread, the root mean square distance from
there. Both hardly move when a thin limb is lost, and need no earlier frame.
"""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx_pose import body
from hmmx_pose.raster import rasterise

SIZE, CENTRE, SPREAD = 64, 31.5, 12.5
LAG = 3  # frames between the two silhouettes of a difference image
SLACK = 2  # pixels by which an outline may be off, as builds and clothes differ
_RADII = body.RADII + 0.008  # clothes and blur thicken a silhouette
_CELL = 8  # the side of a cell in the grid of centroids


def draw(ends: Array, centre: Array, spread: Array, wall: Array | float = np.inf) -> Array:
    """[N, 64] windows on to cylinders with [N, C, 2, 2] ends. Nothing shows below y = `wall`."""
    zoom = (SPREAD / spread)[:, None, None]
    inside = (ends - centre[:, None, None]) * zoom[..., None] + CENTRE
    shown = np.arange(SIZE) < (wall - centre[:, 1])[:, None] * zoom[:, 0] + CENTRE
    return np.asarray(rasterise(inside, _RADII * zoom, (SIZE, SIZE))[..., 0] * shown)


def locate(ends: Array, wall: Array | float = np.inf) -> tuple[Array, Array]:
    """The centroid and spread of the pictures of bodies of height one."""
    middle, wide = ends[:, body.TRUNK].mean(axis=(1, 2)), np.full(len(ends), 0.33)
    moments = _moments(draw(ends, middle, wide, wall)) * (wide / SPREAD)[:, None]
    return middle + moments[:, :2], moments[:, 2]


def grow(rows: Array, steps: int = 1) -> Array:
    """Shapes thickened by so many pixels."""
    for _ in range(steps):
        grown = rows | rows << 1 | rows >> 1
        grown[..., 1:] |= rows[..., :-1]
        grown[..., :-1] |= rows[..., 1:]
        rows = grown
    return rows


def difference(now: Array, before: Array) -> Array:
    """Around where two silhouettes differ by more than a flicker of their outlines."""
    return grow(now & ~grow(before) | before & ~grow(now), SLACK)


@kernel
def sample(mask: Array, centre: Array, spread: float) -> Array:
    """The window on to a mask."""
    rows, step = np.zeros(SIZE, np.uint64), spread / SPREAD
    for j in range(SIZE):
        row = int(np.floor(centre[1] + (j - CENTRE) * step + 0.5))
        if 0 <= row < mask.shape[0]:
            for i in range(SIZE):
                column = int(np.floor(centre[0] + (i - CENTRE) * step + 0.5))
                if 0 <= column < mask.shape[1] and mask[row, column]:
                    rows[j] |= np.uint64(1) << np.uint64(i)
    return rows


@kernel
def centroids(rows: Array) -> Array:
    """[N, cells, 2] for [N, 64] windows: the centroids of the filled cells, then -1."""
    found = np.full((len(rows), (SIZE // _CELL) ** 2, 2), -1, np.int8)
    for n in range(len(rows)):
        filled = 0
        for top in range(0, SIZE, _CELL):
            for left in range(0, SIZE, _CELL):
                area = sum_x = sum_y = 0
                for y in range(top, top + _CELL):
                    bits, x = int(rows[n, y] >> np.uint64(left) & np.uint64(255)), left
                    while bits:
                        area, sum_x, sum_y = (
                            area + (bits & 1),
                            sum_x + (bits & 1) * x,
                            sum_y + (bits & 1) * y,
                        )
                        bits, x = bits >> 1, x + 1
                if area >= _CELL // 2:
                    found[n, filled, 0] = (sum_x + area // 2) // area
                    found[n, filled, 1] = (sum_y + area // 2) // area
                    filled += 1
    return found


@kernel
def _moments(rows: Array) -> Array:
    """[N, 3]: the centroid, from the window's centre, and the spread."""
    moments = np.zeros((len(rows), 3))
    for n in range(len(rows)):
        area = sum_x = sum_y = squares = 0
        for y in range(SIZE):
            if rows[n, y]:
                for x in range(SIZE):
                    bit = int(rows[n, y] >> np.uint64(x) & np.uint64(1))
                    area, sum_x, sum_y = area + bit, sum_x + bit * x, sum_y + bit * y
                    squares += bit * (x * x + y * y)
        x_mean, y_mean = sum_x / area, sum_y / area
        moments[n, 0], moments[n, 1] = x_mean - CENTRE, y_mean - CENTRE
        moments[n, 2] = np.sqrt(squares / area - x_mean**2 - y_mean**2)
    return moments
