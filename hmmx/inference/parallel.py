"""The factored recursion over blocks of channels, whose cost is polynomial in their number.

Given the frame on which a block began, its channels are independent, so each needs only its own
forward scores. A node keeps those for its `width` best beginnings, side by side in the last axis,
where the loops vectorise. A coupled channel sees the others through their scores so far.
"""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx.inference.semi import UNLIKELY, share
from hmmx.inference.sparse import NEGLIGIBLE


@kernel
def _join(a: float, b: float, best_only: bool) -> float:
    high = a if a > b else b
    if best_only:
        return high
    gap = -abs(a - b)
    return high + np.log(1.0 + np.exp(gap)) if gap > NEGLIGIBLE else high


@kernel
def _gather(
    into: Array, row: int, table: Array, source: int, weight: float, best_only: bool
) -> None:
    if best_only:  # a loop of its own, so that it vectorises
        for k in range(into.shape[1]):
            value = table[source, k] + weight
            into[row, k] = value if value > into[row, k] else into[row, k]
    else:
        for k in range(into.shape[1]):
            into[row, k] = _join(into[row, k], table[source, k] + weight, False)


@kernel
def _couple(
    edges: Array, influence: Array, moves: Array, held: Array, out: Array, pull: Array
) -> None:
    """Set the log `pull` on each state of a node's channels, and normalise the moves in `out`."""
    for k in range(held.shape[1]):
        for j in range(edges[0], edges[-1]):
            pull[j, k] = 1.0
        for o in range(len(edges) - 1):
            top, mass = -np.inf, 0.0
            for s in range(edges[o], edges[o + 1]):
                top = max(top, held[s, k])
            for s in range(edges[o], edges[o + 1]):
                held[s, k] = np.exp(held[s, k] - top) if top > -np.inf else 1.0
                mass += held[s, k]
            for c in range(len(edges) - 1):
                for j in range(edges[c + 1] - edges[c] if c != o else 0):
                    mean = 0.0
                    for s in range(edges[o], edges[o + 1]):
                        mean += held[s, k] * influence[s, c, j]
                    pull[edges[c] + j, k] *= mean / mass
        for c in range(len(edges) - 1):
            for i in range(edges[c], edges[c + 1]):
                norm = 0.0
                for j in range(edges[c + 1] - edges[c]):
                    norm += moves[i, j] * pull[edges[c] + j, k]
                out[i, k] -= np.log(norm) if norm > 0.0 else 0.0
        for j in range(edges[0], edges[-1]):
            pull[j, k] = np.log(pull[j, k])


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
    ends, inside, closed = np.empty(width), np.empty(width), np.empty(width)
    for t in range(n_frames):
        for n in range(n_nodes):
            entry, low, high = -np.inf if t else node_start[n], edges[n, 0], edges[n, -1]
            for arc in range(node_offsets[n], node_offsets[n + 1] if t else 0):
                entry = _join(
                    entry, leaving[t - 1, node_sources[arc]] + node_weights[arc], best_only
                )
            worst, alive = 0, entry > -np.inf
            for k in range(width):
                worst = k if rank[n, k] < rank[n, worst] else worst
                alive |= rank[n, k] > -np.inf
            if not alive:
                continue
            if len(influence):
                _couple(edges[n], influence, moves, held, out, pull)
            for s in range(low, high):
                for k in range(width):
                    cells[first[s], k] = -np.inf
                for arc in range(offsets[s], offsets[s + 1]):
                    _gather(cells, first[s], out, sources[arc], weights[arc], best_only)
                for k in range(width if len(influence) else 0):
                    cells[first[s], k] += pull[s, k]
            if entry > rank[n, worst]:
                base[n, worst], since[n, worst] = entry, t
                for s in range(low, high):
                    cells[first[s], worst] = start[s]
                    for age in range(1, sizes[s] + 1):
                        cells[first[s] + age, worst] = -np.inf
            for s in range(low, high):
                last, score = first[s] + sizes[s], scores[t, columns[s]]
                for k in range(width):
                    held[s, k] = out[s, k] = -np.inf
                    cells[last, k] += score + stay[s, sizes[s] - 1]
                for age in range(sizes[s] - 1, -1, -1):
                    row, step = first[s] + age, score + stay[s, age - 1] if age else score
                    hazard = leave[s, age]
                    if best_only and row + 1 < last:  # the same as below, but in one pass
                        for k in range(width):
                            value = cells[row + 1, k] = cells[row, k] + step
                            held[s, k] = value if value > held[s, k] else held[s, k]
                            value += hazard
                            out[s, k] = value if value > out[s, k] else out[s, k]
                        continue
                    for k in range(width if row + 1 < last else 0):
                        cells[row + 1, k] = -np.inf
                    _gather(cells, row + 1, cells, row, step, best_only)
                    _gather(held, s, cells, row + 1, 0.0, best_only)
                    _gather(out, s, cells, row + 1, hazard, best_only)
            for k in range(width):
                age = t - since[n, k]
                if age:
                    base[n, k] += clock_stay[n, min(age, clock_stay.shape[1]) - 1]
                rank[n, k] = base[n, k]
                ends[k] = base[n, k] + clock_leave[n, min(age, clock_leave.shape[1] - 1)]
            table = held if open_ended[n] else out
            for c in range(edges.shape[1] - 1):
                for k in range(width):
                    inside[k] = closed[k] = -np.inf
                for s in range(edges[n, c], edges[n, c + 1]):
                    for k in range(width):
                        inside[k] = _join(inside[k], held[s, k], best_only)
                        closed[k] = _join(closed[k], table[s, k] + final[s], best_only)
                for k in range(width):
                    rank[n, k] += inside[k]
                    ends[k] += closed[k]
            for k in range(width if censored and t == n_frames - 1 else 0):
                ends[k] = rank[n, k]
            leaving[t, n] = share(ends, width, best_only)
            for k in range(width):
                if ends[k] > 0.0:
                    slot = 0 if best_only else k
                    begins[t, n, slot], shares[t, n, slot] = since[n, k], ends[k]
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
