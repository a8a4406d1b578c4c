"""The dynamic Bayesian action network of the thesis's chapter 7."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Interval

from hmmx.arrays import Array
from hmmx.inference.threads import parallel_map
from hmmx.progress import progress
from hmmx_pose.examples import Example
from hmmx_pose.potentials import POTENTIALS, SUMS
from hmmx_pose.tracker import Tracker

_MARGIN = 2.0  # per frame; a narrower win counts as an error
_STEP = 1.5  # the L1 length of an update, in each potential's usual lead
_LEAST = 0.25  # no potential is given up, nor turned into a reward for a bad match
_LEAST_LEAD = 0.02  # added to the usual leads, since a potential may never differ
_UNTAUGHT = np.array([1.0, 1, 1, 15, 15, 5, 1])  # where there is no rival action to learn from
_FRAMES, _CLIPS = 40, 4  # of each example, and of each label, that the perceptron reads


@dataclass
class Dban(Tracker):
    """Tracks a body that may turn, by several potentials whose weights a perceptron learns.

    Each frame predicts the action and primitive first, and then the pose and the view.
    """

    passes: Annotated[int, Interval(ge=0, le=100)] = 3  # of the perceptron; 0 keeps equal weights

    weights: ClassVar[Mapping[str, float]] = dict.fromkeys(POTENTIALS, 1.0)
    width = 500
    view_step = 10.0
    turns = True

    def weigh(self, examples: Sequence[Example], actors: Sequence[str | None]) -> None:
        """Algorithm 3, the voted perceptron with latent poses. The vote is the mean."""
        labels = np.array([action.label for action in self.actions_])
        if not self.passes:
            return
        if len(set(labels)) < 2 or not examples:
            self.weights_ = _UNTAUGHT.copy()
            return
        lessons = [
            (example, labels == label, _strangers(labels, np.array(actors) != example.actor))
            for label in sorted(set(labels))
            for example in [e for e in examples if e.label == label][:_CLIPS]
        ]
        votes = []
        for _ in progress(range(self.passes), "Weights"):
            leads = np.array(parallel_map(lambda lesson: self._lead(*lesson), lessons))
            # The potentials differ a hundredfold in scale, and one step size must suit them all.
            usual = np.sqrt((leads**2).mean(axis=0)) + _LEAST_LEAD
            errors = leads[leads @ self.weights_ < _MARGIN].sum(axis=0) / usual
            if length := np.abs(errors).sum():
                self.weights_ = np.maximum(self.weights_ + _STEP * errors / length / usual, _LEAST)
            votes.append(self.weights_)
        self.weights_ = np.mean(votes, axis=0)

    def _lead(self, example: Example, right: Array, allowed: Array) -> Array:
        """The potentials of the true action's best path less those of its best rival's, a frame."""
        seen = example.seen[:_FRAMES]
        true, rival = (self.align(seen, allowed & among) for among in (right, ~right))
        return np.asarray(true.states[-1, SUMS:] - rival.states[-1, SUMS:]) / len(seen)


def _strangers(labels: Array, by_others: Array) -> Array:
    """The actions that others taught, as at test time; all of a label's if there are none."""
    return np.asarray(by_others | ~np.isin(labels, labels[by_others]))
