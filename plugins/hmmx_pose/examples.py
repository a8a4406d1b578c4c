"""The performances in the training samples, and the actions that they teach."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from hmmx import ConfigError, DataError, Sample, Segment
from hmmx.arrays import Array
from hmmx.errors import suggest
from hmmx.io.keypoints import LIMB_JOINTS
from hmmx.samples import BACKGROUND, labels_of, segments_of
from hmmx_pose.actions import Action
from hmmx_pose.actor import Sighting, sightings
from hmmx_pose.learning import learn_action

log = logging.getLogger(__name__)

SHORTEST, LONGEST = 4, 500  # frames of a performance that are needed, and that are used
MAX_PER_LABEL = 8  # performances that are looked at


@dataclass(eq=False)
class Example:
    """One performance of an action."""

    sample: Sample
    segment: Segment
    watched: dict[str, list[Sighting | None]]  # shared, so that each sample is watched once

    @property
    def label(self) -> str:
        return self.segment.label

    @property
    def actor(self) -> str:
        return self.sample.group or self.sample.id

    @cached_property
    def frames(self) -> range:
        """Those of the sample from the first sight of the actor to the last."""
        if self.sample.id not in self.watched:
            self.watched[self.sample.id] = sightings(self.sample.streams)
        start, end, _ = self.segment
        shown = [t for t, s in enumerate(self.watched[self.sample.id][start:end], start) if s]
        return range(shown[0], shown[-1] + 1)[:LONGEST] if shown else range(0)

    @property
    def seen(self) -> list[Sighting | None]:
        frames = self.frames
        return self.watched[self.sample.id][frames.start : frames.stop]

    def joints(self, frames: range) -> dict[str, Array]:
        """A table may end before its clip does."""
        known = {name: np.full((len(frames), 2), np.nan) for name in (*LIMB_JOINTS, "nose")}
        for name, points in (self.sample.truth.joints or {}).items():
            if name in known:
                part = points[frames.start : frames.stop]
                known[name][: len(part)] = part
        return known

    @cached_property
    def coverage(self) -> float:
        """The share of the limb joints that is known."""
        joints = self.joints(range(*self.segment[:2]))
        return float(np.isfinite([joints[name] for name in LIMB_JOINTS]).mean())

    def learn(self, tilt: float, key_frames: Mapping[str, Sequence[int]]) -> Action:
        keys = None
        if self.sample.id in key_frames:
            keys = [
                t - self.frames.start
                for t in sorted({*key_frames[self.sample.id]})
                if t in self.frames
            ]
            if len(keys) < 2 or max(key_frames[self.sample.id]) >= self.sample.n_frames:
                raise ConfigError(
                    f"model.key_frames must name two or more frames of '{self.sample.id}' from "
                    f"{self.frames[0]} to {self.frames[-1]}, where '{self.label}' is seen."
                )
        seen: list[Sighting] = []
        for sighting in self.seen:
            seen.append(sighting or seen[-1])
        try:
            return learn_action(self.label, self.joints(self.frames), seen, tilt, keys)
        except DataError as error:
            raise DataError(f"{self.sample.id}: {error}") from error


def gather(
    train: Sequence[Sample], key_frames: Mapping[str, Sequence[int]]
) -> dict[str, list[Example]]:
    """Each label's examples: first those with named key frames, then by their known joints."""
    found: dict[str, list[Example]] = {}
    watched: dict[str, list[Sighting | None]] = {}
    ids = [sample.id for sample in train]
    for name in key_frames:
        if name not in ids:
            log.warning(
                f"model.key_frames names '{name}', which is not in training. {suggest(name, ids)}"
            )
    for sample in train:
        for segment in _segments(sample):
            found.setdefault(segment.label, []).append(Example(sample, segment, watched))
    for label, examples in found.items():
        examples.sort(key=lambda e: (e.sample.id not in key_frames, -e.coverage))
        usable = (example for example in examples if len(example.frames) >= SHORTEST)
        found[label] = list(islice(usable, MAX_PER_LABEL))
    return dict(sorted(found.items()))


def _segments(sample: Sample) -> Iterator[Segment]:
    """The labelled segments, and the gaps between them as background."""
    if (segments := sample.segments()) is None:
        raise DataError(
            f"'{sample.id}' has no label and no segments. Pose models learn from clips that show "
            "one action, or from a table of segments."
        )
    yield from (segment for segment in segments if segment.label != BACKGROUND)
    if sample.truth.segments is not None or sample.truth.label == BACKGROUND:
        every = segments_of(labels_of(segments, sample.n_frames))
        yield from (segment for segment in every if segment.label == BACKGROUND)
