"""What the states emit: each class has several, and each of them a Gaussian mixture."""

from collections import deque
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from numpy.random import Generator

from hmmx import GaussianMixture
from hmmx.arrays import Array, floats
from hmmx.modeling.kmeans import clusters

_FIRST_STEPS = 4  # of EM on the marked blocks
_KEPT, _FRESH = 600, 150  # a class's blocks that adaptation takes from the marks, and per frame
_RECENT, _EVERY = 8, 3  # frames that it remembers, and frames between its EM steps
_DRIFT = 0.67  # their weight beside the marks


def observations(values: Array) -> Array:
    """[blocks, 12] rows. Spreads are skewed, and their roots are nearer to Gaussian."""
    rows = floats(values.reshape(len(values), -1).T)
    rows[:, 3:6] = 4 * np.sqrt(rows[:, 3:6])
    return rows


def examples(x: Array, shares: Array, count: int, rng: Generator) -> Array:
    """Up to `count` of the rows that a class covers best."""
    rows = np.flatnonzero(shares.ravel() > 0.7 * shares.max())
    return x[rng.permutation(rows)[:count]]


class Appearance:
    """The emissions of one clip. States are numbered class by class."""

    def __init__(
        self, marked: Sequence[Array], sizes: Sequence[int], blank: GaussianMixture, rng: Generator
    ) -> None:
        """`marked` holds each class's rows, which are clustered into `sizes` states."""
        self.class_of = np.repeat(np.arange(len(sizes)), sizes)
        self.starts = np.cumsum([0, *sizes[:-1]])
        self.mixtures = [deepcopy(blank) for _ in sizes]
        self._seen = 0
        self._anchors: list[tuple[Array, Array]] = []
        self._recent = [deque[tuple[Array, Array]](maxlen=_RECENT) for _ in sizes]
        for mixture, x, size in zip(self.mixtures, marked, sizes, strict=True):
            # The floor is a share of the surveyed variance. This makes it a number of levels,
            # which holds for flat graphics too.
            mixture.survey(np.array([[-1.0], [1.0]]) + x.mean(axis=0))
            weights = np.eye(size)[clusters(x[:, :3], size, rng)]
            mixture.init(x, weights, rng)
            for _ in range(_FIRST_STEPS):
                mixture.update(x, weights)
            kept = rng.permutation(len(x))[:_KEPT]
            self._anchors.append((x[kept], weights[kept]))

    def log_prob(self, x: Array) -> Array:
        """[blocks, states]"""
        return np.hstack([mixture.log_prob(x) for mixture in self.mixtures])

    def by_class(self, weights: Array) -> Array:
        """[classes, blocks] sums of [blocks, states] weights."""
        return np.eye(len(self.mixtures))[:, self.class_of] @ weights.T

    def update(self, x: Array, weights: Array) -> None:
        """One EM step from each state's share of each block."""
        for mixture, own in zip(self.mixtures, self._split(weights), strict=True):
            if (rows := np.flatnonzero(own.sum(axis=1) > 1e-3)).size:
                mixture.update(x[rows], own[rows])

    def adapt(self, x: Array, weights: Array, rng: Generator) -> None:
        """One EM step on the surest blocks of the latest frames. The marked blocks keep a fixed
        share, so that a class cannot drift away from what the user meant."""
        self._seen += 1
        parts = zip(self.mixtures, self._split(weights), self._anchors, self._recent, strict=True)
        for mixture, own, (marked, marked_weights), recent in parts:
            rows = rng.permutation(np.flatnonzero(own.sum(axis=1) > 0.8))[:_FRESH]
            if rows.size:
                recent.append((x[rows], own[rows]))
            if not recent or self._seen % _EVERY:
                continue
            fresh, fresh_weights = map(np.vstack, zip(*recent, strict=True))
            grown = len(recent) / _RECENT
            scale = grown * _DRIFT * len(marked) / len(fresh)
            shares = np.vstack([marked_weights, scale * fresh_weights])
            mixture.update(np.vstack([marked, fresh]), shares)

    def _split(self, weights: Array) -> list[Array]:
        return np.split(weights, self.starts[1:], axis=1)
