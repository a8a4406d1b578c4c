"""Tables of 2-D joints, as pose estimators and annotation tools write them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io.table import Table, normal, read_cells, under_header
from hmmx.io.tracks import deeplabcut_columns

LIMB_JOINTS = tuple(
    f"{side}_{joint}"
    for joint in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in ("left", "right")
)
MIN_CONFIDENCE = 0.3  # below it a joint counts as unknown
_CONFIDENCE = ("confidence", "conf", "score", "likelihood", "visibility", "c", "v")
_FRAME = ("frame", "frame_id", "frame_index", "frame_idx", "frame_number", "frame_no", "unnamed_0")
_JOINT = ("joint", "keypoint", "bodypart", "landmark", "name")


@dataclass(frozen=True, eq=False)
class KeypointFile(Mapping[str, Array]):
    """`read_keypoints`, put off until a joint is wanted."""

    path: Path
    n_frames: int | None = None
    size: tuple[int, int] | None = None  # of the clip

    @cached_property
    def _joints(self) -> dict[str, Array]:
        joints = read_keypoints(self.path, self.n_frames)
        points = np.vstack(list(joints.values()))
        if (
            self.size
            and 3 * (points > self.size).any(axis=1).sum() > (points > 0).all(axis=1).sum()
        ):
            raise DataError(
                f"{self.path}: many joints lie outside the clip, which is {self.size[0]}×"
                f"{self.size[1]}. Give them in its own pixels."
            )
        return joints

    def __getitem__(self, name: str) -> Array:
        return self._joints[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._joints)

    def __len__(self) -> int:
        return len(self._joints)


def read_keypoints(path: Path, n_frames: int | None = None) -> dict[str, Array]:
    """Joint name -> [T, 2] pixels, NaN where unknown, for `Truth.joints`.

    A table has a row per frame with JOINT_x and JOINT_y (DeepLabCut's three header rows serve
    too), or a row per joint with `joint`, `x` and `y`. Frames count from 0, and may be left out.
    Rows past `n_frames` are dropped, since a clip may have been cut.
    """
    table = _with_one_header(path)
    frames = _frames(table)
    by_row = next((name for name in _JOINT if name in table and "x" in table), None)
    if by_row:
        names = np.array([_joint_name(name) for name in table.text(by_row)])
        columns = {kind: kind for kind in ("x", "y", *_CONFIDENCE) if kind in table}
        (points,) = _points(table, [{"y": "y"} | columns])
        found = {name: (np.flatnonzero(names == name), points) for name in dict.fromkeys(names)}
    else:
        rows, by_joint = np.arange(len(table)), _columns(table)
        every = _points(table, list(by_joint.values()))
        found = {name: (rows, points) for name, points in zip(by_joint, every, strict=True)}
    if missing := [name for name in LIMB_JOINTS if name not in found]:
        raise DataError(
            f"{path} lacks the joints {', '.join(missing)}. "
            f"Give each two columns, such as {missing[0]}_x and {missing[0]}_y."
        )
    length = int(frames.max()) + 1 if n_frames is None else n_frames
    joints = {}
    for name, (rows, points) in found.items():
        _, first = np.unique(frames[rows], return_index=True)
        for row in np.delete(rows, first)[:1]:
            raise table.error(row, f"frame {frames[row]} occurs twice. Keep one person's rows.")
        rows = rows[frames[rows] < length]
        joints[str(name)] = np.full((length, 2), np.nan)
        joints[str(name)][frames[rows]] = points[rows]
    known = np.abs(np.nan_to_num(list(joints.values())))
    if 0 < known.max(initial=0) < 2:
        raise DataError(f"{path} holds shares of the picture. Multiply them by its size in pixels.")
    return joints


def body_height(joints: Mapping[str, Array]) -> float:
    """A person's standing height in pixels, whatever their pose; NaN if no frame shows it.

    Torso, thigh and shin make up 0.76 of it. Each is taken where it is hardly foreshortened.
    """
    shoulder, hip, knee, ankle = (
        np.array([joints[f"left_{name}"], joints[f"right_{name}"]])
        for name in ("shoulder", "hip", "knee", "ankle")
    )
    bones = ((shoulder - hip).mean(axis=0), hip - knee, knee - ankle)
    lengths = [np.linalg.norm(bone, axis=-1).ravel() for bone in bones]
    if not all(np.isfinite(length).any() for length in lengths):
        return float("nan")
    return float(sum(np.nanquantile(length, 0.75) for length in lengths) / 0.76)


def _with_one_header(path: Path) -> Table:
    """The table, with DeepLabCut's rows of body parts and coordinates joined into names."""
    raw = read_cells(path)
    if not (found := deeplabcut_columns(raw)):
        return under_header(raw)
    table, parts = found
    if len({individual for individual, _ in parts}) > 1:
        raise DataError(f"{path} holds several individuals. Keep one person's columns.")
    names = {"0": "frame"} | {
        column: normal(f"{part}_{axis}")
        for (_, part), columns in parts.items()
        for axis, column in columns.items()
    }
    return replace(table, cells=table.cells.rename(columns=names))


def _frames(table: Table) -> Array:
    column = next((name for name in _FRAME if name in table), None)
    if column is None:
        return np.arange(len(table))
    frames = table.numbers(column)
    for row in np.flatnonzero(~((frames >= 0) & (frames < 1e6) & (frames == frames.round())))[:1]:
        raise table.error(row, f"'{column}' must be a whole number from 0 to 999999.")
    return frames.astype(int)


def _joint_name(text: str) -> str:
    """COCO's spelling of LeftShoulder, LShoulder, l-shoulder or shoulder.L."""
    letters = re.sub(r"[\W_]", "", text.casefold())
    for name in LIMB_JOINTS:
        side, joint = name.split("_")
        if letters in (side + joint, side[0] + joint, joint + side, joint + side[0]):
            return name
    return normal(text)


def _columns(table: Table) -> dict[str, dict[str, str]]:
    """For each joint, the names of its columns by what they hold."""
    joints: dict[str, dict[str, str]] = {}
    for column in table.columns:
        if match := re.fullmatch(rf"(.+?)[\W_]+(x|y|{'|'.join(_CONFIDENCE)})\W*", column):
            joints.setdefault(_joint_name(match[1]), {})[match[2]] = column
    return {name: axes for name, axes in joints.items() if "x" in axes and "y" in axes}


def _points(table: Table, joints: Sequence[Mapping[str, str]]) -> Iterator[Array]:
    """[rows, 2] for each joint. The cells are parsed as one column, which is far faster."""
    if not (names := [name for columns in joints for name in columns.values()]):
        return
    cells = pd.DataFrame(
        {"joints": np.concatenate([table.text(name) for name in names])},
        index=np.tile(table.cells.index, len(names)),
    )
    parsed = replace(table, cells=cells).numbers("joints").reshape(len(names), -1)
    numbers = dict(zip(names, parsed, strict=True))
    for columns in joints:
        points = np.column_stack([numbers[columns["x"]], numbers[columns["y"]]])
        unknown = np.isnan(points).any(axis=1) | (points == 0).all(axis=1)  # OpenPose writes 0, 0
        for kind in set(_CONFIDENCE) & set(columns):
            unknown |= numbers[columns[kind]] < MIN_CONFIDENCE
        yield np.where(unknown[:, None], np.nan, points)
