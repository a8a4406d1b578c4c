"""The silhouette of an actor before a still camera."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.io.video import shrink

WORKING_PIXELS = 200 * 150
_SAMPLES = 24  # the scene is judged from between this many frames and twice as many


def foreground(frames: Iterable[Array], pixels: int = WORKING_PIXELS) -> Iterator[Array]:
    """A boolean mask per frame, reduced to at most `pixels`. The frames are read twice."""
    samples = np.array([_prepare(frame, pixels) for frame in _spread(frames)])
    scene = np.median(samples, axis=0).astype(np.uint8)
    differences = np.array([_difference(sample, scene) for sample in samples])
    threshold = _threshold(differences)
    moving = np.array([_mask(difference, threshold) for difference in differences])
    scene, thresholds = _without_actor(scene, moving, threshold)
    for frame in frames:
        yield _mask(_difference(_prepare(frame, pixels), scene), thresholds)


def _spread(frames: Iterable[Array]) -> list[Array]:
    """Evenly spaced frames of a video whose length is not known beforehand."""
    kept, step = [], 1
    for t, frame in enumerate(frames):
        if t % step == 0:
            kept.append(frame)
        if len(kept) == 2 * _SAMPLES:
            kept, step = kept[::2], 2 * step
    return kept


def _prepare(frame: Array, pixels: int) -> Array:
    return cv2.GaussianBlur(shrink(frame, pixels), (3, 3), 0.6)


def _difference(a: Array, b: Array) -> Array:
    blue, green, red = cv2.split(cv2.absdiff(a, b))
    return cv2.max(cv2.max(blue, green), red)


def _threshold(differences: Array) -> float:
    """Well above the noise, and a share of the actor's own contrast."""
    peaks = np.median(differences.reshape(len(differences), -1).max(axis=1))
    return float(max(4 * np.median(differences[:, ::2, ::2]) + 2, 0.2 * peaks))


def _mask(difference: Array, threshold: float | Array) -> Array:
    """What differs, less the parts that are specks beside the largest."""
    mask = difference > threshold
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
    _, parts, stats, _ = cv2.connectedComponentsWithStats(closed)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return np.asarray(areas >= max(0.15 * areas.max(), 4))[parts]


def _without_actor(scene: Array, moving: Array, threshold: float) -> tuple[Array, float | Array]:
    """The median scene, less the body of an actor who never leaves the spot, and its thresholds.

    Such a body is an upright shape that touches the motion and differs from what lies to its
    left and right. It is painted over from the sides, which is only as true as the scene is plain.
    """
    swept = moving.any(axis=0)
    centres = [np.nonzero(mask)[1].mean() for mask in moving if mask.any()]
    if not centres:
        return scene, threshold
    height = np.ptp(np.nonzero(swept)[0]) + 1
    if np.ptp(np.quantile(centres, [0.1, 0.9])) > 0.6 * height:
        return scene, threshold
    reach = max(3, scene.shape[1] // 6)
    padded = np.pad(scene, ((0, 0), (reach, reach), (0, 0)), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=1)
    sides = np.median(windows[..., :: max(1, reach // 8)], axis=-1).astype(np.uint8)
    contrast = _difference(scene, sides)
    texture = 3.5 * np.median(contrast)
    upright = (contrast > max(0.8 * threshold, texture)).view(np.uint8)
    upright = cv2.morphologyEx(upright, cv2.MORPH_OPEN, np.ones((3, 2), np.uint8))
    upright = cv2.morphologyEx(upright, cv2.MORPH_CLOSE, np.ones((7, 3), np.uint8))
    parts = cv2.connectedComponents(upright)[1]
    near = cv2.dilate(swept.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    body = np.isin(parts, parts[near & (parts > 0)])
    body = cv2.dilate(body.view(np.uint8), np.ones((3, 3), np.uint8))  # with its blurred edge
    thresholds = np.where(body, max(threshold, texture), threshold)
    return np.where(body[..., None], sides, scene), thresholds
