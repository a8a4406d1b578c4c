"""Frame-by-frame computation."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from hmmx.samples import Segment, Streams

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out")

# Streams that describe a whole sample. Every frame carries them unchanged.
CONSTANT = ("columns", "channels", "fps")


class Stream(Protocol[In, Out]):
    def push(self, frame: In, /) -> list[Out]:
        """Take the next frame, and return whatever has become final."""

    def finish(self) -> list[Out]:
        """The input has ended: return the rest."""


def frames_of(streams: Streams) -> Iterator[Streams]:
    """A sample's streams, cut into frames."""
    constant = {name: streams[name] for name in CONSTANT if name in streams}
    if hasattr(streams.get("video"), "fps"):
        constant.setdefault("fps", streams["video"].fps)
    varying = {name: values for name, values in streams.items() if name not in CONSTANT}
    for items in zip(*varying.values(), strict=False):
        yield constant | dict(zip(varying, items, strict=True))


def drain(stream: Stream[In, Out], frames: Iterable[In]) -> Iterator[Out]:
    """All that a stream puts out for these frames."""
    for frame in frames:
        yield from stream.push(frame)
    yield from stream.finish()


class Series:
    """Streams in a row, each fed by the one before."""

    def __init__(self, *stages: Stream[Any, Any]) -> None:
        self.stages = stages

    def push(self, frame: Any) -> list[Any]:
        items = [frame]
        for stage in self.stages:
            items = [out for item in items for out in stage.push(item)]
        return items

    def finish(self) -> list[Any]:
        items: list[Any] = []
        for stage in self.stages:
            items = list(drain(stage, items))
        return items


@dataclass
class Mapped:
    """Applies a function to each frame."""

    function: Callable[[Any], Any]

    def push(self, frame: Any) -> list[Any]:
        return [self.function(frame)]

    def finish(self) -> list[Any]:
        return []


def named(labels: Sequence[str]) -> Mapped:
    """Turns each of an online decoder's commits into a segment of that one frame."""
    return Mapped(lambda commit: Segment(commit.frame, commit.frame + 1, labels[commit.label]))


class Windowed:
    """Streams a batch function whose output at a frame depends on a window around it."""

    def __init__(self, function: Callable[[Streams], Streams], back: int, ahead: int) -> None:
        self.function, self.ahead = function, ahead
        self.window: deque[Streams] = deque(maxlen=back + 1 + ahead)
        self.pending = 0

    def push(self, frame: Streams) -> list[Streams]:
        self.window.append(frame)
        self.pending += 1
        return self._emit(self.pending - self.ahead)

    def finish(self) -> list[Streams]:
        return self._emit(self.pending)

    def _emit(self, count: int) -> list[Streams]:
        if count <= 0:
            return []
        batch = {
            name: value if name in CONSTANT else _stack([frame[name] for frame in self.window])
            for name, value in self.window[0].items()
        }
        first = len(self.window) - self.pending
        self.pending -= count
        outputs = list(frames_of(batch | dict(self.function(batch))))
        return outputs[first : first + count]


def _stack(items: list[Any]) -> Any:
    """One array, unless the frames differ in size, as sets of points do."""
    alike = all(np.shape(item) == np.shape(items[0]) for item in items)
    return np.array(items) if alike else items
