"""The actor's outline and movement, frame by frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Interval

from hmmx import Feature, Streams
from hmmx.arrays import Array
from hmmx.io.video import DEFAULT_FPS
from hmmx.vision.foreground import foreground


@dataclass
class Silhouette(Feature):
    """The actor's shape on a grid, and their speed; from given masks or from a still camera."""

    grid: Annotated[int, Interval(ge=2, le=64)] = 16  # cells along each side
    mirror: bool = True  # also train on mirror images; turn off where left and right differ

    needs = ("mask|video",)
    cached = True

    def __call__(self, streams: Streams) -> Streams:
        masks = streams["mask"] if "mask" in streams else foreground(streams["video"])
        crops, places = zip(*map(_crop, masks), strict=True)
        left, top, centre, height = np.array(places).T
        seen = height > 0
        if not seen.any():
            return {"features": np.zeros((len(crops), self.grid**2 + 3))}
        # One scale for the whole clip, so that bending down shows as getting shorter.
        stature = np.quantile(height[seen], 0.9)
        t = np.arange(len(crops))
        centre, floor = (np.interp(t, t[seen], v[seen]) for v in (centre, top + height))
        side = 1.1 * stature
        squares = zip(crops, centre - left - side / 2, floor - top - side, strict=True)
        shapes = [self._cells(crop, x, y, side) for crop, x, y in squares]
        moves = np.gradient([centre, floor], axis=1) if len(t) > 1 else np.zeros((2, 1))
        pace = getattr(streams.get("video"), "fps", DEFAULT_FPS) / DEFAULT_FPS
        across, down = pace * moves / stature
        # Weighted to hold their own against the grid's many cells under PCA.
        motion = np.column_stack([60 * np.abs(across), 60 * down, 10 * height / stature])
        return {"features": np.hstack([shapes, motion])}

    def augment(self, streams: Streams) -> Iterable[Streams]:
        if self.mirror:
            cells = np.arange(self.grid**2).reshape(self.grid, -1)[:, ::-1].ravel()
            yield {"features": streams["features"][:, [*cells, -3, -2, -1]]}

    def _cells(self, crop: Array, left: float, top: float, side: float) -> Array:
        """How much of each cell of a square the actor covers."""
        size = 4 * self.grid
        scale = size / side
        move = np.array([[scale, 0, scale * (0.5 - left) - 0.5], [0, scale, -scale * top]])
        square = cv2.warpAffine(crop.astype(np.float32), move, (size, size))
        return cv2.resize(square, (self.grid, self.grid), interpolation=cv2.INTER_AREA).ravel()


def _crop(mask: Array) -> tuple[Array, tuple[float, float, float, float]]:
    """The mask within its bounds, and its left, top, centre column and height."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not height:
        return np.zeros((1, 1), bool), (0, 0, 0, 0)
    crop = mask[top : top + height, left : left + width] > 0
    return crop, (left, top, left + np.nonzero(crop)[1].mean() + 0.5, height)
