"""Gaussians with covariance matrices, one each or one for all, on rows that may have holes.

The missing values m of a row are Gaussian given the rest, with covariance (Pₘₘ)⁻¹ for the
precision matrix P. Filling in their mean gives both the marginal density and the EM step.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from hmmx.arrays import Array
from hmmx.modeling.emissions.base import LEAST_MASS

_CELLS = 2**20  # the most cells that the holes of one group of rows take

Holes = list[tuple[Array, Array]]  # rows [n], and the m columns that each one lacks [n, m]


class Covariances:
    """Means [K, D] and covariances [K, D, D] or [1, D, D], factored once for many calls."""

    def __init__(self, means: Array, matrices: Array) -> None:
        self.means, self.matrices = means.copy(), matrices
        self.shared = len(matrices) < len(means)

    def log_density(self, x: Array) -> Array:
        """[N, K] log densities of the values that are present."""
        if self.shared:
            return self._shared_log_density(x)
        holes, out = _holes(x), np.empty((len(self.means), len(x)))
        for k, whitener in enumerate(self._whiteners):
            gaps = x - self.means[k]
            out[k] = self._norms[k]
            for rows, _, doubts in self._fill(gaps, holes, k):
                out[k, rows] += _log_volume(doubts)
            out[k] -= _half_squares(gaps @ whitener.T)
        return out.T.copy()

    def moments(self, x: Array, weights: Array) -> tuple[Array, Array]:
        """New means and covariances. The old ones fill the holes, and stay if they are unused."""
        means, matrices, masses = self.means.copy(), self.matrices.copy(), weights.sum(axis=0)
        used = np.flatnonzero(masses > LEAST_MASS)
        if self.shared and used.size and not np.isnan(x).any():
            gaps = x - (centre := x.mean(axis=0))
            shifts = (weights.T @ gaps)[used] / masses[used, None]
            means[used] = centre + shifts
            within = _scatter(gaps, weights.sum(axis=1)) - _scatter(shifts, masses[used])
            return means, within[None] / masses.sum()
        if self.shared and used.size:
            matrices[0] = 0.0
        for k in used.tolist():
            rows = np.flatnonzero(weights[:, k] > 1e-20 * masses[k])
            means[k], matrix = self._moments_of(k, x[rows], weights[rows, k] / masses[k])
            if self.shared:
                matrices[0] += matrix * (masses[k] / masses.sum())
            else:
                matrices[k] = matrix
        return means, matrices

    @cached_property
    def _whiteners(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.matrices))

    @cached_property
    def _precisions(self) -> Array:
        return self._whiteners.mT @ self._whiteners

    @cached_property
    def _norms(self) -> Array:
        return np.log(self._whiteners.diagonal(0, 1, 2) / np.sqrt(2 * np.pi)).sum(axis=1)

    @cached_property
    def _white_means(self) -> tuple[Array, Array, Array]:
        """Their centre, their offsets from it after whitening, and half of those squared."""
        centre = np.median(self.means, axis=0)
        white = (self.means - centre) @ self._whiteners[0].T
        return centre, white, _half_squares(white)

    def _shared_log_density(self, x: Array) -> Array:
        """One whitening serves all states, and then the distances are one matrix product."""
        (centre, means, squares), (whitener,) = self._white_means, self._whiteners
        white = np.where(np.isnan(x), 0.0, x - centre) @ whitener.T
        out = white @ means.T + (self._norms[0] - squares) - _half_squares(white)[:, None]
        if holes := _holes(x, len(means)):
            own, theirs = white @ whitener, whitener.T @ means.T
            for rows, columns in holes:
                doubts = _doubts(self._precisions[0], columns)
                pulls = own[rows[:, None], columns, None] - theirs[columns]
                out[rows] += 0.5 * (pulls * (doubts @ pulls)).sum(axis=1)
                out[rows] += _log_volume(doubts)[:, None]
        return out

    def _moments_of(self, k: int, x: Array, shares: Array) -> tuple[Array, Array]:
        gaps, unknown = x - self.means[k], np.zeros(self.matrices.shape[1:])
        for rows, columns, doubts in self._fill(gaps, _holes(x), k):
            cells = columns[:, :, None], columns[:, None, :]
            np.add.at(unknown, cells, shares[rows, None, None] * doubts)
        shift = shares @ gaps
        return self.means[k] + shift, _scatter(gaps - shift, shares) + unknown

    def _fill(self, gaps: Array, holes: Holes, k: int) -> Iterator[tuple[Array, Array, Array]]:
        """Put the expected values into the holes, and yield each group with its covariances."""
        for rows, columns in holes:
            precision = self._precisions[0 if self.shared else k]
            gaps[rows[:, None], columns] = 0.0
            doubts = _doubts(precision, columns)
            pulls = np.take_along_axis(gaps[rows] @ precision, columns, axis=1)
            gaps[rows[:, None], columns] = -np.einsum("nij,nj->ni", doubts, pulls)
            yield rows, columns, doubts


def floored(covariances: Array, least: Array) -> Array:
    """The nearest matrices that are, in every direction, as wide as these variances."""
    units = np.outer(np.sqrt(least), np.sqrt(least))
    values, vectors = np.linalg.eigh(covariances / units)
    lacking = np.maximum(np.maximum(1.0, 1e-13 * values[:, -1:]) - values, 0.0)
    raised = covariances + (vectors * lacking[:, None]) @ vectors.mT * units
    return (raised + raised.mT) / 2


def _holes(x: Array, n_states: int = 0) -> Holes:
    missing = np.isnan(x)
    if not missing.any():
        return []
    counts, holes = missing.sum(axis=1), []
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        n_groups = 1 + len(alike) * count * max(count, n_states) // _CELLS
        for rows in np.array_split(alike, min(len(alike), n_groups)):
            holes.append((rows, np.nonzero(missing[rows])[1].reshape(-1, count)))
    return holes


def _doubts(precision: Array, columns: Array) -> Array:
    """[n, m, m]: the covariance of each row's missing values, given its others."""
    return np.linalg.inv(precision[columns[:, :, None], columns[:, None, :]])


def _log_volume(doubts: Array) -> Array:
    return 0.5 * np.linalg.slogdet(2 * np.pi * doubts)[1]


def _half_squares(rows: Array) -> Array:
    return 0.5 * np.einsum("nd,nd->n", rows, rows)


def _scatter(gaps: Array, weights: Array) -> Array:
    weighted = gaps * np.sqrt(weights)[:, None]
    return weighted.T @ weighted
