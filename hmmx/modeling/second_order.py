"""Second-order chains as graphs."""

import numpy as np

from hmmx.arrays import Array, log
from hmmx.inference.trellis import Graph


def second_order(start: Array, first: Array, second: Array) -> tuple[Graph, Array]:
    """A chain that remembers two states, as a graph whose states are pairs (previous, current).

    `first[i, j]` is the probability of a sequence's first move, and `second[h, i, j]` that of j
    after h and i. The graph's first K states stand for the first frame, and every state has the
    current state as its column and its label. Also returns each arc's place in
    `concatenate([first.ravel(), second.ravel()])`.
    """
    n = len(start)
    moves = np.concatenate([first[None], second])  # row 0: there is no previous state
    places = np.flatnonzero(moves)
    pairs, following = np.divmod(places, n)
    targets = (pairs % n + 1) * n + following
    states = np.union1d(np.arange(n), targets)  # the pairs that can occur
    kept = np.isin(pairs, states)
    places, current = places[kept], states % n
    graph = Graph(
        start=log(np.pad(start, (0, len(states) - n))),
        final=np.zeros(len(states)),
        sources=np.searchsorted(states, pairs[kept]),
        targets=np.searchsorted(states, targets[kept]),
        weights=log(moves.ravel()[places]),
        columns=current[:, None],
        labels=current,
    )
    return graph, places
