"""The contract of an emission."""

import copy
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array, floats
from hmmx.component import Component
from hmmx.errors import ConfigError, DataError

LEAST_MASS = 1e-10  # a state with less than this share of one frame has no data


class Emission(Component, ABC):
    """A distribution over frames for each of K states.

    Every `x` is [N, D] float64, made by `rows`, and may join many sequences. NaN is missing.
    """

    context: int = 0  # earlier frames that a frame's probability depends on
    joint: bool = False  # its scores compare only within one instance, as a classifier's do

    def rows(self, sequence: Array) -> Array:
        """Each frame of one [T, D] sequence followed by its `context` predecessors."""
        if not self.context:
            return floats(sequence)
        padded = np.vstack([np.full((self.context, sequence.shape[1]), np.nan), sequence])
        lags = range(self.context + 1)
        return np.hstack([padded[self.context - lag : len(padded) - lag] for lag in lags])

    def survey(self, x: Array) -> None:
        """Note the scale or the alphabet of all the training data, before `init`.

        A model with an emission per class surveys all classes once, then copies the emission.
        """

    def init(self, x: Array, weights: Array, rng: Generator) -> None:
        """Take first parameters from a rough assignment of rows to states, `weights[N, K]`."""
        self.update(x, weights)

    @abstractmethod
    def update(self, x: Array, weights: Array) -> None:
        """Re-estimate from the share `weights[n, k]` that state k has in row n."""

    @abstractmethod
    def log_prob(self, x: Array) -> Array:
        """A new [N, K] array of log probabilities."""

    @property
    def has_parameters(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

    def __sklearn_clone__(self) -> Self:
        """Given parameters are where training starts, so a clone keeps them."""
        return copy.deepcopy(self)

    # The rest is optional. `HMM` uses it to start, to sample, for AIC and BIC, and to sort states.

    def coordinates(self, x: Array) -> Array:
        """The rows as points among which distance makes sense, for a first clustering."""
        return x

    def sample(self, states: Array, rng: Generator) -> Array:
        """A [T, D] sequence that these states emit."""
        raise ConfigError(f"{type(self).__name__} emissions cannot be sampled.")

    def n_parameters(self) -> int:
        """The number of free parameters."""
        raise ConfigError(f"{type(self).__name__} emissions have no count of parameters.")

    def locations(self) -> Array | None:
        """[K, any] values, such as means, by which states are sorted. It calls for `reorder`."""
        return None

    def reorder(self, order: Array) -> None:
        """Make state `order[k]` the new state k."""
        raise NotImplementedError


def require_columns(x: Array, n_columns: int) -> None:
    if x.shape[1] != n_columns:
        raise DataError(
            f"The model takes frames of {n_columns} values, but these have {x.shape[1]}. "
            "A sequence is an array of [frames, values]."
        )


def require_whole(x: Array, what: str, cure: str) -> None:
    """Refuse anything but whole numbers from zero, and NaN."""
    if (wrong := x[(x < 0) | (x > np.floor(x))]).size:
        raise DataError(f"{what} are whole numbers from 0, but the data has {wrong[0]:g}. {cure}")


def draw(probabilities: Array, rows: Array, rng: Generator) -> Array:
    """For each of `rows`, a column drawn from that row of probabilities."""
    drawn = np.empty(len(rows), np.int64)
    for row in np.unique(rows):
        chosen = rows == row
        drawn[chosen] = rng.choice(probabilities.shape[1], chosen.sum(), p=probabilities[row])
    return drawn
