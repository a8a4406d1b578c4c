"""The weights that turn a frame's codewords into the score of each phase of each action."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array

_WINDOW = 12  # frames averaged into one example
_PHASE = 2.0  # what the right phase is worth, where the right action is worth 1
_GAIN = 6.0  # log odds per frame between an action that is plainly there and one that is not


class Stretch(NamedTuple):
    """The frames that one training segment spends in one phase."""

    frames: Array  # [T, D]
    action: int
    phase: int


def log_odds(stretches: Sequence[Stretch], n_actions: int, n_phases: int) -> tuple[Array, Array]:
    """Eq. 6.12: how much likelier each word is in a state than in the other actions.

    Returns weights [D, states] and offsets [states], as `discriminative` does.
    """
    counts = np.zeros((n_actions, n_phases, stretches[0].frames.shape[1]))
    for frames, action, phase in stretches:
        counts[action, phase] += frames.sum(axis=0)
    others = counts.sum(axis=(0, 1)) - counts.sum(axis=1, keepdims=True)
    inside, outside = (np.maximum(each, 1) for each in (counts, others))  # unseen counts as once
    odds = (inside / inside.sum(2, keepdims=True)) / (outside / outside.sum(2, keepdims=True))
    return np.log(odds).reshape(n_actions * n_phases, -1).T, np.zeros(n_actions * n_phases)


def discriminative(
    stretches: Sequence[Stretch], n_actions: int, n_phases: int, shrinkage: float
) -> tuple[Array, Array]:
    """Ridge regression from short windows to their states, with the actions weighted equally.

    The phases of an action share part of their target, so they learn from each other's frames.
    """
    from sklearn.linear_model import Ridge

    windows = [
        (part.mean(axis=0, dtype=np.float32), action, action * n_phases + phase)
        for frames, action, phase in stretches
        for part in np.array_split(frames, max(1, round(len(frames) / _WINDOW)))
    ]
    x, actions, states = map(np.array, zip(*windows, strict=True))
    every = np.arange(n_actions * n_phases)
    targets = (actions[:, None] == every // n_phases) + _PHASE * (states[:, None] == every)
    targets *= _GAIN / (1 + _PHASE / n_phases)
    balance = 1 / np.bincount(actions)[actions]
    ridge = Ridge(shrinkage * (np.square(x).sum(axis=1).mean() or 1.0), solver="cholesky")
    ridge.fit(x, targets, sample_weight=balance / balance.mean())
    return ridge.coef_.reshape(len(every), -1).T, np.reshape(ridge.intercept_, -1)
