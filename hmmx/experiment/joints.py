"""The error of tracked joints, which is scored under any task."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from hmmx.arrays import Array
from hmmx.io.keypoints import LIMB_JOINTS, body_height
from hmmx.samples import Outcome


def joint_error(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """The mean 2-D error of the twelve limb joints in body heights, over all frames that have them.

    In each frame, left and right may swap. Frames in which the actor was lost have no error, so
    the share of the others stands beside it.
    """
    errors = [
        _frame_errors(sample.truth.joints, prediction.joints)
        for sample, prediction, _ in outcomes
        if sample.truth.joints and prediction.joints
    ]
    if not len(every := np.concatenate([[], *errors])):
        return {}
    found = every[np.isfinite(every)]
    share = {"joint_frames": len(found) / len(every)}
    return share | ({"joint_error": float(found.mean())} if len(found) else {})


def _frame_errors(truth: Mapping[str, Array], predicted: Mapping[str, Array]) -> Array:
    """For each frame that has true joints; NaN where none of those is predicted."""
    count = min(len(next(iter(joints.values()))) for joints in (truth, predicted))
    unknown = np.full((count, 2), np.nan)
    swapped = [
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
        for name in LIMB_JOINTS
    ]
    true, *found = (
        np.array([joints.get(name, unknown)[:count] for name in names])
        for joints, names in ((truth, LIMB_JOINTS), (predicted, LIMB_JOINTS), (predicted, swapped))
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # frames of NaN
        errors = np.nanmean(np.linalg.norm(true - np.array(found), axis=-1), axis=1)
    height = body_height(truth)
    return errors.min(axis=0)[np.isfinite(true + height).all(axis=2).any(axis=0)] / height
