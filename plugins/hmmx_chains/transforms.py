"""Features and transforms for any table of numbers over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import Feature, Sample, Streams, Transform
from hmmx.arrays import Array


@dataclass
class Raw(Feature):
    """The data's own columns."""

    needs = ("signal",)
    lookahead = 0

    def __call__(self, streams: Streams) -> Streams:
        return {"features": streams["signal"]}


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
        t, lags = np.arange(len(x)), range(1, self.width + 1)
        rises = (lag * (x.take(t + lag, 0, mode="clip") - x[(t - lag).clip(0)]) for lag in lags)
        slopes = sum(rises) / (2 * sum(lag**2 for lag in lags))
        output: dict[str, object] = {"features": np.hstack([x, slopes])}
        if channels := streams.get("channels"):
            output["channels"] = {
                name: [*columns, *(column + x.shape[1] for column in columns)]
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
