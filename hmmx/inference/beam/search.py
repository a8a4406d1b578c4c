"""Beam search on a `Search`, which extends each frame's survivors itself."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from hmmx.arrays import Array, best_of_each, floats, integers
from hmmx.inference.beam.history import STATE
from hmmx.inference.beam.step import FINAL, Rules, step
from hmmx.inference.beam.sweep import Sweep
from hmmx.inference.problems import Hypotheses, Search


class SearchSweep(Sweep):
    """Its nodes record a row of their frame's table of states."""

    survivors: Hypotheses

    def __init__(self, problem: Search, rules: Rules, switches: bool) -> None:
        super().__init__(rules, switches)
        self.problem = problem
        self.tables: deque[Array] = deque(maxlen=rules.lag + 1 if rules.forget else None)

    def grow(self, frames: Sequence[Any] | Array, head_start: Array | None) -> Array:
        finals = []
        for frame in frames:
            if not self._admit(self._candidates(frame, head_start)):
                break
            finals.append(self.counters[FINAL])
            head_start = None
        return integers(finals)

    def _candidates(self, frame: Any, head_start: Array | None) -> Hypotheses:
        if head_start is None:
            return self.problem.extend(self.survivors, frame)
        new = self.problem.start(frame)
        scores, parents = new.scores + head_start[new.labels], np.zeros(len(new), np.int64)
        return Hypotheses(new.states, scores, new.labels, parents, new.keys)

    def _admit(self, candidates: Hypotheses) -> bool:
        labels, parents = integers(candidates.labels), integers(candidates.parents)
        # Kernels do not check their indices.
        for values, limit in ((labels, self.n_labels), (parents, len(self.live))):
            if values.shape != (len(candidates),) or ((values < 0) | (values >= limit)).any():
                raise ValueError("Each hypothesis needs a label and a parent within range.")
        rows, scores = np.arange(len(candidates)), _recombined(candidates)
        self.nodes, live, totals, rows = step(
            self.nodes, self.live, self.counters, rows, scores, labels, parents, self.rules
        )
        if not len(rows):
            return False
        self.live, self.totals, self.survivors = live, totals, candidates.take(rows)
        self.nodes[live, STATE] = np.arange(len(rows))
        self.tables.append(self.survivors.states)
        return True

    def endings(self) -> Array:
        return self.problem.final(self.survivors)

    def states(self, recorded: Array, first: int) -> Array:
        tables = islice(self.tables, len(self.tables) - (self.seen - first), None)
        return np.array([table[row] for table, row in zip(tables, recorded, strict=False)])


def _recombined(candidates: Hypotheses) -> Array:
    """The scores, with -inf for all but the best candidate of each key."""
    if candidates.keys is None:
        return floats(candidates.scores).copy()
    best = best_of_each(candidates.keys, candidates.scores)
    scores = np.full(len(candidates), -np.inf)
    scores[best] = candidates.scores[best]
    return scores
