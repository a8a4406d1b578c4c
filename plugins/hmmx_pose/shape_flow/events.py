"""The event and pose layers: which pose may follow which."""

import numpy as np

from hmmx.arrays import Array
from hmmx_pose import body
from hmmx_pose.shape_flow.motions import Motion

_ALIKE = 0.18  # how far, in heights, any joint may jump from one event to the next
_SPACING = 4  # poses between those at which a track may begin
_LATEST = 0.4  # the share of an action that may be over before a track begins


class Events:
    """Arrays over the poses of all motions, laid end to end."""

    def __init__(self, motions: list[Motion]) -> None:
        self.labels = list(dict.fromkeys(motion.label for motion in motions))
        counts = np.array([len(motion.poses) for motion in motions])
        self.motion = np.repeat(np.arange(len(motions)), counts)
        self.action = np.array([self.labels.index(m.label) for m in motions])[self.motion]
        self.cyclic = np.array([motion.cyclic for motion in motions])[self.motion]
        self.first = (np.cumsum(counts) - counts)[self.motion]
        self.length = counts[self.motion] - 1
        self.index = np.arange(counts.sum()) - self.first
        self.joints = body.assemble(body.directions_of(np.vstack([m.poses for m in motions])))
        # The shares of a single action that lie before and after each pose.
        self.done = np.where(self.cyclic, 0, self.index / self.length)
        self.due = np.where(self.cyclic, 0, 1 - self.done)
        self.resting = ~self.cyclic & (self.index % self.length == 0)
        spaced = (self.index % _SPACING == 1) & (self.index < self.length)
        self.entries = np.flatnonzero(spaced & (self.done <= np.maximum(_LATEST, 1 / self.length)))
        self.successors = self._successors()

    def advance(self, poses: Array, steps: Array) -> tuple[Array, Array]:
        """The poses so many steps on, and the laps of a cycle that this completes."""
        index, length = self.index[poses] + steps, self.length[poses]
        laps = index // length * self.cyclic[poses]
        return self.first[poses] + np.minimum(index - laps * length, length), laps

    def _successors(self) -> Array:
        """[poses, motions]: where a pose may lead into each motion, or -1.

        A single action is entered from its start and left at rest; a cycle at any pose.
        """
        successors = np.full((len(self.motion), self.motion[-1] + 1), -1)
        exits = np.flatnonzero(self.cyclic | self.resting)
        for motion in range(successors.shape[1]):
            own = np.flatnonzero((self.motion == motion) & (self.done == 0))
            gaps = np.array([self._gap(exits, pose) for pose in own.tolist()])
            nearest = own[gaps.argmin(axis=0)]
            within = (self.motion[exits] == motion) & (self.done[exits] == 0)
            alike = (gaps.min(axis=0) < _ALIKE) & ~within
            successors[exits[alike], motion] = (nearest + ~self.cyclic[nearest])[alike]
        return successors

    def _gap(self, poses: Array, pose: int) -> Array:
        return np.linalg.norm(self.joints[poses] - self.joints[pose], axis=-1).max(axis=-1)
