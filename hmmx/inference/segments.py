"""A graph whose states last for explicit durations: the problem behind semi-Markov models."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array, floats, integers
from hmmx.inference import semi, sparse
from hmmx.inference.problems import Decoding
from hmmx.inference.stays import Stays, with_durations
from hmmx.inference.trellis import (
    Graph,
    Trellis,
    Unfoldable,
    by_label,
    possible,
    require_frames,
    require_room,
)

_counters = lru_cache(maxsize=2)(with_durations)  # a model's problems share one graph


class Usage(NamedTuple):
    """How a batch of sequences uses a graph. A sequence without a path uses nothing."""

    ends: Array  # [N, S] each sequence's score, by the state in which it ends
    occupied: Array  # [T, S] probabilities
    entered: Array  # [T, S] that a stay begins on this frame
    left: Array  # [T, S] that it ends on this frame
    arcs: Array  # [A] counts
    lengths: Array  # [2, S, D] counts, of the earlier stays and of the last; long ones at `sizes`
    excess: Array  # [S] frames of stays beyond `sizes`


@dataclass(frozen=True, eq=False)
class Segments(Unfoldable):
    """The paths of `with_durations(graph, stays, censored)`, solved without the counters."""

    graph: Graph
    stays: Stays
    scores: Array  # [T, K]
    censored: bool = False  # the last stay may go on beyond the last frame

    def __post_init__(self) -> None:
        object.__setattr__(self, "scores", Trellis(self.graph, self.scores).scores)
        if len(self.stays.sizes) != self.graph.n_states:
            raise ValueError(f"The graph needs stays for {self.graph.n_states} states.")

    def unfold(self) -> Trellis:
        return Trellis(_counters(self.graph, self.stays, self.censored), self.scores)

    def viterbi(self) -> Decoding:
        graph, stays = self.graph, self.stays
        require_room(self.scores, 28 * graph.n_states)
        states, ends = semi.viterbi(
            *(graph.start, graph.final, *graph.incoming[:3], stays.log_pmf),
            stays.survival if self.censored else stays.log_pmf,
            *(floats(stays.stay[:, -1]), stays.sizes, self._by_state()),
        )
        score = possible(ends.max(), self.scores)
        return Decoding(states, score, graph.labels[states], by_label(np.maximum, graph, ends))

    def posterior(self) -> Decoding:
        graph, usage = self.graph, self.usage([0, len(self.scores)])
        score = possible(np.logaddexp.reduce(usage.ends[0]), self.scores)
        labels = sparse.likeliest_labels(usage.occupied, graph.labels, graph.n_labels)
        totals = by_label(np.logaddexp, graph, usage.ends[0])
        states = usage.occupied.argmax(axis=1)
        return Decoding(states, score, labels, totals, posteriors=usage.occupied)

    def usage(
        self, bounds: Array | list[int], best_only: bool = False, bonuses: Array | None = None
    ) -> Usage:
        """Expected counts over the sequences between `bounds`, or those of their best paths.

        `bonuses[2, T, S]` are further log weights for moving into and out of states.
        """
        graph, stays, edges = self.graph, self.stays, integers(bounds)
        require_room(self.scores, 56 * graph.n_states)
        by_state = self._by_state()
        if edges[0] < 0 or edges[-1] > len(by_state) or (np.diff(edges) < 1).any():
            raise ValueError("Bounds must rise, within the frames.")
        if bonuses is not None and bonuses.shape != (2, *by_state.shape):
            raise ValueError(f"Bonuses must be {(2, *by_state.shape)}: {bonuses.shape}.")
        ends, used, arcs, lengths, excess = semi.expect(
            *(graph.start, graph.final, *graph.incoming[:3], stays.survival, stays.leave),
            np.zeros_like(stays.leave) if self.censored else stays.leave,
            *(floats(stays.stay[:, -1]), stays.sizes, by_state),
            np.empty((0, 0, 0)) if bonuses is None else floats(bonuses),
            *(edges, best_only),
        )
        counts = np.bincount(graph.incoming.ids, arcs, len(arcs))
        return Usage(ends, used[0], used[1], used[2], counts, lengths, excess)

    def _by_state(self) -> Array:
        require_frames(self.scores)
        first, *others = self.graph.columns.T
        taken = (self.scores.take(each, axis=1) for each in others)
        return sum(taken, self.scores.take(first, axis=1))
