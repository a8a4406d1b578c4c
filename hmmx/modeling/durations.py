"""Families of duration distributions. Each turns observed or stated lengths into `Stays`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval
from numpy.typing import ArrayLike

from hmmx.arrays import Array, floats, log
from hmmx.component import Component
from hmmx.inference.stays import Stays

_NEGLECTED = 1e-3  # the family's own upper tail, which gets no counters
_LEAST_SPREAD = 0.3  # frames


@dataclass
class Duration(Component, ABC):
    """A distribution over stays of 1, 2, ... frames. It keeps nothing that it learns."""

    spread: Annotated[float, Ge(0)] = 0.3  # the deviation expected beforehand, over the mean
    outliers: Annotated[float, Interval(ge=0, lt=1)] = 1e-3  # share of stays of any length
    max_frames: Annotated[int, Interval(ge=2, le=10_000)] = 150  # a geometric tail follows

    @abstractmethod
    def weights(self, lengths: Array, mean: Array, deviation: Array) -> Array:
        """[K, L] in proportion to the probabilities of `lengths[L]`; the moments are [K, 1]."""

    def stays(self, means: ArrayLike, deviations: ArrayLike | None = None) -> Stays:
        """Stays of about these mean lengths, in frames."""
        mean = np.maximum(floats(means), 1.0).reshape(-1, 1)
        deviation = self.spread * mean if deviations is None else np.reshape(deviations, (-1, 1))
        deviation = np.maximum(deviation, _LEAST_SPREAD)
        return self._tabulate(self.weights(_lengths(mean, deviation), mean, deviation))

    def fit(self, counts: Array) -> Stays:
        """From `counts[k, d]`, how often state k lasted d + 1 frames. No row may be empty."""
        return self.stays(*self._moments(counts))

    def fit_lengths(self, lengths: Sequence[Sequence[int]]) -> Stays:
        """From the lengths of each state's stays."""
        longest = max(max(each) for each in lengths)
        return self.fit(floats([np.bincount(each, minlength=longest + 1)[1:] for each in lengths]))

    def _moments(self, counts: Array) -> tuple[Array, Array]:
        """`spread` counts as one more stay, so that a single example leaves room for others."""
        lengths, visits = np.arange(1, counts.shape[1] + 1), counts.sum(axis=1, keepdims=True)
        mean = (counts * lengths).sum(axis=1, keepdims=True) / visits
        scatter = (counts * (lengths - mean) ** 2).sum(axis=1, keepdims=True)
        return mean, np.sqrt((scatter + (self.spread * mean) ** 2) / (visits + 1))

    def _tabulate(self, weights: Array) -> Stays:
        pmf = _normalised(weights)
        ages = np.arange(pmf.shape[1])
        rate = 1 / (1 + _mean(pmf))  # of the outliers, which are geometric
        needed = (_onward(pmf) > _NEGLECTED).sum(axis=1, keepdims=True)
        pmf = _normalised(np.where(ages < needed, pmf, 0.0)) * (1 - self.outliers)
        sizes = np.minimum(needed + (self.outliers > 0), self.max_frames)
        late = self.outliers * (1 - rate) ** ages
        alive = _onward(pmf) + late
        # The last counter leaves at the one rate that keeps the mean.
        frames_left = _onward(_onward(pmf)) + late / rate
        with np.errstate(invalid="ignore"):
            leave = np.where(ages < sizes - 1, (pmf + late * rate) / alive, alive / frames_left)
        return Stays(log(1 - leave.clip(0, 1)), log(leave), sizes[:, 0])


@dataclass
class UniformDuration(Duration):
    """Every length within a range is as likely."""

    def weights(self, lengths: Array, mean: Array, deviation: Array) -> Array:
        width = np.minimum(np.sqrt(12 * deviation**2 + 1), 2 * mean - 1)
        return np.clip((width + 1) / 2 - np.abs(lengths - mean), 0, 1)


@dataclass
class GaussianDuration(Duration):
    """A bell that is cut off below one frame, and moved so that its mean is right."""

    def weights(self, lengths: Array, mean: Array, deviation: Array) -> Array:
        gaps = lengths - mean
        logs = -0.5 * (gaps / deviation) ** 2
        for _ in range(20):  # Newton's method: tilting a bell is moving it
            pmf = _normalised(np.exp(logs - logs.max(axis=1, keepdims=True)))
            excess, square = ((pmf * gaps**n).sum(axis=1, keepdims=True) for n in (1, 2))
            if np.abs(excess).max() < 0.005:
                break
            logs -= gaps * excess / (square - excess**2 + 0.01)
        return pmf


@dataclass
class PoissonDuration(Duration):
    """One frame plus a Poisson count; the mean fixes the spread."""

    def weights(self, lengths: Array, mean: Array, deviation: Array) -> Array:
        return _from_ratios((mean - 1) / lengths)


@dataclass
class NegativeBinomialDuration(Duration):
    """One frame plus a negative binomial count: skewed, and at least as wide as a Poisson."""

    def weights(self, lengths: Array, mean: Array, deviation: Array) -> Array:
        success = np.minimum((mean - 1) / deviation**2, 1.0)
        return _from_ratios(((mean - 1) * success + (lengths - 1) * (1 - success)) / lengths)


@dataclass
class EmpiricalDuration(GaussianDuration):
    """The histogram of the lengths seen, filled in by a Gaussian where they are few."""

    smoothing: Annotated[float, Ge(0)] = 5.0  # the Gaussian's weight, in stays

    def fit(self, counts: Array) -> Stays:
        mean, deviation = self._moments(counts)
        deviation = np.maximum(deviation, _LEAST_SPREAD)
        lengths = _lengths(mean, deviation, counts.shape[1])
        table = self.smoothing * _normalised(self.weights(lengths, mean, deviation))
        table[:, : counts.shape[1]] += counts
        return self._tabulate(table)


@dataclass
class SigmoidDuration(Duration):
    """The chances of staying and of leaving are opposed sigmoids of the time spent.

    The thesis (eq. 4.2) centres them on the mean, with a width of a fifth of it, and the stays
    then come out far shorter than the mean. Unless `literal`, the centre moves to match it.
    """

    literal: bool = False

    def weights(self, lengths: Array, mean: Array, deviation: Array) -> Array:
        if self.literal:
            return self._pmf(lengths, mean, 0.2 * mean)
        centre, width = mean, deviation / 2
        for _ in range(8):
            centre = centre + mean - _mean(self._pmf(lengths, centre, width))
        return self._pmf(lengths, centre, width)

    def _pmf(self, lengths: Array, centre: Array, width: Array) -> Array:
        stay = -np.logaddexp(0, (lengths - centre - width) / width)
        leave = -np.logaddexp(0, -(lengths - centre + width) / width)
        total = np.logaddexp(stay, leave)
        return _normalised(np.exp(np.cumsum(stay - total, axis=1) - stay + leave))


def _lengths(mean: Array, deviation: Array, at_least: int = 0) -> Array:
    """1, 2, ... up to where every family has run out."""
    reach = (mean + 8 * np.maximum(deviation, np.sqrt(mean))).max()
    return np.arange(1.0, max(reach, at_least) + 3)


def _from_ratios(ratios: Array) -> Array:
    """Weights from the ratio of each next weight to the one before."""
    logs = np.cumsum(np.pad(log(ratios[:, :-1]), ((0, 0), (1, 0))), axis=1)
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def _normalised(weights: Array) -> Array:
    return weights / weights.sum(axis=1, keepdims=True)


def _mean(pmf: Array) -> Array:
    return (pmf @ np.arange(1, pmf.shape[1] + 1))[:, None]


def _onward(table: Array) -> Array:
    """Each entry plus all that follow it in its row."""
    return np.cumsum(table[:, ::-1], axis=1)[:, ::-1]
