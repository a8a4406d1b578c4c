"""Recursions over whole stays, for a graph whose states have explicit durations.

`log_pmf`, `survival` and `sizes` are those of `Stays`, and `loops[s]` is the log weight of each
frame of a stay beyond `sizes[s]`. Scores are added up frame by frame, since differences of
cumulative sums would lose -inf and be swamped by outliers.
"""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx.inference.sparse import NEGLIGIBLE

UNLIKELY = 1e-16  # a share of the paths that is not followed back


@kernel
def share(values: Array, count: int, best_only: bool) -> float:
    """Combine the first `count` log scores, and replace each by its share of the result."""
    top, winner = -np.inf, 0
    for i in range(count):
        if values[i] > top:
            top, winner = values[i], i
    total = 1.0
    for i in range(count):
        gap = values[i] - top
        values[i] = np.exp(gap) if gap > NEGLIGIBLE and i != winner and not best_only else 0.0
        total += values[i]
    values[winner] = 1.0
    if total == 1.0:
        return top
    for i in range(count):
        values[i] *= 1.0 / total
    return top + np.log(total)


@kernel
def viterbi(
    start: Array,
    final: Array,
    offsets: Array,
    sources: Array,
    weights: Array,
    log_pmf: Array,
    closing: Array,
    loops: Array,
    sizes: Array,
    scores: Array,
) -> tuple[Array, Array]:
    """The best path, and the best score that ends in each state; `scores` is [T, S].

    `closing` takes the place of `log_pmf` for the last stay. A stay that begins is offered at once
    to all the frames on which it may end: unlike a search for the best beginning, that vectorises.
    """
    n_frames, n_states = scores.shape
    leaving = np.full((n_states, n_frames + log_pmf.shape[1]), -np.inf)
    entering = np.empty((n_frames, n_states))
    since = np.zeros((n_frames, n_states), np.int32)  # the beginning of the best stay in the tail
    tail, previous = np.full(n_states, -np.inf), np.empty(n_states)
    for t in range(n_frames):
        for s in range(n_states):
            best = -np.inf if t else start[s]
            for arc in range(offsets[s], offsets[s + 1] if t else 0):
                best = max(best, previous[sources[arc]] + weights[arc])
            entering[t, s] = best
        for s in range(n_states):
            entry, score, last = entering[t, s], scores[t, s], sizes[s] - 1
            ends, pmf = leaving[s, t:], log_pmf[s]
            for d in range(last):
                offer = entry + pmf[d]
                ends[d] = (offer if offer > ends[d] else ends[d]) + score
            fresh, old = entry + pmf[last], tail[s] + loops[s]
            since[t, s] = since[t - 1, s] if old > fresh else t
            ends[last] = tail[s] = max(fresh, old) + score
            previous[s] = ends[0]
    totals, begins = np.full(n_states, -np.inf), np.zeros(n_states, np.int64)
    for s in range(n_states):
        inside, last = 0.0, sizes[s] - 1
        for d in range(n_frames):
            inside += scores[n_frames - 1 - d, s]
            length = closing[s, d] if d <= last else closing[s, last] + (d - last) * loops[s]
            value = entering[n_frames - 1 - d, s] + length + inside + final[s]
            if value > totals[s]:
                totals[s], begins[s] = value, n_frames - 1 - d
    path = np.zeros(n_frames, np.int64)
    s, t = int(totals.argmax()), n_frames - 1
    begin = begins[s]
    while True:
        path[begin : t + 1] = s
        if begin == 0:
            return path, totals
        t, best, target = begin - 1, -np.inf, s
        for arc in range(offsets[target], offsets[target + 1]):
            if leaving[sources[arc], t] + weights[arc] > best:
                best, s = leaving[sources[arc], t] + weights[arc], sources[arc]
        earliest = since[t - sizes[s] + 1, s] if t >= sizes[s] - 1 else 0
        inside, best, last = 0.0, -np.inf, sizes[s] - 1
        for d in range(t - earliest + 1):
            inside += scores[t - d, s]
            length = log_pmf[s, d] if d <= last else log_pmf[s, last] + (d - last) * loops[s]
            if (d < last or d == t - earliest) and entering[t - d, s] + length + inside > best:
                best, begin = entering[t - d, s] + length + inside, t - d


@kernel
def expect(
    start: Array,
    final: Array,
    offsets: Array,
    sources: Array,
    weights: Array,
    survival: Array,
    leave: Array,
    closing: Array,
    loops: Array,
    sizes: Array,
    scores: Array,
    bonuses: Array,
    bounds: Array,
    best_only: bool,
) -> tuple[Array, Array, Array, Array, Array]:
    """Expected use, over all paths or on the best, for the sequences between `bounds`.

    `closing` takes the place of `leave` for the last stay. Unless it is empty, `bonuses[0, t, s]`
    is added to moves into s at t, and `bonuses[1, t, s]` to moves out of s after t. Returns
    the score of each sequence by last state [N, S]; how probably each state is occupied, entered
    and left [3, T, S]; arc counts; counts of lengths [2, S, D], of earlier and of last stays; and
    the frames spent in each tail. The backward pass hands probability down the forward sums.
    """
    n_frames, n_states = scores.shape
    entering, leaving = np.empty(scores.shape), np.empty(scores.shape)
    aged = np.empty(scores.shape)  # of the stays that have lasted `sizes` frames or more
    totals, used = np.empty((len(bounds) - 1, n_states)), np.zeros((3, n_frames, n_states))
    arcs, lengths = np.zeros(len(weights)), np.zeros((2, n_states, survival.shape[1]))
    excess, carried = np.zeros(n_states), np.zeros(n_states)
    values, pair = np.empty(len(weights) + survival.shape[1] + n_states), np.empty(2)
    for n in range(len(totals)):
        first, end = bounds[n], bounds[n + 1]
        for step in range(2 * (end - first)):
            back = step >= end - first
            t = 2 * end - first - step - 1 if back else first + step
            if back and t == end - 1:
                for s in range(n_states):
                    values[s] = totals[n, s] = leaving[t, s] + final[s]
                if share(values, n_states, best_only) == -np.inf:
                    break
                for s in range(n_states):
                    used[2, t, s], carried[s] = values[s], 0.0
            for s in range(n_states):
                if not back:
                    count = offsets[s + 1] - offsets[s] if t > first else 0
                    for i in range(count):
                        arc = offsets[s] + i
                        values[i] = leaving[t - 1, sources[arc]] + weights[arc]
                    entering[t, s] = share(values, count, best_only) if t > first else start[s]
                    if len(bonuses) and t > first:
                        entering[t, s] += bonuses[0, t, s]
                elif used[2, t, s] + carried[s] < UNLIKELY:
                    continue
                last, hazard = sizes[s] - 1, closing if t == end - 1 else leave
                count, inside = min(last, t - first) + 1, 0.0
                for d in range(count):
                    inside += scores[t - d, s]
                    values[d] = entering[t - d, s] + survival[s, d] + inside
                pair[0] = values[last] if count > last else -np.inf
                pair[1] = aged[t - 1, s] + loops[s] + scores[t, s] if t > first else -np.inf
                values[last] = aged[t, s] = share(pair, 2, best_only)
                for d in range(count):
                    values[d] += hazard[s, d]
                total = share(values, count, best_only)
                if not back:
                    leaving[t, s] = total
                    if len(bonuses) and t < end - 1:
                        leaving[t, s] += bonuses[1, t, s]
                    continue
                onward = 0.0
                for d in range(count - 1, -1, -1):
                    mass = used[2, t, s] * values[d]
                    lengths[int(t == end - 1), s, d] += mass
                    if d == last:
                        carried[s], mass = (
                            (mass + carried[s]) * pair[1],
                            (mass + carried[s]) * pair[0],
                        )
                        used[0, t, s] += carried[s]
                        excess[s] += carried[s]
                    onward += mass
                    used[1, t - d, s] += mass
                    used[0, t - d, s] += onward
            for s in range(n_states if back and t > first else 0):
                if used[1, t, s] > UNLIKELY:
                    count = offsets[s + 1] - offsets[s]
                    for i in range(count):
                        arc = offsets[s] + i
                        values[i] = leaving[t - 1, sources[arc]] + weights[arc]
                    share(values, count, best_only)
                    for i in range(count):
                        arcs[offsets[s] + i] += used[1, t, s] * values[i]
                        used[2, t - 1, sources[offsets[s] + i]] += used[1, t, s] * values[i]
    return totals, used, arcs, lengths, excess
