"""Following one object by its colours."""

from collections.abc import Iterable

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.vision.camera import transform, zoom

_LEVELS = 16  # of each colour channel
_LOST = 0.3  # share of the object's first mass below which it counts as hidden
_FOUND = 0.6  # and from which it is recognised after that
_WHOLE = 0.9


def follow(frames: Iterable[Array], views: Array, box: Array) -> Array:
    """[T, 2] places of the first box's centre in the first frame's pixels; NaN while hidden.

    Mean shift climbs a map of how much likelier each pixel's colour is on the object than around
    it. It starts where the object's velocity and the camera's motion would take it.
    """
    place, reach = (box[:2] + box[2:] - 1) / 2, (box[2:] - box[:2]) / 2
    track, velocity, hidden = np.full((len(views), 2), np.nan), np.zeros(2), 0
    for t, (frame, view) in enumerate(zip(frames, views, strict=False)):
        if t == 0:
            odds = _colour_odds(frame, box)
            centre, first_mass = _climb(_belonging(frame, odds), place, reach)
            offset, place, track[0] = place - centre, centre, place
            continue
        belonging, scale = _belonging(frame, odds), zoom(view)
        expected = transform(np.linalg.inv(view), place + velocity * (hidden + 1))
        centre, mass = _climb(belonging, expected, reach / scale)
        if mass * scale**2 < _FOUND * first_mass:
            start = _search(belonging, expected, reach / scale, 3 + hidden)
            found, more = _climb(belonging, start, reach / scale)
            if more * scale**2 >= _FOUND * first_mass:
                centre, mass = found, more
        if mass * scale**2 <= (_FOUND if hidden else _LOST) * first_mass:
            hidden += 1
            continue
        moved = transform(view, centre)
        velocity += 0.5 * ((moved - place) / (hidden + 1) - velocity)
        place, hidden = moved, 0
        # The centre of what the picture's edge has left of the object is not the object's.
        margin = np.minimum(centre, np.array(frame.shape[1::-1]) - 1 - centre) - reach / scale
        if margin.min() >= 0 or mass * scale**2 > _WHOLE * first_mass:
            track[t] = place + offset
    return track


def _codes(frame: Array) -> Array:
    blue, green, red = cv2.split(frame // (256 // _LEVELS))
    return (blue.astype(np.int16) * _LEVELS + green) * _LEVELS + red


def _belonging(frame: Array, odds: Array) -> Array:
    return odds.take(_codes(frame))


def _colour_odds(frame: Array, box: Array) -> Array:
    """For each colour, from 0 to 1, how much more common it is in the box than around it."""
    from scipy.ndimage import gaussian_filter

    def counts(corners: Array) -> Array:
        left, top, right, bottom = np.maximum(np.rint(corners), 0).astype(int)
        codes = _codes(frame[top : max(bottom, top + 1), left : max(right, left + 1)])
        histogram = np.bincount(codes.ravel(), minlength=_LEVELS**3).astype(float)
        # Blurred, so that a slight change of light does not make a new colour.
        return gaussian_filter(histogram.reshape([_LEVELS] * 3), 0.6).ravel()

    size = box[2:] - box[:2]
    inside = counts(box)
    around = np.maximum(counts(box + np.r_[-size, size]) - inside, 0)
    odds = (inside - around) / (inside + around + 1e-3 * inside.max())
    return np.maximum(odds, 0).astype(np.float32)


def _climb(belonging: Array, centre: Array, reach: Array) -> tuple[Array, float]:
    """Where mean shift ends, and the mass there. Its window leaves the object room to grow."""
    mass = 0.0
    for _ in range(20):
        corner, window = _window(belonging, centre, 1.3 * reach + 1)
        if not (mass := float(window.sum())):
            break
        moments = [window.sum(axis) @ np.arange(window.shape[1 - axis]) for axis in (0, 1)]
        before, centre = centre, corner + np.array(moments) / mass
        if np.abs(centre - before).max() < 0.05:
            break
    return centre, mass


def _search(belonging: Array, centre: Array, reach: Array, widths: float) -> Array:
    """The object-sized patch with most mass, within so many of the object's widths."""
    centre = np.clip(centre, 0, np.array(belonging.shape[::-1]) - 1)
    corner, window = _window(belonging, centre, 2 * widths * reach + 1)
    size = np.maximum(2 * reach, 1).astype(int).tolist()
    return corner + cv2.minMaxLoc(cv2.blur(window, size, borderType=cv2.BORDER_CONSTANT))[3]


def _window(image: Array, centre: Array, reach: Array) -> tuple[Array, Array]:
    low, high = (
        np.maximum(np.rint(c), 0).astype(int) for c in (centre - reach, centre + reach + 1)
    )
    return low, image[low[1] : high[1], low[0] : high[0]]
