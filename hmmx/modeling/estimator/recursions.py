"""An HMM's recursions over a batch: in shards, on threads, by the fastest solver that is exact.

Shards depend on the data alone, so any number of threads gives the same bits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hmmx.arrays import Array, floats
from hmmx.errors import ConfigError
from hmmx.inference.simd import aligned, whole_vectors
from hmmx.inference.solvers import Frames, GraphSolver, Solver, block_size
from hmmx.inference.threads import parallel_map
from hmmx.inference.trellis import possible
from hmmx.modeling.emissions import Emission
from hmmx.modeling.estimator.markov import Markov

_MOST_SHARDS = 32


@dataclass(frozen=True)
class Recursions:
    """A model on a batch. A recursion's first result is a log score for each sequence."""

    chain: Markov
    emission: Emission
    x: Array  # the emission's rows, of all sequences joined
    bounds: Array

    def likelihoods(self) -> Array:
        return self._solve(lambda solver, frames, _: solver.filter(frames, None))

    def filter(self) -> tuple[Array, Array]:
        """Also the state probabilities given the frames so far."""
        table = aligned(len(self.x), whole_vectors(self.chain.n_states))
        totals = self._solve(lambda solver, frames, rows: solver.filter(frames, table[rows]))
        return totals, floats(table[:, : self.chain.n_states])

    def smooth(self, count: bool) -> tuple[Array, Array, Markov]:
        """Also the state probabilities given all frames, and the expected counts if asked."""
        table = aligned(len(self.x), whole_vectors(self.chain.n_states))
        moves: dict[int, Array] = {}  # by the shard's first row

        def solve(solver: Solver, frames: Frames, rows: slice) -> Array | None:
            if count:
                moves[rows.start] = np.zeros(self.chain.moves.shape)
            return solver.smooth(frames, table[rows], moves.get(rows.start))

        totals, posteriors = self._solve(solve), floats(table[:, : self.chain.n_states])
        summed = sum((moves[first] for first in sorted(moves)), np.zeros(1))
        return totals, posteriors, Markov(posteriors[self.bounds[:-1]].sum(axis=0), summed)

    def viterbi(self) -> tuple[Array, Array]:
        """Also the best paths, joined."""
        path = np.empty(len(self.x), np.int64)
        return self._solve(lambda solver, frames, rows: solver.viterbi(frames, path[rows])), path

    def rescore(self, states: Array) -> float:
        """The log probability of all frames together with these states."""
        total = self.chain.log_prob(self.chain.count(states, self.bounds))
        for first in range(0, len(self.x), step := block_size(self.chain.n_states)):
            rows = slice(first, first + step)
            total += np.take_along_axis(self._log_prob(self.x[rows]), states[rows, None], 1).sum()
        return possible(total, self.x)

    def _solve(self, attempt: Callable[[Solver, Frames, slice], Array | None]) -> Array:
        chain, bounds, n_rows = self.chain, self.bounds, len(self.x)
        solvers = [*chain.solvers, GraphSolver(lambda: chain.unrolled)]

        def solve(sequences: tuple[int, int]) -> Array:
            edges = bounds[sequences[0] : sequences[1] + 1]
            rows = slice(edges[0], edges[-1])
            frames = Frames(self.x[rows], edges - edges[0], self._log_prob)
            attempts = (attempt(solver, frames, rows) for solver in solvers)
            return next(totals for totals in attempts if totals is not None)

        size = max(block_size(chain.n_states), n_rows // _MOST_SHARDS, chain.moves.size // 4)
        cuts = sorted({*bounds.searchsorted([*range(0, n_rows, size), n_rows]).tolist()})
        return np.concatenate(parallel_map(solve, list(pairwise(cuts))))

    def _log_prob(self, x: Array) -> Array:
        scores, n_states = self.emission.log_prob(x), self.chain.n_states
        if scores.shape != (len(x), n_states):
            raise ConfigError(f"The chain has {n_states} states, the emission {scores.shape[-1]}.")
        return scores
