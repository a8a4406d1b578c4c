"""The model `duration_crf` (thesis 6.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, Interval
from numpy.random import Generator

from hmmx import DataError, Decode, Graph, Model, Overlay, Prediction, Sample, Segment, Streams
from hmmx.arrays import Array
from hmmx.contracts import OpenStream
from hmmx.inference.segments import Segments
from hmmx.modeling.durations import Duration, GaussianDuration
from hmmx.modeling.grammar import label_graph
from hmmx.modeling.graphs import chain, nest
from hmmx.samples import BACKGROUND, segments_of, with_background
from hmmx.streaming import Mapped, Series, Stream, named
from hmmx_stip.weights import Stretch, discriminative, log_odds

_CUT_SHORT = -50.0  # the log weight of a clip that ends before its action's last phase


@dataclass
class DurationCrf(Model):
    """A CRF over actions and how long they have lasted, scored by weighted codewords."""

    weights: Literal["discriminative", "log_odds"] = "discriminative"
    n_phases: Annotated[int, Interval(ge=1, le=32)] = 3  # of an action, in order; the thesis has 1
    duration: Duration = field(default_factory=GaussianDuration)  # of a phase
    grammar: dict[str, list[str]] = field(default_factory=dict)  # label -> what it may come after
    evidence: Annotated[float, Gt(0)] = 1.0  # the weight of the frames against the durations
    shrinkage: Annotated[float, Gt(0)] = 0.3  # of discriminative weights

    needs = ("codewords",)
    gives = ("label", "segments")
    problem_type = Segments

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        segments = [self._segments(sample) for sample in train]
        self.labels_ = sorted({segment.label for each in segments for segment in each})
        n_actions, n_phases = len(self.labels_), self.n_phases
        self.graph_ = self._graph([[segment.label for segment in each] for each in segments])
        fine = self.weights == "discriminative" and "residuals" in train[0].streams
        self.stream_ = "residuals" if fine else "codewords"
        stretches = [
            Stretch(sample.streams[self.stream_][a:b], self.labels_.index(segment.label), phase)
            for sample, each in zip(train, segments, strict=True)
            for segment in each
            for phase, (a, b) in enumerate(_phases(segment, n_phases))
        ]
        if self.weights == "log_odds":
            self.weights_, self.offsets_ = log_odds(stretches, n_actions, n_phases)
        else:
            fitted = discriminative(stretches, n_actions, n_phases, self.shrinkage)
            self.weights_, self.offsets_ = fitted
        lengths: list[list[int]] = [[] for _ in self.offsets_]
        for frames, action, phase in stretches:
            lengths[action * n_phases + phase].append(len(frames))
        self.stays_ = self.duration.fit_lengths(lengths).take(self.graph_.columns[:, 0])

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        scores = self._scores(streams[self.stream_])
        (decoding,) = decode([self._problem(scores)])
        if self.goal_ == "label":
            found = Prediction.from_scores(self.labels_, decoding.label_scores, decoding.decided_at)
            by_action = scores.reshape(len(scores), -1, self.n_phases).max(axis=2)
            leaders = np.array(self.labels_)[by_action.cumsum(axis=0).argmax(axis=1)]
            texts = [f"{found.label}" + f" (so far: {x})" * (x != found.label) for x in leaders]
        else:
            labels = np.array(self.labels_)[decoding.labels]
            found = Prediction(
                score=decoding.score, segments=segments_of(labels), decided_at=decoding.decided_at
            )
            texts = np.where(labels == BACKGROUND, "", labels).tolist()
        if "actor" not in streams:
            return found
        drawn = zip(texts, streams["points"], streams["actor"][:, None], strict=True)
        return replace(found, overlays=[Overlay(*each) for each in drawn])

    def stream(self, open_stream: OpenStream) -> Stream[Streams, Segment]:
        scoring = Mapped(lambda frame: self._scores(frame[self.stream_]))
        problem = self._problem(np.empty((0, len(self.offsets_))))
        return Series(scoring, open_stream(problem), named(self.labels_))

    def _scores(self, frames: Array) -> Array:
        """The logarithm of eq. 6.14 for each frame and state."""
        return self.evidence * (frames @ self.weights_ + self.offsets_)

    def _problem(self, scores: Array) -> Segments:
        return Segments(self.graph_, self.stays_, scores, censored=self.goal_ == "segments")

    def _graph(self, transcripts: Sequence[Sequence[str]]) -> Graph:
        """A chain of phases for each action: side by side for clips, linked for streams."""
        action = chain(self.n_phases)
        if self.goal_ == "label":
            action = replace(action, final=np.maximum(action.final, _CUT_SHORT))
            return Graph.union([action] * len(self.labels_))
        upper = label_graph(self.labels_, transcripts, self.grammar)
        firsts = upper.columns[:, 0] * self.n_phases
        graph = nest(upper, [replace(action, columns=action.columns + first) for first in firsts])
        return replace(graph, final=np.zeros(graph.n_states))

    @staticmethod
    def _segments(sample: Sample) -> list[Segment]:
        """A sample's segments in order, with the background between them."""
        if (segments := sample.segments()) is None:
            raise DataError(
                f"duration_crf learns from labelled clips or segments, and '{sample.id}' has "
                "neither. Give them, or use model=hmm, which needs no boundaries."
            )
        return with_background(segments, sample.n_frames)


def _phases(segment: Segment, count: int) -> list[tuple[int, int]]:
    """Equal parts of a segment. Where it is too short, they share frames."""
    edges = [segment.start + (segment.end - segment.start) * i // count for i in range(count + 1)]
    return [(a, max(b, a + 1)) for a, b in zip(edges, edges[1:], strict=False)]
