"""Features and transforms for any table of numbers over time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval, MaxLen
from numpy.random import Generator

from hmmx import ConfigError, DataError, Feature, Sample, Streams, Transform
from hmmx.arrays import Array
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


@dataclass
class Identity(Transform):
    """Leave the features as they are."""

    needs = ()
    gives = ()
    lookahead = 0

    def __call__(self, streams: Streams) -> Streams:
        return {}


@dataclass
class Deltas(Transform):
    """Append each column's rate of change."""

    width: Annotated[int, Interval(ge=1, le=1000)] = 2  # frames on either side of the fitted slope

    def __post_init__(self) -> None:
        self.lookahead = self.lookback = self.width

    def __call__(self, streams: Streams) -> Streams:
        x = streams["features"]
        return widened(streams, [x, slopes(x, self.width)])


def slopes(x: Array, width: int) -> Array:
    """The slope of a line fitted to each frame and `width` frames on either side."""
    t, lags = np.arange(len(x)), range(1, width + 1)
    rises = (lag * (x.take(t + lag, 0, mode="clip") - x[(t - lag).clip(0)]) for lag in lags)
    return sum(rises, np.zeros(x.shape)) / (2 * sum(lag**2 for lag in lags))


def widened(streams: Streams, blocks: Sequence[Array]) -> Streams:
    """Blocks shaped like the features, side by side. A column's copies join its channel."""
    output: dict[str, object] = {"features": np.hstack(blocks)}
    if channels := streams.get("channels"):
        shifts = [i * blocks[0].shape[1] for i in range(len(blocks))]
        output["channels"] = {
            name: [column + shift for shift in shifts for column in columns]
            for name, columns in channels.items()
        }
    return output


@dataclass
class Pca(Transform):
    """Keep the leading principal components, of each channel where there are channels."""

    n_components: Annotated[int, Ge(1)] = 20
    standardise: bool = False  # for columns in different units

    lookahead = 0

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        x = np.ma.masked_invalid(np.vstack([sample.streams["features"] for sample in train]))
        self.mean_ = x.mean(axis=0).filled(0.0)
        spread = x.std(axis=0).filled(0.0) if self.standardise else np.ones(x.shape[1])
        spread = np.where(spread > 1e-14 * np.abs(self.mean_), spread, 1.0)
        centred = ((x - self.mean_) / spread).filled(0.0)
        groups = train[0].streams.get("channels") or {"": range(x.shape[1])}
        blocks = [self._axes(centred, list(columns)) for columns in groups.values()]
        self.axes_ = np.hstack(blocks) / spread[:, None]
        ends = np.cumsum([0, *(block.shape[1] for block in blocks)])
        self.channels_ = {n: list(range(ends[i], ends[i + 1])) for i, n in enumerate(groups) if n}

    def __call__(self, streams: Streams) -> Streams:
        centred = streams["features"] - self.mean_
        missing = np.isnan(centred)
        features = np.where(missing, 0.0, centred) @ self.axes_
        if missing.any():  # a component is missing only if all its columns are
            features[~(~missing @ (self.axes_ != 0))] = np.nan
        return {"features": features} | ({"channels": self.channels_} if self.channels_ else {})

    def _axes(self, centred: Array, columns: list[int]) -> Array:
        part = centred[:, columns]
        variances, vectors = np.linalg.eigh(part.T @ part)
        # Directions without variance would hold only rounding noise.
        count = int(np.clip((variances > 1e-12 * variances[-1]).sum(), 1, self.n_components))
        axes = np.zeros((centred.shape[1], count))
        axes[columns] = vectors[:, ::-1][:, :count]
        return axes
