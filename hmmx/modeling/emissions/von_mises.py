"""Emissions of angles."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Gt, Interval
from numpy.random import Generator
from numpy.typing import ArrayLike

from hmmx.arrays import Array
from hmmx.modeling import parameters
from hmmx.modeling.emissions.base import LEAST_MASS, Emission, require_columns


@dataclass
class VonMises(Emission):
    """A von Mises distribution per state and column, for angles.

    It learns `means_`, within half a period of zero, and `concentrations_`, both [K, D].
    """

    period: Annotated[float, Gt(0)] = 2 * np.pi  # a full turn: 360 for degrees, 24 for hours
    floor: Annotated[float, Interval(ge=1e-12, lt=1)] = 1e-9  # the least circular variance

    @classmethod
    def from_params(cls, means: ArrayLike, concentrations: ArrayLike, **settings: Any) -> Self:
        """From means and concentrations, each [K, D] or [K]."""
        self = cls(**settings)
        parameters.check_settings(self)
        self.means_ = parameters.per_state("means", means)
        shape = self.means_.shape
        self.concentrations_ = parameters.positive("concentrations", concentrations, shape)
        return self

    @property
    def _radians(self) -> float:
        return 2 * np.pi / self.period

    def update(self, x: Array, weights: Array) -> None:
        known, cosines, sines = (weights.T @ part for part in self._on_circle(x))
        self.means_ = np.arctan2(sines, cosines) / self._radians
        lengths = np.hypot(sines, cosines) / np.where(known > LEAST_MASS, known, np.inf)
        self.concentrations_ = _concentrations(lengths.clip(1e-12, 1 - self.floor))

    def log_prob(self, x: Array) -> Array:
        from scipy.special import i0e

        require_columns(x, self.means_.shape[1])
        known, cosines, sines = self._on_circle(x)
        kappa, means = self.concentrations_.T, self.means_.T * self._radians
        norms = kappa + np.log(self.period * i0e(kappa))
        return cosines @ (kappa * np.cos(means)) + sines @ (kappa * np.sin(means)) - known @ norms

    def coordinates(self, x: Array) -> Array:
        return np.hstack([np.cos(x * self._radians), np.sin(x * self._radians)])

    def sample(self, states: Array, rng: Generator) -> Array:
        means = self.means_[states] * self._radians
        return rng.vonmises(means, self.concentrations_[states]) / self._radians

    def n_parameters(self) -> int:
        return 2 * self.means_.size

    def locations(self) -> Array:
        return self.means_

    def reorder(self, order: Array) -> None:
        self.means_, self.concentrations_ = self.means_[order], self.concentrations_[order]

    def _on_circle(self, x: Array) -> tuple[Array, Array, Array]:
        """1.0, the cosine and the sine of each angle; all three are zero where it is missing."""
        known, angles = 1.0 - np.isnan(x), np.nan_to_num(x) * self._radians
        return known, known * np.cos(angles), np.sin(angles)


def _concentrations(lengths: Array) -> Array:
    """Solve I₁(κ) / I₀(κ) = the length of the mean vector, by Newton's method."""
    from scipy.special import i0e, i1e

    kappa = lengths * (2 - lengths**2) / (1 - lengths**2)
    rough = kappa < 1e5  # beyond that the first guess is closer than rounding lets Newton come
    for _ in range(5):
        ratio = i1e(kappa[rough]) / i0e(kappa[rough])
        kappa[rough] -= (ratio - lengths[rough]) / (1 - ratio**2 - ratio / kappa[rough])
    return kappa
