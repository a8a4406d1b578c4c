"""Recursions over a full transition matrix, four states at once.

The forward pass works on scaled probabilities, and drops a state whose score falls 1e-217 below
the frame's best. That is exact to rounding while the prediction for every state stays above
1e-100: what was dropped is then under 1e-17 of what the other states put in its place. The pass
checks this on every frame and gives up if it fails, which it cannot while every transition is at
least `LEAST_TRANSITION`. The caller then turns to the log domain.

Rows are padded to whole vectors. `bounds` holds the first row of each sequence and the end of the
last. The forward passes take a block of frames at a time: a sequence may begin before the block
or end after it, and `ahead` carries the prediction from one block to the next.
"""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import inlined, kernel
from hmmx.inference.simd import (
    LANES,
    exp,
    largest,
    load,
    maximum,
    minimum,
    repeat,
    smallest,
    splat,
    store,
    total,
)

LEAST_TRANSITION = 1e-50
_LEAST_PREDICTION = 1e-100
_NOTHING = 1e-300  # sums start here, which keeps them clear of slow denormal numbers
STRETCH = 32  # frames that are smoothed together

Unrolled = tuple[int, ...]


def unrolling(width: int) -> Unrolled:
    """A tuple's length is part of its type, so this has numba compile for the very width.

    That frees narrow rows of their loops. Wide rows gain nothing, and share the empty tuple.
    """
    return (0,) * (width // LANES if width <= 16 else 0)


@inlined
def _product(
    rows: Array, row: int, matrix: Array, out: Array, into: int, size: int, width: int
) -> None:
    """out[into] = rows[row] @ matrix"""
    for i in range(0, size, 4):
        a, b = repeat(rows, row, i), repeat(rows, row, i + 1)
        c, d = repeat(rows, row, i + 2), repeat(rows, row, i + 3)
        for j in range(0, width, LANES):
            before = load(out, into, j) if i else splat(_NOTHING)
            first = before + a * load(matrix, i, j) + b * load(matrix, i + 1, j)
            store(out, into, j, first + c * load(matrix, i + 2, j) + d * load(matrix, i + 3, j))


@inlined
def _scale(rows: Array, row: int, factor: float, width: int) -> None:
    for k in range(0, width, LANES):
        store(rows, row, k, load(rows, row, k) * splat(factor))


@kernel
def forward(
    unrolled: Unrolled,
    transitions: Array,
    log_start: Array,
    scores: Array,
    bounds: Array,
    ahead: Array,
    filtered: Array,
    totals: Array,
) -> bool:
    """Fill `filtered`, and add to each sequence's log-likelihood. Says whether that is exact."""
    width = LANES * len(unrolled) or len(transitions)
    for n in range(len(totals)):
        score, product = 0.0, 1.0
        for t in range(max(bounds[n], 0), min(bounds[n + 1], len(scores))):
            if t == bounds[n]:  # the start may hold zeros, so it joins the scores as a logarithm
                for k in range(0, width, LANES):
                    store(scores, t, k, load(scores, t, k) + load(log_start, 0, k))
                    store(ahead, 0, k, splat(1.0))
            tops, lows, sums = splat(-np.inf), splat(1.0), splat(0.0)
            for k in range(0, width, LANES):
                tops = maximum(tops, load(scores, t, k))
            top = largest(tops)
            for k in range(0, width, LANES):
                joint = exp(load(scores, t, k) - splat(top)) * load(ahead, 0, k)
                store(filtered, t, k, joint)
                lows, sums = minimum(lows, load(ahead, 0, k)), sums + joint
            scale = total(sums)
            if not (scale > 0.0 and smallest(lows) >= _LEAST_PREDICTION):
                return False
            _product(filtered, t, transitions, ahead, 0, width, width)
            _scale(ahead, 0, 1.0 / scale, width)
            _scale(filtered, t, 1.0 / scale, width)
            score, product = score + top, product * scale
            if not 1e-150 < product < 1e150:  # one logarithm serves many frames
                score, product = score + np.log(product), 1.0
        totals[n] += score + np.log(product)
    return True


@kernel
def smooth(
    unrolled: Unrolled,
    transitions: Array,
    transposed: Array,
    bounds: Array,
    table: Array,
    gains: Array,
    sources: Array,
    spare: Array,
    counts: Array,
) -> None:
    """Turn filtered rows f into posteriors γ in place, with no need of the scores.

    With the gain g = γ[t+1] / (f[t] A), γ[t] is f[t] ∘ (A g), and the move i → j has probability
    f[t, i] A[i, j] g[j]. Each row that `counts` has gets the sum of f[t, i] g[j]. The work space
    is `gains` [STRETCH, K] and `sources` [K, STRETCH], both zero, and `spare` [1, K].
    """
    width, n = LANES * len(unrolled) or len(transitions), len(bounds) - 1
    for end in range(len(table), 0, -STRETCH):
        first = max(end - STRETCH, 0)
        for t in range(first, end):  # a loop for each matrix, which so stays in the fastest cache
            _product(table, t, transitions, gains, t - first, width, width)
        for i in range(len(counts)):
            for t in range(first, first + STRETCH):
                sources[i, t - first] = table[t, i] if t < end else 0.0
        for t in range(end - 1, first - 1, -1):
            slot = t - first
            if t == bounds[n] - 1:  # the last frame of a sequence has no move, and γ is f
                n -= 1
                for k in range(0, width, LANES):
                    store(gains, slot, k, splat(0.0))
                continue
            for k in range(0, width, LANES):
                store(gains, slot, k, load(table, t + 1, k) / load(gains, slot, k))
            _product(gains, slot, transposed, spare, 0, width, width)
            for k in range(0, width, LANES):
                store(table, t, k, load(table, t, k) * load(spare, 0, k))
        for t in range(first, end):  # the rows sum to one already, but rounding would build up
            sums = splat(0.0)
            for k in range(0, width, LANES):
                sums += load(table, t, k)
            _scale(table, t, 1.0 / total(sums), width)
        for i in range(len(counts)):
            _product(sources, i, gains, spare, 0, STRETCH, width)
            for k in range(0, width, LANES):
                store(counts, i, k, load(counts, i, k) + load(spare, 0, k))


@inlined
def emit(log_start: Array, ahead: Array, first: bool, scores: Array, table: Array, t: int) -> float:
    """Row t is the frame's scores plus the start or the prediction, less the best it returns."""
    tops = splat(-np.inf)
    for k in range(0, table.shape[1], LANES):
        before = load(log_start, 0, k) if first else load(ahead, 0, k)
        store(table, t, k, before + load(scores, t, k))
        tops = maximum(tops, load(table, t, k))
    top = largest(tops)
    for k in range(0, table.shape[1], LANES):
        store(table, t, k, load(table, t, k) - splat(top))
    return top


@kernel
def best_forward(
    log_transitions: Array,
    log_start: Array,
    scores: Array,
    bounds: Array,
    ahead: Array,
    table: Array,
    totals: Array,
) -> bool:
    """Viterbi's forward pass: exact for any matrix. Says whether every sequence has a path.

    Each row of `table` is the best score of each state, less the row's best. Back pointers would
    double the work; `trace` finds the few that matter again.
    """
    width = len(log_transitions)
    for n in range(len(totals)):
        score = 0.0
        for t in range(max(bounds[n], 0), min(bounds[n + 1], len(scores))):
            score += emit(log_start, ahead, t == bounds[n], scores, table, t)
            if not abs(score) < np.inf:
                return False
            for i in range(0, width, 4):
                a, b = repeat(table, t, i), repeat(table, t, i + 1)
                c, d = repeat(table, t, i + 2), repeat(table, t, i + 3)
                for j in range(0, width, LANES):
                    moves = log_transitions
                    first = maximum(a + load(moves, i, j), b + load(moves, i + 1, j))
                    second = maximum(c + load(moves, i + 2, j), d + load(moves, i + 3, j))
                    before = load(ahead, 0, j) if i else splat(-np.inf)
                    store(ahead, 0, j, maximum(maximum(before, first), second))
        totals[n] += score
    return True


@kernel
def trace(log_incoming: Array, table: Array, bounds: Array, path: Array) -> None:
    """Walk back through `best_forward`'s table. `log_incoming` is [to, from]."""
    for n in range(len(bounds) - 1):
        state = 0
        for t in range(bounds[n + 1] - 1, bounds[n] - 1, -1):
            following, best, last = state, -np.inf, t == bounds[n + 1] - 1
            for k in range(table.shape[1]):
                value = table[t, k] + (0.0 if last else log_incoming[following, k])
                if value > best:
                    best, state = value, k
            path[t] = state
