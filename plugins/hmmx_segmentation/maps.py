"""Maps over a frame's blocks: float32 [layers, rows, columns], often with a layer per class."""

import cv2
import numpy as np

from hmmx.arrays import Array

Region = tuple[slice, slice]
"""Rows and columns of blocks."""

_COLOUR_SCALE = np.array([1, 2.5, 2.5], np.float32)[:, None, None]  # 8-bit LUV cramps U and V
_DOUBT = 0.01  # no single cue is surer than this of anything


def crop(maps: Array, region: Region) -> Array:
    return maps[:, region[0], region[1]]


def colours(values: Array) -> Array:
    """The mean colours among a frame's features, scaled so that distances mean something."""
    return values[:3] * _COLOUR_SCALE


def difference(a: Array, b: Array) -> Array:
    """The squared distance at each block."""
    return np.square(a - b).sum(axis=0)


def fetch(maps: Array, positions: Array) -> Array:
    """The maps' values at [rows, columns, 2] fractional x and y."""
    edge = cv2.BORDER_REPLICATE
    return np.stack([cv2.remap(m, positions, None, cv2.INTER_LINEAR, None, edge) for m in maps])


def coverage(mask: Array, classes: Array, shape: tuple[int, ...]) -> Array:
    """The share that each class has of each block."""
    layers = ((mask == number).astype(np.float32) for number in classes)
    return np.stack([cv2.resize(m, shape[::-1], interpolation=cv2.INTER_AREA) for m in layers])


def surroundings(chosen: Array, margin: int) -> Region:
    """A box around the chosen blocks that is wider for a larger set. All blocks, for none."""
    left, top, width, height = cv2.boundingRect(chosen.astype(np.uint8))
    margin = margin + int(0.2 * (width * height) ** 0.5) if width else max(chosen.shape)
    return (
        slice(max(0, top - margin), min(chosen.shape[0], top + height + margin)),
        slice(max(0, left - margin), min(chosen.shape[1], left + width + margin)),
    )


def softmax(scores: Array) -> Array:
    ratios = np.exp(np.maximum(scores - scores.max(axis=0), -40))
    return ratios / ratios.sum(axis=0)


def log_share(masses: Array, doubt: float = _DOUBT) -> Array:
    """Each class's log share of the mass, bounded below so that other cues can outvote it."""
    return np.log(masses / masses.sum(axis=0) + doubt)


def histograms(cells: Array, belief: Array, shape: tuple[int, ...]) -> Array:
    """[classes, cells] smoothed densities of the cell numbers, relative to a uniform one."""
    size = int(np.prod(shape))
    sums = [np.bincount(cells.ravel(), layer.ravel(), size) for layer in belief]
    counts = np.array(sums, np.float32).reshape(-1, *shape)
    for axis in range(1, counts.ndim):
        lines = counts.swapaxes(0, axis)
        before = lines / 2
        lines[1:] += before[:-1]
        lines[:-1] += before[1:]
    counts = counts.reshape(len(belief), size)
    return counts * size / (counts.sum(axis=1, keepdims=True) + 1e-3)
