"""A motion-capture rig, mapped on to the body model."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from hmmx import DataError
from hmmx.arrays import Array
from hmmx.errors import suggest
from hmmx.io.bvh import Capture
from hmmx.io.keypoints import LIMB_JOINTS
from hmmx_pose import body

# What rigs call the bone that starts at each joint. The vaguer names come last: "shoulder" is the
# collarbone wherever there is also an "arm".
_NAMES = {
    "shoulder": "upperarm uparm shldr shldrbend humerus arm shoulder",
    "elbow": "forearm forearmbend lowerarm lowarm elbow radius",
    "wrist": "wrist hand",
    "hip": "upperleg upleg thigh thighbend femur hip",
    "knee": "knee lowerleg lowleg calf shin tibia leg",
    "ankle": "ankle foot",
}
_ANKLES = [LIMB_JOINTS.index(f"{side}_ankle") for side in ("left", "right")]
_SETTLING = 0.1  # seconds in which an exporter blends a T-pose into the movement
_STEADY = 0.4  # seconds over which the heading is averaged, since the hips swing with each step


def match_joints(capture: Capture, given: Mapping[str, str]) -> list[int]:
    """The rig's joint for each of `LIMB_JOINTS`: the given one, else one with a usual name."""
    names = [joint.name for joint in capture.joints]
    found: dict[str, int] = {}
    for joint in LIMB_JOINTS:
        found[joint] = _guess(joint, names, taken=found.values())
    for joint, name in given.items():
        if joint not in found:
            raise DataError(f"joints: the body has no '{joint}'. {suggest(joint, found)}")
        if name not in names:
            raise DataError(f"{capture.path} has no joint '{name}'. {suggest(name, names)}")
        found[joint] = names.index(name)
    missing = [joint for joint, index in found.items() if index < 0]
    if not missing:
        pairs = zip(body.FIRST[2:], body.LAST[2:], strict=True)
        for upper, lower in ((LIMB_JOINTS[a], LIMB_JOINTS[b]) for a, b in pairs):
            if found[upper] not in capture.lineage(found[lower])[:-1]:
                missing += [upper, lower]
    if missing:
        bones = ", ".join(joint.name for joint in capture.joints if joint.channels)
        raise DataError(
            f"{capture.path}: cannot tell which joint is {', '.join(dict.fromkeys(missing))}. "
            f"Name each, as in model.joints.{missing[0]}=NAME. The rig has: {bones}."
        )
    return list(found.values())


def limb_joints(capture: Capture, given: Mapping[str, str]) -> Array:
    """[frames, 12, 3] in body heights, with y along the axis that the body mostly stands on."""
    joints = capture.positions(match_joints(capture, given))
    bones = np.linalg.norm(joints[:, body.LAST[6:]] - joints[:, body.FIRST[6:]], axis=-1)
    if not np.median(bones) > 0:
        raise DataError(f"{capture.path}: the legs have no length. Export it with its offsets.")
    joints /= np.median(bones.sum(axis=1)) / body.LENGTHS[6:].sum()
    rise = (body.with_centres(joints)[:, body.NECK] - joints[:, _ANKLES].mean(axis=1)).mean(axis=0)
    if abs(rise[2]) > abs(rise[1]):
        return joints @ body.rotation(-np.sign(rise[2]) * np.pi / 2 * body.X).T
    return joints


def reference_frames(joints: Array, fps: float) -> int:
    """How many frames at the start hold a T-pose, or another pose that the body jumps out of."""
    steps = np.linalg.norm(np.diff(joints[:12], axis=0), axis=-1).max(axis=1)
    if len(steps) > 1 and steps[0] > 0.1 + 3 * np.median(steps[1:]):
        return 1
    parts = body.directions_between(joints)
    outward = np.einsum("tpi,ti->tp", parts[:, 2:6], parts[:, 1]) * (1, 1, -1, -1)
    held = int((outward.min(axis=1) > 0.9).argmin())
    return held + round(_SETTLING * fps) if held else 0


def poses_of(joints: Array, fps: float, times: Array) -> Array:
    """The body's poses at these times in seconds. It faces forward, so curves are straightened."""
    from scipy.interpolate import make_interp_spline
    from scipy.ndimage import gaussian_filter1d

    joints = make_interp_spline(np.arange(len(joints)) / fps, joints, k=1)(times)
    left, right = body.FIRST[[6, 8]]
    steps = _STEADY / (times[1] - times[0])
    across = gaussian_filter1d(joints[:, left] - joints[:, right], steps, axis=0)
    headings = body.rotation(np.arctan2(-across[:, 2], across[:, 0])[:, None] * body.Y)
    directions = body.directions_between(joints @ headings)
    pelvis = body.with_centres(joints)[:, body.PELVIS]
    strides = np.diff(pelvis, axis=0, prepend=pelvis[:1])
    position = np.cumsum(np.einsum("ti,tij->tj", strides, headings), axis=0)
    lowest = joints[..., 1].min(axis=1)
    position[:, 1] = body.clearance(directions) + lowest - lowest.min()
    return body.pose_of(directions, position)


def _guess(joint: str, names: list[str], taken: Collection[int]) -> int:
    side, kind = joint.split("_")
    endings = [_endings(name) for name in names]
    for bone in _NAMES[kind].split():
        spellings = {side + bone, side[0] + bone, bone + side, bone + side[0]}
        for index, ends in enumerate(endings):
            if spellings & ends and index not in taken:
                return index
    return -1


def _endings(name: str) -> set[str]:
    """The name without each number of leading words, such as "mixamorig:" or "CC_Base_"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)
    return {"".join(words[first:]).lower() for first in range(len(words))}
