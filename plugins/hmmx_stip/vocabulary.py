"""Codewords found by k-means++ (thesis 6.2.1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from hmmx import Component
from hmmx.arrays import Array, floats, integers
from hmmx.inference.jit import kernel
from hmmx.modeling.kmeans import k_means, nearest

MAX_ROWS = 16_000  # that a vocabulary is learned from; more are drawn at random


@dataclass(eq=False)
class Vocabulary(Component):
    centres: Array  # [K, D]

    @classmethod
    def learn(cls, rows: Array, n_words: int, rng: Generator) -> Self:
        """At most `n_words` words, each of which is the nearest to some row."""
        rows = rows[rng.permutation(len(rows))[:MAX_ROWS]]
        centres = k_means(rows, n_words, rng)
        return cls(centres[np.unique(nearest(rows, centres))])

    def __len__(self) -> int:
        return len(self.centres)

    def nearest(self, rows: Array) -> Array:
        """Each row's word, by the columns that are not NaN."""
        return nearest(rows, self.centres)

    def pool(self, rows: Array, weights: Array, groups: Array, n_groups: int) -> Array:
        """[n_groups, K, 1 + D]: for each word, the weight of a group's rows that are nearest to
        it, and the weighted sum of the directions in which they lie from it (VLAD)."""
        pooled = np.zeros((n_groups, len(self), 1 + rows.shape[1]), np.float32)
        words = self.nearest(rows)
        _pool(rows - self.centres[words], floats(weights), integers(groups), words, pooled)
        return pooled


@kernel
def _pool(residuals: Array, weights: Array, groups: Array, words: Array, pooled: Array) -> None:
    for n in range(len(residuals)):
        square = 1e-12
        for d in range(residuals.shape[1]):
            square += residuals[n, d] ** 2
        total, scale = pooled[groups[n], words[n]], weights[n] / np.sqrt(square)
        total[0] += weights[n]
        for d in range(residuals.shape[1]):
            total[1 + d] += scale * residuals[n, d]
