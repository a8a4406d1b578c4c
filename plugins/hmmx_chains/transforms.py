"""Transforms for any features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import Sample, Streams, Transform
from hmmx.arrays import Array
from hmmx.modeling.estimation import centre_and_spread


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
        x = np.vstack([sample.streams["features"] for sample in train])
        self.mean_, spread = centre_and_spread(x)
        spread = np.where(self.standardise & (spread > 0), spread, 1.0)
        centred = np.nan_to_num((x - self.mean_) / spread)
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
