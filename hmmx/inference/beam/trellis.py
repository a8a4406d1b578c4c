"""Beam search on a trellis, compiled from the first frame to the last."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hmmx.arrays import Array, floats
from hmmx.errors import DataError
from hmmx.inference.beam.history import NONE, STATE
from hmmx.inference.beam.step import ADVICE, FINAL, NEVER, Rules, step
from hmmx.inference.beam.sweep import Sweep
from hmmx.inference.jit import kernel
from hmmx.inference.trellis import Trellis


@kernel
def _follow_arcs(
    nodes: Array, live: Array, totals: Array, arcs: tuple[Array, Array, Array], slots: Array
) -> tuple[Array, Array, Array]:
    """The states one arc from the survivors, with the best score and parent of each.

    `slots` is scratch space: -1 for every state, before and after.
    """
    offsets, targets, weights = arcs
    count = 0
    for node in live:
        count += offsets[nodes[node, STATE] + 1] - offsets[nodes[node, STATE]]
    count = min(count, len(slots))
    states, scores, parents = np.empty(count, np.int64), np.empty(count), np.empty(count, np.int64)
    count = 0
    for i in range(len(live)):
        source = nodes[live[i], STATE]
        for arc in range(offsets[source], offsets[source + 1]):
            score, slot = totals[i] + weights[arc], slots[targets[arc]]
            if slot < 0:
                slots[targets[arc]] = count
                states[count], scores[count], parents[count] = targets[arc], score, i
                count += 1
            elif score > scores[slot] or (
                score == scores[slot] and source < nodes[live[parents[slot]], STATE]
            ):
                scores[slot], parents[slot] = score, i
    for i in range(count):
        slots[states[i]] = -1
    return states[:count], scores[:count], parents[:count]


@kernel
def _run(
    nodes: Array,
    live: Array,
    totals: Array,
    counters: Array,
    graph: tuple[Array, Array, Array, Array, Array],
    slots: Array,
    entries: Array,
    entry_scores: Array,
    frames: Array,
    advice: Array,
    rules: Rules,
) -> tuple[Array, Array, Array, Array]:
    """The tree, the survivors, their scores, and the count of final frames after each frame.

    The first frame takes the `entries` as its states if there are any. It stops at a dead end.
    A binding search reads each frame's `advice`, and one that is not writes it.
    """
    offsets, targets, weights, columns, state_labels = graph
    finals = np.empty(len(frames), np.int64)
    for t in range(len(frames)):
        if t == 0 and len(entries):
            states, scores, parents = entries, entry_scores, np.zeros(len(entries), np.int64)
        else:
            arcs = offsets, targets, weights
            states, scores, parents = _follow_arcs(nodes, live, totals, arcs, slots)
        labels = np.empty(len(states), np.int64)
        for i, state in enumerate(states):
            labels[i] = state_labels[state]
            for channel in range(columns.shape[1]):
                scores[i] += frames[t, columns[state, channel]]
        counters[ADVICE] = advice[t]
        nodes, grown, kept, _ = step(nodes, live, counters, states, scores, labels, parents, rules)
        if not len(grown):
            return nodes, live, totals, finals[:t]
        live, totals, finals[t], advice[t] = grown, kept, counters[FINAL], counters[ADVICE]
    return nodes, live, totals, finals


class TrellisSweep(Sweep):
    """Under a lag it follows a guide: a twin that commits nothing, and so drops nothing for it.

    On its own it would be locked into a label wherever leaving takes longer than the lag to pay.
    """

    def __init__(self, problem: Trellis, rules: Rules, switches: bool) -> None:
        super().__init__(rules, switches)
        self.graph = graph = problem.graph
        self.arrays = (*graph.outgoing[:3], graph.columns, graph.labels)
        self.slots = np.full(graph.n_states, -1)
        self.no_entries = np.empty(0, np.int64), np.empty(0)
        guided = switches and rules.binding and rules.lag < NEVER and not rules.urgency
        advisory = rules._replace(forget=True, binding=False)
        self.guide = TrellisSweep(problem, advisory, switches) if guided else None
        self.advice = np.empty(0, np.int64)

    def advance(self, frames: Sequence[Any] | Array) -> Array:
        if self.guide:
            self.guide.advance(frames)
        self.advice = self.guide.advice if self.guide else np.full(len(frames), NONE)
        return super().advance(frames)

    def grow(self, frames: Sequence[Any] | Array, head_start: Array | None) -> Array:
        graph, scores, entries = self.graph, floats(frames), self.no_entries
        if scores.ndim != 2 or scores.shape[1] < graph.n_columns:
            raise DataError(f"A frame is a row of {graph.n_columns} scores: {scores.shape[1:]}.")
        if head_start is not None:
            entries = np.arange(graph.n_states), graph.start + head_start[graph.labels]
        search = self.nodes, self.live, self.totals, self.counters
        advice = self.advice[len(self.advice) - len(scores) :]
        self.nodes, self.live, self.totals, finals = _run(
            *search, self.arrays, self.slots, *entries, scores, advice, self.rules
        )
        return finals

    def endings(self) -> Array:
        return self.graph.final[self.nodes[self.live, STATE]]

    def states(self, recorded: Array, first: int) -> Array:
        return recorded
