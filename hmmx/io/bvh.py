"""Motion capture in the Biovision hierarchy format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io.files import read_text, require

MAX_BYTES = 256 * 2**20
MAX_JOINTS = 1000
_CHANNELS = {axis + kind for axis in "xyz" for kind in ("position", "rotation")}
_MOTION = re.compile(r"^MOTION\s+Frames\s*:\s*(\d+)\s+Frame\s*Time\s*:\s*(\S+)", re.I | re.M)


@dataclass
class Joint:
    name: str
    parent: int  # -1 for a root
    offset: Array
    channels: tuple[str, ...] = ()  # such as "zrotation", in the file's order
    column: int = 0  # of the first channel


@dataclass(frozen=True)
class Capture:
    """A skeleton and its movement, in the file's own axes and units."""

    path: Path
    joints: list[Joint]  # parents come first
    values: Array  # [frames, channels]
    fps: float

    def lineage(self, joint: int) -> list[int]:
        """The joints from the root down to this one."""
        line = []
        while joint >= 0:
            line.append(joint)
            joint = self.joints[joint].parent
        return line[::-1]

    def positions(self, wanted: list[int]) -> Array:
        """[frames, len(wanted), 3] places of these joints in the world."""
        count = len(self.values)
        places = {-1: np.zeros((count, 3))}
        turns = {-1: np.tile(np.eye(3), (count, 1, 1))}
        for index in sorted({above for joint in wanted for above in self.lineage(joint)}):
            joint = self.joints[index]
            offset, turn = np.tile(joint.offset, (count, 1)), turns[joint.parent]
            for column, channel in enumerate(joint.channels, joint.column):
                axis = "xyz".index(channel[0])
                if channel.endswith("position"):  # it replaces the offset, as exporters intend
                    offset[:, axis] = self.values[:, column]
                else:
                    turn = turn @ _rotations(axis, np.radians(self.values[:, column]))
            places[index] = places[joint.parent] + np.einsum(
                "tij,tj->ti", turns[joint.parent], offset
            )
            turns[index] = turn
        return np.stack([places[joint] for joint in wanted], axis=1)


def read_bvh(path: Path) -> Capture:
    if require(path).stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is over the limit of 256 MiB. Export only the frames you need.")
    text = "\n".join(filter(None, map(str.strip, read_text(path).splitlines())))
    if not (header := _MOTION.search(text)):
        raise DataError(f"{path} is not BVH: it has no MOTION, Frames: and Frame Time: lines.")
    try:
        joints = _hierarchy(iter(re.findall(r"[{}]|[^\s{}]+", text[: header.start()])))
        seconds = float(header[2])
        if not 1e-4 <= seconds <= 1:
            raise ValueError(f"its Frame Time, {header[2]}, is not from 0.0001 to 1 seconds")
        values = _frames(text[header.end() :], int(header[1]), joints)
    except (ValueError, StopIteration) as error:
        cause = str(error) or "its hierarchy breaks off"
        raise DataError(f"{path} is damaged: {cause}. Export it again.") from None
    return Capture(path, joints, values, 1 / seconds)


def _hierarchy(words: Iterator[str]) -> list[Joint]:
    joints: list[Joint] = []
    inside, columns = [-1], 0
    for word in words:
        match word.upper():
            case "ROOT" | "JOINT" | "END":
                name = " ".join(iter(lambda: next(words), "{"))  # a name may hold spaces
                joints.append(Joint(name, inside[-1], np.zeros(3)))
                inside.append(len(joints) - 1)
                if len(joints) > MAX_JOINTS:
                    raise ValueError(f"it has over {MAX_JOINTS} joints, which is the limit")
            case "OFFSET" if len(inside) > 1:
                joints[inside[-1]].offset = np.array([float(next(words)) for _ in range(3)])
            case "CHANNELS" if len(inside) > 1:
                joint = joints[inside[-1]]
                joint.channels = tuple([next(words).lower() for _ in range(int(next(words)))])
                joint.column, columns = columns, columns + len(joint.channels)
                for channel in set(joint.channels) - _CHANNELS:
                    raise ValueError(f"'{channel}' of {joint.name} is no channel")
            case "}" if len(inside) > 1:
                inside.pop()
            case _ if joints:
                raise ValueError(f"'{word}' after {joints[-1].name} is no part of a hierarchy")
    if len(inside) > 1 or not columns:
        raise ValueError("its hierarchy is incomplete")
    if not np.isfinite([joint.offset for joint in joints]).all():
        raise ValueError("an OFFSET is not a number")
    return joints


def _frames(text: str, stated: int, joints: list[Joint]) -> Array:
    lines = text.strip().splitlines()
    # Some exporters leave a reference pose out of the count, so only a shortfall is damage.
    if not lines or len(lines) < stated:
        raise ValueError(f"it holds {len(lines)} of {stated} frames")
    width = sum(len(joint.channels) for joint in joints)
    for frame, line in enumerate(lines):
        if (count := len(line.split())) != width:
            raise ValueError(f"frame {frame} has {count} values for {width} channels")
    values = np.loadtxt(lines, ndmin=2, comments=None)
    for frame in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        raise ValueError(f"frame {frame} has a value that is not a number")
    return values


def _rotations(axis: int, angles: Array) -> Array:
    a, b = (axis + 1) % 3, (axis + 2) % 3
    turns = np.tile(np.eye(3), (len(angles), 1, 1))
    turns[:, a, a] = turns[:, b, b] = np.cos(angles)
    turns[:, b, a], turns[:, a, b] = np.sin(angles), -np.sin(angles)
    return turns
