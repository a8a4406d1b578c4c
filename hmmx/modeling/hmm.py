"""The hidden Markov model as an estimator."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from hmmx.arrays import Array, log
from hmmx.component import Component
from hmmx.inference import dense
from hmmx.inference.trellis import Graph, Trellis
from hmmx.modeling.emissions import Emission, Gaussian


@dataclass(eq=False)
class HMM(Component):
    """A hidden Markov model, trained by Baum-Welch."""

    n_states: int = 2
    emission: Emission = field(default_factory=Gaussian)
    topology: Literal["ergodic", "left_right"] = "ergodic"
    max_iter: int = 100
    tol: float | None = 1e-4  # stop when an iteration gains less log-likelihood per frame
    random_state: int | None = None

    def fit(self, sequences: Sequence[Array], surveyed: bool = False) -> Self:
        self.emission_ = copy.deepcopy(self.emission)
        x = np.vstack([self.emission_.rows(sequence) for sequence in sequences])
        bounds = np.cumsum([0, *map(len, sequences)])
        if not surveyed:
            self.emission_.survey(x)
        self._initialise(x, bounds, np.random.default_rng(self.random_state))
        self.history_: list[float] = []
        self.converged_ = False
        while len(self.history_) < self.max_iter and not self.converged_:
            score, posteriors, counts = self._expectations(self.emission_.log_prob(x), bounds)
            self.start_: Array = _normalised(posteriors[bounds[:-1]].sum(axis=0), self.start_)
            self.transitions_: Array = _normalised(counts, self.transitions_)
            self.emission_.update(x, posteriors)
            if self.history_ and self.tol is not None:
                self.converged_ = abs(score - self.history_[-1]) < self.tol * len(x)
            self.history_.append(score)
        return self

    def graph(self) -> Graph:
        return Graph.from_matrix(log(self.start_), log(self.transitions_))

    def _initialise(self, x: Array, bounds: Array, rng: np.random.Generator) -> None:
        n = self.n_states
        if self.topology == "left_right":
            states = np.concatenate([np.arange(size) * n // size for size in np.diff(bounds)])
            self.start_, allowed = np.eye(n)[0], np.eye(n) + np.eye(n, k=1)
        else:
            from sklearn.cluster import KMeans
            from sklearn.preprocessing import scale

            clusters = KMeans(min(n, len(x)), random_state=rng.integers(2**31))
            states = clusters.fit_predict(np.nan_to_num(scale(x)))
            self.start_, allowed = np.full(n, 1 / n), np.ones((n, n))
        self.transitions_ = allowed / allowed.sum(axis=1, keepdims=True)
        self.emission_.init(x, np.eye(n)[states], rng)

    def _expectations(self, scores: Array, bounds: Array) -> tuple[float, Array, Array]:
        if self.transitions_.min() >= dense.LEAST_TRANSITION:
            totals, posteriors, counts = dense.expectations(
                log(self.start_), self.transitions_, scores, bounds
            )
            return float(totals.sum()), posteriors, counts
        graph = self.graph()
        found = [Trellis(graph, part).expectations() for part in np.split(scores, bounds[1:-1])]
        counts = np.zeros_like(self.transitions_)
        counts[graph.sources, graph.targets] = sum(each.arc_counts for each in found)
        return sum(e.score for e in found), np.vstack([e.posteriors for e in found]), counts


def _normalised(counts: Array, old: Array) -> Array:
    """Rows of probabilities. Allowed moves stay possible; a row without counts stays as it was."""
    totals = counts.sum(axis=-1, keepdims=True)
    new = np.divide(counts, totals, out=old.copy(), where=totals > 0)
    return np.where(old > 0, np.maximum(new, dense.LEAST_TRANSITION), 0.0)
