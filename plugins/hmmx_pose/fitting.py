"""Poses for the frames of a training clip whose joints are unknown, from their silhouettes."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from hmmx.arrays import Array
from hmmx_pose import body, window
from hmmx_pose.actor import Sighting

# The parts that turn together in a trial move: by one angle, and by a second.
_GROUPS = (
    ((0,), (0, 2, 3, 4, 5)),
    ((2, 4), (3, 5)),
    ((6, 8), (7, 9)),
    *(((upper,), (upper + 1,)) for upper in (2, 4, 6, 8)),
)
_STEPS = (0.3, 0.15, 0.15)  # radians, one per round of trials
_STIFFNESS = 0.03  # the overlap that a part must gain to stray a radian from its guess


def fill_gaps(directions: Array, seen: Sequence[Sighting], view: Array) -> Array:
    """Replace the NaN in [T, 10, 3] directions, working inwards from both ends of each gap."""
    unknown = np.isnan(directions[..., 0])
    guide = _interpolate(directions, unknown)
    filled, done = guide.copy(), unknown.sum(axis=1) == unknown.sum(axis=1).min()
    shapes = np.array([sighting.shape for sighting in seen])
    while not done.all():
        after, before = np.r_[False, done[:-1]], np.r_[done[1:], False]
        frames = np.flatnonzero(~done & (after | before))
        source = np.where(after[frames], frames - 1, frames + 1)
        guess = body.unit(guide[frames] + unknown[frames, :, None] * (filled - guide)[source])
        filled[frames] = _fit(guess, unknown[frames], shapes[frames], view)
        done[frames] = True
    return filled


def outline(directions: Array, view: Array) -> tuple[Array, Array, Array]:
    """The windows on to these poses, with each one's centroid and spread in body heights."""
    ends = body.cylinders(body.assemble(directions)) @ view[:2].T
    centre, spread = window.locate(ends)
    return window.draw(ends, centre, spread), centre, spread


def _interpolate(directions: Array, unknown: Array) -> Array:
    guide = np.tile(body.STANDING, (len(directions), 1, 1))
    for part, axis in product(np.flatnonzero(~unknown.all(axis=0)), range(3)):
        known = np.flatnonzero(~unknown[:, part])
        guide[:, part, axis] = np.interp(range(len(guide)), known, directions[known, part, axis])
    return body.unit(guide + 1e-6 * body.Z)


def _trials() -> Array:
    """[groups, 9, 10]: each trial's turn of each part, in steps. The first turns nothing."""
    trials = np.zeros((len(_GROUPS), 9, len(body.PARTS)))
    for group, parts in enumerate(_GROUPS):
        for trial, steps in enumerate(product((0, -1, 1), repeat=2)):
            for moved, step in zip(parts, steps, strict=True):
                trials[group, trial, list(moved)] += step * (0.4 if group == 0 else 1)
    return trials


def _fit(guess: Array, free: Array, shapes: Array, view: Array) -> Array:
    """Turn the free parts in the picture's plane, to where they cover the silhouettes best."""

    def turned(angles: Array) -> Array:
        poses, angles = guess[:, None], angles[..., None]
        along = (poses @ view[2])[..., None] * view[2]
        return np.asarray(
            along + (poses - along) * np.cos(angles) + np.cross(view[2], poses) * np.sin(angles)
        )

    def merit(angles: Array) -> Array:
        drawn = outline(turned(angles).reshape(-1, *guess.shape[1:]), view)[0]
        drawn = drawn.reshape(*angles.shape[:2], -1)
        both, either = (
            np.bitwise_count(bits).sum(axis=2)
            for bits in (drawn & shapes[:, None], drawn | shapes[:, None])
        )
        return np.asarray(both / either - _STIFFNESS * (angles**2).sum(axis=2))

    trials, angles = _trials(), np.zeros((len(guess), 1, len(body.PARTS)))
    for step in _STEPS:
        gains = merit(angles + step * trials.reshape(1, -1, len(body.PARTS)) * free[:, None])
        gains = gains.reshape(len(guess), len(trials), -1)
        # Each group's best move is added in turn, the most gainful first, as far as that helps.
        order = np.argsort(-gains.max(axis=2), axis=1)
        moves = trials[order, np.take_along_axis(gains.argmax(axis=2), order, axis=1)]
        options = angles + step * np.cumsum(moves, axis=1) * free[:, None]
        angles = options[np.arange(len(guess)), merit(options).argmax(axis=1), None]
    return turned(angles)[:, 0]
