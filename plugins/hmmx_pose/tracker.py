"""What HVT-HMM and DBAN share: actions from key poses, and a pose and a label for each frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import DataError, Decode, Decoding, Model, Prediction, Sample, Segment, Streams
from hmmx.arrays import Array
from hmmx.contracts import OpenStream
from hmmx.inference.beam import beam_search
from hmmx.inference.problems import Pruning
from hmmx.inference.stays import Stays
from hmmx.modeling.durations import Duration, GaussianDuration
from hmmx.progress import progress
from hmmx.samples import BACKGROUND, segments_of
from hmmx.streaming import Series, Stream, named
from hmmx_pose.actor import Sighting, Watcher, sightings
from hmmx_pose.clocks import Timing, build_clock
from hmmx_pose.definitions import read_actions
from hmmx_pose.examples import MAX_PER_LABEL, Example, gather
from hmmx_pose.potentials import POTENTIALS, TEMPLATE, Clock
from hmmx_pose.results import with_poses
from hmmx_pose.search import PoseSearch
from hmmx_pose.templates import Templates, draw_templates

_MARGIN = 25.0  # a label that falls this far behind is given up
_TRAINING = Pruning(100, _MARGIN)


@dataclass
class Tracker(Model):
    """Recognises actions by finding the sequence of poses that best explains the silhouettes."""

    definitions: Path | None = None  # actions in YAML; the others are learned from keypoints
    examples: Annotated[int, Interval(ge=1, le=MAX_PER_LABEL)] = 3  # per label that give key poses
    key_frames: dict[str, list[int]] = field(default_factory=dict)  # by clip; else by motion energy
    tilt: Annotated[float, Interval(ge=-60, le=60)] = 0.0  # degrees that the camera looks down
    max_turn: Annotated[float, Interval(ge=0, le=180)] = 45.0  # from the view of the example
    mirror: bool = True  # turn off where left and right make different actions
    duration: Duration = field(default_factory=GaussianDuration)
    switch_cost: Annotated[float, Ge(0)] = 15.0  # of a change of action, in task=recognize

    needs = ("mask|video",)
    gives = ("label", "segments")
    problem_type = PoseSearch

    weights: ClassVar[Mapping[str, float]]  # of the potentials, before any is learned
    width: ClassVar[int]  # of the beam, unless the decoder says otherwise
    view_step: ClassVar[float]  # degrees between views
    turns: ClassVar[bool]  # whether the view may change within an action

    def timing(self) -> Timing:
        return "variable"

    def weigh(self, examples: Sequence[Example], actors: Sequence[str | None]) -> None:
        """Improve on `weights_`, if the model can. `actors` says who taught each action."""

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        by_label = gather(train, self.key_frames)
        self.actions_ = read_actions(self.definitions) if self.definitions else []
        teachers = self._teachers(by_label)
        actors = [None] * len(self.actions_) + [example.actor for example in teachers]
        self.actions_ += [
            e.learn(self.tilt, self.key_frames) for e in progress(teachers, "Key poses")
        ]
        named = {action.label for action in self.actions_}
        self.labels_ = [*sorted(named - {BACKGROUND}), BACKGROUND]
        self.weights_: Array = np.array([self.weights.get(name, 0.0) for name in POTENTIALS])
        self._retime([[[round(f)] for f in action.frames] for action in self.actions_])
        examples = [example for label in sorted(named) for example in by_label.get(label, ())]
        if others := [example for example in examples if example not in teachers]:
            self._learn_pace(others)
        self.weigh(examples, actors)

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        seen = sightings(streams)
        (found,) = decode([self.search(seen, switches=self.goal_ == "segments")])
        names = np.array(self.labels_)[np.asarray(found.labels)]
        # The foreground needs a picture of the empty scene, which comes from the whole clip.
        decided_at = found.decided_at if "mask" in streams else None
        if self.goal_ == "segments":
            prediction = Prediction(segments=segments_of(names), score=found.score)
        elif any(seen):
            scores = zip(self.labels_, np.asarray(found.label_scores).tolist(), strict=True)
            known = {action.label for action in self.actions_}
            by_label = {label: score for label, score in scores if label in known}
            prediction = Prediction(str(names[-1]), found.score, by_label)
        else:
            prediction, names = Prediction(BACKGROUND), np.full(len(seen), BACKGROUND)
        prediction = replace(prediction, decided_at=decided_at)
        return with_poses(prediction, names, _path(found), seen, self.templates)

    def stream(self, open_stream: OpenStream) -> Stream[Streams, Segment]:
        search = self.search([], switches=self.goal_ == "segments")
        return Series(Watcher(), open_stream(search), named(self.labels_))

    def search(
        self, seen: Sequence[Sighting | None], switches: bool = False, among: Array | None = None
    ) -> PoseSearch:
        """The problem for these frames. `among` marks the actions that may explain them."""
        action = self.templates.action
        labels = np.array([self.labels_.index(a.label) for a in self.actions_])[action]
        # Every other pose is start enough, since the next frame's pace makes up the difference.
        allowed = True if among is None else among[action]
        starts = np.flatnonzero(allowed & (self.templates.age % 2 == 0))
        problem = PoseSearch(
            seen,
            self.templates,
            self._clock,
            labels,
            len(self.labels_),
            self.weights_,
            self.turns,
            starts,
            Pruning(self.width, _MARGIN),
        )
        if switches:  # an action that is just beginning must not be crowded out
            pruning = Pruning(40, _MARGIN, per_label=True)
            return replace(problem, switches=True, switch_cost=self.switch_cost, pruning=pruning)
        return problem

    def align(self, seen: Sequence[Sighting | None], among: Array) -> Decoding:
        """The best path through some of the actions, for training."""
        return beam_search(self.search(seen, among=among), _TRAINING)

    @cached_property
    def templates(self) -> Templates:
        return draw_templates(self.actions_, self.tilt, self.view_step, self.max_turn, self.mirror)

    @cached_property
    def _clock(self) -> Clock:
        return build_clock(self.timing(), self.stays_, self.templates)

    def _teachers(self, by_label: Mapping[str, Sequence[Example]]) -> list[Example]:
        """The examples that give key poses to the labels that have no definition."""
        teachers = []
        for label in sorted(set(by_label) - {action.label for action in self.actions_}):
            chosen = [example for example in by_label[label] if example.coverage][: self.examples]
            if not chosen and label != BACKGROUND:
                cause = "has keypoints" if by_label[label] else "shows an actor for long enough"
                raise DataError(
                    f"No training clip of '{label}' {cause}. Give one its joints "
                    "(data.keypoints=) and keep it under train/ so that it is never tested, or "
                    "define the action in YAML (model.definitions=)."
                )
            teachers += chosen
        return teachers

    def _retime(self, lengths: Sequence[Sequence[Sequence[int]]]) -> None:
        """Fit the durations, from the lengths of each action's primitives."""
        rows: list[Sequence[int]] = []
        for action, own in zip(self.actions_, lengths, strict=True):
            rows += [*own, *[[1]] * (not action.cyclic)]
        self.stays_: Stays = self.duration.fit_lengths(rows)
        vars(self).pop("templates", None)
        vars(self).pop("_clock", None)

    def _learn_pace(self, examples: Sequence[Example]) -> None:
        """Durations and speeds, from each example's best path through its own action."""
        templates = self.templates
        lengths = [[[round(f)] for f in action.frames] for action in self.actions_]
        speeds = [[1.0] for _ in self.actions_]
        for example in progress(examples, "Durations"):
            among = np.array([action.label == example.label for action in self.actions_])
            path = _path(self.align(example.seen, among))
            index = templates.action[path[-1]]
            primitives = (
                templates.primitive[path] - templates.primitive[templates.action == index][0]
            )
            for start, end, primitive in segments_of(primitives)[1:-1]:  # the others are cut short
                if int(primitive) < len(lengths[index]):
                    lengths[index][int(primitive)].append(end - start)
            moved = np.nanmean([s.velocity[0] if s else np.nan for s in example.seen] + [0])
            if abs(expected := templates.velocity[path, 0].mean()) > 0.03:
                speeds[index].append(float(np.clip(moved / expected, 0.5, 2)))
        for action, own, speed in zip(self.actions_, lengths, speeds, strict=True):
            frames = np.array([np.mean(each) for each in own])
            action.moves[:, ::2] *= (np.mean(speed) * frames / action.frames)[:, None]
            action.frames = frames
        self._retime(lengths)


def _path(found: Decoding) -> Array:
    return found.states[:, TEMPLATE].astype(int)
