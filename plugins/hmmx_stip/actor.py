"""Where the actor is, and how much an interest point counts for its place (α of eq. 6.14)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hmmx import Streams
from hmmx.arrays import Array, floats, integers
from hmmx.inference.jit import kernel

MEMORY = 4  # earlier frames whose points join the cluster
# In shorter sides of the frame:
_BANDWIDTH = 0.3  # wide enough that two waving hands make one cluster
_SMALLEST = 0.25  # the least box that points are weighed by


@dataclass(frozen=True)
class Placed:
    """A clip's points, frame after frame. Lengths are in shorter sides of the frame."""

    offsets: Array  # [T + 1] the points of frame t are offsets[t]:offsets[t + 1]
    frames: Array  # [N]
    relative: Array  # [N, 2] from the middle of the actor
    absolute: Array  # [N, 2] from the middle of the frame
    weights: Array  # [N] from 1 on the actor down to 0 far away
    boxes: Array  # [T, 4] the actor's, in pixels; NaN where nothing moves

    @classmethod
    def of(cls, streams: Streams) -> Self:
        """The actor is in the "boxes" stream, and where that has none, among the points."""
        counts = [len(points) for points in streams["points"]]
        offsets, frames = np.cumsum([0, *counts]), np.repeat(np.arange(len(counts)), counts)
        points, size = floats(np.concatenate(streams["points"])), streams["frame_size"][0]
        unit = float(min(size))
        boxes = _cluster_boxes(points, integers(offsets), _BANDWIDTH * unit)
        if "boxes" in streams:
            boxes = np.where(np.isnan(streams["boxes"]), boxes, streams["boxes"])
        first, last = boxes[frames, :2], boxes[frames, 2:]
        relative = (points - (first + last) / 2) / unit
        # A point counts half at the edge of a window twice the size of the box.
        beyond = relative / np.maximum((last - first) / unit, _SMALLEST)
        weights = 1 / (1 + np.square(beyond).sum(axis=1) ** 3)
        return cls(offsets, frames, relative, (points - (size - 1) / 2) / unit, weights, boxes)


@kernel
def _cluster_boxes(points: Array, offsets: Array, bandwidth: float) -> Array:
    """Mean shift over each frame's recent points. The box spans two deviations on every side."""
    boxes = np.full((len(offsets) - 1, 4), np.nan)
    for t in range(len(boxes)):
        recent = points[offsets[max(0, t - MEMORY)] : offsets[t + 1]]
        if not len(recent):
            continue
        x = y = width = height = 0.0
        for step in range(5):
            total = sum_x = sum_y = square_x = square_y = 0.0
            for n in range(len(recent)):
                dx, dy = recent[n, 0] - x, recent[n, 1] - y
                # The first step takes the plain mean.
                distance = (dx * dx + dy * dy) / bandwidth**2 if step else 0.0
                weight = 1 / (1 + distance * distance)
                total += weight
                sum_x, sum_y = sum_x + weight * dx, sum_y + weight * dy
                square_x, square_y = square_x + weight * dx * dx, square_y + weight * dy * dy
            x, y = x + sum_x / total, y + sum_y / total
            width = 2 * np.sqrt(max(square_x / total - (sum_x / total) ** 2, 0.0))
            height = 2 * np.sqrt(max(square_y / total - (sum_y / total) ** 2, 0.0))
        boxes[t, 0], boxes[t, 1] = x - width, y - height
        boxes[t, 2], boxes[t, 3] = x + width, y + height
    return boxes
