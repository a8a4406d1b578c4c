"""How long states last, and the duration counters that turn such states into a plain graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hmmx.arrays import Array, floats, integers, ranges
from hmmx.component import Component
from hmmx.inference.trellis import Graph


@dataclass(frozen=True, eq=False)
class Stays(Component):
    """For each of K states, the log weights of staying on and of leaving after each frame.

    Column d is for a stay that has lasted d + 1 frames. State k has `sizes[k]` columns, and the
    last of them holds for every greater age, so its durations have a geometric tail.
    """

    stay: Array  # [K, D]
    leave: Array  # [K, D]
    sizes: Array  # [K]

    def __post_init__(self) -> None:
        sizes, stay, leave = integers(self.sizes), floats(self.stay), floats(self.leave)
        fits = stay.ndim == 2 and stay.shape == leave.shape and sizes.shape == stay.shape[:1]
        if not fits or sizes.min() < 1 or sizes.max() > stay.shape[1]:
            raise ValueError("Stays must be two [K, D] tables and K sizes from 1 to D.")
        object.__setattr__(self, "sizes", sizes)
        object.__setattr__(self, "stay", self._widened(stay, sizes.max()))
        object.__setattr__(self, "leave", self._widened(leave, sizes.max()))

    @classmethod
    def single(cls, n_states: int) -> Self:
        """One frame in each state, as in a plain chain."""
        return cls(np.full((n_states, 1), -np.inf), np.zeros((n_states, 1)), np.ones(n_states))

    @classmethod
    def concatenate(cls, parts: Sequence["Stays"]) -> Self:
        width = max(part.stay.shape[1] for part in parts)
        return cls(
            np.vstack([part._widened(part.stay, width) for part in parts]),
            np.vstack([part._widened(part.leave, width) for part in parts]),
            np.concatenate([part.sizes for part in parts]),
        )

    def take(self, states: ArrayLike) -> Self:
        rows = integers(states)
        return type(self)(self.stay[rows], self.leave[rows], self.sizes[rows])

    @cached_property
    def survival(self) -> Array:
        """[K, D] log weight of lasting d + 1 frames or more."""
        return np.cumsum(np.pad(self.stay[:, :-1], ((0, 0), (1, 0))), axis=1)

    @cached_property
    def log_pmf(self) -> Array:
        """[K, D] log weight of lasting exactly d + 1 frames."""
        return self.survival + self.leave

    def hazards(self, states: ArrayLike, ages: ArrayLike) -> tuple[Array, Array]:
        """The log weights of staying and of leaving, for stays of `ages` frames so far (from 1)."""
        at = np.asarray(states), np.minimum(ages, self.stay.shape[1]) - 1
        return self.stay[at], self.leave[at]

    def log_probability(self, states: ArrayLike, lengths: ArrayLike) -> Array:
        """The log weight of stays of exactly these lengths."""
        rows, ages = np.asarray(states), np.minimum(lengths, self.stay.shape[1])
        beyond = np.asarray(lengths) - ages
        return self.log_pmf[rows, ages - 1] + beyond * np.where(beyond, self.stay[rows, -1], 0.0)

    def _widened(self, table: Array, width: int) -> Array:
        columns = np.minimum(np.arange(width), self.sizes[:, None] - 1)
        return floats(np.take_along_axis(table, columns, axis=1))


def with_durations(graph: Graph, stays: Stays, censored: bool = False) -> Graph:
    """Hold each state of a graph for a duration. The graph's arcs are taken as a stay ends.

    State s becomes `stays.sizes[s]` counters, in the order of `ranges(stays.sizes)`.
    With `censored`, the last stay may go on beyond the last frame.
    """
    owners, ages = ranges(stays.sizes)
    first, leave = np.flatnonzero(ages == 0), stays.leave[owners, ages]
    counters = np.arange(len(owners))
    arcs, arc_ages = ranges(stays.sizes[graph.sources])
    leaving = first[graph.sources[arcs]] + arc_ages
    sources = np.r_[counters, leaving]
    targets = np.r_[counters + (ages + 1 < stays.sizes[owners]), first[graph.targets[arcs]]]
    weights = np.r_[stays.stay[owners, ages], leave[leaving] + graph.weights[arcs]]
    possible = weights > -np.inf
    return Graph(
        np.where(ages == 0, graph.start[owners], -np.inf),
        graph.final[owners] + (0.0 if censored else leave),
        sources[possible],
        targets[possible],
        weights[possible],
        graph.columns[owners],
        graph.labels[owners],
    )
