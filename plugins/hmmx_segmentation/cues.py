"""What the frames so far say about the class of each block in the next.

Each cue is a log weight per class and block.
"""

from typing import NamedTuple

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx.vision.flow import destinations
from hmmx_segmentation import maps
from hmmx_segmentation.maps import Region, crop, difference, fetch, histograms, log_share

# The cues overlap, so each counts for a fraction. The fractions were set on ten DAVIS clips,
# played both ways, and also with their colour taken out.
_PARENT, _MATCHING_PARENT, _LOOK_ALIKES, _HABIT, _PALETTE = 0.05, 0.1, 0.15, 0.1, 0.1
_MOTION = 0.3, 0.5  # for small and for large objects, since flow is wrong along an outline
# Log odds for the background: anywhere, where nothing changed, per log distance from an object,
# and where the remembered scenery shows.
_ANYWHERE, _UNCHANGED, _DISTANT, _SCENERY = 0.15, 0.25, 0.15, 1.0
_REACH = 3  # blocks by which the flow may be wrong
_MARGIN = 10  # blocks around the objects that are searched


class Step(NamedTuple):
    """A new frame beside the one before it. All but `flow` covers the region alone."""

    region: Region
    flow: Array  # [rows, columns, 2] in blocks, back to the frame before
    colour: Array
    before: Array  # the colours that the flow leads to
    carried: Array  # and the belief there


class Place:
    """Where the objects were, and where they have lately tended to be."""

    def __init__(self, belief: Array) -> None:
        self.habit = belief.copy()  # a running mean that moves with each object as a whole

    def advance(self, carried: Array, flow: Array) -> Region:
        """Move on by one frame, and say where to search. `carried` covers the whole frame."""
        for habit, layer in zip(self.habit[1:], carried[1:], strict=True):
            if (inside := layer > 0.5).any():
                x, y = np.median(flow[inside], axis=0)
                habit[:] = cv2.warpAffine(
                    habit, np.array([[1, 0, -x], [0, 1, -y]]), habit.shape[::-1]
                )
        self.habit[0] = np.maximum(1 - self.habit[1:].sum(axis=0), 0)
        return maps.surroundings((carried[0] < 0.5) | (self.habit[0] < 0.75), _MARGIN)

    def evidence(self, step: Step) -> Array:
        match = 1 / (1 + difference(step.colour, step.before) / 15**2)
        total = (_PARENT + _MATCHING_PARENT * match) * log_share(step.carried, 0.03)
        margins = (0, 0), (_REACH, _REACH), (_REACH, _REACH)
        padded = (np.pad(m, margins, "edge") for m in (step.before / 12, step.carried))
        total += _LOOK_ALIKES * log_share(_look_alikes(step.colour / 12, *padded) + 0.01)
        habit = np.stack([cv2.GaussianBlur(m, (0, 0), 2) for m in crop(self.habit, step.region)])
        total += _HABIT * log_share(habit, 0.03)
        total[0] += _ANYWHERE + _UNCHANGED * match
        for scores, layer in zip(total[1:], step.carried[1:], strict=True):
            distance = cv2.distanceTransform((layer < 0.5).view(np.uint8), cv2.DIST_L2, 3)
            scores -= _DISTANT * np.log(1 + np.minimum(distance, 30))
        return total

    def update(self, belief: Array) -> None:
        self.habit += 0.15 * (belief - self.habit)


class Motion:
    """How each class moves against the camera, and the scenery that the objects now hide."""

    def __init__(self, colour: Array, belief: Array) -> None:
        self.scenery = np.zeros((4, *belief.shape[1:]), np.float32)  # colour, and trust in it
        self.update(colour, belief)

    def evidence(self, step: Step, carried: Array, guess: Array) -> tuple[Array, Array]:
        """The cue, and the flow that the camera does not explain. `guess` is a first belief."""
        camera = _camera(step.flow, carried[0] > 0.9)
        self.scenery[3, [0, -1]] = self.scenery[3][:, [0, -1]] = 0  # what enters is unknown
        self.scenery = fetch(self.scenery, camera)
        own = (destinations(step.flow) - camera)[step.region]
        # Flow is noise where there is no texture, and spills over outlines. It counts only where
        # it explains the picture better than the camera does.
        by_camera = difference(step.colour, fetch(self.colour, camera[step.region]))
        gain = by_camera - difference(step.colour, step.before)
        own *= (cv2.blur(gain, (3, 3)) > 4)[..., None]
        bins = np.clip(2.5 * np.arcsinh(4 * own) + 12.5, 0, 24).astype(np.intp)
        cells = 25 * bins[..., 0] + bins[..., 1]
        side = float(np.count_nonzero(step.carried[0] < 0.5)) ** 0.5
        weight = min(max(side / 130, _MOTION[0]), _MOTION[1])
        total = weight * log_share(histograms(cells, guess, (25, 25))[:, cells] + 0.1)

        scenery = crop(self.scenery, step.region)
        change = cv2.blur(difference(step.colour, scenery[:3]), (3, 3))
        total[0] += _SCENERY * (scenery[3] > 0.5) / (1 + change / 6**2)
        return total, np.moveaxis(own, 2, 0)

    def update(self, colour: Array, belief: Array) -> None:
        self.colour = colour
        clear = cv2.erode(belief[0], np.ones((3, 3), np.uint8)) > 0.8
        np.copyto(self.scenery[:3], colour, where=clear)
        self.scenery[3] = np.maximum(0.97 * self.scenery[3], clear)


class Palette:
    """The colours of the marked frame. Unlike the emissions, they never adapt."""

    _SHAPE = 16, 24, 24

    def __init__(self, colour: Array, belief: Array) -> None:
        self.table = log_share(histograms(self._cells(colour), belief**2, self._SHAPE) + 0.3)

    def evidence(self, step: Step) -> Array:
        return _PALETTE * self.table[:, self._cells(step.colour)]

    def _cells(self, colour: Array) -> Array:
        bins = (colour[0] / 16, (colour[1] - 120) / 12.5, (colour[2] - 190) / 12.5)
        return np.ravel_multi_index([b.astype(np.intp) for b in bins], self._SHAPE, "clip")


def _camera(flow: Array, background: Array) -> Array:
    """Where each block was in the frame before, if it moved as most of the background did."""
    grid, some = destinations(np.zeros_like(flow)), np.s_[2::5, 2::5]
    points, moves = grid[some][background[some]], flow[some][background[some]]
    if len(points) < 12:
        return grid
    homography, _ = cv2.findHomography(points, points + moves, cv2.RANSAC, 0.4, maxIters=100)
    return grid if homography is None else cv2.perspectiveTransform(grid, homography)


@kernel
def _look_alikes(colour: Array, before: Array, belief: Array) -> Array:
    """Each class's mass among the nearby blocks of the frame before, weighted by their likeness.

    `before` and `belief` have a margin of _REACH.
    """
    _, rows, columns = colour.shape
    mass, weight = np.zeros((len(belief), rows, columns), np.float32), np.empty(columns, np.float32)
    for y in range(rows):
        for i in range(2 * _REACH + 1):
            for j in range(2 * _REACH + 1):
                far = ((i - _REACH) ** 2 + (j - _REACH) ** 2) / _REACH**2
                if far > 1.3:
                    continue
                weight[:] = 1
                for channel in range(3):
                    new, old = colour[channel, y], before[channel, y + i, j:]
                    for x in range(columns):
                        weight[x] += (new[x] - old[x]) * (new[x] - old[x])
                nearness = np.float32(np.exp(-1.5 * far))
                for x in range(columns):
                    weight[x] = nearness / (weight[x] * weight[x])
                for k in range(len(belief)):
                    total, share = mass[k, y], belief[k, y + i, j:]
                    for x in range(columns):
                        total[x] += weight[x] * share[x]
    return mass
