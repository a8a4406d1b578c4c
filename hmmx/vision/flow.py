"""Dense optical flow. A flow is [H, W, 2] float32: each pixel's move in x and y."""

import cv2
import numpy as np

from hmmx.arrays import Array

_LEAST_SIDE = 32  # OpenCV's DIS refuses or crashes on frames that are thinner than its pyramid


def grey(frame: Array) -> Array:
    return frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def optical_flow(source: Array, target: Array, finest: int = 0, refinements: int = 5) -> Array:
    """Where each pixel of `source` lies in `target`, by dense inverse search (Kroeger et al.).

    Frames are uint8, grey or BGR. `finest` halvings of the frame are left out of the search, each
    of which makes it about four times as fast. `refinements` are variational smoothing passes.
    """
    height, width = source.shape[:2]
    least = _LEAST_SIDE << finest
    margins = 0, max(0, least - height), 0, max(0, least - width)
    pair = [cv2.copyMakeBorder(grey(f), *margins, cv2.BORDER_REPLICATE) for f in (source, target)]
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(finest)
    search.setVariationalRefinementIterations(refinements)
    return search.calc(*pair, None)[:height, :width]


def destinations(flow: Array) -> Array:
    """[H, W, 2] x and y at which each pixel arrives."""
    arrivals = flow.copy()
    arrivals[..., 0] += np.arange(flow.shape[1], dtype=np.float32)
    arrivals[..., 1] += np.arange(flow.shape[0], dtype=np.float32)[:, None]
    return arrivals
