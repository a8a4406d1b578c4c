"""Hervieu, Bouthemy and Le Cadre's models. Their states are bins of the turning rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Gt, Interval
from numpy.random import Generator

from hmmx import Decode, Model, Prediction, Sample, Streams
from hmmx.arrays import Array
from hmmx.inference.ensemble import Ensemble
from hmmx_trajectories.comparer import Comparer, thinned

_PSEUDOCOUNT = 0.01  # the Gaussian weights underflow, and a zero would make distances infinite


@dataclass
class Bins:
    """Equal bins over [-S, S], shared by all tracks."""

    n_bins: Annotated[int, Interval(ge=2, le=64)] = 21
    coverage: Annotated[float, Interval(gt=0, le=1)] = 0.9  # share of training rates within ±S

    def survey(self, train: Sequence[Streams]) -> None:
        rates = np.abs(np.concatenate([streams["turning"] for streams in train]))
        # Among mostly straight tracks the quantile is rounding noise.
        self.range_ = float(max(np.quantile(rates, self.coverage), 1e-6 * rates.max())) or 1.0

    def positions(self, streams: Streams) -> Array:
        """The turning rates on a scale on which bin i reaches from i to i + 1."""
        return (np.clip(streams["turning"] / self.range_, -1, 1) + 1) * self.n_bins / 2

    def log_emissions(self, positions: Array) -> Array:
        """[T, N] Gaussians on the bins' middles with σ half a bin, less their common constant."""
        return -2 * (positions[:, None] - np.arange(0.5, self.n_bins)) ** 2

    def chain(self, positions: Array) -> tuple[Array, Array]:
        """A track's start [N] and transition [N, N] probabilities, by equation 3."""
        weights = np.exp(np.maximum(self.log_emissions(positions), -100))
        weights /= weights.sum(axis=1, keepdims=True)
        start = weights.sum(axis=0) + _PSEUDOCOUNT
        counts = weights[:-1].T @ weights[1:] + _PSEUDOCOUNT
        return start / start.sum(), counts / counts.sum(axis=1, keepdims=True)


@dataclass
class CurvatureHmm(Bins, Comparer):
    """An HMM per track on the quantised turning rate, compared by Rabiner's distance."""

    needs = ("turning",)
    problem_type = Ensemble

    def summarise(self, streams: Streams) -> Array:
        return self.positions(streams)

    def compare(self, a: Sequence[Array], b: Sequence[Array], decode: Decode) -> Array:
        there = self._losses(a, b, decode)
        return (there + (there if b is a else self._losses(b, a, decode)).T) / 2

    def _losses(self, tracks: Sequence[Array], others: Sequence[Array], decode: Decode) -> Array:
        """Equation 4: by how much, per frame, the others' chains explain each track worse."""
        own = decode([self._ensemble([track], [track]) for track in tracks])
        (crossed,) = decode([self._ensemble(tracks, others)])
        losses = np.array([[decoding.score] for decoding in own]) - np.asarray(crossed.label_scores)
        return np.maximum(losses, 0) / np.array([[len(track)] for track in tracks])

    def _ensemble(self, tracks: Sequence[Array], modelled: Sequence[Array]) -> Ensemble:
        start, transitions = map(np.log, zip(*map(self.chain, modelled), strict=True))
        bounds = np.cumsum([0, *map(len, tracks)])
        return Ensemble(start, transitions, self.log_emissions(np.concatenate(tracks)), bounds)


@dataclass
class Bhattacharyya(Bins, Comparer):
    """Histograms of the turning rate, which know nothing of order."""

    needs = ("turning",)

    def summarise(self, streams: Streams) -> Array:
        bins = np.minimum(self.positions(streams).astype(int), self.n_bins - 1)
        return np.sqrt(np.bincount(bins, minlength=self.n_bins) / len(bins))

    def compare(self, a: Sequence[Array], b: Sequence[Array], decode: Decode) -> Array:
        return np.sqrt(np.maximum(1 - np.array(a) @ np.array(b).T, 0))


@dataclass
class HmmSvm(Bins, Model):
    """Support vector machines, one against all, on the parameters of each track's HMM."""

    penalty: Annotated[float, Gt(0)] = 10.0  # the SVM's C
    max_references: Annotated[int, Interval(ge=2, le=10_000)] = 5000

    needs = ("turning",)

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.svm import SVC

        train = thinned(train, self.max_references, rng)
        self.survey([sample.streams for sample in train])
        self.vectors_ = np.array([self._vector(sample.streams) for sample in train])
        self.gamma_ = 1 / float(self.vectors_.var(axis=0).sum() or 1.0)
        labels = np.array([str(sample.truth.label) for sample in train])
        self.labels_ = np.unique(labels).tolist()
        # The machines share one kernel, so together they are one matrix of weights.
        gram = rbf_kernel(self.vectors_, gamma=self.gamma_)
        self.weights_ = np.zeros((len(self.labels_), len(train)))
        self.biases_ = np.zeros(len(self.labels_))
        for i, label in enumerate(self.labels_ if len(self.labels_) > 1 else ()):
            machine = SVC(C=self.penalty, kernel="precomputed").fit(gram, labels == label)
            self.weights_[i, machine.support_] = machine.dual_coef_[0]
            self.biases_[i] = machine.intercept_[0]

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        gaps = self.vectors_ - self._vector(streams)
        kernel = np.exp(-self.gamma_ * np.einsum("ij,ij->i", gaps, gaps))
        return Prediction.from_scores(self.labels_, self.weights_ @ kernel + self.biases_)

    def _vector(self, streams: Streams) -> Array:
        start, transitions = self.chain(self.positions(streams))
        return np.append(transitions, start)
