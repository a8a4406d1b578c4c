"""A beam search in progress, over a whole sequence or a frame at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from hmmx.arrays import Array
from hmmx.errors import NoPathError
from hmmx.inference.beam.history import LABEL, N_FIELDS, NONE, STATE, trace
from hmmx.inference.beam.step import DROPPED, FINAL, SEEN, Rules
from hmmx.inference.problems import Commit, Decoding


class Sweep(ABC):
    """Pruning or a forced commit can leave only paths that cannot go on, or cannot end.

    The sweep then starts anew from its best path, or ends it where it is, and is `broken`.
    """

    def __init__(self, rules: Rules, switches: bool) -> None:
        self.rules: Any = tuple(rules)  # numba takes a plain tuple several times faster
        self.n_labels, self.switches = rules.n_labels, switches
        self.nodes = np.empty((0, N_FIELDS), np.int64)
        self.live, self.totals = np.array([NONE]), np.zeros(1)
        self.counters = np.array([0, 0, 0, 0, NONE])
        self.broken = False

    @abstractmethod
    def grow(self, frames: Sequence[Any] | Array, head_start: Array | None) -> Array:
        """Take frames up to a dead end, and return the count of final frames after each.

        With a `head_start` for each label, paths begin at the first of the frames.
        """

    @abstractmethod
    def endings(self) -> Array:
        """What each survivor gains if the sequence ends here."""

    @abstractmethod
    def states(self, recorded: Array, first: int) -> Array:
        """The problem's states for those that nodes record from frame `first` on."""

    @property
    def seen(self) -> int:
        return int(self.counters[SEEN])

    def decode(self, frames: Sequence[Any] | Array) -> Decoding:
        finals = self.advance(frames)
        best, ends = self._end()
        recorded, labels = trace(self.nodes, best, 0, self.seen)
        by_label = np.full(self.n_labels, -np.inf)
        np.maximum.at(by_label, self.nodes[self.live, LABEL], ends)
        decided_at = np.searchsorted(finals[:-1], np.arange(self.seen), side="right")
        score = -np.inf if self.broken else float(ends.max())
        return Decoding(self.states(recorded, 0), score, labels, by_label, decided_at)

    def push(self, frame: Any) -> list[Commit]:
        first = int(self.counters[FINAL])
        end = int(self.advance([frame])[0])
        return self._commits(self.live[self.totals.argmax()], first, end) if end > first else []

    def finish(self) -> list[Commit]:
        first, self.counters[FINAL] = int(self.counters[FINAL]), self.seen
        return self._commits(self._end()[0], first, self.seen) if self.seen else []

    def _commits(self, node: int, first: int, end: int) -> list[Commit]:
        recorded, labels = trace(self.nodes, node, first, end)
        return list(map(Commit, range(first, end), labels.tolist(), self.states(recorded, first)))

    def advance(self, frames: Sequence[Any] | Array) -> Array:
        """`grow`, past any dead ends."""
        parts = [self.grow(frames, None if self.seen else np.zeros(self.n_labels))]
        done = len(parts[0])
        while done < len(frames):
            self._break(f"frame {self.seen}")
            parts.append(self.grow(frames[done:], self._restart()))
            if not len(parts[-1]):
                raise NoPathError(f"No path through the model explains frame {self.seen}.")
            done += len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _restart(self) -> Array:
        """Keep the best survivor alone, and return the head start of the paths that follow it."""
        best = [self.totals.argmax()]
        self.live, self.totals = self.live[best], self.totals[best]
        allowed = (np.arange(self.n_labels) == self.nodes[self.live, LABEL]) | self.switches
        return np.where(allowed, self.totals, -np.inf)

    def _end(self) -> tuple[int, Array]:
        """The last node of the best path, and each survivor's whole score."""
        if not self.seen:
            raise NoPathError("The sequence has no frames.")
        ends = self.totals + self.endings()
        if not ends.max() > -np.inf:
            self._break(f"an end after {self.seen} frames")
            ends = self.totals
        return self.live[np.lexsort((self.nodes[self.live, STATE], -ends))[0]], ends

    def _break(self, what: str) -> None:
        if not self.counters[DROPPED]:  # the search was exact, so the fault is not its own
            raise NoPathError(f"No path through the model explains {what}.")
        self.broken = True
