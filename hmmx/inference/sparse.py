"""Recursions over a graph's arcs, in the log domain, where no path can underflow."""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel

# A term this far below the largest changes no bit of a float64 sum.
NEGLIGIBLE = -40.0  # a term this far below the largest changes no bit of a sum


@kernel
def _emit(row: Array, columns: Array, scores: Array) -> None:
    for state in range(len(row)):
        for channel in range(columns.shape[1]):
            row[state] += scores[columns[state, channel]]


@kernel
def _recentre(row: Array) -> float:
    """Move the best entry to zero, so that precision does not fade along the sequence."""
    top = -np.inf
    for value in row:
        top = max(top, value)
    if top > -np.inf:
        for state in range(len(row)):
            row[state] -= top
    return top


@kernel
def _sum_arcs(row: Array, offsets: Array, others: Array, weights: Array, out: Array) -> None:
    """out[s] = log Σ exp(row[other] + weight) over the arcs of s."""
    for state in range(len(out)):
        best, winner = -np.inf, -1
        for arc in range(offsets[state], offsets[state + 1]):
            value = row[others[arc]] + weights[arc]
            if value > best:
                best, winner = value, arc
        rest = 0.0
        if winner >= 0:
            for arc in range(offsets[state], offsets[state + 1]):
                gap = row[others[arc]] + weights[arc] - best
                if arc != winner and gap > NEGLIGIBLE:
                    rest += np.exp(gap)
        out[state] = best + np.log(1.0 + rest) if rest > 0.0 else best


@kernel
def forward(
    start: Array,
    offsets: Array,
    sources: Array,
    weights: Array,
    columns: Array,
    scores: Array,
    table: Array,
) -> float:
    """Fill `table` with log forward scores, each row recentred. Returns the last row's offset."""
    offset = 0.0
    for t in range(len(scores)):
        if t == 0:
            for state in range(len(start)):
                table[0, state] = start[state]
        else:
            _sum_arcs(table[t - 1], offsets, sources, weights, table[t])
        _emit(table[t], columns, scores[t])
        offset += _recentre(table[t])
    return offset


@kernel
def smooth(
    final: Array,
    offsets: Array,
    targets: Array,
    weights: Array,
    ids: Array,
    columns: Array,
    scores: Array,
    table: Array,
    counts: Array,
) -> None:
    """Turn forward scores into posteriors in place, and add to the arc counts unless empty."""
    backward, ahead = final.copy(), final.copy()
    last = len(scores) - 1
    for t in range(last, -1, -1):
        if t < last:
            backward, ahead = ahead, backward
            _emit(ahead, columns, scores[t + 1])
            _recentre(ahead)
            _sum_arcs(ahead, offsets, targets, weights, backward)
        row = table[t]
        for state in range(len(row)):
            row[state] += backward[state]
        _recentre(row)
        total = 0.0
        for state in range(len(row)):
            row[state] = np.exp(row[state]) if row[state] > -700.0 else 0.0
            total += row[state]
        for state in range(len(row)):
            row[state] /= total
            if t < last and len(counts) and row[state] > 0.0:
                for arc in range(offsets[state], offsets[state + 1]):
                    share = weights[arc] + ahead[targets[arc]] - backward[state]
                    counts[ids[arc]] += row[state] * np.exp(share)


@kernel
def viterbi(
    start: Array,
    final: Array,
    offsets: Array,
    sources: Array,
    weights: Array,
    columns: Array,
    scores: Array,
) -> tuple[Array, Array]:
    """The best path, and the best score of the paths that end in each state."""
    n_frames, n_states = len(scores), len(start)
    # Only a state with several predecessors needs a back pointer; duration counters have one.
    slots = np.cumsum(offsets[1:] - offsets[:-1] > 1) - 1
    pointers = np.empty((n_frames, slots[-1] + 1), np.int32)
    row, previous = start.copy(), start.copy()
    _emit(row, columns, scores[0])
    for t in range(1, n_frames):
        row, previous = previous, row
        for state in range(n_states):
            best, winner = -np.inf, offsets[state]
            for arc in range(offsets[state], offsets[state + 1]):
                value = previous[sources[arc]] + weights[arc]
                if value > best:
                    best, winner = value, arc
            row[state] = best
            if offsets[state + 1] - offsets[state] > 1:
                pointers[t, slots[state]] = winner
        _emit(row, columns, scores[t])
    ends = row + final
    path = np.zeros(n_frames, np.int64)
    path[-1] = ends.argmax()
    if ends[path[-1]] > -np.inf:
        for t in range(n_frames - 1, 0, -1):
            state = path[t]
            several = offsets[state + 1] - offsets[state] > 1
            path[t - 1] = sources[pointers[t, slots[state]] if several else offsets[state]]
    return path, ends


@kernel
def likeliest_labels(posteriors: Array, labels: Array, n_labels: int) -> Array:
    """For each frame, the label whose states hold the most probability."""
    best = np.empty(len(posteriors), np.int64)
    for t in range(len(posteriors)):
        mass = np.zeros(n_labels)
        for state in range(len(labels)):
            mass[labels[state]] += posteriors[t, state]
        best[t] = mass.argmax()
    return best
