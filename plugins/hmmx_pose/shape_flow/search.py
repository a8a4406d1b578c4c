"""The CRF as a search over event, pose, pan and window.

A frame that fits a template perfectly scores about 1 for shape and 1 for flow.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hmmx import Streams
from hmmx.arrays import Array, best_of_each
from hmmx.inference.problems import Hypotheses, Pruning, Search
from hmmx.io.video import DEFAULT_FPS
from hmmx_pose.shape_flow import seeds
from hmmx_pose.shape_flow.events import Events
from hmmx_pose.shape_flow.matching import Evidence
from hmmx_pose.shape_flow.motions import RATE
from hmmx_pose.shape_flow.templates import PANS, Templates, seen_from

STATE = np.dtype(
    [
        ("frame", int),
        ("pose", int),
        ("pan", int),
        ("window", float, 3),
        ("advanced", float),  # i and d of eq. 5.4, both in poses
        ("elapsed", float),
        ("age", float),  # of the track, in poses
        ("credit", float),  # lent so that a late track outlives pruning; no final score holds it
    ]
)
UNSEEN = -1  # the pose of an actor who has not been found, or has been lost

_SHAPE, _SHAPE_CHANCE = 1.3, 0.2  # the shape potential's weight, and its value on clutter
_PHASES = 5  # poses of a motion that go on at one place, lest near copies fill the beam
_IDLE = 0.25  # what an action must score on each frame to be reported in a stream
_SPEEDS = np.array([0, 0.5, 1, 1.5, 2])  # relative to the motion's own
_DURATION, _MEMORY = 0.25, 0.97  # eq. 5.4's weight on the squared log speed, and its fading
_STIFFNESS, _YOUTH = 160.0, 20  # eq. 5.5's 1 / 2σ² in heights, and the age that it grows until
_LOSS, _SWITCH, _SKIPPED, _UNFINISHED = 3.0, 1.0, 6.0, 9.0  # the last two for a whole action
_REPAYMENT = 0.25  # of credit, for each pose
_PERIOD = 5  # poses between looks for new tracks
_TRACKING = np.array([[0.02, 0.02, 0.03]])
_SETTLING = np.array([[0.07, 0.07, 0.08], *[[0.04, 0.04, 0.05]] * 2, *_TRACKING])


@dataclass
class ShapeFlowSearch(Search):
    """The labels are the actions. Where paths may switch, a last label stands for no action."""

    events: Events
    templates: list[Templates]
    potentials: Sequence[str]
    switches: bool
    frames: Sequence[Streams] = ()

    pruning = Pruning(width=140, margin=7.0, per_label=True)

    def __post_init__(self) -> None:
        self.n_labels = len(self.events.labels) + self.switches

    def start(self, frame: Streams) -> Hypotheses:
        labels = np.arange(self.n_labels)[-1 if self.switches else 0 :]
        states = np.zeros(len(labels), STATE)
        states["pose"], states["frame"] = UNSEEN, -1
        return self.extend(Hypotheses(states, np.zeros(len(labels)), labels, labels), frame)

    def extend(self, hypotheses: Hypotheses, frame: Streams) -> Hypotheses:
        fps, now = frame.get("fps", DEFAULT_FPS), hypotheses.states["frame"][0] + 1
        evidence, templates = Evidence.of(frame, fps), seen_from(self.templates, frame)
        pace, tracked = RATE / fps, np.flatnonzero(hypotheses.states["pose"] != UNSEEN)
        alive = replace(hypotheses, parents=np.arange(len(hypotheses))).take(tracked)
        moved = _joined(self._advanced(alive, templates, pace), self._switched(alive))
        alike = _place(moved.states) * len(self.events.motion) + moved.states["pose"]
        moved = moved.take(best_of_each(alike, moved.scores))
        stiffness = _STIFFNESS * np.minimum((moved.states["age"] + 2.5) / _YOUTH, 1)
        parts = [self._observed(moved, evidence, templates, pace, _TRACKING, stiffness)]
        leads = np.full(self.n_labels, -np.inf)
        np.maximum.at(leads, alive.labels, alive.scores)
        unseen = self._unseen(hypotheses, pace)
        due = (now - 1) % max(1, round(_PERIOD / pace)) == 0
        if due or ("boxes" in frame and not len(alive)):
            begun = self._begun(unseen, *seeds.find(frame, evidence, self.events, templates))
            begun, free = _lifted(begun, leads - 1), np.zeros(len(begun))
            parts.append(self._observed(begun, evidence, templates, pace, _SETTLING, free))
        # In a stream, the leading path decides what is committed, so it must have earned its lead.
        new = _joined(*parts, unseen if self.switches else _lifted(unseen, leads + 1))
        new.states["frame"] = now
        return replace(new, keys=self._keys(new))

    def final(self, hypotheses: Hypotheses) -> Array:
        """A clip holds a whole action, whereas a stream may break off."""
        states = hypotheses.states
        cut = (states["pose"] != UNSEEN) & (not self.switches)
        return -_UNFINISHED * self.events.due[states["pose"]] * cut - states["credit"]

    def _unseen(self, old: Hypotheses, pace: float) -> Hypotheses:
        """The best way to be without an actor: for each label, or for a whole stream."""
        scores = old.scores + self.final(old) - _LOSS * (old.states["pose"] != UNSEEN)
        labels = np.full(len(old), self.n_labels - 1) if self.switches else old.labels
        rows = best_of_each(labels, scores)
        states = np.zeros(len(rows), STATE)
        states["pose"] = UNSEEN
        return Hypotheses(states, scores[rows] + _IDLE * pace * self.switches, labels[rows], rows)

    def _begun(self, unseen: Hypotheses, poses: Array, pans: Array, windows: Array) -> Hypotheses:
        states = np.zeros(len(poses), STATE)
        states["pose"], states["pan"], states["window"] = poses, pans, windows
        new, old = np.nonzero((self.events.action[poses, None] == unseen.labels) | self.switches)
        scores = unseen.scores[old] - _SKIPPED * self.events.done[poses[new]]
        return Hypotheses(states[new], scores, self._labels(poses[new]), unseen.parents[old])

    def _advanced(self, alive: Hypotheses, templates: Templates, pace: float) -> Hypotheses:
        """The pose layer: each track at each speed, with its window carried along."""
        events, choices = self.events, np.union1d(np.rint(_SPEEDS * pace).astype(int), 1)
        new = alive.take(np.repeat(np.arange(len(alive)), len(choices)))
        states, steps = new.states, np.tile(choices, len(alive))
        poses, laps = events.advance(states["pose"], steps)
        first, places, pans = events.first[poses], templates.places, states["pan"]
        travel = places[poses, pans] - places[states["pose"], pans]
        travel += laps[:, None] * (places[first + events.length[poses], pans] - places[first, pans])
        states["window"][:, :2] += travel * states["window"][:, 2:]
        states["pose"] = poses
        for name, growth in (("advanced", steps), ("elapsed", pace)):
            states[name] = (_MEMORY**pace * states[name] + growth) * ~events.resting[poses]
        costs = np.minimum(states["credit"], _REPAYMENT * pace)
        states["credit"] -= costs
        states["age"] += pace
        if "duration" in self.potentials:
            speed = (states["advanced"] + 4) / (states["elapsed"] + 4)  # unsure in the first poses
            costs += _DURATION * pace * np.log(speed) ** 2
        return Hypotheses(states, new.scores - costs, self._labels(poses), new.parents)

    def _switched(self, alive: Hypotheses) -> Hypotheses:
        """The event layer: each track into each motion that may follow its pose."""
        successors = self.events.successors[alive.states["pose"]]
        rows, motions = np.nonzero((successors >= 0) & self.switches)
        new, poses = alive.take(rows), successors[rows, motions]
        new.states["pose"], new.states["advanced"], new.states["elapsed"] = poses, 0, 0
        return Hypotheses(new.states, new.scores - _SWITCH, self._labels(poses), new.parents)

    def _observed(
        self,
        new: Hypotheses,
        evidence: Evidence,
        templates: Templates,
        pace: float,
        steps: Array,
        stiffness: Array,
    ) -> Hypotheses:
        """The hypotheses with their windows fitted, and the frame's potentials added."""
        states, gains = new.states, np.zeros(len(new))
        which = states["pose"] * len(PANS) + states["pan"]
        windows, shape = evidence.fit(templates.outlines, which, states["window"], steps, stiffness)
        states["window"] = windows
        if "shape" in self.potentials:
            gains += _SHAPE * (shape - _SHAPE_CHANCE)
        if "flow" in self.potentials:
            gains += evidence.compare(templates.flows, templates.focus, which, windows)
        return replace(new, scores=new.scores + pace * gains)

    def _labels(self, poses: Array) -> Array:
        idle = self.events.resting[poses] & self.switches
        return np.where(idle, self.n_labels - 1, self.events.action[poses])

    def _keys(self, new: Hypotheses) -> Array:
        poses, events = new.states["pose"], self.events
        phase = np.where(
            events.resting[poses], _PHASES + (events.index[poses] > 0), poses % _PHASES
        )
        keys = (_place(new.states) * len(events.motion) + events.first[poses]) * (
            _PHASES + 2
        ) + phase
        return np.where(poses == UNSEEN, -1 - new.labels, keys)


def _lifted(new: Hypotheses, levels: Array) -> Hypotheses:
    """The hypotheses with the credit that brings each up to its label's level."""
    new.states["credit"] = np.maximum(levels[new.labels] - new.scores, 0)
    return replace(new, scores=new.scores + new.states["credit"])


def _place(states: Array) -> Array:
    """A number for each pan and coarse window."""
    level = np.rint(np.log(np.maximum(states["window"][:, 2], 1)) / np.log(1.25))
    x, y = np.rint(states["window"][:, :2].T / (0.4 * 1.25**level)).astype(int) % 1024
    return ((level.astype(int) * 1024 + x) * 1024 + y) * len(PANS) + states["pan"]


def _joined(*parts: Hypotheses) -> Hypotheses:
    states, *others = zip(*((p.states, p.scores, p.labels, p.parents) for p in parts), strict=True)
    return Hypotheses(np.concatenate(states, dtype=STATE), *map(np.concatenate, others))
