"""The dynamic Bayesian action network of the thesis's chapter 7."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Interval

from hmmx.arrays import Array
from hmmx.progress import progress
from hmmx_pose.examples import Example
from hmmx_pose.potentials import POTENTIALS, SUMS
from hmmx_pose.tracker import Tracker

# Each potential over its usual gap between a right and a wrong pose, so that equal weights give
# them an equal say and one step size suits all.
_EQUAL = {
    "action": 1.0,
    "pose": 1.0,
    "view": 1.0,
    "overlap": 10.0,
    "centroids": 20.0,
    "difference": 4.0,
    "position": 1.0,
}
_MARGIN = 1.0  # per frame; a narrower win counts as an error
_STEP = 2.0  # the L1 length of an update, where the weights average one
_FRAMES, _CLIPS = 40, 4  # of each example, and of each label, that the perceptron reads


@dataclass
class Dban(Tracker):
    """Tracks a body that may turn, by several potentials whose weights a perceptron learns.

    Each frame predicts the action and primitive first, and then the pose and the view.
    """

    passes: Annotated[int, Interval(ge=0, le=100)] = 3  # of the perceptron; 0 keeps equal weights

    weights: ClassVar[Mapping[str, float]] = _EQUAL
    view_step = 10.0
    turns = True

    def weigh(self, examples: Sequence[Example], actors: Sequence[str | None]) -> None:
        """Algorithm 3, the voted perceptron with latent poses. The vote is the mean."""
        labels = np.array([action.label for action in self.actions_])
        if len(set(labels)) < 2:
            return
        lessons = [
            (example, labels == label, _strangers(labels, np.array(actors) != example.actor))
            for label in sorted(set(labels))
            for example in [e for e in examples if e.label == label][:_CLIPS]
        ]
        units, votes = self.weights_, []
        for _ in progress(range(self.passes), "Weights"):
            errors = units * sum((self._error(*lesson) for lesson in lessons), np.zeros(len(units)))
            weights = self.weights_ / units
            if length := np.abs(errors).sum():
                # No potential is turned into a reward for a bad match, and the sum stays, so
                # that the decoder's margin keeps its meaning.
                weights = np.maximum(weights + _STEP * errors / length, 0.05)
            self.weights_ = units * weights / weights.mean()
            votes.append(self.weights_)
        if votes:
            self.weights_ = np.mean(votes, axis=0)

    def _error(self, example: Example, right: Array, allowed: Array) -> Array:
        """The true action's potentials less those of its best rival, unless it clearly wins."""
        seen = example.seen[:_FRAMES]
        true, rival = (self.align(seen, allowed & among) for among in (right, ~right))
        if true.score - rival.score > _MARGIN * len(seen):
            return np.zeros(len(POTENTIALS))
        return np.asarray(true.states[-1, SUMS:] - rival.states[-1, SUMS:]) / len(seen)


def _strangers(labels: Array, by_others: Array) -> Array:
    """The actions that others taught, as at test time; all of a label's if there are none."""
    return np.asarray(by_others | ~np.isin(labels, labels[by_others]))
