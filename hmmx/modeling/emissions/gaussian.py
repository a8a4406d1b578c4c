"""Gaussian emissions."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Gt, Interval
from numpy.random import Generator
from numpy.typing import ArrayLike

from hmmx.arrays import Array
from hmmx.errors import ConfigError, DataError
from hmmx.inference.simd import LANES
from hmmx.modeling import parameters
from hmmx.modeling.emissions import correlated, diagonal
from hmmx.modeling.emissions.base import LEAST_MASS, Emission, require_columns

Covariance = Literal["diag", "full", "tied", "spherical"]
Floor = Annotated[float, Gt(0)]

_THINNEST_MATRIX = 1e-9  # the least floor for a matrix; rounding would show in a thinner one
_SURVEYED = 512  # rows that are searched for the step to which the values were rounded


@dataclass
class Gaussian(Emission):
    """A Gaussian per state.

    It learns `means_` and `variances_`, both [K, D]; the latter is the diagonal of `covariances_`.
    """

    covariance: Covariance = "diag"
    floor: Floor = 1e-12  # the least variance, as a share of the column's own
    shrinkage: Annotated[float, Interval(ge=0, le=1)] = 0.0  # taken off a matrix's correlations

    means_: Array = field(init=False, repr=False, compare=False)
    variances_: Array = field(init=False, repr=False, compare=False)
    matrices_: Array = field(init=False, repr=False, compare=False)  # one a state, or one if tied

    @classmethod
    def from_params(
        cls,
        means: ArrayLike,
        variances: ArrayLike,
        covariance: Covariance | None = None,
        **settings: Any,
    ) -> Self:
        """Means are [K, D] or [K]. Variances are [K, D], [K] or one number; or [K, D, D] for
        full covariances; or [D, D] with `covariance="tied"`."""
        means = parameters.per_state("means", means)
        given = parameters.finite("variances", variances)
        self = cls(covariance or ("full" if given.ndim == 3 else "diag"), **settings)
        parameters.check_settings(self)
        self.means_ = means
        if self._correlated:
            self._set_matrices(_matrices(given, means, tied=covariance == "tied"))
        else:
            self.variances_ = parameters.positive("variances", given, means.shape)
        if covariance == "spherical" and np.ptp(self.variances_, axis=1).any():
            raise ConfigError("A spherical Gaussian has one variance for all of a state's columns.")
        return self

    @property
    def covariances_(self) -> Array:
        """[K, D, D], to be read only."""
        n_states, n_columns = self.means_.shape
        own = self.matrices_ if self._correlated else self.variances_[:, None] * np.eye(n_columns)
        return np.broadcast_to(own, (n_states, n_columns, n_columns))

    @property
    def _correlated(self) -> bool:
        return self.covariance in ("full", "tied")

    def survey(self, x: Array) -> None:
        alike = np.ones((len(x), LANES))  # a whole vector, which spares a padded copy
        _, means, variances = diagonal.moments(x, alike, np.zeros(x.shape[1]))
        if not np.isfinite(variances).all():
            raise DataError(f"The value {np.nanmax(np.abs(x)):g} is too large to square. Rescale.")
        self.centre_ = means[0]
        # A constant column has no scale, and its rounding noise must not pass for one.
        varies = variances[0] > np.maximum((1e-15 * self.centre_) ** 2, 1e-280)
        self.spread_ = np.where(varies, variances[0], np.maximum((1e-6 * self.centre_) ** 2, 1.0))
        if self.covariance == "spherical" and varies.any():
            self.spread_[:] = variances[0].mean()
        self.steps_, self.levels_ = _rounding(x[:: 1 + len(x) // _SURVEYED])

    def init(self, x: Array, weights: Array, rng: Generator) -> None:
        self._start(x, weights)
        self.update(x, weights)

    def update(self, x: Array, weights: Array) -> None:
        if not hasattr(self, "means_") or len(self.means_) != weights.shape[1]:
            self._start(x, weights)
        require_columns(x, self.means_.shape[1])
        if self._correlated:
            self.means_, matrices = self._factored().moments(x, weights)
            matrices *= 1 - self.shrinkage * (1 - np.eye(x.shape[1]))
            self._set_matrices(correlated.floored(matrices, self._least()))
        else:
            self._update_columns(x, weights)

    def log_prob(self, x: Array) -> Array:
        require_columns(x, self.means_.shape[1])
        if self._correlated:
            return self._factored().log_density(x)
        return diagonal.log_density(x, self.means_, self.variances_)

    def sample(self, states: Array, rng: Generator) -> Array:
        noise = rng.standard_normal((len(states), self.means_.shape[1]))
        if not self._correlated:
            return self.means_[states] + noise * np.sqrt(self.variances_[states])
        for k, factor in enumerate(np.linalg.cholesky(self.matrices_)):
            noise[(states == k) | (self.covariance == "tied")] @= factor.T
        return self.means_[states] + noise

    def n_parameters(self) -> int:
        k, d = self.means_.shape
        matrix = d * (d + 1) // 2
        spreads = {"diag": k * d, "spherical": k, "full": k * matrix, "tied": matrix}
        return k * d + spreads[self.covariance]

    def locations(self) -> Array:
        return np.hstack([self.means_, self.variances_])

    def reorder(self, order: Array) -> None:
        self.means_, self.variances_ = self.means_[order], self.variances_[order]
        if self.covariance == "full":
            self.matrices_ = self.matrices_[order]

    def _start(self, x: Array, weights: Array) -> None:
        """Every state begins as all the data, and stays so if it is given no frames."""
        self.means_ = np.tile(self.centre_, (weights.shape[1], 1))
        self.variances_ = np.tile(self.spread_, (weights.shape[1], 1))
        if self._correlated:
            self._update_columns(x, weights)
            spreads = self.variances_
            if self.covariance == "tied":
                spreads = spreads.mean(axis=0, keepdims=True)
            self._set_matrices(spreads[:, None] * np.eye(x.shape[1]))

    def _update_columns(self, x: Array, weights: Array) -> None:
        mass, means, variances = diagonal.moments(x, weights, self.centre_)
        used = mass > LEAST_MASS
        self.means_ = np.where(used, means, self.means_)
        if self.covariance == "spherical":
            variances[:] = np.average(variances, axis=1, weights=mass + 1e-300, keepdims=True)
            used = used.max(axis=1, keepdims=True)
        variances = np.maximum(variances, self._least())
        self.variances_ = np.where(used, variances, self.variances_)

    def _least(self) -> Array:
        """No state is narrower than the data's rounding, or it would collapse on one value.

        A column with few enough levels for a state each is taken as exact.
        """
        floor = max(self.floor, _THINNEST_MATRIX) if self._correlated else self.floor
        rounding = np.where(self.levels_ > len(self.means_), self.steps_**2 / 12, 0.0)
        least = np.maximum(floor * self.spread_, rounding)
        return least.min(keepdims=True) if self.covariance == "spherical" else least

    def _set_matrices(self, matrices: Array) -> None:
        self.matrices_ = matrices
        self.variances_ = np.broadcast_to(matrices.diagonal(0, 1, 2), self.means_.shape).copy()

    def _factored(self) -> correlated.Covariances:
        """Kept from call to call, since a stream scores one frame at a time."""
        kept = getattr(self, "_kept", None)
        if not (
            kept and kept.matrices is self.matrices_ and np.array_equal(kept.means, self.means_)
        ):
            kept = self._kept = correlated.Covariances(self.means_, self.matrices_)
        return kept


def _rounding(x: Array) -> tuple[Array, Array]:
    """Each column's step, where values repeat on an even grid, else 0; and its count of values."""
    gaps = np.diff(np.sort(x, axis=0), axis=0)
    least = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    n_gaps, n_even = (gaps > 0).sum(axis=0), ((gaps > 0) & (gaps < 1.01 * least)).sum(axis=0)
    on_grid = (gaps == 0).any(axis=0) & (n_even > 1) & (2 * n_even > n_gaps)
    return np.where(on_grid, least, 0.0), n_gaps + 1


def _matrices(given: Array, means: Array, tied: bool) -> Array:
    shape = (*means.shape, means.shape[1])
    if given.shape not in (shape, shape[1:]):
        raise ConfigError(f"The covariances must have the shape {shape}, not {given.shape}.")
    try:
        np.linalg.cholesky(given)
    except np.linalg.LinAlgError:
        raise ConfigError("The covariances must be positive definite.") from None
    if np.abs(given - given.mT).max() > 1e-6 * np.abs(given).max():
        raise ConfigError("The covariances must be symmetric.")
    matrices = np.broadcast_to(given, shape)
    if tied and (matrices != matrices[0]).any():
        raise ConfigError("Tied covariances must be one matrix, but these differ.")
    return matrices[: 1 if tied else None].copy()
