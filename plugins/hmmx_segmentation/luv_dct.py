"""The observation of a block: its colour, and its texture."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval

from hmmx import Feature
from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx.io.video import Video
from hmmx.samples import Streams

WORKING_PIXELS = 854 * 480
_ZIGZAG = (0, 1), (1, 0), (2, 0), (1, 1), (0, 2), (0, 3)  # JPEG's first six after the mean


class Blocks(NamedTuple):
    """One frame. LUV is in OpenCV's 8-bit scale."""

    frame: Array  # [H, W, 3] BGR, as it was read
    luv: Array  # [rows × block, columns × block, 3] uint8
    values: Array  # [12, rows, columns] float32: mean LUV, its standard deviation, six DCT terms


@dataclass(frozen=True)
class BlockVideo:
    """The blocks of each frame, computed as the frames are read so that memory stays constant."""

    video: Video
    block: int
    rescale: bool

    def __len__(self) -> int:
        return len(self.video)

    def __iter__(self) -> Iterator[Blocks]:
        return map(self.describe, self.video)

    def describe(self, frame: Array) -> Blocks:
        height, width = frame.shape[:2]
        scale = min(2.0, (WORKING_PIXELS / (width * height)) ** 0.5) if self.rescale else 1.0
        size = [max(1, round(side * scale / self.block)) * self.block for side in (width, height)]
        method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
        luv = cv2.cvtColor(cv2.resize(frame, size, interpolation=method), cv2.COLOR_BGR2Luv)
        return Blocks(frame, luv, _describe(np.stack(cv2.split(luv)), _cosines(self.block)))


@dataclass
class LuvDct(Feature):
    """Per block of a frame, the mean and spread of CIE LUV and six DCT coefficients."""

    block: Annotated[int, Interval(ge=4, le=64)] = 4  # pixels along a side
    rescale: bool = True  # work at the area of 854×480, but enlarge at most twice

    needs = ("video",)
    gives = ("blocks",)
    lookahead = 0

    def __call__(self, streams: Streams) -> Streams:
        return {"blocks": BlockVideo(streams["video"], self.block, self.rescale)}


def _cosines(block: int) -> Array:
    """The first four DCT-II vectors, scaled so that a coefficient is a root-mean-square level."""
    basis = np.cos(np.outer(np.arange(4), np.arange(block) + 0.5) * np.pi / block) / block
    basis[1:] *= np.sqrt(2)
    return basis.astype(np.float32)


@kernel
def _describe(planes: Array, cosines: Array) -> Array:
    """Sums run down a row of blocks first, since that vectorises, and then across each block."""
    block, width = cosines.shape[1], planes.shape[2]
    rows, columns = planes.shape[1] // block, width // block
    values = np.empty((12, rows, columns), np.float32)
    down, squares = np.empty((4, width), np.float32), np.empty(width, np.float32)
    for channel in range(3):
        for row in range(rows):
            down[:], squares[:] = 0, 0
            for y in range(block):
                line = planes[channel, row * block + y]
                for x in range(width):
                    squares[x] += np.float32(line[x]) * np.float32(line[x])
                for v in range(3 if channel == 0 else 1):
                    weight = cosines[v, y]
                    for x in range(width):
                        down[v, x] += weight * np.float32(line[x])
            for column in range(columns):
                mean, power = 0.0, 0.0
                for x in range(column * block, (column + 1) * block):
                    mean += down[0, x]
                    power += squares[x]
                mean /= block
                values[channel, row, column] = mean
                values[3 + channel, row, column] = np.sqrt(max(power / block**2 - mean**2, 0.0))
            for term in range(6 if channel == 0 else 0):
                v, u = _ZIGZAG[term]
                values[6 + term, row] = 0
                for x in range(block):
                    weight = cosines[u, x]
                    for column in range(columns):
                        values[6 + term, row, column] += weight * down[v, column * block + x]
    return values
