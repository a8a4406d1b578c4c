"""Choosing the candidates that survive a frame."""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel


@kernel
def _largest(values: Array, rank: int) -> float:
    """The value with `rank` others above it, by Hoare's selection. It reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] > pivot:
                i += 1
            while values[j] < pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        if j < rank:
            low = i
        if rank < i:
            high = j
    return values[rank]


@kernel
def prune(
    scores: Array, labels: Array, n_groups: int, width: int, margin: float
) -> tuple[Array, int]:
    """The rows that survive, in order, and how many possible ones do not.

    Candidates compete within their label, or all together if there is one group.
    """
    edges = np.zeros(n_groups + 2, np.int64)
    for row in range(len(scores)):
        if scores[row] > -np.inf:
            edges[(labels[row] if n_groups > 1 else 0) + 2] += 1
    for group in range(n_groups):
        edges[group + 2] += edges[group + 1]
    grouped = np.empty(edges[-1])
    for row in range(len(scores)):
        if scores[row] > -np.inf:
            edge = (labels[row] if n_groups > 1 else 0) + 1
            grouped[edges[edge]] = scores[row]
            edges[edge] += 1

    floors, ties = np.empty(n_groups), np.empty(n_groups, np.int64)
    for group in range(n_groups):
        values, floor = grouped[edges[group] : edges[group + 1]], -np.inf
        for value in values:
            floor = max(floor, value - margin)
        if len(values) > width:
            floor = max(floor, _largest(values, width - 1))
        room = width if floor > -np.inf else 0
        for value in values:
            room -= value > floor
        floors[group], ties[group] = floor, room

    rows, count = np.empty(len(grouped), np.int64), 0
    for row in range(len(scores)):
        group = labels[row] if n_groups > 1 else 0
        tied = scores[row] == floors[group] and ties[group] > 0
        if tied or scores[row] > floors[group]:
            ties[group] -= tied
            rows[count] = row
            count += 1
    return rows[:count], len(grouped) - count
