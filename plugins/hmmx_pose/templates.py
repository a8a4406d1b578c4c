"""Every pose that the actions pass through, a frame apart, drawn from every view."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from hmmx import ConfigError
from hmmx.arrays import Array, integers, ranges
from hmmx_pose import body, window
from hmmx_pose.actions import Action

MAX_TEMPLATES = 200_000  # of 1.9 kB each
_WALLS = (0.2, 0.4)  # body heights up to which the legs may be hidden
_WALL_STEP = 45  # degrees between the views of such poses


class Templates(NamedTuple):
    """Parallel arrays. The poses of one action in one view follow one another."""

    action: Array  # its index in the list
    primitive: Array  # counted through all actions; one that is not cyclic ends in a further one
    age: Array  # frames since the primitive began, at the mean pace
    entry: Array  # another action may lead here: any key pose of a cycle, else the first
    following: Array  # the next template, or this one where the action ends
    turned: Array  # [N, 2] the same pose in the neighbouring views, or this template
    pan: Array  # degrees
    prior: Array  # the log weight, per frame, of a view that is askew or partly hidden
    shape: Array  # [N, 64] the silhouette in the window
    near: Array  # [N, 64] the same, with its slack
    change: Array  # [N, 64] the difference image
    cells: Array  # [N, 64, 2] the grid of centroids
    velocity: Array  # [N, 2] of the centroid, in spreads a frame
    joints: Array  # [N, 12, 2] from the centroid, in spreads


def draw_templates(
    actions: Sequence[Action], tilt: float, step: float, reach: float, mirror: bool
) -> Templates:
    """Views lie `step` degrees apart, up to `reach` to either side of an action's own."""
    settings = [list(_settings(action, step, reach)) for action in actions]
    count = (1 + mirror) * sum(
        action.frames.sum() * len(offsets)
        for action, own in zip(actions, settings, strict=True)
        for offsets, _ in own
    )
    if count > MAX_TEMPLATES:
        raise ConfigError(
            f"The actions have {count:,.0f} poses over all views; the limit is {MAX_TEMPLATES:,}. "
            "Lower model.examples or model.max_turn, or give each definition its pan."
        )
    blocks: list[Templates] = []
    first = first_primitive = 0
    for index, action in enumerate(actions):
        versions = (action, action.mirrored())[: 1 + mirror]
        for version, (offsets, wall) in product(versions, settings[index]):
            block = _draw(version, offsets, wall, tilt)
            blocks.append(
                block._replace(
                    action=block.action + index,
                    primitive=block.primitive + first_primitive,
                    following=block.following + first,
                    turned=block.turned + first,
                )
            )
            first += len(block.action)
        first_primitive += len(action.frames) + (not action.cyclic)
    return Templates(*map(np.concatenate, zip(*blocks, strict=True)))


def _settings(action: Action, step: float, reach: float) -> Iterator[tuple[Array, float]]:
    """Views, as degrees from the action's own, and the height of a wall before the actor."""
    reach = 180 if action.pan is None else reach
    yield _offsets(reach, step), 0.0
    lowest = body.clearance(action.key_poses()).min()
    yield from ((_offsets(reach, _WALL_STEP), wall) for wall in _WALLS if wall < lowest + 0.1)


def _offsets(reach: float, step: float) -> Array:
    count = np.ceil(reach / step)
    return np.arange(-count, count + (count * step < 180)) * step


def _draw(action: Action, offsets: Array, wall: float, tilt: float) -> Templates:
    steps = np.maximum(np.rint(action.frames), 1).astype(int)
    primitive, age = ranges(steps)
    times = (np.cumsum(action.frames) - action.frames)[primitive]
    times = times + (action.frames / steps)[primitive] * age
    if not action.cyclic:
        primitive, age = np.r_[primitive, len(steps)], np.r_[age, 0]
        times = np.r_[times, action.frames.sum()]
    n, pans = len(times), (action.pan or 0) + offsets
    joints = body.joints_of(action.poses(np.r_[times[0] - np.arange(window.LAG, 0, -1), times]))
    views = body.camera(pans, tilt)[:, :2].swapaxes(1, 2)
    ends = (body.cylinders(joints).reshape(-1, 3) @ views).reshape(len(pans), len(joints), -1, 2, 2)
    tops = (joints[:, body.PELVIS] * (1, 0, 1) + wall * body.Y) @ views
    walls = tops[..., 1].ravel() if wall else np.full(tops.size // 2, np.inf)
    centres, spreads = window.locate(ends.reshape(-1, *ends.shape[2:]), walls)

    def earlier(values: Array, frames: int) -> Array:
        by_view = values.reshape(len(pans), len(joints), -1)
        return by_view[:, window.LAG - frames :][:, :n].reshape(len(pans) * n, -1)

    centre, spread = earlier(centres, 0), earlier(spreads, 0)
    frame = centre, spread[:, 0], earlier(walls, 0)[:, 0]
    shape, before = (
        window.draw(earlier(ends, lag).reshape(-1, *ends.shape[2:]), *frame)
        for lag in (0, window.LAG)
    )
    points = earlier(joints[:, : body.PELVIS].reshape(-1, 3) @ views, 0).reshape(len(centre), -1, 2)
    index = np.arange(len(centre)).reshape(len(pans), n)
    all_round = len(offsets) > 1 and offsets[0] != -offsets[-1]
    neighbours = np.pad(index, ((1, 1), (0, 0)), "wrap" if all_round else "edge")
    return Templates(
        action=np.zeros(index.size, np.int64),
        primitive=integers(np.tile(primitive, len(pans))),
        age=integers(np.tile(age, len(pans))),
        entry=np.tile((age == 0) & (action.cyclic | (primitive == 0)), len(pans)),
        following=np.c_[index[:, 1:], index[:, 0 if action.cyclic else -1]].ravel(),
        turned=np.c_[neighbours[:-2].ravel(), neighbours[2:].ravel()],
        pan=np.repeat((pans + 180.0) % 360 - 180, n),
        prior=np.repeat(-((offsets / 45) ** 2) * (action.pan is not None) - (wall > 0), n),
        shape=shape,
        near=window.grow(shape, window.SLACK),
        change=window.difference(shape, before),
        cells=window.centroids(shape),
        velocity=(centre - earlier(centres, 1)) / spread,
        joints=((points - centre[:, None]) / spread[:, None]).astype(np.float32),
    )
