"""Finding the actor, and what each frame shows of them."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import NamedTuple

import cv2
import numpy as np

from hmmx import MismatchError, Streams
from hmmx.arrays import Array
from hmmx.vision.foreground import foreground
from hmmx_pose import window

_MIN_AREA = 12  # pixels; less is no actor


class Sighting(NamedTuple):
    """The actor in one frame."""

    place: Array  # the centroid's x and y, and the spread, in the video's pixels
    shape: Array  # the silhouette in the window
    near: Array  # the same, with its slack
    change: Array  # the difference image; it has no rows until there is a frame to compare
    velocity: Array  # of the centroid, in spreads a frame; NaN on first sight


class Watcher:
    """Turns masks into sightings as they come. It never looks ahead."""

    def __init__(self, zoom: float = 1.0) -> None:
        self.zoom = zoom  # video pixels to one of the mask's
        self.recent: deque[tuple[Array, Array, Array]] = deque(maxlen=window.LAG)

    def __call__(self, mask: Array, box: Array | None = None) -> Sighting | None:
        crop, corner = _isolate(mask, None if box is None else box / self.zoom)
        moments = cv2.moments(crop, binaryImage=True)
        # Someone who is half out of the picture has no shape to judge by.
        left, right = corner[0] == 0, corner[0] + crop.shape[1] == mask.shape[1]
        cut_off = (left and crop[:, 0].mean() > 0.25) or (right and crop[:, -1].mean() > 0.25)
        if (area := moments["m00"]) < _MIN_AREA or cut_off:
            self.recent.clear()
            return None
        centre = corner + (moments["m10"] / area, moments["m01"] / area)
        spread = ((moments["mu20"] + moments["mu02"]) / area) ** 0.5
        shape = window.sample(crop, centre - corner, spread)
        change, velocity = shape[:0], np.full(2, np.nan)
        if self.recent:
            velocity = (centre - self.recent[-1][2]) / spread
        if len(self.recent) >= window.LAG:
            old, old_corner, _ = self.recent[-window.LAG]
            change = window.difference(shape, window.sample(old, centre - old_corner, spread))
        self.recent.append((crop, corner, centre))
        place = np.array([*((centre + 0.5) * self.zoom - 0.5), spread * self.zoom])
        return Sighting(place, shape, window.grow(shape, window.SLACK), change, velocity)

    def push(self, frame: Streams) -> list[Sighting | None]:
        if "mask" not in frame:
            raise MismatchError(
                "A pose model streams masks. Subtract the background first, and push 'mask'."
            )
        return [self(frame["mask"], frame.get("boxes"))]

    def finish(self) -> list[Sighting | None]:
        return []


def sightings(streams: Streams) -> list[Sighting | None]:
    """From the given masks or else the foreground, within the given boxes if there are any."""
    masks: Iterator[Array] = iter(
        streams["mask"] if "mask" in streams else foreground(streams["video"])
    )
    first, zoom = next(masks), 1.0
    if "mask" not in streams:
        zoom = next(iter(streams["video"])).shape[1] / first.shape[1]
    boxes: Iterable[Array | None] = chain(streams.get("boxes", ()), repeat(None))
    return list(map(Watcher(zoom), chain([first], masks), boxes))


def _isolate(mask: Array, box: Array | None) -> tuple[Array, Array]:
    """The part of the mask that holds the actor, and its corner. Far specks are left out."""
    pixels, corner = (np.asarray(mask) > 0).view(np.uint8), np.zeros(2, int)

    def cut(low: Array, high: Array) -> None:
        nonlocal pixels, corner
        (left, top), (right, bottom) = np.maximum([low, high], 0).astype(int).tolist()
        pixels, corner = pixels[top:bottom, left:right], corner + (left, top)

    if box is not None and np.isfinite(box).all():
        margin = 0.1 * (box[3] - box[1])
        cut(box[:2] - margin, box[2:] + margin + 1)
    left, top, width, height = cv2.boundingRect(pixels) if pixels.size else (0, 0, 0, 0)
    if not height:
        return np.zeros((1, 1), np.uint8), corner
    cut(np.array([left, top]), np.array([left + width, top + height]))
    count, _, parts, _ = cv2.connectedComponentsWithStats(pixels)
    if count > 2:
        large = parts[1:][parts[1:, 4] >= 0.2 * parts[1:, 4].max()]
        low, high = large[:, :2].min(axis=0), (large[:, :2] + large[:, 2:4]).max(axis=0)
        margin = 0.3 * (high - low).max()
        cut(low - margin, high + margin)
    return pixels.copy(), corner
