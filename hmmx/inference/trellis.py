"""A graph of states unrolled over frames: the problem behind every chain model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hmmx.arrays import Array, floats, integers
from hmmx.component import Component
from hmmx.errors import DataError, NoPathError
from hmmx.inference import sparse
from hmmx.inference.problems import Decoding, Exact, Search

MAX_BYTES = 8 * 2**30  # of the tables of one exact decoding


class Arcs(NamedTuple):
    """Arcs grouped by one end: those of state s are `offsets[s]:offsets[s + 1]`."""

    offsets: Array
    others: Array  # the state at the other end
    weights: Array
    ids: Array  # the arc's place in the graph


@dataclass(frozen=True, eq=False)
class Graph(Component):
    """States joined by weighted arcs. A frame in a state scores the sum of the state's columns."""

    start: Array  # [S] log weights
    final: Array  # [S]
    sources: Array  # [A]
    targets: Array  # [A]
    weights: Array  # [A]
    columns: Array  # [S, C] indices into a row of scores; C is the number of channels
    labels: Array  # [S] integers from 0

    def __post_init__(self) -> None:
        for name in ("start", "final", "weights"):
            object.__setattr__(self, name, floats(getattr(self, name)))
        for name in ("sources", "targets", "columns", "labels"):
            object.__setattr__(self, name, integers(getattr(self, name)))
        # Graphs come from model files, and kernels do not check their indices.
        n = self.start.size
        shapes = {self.start.shape, self.final.shape, self.labels.shape, self.columns.shape[:-1]}
        arcs = {self.sources.shape, self.targets.shape, self.weights.shape}
        if shapes != {(n,)} or arcs != {(self.weights.size,)} or not self.columns.size:
            raise ValueError("A graph needs states, and arrays with one row per state or per arc.")
        indices = (self.sources, self.targets, self.columns, self.labels)
        if min(each.min(initial=0) for each in indices) < 0:
            raise ValueError("A graph's states, columns and labels are counted from 0.")
        if max(self.sources.max(initial=0), self.targets.max(initial=0)) >= n:
            raise ValueError(f"An arc leads outside the graph's {n} states.")

    @classmethod
    def from_matrix(
        cls, start: ArrayLike, transitions: ArrayLike, final: ArrayLike | None = None
    ) -> Self:
        """A chain from log weights, `transitions[from, to]`. Each state is its own label."""
        matrix = floats(transitions)
        sources, targets = np.nonzero(matrix > -np.inf)
        states = np.arange(len(matrix))
        end = np.zeros(len(matrix)) if final is None else floats(final)
        weights = matrix[sources, targets]
        return cls(floats(start), end, sources, targets, weights, states[:, None], states)

    @classmethod
    def union(cls, graphs: Sequence["Graph"]) -> Self:
        """The graphs side by side, labelled by position, with their scores stacked in order."""
        sizes = [graph.n_states for graph in graphs]
        states = np.cumsum([0, *sizes])
        columns = np.cumsum([0, *(graph.n_columns for graph in graphs)])
        return cls(
            np.concatenate([graph.start for graph in graphs]),
            np.concatenate([graph.final for graph in graphs]),
            np.concatenate([graph.sources + states[i] for i, graph in enumerate(graphs)]),
            np.concatenate([graph.targets + states[i] for i, graph in enumerate(graphs)]),
            np.concatenate([graph.weights for graph in graphs]),
            np.concatenate([graph.columns + columns[i] for i, graph in enumerate(graphs)]),
            np.repeat(np.arange(len(graphs)), sizes),
        )

    @property
    def n_states(self) -> int:
        return len(self.start)

    @cached_property
    def n_columns(self) -> int:
        return int(self.columns.max()) + 1

    @cached_property
    def n_labels(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def incoming(self) -> Arcs:
        return self._grouped(self.targets, self.sources)

    @cached_property
    def outgoing(self) -> Arcs:
        return self._grouped(self.sources, self.targets)

    def _grouped(self, ends: Array, others: Array) -> Arcs:
        order = np.lexsort((others, ends))
        offsets = np.searchsorted(ends[order], np.arange(self.n_states + 1))
        return Arcs(offsets, others[order], self.weights[order], order)


class Expectations(NamedTuple):
    """How often, on average over all paths, each state and arc is used."""

    score: float
    posteriors: Array  # [T, S]
    arc_counts: Array  # [A]
    ends: Array  # [S] the total score of the paths that end in each state


class Unfoldable(Exact):
    """A problem that can also be searched frame by frame, as beam and online decoders do."""

    @abstractmethod
    def unfold(self) -> "Trellis | Search":
        """The same paths, with the same scores and labels."""


@dataclass(frozen=True, eq=False)
class Trellis(Unfoldable):
    graph: Graph
    scores: Array  # [T, K]

    def __post_init__(self) -> None:
        object.__setattr__(self, "scores", floats(self.scores))
        # Kernels do not check their indices.
        if self.scores.ndim != 2 or self.scores.shape[1] < self.graph.n_columns:
            raise ValueError(f"Scores must be [T, {self.graph.n_columns}]: {self.scores.shape}.")

    def unfold(self) -> Self:
        return self

    def viterbi(self) -> Decoding:
        graph = self.graph
        require_frames(self.scores)
        require_room(self.scores, 4 * int((np.diff(graph.incoming.offsets) > 1).sum()))
        states, ends = sparse.viterbi(
            graph.start, graph.final, *graph.incoming[:3], graph.columns, self.scores
        )
        score = possible(ends.max(), self.scores)
        return Decoding(states, score, graph.labels[states], by_label(np.maximum, graph, ends))

    def posterior(self) -> Decoding:
        score, posteriors, _, ends = self.expectations(count_arcs=False)
        labels = sparse.likeliest_labels(posteriors, self.graph.labels, self.graph.n_labels)
        totals = by_label(np.logaddexp, self.graph, ends)
        return Decoding(posteriors.argmax(axis=1), score, labels, totals, posteriors=posteriors)

    def forward(self) -> tuple[Array, float]:
        """Log forward scores [T, S], each row less its best, and what the last row lost so."""
        graph = self.graph
        require_frames(self.scores)
        require_room(self.scores, 8 * graph.n_states)
        table = np.empty((len(self.scores), graph.n_states))
        offset = sparse.forward(graph.start, *graph.incoming[:3], graph.columns, self.scores, table)
        return table, offset

    def expectations(self, count_arcs: bool = True) -> Expectations:
        graph = self.graph
        table, offset = self.forward()
        ends = table[-1] + graph.final + offset
        score = possible(np.logaddexp.reduce(ends), self.scores)
        counts = np.zeros(len(graph.weights) if count_arcs else 0)
        sparse.smooth(graph.final, *graph.outgoing, graph.columns, self.scores, table, counts)
        return Expectations(score, table, counts, ends)

    def rescore(self, states: Array) -> float:
        """The score of one path, by the best of any parallel arcs."""
        graph = self.graph
        total = graph.start[states[0]] + graph.final[states[-1]]
        total += np.take_along_axis(self.scores, graph.columns[states], axis=1).sum()
        offsets, targets, weights, _ = graph.outgoing
        for source, target in zip(states, states[1:], strict=False):
            arcs = slice(offsets[source], offsets[source + 1])
            total += weights[arcs][targets[arcs] == target].max(initial=-np.inf)
        return float(total)


def by_label(combine: np.ufunc, graph: Graph, ends: Array) -> Array:
    """Scores per state, combined into scores per label."""
    totals = np.full(graph.n_labels, -np.inf)
    combine.at(totals, graph.labels, ends)
    return totals


def require_frames(scores: Array) -> None:
    if not len(scores):
        raise NoPathError("The sequence has no frames.")


def require_room(scores: Array, bytes_per_frame: int) -> None:
    if (needed := len(scores) * bytes_per_frame) > MAX_BYTES:
        raise DataError(
            f"Decoding {len(scores):,} frames at once would take {needed / 2**30:.0f} GiB; the "
            f"limit is {MAX_BYTES // 2**30}. Use decoder=online, fewer states or shorter sequences."
        )


def possible(score: float, scores: Array) -> float:
    """The score of some path over these frames, if there is one."""
    if not score > -np.inf:
        raise NoPathError(
            f"No path through the model explains these {len(scores)} frames: the "
            "sequence is too short for its states, or holds something that it forbids."
        )
    return float(score)
