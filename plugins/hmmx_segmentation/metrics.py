"""Region and boundary similarity of two boolean masks, as DAVIS defines them."""

import cv2
import numpy as np

from hmmx.arrays import Array

_TOLERANCE = 0.008  # of the frame's diagonal


def jaccard(predicted: Array, truth: Array) -> float:
    """Intersection over union. Two empty masks agree."""
    union = np.count_nonzero(predicted | truth)
    return float(np.count_nonzero(predicted & truth) / union) if union else 1.0


def boundary_f(predicted: Array, truth: Array) -> float:
    """The F-measure of the outline pixels that lie near the other mask's outline."""
    radius = int(np.ceil(_TOLERANCE * np.hypot(*truth.shape)))
    outlines = _outline(predicted), _outline(truth)
    if not all(outline.any() for outline in outlines):
        return float(not any(outline.any() for outline in outlines))
    left, top, width, height = cv2.boundingRect((outlines[0] | outlines[1]).view(np.uint8))
    ours, theirs = (outline[top : top + height, left : left + width] for outline in outlines)
    steps = np.arange(-radius, radius + 1) ** 2
    disc = (steps[:, None] + steps <= radius**2).view(np.uint8)
    precision = cv2.dilate(theirs.view(np.uint8), disc)[ours].mean()
    recall = cv2.dilate(ours.view(np.uint8), disc)[theirs].mean()
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def _outline(mask: Array) -> Array:
    """Pixels that differ from the one to their right, below them, or both."""
    padded = np.pad(mask, ((0, 1), (0, 1)), "edge")
    return (mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:])
