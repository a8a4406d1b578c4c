"""From a clip's 2-D joints to the directions of the body's parts in 3-D (eq. 7.5)."""

import warnings
from collections.abc import Mapping

import numpy as np

from hmmx.arrays import Array
from hmmx.io.keypoints import LIMB_JOINTS
from hmmx_pose import body

_FULL = 0.8  # a part that shows this share of its length lies in the picture's plane
# Of its two possible depths a part takes the one nearer this direction, as anatomy suggests.
_LIKELY = np.array(
    [
        body.Z,
        body.X,
        *[(1, 0, 2)] * 2,
        *[(-1, 0, 2)] * 2,
        (0.1, 0, 1),
        -body.Z,
        (-0.1, 0, 1),
        -body.Z,
    ]
)


def limb_points(joints: Mapping[str, Array]) -> Array:
    """[T, 12, 2], with left and right kept apart where an estimator confused them."""
    points = np.stack([joints[name] for name in LIMB_JOINTS], axis=1)
    return np.concatenate([_untangle(points[:, :6]), _untangle(points[:, 6:])], axis=1)


def estimate_pan(points: Array, nose: Array | None, height: float) -> float:
    """The view: how far from frontal by the shoulders' width, which way by nose and knees."""
    x = body.with_centres(points)[..., 0] / height
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        width = np.nanmedian(x[:, 0] - x[:, 1]) / (_FULL * body.LENGTHS[1])
        ahead = [np.nanmean(x[:, 8:10] - (x[:, 6:8] + x[:, 10:12]) / 2)]
        if nose is not None:
            ahead.append(np.nanmedian(nose[:, 0] / height - x[:, body.NECK]))
    # Estimators keep the shoulders a little apart even in profile.
    cosine = np.sign(width) * np.interp(abs(width), [0.35, 1], [0, 1])
    pan = np.degrees(np.arccos(np.nan_to_num(cosine)))
    return float(np.copysign(round(pan, -1), np.nansum(ahead)))


def lift(points: Array, height: float, pan: float, tilt: float) -> Array:
    """[T, 10, 3] directions in body space; NaN for a part that lacks a joint.

    What a part lacks of its length in the picture, it has in depth.
    """
    points = body.with_centres(points)
    seen = (points[:, body.LAST] - points[:, body.FIRST]) / (height * body.LENGTHS[:, None])
    view = body.camera(pan, tilt)
    # The square root would turn small errors in a part's length into large depths.
    length = np.linalg.norm(seen, axis=-1, keepdims=True)
    upright = np.linalg.norm(view[:2, 1])  # the share that the tilt leaves of an upright part
    depth = np.sqrt(1 - np.minimum(length / min(_FULL, 0.9 * upright), 1) ** 2)
    slant = view[2, 1] * body.unit(seen) @ body.unit(view[:2, 1])[:, None]
    likely = _LIKELY + body.STANDING
    depth = np.where(depth > 0, depth * np.where(likely @ view[2] < 0, -1, 1)[:, None], slant)
    across = body.unit(seen) * np.sqrt(1 - depth**2)
    directions = np.concatenate([across, depth], axis=-1) @ view
    directions[:, 1] = body.X
    return np.asarray(directions)


def _untangle(points: Array) -> Array:
    """Swap a pair of limbs wherever that continues their motion better."""
    swapped = points[:, [1, 0, 3, 2, 5, 4]]
    known = np.flatnonzero(np.isfinite(points).all(axis=(1, 2)))
    centred = [p - p[:, :2].mean(axis=1, keepdims=True) for p in (points, swapped)]
    flips, velocity = np.zeros(len(points), int), 0.0
    for before, t in zip(known, known[1:], strict=False):
        last = centred[flips[before]][before]
        if t - before <= 2:
            misses = [np.abs(option[t] - last - velocity).sum() for option in centred]
            flips[t] = misses[1] < 0.8 * misses[0]
        velocity = 0.7 * (centred[flips[t]][t] - last) * (t - before == 1)
    return np.where(flips[:, None, None], swapped, points)
