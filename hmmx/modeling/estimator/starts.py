"""Rough assignments of frames to states, from which training starts.

EM only climbs the nearest hill, so the starts differ in kind and not just in their seed.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.modeling.estimation import equal_parts, standardised
from hmmx.modeling.estimator.markov import Markov
from hmmx.modeling.kmeans import clusters

_LEVELS = np.linspace(0.005, 0.995, 25)


def assignments(points: Array, bounds: Array, chain: Markov, rng: Generator) -> Iterator[Array]:
    """An endless series of them, the one that most often works first."""
    n = chain.n_states
    if not np.tril(chain.allowed, -1).any():
        yield from _in_time_order(points, bounds, n, rng)
    for states in _in_any_order(points, n, rng):
        free = chain.allowed.all() and chain.start.all()
        yield states if free else _matched(states, bounds, chain, rng)


def _in_any_order(points: Array, n: int, rng: Generator) -> Iterator[Array]:
    while True:
        yield clusters(points, n, rng)
        yield clusters(points, n, rng, _lumpiness(points))
        yield clusters(_surroundings(points, 9), n, rng)
        yield _far_apart(points, n, rng)
        yield clusters(_surroundings(points, 33), n, rng)


def _in_time_order(points: Array, bounds: Array, n: int, rng: Generator) -> Iterator[Array]:
    lengths = np.diff(bounds)
    yield equal_parts(lengths, n)
    scaled = standardised(points)
    yield np.concatenate([_at_changes(scaled[a:b], n) for a, b in pairwise(bounds)])
    progress = np.concatenate([np.arange(size) / size for size in lengths])
    states = clusters(points, n, rng)
    times = np.bincount(states, progress, n) + 1, np.bincount(states, minlength=n) + 1
    yield np.argsort(np.argsort(np.divide(*times)))[states]
    while True:
        yield rng.dirichlet(np.full(n, 2.0)).cumsum()[:-1].searchsorted(progress)


def _at_changes(points: Array, n: int) -> Array:
    """Cut one sequence again and again, where that explains the most variance."""
    sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])

    def best_cut(first: int, end: int) -> tuple[float, int, int, int]:
        left = np.arange(1, end - first)
        gaps = sums[first + 1 : end] - sums[first]
        gaps -= np.outer(left / (end - first), sums[end] - sums[first])
        gains = (gaps**2).sum(axis=1) * (end - first) / (left * left[::-1])
        return gains.max(), first, first + 1 + int(gains.argmax()), end

    states, options, pieces = np.zeros(len(points), np.int64), [], [(0, len(points))]
    for _ in range(min(n, len(points)) - 1):
        options += [best_cut(first, end) for first, end in pieces if end - first > 1]
        options.sort()
        _, first, cut, end = options.pop()
        states[cut:] += 1
        pieces = [(first, cut), (cut, end)]
    return states


def _lumpiness(points: Array) -> Array:
    """For each column, exp(-2·entropy): about 1 for plain noise, and more where values bunch."""
    quantiles = np.quantile(standardised(points[:: 1 + len(points) // 4096]), _LEVELS, axis=0)
    widths = np.diff(quantiles, axis=0).clip(0.01) * len(_LEVELS) / 4
    return np.exp(-2 * np.log(widths).mean(axis=0))


def _surroundings(points: Array, window: int) -> Array:
    """The local level and the local roughness: they tell apart states whose values overlap."""
    scaled = standardised(points)
    steps = np.abs(np.diff(scaled, axis=0, prepend=scaled[:1]))
    sums = np.pad(np.hstack([scaled, steps]), ((window // 2 + 1, window // 2), (0, 0)), "reflect")
    sums = sums.cumsum(axis=0)
    return sums[window:] - sums[:-window]


def _far_apart(points: Array, n: int, rng: Generator) -> Array:
    """Cells around points that lie as far apart as can be: k-means passes over a rare state."""
    scaled, known = standardised(points), ~np.isnan(points)
    states, nearest = np.zeros(len(points), np.int64), np.full(len(points), np.inf)
    seed = rng.integers(len(points))
    for state in range(n):
        gaps = (scaled - scaled[seed]) * known
        distances = np.einsum("nd,nd->n", gaps, gaps)
        states[distances < nearest] = state
        seed = np.minimum(nearest, distances, out=nearest).argmax()
    return states


def _matched(states: Array, bounds: Array, chain: Markov, rng: Generator) -> Array:
    """Renumber clusters so that as many of their starts and moves as can be are allowed."""
    from scipy.optimize import quadratic_assignment

    def with_entry(start: Array, moves: Array) -> Array:
        """The start as the moves out of one more state."""
        return np.pad(np.vstack([moves, start]), ((0, 0), (0, 1))).astype(float)

    n = chain.n_states
    counts = Markov(chain.start, chain.allowed).count(states, bounds)
    changes = counts.moves * (1 - np.eye(n))  # stays would swamp them
    made = with_entry(counts.start / counts.start.sum() * changes.sum() / n, changes)
    allowed = with_entry(chain.start > 0, chain.allowed)
    options = {"maximize": True, "partial_match": [[n, n]], "P0": "randomized", "rng": rng}
    tries = [
        quadratic_assignment(made, allowed, options=options) for _ in range(1 + 256 // (n + 4))
    ]
    return max(tries, key=lambda result: result.fun).col_ind[states]
