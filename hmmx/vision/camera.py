"""A camera's pan, tilt and zoom, from the motion of the background.

A view is the [3, 3] similarity that takes a frame's pixels to those of the first frame.
"""

import logging
from collections.abc import Iterable

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.vision import flow

log = logging.getLogger(__name__)

_CORNERS = 300
_FEWEST = 24  # corners that have to agree on a motion; a few small objects have fewer
_AGREE = 1.0  # pixels
_FLOW = {"winSize": (15, 15), "maxLevel": 3}


def camera_views(frames: Iterable[Array]) -> Array:
    """[T, 3, 3] views. Most of the picture's detail has to belong to the background.

    Each frame is matched with a key frame, not with the one before it, so errors add up only when
    the key frame is renewed, and a still camera does not drift at all.
    """
    views: list[Array] = []
    lost = 0
    for frame in frames:
        grey = flow.grey(frame)
        if not views:
            views.append(np.eye(3))
            key, key_view, corners = grey, views[0], _corners(grey)
            continue
        step = np.linalg.solve(views[-2], views[-1]) if len(views) > 1 else np.eye(3)
        guess = np.linalg.solve(key_view, views[-1] @ step)
        motion, share = _match(key, corners, grey, guess)
        lost += motion is None
        views.append(views[-1] if motion is None else key_view @ motion)
        if share < 0.6:
            key, key_view, corners = grey, views[-1], _corners(grey)
    if lost:
        cause = "show too little background detail; the camera counts as still there"
        log.warning("%d of %d frames %s.", lost, len(views), cause)
    return np.array(views)


def transform(view: Array, points: Array) -> Array:
    """[..., 2] points under one view, or under one view each."""
    return np.einsum("...ij,...j->...i", view[..., :2, :2], points) + view[..., :2, 2]


def zoom(view: Array) -> float:
    """The first frame's pixels in one of this frame's."""
    return float(np.hypot(view[0, 0], view[1, 0]))


def _corners(grey: Array) -> Array:
    """Corners spread over the picture, so that one detailed object cannot outvote the rest."""
    spacing = max(4, int((grey.size / _CORNERS) ** 0.5 * 0.7))
    corners = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.001, spacing)
    return np.empty((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)


def _match(key: Array, corners: Array, grey: Array, guess: Array) -> tuple[Array | None, float]:
    """The motion from a frame to the key frame, and the share of the corners that agree on it."""
    if len(corners) < _FEWEST:
        return None, 0.0
    # Undoing the guess first leaves the flow only a small shift, and no zoom, to find.
    size = np.array(grey.shape[::-1])
    steadied = cv2.warpAffine(grey, guess[:2], size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(key, steadied, corners, None, **_FLOW)
    seen = transform(np.linalg.inv(guess), moved)
    usable = (found[:, 0] > 0) & ((seen > 7) & (seen < size - 8)).all(axis=1)
    if usable.sum() < _FEWEST:
        return None, 0.0
    fit = cv2.estimateAffinePartial2D
    motion, agree = fit(seen[usable], corners[usable], ransacReprojThreshold=_AGREE)
    if motion is None or agree.sum() < _FEWEST:
        return None, 0.0
    # Before a blank wall, the only corners that agree are those of a moving object.
    if (np.ptp(corners[usable][agree[:, 0] > 0], axis=0) < size / 3).all():
        return None, 0.0
    return np.vstack([motion, [0, 0, 1]]), float(agree.sum() / len(corners))
