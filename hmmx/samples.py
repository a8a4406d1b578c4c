"""The values that pass between components: samples going in, predictions coming out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hmmx.arrays import Array

Streams = Mapping[str, Any]
"""Named inputs of one sample, time first. docs/plugins.md lists the common names."""

BACKGROUND = "background"
"""The label of frames that belong to no segment."""

# Streams with one item per frame, in the order in which they are asked for a sample's length.
PER_FRAME = ("features", "signal", "track", "mask", "video")


class Segment(NamedTuple):
    """The frames from `start` up to but excluding `end`."""

    start: int
    end: int
    label: str


def segments_of(labels: Sequence[Any] | Array) -> tuple[Segment, ...]:
    """The runs of equal labels, one label being given per frame."""
    values = np.asarray(labels)
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return tuple(
        Segment(a, b, str(values[a])) for a, b in zip(edges, edges[1:], strict=False) if b > a
    )


def labels_of(segments: Sequence[Segment], n_frames: int) -> Array:
    """A label per frame. Gaps are background; where segments overlap, the later one wins."""
    labels = np.full(n_frames, BACKGROUND, dtype=object)
    for start, end, label in segments:
        labels[start:end] = label
    return labels


def with_background(segments: Sequence[Segment], n_frames: int) -> list[Segment]:
    """The segments in order, with the background between them."""
    reached, filled = 0, []
    for segment in sorted(segments):
        filled += [Segment(reached, segment.start, BACKGROUND), segment]
        reached = max(reached, segment.end)
    filled.append(Segment(reached, n_frames, BACKGROUND))
    return [segment for segment in filled if segment.start < segment.end]


def count_frames(streams: Streams) -> int:
    return len(next(streams[name] for name in PER_FRAME if name in streams))


@dataclass(frozen=True)
class Truth:
    """What is known about a sample. Test samples lose it until they are scored."""

    label: str | None = None
    segments: Sequence[Segment] | None = None
    transcript: Sequence[str] | None = None  # the order of the labels, without boundaries
    masks: Mapping[int, Array] | None = None  # frame -> [H, W] object indices, 0 for none
    joints: Mapping[str, Array] | None = None  # name -> [T, 2] pixels, NaN where unknown
    anomalous: bool | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """One clip, track or recording."""

    id: str
    streams: Streams
    truth: Truth = Truth()
    group: str | None = None  # such as the person; a group never straddles a `groups` split
    part: str | None = None  # "train" or "test", where the data says so
    fps: float | None = None

    @property
    def n_frames(self) -> int:
        return count_frames(self.streams)

    def without_truth(self) -> Self:
        return replace(self, truth=Truth())

    def segments(self) -> Sequence[Segment] | None:
        """The true segments. A clip with one label is one segment."""
        if self.truth.segments is None and self.truth.label is not None:
            return (Segment(0, self.n_frames, self.truth.label),)
        return self.truth.segments


@dataclass(frozen=True)
class Fold:
    train: Sequence[Sample]
    test: Sequence[Sample]


@dataclass(frozen=True)
class Overlay:
    """What to draw on one frame, in the video's pixels."""

    text: str = ""
    points: Array | None = None  # [N, 2] x, y
    boxes: Array | None = None  # [N, 4] left, top, right, bottom
    lines: Array | None = None  # [N, 4] x0, y0, x1, y1
    mask: Array | None = None  # [H, W] object indices, 0 for none


@dataclass(frozen=True)
class Prediction:
    """A model's answer for one sample. It fills in the fields that its goal calls for."""

    label: str | None = None
    score: float = float("nan")
    scores: Mapping[str, float] = field(default_factory=dict)  # per class; higher is likelier
    segments: Sequence[Segment] | None = None
    masks: Sequence[Array] | None = None  # per frame; may be lazy
    joints: Mapping[str, Array] | None = None  # as in Truth
    decided_at: Array | None = None  # per frame, when its label became final; None: at the end
    overlays: Sequence[Overlay] | None = None  # per frame; may be lazy
    details: Mapping[str, Any] = field(default_factory=dict)  # further columns of predictions.csv
    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # name -> its columns

    @classmethod
    def from_scores(
        cls, labels: Sequence[str], scores: Any, decided_at: Array | None = None
    ) -> Self:
        """The class with the highest of these scores."""
        best = int(np.argmax(scores))
        by_label = dict(zip(labels, map(float, scores), strict=True))
        return cls(labels[best], float(scores[best]), by_label, decided_at=decided_at)


class Outcome(NamedTuple):
    """A prediction beside the sample it was made for, truth included."""

    sample: Sample
    prediction: Prediction
    fold: int | None = None
