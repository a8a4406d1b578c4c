"""The error of tracked joints, which is scored under any task."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from hmmx.arrays import Array
from hmmx.io.keypoints import LIMB_JOINTS, body_height
from hmmx.samples import Outcome


def joint_error(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """The mean 2-D error of the twelve limb joints in body heights, over all frames that have them.

    In each frame, left and right may swap.
    """
    errors = [
        _frame_errors(sample.truth.joints, prediction.joints)
        for sample, prediction, _ in outcomes
        if sample.truth.joints and prediction.joints
    ]
    known = np.concatenate([[], *errors])
    known = known[np.isfinite(known)]
    return {"joint_error": float(known.mean())} if len(known) else {}


def _frame_errors(truth: Mapping[str, Array], predicted: Mapping[str, Array]) -> Array:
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
    return errors.min(axis=0) / body_height(truth)
