"""Rough strokes, grown to regions by Felzenszwalb and Huttenlocher's segmentation."""

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.io.video import shrink

_PIXELS = 120_000  # the regions are rough anyway, and the model refines them


def grow(frame: Array, strokes: Array, background: Array) -> Array:
    """A mask from the object numbers in `strokes` and the strokes on the `background`.

    A region takes the number that is drawn on it most. One without strokes joins the marked region
    that it reaches by the least change of colour. Remote pixels stand in for missing background.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra
    from skimage.segmentation import felzenszwalb

    small = shrink(frame, _PIXELS)
    regions = felzenszwalb(small, scale=30, sigma=0.6, min_size=20)
    full = cv2.resize(regions.astype(np.int32), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    count = regions.max() + 1
    votes = np.zeros((count, int(strokes.max()) + 1))
    drawn = background | (strokes > 0)
    np.add.at(votes, (full[drawn], strokes[drawn]), 1)
    if not background.any():
        votes[full[_remote(strokes)], 0] = 0.5

    lab, sizes = cv2.cvtColor(small, cv2.COLOR_BGR2Lab), np.bincount(regions.ravel())
    means = np.array([np.bincount(regions.ravel(), c.ravel()) / sizes for c in cv2.split(lab)]).T
    sides = (regions[1:] * count + regions[:-1], regions[:, 1:] * count + regions[:, :-1])
    a, b = np.divmod(np.unique(np.concatenate([side.ravel() for side in sides])), count)
    costs = 1 + np.linalg.norm((means[a] - means[b]) * (1, 2, 2), axis=1)
    graph = coo_array((costs, (a.astype(np.int32), b.astype(np.int32))), (count, count))
    marked = np.flatnonzero(votes.any(axis=1))
    nearest = dijkstra(graph, False, marked, return_predecessors=True, min_only=True)[2]
    return np.where(drawn, strokes, votes.argmax(axis=1)[nearest][full]).astype(np.uint8)


def _remote(strokes: Array) -> Array:
    """The frame's rim, and pixels that are far from each object's strokes for their length."""
    remote = np.ones(strokes.shape, bool)
    for number in np.unique(strokes[strokes > 0]):
        length = max(*cv2.boundingRect((strokes == number).view(np.uint8))[2:], len(strokes) / 5)
        distance = cv2.distanceTransform((strokes != number).view(np.uint8), cv2.DIST_L2, 3)
        remote &= distance > 0.3 * length
    remote[[0, -1]] = remote[:, [0, -1]] = True
    return remote
