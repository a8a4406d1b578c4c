"""What all chain models share. A model itself only states its `design`."""

import copy
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Interval
from numpy.random import Generator

from hmmx import DataError, Decode, Emission, Graph, Model, Prediction, Sample, Segment, Streams
from hmmx.arrays import Array, floats
from hmmx.contracts import OpenStream
from hmmx.inference.factored import BEGINNINGS, Factored
from hmmx.inference.trellis import Trellis, Unfoldable
from hmmx.modeling.emissions.move_hold import MoveHold
from hmmx.modeling.estimation import standardised
from hmmx.modeling.grammar import adjoining, bigram, label_graph, with_twin
from hmmx.modeling.graphs import Topology
from hmmx.modeling.units.design import Design
from hmmx.modeling.units.levels import Batch, Unit, endless
from hmmx.modeling.units.network import Network
from hmmx.modeling.units.training import Lesson
from hmmx.samples import BACKGROUND, segments_of
from hmmx.streaming import Mapped, Series, Stream, named
from hmmx_chains import learning
from hmmx_chains.declarations import channels_of, patterns_of
from hmmx_chains.discovery import lasting_segments, rough_segments
from hmmx_chains.emissions import Gaussian
from hmmx_chains.learning import Learner, Recording

log = logging.getLogger(__name__)

States = Annotated[int, Interval(ge=1, le=1024)]

_DISCOVERY_ROUNDS = 5
_BRIEF = 8  # frames; a discovered pattern that is shorter may be only a change between two
_LEAST_SCALE = 0.2


@dataclass
class ChainModel(Model):
    """A unit for each label, side by side for clips and under a bigram for streams."""

    n_states: States = 5  # per label and channel; fewer where the examples are shorter than that
    topology: Topology = "left_right"
    emission: Emission = field(default_factory=Gaussian)
    words: dict[str, str | dict[str, str]] = field(default_factory=dict)  # label -> "H M H"
    training: Literal["em", "viterbi"] = "em"
    max_iter: Annotated[int, Ge(0)] = 15
    inference: Literal["factored", "exact"] = "factored"
    max_states: Annotated[int, Ge(1)] = 1_000_000  # the budget of exact inference
    beginnings: Annotated[int, Interval(ge=1, le=10_000)] = BEGINNINGS  # of a block, if factored
    # The weight of the frames against moves and durations: by default 1 in clips, and in streams
    # the less the more each frame repeats the one before.
    scale: Annotated[float, Gt(0)] | None = None
    # For streams.
    grammar: dict[str, list[str]] = field(default_factory=dict)  # label -> what it may come after
    penalty: float = 0.0  # taken off the score for each segment
    background_states: Annotated[int, Interval(ge=0, le=64)] = 3
    transition_states: bool = False  # a state for the background between each pair of labels
    n_labels: Annotated[int, Interval(ge=1, le=1000)] | None = None  # to discover

    gives = ("label", "segments")

    @property
    def problem_type(self) -> type[Unfoldable]:  # type: ignore[override]
        design = self.design()
        factors = design.channels != "pooled" or design.duration or design.parent_duration
        return Unfoldable if factors and self.inference == "factored" else Trellis

    def design(self) -> Design:
        return Design(self.n_states, self.topology, clip=self.goal_ == "label")

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        self.channels_ = channels_of(train[0].streams, self.design().channels != "pooled")
        self.reader_ = MoveHold(self.emission) if self.words else self.emission
        self.scale_ = self.scale or (_novelty(train) if self.goal_ == "segments" else 1.0)
        recordings = self._recordings(train, rng)
        labels = sorted({segment.label for each in recordings for segment in each.segments})
        patterns = patterns_of(self.words, labels, list(self.channels_))
        if self.goal_ == "segments":  # a faulty grammar is refused before any training
            bigram([label for label in labels if label != BACKGROUND], (), self.grammar)
        # An emission that spans the labels cannot score one alone: Gaussians find its states.
        spanning = self.emission.joint or getattr(self.emission, "covariance", "") == "tied"
        aligner = Gaussian() if spanning else self.emission
        learner = Learner(
            lambda label: self._design(
                label, replace(self.design(), patterns=patterns.get(label, ()))
            ),
            self._surveyed(aligner, recordings),
            *(self.max_iter, self.training == "viterbi", rng),
        )
        if self.inference == "exact":  # so that one past the budget is refused before training
            untrained = replace(learner, max_iter=0, rng=copy.deepcopy(rng))
            self._assemble(untrained, recordings, untrained.units(recordings))
        if any(each.transcript for each in recordings):
            recordings = self._bootstrap(learner, recordings)
        units = learner.units(recordings)
        recordings = [learning.aligned(each, units) for each in recordings]
        lessons = self._assemble(learner, recordings, units)
        for _ in range(_DISCOVERY_ROUNDS if _unlabelled(train) else 0):
            recordings = self._rediscovered(recordings)
            lessons = self._assemble(learner, recordings, learner.units(recordings))
        if spanning:
            emissions = self._surveyed(self.emission, recordings)
            self.network_.joint = learner.joint(emissions, self.network_, lessons)

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        problem = self.problem(self.scores(streams["features"]))
        (decoding,) = decode([problem])
        details = {}
        if isinstance(problem, Factored) and not problem.exact:
            details["inference"] = "approximate"
            _say("Factored inference is approximate here; model.inference=exact is not.")
        if self.goal_ == "label":
            found = Prediction.from_scores(self.labels_, decoding.label_scores, decoding.decided_at)
            return replace(found, details=details)
        numbered = segments_of(np.asarray(decoding.labels))
        segments = tuple(each._replace(label=self.labels_[int(each.label)]) for each in numbered)
        return Prediction(
            None, decoding.score, segments=segments, decided_at=decoding.decided_at, details=details
        )

    def stream(self, open_stream: OpenStream) -> Stream[Streams, Segment]:
        problem = self.problem(np.empty((0, self.network_.offsets[-1, -1])))
        recent: deque[Array] = deque(maxlen=self.reader_.context + 1)

        def scores(frame: Streams) -> Array:
            recent.append(frame["features"])
            return self.scores(np.array(recent))[-1]

        return Series(Mapped(scores), open_stream(problem), named(self.labels_))

    def scores(self, features: Array) -> Array:
        """[T, K] for every emitting state of every label."""
        return self._scores(self._batch(features))

    def problem(self, scores: Array) -> Unfoldable:
        if self.inference == "exact":
            return Trellis(self.network_.exact, scores)
        return self.network_.problem(scores, self.beginnings)

    def _batch(self, features: Array) -> Batch:
        x, channels = floats(features), self.channels_.values()
        rows = [self.reader_.rows(x if each is None else x[:, each]) for each in channels]
        return Batch(rows, np.array([0, len(x)]))

    def _scores(self, batch: Batch) -> Array:
        scores = self.network_.scores(batch.rows)
        scores *= self.scale_
        return scores

    def _surveyed(self, emission: Emission, recordings: Sequence[Recording]) -> list[Emission]:
        emissions = []
        for x in Batch.join([each.batch for each in recordings]).rows:
            own = copy.deepcopy(emission)
            emissions.append(MoveHold(own) if self.words else own)
            emissions[-1].survey(x)
        return emissions

    def _design(self, label: str, design: Design) -> Design:
        """Background has no order and no usual length."""
        if label == BACKGROUND and self.goal_ == "segments":
            return Design(max(1, self.background_states), "ergodic")
        return design

    def _recordings(self, train: Sequence[Sample], rng: Generator) -> list[Recording]:
        sequences = [sample.streams["features"] for sample in train]
        if _unlabelled(train):
            if self.goal_ == "label":
                raise DataError("No training sample has a label.")
            found = rough_segments(sequences, self.n_labels, 2 * self.n_states + 1, rng)
            return list(map(Recording, map(self._batch, sequences), found))
        return [
            learning.recording_of(sample, self._batch(x), self.background_states > 0)
            for sample, x in zip(train, sequences, strict=True)
            if not _unlabelled([sample])
        ]

    def _bootstrap(self, learner: Learner, recordings: list[Recording]) -> list[Recording]:
        """Find first boundaries with one flat chain, whose EM weighs all of them."""
        design = self.design()
        flat = design.channels == "pooled" and not design.parents and not design.parent_duration
        if flat and self.max_iter:  # its own training does that
            return recordings
        pooled = [
            each._replace(batch=Batch([np.hstack(each.batch.rows)], each.batch.bounds))
            for each in recordings
        ]
        emission = Gaussian()
        emission.survey(np.vstack([each.batch.rows[0] for each in pooled]))
        plain = Design(self.n_states, duration=design.duration)
        aligner = replace(
            learner,
            design=lambda label: self._design(label, plain),
            emissions=[emission],
            max_iter=self.max_iter or ChainModel.max_iter,
        )
        units = aligner.units(pooled)
        found = (learning.aligned(each, units).segments for each in pooled)
        return [each._replace(segments=s) for each, s in zip(recordings, found, strict=True)]

    def _assemble(
        self, learner: Learner, recordings: Sequence[Recording], units: dict[str, Unit]
    ) -> list[Lesson]:
        """Join the units into `network_`, and return the lessons that they were taught."""
        self.labels_ = list(units)
        lessons, parts = learning.lessons_of(recordings, units), list(units.values())
        if self.goal_ == "label":
            upper = Graph.from_matrix(np.zeros(len(parts)), np.full((len(parts),) * 2, -np.inf))
        else:
            gaps = learning.gaps_of(recordings) if self.transition_states else {}
            bridges = learner.separately(gaps, lambda _: Design(1))
            lessons += [Lesson(gaps[pair], [unit]) for pair, unit in bridges.items()]
            parts += bridges.values()
            orders = [[segment.label for segment in each.segments] for each in recordings]
            upper = label_graph(self.labels_, orders, self.grammar, list(gaps), self.penalty)
            upper = replace(upper, final=learning.endings(recordings, self.labels_)[upper.labels])
            for label in adjoining(orders):
                upper = with_twin(upper, self.labels_.index(label))
                self.labels_.append(label)
        self.network_ = Network(upper, parts, self.goal_ == "segments" or any(map(endless, parts)))
        if self.inference == "exact":
            self.network_.require_budget(self.max_states)
        return lessons

    def _rediscovered(self, recordings: Sequence[Recording]) -> list[Recording]:
        batches = [each.batch for each in recordings]
        problems = (self.network_.problem(self._scores(b), self.beginnings) for b in batches)
        labels = [np.asarray(problem.viterbi().labels) for problem in problems]
        found = lasting_segments(labels, 0 if self.n_labels else _BRIEF)
        return list(map(Recording, batches, found))


def _unlabelled(train: Sequence[Sample]) -> bool:
    return all(s.segments() is None and s.truth.transcript is None for s in train)


def _novelty(train: Sequence[Sample]) -> float:
    """1 if frames are independent noise about their states. Frames that repeat one another
    would, at full weight, outvote every duration and break the words into splinters."""
    x = standardised(np.vstack([sample.streams["features"] for sample in train]))
    near, far = (((x[lag:] - x[:-lag]) ** 2).sum(axis=0) for lag in (1, 4))
    ratios = near[far > 0] / far[far > 0]
    return float(np.clip(ratios.mean() ** 2, _LEAST_SCALE, 1.0)) if len(ratios) else 1.0


@cache
def _say(message: str) -> None:
    """Once for the process, not for each sample."""
    log.warning(message)
