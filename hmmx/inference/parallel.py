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
    first = np.cumsum(sizes) - sizes
    cells = np.full((first[-1] + sizes[-1], width), -np.inf)  # a row for each state and age
    held, out = np.full((n_states, width), -np.inf), np.full((n_states, width), -np.inf)
    into = np.zeros((n_states, width))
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
                _couple(edges[n], influence, moves, held, out, into)
            for s in range(low, high):
                for k in range(width):
                    inside[k] = -np.inf
                for arc in range(offsets[s], offsets[s + 1]):
                    source, weight = sources[arc], weights[arc]
                    for k in range(width):
                        inside[k] = _join(inside[k], out[source, k] + weight, best_only)
                for k in range(width):
                    into[s, k] = inside[k] + (into[s, k] if len(influence) else 0.0)
            if entry > rank[n, worst]:
                base[n, worst], since[n, worst] = entry, t
                for s in range(low, high):
                    into[s, worst] = start[s]
                    for age in range(sizes[s]):
                        cells[first[s] + age, worst] = -np.inf
            for s in range(low, high):
                score, last = scores[t, columns[s]], sizes[s] - 1
                for k in range(width):
                    inside[k] = closed[k] = -np.inf
                for age in range(last, -1, -1):
                    row, hazard = first[s] + age, leave[s, age]
                    before = cells[row - 1] if age else into[s]
                    step = score + stay[s, age - 1] if age else score
                    now, loop = cells[row], score + stay[s, age] if age == last else -np.inf
                    for k in range(width):
                        value = now[k] = _join(before[k] + step, now[k] + loop, best_only)
                        inside[k] = _join(inside[k], value, best_only)
                        closed[k] = _join(closed[k], value + hazard, best_only)
                for k in range(width):
                    held[s, k], out[s, k] = inside[k], closed[k]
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
