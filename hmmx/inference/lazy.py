"""The product of a block's channels, built only where a beam goes."""

from dataclasses import replace

import numpy as np

from hmmx.arrays import Array, best_of_each, ranges
from hmmx.inference.blocks import Blocks
from hmmx.inference.problems import Hypotheses, Pruning, Search

_MOST = 50_000  # hypotheses between two channels, whose choices would otherwise multiply


class LazyProduct(Search):
    """A state is a row: the node, its age, and a duration counter for each channel."""

    pruning = Pruning(1000)

    def __init__(self, blocks: Blocks, scores: Array) -> None:
        self.blocks, self.frames = blocks, scores  # type: ignore[assignment]
        self.n_labels = blocks.upper.n_labels
        labels = blocks.upper.labels
        self.switches = bool((labels[blocks.upper.sources] != labels[blocks.upper.targets]).any())
        # Each chain gets a state before its first frame, so that entering is one more step.
        graph = blocks.counters
        entries, n = np.flatnonzero(graph.start > -np.inf), graph.n_states
        self._before = n + np.arange(blocks.lower.n_labels).reshape(-1, blocks.n_channels)
        sources = np.r_[graph.sources, n + blocks.lower.labels[graph.labels[entries]]]
        order = np.argsort(sources, kind="stable")
        self._offsets = np.searchsorted(sources[order], np.arange(self._before.max() + 2))
        self._targets = np.r_[graph.targets, entries][order]
        self._weights = np.r_[graph.weights, graph.start[entries]][order]
        self._mixer = np.random.default_rng(0).integers(2**62, size=2 + blocks.n_channels) | 1

    def start(self, frame: Array) -> Hypotheses:
        start = self.blocks.upper.start
        nodes = np.flatnonzero(start > -np.inf)
        return self._step(self._entering(nodes, start[nodes], nodes), frame)

    def extend(self, hypotheses: Hypotheses, frame: Array) -> Hypotheses:
        upper, clocks, states = self.blocks.upper, self.blocks.clocks, hypotheses.states.copy()
        scores = hypotheses.scores + clocks.hazards(states[:, 0], states[:, 1])[0]
        states[:, 1] = np.minimum(states[:, 1] + 1, clocks.sizes[states[:, 0]])
        found = Hypotheses(states, scores, hypotheses.labels, np.arange(len(states)))
        if len(upper.weights):
            leaving = hypotheses.scores + self._leaving(hypotheses.states)
            parents = _best_possible(states[:, 0], leaving)
            offsets, targets, weights, _ = upper.outgoing
            rows, arcs = _follow(offsets, states[parents, 0])
            offers = leaving[parents[rows]] + weights[arcs]
            best = _best_possible(targets[arcs], offers)
            new = self._entering(targets[arcs[best]], offers[best], parents[rows[best]])
            names = ("states", "scores", "labels", "parents")
            found = Hypotheses(*(np.r_[getattr(found, n), getattr(new, n)] for n in names))
        return self._step(found, frame)

    def final(self, hypotheses: Hypotheses) -> Array:
        ending = 0.0 if self.blocks.censored else self._leaving(hypotheses.states)
        return self.blocks.upper.final[hypotheses.states[:, 0]] + ending

    def _leaving(self, states: Array) -> Array:
        clock = self.blocks.clocks.hazards(states[:, 0], states[:, 1])[1]
        return clock + self.blocks.counters.final[states[:, 2:]].sum(axis=1)

    def _entering(self, nodes: Array, scores: Array, parents: Array) -> Hypotheses:
        states = np.c_[nodes, np.ones_like(nodes), self._before[nodes]]
        return Hypotheses(states, scores, self.blocks.upper.labels[nodes], parents)

    def _step(self, found: Hypotheses, frame: Array) -> Hypotheses:
        """Take a step in each channel in turn."""
        counters, old = self.blocks.counters, found.states[:, 2:]
        origins, scores, steps = np.arange(len(old)), found.scores, np.empty((len(old), 0), int)
        for channel in range(old.shape[1]):
            rows, arcs = _follow(self._offsets, old[:, channel])
            targets = self._targets[arcs]
            gains = self._weights[arcs] + frame[counters.columns[targets, 0]]
            if self.blocks.influence is not None:
                inside = old[rows, channel] < counters.n_states
                ends = counters.labels[old[rows[inside]]], counters.labels[targets[inside]]
                gains[inside] += self.blocks.coupling(ends[0], channel, ends[1])
            partial, chosen = _follow(np.searchsorted(rows, np.arange(len(old) + 1)), origins)
            scores = scores[partial] + gains[chosen]
            kept = np.argpartition(-scores, _MOST)[:_MOST] if len(scores) > _MOST else slice(None)
            partial, scores = partial[kept], scores[kept]
            origins, steps = origins[partial], np.c_[steps[partial], targets[chosen[kept]]]
        states = np.c_[found.states[origins, :2], steps]
        # The states are too many to number, so a 64-bit hash tells them apart.
        return replace(found.take(origins), states=states, scores=scores, keys=states @ self._mixer)


def _follow(offsets: Array, states: Array) -> tuple[Array, Array]:
    """Every arc out of these states, and the row of `states` that it leaves."""
    rows, places = ranges(offsets[states + 1] - offsets[states])
    return rows, offsets[states[rows]] + places


def _best_possible(groups: Array, scores: Array) -> Array:
    best = best_of_each(groups, scores)
    return best[scores[best] > -np.inf]
