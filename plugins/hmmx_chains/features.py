"""Features of any table of numbers over time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Annotated

import numpy as np
from annotated_types import MaxLen

from hmmx import ConfigError, DataError, Feature, Streams
from hmmx.errors import suggest
from hmmx.io.table import normal


@dataclass
class NoFeature(Feature):
    """Nothing is extracted: for models that read the masks or the video themselves."""

    gives = ()
    lookahead = 0

    def __call__(self, streams: Streams) -> Streams:
        return {}


@dataclass
class Raw(Feature):
    """The data's own columns."""

    needs = ("signal",)
    lookahead = 0

    def __call__(self, streams: Streams) -> Streams:
        return {"features": streams["signal"]}


@dataclass
class Skeleton(Feature):
    """Joints, in columns such as hand_x and hand_y, measured from one of them."""

    root: str | None = None  # by default the first joint
    keep_root: bool = True  # its own place, and so its movement
    # Joints between each two of which the distance is added; it is the same from every side.
    distances: Annotated[list[str], MaxLen(32)] = field(default_factory=list)

    needs = ("signal",)
    lookahead = 0

    def __call__(self, streams: Streams) -> Streams:
        signal, joints = streams["signal"], _joints(streams.get("columns", ()))
        root, *linked = (_joint(n, joints) for n in (self.root or [*joints][0], *self.distances))
        features = signal.copy()
        for joint in joints.values():
            if joint is not root:
                own, origin = _shared(joint, root)
                features[:, own] -= signal[:, origin]
        kept = [i for i in range(signal.shape[1]) if self.keep_root or i not in root.values()]
        pairs = (_shared(a, b) for a, b in combinations(linked, 2))
        lengths = [np.linalg.norm(signal[:, a] - signal[:, b], axis=1) for a, b in pairs]
        channels = {
            name: places
            for name, columns in streams.get("channels", {}).items()
            if (places := [kept.index(column) for column in columns if column in kept])
        }
        return {"features": np.column_stack([features[:, kept], *lengths]), "channels": channels}


def _joints(columns: Sequence[str]) -> dict[str, dict[str, int]]:
    """For each joint, the column of each axis."""
    found: dict[str, dict[str, int]] = {}
    for column, name in enumerate(columns):
        if match := re.fullmatch(r"(.+?)[_.-]?([xyz])", name):
            found.setdefault(match[1], {})[match[2]] = column
    if not (joints := {name: axes for name, axes in found.items() if {"x", "y"} <= set(axes)}):
        raise DataError("feature=skeleton needs columns named like hand_x and hand_y.")
    return joints


def _joint(name: str, joints: dict[str, dict[str, int]]) -> dict[str, int]:
    if normal(name) not in joints:
        raise ConfigError(f"The columns have no joint '{name}'. {suggest(name, joints)}")
    return joints[normal(name)]


def _shared(a: dict[str, int], b: dict[str, int]) -> tuple[list[int], list[int]]:
    """The columns of two joints on the axes that both have."""
    return [a[axis] for axis in a if axis in b], [b[axis] for axis in a if axis in b]
