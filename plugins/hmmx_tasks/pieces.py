"""Cutting a lone recording into stretches, so that it can be cross-validated."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hmmx import Sample, Segment, Truth
from hmmx.arrays import Array
from hmmx.io.video import Excerpt, Video
from hmmx.streaming import CONSTANT

_COUNT = 5


@dataclass(frozen=True, eq=False)
class Piece(Sample):
    """The frames from `offset` on of the recording called `whole`."""

    whole: str = ""
    offset: int = 0


def cut(sample: Sample) -> list[Sample]:
    """Equally long pieces, whatever the labels; or the sample itself if it cannot be cut."""
    segments, varying = sample.truth.segments, set(sample.streams) - set(CONSTANT)
    timed = all(isinstance(sample.streams[name], np.ndarray | Video) for name in varying)
    if segments is None or not timed or sample.n_frames < _COUNT:
        return [sample]
    pieces: list[Sample] = []
    for first, end in pairwise(i * sample.n_frames // _COUNT for i in range(_COUNT + 1)):
        streams = {**sample.streams, **{n: _part(sample.streams[n], first, end) for n in varying}}
        inside = [
            Segment(max(s.start, first) - first, min(s.end, end) - first, s.label)
            for s in segments
            if s.start < end and s.end > first
        ]
        name, truth = f"{sample.id}[{first}:{end}]", Truth(segments=inside)
        pieces.append(Piece(name, streams, truth, fps=sample.fps, whole=sample.id, offset=first))
    return pieces


def _part(stream: Array | Video, first: int, end: int) -> Array | Video:
    return Excerpt(stream, first, end) if isinstance(stream, Video) else stream[first:end]
