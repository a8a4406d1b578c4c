"""Gaussians whose columns are independent: densities and weighted moments, four states at once."""

import numpy as np

from hmmx.arrays import Array, floats
from hmmx.inference.jit import kernel
from hmmx.inference.simd import LANES, load, padded, splat, store
from hmmx.inference.threads import parallel_map
from hmmx.modeling.emissions.base import LEAST_MASS

_BLOCK = 32  # rows that are summed in registers
_SHARD = 2**22  # products in one thread's piece of work


def log_density(x: Array, means: Array, variances: Array) -> Array:
    """[N, K] log densities of the values that are present."""
    n_cells = len(x) * len(means)
    cells = np.empty((1, n_cells + LANES))
    tables = (means, 0.5 / variances, -0.5 * np.log(2 * np.pi * variances))
    _log_density(floats(x), *(padded(table.T) for table in tables), len(means), cells)
    return cells[0, :n_cells].reshape(len(x), len(means))


def moments(x: Array, weights: Array, centre: Array) -> tuple[Array, Array, Array]:
    """The weight, mean and variance of the values that are present, each [K, D].

    Where there is no weight, the mean is `centre` and the variance zero.
    """
    x, n_states, weights = floats(x), weights.shape[1], padded(weights)
    step = max(_SHARD // (x.shape[1] * weights.shape[1]), 1024)

    def around(origins: Array) -> tuple[Array, Array, Array]:
        def sums(first: int) -> Array:
            rows, out = slice(first, first + step), np.zeros((3, x.shape[1], weights.shape[1]))
            _add_moments(x[rows], weights[rows], padded(origins.T), *out)
            return out.transpose(0, 2, 1)[:, :n_states]

        mass, first, second = np.sum(parallel_map(sums, range(0, max(len(x), 1), step)), axis=0)
        divisor = np.where(mass > LEAST_MASS, mass, np.inf)
        return mass, first / divisor, second / divisor - (first / divisor) ** 2

    origins = np.tile(centre, (n_states, 1))
    mass, shifts, variances = around(origins)
    if (shifts**2 > 1e4 * variances).any():  # digits cancelled: sum again around each own mean
        origins = origins + shifts
        mass, shifts, variances = around(origins)
    return mass, floats(origins + shifts), floats(np.maximum(variances, 0.0))


@kernel
def _log_density(
    x: Array, means: Array, factors: Array, norms: Array, n_states: int, cells: Array
) -> None:
    """The tables are [D, K]. Each row's last vector spills into cells that are written later."""
    for t in range(len(x)):
        for k in range(0, n_states, LANES):
            density = splat(0.0)
            for d in range(x.shape[1]):
                if x[t, d] == x[t, d]:
                    gap = splat(x[t, d]) - load(means, d, k)
                    density += load(norms, d, k) - gap * gap * load(factors, d, k)
            store(cells, 0, t * n_states + k, density)


@kernel
def _add_moments(
    x: Array, weights: Array, origins: Array, masses: Array, firsts: Array, seconds: Array
) -> None:
    for top in range(0, len(x), _BLOCK):
        for k in range(0, weights.shape[1], LANES):
            for d in range(x.shape[1]):
                mass = first = second = splat(0.0)
                origin = load(origins, d, k)
                for t in range(top, min(top + _BLOCK, len(x))):
                    if x[t, d] == x[t, d]:
                        weight, gap = load(weights, t, k), splat(x[t, d]) - origin
                        mass += weight
                        first += weight * gap
                        second += weight * gap * gap
                store(masses, d, k, load(masses, d, k) + mass)
                store(firsts, d, k, load(firsts, d, k) + first)
                store(seconds, d, k, load(seconds, d, k) + second)
