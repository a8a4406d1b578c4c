"""Autoregressive Gaussian emissions."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.modeling.emissions.base import Emission, require_columns
from hmmx.modeling.emissions.gaussian import Floor, Gaussian


@dataclass
class Autoregressive(Emission):
    """A linear prediction from the last frames, with Gaussian noise, per state.

    Each state holds one Gaussian over a frame and its predecessors, and scores the frame given
    them. That is least squares, and it marginalises predecessors that are missing or lie before
    the first frame.
    """

    lags: Annotated[int, Interval(ge=1, le=100)] = 1
    floor: Floor = 1e-9  # the least variance, as a share of the column's own

    @property
    def context(self) -> int:  # type: ignore[override]
        return self.lags

    @property
    def coefficients_(self) -> Array:
        """[K, D, lags·D]: they multiply the earlier frames, the latest one first."""
        return self._regression(self.lags)[0]

    @property
    def intercepts_(self) -> Array:
        """[K, D]"""
        return self._regression(self.lags)[1]

    @property
    def covariances_(self) -> Array:
        """[K, D, D], of the noise."""
        return self._regression(self.lags)[2]

    @property
    def _width(self) -> int:
        return self.window_.means_.shape[1] // (self.lags + 1)

    def survey(self, x: Array) -> None:
        if not hasattr(self, "window_"):
            self.window_: Gaussian = Gaussian("full", self.floor)
        self.window_.survey(x)

    def init(self, x: Array, weights: Array, rng: Generator) -> None:
        self.window_.init(x, weights, rng)
        self._cut_past()

    def update(self, x: Array, weights: Array) -> None:
        self.window_.update(x, weights)
        self._cut_past()

    def log_prob(self, x: Array) -> Array:
        require_columns(x[:, :: self.lags + 1], self._width)
        return self.window_.log_prob(x) - self.past_.log_prob(x[:, self._width :])

    def sample(self, states: Array, rng: Generator) -> Array:
        x = rng.standard_normal((len(states), self._width))
        for t, state in enumerate(states):
            if t <= self.lags:
                coefficients, intercepts, covariances = self._regression(t)
                factors = np.linalg.cholesky(covariances)
            past = x[max(t - self.lags, 0) : t][::-1].ravel()
            x[t] = intercepts[state] + coefficients[state] @ past + factors[state] @ x[t]
        return x

    def n_parameters(self) -> int:
        n_states, width = len(self.window_.means_), self._width
        return n_states * (width + self.lags * width**2 + width * (width + 1) // 2)

    def locations(self) -> Array:
        return self.window_.locations()

    def reorder(self, order: Array) -> None:
        self.window_.reorder(order)
        self._cut_past()

    def _cut_past(self) -> None:
        window, past = self.window_, slice(self._width, None)
        self.past_: Gaussian = Gaussian.from_params(
            window.means_[:, past], window.covariances_[:, past, past]
        )

    def _regression(self, lags: int) -> tuple[Array, Array, Array]:
        now, past = slice(self._width), slice(self._width, (lags + 1) * self._width)
        means, joint = self.window_.means_, self.window_.covariances_
        coefficients = np.linalg.solve(joint[:, past, past], joint[:, past, now]).mT
        intercepts = means[:, now] - np.einsum("kij,kj->ki", coefficients, means[:, past])
        return coefficients, intercepts, joint[:, now, now] - coefficients @ joint[:, past, now]
