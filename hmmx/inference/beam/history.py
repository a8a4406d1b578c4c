"""The survivors' paths, as a tree in one array. A node is a row, and follows its parent."""

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel

# BEFORE is the nearest ancestor with another label, so paths compare a segment at a time.
FRAME, STATE, LABEL, PARENT, BEFORE = range(5)
N_FIELDS = 5
NONE = -1


@kernel
def record(nodes: Array, node: int, frame: int, state: int, label: int, parent: int) -> None:
    same = parent != NONE and nodes[parent, LABEL] == label
    nodes[node, FRAME], nodes[node, STATE], nodes[node, LABEL] = frame, state, label
    nodes[node, PARENT], nodes[node, BEFORE] = parent, nodes[parent, BEFORE] if same else parent


@kernel
def collect(nodes: Array, size: int, live: Array, first: int, extra: int) -> tuple[Array, int]:
    """A tree with room for `extra` nodes, and its size. `live` is renumbered in place.

    It holds the live nodes and their ancestors from frame `first` on.
    """
    # The last entry stands for NONE.
    needed, moved, count = np.zeros(size + 1, np.int64), np.empty(size + 1, np.int64), 0
    for node in live:
        needed[node] = 1
    for node in range(size - 1, -1, -1):
        count += needed[node]
        if needed[node] and nodes[node, FRAME] > first:
            needed[nodes[node, PARENT]] = 1
    wanted = 2 * count + 8 * extra
    kept = nodes if len(nodes) >= wanted else np.empty((2 * wanted, N_FIELDS), np.int64)
    count, moved[NONE] = 0, NONE
    for node in range(size):
        moved[node] = count if needed[node] else NONE
        if needed[node]:
            for field in range(N_FIELDS):
                value = nodes[node, field]
                kept[count, field] = moved[value] if field >= PARENT else value
            count += 1
    for i in range(len(live)):
        live[i] = moved[live[i]]
    return kept, count


@kernel
def first_difference(nodes: Array, a: int, b: int, first: int) -> int:
    """The first frame from `first` on at which two paths differ in label, else their length."""
    differs = nodes[a, FRAME] + 1
    while a != b:
        before_a, before_b = nodes[a, BEFORE], nodes[b, BEFORE]
        since_a = first if before_a == NONE else nodes[before_a, FRAME] + 1
        since_b = first if before_b == NONE else nodes[before_b, FRAME] + 1
        since = max(since_a, since_b, first)
        if nodes[a, LABEL] != nodes[b, LABEL]:
            differs = since
        if since == first:
            break
        if since_a == since:
            a = before_a
        if since_b == since:
            b = before_b
    return differs


@kernel
def label_at(nodes: Array, node: int, frame: int) -> int:
    """The label that the path to a node has at an earlier frame."""
    while nodes[node, BEFORE] != NONE and nodes[nodes[node, BEFORE], FRAME] >= frame:
        node = nodes[node, BEFORE]
    return nodes[node, LABEL]


@kernel
def trace(nodes: Array, node: int, first: int, end: int) -> Array:
    """The states and the labels [2, end - first] of the path to a node."""
    path = np.empty((2, end - first), np.int64)
    for frame in range(nodes[node, FRAME], first - 1, -1):
        if frame < end:
            path[0, frame - first], path[1, frame - first] = nodes[node, STATE], nodes[node, LABEL]
        node = nodes[node, PARENT]
    return path
