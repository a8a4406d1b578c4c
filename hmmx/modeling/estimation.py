"""What every training loop shares: rough first states, the M-step of a table, and when to stop."""

from collections.abc import Callable, Iterable

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.dense import LEAST_TRANSITION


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


def centre_and_spread(x: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, without its missing values.

    The spread is 0 for a column that is empty, or constant but for rounding.
    """
    known = ~np.isnan(x)
    counts = known.sum(axis=0).clip(1)
    centre = np.where(known, x, 0.0).sum(axis=0, dtype=float) / counts
    gaps = np.where(known, x - centre, 0.0)
    rest = gaps.sum(axis=0) / counts  # what rounding left of a large offset
    spread = np.sqrt(((gaps - known * rest) ** 2).sum(axis=0) / counts)
    return centre + rest, np.where(spread > 1e-14 * np.abs(centre), spread, 0.0)


def standardised(x: Array) -> Array:
    """Columns of mean 0 and variance 1. Missing values and constant columns become 0."""
    centre, spread = centre_and_spread(x)
    return np.nan_to_num(x - centre) / np.where(spread > 0, spread, np.inf)
