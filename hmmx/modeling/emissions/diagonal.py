"""Gaussians whose columns are independent: densities and weighted moments, four states at once."""

from typing import Any

import numpy as np

from hmmx.arrays import Array, floats
from hmmx.errors import ConfigError
from hmmx.inference.jit import inlined, kernel
from hmmx.inference.simd import (
    LANES,
    lane,
    load,
    padded,
    repeat,
    splat,
    store,
    total,
    whole_vectors,
)
from hmmx.inference.threads import parallel_map
from hmmx.modeling.emissions.base import LEAST_MASS

_BLOCK = 32  # rows that are summed in registers
_SHARD = 2**22  # products in one thread's piece of work


def log_density(x: Array, means: Array, variances: Array) -> Array:
    """[N, K] log densities of the values that are present."""
    if variances.shape != means.shape:  # the kernel checks no index
        raise ConfigError(f"The means are {means.shape}, but the variances {variances.shape}.")
    n_cells = len(x) * len(means)
    cells = np.empty((1, n_cells + LANES))
    tables = np.zeros((3, x.shape[1] + 1, whole_vectors(len(means))))
    cut, norms = tables[:, :-1, : len(means)], tables[2]
    cut[0], cut[1], cut[2] = means.T, 0.5 / variances.T, -0.5 * np.log(2 * np.pi * variances.T)
    norms[-1] = norms.sum(axis=0)
    _log_density(floats(x), tables[0], tables[1], norms, len(means), cells)
    return cells[0, :n_cells].reshape(len(x), len(means))


@np.errstate(over="ignore", invalid="ignore")  # values too large to square give NaN
def moments(x: Array, weights: Array, centre: Array) -> tuple[Array, Array, Array]:
    """The weight, mean and variance of the values that are present, each [K, D].

    Where there is no weight, the mean is `centre` and the variance zero.
    """
    if len(weights) != len(x) or len(centre) != x.shape[1]:
        raise ValueError(f"Rows {x.shape} fit neither weights {weights.shape} nor the survey.")
    x, n_states, weights = floats(x), weights.shape[1], padded(weights)
    step = max(_SHARD // (x.shape[1] * weights.shape[1]), 1024)

    def around(origins: Array) -> tuple[Array, Array, Array]:
        def sums(first: int) -> Array:
            rows, out = slice(first, first + step), np.zeros((3 * x.shape[1], weights.shape[1]))
            _add_moments(x[rows], weights[rows], padded(origins.T), out)
            return out.reshape(x.shape[1], 3, -1).transpose(1, 2, 0)[:, :n_states]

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
    """The tables are [D, K], and `norms` has their sum as a last row.

    A row's last vector spills into the next row's cells, so it is written first.
    """
    last, n_columns = len(x) - 1, x.shape[1]
    for t in range(0, len(x), 4):  # four rows share each load of a parameter
        u, v, w = min(t + 1, last), min(t + 2, last), min(t + 3, last)
        for k in range(means.shape[1] - LANES, -1, -LANES):
            a = b = c = d = load(norms, n_columns, k)
            for i in range(n_columns):
                mean, factor = load(means, i, k), load(factors, i, k)
                p, q = repeat(x, t, i) - mean, repeat(x, u, i) - mean
                r, s = repeat(x, v, i) - mean, repeat(x, w, i) - mean
                a, b = a - p * factor * p, b - q * factor * q
                c, d = c - r * factor * r, d - s * factor * s
            if np.isnan(total(a + b + c + d)):
                for row in range(t, w + 1):
                    density = splat(0.0)
                    for i in range(n_columns):
                        if not np.isnan(x[row, i]):
                            gap = repeat(x, row, i) - load(means, i, k)
                            density += load(norms, i, k) - gap * load(factors, i, k) * gap
                    store(cells, 0, row * n_states + k, density)
            else:
                store(cells, 0, t * n_states + k, a)
                store(cells, 0, u * n_states + k, b)
                store(cells, 0, v * n_states + k, c)
                store(cells, 0, w * n_states + k, d)


@kernel
def _add_moments(x: Array, weights: Array, origins: Array, sums: Array) -> None:
    """`sums` has three rows for each column: the weights, weighted gaps and weighted squares."""
    for top in range(0, len(x), _BLOCK):
        end = min(top + _BLOCK, len(x))
        for k in range(0, weights.shape[1], LANES):
            for i in range(0, x.shape[1], 2):  # two columns, since each sum waits for its last term
                j = min(i + 1, x.shape[1] - 1)
                mass = first_i = second_i = first_j = second_j = splat(0.0)
                for t in range(top, end):
                    weight = load(weights, t, k)
                    p = repeat(x, t, i) - load(origins, i, k)
                    q = repeat(x, t, j) - load(origins, j, k)
                    mass += weight
                    first_i, second_i = first_i + weight * p, second_i + weight * p * p
                    first_j, second_j = first_j + weight * q, second_j + weight * q * q
                if not np.isnan(lane(first_i + first_j)):
                    _add(sums, i, k, mass, first_i, second_i)
                    if j > i:
                        _add(sums, j, k, mass, first_j, second_j)
                    continue
                for t in range(top, end):
                    for d in range(i, j + 1):
                        if not np.isnan(x[t, d]):
                            weight, p = load(weights, t, k), repeat(x, t, d) - load(origins, d, k)
                            _add(sums, d, k, weight, weight * p, weight * p * p)


@inlined
def _add(sums: Array, column: int, k: int, mass: Any, first: Any, second: Any) -> None:
    store(sums, 3 * column, k, load(sums, 3 * column, k) + mass)
    store(sums, 3 * column + 1, k, load(sums, 3 * column + 1, k) + first)
    store(sums, 3 * column + 2, k, load(sums, 3 * column + 2, k) + second)
