"""The scaled forward-backward recursion, for chains in which every move is possible.

Scaling drops whatever falls some 1e-140 below a frame's best state. While every transition is at
least `LEAST_TRANSITION`, the best state refills all the others on the next frame, so nothing that
was dropped can ever matter. Other chains go through `sparse`.
"""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel

LEAST_TRANSITION = 1e-50
_DROPPED = -320.0  # also keeps every product clear of slow denormal numbers


@kernel
def _exponentiate(scores: Array) -> float:
    """Turn log scores into ratios to each frame's best, in place. Returns the bests' sum."""
    total = 0.0
    for t in range(len(scores)):
        top = -np.inf
        for k in range(scores.shape[1]):
            top = max(top, scores[t, k])
        total += top
        for k in range(scores.shape[1]):
            gap = scores[t, k] - top
            scores[t, k] = np.exp(gap) if gap > _DROPPED else 0.0
    return total


@kernel
def _forward(log_start: Array, transitions: Array, scores: Array, filtered: Array) -> float:
    n_states = len(log_start)
    for k in range(n_states):
        scores[0, k] += log_start[k]
    total = _exponentiate(scores)
    if total == -np.inf:
        return total
    product = 1.0
    for t in range(len(scores)):
        for j in range(n_states):
            filtered[t, j] = 0.0 if t else 1.0
        for i in range(n_states if t else 0):
            weight = filtered[t - 1, i]
            for j in range(n_states):
                filtered[t, j] += weight * transitions[i, j]
        scale = 0.0
        for j in range(n_states):
            filtered[t, j] *= scores[t, j]
            scale += filtered[t, j]
        for j in range(n_states):
            filtered[t, j] *= 1.0 / scale
        product *= scale
        if product < 1e-200:  # one logarithm serves many frames
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@kernel
def _smooth(transitions: Array, ratios: Array, table: Array, counts: Array) -> None:
    n_states = len(transitions)
    backward, ahead = np.ones(n_states), np.empty(n_states)
    for t in range(len(table) - 2, -1, -1):
        for j in range(n_states):
            ahead[j] = backward[j] * ratios[t + 1, j]
        total = 0.0
        for i in range(n_states):
            value = 0.0
            for j in range(n_states):
                value += transitions[i, j] * ahead[j]
            backward[i] = value
            total += table[t, i] * value
        for i in range(n_states):
            weight = table[t, i] / total
            for j in range(n_states):
                counts[i, j] += weight * transitions[i, j] * ahead[j]
            table[t, i] = weight * backward[i]
            backward[i] /= total


@kernel
def expectations(
    log_start: Array, transitions: Array, scores: Array, bounds: Array
) -> tuple[Array, Array, Array]:
    """Log-likelihoods, posteriors and transition counts of a ragged batch. Spoils `scores`."""
    totals = np.empty(len(bounds) - 1)
    table, counts = np.empty_like(scores), np.zeros_like(transitions)
    for n in range(len(totals)):
        rows = slice(bounds[n], bounds[n + 1])
        totals[n] = _forward(log_start, transitions, scores[rows], table[rows])
        if totals[n] > -np.inf:
            _smooth(transitions, scores[rows], table[rows], counts)
    return totals, table, counts
