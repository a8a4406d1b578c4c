"""Gaussian emissions."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt

from hmmx.arrays import Array, floats
from hmmx.errors import DataError
from hmmx.inference.jit import kernel
from hmmx.modeling.emissions.base import Emission

BLOCK = 128  # frames that are scored together, so that the inner loop runs along time


@dataclass
class Gaussian(Emission):
    """A Gaussian per state."""

    covariance: Literal["diag"] = "diag"
    floor: Annotated[float, Gt(0)] = 1e-6  # the least variance, as a share of the column's own

    def survey(self, x: Array) -> None:
        known = np.ma.masked_invalid(x)
        self.centre_ = known.mean(axis=0).filled(0.0)
        spread = known.var(axis=0).filled(0.0)
        # A constant column has no scale, and its rounding noise must not pass for one.
        self.spread_ = np.where(spread > (1e-14 * self.centre_) ** 2, spread, 1.0)

    def update(self, x: Array, weights: Array) -> None:
        known = ~np.isnan(x)
        centred = np.where(known, x - self.centre_, 0.0)
        mass = weights.T @ known
        used = mass > 1e-10  # a state that has no frames falls back on all the data
        mass = np.where(used, mass, 1.0)
        means = weights.T @ centred / mass
        variances = np.where(used, weights.T @ centred**2 / mass - means**2, self.spread_)
        self.means_ = means + self.centre_
        self.variances_ = np.maximum(variances, self.floor * self.spread_)

    def log_prob(self, x: Array) -> Array:
        if x.shape[1] != self.means_.shape[1]:
            raise DataError(f"The model has {self.means_.shape[1]} columns, not {x.shape[1]}.")
        return _diagonal(floats(x), self.means_, self.variances_)


@kernel
def _diagonal(x: Array, means: Array, variances: Array) -> Array:
    n_states, n_columns = means.shape
    out = np.empty((len(x), n_states))
    block, total = np.empty((n_columns, BLOCK)), np.empty(BLOCK)
    norms = np.log(2 * np.pi * variances)
    for first in range(0, len(x), BLOCK):
        size = min(BLOCK, len(x) - first)
        for t in range(size):
            for d in range(n_columns):
                block[d, t] = x[first + t, d]
        for k in range(n_states):
            total[:] = 0.0
            for d in range(n_columns):
                mean, precision, norm = means[k, d], 1.0 / variances[k, d], norms[k, d]
                for t in range(size):
                    gap = block[d, t] - mean
                    total[t] += gap * gap * precision + norm if gap == gap else 0.0
            for t in range(size):
                out[first + t, k] = -0.5 * total[t]
    return out
