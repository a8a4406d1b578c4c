"""Gaussian mixture emissions."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator
from numpy.typing import ArrayLike

from hmmx.arrays import Array, log
from hmmx.errors import ConfigError
from hmmx.inference.jit import kernel
from hmmx.inference.simd import LANES, exp, load, maximum, padded, splat, store
from hmmx.inference.threads import parallel_map
from hmmx.modeling import parameters
from hmmx.modeling.emissions.base import Emission, draw
from hmmx.modeling.emissions.gaussian import Covariance, Floor, Gaussian
from hmmx.modeling.estimation import normalised
from hmmx.modeling.kmeans import clusters

_LEAST_CLUSTER = 4
_CELLS = 2**16  # component scores that are worked on at once, so that they stay in the cache


@dataclass
class GaussianMixture(Emission):
    """A mixture of Gaussians per state.

    It learns `weights_` [K, M], `means_` and `variances_` [K, M, D], and `covariances_`
    [K, M, D, D]. A tied matrix serves all components of all states.
    """

    n_components: Annotated[int, Interval(ge=1, le=1024)] = 2
    covariance: Covariance = "diag"
    floor: Floor = 1e-12  # the least variance, as a share of the column's own
    min_size: Annotated[float, Ge(0)] = 0.0  # a component with fewer frames is dropped for good

    @classmethod
    def from_params(
        cls, weights: ArrayLike, means: ArrayLike, variances: ArrayLike, **settings: Any
    ) -> Self:
        """Weights are [K, M]; the rest is as for `Gaussian`, with [K, M] in place of [K]."""
        weights = parameters.distributions("mixture weights", weights, 2)

        def listed(name: str, values: ArrayLike) -> Array:
            array = parameters.finite(name, values)
            if array.shape[:2] != weights.shape:
                raise ConfigError(f"The {name} must begin with the axes {weights.shape}.")
            return array.swapaxes(0, 1).reshape(weights.size, *array.shape[2:])

        parts = Gaussian.from_params(
            listed("means", means), listed("variances", variances), **settings
        )
        self = cls(weights.shape[1], parts.covariance, parts.floor)
        self.weights_, self.components_ = weights, parts
        return self

    @property
    def means_(self) -> Array:
        return self._by_state(self.components_.means_)

    @property
    def variances_(self) -> Array:
        return self._by_state(self.components_.variances_)

    @property
    def covariances_(self) -> Array:
        return self._by_state(self.components_.covariances_)

    def survey(self, x: Array) -> None:
        if not hasattr(self, "weights_"):
            self.components_: Gaussian = Gaussian(self.covariance, self.floor)  # m·K + k
        self.components_.survey(x)

    def init(self, x: Array, weights: Array, rng: Generator) -> None:
        shares = np.zeros((len(x), self.n_components, weights.shape[1]))
        for state, weight in enumerate(weights.T):
            if (rows := np.flatnonzero(weight > 0.1 * weight.max())).size:
                count = int(np.clip(weight.sum() // max(self.min_size, 1), 1, self.n_components))
                members = np.eye(count)[clusters(x[rows], count, rng)]
                # A few stray rows would become a spike, so their cluster starts as the whole state.
                members[:, members.sum(axis=0) < _LEAST_CLUSTER] = 1 / count
                shares[rows, :count, state] = members * weight[rows, None]
        self.weights_: Array = np.full(shares.shape[:0:-1], 1 / self.n_components)
        self._reweigh(shares.sum(axis=0).T)
        self.components_.init(x, shares.reshape(len(x), -1), rng)

    def update(self, x: Array, weights: Array) -> None:
        shares = np.empty((len(x), self.n_components, weights.shape[1]))

        def share_out(rows: slice) -> Array:
            ratios, _, totals = self._ratios(x[rows])
            np.einsum("nmk,nk->nmk", ratios, weights[rows] / totals, out=shares[rows])
            return np.einsum("nmk->mk", shares[rows]).T

        counts = np.sum(parallel_map(share_out, self._blocks(x)), axis=0)
        # A component that is down to a single frame stays as it is, or it would collapse on it.
        shares[:, (counts.T < 2) & (counts < counts.max(axis=1, keepdims=True)).T] = 0.0
        self.components_.update(x, shares.reshape(len(x), -1))
        self._reweigh(counts)

    def log_prob(self, x: Array) -> Array:
        out = np.empty((len(x), len(self.weights_)))
        for rows in self._blocks(x):
            _, tops, totals = self._ratios(x[rows])
            out[rows] = tops + np.log(totals)
        return out

    def sample(self, states: Array, rng: Generator) -> Array:
        components = draw(self.weights_, states, rng)
        return self.components_.sample(components * len(self.weights_) + states, rng)

    def n_parameters(self) -> int:
        return self.components_.n_parameters() + self.weights_.size - len(self.weights_)

    def locations(self) -> Array:
        return np.einsum("km,kmd->kd", self.weights_, self.means_)

    def reorder(self, order: Array) -> None:
        self.weights_ = self.weights_[order]
        self.components_.reorder(
            np.arange(self.weights_.size).reshape(-1, len(order))[:, order].ravel()
        )

    def _reweigh(self, counts: Array) -> None:
        kept = self.weights_ * (counts >= counts.max(axis=1, keepdims=True).clip(max=self.min_size))
        self.weights_ = normalised(counts, kept / kept.sum(axis=1, keepdims=True))

    def _by_state(self, values: Array) -> Array:
        return values.reshape(*self.weights_.shape[::-1], *values.shape[1:]).swapaxes(0, 1)

    def _blocks(self, x: Array) -> list[slice]:
        step = max(_CELLS // self.weights_.size, 256)
        return [slice(first, first + step) for first in range(0, max(len(x), 1), step)]

    def _ratios(self, x: Array) -> tuple[Array, Array, Array]:
        """Each component's ratio to its state's best [N, M, K]; that best; the ratios' sum."""
        n_states, n_components = self.weights_.shape
        ratios = padded(self.components_.log_prob(x).reshape(len(x) * n_components, n_states))
        tops, totals = np.empty((2, len(x), ratios.shape[1]))
        _compare(ratios, padded(log(self.weights_.T)), tops, totals)
        ratios = ratios.reshape(len(x), n_components, ratios.shape[1])
        return ratios[..., :n_states], tops[:, :n_states], totals[:, :n_states]


@kernel
def _compare(scores: Array, log_weights: Array, tops: Array, totals: Array) -> None:
    """`scores` has a row for each frame and component, and is overwritten with the ratios."""
    n_components = len(log_weights)
    for t in range(len(tops)):
        for k in range(0, tops.shape[1], LANES):
            top, total = splat(-np.inf), splat(0.0)
            for m in range(n_components):
                top = maximum(top, load(scores, t * n_components + m, k) + load(log_weights, m, k))
            for m in range(n_components):
                row = t * n_components + m
                ratio = exp(load(scores, row, k) + load(log_weights, m, k) - top)
                store(scores, row, k, ratio)
                total += ratio
            store(tops, t, k, top)
            store(totals, t, k, maximum(total, splat(1.0)))  # less only where `top` is -inf
