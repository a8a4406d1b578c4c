"""What every training loop shares: rough first states, the M-step of a table, and when to stop."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.inference.dense import LEAST_TRANSITION

_SAMPLE = 100  # rows for each cluster that k-means looks at; a start need not be exact
_RESTARTS = 4


def normalised(counts: Array, old: Array) -> Array:
    """Rows of probabilities. Zeros stay zero and nothing else becomes zero.

    A row without counts stays as it was.
    """
    counts = np.where(old > 0, counts, 0.0)
    totals = counts.sum(axis=-1, keepdims=True)
    new = np.divide(counts, totals, out=np.array(old, float), where=totals > 1e-200)
    return np.where(old > 0, np.maximum(new, LEAST_TRANSITION), 0.0)


def iterate(
    step: Callable[[], float], max_iter: int, tolerance: float | None, past: Iterable[float] = ()
) -> tuple[list[float], bool]:
    """Repeat a step until its score moves by less than the tolerance.

    Returns the scores, after those of any `past` iterations, and whether they settled before the
    iterations ran out.
    """
    history = list(past)
    while len(history) < max_iter:
        history.append(step())
        change = abs(history[-1] - history[-2]) if len(history) > 1 else np.inf
        if tolerance is not None and change <= tolerance:
            return history, True
    return history, False


def equal_parts(lengths: Iterable[int], n: int) -> Array:
    """A state for each frame of joined sequences: each one is cut into `n` equal stretches."""
    return np.concatenate([np.arange(size) * min(n, size) // size for size in lengths])


def standardised(x: Array) -> Array:
    """Columns of mean 0 and variance 1. Missing values and constant columns become 0."""
    known = ~np.isnan(x)
    counts = known.sum(axis=0).clip(1)
    centre = np.where(known, x, 0.0).sum(axis=0) / counts
    gaps = np.where(known, x - centre, 0.0)
    gaps -= known * (gaps.sum(axis=0) / counts)  # what rounding left of a large offset
    spread = np.sqrt((gaps**2).sum(axis=0) / counts)
    return gaps / np.where(spread > 1e-15 * np.abs(centre), spread, np.inf)


def clusters(x: Array, n: int, rng: Generator, emphasis: Array | float = 1.0) -> Array:
    """A k-means cluster for each row, whatever the columns' units. Some may stay empty.

    `emphasis` multiplies the columns after they are standardised.
    """
    points = np.where(np.isnan(x), np.nan, standardised(x) * emphasis)
    size = _SAMPLE * max(n, 20)
    sample = points[rng.choice(len(x), size, replace=False)] if len(x) > size else points
    tries = [_k_means(sample, n, rng) for _ in range(_RESTARTS)]
    # Scale and offset change the last bits, which must not decide between equal results.
    best = min(tries, key=lambda centres: np.float32(_distances(sample, centres).min(axis=1).sum()))
    return _distances(points, best).argmin(axis=1)


def _distances(points: Array, centres: Array) -> Array:
    """Squared, over the values that a point has."""
    missing = np.isnan(points)
    points, centres = np.where(missing, 0.0, points), np.nan_to_num(centres)
    squares = ~missing @ centres.T**2 if missing.any() else (centres**2).sum(axis=1)
    distances = points @ (-2 * centres.T)
    distances += squares
    distances += np.einsum("nd,nd->n", points, points)[:, None]
    return distances.clip(0.0, out=distances)


def _k_means(points: Array, n: int, rng: Generator) -> Array:
    """Greedy k-means++ and Lloyd's iterations: importing scikit-learn's takes longer than a fit."""
    known, values = 1.0 - np.isnan(points), np.nan_to_num(points)
    chosen = [int((known.sum(axis=1) + rng.random(len(points))).argmax())]  # a full row, if any
    nearest = _distances(points, points[chosen])[:, 0]
    while len(chosen) < n and nearest.max() > 1e-12:
        candidates = rng.choice(len(points), 2 + int(np.log(n)), p=nearest / nearest.sum())
        options = np.minimum(nearest[:, None], _distances(points, points[candidates]))
        best = options.sum(axis=0).astype(np.float32).argmin()
        chosen.append(candidates[best])
        nearest = options[:, best]
    centres = values[chosen]
    for _ in range(15):
        members = np.eye(len(centres))[_distances(points, centres).argmin(axis=1)]
        sizes = members.T @ known
        centres, old = np.where(sizes > 0, members.T @ values / sizes.clip(1), centres), centres
        if np.array_equal(centres, old):
            break
    return centres
