"""The factored recursion over blocks of channels, whose cost is polynomial in their number.

Given the frame on which a block began, its channels are independent, so each needs only its own
forward scores. A node keeps those for its `width` best beginnings, side by side in whole vectors.
A coupled channel sees the others through their scores so far.
"""

from typing import Any

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx.inference.semi import UNLIKELY, share
from hmmx.inference.simd import LANES, exp, lane, load, log, maximum, minimum, splat, store
from hmmx.inference.sparse import NEGLIGIBLE


@kernel
def _join(a: Any, b: Any, best_only: bool) -> Any:
    """The larger of two vectors of log scores, or their sum."""
    high = maximum(a, b)
    if best_only:
        return high
    return high + log(splat(1.0) + exp(maximum(minimum(a, b) - high, splat(NEGLIGIBLE))))


@kernel
def _log(vector: Any) -> Any:
    """The vector logarithm takes nothing below 1. A state without moves has a norm of 0."""
    return log(maximum(vector * splat(1e100), splat(1.0))) - splat(np.log(1e100))


@kernel
def _couple(
    edges: Array, influence: Array, moves: Array, held: Array, out: Array, pull: Array
) -> None:
    """Set the log `pull` on each state of a node's channels, and normalise the moves in `out`."""
    for k in range(0, held.shape[1], LANES):
        for j in range(edges[0], edges[-1]):
            store(pull, j, k, splat(1.0))
        for o in range(len(edges) - 1):
            top, mass = splat(-np.inf), splat(0.0)
            for s in range(edges[o], edges[o + 1]):
                top = maximum(top, load(held, s, k))
            for s in range(edges[o], edges[o + 1]):
                store(held, s, k, exp(maximum(load(held, s, k) - top, splat(NEGLIGIBLE))))
                mass += load(held, s, k)
            for c in range(len(edges) - 1):
                for j in range(edges[c + 1] - edges[c] if c != o else 0):
                    mean = splat(0.0)
                    for s in range(edges[o], edges[o + 1]):
                        mean += load(held, s, k) * splat(influence[s, c, j])
                    store(pull, edges[c] + j, k, load(pull, edges[c] + j, k) * mean / mass)
        for c in range(len(edges) - 1):
            for i in range(edges[c], edges[c + 1]):
                norm = splat(0.0)
                for j in range(edges[c + 1] - edges[c]):
                    norm += splat(moves[i, j]) * load(pull, edges[c] + j, k)
                store(out, i, k, load(out, i, k) - _log(norm))
        for j in range(edges[0], edges[-1]):
            store(pull, j, k, _log(load(pull, j, k)))


@kernel
def forward(
    upper: tuple[Array, Array, Array, Array],
    lower: tuple[Array, Array, Array, Array, Array, Array],
    stays: tuple[Array, Array, Array],
    clocks: tuple[Array, Array],
    edges: Array,
    open_ended: Array,
    influence: Array,
    moves: Array,
    scores: Array,
    width: int,
    censored: bool,
    best_only: bool,
) -> tuple[Array, Array, Array]:
    """The score of leaving each node after each frame [T, N], and the lattice behind it: the
    beginnings [T, N, R] with their shares of that score. The arguments are those of `Blocks`.
    """
    node_start, node_offsets, node_sources, node_weights = upper
    start, final, offsets, sources, weights, columns = lower
    (stay, leave, sizes), (clock_stay, clock_leave) = stays, clocks
    n_frames, n_nodes, n_states = len(scores), len(node_start), len(start)
    first = np.cumsum(sizes + 1) - sizes - 1
    cells = np.full((first[-1] + sizes[-1] + 1, width), -np.inf)  # for each state, ages from 0
    held, out = np.full((n_states, width), -np.inf), np.full((n_states, width), -np.inf)
    pull = np.zeros((n_states, width))
    base, rank = np.full((n_nodes, width), -np.inf), np.full((n_nodes, width), -np.inf)
    since = np.zeros((n_nodes, width), np.int64)
    leaving = np.full((n_frames, n_nodes), -np.inf)
    begins = np.zeros((n_frames, n_nodes, 1 if best_only else width), np.int32)
    shares = np.zeros(begins.shape, np.float32)
    ends, never = np.empty((1, width)), splat(-np.inf)
    for t in range(n_frames):
        for n in range(n_nodes):
            offers, low, high = never if t else splat(node_start[n]), edges[n, 0], edges[n, -1]
            for arc in range(node_offsets[n], node_offsets[n + 1] if t else 0):
                offer = splat(leaving[t - 1, node_sources[arc]] + node_weights[arc])
                offers = _join(offers, offer, best_only)
            entry = lane(offers)
            worst, alive = 0, entry > -np.inf
            for k in range(width):
                worst = k if rank[n, k] < rank[n, worst] else worst
                alive |= rank[n, k] > -np.inf
            if not alive:
                continue
            if len(influence):
                _couple(edges[n], influence, moves, held, out, pull)
            for s in range(low, high):
                for k in range(0, width, LANES):
                    value = never
                    for arc in range(offsets[s], offsets[s + 1]):
                        move = load(out, sources[arc], k) + splat(weights[arc])
                        value = _join(value, move, best_only)
                    store(cells, first[s], k, value + load(pull, s, k))
            if entry > rank[n, worst]:
                base[n, worst], since[n, worst] = entry, t
                for s in range(low, high):
                    cells[first[s], worst] = start[s]
                    for age in range(1, sizes[s] + 1):
                        cells[first[s] + age, worst] = -np.inf
            for s in range(low, high):
                row, last, score = first[s], sizes[s] - 1, splat(scores[t, columns[s]])
                for k in range(0, width, LANES):
                    holding, ending, younger = never, never, load(cells, row, k)
                    for age in range(last + 1):
                        value = younger
                        younger = load(cells, row + age + 1, k) + splat(stay[s, age])
                        value = (_join(value, younger, best_only) if age == last else value) + score
                        store(cells, row + age + 1, k, value)
                        holding = _join(holding, value, best_only)
                        ending = _join(ending, value + splat(leave[s, age]), best_only)
                    store(held, s, k, holding)
                    store(out, s, k, ending)
            for k in range(width):
                age = t - since[n, k]
                if age:
                    base[n, k] += clock_stay[n, min(age, clock_stay.shape[1]) - 1]
                ends[0, k] = clock_leave[n, min(age, clock_leave.shape[1] - 1)]
            for k in range(0, width, LANES):
                going, done = load(base, n, k), load(base, n, k) + load(ends, 0, k)
                for c in range(edges.shape[1] - 1):
                    holding = ending = never
                    for s in range(edges[n, c], edges[n, c + 1]):
                        value = load(held, s, k) if open_ended[n] else load(out, s, k)
                        holding = _join(holding, load(held, s, k), best_only)
                        ending = _join(ending, value + splat(final[s]), best_only)
                    going, done = going + holding, done + ending
                store(rank, n, k, going)
                store(ends, 0, k, going if censored and t == n_frames - 1 else done)
            leaving[t, n] = share(ends[0], width, best_only)
            for k in range(width):
                if ends[0, k] > 0.0:
                    slot = 0 if best_only else k
                    begins[t, n, slot], shares[t, n, slot] = since[n, k], ends[0, k]
    return leaving, begins, shares


@kernel
def backward(
    final: Array,
    offsets: Array,
    sources: Array,
    weights: Array,
    leaving: Array,
    begins: Array,
    shares: Array,
    best_only: bool,
) -> tuple[Array, Array, Array]:
    """Hand probability back down the lattice: nodes entered and left [T, N], and arc counts."""
    n_frames, n_nodes = leaving.shape
    entered, left, arcs = np.zeros(leaving.shape), np.zeros(leaving.shape), np.zeros(len(weights))
    values = np.empty(len(weights))
    for n in range(n_nodes):
        left[-1, n] = leaving[-1, n] + final[n]
    share(left[-1], n_nodes, best_only)
    for t in range(n_frames - 1, -1, -1):
        for n in range(n_nodes):
            for slot in range(begins.shape[2]):
                entered[begins[t, n, slot], n] += left[t, n] * shares[t, n, slot]
            if t and entered[t, n] > UNLIKELY:
                count = offsets[n + 1] - offsets[n]
                for i in range(count):
                    values[i] = leaving[t - 1, sources[offsets[n] + i]] + weights[offsets[n] + i]
                share(values, count, best_only)
                for i in range(count):
                    arcs[offsets[n] + i] += entered[t, n] * values[i]
                    left[t - 1, sources[offsets[n] + i]] += entered[t, n] * values[i]
    return entered, left, arcs
