"""Edges and optical flow: all that templates are matched against."""

from dataclasses import dataclass
from functools import reduce
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Interval

from hmmx import Feature, Streams
from hmmx.arrays import Array
from hmmx.io.video import shrink
from hmmx.vision.flow import optical_flow

ORIENTATIONS = 6
FLOW_STRIDE = 2  # pixels of the edge map to one of the flow
_FLOW_STEPS = 6  # a byte holds the flow in these parts of a pixel
_CELLS = 4  # along each side of the descriptor


@dataclass
class ShapeFlow(Feature):
    """Oriented edges and rectified optical flow, with no background subtraction."""

    pixels: Annotated[int, Interval(ge=1000, le=1920 * 1080)] = 320 * 240  # the working size

    needs = ("video",)
    gives = ("edges", "flow", "zoom", "features")
    lookback, lookahead, cached = 1, 0, True

    def __call__(self, streams: Streams) -> Streams:
        rows, before = [], None
        for frame in streams["video"]:
            small = cv2.GaussianBlur(shrink(frame, self.pixels), (3, 3), 0.6)
            edges, flow = _edges(small), _flow(small if before is None else before, small)
            zoom = frame.shape[0] / small.shape[0]
            rows.append((_pack(edges), _pack(np.hstack(flow)), zoom, _descriptor(edges, flow)))
            before = small
        packed_edges, packed_flow, zooms, descriptors = zip(*rows, strict=True)
        return {
            "edges": list(packed_edges),
            "flow": list(packed_flow),
            "zoom": np.array(zooms),
            "features": np.array(descriptors),
        }


def unpack(frame: Streams) -> tuple[Array, Array]:
    """A frame's edges, with a bit for each orientation, and its four channels of flow."""
    edges, flow = (cv2.imdecode(frame[name], cv2.IMREAD_GRAYSCALE) for name in ("edges", "flow"))
    return edges, rectify(*np.hsplit(_speeds(flow), 2))


def rectify(across: Array, down: Array) -> Array:
    """[..., 4]: how fast each pixel moves right, left, down and up."""
    return np.maximum(np.stack([across, -across, down, -down], axis=-1), 0)


def _pack(image: Array) -> Array:
    """As PNG, these nearly empty maps let long videos fit in memory."""
    return cv2.imencode(".png", image)[1]


def _speeds(stored: Array) -> Array:
    return stored.view(np.int8) * np.float32(1 / _FLOW_STEPS)


def _edges(frame: Array) -> Array:
    """Canny edges of the strongest colour. Each has the bits of its two nearest orientations."""
    dx, dy = (cv2.Sobel(frame, cv2.CV_16S, *order) for order in ((1, 0), (0, 1)))
    strengths = np.abs(dx[::4, ::4]) + np.abs(dy[::4, ::4])
    high = max(40.0, 4 * float(np.median(strengths)))
    edges = cv2.Canny(dx, dy, high / 2, high, L2gradient=True)
    at = np.flatnonzero(edges)
    dx, dy = dx.reshape(edges.size, -1)[at], dy.reshape(edges.size, -1)[at]
    strongest = np.arange(len(at)), (np.abs(dx) + np.abs(dy)).argmax(axis=1)
    below = np.floor(np.arctan2(dy[strongest], dx[strongest]) / np.pi * ORIENTATIONS).astype(int)
    edges.flat[at] = 1 << below % ORIENTATIONS | 1 << (below + 1) % ORIENTATIONS
    return edges


def _flow(before: Array, frame: Array) -> list[Array]:
    """How far each pixel has just moved across and down, as bytes."""
    # Dense flow spreads into blank surroundings, so it counts only where the picture changed.
    smooth = (cv2.blur(image, (3, 3)) for image in (before, frame))
    change = reduce(cv2.max, cv2.split(cv2.absdiff(*smooth)))
    changed = (change > 2 + 2 * np.median(change[::4, ::4])).view(np.uint8)
    flow = optical_flow(frame, before, finest=int(changed.size > 40_000), refinements=0)
    flow = cv2.copyTo(flow, cv2.dilate(changed, np.ones((3, 3), np.uint8)))
    size = [max(1, side // FLOW_STRIDE) for side in changed.shape[::-1]]
    flow = flow[: FLOW_STRIDE * size[1], : FLOW_STRIDE * size[0]]
    flow = cv2.resize(flow, size, interpolation=cv2.INTER_AREA)
    stored = np.rint(np.clip(-_FLOW_STEPS * flow, -127, 127)).astype(np.int8).view(np.uint8)
    return [stored[..., 0], stored[..., 1]]


def _descriptor(edges: Array, flow: list[Array]) -> Array:
    """Flow channels and moving edges on a grid around the motion, then its speed and shape."""
    ys, xs = np.nonzero(flow[0] | flow[1])
    if len(xs) < 4:
        return np.zeros(_CELLS**2 * (4 + ORIENTATIONS) + 3)
    across, down = (_speeds(part[ys, xs]) for part in flow)
    weights = np.sqrt(np.hypot(across, down))
    places = np.array([ys, xs]) - np.average([ys, xs], axis=1, weights=weights)[:, None]
    spread = np.sqrt(np.average(places**2, axis=1, weights=weights)) + 1
    # Each pixel is shared among the cells near it, which blurs the channels.
    offsets = places[..., None] / spread.max() - np.linspace(-1.5, 1.5, _CELLS)
    rows, columns = np.maximum(1 - np.abs(offsets), 0).astype(np.float32)
    cells = (rows[:, :, None] * columns[:, None, :]).reshape(len(xs), -1)
    bits = np.unpackbits(edges[FLOW_STRIDE * ys, FLOW_STRIDE * xs, None], axis=1, bitorder="little")
    blocks = [np.sqrt(cells.T @ part) for part in (rectify(across, down), bits[:, :ORIENTATIONS])]
    speed = np.average([np.abs(across), np.abs(down)], axis=1, weights=weights) / spread.max()
    shape = np.log(spread[0] / spread[1])
    return np.hstack([*(b.ravel() / (np.linalg.norm(b) + 1e-6) for b in blocks), speed, shape / 2])
