"""The feature `td_stip`: described interest points in every frame."""

from collections import deque
from dataclasses import dataclass, field
from typing import Annotated, Literal

import cv2
import numpy as np
from annotated_types import Interval, Len, MultipleOf

from hmmx import DataError, Feature, Streams
from hmmx.arrays import Array
from hmmx.io.video import DEFAULT_FPS
from hmmx.streaming import drain
from hmmx.vision.flow import grey, optical_flow
from hmmx_stip.descriptors import LENGTH, describe
from hmmx_stip.detectors import DETECTORS, REACH, Frame, halved, median

_FLAT = 0.01  # a gradient, as a share of the frame's contrast, that is hardly one
_MOVING = 0.08  # a change per 1/25 s, in the same unit, at which a pixel counts half
_STILL = 0.05  # pixels per 1/25 s that are hardly motion

_Cell = Annotated[int, Interval(ge=2, le=64), MultipleOf(2)]


@dataclass
class TdStip(Feature):
    """Temporally dense space-time interest points, described by shape and flow.

    For each frame it gives "points" [N, 2] in the video's pixels, "descriptors" [N, parts, 128]
    (shape at each scale, then flow at each scale) and "frame_size", the width and the height.
    """

    detector: Literal["td_stip", "stip", "rank_increase", "harris"] = "td_stip"
    descriptor: Literal["both", "shape", "flow"] = "both"
    # The scales: a descriptor spans 4 × 4 cells of this many pixels, at the working size.
    cells: Annotated[list[_Cell], Len(1, 8)] = field(default_factory=lambda: [6, 12])
    size: Annotated[int, Interval(ge=32, le=1080)] = 144  # the working size of the shorter side
    max_points: Annotated[int, Interval(ge=1, le=1000)] = 40  # per frame; the strongest are kept

    needs = ("video",)
    gives = ("points", "descriptors", "frame_size")
    cached = True

    def __post_init__(self) -> None:
        self.lookahead = self.lookback = REACH + (self.detector == "stip")

    def __call__(self, streams: Streams) -> Streams:
        video = streams["video"]
        found = list(drain(_Extraction(self), ({"video": f, "fps": video.fps} for f in video)))
        output = {name: [frame[name] for frame in found] for name in self.gives}
        return output | {"frame_size": np.array(output["frame_size"])}

    def stream(self) -> "_Extraction":
        return _Extraction(self)


class _Extraction:
    """Holds one window of small frames. The ends of a clip are padded with its end frames."""

    def __init__(self, settings: TdStip) -> None:
        self.settings, self.reach = settings, settings.lookback
        self.window: deque[Frame] = deque(maxlen=2 * self.reach + 1)
        self.waiting: deque[Streams] = deque()
        self.seen = 0

    def push(self, frame: Streams) -> list[Streams]:
        if not self.seen:
            # Fast video is thinned to about 25 fps, and each result stands for several frames.
            rate = frame.get("fps", DEFAULT_FPS) / DEFAULT_FPS
            self.stride = max(1, round(rate))
            self.pace = rate / self.stride
            self.size = np.array(frame["video"].shape[1::-1])
        if frame["video"].shape[1::-1] != tuple(self.size):
            raise DataError(f"Frame {self.seen} is not the size of the frames before it.")
        if self.seen % self.stride == 0:
            small = Frame.of(_reduced(grey(frame["video"]), self.settings.size))
            self.window.extend([small] * (1 if self.seen else 2 * self.reach + 1))
            self.found: Streams | None = None
        self.seen += 1
        self.waiting.append({name: item for name, item in frame.items() if name != "video"})
        return [self._next()] if len(self.waiting) > self.reach else []

    def finish(self) -> list[Streams]:
        rest = []
        while self.waiting:
            self.window.append(self.window[-1])
            self.found = None
            rest.append(self._next())
        return rest

    def _next(self) -> Streams:
        self.found = self.found or self._extract()
        return {**self.waiting.popleft(), **self.found}

    def _extract(self) -> Streams:
        settings, frames = self.settings, list(self.window)
        pixels = DETECTORS[settings.detector](frames, self.pace)[: settings.max_points]
        before, now, after = frames[self.reach - 1 : self.reach + 2]
        points = (pixels + 0.5) * self.size / now.smooth.shape[::-1] - 0.5
        if len(pixels):
            descriptors = self._describe(pixels, before, now, after)
        else:
            count = len(settings.cells) * (1 + (settings.descriptor == "both"))
            descriptors = np.empty((0, count, LENGTH), np.uint8)
        return {"points": points, "descriptors": descriptors, "frame_size": self.size}

    def _describe(self, pixels: Array, before: Frame, now: Frame, after: Frame) -> Array:
        """Only what moves is described, or a model would learn the room along with the action.

        Cells are several pixels wide, so fields of half the size serve, cut to where the cells lie.
        """
        change = cv2.absdiff(now.smooth, before.smooth) + cv2.absdiff(after.smooth, now.smooth)
        change = halved(change) * (self.pace / 2 / now.contrast)
        usual = median(change[::4, ::4])
        centres, cells = pixels // 2, [cell // 2 for cell in self.settings.cells]
        left, top = np.maximum(centres.min(axis=0) - 2 * max(cells), 0).tolist()
        right, bottom = (centres.max(axis=0) + 2 * max(cells) + 1).tolist()
        region, centres = np.s_[top:bottom, left:right], centres - (left, top)
        energy = np.square(cv2.GaussianBlur(change[region], (3, 3), 0.6))
        moving, parts = energy / (energy + max(_MOVING, 3 * usual) ** 2), []
        if self.settings.descriptor != "flow":
            dx, dy = halved(now.dx)[region] * moving, halved(now.dy)[region] * moving
            # Shape varies with clothes and build, so it counts half.
            parts.append(describe(dx, dy, _FLAT * now.contrast, centres, cells) // 2)
        if self.settings.descriptor != "shape":
            flow = optical_flow(now.half[region], after.half[region], refinements=0)
            if usual > _FLAT:  # most of the frame changes: take off the background's motion
                flow = flow - np.median(np.vstack([flow[0], flow[-1], flow[:, 0], flow[:, -1]]), 0)
            dx, dy = (flow[..., axis] * (2 * self.pace) * moving for axis in (0, 1))
            parts.append(describe(dx, dy, _STILL, centres, cells))
        return np.concatenate(parts, axis=1)


def _reduced(frame: Array, side: int) -> Array:
    """The frame with this shorter side. Small ones grow, so that mixed sizes look alike."""
    height, width = frame.shape
    scale = min(side / min(width, height), 4 * side / max(width, height))
    size = [2 * max(4, round(length * scale / 2)) for length in (width, height)]
    while frame.shape[0] >= 2 * size[1] and frame.shape[1] >= 2 * size[0]:
        frame = halved(frame)  # several times as fast as any other factor
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
