"""Learning an action from one clip: key poses, and the primitives between them (section 7.2.1)."""

from collections.abc import Mapping, Sequence

import numpy as np

from hmmx import DataError
from hmmx.arrays import Array
from hmmx.io.keypoints import body_height
from hmmx_pose import body
from hmmx_pose.actions import Action, rotations_between
from hmmx_pose.actor import Sighting
from hmmx_pose.fitting import fill_gaps, outline
from hmmx_pose.lifting import estimate_pan, lift, limb_points

_SHORTEST, _SHORTEST_CYCLE = 2, 8  # frames of a primitive, and of a cycle
_IDLE = np.radians(12)
_TOLERANCE = 0.025  # body heights by which interpolated joints may miss, as a root mean square
# What a cycle may leave open and cut off, as a share of the clip's range of poses. For an
# action that goes one way, the two come to all of it.
_CLOSED = 0.7


def learn_action(
    label: str,
    joints: Mapping[str, Array],
    seen: Sequence[Sighting],
    tilt: float = 0.0,
    key_frames: Sequence[int] | None = None,
) -> Action:
    """The action that a clip shows, from its 2-D joints and its silhouettes."""
    from scipy.ndimage import gaussian_filter1d, median_filter
    from scipy.signal import detrend

    if not (height := body_height(joints)) > 0:
        raise DataError("No frame has the joints of a whole body, from shoulders to ankles.")
    height /= np.cos(np.radians(tilt))
    points = limb_points(joints)
    pan = estimate_pan(points, joints.get("nose"), height)
    view = body.camera(pan, tilt)
    directions = fill_gaps(lift(points, height, pan, tilt), seen, view)
    if key_frames is None:
        directions = median_filter(directions, (3, 1, 1), mode="nearest")
        directions = body.unit(gaussian_filter1d(directions, 0.6, axis=0, mode="nearest"))
    directions = _without_stance(directions)
    feet = _feet(directions, seen, view)
    # The joints, and the rise off the floor, are what the key poses must reproduce.
    shown = body.assemble(directions)[:, : body.PELVIS] @ view[:2].T
    rise = feet[:, 1] + body.clearance(directions)
    if travels := _travels(feet):
        rise = detrend(rise)  # sloping ground is no jump
    signal = np.c_[shown.reshape(len(shown), -1) / np.sqrt(body.PELVIS), rise]
    if key_frames is None:
        first, last, cyclic = _cycle(signal, travels)
        keys = first + _key_frames(signal[first : last + 1])
    else:
        keys = np.array(key_frames)
        apart = np.linalg.norm(signal[keys] - signal[keys[0]], axis=1)
        cyclic = bool(apart[-1] < 0.3 * apart.max())
    poses, moves = directions[keys], np.diff(feet[keys], axis=0)
    frames = np.diff(keys).astype(float)
    if cyclic:
        poses[0] = poses[-1] = body.unit(poses[0] + poses[-1])
        moves[:, 1] -= moves[:, 1].sum() * frames / frames.sum()
    rotations = rotations_between(poses[:-1], poses[1:])
    return Action(label, poses[0], rotations, moves, frames, cyclic, pan)


def _without_stance(directions: Array) -> Array:
    """Parts that stay close to standing stand, since how someone stands is not their action."""
    idle = np.quantile((directions * body.STANDING).sum(axis=2), 0.1, axis=0) > np.cos(_IDLE)
    return np.where(idle[:, None], body.STANDING, directions)


def _feet(directions: Array, seen: Sequence[Sighting], view: Array) -> Array:
    """[T, 3] the point under the pelvis at the level of the feet, in body heights.

    It is set so that the body's centroid follows the silhouette's. One camera cannot see depth,
    so travel is taken to be across the picture.
    """
    from scipy.ndimage import gaussian_filter1d

    _, centres, spreads = outline(directions, view)
    places = np.array([sighting.place for sighting in seen])
    pelvis = places[:, :2] / np.median(places[:, 2] / spreads) - centres
    pelvis = gaussian_filter1d(pelvis, 0.5, axis=0, mode="nearest")
    height = pelvis[:, 1] / view[1, 1] - body.clearance(directions)
    return np.asarray(pelvis[:, :1] * view[0] + height[:, None] * body.Y)


def _travels(feet: Array) -> bool:
    """Whether the actor goes somewhere and is still under way at the end, so holds no pose."""
    whole, late = (np.linalg.norm(feet[-1, ::2] - feet[t, ::2]) for t in (0, len(feet) * 3 // 4))
    return bool(whole > 0.5 and late > whole / 8)


def _cycle(signal: Array, travels: bool) -> tuple[int, int, bool]:
    """The stretch that ends as it began and best stands for the whole clip; else all of it."""
    from scipy.spatial.distance import cdist

    frames = np.unique(np.linspace(0, len(signal) - 1, 150).round().astype(int))
    unlike = cdist(signal[frames], signal[frames])
    # The ends must also agree in what leads up to them and away, or a pause would be cut out.
    around = [signal[np.clip(frames + shift, 0, len(signal) - 1)] for shift in range(-6, 7, 2)]
    apart = np.mean([cdist(poses, poses) for poses in around], axis=0)
    best, least = (0, len(signal) - 1, False), np.inf
    for a in range(len(frames) - _SHORTEST_CYCLE):
        missed = np.minimum.accumulate(unlike[a:], axis=0)  # by each frame, for each end
        cost = apart[a, a:] + np.sqrt((missed**2).mean(axis=1))
        cost += 0.5 * unlike.mean() * np.arange(len(cost)) / len(frames)  # the shorter the better
        cost[:_SHORTEST_CYCLE] = np.inf
        left = np.maximum(unlike[a, a:] + missed[:, 0] + missed[:, -1], missed.max(axis=1))
        cost[(left > _CLOSED * unlike.max()) & (not travels)] = np.inf
        if cost.min() < least:
            best, least = (frames[a], frames[a + cost.argmin()], True), cost.min()
    return best


def _key_frames(signal: Array) -> Array:
    """The minima of motion energy, and further frames wherever interpolation would miss."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.signal import find_peaks

    energy = gaussian_filter1d(np.linalg.norm(np.gradient(signal, axis=0), axis=1), 1.0)
    rests = find_peaks(-energy, distance=2 * _SHORTEST, prominence=0.2 * np.ptp(energy))[0]
    last = len(signal) - 1
    keys = np.r_[0, rests[(rests >= _SHORTEST) & (rests <= last - _SHORTEST)], last]
    frames = np.arange(len(signal))
    while True:
        between = np.column_stack([np.interp(frames, keys, column) for column in signal[keys].T])
        miss = np.linalg.norm(signal - between, axis=1)
        miss[np.abs(frames[:, None] - keys).min(axis=1) < _SHORTEST] = 0
        if miss.max() < _TOLERANCE:
            return keys
        keys = np.union1d(keys, [miss.argmax()])
