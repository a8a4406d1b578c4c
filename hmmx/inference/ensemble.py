"""Many small chains that share their emissions, each scored on each of many sequences.

A trellis per pair would spend its time on set-up. Here the innermost loop runs across the chains,
which lets the processor's vector units work on several at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hmmx.arrays import Array, floats, integers
from hmmx.inference.jit import kernel
from hmmx.inference.problems import Decoding, Exact
from hmmx.inference.sparse import NEGLIGIBLE
from hmmx.inference.threads import parallel_map

_LANES = 64
_LEAST = -50.0  # the lowest log weight; it keeps the scaled sums clear of underflow


@dataclass(frozen=True, eq=False)
class Ensemble(Exact):
    """Its decoding holds no path, only `label_scores[sequence, chain]`."""

    start: Array  # [M, S] log probabilities, all finite
    transitions: Array  # [M, S, S]
    scores: Array  # [T, S] the sequences end to end; each frame has a finite score
    bounds: Array  # [N + 1] where each sequence begins

    def __post_init__(self) -> None:
        # Kernels do not check their indices.
        chains, states = self.start.shape
        fits = self.transitions.shape == (chains, states, states) and self.bounds[0] >= 0
        if not fits or self.scores.shape != (self.bounds[-1], states):
            raise ValueError("The shapes of an ensemble do not agree.")
        if not (min(self.start.min(), self.transitions.min()) >= _LEAST):
            raise ValueError(f"An ensemble needs log probabilities of at least {_LEAST}.")

    def viterbi(self) -> Decoding:
        return self._solve(_best, np.asarray, 0.0)

    def posterior(self) -> Decoding:
        return self._solve(_total, np.exp, -NEGLIGIBLE)

    def _solve(
        self, recursion: Callable[..., Array], domain: Callable[[Array], Array], margin: float
    ) -> Decoding:
        scores, bounds = floats(self.scores), integers(self.bounds)
        # Sending a path through a frame's best state instead alters two weights. A state that
        # trails by more than those can differ is on no best path, so leaving it out is exact.
        slack = 2 * max(np.ptp(self.start), np.ptp(self.transitions)) + margin
        live = scores >= scores.max(axis=1, keepdims=True) - slack
        table = np.empty((len(bounds) - 1, len(self.start)))

        def solve(first: int) -> None:
            lanes = slice(first, first + _LANES)
            start = floats(domain(self.start[lanes]).T)
            transitions = floats(domain(self.transitions[lanes]).transpose(1, 2, 0))
            table[:, lanes] = recursion(start, transitions, scores, live, bounds)

        parallel_map(solve, range(0, len(self.start), _LANES))
        return Decoding(np.empty(0, np.int64), float(table.max()), label_scores=table)


@kernel
def _best(start: Array, transitions: Array, scores: Array, live: Array, bounds: Array) -> Array:
    n_states, lanes = start.shape
    result = np.full((len(bounds) - 1, lanes), -np.inf)
    rows = np.empty((2, n_states, lanes))
    for n in range(len(result)):
        for t in range(bounds[n], bounds[n + 1]):
            row, previous = rows[t % 2], rows[1 - t % 2]
            for j in range(n_states):
                if not live[t, j]:
                    continue
                out, emitted = row[j], scores[t, j]
                for lane in range(lanes):
                    out[lane] = -np.inf if t > bounds[n] else start[j, lane] + emitted
                for i in range(n_states if t > bounds[n] else 0):
                    if live[t - 1, i]:
                        for lane in range(lanes):
                            value = previous[i, lane] + transitions[i, j, lane] + emitted
                            out[lane] = value if value > out[lane] else out[lane]
                for lane in range(lanes if t == bounds[n + 1] - 1 else 0):
                    result[n, lane] = max(result[n, lane], out[lane])
    return result


@kernel
def _total(start: Array, transitions: Array, scores: Array, live: Array, bounds: Array) -> Array:
    n_states, lanes = start.shape
    result = np.zeros((len(bounds) - 1, lanes))
    rows, scale = np.empty((2, n_states, lanes)), np.empty(lanes)
    for n in range(len(result)):
        for t in range(bounds[n], bounds[n + 1]):
            row, previous = rows[t % 2], rows[1 - t % 2]
            top = -np.inf
            for j in range(n_states):
                top = max(top, scores[t, j])
            for lane in range(lanes):
                scale[lane] = 0.0
            for j in range(n_states):
                if not live[t, j]:
                    continue
                out, emitted = row[j], np.exp(scores[t, j] - top)
                for lane in range(lanes):
                    out[lane] = 0.0 if t > bounds[n] else start[j, lane] * emitted
                for i in range(n_states if t > bounds[n] else 0):
                    if live[t - 1, i]:
                        for lane in range(lanes):
                            out[lane] += previous[i, lane] * transitions[i, j, lane] * emitted
                for lane in range(lanes):
                    scale[lane] += out[lane]
            for j in range(n_states):
                for lane in range(lanes if live[t, j] else 0):
                    row[j, lane] /= scale[lane]
            for lane in range(lanes):
                result[n, lane] += top + np.log(scale[lane])
    return result
