"""Graph builders. Every chain model is a composition of these.

A graph's `start` and `final` weights are those of entering and of leaving it, so graphs nest.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from hmmx.arrays import Array, log, ranges
from hmmx.errors import ConfigError
from hmmx.inference.stays import Stays
from hmmx.inference.stays import with_durations as with_durations
from hmmx.inference.trellis import Graph

MAX_CROSSINGS = 20_000_000  # arcs between nested graphs; each takes some 100 bytes to build

Topology = Literal["left_right", "skip", "ergodic"]

Coupling = Callable[[Array, Array], Array]
"""Further log weights [A] for arcs, from the columns [A, C] at their two ends."""


class Counts(NamedTuple):
    """How often each part of a graph was used."""

    start: Array  # [S]
    arcs: Array  # [A]
    final: Array  # [S]


def chain(n_states: int, topology: Topology = "left_right", stay: float = 0.0) -> Graph:
    """States that loop with probability `stay`, and else move on or leave.

    A "skip" chain may also jump over one state. Leave `stay` at 0 for `with_durations`.
    """
    if topology == "ergodic":
        start, onward = np.full(n_states, 1 / n_states), 1 - np.eye(n_states, n_states + 1)
    else:
        start, onward = np.eye(1, n_states)[0], np.eye(n_states, n_states + 1, 1)
        if topology == "skip":
            onward[:, :-1] += 0.2 * np.eye(n_states, k=2)
    onward *= (1 - stay) / onward.sum(axis=1, keepdims=True)
    moves = onward[:, :-1] + stay * np.eye(n_states)
    return Graph.from_matrix(log(start), log(moves), log(onward[:, -1]))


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


def nest(upper: Graph, graphs: Sequence[Graph]) -> Graph:
    """Put `graphs[s]` in the place of each state s. Its states keep their columns and get the
    label of s. The graphs' own arcs come first, in order, and then those between them.
    """
    lower, (arcs, exits, entries) = _crossings(upper, graphs)
    owners = lower.labels
    crossing = lower.final[exits] + upper.weights[arcs] + lower.start[entries]
    return Graph(
        upper.start[owners] + lower.start,
        upper.final[owners] + lower.final,
        np.r_[lower.sources, exits],
        np.r_[lower.targets, entries],
        np.r_[lower.weights, crossing],
        np.vstack([graph.columns for graph in graphs]),
        upper.labels[owners],
    )


def unnest(upper: Graph, graphs: Sequence[Graph], counts: Counts) -> tuple[Counts, list[Counts]]:
    """Share the counts of `nest(upper, graphs)` out between `upper` and each of the graphs."""
    lower, (arcs, exits, entries) = _crossings(upper, graphs)
    owners = lower.labels
    *inner, crossing = np.split(counts.arcs, np.cumsum([len(graph.weights) for graph in graphs]))
    cuts = np.cumsum([graph.n_states for graph in graphs])[:-1]
    starts = np.split(counts.start + np.bincount(entries, crossing, lower.n_states), cuts)
    finals = np.split(counts.final + np.bincount(exits, crossing, lower.n_states), cuts)
    above = Counts(
        np.bincount(owners, counts.start),
        np.bincount(arcs, crossing, len(upper.weights)),
        np.bincount(owners, counts.final),
    )
    return above, list(map(Counts, starts, inner, finals))


def loop(graphs: Sequence[Graph], start: Array, transitions: Array) -> Graph:
    """The graphs in any order that a bigram allows, labelled by position.

    Their scores are stacked in order, and the frames may run out in any state.
    """
    offsets = np.cumsum([0, *(graph.n_columns for graph in graphs)])
    looped = nest(Graph.from_matrix(start, transitions), list(map(shifted, graphs, offsets)))
    return replace(looped, final=np.zeros(looped.n_states))


def product(graphs: Sequence[Graph], coupling: Coupling | None = None) -> Graph:
    """The graphs in step: a state is one state of each, and scores the columns of them all."""
    joint = graphs[0]
    for graph in graphs[1:]:
        n = graph.n_states
        left, right = np.divmod(np.arange(joint.n_states * n), n)
        joint = Graph(
            joint.start[left] + graph.start[right],
            joint.final[left] + graph.final[right],
            np.add.outer(joint.sources * n, graph.sources).ravel(),
            np.add.outer(joint.targets * n, graph.targets).ravel(),
            np.add.outer(joint.weights, graph.weights).ravel(),
            np.hstack([joint.columns[left], graph.columns[right]]),
            joint.labels[left],
        )
    if coupling is None:
        return joint
    extra = coupling(joint.columns[joint.sources], joint.columns[joint.targets])
    return replace(joint, weights=joint.weights + extra)


def with_clock(graph: Graph, stays: Stays) -> Graph:
    """Hold a whole graph for a duration, given as the stays of one state."""
    timed = product([graph, with_durations(chain(1), stays)])
    return replace(timed, columns=timed.columns[:, :-1])


def funnel(graph: Graph) -> Graph:
    """The same paths, but the last frame is spent in one of a few states of its own.

    A product with durations can be left from hundreds of states, and `nest` would join each of
    them to every graph that may follow. No two states that are entries may share their columns.
    """
    exits = np.flatnonzero(graph.final > -np.inf)
    _, chosen, kinds = np.unique(graph.columns[exits], True, True, axis=0)
    closing = np.zeros(graph.n_states, int)
    closing[exits] = graph.n_states + kinds.ravel()
    start = np.r_[graph.start, np.full(len(chosen), -np.inf)]
    np.maximum.at(start, closing[exits], graph.start[exits] + graph.final[exits])
    last = np.flatnonzero(graph.final[graph.targets] > -np.inf)
    copies = np.r_[np.arange(graph.n_states), exits[chosen]]
    return Graph(
        start,
        np.r_[np.full(graph.n_states, -np.inf), np.zeros(len(chosen))],
        np.r_[graph.sources, graph.sources[last]],
        np.r_[graph.targets, closing[graph.targets[last]]],
        np.r_[graph.weights, graph.weights[last] + graph.final[graph.targets[last]]],
        graph.columns[copies],
        graph.labels[copies],
    )


def shifted(graph: Graph, offset: int) -> Graph:
    """The same graph, reading columns further along."""
    return replace(graph, columns=graph.columns + offset)


def _crossings(upper: Graph, graphs: Sequence[Graph]) -> tuple[Graph, tuple[Array, Array, Array]]:
    """The graphs side by side, and each upper arc with every exit and entry that it joins."""
    lower = Graph.union(graphs)
    exits, entries = np.flatnonzero(lower.final > -np.inf), np.flatnonzero(lower.start > -np.inf)
    first_exit = np.searchsorted(lower.labels[exits], np.arange(len(graphs) + 1))
    first_entry = np.searchsorted(lower.labels[entries], np.arange(len(graphs) + 1))
    n_entries = np.diff(first_entry)[upper.targets]
    sizes = np.diff(first_exit)[upper.sources] * n_entries
    if sizes.sum() > MAX_CROSSINGS:
        raise ConfigError(
            f"Joining the labels would take {sizes.sum():,} arcs; the limit is {MAX_CROSSINGS:,}. "
            "Use fewer states or a left-right topology, which has one way in and one way out."
        )
    arcs, places = ranges(sizes)
    out, into = np.divmod(places, n_entries[arcs])
    out += first_exit[upper.sources[arcs]]
    into += first_entry[upper.targets[arcs]]
    return lower, (arcs, exits[out], entries[into])
