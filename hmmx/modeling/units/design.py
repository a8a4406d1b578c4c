"""The shape of a label's model, and its first parameters."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Literal

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.modeling.durations import Duration
from hmmx.modeling.emissions import Emission
from hmmx.modeling.emissions.move_hold import MoveHold
from hmmx.modeling.estimation import equal_parts, standardised
from hmmx.modeling.graphs import Topology
from hmmx.modeling.kmeans import clusters
from hmmx.modeling.units.chains import Chain, Ending
from hmmx.modeling.units.levels import Batch, Block, Level, Unit

Channels = Literal["pooled", "parallel", "coupled"]

_CLUSTERS = 256  # at most, from which parent states are first made up


@dataclass(frozen=True)
class Design:
    """Levels of parent states, from the top down, over a chain of emitting states per channel."""

    n_states: int
    topology: Topology = "left_right"
    duration: Duration | None = None  # of the emitting states
    chain: Callable[..., Chain] = Chain.create
    channels: Channels = "pooled"
    parents: tuple[int, ...] = ()
    parent_topology: Topology = "left_right"
    parent_duration: Duration | None = None  # of the lowest parents, or else of the whole unit
    clip: bool = False  # the unit is all there is, so it must cope with frames that stop early
    patterns: tuple[str, ...] = ()  # per channel, M or H for each state; "" leaves it undeclared

    def build(
        self, batch: Batch, emissions: Sequence[Emission], rng: Generator, top: bool = True
    ) -> Unit:
        """A unit roughly fitted to these examples. The emissions have surveyed the data."""
        parents = [n for n in self.parents if n > 1]
        if not parents or any(self.patterns):
            return self._block(batch, emissions, rng, top)
        guess = equal_parts(batch.lengths, parents[0])
        if self.parent_topology == "ergodic":
            size = min(self.n_states * prod(parents[1:]), _CLUSTERS // parents[0])
            fine = _guess(np.hstack(batch.rows), batch, parents[0] * size, "ergodic", rng)
            guess = _grouped(fine, batch.bounds, parents[0], size)
        below = replace(self, parents=tuple(parents[1:]))
        spans, states = runs(guess, batch.bounds)
        children = [
            below.build(batch.cut(spans[states == state]), emissions, rng, top=False)
            for state in np.unique(states)
        ]
        ending = self._ending(self.parent_topology, top)
        return Level(Chain.create(len(children), self.parent_topology, 0, ending), children)

    def _ending(self, topology: Topology, top: bool) -> Ending:
        """States without an order have no end either, so a clip of them is cut off anywhere."""
        if self.clip:
            return "open" if top and topology == "ergodic" else "early"
        return "exit"

    def _block(
        self, batch: Batch, emissions: Sequence[Emission], rng: Generator, top: bool
    ) -> Block:
        ending = "open" if self.parent_duration else self._ending(self.topology, top)
        block = Block([], copy.deepcopy(list(emissions)))
        for c, (x, emission) in enumerate(zip(batch.rows, block.emissions, strict=True)):
            n, topology = self.n_states, self.topology
            if self.patterns and self.patterns[c] and isinstance(emission, MoveHold):
                emission.pattern_, n, topology = (
                    self.patterns[c],
                    len(self.patterns[c]),
                    "left_right",
                )
            elif topology != "ergodic":  # most examples must be long enough to pass every state
                n = min(n, int(np.quantile(batch.lengths, 0.25)))
            guess = _guess(x, batch, n, topology, rng)
            length = len(x) / len(runs(guess, batch.bounds)[1])
            block.chains.append(self.chain(n, topology, length, ending, self.duration))
            emission.init(x, np.eye(n)[block.chains[c].renumber(guess)], rng)
        if self.channels == "coupled" and len(block.chains) > 1:
            n = max(chain.graph.n_states for chain in block.chains)
            block.factors = np.ones((len(block.chains), len(block.chains), n, n))
        if self.parent_duration:
            length = batch.lengths.mean()
            block.clock = Chain.create(1, "left_right", length, "exit", self.parent_duration)
        return block


def runs(values: Array, bounds: Array) -> tuple[Array, Array]:
    """The spans [N, 2] over which a value stays the same within a sequence, and the values."""
    edges = np.union1d(np.flatnonzero(np.diff(values)) + 1, bounds)
    return np.c_[edges[:-1], edges[1:]], values[edges[:-1]]


def smoothed(x: Array, window: int) -> Array:
    """Standardised columns, averaged over `window` frames."""
    padded = np.pad(standardised(x), ((window // 2 + 1, (window - 1) // 2), (0, 0)), "edge")
    sums = np.cumsum(padded, axis=0)
    return (sums[window:] - sums[:-window]) / window


def _guess(x: Array, batch: Batch, n: int, topology: Topology, rng: Generator) -> Array:
    """A state for each frame: by its time if states have an order, else by its neighbourhood."""
    if topology != "ergodic":
        return equal_parts(batch.lengths, n)
    # Smoothing helps where states last, and would blur those that change with every frame.
    points = standardised(x)
    lasting = (points[1:] * points[:-1]).sum() > 0.1 * (points**2).sum()
    return clusters(smoothed(x, 3 if lasting else 1), n, rng)


def _grouped(states: Array, bounds: Array, n_groups: int, size: int) -> Array:
    """Join the states that most surely follow one another into groups of up to `size`."""
    n, order = n_groups * size, runs(states, bounds)[1]
    follows = np.bincount(order[:-1] * n + order[1:], minlength=n * n).reshape(n, n)
    # A state in which sequences begin is more likely to open a group than to continue one.
    opens = np.bincount(states[bounds[:-1]], minlength=n) / len(bounds)
    links = follows / follows.sum(axis=1, keepdims=True).clip(1) * (1 - opens)
    groups = np.arange(n)
    for link in np.argsort(-links.ravel(), kind="stable"):
        joined = np.isin(groups, groups[[link // n, link % n]])
        if joined.sum() <= size:
            groups[joined] = groups[joined].min()
    while len(names := np.unique(groups)) > n_groups:
        smallest, second = names[np.argsort(np.bincount(groups)[names], kind="stable")[:2]]
        groups[groups == smallest] = second
    return groups[states]
