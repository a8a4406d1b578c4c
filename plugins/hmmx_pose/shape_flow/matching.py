"""The two measures of a template in a window: Hausdorff distance, and flow similarity.

A window is x and y of the pelvis, and the standing height, in pixels of the edge map.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from hmmx import Streams
from hmmx.arrays import Array, floats, integers
from hmmx.inference.jit import kernel
from hmmx_pose.shape_flow.feature import FLOW_STRIDE, ORIENTATIONS, unpack
from hmmx_pose.shape_flow.motions import RATE

# Flow is averaged over squares of two cells a side, which overlap by one. Lengths are in heights.
GRID, CELL = 10, 0.11
LEFT, TOP = -CELL * (GRID + 1) / 2, -0.72
FLOW_UNITS = 48  # running sums are of whole numbers, so that they stay exact
FRACTION = 0.75  # of a template's points that lie within its partial Hausdorff distance
_FARTHEST = 31  # pixels
_STILL = 0.003  # the energy of flow that is as likely noise as movement
_CHANCE = 0.35  # the similarity of unrelated movements


@dataclass(frozen=True)
class Evidence:
    """One frame, prepared so that a window of any size takes the same short time."""

    distances: Array  # [orientations, H, W] L1 distance to the nearest such edge
    clutter: Array  # [H + 1, W + 1] running sums of the distances
    flow: Array  # [h + 1, w + 1, 4] running sums of the channels' square roots

    @classmethod
    def of(cls, frame: Streams, fps: float) -> Self:
        edges, channels = unpack(frame)
        distances = np.empty((ORIENTATIONS, *edges.shape), np.uint8)
        for bit, plane in enumerate(distances):
            cv2.distanceTransform(~edges & 1 << bit, cv2.DIST_L1, 3, plane, cv2.CV_8U)
        np.minimum(distances, _FARTHEST, out=distances)
        roots = cv2.convertScaleAbs(cv2.sqrt(channels), alpha=FLOW_UNITS * (fps / RATE) ** 0.5)
        clutter = cv2.integral(distances.sum(axis=0, dtype=np.uint8))
        return cls(distances, clutter, cv2.integral(roots))

    def fit(
        self, outlines: Array, which: Array, windows: Array, steps: Array, stiffness: Array
    ) -> tuple[Array, Array]:
        """Each window moved to where its outline fits best, and eq. 5.14 less eq. 5.5's cost.

        `steps` [tries, 3] are in heights, and a move costs `stiffness` times its square.
        """
        moved, fits = floats(windows).copy(), np.empty(len(windows))
        rows = outlines.reshape(-1, *outlines.shape[-2:])
        _fit(self.distances, self.clutter, rows, integers(which), steps, stiffness, moved, fits)
        return moved, fits

    def compare(self, flows: Array, focus: Array, which: Array, windows: Array) -> Array:
        """Eq. 5.15 for each window and its own template."""
        flows, focus = (part.reshape(-1, part.shape[-1]) for part in (flows, focus))
        return _compare(self._describe(windows), flows, focus, integers(which))

    def compare_all(self, flows: Array, focus: Array, windows: Array) -> Array:
        """[..., windows]: eq. 5.15 for each of these templates in every window."""
        described, rows = self._describe(windows), flows.reshape(-1, flows.shape[-1])
        squares = np.square(described).reshape(-1, 4) @ np.ones(4, np.float32)
        images = focus.reshape(len(rows), -1) @ squares.reshape(len(windows), -1).T
        fits = rows @ described.T
        _normalise(fits, np.square(rows).sum(axis=1), images)
        return fits.reshape(*flows.shape[:-1], -1)

    def _describe(self, windows: Array) -> Array:
        described = np.empty((len(windows), 4 * GRID**2), np.float32)
        _blur(self.flow, floats(windows), described)
        return described


@kernel
def hausdorff(
    distances: Array, outline: Array, x: float, y: float, height: float, counts: Array
) -> float:
    """Eq. 5.10, from template to image: the distance within which `FRACTION` of the points lie.

    Distances are whole pixels, so the rank is interpolated between them. `counts` is scratch.
    """
    counts[:] = 0
    _, rows, columns = distances.shape
    for point in range(len(outline)):
        column = int(x + height * outline[point, 0] + 1.5) - 1
        row = int(y + height * outline[point, 1] + 1.5) - 1
        if 0 <= row < rows and 0 <= column < columns:
            counts[distances[np.uint32(outline[point, 2]), np.uint32(row), np.uint32(column)]] += 1
    rank = FRACTION * len(outline)
    for distance in range(_FARTHEST + 1):
        if counts[distance] >= rank:
            return float(max(distance - 0.5 + rank / counts[distance], 0.0))
        rank -= counts[distance]
    return np.inf


@kernel
def _tolerance(clutter: Array, x: float, y: float, height: float) -> float:
    """The σ of eq. 5.14, in heights. It shrinks where edges are so dense that any outline fits."""
    rows, columns = clutter.shape
    left = min(max(int(x - 0.3 * height), 0), columns - 2)
    top = min(max(int(y - 0.5 * height), 0), rows - 2)
    right = min(max(int(x + 0.3 * height), left + 1), columns - 1)
    low = min(max(int(y + 0.5 * height), top + 1), rows - 1)
    total = clutter[low, right] - clutter[low, left] - clutter[top, right] + clutter[top, left]
    by_chance = 0.5 + total / (ORIENTATIONS * (right - left) * (low - top))
    return float(0.85 / (height / by_chance + 15))


@kernel
def _fit(
    distances: Array,
    clutter: Array,
    outlines: Array,
    which: Array,
    steps: Array,
    stiffness: Array,
    windows: Array,
    fits: Array,
) -> None:
    """Try each step along x, y and scale in turn, and keep those that fit better."""
    counts, tried = np.empty(_FARTHEST + 1, np.int32), np.empty(3)
    for n in range(len(windows)):
        outline, (x, y, height) = outlines[which[n]], windows[n]
        sigma = _tolerance(clutter, x, y, height)
        far = hausdorff(distances, outline, x, y, height, counts)
        fits[n] = np.exp(-0.5 * (far / (sigma * height)) ** 2)
        for step in range(len(steps)):
            for axis in range(3):
                for sign in (-1.0, 1.0):
                    tried[0], tried[1], tried[2] = windows[n, 0], windows[n, 1], windows[n, 2]
                    tried[axis] += sign * steps[step, axis] * height
                    far = hausdorff(distances, outline, tried[0], tried[1], tried[2], counts)
                    moved = (tried[0] - x) ** 2 + (tried[1] - y) ** 2 + (tried[2] - height) ** 2
                    fit = np.exp(-0.5 * (far / (sigma * tried[2])) ** 2)
                    fit -= stiffness[n] * moved / height**2
                    if fit > fits[n]:
                        fits[n], windows[n, axis] = fit, tried[axis]
                        break


@kernel
def _blur(sums: Array, windows: Array, described: Array) -> None:
    """Each window's four channels on the grid of squares, with speeds in heights."""
    columns, width = np.empty(GRID + 2, np.uint32), 4 * GRID
    corners = np.empty((GRID + 2, 4 * (GRID + 2)), np.int32)
    for n in range(len(windows)):
        x, y, height = windows[n]
        for j in range(GRID + 2):
            column = int((x + 0.5 + height * (LEFT + j * CELL)) / FLOW_STRIDE + 0.5)
            columns[j] = min(max(column, 0), sums.shape[1] - 1)
        for i in range(GRID + 2):
            row = int((y + 0.5 + height * (TOP + i * CELL)) / FLOW_STRIDE + 0.5)
            line = sums[min(max(row, 0), len(sums) - 1)]
            for j in range(GRID + 2):
                at = columns[j]
                corners[i, 4 * j], corners[i, 4 * j + 1] = line[at, 0], line[at, 1]
                corners[i, 4 * j + 2], corners[i, 4 * j + 3] = line[at, 2], line[at, 3]
        area = (2 * CELL * height / FLOW_STRIDE) ** 2
        scale = np.float32(1 / (area * FLOW_UNITS * np.sqrt(height)))
        for i in range(GRID):
            above, below, out = corners[i], corners[i + 2], described[n, i * width :]
            for k in range(width):
                box = np.int32(below[k + 8] - below[k] - above[k + 8] + above[k])
                out[k] = scale * np.float32(box)


@kernel
def _similarity(product: np.float32, template: np.float32, image: np.float32) -> float:
    """Eq. 5.15 from two flows' product and energies, less what chance gives any movement.

    The norm is halfway from the energies' geometric mean to their mean, so speed counts a little.
    """
    a, b = template + np.float32(_STILL), image + np.float32(_STILL)
    norm = np.float32(0.5) * np.sqrt(a * b) + np.float32(0.25) * (a + b)
    return float(product / norm - np.float32(_CHANCE) * max(template / a, image / b))


@kernel
def _normalise(products: Array, templates: Array, images: Array) -> None:
    for i in range(len(products)):
        for n in range(products.shape[1]):
            products[i, n] = _similarity(products[i, n], templates[i], images[i, n])


@kernel
def _compare(described: Array, flows: Array, focus: Array, which: Array) -> Array:
    fits = np.empty(len(which))
    for n in range(len(which)):
        a, b, weights = described[n], flows[which[n]], focus[which[n]]
        product = template = image = np.float32(0)
        for k in range(len(a)):
            product += a[k] * b[k]
            template += b[k] * b[k]
        for square in range(len(weights)):
            k = 4 * square
            image += weights[square] * (a[k] ** 2 + a[k + 1] ** 2 + a[k + 2] ** 2 + a[k + 3] ** 2)
        fits[n] = _similarity(product, template, image)
    return fits
