"""K-means in which NaN is a missing value.

scikit-learn's refuses those, and importing it takes longer than a small HMM takes to fit.
"""

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.modeling.estimation import standardised

_SAMPLE = 100  # rows for each cluster that `clusters` looks at; a start need not be exact
_RESTARTS = 4
_ITERATIONS = 15
_CELLS = 2**22  # distances held at once


def clusters(x: Array, n: int, rng: Generator, emphasis: Array | float = 1.0) -> Array:
    """A cluster for each row, whatever the columns' units. Some may stay empty.

    `emphasis` multiplies the columns after they are standardised.
    """
    points = np.where(np.isnan(x), np.nan, standardised(x) * emphasis)
    size = _SAMPLE * max(n, 20)
    sample = points[rng.choice(len(x), size, replace=False)] if len(x) > size else points
    tries, cloud = [k_means(sample, n, rng) for _ in range(_RESTARTS)], _Cloud(sample)
    # Scale and offset change the last bits, which must not decide between equal results.
    best = min(tries, key=lambda centres: np.float32(cloud.distances(centres).min(axis=1).sum()))
    return nearest(points, best)


def k_means(points: Array, n: int, rng: Generator) -> Array:
    """At most `n` centres, by Lloyd's iterations from greedy k-means++."""
    cloud, width = _Cloud(points), points.shape[1]
    centres = cloud.values[_seeds(cloud, n, rng)]
    for _ in range(_ITERATIONS):
        cells = (cloud.nearest(centres)[:, None] * width + np.arange(width)).ravel()
        sums, sizes = (
            np.bincount(cells, each.ravel(), centres.size).reshape(centres.shape)
            for each in (cloud.values, cloud.known)
        )
        old = centres
        centres = np.where(sizes > 0, sums / sizes.clip(1), old).astype(old.dtype)
        if np.array_equal(centres, old):
            break
    return centres


def nearest(points: Array, centres: Array) -> Array:
    """Each point's centre."""
    return _Cloud(points).nearest(centres)


class _Cloud:
    """Points whose distances count only the values that they have."""

    def __init__(self, points: Array) -> None:
        self.known = ~np.isnan(points)
        self.complete = self.known.all()
        self.values = points if self.complete else np.where(self.known, points, 0)
        self.squares = np.einsum("nd,nd->n", self.values, self.values)

    def distances(self, centres: Array, rows: slice = slice(None)) -> Array:
        """[rows, centres], squared."""
        squares = np.square(centres)
        distances = self.values[rows] @ (-2 * centres.T)
        distances += squares.sum(axis=1) if self.complete else self.known[rows] @ squares.T
        distances += self.squares[rows, None]
        return distances.clip(0.0, out=distances)

    def nearest(self, centres: Array) -> Array:
        found, step = np.empty(len(self.values), np.int64), 1 + _CELLS // len(centres)
        for first in range(0, len(found), step):
            rows = slice(first, first + step)
            found[rows] = self.distances(centres, rows).argmin(axis=1)
        return found


def _seeds(cloud: _Cloud, n: int, rng: Generator) -> list[int]:
    """Rows that lie far apart; fewer than `n` if the others all repeat them."""
    count = len(cloud.values)
    chosen = [int((cloud.known.sum(axis=1) + rng.random(count)).argmax())]  # a full row, if any
    gaps = cloud.distances(cloud.values[chosen])[:, 0].astype(float)
    while len(chosen) < n and gaps.max() > 1e-12:
        candidates = rng.choice(count, 2 + int(np.log(n)), p=gaps / gaps.sum())
        options = np.minimum(gaps[:, None], cloud.distances(cloud.values[candidates]))
        best = options.sum(axis=0).astype(np.float32).argmin()
        chosen.append(candidates[best])
        gaps = options[:, best]
    return chosen
