"""An action is a first pose and a chain of primitives, each of which rotates some parts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hmmx.arrays import Array
from hmmx.component import Component
from hmmx_pose import body


@dataclass(eq=False)
class Action(Component):
    """One way to perform an action. Several may share a label."""

    label: str
    start: Array  # [10, 3] where the parts point at first
    rotations: Array  # [P, 10, 3] axis times angle of each part, on top of its carrier's rotation
    moves: Array  # [P, 3] travel in body heights; y is the rise off the floor
    frames: Array  # [P] mean durations
    cyclic: bool = False  # the first primitive follows the last
    pan: float | None = None  # the view that it is usually seen from; None: any

    def key_poses(self) -> Array:
        """[P + 1, 10, 3]: the directions before and after each primitive."""
        keys = [self.start]
        for rotations in self.rotations:
            keys.append(rotate(keys[-1], rotations))
        return np.array(keys)

    def at(self, primitive: Array, share: Array) -> tuple[Array, Array]:
        """The directions and the pelvis's position, this share of the way into primitives."""
        turned = share[:, None, None] * self.rotations[primitive]
        directions = rotate(self.key_poses()[primitive], turned)
        before = np.cumsum(self.moves, axis=0) - self.moves
        position = before[primitive] + share[:, None] * self.moves[primitive]
        return directions, position + body.clearance(directions)[:, None] * body.Y

    def poses(self, times: Array | None = None) -> Array:
        """[T, 23] poses at these times in frames; by default, each frame of one performance.

        Past its end a cyclic action goes round again, and another holds its last pose.
        """
        ends = np.cumsum([0, *self.frames])
        times = np.arange(round(ends[-1]) + (not self.cyclic)) if times is None else times
        laps, times = np.divmod(times, ends[-1]) if self.cyclic else (0 * times, times)
        progress = np.interp(times, ends, np.arange(len(ends)))
        primitive = np.minimum(progress.astype(int), len(self.frames) - 1)
        directions, position = self.at(primitive, progress - primitive)
        return body.pose_of(directions, position + laps[:, None] * self.moves.sum(axis=0))

    def mirrored(self) -> Self:
        """The action with left and right exchanged."""
        flip = np.array([-1, 1, 1])
        return replace(
            self,
            start=body.mirrored(self.start),
            rotations=self.rotations[:, body.OPPOSITE] * -flip,
            moves=self.moves * flip,
            pan=None if self.pan is None else -self.pan,
        )


def rotate(directions: Array, rotations: Array) -> Array:
    """Turn each part, and with it the parts that it carries."""
    matrices = body.rotation(rotations)
    for part, parent in enumerate(body.PARENTS):
        if parent >= 0:
            matrices[..., part, :, :] = matrices[..., parent, :, :] @ matrices[..., part, :, :]
    return np.asarray((matrices @ directions[..., None])[..., 0])


def rotations_between(start: Array, end: Array) -> Array:
    """Eq. 7.6: the [..., 10, 3] rotations that lead from one pose to another, torso first."""
    rotations = np.zeros_like(start)
    carried: dict[int, Array] = {-1: np.eye(3)}
    for part, parent in enumerate(body.PARENTS):
        a, b = start[..., part, :], (end[..., part, None, :] @ carried[parent])[..., 0, :]
        normal = np.cross(a, b)
        sine = np.linalg.norm(normal, axis=-1, keepdims=True)
        # Parallel directions have no plane of their own: any axis across them serves.
        axis = body.unit(np.where(sine > 1e-9, normal, np.cross(a, (1, 1e-3, 1e-6))))
        rotations[..., part, :] = axis * np.arctan2(sine, (a * b).sum(axis=-1, keepdims=True))
        carried[part] = carried[parent] @ body.rotation(rotations[..., part, :])
    return rotations
