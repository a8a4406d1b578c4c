"""States declared as moves and holds, after section 3.5.3 of the thesis."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.modeling.emissions.base import Emission

_SHARPNESS = 4.0  # the log odds of a hold at rest


@dataclass
class MoveHold(Emission):
    """Another emission, and the speed of its columns, which tells moves from holds.

    The chance of a move is a sigmoid of the speed, which turns at the median speed in training.
    """

    inner: Emission
    pattern_ = ""  # M, H or a space for each state; empty if none is declared

    def __post_init__(self) -> None:
        self.context, self.joint = max(1, self.inner.context), self.inner.joint

    def rows(self, sequence: Array) -> Array:
        steps = np.diff(sequence, axis=0, prepend=np.nan)
        speed = np.sqrt(np.nansum(steps**2, axis=1))
        return np.c_[self.inner.rows(sequence), np.where(np.isnan(steps).all(1), np.nan, speed)]

    def survey(self, x: Array) -> None:
        self.inner.survey(x[:, :-1])
        moving = x[x[:, -1] > 0, -1]
        # Where most frames are quite still, the median is 0 and any motion is a move.
        slowest = moving.min() / 2 if len(moving) else 1.0
        self.threshold_ = float(max(np.median(np.nan_to_num(x[:, -1])), slowest))

    def init(self, x: Array, weights: Array, rng: Generator) -> None:
        self.inner.init(x[:, :-1], weights, rng)

    def update(self, x: Array, weights: Array) -> None:
        self.inner.update(x[:, :-1], weights)

    def log_prob(self, x: Array) -> Array:
        scores = self.inner.log_prob(x[:, :-1])
        if self.pattern_:
            signs = np.array([{"M": 1.0, "H": -1.0}.get(kind, 0.0) for kind in self.pattern_])
            odds = _SHARPNESS * np.nan_to_num(x[:, -1:] / self.threshold_ - 1).clip(max=1)
            scores += np.log(2) - np.logaddexp(0, -odds * signs)  # 0 for an undeclared state
        return scores
