"""A first division of recordings that have no labels."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from hmmx import Segment
from hmmx.arrays import Array
from hmmx.modeling.design import smoothed
from hmmx.modeling.estimation import clusters, standardised
from hmmx.samples import segments_of

_COUNTS = range(2, 11)  # the numbers of labels that are tried
_JUDGED = 1000  # frames on which they are compared


def rough_segments(
    sequences: Sequence[Array], n_labels: int | None, window: int, rng: Generator
) -> list[Sequence[Segment]]:
    """Cluster the frames by the mean of the features around them."""
    x = standardised(np.vstack(sequences))
    points = smoothed(x, window)
    options = [clusters(points, n, rng) for n in ([n_labels] if n_labels else _COUNTS)]
    judged = rng.permutation(len(x))[:_JUDGED]
    best = max(options, key=lambda found: _separation(points[judged], found[judged]))
    _, first, numbers = np.unique(best, return_index=True, return_inverse=True)
    names = np.array([f"pattern_{place + 1}" for place in np.argsort(np.argsort(first))])
    parts = np.split(names[numbers], np.cumsum([len(each) for each in sequences])[:-1])
    return [segments_of(part) for part in parts]


def _separation(points: Array, found: Array) -> float:
    from sklearn.metrics import silhouette_score

    return silhouette_score(points, found) if 1 < len(set(found)) < len(found) else -1.0
