"""Array types, the one layout that kernels are compiled for, and what numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def floats(values: ArrayLike) -> Array:
    """Writable C-ordered float64, since numba compiles again for every other flavour."""
    return np.require(values, np.float64, ("C", "A", "W", "E"))


def integers(values: ArrayLike) -> Array:
    """Writable C-ordered int64."""
    return np.require(values, np.int64, ("C", "A", "W", "E"))


def log(probabilities: ArrayLike) -> Array:
    """The logarithm, with a real -inf for zero so that forbidden moves stay forbidden."""
    with np.errstate(divide="ignore"):
        return np.log(floats(probabilities))


def best_of_each(keys: Array, scores: Array) -> Array:
    """The row with the best score for each distinct key, in the order of the keys."""
    order = np.lexsort((-scores, keys))
    first = np.ones(len(order), bool)
    first[1:] = keys[order[1:]] != keys[order[:-1]]
    return order[first]


def ranges(sizes: Array) -> tuple[Array, Array]:
    """Ranges of these sizes laid end to end: for each item, its range and its place in it."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
