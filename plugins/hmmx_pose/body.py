"""The body of cylinders, and how a camera sees it.

Body space has x to the actor's left, y up and z forward. A pose is 23 numbers: three angles of
the torso, four of each limb (three at its root, then the elbow or knee), the position of the
pelvis, and the body's height. Angles are in radians, and all zero for standing at attention.
Every function takes any leading axes.
"""

from typing import Any

import numpy as np

from hmmx.arrays import Array
from hmmx.io.keypoints import LIMB_JOINTS

N_PARAMETERS = 23
POSITION, HEIGHT = slice(19, 22), 22
JOINTS = (*LIMB_JOINTS, "pelvis", "neck", "head")
PELVIS, NECK, HEAD = 12, 13, 14

# A part's first and last joint, its length in body heights, and the part that carries it.
_PARTS = {
    "torso": ("pelvis", "neck", 0.29, None),
    "shoulders": ("right_shoulder", "left_shoulder", 0.18, "torso"),
    "left_arm": ("left_shoulder", "left_elbow", 0.165, "torso"),
    "left_forearm": ("left_elbow", "left_wrist", 0.145, "left_arm"),
    "right_arm": ("right_shoulder", "right_elbow", 0.165, "torso"),
    "right_forearm": ("right_elbow", "right_wrist", 0.145, "right_arm"),
    "left_leg": ("left_hip", "left_knee", 0.235, None),
    "left_shin": ("left_knee", "left_ankle", 0.235, "left_leg"),
    "right_leg": ("right_hip", "right_knee", 0.235, None),
    "right_shin": ("right_knee", "right_ankle", 0.235, "right_leg"),
}
PARTS = tuple(_PARTS)
FIRST, LAST = (np.array([JOINTS.index(str(p[i])) for p in _PARTS.values()]) for i in (0, 1))
LENGTHS = np.array([part[2] for part in _PARTS.values()])
PARENTS = tuple(-1 if part[3] is None else PARTS.index(part[3]) for part in _PARTS.values())
HIP_WIDTH, _NECK_TO_HEAD, _HAND, _FOOT, _ANKLE_HEIGHT = 0.11, 0.125, 0.06, 0.07, 0.045
OPPOSITE = [0, 1, 4, 5, 2, 3, 8, 9, 6, 7]  # each part's twin on the other side

X, Y, Z = np.eye(3)
STANDING = np.array([Y, X, *[-Y] * 8])
_CROSS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)  # a vector's cross-product matrix
_LIMBS = ((2, 1), (4, 1), (6, -1), (8, -1))  # the upper part; elbows bend forward, knees back

# The cylinders: one per limb part, then feet, the torso's halves, shoulders, and neck to head.
# Each has a radius at either end, in body heights.
TRUNK = slice(10, 12)
RADII = np.array(
    [
        *[(0.034, 0.028), (0.027, 0.02)] * 2,
        *[(0.056, 0.041), (0.041, 0.028)] * 2,
        *[(0.03, 0.022)] * 2,
        *[(0.064, 0.058)] * 2,
        (0.036, 0.036),
        (0.045, 0.06),
    ]
)


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def mirrored(directions: Array) -> Array:
    """[..., 10, 3] with left and right exchanged."""
    image = directions[..., OPPOSITE, :] * (-1, 1, 1)
    image[..., 1, :] *= -1  # the shoulders still point from right to left
    return image


def rotation(vectors: Any) -> Array:
    """[..., 3, 3] matrices that turn about each vector by its length."""
    angle = np.linalg.norm(vectors, axis=-1)[..., None, None]
    cross = (vectors @ _CROSS).reshape(*angle.shape[:-2], 3, 3) / np.maximum(angle, 1e-12)
    return np.asarray(np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross)


def directions_of(pose: Array) -> Array:
    """[..., 10, 3]: where each of `PARTS` points."""
    torso = _frame(pose[..., 0], pose[..., 1], pose[..., 2])
    found = [torso[..., 1], torso[..., 0]]
    for limb, (upper, bend) in enumerate(_LIMBS):
        swing, lift, twist, flex = np.moveaxis(pose[..., 3 + 4 * limb : 7 + 4 * limb], -1, 0)
        frame = _frame(swing, lift, twist)
        frame = torso @ frame if PARENTS[upper] == 0 else frame
        down, ahead = -frame[..., 1], bend * frame[..., 2]
        found += [down, np.cos(flex)[..., None] * down + np.sin(flex)[..., None] * ahead]
    return np.stack(found, axis=-2)


def pose_of(directions: Array, position: Any = 0.0, height: Any = 1.0) -> Array:
    """The pose whose parts point this way. The shoulders are squared to the torso."""
    pose = np.zeros((*directions.shape[:-2], N_PARAMETERS))
    swing, lift, (x, _, z) = _aim(directions[..., 0, :], directions[..., 1, :])
    pose[..., :3] = np.stack([swing, lift, np.arctan2(-z, x)], axis=-1)
    carried = directions @ _frame(pose[..., 0], pose[..., 1], pose[..., 2])
    for limb, (upper, bend) in enumerate(_LIMBS):
        local = carried if PARENTS[upper] == 0 else directions
        swing, lift, (x, y, z) = _aim(-local[..., upper, :], local[..., upper + 1, :])
        angles = [swing, lift, np.arctan2(bend * x, bend * z), np.arctan2(np.hypot(x, z), -y)]
        pose[..., 3 + 4 * limb : 7 + 4 * limb] = np.stack(angles, axis=-1)
    pose[..., POSITION], pose[..., HEIGHT] = position, height
    return pose


def joints_of(pose: Array) -> Array:
    """Forward kinematics: [..., 15, 3], in the order of `JOINTS`."""
    joints = assemble(directions_of(pose))
    return np.asarray(joints * pose[..., HEIGHT, None, None] + pose[..., None, POSITION])


def assemble(directions: Array) -> Array:
    """The joints of a body of height one, with its pelvis at the origin."""
    bones = directions * LENGTHS[:, None]
    joints = np.zeros((*directions.shape[:-2], len(JOINTS), 3))
    joints[..., NECK, :] = bones[..., 0, :]
    joints[..., HEAD, :] = bones[..., 0, :] + _NECK_TO_HEAD * directions[..., 0, :]
    for side, sign in (("left", 0.5), ("right", -0.5)):
        joints[..., JOINTS.index(f"{side}_shoulder"), :] = (
            bones[..., 0, :] + sign * bones[..., 1, :]
        )
        joints[..., JOINTS.index(f"{side}_hip"), :] = sign * HIP_WIDTH * X
    for part in range(2, len(PARTS)):
        joints[..., LAST[part], :] = joints[..., FIRST[part], :] + bones[..., part, :]
    return joints


def with_centres(joints: Array) -> Array:
    """The twelve limb joints, in two or three dimensions, followed by pelvis and neck."""
    hips, shoulders = joints[..., FIRST[[6, 8]], :], joints[..., FIRST[[2, 4]], :]
    centres = np.stack([hips.mean(axis=-2), shoulders.mean(axis=-2)], axis=-2)
    return np.concatenate([joints[..., :PELVIS, :], centres], axis=-2)


def directions_between(joints: Array) -> Array:
    """Where the parts point, from the 3-D limb joints of a body of any proportions."""
    joints = with_centres(joints)
    return unit(joints[..., LAST, :] - joints[..., FIRST, :])


def clearance(directions: Array) -> Array:
    """How high the pelvis is when the body's lowest joint rests on the floor."""
    return np.asarray(_ANKLE_HEIGHT - assemble(directions)[..., 1].min(axis=-1))


def cylinders(joints: Array) -> Array:
    """[..., 14, 2, 3]: both ends of each cylinder. `RADII` has their thickness."""
    pelvis, neck, head = (joints[..., joint, :] for joint in (PELVIS, NECK, HEAD))
    height = np.linalg.norm(neck - pelvis, axis=-1, keepdims=True) / LENGTHS[0]
    starts, ends = ([joints[..., j, :] for j in at[2:]] for at in (FIRST, LAST))
    for forearm in (1, 3):
        ends[forearm] = ends[forearm] + _HAND * height * unit(ends[forearm] - starts[forearm])
    across = unit(starts[4] - starts[6])
    for shin in (5, 7):
        down = unit(ends[shin] - starts[shin])
        starts.append(ends[shin] + 0.015 * height * down)
        ends.append(starts[-1] + height * (_FOOT * np.cross(down, across) + 0.01 * down))
    for shoulder, hip in ((starts[0], starts[4]), (starts[2], starts[6])):
        starts.append(0.65 * hip + 0.35 * pelvis)
        ends.append(0.45 * shoulder + 0.45 * neck + 0.1 * pelvis)
    starts += [starts[0], (neck + 2 * head) / 3]
    ends += [starts[2], head]
    return np.stack([np.stack(starts, axis=-2), np.stack(ends, axis=-2)], axis=-2)


def camera(pan: Any, tilt: Any = 0.0) -> Array:
    """[..., 3, 3] from body space to x right, y down and depth away from the camera.

    Both are in degrees. At pan 0 the actor faces the camera, at 90 the right of the picture.
    A positive tilt looks down on them.
    """
    turned = rotation(np.radians(tilt)[..., None] * X) @ rotation(np.radians(pan)[..., None] * Y)
    return np.asarray(turned * np.array([[1], [-1], [-1]]))


def project(points: Array, pan: float, tilt: float = 0.0) -> Array:
    """[..., 2]: the orthographic picture of 3-D points, in their own units."""
    return np.asarray(points @ camera(pan, tilt)[:2].T)


def _frame(swing: Array, lift: Array, twist: Any) -> Array:
    about_x, about_z, about_y = (
        rotation(np.asarray(angle)[..., None] * axis)
        for angle, axis in ((swing, X), (lift, Z), (twist, Y))
    )
    return np.asarray(about_x @ about_z @ about_y)


def _aim(up: Array, other: Array) -> tuple[Array, Array, Array]:
    """The swing and lift that carry y on to `up`, and `other` as that frame sees it."""
    x, y, z = np.moveaxis(up, -1, 0)
    swing, lift = np.arctan2(z, y), np.arctan2(-x, np.hypot(y, z))
    local = (other[..., None, :] @ _frame(swing, lift, 0.0))[..., 0, :]
    return swing, lift, np.moveaxis(local, -1, 0)
