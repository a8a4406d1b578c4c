"""The search over actions, primitives, durations and poses that both models pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmmx.arrays import Array, floats
from hmmx.inference.problems import Hypotheses, Pruning, Search
from hmmx_pose import window
from hmmx_pose.actor import Sighting
from hmmx_pose.potentials import ACTION, COUNTER, SUMS, TEMPLATE, WIDTH, Clock, observe, predict
from hmmx_pose.templates import Templates

ABSENT = -1  # the template of a hypothesis while there is no actor


@dataclass(eq=False)
class PoseSearch(Search):
    """Frames are sightings, or None where no actor is seen."""

    frames: Sequence[Sighting | None]
    templates: Templates
    clock: Clock
    labels: Array  # of each template
    n_labels: int  # where actions switch, the last one is for frames with no actor
    weights: Array  # of the potentials
    turns: bool  # the body may turn by one view a frame
    starts: Array  # the templates that a path may begin with
    pruning: Pruning = Search.pruning
    switches: bool = False
    switch_cost: float = 0.0

    def start(self, frame: Sighting | None) -> Hypotheses:
        if frame is None:
            # A clip's label stays open until the actor appears.
            labels = np.unique(self.labels[self.starts])
            labels = np.array([self.n_labels - 1]) if self.switches else labels
            states = np.zeros((len(labels), WIDTH))
            states[:, TEMPLATE] = ABSENT
            return Hypotheses(states, np.zeros(len(labels)), labels, np.arange(len(labels)))
        states = np.zeros((len(self.starts), WIDTH))
        states[:, TEMPLATE], states[:, COUNTER] = self.starts, self.clock.midway[self.starts]
        states[:, SUMS:] = self._observe(self.starts, frame)
        labels = self.labels[self.starts]
        return Hypotheses(states, states[:, SUMS:] @ self.weights, labels, 0 * labels)

    def extend(self, hypotheses: Hypotheses, frame: Sighting | None) -> Hypotheses:
        if hypotheses.states[0, TEMPLATE] == ABSENT or (frame is None and self.switches):
            return self._restart(hypotheses, frame)
        before = floats(hypotheses.states), floats(hypotheses.scores)
        states, scores, parents, distinct, places = predict(
            *before, self.templates, self.clock, 2 * self.turns, self.weights
        )
        if self.switches and (entering := self._switch(hypotheses)):
            places = np.r_[places, len(distinct) + np.arange(len(entering))]
            distinct = np.r_[distinct, entering.states[:, TEMPLATE].astype(int)]
            states, scores = np.r_[states, entering.states], np.r_[scores, entering.scores]
            parents = np.r_[parents, entering.parents]
        if frame is not None:
            seen = self._observe(distinct, frame)
            states[:, SUMS:] += seen[places]
            scores += (seen @ self.weights)[places]
        return Hypotheses(states, scores, self.labels[distinct][places], parents)

    def _observe(self, rows: Array, frame: Sighting) -> Array:
        cells = window.centroids(frame.shape[None])[0]
        return observe(self.templates, rows, frame, cells, self.weights)

    def _restart(self, old: Hypotheses, frame: Sighting | None) -> Hypotheses:
        """The actor comes or goes, so no pose carries over."""
        new = self.start(frame)
        rows = np.full(self.n_labels, old.scores.argmax() if self.switches else -1)
        if not self.switches:
            rows[old.labels] = np.arange(len(old))
            new = new.take(np.flatnonzero(rows[new.labels] >= 0))
        parents = rows[new.labels]
        new.states[:, SUMS:] += old.states[parents, SUMS:]
        return Hypotheses(new.states, new.scores + old.scores[parents], new.labels, parents)

    @cached_property
    def _entries(self) -> tuple[Array, Array, Array]:
        """The key poses at which an action may be taken up, with counters and their weights."""
        keys = self.starts[self.templates.entry[self.starts]]
        weights = self.clock.entry[self.templates.primitive[keys]]
        rows, counters = np.nonzero(np.isfinite(weights))
        return keys[rows], counters, weights[rows, counters]

    def _switch(self, old: Hypotheses) -> Hypotheses | None:
        """Any action may follow the end of a primitive, so only the best such end matters."""
        pose, counter = old.states[:, :SUMS].T.astype(int)
        leave = self.clock.leave[self.templates.primitive[pose], counter]
        ends = np.flatnonzero(
            (self.templates.age[self.templates.following[pose]] == 0) & (leave > -np.inf)
        )
        if not len(ends):
            return None
        best = ends[(old.scores[ends] + self.weights[ACTION] * leave[ends]).argmax()]
        keys, counters, entry = self._entries
        states = np.tile(old.states[best], (len(keys), 1))
        states[:, TEMPLATE], states[:, COUNTER] = keys, counters
        states[:, SUMS + ACTION] += leave[best] + entry
        scores = old.scores[best] + self.weights[ACTION] * (leave[best] + entry) - self.switch_cost
        return Hypotheses(states, scores, self.labels[keys], np.full(len(keys), best))
