"""Where tracks begin: at motion that resembles a template's, or in a given box."""

import numpy as np

from hmmx import Streams
from hmmx.arrays import Array
from hmmx_pose.shape_flow.events import Events
from hmmx_pose.shape_flow.feature import FLOW_STRIDE
from hmmx_pose.shape_flow.matching import FLOW_UNITS, Evidence
from hmmx_pose.shape_flow.templates import PANS, Templates

Seeds = tuple[Array, Array, Array]
"""Poses, pans and [N, 3] windows."""

_NONE = np.zeros(0, int), np.zeros(0, int), np.zeros((0, 3))
_SMALLEST = 30  # the height of an actor, in pixels of the edge map
_HEIGHTS, _RATIO = 14, 1.2  # how many heights are tried at most, and how far apart
_STRIDE = 0.16  # between the places that are tried, in heights
_PLACES = 150  # at each height
_KEPT, _VIEWS = 16, 3  # windows for each action, and pans for each window


def find(frame: Streams, evidence: Evidence, events: Events, templates: Templates) -> Seeds:
    """Where the data has boxes, nothing but a box begins a track."""
    if "boxes" not in frame:
        return _from_motion(evidence, events, templates)
    box = frame["boxes"] / frame["zoom"]
    return _from_box(box, events, templates) if np.isfinite(box).all() else _NONE


def _from_motion(evidence: Evidence, events: Events, templates: Templates) -> Seeds:
    """For each action, the moving windows that fit it best, each at its likeliest pans."""
    heights = evidence.distances.shape[1] / _RATIO ** np.arange(_HEIGHTS)
    heights = heights[heights >= min(_SMALLEST, heights[0])]
    moving = evidence.flow @ np.full(4, FLOW_STRIDE**2 / FLOW_UNITS)
    windows = np.vstack([_moving_places(moving, height) for height in heights])
    if not len(windows):
        return _NONE
    flows, focus = templates.flows[events.entries], templates.focus[events.entries]
    fits = evidence.compare_all(flows, focus, windows)
    own = [events.action[events.entries] == action for action in range(len(events.labels))]
    chosen = _spread(np.array([fits[rows].max(axis=(0, 1)) for rows in own]), windows)
    poses, pans = [], []
    for entries, places in zip(own, chosen, strict=True):
        fit = fits[:, :, places][entries]
        pans.append(np.argsort(-fit.max(axis=0), axis=0, kind="stable")[:_VIEWS].T)
        poses.append(events.entries[entries][np.take_along_axis(fit.argmax(axis=0).T, pans[-1], 1)])
    return np.ravel(poses), np.ravel(pans), np.repeat(windows[chosen.ravel()], _VIEWS, axis=0)


def _spread(fits: Array, windows: Array) -> Array:
    """The best windows for each row of fits, with no one mover taking them all."""
    x, y, height = windows.T.astype(np.float32)
    chosen = []
    for _ in range(_KEPT):
        best = fits.argmax(axis=1)[:, None]
        gaps = np.maximum(np.abs(x - x[best]), np.abs(y - y[best])) / height[best]
        fits -= (gaps < 0.6) * np.float32(0.03) + ((gaps < 0.25) & (height == height[best]))
        chosen.append(best)
    return np.hstack(chosen)


def _from_box(box: Array, events: Events, templates: Templates) -> Seeds:
    """Each first pose at each pan, as tall as the box and at two heights below it."""
    entries = np.union1d(events.entries, np.flatnonzero(events.resting & (events.index == 0)))
    poses, pans, shrinkage = (
        grid.ravel() for grid in np.meshgrid(entries, np.arange(len(PANS)), 1.1 ** -np.arange(3))
    )
    outlines = templates.outlines[poses, pans, :, :2]
    low, high = outlines.min(axis=1), outlines.max(axis=1)
    heights = (shrinkage * (box[3] - box[1]) / (high - low)[:, 1])[:, None]
    return poses, pans, np.hstack([(box[:2] + box[2:] - heights * (low + high)) / 2, heights])


def _moving_places(moving: Array, height: float) -> Array:
    """The windows whose motion stands out most from that around them."""
    centres = [np.arange(0, FLOW_STRIDE * (side - 1), _STRIDE * height) for side in moving.shape]

    def within(reach: float) -> Array:
        offsets = np.array([[-reach], [reach]]) * height
        (top, bottom), (left, right) = (
            np.clip((along + offsets) / FLOW_STRIDE, 0, side - 1).astype(int)
            for along, side in zip(centres, moving.shape, strict=True)
        )
        band = moving[bottom] - moving[top]
        return (band[:, right] - band[:, left]) / height**2.5  # as if it were 1 high

    inner = within(0.45)
    contrast = inner / (within(0.8) + 0.003)
    ys, xs = np.nonzero(inner > 0.0007)
    best = np.argsort(-contrast[ys, xs], kind="stable")[:_PLACES]
    y, x = centres[0][ys[best]], centres[1][xs[best]]
    # Most movement is above the pelvis.
    return np.column_stack([x, y + 0.15 * height, np.full(len(x), height)])
