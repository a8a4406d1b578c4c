"""The shape, flow and duration CRF of the thesis's chapter 5."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval, Len
from numpy.random import Generator

from hmmx import DataError, Model, Prediction, Sample, Segment, Streams
from hmmx.arrays import Array
from hmmx.contracts import Decode, OpenStream
from hmmx.inference.problems import Search
from hmmx.progress import progress
from hmmx.samples import BACKGROUND, segments_of
from hmmx.streaming import Series, Stream, frames_of, named
from hmmx_pose.shape_flow.events import Events
from hmmx_pose.shape_flow.motions import EVERYDAY, Take, read_motions
from hmmx_pose.shape_flow.search import UNSEEN, ShapeFlowSearch
from hmmx_pose.shape_flow.templates import PANS, Renderer, seen_from
from hmmx_pose.shape_flow.track import Track

Tilt = Annotated[float, Interval(ge=-90, le=90)]


@dataclass
class SfdCrf(Model):
    """Matches templates from motion capture at any pan and scale; it needs no training video."""

    # A BVH or YAML file, a folder of them, or each label's takes. By default, the thesis's six.
    motions: Path | dict[str, Take | Path | list[Take | Path]] | None = None
    joints: dict[str, str] = field(default_factory=dict)  # the body's joint -> the rig's name
    tilt: Tilt | Annotated[list[Tilt], Len(1, 13)] = 0.0  # degrees by which the camera looks down
    potentials: Literal["shape", "flow", "shape_flow", "shape_flow_duration"] = (
        "shape_flow_duration"
    )

    needs = ("edges", "flow", "zoom")
    gives = ("label", "segments")
    problem_type = Search

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        """Render the templates. Training samples only have their labels checked."""
        self.motions_ = read_motions(
            EVERYDAY if self.motions is None else self.motions, self.joints
        )
        vars(self).pop("_events", None)
        wanted = {segment.label for sample in train for segment in sample.segments() or ()}
        if lacking := sorted(wanted - {BACKGROUND, *self._events.labels}):
            raise DataError(
                f"model.motions has {', '.join(self._events.labels)}, but nothing for "
                f"{', '.join(lacking)}. Give a BVH or YAML file for each action."
            )
        tilts = self.tilt if isinstance(self.tilt, list) else [self.tilt]
        self.templates_ = [Renderer(t)(self.motions_) for t in progress(tilts, "Tilts")]

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        frames = list(frames_of(_evidence(streams)))
        (decoding,) = decode([self.search(frames)])
        states, labels = decoding.states, self._names[decoding.labels]
        if self.goal_ == "label":
            scores = np.asarray(decoding.label_scores)
            prediction = Prediction.from_scores(self._events.labels, scores)
        else:
            prediction = Prediction(score=decoding.score, segments=segments_of(labels))
        tilt = seen_from(self.templates_, frames[0]).tilt
        track = Track(states, labels, self._events.joints, tilt, frames[0])
        pans = states["pan"][states["pose"] != UNSEEN]
        pan = int(PANS[np.bincount(pans).argmax()]) if len(pans) else None
        if pan is None and prediction.label is not None:  # nobody was found
            prediction = replace(prediction, label=BACKGROUND)
        return replace(
            prediction,
            decided_at=decoding.decided_at,
            overlays=track,
            details={"pan": pan, "tilt": tilt},
            tables={"tracks": track.table()},
        )

    def stream(self, open_stream: OpenStream) -> Stream[Streams, Segment]:
        return Series(open_stream(self.search()), named(self._names.tolist()))

    @cached_property
    def _events(self) -> Events:
        return Events(self.motions_)

    @property
    def _names(self) -> Array:
        return np.array([*self._events.labels, BACKGROUND])

    def search(self, frames: Sequence[Streams] = ()) -> ShapeFlowSearch:
        potentials, switches = self.potentials.split("_"), self.goal_ == "segments"
        return ShapeFlowSearch(self._events, self.templates_, potentials, switches, frames)


def _evidence(streams: Streams) -> Streams:
    """The streams without the video, which need not be decoded again."""
    rate = {"fps": streams["video"].fps} if hasattr(streams.get("video"), "fps") else {}
    return rate | {name: values for name, values in streams.items() if name != "video"}
