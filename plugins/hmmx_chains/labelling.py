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
        self.start = self.end = self.label = 0  # of the segment that is still growing

    def push(self, frame: Streams) -> list[Segment]:
        self.recent.append(frame["features"])
        return self._merge(self.decoder.push(self.scores(np.array(self.recent))[-1]))

    def finish(self) -> list[Segment]:
        return self._merge(self.decoder.finish()) + self._close()

    def _merge(self, commits: Sequence[Commit]) -> list[Segment]:
        done = []
        for frame, label, _ in commits:
            if label != self.label:
                done += self._close()
            self.end, self.label = frame + 1, label
        return done

    def _close(self) -> list[Segment]:
        start, self.start = self.start, self.end
        return [Segment(start, self.end, self.labels[self.label])] if start < self.end else []
