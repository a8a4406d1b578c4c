"""The kernels behind one interface, for a ragged batch whose scores are computed on demand.

Each method returns a log score for every sequence and fills the tables that it is given, whose
rows are padded to whole vectors. A solver that cannot vouch for its result returns None, and
leaves the batch to a more general one. `GraphSolver` takes anything, and raises `NoPathError`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from hmmx.arrays import Array, log
from hmmx.inference import banded, dense
from hmmx.inference.simd import aligned, padded, whole_vectors
from hmmx.inference.trellis import Graph, Trellis, possible

Result = TypeVar("Result")

CELLS = 2**16  # scores that are worked on at once, so that they stay in the cache


def block_size(n_states: int) -> int:
    return max(CELLS // whole_vectors(n_states), 256)


@dataclass(frozen=True)
class Frames:
    x: Array  # whole sequences, joined
    bounds: Array  # where each one begins, and the last one ends
    log_prob: Callable[[Array], Array]  # new [N, K] scores of some rows of x


class Solver:
    def filter(self, frames: Frames, table: Array | None) -> Array | None:
        """State probabilities given the frames so far. With no table, no memory per frame."""
        return None

    def smooth(self, frames: Frames, table: Array, counts: Array | None) -> Array | None:
        """State probabilities given all frames, and each move's expected count."""
        return None

    def viterbi(self, frames: Frames, path: Array) -> Array | None:
        return None


@dataclass(frozen=True)
class _MatrixSolver(Solver):
    start: Array
    transitions: Array

    @cached_property
    def width(self) -> int:
        return whole_vectors(len(self.start))

    @cached_property
    def log_start(self) -> Array:
        return padded(log(self.start)[None], -np.inf)

    def square(self, matrix: Array, fill: float) -> Array:
        square = aligned(self.width, self.width)
        square[:] = fill
        square[: len(matrix), : len(matrix)] = matrix
        return square

    def sweep(
        self, kernel: Callable[..., bool], frames: Frames, table: Array | None
    ) -> Array | None:
        """Run a forward pass block by block."""
        totals, ahead = np.zeros(len(frames.bounds) - 1), aligned(1, self.width)
        for first in range(0, len(frames.x), step := block_size(self.width)):
            scores = padded(frames.log_prob(frames.x[first : first + step]), -np.inf)
            out = scores if table is None else table[first : first + step]
            if not kernel(self.log_start, scores, frames.bounds - first, ahead, out, totals):
                return None
        return totals


class ScaledSolver(_MatrixSolver):
    """The fastest. It gives up when a state starves, as states behind a left-right path do."""

    @cached_property
    def matrices(self) -> tuple[Array, Array]:
        # The padding states are always predicted, and their scores of -inf rule them out.
        return self.square(self.transitions, 1.0), self.square(self.transitions.T, 0.0)

    def filter(self, frames: Frames, table: Array | None) -> Array | None:
        forward = partial(dense.forward, dense.unrolling(self.width), self.matrices[0])
        return self.sweep(forward, frames, table)

    def smooth(self, frames: Frames, table: Array, counts: Array | None) -> Array | None:
        if (totals := self.filter(frames, table)) is None:
            return None
        n, width = len(self.start), self.width
        gains, sources = aligned(dense.STRETCH, width), np.zeros((width, dense.STRETCH))
        gains[:], sums = 0.0, np.zeros((0 if counts is None else n, width))
        smooth = partial(dense.smooth, dense.unrolling(width), *self.matrices)
        smooth(frames.bounds, table, gains, sources, aligned(1, width), sums)
        if counts is not None:
            counts += sums[:, :n] * self.transitions
        return totals


class BestPathSolver(_MatrixSolver):
    @cached_property
    def matrices(self) -> tuple[Array, Array]:
        moves = log(self.transitions)
        return self.square(moves, -np.inf), self.square(moves.T, -np.inf)

    def viterbi(self, frames: Frames, path: Array) -> Array | None:
        table = aligned(len(path), self.width)
        totals = self.sweep(partial(dense.best_forward, self.matrices[0]), frames, table)
        if totals is not None:
            dense.trace(self.matrices[1], table, frames.bounds, path)
        return totals


class BandedSolver(_MatrixSolver):
    @cached_property
    def layout(self) -> tuple[Array, Array, tuple[Array, Array]]:
        """The bands, their offsets, and the cell that each nonzero transition has in them."""
        sources, targets = np.nonzero(self.transitions)
        offsets, rows = np.unique(targets - sources, return_inverse=True)
        bands = np.full((len(offsets), self.width), -np.inf)
        bands[rows, targets] = np.log(self.transitions[sources, targets])
        return bands, offsets, (rows, targets)

    def filter(self, frames: Frames, table: Array | None) -> Array | None:
        totals = self.sweep(self._bound(banded.forward), frames, table)
        if totals is not None and table is not None:
            np.exp(table, out=table)
            table /= table.sum(axis=1, keepdims=True)
        return totals

    def smooth(self, frames: Frames, table: Array, counts: Array | None) -> Array | None:
        if (totals := self.sweep(self._bound(banded.forward), frames, table)) is None:
            return None
        bands, _, cells = self.layout
        moves, sums = np.zeros((len(bands), 3 * self.width)), np.zeros_like(bands)
        self._bound(banded.smooth)(frames.bounds, table, moves, sums)
        if counts is not None:
            counts[self.transitions > 0] += sums[cells]
        return totals

    def _bound(self, kernel: Callable[..., Result]) -> Callable[..., Result]:
        return partial(kernel, *self.layout[:2], np.full((1, 3 * self.width), -np.inf))


@dataclass(frozen=True)
class GraphSolver(Solver):
    """The chain's states are the graph's labels. It is unrolled only when it is needed."""

    unroll: Callable[[], tuple[Graph, Array]]  # the graph, and each arc's place in the counts

    def filter(self, frames: Frames, table: Array | None) -> Array:
        graph, totals = self.unroll()[0], np.zeros(len(frames.bounds) - 1)
        step = max(CELLS // graph.n_states, 256)
        for n, (begin, end) in enumerate(pairwise(frames.bounds.tolist())):
            rows = np.empty(0)
            for first in range(begin, end, step):
                scores = frames.log_prob(frames.x[first : min(first + step, end)])
                if first == begin:
                    rows, offset = Trellis(graph, scores).forward()
                else:  # go on from the last row, as a frame that scores nothing
                    resumed = replace(graph, start=rows[-1])
                    rows, offset = Trellis(resumed, np.pad(scores, ((1, 0), (0, 0)))).forward()
                totals[n] += possible(offset, frames.x[begin:end])
                if table is not None:
                    self._by_label(np.exp(rows[-len(scores) :]), table[first : first + len(scores)])
            totals[n] += np.logaddexp.reduce(rows[-1])
        return totals

    def smooth(self, frames: Frames, table: Array, counts: Array | None) -> Array:
        totals, places = [], self.unroll()[1]
        for rows, trellis in self._trellises(frames):
            found = trellis.expectations(count_arcs=counts is not None)
            totals.append(found.score)
            self._by_label(found.posteriors, table[rows])
            if counts is not None:
                counts.flat[places] += found.arc_counts
        return np.array(totals)

    def viterbi(self, frames: Frames, path: Array) -> Array:
        totals = []
        for rows, trellis in self._trellises(frames):
            found = trellis.viterbi()
            totals.append(found.score)
            path[rows] = trellis.graph.labels[found.states]
        return np.array(totals)

    def _trellises(self, frames: Frames) -> Iterator[tuple[slice, Trellis]]:
        graph, scores = self.unroll()[0], frames.log_prob(frames.x)
        for first, end in pairwise(frames.bounds.tolist()):
            yield slice(first, end), Trellis(graph, scores[first:end])

    def _by_label(self, shares: Array, out: Array) -> None:
        labels, n = self.unroll()[0].labels, len(shares)
        cells = np.arange(n)[:, None] * out.shape[1] + labels
        sums = np.bincount(cells.ravel(), shares.ravel(), out.size).reshape(out.shape)
        out[:] = sums / sums.sum(axis=1, keepdims=True)


def matrix_solvers(start: Array, transitions: Array) -> list[Solver]:
    """Those that beat `GraphSolver` on this first-order chain, the fastest first."""
    n, n_moves = len(start), np.count_nonzero(transitions)
    solvers: list[Solver] = []
    if n * n <= 32 * n_moves:
        solvers.append(BestPathSolver(start, transitions))
        if n == 1 or np.tril(transitions, -1).any():
            solvers.append(ScaledSolver(start, transitions))
    if transitions.min() < dense.LEAST_TRANSITION:
        by_diagonal = BandedSolver(start, transitions)
        solvers += [by_diagonal] if by_diagonal.layout[0].size <= 8 * n_moves else []
    return solvers
