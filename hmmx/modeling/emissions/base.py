"""The contract of an emission."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array, floats
from hmmx.component import Component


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
