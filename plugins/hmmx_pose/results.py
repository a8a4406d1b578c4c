"""From a path of templates to what the user sees: joints, their table, and the skeleton."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hmmx import Overlay, Prediction
from hmmx.arrays import Array
from hmmx.io.keypoints import LIMB_JOINTS
from hmmx_pose import body
from hmmx_pose.actor import Sighting
from hmmx_pose.templates import Templates

_BONES = np.r_[np.c_[body.FIRST, body.LAST], [(6, 7)]]  # the parts, and the line of the hips


def with_poses(
    prediction: Prediction,
    labels: Array,
    path: Array,
    seen: Sequence[Sighting | None],
    templates: Templates,
) -> Prediction:
    """Set each frame's pose where the actor was seen. Other frames get NaN."""
    places = np.array([sighting.place if sighting else [np.nan] * 3 for sighting in seen])
    points = places[:, None, :2] + places[:, None, 2:] * templates.joints[path]
    joints = dict(zip(LIMB_JOINTS, points.swapaxes(0, 1), strict=True))
    pan = np.where(np.isnan(places[:, 0]), np.nan, templates.pan[path])
    table = {"frame": np.arange(len(path)), "label": labels, "pan": pan}
    for name, track in joints.items():
        table[f"{name}_x"], table[f"{name}_y"] = track.T.round(2)
    lines = body.with_centres(points)[:, _BONES].reshape(len(path), -1, 4)
    overlays = [Overlay(str(labels[t]), points[t], lines=lines[t]) for t in range(len(path))]
    return replace(prediction, joints=joints, tables={"joints": table}, overlays=overlays)
