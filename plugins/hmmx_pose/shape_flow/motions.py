"""The movements that templates are rendered from: motion capture, or YAML definitions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Interval, Len
from pydantic import ConfigDict

from hmmx import DataError
from hmmx.arrays import Array
from hmmx.component import Component
from hmmx.errors import suggest
from hmmx.io.bvh import read_bvh
from hmmx.io.files import list_folder, require
from hmmx_pose import body
from hmmx_pose.actions import Action
from hmmx_pose.definitions import read_actions
from hmmx_pose.shape_flow import rig

RATE = 25.0  # poses a second, which is also the frame rate of YAML definitions
MAX_SECONDS = 20
EVERYDAY = Path(__file__).parent / "everyday.yaml"
_YAML = (".yaml", ".yml")


@dataclass
class Take(Component):
    """Where to find one performance of an action."""

    file: Path  # BVH, or YAML that defines an action of this name
    frames: Annotated[list[Annotated[int, Ge(0)]], Len(2, 2)] | None = None  # from 0; end excluded
    cyclic: bool | Literal["auto"] = "auto"  # auto: if it is in motion and ends as it began
    seconds: Annotated[float, Interval(ge=0.1, le=MAX_SECONDS)] | None = None  # if not as captured

    __pydantic_config__ = ConfigDict(extra="forbid")

    def __post_init__(self) -> None:
        self.file = self.file.expanduser().absolute()


@dataclass(eq=False)
class Motion(Component):
    label: str
    poses: Array  # [T, 23] at `RATE`. A cycle's last pose is its first again, one stride on.
    cyclic: bool


def read_motions(
    source: Path | Mapping[str, Take | Path | list[Take | Path]], joints: Mapping[str, str]
) -> list[Motion]:
    """The takes of each label, or all that a file or a folder holds."""
    if isinstance(source, Path):
        motions = list(_found(require(source), None, joints))
    else:
        motions = [
            motion
            for label, takes in source.items()
            for take in (takes if isinstance(takes, list) else [takes])
            for motion in _read(label, take if isinstance(take, Take) else Take(take), joints)
        ]
    if not motions:
        raise DataError(f"model.motions={source} holds no .bvh or .yaml file.")
    return motions


def _found(path: Path, label: str | None, joints: Mapping[str, str]) -> Iterator[Motion]:
    """A capture is named after its folder within the user's, else after its file."""
    if path.is_dir():
        for entry in list_folder(path):
            if entry.is_dir() or entry.suffix.lower() in (".bvh", *_YAML):
                yield from _found(entry, label or (entry.name if entry.is_dir() else None), joints)
    elif path.suffix.lower() in _YAML:
        yield from (_defined(action, Take(path)) for action in read_actions(path))
    else:
        yield _captured(label or path.stem, Take(path), joints)


def _read(label: str, take: Take, joints: Mapping[str, str]) -> list[Motion]:
    if take.file.suffix.lower() not in _YAML:
        return [_captured(label, take, joints)]
    actions = read_actions(take.file)
    if label not in (known := [action.label for action in actions]):
        raise DataError(f"{take.file} defines no action '{label}'. {suggest(label, known)}")
    if take.frames:
        raise DataError(f"'{label}' has frames, which only BVH files take. Edit {take.file}.")
    return [_defined(action, take) for action in actions if action.label == label]


def _defined(action: Action, take: Take) -> Motion:
    poses = action.poses(RATE * _times(action.label, take, action.frames.sum() / RATE))
    return Motion(action.label, poses, action.cyclic if take.cyclic == "auto" else take.cyclic)


def _captured(label: str, take: Take, names: Mapping[str, str]) -> Motion:
    capture = read_bvh(take.file)
    joints = rig.limb_joints(capture, names)
    start, end = take.frames or (0, len(joints))
    first = max(start, rig.reference_frames(joints, capture.fps))
    if end > len(joints) or end - first < 2:
        raise DataError(
            f"'{label}' takes frames {start} to {end} of {take.file}, whose movement lies in "
            f"frames {rig.reference_frames(joints, capture.fps)} to {len(joints)}. "
            "Give a range of at least two frames within those."
        )
    times = _times(label, take, (end - first - 1) / capture.fps)
    poses = rig.poses_of(joints[first:end], capture.fps, times)
    lap = _lap(poses) if take.cyclic else None
    if lap is None:
        return Motion(label, poses, take.cyclic is True)
    return Motion(label, poses[: lap + 1], True)


def _times(label: str, take: Take, seconds: float) -> Array:
    """When to sample a performance of this length."""
    if (lasting := take.seconds or seconds) > MAX_SECONDS:
        raise DataError(
            f"'{label}' lasts {seconds:.0f} s in {take.file}; the limit is {MAX_SECONDS} s. "
            "Name the frames of one performance."
        )
    return np.linspace(0, seconds, max(2, round(lasting * RATE)) + 1)


def _lap(poses: Array) -> int | None:
    """Where a movement that is under way at both ends passes through its first pose again."""
    joints = body.assemble(body.directions_of(poses))
    speeds = np.linalg.norm(np.diff(joints, axis=0), axis=-1).mean(axis=1)
    ends, half = max(2, len(speeds) // 10), len(joints) // 2
    gaps = np.linalg.norm(joints - joints[0], axis=-1).mean(axis=1)
    under_way = min(speeds[:ends].mean(), speeds[-ends:].mean()) > 0.4 * speeds.mean()
    returns = gaps[half:].min() < 0.3 * gaps.max()
    return half + int(gaps[half:].argmin()) if under_way and returns else None
