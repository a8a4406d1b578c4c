"""Labelling frames as they come."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from hmmx import Segment, Streams
from hmmx.arrays import Array
from hmmx.inference.problems import Commit
from hmmx.streaming import Stream


class Labeller:
    """Scores each frame, and puts a segment out when the next label has been committed."""

    def __init__(
        self,
        scores: Callable[[Array], Array],
        context: int,
        decoder: Stream[Array, Commit],
        labels: Sequence[str],
    ) -> None:
        self.scores, self.decoder, self.labels = scores, decoder, labels
        self.recent: deque[Array] = deque(maxlen=context + 1)
        self.growing: list[Segment] = []

    def push(self, frame: Streams) -> list[Segment]:
        self.recent.append(frame["features"])
        return self._merge(self.decoder.push(self.scores(np.array(self.recent))[-1]))

    def finish(self) -> list[Segment]:
        done, self.growing = self._merge(self.decoder.finish()) + self.growing, []
        return done

    def _merge(self, commits: Sequence[Commit]) -> list[Segment]:
        segments = self.growing
        for frame, label, _ in commits:
            same = segments and segments[-1].label == self.labels[label]
            start = segments.pop().start if same else frame
            segments.append(Segment(start, frame + 1, self.labels[label]))
        self.growing = segments[-1:]
        return segments[:-1]
