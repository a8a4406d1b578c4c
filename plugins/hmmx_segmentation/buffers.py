"""Getting through a long clip quickly and in little memory."""

import tempfile
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.inference.threads import thread_count
from hmmx.io.video import Video

Item = TypeVar("Item")


class PackedMasks(Sequence[Array]):
    """A mask per frame, each compressed to a few kilobytes."""

    def __init__(self, count: int, shape: tuple[int, ...]) -> None:
        self._packed, self._shape = [b""] * count, shape

    def __len__(self) -> int:
        return len(self._packed)

    def __setitem__(self, frame: int, mask: Array) -> None:
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        self._packed[frame] = packer.compress(mask.astype(np.uint8).tobytes()) + packer.flush()

    def __getitem__(self, frame: Any) -> Any:
        if isinstance(frame, slice):
            return [self[i] for i in range(len(self))[frame]]
        content = bytearray(zlib.decompress(self._packed[frame]))
        return np.frombuffer(content, np.uint8).reshape(self._shape)


@dataclass
class Rewound(Video):
    """The frames from `start` back to the first. Video reads forwards, so they wait on disk."""

    video: Video
    start: int

    def __len__(self) -> int:
        return self.start + 1

    def __iter__(self) -> Iterator[Array]:
        with tempfile.TemporaryFile() as file:
            sizes = [
                file.write(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 98])[1])
                for frame in islice(self.video, len(self))
            ]
            end = file.tell()
            for size in reversed(sizes):
                file.seek(end := end - size)
                yield cv2.imdecode(np.frombuffer(file.read(size), np.uint8), cv2.IMREAD_COLOR)


def prefetched(items: Iterator[Item]) -> Iterator[Item]:
    """The items, each made on a second thread while the one before it is in use."""
    if thread_count() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
