"""Forward-backward in the log domain over the diagonals of a matrix, four states at once.

It is exact for any chain, and its cost grows with the number of diagonals in use: a left-right
chain has two. `bands[b, j]` is the log probability of the move from `j - offsets[b]` to j. Work
rows have a margin of K cells on either side, so that a shifted vector stays inside them. The other
arguments are as in `dense`.
"""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.dense import emit
from hmmx.inference.jit import kernel
from hmmx.inference.simd import LANES, exp, load, log, maximum, splat, store, total


@kernel
def forward(
    bands: Array,
    offsets: Array,
    row: Array,
    log_start: Array,
    scores: Array,
    bounds: Array,
    ahead: Array,
    table: Array,
    totals: Array,
) -> bool:
    """Fill `table` with log forward scores, each row less its best, and add to the sequences'
    log-likelihoods. Says whether every sequence has a path. `row` is [1, 3K], of -inf."""
    width = bands.shape[1]
    for n in range(len(totals)):
        score = 0.0
        for t in range(max(bounds[n], 0), min(bounds[n + 1], len(scores))):
            score += emit(log_start, ahead, t == bounds[n], scores, table, t)
            if not abs(score) < np.inf:
                return False
            for k in range(0, width, LANES):
                store(row, 0, width + k, load(table, t, k))
            for k in range(0, width, LANES):
                best, sums = splat(-np.inf), splat(0.0)
                for b in range(len(bands)):
                    best = maximum(best, load(row, 0, width + k - offsets[b]) + load(bands, b, k))
                for b in range(len(bands)):
                    sums += exp(load(row, 0, width + k - offsets[b]) + load(bands, b, k) - best)
                store(ahead, 0, k, best + log(maximum(sums, splat(1.0))))
            if t == bounds[n + 1] - 1:
                sums = splat(0.0)
                for k in range(0, width, LANES):
                    sums += exp(load(table, t, k))
                score += np.log(total(sums))
        totals[n] += score
    return True


@kernel
def smooth(
    bands: Array,
    offsets: Array,
    row: Array,
    bounds: Array,
    table: Array,
    moves: Array,
    counts: Array,
) -> None:
    """Turn forward scores into posteriors in place, and add to `counts`, laid out as `bands`.

    A state's posterior is handed back to its predecessors in the shares in which they fed it,
    which takes no logarithm. `moves` is work space, [B, 3K] and zero.
    """
    width = bands.shape[1]
    for n in range(len(bounds) - 1):
        last = bounds[n + 1] - 1
        for t in range(last, bounds[n] - 1, -1):
            for k in range(0, width, LANES):
                store(row, 0, width + k, load(table, t, k))
            for k in range(0, width if t < last else 0, LANES):
                best, sums = splat(-np.inf), splat(0.0)
                for b in range(len(bands)):
                    best = maximum(best, load(row, 0, width + k - offsets[b]) + load(bands, b, k))
                for b in range(len(bands)):
                    share = exp(load(row, 0, width + k - offsets[b]) + load(bands, b, k) - best)
                    store(moves, b, width + k, share)
                    sums += share
                gain = load(table, t + 1, k) / maximum(sums, splat(1.0))
                for b in range(len(bands)):
                    store(moves, b, width + k, load(moves, b, width + k) * gain)
                    store(counts, b, k, load(counts, b, k) + load(moves, b, width + k))
            sums = splat(0.0)
            for k in range(0, width, LANES):
                mass = splat(0.0) if t < last else exp(load(table, t, k))
                for b in range(len(bands) if t < last else 0):
                    mass += load(moves, b, width + k + offsets[b])
                store(table, t, k, mass)
                sums += mass
            scale = splat(1.0 / total(sums))
            for k in range(0, width, LANES):
                store(table, t, k, load(table, t, k) * scale)
