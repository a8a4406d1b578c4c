"""What a model hands to a decoder, and what comes back.

Scores are float64 logarithms with a real -inf, and need not be normalised.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hmmx.arrays import Array


@dataclass(frozen=True)
class Decoding:
    states: Array  # per frame (or node): a state index, or a row of `Hypotheses.states`
    score: float  # of the best path, or of all paths for posterior decoding
    labels: Array | None = None  # per frame, where states have labels
    label_scores: Array | None = None  # `score` among the paths that end in each label
    decided_at: Array | None = None  # per frame, when its label became final; None: at the end
    posteriors: Array | None = None  # [frames, states], from posterior decoding


class Commit(NamedTuple):
    """An online decoder's final word on one frame."""

    frame: int
    label: int
    state: Any


class Problem:
    """The root of the problem types."""


class Exact(Problem, ABC):
    """A problem that dynamic programming solves exactly. Both raise `NoPathError`."""

    @abstractmethod
    def viterbi(self) -> Decoding:
        """The best path. Ties go to the lowest index."""

    @abstractmethod
    def posterior(self) -> Decoding:
        """The likeliest state of each frame, and the total score."""


@dataclass(frozen=True)
class Hypotheses:
    """The candidates for one frame, as parallel arrays."""

    states: Array  # [N, ...] whatever the search needs to go on from here
    scores: Array  # [N] of the whole path so far
    labels: Array  # [N] integers below `Search.n_labels`
    parents: Array  # [N] rows of the hypotheses that were extended; unused on the first frame
    keys: Array | None = None  # [N] integers; of those with one key only the best goes on

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Array) -> Self:
        keys = None if self.keys is None else self.keys[rows]
        return type(self)(
            self.states[rows], self.scores[rows], self.labels[rows], self.parents[rows], keys
        )


class Pruning(NamedTuple):
    """Which hypotheses survive a frame."""

    width: int  # how many at most
    margin: float = np.inf  # how far below the best score (eq. 4.5 of the thesis)
    per_label: bool = False  # apply both within each label, so that no label dies out


class Search(Problem, ABC):
    """A problem whose states are too many to list: it grows the hypotheses that survive."""

    frames: Sequence[Any]  # the evidence of each frame; empty when frames are pushed
    n_labels: int
    pruning: Pruning = Pruning(100)  # suits its costs and scores; a decoder's settings come first
    switches: bool = True  # False if a path keeps one label, as when a clip is classified

    @abstractmethod
    def start(self, frame: Any) -> Hypotheses: ...

    @abstractmethod
    def extend(self, hypotheses: Hypotheses, frame: Any) -> Hypotheses: ...

    def final(self, hypotheses: Hypotheses) -> Array:
        """What each hypothesis gains or loses if the sequence ends with it."""
        return np.zeros(len(hypotheses))
