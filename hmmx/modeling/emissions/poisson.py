"""Emissions of counts."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Gt
from numpy.random import Generator
from numpy.typing import ArrayLike

from hmmx.arrays import Array
from hmmx.modeling import parameters
from hmmx.modeling.emissions.base import LEAST_MASS, Emission, require_columns, require_whole


@dataclass
class Poisson(Emission):
    """A Poisson rate per state and column, for counts. It learns `rates_`, [K, D]."""

    floor: Annotated[float, Gt(0)] = 1e-12  # the least rate, as a share of the column's mean

    @classmethod
    def from_params(cls, rates: ArrayLike, **settings: Any) -> Self:
        """From rates, [K, D] or [K]."""
        self, table = cls(**settings), parameters.per_state("rates", rates)
        parameters.check_settings(self)
        self.rates_ = parameters.positive("rates", table, table.shape)
        return self

    def survey(self, x: Array) -> None:
        counts, known = _counts(x)
        self.overall_ = counts.sum(axis=0).clip(1) / known.sum(axis=0).clip(1)

    def update(self, x: Array, weights: Array) -> None:
        counts, known = _counts(x)
        mass = weights.T @ known
        rates = np.where(mass > LEAST_MASS, weights.T @ counts / (mass + 1e-300), self.overall_)
        self.rates_ = np.maximum(rates, self.floor * self.overall_)

    def log_prob(self, x: Array) -> Array:
        from scipy.special import gammaln

        require_columns(x, self.rates_.shape[1])
        counts, known = _counts(x)
        factorials = gammaln(counts + 1).sum(axis=1, keepdims=True)
        return counts @ np.log(self.rates_.T) - known @ self.rates_.T - factorials

    def sample(self, states: Array, rng: Generator) -> Array:
        return rng.poisson(self.rates_[states])

    def n_parameters(self) -> int:
        return self.rates_.size

    def locations(self) -> Array:
        return self.rates_

    def reorder(self, order: Array) -> None:
        self.rates_ = self.rates_[order]


def _counts(x: Array) -> tuple[Array, Array]:
    """The counts with zero where they are missing, and 1.0 for each that is present."""
    require_whole(x, "Poisson counts", "Use Gaussian emissions for such values.")
    return np.fmax(x, 0.0), 1.0 - np.isnan(x)
