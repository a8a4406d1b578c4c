"""From blocks to pixels."""

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx_segmentation import maps
from hmmx_segmentation.luv_dct import Blocks

_LIKENESS = 20  # the colour difference at which a block keeps a quarter of its say
_REACH = 2  # blocks that have a say on each side of a pixel's own


def pixel_classes(belief: Array, blocks: Blocks, refine: bool) -> Array:
    """The class of each pixel of the frame. Ties go to the lowest, which is the background."""
    labels = belief.argmax(axis=0).astype(np.uint8)
    if refine:
        patch = np.ones((3, 3), np.uint8)
        outline = cv2.dilate(labels, patch) != cv2.erode(labels, patch)
        fine = cv2.resize(labels, blocks.luv.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        scale = maps.colours(np.ones((3, 1, 1), np.float32)).ravel() / _LIKENESS
        _follow_colours(fine, np.argwhere(outline), belief, blocks.values, blocks.luv, scale)
        labels = fine
    return cv2.resize(labels, blocks.frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


@kernel
def _follow_colours(
    labels: Array, outline: Array, belief: Array, means: Array, luv: Array, scale: Array
) -> None:
    """Joint bilateral upsampling: a pixel sides with the near blocks that are of its colour."""
    n_classes, rows, columns = belief.shape
    block = len(luv) // rows
    area, side = block * block, 2 * _REACH + 1
    nearness = np.empty((side, side, area), np.float32)
    for i in range(side):
        for j in range(side):
            for p in range(area):
                down = i - _REACH + 0.5 - (p // block + 0.5) / block
                across = j - _REACH + 0.5 - (p % block + 0.5) / block
                nearness[i, j, p] = np.exp(-(down**2 + across**2) / 2)
    pixels, weight = np.empty((3, area), np.float32), np.empty(area, np.float32)
    votes = np.empty((n_classes, area), np.float32)
    for n in range(len(outline)):
        row, column = outline[n, 0], outline[n, 1]
        for p in range(area):
            for c in range(3):
                pixels[c, p] = luv[row * block + p // block, column * block + p % block, c]
        votes[:] = 0
        for y in range(max(0, row - _REACH), min(rows, row + _REACH + 1)):
            for x in range(max(0, column - _REACH), min(columns, column + _REACH + 1)):
                for p in range(area):
                    unlike = np.float32(1)
                    for c in range(3):
                        gap = (pixels[c, p] - means[c, y, x]) * scale[c]
                        unlike += gap * gap
                    weight[p] = nearness[y - row + _REACH, x - column + _REACH, p] / (
                        unlike * unlike
                    )
                for k in range(n_classes):
                    for p in range(area):
                        votes[k, p] += weight[p] * belief[k, y, x]
        for p in range(area):
            best = 0
            for k in range(n_classes):
                best = k if votes[k, p] > votes[best, p] else best
            labels[row * block + p // block, column * block + p % block] = best
