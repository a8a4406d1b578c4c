"""The simulators' own models, as the score that no learned model should be expected to beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from hmmx import Decode, Gaussian, Graph, MismatchError, Model, Prediction, Sample, Streams, Trellis
from hmmx.arrays import Array, log
from hmmx.inference.stays import Stays
from hmmx.modeling.durations import EmpiricalDuration
from hmmx.modeling.graphs import chain, product, shifted, with_durations
from hmmx.modeling.units.chains import Chain
from hmmx.modeling.units.levels import Block, Unit
from hmmx.modeling.units.network import Network
from hmmx.samples import BACKGROUND, segments_of
from hmmx_chains.simulators import (
    EVENTS,
    N_COLUMNS,
    N_STATES,
    NOISE_FRAMES,
    VARIANCE,
    Parameters,
    total_lengths,
)


@dataclass
class TrueModel(Model):
    """The model that generated coupled_events or event_streams. It learns nothing.

    It answers with its best path, whatever the decoder.
    """

    needs = ("simulated",)
    gives = ("label", "segments")

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        source = getattr(train[0].truth, "source", None)
        true = source.parameters(np.random.default_rng(source.seed)) if source else None
        if true is None or (true.moves is None) != (self.goal_ == "segments"):
            raise MismatchError("model=generator suits only each simulator's own experiment.")
        if true.moves is None:
            self.network_ = _streams(true)
        else:
            self.graph_ = Graph.union(list(map(_coupled, true.durations, true.moves)))
            self.emissions_ = [_emission(means) for event in true.means for means in event]

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        rows = np.split(streams["simulated"], streams["simulated"].shape[1] // N_COLUMNS, axis=1)
        if self.goal_ == "label":
            scores = np.hstack(
                [each.log_prob(rows[i % 2]) for i, each in enumerate(self.emissions_)]
            )
            found = Trellis(self.graph_, scores).viterbi()
            return Prediction.from_scores(EVENTS, found.label_scores)
        found = self.network_.problem(self.network_.scores(rows)).viterbi()
        segments = segments_of(np.array([*EVENTS, BACKGROUND])[found.labels])
        return Prediction(score=found.score, segments=segments)


def _coupled(durations: Array, moves: Array) -> Graph:
    anywhere = Graph.from_matrix(log([1 / N_STATES] * N_STATES), log(1 - np.eye(N_STATES)))
    first, second = (with_durations(anywhere, _stays(each), True) for each in durations)
    return product([first, shifted(second, N_STATES)], partial(_moving, moves))


def _moving(moves: Array, sources: Array, targets: Array) -> Array:
    sources, targets = sources % N_STATES, targets % N_STATES
    chances = moves[[0, 1], sources[:, :1], sources[:, 1:], targets]
    return np.log(np.where(sources == targets, 1.0, chances)).sum(axis=1)


def _streams(true: Parameters) -> Network:
    def timed(pmf: Array) -> Chain:
        return Chain(chain(len(pmf)), chain(len(pmf)), _stays(pmf))

    units: list[Unit] = [
        Block(list(map(timed, durations)), list(map(_emission, means)))
        for means, durations in zip(true.means, true.durations, strict=True)
    ]
    n, n_channels = true.means.shape[:2]
    noise = _emission(np.full((1, N_COLUMNS), 0.5), VARIANCE + 1 / 12)  # its mean and variance
    clock = timed(np.bincount(NOISE_FRAMES)[None, 1:] / len(NOISE_FRAMES))
    steady = Chain.create(1, "ergodic", 2, "open")
    units.append(Block([steady] * n_channels, [noise] * n_channels, clock=clock))
    moves, ends = np.zeros((n + 1, n + 1)), log(np.eye(n + 1)[n])
    # An event's channels are drawn on the condition that they end together.
    together = np.array([total_lengths(each).prod(axis=0).sum() for each in true.durations])
    moves[:n, n], moves[n, :n] = 1.0, 1 / n / together
    return Network(Graph.from_matrix(ends, log(moves), ends), units)


def _emission(means: Array, variance: float = VARIANCE) -> Gaussian:
    return Gaussian.from_params(means, variance)


def _stays(pmf: Array) -> Stays:
    return EmpiricalDuration(outliers=0, smoothing=0).fit(pmf)
