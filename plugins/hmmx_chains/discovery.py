"""Dividing recordings that have no labels."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from hmmx import Segment
from hmmx.arrays import Array
from hmmx.modeling.kmeans import clusters
from hmmx.modeling.units.design import runs, smoothed
from hmmx.samples import segments_of

_COUNTS = range(2, 11)  # the numbers of labels that are tried
_JUDGED = 1000  # frames on which they are compared


def rough_segments(
    sequences: Sequence[Array], n_labels: int | None, window: int, rng: Generator
) -> list[Sequence[Segment]]:
    """Cluster the frames by the mean of the features around them."""
    points = smoothed(np.vstack(sequences), window)
    options = [clusters(points, n, rng) for n in ([n_labels] if n_labels else _COUNTS)]
    judged = rng.permutation(len(points))[:_JUDGED]
    best = max(options, key=lambda found: _separation(points[judged], found[judged]))
    return _named(best, np.cumsum([0, *map(len, sequences)]))


def lasting_segments(labels: Sequence[Array], brief: int) -> list[Sequence[Segment]]:
    """A label that usually lasts under `brief` frames, and far less than others, only marks the
    changes between patterns. Its frames join the pattern before them."""
    found, bounds = np.concatenate(labels), np.cumsum([0, *map(len, labels)])
    spans, names = runs(found, bounds)
    usual = {name: np.median(np.diff(spans[names == name])) for name in set(names)}
    least = min(brief, max(usual.values()) / 2)
    kept = np.flatnonzero(np.isin(found, [name for name in usual if usual[name] >= least]))
    before = np.searchsorted(kept, np.arange(len(found)), "right") - 1
    return _named(found[kept[before.clip(0)]], bounds)


def _named(found: Array, bounds: Array) -> list[Sequence[Segment]]:
    """Each recording's segments, with the patterns numbered as they first appear."""
    _, first, numbers = np.unique(found, return_index=True, return_inverse=True)
    names = np.array([f"pattern_{place + 1}" for place in np.argsort(np.argsort(first))])
    return [segments_of(part) for part in np.split(names[numbers], bounds[1:-1])]


def _separation(points: Array, found: Array) -> float:
    from sklearn.metrics import silhouette_score

    return silhouette_score(points, found) if 1 < len(set(found)) < len(found) else -1.0
