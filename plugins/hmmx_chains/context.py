"""Transforms that relate a frame to the rest of its recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Interval, MaxLen
from numpy.random import Generator

from hmmx import Sample, Streams, Transform
from hmmx.arrays import Array
from hmmx.modeling.estimation import standardised
from hmmx.samples import labels_of
from hmmx.streaming import Stream
from hmmx_chains.transforms import slopes, widened

_PRIOR_FRAMES = 30  # the weight of the usual variance, against a recording's own
_CLEAR_GAIN = 1.05
_LASTING = 0.2  # an autocorrelation


@dataclass
class Context(Transform):
    """Append each column's slope, its recent unrest, and its distance from its recent mean."""

    windows: Annotated[list[Annotated[int, Interval(ge=1, le=10_000)]], MaxLen(16)] = field(
        default_factory=lambda: [2, 6, 18]
    )  # what counts as recent, in frames

    lookahead = 2
    labelled_ = lasting_ = True

    def __post_init__(self) -> None:
        self.lookback = max([1, *self.windows]) + 1

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        self.labelled_ = any(sample.segments() or sample.truth.transcript for sample in train)
        if not self.labelled_ and self.windows:
            window = min(self.windows)
            unrest = standardised(
                np.vstack([_unrest(s.streams["features"], window) for s in train])
            )
            lag = 3 * (window + 3)  # well past the frames that any two values share
            alike = (unrest[lag:] * unrest[:-lag]).sum(axis=0) / len(unrest)
            self.lasting_ = bool(alike.max() > _LASTING)

    def __call__(self, streams: Streams) -> Streams:
        x = streams["features"]
        unrest = [_unrest(x, window) for window in sorted(self.windows)]
        # The rest marks changes, which would be discovered as patterns; so does passing unrest.
        if not self.labelled_:
            return widened(streams, [x, *unrest[: int(self.lasting_)]])
        level = x - np.fmax.reduce(x, initial=np.nan)  # running sums stay exact without the offset
        distances = [level - _mean(level, window, 0) for window in self.windows]
        return widened(streams, [x, slopes(x, 2), *unrest, *distances])


def _unrest(x: Array, window: int) -> Array:
    """The root evens out the long tail of speeds."""
    return np.sqrt(_mean(np.abs(slopes(x, 1)), window, 1))


def _mean(x: Array, back: int, ahead: int) -> Array:
    """Of the values that are known within a window around each frame."""
    t, known = np.arange(len(x)), ~np.isnan(x)
    first, end = (t - back).clip(0), (t + ahead + 1).clip(0, len(x))
    sums = np.pad(np.cumsum([np.where(known, x, 0.0), known], axis=1), ((0, 0), (1, 0), (0, 0)))
    total, count = sums[:, end] - sums[:, first]
    return total / np.where(count > 0, count, np.nan)


@dataclass
class Standardise(Transform):
    """Scale each recording by its own mean and deviation, if that tells the labels apart better."""

    causal: bool = False  # by the frames so far, so that it can stream
    always: bool = False  # whatever the training labels say

    def __post_init__(self) -> None:
        self.lookahead = 0 if self.causal else None

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        recordings = [np.ma.masked_invalid(sample.streams["features"]) for sample in train]
        self.centre_ = np.ma.median(np.ma.vstack(recordings), axis=0).filled(0.0)
        within = np.ma.vstack([(x - self.centre_).anom(axis=0) for x in recordings])
        spread = within.std(axis=0).filled(0.0)
        self.spread_ = np.where(spread > 1e-14 * np.abs(self.centre_), spread, 1.0)
        self.used_ = self.always or self._helps(train)

    def __call__(self, streams: Streams) -> Streams:
        x = streams["features"]
        return {"features": self.scale(x)[0] if self.used_ else x}

    def stream(self) -> Stream[Streams, Streams]:
        return _Running(self) if self.causal and self.used_ else super().stream()

    def scale(self, x: Array, earlier: Array | float = 0.0) -> tuple[Array, Array]:
        """The scaled frames, and the sums [3, 1, D] that carry on from these and earlier ones."""
        x = (x - self.centre_) / self.spread_
        terms = np.nan_to_num([~np.isnan(x), x, x * x])
        sums = earlier + (terms.cumsum(axis=1) if self.causal else terms.sum(axis=1, keepdims=True))
        count, total, squares = sums
        mean = total / np.maximum(count, 1)
        variance = ((squares - total * mean).clip(0) + _PRIOR_FRAMES) / (count + _PRIOR_FRAMES)
        return (x - mean) / np.sqrt(variance), sums[:, -1:]

    def _helps(self, train: Sequence[Sample]) -> bool:
        """It removes what differs between people, but also between mixes of labels."""
        known = [(s.streams["features"], given) for s in train if (given := s.segments())]
        if len(known) < 2:
            return False
        labels = np.concatenate([labels_of(segments, len(x)) for x, segments in known])
        before = _explained(np.vstack([x for x, _ in known]), labels)
        after = _explained(np.vstack([self.scale(x)[0] for x, _ in known]), labels)
        return after > _CLEAR_GAIN * before


def _explained(x: Array, labels: Array) -> float:
    """The share of a column's variance that lies between the labels, on average."""
    table = pd.DataFrame(x)
    return float((table.groupby(labels).transform("mean").var() / table.var()).mean())


@dataclass
class _Running:
    transform: Standardise
    sums: Array | float = 0.0

    def push(self, frame: Streams) -> list[Streams]:
        scaled, self.sums = self.transform.scale(np.array([frame["features"]]), self.sums)
        return [{**frame, "features": scaled[0]}]

    def finish(self) -> list[Streams]:
        return []
