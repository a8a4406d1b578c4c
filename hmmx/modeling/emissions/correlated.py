"""Gaussians with a full covariance matrix, on rows that may have holes.

The missing values m of a row are Gaussian given the rest, with covariance (Pₘₘ)⁻¹ for the
precision matrix P. Filling in their mean gives both the marginal density and the EM step.
"""

from collections.abc import Iterator

import numpy as np

from hmmx.arrays import Array
from hmmx.modeling.emissions.base import LEAST_MASS

_LEAST_EIGENVALUE = 1e-9  # of standardised columns; rounding would show in a thinner Gaussian
_CELLS = 2**20  # the most cells of the small matrices that are inverted at once

Holes = list[tuple[Array, Array]]  # rows [n], and the m columns that each one lacks [n, m]


def log_density(x: Array, means: Array, covariances: Array) -> Array:
    """[N, K] log densities of the values that are present."""
    holes, factors = _holes(x), np.linalg.cholesky(covariances)
    whiteners = np.linalg.inv(factors)
    norms = np.log(np.sqrt(2 * np.pi) * np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    out = np.empty((len(means), len(x)))
    for k, whitener in enumerate(whiteners):
        gaps = x - means[k]
        out[k] = -norms[k]
        for rows, _, doubts in _fill(gaps, holes, whitener):
            out[k, rows] += 0.5 * np.linalg.slogdet(2 * np.pi * doubts)[1]
        white = gaps @ whitener.T
        out[k] -= 0.5 * np.einsum("nd,nd->n", white, white)
    return out.T.copy()


def moments(x: Array, weights: Array, means: Array, covariances: Array) -> tuple[Array, Array]:
    """New means and covariances. The old ones fill the holes, and stay where a state is unused."""
    holes, means, covariances = _holes(x), means.copy(), covariances.copy()
    for k, mass in enumerate(weights.sum(axis=0)):
        if mass <= LEAST_MASS:
            continue
        gaps, shares = x - means[k], weights[:, k] / mass
        scatter = np.zeros_like(covariances[k])
        if holes:
            whitener = np.linalg.inv(np.linalg.cholesky(covariances[k]))
            for rows, columns, doubts in _fill(gaps, holes, whitener):
                cells = columns[:, :, None], columns[:, None, :]
                np.add.at(scatter, cells, shares[rows, None, None] * doubts)
        used = np.flatnonzero(shares > 1e-40)
        shift = shares @ gaps
        weighted = (gaps[used] - shift) * np.sqrt(shares[used, None])
        means[k] += shift
        covariances[k] = scatter + weighted.T @ weighted
    return means, covariances


def floored(covariances: Array, spread: Array, floor: float) -> Array:
    """The nearest matrices that have, in every direction, this share of the columns' variance."""
    units = np.outer(np.sqrt(spread), np.sqrt(spread))
    values, vectors = np.linalg.eigh(covariances / units)
    least = np.maximum(max(floor, _LEAST_EIGENVALUE), 1e-13 * values[:, -1:])
    lacking = np.maximum(least - values, 0.0)
    raised = covariances + (vectors * lacking[:, None]) @ vectors.mT * units
    return (raised + raised.mT) / 2


def _holes(x: Array) -> Holes:
    missing = np.isnan(x)
    if not missing.any():
        return []
    counts, holes = missing.sum(axis=1), []
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * count**2 // _CELLS)):
            holes.append((rows, np.nonzero(missing[rows])[1].reshape(-1, count)))
    return holes


def _fill(gaps: Array, holes: Holes, whitener: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Put the expected values into the holes, and yield each group with its covariances."""
    precision = whitener.T @ whitener if holes else whitener
    for rows, columns in holes:
        gaps[rows[:, None], columns] = 0.0
        doubts = np.linalg.inv(precision[columns[:, :, None], columns[:, None, :]])
        pulls = np.take_along_axis(gaps[rows] @ precision, columns, axis=1)
        gaps[rows[:, None], columns] = -np.einsum("nij,nj->ni", doubts, pulls)
        yield rows, columns, doubts
